"""Functions that are modelled in Python: allocation, copying of raw memory, printing, and hints to the compiler."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import count, product

from laneproof.execute.memory.declared import UNTYPED
from laneproof.execute.memory.elements import MAX_SIZE
from laneproof.execute.memory.values import (
    Number,
    Object,
    Pointer,
    Storage,
    Unknown,
    Value,
    Width,
    choose,
    is_folded,
    merge,
    number,
    options,
    overlap,
    term,
)
from laneproof.execute.source import access, aliasing, buffers, copying
from laneproof.execute.source.access import NO_SANITIZER
from laneproof.execute.source.arithmetic import resize_copy, truth
from laneproof.execute.source.lifetimes import create
from laneproof.execute.source.state import PathEnds, SourceState
from laneproof.ir import values as ir
from laneproof.ir.types import PTR, FloatType, IntType, Type
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import TRUE, Term
from laneproof.support.results import Location, Narrowing, NarrowingKind
from laneproof.verify.problem import FailureKind

ASSERTION_HELD = "__laneproof_assert_held"
_LONGEST_STRING = 4096
_ORDER_UNCHECKED = "__laneproof_order_unchecked"
PARTLY_COMPARED = Narrowing(NarrowingKind.SIZE, "a comparator that orders a range's first elements orders the rest")
_NEGATIVE_SIZE = "new is given a negative size, or one that overflows"
_LIBCXX_RESIZE = r"_ZNK?St\w*31__annotate_contiguous_container.*"


class HookCall:
    def __init__(
        self, state: SourceState, instruction: Instruction, values: list[Value], widths: Sequence[Width]
    ) -> None:
        self.state: SourceState = state
        self.instruction = instruction
        self.values: list[Value] = values
        self.widths: Sequence[Width] = widths
        """Those of the arguments, and last the result's."""

    @property
    def guard(self) -> Term:
        return self.state.guard.term

    @property
    def stack(self) -> list[Location]:
        return self.state.run.stack(self.state)

    def term(self, index: int) -> Term:
        return term(self.state.number(self.values[index], self.widths[index]), self.widths[index])

    def concrete(self, index: int, what: str = "an argument") -> int:
        return self.state.concrete(self.values[index], self.widths[index], what)

    def string(self, index: int) -> str:
        address, data = self.values[index], bytearray()
        if isinstance(address, Pointer) and address.offset == 0 and address.object.text is not None:
            return address.object.text
        while len(data) < _LONGEST_STRING:
            byte = access.load(self.state, access.moved(self.state, address, len(data)), 1)
            if not (byte := self.state.concrete(byte, 8, "a string")):
                break
            data.append(byte)
        return data.decode(errors="replace")

    def fail(
        self, when: Term, message: str, *, conclusive: bool = True, kind: FailureKind = FailureKind.ASSERTION
    ) -> None:
        self.state.fail(when, message, conclusive=conclusive, kind=kind)

    def assume(self, condition: Term) -> None:
        self.state.assume(condition)

    def mark(self, index: int, same: str) -> None:
        """Says that an argument points to a uniqued value: two such are equal if the function `same` says so."""
        for _, pointer in access.pointers(self.state, self.values[index], "marking"):
            self.state.run.uniqued[pointer.object] = same


Hook = Callable[[HookCall], Value]


@dataclass(frozen=True)
class Repeatable:
    """A hook that records nothing outside the run. A loop that calls any other hook is not summarised."""

    hook: Hook

    def __call__(self, call: HookCall) -> Value:
        return self.hook(call)


COMPARE_MORE: Mapping[str, Hook] = {"__laneproof_compared_elements": Repeatable(lambda call: 64)}
"""The hooks of a run that tries `PARTLY_COMPARED` away, at a cost that grows with the square of a range's length."""


@cache
def find(symbol: str) -> Callable[[HookCall], Value] | None:
    return next((model for pattern, model in _MODELS.items() if re.fullmatch(pattern, symbol)), None)


