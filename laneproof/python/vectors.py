"""The content of a `Lanes`: a length, lanes at known positions, and a function for the others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache

from laneproof.python.values import Gap, Value, merge
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

Reader = Callable[[Term], Value]
_MAX_CELLS = 64  # a store whose index has more values than this goes into the function instead


def nothing(index: Term) -> Value:
    return Gap.NOTHING


@dataclass(frozen=True, eq=False)
class Vector:
    length: Term
    cells: Mapping[int, Value]
    rest: Reader = nothing
    bits: Value = None

    @staticmethod
    def of(items: Iterable[Value], bits: Value = None) -> Vector:
        cells = dict(enumerate(items))
        return Vector(t.integer(len(cells)), cells, bits=bits)

    def read(self, index: Term) -> Value:
        """The lane at an integer index. The caller checks the bounds."""
        if index.is_const:
            return self.cells[index.data] if index.data in self.cells else self._elsewhere(index)
        value = self.rest(index)
        for position, cell in self.cells.items():
            if (here := t.eq(index, t.integer(position))) is not t.FALSE:
                value = merge(here, cell, value)
        return value

    def store(self, index: Term, value: Value) -> Vector:
        if index.is_const:
            return replace(self, cells={**self.cells, index.data: value})
        positions: Iterable[int] = self.cells
        rest = self.rest
        if index.lo is not None and index.hi is not None and index.hi - index.lo < _MAX_CELLS:
            positions = range(max(index.lo, 0), index.hi + 1)
        else:
            rest = _either(lambda at: t.eq(at, index), lambda at: value, self.rest)
        stored = {k: merge(t.eq(index, t.integer(k)), value, self.read(t.integer(k))) for k in positions}
        return replace(self, cells={**self.cells, **stored}, rest=rest)

    def append(self, value: Value) -> Vector:
        return replace(self.store(self.length, value), length=t.add(self.length, t.integer(1)))

    def _elsewhere(self, index: Term) -> Value:
        return Gap.NOTHING if t.lt(index, self.length) is t.FALSE else self.rest(index)


def merge_vectors(condition: Term, a: Vector, b: Vector) -> Vector:
    cells = {}
    for position in {**a.cells, **b.cells}:
        x, y = (v.cells[position] if position in v.cells else v.read(t.integer(position)) for v in (a, b))
        cells[position] = x if x is y else merge(condition, x, y)
    rest = a.rest if a.rest is b.rest else _either(lambda at: condition, a.rest, b.rest)
    return Vector(t.ite(condition, a.length, b.length), cells, rest, merge(condition, a.bits, b.bits))


def _either(condition: Callable[[Term], Term], a: Reader, b: Reader) -> Reader:
    return cache(lambda at: merge(condition(at), a(at), b(at)))
