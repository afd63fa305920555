"""Runs a launch of concrete size thread by thread, with no solver, and watches for races as a sanitizer does.

Each thread is a coroutine that runs until it ends or waits for others. Any order of the threads is a schedule that the
device may choose, so the suspected ones run first, and a failure among them needs none of the rest.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from greenlet import getcurrent, greenlet

from laneproof.execute.core.guards import Guard
from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.values import Object, Pointer, Value, number, partial
from laneproof.execute.source.state import SourceState
from laneproof.execute.target import Rendezvous
from laneproof.execute.threads.grid import Launch, ThreadId, word
from laneproof.execute.threads.thread import Launched, Thread
from laneproof.execute.threads.unwritten import Shadows
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, TRUE, Term
from laneproof.support.errors import Unsupported
from laneproof.support.results import Location
from laneproof.verify.problem import FailureKind, Obligation

Coordinates = tuple[int, ...]
Place = tuple[Coordinates, Coordinates]
"""A block, and a thread in it."""

_COST_OF_A_THREAD = 150  # in steps
_COST_OF_AN_ACCESS = 25
_NEIGHBOURS = 3  # threads that run before a suspect, for the picture
_MAX_REMEMBERED = 8  # accesses to one word
_MAX_TOUCHES = 4096
_ENDED = 1 << 62


class Touch(NamedTuple):
    """One thread's access to memory that others can see."""

    thread: ConcreteThread
    object: Object
    offset: int
    size: int
    is_write: bool
    is_atomic: bool
    is_block_scoped: bool
    is_noncoherent: bool
    location: Location
    phase: int
    """The barriers that its block had passed."""
    epoch: int
    """The `__syncwarp`s that its thread had passed."""
    fences: int
    based_on: frozenset[str]
    value: Value = None


@dataclass
class KernelFailure(Exception):
    obligation: Obligation
    call: Launch
    threads: Sequence[Place]
    touches: Sequence[Touch] = ()
    """The accesses that are at fault."""
    earlier: Sequence[Touch] = ()
    """Others to the same object."""


class OutOfSteps(Unsupported):
    """The threads have made as many steps as they may."""


@dataclass
class Budget:
    steps: int


class _Waiting(NamedTuple):
    operation: Rendezvous
    operands: Sequence[Term]
    site: tuple[object, ...]
    stack: Sequence[Location]


@dataclass
class _Block:
    at: Coordinates
    memory: dict[Object, Contents]
    threads: dict[int, ConcreteThread] = field(default_factory=dict)
    """By rank."""
    phase: int = 0


