"""What an earlier run found, so that only new failures count. A baseline is that run's JSON report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from laneproof.errors import InputError
from laneproof.reports.as_json import SCHEMA
from laneproof.reports.store import read_json
from laneproof.results import Grid, Report, Result, Verdict

_ROWS_SHOWN = 200


class Entry(NamedTuple):
    verdict: Verdict
    cause: str = ""

    def __str__(self) -> str:
        return f"{self.verdict} ({self.cause})" if self.cause else str(self.verdict)


Baseline = Mapping[str, Entry]
"""By the name of a global, a function or a suite's sample."""


def entries_of(report: Report) -> Baseline:
    return _entries(report.fields.get("samples", [{"name": r.name, "verdict": r.verdict} for r in report.results]))


def read_baseline(path: Path) -> Baseline:
    document = read_json(path)
    try:
        if document["schema"] != SCHEMA:
            raise InputError(f"{path} has schema {document['schema']!r}, but this version reads schema {SCHEMA}")
        return _entries(document.get("samples", document["results"]))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path} is not the output of an earlier `laneproof audit --format json`") from None


def _entries(rows: list[dict[str, Any]]) -> Baseline:
    return {str(row["name"]): Entry(Verdict(row["verdict"]), str(row.get("cause", ""))) for row in rows}


def is_old(baseline: Baseline, name: str, now: Entry) -> bool:
    """The same verdict as before; or, for a sample that was not tried then, a cause that was seen."""
    if name in baseline:
        return baseline[name].verdict is now.verdict
    return bool(now.cause) and now in baseline.values()


def excuse(result: Result) -> None:
    """Keeps a result that is no worse than before out of the exit status."""
    if result.verdict is Verdict.REFUTED:
        result.expected = Verdict.REFUTED
    elif not result.verdict.passed:
        result.advisory = True


def add_changes(report: Report, baseline: Baseline, before: str, after: str) -> None:
    now = entries_of(report)
    changed = [name for name in now if name in baseline and baseline[name].verdict is not now[name].verdict]
    report.fields["changes"] = [{"name": n, "before": baseline[n].verdict, "after": now[n].verdict} for n in changed]
    if changed:
        rows = [[name, str(baseline[name]), str(now[name])] for name in changed[:_ROWS_SHOWN]]
        report.tables.append(Grid(["what changed", before, after], rows))
    repaired = sum(now[name].verdict.passed for name in changed)
    broken = sum(now[name].verdict is Verdict.REFUTED for name in changed)
    report.notes.append(f"since {before}: {len(changed)} changed, of which {repaired} now pass and {broken} now fail")
