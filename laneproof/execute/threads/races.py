"""Races and divergent barriers, by the two-thread reduction: the log, and a copy with other coordinates and passes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from laneproof.execute.core.loops import conjuncts, unknowns_in
from laneproof.execute.memory.values import Object
from laneproof.execute.threads.events import (
    Binding,
    Instance,
    Meeting,
    MemoryEvent,
    ThreadEvent,
    ThreadLoop,
    at,
    common_loops,
    is_earlier,
    lexically_less,
)
from laneproof.execute.threads.grid import ThreadId, has_lane
from laneproof.execute.threads.values import Values
from laneproof.smt import terms as t
from laneproof.smt.solver import Answer
from laneproof.smt.terms import FALSE, TRUE, Term

DIVERGENCE = "live threads of a block wait at different barriers, shuffles or votes"
_EFFORT = 0.015


class Conflict(NamedTuple):
    """Something that two threads may do wrong."""

    condition: Term
    message: str
    event: ThreadEvent
    other: ThreadId


class _Passing(NamedTuple):
    """A barrier that a thread may have passed before some event."""

    barrier: Instance
    is_passed: Term


class ThreadPair:
    """The log's own thread, and another."""

    def __init__(self, values: Values) -> None:
        self._values, self._family = values, values.family
        family = values.family
        self._anywhere = family.other(family.lifter.parameters(family.loops))
        self._in_block = {each: other for each, other in self._anywhere.items() if each not in family.block}
        self._meetings = [event for event in family.events if isinstance(event, Meeting)]
        self._barriers = [each for each in self._meetings if each.operation.orders_memory]
        self._passings: dict[object, tuple[list[_Passing], Term]] = {}

    def races(self) -> Iterator[Conflict]:
        accesses: dict[Object, dict[object, MemoryEvent]] = {target: {} for target in self._values.stores}
        for event in self._family.events:
            if isinstance(event, MemoryEvent) and event.object in accesses:
                manner = event.is_atomic, event.is_block_scoped, event.is_noncoherent and event, event.based_on
                kind = event.is_write and event.value, manner
                accesses[event.object].setdefault(
                    (self._interval(event), event.index, event.unit, event.size, kind), event
                )
        for events in accesses.values():
            for write in events.values():
                if write.is_write:
                    rivals = [each for each in events.values() if not each.is_write or each.position >= write.position]
                    yield from self._races_of(write, rivals)

    def _interval(self, event: ThreadEvent) -> object:
        """Events with the same one are executed by the same instances, between the same barriers."""
        return event.guard, event.loops, sum(each.position < event.position for each in self._barriers)

    def _races_of(self, write: MemoryEvent, rivals: Sequence[MemoryEvent]) -> Iterator[Conflict]:
        """The addresses alone rule out most. Only the rest need the values that were read and written."""
        family, values = self._family, self._values
        other = self._in_block if write.object in family.launched.per_block else self._anywhere
        is_same_block = t.and_(*[t.eq(each, other.get(each, each)) for each in family.block])
        is_same = t.and_(is_same_block, *[t.eq(each, other[each]) for each in family.thread])
        both = t.and_(family.exists({}), family.exists(other), write.guard)
        unordered: dict[object, Term] = {}
        clashes: dict[MemoryEvent, Term] = {}
        for rival in rivals:
            if rival.based_on != write.based_on:  # no barrier makes up for a broken `__restrict__`
                overlap = write.overlap(write.index, rival, at(rival.index, other))
                clashes[rival] = t.and_(at(rival.guard, other), overlap)
                continue
            if (key := self._interval(rival)) not in unordered:
                is_ordered, facts = self._order(Instance(write, {}), Instance(rival, other))
                is_ordered = t.or_(is_same, t.and_(is_same_block, is_ordered))
                unordered[key] = t.and_(at(rival.guard, other), t.not_(is_ordered), facts)
            is_plain = TRUE
            if write.is_atomic and rival.is_atomic:
                is_plain = t.and_(t.boolean(write.is_block_scoped or rival.is_block_scoped), t.not_(is_same_block))
            if is_plain is not FALSE and unordered[key] is not FALSE:
                overlap = write.overlap(write.index, rival, at(rival.index, other))
                if overlap is not FALSE and _differ(write, rival, other) is not FALSE:
                    clashes[rival] = t.and_(unordered[key], is_plain, overlap)
            if rival.is_noncoherent:
                is_stale = t.and_(at(rival.guard, other), is_earlier(Instance(write, {}), Instance(rival, other)))
                overlap = write.overlap(write.index, rival, at(rival.index, other))
                clashes[rival] = t.or_(clashes.get(rival, FALSE), t.and_(is_stale, overlap))
        conditions = []
        for rival, answer in self._not_ruled_out(both, clashes):
            condition = t.and_(both, clashes[rival])
            if answer.sat or any(map(values.is_placeholder, unknowns_in([write.index, rival.index]))):
                condition = values.expand(t.and_(condition, _differ(write, rival, other)))
            conditions.append(condition)
        for condition in conditions:
            is_same_counter = {True: is_same_block, False: TRUE}
            facts = t.and_(
                *[
                    values.expand(each.differs(other, is_same_counter[each.load.object in family.launched.per_block]))
                    for each in list(values.tickets)
                ]
            )
            yield Conflict(t.and_(condition, facts), f"threads race on {write.object.name}", write, family.id_of(other))

    def _not_ruled_out(self, given: Term, clashes: Mapping[MemoryEvent, Term]) -> list[tuple[MemoryEvent, Answer]]:
        """Only easy questions are answered here, so that a hard proof does not hold up an easy failure elsewhere."""
        if (answer := self._family.ask(given, t.or_(*clashes.values()), effort=_EFFORT)).unsat:
            return []
        answers = {
            rival: self._family.ask(given, clash, effort=_EFFORT) if len(clashes) > 1 and rival.is_write else answer
            for rival, clash in clashes.items()
        }
        return [(rival, each) for rival, each in answers.items() if not each.unsat]

    def _order(self, a: Instance, b: Instance) -> tuple[Term, Term]:
        """When two threads of a block are ordered there, and what is known of the passes that they have finished.

        The later thread must have passed a barrier in between. It did so once the other had come there, or had ended.
        """
        call, ways, facts = self._family.call, [], []
        for first, second in ((a, b), (b, a)):
            passings, known = self._passed(second.event)
            threads = [self._family.id_of(each.binding).thread for each in (first, second)]
            facts.append(second.of(known))
            for barrier, is_passed in passings:
                assert isinstance(barrier.event, Meeting)
                passes = {each: second.of(value) for each, value in barrier.binding.items()}
                if (is_between := is_earlier(first, Instance(barrier.event, passes))) is FALSE:
                    continue
                if (mask := barrier.event.mask) is not None:
                    is_joined = has_lane(second.of(barrier.of(mask)), call.lane(threads[0]))
                    is_between = t.and_(is_between, t.eq(*map(call.warp, threads)), is_joined)
                ways.append(t.and_(is_between, second.of(is_passed)))
        return t.or_(*ways), t.and_(*facts)

    def _passed(self, event: ThreadEvent) -> tuple[list[_Passing], Term]:
        """The latest barriers before an event: those of each loop's present or last pass, and of the one before."""
        if (key := self._interval(event)) in self._passings:
            return self._passings[key]
        found, facts, known = list[_Passing](), list[Term](), set(conjuncts(event.guard))

        def visit(barrier: Meeting, loops: Sequence[ThreadLoop], passes: Binding, exist: Term, is_past: bool) -> None:
            is_shared = bool(loops) and not is_past and loops[0] in event.loops
            if not (is_shared or is_past or barrier.position < event.position):
                return
            if not loops:
                unknown = [each for each in conjuncts(at(barrier.guard, passes)) if each not in known]
                found.append(_Passing(Instance(barrier, passes), t.and_(exist, *unknown)))
                return
            loop = loops[0]
            present = loop.passes if is_shared else at(loop.last, passes)
            one = t.const(1, present.sort)
            now, before = ({**passes, loop.passes: each} for each in (present, t.sub(present, one)))
            is_later = t.and_(exist, t.le(one, present))
            facts.append(t.implies(t.and_(is_later, at(loop.head, now)), at(loop.again, before)))
            if not is_shared:
                facts.append(t.implies(exist, loop.has_ended(now)))
            visit(barrier, loops[1:], now, exist, is_past)
            visit(barrier, loops[1:], before, is_later, True)

        for each in self._barriers:
            visit(each, each.loops, {}, TRUE, False)
        self._passings[key] = found, t.and_(*facts)
        return self._passings[key]

    def divergences(self) -> Iterator[Conflict]:
        """Where one thread waits, and another goes past without ending: it waits later, or goes round a loop."""
        family, seen = self._family, set[object]()
        for meeting in self._meetings:
            key = meeting.guard, meeting.loops, meeting.mask
            terms = [meeting.reach, *([] if meeting.mask is None else [meeting.mask])]
            if key in seen or not (unknowns_in(terms) & set(family.thread)):
                continue
            seen.add(key)
            if not family.ask(condition := self._diverges(meeting)).unsat:
                yield Conflict(self._values.expand(condition), DIVERGENCE, meeting, family.id_of(self._in_block))

    def _diverges(self, meeting: Meeting) -> Term:
        family, other = self._family, self._in_block
        onward = {(each.guard, each.loops): None for each in self._meetings if each.position > meeting.position}
        onward |= {(loop.again, loop.nest): None for loop in meeting.loops}
        ways = []
        for guard, loops in onward:
            shared = common_loops(meeting.loops, loops)
            theirs = dict(other) | {loop.passes: loop.passes for loop in shared}
            goes_on, pairs, facts = at(guard, theirs), [], []
            for loop in meeting.loops[len(shared) :]:
                last = theirs[loop.passes] = at(loop.last, theirs)
                pairs.append((last, loop.passes))
                facts.append(loop.has_ended(theirs))
                facts.append(t.implies(t.lt(last, loop.passes), at(loop.again, {loop.passes: last})))
            ways.append(t.and_(goes_on, lexically_less(pairs, t.not_(at(meeting.guard, theirs))), *facts))
        is_joined = TRUE
        if (mask := meeting.mask) is not None:
            call, threads = family.call, [family.who.thread, family.id_of(other).thread]
            is_joined = t.and_(t.eq(*map(call.warp, threads)), has_lane(mask, call.lane(threads[1])))
            beside = {each: other[each] for each in family.thread}
            ways.append(t.and_(at(meeting.guard, beside), t.ne(mask, at(mask, beside))))
        return t.and_(family.exists({}), family.exists(other), meeting.guard, is_joined, t.or_(*ways))


def _differ(write: MemoryEvent, rival: MemoryEvent, other: Binding) -> Term:
    """Two plain writes of one value are no race."""
    if rival.based_on != write.based_on:
        return TRUE
    if not rival.is_write or write.is_atomic or rival.is_atomic or (write.size, write.unit) != (rival.size, rival.unit):
        return TRUE
    assert write.value is not None and rival.value is not None
    is_shifted = t.ne(write.index, at(rival.index, other)) if write.size != write.unit else FALSE
    return t.or_(is_shifted, t.ne(write.value, at(rival.value, other)))
