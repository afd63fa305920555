from typing import Literal

from laneproof import U8, claim, rule, table


@claim
def rounds_up(n: U8):
    assert (n + 7) // 8 * 8 >= n


@table
def loads(lanes: Literal[0, 1, 2], size: U8):
    rule("fits", size <= 4)
    return {"each": size // lanes}