class ConcreteThread(Thread):
    def __init__(self, grid: ConcreteGrid, block: _Block, rank: int) -> None:
        self.grid, self.block, self.rank = grid, block, rank
        self.place: Place = block.at, _coordinates(rank, grid.block_size)
        who = ThreadId(*[list(map(word, part)) for part in self.place])
        super().__init__(grid.launched, who, None, max(1, grid.budget.steps))
        self.waiting: _Waiting | None = None
        self.fences = 0
        self.clock: dict[int, int] = defaultdict(int)
        """A vector clock: for each lane of its warp, by rank, the first epoch that is not known to be over."""
        self._touch: Touch | None = None
        self._seen = self._counted = 0
        self._coroutine = greenlet(lambda _: self.execute(Guard(None, TRUE)))
        self._coroutine.gr_context = getcurrent().gr_context

    @property
    def has_ended(self) -> bool:
        return bool(self._coroutine.dead)

    def resume(self, results: Sequence[Term] = ()) -> None:
        self.waiting = None
        self._coroutine.switch(results)
        self._report()
        self.grid.budget.steps -= self.run.work - self._counted
        self._counted = self.run.work

    def stop(self) -> None:
        if self._coroutine:
            self._coroutine.throw()

    def _report(self) -> None:
        for each in self.run.obligations[self._seen :]:
            if self.run.work > self.grid.budget.steps:
                raise OutOfSteps("its threads run for too long")
            if not each.conclusive:
                raise Unsupported(each.message)
            if each.violated is TRUE:
                is_access = each.detail in ("address", "alignment") and self._touch is not None
                touches = [self._touch] if is_access and self._touch and self._touch.location == each.location else []
                raise self.grid.failure(each, [self], touches)
            self.grid.doubt = self.grid.doubt or f"whether {each.message} depends on a value that is not known"
        self._seen = len(self.run.obligations)

    def _require_concrete(self, state: SourceState, when: Term, *values: Value) -> None:
        self._report()
        if t.and_(state.guard.term, when) is not TRUE or any(isinstance(each, Term) for each in values):
            raise Unsupported("a thread's path or an index depends on a value that is not known")

    def serves(self, state: SourceState, when: Term, pointer: Pointer, size: int, align: int, write: bool) -> bool:
        if isinstance(pointer.offset, int):
            kind, where = (write, self._is_atomic, self._is_block_scoped, self.is_noncoherent), self.run.place(state)
            time = self.block.phase, self.clock[self.rank], self.fences
            offset = t.signed(pointer.offset % 2**64, 64)
            self._touch = Touch(self, pointer.object, offset, size, *kind, where, *time, self._based_on(pointer))
        return super().serves(state, when, pointer, size, align, write)

    def accesses(self, state: SourceState, when: Term, pointer: Pointer, size: int, align: int, write: bool) -> None:
        self._require_concrete(state, when, pointer.offset)
        self.run.work += _COST_OF_AN_ACCESS
        assert self._touch
        if not write and 0 <= self._touch.offset <= self.grid.size_of(pointer.object) - size:
            self.grid.watch(self._touch)

    def read(self, state: SourceState, when: Term, pointer: Pointer, size: int, align: int) -> Value:
        contents = self.block.memory.get(pointer.object) or self.launched.host.contents(pointer.object)
        assert contents and isinstance(pointer.offset, int)
        return contents.read(pointer.offset, size)

    def write(self, state: SourceState, when: Term, pointer: Pointer, size: int, align: int, value: Value) -> None:
        assert self._touch and isinstance(pointer.offset, int)
        self.grid.watch(self._touch._replace(value=value))
        if pointer.object in self.block.memory:
            self.block.memory[pointer.object].write(pointer.offset, size, self.grid.as_stored(value))
        else:
            self.launched.host.writable(pointer.object).write(pointer.offset, size, self.grid.as_stored(value))

    def meet(self, state: SourceState, operation: Rendezvous, operands: Sequence[Term]) -> Sequence[Term]:
        is_open = operation.mask is not None and not operands[operation.mask].is_const
        self._require_concrete(state, FALSE if is_open else TRUE)
        site = state.at, *[frame.site for frame in self.run.frames]
        self.waiting = _Waiting(operation, operands, site, self.run.own_stack(state))
        assert self._coroutine.parent is not None
        results: Sequence[Term] = self._coroutine.parent.switch()
        return results

    def uses(self, state: SourceState, when: Term, value: Term, message: str) -> None:
        state.fail(t.and_(when, self.grid.shadows.taints(value)), message)

    def garbage(self, state: SourceState, when: Term, width: int) -> Term:
        return self.grid.garbage(self, width)

    def fence(self, state: SourceState) -> None:
        self.fences += 1


class _Peers:
    def __init__(self, own: ConcreteThread, group: Mapping[int, _Waiting]) -> None:
        self._own, self._group = own, group
        lane = own.rank % own.launched.call.target.warp_size
        self.lane, self._first = word(lane), own.rank - lane

    def is_present(self, lane: Term) -> Term:
        return t.boolean(self._rank(lane) in self._group)

    def operand(self, position: int, lane: Term) -> Term:
        if peer := self._group.get(self._rank(lane)):
            return peer.operands[position]
        return self._own.grid.garbage(self._own, self._group[self._own.rank].operands[position].sort)

    def count(self, position: int) -> tuple[Term, Term]:
        ayes = word(0)
        for vote in (each.operands[position] for each in self._group.values()):
            ayes = t.add(ayes, t.ite(t.eq(vote, t.const(0, vote.sort)), word(0), word(1)))
        return ayes, t.sub(word(len(self._group)), ayes)

    def _rank(self, lane: Term) -> int:
        if not lane.is_const:
            raise Unsupported("the lane that a shuffle reads depends on a value that is not known")
        return self._first + int(lane.data)