def has_no_use_for_body(symbol: str) -> bool:
    """Whether a function is modelled though the program defines it, with an empty body."""
    return symbol in (ASSERTION_HELD, _ORDER_UNCHECKED) or bool(re.fullmatch(_LIBCXX_RESIZE, symbol))


def kind_of(intrinsic: str) -> str:
    if intrinsic.startswith("llvm.experimental.constrained."):
        return "floating point with a rounding mode or exceptions that may change (FENV_ACCESS, -frounding-math)"
    return "a variadic function" if intrinsic.startswith("llvm.va_") else f"the intrinsic {intrinsic}"


def allocate(state: SourceState, size: Number, storage: Storage, align: int = 16, is_buffer: bool = True) -> Pointer:
    """Paths that make the same allocations get the same objects, so that they can merge. Allocation never fails."""
    return _new_block(state, _possible_size(state, size, storage), storage, align, is_buffer)


def _new_block(state: SourceState, size: Number, storage: Storage, align: int, is_buffer: bool) -> Pointer:
    place = state.run.place(state)
    kind = size, storage, align, is_buffer, place
    number = state.allocations.get(kind, 0)
    state.allocations = state.allocations | {kind: number + 1}
    fresh = Object(f"the block allocated at line {place.line}", size, align, storage, is_buffer)
    state.run.has_buffers |= is_buffer
    return create(state, state.run.heap.setdefault((kind, number), fresh))


def allocate_growing(
    state: SourceState, size: Number, storage: Storage = Storage.NEW, *, may_be_null: bool = True
) -> Pointer:
    """A vector's buffer, which may be null while it has no room."""
    size = _possible_size(state, size, Storage.NEW)
    first = _new_block(state, buffers.UNLIMITED, storage, 16, True)
    first.object.is_null = t.boolean(may_be_null)
    buffers.let_grow(state, first.object, size)
    return first


def _possible_size(state: SourceState, size: Number, storage: Storage) -> Number:
    """No block is larger than the address space. But a size that is negative is a mistake, and no want of memory."""
    if isinstance(size, int):
        if size >> 63 and storage is not Storage.MALLOC:
            state.end(_NEGATIVE_SIZE)
        if size > MAX_SIZE:
            state.end(f"an allocation of {size:,} bytes is not modelled", conclusive=False)
        return size
    is_negative = t.slt(size, t.const(0, 64))
    if storage is Storage.MALLOC:
        state.refuse(is_negative, "malloc may be given a negative size (limit the inputs)")
    else:
        state.fail(is_negative, _NEGATIVE_SIZE, kind=FailureKind.UNDEFINED)
    state.assume(state.guard.settle(t.le(size, t.const(MAX_SIZE, 64))))
    while size.op == "ite" and size.args[1] is t.const(-1, 64):  # how `new T[n]` tells of an overflow
        size = size.args[2]
    return size


def _allocate(call: HookCall, size: Number, storage: Storage, align: int = 16) -> Pointer:
    return allocate(call.state, size, storage, align, not isinstance(call.instruction.operands[0], ir.Scalar))


def _size(call: HookCall, size: Value) -> Number:
    return call.state.size(size, "an allocation's size", for_good=True)


def _new(storage: Storage, call: HookCall) -> Value:
    is_aligned = "align_val_t" in (call.instruction.callee_name or "")
    size = _size(call, call.values[0])
    return _allocate(call, size, storage, call.concrete(1) if is_aligned else 16)


def _calloc(call: HookCall) -> Value:
    count, unit = _size(call, call.values[0]), _size(call, call.values[1])
    if isinstance(count, int) and isinstance(unit, int):
        size: Number = count * unit
    else:
        exact = t.mul(t.resize(term(count, 64), 128), t.resize(term(unit, 64), 128))
        call.state.refuse(t.lt(t.const(2**63, 128), exact), "calloc's size may overflow (limit the inputs)")
        size = t.mul(term(count, 64), term(unit, 64))
    block = _allocate(call, size, Storage.MALLOC)
    call.state.writable(block.object).background = 0
    return block


