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
from laneproof.support.softfloat import Format

_STYLES = (range(9), (8,), (2,), range(9), (0, 1, 3), (0, 2, 4))  # the kinds of value that one try mixes
_SHARE_OF_FLOATS = 0.6
_WHOLE_NUMBERS = (1, 1, 2, 2, 3, 4, -1, -1, -2)


def edge_value_trials(goal: Term) -> Iterator[tuple[Model | None, int]]:
    """For each try, always the same ones: a model of `goal` or None, and the number of terms evaluated."""
    draw = random.Random(0)
    constants = sorted({term.data for term in t.walk([goal]) if term.is_const}) or [0]
    operations = [term for term in t.walk([goal]) if term.op == "float"] if goal.has_floats else []
    formats = list(dict.fromkeys(term.data.format for term in operations))
    within = {
        byte: (term.data.format, operand, low)
        for term in operations
        for operand in term.args
        for byte, low in _bytes_of(operand, 0)
    }
    drawn: dict[Term, int] = {}
    kept: dict[Key, int] = {}
    style: Sequence[int] = ()
    number = 0

    def value(leaf: Term, arguments: list[int]) -> int:
        key = key_of(leaf, arguments)
        if key in kept:
            return kept[key]
        kind = _FLOAT_KINDS[number // 2 % len(_FLOAT_KINDS)]
        if leaf in within:
            format, operand, low = within[leaf]
            return drawn.setdefault(operand, kind(format, draw)) >> low & 255
        fitting = [each for each in formats if leaf.sort >= each.bits]
        if fitting and (kind is not _edge_float or draw.random() < _SHARE_OF_FLOATS):
            format = draw.choice([each for each in fitting if each.bits == leaf.sort] or fitting)
            lanes = range(0, leaf.sort - format.bits + 1, format.bits)
            return sum(kind(format, draw) << low for low in lanes)
        return _edge_value(leaf, draw, draw.choice(style), constants)

    furthest = Reader(value)
    for number in count():
        style = _STYLES[number // 2 % len(_STYLES)]
        kept = dict(furthest.values) if number % 2 else {}
        if kept:
            for key in draw.choices(list(kept), k=draw.randint(1, 2)):
                kept.pop(key, None)
        reader = Reader(value)
        drawn.clear()
        yield Model(reader.values) if reader[goal] else None, reader.evaluated
        if reader.evaluated >= furthest.evaluated:
            furthest = reader


def _bytes_of(term: Term, low: int) -> Iterator[tuple[Term, int]]:
    """The variables for the bytes of a float that is loaded from memory, each with its place."""
    while term.op == "ite" or (term.op == "extract" and not term.data):
        term = term.args[-1]
    if term.op == "concat":
        yield from _bytes_of(term.args[1], low)
        yield from _bytes_of(term.args[0], low + term.args[1].sort)
    elif term.op == "var" and term.sort == 8:
        yield term, low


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


def _edge_float(format: Format, draw: random.Random) -> int:
    """Special values, numbers near 1 or an integer type's limit, and those at or beside a narrower format's ties."""
    top, width = (1 << format.exponent_bits) - 1, format.fraction_bits
    near_one = format.bias + draw.randint(-3, 3)
    large = format.bias + draw.choice((7, 8, 15, 16, 23, 24, 25, 31, 32, 53, 63))
    exponent = draw.choice((0, 0, 1, near_one, near_one, near_one, near_one, large, top - 1, top, draw.randint(0, top)))
    tie = (draw.getrandbits(2) << width >> 1 | 1 << draw.randint(0, width)) + draw.choice((0, 0, 1, -1))
    fraction = draw.choice((0, 0, -1, tie, tie, draw.getrandbits(width), draw.getrandbits(width))) % (1 << width)
    return draw.choice((0, 0, format.sign_mask)) | max(0, min(exponent, top)) << width | fraction


def _whole_float(format: Format, draw: random.Random) -> int:
    return format.nearest(draw.choice(_WHOLE_NUMBERS))


def _ordinary_float(format: Format, draw: random.Random) -> int:
    return format.nearest(draw.uniform(-4, 4))


_FLOAT_KINDS = (_whole_float, _ordinary_float, _edge_float, _edge_float, _edge_float)
