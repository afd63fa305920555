"""Puts a listing, and the answers to the options, into a report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any, TypeGuard

from laneproof.commands.table.definition import FloatValue, Row, Value
from laneproof.commands.table.listing import TableListing, counted, spelled
from laneproof.commands.table.rules import MAX_COUNTED, Gain, Role
from laneproof.commands.table.why import explain
from laneproof.support.errors import InputError
from laneproof.support.results import Grid, Report, Verdict


def rows_grid(listing: TableListing) -> Grid:
    return Grid(listing.columns, _cells(listing.rows, listing.columns), listing.definition.name)


def add_table(report: Report, listing: TableListing, idleness: dict[str, bool | None]) -> None:
    grid = rows_grid(listing)
    undecided = [name for name, idle in idleness.items() if idle is None]
    report.fields["table"] = {
        "name": listing.definition.name,
        "columns": grid.columns,
        "rows": grid.rows,
        "idle_rules": [name for name, idle in idleness.items() if idle],
        **({"undecided_rules": undecided} if undecided else {}),
    }


def add_rules(report: Report, listing: TableListing, roles: Sequence[Role]) -> None:
    rows = [[role.rule, _rows_text(role), spelled(role.gain.example or {}), _role_text(role)] for role in roles]
    report.tables.append(Grid(["rule", "rows added without it", "such as", "role"], rows, "Rules"))
    covers = [
        [role.rule, other, _kept_out(gain), spelled(gain.example or {})]
        for role in roles
        for other, gain in role.covered_by.items()
    ]
    if covers:
        columns = ["idle rule", "is needed without", "and then keeps out", "such as"]
        report.tables.append(Grid(columns, covers, "Redundant only while another rule stands"))
    report.fields["rules"] = [_role_fields(role) for role in roles]
    if listing.result.verdict.passed:
        _add_maxima(report, listing)


def _add_maxima(report: Report, listing: TableListing) -> None:
    maxima = {}
    for column in listing.columns[len(listing.parameters) :]:
        numbers = [(value, row) for row in listing.rows if _is_number(value := row.get(column))]
        if numbers:
            most, row = max(numbers, key=lambda pair: float(pair[0]) if isinstance(pair[0], FloatValue) else pair[0])
            maxima[column] = (most, {name: row[name] for name in listing.parameters})
    report.fields["maxima"] = {column: {"value": most, "at": at} for column, (most, at) in maxima.items()}
    if maxima:
        rows = [[column, most, spelled(at)] for column, (most, at) in maxima.items()]
        title = f"Maxima, {listing.result.verdict}: no row is missing"
        report.tables.append(Grid(["column", "maximum", "first reached at"], rows, title))


def _is_number(value: Value) -> TypeGuard[float | FloatValue]:
    return not isnan(value) if isinstance(value, FloatValue) else type(value) in (int, float)


def _rows_text(role: Role) -> str:
    return "unknown" if role.idle is None else _count_text(role.gain)


def _count_text(gain: Gain) -> str:
    if gain.rows > MAX_COUNTED:
        return f"over {MAX_COUNTED:,}"
    if gain.exact:
        return f"{gain.rows:,}"
    return f"at least {gain.rows:,}" if gain.rows else "not counted"


def _role_text(role: Role) -> str:
    if role.idle is None:
        return "not decided; raise --budget"
    if not role.idle:
        return f"needed; without it an input fails: {role.gain.failure}" if role.gain.failure else "needed"
    return "idle: rejects nothing" if role.fires is False else "idle: others reject all that it does"


def _kept_out(gain: Gain) -> str:
    return _count_text(gain) if gain.rows or not gain.failure else f"a failure: {gain.failure}"


def _role_fields(role: Role) -> dict[str, Any]:
    return {
        "name": role.rule,
        "idle": role.idle,
        "rejects": role.fires,
        **_gain_fields(role.gain),
        "redundant_while": [{"name": other, **_gain_fields(gain)} for other, gain in role.covered_by.items()],
    }


def _gain_fields(gain: Gain) -> dict[str, Any]:
    return {"added": gain.rows, "exact": gain.exact, "example": gain.example, "failure": gain.failure or None}


def add_why(report: Report, listing: TableListing, text: str) -> None:
    answer = explain(listing, text)
    breaches = [[b.rule, b.numbers(), str(b.location or "")] for b in answer.trial.breaches]
    report.fields["why"] = {
        "inputs": answer.inputs,
        "legal": answer.legal,
        "broken": [dict(zip(("rule", "numbers", "location"), breach, strict=True)) for breach in breaches],
        "stopped": answer.trial.stopped or None,
        "nearest": answer.nearest,
    }
    notes = listing.result.notes
    notes.append(f"{spelled(answer.inputs)} is {'legal' if answer.legal else 'refused'}")
    if answer.filled:
        notes.append(f"not given, so taken from the nearest row: {', '.join(answer.filled)}")
    if answer.trial.stopped:
        notes.append(f"later rules were not reached: {answer.trial.stopped}" if breaches else answer.trial.stopped)
    if breaches:
        report.tables.append(Grid(["rule", "condition", "at"], breaches, "Rules that it breaks"))
    if answer.nearest:
        columns = listing.columns
        differs = {(0, n) for n, name in enumerate(listing.parameters) if answer.nearest[name] != answer.inputs[name]}
        title = "Nearest legal row" if differs else "Its row"
        report.tables.append(Grid(columns, _cells([answer.nearest], columns), title, differs))


def add_difference(report: Report, old: TableListing, new: TableListing) -> None:
    report.results.append(old.result)
    if not all(side.result.verdict.passed or side.result.verdict is Verdict.VACUOUS for side in (old, new)):
        report.notes.append("the tables were not compared, since one of them fails or is incomplete")
        return
    difference = compare(old, new)
    columns = list(dict.fromkeys([*new.columns, *old.columns[len(old.parameters) :]]))
    labelled = [
        *[("gained", row) for row in difference.gained],
        *[("lost", row) for row in difference.lost],
        *[pair for was, now in difference.changed for pair in (("was", was), ("now", now))],
    ]
    rows = [[label, *map(row.get, columns)] for label, row in labelled]
    report.tables.append(Grid(["change", *columns], rows, f"Against {old.result.name}"))
    counts = f"{counted(len(difference.gained), 'row')} gained, {len(difference.lost):,} lost"
    report.notes.append(f"{counts}, {len(difference.changed):,} changed")
    report.fields["against"] = {
        "columns": columns,
        "gained": _cells(difference.gained, columns),
        "lost": _cells(difference.lost, columns),
        "changed": [dict(zip(("was", "now"), _cells(pair, columns), strict=True)) for pair in difference.changed],
    }


def _cells(rows: Iterable[Row], columns: Sequence[str]) -> list[list[Any]]:
    return [list(map(row.get, columns)) for row in rows]


@dataclass(frozen=True)
class Difference:
    gained: list[Row]
    lost: list[Row]
    changed: list[tuple[Row, Row]]
    """Old and new, where a derived column that both have differs."""


def compare(old: TableListing, new: TableListing) -> Difference:
    """Parameters are paired by name or, if they were renamed, by position. Rows use the new names."""
    if len(old.parameters) != len(new.parameters):
        raise InputError(
            f"the two tables have different parameters: ({', '.join(old.parameters)}) and ({', '.join(new.parameters)})"
        )
    was = [name for name in old.parameters if name not in new.parameters]
    renamed = dict(zip(was, [name for name in new.parameters if name not in old.parameters], strict=True))
    old_rows = [{renamed.get(name, name): value for name, value in row.items()} for row in old.rows]
    before, after = _by_inputs(old_rows, new.parameters), _by_inputs(new.rows, new.parameters)
    both = [(before[key], row) for key, row in after.items() if key in before]
    return Difference(
        gained=[row for key, row in after.items() if key not in before],
        lost=[row for key, row in before.items() if key not in after],
        changed=[(a, b) for a, b in both if any(a[name] != b[name] for name in a.keys() & b.keys())],
    )


def _by_inputs(rows: list[Row], parameters: list[str]) -> dict[tuple[Value, ...], Row]:
    return {tuple(row[name] for name in parameters): row for row in rows}
