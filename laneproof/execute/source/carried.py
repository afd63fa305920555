"""The state at the head of an arbitrary pass of a loop: the entry's, with an unknown for all that a pass changes.

It is found by widening. A pass is run from the present guess, and whatever it leaves different becomes an unknown too,
until a pass changes nothing else. So no change goes unseen, whichever call or alias makes it.

A value is taken apart into terms, its leaves: a number's bits and those of them that are unset, a pointer's offset and
bounds, and which of several objects it points to. Each leaf is either the same in every pass, or a carried scalar.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import gcd

from laneproof.execute.core.summaries import CarriedArray, CarriedScalar, LoopState
from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.elements import Elements
from laneproof.execute.memory.validity import Stamp
from laneproof.execute.memory.values import (
    Bounds,
    GuardedUnion,
    Object,
    Partial,
    Pointer,
    Unknown,
    Value,
    Width,
    kind_of,
    map_terms,
    number,
    options,
    partial,
    split,
    term,
)
from laneproof.execute.source.access_logs import RestrictScope
from laneproof.execute.source.state import SourceState
from laneproof.smt import terms as t
from laneproof.smt.terms import Array, FunctionSymbol, Term

_MAX_CELLS = 24  # of one object, beyond which it is carried as an array
_WIDEST_CELL = 16
_SERIAL = count()
_SCALARS_OF_CONTENTS = {
    "alive": (1, "whether {} is alive"),
    "in_use": (64, "the bytes in use of {}"),
    "reserved": (64, "the capacity of {}"),
    "epoch": (64, "the changes to {}"),
}
_LEAF_NAMES = {
    "which": "what {} points to",
    "bits": "{}",
    "unset": "the unset bits of {}",
    "offset": "offset({})",
    "low": "the lower bound of {}",
    "high": "the upper bound of {}",
    "epoch": "the age of {}",
    "capacity": "the capacity that {} was made with",
}

_Key = tuple[object, str]
"""A kind of value, and one of its leaves."""


class NotCarried(Exception):
    """A pass changes something in a way that no unknown can stand for."""

    def __init__(self, name: str, how: str) -> None:
        self.name, self.reason = name, f"`{name}` {how}"


class _Scalar:
    """All the values that one register or cell has been seen to hold."""

    def __init__(self, name: str, first: Value, width: int) -> None:
        self.name, self.first, self._width = name, first, width
        self._kinds: dict[object, Value] = {}
        """One value of each kind. A pointer has the grid and the unit of bounds that fit all of its kind."""
        for _, option in options(first):
            self._add_kind(option)
        self._head = self._leaves(first)
        self._variables: dict[_Key, Term] = {}
        self._guesses: dict[_Key, Term] = {}
        """For leaves of a kind that the first value does not have. Like any, each is widened if a pass changes it."""

    def admit(self, value: Value, objects: Container[Object]) -> bool:
        """Widens it to stand for this value too. Was that needed?"""
        is_wider = False
        for _, option in options(value):
            targets = (option.object, *option.based_on) if isinstance(option, Pointer) else ()
            if kind_of(option) not in self._kinds and any(not (each in objects or each.initial) for each in targets):
                raise NotCarried(self.name, "points to an object that a pass makes")
            is_wider |= self._add_kind(option)
        if is_wider:  # the leaves have other meanings now
            self._head = self._guesses | self._leaves(self.first) | self._variables
        for key, leaf in self._leaves(value).items():
            head = self._head.get(key)
            if leaf is head or (head is not None and key in self._variables and (leaf.hi or 0) <= (head.hi or 0)):
                continue
            if head is None and leaf.is_const and key[1] != "bits":  # as where two buffers swap their roles
                self._head[key] = self._guesses[key] = leaf
                is_wider = True
                continue
            is_flag = key[1] == "bits" and (leaf.hi or 0) <= 1 and (head is None or (head.hi or 0) <= 1)
            name = f"{self.name} #{next(_SERIAL)}"
            self._head[key] = self._variables[key] = t.var(
                name, leaf.sort, 0, 1 if is_flag and leaf.sort == 8 else None
            )
            is_wider = True
        return is_wider

    def value(self, scalars: Mapping[Term, Term]) -> Value:
        """With these in place of the variables."""
        leaves = self._head | {key: scalars.get(variable, variable) for key, variable in self._variables.items()}
        values = [self._built(kind, leaves) for kind in self._kinds]
        tests = [t.eq(leaves[None, "which"], t.const(index, 8)) for index in range(len(values) - 1)]
        tests.append(t.not_(t.or_(*tests)))
        cases = [(test, value) for test, value in zip(tests, values, strict=True) if test is not t.FALSE]
        return cases[0][1] if len(cases) == 1 else GuardedUnion(cases)

    def carried(self, after: Value) -> Iterator[CarriedScalar]:
        """A leaf of a kind that a value does not have may be anything."""
        first, following = self._leaves(self.first), self._leaves(after)
        for key, variable in self._variables.items():
            name = _LEAF_NAMES[key[1]].format(self.name)
            yield CarriedScalar(name, variable, first.get(key, t.const(0, variable.sort)), following.get(key, variable))

    def _add_kind(self, value: Value) -> bool:
        kind = kind_of(value)
        known = self._kinds.get(kind)
        if not isinstance(value, Pointer) or not isinstance(known, Pointer):
            return self._kinds.setdefault(kind, value) is not known
        step = gcd(known.grid[0], value.grid[0], known.grid[1] - value.grid[1])
        bounds = max(filter(None, (known.bounds, value.bounds)), key=lambda each: each.unit, default=None)
        if step == known.grid[0] and bounds is known.bounds:
            return False
        offset = t.var("any offset", 64) if step else known.offset
        self._kinds[kind] = known.at(offset, bounds, step or 1, known.grid[1])
        return True

    def _grid(self, kind: object) -> tuple[int, int]:
        """An offset is carried in steps, so that the index of an access has no division in it."""
        pointer = self._kinds[kind]
        assert isinstance(pointer, Pointer)
        step, phase = pointer.grid
        return (step, phase % step) if step else (1, 0)

    def _leaves(self, value: Value) -> dict[_Key, Term]:
        leaves: dict[_Key, Term] = {}
        for when, option in reversed(options(value)):
            kind = kind_of(option)
            index = t.const(list(self._kinds).index(kind), 8)
            leaves[None, "which"] = t.ite(when, index, leaves.get((None, "which"), index))
            if isinstance(option, Pointer):
                low, high, _ = option.bounds or Bounds(0, option.object.size, 1)
                leaves[kind, "offset"] = _in_steps(term(option.offset, 64), *self._grid(kind))
                leaves[kind, "low"], leaves[kind, "high"] = term(low, 64), term(high, 64)
                leaves[kind, "epoch"], leaves[kind, "capacity"] = option.stamp or Stamp()
            elif not isinstance(option, Unknown):
                leaves[kind, "bits"], leaves[kind, "unset"] = (term(part, self._width) for part in split(option))
        return leaves

    def _built(self, kind: object, leaves: Mapping[_Key, Term]) -> Value:
        known = self._kinds[kind]
        if isinstance(known, Unknown):
            return known
        if not isinstance(known, Pointer):
            return partial(number(leaves[kind, "bits"]), number(leaves[kind, "unset"]))
        step, phase = self._grid(kind)
        offset = number(t.add(t.mul(leaves[kind, "offset"], t.const(step, 64)), t.const(phase, 64)))
        bounds = known.bounds and Bounds(number(leaves[kind, "low"]), number(leaves[kind, "high"]), known.bounds.unit)
        pointer = known.at(t.signed(offset, 64) if isinstance(offset, int) else offset, bounds, step, phase)
        stamp = Stamp(leaves[kind, "epoch"], leaves[kind, "capacity"])
        return pointer.stamped(None if stamp == Stamp() else stamp)


def _in_steps(offset: Term, step: int, phase: int) -> Term:
    if (found := t.divided(offset, step)) and found[1] == phase:
        return found[0]
    distance = t.sub(offset, t.const(phase, 64))
    if step.bit_count() == 1:
        return t.ashr(distance, t.const(step.bit_length() - 1, 64))
    return t.sdiv(distance, t.const(step, 64))


def _same(a: Value, b: Value) -> bool:
    return a is b or _form(a) == _form(b)


def _form(value: Value) -> object:
    """Plain data that is equal for equal values."""
    if isinstance(value, Pointer):
        return value.object, value.based_on, value.offset, value.bounds, value.stamp
    if isinstance(value, Partial):
        return "partial", value.number, value.mask
    if isinstance(value, GuardedUnion):
        return [(when, _form(option)) for when, option in value.options]
    if isinstance(value, Unknown):
        return value.reason
    return tuple(map(_form, value)) if isinstance(value, tuple) else value


@dataclass
class _Memory:
    """What is carried of one object: some cells, or else all of it as an array."""

    scalars: dict[str, _Scalar] = field(default_factory=dict)
    """By the attribute of `Contents`."""
    cells: dict[tuple[int, int], _Scalar] = field(default_factory=dict)
    """By offset and size. They do not overlap."""
    first: Elements | None = None
    symbols: dict[str, FunctionSymbol] = field(default_factory=dict)
    """For those arrays of `first` that change, by its attribute."""


class CarriedState:
    def __init__(self, entry: SourceState, live: Sequence[tuple[int, Width]], names: Mapping[int, str]) -> None:
        """`entry` is only read. `names` has the registers that are the source's variables."""
        self._entry, self._live, self._names = entry, live, names
        self._registers: dict[int, _Scalar] = {}
        self._memory: dict[Object, _Memory] = {}

    def head(self, condition: Term, given: LoopState = LoopState({}, {})) -> SourceState:  # noqa: B008
        """For the entry's paths on which the condition holds, with the given terms in place of the unknowns."""
        state = self._entry.part(condition)
        for index, scalar in self._registers.items():
            state.registers[index] = scalar.value(given.scalars)
        for target, held in self._memory.items():
            contents = state.writable(target)
            for attribute, scalar in held.scalars.items():
                setattr(contents, attribute, scalar.value(given.scalars))
            contents.alive = term(contents.alive, 1)
            for (offset, size), scalar in held.cells.items():
                contents.write(offset, size, scalar.value(given.scalars))
            if held.first:
                arrays = {side: given.arrays.get(each, Array.unknown(each)) for side, each in held.symbols.items()}
                bits, unset = arrays.get("bits", held.first.bits), arrays.get("unset", held.first.unset)
                contents.replace(Elements(held.first.unit, bits, unset))
        return state

    def widen(self, after: SourceState) -> bool:
        """Makes the head stand for this state too. Was that needed? May raise `NotCarried`."""
        head, is_wider = self.head(t.TRUE), False
        for index, width in self._live:
            before, value = head.registers[index], after.registers[index]
            if index not in self._registers:
                if before is None or _same(before, value):  # a register that is not set yet is set before it is read
                    continue
                name = self._names.get(index, "a temporary")
                if isinstance(width, tuple):
                    raise NotCarried(name, "is a struct in a register")
                self._registers[index] = _Scalar(name, before, width)
            is_wider |= self._registers[index].admit(value, self._entry.memory)
        for target in self._entry.memory | after.memory:
            old, new = head.contents(target), after.contents(target)
            if old is None and isinstance(target, RestrictScope) and target.member and head.contents(target.member[0]):
                raise NotCarried(target.name, "is a __restrict member that a pass is the first to read")
            if old is new or old is None:  # nothing that is carried may point to a new object, so it is garbage
                continue
            if new is None:
                raise NotCarried(target.name, "ends its lifetime in a pass")
            is_wider |= self._widen_contents(target, old, new)
        return is_wider

    def scalars(self, after: SourceState) -> list[CarriedScalar]:
        """For a state that needed no widening."""
        found = [each for index, scalar in self._registers.items() for each in scalar.carried(after.registers[index])]
        for target, held in self._memory.items():
            contents = _contents(after, target)
            for attribute, scalar in held.scalars.items():
                found += scalar.carried(_attribute(contents, attribute))
            for (offset, size), scalar in held.cells.items():
                found += scalar.carried(contents.read(offset, size))
        return found

    def arrays(self, after: SourceState) -> list[CarriedArray]:
        found = []
        for target, held in self._memory.items():
            for side, symbol in held.symbols.items():
                assert held.first
                following = _elements(target, _contents(after, target), held.first.unit)
                name = _LEAF_NAMES[side].format(target.name)
                found.append(CarriedArray(name, symbol, getattr(held.first, side), getattr(following, side)))
        return found

    def _widen_contents(self, target: Object, old: Contents, new: Contents) -> bool:
        if old.is_sealed != new.is_sealed or old.destroyed != new.destroyed:
            raise NotCarried(target.name, "is constructed or destroyed in a pass")
        if old.validity.spared is not new.validity.spared:
            raise NotCarried(target.name, "has some of its iterators invalidated in a pass")
        held, first, is_wider = self._memory.get(target, _Memory()), _contents(self._entry, target), False
        for attribute, (width, name) in _SCALARS_OF_CONTENTS.items():
            if attribute not in held.scalars and getattr(old, attribute) != getattr(new, attribute):
                held.scalars[attribute] = _Scalar(name.format(target.name), _attribute(first, attribute), width)
            if attribute in held.scalars:
                is_wider |= held.scalars[attribute].admit(_attribute(new, attribute), ())
        spans = None if held.first else _changed_cells(target, old, new, held.cells)
        if spans is None:
            is_wider |= self._widen_array(target, held, new)
        else:
            kept = held.cells
            held.cells = {
                span: kept.get(span) or _Scalar(_cell_name(target, *span), first.read(*span), 8 * span[1])
                for span in spans
            }
            is_wider |= held.cells.keys() != kept.keys()
            for span, scalar in held.cells.items():
                is_wider |= scalar.admit(new.read(*span), self._entry.memory)
        if is_wider:
            self._memory[target] = held
        return is_wider

    def _widen_array(self, target: Object, held: _Memory, new: Contents) -> bool:
        unit = gcd(new.usual_unit, held.first.unit if held.first else 0)
        is_wider = held.first is None or unit != held.first.unit
        if is_wider:
            held.first, held.cells, held.symbols = _elements(target, _contents(self._entry, target), unit), {}, {}
        for side in ("bits", "unset"):
            if side not in held.symbols and getattr(held.first, side) != getattr(_elements(target, new, unit), side):
                held.symbols[side] = FunctionSymbol(f"{target.name} #{next(_SERIAL)}", (64,), 8 * unit)
                is_wider = True
        return is_wider


