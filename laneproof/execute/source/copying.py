"""memcpy, memmove, memset and memcmp: cell by cell where sizes are concrete, and else as runs of elements."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import count

from laneproof.execute.core.summaries.arrays import for_each
from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.elements import Elements, Offset, shared_unit, unit_for_range
from laneproof.execute.memory.values import Number, Partial, Pointer, Value, options, split, term
from laneproof.execute.source import access, buffers
from laneproof.execute.source.sizes import Lengths
from laneproof.execute.source.state import SourceState, unscaled
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

_SERIAL = count()
_SMALL = 64  # bytes that are moved as one value
_SMALL_IN_A_THREAD = 1024


def size_of(state: SourceState, size: Value, addresses: Iterable[Value], what: str) -> Number:
    """It is taken case by case if it has few values, or if the objects hold more than numbers."""
    if isinstance(size, int):
        return size
    held = _contents(state, addresses)
    found = state.number(size, 64) if any(_is_array(*each) for each in held) else state.size(size, what)
    if isinstance(found, int) or all(each.as_elements(each.usual_unit) for _, each in held):
        return found
    return state.concrete(found, 64, what)


def _contents(state: SourceState, addresses: Iterable[Value]) -> list[tuple[Pointer, Contents]]:
    pointers = [pointer for address in addresses for _, pointer in options(address) if isinstance(pointer, Pointer)]
    return [(pointer, held) for pointer in pointers if (held := state.contents(pointer.object))]


def _is_array(pointer: Pointer, contents: Contents) -> bool:
    return contents.elements is not None or not pointer.object.has_fixed_size


def _unit(state: SourceState, addresses: Iterable[Value], size: Number) -> int | None:
    """That of the runs. None if cells are moved."""
    if isinstance(size, int) and size <= (_SMALL_IN_A_THREAD if state.run.thread else _SMALL):
        return None
    held = _contents(state, addresses)
    if isinstance(size, int) and not any(_is_array(*each) or access.has_many_places(each[0], size) for each in held):
        return None
    arrays = [contents.as_elements(contents.usual_unit) for _, contents in held]
    if isinstance(size, int) and not all(arrays):
        return None
    starts = [buffers.offset_of(pointer) for pointer, _ in held]
    return unit_for_range(shared_unit(*arrays), Offset(term(size, 64)), *starts)


def _checked(state: SourceState, address: Value, size: Number, unit: int, *, write: bool) -> list[tuple[Term, Pointer]]:
    action, is_some = "write through" if write else "read through", t.ne(term(size, 64), t.const(0, 64))
    found = access.pointers(state, address, action, is_some)
    found = [(when, at) for when, at in found if access.check_run(state, when, at, size, unit, write=write)]
    return [(t.TRUE, found[0][1])] if len(found) == 1 else found


def _read(state: SourceState, source: Value, size: Number, unit: int) -> Elements | None:
    values = None
    for when, pointer in _checked(state, source, size, unit, write=False):
        if own := buffers.read_run(state, when, pointer, unit):
            values = own.merged(when, values) if values else own
    return values


def copy(
    state: SourceState, target: Value, source: Value, size: Number, check: Callable[[], None] | None = None
) -> None:
    """`check` is called between the read and the write."""
    if (unit := _unit(state, (target, source), size)) is None:
        assert isinstance(size, int)
        part = access.read_range(state, source, size)
        if check:
            check()
        access.write_range(state, target, size, part)
        return
    values = _read(state, source, size, unit)
    if check:
        check()
    for when, pointer in _checked(state, target, size, unit, write=True):
        if values:
            buffers.write_run(state, when, pointer, size, values)


def fill(state: SourceState, target: Value, size: Number, byte: Value) -> None:
    if (unit := _unit(state, [target], size)) is None:
        assert isinstance(size, int)
        access.write_range(state, target, size, Contents(None, byte))
        return
    assert isinstance(byte, int | Term | Partial)
    values = Elements.filled(*[term(part, 8) for part in split(byte)]).in_units(unit)
    for when, pointer in _checked(state, target, size, unit, write=True):
        buffers.write_run(state, when, pointer, size, values)


def is_long(state: SourceState, a: Value, b: Value, size: Value) -> bool:
    """Whether two ranges are for `compare`, and not for a loop over their bytes."""
    if not isinstance(size, Term) or state.run.sizes.lengths is Lengths.BY_CASES:
        return False
    are_numbers = all(each.as_elements(each.usual_unit) for _, each in _contents(state, (a, b)))
    return are_numbers and not state.run.paths.has_few_values(state.guard, unscaled(size))


def compare(state: SourceState, a: Value, b: Value, size: Term) -> Term:
    """memcmp's result. A variable stands for the first element that differs, and a quantified fact defines it."""
    unit = _unit(state, (a, b), size)
    assert unit
    left, right = (_read(state, each, size, unit) for each in (a, b))
    result, length, serial = t.const(0, 32), Offset(size).element(unit), next(_SERIAL)
    if left is None or right is None:
        return result
    state.run.sizes.were_symbolic = True
    first, each = t.var(f"first difference #{serial}", 64), t.var(f"compared element #{serial}", 64)
    is_unset = t.ne(t.bvor(left.unset[each], right.unset[each]), t.const(0, 8 * unit))
    state.fail(t.and_(t.lt(each, length), is_unset), "an uninitialised value is used", detail="memory")
    if left.bits == right.bits:
        return result
    x, y, differs = left.bits[first], right.bits[first], t.lt(first, length)
    agree = for_each(f"index #{serial}", t.const(0, 64), first, each, t.eq(left.bits[each], right.bits[each]))
    state.run.loop_facts += [t.le(first, length), t.implies(differs, t.ne(x, y)), agree]
    for low in reversed(range(0, 8 * unit, 8)):
        mine, theirs = (t.resize(t.extract(side, low, 8), 32) for side in (x, y))
        result = t.ite(t.eq(mine, theirs), result, t.sub(mine, theirs))
    return t.ite(differs, result, t.const(0, 32))
