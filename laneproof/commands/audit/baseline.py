"""What an earlier run found, so that only new failures count. A baseline is that run's JSON report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from laneproof.reports.as_json import SCHEMA
from laneproof.reports.store import read_json
from laneproof.support.errors import InputError
from laneproof.support.results import Grid, Report, Result, Verdict

_ROWS_SHOWN = 200


class BaselineEntry(NamedTuple):
    verdict: Verdict
    cause: str = ""

    @classmethod
    def of(cls, result: Result) -> "BaselineEntry":
        """For a file's result, the cause is the kind of failure."""
        return cls(result.verdict, result.counterexample.origin["kind"] if result.counterexample else "")

    def __str__(self) -> str:
        return f"{self.verdict} ({self.cause})" if self.cause else str(self.verdict)


class Key(NamedTuple):
    name: str
    """Of a global, a function or a suite's sample."""
    file: str = ""
    """Empty where one file alone was audited."""
    configuration: str = ""
    """Empty for the result as a whole."""

    def __str__(self) -> str:
        return f"{self.file}: {self.name}" if self.file else self.name


Baseline = Mapping[Key, BaselineEntry]


def entries_of(report: Report) -> Baseline:
    results = [{"name": result.name, "group": result.group, "verdict": result.verdict} for result in report.results]
    return _entries(report.fields | {"results": results})


def read_baseline(path: Path) -> Baseline:
    document = read_json(path)
    try:
        if document["schema"] != SCHEMA:
            raise InputError(f"{path} has schema {document['schema']!r}, but this version reads schema {SCHEMA}")
        return _entries(document)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path} is not the output of an earlier `laneproof audit --format json`") from None


def _entries(document: dict[str, Any]) -> Baseline:
    entries = {}
    for row in [*document.get("samples", document["results"]), *document.get("configurations", ())]:
        key = Key(str(row["name"]), str(row.get("file", row.get("group", ""))), str(row.get("configuration", "")))
        entries[key] = BaselineEntry(Verdict(row["verdict"]), str(row.get("cause", "")))
    return entries


def is_old_sample(baseline: Baseline, name: str, now: BaselineEntry) -> bool:
    """A cause that was seen, on a sample that had the same verdict or was not tried."""
    before = baseline.get(Key(name), now)
    return before.verdict is now.verdict and (not before.cause or now in baseline.values())


def is_old(baseline: Baseline, key: Key, now: BaselineEntry) -> bool:
    """Whether an item of a file failed in the same way, in the same configuration."""
    if before := baseline.get(key):
        return before.verdict is now.verdict and before.cause in ("", now.cause)
    before = baseline.get(key._replace(configuration=""))
    if before is None or before.verdict is not now.verdict:
        return False
    return not any(other.configuration for other in baseline)  # as in a report from before RUN lines counted


def excuse(result: Result) -> None:
    """Keeps a result that is no worse than before out of the exit status. Two unknowns may hide a regression."""
    if result.verdict is Verdict.REFUTED:
        result.expected = Verdict.REFUTED
    elif result.verdict is Verdict.VACUOUS:
        result.advisory = True


def add_changes(report: Report, baseline: Baseline, before: str, after: str) -> None:
    now = entries_of(report)
    changed = [key for key in now if not key.configuration and key in baseline]
    changed = [key for key in changed if baseline[key].verdict is not now[key].verdict]
    report.fields["changes"] = [
        {"name": str(k), "before": baseline[k].verdict, "after": now[k].verdict} for k in changed
    ]
    if changed:
        rows = [[str(key), str(baseline[key]), str(now[key])] for key in changed[:_ROWS_SHOWN]]
        report.tables.append(Grid(["what changed", before, after], rows))
    repaired = sum(now[name].verdict.passed for name in changed)
    broken = sum(now[name].verdict is Verdict.REFUTED for name in changed)
    report.notes.append(f"since {before}: {len(changed)} changed, of which {repaired} now pass and {broken} now fail")
