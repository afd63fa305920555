"""Runs a suite's samples, makes each failure small, and gives one result for each cause."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from laneproof.commands.audit.baseline import Baseline, BaselineEntry
from laneproof.commands.audit.batches import BATCH, audit_items
from laneproof.commands.audit.compilers import Llc, Tool
from laneproof.commands.audit.extension import Sample, Suite, Symptom
from laneproof.ir.excerpts import Excerpts, items_of, tidy
from laneproof.ir.module import Module
from laneproof.support.errors import InputError
from laneproof.support.results import Grid, Report, Result, Verdict
from laneproof.support.settings import Settings

_OWN_NAME = re.compile(r"@(?!llvm\.)[\w.$]+")
_CANDIDATES = 4  # smaller samples that are tried at once
_SAMPLE_SHARE, _CANDIDATE_SHARE = 10, 200  # what fraction of the budget each gets, so that none holds up the rest
_EXAMPLES = 5
_KINDS = {Verdict.REFUTED: "new", Verdict.UNKNOWN: "undecided", Verdict.BOUNDED: "bounded"}


@dataclass(frozen=True)
class Selection:
    seed: int = 0
    count: int | None = None
    shard: tuple[int, int] = (1, 1)
    """Which share of the samples, out of how many."""


@dataclass
class _Group:
    smallest: Sample
    names: list[str] = field(default_factory=list)
    is_known: bool = False


class SuiteRun:
    def __init__(
        self,
        suite: Suite,
        tool: Tool,
        settings: Settings,
        baseline: Baseline,
        tool_for: Callable[[str], Tool] | None = None,
    ) -> None:
        """`tool_for` gives the tool for a sample's cpu."""
        self._tool_for = tool_for or (lambda _: tool)
        self._used: dict[str, None] = {}
        self.suite, self.tool, self.settings, self.baseline = suite, tool, settings, baseline
        self._version = tool.version if isinstance(tool, Llc) else None
        self._groups: dict[tuple[BaselineEntry, bool], _Group] = {}
        self._entries: dict[str, BaselineEntry] = {}

    def report(self, selection: Selection) -> Report:
        part, parts = selection.shard
        samples = islice(self.suite.samples(selection.seed), part - 1, selection.count or self.suite.count, parts)
        while batch := list(islice(samples, BATCH)):
            for cpu in dict.fromkeys(sample.cpu for sample in batch):
                alike = [sample for sample in batch if sample.cpu == cpu]
                self._used[str(self._tool_for(cpu))] = None
                for sample, result in zip(alike, self._audit(alike, _SAMPLE_SHARE), strict=True):
                    self._file(sample, result)
            if sys.stderr.isatty():
                print(f"{len(self._entries)} samples so far", file=sys.stderr)
        if not self._entries:
            raise InputError(f"shard {part} of {parts} has no samples")
        ranked = sorted(self._groups.items(), key=lambda pair: (pair[0][1], pair[1].is_known, pair[0][0].cause))
        results = [self._result(entry, old, group) for (entry, old), group in ranked]
        counts = {verdict: [e.verdict for e in self._entries.values()].count(verdict) for verdict in Verdict}
        if counts[Verdict.PROVED] or not results:
            domain = f"{counts[Verdict.PROVED]} samples, each for every input, with {' or '.join(self._used)}"
            verdict = Verdict.PROVED if counts[Verdict.PROVED] else Verdict.VACUOUS
            results.append(Result("all other samples", verdict, domain=domain))
        rows = [[r.name, r.kind, len(group.names)] for r, (_, group) in zip(results, ranked, strict=False)]
        tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items() if count)
        listed = [
            {"name": n, "verdict": e.verdict} | ({"cause": e.cause} if e.cause else {})
            for n, e in self._entries.items()
        ]
        return Report(
            results,
            title=f"{self.suite.name}: {self.suite.domain}",
            tables=[Grid(["cause", "status", "samples"], rows)] if rows else [],
            notes=[f"{len(self._entries)} samples: {tally}"],
            fields={"samples": listed},
        )

    def _audit(self, samples: Sequence[Sample], share: int, *, brief: bool = True) -> Iterator[Result]:
        module = Module(joined(samples), samples[0].name if len(samples) == 1 else self.suite.name)
        if len(items := items_of(module)) != len(samples):
            raise InputError(f"each sample of the suite {self.suite.name} must define one global or function")
        settings = replace(self.settings, budget=max(self.settings.budget // share, 1))
        return audit_items(Excerpts(module), items, self._tool_for(samples[0].cpu), settings, brief=brief)

    def _file(self, sample: Sample, result: Result) -> None:
        name, cause, known = sample.name, "", None
        if result.counterexample:
            sample, result = self._reduce(sample, result)
            assert result.counterexample is not None
            origin = result.counterexample.origin
            symptom = Symptom(sample, self._version, origin["kind"], result.counterexample.message, origin["output"])
            known = self.suite.diagnose(symptom) if isinstance(self.tool, Llc) else None
            cause = known or f"new: {_signature(symptom)}"
        elif result.verdict is Verdict.BOUNDED:
            cause = f"bounded: {_general(result.narrowings[0].text)}"
        elif result.verdict is Verdict.UNKNOWN:
            cause = f"undecided: {_general(result.reason.removeprefix('could not rule out: '))}"
        entry = self._entries[name] = BaselineEntry(result.verdict, cause)
        if cause:
            key = entry, self.baseline.has_sample(name, entry)
            group = self._groups.setdefault(key, _Group(sample, is_known=known is not None))
            group.names.append(name)
            group.smallest = min(group.smallest, sample, key=lambda each: len(each.ir))

    def _reduce(self, sample: Sample, result: Result) -> tuple[Sample, Result]:
        """Takes the first smaller sample that fails in the same way, until there is none."""
        candidates = iter(sample.smaller())
        while batch := list(islice(candidates, _CANDIDATES)):
            for candidate, outcome in zip(batch, self._audit(batch, _CANDIDATE_SHARE), strict=True):
                if _way(outcome) == _way(result):
                    sample, result, candidates = candidate, outcome, iter(candidate.smaller())
                    break
        return sample, result

    def _result(self, entry: BaselineEntry, old: bool, group: _Group) -> Result:
        [result] = self._audit([group.smallest], _SAMPLE_SHARE, brief=False)
        if result.verdict is not entry.verdict:
            reason = f"it was {entry.verdict} in a batch, but {result.verdict} alone"
            result = Result("", Verdict.UNKNOWN, reason=reason)
        is_partly_old = not old and (entry, True) in self._groups
        result.name = f"{entry.cause} (not in the baseline)" if is_partly_old else entry.cause
        result.kind = "known defect" if group.is_known else _KINDS[entry.verdict]
        listed = ", ".join(group.names[:_EXAMPLES]) + (", ..." if len(group.names) > _EXAMPLES else "")
        result.notes = [f"{result.kind}, in {len(group.names)} of the samples: {listed}"]
        if group.smallest.cpu:
            result.notes.append(f"with {self._tool_for(group.smallest.cpu)}:")
        if "define" in group.smallest.ir and BaselineEntry.of(result).cause != "crash":
            result.notes += tidy(group.smallest.ir).splitlines()
        if old or (group.is_known and not self.baseline.entries):  # a known defect can be a regression
            self.baseline.excuse(result)
        return result


def joined(samples: Sequence[Sample]) -> str:
    """As one file, in which each has names of its own."""
    lines: list[str] = []
    declared: set[str] = set()
    for n, sample in enumerate(samples):
        for line in (_OWN_NAME.sub(rf"\g<0>_{n}", sample.ir) if len(samples) > 1 else sample.ir).split("\n"):
            if line not in declared:
                lines.append(line)
            if line.startswith("declare"):
                declared.add(line)
    return "\n".join(lines)


def _way(result: Result) -> str | None:
    """Whether it is wrong code or a crash, and which crash."""
    if result.counterexample is None:
        return None
    return _general(result.counterexample.message) if result.counterexample.origin["kind"] == "crash" else "wrong code"


def _general(message: str) -> str:
    """A message without what differs from one sample to the next."""
    return re.sub(r"\d+", "N", re.sub(r"\s*\([^()]*\)| at \S+$|%\w+|(?<=Cannot select).*", "", message))[:120]


def _signature(symptom: Symptom) -> str:
    if symptom.kind == "crash":
        return _general(symptom.message.partition(" crashes with ")[2])
    operations = re.findall(r"= (?:call [^@]*@llvm\.)?([a-z]+)|\b(store) ", symptom.sample.ir)
    return " ".join([f"wrong {symptom.kind}", *sorted({"".join(found) for found in operations})])
