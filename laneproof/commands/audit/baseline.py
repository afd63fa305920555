"""What an earlier run found, so that only new failures count. A baseline is that run's JSON report."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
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

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "Key":
        return cls(str(row["name"]), str(row.get("file", row.get("group", ""))), str(row.get("configuration", "")))

    def __str__(self) -> str:
        return f"{self.file}: {self.name}" if self.file else self.name


def record(keyed: Sequence[tuple[Key, Result]], report: Report) -> None:
    """Adds what a later run needs in order to take this report as its baseline."""
    configurations, failures = (report.fields.setdefault(name, []) for name in ("configurations", "failures"))
    for key, result in keyed:
        if key.configuration:
            configurations.append(key._asdict() | BaselineEntry.of(result)._asdict())
        if result.counterexample:
            origin = {name: value for name, value in result.counterexample.origin.items() if name != "values"}
            failures.append(key._asdict() | {"origin": origin})


@dataclass(frozen=True)
class Baseline:
    entries: Mapping[Key, BaselineEntry] = field(default_factory=dict)
    failures: Mapping[Key, Mapping[str, Any]] = field(default_factory=dict)
    """For each refuted item of a file, its IR and the wrong output, as a counterexample's `origin` holds them."""
    excuses_unknown: bool = False
    """A saved report is what the user has accepted. Between two compilers, two unknowns may hide a regression."""
    causes: Collection[str] = ()
    """Those of the variants that failed."""

    @classmethod
    def of(cls, report: Report) -> "Baseline":
        results = [{"name": each.name, "group": each.group, "verdict": each.verdict} for each in report.all_results]
        return cls._from_json(report.fields | {"results": results})

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        document = read_json(path)
        try:
            if document["schema"] != SCHEMA:
                raise InputError(f"{path} has schema {document['schema']!r}, but this version reads schema {SCHEMA}")
            return replace(cls._from_json(document), excuses_unknown=True)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"{path} is not the output of an earlier `laneproof audit --format json`") from None

    @classmethod
    def _from_json(cls, document: dict[str, Any]) -> "Baseline":
        rows = [*document.get("samples", document["results"]), *document.get("configurations", ())]
        entries = {Key.of(row): BaselineEntry(Verdict(row["verdict"]), str(row.get("cause", ""))) for row in rows}
        failures = {Key.of(row): dict(row["origin"]) for row in document.get("failures", ())}
        return cls(entries, failures, causes={str(row["cause"]) for row in document.get("causes", ())})

    @cached_property
    def configurations(self) -> set[tuple[str, str]]:
        """Each after its file."""
        return {(key.file, key.configuration) for key in self.entries if key.configuration}

    def has_sample(self, name: str, now: BaselineEntry) -> bool:
        """A cause that was seen, on a sample that had the same verdict or was not tried."""
        before = self.entries.get(Key(name), now)
        return before.verdict is now.verdict and (not before.cause or now in self.entries.values())

    def has(self, key: Key, now: BaselineEntry) -> bool:
        """Whether an item of a file had the same verdict and kind of failure, in the same configuration."""
        if not self.configurations:  # as in a report from before RUN lines counted
            key = key._replace(configuration="")
        before = self.entries.get(key)
        return before is not None and before.verdict is now.verdict and before.cause in ("", now.cause)

    def excuse(self, result: Result) -> None:
        """Keeps a result that is no worse than before out of the exit status."""
        if result.verdict is Verdict.REFUTED:
            result.expected = Verdict.REFUTED
        elif result.verdict is Verdict.VACUOUS or (result.verdict is Verdict.UNKNOWN and self.excuses_unknown):
            result.advisory = True

    def add_changes(self, report: Report, before: str, after: str) -> None:
        then, now = self.entries, Baseline.of(report).entries
        changed = [key for key in now if not key.configuration and key in then]
        changed = [key for key in changed if then[key].verdict is not now[key].verdict]
        report.fields["changes"] = [
            {"name": str(key), "before": then[key].verdict, "after": now[key].verdict} for key in changed
        ]
        if changed:
            rows = [[str(key), str(then[key]), str(now[key])] for key in changed[:_ROWS_SHOWN]]
            report.tables.append(Grid(["what changed", before, after], rows))
        repaired = sum(now[name].verdict.passed for name in changed)
        broken = sum(now[name].verdict is Verdict.REFUTED for name in changed)
        report.notes.append(
            f"since {before}: {len(changed)} changed, of which {repaired} now pass and {broken} now fail"
        )
        if undecided := [each for each in report.all_results if each.advisory and each.verdict is Verdict.UNKNOWN]:
            names = ", ".join(str(Key(each.name, each.group)) for each in undecided)
            report.notes.append(f"unknown as in {before}, so a regression in these would not show: {names}")
