"""What an arbitrary thread and a concrete one have in common: a run of the kernel, and the target's operations."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from laneproof.execute.core.guards import Guard
from laneproof.execute.core.loops import LoopSummaries
from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.values import Number, Object, Partial, Pointer, Storage, Value, number, options, term
from laneproof.execute.source import access, arithmetic, library
from laneproof.execute.source.executor import Executor
from laneproof.execute.source.library import HookCall
from laneproof.execute.source.state import PathEnds, SourceState
from laneproof.execute.target import AtomicUpdate, Position, ReadRegister, Rendezvous, Unspecified
from laneproof.execute.threads import unwritten
from laneproof.execute.threads.grid import WIDEST_ACCESS, Launch, ThreadId, has_lane, word
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.results import Narrowing, NarrowingKind

_READ_ONLY = (Storage.CONSTANT, Storage.FUNCTION)


@dataclass
class Launched:
    """What the threads of one launch share."""

    call: Launch
    host: SourceState
    per_block: list[Object]
    written: set[Object] = field(default_factory=set)
    """Any other object still holds what it held at the launch."""
    restricted: set[Object] = field(default_factory=set)
    """Each thread's scopes of the kernel's `__restrict__` parameters."""


class Thread(ABC):
    """The executor's `DeviceThread`. Its own copy of the host's memory stays as it was at the launch."""

    def __init__(
        self, launched: Launched, who: ThreadId, summaries: LoopSummaries | None, max_work: int | None = None
    ) -> None:
        self.launched, self.who = launched, who
        host = launched.host.run
        self.run = Executor(launched.call.program, host.solver, {}, host.assumptions, host.choices, summaries)
        self.run.inherit(host, max_work)
        self.run.thread = self
        self._is_atomic = False
        self._scope = ""
        parameters = launched.call.kernel.signature.parameters
        self.restricted = sum("noalias" in each.attributes for each in parameters)
        self.is_noncoherent = False

    def execute(self, guard: Guard) -> None:
        call, state = self.launched.call, SourceState(self.run, guard)
        state.memory = self.launched.host.memory | {target: Contents() for target in self.launched.per_block}
        with suppress(PathEnds):
            self.run.call(state, call.program, call.kernel, call.arguments, None)

    @abstractmethod
    def accesses(self, state: SourceState, when: Term, pointer: Pointer, size: int, align: int, write: bool) -> None:
        """Hears of each access to an object that it `shares`."""

    @abstractmethod
    def read(self, state: SourceState, when: Term, pointer: Pointer, size: int, align: int) -> Value: ...

    @abstractmethod
    def write(self, state: SourceState, when: Term, pointer: Pointer, size: int, align: int, value: Value) -> None: ...

    @abstractmethod
    def meet(self, state: SourceState, operation: Rendezvous, operands: Sequence[Term]) -> Sequence[Term]: ...

    @abstractmethod
    def uses(self, state: SourceState, when: Term, value: Term, message: str) -> None:
        """It is a failure if nothing wrote the value."""

    @abstractmethod
    def garbage(self, state: SourceState, when: Term, width: int) -> Term:
        """A new unknown for bits that nothing wrote, which are read if `when` holds."""

    def fence(self, state: SourceState) -> None:  # noqa: B027
        """Only barriers are taken to order accesses."""

    def shares(self, target: Object) -> bool:
        launched = self.launched
        is_outside = target in launched.host.memory or target.initial is not None or target in launched.per_block
        return is_outside and target.storage not in _READ_ONLY

    def _is_local(self, target: Object) -> bool:
        return target.storage is Storage.STACK and not self.shares(target)

    def serves(self, state: SourceState, when: Term, pointer: Pointer, size: int, align: int, write: bool) -> bool:
        if when is not t.TRUE:
            self.uses(state, t.TRUE, when, unwritten.IN_INDEX)
        if isinstance(pointer.offset, Term):
            self.uses(state, when, pointer.offset, unwritten.IN_INDEX)
        if not self.shares(pointer.object):
            return False
        if write or self._is_atomic:
            self.launched.written.add(pointer.object)
        self.accesses(state, when, pointer, size, align, write)
        return pointer.object in self.launched.written

    def atomic(
        self, state: SourceState, address: Value, size: int, update: Callable[[Term], Term] | None, scope: str = ""
    ) -> Term:
        for when, pointer in options(address) if update else ():
            if isinstance(pointer, Pointer) and self._is_local(pointer.object):
                state.fail(when, f"an atomic update of {pointer.object.name}, which is in local memory")
        self._is_atomic, self._scope = True, scope
        try:
            old = term(state.number(access.load(state, address, size, size), 8 * size), 8 * size)
            if update:
                access.store(state, address, size, number(update(old)), size)
        finally:
            self._is_atomic, self._scope = False, ""
        return old

    def _based_on(self, pointer: Pointer) -> frozenset[str]:
        """The kernel's `__restrict__` parameters that lead there. What they promise holds for all its threads."""
        scopes = self.launched.restricted
        scopes.update(self.run.restricted[: self.restricted])
        return frozenset(scope.name for scope in pointer.based_on & scopes)

    @property
    def _is_block_scoped(self) -> bool:
        return bool(self._scope) and self.launched.call.target.is_block_scope(self._scope)

    def unwritten(self, state: SourceState, when: Term, value: Partial, width: int) -> Number:
        bits, mask = (arithmetic.vector(part, width) for part in (value.number, value.mask))
        is_unset = t.ne(mask, t.const(0, width))
        return arithmetic.from_vector(unwritten.mixed(bits, mask, self.garbage(state, t.and_(when, is_unset), width)))

    def branches(self, state: SourceState, condition: Term, *, is_assertion: bool) -> None:
        """The headers' own branches, as in a conversion of floats, only compute a value."""
        if is_assertion or not self.run.is_in_library():
            self.uses(state, t.TRUE, condition, unwritten.IN_ASSERTION if is_assertion else unwritten.IN_BRANCH)

    def is_likely_aligned(self, state: SourceState, when: Term, target: Object, align: int) -> bool:
        """Kernels view their own arrays as vectors, and compilers mostly oblige."""
        is_own = target in self.launched.per_block or self._is_local(target)
        if not (is_own and align <= WIDEST_ACCESS and isinstance(target.size, int) and target.size >= align):
            return False
        text = f"{target.name} lies at a multiple of {align} bytes, which its declaration does not ask for"
        self.run.narrow(Narrowing(NarrowingKind.CONFIGURATION, text), t.and_(state.guard.term, when))
        return True

    def call(self, call: HookCall) -> Value:
        state, name, width = call.state, call.instruction.callee_name or "", call.widths[-1]
        operation = self.launched.call.target.operation(name)
        first = int(isinstance(operation, AtomicUpdate))
        pairs = list(zip(call.values, call.widths, strict=False))[first:] if operation else []
        operands = [arithmetic.vector(state.number(value, bits), bits) for value, bits in pairs]
        if isinstance(operation, AtomicUpdate):
            update = operation.update
            return number(
                self.atomic(state, call.values[0], width // 8, lambda x: update(x, *operands), operation.scope)
            )
        parts = self.perform(state, name, operands)
        if isinstance(width, tuple):
            return tuple(map(arithmetic.from_vector, parts))
        return arithmetic.from_vector(t.resize(parts[0], width)) if width else None

    def perform(self, state: SourceState, intrinsic: str, operands: Sequence[Term]) -> Sequence[Term]:
        match operation := self.launched.call.target.operation(intrinsic):
            case ReadRegister(holds, axis, derive):
                value = self._register(holds, axis)
                return [derive(value) if derive else value]
            case Unspecified(name, is_fence):
                if is_fence:
                    self.fence(state)
                return [self.run.arbitrary(name, 64)]
            case Rendezvous():
                self._check_operands(state, operation, operands)
                return self.meet(state, operation, operands)
        state.end(f"{library.kind_of(intrinsic)} is not modelled", conclusive=False)

    def _check_operands(self, state: SourceState, operation: Rendezvous, operands: Sequence[Term]) -> None:
        if operation.unmodelled:
            state.refuse(operation.unmodelled(operands), "a barrier other than number 0 is not modelled")
        if operation.mask is not None:
            self.uses(state, t.TRUE, operands[operation.mask], unwritten.IN_BRANCH)
            is_member = has_lane(operands[operation.mask], self.launched.call.lane(self.who.thread))
            state.fail(t.not_(is_member), f"the mask of a {operation.name} leaves out the thread's own lane")

    def _register(self, holds: Position, axis: int) -> Term:
        call = self.launched.call
        match holds:
            case Position.THREAD:
                return self.who.thread[axis]
            case Position.BLOCK:
                return self.who.block[axis]
            case Position.BLOCK_SIZE:
                return call.block_size[axis]
            case Position.GRID_SIZE:
                return call.grid_size[axis]
            case Position.LANE:
                return call.lane(self.who.thread)
            case Position.WARP_SIZE:
                return word(call.target.warp_size)
        return t.resize(term(call.shared_bytes, 64), 32)
