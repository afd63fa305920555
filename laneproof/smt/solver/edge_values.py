"""Boundary-value testing of a goal, which finds most bugs and costs far less than a query.

Evaluation stops at the first condition that fails, so the trial that evaluated most has met the most preconditions.
Every other trial mutates a few of its values.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import count

from laneproof.smt import terms as t
from laneproof.smt.terms import INT, Model, Term
from laneproof.smt.terms.model import Key, Reader, key_of

_STYLES = (range(9), (8,), (2,), range(9), (0, 1, 3), (0, 2, 4))  # the kinds of value that one try mixes


def edge_value_trials(goal: Term) -> Iterator[tuple[Model | None, int]]:
    """For each try, always the same ones: a model of `goal` or None, and the number of terms evaluated."""
    draw = random.Random(0)
    constants = sorted({term.data for term in t.walk([goal]) if term.is_const}) or [0]
    kept: dict[Key, int] = {}
    style: Sequence[int] = ()

    def value(leaf: Term, arguments: list[int]) -> int:
        key = key_of(leaf, arguments)
        return kept[key] if key in kept else _edge_value(leaf, draw, draw.choice(style), constants)

    furthest = Reader(value)
    for number in count():
        style = _STYLES[number // 2 % len(_STYLES)]
        kept = dict(furthest.values) if number % 2 else {}
        if kept:
            for key in draw.choices(list(kept), k=draw.randint(1, 2)):
                kept.pop(key, None)
        reader = Reader(value)
        yield Model(reader.values) if reader[goal] else None, reader.evaluated
        if reader.evaluated >= furthest.evaluated:
            furthest = reader


def _edge_value(leaf: Term, draw: random.Random, kind: int, constants: list[int]) -> int:
    lo = leaf.lo if leaf.lo is not None else min(leaf.hi or 0, 0) - 2**32
    hi = leaf.hi if leaf.hi is not None else max(lo, 0) + 2**32
    near = draw.choice((0, 0, 0, 1, -1))
    match kind:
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
        case 8:
            guess = max(lo, min(hi, draw.randrange(2)))
        case _:
            guess = draw.randint(lo, hi)
    guess = guess if leaf.sort == INT else guess % (1 << hi.bit_length())
    return guess if lo <= guess <= hi else draw.randint(lo, hi)
