"""What the members of vectors and strings do beyond their code: they invalidate iterators, and grow in place.

A pointer that a member returns gets a `Stamp`, which `access` checks. The container's own pointers have none.

Under `Lengths.ANY` a vector of numbers never moves in `push_back`, so that a loop has one object to summarise. Its
capacity is then only a lower bound, beyond which each push may have moved it. A failure that follows must be replayed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, product

from laneproof.execute.memory.values import (
    GuardedUnion,
    Number,
    Pointer,
    Storage,
    Value,
    choose,
    merge,
    number,
    options,
    plus,
    term,
)
from laneproof.execute.source import access, arithmetic, buffers, library
from laneproof.execute.source.program import Executable
from laneproof.execute.source.sizes import Lengths, NeedsAnyLength
from laneproof.execute.source.state import SourceState
from laneproof.ir.debug_types import RECORDS
from laneproof.ir.module import Function
from laneproof.smt import terms as t
from laneproof.smt.terms import TRUE, Term
from laneproof.support.results import Narrowing, NarrowingKind

_VECTOR = re.compile(r"_ZNK?St(6vectorI|3__16vectorI|12_Vector_baseI)(?!b)")
_STRING = re.compile(r"_ZNK?St7__cxx1112basic_stringIc")
_STAND_IN = re.compile(r"_ZNK?8standins(6detail4Span|15SmallVectorImpl|11SmallVector)I")
_SMALL_VECTOR = re.compile(r"_ZNK?4llvm\d+SmallVector(Base|TemplateCommon|TemplateBase|Impl)?I")
_ACCESSORS = ("size", "empty", "data", "begin", "end", "rbegin", "rend", "front", "back", "operator[]")
_REVERSING = ("rbegin", "rend", "crbegin", "crend")  # their results go through memory, so what they wrap is stamped
_SHIFTING = ("erase", "insert", "emplace")
_REPLACING = ("assign", "clear", "operator=", "shrink_to_fit")
_PUSHING = ("push_back", "emplace_back")
_READING_CAPACITY = (*_PUSHING, "insert", "emplace", "assign", "operator=", "resize", "reserve", "shrink_to_fit")
_CHANGING_STRING = (*_READING_CAPACITY, "erase", "clear", "append", "operator+=", "replace", "pop_back", "swap")
_BEGIN, _END, _CAPACITY = 0, 8, 16
_MAX_PARTS = 256
_LONG = 64  # elements, beyond which a vector that is pushed to is worth a summary
_NO_SPARE_ROOM = Narrowing(NarrowingKind.SIZE, "an input vector's capacity is its size")

Ended = list[tuple[SourceState, Value]]
Body = Callable[[list[Value]], Ended]
"""Runs the member's own code on these arguments."""
Member = Callable[[SourceState, list[Value], Body], Ended]


def member(program: Executable, caller: Function, callee: Function) -> Member | None:
    """What runs in place of a call."""
    if model := _STAND_IN_CALLS.get(callee.name):
        return lambda state, values, _: [(state, model(state, *values))]
    family = next((each for each in (_VECTOR, _STRING, _SMALL_VECTOR, _STAND_IN) if each.match(callee.name)), None)
    if family is None:
        return None
    name = program.name_of(callee).partition("<")[0]
    unit = _unit(program, callee) if family in (_VECTOR, _SMALL_VECTOR) else 0
    is_inner = bool(family.match(caller.name)) and program.name_of(caller) not in _REVERSING
    if family in (_SMALL_VECTOR, _STAND_IN) and name in (*_SHIFTING, *_REPLACING) and not is_inner:
        size = sum(program.types.size(program.types.bare(each)) for each in _template_arguments(program, callee)[:1])
        if family is _STAND_IN:
            return partial(_invalidate_small, _Member(name, 0).call, name, size, 8)
        return partial(
            _invalidate_small, _SmallVectorMember(name, unit, callee.name).call, name, size, _count_width(size)
        )
    if family is _SMALL_VECTOR:
        return _SmallVectorMember(name, unit, callee.name).chosen(is_inner=is_inner)
    if name in ("_M_allocate", "_Vector_impl_data") and unit:
        made = _Member(name, unit)
        return made.allocate if name == "_M_allocate" else made.start if len(callee.signature.parameters) == 1 else None
    if is_inner:
        return None
    return _Member(name, unit, is_vector=family is _VECTOR, is_string=family is _STRING).call


