"""Functions that cannot be written in C++: allocation, copying of raw memory, and hints to the compiler."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from typing import TYPE_CHECKING

from laneproof.cxx.clang import folding
from laneproof.cxx.clang.driver import is_library
from laneproof.cxx.clang.instrumentation import is_written_in_source
from laneproof.execute.memory.objects import Contents, Object, Storage
from laneproof.execute.memory.values import Pointer, Value, choose, is_folded, merge, options, term
from laneproof.execute.source import access, printing, restrict, sequencing, type_aliasing
from laneproof.execute.source.access import NO_SANITIZER
from laneproof.execute.source.arithmetic import resize_copy, truth
from laneproof.execute.source.lifetimes import create
from laneproof.execute.source.state import PathEnds
from laneproof.ir import values as ir
from laneproof.smt import terms as t
from laneproof.verify.problem import FailureKind

if TYPE_CHECKING:
    from laneproof.execute.source.calls import Call

ASSERTION_HELD = "__laneproof_assert_held"
LARGEST_ALLOCATION = 1 << 32
_LIBCXX_RESIZE = r"_ZNK?St\w*31__annotate_contiguous_container.*"


@cache
def find(symbol: str) -> Callable[[Call], Value] | None:
    return next((model for pattern, model in _MODELS.items() if re.fullmatch(pattern, symbol)), None)


def has_no_use_for_body(symbol: str) -> bool:
    """Whether a function is modelled though the program defines it, with an empty body."""
    return symbol == ASSERTION_HELD or bool(re.fullmatch(_LIBCXX_RESIZE, symbol))


def kind_of(intrinsic: str) -> str:
    if intrinsic.startswith("llvm.va_"):
        return "a variadic function"
    if re.search(r"\.v\d+[if]|llvm\.x86", intrinsic):
        return "SIMD"
    return "floating point" if re.search(r"\.f\d+$", intrinsic) else f"the intrinsic {intrinsic}"


def _allocate(call: Call, size: int, storage: Storage, align: int = 16) -> Pointer:
    """Paths that make the same allocations get the same objects, so that they can merge. Allocation never fails."""
    state = call.state
    if size >> 63 and storage is not Storage.MALLOC:
        state.end("new is given a negative size, or one that overflows")
    if size > LARGEST_ALLOCATION:
        state.end(f"an allocation of {size:,} bytes is not modelled", conclusive=False)
    is_buffer = not isinstance(call.instruction.operands[0], ir.Scalar)
    place = state.run.place(state)
    kind = size, storage, align, is_buffer, place
    number = state.allocations.get(kind, 0)
    state.allocations = state.allocations | {kind: number + 1}
    fresh = Object(f"the block allocated at line {place.line}", size, align, storage, is_buffer)
    state.run.has_buffers |= is_buffer
    return create(state, state.run.heap.setdefault((kind, number), fresh))


def _size(call: Call, index: int) -> int:
    return call.state.concrete(call.values[index], 64, "an allocation's size", for_good=True)


def _new(storage: Storage, call: Call) -> Value:
    is_aligned = "align_val_t" in (call.instruction.callee_name or "")
    size = _size(call, 0)
    return _allocate(call, size, storage, call.concrete(1) if is_aligned else 16)


def _calloc(call: Call) -> Value:
    size = _size(call, 0) * _size(call, 1)
    block = _allocate(call, size, Storage.MALLOC)
    call.state.writable(block.object).background = 0
    return block


def _realloc(call: Call) -> Value:
    state, old, size = call.state, call.values[0], _size(call, 1)
    if not size or not (isinstance(old, Pointer) or old == 0):
        state.end("realloc to no bytes, or of one of several blocks, is not modelled", conclusive=False)
    block = _allocate(call, size, Storage.MALLOC)
    if isinstance(old, Pointer) and (kept := min(size, old.object.size)):
        access.write_range(state, block, kept, access.read_range(state, Pointer(old.object), kept))
    _release(Storage.MALLOC, call)
    return block


def _release(storage: Storage, call: Call) -> None:
    state, verb = call.state, storage.value
    for when, pointer in options(call.values[0]):
        if not isinstance(pointer, Pointer):
            not_null = t.ne(term(state.number(pointer, 64, when), 64), t.const(0, 64))
            state.fail(t.and_(when, not_null), f"{verb} of an address that was not allocated", detail="address")
            continue
        target, contents = pointer.object, state.contents(pointer.object)
        if target.storage is not storage:
            message = f"{verb} of {target.name}, which is released by {target.storage.value}"
            state.fail(when, message, detail="address")
            continue
        dead = t.not_(contents.alive) if contents else t.TRUE
        state.fail(t.and_(when, dead), f"{verb} of {target.name}, which was already freed", detail="address")
        inside = t.ne(term(pointer.offset, 64), t.const(0, 64))
        state.fail(t.and_(when, inside), f"{verb} of an address inside {target.name}", detail="address")
        if "Pvm" in (call.instruction.callee_name or ""):
            differs = t.ne(call.term(1), t.const(target.size, 64))
            state.fail(t.and_(when, differs), f"{verb} of {target.name} as a type of another size", detail="address")
        state.kill(target, when)


def _as_bytes(call: Call, index: int) -> Value:
    """Clang copies a run of fields through the first one's address. Only a written call keeps a field's bounds."""
    if is_written_in_source(call.instruction):
        for when, pointer in options(call.values[index]):
            if isinstance(pointer, Pointer) and is_folded(pointer) and not is_library(call.stack[0].file):
                call.state.refuse(when, folding.refusal(pointer.object.name))
        return call.values[index]

    def widened(value: Value) -> Value:
        bounds = value.bounds if isinstance(value, Pointer) else None
        if bounds and t.sub(term(bounds.high, 64), term(bounds.low, 64)) is t.const(bounds.unit, 64):
            return access.unbounded(value)
        return value

    return choose([(when, widened(value)) for when, value in options(call.values[index])], 64)


def _copy(call: Call, *, may_overlap: bool) -> Value:
    state, size = call.state, call.concrete(2, "the size of a copy")
    if call.values[3:] == [1]:
        state.end("a copy of a volatile object is not modelled", conclusive=False)
    if size:
        target, source = _as_bytes(call, 0), _as_bytes(call, 1)
        part = access.read_range(state, source, size)
        if not may_overlap:
            _forbid_overlap(call, size)
        access.write_range(state, target, size, part)
        _note_access(call, 1, size)
        _note_access(call, 0, size)
    else:
        _forbid_null(call, 0, 1)
    return call.values[0]


def _forbid_null(call: Call, *indices: int) -> None:
    """Even for no bytes: this is how the `data()` of an empty vector goes wrong."""
    for value in (call.values[index] for index in indices):
        if not isinstance(value, Pointer) and not is_library(call.stack[0].file):
            access.pointers(call.state, value, "memcpy, memmove or memset of no bytes is given")


def _forbid_overlap(call: Call, size: int) -> None:
    """Clang itself copies a struct onto itself in this way, so only the source's own calls may not."""
    partial_, whole = [], []
    for (when_a, a), (when_b, b) in product(options(call.values[0]), options(call.values[1])):
        if isinstance(a, Pointer) and isinstance(b, Pointer) and a.object is b.object:
            same = t.eq(term(a.offset, 64), term(b.offset, 64))
            partial_.append(t.and_(when_a, when_b, access.overlap(a, size, b, size), t.not_(same)))
            whole.append(t.and_(when_a, when_b, same))
    call.state.fail(t.or_(*partial_), "memcpy between ranges that overlap", detail="address")
    if whole and is_written_in_source(call.instruction) and not is_library(call.stack[0].file):
        call.state.fail(t.or_(*whole), "memcpy of a range onto itself", detail=NO_SANITIZER)


