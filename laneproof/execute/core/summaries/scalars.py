"""Solves a loop's scalar recurrences, and shows that the loop ends.

Each round guesses closed forms and a limit on the passes, keeps those that are inductive, and substitutes them, which
opens up the variables that depend on them. What is then left gets guessed invariants.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from laneproof.execute.core.summaries.closed_forms import ClosedForm, Recurrence, closed_forms, copies, linear_relations
from laneproof.execute.core.summaries.outlines import as_sort, mentions, offset, passes_while, replaced, zero_like
from laneproof.execute.core.summaries.prover import Guess, Prover
from laneproof.execute.core.summaries.relations import Relations, joint_rank, ranks
from laneproof.smt import terms as t
from laneproof.smt.solver.propagation import implied
from laneproof.smt.terms import BOOL, INT, FunctionSymbol, Term

_MAX_FORMS = 6  # for one variable
_MAX_COMBINATIONS = 4
_MAX_LIMITS = 8


class Sequences(NamedTuple):
    """The histories of a loop's variables, which their recurrences define at every pass, even beyond the last."""

    counter: Term
    histories: Sequence[FunctionSymbol]
    firsts: Term
    steps: Term


class Scalars:
    def __init__(
        self,
        prover: Prover,
        counter: Term,
        continues: Term,
        recurrences: Sequence[Recurrence],
        changing: Iterable[FunctionSymbol],
    ) -> None:
        """`changing` are the arrays that the loop writes."""
        self._prover, self._counter, self._changing = prover, counter, set(changing)
        self.continues = continues
        self.open = {recurrence.variable: recurrence for recurrence in recurrences}
        """The variables that have no closed form."""
        self.values: dict[Term, Term] = {}
        """Of the others, in the counter and the open variables."""
        self.within: dict[Term, Term] = {}
        """Likewise, but only for a pass that is followed by another."""
        self.invariants: list[Term] = []
        self.limit: Term | None = None
        self._tried: set[Term] = set()

    @property
    def step(self) -> Term:
        """What is known of any pass that is followed by another."""
        return t.and_(*self.invariants, self.continues)

    @property
    def _guessable(self) -> list[Recurrence]:
        """Nothing that could be guessed holds of a float that is computed."""
        return [r for r in self.open.values() if not (r.next.has_floats and _is_rounded(r.next))]

    def solve(self) -> None:
        while self._round(thorough=False) or ((self._guessable or self.limit is None) and self._round(thorough=True)):
            pass

    def find_more_limits(self) -> bool:
        """Limits that the loop's checks imply, beside that of its test. Were there any?"""
        guesses = [guess for guess in self._limits({}, _MAX_LIMITS) if guess.holds not in self._tried]
        self._tried.update(guess.holds for guess in guesses)
        found = [guess.holds for guess in self._prover.inductive(self.step, guesses)]
        self.invariants += found
        return bool(found)

    def _round(self, *, thorough: bool) -> bool:
        """Whether it found a closed form. Unless `thorough`, it guesses only what most loops need."""
        while overwritten := [r for r in self.open.values() if self._is_overwritten(r)]:
            variable, first, after = overwritten[0]
            self._adopt(ClosedForm(variable, after_previous_pass(first, after, self._counter)))
        forms = {self._guess(t.eq(form.variable, form.value)): form for form in self._forms()}
        limits: dict[Guess, Term] = {}
        if self.limit is None:
            limits = self._limits(forms, _MAX_LIMITS if thorough else 1)
            limits |= self._ranked() if thorough else {}
        if not thorough:
            forms = {guess: form for guess, form in forms.items() if guess.holds not in self._tried}
        relations = Relations(self._guessable, self._counter, self.continues).invariants() if thorough else ()
        others = [self._guess(fact) for fact in dict.fromkeys(relations) if fact not in self.invariants]
        self._tried.update(guess.holds for guess in (*forms, *limits))
        kept = self._prover.inductive(self.step, [*forms, *limits, *others])
        self.invariants += [guess.holds for guess in kept if guess not in forms and guess.holds is not t.TRUE]
        if self.limit is None:
            self.limit = next((limits[guess] for guess in kept if guess in limits), None)
        found, still_open = [forms[guess] for guess in kept if guess in forms], len(self.open)
        for form in found:
            if form.variable in self.open and not mentions(t.substitute([form.value], self.values)[0], {form.variable}):
                self._adopt(form)
        return len(self.open) < still_open

    def _is_overwritten(self, recurrence: Recurrence) -> bool:
        return not (mentions(recurrence.next, self.open) or self._reads_changing(recurrence.next))

    def _reads_changing(self, term: Term) -> bool:
        return any(part.op == "apply" and part.data in self._changing for part in t.walk([term]))

    def _forms(self) -> Iterator[ClosedForm]:
        for recurrence in self._guessable:
            if not mentions(recurrence.next, self.open.keys() - {recurrence.variable}):
                yield from islice(closed_forms(recurrence, self._counter), _MAX_FORMS)
        yield from linear_relations(self._guessable, self._counter)
        yield from (x for x in copies(self._guessable, self._counter) if not self._reads_changing(x.value))

    def _adopt(self, form: ClosedForm) -> None:
        variable = form.variable
        [value] = t.substitute([form.value], self.values)
        within = value
        if form.within is not None and self._prover.proves(
            replaced(self.step, variable, value), t.eq(value, form.within)
        ):
            within = form.within
        del self.open[variable]
        self.continues = replaced(self.continues, variable, value)
        self.invariants = t.substitute(self.invariants, {variable: value})
        self.values = {other: replaced(old, variable, value) for other, old in self.values.items()} | {variable: value}
        self.within = {other: replaced(old, variable, within) for other, old in self.within.items()}
        self.within[variable] = within
        self.open = {x: r._replace(next=replaced(r.next, variable, within)) for x, r in self.open.items()}

    # Guesses

    def _at_first(self, term: Term) -> Term:
        firsts = {variable: recurrence.first for variable, recurrence in self.open.items()}
        return t.substitute([term], firsts | {self._counter: zero_like(self._counter)})[0]

    def _afterwards(self, term: Term) -> Term:
        nexts = {variable: recurrence.next for variable, recurrence in self.open.items()}
        return t.substitute([term], nexts | {self._counter: offset(self._counter, 1)})[0]

    def _guess(self, fact: Term) -> Guess:
        """The counter is taken not to wrap. That holds once there is a limit, whose proof does not assume it."""
        wraps = t.FALSE if self._counter.sort == INT else t.eq(self._counter, t.const(-1, self._counter.sort))
        return Guess(self._at_first(fact), fact, t.or_(wraps, self._afterwards(fact)))

    def _limits(self, forms: dict[Guess, ClosedForm], max_tests: int) -> dict[Guess, Term]:
        """Guesses that the passes never exceed some number, from the first few tests that suggest one."""
        counter, limits, tests = self._counter, dict[Term, None](), 0
        for test, truth in implied(self.continues):
            variables = [term for term in t.walk([test]) if term in self.open]
            options = [[_simplest(f) for f in forms.values() if f.variable is variable] for variable in variables]
            before = len(limits)
            for values in islice(product(*options), _MAX_COMBINATIONS):
                [closed] = t.substitute([test], dict(zip(variables, values, strict=True)))
                for literal in implied(closed if truth else t.not_(closed)):
                    counts = passes_while(*literal, counter)
                    limits |= dict.fromkeys(count for count in counts if not mentions(count, self.open))
                if any(term.op in ("shl", "lshr", "ashr") and mentions(term, {counter}) for term in t.walk([closed])):
                    limits[t.const(max(term.sort for term in t.walk([closed])) + 1, counter.sort)] = None
            tests += len(limits) > before
            if tests == max_tests:
                break
        return {Guess(t.le(zero_like(n), n), t.le(counter, n), t.lt(counter, n)): n for n in limits}

    def _ranked(self) -> dict[Guess, Term]:
        """Guesses that each pass lowers some number that is never negative, whose first value is then a limit."""
        counter, found = self._counter, {}
        candidates = (rank for literal in implied(self.continues) for rank in ranks(*literal, {counter, *self.open}))
        for rank in [*islice(candidates, _MAX_LIMITS), *joint_rank(self.continues, {counter, *self.open})]:
            if counter.sort == INT or 0 < rank.sort <= counter.sort:
                limit = as_sort(self._at_first(rank), counter.sort)
                left = as_sort(rank, counter.sort)
                holds = t.and_(t.le(counter, limit), t.le(left, t.sub(limit, counter)))
                found[Guess(t.TRUE, holds, t.lt(self._afterwards(rank), rank))] = limit
        return found

    def orders(self, earlier: dict[Term, Term]) -> list[Term]:
        """Relations between the open variables at the counter, named by `earlier`, and at any later head.

        They are transitive, so it is enough that one pass keeps them. The first pass, which often only sets things
        up, may be an exception.
        """
        guesses = list(Relations(self._guessable, self._counter, self.continues).orders(earlier))
        one_pass = {then: now for now, then in earlier.items()} | {x: r.next for x, r in self.open.items()}
        claims = dict(zip(guesses, t.substitute(guesses, one_pass), strict=True))
        is_first = t.eq(self._counter, zero_like(self._counter))
        found: dict[Term, Term] = {}
        for excepted in (t.FALSE, is_first)[: 1 + any(mentions(r.next, {is_first}) for r in self.open.values())]:
            left = [guess for guess in guesses if guess not in found]
            proved = self._prover.proved(t.and_(self.step, t.not_(excepted)), [claims[guess] for guess in left])
            found |= {guess: t.or_(excepted, guess) for guess in left if claims[guess] in proved}
        return list(found.values())

    def find_twins(self, sequences: Sequence[Sequences]) -> None:
        """Adds that a variable has the values that one of an earlier loop had, as where two programs make one sum."""
        counter, guesses, definitions = self._counter, [], []
        for sequence in sequences:
            firsts, steps = t.substitute([sequence.firsts, sequence.steps], {sequence.counter: counter})
            values = [t.apply(history, counter) for history in sequence.histories]
            for fact in [t.eq(x, value) for value in values for x in self.open if x.sort == value.sort]:
                guess = self._guess(fact)
                guesses.append(guess._replace(at_first=t.implies(firsts, guess.at_first)))
                definitions.append(steps)
        self.invariants += [guess.holds for guess in self._prover.inductive(t.and_(self.step, *definitions), guesses)]

    def blame(self) -> Term | None:
        """An open variable that the loop's test depends on."""
        return next((term for term in t.walk([self.continues]) if term in self.open), None)


def _is_rounded(value: Term) -> bool:
    """Whether it may be the result of an operation on floats, and not merely be chosen by one."""
    seen, waiting = set(), [value]
    while waiting:
        if (term := waiting.pop()).op == "float":
            return True
        if term.has_floats and term.sort != BOOL and term not in seen:
            seen.add(term)
            waiting += term.args
    return False


def _simplest(form: ClosedForm) -> Term:
    return form.value if form.within is None else form.within


def after_previous_pass(first: Term, after: Term, counter: Term) -> Term:
    """The value of a variable that each pass overwrites with `after`."""
    return t.ite(t.eq(counter, zero_like(counter)), first, replaced(after, counter, offset(counter, -1)))
