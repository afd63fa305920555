"""Accesses to objects whose contents are arrays, and the journal of them. `access` has made the checks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from laneproof.execute.memory.elements import Elements, Offset, Run, unit_for_access
from laneproof.execute.memory.values import (
    Contents,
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
from laneproof.execute.source.access_logs import Transfer
from laneproof.execute.source.sizes import Lengths
from laneproof.execute.source.state import SourceRun, SourceState
from laneproof.smt import terms as t
from laneproof.smt.terms import TRUE, Term

UNLIMITED = 1 << 59
"""The `size` of an object that grows."""
NOT_NUMBERS = "a pointer, or a value that is not modelled, in a buffer of unlimited size is not modelled"


def elements_of(state: SourceState, target: Object, unit: int | None = None) -> Elements | None:
    """All that an object holds, by default in the unit that it has. None if it is dead, or holds more than numbers."""
    contents = state.contents(target)
    return contents.as_elements(unit or contents.usual_unit) if contents else None


def set_elements(state: SourceState, target: Object, elements: Elements) -> None:
    """Replaces all that an object holds. From now on each access to it is in the journal."""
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
    if may_grow and storage is Storage.NEW and state.run.sizes.lengths is Lengths.ANY:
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


@contextmanager
def journal(run: SourceRun) -> Iterator[list[Transfer]]:
    """Collects the accesses to contents that have `elements`. An enclosing journal does not get them."""
    outer, run.journal = run.journal, []
    try:
        yield run.journal
    finally:
        run.journal = outer


def offset_of(pointer: Pointer, align: int = 1) -> Offset:
    """For an access whose alignment is checked."""
    step, phase = pointer.grid
    return Offset(term(pointer.offset, 64), *((align, 0) if 0 < step < align else (step, phase)))


def unit_of(contents: Contents, pointer: Pointer, size: int, align: int) -> int:
    return unit_for_access(contents.elements, offset_of(pointer, align), size)


def _elements(state: SourceState, when: Term, target: Object, unit: int) -> Elements:
    if (elements := elements_of(state, target, unit)) is None:
        state.refuse(when, NOT_NUMBERS)
    return elements or Elements.filled(t.const(0, 8), t.const(0, 8)).in_units(unit)


def _note(state: SourceState, when: Term, pointer: Pointer, size: Number, runs: list[Run], *, write: bool) -> None:
    state.run.work += 20 * len(runs)
    if (log := state.run.journal) is not None:
        here = t.and_(state.guard.term, when)
        log += [Transfer(here, pointer.object, write, pointer.offset, size, *run, state.at) for run in runs]


def read(state: SourceState, when: Term, pointer: Pointer, size: int, align: int) -> Value:
    contents, offset = state.contents(pointer.object), offset_of(pointer, align)
    assert contents
    if isinstance(pointer.offset, int) and state.run.journal is None:
        return contents.read(pointer.offset, size)
    elements = _elements(state, when, pointer.object, unit_of(contents, pointer, size, align))
    bits, unset = elements.read(offset, size)
    runs = [] if state.run.journal is None else list(elements.runs(offset, bits, unset))
    _note(state, when, pointer, size, runs, write=False)
    return partial(number(bits), number(unset))


def write(state: SourceState, when: Term, pointer: Pointer, size: int, align: int, value: Value) -> None:
    contents = state.writable(pointer.object)
    if isinstance(at := pointer.offset, int) and state.run.journal is None:
        contents.write(at, size, value if when is TRUE else merge(when, value, contents.read(at, size), 8 * size))
    elif isinstance(value, int | Term | Partial):
        elements = _elements(state, when, pointer.object, unit_of(contents, pointer, size, align))
        runs = list(elements.runs(offset_of(pointer, align), *[term(part, 8 * size) for part in split(value)]))
        for run in runs:
            elements = elements.with_run(run, when)
        contents.replace(elements)
        _note(state, when, pointer, size, runs, write=True)
    else:
        state.refuse(when, NOT_NUMBERS)


def read_run(state: SourceState, when: Term, pointer: Pointer, size: Number, unit: int) -> Elements:
    """The elements from the pointer on. `unit` divides the offset and the size."""
    index, length = offset_of(pointer).element(unit), Offset(term(size, 64)).element(unit)
    values = _elements(state, when, pointer.object, unit).shifted(index)
    _note(state, when, pointer, size, [Run(index, length, values.bits, values.unset)], write=False)
    return values


def _bytes_in_use(state: SourceState, target: Object) -> Number:
    """What lies beyond them cannot be read before it is written."""
    contents = state.contents(target)
    return contents.in_use if target.grows and contents and contents.in_use == contents.reserved else target.size


def write_run(state: SourceState, when: Term, pointer: Pointer, size: Number, values: Elements) -> None:
    """Stores the first of `values`, whose unit divides the offset and the size."""
    target, unit = pointer.object, values.unit
    run = Run(offset_of(pointer).element(unit), Offset(term(size, 64)).element(unit), values.bits, values.unset)
    if not (when is TRUE and pointer.offset == 0 and size == _bytes_in_use(state, target)):
        held = _elements(state, when, target, unit)
        values = held.with_run(run, when, is_raw=held.is_raw and values.is_raw)
    set_elements(state, target, values)
    _note(state, when, pointer, size, [run], write=True)