def _template_arguments(program: Executable, function: Function) -> list[str]:
    """Those of a member's class."""
    types, owner = program.types, program.types.node(program.describe(function).fields.get("scope", ""))
    if "templateParams" not in owner.fields:
        owner = types.node(owner.fields.get("scope", ""))
    listed = types.node(owner.fields.get("templateParams", "")).items
    return [types.node(each).fields.get("type", "") for each in listed]


def _unit(program: Executable, function: Function) -> int:
    """The size of an element, if it holds only numbers. 0 if not, or for libc++'s vector or another allocator."""
    types, arguments = program.types, _template_arguments(program, function)
    if not arguments or "St3__1" in function.name:
        return 0
    if _VECTOR.match(function.name) and not types.node(arguments[-1]).string("name").startswith("allocator<"):
        return 0
    element = types.bare(arguments[0])
    parts = [part for _, part in islice(types.subobjects(element), _MAX_PARTS)]
    is_plain = len(parts) < _MAX_PARTS and not any(
        types.tag(part).endswith(("pointer_type", "reference_type")) for part in parts
    )
    is_trivial = types.tag(element) not in RECORDS or "PassByValue" in types.node(element).fields.get("flags", "")
    return types.size(element) if is_plain and is_trivial and types.alignment(element) <= 16 else 0


@dataclass(frozen=True)
class _Member:
    name: str
    unit: int
    is_vector: bool = False
    is_string: bool = False

    def allocate(self, state: SourceState, values: list[Value], body: Body) -> Ended:
        if state.run.sizes.lengths is not Lengths.ANY:
            return body(values)
        length = state.size(values[1], "a vector's capacity", for_good=True)
        return [(state, library.allocate_growing(state, number(t.mul(term(length, 64), t.const(self.unit, 64)))))]

    def start(self, state: SourceState, values: list[Value], body: Body) -> Ended:
        """An empty vector has its object from the start, though its address is null."""
        if state.run.sizes.lengths is not Lengths.ANY:
            return body(values)
        first = library.allocate_growing(state, 0)
        for offset in (_BEGIN, _END, _CAPACITY):
            _set(state, values[0], offset, first)
        return [(state, None)]

    def call(self, state: SourceState, values: list[Value], body: Body) -> Ended:
        values = [_without_stamp(state, value) for value in values]
        if self.is_string and self.name in _CHANGING_STRING:
            ended = _change_string(state, values, body)
        elif self.is_vector:
            ended = self._on_vector(state, values, body)
        else:
            ended = body(values)
        return [(after, _stamped(after, result)) for after, result in ended]

    def _on_vector(self, state: SourceState, values: list[Value], body: Body) -> Ended:
        if self.name == "capacity" and state.run.sizes.has_sequences:
            state.run.narrow(_NO_SPARE_ROOM, state.guard.term)
        if self.name in (*_READING_CAPACITY, "capacity") and self.unit:
            end, capacity = _get(state, values[0], _END), _get(state, values[0], _CAPACITY)
            if isinstance(end, Pointer) and end.object.grows and self.name in _PUSHING:
                return self._push(state, values, body, end, capacity)
            if any(pointer.object.grows for _, pointer in _pointers(end)):
                is_behind = arithmetic.truth(state, arithmetic.compare(state, "ult", capacity, end, 64))
                state.refuse(
                    is_behind if self.name == "capacity" else t.FALSE, "the capacity after pushes is not known"
                )
                if is_behind is not t.FALSE:
                    _set(state, values[0], _CAPACITY, merge(is_behind, end, capacity, 64))
            elif self.name in _PUSHING and isinstance(end, Pointer):
                _leave_if_long(state, is_long=isinstance(end.offset, Term) or end.offset >= _LONG * self.unit)
        if self.name in _SHIFTING or (self.name in _REPLACING and not _is_same(*values[:2])):
            return self._invalidate(state, values, body)
        return body(values)

    def _push(self, state: SourceState, values: list[Value], body: Body, end: Pointer, capacity: Value) -> Ended:
        """The member's own code is shown room for one more."""
        room = end.at(plus(end.offset, self.unit), None, end.step, end.phase + self.unit)
        _set(state, values[0], _CAPACITY, room)
        if state.contents(end.object):
            state.writable(end.object).in_use = room.offset
        state.run.sizes.were_symbolic = True
        ended = body(values)
        for after, _ in ended:
            _set(after, values[0], _CAPACITY, capacity)
        return ended

    def _invalidate(self, state: SourceState, values: list[Value], body: Body) -> Ended:
        end = _get(state, values[0], _END)
        if (self.name, len(values)) in (("insert", 4), ("assign", 3)):
            for (when, own), (here, first), (there, last) in product(*map(_pointers, (end, *values[-2:]))):
                if own.object is first.object is last.object:
                    is_own = t.and_(when, here, there, t.ne(term(first.offset, 64), term(last.offset, 64)))
                    state.fail(is_own, "a range of a vector is copied into itself", detail=access.NO_SANITIZER)
        ended = body(values)
        for after, _ in ended:
            if self.name in _REPLACING:
                for when, old in _pointers(end):
                    _cut(after, when, old, None)
            elif values[1:]:
                for (when, old), (same, new) in (
                    (a, b) for a in _pointers(end) for b in _pointers(_get(after, values[0], _END))
                ):
                    if old.object is new.object:
                        has_shifted = t.and_(when, same, t.ne(term(old.offset, 64), term(new.offset, 64)))
                        for here, position in _pointers(values[1]):
                            _cut(after, t.and_(has_shifted, here), position, 1 << 62)
        return ended