def _note_access(call: Call, index: int, size: int) -> None:
    """The first argument is the one that is written."""
    state, address, write = call.state, call.values[index], index == 0
    restrict.check(state, address, size, write=write)
    type_aliasing.check(state, address, size, type_aliasing.UNTYPED, write=write)
    if state.run.unordered and not (write and is_library(call.stack[0].file)):
        sequencing.note(state, address, size, write=write)


def _fill(call: Call) -> Value:
    if size := call.concrete(2, "the size of a memset"):
        byte = resize_copy(call.state, call.values[1], call.widths[1], 8, False)
        access.write_range(call.state, _as_bytes(call, 0), size, Contents(None, byte))
        _note_access(call, 0, size)
    else:
        _forbid_null(call, 0)
    return call.values[0]


def _resize_vector(call: Call) -> None:
    """Both standard libraries tell the address sanitizer where each vector's elements end."""
    for when, end in options(call.values[-1]):
        if isinstance(end, Pointer) and end.object.is_buffer and call.state.contents(end.object):
            contents = call.state.writable(end.object)
            contents.in_use = merge(when, end.offset, contents.in_use, 64)


def _assume(call: Call) -> None:
    if "bundles" in call.instruction.attributes:
        call.state.end("an assumption about a pointer is not modelled", conclusive=False)
    call.state.fail(t.not_(truth(call.state, call.values[0])), "an assumption does not hold", detail=NO_SANITIZER)


