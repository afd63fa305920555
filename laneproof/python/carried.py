"""The state that a loop carries from one pass to the next, as unknowns.

What a pass changes is found by running it and comparing states, until nothing new changes, so aliases and callees are
covered. Each place that changes has a shape, which says what kinds of value it may hold.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from laneproof.python.machine import Checkpoint, Machine
from laneproof.python.scalars import encoding
from laneproof.python.values import (
    Absent,
    Choice,
    Ref,
    Symbolic,
    Unusable,
    Value,
    Vector,
    alternatives,
    as_vector,
    family,
    is_scalar,
    merge,
    number,
    retuple,
    term_of,
    type_of,
)
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

_MADE_IN_LOOP = Unusable("keeping an object from one pass to the next of a loop that is not unrolled")
MAX_TRIALS = 16
_MAX_ITEMS = 64  # of a list whose items each get unknowns of their own
LANES, LENGTH, WHOLE = "lanes of a vector", "length of a vector", "items of a list"
Place = tuple[Ref, str]
"""An object, and one of those three or the name of a variable or field."""
Unknowns = Callable[[str, int, Term | None], Term]
"""Gives the term for a name and a sort. Those of a lane also have its position."""


@dataclass(frozen=True)
class _Member:
    example: Value
    parts: tuple["Shape", ...] = ()


Shape = dict[Hashable, _Member]
"""By family, as in `values.family`."""


def widen(shape: Shape, value: Value, epoch: int) -> Shape:
    """A shape that covers `value` too; `shape` itself if it already does. Objects made since `epoch` are opaque."""
    if value is Absent.NOTHING:
        return shape
    for _, option in alternatives(value):
        option = _as_carried(option, epoch)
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


def _as_carried(value: Value, epoch: int) -> Value:
    if type(value) is float:  # as a term, or each value would be a family of its own
        return Symbolic(float, term_of(value))
    return value if _outlives(value, epoch) else _MADE_IN_LOOP


def _outlives(value: Value, epoch: int) -> bool:
    if isinstance(value, Ref):
        return value.born < epoch
    made_by_the_run = type(value).__module__.startswith("laneproof.python") and not isinstance(value, Symbolic | Absent)
    return not made_by_the_run and not isinstance(value, range | slice)


def arbitrary(shape: Shape, name: str, symbol: Callable[[str, int], Term], *, exclusive: bool = True) -> Value:
    """Any value of a shape. `symbol(name, sort)` gives the unknowns.

    Unless `exclusive`, each of three or more families has an unknown as its guard, and just one of those must be true.
    """
    options = []
    for n, member in enumerate(shape.values()):
        option = member.example
        if isinstance(option, tuple):
            parts = enumerate(member.parts)
            option = retuple(option, [arbitrary(x, f"{name}.{n}.{i}", symbol, exclusive=exclusive) for i, x in parts])
        elif is_scalar(option):
            option = number(type_of(option), symbol(f"{name}.{n}" if n else name, encoding(type_of(option)).sort))
        options.append(option)
    if not exclusive and len(options) > 2:
        return Choice(tuple((symbol(f"{name}.is{n}", t.BOOL), option) for n, option in enumerate(options)))
    value: Value = Absent.NOTHING
    for n, option in enumerate(options):
        value = merge(symbol(f"{name}.is{n}", t.BOOL), option, value) if n else option
    return value


def _flattened(shape: Shape, name: str, value: Value, epoch: int) -> Iterator[tuple[str, Term]]:
    """The inverse of `arbitrary`: a term for each unknown that matters."""
    guards: dict[Hashable, Term] = {}
    options: dict[Hashable, Value] = {}
    for guard, option in () if value is Absent.NOTHING else alternatives(value):
        option = _as_carried(option, epoch)
        key = family(option)
        guards[key] = t.or_(guards.get(key, t.FALSE), guard)
        options[key] = merge(guard, option, options.get(key, Absent.NOTHING))  # several floats share a family
    for n, (key, member) in enumerate(shape.items()):
        yield f"{name}.is{n}", guards.get(key, t.FALSE)
        if key in options and isinstance(member.example, tuple):
            for i, (part, item) in enumerate(zip(member.parts, options[key], strict=True)):
                yield from _flattened(part, f"{name}.{n}.{i}", item, epoch)
        elif key in options and is_scalar(member.example):
            yield f"{name}.{n}" if n else name, term_of(options[key])


def unconstrained(name: str, sort: int, position: Term | None) -> Term:
    if position is not None:
        return t.apply(t.FunctionSymbol(name, (t.INT,), sort), position)
    return t.var(name, sort, 0 if name.startswith("length of") else None)


class Carried:
    """Made on entry to a loop."""

    def __init__(self, m: Machine) -> None:
        self._m = m
        self.entry: Checkpoint = m.checkpoint()
        self.shapes: dict[Place, Shape] = {}
        self.names: dict[Place, str] = {}
        """What the names of each place's unknowns start with."""
        self._as_vectors: set[Ref] = set()  # lists that are long or change their size, and so are kept as vectors
        self._head: dict[Ref, Any] = {}

    def start(self, unknowns: Unknowns = unconstrained, *, exclusive: bool = True) -> None:
        """Takes back all that was done since the entry, and gives the places that change their values at a head."""
        m = self._m
        m.restore(self.entry)
        for ref in self._as_vectors:
            m.store(ref, as_vector(m.load(ref)))
        for (ref, part), shape in self.shapes.items():
            content, name = m.load(ref), self.names[ref, part]
            if part == LENGTH:
                content = replace(content, length=unknowns(name, t.INT, None))
            elif part == LANES:
                content = replace(content, cells={}, rest=cache(partial(_lane, shape, name, unknowns, exclusive)))
            else:
                value = arbitrary(shape, name, lambda symbol, sort: unknowns(symbol, sort, None), exclusive=exclusive)
                content = value if part == WHOLE else {**content, part: value}
            m.store(ref, content)
        self._head = dict(m.state.heap)

    def widen(self) -> bool:
        """Records each place that has changed since the start. True if that adds a place or a kind of value."""
        widened, epoch = False, self.entry.epoch
        for ref, after in self._m.state.heap.items():
            if ref.born >= epoch or after is (before := self._head.get(ref, ref.initial)):
                continue
            if ref.kind is list and ref not in self._as_vectors and not _stays_short(before, after):
                self._as_vectors.add(ref)
                self.shapes.pop((ref, WHOLE), None)
                widened = True
            original = dict(self._parts(ref, self.entry.state.heap.get(ref, ref.initial)))
            for part, value in self._parts(ref, after):
                if part == LENGTH and isinstance(before, Vector) and as_vector(after).length is before.length:
                    continue
                if isinstance(after, dict) and value is before.get(part, Absent.UNBOUND):
                    continue
                known = self.shapes.get((ref, part))
                shape = widen(known or widen({}, original.get(part, Absent.UNBOUND), epoch), value, epoch)
                if shape is not known and (shape or known is None):
                    self.shapes[ref, part], widened = shape, True
                    if (ref, part) not in self.names:
                        self.names[ref, part] = self._m.fresh(part)
        return widened

    def terms(self, heap: dict[Ref, Any], position: Term) -> dict[str, Term]:
        """What each unknown stands for in a heap, with the lanes read at `position`. One that is left out is unused."""
        found: dict[str, Term] = {}
        for (ref, part), shape in self.shapes.items():
            content, name = heap.get(ref, ref.initial), self.names[ref, part]
            if part == LENGTH:
                found[name] = as_vector(content).length
                continue
            if part == LANES:
                value = as_vector(content).read(position)
            else:
                value = content if part == WHOLE else content.get(part, Absent.UNBOUND)
            found.update(_flattened(shape, name, value, self.entry.epoch))
        return found

    def _parts(self, ref: Ref, content: Any) -> Iterator[tuple[str, Value]]:
        if isinstance(content, Vector) or ref in self._as_vectors:
            yield LENGTH, 0
            yield LANES, as_vector(content).read(t.var("any position", t.INT))
        else:
            yield from content.items() if isinstance(content, dict) else [(WHOLE, content)]


def _stays_short(before: Any, after: Any) -> bool:
    return type(before) is type(after) is tuple and len(before) == len(after) <= _MAX_ITEMS


def _lane(shape: Shape, name: str, unknowns: Unknowns, exclusive: bool, position: Term) -> Value:
    return arbitrary(shape, name, lambda symbol, sort: unknowns(symbol, sort, position), exclusive=exclusive)
