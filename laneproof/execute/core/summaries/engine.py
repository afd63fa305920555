"""Finds a loop's summary.

Whatever differs from pass to pass becomes a function of the counter of passes: a closed form if one proves inductive,
and otherwise an unknown function, the variable's history, that the loop's own recurrence defines. What holds of every
earlier pass is then a quantified fact, which the solver instantiates as it needs to.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count

from laneproof.execute.core.summaries import arrays
from laneproof.execute.core.summaries.arrays import KnownPasses, Written, for_each
from laneproof.execute.core.summaries.closed_forms import Recurrence
from laneproof.execute.core.summaries.loop import LoopPass, LoopState, LoopSummary, NoSummary
from laneproof.execute.core.summaries.outlines import depending_on, is_closed, mentions, offset, replaced, zero_like
from laneproof.execute.core.summaries.prover import Prover, Symbol, symbols_in
from laneproof.execute.core.summaries.scalars import Scalars, Sequences, after_previous_pass
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.solver.propagation import conjuncts, implied
from laneproof.smt.terms import BOOL, INT, Array, FunctionSymbol, Term

_COUNTER_BITS = 64
_MAX_TWINS = 3


class Summariser:
    """Summarises the loops of one result. Programs that are compared must share one, or their unknowns would clash."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._serial = count(1)
        self._made: list[LoopSummary] = []
        self._sequences: list[Sequences] = []

    def summarise(self, loop: LoopPass) -> LoopSummary | NoSummary:
        prover = Prover(self._solver, loop.entry)
        inner = self._inner(loop)
        simplified = _with_trip_counts(loop, inner, prover)
        analysis = _Analysis(simplified, prover, next(self._serial))
        summary = analysis.summary(self._independent_of(simplified))
        self._sequences += analysis.sequences
        if isinstance(summary, LoopSummary):
            inexact = [*summary.inexact, *[name for other in inner for name in other.inexact]]
            self._made.append(summary := replace(summary, loop=loop, inexact=list(dict.fromkeys(inexact))))
        return summary

    def _independent_of(self, loop: LoopPass) -> list[Sequences]:
        """The latest histories that are the same in every pass of this loop."""
        own: set[Symbol] = {*loop.locals, *[x.variable for x in loop.scalars], *[x.symbol for x in loop.arrays]}
        found = []
        for sequences in self._sequences:
            if own.isdisjoint(symbols_in([sequences.firsts, sequences.steps])):
                found.append(sequences)
            else:
                own.update(sequences.histories)
        return found[-_MAX_TWINS:]

    def _inner(self, loop: LoopPass) -> list[LoopSummary]:
        """The summaries that were made during the pass. To take an earlier one for such would only lose precision."""
        firsts = [*[scalar.first for scalar in loop.scalars], *[array.first.body for array in loop.arrays]]
        before, during = set(symbols_in([loop.entry, *firsts])), set(symbols_in(_pass_terms(loop)))
        return [made for made in self._made if before.isdisjoint(made.symbols) and not during.isdisjoint(made.symbols)]


def _pass_terms(loop: LoopPass) -> list[Term]:
    return [loop.continues, *[scalar.next for scalar in loop.scalars], *[array.next.body for array in loop.arrays]]


def _with_trip_counts(loop: LoopPass, inner: Sequence[LoopSummary], prover: Prover) -> LoopPass:
    """The pass with each inner loop's passes replaced by its limit, where it always gets there."""
    counts: dict[Term, Term] = {}
    for summary in inner:
        ran = t.and_(loop.continues, summary.loop.entry)
        if summary.limit is not None and prover.proves(ran, t.eq(summary.passes, summary.limit)):
            counts[summary.passes] = t.substitute([summary.limit], counts)[0]
    [continues] = t.substitute([loop.continues], counts)
    known = {test: t.boolean(truth) for test, truth in implied(continues)}

    def simplified(term: Term) -> Term:
        return t.substitute(t.substitute([term], counts), known)[0]

    return LoopPass(
        loop.entry,
        continues,
        [replace(scalar, next=simplified(scalar.next)) for scalar in loop.scalars],
        [replace(array, next=array.next.map(simplified)) for array in loop.arrays],
        [*loop.locals, *[symbol for summary in inner for symbol in summary.symbols]],
    )


def _with_applications(terms: Iterable[Term], rewrite: Callable[[Term], Term]) -> list[Term]:
    """The terms with `rewrite` applied to each variable and application, the inner ones first."""
    terms, done = list(terms), dict[Term, Term]()
    for term in t.walk(terms):
        new = t.rebuild(term, [done[arg] for arg in term.args])
        done[term] = rewrite(new) if term.op in ("var", "apply") else new
    return [done[term] for term in terms]


