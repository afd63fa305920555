"""A definition's rows, in order, and the verdict on them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from laneproof.commands.table.definition import (
    Cell,
    FixedCell,
    Row,
    Rule,
    SymbolicCell,
    TableCase,
    TableDefinition,
    Value,
)
from laneproof.commands.table.points import Point, model_at
from laneproof.commands.table.search import TooMany, find_all
from laneproof.commands.table.where import Where
from laneproof.reports.wording import cell_text
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import floats
from laneproof.support.errors import Unsupported
from laneproof.support.results import NarrowingKind, Result, Verdict
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.verdict import Outcome, combine, decide_case, narrowed

ROW_LIMIT = 100_000


@dataclass
class TableListing:
    definition: TableDefinition
    cases: list[TableCase]
    rows: list[Row]
    """Parameters, then derived columns. None are kept past the row limit."""
    result: Result

    @property
    def parameters(self) -> list[str]:
        return list(self.cases[0].parameters) if self.cases else []

    @property
    def columns(self) -> list[str]:
        derived: list[Iterable[str]] = [*self.rows, *[case.columns for case in self.cases]]
        return list(dict.fromkeys([*self.parameters, *[name for names in derived for name in names]]))

    @property
    def rules(self) -> list[Rule]:
        """Each name once, in source order; files come in the order in which they were reached."""
        rules = [*[rule for case in self.cases for rule in case.rules], *self.definition.rules]
        files = list(dict.fromkeys(rule.location.file for rule in rules if rule.location))
        rules.sort(key=lambda rule: (files.index(rule.location.file), rule.location.line) if rule.location else (0, 0))
        first: dict[str, Rule] = {}
        for rule in rules:
            first.setdefault(rule.name, rule)
        return list(first.values())


def list_rows(
    definition: TableDefinition, solver: Solver, limit: int = ROW_LIMIT, where: Where | None = None
) -> TableListing:
    cases = cases_of(definition)
    checked = [(case, _check(case, solver)) for case in cases]
    rows, complete = _enumerate(definition, checked, solver, limit, None)
    if rows is None and where:
        rows, complete = _enumerate(definition, checked, solver, limit, where)
    if definition.confirm and rows:
        definition.confirm(rows)
    outcome = combine([*[outcome for _, outcome in checked], *complete])
    listing = TableListing(definition, cases, rows or [], _result(definition, checked, outcome))
    if where:
        listing.rows = where.select(listing.rows, listing.columns)
    if outcome.verdict.passed:
        count = counted(len(listing.rows), "row") + (f" where {where.text}" if where else "")
        listing.result.notes.append(f"{count}; none is missing, and no input fails")
    if len(listing.columns) > (bare := len(listing.parameters)) and any(len(row) == bare for row in listing.rows):
        listing.result.notes.append(
            "some rows have no derived columns: returning None refuses nothing, only rule() does"
        )
    return listing


def _enumerate(
    definition: TableDefinition,
    checked: list[tuple[TableCase, Outcome]],
    solver: Solver,
    limit: int,
    where: Where | None,
) -> tuple[list[Row] | None, list[Outcome]]:
    """The rows, or None if there are too many, and each reason why some may be missing."""
    points: list[tuple[TableCase, Point]] = []
    gaps = []
    for case, outcome in checked:
        if outcome.verdict is Verdict.VACUOUS:
            continue
        legal = t.and_(
            case.legal if outcome.verdict.passed else sound_rows(case), where.term(case, solver) if where else t.TRUE
        )
        seed = outcome.model if outcome.model and outcome.model[legal] else None
        try:
            found = find_all(variables(case), legal, solver, limit - len(points), seed)
        except TooMany:
            reason = f"more than {limit:,} rows, so none is listed: narrow it with --where, or raise --max-rows"
            return None, [Outcome(Verdict.UNKNOWN, reason)]
        points += [(case, point) for point in found.points]
        if found.gap:
            reason = f"the enumeration was cut short, so rows may be missing: {found.gap}"
            gaps.append(Outcome(Verdict.UNKNOWN, reason))
    return [_row(definition, case, point) for case, point in sorted(points, key=lambda pair: rank(*pair))], gaps


def cases_of(definition: TableDefinition, without: Iterable[str] = ()) -> list[TableCase]:
    return [_closed(case) for case in definition.cases(frozenset(without))]


def variables(case: TableCase) -> list[t.Term]:
    return [cell.term for cell in case.parameters.values() if isinstance(cell, SymbolicCell)]


def sound_rows(case: TableCase) -> t.Term:
    """True on the inputs that are accepted and fail no check."""
    return t.and_(case.legal, *_pinned(case, [t.not_(obligation.violated) for obligation in case.obligations]))


def inputs_at(case: TableCase, point: Point) -> Row:
    return dict(zip(case.parameters, _each(case, point, lambda cell: cell.value, SymbolicCell.value), strict=True))


def rank(case: TableCase, point: Point) -> list[tuple[int, int]]:
    """Rows are sorted by this: cases as listed, other numbers ascending."""
    return _each(case, point, lambda cell: (cell.place, 0), lambda cell, raw: (0, cell.rank(raw)))


def smallest_first(case: TableCase, obligations: Sequence[Obligation], reached: t.Term = t.TRUE) -> Problem:
    keys = [_size(cell) for cell in case.parameters.values() if isinstance(cell, SymbolicCell)]
    return Problem(list(obligations), reached, case.assumptions, lambda best: [keys])


def _each(
    case: TableCase, point: Point, fixed: Callable[[FixedCell], Any], symbolic: Callable[[SymbolicCell, int], Any]
) -> list[Any]:
    raw = iter(point)
    return [
        fixed(cell) if isinstance(cell, FixedCell) else symbolic(cell, next(raw)) for cell in case.parameters.values()
    ]


def _size(cell: SymbolicCell) -> t.Term:
    if cell.format:
        return t.concat(*floats.simplicity(cell.format, cell.term))
    if cell.term.sort == t.BOOL:
        return t.ite(cell.term, t.const(1, 1), t.const(0, 1))
    return t.distance_from_zero(cell.term) if cell.signed or cell.term.sort == t.INT else cell.term


def _closed(case: TableCase) -> TableCase:
    """The case in terms of its parameters alone, with the obligation that nothing else matters."""
    cells = {name: cell for name, cell in case.columns.items() if isinstance(cell, SymbolicCell)}
    terms = [case.legal, *[cell.term for cell in cells.values()]]
    pinned = _pinned(case, terms)
    if pinned == terms:
        return case
    differs = t.and_(t.or_(case.legal, pinned[0]), t.or_(*map(t.ne, terms, pinned)))
    stray = Obligation(differs, "the answer depends on something besides the parameters", conclusive=False)
    columns = {name: replace(cell, term=term) for (name, cell), term in zip(cells.items(), pinned[1:], strict=True)}
    return replace(case, legal=pinned[0], columns=case.columns | columns, obligations=[*case.obligations, stray])


def _pinned(case: TableCase, terms: list[t.Term]) -> list[t.Term]:
    """With one fixed value for each unknown that is not a parameter, such as uninitialised padding."""
    own, least = set(variables(case)), t.Model()
    strays = [term for term in t.walk(terms) if term.op in ("var", "apply") and term not in own]
    return t.substitute(terms, {stray: t.const(least.leaf(stray, []), stray.sort) for stray in strays})


def _check(case: TableCase, solver: Solver) -> Outcome:
    """That no input fails, and that some input is a row."""
    problem = smallest_first(case, case.obligations, case.legal)
    return decide_case(replace(problem, narrowings=dict.fromkeys(case.narrowings), widened=case.widened), solver)


def _row(definition: TableDefinition, case: TableCase, point: Point) -> Row:
    inputs = inputs_at(case, point)
    if definition.trial is None:
        model = model_at(variables(case), point)
        return inputs | {name: _value(cell, model) for name, cell in case.columns.items()}
    trial = definition.trial(inputs)
    if trial.breaches or trial.columns is None:
        why = trial.stopped or f"it breaks {trial.breaches[0].rule!r}"
        raise Unsupported(f"the row {spelled(inputs)} does not replay: {why}")
    return inputs | trial.columns


def _value(cell: Cell, model: t.Model) -> Value:
    return cell.value if isinstance(cell, FixedCell) else cell.value(model[cell.term])


def _result(definition: TableDefinition, checked: list[tuple[TableCase, Outcome]], outcome: Outcome) -> Result:
    has_bound = any(narrowing.kind is NarrowingKind.SIZE for case, _ in checked for narrowing in case.narrowings)
    result = Result(
        definition.name,
        outcome.verdict,
        Verdict.BOUNDED if has_bound else Verdict.PROVED,
        definition.domain,
        assumptions=list(definition.assumptions),
        notes=list(definition.notes),
        location=definition.location,
        builds=list(definition.builds),
    )
    narrowed(outcome, definition.narrowings).record(result)
    failures = [(case, found) for case, found in checked if found.verdict is Verdict.REFUTED]
    if not failures:
        return result
    case, smallest = min(failures, key=lambda failure: _size_of_failure(*failure))
    assert smallest.obligation and smallest.model
    result.counterexample = definition.counterexample(case, smallest.obligation, smallest.model)
    result.counterexample.minimal = all(found.minimal for _, found in failures)
    return definition.replay(result)


def _size_of_failure(case: TableCase, failure: Outcome) -> list[tuple[int, int]]:
    assert failure.model
    cells = case.parameters.values()
    return [(cell.place, 0) if isinstance(cell, FixedCell) else (0, failure.model[_size(cell)]) for cell in cells]


def spelled(row: Row) -> str:
    """As `--why` takes it."""
    return ",".join(f"{name}={cell_text(value)}" for name, value in row.items())


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