def _realloc(call: HookCall) -> Value:
    state, old, size = call.state, call.values[0], _size(call, call.values[1])
    is_several = not (isinstance(old, Pointer) or old == 0)
    reason = "realloc to no bytes, or of one of several blocks, is not modelled"
    state.refuse(t.or_(t.boolean(is_several), t.eq(term(size, 64), t.const(0, 64))), reason)
    block = _allocate(call, size, Storage.MALLOC)
    if isinstance(old, Pointer):
        is_smaller = t.lt(term(size, 64), term(old.object.size, 64))
        if (kept := merge(is_smaller, size, old.object.size, 64)) != 0:
            copying.copy(state, block, Pointer(old.object), kept)
    release(Storage.MALLOC, call)
    return block


def release(storage: Storage, call: HookCall) -> None:
    state, verb = call.state, storage.value
    for when, pointer in options(call.values[0]):
        if not isinstance(pointer, Pointer):
            not_null = t.ne(term(state.number(pointer, 64, when), 64), t.const(0, 64))
            state.fail(t.and_(when, not_null), f"{verb} of an address that was not allocated", detail="address")
            continue
        target, contents = pointer.object, state.contents(pointer.object)
        if target.storage is not storage:
            message = f"{verb} of {target.name}, which is released by {target.storage.value}"
            state.refuse(when if target.unsized else t.FALSE, f"how {target.name} was allocated is not known")
            state.fail(when, message, detail="address")
            continue
        dead = t.not_(contents.alive) if contents else t.TRUE
        state.fail(t.and_(when, dead), f"{verb} of {target.name}, which was already freed", detail="address")
        inside = t.ne(term(pointer.offset, 64), t.const(0, 64))
        state.fail(t.and_(when, inside), f"{verb} of an address inside {target.name}", detail="address")
        if "Pvm" in (call.instruction.callee_name or "") and not target.grows:
            differs = t.ne(call.term(1), term(target.size, 64))
            state.fail(t.and_(when, differs), f"{verb} of {target.name} as a type of another size", detail="address")
        state.kill(target, when)


def _as_bytes(call: HookCall, index: int) -> Value:
    """Clang copies a run of fields through the first one's address. Only a written call keeps a field's bounds."""
    if call.state.run.program.source.is_written_in_source(call.instruction):
        for when, pointer in options(call.values[index]):
            if isinstance(pointer, Pointer) and is_folded(pointer) and not call.state.run.is_in_library():
                call.state.refuse(when, call.state.run.program.source.why_hidden(pointer.object.name))
        return call.values[index]

    def widened(value: Value) -> Value:
        bounds = value.bounds if isinstance(value, Pointer) else None
        if bounds and t.sub(term(bounds.high, 64), term(bounds.low, 64)) is t.const(bounds.unit, 64):
            return access.unbounded(value)
        return value

    return choose([(when, widened(value)) for when, value in options(call.values[index])], 64)


def _copy(call: HookCall, *, may_overlap: bool) -> Value:
    state, size = call.state, copying.size_of(call.state, call.values[2], call.values[:2], "the size of a copy")
    if call.values[3:] == [1]:
        state.end("a copy of a volatile object is not modelled", conclusive=False)
    if size == 0 or isinstance(size, Term):
        _forbid_null(call, 0, 1)
    if size != 0:
        target, source = _as_bytes(call, 0), _as_bytes(call, 1)
        copying.copy(state, target, source, size, None if may_overlap else partial(_forbid_overlap, call, size))
        aliasing.check(state, call.values[1], size, UNTYPED, write=False)
        aliasing.check(call.state, call.values[0], size, UNTYPED, write=True)
    return call.values[0]


def _forbid_null(call: HookCall, *indices: int) -> None:
    """Even for no bytes: this is how the `data()` of an empty vector goes wrong."""
    if call.state.run.is_in_library():
        return
    action = "memcpy, memmove or memset of no bytes is given"
    for when, pointer in (
        each for index in indices for each in access.pointers(call.state, call.values[index], action)
    ):
        call.state.fail(t.and_(when, access.is_null(call.state, pointer)), f"{action} a null pointer", detail="address")


