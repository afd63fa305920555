"""All the threads of a launch, as the lifted log of one. See `events` for the terms."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial
from itertools import count

from laneproof.execute.core.guards import Guard
from laneproof.execute.core.loops import Unknown, conjuncts, unknowns_in
from laneproof.execute.core.summaries import LoopSummary
from laneproof.execute.memory.values import map_terms
from laneproof.execute.source.carried import terms_in
from laneproof.execute.source.state import LoopBody
from laneproof.execute.threads.arbitrary import ArbitraryThread
from laneproof.execute.threads.events import Binding, Garbage, Lifter, Meeting, MemoryEvent, ThreadEvent, ThreadLoop, at
from laneproof.execute.threads.grid import ThreadId
from laneproof.smt import terms as t
from laneproof.smt.solver import Answer
from laneproof.smt.terms import TRUE, FunctionSymbol, Term

_EFFORT = 0.05
_SERIAL = count()


class Family:
    def __init__(
        self, thread: ArbitraryThread, guard: Guard, is_accepted: Term, resolve: Callable[[Term], Term]
    ) -> None:
        """`guard` is the one that the thread started with. `resolve` puts in what earlier launches wrote."""
        self._resolve = resolve
        self.launched, self.call, self.who = thread.launched, thread.launched.call, thread.who
        host = self.launched.host
        self.solver = host.run.solver
        self.given = t.and_(host.guard.term, is_accepted)
        """What the host knows. The events' conditions leave it out, and that the thread exists."""
        self._facts = list(host.run.assumptions)
        self.thread, self.block = ([each for each in part if not each.is_const] for part in self.who[::-1])
        self.lifter = Lifter(self.thread, self.block, self._host_unknowns())
        self.events: list[ThreadEvent] = []
        self.garbage: set[Unknown] = set()
        """The unknowns that stand for values that nothing wrote."""
        self.inexact: set[Unknown] = set(thread.opaque)
        """Those that stand for a value whose computation is not known."""
        self._start = {guard.term: TRUE}
        self._loops: dict[int, ThreadLoop] = {}
        self._inside: dict[ThreadLoop, list[Term]] = {}
        self._after: dict[ThreadLoop, list[Term]] = {}
        self._obvious: dict[tuple[ThreadLoop, ...], dict[Term, Term]] = {}
        self._is_real: dict[ThreadLoop, Term] = {}
        self._uniform: dict[Unknown, tuple[ThreadLoop, ...]] = dict.fromkeys([*self.lifter.shared, *self.block], ())
        """The unknowns that are the same throughout a block, inside these loops."""
        for position, (event, bodies) in enumerate(thread.log):
            event.position, event.loops = position, self._nest(bodies)
            self._add(event)
        for event in self.events:  # now that each unknown's scope is known
            for loop in event.loops:
                if loop not in self._is_real:
                    self._lift_loop(loop)
            event.guard = at(event.guard, self._start)
            event.reach = t.and_(self._plain(event.guard, event.loops), *map(self._is_real.__getitem__, event.loops))
            event.rewrite(partial(self.lifter.lift, loops=event.loops))
        for kind in (self.garbage, self.inexact):
            kind |= {self.lifter.lifted[each] for each in kind if each in self.lifter.lifted}

    def ask(self, *facts: Term, effort: float = _EFFORT) -> Answer:
        """A quick question about the launch."""
        return self.solver.check([*self._facts, self.given, self._resolve(t.and_(*facts))], effort=effort)

    def id_of(self, binding: Binding) -> ThreadId:
        return ThreadId(*[[binding.get(each, each) for each in part] for part in self.who])

    def exists(self, binding: Binding) -> Term:
        """Terms were folded by the ranges of the variables, so an instance means nothing unless this holds."""
        inside = [t.le(value, t.const(each.hi or 0, each.sort)) for each, value in binding.items()]
        return t.and_(self.call.has(self.id_of(binding)), *inside)

    def other(self, parameters: Iterable[Term]) -> dict[Term, Term]:
        """Fresh variables in place of these."""
        serial = next(_SERIAL)
        return {each: t.var(f"other {serial} {each.data}", each.sort, each.lo, each.hi) for each in parameters}

    @property
    def loops(self) -> list[ThreadLoop]:
        return list(self._loops.values())

    def unknown(self, name: str, arguments: Sequence[Term], sort: int, most: int | None = None) -> Term:
        """A fresh Skolem function of the arguments, or a variable if there are none."""
        name = f"{name} ${next(_SERIAL)}"
        if not arguments:
            return t.var(name, sort, 0, most)
        return t.apply(FunctionSymbol(name, tuple(each.sort for each in arguments), sort, 0, most), *arguments)

    def _host_unknowns(self) -> set[Unknown]:
        call, host = self.call, self.launched.host
        terms = [self.given, *self._facts, *terms_in(host), *call.grid_size, *call.block_size]

        def keep(each: Term) -> Term:
            terms.append(each)
            return each

        map_terms((*call.arguments, call.shared_bytes), keep)
        return unknowns_in(terms) | set(host.run.choices.functions)

    def _add(self, event: ThreadEvent) -> None:
        for each in _made_by(event):
            self.lifter.scopes[each] = event.loops
        if isinstance(event, Garbage):
            self.garbage.add(event.value)
        elif isinstance(event, MemoryEvent) and not event.is_atomic and self._is_uniform([event.index], event.loops):
            self._uniform |= dict.fromkeys(_made_by(event), event.loops)
        self.events.append(event)

    def _plain(self, condition: Term, loops: tuple[ThreadLoop, ...]) -> Term:
        """A condition inside these loops, without what summaries say of every pass, and of the last of other loops."""
        if loops not in self._obvious:
            known = [self._inside[loop] if loop in loops else self._after[loop] for loop in self._inside]
            self._obvious[loops] = {fact: TRUE for facts in known for fact in facts}
        return at(condition, self._obvious[loops])

    def _nest(self, bodies: Sequence[LoopBody]) -> tuple[ThreadLoop, ...]:
        nest: tuple[ThreadLoop, ...] = ()
        for body in bodies:
            if id(body) not in self._loops:
                self._loops[id(body)] = self._loop(body, nest)
            nest = self._loops[id(body)].nest
        return nest

    def _loop(self, body: LoopBody, outer: tuple[ThreadLoop, ...]) -> ThreadLoop:
        summary, lifter = body.summary, self.lifter
        assert summary
        loop, own = ThreadLoop(summary.passes), set(summary.symbols) - {summary.passes}
        loop.nest = (*outer, loop)
        lifter.scopes |= dict.fromkeys(own, loop.nest) | {loop.passes: outer}
        self.inexact |= own
        self._find_uniform(summary, loop.nest)
        facts = [fact for fact in summary.facts if not fact.quantified]
        loop.head, loop.again = (at(each, self._start) for each in (t.and_(body.entry.term, *facts), body.again))
        loop.entry = at(body.entry.term, self._start)
        self._inside[loop] = [part for part in conjuncts(t.and_(*facts)) if unknowns_in([part]) & own]
        self._after[loop] = [each for each in _way_out(body) if unknowns_in([each]) & set(summary.symbols)]
        return loop

    def _lift_loop(self, loop: ThreadLoop) -> None:
        """A summary's facts may also hold of passes that are never made. Then an unknown says which are."""
        lift = partial(self.lifter.lift, loops=loop.nest)
        counted = self._plain(loop.head, loop.nest)
        goes_on = at(self._plain(loop.again, loop.nest), dict.fromkeys(conjuncts(counted), TRUE))
        loop.entry, loop.head, loop.again = map(lift, (loop.entry, loop.head, loop.again))
        loop.last = self.lifter.lift(loop.passes, loop.nest[:-1])
        earlier = self.other([loop.passes])
        stopped = t.and_(t.lt(earlier[loop.passes], loop.passes), t.not_(at(lift(goes_on), earlier)))
        self._is_real[loop] = TRUE
        if not self.ask(self.exists({}), lift(counted), stopped).unsat:
            self._is_real[loop] = self.unknown("whether a pass is made", [], t.BOOL)
            self.lifter.scopes[self._is_real[loop]] = loop.nest

    def _is_uniform(self, terms: list[Term], loops: Sequence[ThreadLoop], granted: Container[Unknown] = ()) -> bool:
        """Whether these are the same throughout a block, pass by pass."""
        return all(
            each in granted or (each in self._uniform and set(self._uniform[each]) <= set(loops))
            for each in unknowns_in(terms)
        )

    def _find_uniform(self, summary: LoopSummary, nest: tuple[ThreadLoop, ...]) -> None:
        """A carried variable is uniform if it is computed only from what is."""
        uses = {each.variable: [each.first, each.next] for each in summary.loop.scalars}
        while varying := [each for each, used in uses.items() if not self._is_uniform(used, nest, uses)]:
            for each in varying:
                del uses[each]
        self._uniform[summary.passes] = nest
        for variable in uses:
            value = summary.state.scalars[variable]
            if value.op == "apply" and value.data in summary.symbols and value.args == (summary.passes,):
                self._uniform[value.data] = nest
                self.lifter.uniform.add(value.data)


def _made_by(event: ThreadEvent) -> Sequence[Term]:
    if isinstance(event, Meeting):
        return event.results
    if isinstance(event, Garbage) or (isinstance(event, MemoryEvent) and not event.is_write):
        return [] if event.value is None else [event.value]
    return []


def _way_out(body: LoopBody) -> list[Term]:
    """If a loop has one exit, the conditions on the way there. They hold of its last pass, since it ends."""
    exits = [guard for guard in body.exits if guard.possible is not False]
    found, guard = [], exits[0] if len(exits) == 1 else None
    while guard and guard is not body.entry:
        found.append(guard.condition)
        guard = guard.parent
    return found if guard else []