def _contents(state: SourceState, target: Object) -> Contents:
    contents = state.contents(target)
    assert contents is not None
    return contents


def _attribute(contents: Contents, name: str) -> Value:
    value: int | Term = getattr(contents, name)
    return number(value) if isinstance(value, Term) else value


def _elements(target: Object, contents: Contents, unit: int) -> Elements:
    if (elements := contents.as_elements(unit)) is None:
        raise NotCarried(target.name, "holds pointers, of which a pass may change any")
    return elements


def _changed_cells(
    target: Object, old: Contents, new: Contents, known: Mapping[tuple[int, int], object]
) -> list[tuple[int, int]] | None:
    """Disjoint spans that cover the known ones and all bytes that differ. None if they would be many or wide."""
    if old.elements != new.elements:
        return None
    candidates = {(start, size) for contents in (old, new) for start, (size, _) in contents.cells.items()}
    if not (old.elements or _same(old.background, new.background)):
        if not isinstance(target.size, int) or target.size > _MAX_CELLS * 8:
            return None
        covered = {at for start, size in candidates for at in range(start, start + size)}
        candidates |= {(at, 1) for at in range(target.size) if at not in covered}
    changed = [span for span in candidates if not _same(old.read(*span), new.read(*span))]
    spans: list[tuple[int, int]] = []
    for start, size in sorted({*known, *changed}):
        if spans and start < sum(spans[-1]):
            spans[-1] = spans[-1][0], max(spans[-1][1], start + size - spans[-1][0])
        else:
            spans.append((start, size))
    return spans if len(spans) <= _MAX_CELLS and all(size <= _WIDEST_CELL for _, size in spans) else None


def _cell_name(target: Object, offset: int, size: int) -> str:
    if size == target.size:
        return target.name
    paths = target.declared.paths_to(offset, size) if target.declared else []
    members = [member.node.string("name") for member in paths[0]] if len(paths) == 1 else []
    if members and members[-1]:
        return f"{target.name}.{members[-1]}"
    return f"{target.name}[{offset // size}]"


def terms_in(state: SourceState) -> list[Term]:
    """All that the registers and memory hold."""
    found: list[Term] = []

    def keep(each: Term) -> Term:
        found.append(each)
        return each

    values = [*state.registers]
    for target, contents in state.memory.items():
        values += [target.size, contents.background, *[getattr(contents, name) for name in _SCALARS_OF_CONTENTS]]
        values += [value for _, value in contents.cells.values()]
        if contents.elements:
            values += [contents.elements.bits.body, contents.elements.unset.body]
    for value in values:
        map_terms(value, keep)
    return found