def _save_stack(call: Call) -> Value:
    call.state.run.dynamic_stack.append(mark := Object("a place on the stack", 0, 1, Storage.STACK))
    return Pointer(mark)


def _restore_stack(call: Call) -> None:
    stack = call.state.run.dynamic_stack
    for when, mark in access.pointers(call.state, call.values[0], "restoring"):
        for array in stack[stack.index(mark.object) :]:
            call.state.kill(array, when)


def _exit(call: Call) -> None:
    call.fail(t.ne(call.term(0), t.const(0, 32)), "exit is called with a status that is not 0", kind=FailureKind.STOP)
    raise PathEnds


_MODELS: dict[str, Callable[[Call], Value]] = {
    ASSERTION_HELD: lambda call: call.state.run.assertions.setdefault(call.guard),
    r"llvm\.memcpy\..*|memcpy": partial(_copy, may_overlap=False),
    r"llvm\.memmove\..*|memmove": partial(_copy, may_overlap=True),
    r"llvm\.memset\..*|memset": _fill,
    r"_Znwm.*": partial(_new, Storage.NEW),
    r"_Znam.*": partial(_new, Storage.NEW_ARRAY),
    r"malloc": partial(_new, Storage.MALLOC),
    r"calloc": _calloc,
    r"realloc": _realloc,
    r"_ZdlPv.*": partial(_release, Storage.NEW),
    r"_ZdaPv.*": partial(_release, Storage.NEW_ARRAY),
    r"free": partial(_release, Storage.MALLOC),
    r"llvm\.(expect|annotation|launder|strip\.invariant)\..*": lambda call: call.values[0],
    r"llvm\.threadlocal\.address\..*": lambda call: access.unbounded(call.values[0]),
    r"llvm\.is\.constant\..*": lambda call: 0,
    r"llvm\.objectsize\..*": lambda call: 0 if call.values[1] else (1 << call.widths[-1]) - 1,
    r"llvm\.assume": _assume,
    r"llvm\.stacksave.*": _save_stack,
    r"llvm\.stackrestore.*": _restore_stack,
    r"llvm\.(invariant|prefetch|experimental\.noalias)\..*|__cxa_(thread_)?atexit|atexit": lambda call: 0,
    f"__sanitizer_annotate_contiguous_container|{_LIBCXX_RESIZE}": _resize_vector,
    r"_ZNSt8ios_base4InitC1Ev|_ZNSaIcE[CD][12]E.*": lambda call: None,
    r"exit|_exit|_Exit": _exit,
    printing.FUNCTIONS: printing.check_arguments,
}
