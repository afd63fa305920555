"""What a read finds, what a shuffle gives, and what a launch leaves in memory.

In a kernel with no race, every schedule gives the same values, so one is taken: a block runs first, in lockstep. A read
then finds the latest store of its block to that place. If there is a race, that schedule has one too.

The instance that made a store is found by inverting the store's index. Where several may have, a Skolem function
chooses among them, which admits the true value and perhaps others.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from math import gcd
from typing import NamedTuple

from laneproof.execute.core.loops import Unknown, conjuncts, unknowns_in
from laneproof.execute.memory.elements import Elements
from laneproof.execute.memory.values import Object
from laneproof.execute.source.buffers import elements_of
from laneproof.execute.threads import tickets, unwritten
from laneproof.execute.threads.events import (
    Binding,
    Garbage,
    Instance,
    Meeting,
    MemoryEvent,
    ThreadEvent,
    ValueUse,
    at,
    common_loops,
    is_earlier,
    symbol_of,
)
from laneproof.execute.threads.family import Family
from laneproof.execute.threads.grid import has_lane, word
from laneproof.execute.threads.writers import POSITION, Writer, writer_of
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, TRUE, Array, Term

_MAX_DEFINITION = 30_000  # terms
_MAX_EXPANDED = 400_000


class _Layer(NamedTuple):
    """A store that hides those before it."""

    is_found: Term
    value: Term
    instance: Instance


class Values:
    def __init__(self, family: Family) -> None:
        self.family = family
        self._shadows = unwritten.Shadows(self._is_unwritten)
        self.tickets: list[tickets.Ticket] = []
        """Those that some definition has needed."""
        self.stores: dict[Object, list[MemoryEvent]] = {}
        self._placeholders: dict[Unknown, tuple[Term, Callable[[], Term | None]]] = {}
        self._definitions: dict[Unknown, Term | None] = {}
        self._expanded: dict[Term, Term] = {}
        self._writers: dict[tuple[MemoryEvent, tuple[Term, ...]], Writer | None] = {}
        self._before: dict[Object, Elements | None] = {}
        self._garbage: dict[tuple[Object, int], Array] = {}
        self._reads_garbage: dict[ThreadEvent, bool] = {}
        self._ruled_out = {FALSE}
        self._size = 0
        for event in family.events:
            if isinstance(event, MemoryEvent) and event.is_write:
                self.stores.setdefault(event.object, []).append(event)
            elif isinstance(event, MemoryEvent) and event.value is not None:
                self._placeholders[symbol_of(event.value)] = event.value, partial(self._read, event)
            elif isinstance(event, Meeting):
                for n, result in enumerate(event.results):
                    self._placeholders[symbol_of(result)] = result, partial(self._exchange, event, n)
        for target, stores in self.stores.items():
            self._before[target] = self._at_launch(target, gcd(*[store.unit for store in stores]))

    def is_placeholder(self, symbol: Unknown) -> bool:
        return self.family.lifter.lifted.get(symbol, symbol) in self._placeholders

    def expand(self, root: Term) -> Term:
        """With each placeholder's definition in its place, unless that is circular or too large."""
        done = self._expanded
        for term in list(t.walk([root], skip=done)):
            new = t.rebuild(term, [done[arg] for arg in term.args])
            if term.op in ("var", "apply") and (definition := self._definition(symbol_of(term))) is not None:
                parameters = self._placeholders[symbol_of(term)][0].args
                new = at(definition, {a: b for a, b in zip(parameters, new.args, strict=True) if a is not b})
            done[term] = new
        return done[root]

    def before(self, target: Object) -> Elements | None:
        """What a written object held at the launch. None if that was more than numbers."""
        return self._before[target]

    def after(self, target: Object, *, unset: bool) -> Array:
        """The bits of an object when the kernel has ended, or the mask of those that nothing wrote."""
        before = self._before[target]
        assert before

        def element(index: Term) -> Term:
            layers = [self._layer(store, 0, index, before.unit, None) for store in self.stores[target]]
            value = (before.unset if unset else before.bits)[index]
            for is_found, stored in _in_order(layers):
                stored = self.expand(stored)
                value = t.ite(self.expand(is_found), self._shadows.mask(stored) if unset else stored, value)
            return value

        return Array.of(64, element)

    def _at_launch(self, target: Object, unit: int) -> Elements | None:
        if target in self.family.launched.per_block:
            return Elements.filled(t.const(0, 8), t.const(-1, 8)).in_units(unit)
        return elements_of(self.family.launched.host, target, unit)

    def _definition(self, symbol: Unknown) -> Term | None:
        if symbol not in self._placeholders:
            return None
        if symbol not in self._definitions:
            self._definitions[symbol] = None
            if self._size < _MAX_EXPANDED and (definition := self._placeholders[symbol][1]()) is not None:
                definition = self.expand(definition)
                self._size += (size := sum(1 for _ in t.walk([definition])))
                self._definitions[symbol] = definition if size <= _MAX_DEFINITION else None
        return self._definitions[symbol]

    def _read(self, load: MemoryEvent) -> Term | None:
        stores = self.stores.get(load.object, [])
        if not load.is_atomic:
            return self._found(load, stores, lambda stored: stored)
        plain = [store for store in stores if not store.is_atomic]
        if (ticket := tickets.ticket(self.family, load, stores)) is None:
            return None
        self.tickets.append(ticket)
        first = self._found(load, plain, lambda stored: stored)
        return None if first is None else t.add(first, ticket.gain)

    def _found(self, load: MemoryEvent, stores: Sequence[MemoryEvent], of: Callable[[Term], Term]) -> Term | None:
        """What a read finds, if each store writes `of` its value."""
        unit = gcd(load.unit, *[store.unit for store in stores])
        if (before := self._before.get(load.object) or self._at_launch(load.object, unit)) is None:
            return None
        before, parts = before.in_units(unit), []
        for n in range(load.size // unit):
            index = t.add(load.start(unit), t.const(n, 64))
            value = unwritten.mixed(before.bits[index], before.unset[index], self._garbage_at(load.object, unit)[index])
            for is_found, stored in _in_order(self._layers(load, stores, index, unit, n)):
                value = t.ite(is_found, of(stored), value)
            parts.append(value)
        return t.concat(*reversed(parts))

    def _garbage_at(self, target: Object, unit: int) -> Array:
        if (target, unit) not in self._garbage:
            value = self.family.unknown(f"what {target.name} held", [POSITION, *self.family.block], 8 * unit)
            self.family.garbage.add(symbol_of(value))
            self._garbage[target, unit] = Array.over(POSITION, value)
        return self._garbage[target, unit]

    def _layers(
        self, load: MemoryEvent, stores: Sequence[MemoryEvent], index: Term, unit: int, part: int
    ) -> list[_Layer]:
        """The stores that come before a read, in time: outside each loop around it, and then in its earlier passes."""
        plan: list[tuple[MemoryEvent, int, bool]] = []
        shared = {store: len(common_loops(store.loops, load.loops)) for store in stores}
        for depth in range(len(load.loops) + 1):
            plan += [(each, depth, False) for each in stores if shared[each] == depth and each.position < load.position]
            plan += [(each, depth, True) for each in stores if shared[each] > depth]
        layers, known = [], set(conjuncts(load.guard))
        for store, depth, is_carried in reversed(plan):
            is_own = not is_carried and len(store.loops) == depth and known >= set(conjuncts(store.guard)) - {TRUE}
            is_there = (store.index, store.unit, store.size) == (load.index, load.unit, load.size)
            if is_own and is_there and not store.is_atomic and store.value is not None:
                layers.append(_Layer(TRUE, t.extract(store.value, 8 * unit * part, 8 * unit), Instance(store, {})))
                break
            if not is_carried or self._is_carried(store, depth, load):
                layers.append(self._layer(store, depth, index, unit, load, is_carried=is_carried))
        return layers[::-1]

    def _is_carried(self, store: MemoryEvent, depth: int, load: MemoryEvent) -> bool:
        """Whether a store in an earlier pass of the loop at this depth may be to the place that is read."""
        family, passes = self.family, store.loops[depth].passes
        other = Instance(store, family.other([*family.thread, *[loop.passes for loop in store.loops[depth:]]]))
        is_before = t.lt(other.of(passes), passes)
        made = t.and_(family.exists({}), load.guard, family.exists(other.binding), other.of(store.guard))
        return not family.ask(made, is_before, store.overlap(other.of(store.index), load, load.index)).unsat

    def _layer(
        self,
        store: MemoryEvent,
        depth: int,
        index: Term,
        unit: int,
        load: MemoryEvent | None,
        *,
        is_carried: bool = False,
    ) -> _Layer:
        """The latest instance of a store that covers an element. It shares `depth` loops' passes with the reader."""
        family, ways = self.family, t.const(store.unit // unit, 64)
        wanted, length = t.div(index, ways), store.size // store.unit
        varying = [*family.thread, *(() if load else family.block), *[loop.passes for loop in store.loops[depth:]]]
        passes = store.loops[depth].passes if is_carried else None

        def covers(binding: Binding) -> Term:
            start = at(store.index, binding)
            is_there = t.eq(start, wanted) if length == 1 else t.lt(t.sub(wanted, start), t.const(length, 64))
            is_before = TRUE if passes is None else t.lt(binding[passes], passes)
            return t.and_(family.exists(binding), at(store.reach, binding), is_there, is_before)

        writer = self._writer(store, varying)
        if passes is not None and not (writer and writer.is_last):
            writer = self._in_previous_pass(store, varying, passes)
        binding: Binding = {each: each if load and each in family.thread else t.const(0, each.sort) for each in varying}
        for n in range(length if writer else 0):
            assert writer
            start = {POSITION: t.sub(wanted, t.const(n, 64))}
            guess = {each: at(value, start) for each, value in writer.binding.items()}
            binding = _either(covers(guess), guess, binding) if n else guess
        if not (writer and writer.is_last and (length == 1 or len(store.loops) == depth)):
            given = [index, *family.block, *[loop.passes for loop in load.loops]] if load else [index]
            some = {each: family.unknown(f"the writer's {each.data}", given, each.sort, each.hi) for each in varying}
            binding = _either(covers(some), some, binding)
        distance = t.mod(index, ways) if length == 1 else t.sub(index, t.mul(at(store.index, binding), ways))
        return _Layer(
            covers(binding), _part(at(self._stored(store), binding), distance, unit), Instance(store, binding)
        )

    def _stored(self, store: MemoryEvent) -> Term:
        """Atomic updates at several lines are made in any order."""
        assert store.value is not None
        if not store.is_atomic or sum(each.is_atomic for each in self.stores[store.object]) == 1:
            return store.value
        parameters = self.family.lifter.parameters(store.loops)
        value = self.family.unknown(f"a value of {store.object.name}", parameters, store.value.sort)
        self.family.inexact.add(symbol_of(value))
        return value

    def _in_previous_pass(self, store: MemoryEvent, varying: Sequence[Term], passes: Term) -> Writer | None:
        if (writer := self._writer(store, [each for each in varying if each is not passes])) is None:
            return None
        previous = {passes: t.sub(passes, t.const(1, passes.sort))}
        return Writer({each: at(value, previous) for each, value in writer.binding.items()} | previous, False)

    def _writer(self, store: MemoryEvent, varying: Sequence[Term]) -> Writer | None:
        key = store, tuple(varying)
        if key not in self._writers:
            self._writers[key] = writer_of(self.family, store, varying)
        return self._writers[key]

    def _exchange(self, meeting: Meeting, part: int) -> Term:
        assert meeting.operation.exchange
        return meeting.operation.exchange(meeting.operands, _Peers(self.family, meeting))[part]

    @cached_property
    def reads_only_written(self) -> bool:
        """Whether that is plain without the solver."""
        return all(next(self._garbage_conditions(event), TRUE) is FALSE for event in self.family.events)

    def unwritten_uses(self) -> Iterator[tuple[ValueUse, Term]]:
        """When each is a use of what nothing wrote. Mostly no thread reads any such thing, and no value is needed."""
        family = self.family
        doubtful = {*family.garbage, *family.inexact, *self._placeholders}
        uses = [each for each in family.events if isinstance(each, ValueUse)]
        if uses := [each for each in uses if not doubtful.isdisjoint(unknowns_in([each.value]))]:
            last = uses[-1]
            end = max(each.position for each in family.events if each is last or common_loops(each.loops, last.loops))
            for use in uses if self._may_read_garbage(end) else ():
                if (is_unwritten := self._shadows.taints(self.expand(use.value))) is not FALSE:
                    yield use, t.and_(family.exists({}), self.expand(use.guard), is_unwritten)

    def _is_unwritten(self, leaf: Term) -> Term:
        family, symbol = self.family, symbol_of(leaf)
        if symbol in family.garbage:
            return TRUE
        if (symbol in family.inexact or symbol in self._placeholders) and self._may_read_garbage(len(family.events)):
            return family.unknown("whether nothing wrote a value", leaf.args, t.BOOL)
        return FALSE

    def _may_read_garbage(self, until: int) -> bool:
        """Up to this place in the log. If no thread does, even values whose computation is not known were written."""
        for event in self.family.events[: until + 1]:
            if event not in self._reads_garbage:
                self._reads_garbage[event] = not any(map(self._is_ruled_out, self._garbage_conditions(event)))
            if self._reads_garbage[event]:
                return True
        return False

    def _is_ruled_out(self, condition: Term) -> bool:
        if condition not in self._ruled_out and not self.family.ask(self.family.exists({}), condition).unsat:
            return False
        self._ruled_out.add(condition)
        return True

    def _garbage_conditions(self, event: ThreadEvent) -> Iterator[Term]:
        """Each holds whenever the event finds what nothing wrote. The cheapest come first."""
        direct = unwritten.Shadows(lambda leaf: t.boolean(symbol_of(leaf) in self.family.garbage))

        def clean(value: Term) -> Term:
            return t.const(0, value.sort)

        if isinstance(event, Garbage):
            yield event.guard
        elif isinstance(event, MemoryEvent) and not event.is_write and event.value is not None:
            plain = [store for store in self.stores.get(event.object, []) if not store.is_atomic]
            for count in sorted({min(each, len(plain)) for each in (0, 1, 4, len(plain))}):
                if (found := self._found(event, plain[:count], clean)) is not None:
                    yield t.and_(event.guard, direct.taints(found))
        elif isinstance(event, Meeting) and event.operation.exchange:
            results = event.operation.exchange(event.operands, _Peers(self.family, event, clean))
            yield t.and_(event.guard, t.or_(*map(direct.taints, results)))
        else:
            yield FALSE


def _either(condition: Term, a: Binding, b: Binding) -> Binding:
    return {each: t.ite(condition, a[each], b[each]) for each in a}


def _part(value: Term, position: Term, unit: int) -> Term:
    chosen = t.extract(value, 0, 8 * unit)
    for n in range(1, value.sort // (8 * unit)):
        chosen = t.ite(t.eq(position, t.const(n, 64)), t.extract(value, 8 * unit * n, 8 * unit), chosen)
    return chosen


def _in_order(layers: Sequence[_Layer]) -> Iterator[tuple[Term, Term]]:
    """When each hides those before it, and its value. Within a loop, the order of the log is not that of time."""
    for n, (is_found, value, instance) in enumerate(layers):
        rivals = [each for each in layers[:n] if common_loops(each.instance.event.loops, instance.event.loops)]
        is_hidden = t.or_(*[t.and_(each.is_found, is_earlier(instance, each.instance)) for each in rivals])
        yield t.and_(is_found, t.not_(is_hidden)), value


class _Peers:
    """The other instances of a meeting: those of the same passes."""

    def __init__(self, family: Family, meeting: Meeting, of: Callable[[Term], Term] = lambda operand: operand) -> None:
        self._family, self._meeting, self._of = family, meeting, of
        self.lane = family.call.lane(family.who.thread)

    def _in_lane(self, lane: Term) -> tuple[Term, Binding]:
        call, own = self._family.call, self._family.who.thread
        rank = t.add(t.mul(call.warp(own), word(call.target.warp_size)), lane)
        binding = {each: value for each, value in zip(own, call.at_rank(rank), strict=True) if not each.is_const}
        return t.lt(rank, call.threads_per_block), binding

    def is_present(self, lane: Term) -> Term:
        mask, (exists, binding) = self._meeting.mask, self._in_lane(lane)
        assert mask is not None
        return t.and_(exists, has_lane(mask, lane), at(self._meeting.reach, binding))

    def operand(self, position: int, lane: Term) -> Term:
        family, value = self._family, self._of(self._meeting.operands[position])
        garbage = family.unknown("what an absent lane gives", family.lifter.parameters(self._meeting.loops), value.sort)
        family.garbage.add(symbol_of(garbage))
        return t.ite(self.is_present(lane), at(value, self._in_lane(lane)[1]), garbage)

    def count(self, position: int) -> tuple[Term, Term]:
        """A count is not zero only if some thread shows that. No more is known of it."""
        family, meeting = self._family, self._meeting
        vote = self._of(meeting.operands[position])
        given, counts = [*family.block, *[loop.passes for loop in meeting.loops]], []
        for test in (t.ne, t.eq):
            some = {each: family.unknown("a voter", given, 32, each.hi) for each in family.thread}
            is_shown = t.and_(family.exists(some), at(t.and_(meeting.reach, test(vote, t.const(0, vote.sort))), some))
            others = family.unknown("a number of votes", given, 32)
            family.inexact.add(symbol_of(others))
            count = t.ite(t.lt(others, family.call.threads_per_block), t.add(others, word(1)), word(1))
            counts.append(t.ite(is_shown, count, word(0)))
        return counts[0], counts[1]