class _Analysis:
    def __init__(self, loop: LoopPass, prover: Prover, serial: int) -> None:
        self._loop, self._prover, self._serial = loop, prover, serial
        sorts = [*[scalar.variable.sort for scalar in loop.scalars], *[array.first.domain for array in loop.arrays]]
        # Closed forms are also evaluated at other passes, so the counter has no range that folding could rely on.
        self._counter = t.var(f"pass of loop {serial}", INT if INT in sorts else _COUNTER_BITS, 0)
        self._names = {scalar.variable: scalar.name for scalar in loop.scalars}
        self.sequences: list[Sequences] = []
        self._symbols: list[Symbol] = []
        self._unwritten: dict[Term, Term] = {}
        self._histories: dict[Symbol, FunctionSymbol] = {}
        used = set(symbols_in(_pass_terms(loop)))
        for local in loop.locals:
            if local in used:
                self._history(local, str(local.data) if isinstance(local, Term) else local.name)
        histories = [self._history(array.symbol, array.name) for array in loop.arrays]
        self._arrays = []
        for n, (array, history) in enumerate(zip(loop.arrays, histories, strict=True)):
            element = t.var(f"element {n} of loop {serial}", array.first.domain)
            [after] = self._in_time([array.next[element]])
            self._arrays.append(Written(array.name, history, array.first, element, after))
        continues, *nexts = self._in_time([loop.continues, *[scalar.next for scalar in loop.scalars]])
        recurrences = [Recurrence(s.variable, s.first, after) for s, after in zip(loop.scalars, nexts, strict=True)]
        self._unread = _unread(recurrences, [continues, *[array.next for array in self._arrays]])
        live = [recurrence for recurrence in recurrences if recurrence.variable not in self._unread]
        self._scalars = Scalars(prover, self._counter, continues, live, histories)

    def _function(self, name: str, domain: tuple[int, ...], sort: int, *bounds: int | None) -> FunctionSymbol:
        function = FunctionSymbol(f"{name} @{self._serial}.{len(self._symbols)}", domain, sort, *bounds)
        self._symbols.append(function)
        return function

    def _history(self, symbol: Symbol, name: str) -> FunctionSymbol:
        domain = () if isinstance(symbol, Term) else symbol.domain
        self._histories[symbol] = self._function(name, (self._counter.sort, *domain), symbol.sort, symbol.lo, symbol.hi)
        return self._histories[symbol]

    def _in_time(self, terms: Iterable[Term]) -> list[Term]:
        """The terms, with each unknown that has a history read from it at the present pass."""

        def rewrite(term: Term) -> Term:
            history = self._histories.get(term.data if term.op == "apply" else term)
            return t.apply(history, self._counter, *term.args) if history else term

        return _with_applications(terms, rewrite)

    def _in_pass(self, terms: Iterable[Term]) -> list[Term]:
        """Terms of a pass that is followed by another, in the counter alone."""
        return self._in_time(t.substitute(terms, self._scalars.within))

    def summary(self, others: Sequence[Sequences]) -> LoopSummary | NoSummary:
        scalars, counter = self._scalars, self._counter
        scalars.solve()
        if scalars.limit is None:
            if (blamed := scalars.blame()) is None:
                return NoSummary(None, "the loop was not shown to end")
            return NoSummary(self._names[blamed], f"`{self._names[blamed]}` was not shown to bring the loop to an end")
        total = t.var(f"passes of loop {self._serial}", counter.sort, 0, _at_least_zero(scalars.limit.hi))
        self._symbols.append(total)
        scalars.find_twins([other for other in others if other.counter.sort == counter.sort])
        earlier = {variable: t.var(f"earlier {variable.data}", variable.sort) for variable in scalars.open}
        orders = scalars.orders(earlier)
        for variable in scalars.open:
            self._history(variable, self._names[variable])
        passes = KnownPasses(self._prover, counter, total, self._step, scalars.find_more_limits, self._function)
        resolved = self._solve_arrays(passes)

        present = dict(zip(scalars.open, self._in_time(scalars.open), strict=True))
        at_head = {variable: replaced(value, counter, total) for variable, value in present.items()}
        each_head = t.substitute(orders, at_head | {earlier[variable]: present[variable] for variable in earlier})
        each_head += [fact for fact in self._in_time(scalars.invariants) if mentions(fact, present.values())]
        recurrences = resolved(self._recurrences())
        went_on, last_went_on = self._went_on(resolved, scalars.limit)
        each_pass = [*recurrences, *self._read_recurrences(), *[fact for a in self._arrays for fact in a.each_pass]]

        facts = t.substitute(self._in_time(scalars.invariants), {counter: total})
        firsts = [t.eq(replaced(present[x], counter, zero_like(counter)), r.first) for x, r in scalars.open.items()]
        facts += firsts
        # Beyond the last pass a recurrence might leave a stated range, and what it finds in an array is not defined.
        is_total = all(_stays_in_range(x, recurrence.next) for x, recurrence in scalars.open.items())
        from_first_contents = t.substitute(self._recurrences(), self._unwritten)
        if present and is_total and not list(arrays.reads_of(self._arrays, from_first_contents)):
            histories = [self._histories[variable] for variable in present]
            self.sequences.append(Sequences(counter, histories, t.and_(*firsts), t.and_(*recurrences)))
        facts.append(replaced(after_previous_pass(t.TRUE, t.and_(*last_went_on), counter), counter, total))
        facts += self._last_changes(present, total, t.and_(*recurrences, *went_on, *each_head))
        facts += [fact for array in self._arrays for fact in array.at_head]
        facts += self._between_passes(orders, earlier, present, total)
        for n, body in enumerate([*went_on, t.and_(*each_pass), t.and_(*each_head)]):
            facts.append(for_each(f"earlier pass {n} of loop {self._serial}", zero_like(total), total, counter, body))
        return LoopSummary(
            self._loop,
            total,
            self._state(present, resolved, total),
            [fact for fact in dict.fromkeys(facts) if fact is not t.TRUE],
            scalars.limit,
            [array.name for array in self._arrays if not array.is_exact],
            self._symbols,
            t.substitute(scalars.invariants, {counter: total}),
            [*[self._names[x] for x in scalars.open], *[array.name for array in self._arrays if not array.is_solved]],
        )

    def _recurrences(self) -> list[Term]:
        following = offset(self._counter, 1)
        return [
            t.eq(t.apply(self._histories[variable], following), *self._in_time([recurrence.next]))
            for variable, recurrence in self._scalars.open.items()
        ]

    def _step(self) -> Term:
        one_pass = t.substitute([*self._in_time([self._scalars.continues]), *self._recurrences()], self._unwritten)
        return t.and_(*self._in_time(self._scalars.invariants), *one_pass)

    def _solve_arrays(self, passes: KnownPasses) -> Callable[[Iterable[Term]], list[Term]]:
        """Gives a function that replaces the reads of the arrays' histories, in terms of a pass, by what they find."""
        for array in self._arrays:
            [array.next] = self._in_pass([array.next])
        others = [*self._in_time([self._scalars.continues]), *self._recurrences()]
        others += self._in_pass(recurrence.next for recurrence in self._unread.values())
        unwritten = self._unwritten = arrays.unwritten_reads(passes, self._arrays, others)
        for array in self._arrays:
            arrays.solve(passes, array, unwritten)
        for array in self._arrays:
            arrays.bound_elements(passes, array, unwritten)
        by_history = {array.history: array for array in self._arrays}

        def rewrite(term: Term) -> Term:
            array = by_history.get(term.data) if term.op == "apply" else None
            return array.at(term.args[0], term.args[1], self._counter) if array else term

        return lambda terms: _with_applications(t.substitute(terms, unwritten), rewrite)

    def _read_recurrences(self) -> list[Term]:
        """For each read that a store makes of what an earlier pass wrote: it finds what the array then holds."""
        said = [term for array in self._arrays for term in (array.value, *array.each_pass)]
        left = {read.data for _, read in arrays.reads_of(self._arrays, said)}
        facts, elements = [], {array.element for array in self._arrays}
        for array, read in arrays.reads_of(self._arrays, [array.next for array in self._arrays]):
            if read.data not in left or read.args[1] in elements:
                continue
            if mentions(read, elements) or not is_closed(read):
                array.is_exact = False
            else:
                facts.append(t.eq(read, array.at(read.args[0], read.args[1], self._counter)))
                array.is_exact = array.is_exact and not array.each_pass
        return facts

    def _went_on(self, resolved: Callable[[Iterable[Term]], list[Term]], limit: Term) -> tuple[list[Term], list[Term]]:
        """What the limit leaves unsaid of each earlier pass, and what it is enough to say of the last of them."""
        counter, prover = self._counter, self._prover
        parts = conjuncts(t.and_(*resolved(self._in_time([self._scalars.continues]))))
        invariants = t.and_(*self._in_time(self._scalars.invariants))
        implied_parts = prover.proved(t.and_(invariants, t.lt(counter, limit)), [x for x in parts if not x.quantified])
        parts = [part for part in parts if part not in implied_parts]
        arithmetic = [part for part in parts if all(x.op != "apply" for x in depending_on({counter}, [part]))]
        following = offset(counter, 1)
        goes_on_later = replaced(t.and_(t.lt(counter, limit), *arithmetic), counter, following)
        monotone = prover.proved(t.and_(t.lt(counter, limit), goes_on_later), arithmetic)
        # A read of the last pass's element would set off instances at its neighbours, and those at theirs.
        histories = set(self._histories.values())
        last = [part for part in parts if part in arithmetic or not histories.isdisjoint(symbols_in([part]))]
        return [part for part in parts if part not in monotone], [part for part in last if not part.quantified]

    def _between_passes(
        self, orders: Sequence[Term], earlier: Mapping[Term, Term], present: Mapping[Term, Term], total: Term
    ) -> list[Term]:
        """The orders between any two earlier passes, for the variables whose values an array keeps, as offsets are."""
        kept = set(symbols_in([array.value for array in self._arrays if array.is_solved]))
        variables = {x for x in present if x.sort != BOOL and self._histories[x] in kept}
        if not (wanted := [order for order in orders if mentions(order, variables)]):
            return []
        counter, later = self._counter, t.var("a later pass", self._counter.sort, 0)
        values = {earlier[x]: present[x] for x in present} | {x: replaced(present[x], counter, later) for x in present}
        zero, [body] = zero_like(total), t.substitute([t.and_(*wanted)], values)
        before = for_each(f"sooner pass of loop {self._serial}", zero, later, counter, body)
        return [for_each(f"later pass of loop {self._serial}", zero, total, later, before)]

    def _last_changes(self, present: Mapping[Term, Term], total: Term, of_any_pass: Term) -> list[Term]:
        """A variable that is assigned now and then got its value in the first pass, or changed to it in some pass."""
        facts, counter = [], self._counter
        for variable, recurrence in self._scalars.open.items():
            if variable.sort == BOOL or recurrence.next.op == "ite":
                self._symbols.append(when := t.var(f"last change of {variable.data}", counter.sort, 0, total.hi))
                final, before, then = (replaced(present[variable], counter, p) for p in (total, when, offset(when, 1)))
                is_new = t.or_(t.eq(when, zero_like(when)), t.ne(before, final))
                changed = t.and_(t.lt(when, total), is_new, t.eq(then, final), replaced(of_any_pass, counter, when))
                facts.append(t.or_(t.eq(total, zero_like(total)), changed))
        return facts

    def _state(
        self, present: Mapping[Term, Term], resolved: Callable[[Iterable[Term]], list[Term]], total: Term
    ) -> LoopState:
        counter, closed = self._counter, self._scalars.values
        values = {**present, **dict(zip(closed, self._in_time(closed.values()), strict=True))}
        unread: dict[Term, Term] = {}
        for variable, first, after in reversed(self._unread.values()):
            [after] = t.substitute(resolved(self._in_pass([after])), unread)
            unread[variable] = after_previous_pass(first, after, counter)
        values |= unread
        contents = {
            carried.symbol: Array.over(array.element, replaced(array.value, counter, total))
            for carried, array in zip(self._loop.arrays, self._arrays, strict=True)
        }
        return LoopState(dict(zip(values, t.substitute(values.values(), {counter: total}), strict=True)), contents)


def _stays_in_range(variable: Term, value: Term) -> bool:
    is_above = variable.lo is None or (value.lo is not None and variable.lo <= value.lo)
    return is_above and (variable.hi is None or (value.hi is not None and value.hi <= variable.hi))


def _at_least_zero(bound: int | None) -> int | None:
    return None if bound is None else max(bound, 0)


def _unread(recurrences: Sequence[Recurrence], roots: Sequence[Term]) -> dict[Term, Recurrence]:
    """Temporaries, whose values at the head matter only after the loop. Each may depend on those that follow it."""
    needed = set(t.walk(roots))
    left = {recurrence.variable: (recurrence, set(t.walk([recurrence.next]))) for recurrence in recurrences}
    unread: dict[Term, Recurrence] = {}
    while found := [x for x in left if x not in needed and not any(x in reads for _, reads in left.values())]:
        unread |= {variable: left.pop(variable)[0] for variable in found}
    return unread