class ConcreteGrid:
    """Its methods raise `KernelFailure`, or `Unsupported` if the run cannot tell."""

    def __init__(self, host: SourceState, call: Launch, budget: Budget) -> None:
        if not all(size.is_const for size in (*call.grid_size, *call.block_size)):
            raise Unsupported("the size of the launch depends on a value that is not known")
        host.token = object()  # the threads share the contents
        self.launched, self.budget = Launched(call, host, call.shared_objects()), budget
        self.grid_size, self.block_size = (
            tuple(each.data for each in part) for part in (call.grid_size, call.block_size)
        )
        self.doubt = ""
        """Why the absence of a failure may mean nothing."""
        self._garbage: set[Term] = set()
        self.shadows = Shadows(lambda leaf: t.boolean(leaf in self._garbage))
        self._running: dict[Coordinates, _Block] = {}
        self._finished: set[Coordinates] = set()
        self._words: dict[tuple[object, ...], list[Touch]] = defaultdict(list)
        self._touches: dict[Object, list[Touch]] = defaultdict(list)

    def run(self, suspects: Iterable[Place], *, everything: bool) -> None:
        """The suspects, then their blocks, and then all other blocks or else only the first and the last."""
        sizes = *self.grid_size, *self.block_size
        suspects = [
            each for each in suspects if all(0 <= a < b for a, b in zip((*each[0], *each[1]), sizes, strict=True))
        ]
        try:
            for block, (x, y, z) in suspects:
                rank = x + self.block_size[0] * (y + self.block_size[1] * z)
                for each in range(max(0, rank - _NEIGHBOURS), rank + 1):
                    self._start(self._block(block), each)
            for block in (*[block for block, _ in suspects], (0, 0, 0), tuple(size - 1 for size in self.grid_size)):
                self._finish(block)
            for reverse in product(*map(range, self.grid_size[::-1])) if everything else ():
                self._finish(reverse[::-1])
        finally:
            for running in self._running.values():
                for thread in running.threads.values():
                    thread.stop()

    def size_of(self, target: Object) -> int:
        if not isinstance(target.size, int):
            raise Unsupported(f"the size of {target.name} depends on a value that is not known")
        return target.size

    def garbage(self, thread: ConcreteThread, width: int) -> Term:
        self._garbage.add(value := thread.run.arbitrary("a value that nothing wrote", width))
        return value

    def as_stored(self, value: Value) -> Value:
        """With its unwritten bits marked, as the host expects."""
        return partial(value, number(self.shadows.mask(value))) if isinstance(value, Term) else value

    def failure(self, what: Obligation, threads: Sequence[ConcreteThread], touches: Sequence[Touch]) -> KernelFailure:
        earlier = self._touches[touches[0].object] if touches else []
        return KernelFailure(what, self.launched.call, [each.place for each in threads], touches, earlier)

    def watch(self, new: Touch) -> None:
        """Compares an access with the earlier ones to the same words."""
        block = new.thread.block.at if new.object in new.thread.block.memory else None
        for at in range(new.offset // 4, (new.offset + new.size + 3) // 4):
            known, kept = self._words[new.object, block, at], []
            for old in known:
                if _broken_promise(old, new) or not _is_ordered(old, new):
                    self._compare(old, new)
                    kept.append(old)
                elif not _stands_for(new, old):
                    kept.append(old)
            known[:] = [*kept[: _MAX_REMEMBERED - 1], new]
        if len(touches := self._touches[new.object]) < _MAX_TOUCHES:
            touches.append(new)

    def _compare(self, old: Touch, new: Touch) -> None:
        low, high = max(old.offset, new.offset), min(old.offset + old.size, new.offset + new.size)
        if low >= high or not (old.is_write or new.is_write):
            return
        if broken := _broken_promise(old, new):
            raise self._conflict(
                f"{new.object.name} changes, and {broken}, here and at line {old.location.line}", old, new
            )
        is_apart = old.thread.block is not new.thread.block and (old.is_block_scoped or new.is_block_scoped)
        if old.is_atomic and new.is_atomic and not is_apart:
            return
        if old.is_write and new.is_write and not (old.is_atomic or new.is_atomic):
            a, b = (_bytes(each, low, high) for each in (old, new))
            if not (isinstance(a, int) and isinstance(b, int) and a != b):
                return
        if old.thread.fences > old.fences:
            self.doubt = "a fence may order the accesses, which is not modelled"
            return
        first, second = ("writes" if each.is_write else "reads" for each in (new, old))
        message = (
            f"a race on {new.object.name}: one thread {first} here, and another {second} at line {old.location.line}"
        )
        raise self._conflict(message, old, new)

    def _conflict(self, message: str, old: Touch, new: Touch) -> KernelFailure:
        what = Obligation(TRUE, message, new.location, kind=FailureKind.UNDEFINED)
        return self.failure(what, [new.thread, old.thread], [new, old])

    def _block(self, at: Coordinates) -> _Block:
        if at not in self._running:
            self._running[at] = _Block(at, {target: Contents() for target in self.launched.per_block})
        return self._running[at]

    def _start(self, block: _Block, rank: int) -> None:
        if rank not in block.threads:
            self.budget.steps -= _COST_OF_A_THREAD
            if self.budget.steps < 0:
                raise OutOfSteps("its threads run for too long")
            block.threads[rank] = ConcreteThread(self, block, rank)
            block.threads[rank].resume()

    def _finish(self, at: Coordinates) -> None:
        if at in self._finished:
            return
        block = self._block(at)
        for rank in range(self.launched.call.threads_per_block.data):
            self._start(block, rank)
        while waiting := {rank: each.waiting for rank, each in sorted(block.threads.items()) if each.waiting}:
            if self.budget.steps < 0:
                raise OutOfSteps("its threads run for too long")
            for group in list(self._groups_in_warps(block, waiting)) or [self._whole_block(block, waiting)]:
                results = {
                    rank: exchange(each.operands, _Peers(block.threads[rank], group))
                    for rank, each in group.items()
                    if (exchange := each.operation.exchange)
                }
                for rank in group:
                    block.threads[rank].resume(results.get(rank, ()))
        del self._running[at]
        self._finished.add(at)

    def _groups_in_warps(self, block: _Block, waiting: Mapping[int, _Waiting]) -> Iterator[dict[int, _Waiting]]:
        """Those that all their live lanes have joined. Lanes may meet at different lines."""
        size, groups = (
            self.launched.call.target.warp_size,
            defaultdict[tuple[int, int, Rendezvous], dict[int, _Waiting]](dict),
        )
        for rank, each in waiting.items():
            if each.operation.mask is not None:
                groups[rank - rank % size, each.operands[each.operation.mask].data, each.operation][rank] = each
        for (first, mask, operation), group in groups.items():
            named = [first + lane for lane in range(size) if mask >> lane & 1 and first + lane in block.threads]
            if all(rank in group or rank not in waiting for rank in named):
                if operation.orders_memory:
                    _synchronise([block.threads[rank] for rank in named])
                yield group

    def _whole_block(self, block: _Block, waiting: dict[int, _Waiting]) -> dict[int, _Waiting]:
        size = self.launched.call.target.warp_size
        rank, first = min(waiting.items(), key=lambda entry: entry[1].operation.mask is None)
        for other, each in waiting.items():
            if first.operation.mask is None:
                is_elsewhere = each.site != first.site
            else:
                mask = first.operands[first.operation.mask]
                is_named = other // size == rank // size and mask.data >> other % size & 1
                is_elsewhere = is_named and (
                    each.operation != first.operation or each.operands[first.operation.mask] is not mask
                )
            if is_elsewhere:
                message = (
                    f"one thread waits at this {first.operation.name} for another, "
                    f"which waits at a different {each.operation.name} at line {each.stack[0].line}"
                )
                what = Obligation(
                    TRUE, message, first.stack[0], stack=tuple(first.stack[1:]), kind=FailureKind.UNDEFINED
                )
                raise self.failure(what, [block.threads[rank], block.threads[other]], [])
        block.phase += 1
        return waiting


def _coordinates(rank: int, sizes: Coordinates) -> Coordinates:
    return rank % sizes[0], rank // sizes[0] % sizes[1], rank // (sizes[0] * sizes[1])


def _synchronise(threads: Sequence[ConcreteThread]) -> None:
    known: dict[int, int] = defaultdict(int)
    for thread in threads:
        thread.clock[thread.rank] += _ENDED if thread.has_ended else 1
        for rank, epoch in thread.clock.items():
            known[rank] = max(known[rank], epoch)
    for thread in threads:
        thread.clock.update(known)


def _is_ordered(old: Touch, new: Touch) -> bool:
    first, second = old.thread, new.thread
    if first.block is not second.block:
        return False
    return first is second or old.phase < new.phase or old.epoch < second.clock.get(first.rank, 0)


def _broken_promise(old: Touch, new: Touch) -> str:
    """Why no order makes two accesses to the same bytes right, if one of them is a write."""
    if differing := old.based_on ^ new.based_on:
        return f"is accessed both through the __restrict pointer {min(differing)} and in another way"
    return "is then read with __ldg, which may not see that" if old.is_write and new.is_noncoherent else ""


def _stands_for(new: Touch, old: Touch) -> bool:
    """Whether what races with an access also races with a later one."""
    is_as_plain = not new.is_atomic or (old.is_atomic and new.is_block_scoped >= old.is_block_scoped)
    return is_as_plain and new.is_write >= old.is_write and (old.offset, old.size) == (new.offset, new.size)


def _bytes(touch: Touch, low: int, high: int) -> Value:
    written = Contents()
    written.write(touch.offset, touch.size, touch.value)
    return written.read(low, high - low)
