"""The values of a symbolic run, and how two of them merge.

Immutable Python values stand for themselves, and a tuple may hold symbolic ones. The rest are the classes here.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from laneproof.lang.words import Word
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

Value = Any


@dataclass(frozen=True, eq=False, slots=True)
class Sym:
    """An `int`, a `bool` or a word whose value is a term."""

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
class Opaque:
    """A value that may be passed around but not used."""

    what: str


@dataclass(frozen=True, slots=True)
class Method:
    function: Value
    receiver: Value


class Gap(Enum):
    UNBOUND = "a variable or field that has no value"
    NOTHING = "a lane past the end, which merges into anything"


def sort_of(kind: type) -> int:
    return kind.bits if issubclass(kind, Word) else t.BOOL if kind is bool else t.INT


def type_of(value: Value) -> type:
    return value.kind if isinstance(value, Sym | Ref) else type(value)


def is_number(value: Value) -> bool:
    return isinstance(value, Sym | int | Word)


def term_of(value: Value) -> Term:
    return value.term if isinstance(value, Sym) else t.const(int(value), sort_of(type(value)))


def int_term(value: Value) -> Term:
    """A number's exact value, as an integer."""
    if not isinstance(value, Sym):
        return t.integer(int(value))
    if issubclass(value.kind, Word):
        return t.to_int(value.term, signed=value.kind.signed)
    return t.ite(value.term, t.integer(1), t.integer(0)) if value.kind is bool else value.term


def number(kind: type, term: Term) -> Value:
    """The value of a term, concrete if it can be."""
    return kind(term.data) if term.op == "const" else Sym(kind, term)


def retuple(like: tuple[Value, ...], items: Iterable[Value]) -> tuple[Value, ...]:
    """A tuple of the same class as `like`, which may be a named tuple."""
    return tuple.__new__(type(like), items)


def alternatives(value: Value) -> tuple[tuple[Term, Value], ...]:
    return value.alternatives if isinstance(value, Choice) else ((t.TRUE, value),)


def family(value: Value) -> Hashable:
    """Values merge without a `Choice` exactly when their families are equal."""
    if isinstance(value, Sym | Word) or type(value) in (int, bool):
        return "number", type_of(value)
    if isinstance(value, tuple):
        return "tuple", type(value), len(value)
    return ("equal", value) if type(value) in (str, bytes) else ("same", id(value))


def merge(condition: Term, a: Value, b: Value) -> Value:
    """`a` if `condition` holds, else `b`."""
    if a is b or b is Gap.NOTHING:
        return a
    if a is Gap.NOTHING:
        return b
    if condition.op == "const":
        return a if condition.data else b
    if not isinstance(a, Choice) and not isinstance(b, Choice) and family(a) == family(b):
        if isinstance(a, tuple):
            return retuple(a, [merge(condition, x, y) for x, y in zip(a, b, strict=True)])
        if isinstance(a, Sym | Word) or type(a) in (int, bool):
            return number(type_of(a), t.ite(condition, term_of(a), term_of(b)))
        return a
    left, right = ({family(value): (guard, value) for guard, value in alternatives(side)} for side in (a, b))
    absent = (t.FALSE, Gap.NOTHING)
    merged = []
    for key in left | right:
        (left_guard, x), (right_guard, y) = left.get(key, absent), right.get(key, absent)
        if (guard := t.ite(condition, left_guard, right_guard)) is not t.FALSE:
            merged.append((guard, merge(condition, x, y)))
    return merged[0][1] if len(merged) == 1 else Choice(tuple(merged))