@dataclass(frozen=True)
class _SmallVectorMember:
    """Of LLVM's own class: a pointer, the size and the capacity. The last two are narrow unless elements are."""

    name: str
    unit: int
    symbol: str

    def chosen(self, *, is_inner: bool) -> Member | None:
        if self.name == "grow_pod" and "SmallVectorBase" in self.symbol:
            return self._outgrow
        if self.name == "SmallVectorTemplateCommon":
            return self._start if self.unit else None
        return None if is_inner else self.call

    @property
    def _width(self) -> int:
        return _count_width(self.unit)

    def _start(self, state: SourceState, values: list[Value], body: Body) -> Ended:
        ended = body(values)
        if state.run.sizes.lengths is Lengths.ANY and isinstance(room := values[1], int):
            for after, _ in ended:
                first = library.allocate_growing(after, room * self.unit, Storage.MALLOC, may_be_null=False)
                after.writable(first.object).in_use = buffers.UNLIMITED
                _set(after, values[0], _BEGIN, first)
                self._set_capacity(after, values[0], self._most)
        return ended

    @property
    def _most(self) -> int:
        return min(256**self._width - 1, buffers.UNLIMITED // self.unit)

    def _set_capacity(self, state: SourceState, this: Value, capacity: Value) -> None:
        access.store(state, access.moved(state, this, 8 + self._width), self._width, capacity)

    def _outgrow(self, state: SourceState, values: list[Value], body: Body) -> Ended:
        """One that grows in place gets here only with more elements than it can count, where allocation fails."""
        if not _growing_buffers(state, values[0]):
            return body(values)
        is_full = t.le(t.const(2**32 - 1, 64), term(state.number(values[2], 64), 64))
        state.refuse(t.not_(is_full), "a SmallVector of any length that another one enlarges is not modelled")
        return []

    def call(self, state: SourceState, values: list[Value], body: Body) -> Ended:
        values = [_without_stamp(state, value) for value in values]
        if self.name.startswith("capacity") and _growing_buffers(state, values[0]):
            state.end("the capacity of a SmallVector of any length is not modelled", conclusive=False)
        is_passive = self.name in _ACCESSORS or self.name[0] == "~" or self.symbol.startswith("_ZNK")
        if is_passive or not self.unit or "SmallVectorBase" in self.symbol:
            ended = body(values)
        elif state.run.sizes.lengths is Lengths.ANY:
            ended = self._change(state, values, body)
        else:
            if self.name in _PUSHING:
                used = self._bytes(state, values[0])
                _leave_if_long(state, is_long=isinstance(used, Term) or used >= _LONG * self.unit)
            ended = body(values)
        return [(after, _stamped(after, result)) for after, result in ended]

    def _bytes(self, state: SourceState, this: Value) -> Number:
        size = state.number(access.load(state, access.moved(state, this, 8), self._width), 8 * self._width)
        return number(t.mul(t.resize(term(size, 8 * self._width), 64), t.const(self.unit, 64)))

    def _change(self, state: SourceState, values: list[Value], body: Body) -> Ended:
        """The member's own code is shown all the room there is. Afterwards only the elements are in use."""
        this, is_new = values[0], self.name == "SmallVector"
        state.run.sizes.were_symbolic = True
        if self.name == "swap" or re.search(r"(C[12]|aS)EO", self.symbol):  # inline elements would not move along
            for each in values[int(is_new) : 2]:
                for when, first in _growing_buffers(state, each):
                    _cut(state, when, first, None)
        if held := [] if is_new else _growing_buffers(state, this):
            if held[0][0] is not TRUE:
                state.end("a change to one of several SmallVectors of any length is not modelled", conclusive=False)
            contents = state.writable(held[0][1].object)
            if self.name not in _PUSHING:
                contents.reserved = number(contents.capacity)
            if self.name == "reserve":
                _reserved(
                    state, held[0][1], number(t.mul(term(state.number(values[1], 64), 64), t.const(self.unit, 64)))
                )
            contents.in_use, capacity = buffers.UNLIMITED, _get(state, this, 8 + self._width, self._width)
            self._set_capacity(state, this, self._most)
        ended = body(values)
        for after, _ in ended:
            for each in values[: 2 if self.name == "swap" else 1]:
                for when, first in _growing_buffers(after, each):
                    contents = after.writable(first.object)
                    contents.in_use = merge(when, self._bytes(after, each), contents.in_use, 64)
                    if held and when is TRUE and each is this:
                        self._set_capacity(after, this, capacity)
        return ended


def _count_width(element_size: int) -> int:
    return 8 if element_size < 4 else 4


def _invalidate_small(
    run: Member, name: str, size: int, width: int, state: SourceState, values: list[Value], body: Body
) -> Ended:
    """As for a vector, but only up to the old end: the elements may lie in an object that holds other containers."""

    def count(now: SourceState) -> Term:
        return t.resize(term(now.number(_get(now, values[0], 8, width), 8 * width), 8 * width), 64)

    if _is_same(*values[:2]) and name in _REPLACING:
        return run(state, values, body)
    first, before = _get(state, values[0], _BEGIN), count(state)

    def invalidating(given: list[Value]) -> Ended:
        ended = body(given)
        for after, _ in ended:
            has_changed = TRUE if name in _REPLACING else t.ne(before, count(after))
            starts = _pointers(first if name in _REPLACING else given[1])
            for (when, old), (here, start) in product(_pointers(first), starts):
                if old.object is start.object:
                    end = t.add(term(old.offset, 64), t.mul(before, t.const(size, 64)))
                    _cut(after, t.and_(when, here, has_changed), start, t.sub(end, term(start.offset, 64)))
        return ended

    return run(state, values, invalidating)


def _growing_buffers(state: SourceState, this: Value) -> list[tuple[Term, Pointer]]:
    found = _pointers(_get(state, this, _BEGIN))
    return [(when, first) for when, first in found if first.object.grows and state.contents(first.object)]


def _leave_if_long(state: SourceState, *, is_long: bool) -> None:
    """A loop that pushes has a summary only if the vector grows in place."""
    run = state.run
    is_open = is_long and state.guard.term is not TRUE
    if run.sizes.lengths is Lengths.SHORT and (run.trial or is_open):
        raise NeedsAnyLength


def _is_same(this: Value, other: Value = None) -> bool:
    is_pair = isinstance(this, Pointer) and isinstance(other, Pointer)
    return is_pair and (this.object, this.offset) == (other.object, other.offset)  # type: ignore[union-attr]


def _change_string(state: SourceState, values: list[Value], body: Body) -> Ended:
    data, length = _get(state, values[0], _BEGIN), state.number(_get(state, values[0], _END), 64)
    ended = body(values)
    for after, _ in ended:
        for when, first in _pointers(data):
            _cut(after, when, first, plus(length, 1))
    return ended


def _cut(state: SourceState, when: Term, start: Pointer, size: Number | None) -> None:
    """Invalidates the pointers into a range. With no size, it is the whole object."""
    if when is not t.FALSE and state.contents(start.object):
        contents = state.writable(start.object)
        contents.validity = contents.validity.cut(when, start.offset, size)


def _get(state: SourceState, this: Value, offset: int, size: int = 8) -> Value:
    return access.load(state, access.moved(state, this, offset), size)


def _set(state: SourceState, this: Value, offset: int, value: Value) -> None:
    access.store(state, access.moved(state, this, offset), 8, value)


def _pointers(value: Value) -> Iterator[tuple[Term, Pointer]]:
    return ((when, pointer) for when, pointer in options(value) if type(pointer) is Pointer)


def _each_pointer(value: Value, change: Callable[[Term, Pointer], Pointer]) -> Value:
    if type(value) is Pointer:
        return change(TRUE, value)
    if type(value) is not GuardedUnion:
        return value
    return choose([(when, change(when, each) if type(each) is Pointer else each) for when, each in value.options], 64)


def _without_stamp(state: SourceState, value: Value) -> Value:
    def change(when: Term, pointer: Pointer) -> Pointer:
        if pointer.stamp is None:
            return pointer
        access.check_stamp(state, when, pointer)
        return pointer.stamped(None)

    return _each_pointer(value, change)


def _stamped(state: SourceState, value: Value) -> Value:
    def change(_: Term, pointer: Pointer) -> Pointer:
        contents = state.contents(pointer.object)
        if pointer.stamp or contents is None or pointer.object.storage is Storage.CONSTANT:
            return pointer
        return pointer.stamped(contents.stamp(pointer.object))

    return _each_pointer(value, change)


def _growing(state: SourceState, size: Value) -> Value:
    is_wanted = state.run.sizes.lengths is Lengths.ANY
    return library.allocate_growing(state, state.number(size, 64), may_be_null=False) if is_wanted else 0


def _resized(state: SourceState, buffer: Value, size: Value, is_larger: Value) -> None:
    state.run.sizes.were_symbolic = True
    for when, first in _pointers(buffer):
        contents = state.writable(first.object)
        in_use = merge(when, state.number(size, 64), contents.in_use, 64)
        if is_larger == 1:
            contents.in_use = in_use
        else:
            contents.resize(in_use, first.object)


def _reserved(state: SourceState, buffer: Value, size: Value) -> None:
    wanted = state.number(size, 64)
    for when, first in _pointers(buffer):
        contents = state.writable(first.object)
        is_more = t.and_(when, t.lt(term(contents.reserved, 64), term(wanted, 64)))
        contents.reserved = merge(is_more, wanted, contents.reserved, 64)


_STAND_IN_CALLS: dict[str, Callable[..., Value]] = {
    "laneproof_growing": _growing,
    "laneproof_grows": lambda _, buffer: int(any(first.object.grows for _, first in _pointers(buffer))),
    "laneproof_resized": _resized,
    "laneproof_reserved": _reserved,
    "laneproof_is_long": partial(_leave_if_long, is_long=True),
}
"""What the stand-in for `SmallVector` asks."""