def _forbid_overlap(call: HookCall, size: Number) -> None:
    """Clang itself copies a struct onto itself in this way, so only the source's own calls may not."""
    partial_, whole = [], []
    for (when_a, a), (when_b, b) in product(options(call.values[0]), options(call.values[1])):
        if isinstance(a, Pointer) and isinstance(b, Pointer) and a.object is b.object:
            same = t.eq(term(a.offset, 64), term(b.offset, 64))
            partial_.append(t.and_(when_a, when_b, overlap(a, size, b, size), t.not_(same)))
            whole.append(t.and_(when_a, when_b, same, t.ne(term(size, 64), t.const(0, 64))))
    call.state.fail(t.or_(*partial_), "memcpy between ranges that overlap", detail="address")
    if (
        whole
        and call.state.run.program.source.is_written_in_source(call.instruction)
        and not call.state.run.is_in_library()
    ):
        call.state.fail(t.or_(*whole), "memcpy of a range onto itself", detail=NO_SANITIZER)


def _fill(call: HookCall) -> Value:
    size = copying.size_of(call.state, call.values[2], call.values[:1], "the size of a memset")
    if size == 0 or isinstance(size, Term):
        _forbid_null(call, 0)
    if size != 0:
        byte = resize_copy(call.state, call.values[1], call.widths[1], 8, False)
        copying.fill(call.state, _as_bytes(call, 0), size, byte)
        aliasing.check(call.state, call.values[0], size, UNTYPED, write=True)
    return call.values[0]


def _resize_vector(call: HookCall) -> None:
    """Both standard libraries tell the address sanitizer where each vector's elements end."""
    for when, end in options(call.values[-1]):
        if isinstance(end, Pointer) and end.object.is_buffer and call.state.contents(end.object):
            contents = call.state.writable(end.object)
            contents.resize(merge(when, end.offset, contents.in_use, 64), end.object)


def _assume(call: HookCall) -> None:
    if "bundles" in call.instruction.attributes:
        call.state.end("an assumption about a pointer is not modelled", conclusive=False)
    call.state.fail(t.not_(truth(call.state, call.values[0])), "an assumption does not hold", detail=NO_SANITIZER)


def _save_stack(call: HookCall) -> Value:
    call.state.run.dynamic_stack.append(mark := Object("a place on the stack", 0, 1, Storage.STACK))
    return Pointer(mark)


def _restore_stack(call: HookCall) -> None:
    stack = call.state.run.dynamic_stack
    for when, mark in access.pointers(call.state, call.values[0], "restoring"):
        for array in stack[stack.index(mark.object) :]:
            call.state.kill(array, when)


def _exit(call: HookCall) -> None:
    call.fail(t.ne(call.term(0), t.const(0, 32)), "exit is called with a status that is not 0", kind=FailureKind.STOP)
    raise PathEnds


PRINTING = r"f?(printf|puts|putc)|putchar|fflush"
_PRINTED = Unknown("the result of printing is not modelled")
_STREAM = {"fprintf": 0, "fputs": 1, "fputc": 1, "putc": 1}
_CONVERSION = re.compile(
    r"%[-+ #0']*(?P<width>\*|\d*)(?:\.(?P<precision>\*|\d*))?(?P<length>hh|h|ll|[lqjztL])?(?P<kind>.?)", re.S
)


def check_printing(call: HookCall) -> Value:
    name = call.instruction.callee_name or ""
    if name in _STREAM:
        access.pointers(call.state, call.values[_STREAM[name]], "printing to")
    if name.endswith("puts"):
        _read_string(call.state, call.values[0], None)
    elif name.endswith("printf"):
        _check_format(call, int(name == "fprintf"))
    return _PRINTED


