"""The executor's questions: whether a path can be taken, and which values a term has on it.

Trying all values of a few small inputs, or some inputs that served before, answers most. The solver gets the rest.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice, product
from math import prod
from typing import NamedTuple

from laneproof.execute.core.guards import Guard
from laneproof.smt import intervals
from laneproof.smt import terms as t
from laneproof.smt.solver import Answer, Solver, Status
from laneproof.smt.terms import Model, Term

MAX_CASES = 300
_MAX_ROWS = 600
_FEW_VALUES = 32
_SAMPLED_CASES = 16
_MAX_VARIABLES = 6
_CONDITIONS_SEARCHED = 200
_EFFORT = 0.03
_WITNESSES = 16


class _Table(NamedTuple):
    """Values of some variables, among which are all that they can have on a path."""

    variables: list[Term]
    rows: list[Model]
    is_exact: bool
    """No other variable is tied to these."""


class PathOracle:
    def __init__(self, solver: Solver, assumptions: Collection[Term], failed: Callable[[], Term]) -> None:
        """`assumptions` may grow during the run. `failed` gives the inputs that have failed a check so far."""
        self._session, self._assumptions, self._failed = solver.session(()), assumptions, failed
        self._witnesses = deque([Model()], maxlen=_WITNESSES)
        self._variables: dict[Term, frozenset[Term] | None] = {}
        self._models: dict[tuple[tuple[Term, ...], tuple[int, ...]], Model] = {}

    def is_possible(self, guard: Guard, *, unless_failed: bool = False) -> bool | None:
        """None if that is not known. With `unless_failed`, inputs that have already failed a check do not count."""
        if guard.possible is None:
            guard.possible = self._can_hold(guard)
            if guard.possible is False:
                guard.rule_out()
        if guard.possible and unless_failed:
            return not self._ask(guard, t.not_(self._failed())).unsat
        return guard.possible

    def _can_hold(self, guard: Guard) -> bool | None:
        if any(witness[guard.term] for witness in self._witnesses) and not self._assumptions:
            return True
        table = self._table(guard, self._variables_of(guard.condition))
        if table and (not table.rows or (table.is_exact and guard.parent and guard.parent.possible)):
            return bool(table.rows)
        answer = self._ask(guard, t.TRUE, table)
        return answer.sat if answer.sat or answer.unsat else None

    def few_inputs(self, guard: Guard, condition: Term, *, even_if_linear: bool) -> list[dict[Term, Term]] | None:
        """All values of the small inputs that a condition depends on, if it divides or multiplies unknowns.

        Other inputs that are limited to a few values are fixed along with them.
        """
        if not (own := self._variables_of(condition)):
            return None
        is_hard = any(map(t.is_nonlinear, islice(t.walk([condition]), 100)))
        if not (is_hard or even_if_linear):
            return None
        limited = {v for v, values in guard.ranges.items() if v.op == "var" and intervals.count(values) <= _FEW_VALUES}
        table = self._table(guard, own | limited)
        if table is None and is_hard:
            table = self._table(guard, own)
        return table and [_constants(table.variables, row) for row in table.rows]

    def has_few_values(self, guard: Guard, subject: Term) -> bool:
        """Whether `values` is likely to find them all."""
        if intervals.count(guard.ranges.get(subject, intervals.whole(subject))) <= MAX_CASES:
            return True
        if (table := self._table(guard, self._variables_of(subject))) and table.is_exact:
            return True
        return self._ask(guard, t.le(t.const(MAX_CASES, subject.sort), subject)).unsat

    def values(self, guard: Guard, subject: Term) -> tuple[set[int], bool]:
        """Values that a term can have, small ones by preference, and whether it can have no other."""
        if (table := self._table(guard, self._variables_of(subject))) and table.is_exact:
            return {row[subject] for row in table.rows}, True
        values: dict[int, Term] = {}
        is_huge = t.lt(t.const(0xFFFF, subject.sort), subject) if subject.sort > 16 else t.FALSE
        # There is no hope of a proof for an unlimited size, but a few small ones may show a bug.
        most = _SAMPLED_CASES if self._ask(guard, is_huge).sat else MAX_CASES
        is_small = t.TRUE if subject.sort < 9 else t.lt(subject, t.const(most - 1, subject.sort))
        for region in dict.fromkeys((is_small, t.TRUE)):
            while len(values) < most and (answer := self._ask(guard, t.and_(region, *values.values()))).sat:
                assert answer.model
                values[answer.model[subject]] = t.ne(subject, t.const(answer.model[subject], subject.sort))
        allowed = guard.ranges.get(subject, intervals.whole(subject))
        if not answer.unsat and intervals.count(allowed) <= MAX_CASES:  # a value too many does no harm
            members = set(intervals.members(allowed))
            if _is_exhaustive(guard, ({subject: t.const(value, subject.sort)} for value in members)):
                return members, True
        return set(values), answer.unsat

    def _ask(self, guard: Guard, condition: Term, table: _Table | None = None) -> Answer:
        goal = t.and_(*self._assumptions, guard.term, condition)
        if witness := next((model for model in self._witnesses if model[goal]), None):
            return Answer(Status.SAT, witness)
        guess = next((model for model in self._extremes(guard, table) if model[goal]), None)
        answer = Answer(Status.SAT, guess) if guess else self._session.check([goal], effort=_EFFORT)
        if answer.sat and answer.model:
            self._witnesses.appendleft(answer.model)
        return answer

    def _extremes(self, guard: Guard, table: _Table | None) -> Iterator[Model]:
        """The inputs that keep a loop going longest are mostly the largest."""
        variables = {v for v in (*guard.ranges, *(self._variables_of(guard.condition) or ())) if v.op == "var"}
        chosen = table.rows[-1].values if table else {}
        for signed in (False, True):
            values = dict(self._witnesses[0].values)
            for variable in variables:
                allowed = guard.ranges.get(variable) or intervals.whole(variable)
                positive = intervals.meet(allowed, ((0, 1 << max(1, variable.sort - signed)),))
                values[variable.data] = (positive or allowed)[-1][1] - 1
            yield Model(values | chosen)

    def _table(self, guard: Guard, chosen: frozenset[Term] | None) -> _Table | None:
        """None unless the chosen variables have few values between them."""
        ranges = guard.ranges

        def allowed(variable: Term) -> intervals.Intervals:
            return ranges.get(variable, intervals.whole(variable))

        def are_few(variables: frozenset[Term]) -> bool:
            return prod(intervals.count(allowed(variable)) for variable in variables) <= _MAX_ROWS

        if not chosen or not are_few(chosen):
            return None
        conditions = list(islice(guard.conditions(), _CONDITIONS_SEARCHED))
        for variables in map(self._variables_of, conditions):
            if variables and variables & chosen and are_few(variables | chosen):
                chosen |= variables
        tying = [c for c in conditions if (variables := self._variables_of(c)) is None or variables & chosen]
        tests = [c for c in tying if (variables := self._variables_of(c)) and variables <= chosen]
        ordered = tuple(sorted(chosen, key=lambda variable: variable.data))
        rows = [self._model(ordered, values) for values in product(*[intervals.members(allowed(v)) for v in ordered])]
        for test in tests:
            if (found := intervals.solutions(test)) is None or found[0] not in ranges or found[0].op != "var":
                rows = [row for row in rows if row[test]]
        if not _is_exhaustive(guard, (_constants(ordered, row) for row in rows)):
            return None
        return _Table(list(ordered), rows, len(tests) == len(tying) and not self._assumptions)

    def _model(self, variables: tuple[Term, ...], values: tuple[int, ...]) -> Model:
        """A model remembers what it has evaluated, so each is kept."""
        if (variables, values) not in self._models:
            self._models[variables, values] = Model({v.data: n for v, n in zip(variables, values, strict=True)})
        return self._models[variables, values]

    def _variables_of(self, root: Term) -> frozenset[Term] | None:
        """None if there are many, or a function."""
        known = self._variables
        for term in t.walk([root], skip=known):
            parts = [known[arg] for arg in term.args]
            if term.op in ("apply", "forall") or term.sort == t.INT or None in parts:
                known[term] = None
            else:
                found = frozenset([term] if term.op == "var" else ()).union(*filter(None, parts))
                known[term] = found if len(found) <= _MAX_VARIABLES else None
        return known[root]


def _constants(variables: Iterable[Term], row: Model) -> dict[Term, Term]:
    return {variable: t.const(row[variable], variable.sort) for variable in variables}


def _is_exhaustive(guard: Guard, cases: Iterable[dict[Term, Term]]) -> bool:
    """Under `--cross-check`, whether the second solver agrees that every input on a path is among the cases."""
    if guard.confirm is None:
        return True
    return guard.confirm(t.and_(guard.term, *[t.or_(*map(t.ne, case, case.values())) for case in cases]))
