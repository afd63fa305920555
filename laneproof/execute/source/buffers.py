"""Accesses to objects whose contents are arrays, and inputs that are. `access` has made the checks."""

from __future__ import annotations

from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.elements import ElementRun, Elements, Offset, unit_for_access
from laneproof.execute.memory.values import (
    Number,
    Object,
    Partial,
    Pointer,
    Storage,
    Value,
    merge,
    number,
    partial,
    split,
    term,
)
from laneproof.execute.source.sizes import Lengths
from laneproof.execute.source.state import SourceState
from laneproof.smt import terms as t
from laneproof.smt.terms import TRUE, Term

UNLIMITED = 1 << 59
"""The `size` of an object that grows."""
_COST = 20  # of an access, in steps
NOT_NUMBERS = "a pointer, or a value that is not modelled, in a buffer of unlimited size is not modelled"


def elements_of(state: SourceState, target: Object, unit: int | None = None) -> Elements | None:
    """All that an object holds, by default in the unit that it has. None if it is dead, or holds more than numbers."""
    contents = state.contents(target)
    return contents.as_elements(unit or contents.usual_unit) if contents else None


def set_elements(state: SourceState, target: Object, elements: Elements) -> None:
    state.writable(target).replace(elements)


def new_input(
    state: SourceState,
    name: str,
    length: Number,
    unit: int,
    align: int,
    storage: Storage,
    is_null: Term,
    *,
    may_grow: bool,
) -> Pointer:
    """The elements of an input sequence. They are zero until `repeat` gives them values."""
    size = number(t.mul(term(length, 64), t.const(unit, 64)))
    target = Object(name, size, align, storage, is_buffer=storage is Storage.NEW)
    target.is_null = is_null
    state.memory[target] = Contents(state.token, 0)
    if may_grow and storage is not Storage.STATIC and state.run.sizes.lengths is Lengths.ANY:
        let_grow(state, target, size)
    if isinstance(size, Term) and state.run.sizes.lengths is not Lengths.SHORT:
        state.run.has_symbolic_sizes = True
    state.run.has_buffers = True
    return Pointer(target)


def let_grow(state: SourceState, target: Object, size: Number) -> None:
    target.size, target.grows = UNLIMITED, True
    contents = state.writable(target)
    contents.in_use = contents.reserved = size


def repeat(state: SourceState, target: Object, element: Value, unit: int, position: Term) -> bool:
    """Gives each element a value, which is a function of its position. False if that is more than numbers."""
    if not isinstance(element, int | Term | Partial):
        return False
    bits, unset = (t.Array.over(position, term(part, 8 * unit)) for part in split(element))
    set_elements(state, target, Elements(unit, bits, unset))
    state.writable(target).owner = None  # so that the first write is noticed
    state.run.exposed.discard(target)
    return True


def offset_of(pointer: Pointer, align: int = 1) -> Offset:
    """For an access whose alignment is checked."""
    step, phase = pointer.grid
    return Offset(term(pointer.offset, 64), *((align, 0) if 0 < step < align else (step, phase)))


def unit_of(contents: Contents, pointer: Pointer, size: int, align: int) -> int:
    return unit_for_access(contents.elements, offset_of(pointer, align), size)


def _elements(state: SourceState, when: Term, target: Object, unit: int) -> Elements | None:
    state.run.work += _COST
    if (elements := elements_of(state, target, unit)) is None:
        state.refuse(when, NOT_NUMBERS)
    return elements


def read(state: SourceState, when: Term, pointer: Pointer, size: int, align: int) -> Value:
    contents = state.contents(pointer.object)
    assert contents
    if isinstance(pointer.offset, int):
        return contents.read(pointer.offset, size)
    elements = _elements(state, when, pointer.object, unit_of(contents, pointer, size, align))
    return partial(*map(number, elements.read(offset_of(pointer, align), size))) if elements else 0


def write(state: SourceState, when: Term, pointer: Pointer, size: int, align: int, value: Value) -> None:
    contents = state.writable(pointer.object)
    if isinstance(at := pointer.offset, int):
        contents.write(at, size, value if when is TRUE else merge(when, value, contents.read(at, size), 8 * size))
    elif not isinstance(value, int | Term | Partial):
        state.refuse(when, NOT_NUMBERS)
    elif elements := _elements(state, when, pointer.object, unit_of(contents, pointer, size, align)):
        for run in list(elements.runs(offset_of(pointer, align), *[term(part, 8 * size) for part in split(value)])):
            elements = elements.with_run(run, when)
        contents.replace(elements)


def read_run(state: SourceState, when: Term, pointer: Pointer, unit: int) -> Elements | None:
    """The elements from the pointer on. `unit` divides the offset."""
    elements = _elements(state, when, pointer.object, unit)
    return elements.shifted(offset_of(pointer).element(unit)) if elements else None


def write_run(state: SourceState, when: Term, pointer: Pointer, size: Number, values: Elements) -> None:
    """Stores the first of `values`, whose unit divides the offset and the size."""
    target, unit = pointer.object, values.unit
    if when is TRUE and pointer.offset == 0 and size == _whole_size(state, target):
        set_elements(state, target, values)
    elif held := _elements(state, when, target, unit):
        run = ElementRun(
            offset_of(pointer).element(unit), Offset(term(size, 64)).element(unit), values.bits, values.unset
        )
        set_elements(state, target, held.with_run(run, when, is_raw=held.is_raw and values.is_raw))


def _whole_size(state: SourceState, target: Object) -> Number:
    contents = state.contents(target)
    return number(contents.capacity) if target.grows and contents else target.size