def _check_format(call: HookCall, position: int) -> None:
    state, operands, following = call.state, call.instruction.operands, count(position + 1)
    strings = []

    def take(conversion: str, wanted: Type | None) -> int:
        """None stands for a float."""
        if (index := next(following)) >= len(operands):
            state.end(f"printf has no argument for {conversion}", detail=NO_SANITIZER)
        given = operands[index].type
        if not (given == wanted if wanted else isinstance(given, FloatType)):
            state.end(f"printf's argument for {conversion} has another type", detail=NO_SANITIZER)
        return index

    for found in _CONVERSION.finditer(call.string(position)):
        conversion, kind, precision = found[0], found["kind"], found["precision"]
        if kind == "%":
            continue
        if not kind or kind not in "diouxXcspfFeEgGaA" or (kind == "s" and found["length"]):
            state.end(f"printf's {conversion} is not modelled", conclusive=False)
        if found["width"] == "*":
            take(conversion, IntType(32))
        limit = None
        if precision == "*":
            index = take(conversion, IntType(32))
            limit = call.concrete(index, "a precision") if kind == "s" else None
        elif precision is not None:
            limit = int(precision or 0)
        if kind in "diouxXc":
            is_long = kind != "c" and found["length"] not in (None, "h", "hh")
            take(conversion, IntType(64 if is_long else 32))
        elif kind == "s":
            strings.append((take(conversion, PTR), limit))
        else:
            take(conversion, PTR if kind == "p" else None)
    for index, limit in strings:
        _read_string(state, call.values[index], limit)


def _read_string(state: SourceState, address: Value, limit: int | None) -> None:
    """Reads up to the terminator, on a copy of the paths that sheds each as it gets there."""
    sizes = [access.size_of(state, pointer.object) for _, pointer in access.pointers(state, address, "printing of")]
    if limit is None and not all(isinstance(size, int) for size in sizes):
        state.end("printing a string of unlimited length is not modelled", conclusive=False)
    room = max(term(size, 64).hi or 0 for size in sizes)
    reader = state.part(TRUE)
    with suppress(PathEnds):
        for at in range(room + 1 if limit is None else min(limit, room + 1)):
            byte = reader.number(access.load(reader, access.moved(reader, address, at), 1), 8)
            reader.assume(t.ne(term(byte, 8), t.const(0, 8)))


_MODELS: dict[str, Callable[[HookCall], Value]] = {
    ASSERTION_HELD: lambda call: call.state.run.assertions.setdefault(call.guard),
    _ORDER_UNCHECKED: lambda call: call.state.run.narrow(PARTLY_COMPARED, call.guard),
    "laneproof_fail": lambda call: call.fail(TRUE, call.string(0)),
    "laneproof_stop": lambda call: call.fail(TRUE, call.string(0), kind=FailureKind.STOP),
    "laneproof_unsupported": lambda call: call.fail(TRUE, f"{call.string(0)} is not modelled", conclusive=False),
    "laneproof_narrow": lambda call: call.state.run.narrow(
        Narrowing(NarrowingKind.STAND_IN, call.string(0)), call.guard
    ),
    "laneproof_uniqued": lambda call: call.mark(0, call.string(1)),
    r"llvm\.memcpy\..*|memcpy": partial(_copy, may_overlap=False),
    r"llvm\.memmove\..*|memmove": partial(_copy, may_overlap=True),
    r"llvm\.memset\..*|memset": _fill,
    "__laneproof_is_long": lambda call: int(copying.is_long(call.state, *call.values)),
    "__laneproof_compare": lambda call: number(
        copying.compare(call.state, call.values[0], call.values[1], call.term(2))
    ),
    r"_Znwm.*": partial(_new, Storage.NEW),
    r"_Znam.*": partial(_new, Storage.NEW_ARRAY),
    r"malloc": partial(_new, Storage.MALLOC),
    r"calloc": _calloc,
    r"realloc": _realloc,
    r"_ZdlPv.*": partial(release, Storage.NEW),
    r"_ZdaPv.*": partial(release, Storage.NEW_ARRAY),
    r"free": partial(release, Storage.MALLOC),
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
    PRINTING: check_printing,
}
