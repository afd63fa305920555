"""Answers one call of `laneproof table`, in a worker process."""

import csv
import io
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from laneproof.commands.table import python, views
from laneproof.commands.table.boundary import refused_by_rule
from laneproof.commands.table.definition import FloatValue, TableDefinition
from laneproof.commands.table.extension import Publication
from laneproof.commands.table.listing import ROW_LIMIT, TableListing, list_rows
from laneproof.commands.table.rules import Analysis, name_conflict
from laneproof.commands.table.where import Where
from laneproof.lang.claims import Table
from laneproof.python import loader
from laneproof.python.loader import not_run, unbound
from laneproof.reports.wording import cell_text
from laneproof.smt.solver import Solver
from laneproof.support import behaviours
from laneproof.support.behaviours import collect
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Grid, Report, Result, Verdict
from laneproof.support.settings import Settings
from laneproof.verify.workers import Lost, in_workers


@dataclass(frozen=True)
class TableSource:
    name: str
    describe: Callable[[Solver], TableDefinition]
    table: Table[..., Any] | None = None
    """None for C++."""
    home: loader.Source | None = None
    fallback: Callable[[Solver], TableDefinition | None] = lambda _: None
    """Another description, to try if the first leaves the table undecided."""

    def active(self) -> AbstractContextManager[None]:
        """Surrounds whatever runs the table's code."""
        return self.home.active() if self.home else nullcontext()


def find(target: str, function: str | None, like: str | None = None) -> TableSource:
    """`like` is the name to prefer where `function` gives none: that of the table it will be compared with."""
    if not target.endswith(".py"):
        for home, table in _installed(first=target):
            if table.name == target and function in (None, target):
                return in_python(home, table)
        if target not in behaviours.installed():
            raise behaviours.no_such("table", target, [table.name for _, table in _installed(first=target)])
    home = loader.load(target)
    hidden = [mark for mark in unbound(vars(home.module)) if isinstance(mark, Table)]
    for table in hidden:
        if (function or like) in (None, table.name):
            skipped = not_run(table)
            raise InputError(f"{target} has the table {skipped.name}, and {skipped.reason}")
    return in_python(home, _chosen(behaviours.members(home.module, Table), target, function, like))


def in_python(home: loader.Source, table: Table[..., Any]) -> TableSource:
    return TableSource(table.name, partial(python.describe, table), table, home)


def _installed(first: str) -> Iterator[tuple[loader.Source, Table[..., Any]]]:
    """Behaviours are imported one by one, starting with those whose names begin like `first`."""
    for name in sorted(behaviours.installed(), key=lambda name: (name[:2] != first[:2], name[:1] != first[:1])):
        home = loader.load(name)
        yield from ((home, table) for table in behaviours.members(home.module, Table))


def _chosen(tables: list[Table[..., Any]], target: str, function: str | None, like: str | None) -> Table[..., Any]:
    named = {table.name: table for table in tables}
    if not named:
        raise InputError(f"{target} has no table: mark a function with @table")
    if function is not None and function not in named:
        raise behaviours.no_such(f"table in {target}", function, named)
    if (wanted := function or like) in named:
        return named[wanted]
    if len(named) > 1:
        raise InputError(f"{target} has several tables: choose one of {', '.join(named)} with --function")
    return tables[0]


@dataclass(frozen=True)
class TableRequest:
    source: TableSource
    form: str
    limit: int
    where: Where | None
    why: str | None
    rules: bool
    against: TableSource | None


def answer(request: TableRequest, settings: Settings) -> tuple[Report, str]:
    """The report and, for CSV and lit, the text that stands in for it."""
    name = request.source.name
    (answered,) = in_workers(lambda _: _answer(request, Solver(settings, name)), 1, settings)
    if not isinstance(answered, Lost):
        return answered
    nothing = {"name": name, "columns": [], "rows": [], "idle_rules": []}
    return Report([Result(name, Verdict.UNKNOWN, reason=answered.reason)], fields={"table": nothing}), ""


def prove_table(home: loader.Source, table: Table[..., Any], solver: Solver) -> Result:
    """All that `laneproof prove` says of a table."""
    return listing_of(in_python(home, table), solver).result


def listing_of(source: TableSource, solver: Solver, limit: int = ROW_LIMIT, where: Where | None = None) -> TableListing:
    started = time.monotonic()
    with source.active():
        listing = _decided_listing(source, solver, limit, where)
        name_conflict(listing, solver)
    listing.result.seconds = time.monotonic() - started
    if (example := listing.result.counterexample) and (home := source.home):
        place = {"file": home.path} if home.path else {"behaviour": home.name}
        example.origin = {"front_end": "tables", **place, "table": source.name}
    return listing


def _decided_listing(source: TableSource, solver: Solver, limit: int, where: Where | None) -> TableListing:
    def by_fallback() -> TableListing | None:
        with suppress(InputError, Unsupported):
            if not solver.out_of_time() and (definition := source.fallback(solver)):
                other = list_rows(definition, solver, limit, where)
                return other if other.result.verdict.passed or other.result.counterexample else None
        return None

    try:
        listing = list_rows(source.describe(solver), solver, limit, where)
    except Unsupported:
        if second := by_fallback():
            return second
        raise
    return (by_fallback() if listing.result.verdict is Verdict.UNKNOWN else None) or listing


def _answer(request: TableRequest, solver: Solver) -> tuple[Report, str]:
    publication = _with_lit(request.source) if request.form == "lit" else None
    listing = listing_of(request.source, solver, request.limit, request.where)
    report = Report([listing.result])
    with request.source.active():
        analysis = Analysis(listing, solver)
        if request.why is not None:
            views.add_why(report, listing, request.why)
        if request.rules:
            views.add_rules(report, listing, analysis.roles())
        if request.form == "json":
            views.add_table(report, listing, analysis.idleness)
    if request.against:
        views.add_difference(report, listing_of(request.against, solver, request.limit, request.where), listing)
    if request.why is None and not request.rules and not request.against:
        report.tables.append(views.rows_grid(listing))
    if publication and publication.lit and listing.rows and listing.result.verdict.passed:
        return report, publication.lit(listing.rows, refused_by_rule(listing))
    return report, _csv(report.tables[0]) if request.form == "csv" and report.tables else ""


def _with_lit(source: TableSource) -> Publication:
    offered = [publication for publication in collect(Publication, "publications") if publication.lit]
    for publication in offered:
        if publication.table is source.table:
            return publication
    raise InputError(f"--format lit is for these tables: {', '.join(each.table.name for each in offered)}")


def _csv(grid: Grid) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in [grid.columns, *grid.rows])
    return text.getvalue()


def _inert(value: object) -> str:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, FloatValue):
        return str(value["value"])
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else cell_text(value)
