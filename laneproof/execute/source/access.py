"""Pointer arithmetic and memory accesses, with the checks that C++ leaves to the programmer."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from math import gcd, lcm
from typing import NamedTuple

from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.elements import MAX_SIZE, Offset, unit_for_access, unit_for_range
from laneproof.execute.memory.values import (
    Bounds,
    Number,
    Object,
    Partial,
    Pointer,
    Storage,
    Value,
    choose,
    is_folded,
    merge,
    number,
    options,
    overlap,
    plus,
    term,
)
from laneproof.execute.source import buffers
from laneproof.execute.source.program import Executable
from laneproof.execute.source.state import RAW_ADDRESS, DeviceThread, PathEnds, SourceState
from laneproof.ir.debug_types import DebugTypes, Member
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, TRUE, Term

MAX_PLACES = 1 << 16
LARGEST_COPY = 1 << 22
_FEW_PLACES = 256  # beyond which an object becomes an array, if it holds only numbers
FAR = 1 << 60  # an index within it cannot wrap the offset
_STALE = "an iterator, pointer or reference into a container is used"
NO_SANITIZER = "no sanitizer detects this kind of undefined behaviour"
"""A failure's `detail` is the sanitizer that its replay needs, or this."""


class Stride(NamedTuple):
    """One step of a `getelementptr`: `times` (an index of `width` bits) `size` bytes."""

    times: Number
    width: int
    size: int
    narrow: tuple[int, int] | None = None
    """The size of the array or field that starts where this step does, and of its elements."""
    is_sum: bool = False
    """Whether it adds to the pointer, and does not pick a part of what that points to."""
    is_signed: bool = False
    """Whether the IR shows that the source's index is."""


def pointers(state: SourceState, value: Value, action: str, when: Term = TRUE) -> list[tuple[Term, Pointer]]:
    """The objects that a value may point to. Anything else that it may be is a failure."""
    found = []
    for condition, option in options(value):
        if condition is not TRUE and (condition := state.guard.settle(condition)) is FALSE:
            continue
        if isinstance(option, Pointer):
            found.append((condition, option))
        else:
            here = t.and_(when, condition)
            null = t.eq(term(state.number(option, 64, here), 64), t.const(0, 64))
            state.fail(t.and_(here, null), f"{action} a null pointer", detail="address")
            state.refuse(t.and_(here, t.not_(null)), RAW_ADDRESS)
    if not found and when is TRUE:
        raise PathEnds
    return found


def is_null(state: SourceState, pointer: Pointer) -> Term:
    target, contents = pointer.object, state.contents(pointer.object)
    is_unused = t.eq(contents.capacity, t.const(0, 64)) if target.grows and contents else TRUE
    return t.and_(state.guard.settle(target.is_null), state.guard.settle(is_unused))


def check_stamp(state: SourceState, when: Term, pointer: Pointer) -> None:
    target, stamp, contents = pointer.object, pointer.stamp, state.contents(pointer.object)
    if stamp and contents:
        when = t.and_(when, contents.alive)
        if target.grows and stamp.capacity is not contents.capacity:
            has_moved = t.lt(stamp.capacity, contents.capacity)
            state.fail(t.and_(when, has_moved), f"{_STALE} after the vector has outgrown its storage", detail="address")
        is_valid = contents.validity.holds(stamp.epoch, term(pointer.offset, 64))
        state.fail(t.and_(when, t.not_(is_valid)), f"{_STALE} after a change has invalidated it", detail=NO_SANITIZER)


def referred_to(state: SourceState, value: Value) -> Value:
    """An address that must not be null, such as one that a reference is bound to."""
    if type(value) is not Pointer:
        pointers(state, value, "a reference, `this` or a nonnull pointer is made from")
    return value


def advance(state: SourceState, value: Value, strides: Sequence[Stride], pointee: int, check: bool) -> Value:
    """`getelementptr`. `check` is off if an access will check the result.

    `pointee` is the size of the source type, if it is a byte or an aggregate: a pointer to a part may be cast to one.
    """
    if type(value) is Pointer:
        return _advance(state, TRUE, value, strides, pointee, check)
    moved = []
    for when, option in options(value):
        if isinstance(option, Pointer):
            option = _advance(state, when, option, strides, pointee, check)
        elif (
            moves := t.or_(*[t.ne(term(s.times, s.width), term(0, s.width)) for s in strides if s.size])
        ) is not FALSE:
            pointers(state, option, "arithmetic or member access on", t.and_(when, moves))
        moved.append((when, option))
    return choose(moved, 64)


