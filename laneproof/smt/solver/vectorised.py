"""Exhaustion with NumPy, for goals with millions of inputs.

Each variable has an axis of its own, so a term costs only as much as the variables that it depends on. Every value is
held modulo 2^64. The operators are those of `terms/meaning.py`, and the tests hold the two together.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from laneproof.smt.terms import BOOL, INT, Model, Term

Column = NDArray[Any]  # of words, or of Booleans

_BOX = 1 << 15  # inputs at a time, so that the columns stay in the processor's cache
_HALF = 1 << 63


def fits(term: Term) -> bool:
    """Whether 64 bits tell its value."""
    if BOOL <= term.sort <= 64:
        return True
    return term.lo is not None and term.hi is not None and term.lo > -_HALF and term.hi < _HALF


def batches(terms: Sequence[Term]) -> Iterator[tuple[Model | None, int]]:
    """As in exhaustion.py. All the terms must fit, and none may be a `float`."""
    variables = sorted((term for term in terms if term.op == "var"), key=lambda each: (each.hi or 0) - (each.lo or 0))
    last_user = {arg: term for term in terms for arg in term.args}
    for box in _boxes([range(variable.lo or 0, (variable.hi or 0) + 1) for variable in variables]):
        axes = np.ix_(*[np.arange(len(side), dtype=np.uint64) + _word(side.start) for side in box])
        columns: dict[Term, Column] = dict(zip(variables, axes, strict=True))
        for term in terms:
            if term.op != "var":
                columns[term] = column(term, [columns[arg] for arg in term.args])
                for arg in term.args:
                    if last_user[arg] is term:
                        columns.pop(arg, None)
        model, shape = None, tuple(map(len, box))
        if columns[terms[-1]].any():
            place = np.unravel_index(np.broadcast_to(columns[terms[-1]], shape).argmax(), shape)
            model = Model({each.data: side[n] for each, side, n in zip(variables, box, place, strict=True)})
        yield model, prod(shape)


def _boxes(box: list[range]) -> Iterator[list[range]]:
    """The first axes are cut first, since NumPy is quick along the last."""
    if prod(map(len, box)) <= _BOX:
        yield box
        return
    axis, side = next((n, side) for n, side in enumerate(box) if len(side) > 1)
    for half in (side[: len(side) // 2], side[len(side) // 2 :]):
        yield from _boxes([*box[:axis], half, *box[axis + 1 :]])


def column(term: Term, operands: Sequence[Column]) -> Column:
    if term.is_const:
        return _word(term.data) if term.sort else np.array([term.data], dtype=np.bool_)
    if term.op == "extract":
        values = operands[0] >> _word(term.data)
    else:
        values = _OPERATORS[term.op](term.args[-1].sort, *operands)
    return values & _word((1 << term.sort) - 1) if 0 < term.sort < 64 else values


def _word(value: int) -> Column:
    return np.array([value % (1 << 64)], dtype=np.uint64)


def _signed(width: int, a: Column) -> NDArray[np.int64]:
    spare = 64 - width if 0 < width < 64 else 0
    return a.view(np.int64) << spare >> spare


def _size(width: int, a: Column) -> Column:
    return np.abs(_signed(width, a)).view(np.uint64)


def _choice(condition: Column, a: Column, b: Column) -> Column:
    return np.where(condition, a, b)


def _quotient(a: Column, b: Column) -> Column:
    return np.where(b == 0, _word(-1), a // np.maximum(b, 1))


def _remainder(a: Column, b: Column) -> Column:
    return np.where(b == 0, a, a % np.maximum(b, 1))


def _div(width: int, a: Column, b: Column) -> Column:
    if width != INT:
        return _quotient(a, b)
    floor = a.view(np.int64) // np.maximum(np.abs(b.view(np.int64)), 1)
    return (floor * np.sign(b.view(np.int64))).view(np.uint64)


def _mod(width: int, a: Column, b: Column) -> Column:
    return a - _div(width, a, b) * b if width == INT else _remainder(a, b)


def _sdiv(width: int, a: Column, b: Column) -> Column:
    size = _quotient(_size(width, a), _size(width, b))
    return np.where((_signed(width, a) < 0) == (_signed(width, b) < 0), size, -size)


def _srem(width: int, a: Column, b: Column) -> Column:
    size = _remainder(_size(width, a), _size(width, b))
    return np.where(_signed(width, a) < 0, -size, size)


# Each takes the sort of the last operand, then the operands. NumPy shifts by 64 or more to zero.
_OPERATORS: dict[str, Callable[..., Column]] = {
    "not": lambda w, a: a == 0,
    "and": lambda w, *columns: reduce(np.logical_and, columns),
    "or": lambda w, *columns: reduce(np.logical_or, columns),
    "ite": lambda w, *columns: _choice(*columns),
    "eq": lambda w, a, b: a == b,
    "lt": lambda w, a, b: a.view(np.int64) < b.view(np.int64) if w == INT else a < b,
    "slt": lambda w, a, b: _signed(w, a) < _signed(w, b),
    "add": lambda w, a, b: a + b,
    "sub": lambda w, a, b: a - b,
    "mul": lambda w, a, b: a * b,
    "div": _div,
    "mod": _mod,
    "sdiv": _sdiv,
    "srem": _srem,
    "bvnot": lambda w, a: ~a,
    "bvand": lambda w, a, b: a & b,
    "bvor": lambda w, a, b: a | b,
    "bvxor": lambda w, a, b: a ^ b,
    "shl": lambda w, a, b: a << b,
    "lshr": lambda w, a, b: a >> b,
    "ashr": lambda w, a, b: (_signed(w, a) >> np.minimum(b, 63).view(np.int64)).view(np.uint64),
    "concat": lambda w, a, b: a << _word(w) | b,
    "sext": lambda w, a: _signed(w, a).view(np.uint64),
    "to_int": lambda w, a: a,
    "from_int": lambda w, a: a,
}
