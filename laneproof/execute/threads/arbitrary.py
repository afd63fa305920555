"""One run of a kernel for a thread whose coordinates are unknowns. It logs all that concerns other threads.

A read of memory that the kernel writes gives a fresh unknown, a *placeholder*, as a shuffle does. `values` defines it
afterwards, from the whole log, and only if something depends on it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count

from laneproof.execute.memory.elements import unit_for_access
from laneproof.execute.memory.values import Object, Partial, Pointer, Value, choose, options, term
from laneproof.execute.source.buffers import offset_of
from laneproof.execute.source.state import LoopBody, SourceState
from laneproof.execute.target import Rendezvous
from laneproof.execute.threads.events import Garbage, Meeting, MemoryEvent, ThreadEvent, ValueUse
from laneproof.execute.threads.grid import Launch, ThreadId, word
from laneproof.execute.threads.thread import Launched, Thread
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, Term

_SERIAL = count()


class StaleRead(Exception):
    """A summarised pass writes what it, or another, has read as it was at the launch. The run must start again."""


def arbitrary_id(call: Launch, state: SourceState) -> ThreadId:
    """Fresh coordinates, with the narrowest ranges that are plain from the sizes."""
    limits, serial = call.target.limits(call.kernel), next(_SERIAL)

    def coordinates(name: str, sizes: Sequence[Term], extents: Sequence[int]) -> Iterator[Term]:
        for axis, size, extent in zip("xyz", sizes, extents, strict=True):
            known = state.guard.ranges.get(size)
            most = min(extent, size.hi or 1, known[-1][1] - 1 if known else extent)
            yield t.var(f"{name}.{axis} #{serial}", 32, 0, most - 1) if most > 1 else word(0)

    thread = coordinates("threadIdx", call.block_size, [min(each, limits.threads) for each in limits.block])
    return ThreadId(list(coordinates("blockIdx", call.grid_size, limits.grid)), list(thread))


class _Alone:
    """`Peers` for learning the widths of a result."""

    lane = word(0)

    def __init__(self, operands: Sequence[Term]) -> None:
        self._operands = operands

    def is_present(self, lane: Term) -> Term:
        return FALSE

    def operand(self, position: int, lane: Term) -> Term:
        return t.const(0, self._operands[position].sort)

    def count(self, position: int) -> tuple[Term, Term]:
        return word(0), word(0)


class ArbitraryThread(Thread):
    def __init__(self, launched: Launched, who: ThreadId) -> None:
        super().__init__(launched, who, launched.host.run.loops.summaries)
        self.log: list[tuple[ThreadEvent, tuple[LoopBody, ...]]] = []
        self.opaque: list[Term] = []
        """Unknowns that stand for stored addresses, and for other values that are no numbers."""
        self._read_in_loop: set[Object] = set()
        self.run.logs.append(self.log)
        self.run.constants |= {each for each in (*who.block, *who.thread) if not each.is_const}
        self.run.has_symbolic_sizes = True
        summaries = self.run.loops.summaries
        self.run.loops.is_hasty = summaries is not None and not summaries.is_patient

    def _note(self, event: ThreadEvent) -> None:
        if event.guard is not FALSE:
            self.log.append((event, tuple(self.run.summarising)))

    def _access(
        self,
        state: SourceState,
        when: Term,
        pointer: Pointer,
        size: int,
        align: int,
        value: Term | None,
        *,
        write: bool,
    ) -> None:
        offset = offset_of(pointer, align)
        unit = unit_for_access(None, offset, size)
        self._note(
            MemoryEvent(
                guard=t.and_(state.guard.term, when),
                stack=self.run.own_stack(state),
                object=pointer.object,
                index=offset.element(unit),
                unit=unit,
                size=size,
                is_write=write,
                value=value,
                is_atomic=self._is_atomic,
                is_block_scoped=self._is_block_scoped,
                is_noncoherent=self.is_noncoherent,
                based_on=self._based_on(pointer),
            )
        )

    def accesses(self, state: SourceState, when: Term, pointer: Pointer, size: int, align: int, write: bool) -> None:
        target = pointer.object
        if target not in self.launched.written:
            self._access(state, when, pointer, size, align, None, write=False)
            if self.run.summarising:
                self._read_in_loop.add(target)
        elif self.run.summarising and target in self._read_in_loop:
            raise StaleRead

    def read(self, state: SourceState, when: Term, pointer: Pointer, size: int, align: int) -> Value:
        placeholder = self.run.arbitrary(f"a value of {pointer.object.name}", 8 * size)
        self._access(state, when, pointer, size, align, placeholder, write=False)
        return placeholder

    def write(self, state: SourceState, when: Term, pointer: Pointer, size: int, align: int, value: Value) -> None:
        cases = [(case, self._bits(state, t.and_(when, case), option, 8 * size)) for case, option in options(value)]
        self._access(state, when, pointer, size, align, term(choose(cases, 8 * size), 8 * size), write=True)

    def _bits(self, state: SourceState, when: Term, value: Value, width: int) -> int | Term:
        if isinstance(value, int | Term | Partial):
            return state.number(value, width, when)
        self.opaque.append(self.run.arbitrary("an address", width))
        return self.opaque[-1]

    def meet(self, state: SourceState, operation: Rendezvous, operands: Sequence[Term]) -> Sequence[Term]:
        shapes = operation.exchange(operands, _Alone(operands)) if operation.exchange else []
        results = [self.run.arbitrary(f"the result of a {operation.name}", each.sort) for each in shapes]
        stack = self.run.own_stack(state)
        self._note(
            Meeting(guard=state.guard.term, stack=stack, operation=operation, operands=operands, results=results)
        )
        return results

    def uses(self, state: SourceState, when: Term, value: Term, message: str) -> None:
        if not self.run.trial:
            stack = self.run.own_stack(state)
            self._note(ValueUse(guard=t.and_(state.guard.term, when), stack=stack, value=value, message=message))

    def garbage(self, state: SourceState, when: Term, width: int) -> Term:
        value = self.run.arbitrary("a value that nothing wrote", width)
        self._note(Garbage(guard=t.and_(state.guard.term, when), stack=(), value=value))
        return value
