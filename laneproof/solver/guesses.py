"""Tries a goal on edge values. Most bugs show there, and a try costs far less than a query."""

import random
from collections.abc import Iterator
from itertools import cycle

from laneproof import terms as t
from laneproof.terms import INT, Model, Term
from laneproof.terms.model import model_from

_STYLES = (range(8), (2,), range(8), (0, 1, 3), range(8), (0, 2, 4))  # the kinds of value that one try mixes


def guesses(goal: Term) -> Iterator[Model | None]:
    """For each try, always the same ones, a model of `goal` or None."""
    draw = random.Random(0)
    constants = sorted({term.data for term in t.walk([goal]) if term.is_const}) or [0]

    def value(leaf: Term, _: list[int]) -> int:
        lo = leaf.lo if leaf.lo is not None else min(leaf.hi or 0, 0) - 2**32
        hi = leaf.hi if leaf.hi is not None else max(lo, 0) + 2**32
        near = draw.choice((0, 0, 0, 1, -1))
        match draw.choice(style):
            case 0:
                guess = draw.choice((lo, hi, 0)) + near
            case 1:
                guess = hi
            case 2:
                guess = draw.randrange(-2, 10)
            case 3:
                guess = draw.choice(constants) + near
            case 4:
                guess = draw.choice((1, -1)) * (1 << draw.randrange(max(hi, -lo, 1).bit_length())) + near
            case 5:
                guess = draw.choice((1, -1)) * 2 ** draw.choice((7, 8, 15, 16, 31, 31, 32, 63)) + near
            case _:
                guess = draw.randint(lo, hi)
        guess = guess if leaf.sort == INT else guess % (2 << hi.bit_length() - 1 if hi else 1)
        return guess if lo <= guess <= hi else draw.randint(lo, hi)

    for style in cycle(_STYLES):  # noqa: B007
        yield model_from(value, goal)