def unbounded(value: Value) -> Value:
    """A pointer that may range over its whole object."""
    return value.at(value.offset, None, value.step, value.phase) if type(value) is Pointer else value


def moved(state: SourceState, value: Value, distance: int) -> Value:
    return advance(state, value, [Stride(distance, 64, 1)], 0, False) if distance else value


def _advance(
    state: SourceState, when: Term, base: Pointer, strides: Sequence[Stride], pointee: int, check: bool
) -> Pointer:
    if base.stamp and (held := state.contents(base.object)) and base.stamp.epoch is not held.validity.epoch:
        check_stamp(state, when, base)
        base = base.stamped(base.stamp._replace(epoch=held.validity.epoch))  # a valid one leads to any element
    offset, bounds, (step, phase) = base.offset, base.bounds, base.grid
    if is_folded(base) and strides and strides[0].is_sum:
        state.refuse(when, state.run.program.source.why_hidden(base.object.name))
    if bounds and ((pointee and is_folded(base)) or pointee == 1 < bounds.unit or _is_cast_outwards(bounds, pointee)):
        bounds = None  # a pointer to bytes, or to the enclosing struct, may range over the whole object
    for index, width, size, narrow, *_ in strides:
        if narrow:
            bounds = _narrowed(bounds, offset, *narrow, whole=base.object.size)
        if isinstance(index, int):
            distance = t.signed(index, width) * size
            if abs(distance) > FAR:
                leaves(state, when, base.object, f"an index is far outside {base.object.name}", "address")
            offset, phase = plus(offset, distance), phase + distance
        elif size:
            wide = t.resize(index, 64, signed=True)
            if size > 1 and wide.op != "sext":
                far = t.lt(t.const(2 * (FAR // size), 64), t.add(wide, t.const(FAR // size, 64)))
                leaves(state, t.and_(when, far), base.object, f"an index is far outside {base.object.name}")
            offset, step = plus(offset, t.mul(wide, t.const(size, 64))), gcd(step, size)
    if base.object.is_endless:
        is_before = t.and_(when, _below(2**64 - FAR, offset), *map(_is_signed, strides))
        state.fail(is_before, f"an index goes before the start of {base.object.name}", detail=NO_SANITIZER)
    result = base.at(offset, bounds, step or 1, phase)
    # Kernels often move a pointer to a tile before they test whether there is one.
    if check and offset is not base.offset and not (base.object.is_external or state.run.thread):
        unit = 1 if base.object.has_fixed_size else unit_for_range(step, Offset(term(offset, 64)))
        _check_range(state, when, result, 0, "pointer arithmetic goes", unit=unit)
    return result


def _is_signed(stride: Stride) -> Term:
    """When an index that looks negative is so, and is not just very large: `n - 1` is, for an `n` of 0."""
    index = stride.times
    if isinstance(index, int) or index.op == "sext" or index.sort < 64 or stride.is_signed:
        return TRUE
    for taken in index.args if index.op == "add" else ():
        if taken.is_const and taken.data >> 63:
            return t.lt(t.sub(index, taken), t.neg(taken))
    return t.lt(*index.args) if index.op == "sub" else FALSE


def leaves(state: SourceState, when: Term, target: Object, message: str, detail: str = NO_SANITIZER) -> None:
    """A pointer leaves its object, which is a failure only if the object's size is known."""
    if target.is_endless:
        state.assume(t.not_(state.guard.settle(when)))
    elif target.unsized:
        state.refuse(when, target.unsized)
    else:
        state.fail(when, message, detail=detail)


def _is_cast_outwards(bounds: Bounds, pointee: int) -> bool:
    return isinstance(bounds.low, int) and isinstance(bounds.high, int) and 0 < bounds.high - bounds.low < pointee


def _narrowed(outer: Bounds | None, start: Number, size: int, unit: int, whole: Number) -> Bounds | None:
    if outer is None:
        return None if size == whole and start == 0 else Bounds(start, plus(start, size), unit)
    end = plus(start, size)
    low = merge(_below(start, outer.low), outer.low, start, 64)
    return Bounds(low, merge(_below(outer.high, end), outer.high, end, 64), unit)


def _below(a: Number, b: Number) -> Term:
    """Unsigned, so that a negative offset is above every bound."""
    if isinstance(a, int) and isinstance(b, int):
        return t.boolean(a % 2**64 < b % 2**64)
    return t.lt(term(a, 64), term(b, 64))


def outside(state: SourceState, pointer: Pointer, size: Number) -> Term:
    """Whether a range leaves its object."""
    return _exceeds(pointer.offset, size, size_of(state, pointer.object))


def size_of(state: SourceState, target: Object) -> Number:
    contents = state.contents(target) if target.grows else None
    return number(contents.capacity) if contents else target.size


def _exceeds(start: Number, size: Number, limit: Number) -> Term:
    if isinstance(size, int) and isinstance(limit, int):
        return _below(limit - size, start) if size <= limit else TRUE
    if size == 1:
        return t.not_(_below(start, limit))
    return t.or_(_below(limit, start), _below(t.sub(term(limit, 64), term(start, 64)), size))


def _exceeds_in_units(start: Offset, size: Number, limit: Number, unit: int) -> Term:
    """The same, counted in elements, which spares the solver the products. It includes an index that has wrapped."""
    if unit == 1 or (start.term.is_const and isinstance(size, int) and isinstance(limit, int)):
        return _exceeds(number(start.term), size, limit)
    found, far = start.split(unit), t.const(FAR // unit, 64)
    assert found
    index, first = found
    length = -(-(first + size) // unit) if isinstance(size, int) else Offset(size).element(unit)
    if (whole := t.divided(term(limit, 64), unit)) and whole[1] == 0:
        return t.or_(_exceeds(number(index), length, number(whole[0])), t.lt(far, whole[0]))
    return t.or_(_exceeds(number(start.term), size, limit), t.lt(far, index), _below(far, length))


def _check_range(
    state: SourceState, when: Term, pointer: Pointer, size: Number, what: str, align: int = 1, unit: int = 1
) -> None:
    target, offset = pointer.object, pointer.offset
    contents = state.contents(target) if target.grows and size != 0 else None
    limit = contents.in_use if contents else size_of(state, target)
    if unit == 1:
        beyond = _exceeds(offset, size, limit)
    else:
        beyond = _exceeds_in_units(buffers.offset_of(pointer, align), size, limit, unit)
    if beyond is not FALSE:
        message = f"{what} outside {target.name}{target.size_text}"
        leaves(state, t.and_(when, beyond), target, message, NO_SANITIZER if size == 0 else "address")
    if pointer.bounds:
        beyond = t.or_(_below(offset, pointer.bounds.low), _below(pointer.bounds.high, plus(offset, size)))
        if beyond is not FALSE:
            message = f"{what} outside the array or field of {target.name} that the pointer was made from"
            state.fail(t.and_(when, beyond), message, detail=NO_SANITIZER)


class Place(NamedTuple):
    """Where an access goes, if `when` holds."""

    when: Term
    pointer: Pointer
    at: int | None
    """The offset among the cells. None if the access goes to the object's elements, or to `thread`."""
    thread: DeviceThread | None = None


def places(state: SourceState, value: Value, size: int, align: int, *, write: bool, may_flatten: bool) -> list[Place]:
    """Checks an access, and gives each place that it may touch. With `may_flatten` cells may become elements."""
    found = []
    for when, pointer in pointers(state, value, "write through" if write else "read through"):
        contents, unit, thread = state.contents(pointer.object), 0, state.run.thread
        if thread and thread.serves(state, when, pointer, size, align, write):
            unit = unit_for_access(None, buffers.offset_of(pointer, align), size)
            if _check_access(state, when, pointer, size, align, unit, write=write):
                found.append(Place(when, pointer, None, thread))
            continue
        if contents and _needs_elements(contents, pointer, size, align, may_flatten):
            unit = buffers.unit_of(contents, pointer, size, align)
        if not _check_access(state, when, pointer, size, align, unit or 1, write=write):
            continue
        if unit:
            found.append(Place(when, pointer, None))
        else:
            offsets = _offsets(state, when, pointer, size, align)
            found += [Place(t.and_(when, here), pointer, at) for here, at in offsets]
    if not found:
        raise PathEnds
    if state.run.observer:
        touched = [(when, pointer.object, pointer.offset if at is None else at) for when, pointer, at, _ in found]
        state.run.observer.accessed(state, touched, size, write)
    return found


def has_many_places(pointer: Pointer, size: int) -> bool:
    """Too many to take case by case. An observer is told of each place for as long as that can be done."""
    limit = MAX_PLACES if pointer.object.is_observed and pointer.object.has_fixed_size else _FEW_PLACES
    return not isinstance(pointer.offset, int) and len(candidate_offsets(pointer, size)) > limit


def _needs_elements(contents: Contents, pointer: Pointer, size: int, align: int, may_flatten: bool) -> bool:
    if contents.elements:
        return True
    if not (may_flatten and has_many_places(pointer, size)):
        return False
    return contents.as_elements(buffers.unit_of(contents, pointer, size, align)) is not None


def _check_access(
    state: SourceState, when: Term, pointer: Pointer, size: Number, align: int, unit: int, *, write: bool
) -> bool:
    """False if it cannot go on."""
    target, action = pointer.object, "write" if write else "read"
    contents = state.contents(target)
    if target.is_external:
        state.refuse(when, f"the contents of {target.name} are not known")
        return False
    if target.on_access:
        target.on_access(state, when, target, write)
    if contents is None or contents.alive is not TRUE:
        ending = "its lifetime has ended" if target.storage is Storage.STACK else "it was freed"
        dead = t.not_(contents.alive) if contents else TRUE
        state.fail(t.and_(when, dead), f"{action} of {target.name} after {ending}", detail="address")
    check_stamp(state, when, pointer)
    amount = "a range of bytes" if isinstance(size, Term) else "1 byte" if size == 1 else f"{size} bytes"
    _check_range(state, when, pointer, size, f"a {action} of {amount} falls", align, unit)
    is_watched = contents.is_watched if contents and target.is_buffer and not target.grows else FALSE
    if contents and is_watched is not FALSE and contents.in_use != target.size:
        if unit == 1:
            spare = _below(contents.in_use, plus(pointer.offset, size))
        else:
            spare = _exceeds_in_units(buffers.offset_of(pointer, align), size, contents.in_use, unit)
        message = f"{action} of a vector's element outside its lifetime: it lies past the vector's size"
        state.fail(t.and_(when, is_watched, spare), message, detail="address")
    if write and target.storage is Storage.CONSTANT:
        state.fail(when, f"write to {target.name}, which is constant", detail="address")
        return False
    if write and contents and contents.is_sealed:
        _write_to_sealed(state, when, pointer, size)
    check_alignment(state, when, pointer, align, f"a {action}")
    return contents is not None


def check_alignment(
    state: SourceState, when: Term, pointer: Pointer, align: int, what: str, *, conclusive: bool = True
) -> None:
    target, (step, phase) = pointer.object, pointer.grid
    thread = state.run.thread
    is_based = target.align >= align or bool(thread and thread.is_likely_aligned(state, when, target, align))
    if not is_based or step % align or phase % align:
        skewed = t.ne(t.mod(term(pointer.offset, 64), t.const(align, 64)), t.const(0, 64))
        message = f"{what} in {target.name} is not sure to be aligned to {align} bytes"
        violated = t.and_(when, skewed if is_based else TRUE)
        state.fail(violated, message, conclusive=conclusive, detail="alignment")


def _write_to_sealed(state: SourceState, when: Term, pointer: Pointer, size: Number) -> None:
    target, program = pointer.object, state.run.program
    assert target.declared
    if isinstance(size, Term):
        state.refuse(when, f"a write of unlimited size to {target.name}, which has const parts, is not modelled")
        return
    for offset in candidate_offsets(pointer, size):
        paths = target.declared.paths_to(offset, size)
        here = t.and_(when, overlap(pointer, 1, Pointer(target, offset), 1))
        if paths == [()]:
            state.fail(here, f"write to {target.name}, which is const", detail=NO_SANITIZER)
            continue
        if state.run.is_destroying:
            return
        if target.declared.is_const:
            name = target.name
        elif member := _const_member(program.types, paths):
            name = f"{target.name}'s member {member.node.string('name')}"
        else:
            continue
        is_mutable = _is_mutable(program, paths)
        if is_mutable is None:
            state.refuse(here, f"{name} is const, and whether the part that is written is mutable is not known")
        elif not is_mutable:  # with no cast in sight, it may be placement new, or an initialiser that a macro hides
            conclusive = program.source.casts_const_away
            state.fail(here, f"write to {name}, which is const", conclusive=conclusive, detail=NO_SANITIZER)


def _const_member(types: DebugTypes, paths: Sequence[Sequence[Member]]) -> Member | None:
    """Those of a union are left out, since a write may start a new one's lifetime."""
    for path in paths:
        for member in takewhile(lambda each: not _is_in_union(types, each), path):
            if member.is_plain and types.has_qualifier(member.node.fields["baseType"], "const"):
                return member
    return None


def _is_in_union(types: DebugTypes, member: Member) -> bool:
    return types.tag(member.node.fields.get("scope", "")) == "union_type"


def _is_mutable(program: Executable, paths: Sequence[Sequence[Member]]) -> bool | None:
    """A union's bytes hold another object, such as the closure in a `std::function`, which is not const."""
    types, is_known = program.types, bool(paths)
    if any(types.is_bytes(path[-1].type) and _is_in_union(types, path[-1]) for path in paths):
        return True
    for member in (member for path in paths for member in path if member.node.string("name")):
        if answer := program.source.is_mutable(member.node):
            return True
        is_known &= answer is not None
    return False if is_known else None


def candidate_offsets(pointer: Pointer, size: int) -> range:
    """Where an access that is in bounds may start."""
    low, high = _range(pointer.offset)
    low, high = max(0, low), min(min(_range(pointer.object.size)[1], MAX_SIZE) - size, high)
    if isinstance(pointer.offset, int):
        return range(low, high + 1)
    if pointer.bounds:
        low, high = max(low, _range(pointer.bounds.low)[0]), min(high, _range(pointer.bounds.high)[1] - size)
    return range(low + (pointer.phase - low) % pointer.step, high + 1, pointer.step)


def _offsets(state: SourceState, when: Term, pointer: Pointer, size: int, align: int) -> Iterator[tuple[Term, int]]:
    offset, candidates = pointer.offset, candidate_offsets(pointer, size)
    if isinstance(offset, int):
        if candidates:
            yield TRUE, offset
        return
    if len(candidates) * pointer.step > MAX_PLACES * lcm(pointer.step, align):
        state.refuse(when, f"an index that ranges over more than {MAX_PLACES:,} elements is not modelled")
        return
    state.run.work += 12 * len(candidates)
    for at in candidates:
        if at % align == 0 and (here := t.eq(offset, t.const(at, 64))) is not FALSE:
            yield here, at


def _range(offset: Number) -> tuple[int, int]:
    return (offset, offset) if isinstance(offset, int) else (offset.lo or 0, offset.hi or 0)


def _contents(state: SourceState, pointer: Pointer) -> Contents:
    contents = state.contents(pointer.object)
    assert contents is not None
    return contents


def _is_plain(state: SourceState, address: Pointer, contents: Contents | None, size: int, align: int) -> bool:
    """Whether an access is at one place and passes every check, as most do."""
    offset, target, bounds = address.offset, address.object, address.bounds
    if (
        contents is None
        or contents.alive is not TRUE
        or type(offset) is not int
        or offset % align
        or target.is_observed
        or target.on_access
        or (address.stamp and (target.grows or address.stamp.epoch is not contents.validity.epoch))
        or contents.elements
        or type(target.size) is not int
        or (state.run.thread and state.run.thread.shares(target))
    ):
        return False
    if bounds and not (type(bounds[0]) is type(bounds[1]) is int and bounds[0] <= offset <= bounds[1] - size):
        return False
    if type(contents.in_use) is not int or offset + size > contents.in_use:
        return False
    return bool(0 <= offset <= target.size - size and target.align >= align)


def load(state: SourceState, address: Value, size: int, align: int = 1) -> Value:
    if type(address) is Pointer and _is_plain(state, address, contents := state.contents(address.object), size, align):
        return contents.read(address.offset, size)  # type: ignore[union-attr, arg-type]
    found = places(state, address, size, align, write=False, may_flatten=True)
    return choose([(place.when, _read(state, place, size, align)) for place in found], 8 * size)


def _read(state: SourceState, place: Place, size: int, align: int) -> Value:
    if place.thread:
        return place.thread.read(state, place.when, place.pointer, size, align)
    if place.at is None:
        return buffers.read(state, place.when, place.pointer, size, align)
    return _contents(state, place.pointer).read(place.at, size)


def store(state: SourceState, address: Value, size: int, value: Value, align: int = 1) -> None:
    if type(address) is Pointer and type(address.offset) is int:
        held = state.memory.get(address.object)
        if held and not held.is_sealed and _is_plain(state, address, held, size, align):
            return state.writable(address.object).write(address.offset, size, value)
    found = places(state, address, size, align, write=True, may_flatten=isinstance(value, int | Term | Partial))
    for when, pointer, at, thread in found:
        if thread:
            thread.write(state, when, pointer, size, align, value)
            continue
        if at is None:
            buffers.write(state, TRUE if len(found) == 1 else when, pointer, size, align, value)
            continue
        contents = state.writable(pointer.object)
        contents.write(at, size, value if len(found) == 1 else merge(when, value, contents.read(at, size), 8 * size))


def read_range(state: SourceState, address: Value, size: int) -> Contents:
    *others, last = places(state, address, size, 1, write=False, may_flatten=True)
    part = _excerpt(state, last, size)
    for place in reversed(others):
        state.run.work += len(part.cells)
        part = _excerpt(state, place, size).merged(place.when, part, None)
    return part


def _excerpt(state: SourceState, place: Place, size: int) -> Contents:
    if place.at is not None:
        return _contents(state, place.pointer).excerpt(place.at, size)
    _limit_copy(state, size)
    if isinstance(place.pointer.offset, int) and not place.thread:
        return _contents(state, place.pointer).excerpt(place.pointer.offset, size)
    part = Contents()
    part.write(0, size, _read(state, place, size, 1))
    return part


def _limit_copy(state: SourceState, size: int) -> None:
    if size > LARGEST_COPY:
        state.end(f"a copy of more than {LARGEST_COPY:,} bytes is not modelled", conclusive=False)


def write_range(state: SourceState, address: Value, size: int, part: Contents) -> None:
    is_numbers = all(
        isinstance(value, int | Term | Partial) for _, value in [*part.cells.values(), (1, part.background)]
    )
    found = places(state, address, size, 1, write=True, may_flatten=is_numbers)
    for when, pointer, at, thread in found:
        if thread:
            thread.write(state, when, pointer, size, 1, part.read(0, size))
            continue
        if at is None and not isinstance(pointer.offset, int):
            buffers.write(state, TRUE if len(found) == 1 else when, pointer, size, 1, part.read(0, size))
            continue
        contents, start = state.writable(pointer.object), pointer.offset if at is None else at
        assert isinstance(start, int)
        new = part if len(found) == 1 else part.merged(when, contents.excerpt(start, size), None)
        if size == pointer.object.size:
            contents.replace(None)
            contents.background = new.background
        else:
            _limit_copy(state, size)
        state.run.work += len(new.cells)
        contents.paste(start, size, new)


def check_run(state: SourceState, when: Term, pointer: Pointer, size: Number, unit: int, *, write: bool) -> bool:
    """Checks an access to a run of elements, which may be empty. False if it cannot go on."""
    when = t.and_(when, t.ne(term(size, 64), t.const(0, 64)))
    if state.run.thread and state.run.thread.shares(pointer.object):
        state.refuse(when, "a thread's copy or fill of many bytes that other threads can see is not modelled")
        return False
    if state.run.observer:
        state.run.observer.accessed(state, [(when, pointer.object, pointer.offset)], size, write)
    return _check_access(state, when, pointer, size, 1, unit, write=write)
