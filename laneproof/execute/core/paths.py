"""The executor's questions: whether a path can be taken, and which values a term has on it.

Trying all values of a few small inputs, or some inputs that served before, answers most. The solver gets the rest.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import islice, product
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from laneproof.execute.core.guards import Guard
from laneproof.execute.memory.values import Value
from laneproof.execute.source.state import Split, State
from laneproof.smt import intervals
from laneproof.smt import terms as t
from laneproof.smt.solver import Answer, Solver, Status
from laneproof.smt.terms import Model, Term

if TYPE_CHECKING:
    from laneproof.execute.source.executor import Run

MAX_CASES = 300
_MAX_ROWS = 600
_MAX_PINNED = 400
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


class Paths:
    def __init__(self, run: Run, solver: Solver) -> None:
        self._run, self._session = run, solver.session(())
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
            failed = t.or_(*[o.violated for o in self._run.obligations if o.conclusive])
            return not self._ask(guard, t.not_(failed)).unsat
        return guard.possible

    def _can_hold(self, guard: Guard) -> bool | None:
        if any(witness[guard.term] for witness in self._witnesses) and not self._run.assumptions:
            return True
        table = self._table(guard, self._variables_of(guard.condition))
        if table and (not table.rows or (table.is_exact and guard.parent and guard.parent.possible)):
            return bool(table.rows)
        answer = self._ask(guard, t.TRUE, table)
        return answer.sat if answer.sat or answer.unsat else None

    def pinned(self, state: State, condition: Value) -> list[State]:
        """A state for each value of the few small inputs that a loop's end depends on, where merging would be costly.

        Those are loops that fill a vector, or whose end is found by dividing or multiplying unknowns. The states stay
        apart, so that all that follows from these inputs is concrete. Other inputs that are limited to a few values
        are fixed along with them.
        """
        if not isinstance(condition, Term) or not self._variables_of(condition):
            return [state]
        is_hard = any(map(t.is_nonlinear, islice(t.walk([condition]), 100)))
        if not (is_hard or self._run.has_buffers):
            return [state]
        own, guard = self._variables_of(condition) or frozenset(), state.guard
        limited = {v for v, values in guard.ranges.items() if v.op == "var" and intervals.count(values) <= _FEW_VALUES}
        table = self._table(guard, own | limited) or (self._table(guard, own) if is_hard else None)
        if table is None or len(table.rows) * state.pinned.share > _MAX_PINNED:
            return [state]
        parts = []
        for row in table.rows:
            facts = {variable: t.const(row[variable], variable.sort) for variable in table.variables}
            parts.append(part := state.part(t.and_(*map(t.eq, facts, facts.values()))))
            part.guard.possible, part.pinned = True, state.pinned.divided(len(table.rows), row)
            part.learn(facts)
        return parts

    def cases(self, state: State, split: Split) -> list[State]:
        """A state for each value, small ones first. The paths that are left over are given up."""
        subject = _core(split.term)
        if (table := self._table(state.guard, self._variables_of(subject))) and table.is_exact:
            values, are_all = {row[subject] for row in table.rows}, True
        else:
            values, are_all = self._values(state.guard, subject)
        cases, pinned = list[State](), state.pinned
        for value in (t.const(value, subject.sort) for value in sorted(values)):
            is_last = are_all and len(cases) == len(values) - 1
            cases.append(case := state if is_last else state.branch(t.eq(subject, value)))
            case.guard.possible = True
            case.learn({subject: value})
            if split.for_good and len(values) * pinned.share <= MAX_CASES:
                case.pinned = pinned.divided(len(values), value)
        if not are_all:
            reason = f"{split.what} was not shown to have at most {MAX_CASES} values (limit the inputs)"
            self._run.record(state, None, reason, False)
        return cases

    def _values(self, guard: Guard, subject: Term) -> tuple[set[int], bool]:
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
            return set(intervals.members(allowed)), True
        return set(values), answer.unsat

    def _ask(self, guard: Guard, condition: Term, table: _Table | None = None) -> Answer:
        goal = t.and_(*self._run.assumptions, guard.term, condition)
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
        return _Table(list(ordered), rows, len(tests) == len(tying) and not self._run.assumptions)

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
                found = frozenset([term] * (term.op == "var")).union(*filter(None, parts))
                known[term] = found if len(found) <= _MAX_VARIABLES else None
        return known[root]


def _core(term: Term) -> Term:
    """What a size was computed from by scaling and widening. Knowing that settles more than knowing the size."""
    while term.op in ("add", "mul", "concat", "sext"):
        unknowns = [arg for arg in term.args if not arg.is_const]
        if len(unknowns) > 1:
            break
        term = unknowns[0]
        if term.op == "extract" and term.data == 0 and term.args[0].hi == term.hi:
            term = term.args[0]
    return term
