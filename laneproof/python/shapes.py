"""The kinds of value that a place may hold, and an arbitrary value of those kinds."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from laneproof.python.values import (
    Gap,
    Opaque,
    Ref,
    Sym,
    Value,
    alternatives,
    family,
    is_number,
    merge,
    retuple,
    sort_of,
    type_of,
)
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

_MADE_IN_LOOP = Opaque("keeping an object from one pass to the next of a loop that has an invariant")


@dataclass(frozen=True)
class _Member:
    example: Value
    parts: tuple["Shape", ...] = ()


Shape = dict[Hashable, _Member]
"""By family, as in `values.family`."""


def widen(shape: Shape, value: Value, epoch: int) -> Shape:
    """A shape that covers `value` too; `shape` itself if it already does. Objects made since `epoch` are opaque."""
    for _, option in alternatives(value) if value is not Gap.NOTHING else ():
        if not _outlives(option, epoch):
            option = _MADE_IN_LOOP
        key = family(option)
        known = shape.get(key)
        if isinstance(option, tuple):
            before = known.parts if known else tuple({} for _ in option)
            parts = tuple(widen(part, item, epoch) for part, item in zip(before, option, strict=True))
            if not known or any(a is not b for a, b in zip(parts, before, strict=True)):
                shape = {**shape, key: _Member(option, parts)}
        elif not known:
            shape = {**shape, key: _Member(option)}
    return shape


def _outlives(value: Value, epoch: int) -> bool:
    if isinstance(value, Ref):
        return value.born < epoch
    made_by_the_run = type(value).__module__.startswith("laneproof.python") and not isinstance(value, Sym | Gap)
    return not made_by_the_run and not isinstance(value, range | slice | float)


def arbitrary(shape: Shape, name: str, symbol: Callable[[str, int], Term]) -> Value:
    """Any value of a shape. `symbol(name, sort)` gives the unknowns."""
    value: Value = Gap.NOTHING
    for n, member in enumerate(shape.values()):
        option = member.example
        if isinstance(option, tuple):
            option = retuple(
                option, [arbitrary(part, f"{name}.{n}.{i}", symbol) for i, part in enumerate(member.parts)]
            )
        elif is_number(option) and family(option) == ("number", type_of(option)):
            option = Sym(type_of(option), symbol(f"{name}.{n}" if n else name, sort_of(type_of(option))))
        value = merge(symbol(f"{name}.is{n}", t.BOOL), option, value) if n else option
    return value
