"""The values of a symbolic run, and how two of them merge.

Immutable Python values stand for themselves, and a tuple may hold symbolic ones. The rest are the classes here.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache
from typing import Any, TypeGuard

from laneproof.lang.floats import Float
from laneproof.lang.words import Word
from laneproof.python.scalars import Scalar, encoding, scalar_type
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

Value = Any
"""Any object that a user's program can name, or one of the classes here. The unions below narrow it."""
Reader = Callable[[Term], Value]
_MAX_CELLS = 64  # a store whose index has more values than this goes into the function instead


@dataclass(eq=False, slots=True)  # never changed, but a frozen one is slower to make
class Symbolic:
    """A scalar whose value is a term."""

    kind: type
    term: Term

    def __bool__(self) -> bool:
        raise TypeError("a symbolic value has no truth value")


@dataclass(frozen=True, eq=False, slots=True)
class Choice:
    """One of several values that do not merge, such as a word or undef. Exactly one guard holds."""

    alternatives: tuple[tuple[Term, Value], ...]


@dataclass(eq=False, slots=True)
class Ref:
    """A mutable object. Its content is in the state's heap, or else is `initial`."""

    kind: type
    initial: Any
    born: int


@dataclass(frozen=True, eq=False, slots=True)
class Unusable:
    """A value that may be passed around but not used."""

    what: str


@dataclass(frozen=True, slots=True)
class Method:
    function: Value
    receiver: Value


class Absent(Enum):
    UNBOUND = "a variable or field that has no value"
    NOTHING = "a lane past the end, which merges into anything"


Number = Symbolic | int | Word
_FLOATS = (Float, float)
_WITH_KIND = (Symbolic, Ref)


def type_of(value: object) -> type:
    return value.kind if isinstance(value, _WITH_KIND) else type(value)


def is_number(value: object) -> TypeGuard[Number]:
    """Whether it is an integer of some type."""
    return not issubclass(value.kind, _FLOATS) if isinstance(value, Symbolic) else isinstance(value, Number)


def is_float(value: object) -> bool:
    """Whether it is of one of our float types, or of Python's."""
    kind = type_of(value)
    return kind is float or issubclass(kind, Float)


def is_scalar(value: object) -> TypeGuard[Symbolic | Scalar]:
    """Whether a term can stand for it, as none can for a member of an `IntEnum`."""
    return isinstance(value, Symbolic) or scalar_type(type_of(value)) is not None


def term_of(value: Symbolic | Scalar) -> Term:
    return value.term if isinstance(value, Symbolic) else encoding(type_of(value)).constant(value)


def int_term(value: Number) -> Term:
    """A number's exact value, as an integer."""
    if not isinstance(value, Symbolic):
        return t.integer(int(value))
    if issubclass(value.kind, Word):
        return t.to_int(value.term, signed=value.kind.signed)
    assert not issubclass(value.kind, _FLOATS), "a float's term is its bits"
    return t.ite(value.term, t.integer(1), t.integer(0)) if value.kind is bool else value.term


def number(kind: type, term: Term) -> Value:
    """The value of a term, concrete if it can be."""
    return encoding(kind).decode(term.data) if term.op == "const" else Symbolic(kind, term)


def retuple(like: tuple[Value, ...], items: Iterable[Value]) -> tuple[Value, ...]:
    """A tuple of the same class as `like`, which may be a named tuple."""
    return tuple.__new__(type(like), items)


def alternatives(value: Value) -> tuple[tuple[Term, Value], ...]:
    return value.alternatives if isinstance(value, Choice) else ((t.TRUE, value),)


def family(value: Value) -> Hashable:
    """Values merge without a `Choice` exactly when their families are equal."""
    if is_scalar(value):
        return "number", type_of(value)
    if isinstance(value, tuple):
        return "tuple", type(value), len(value)
    return ("equal", value) if type(value) in (str, bytes) else ("same", id(value))


def merge(condition: Term, a: Value, b: Value) -> Value:
    """`a` if `condition` holds, else `b`."""
    if a is b or b is Absent.NOTHING:
        return a
    if a is Absent.NOTHING:
        return b
    if condition.op == "const":
        return a if condition.data else b
    if not isinstance(a, Choice) and not isinstance(b, Choice) and family(a) == family(b):
        if isinstance(a, tuple):
            return retuple(a, [merge(condition, x, y) for x, y in zip(a, b, strict=True)])
        if is_scalar(a):
            return number(type_of(a), t.ite(condition, term_of(a), term_of(b)))
        return a
    left, right = ({family(value): (guard, value) for guard, value in alternatives(side)} for side in (a, b))
    absent = (t.FALSE, Absent.NOTHING)
    merged = []
    for key in left | right:
        (left_guard, x), (right_guard, y) = left.get(key, absent), right.get(key, absent)
        if (guard := t.ite(condition, left_guard, right_guard)) is not t.FALSE:
            merged.append((guard, merge(condition, x, y)))
    return merged[0][1] if len(merged) == 1 else Choice(tuple(merged))


def nothing(index: Term) -> Value:
    return Absent.NOTHING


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

    def followed_by(self, other: Vector) -> Vector:
        def from_other(at: Term) -> Value:
            return other.read(t.sub(at, self.length))

        length = t.add(self.length, other.length)
        rest = _either(lambda at: t.and_(t.le(self.length, at), t.lt(at, length)), from_other, self.read)
        return Vector(length, {}, rest, self.bits)

    def _elsewhere(self, index: Term) -> Value:
        return Absent.NOTHING if t.lt(index, self.length) is t.FALSE else self.rest(index)


def as_vector(content: Any) -> Vector:
    """The content of a list, which is a vector, a tuple, or a `Choice` of tuples."""
    if isinstance(content, Vector):
        return content
    *others, (_, last) = alternatives(content)
    vector = Vector.of(last)
    for guard, items in others:
        vector = merge_vectors(guard, Vector.of(items), vector)
    return vector


def is_long(value: Value, load: Callable[[Ref], Any]) -> bool:
    """Whether it is a list or a tuple whose length is a term. Such a tuple is a `Ref` that nothing changes."""
    return isinstance(value, Ref) and value.kind in (list, tuple) and isinstance(load(value), Vector)


def merge_vectors(condition: Term, a: Vector, b: Vector) -> Vector:
    cells = {}
    for position in {**a.cells, **b.cells}:
        x, y = (v.cells[position] if position in v.cells else v.read(t.integer(position)) for v in (a, b))
        cells[position] = x if x is y else merge(condition, x, y)
    rest = a.rest if a.rest is b.rest else _either(lambda at: condition, a.rest, b.rest)
    return Vector(t.ite(condition, a.length, b.length), cells, rest, merge(condition, a.bits, b.bits))


def _either(condition: Callable[[Term], Term], a: Reader, b: Reader) -> Reader:
    return cache(lambda at: merge(condition(at), a(at), b(at)))
