"""Which rules matter: what deleting each one lets in, and which ones leave a table empty."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from laneproof.commands.table.boundary import neighbours
from laneproof.commands.table.definition import Row, TableCase
from laneproof.commands.table.listing import (
    TableListing,
    cases_of,
    inputs_at,
    rank,
    smallest_first,
    sound_rows,
    variables,
)
from laneproof.commands.table.points import Point
from laneproof.commands.table.search import TooMany, find_all
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.support.errors import Unsupported
from laneproof.support.results import Verdict
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.verdict import decide

MAX_COUNTED = 1000
_ROWS_SAMPLED = 16
_COUNTING_SHARE = 100  # an exact count is only a nicety, so it gets this fraction of the budget


@dataclass
class Gain:
    """What deleting some rules lets in."""

    rows: int = 0
    exact: bool = True
    """False if there may be more."""
    example: Row | None = None
    failure: str = ""
    """The check that some input then fails."""


@dataclass
class Role:
    rule: str
    idle: bool | None
    """None if that was not decided."""
    fires: bool | None = True
    """Whether any input reaches the rule and breaks it."""
    gain: Gain = field(default_factory=Gain)
    covered_by: dict[str, Gain] = field(default_factory=dict)
    """For an idle rule: each other rule without which it is needed, and what it then keeps out."""


class Analysis:
    def __init__(self, listing: TableListing, solver: Solver) -> None:
        self._listing, self._solver = listing, solver
        self._names = [rule.name for rule in listing.rules]
        self._cases = {frozenset[str](): listing.cases}

    @cached_property
    def idleness(self) -> dict[str, bool | None]:
        """For each rule, whether deleting it alone adds no row and no failure."""
        return {name: self._idle(name) for name in self._names}

    def roles(self) -> list[Role]:
        return [self._role(name, idle) for name, idle in self.idleness.items()]

    def conflict(self) -> list[str]:
        """For an empty table: rules that together leave no row, and of which none can be spared."""
        spared: list[str] = []
        for name in self._names:
            try:
                if all(self._solver.check([case.legal]).unsat for case in self._without(*spared, name)):
                    spared.append(name)
            except Unsupported:
                continue
        return [name for name in self._names if name not in spared]

    @cached_property
    def _seen_broken(self) -> set[frozenset[str]]:
        """Sets of rules that alone keep out a neighbour of the rows. Running a few of those saves most queries."""
        if (run := self._listing.definition.trial) is None:
            return set()
        trials = map(run, neighbours(self._listing, _ROWS_SAMPLED))
        return {frozenset(breach.rule for breach in trial.breaches) for trial in trials if trial.columns is not None}

    def _role(self, name: str, idle: bool | None) -> Role:
        if idle is False:
            return Role(name, idle, gain=self._gain(name))
        role = Role(name, idle, self._fires(name))
        if idle:
            others = [other for other in self._names if other != name and self._idle(name, other) is False]
            role.covered_by = {other: self._gain(name, other) for other in others}
        return role

    def _without(self, *names: str) -> list[TableCase]:
        if (key := frozenset(names)) not in self._cases:
            self._cases[key] = cases_of(self._listing.definition, key)
        return self._cases[key]

    def _pairs(self, name: str, gone: Sequence[str]) -> Iterator[tuple[TableCase, TableCase]]:
        """Each case before and after `name` is deleted, when the rules in `gone` already are."""
        return zip(self._without(*gone), self._without(*gone, name), strict=True)

    def _idle(self, name: str, *gone: str) -> bool | None:
        def changes() -> Iterator[bool | None]:
            for before, after in self._pairs(name, gone):
                yield self._exists(after, t.and_(after.legal, t.not_(before.legal)))
                problem = Problem(_new_failures(before, after), t.TRUE, after.assumptions)
                verdict = decide(problem, self._solver, shrink=False).verdict
                yield None if verdict is Verdict.UNKNOWN else verdict is Verdict.REFUTED

        if frozenset([name, *gone]) in self._seen_broken:
            return False
        try:
            matters = _some(changes())
        except Unsupported:
            return None
        return None if matters is None else not matters

    def _fires(self, name: str) -> bool | None:
        cases = self._listing.cases
        return _some(self._exists(case, t.or_(*[r.fires for r in case.rules if r.name == name])) for case in cases)

    def _exists(self, case: TableCase, condition: t.Term) -> bool | None:
        try:
            return None if find_all(variables(case), condition, self._solver, limit=0).gap else False
        except TooMany:
            return True

    def _gain(self, name: str, *gone: str) -> Gain:
        gain, settings = Gain(), self._solver.settings
        quick_solver = Solver(
            replace(settings, budget=settings.budget // _COUNTING_SHARE), f"{self._solver.name}-count"
        )
        points: list[tuple[TableCase, Point]] = []
        for before, after in self._pairs(name, gone):
            failed = decide(smallest_first(after, _new_failures(before, after)), self._solver, shrink=False)
            if failed.verdict is Verdict.REFUTED and failed.obligation:
                gain.failure = gain.failure or failed.obligation.message
            if not gain.exact:
                continue
            added = t.and_(sound_rows(after), t.not_(before.legal))
            try:
                seed = self._solver.check([added], effort=1 / _COUNTING_SHARE)
                found = find_all(
                    variables(after), added, quick_solver, MAX_COUNTED - len(points), seed.model if seed.sat else None
                )
            except TooMany as excess:
                smallest = decide(smallest_first(after, [Obligation(added, name)]), self._solver).model
                example = tuple(smallest[v] for v in variables(after)) if smallest else excess.example
                gain.rows, gain.exact = MAX_COUNTED + 1, False
                points.append((after, example))
            else:
                points += [(after, point) for point in found.points]
                gain.rows, gain.exact = len(points), not found.gap
        if points:
            gain.example = inputs_at(*min(points, key=lambda pair: rank(*pair)))
        return gain


def name_conflict(listing: TableListing, solver: Solver) -> None:
    """Has an empty table's result say why it is."""
    if listing.result.verdict is Verdict.VACUOUS:
        names = Analysis(listing, solver).conflict()
        lead = "these rules conflict" if len(names) > 1 else "no input passes this rule"
        cause = f"{lead}: {', '.join(map(repr, names))}" if names else "no input meets the assumptions and is accepted"
        listing.result.reason = f"the table is empty: {cause}"


def _new_failures(before: TableCase, after: TableCase) -> list[Obligation]:
    """What is not supported stays in, new or not, since any rule might matter beyond it."""
    old = dict.fromkeys(each.violated for each in before.obligations if each.conclusive)
    was_fine = t.not_(t.or_(*old))
    return [replace(o, violated=t.and_(o.violated, was_fine)) for o in after.obligations if o.violated not in old]


def _some(answers: Iterable[bool | None]) -> bool | None:
    """`any`, where None stands for not known."""
    known = True
    for answer in answers:
        if answer:
            return True
        known = known and answer is not None
    return False if known else None
