"""Tries the variants of each file's items, reduces those that fail, and reports one for each cause."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from laneproof.commands.audit.baseline import Baseline, Key, record
from laneproof.commands.audit.causes import FailureFeatures, KnownDefect
from laneproof.commands.audit.compilers import Declined, Llc, LlvmBuild, Tool
from laneproof.commands.audit.configurations import RunConfiguration
from laneproof.commands.audit.regression import excuse_old_failures
from laneproof.commands.audit.vary.drafts import Draft, draft_of
from laneproof.commands.audit.vary.plan import Neighbour, Neighbourhood, Retarget
from laneproof.commands.audit.vary.reduction import smaller
from laneproof.commands.audit.vary.trials import LOST, Bench, IrTrial, hurried, run_trials, source_of
from laneproof.ir.excerpts import Excerpts, Item, item_named
from laneproof.ir.module import Function, Module
from laneproof.support.errors import Unsupported
from laneproof.support.results import Grid, Report, Result, Verdict
from laneproof.support.settings import Settings
from laneproof.targets.llc_flags import LlcFlags
from laneproof.targets.registry import DEFAULT_BACKEND, backend_of

ITEMS_AT_ONCE = 30
_CHECKS = 2400  # for so many items, of which pairs and triples get what the single edits leave
_MAX_SINGLES, _MIN_COMBINATIONS, _MAX_COMBINATIONS = 300, 10, 400  # for one item
_CANDIDATES, _MAX_CANDIDATES = 5, 150  # smaller drafts for one failure: in one round, and in all
_CAUSES_SHOWN, _CAUSES_LISTED = 2, 12
_MEAN_SECONDS = 0.02  # of CPU time for a variant
_PROGRESS_SECONDS = 10
_LOUD = ("crash", "syntax")


class Setup(NamedTuple):
    """One way in which a file is compiled."""

    excerpts: Excerpts
    configuration: RunConfiguration | None


class _Planned(NamedTuple):
    item: Item
    variant: Neighbour
    setup: Setup


@dataclass(eq=False)
class _Failure:
    planned: _Planned
    key: Key
    result: Result
    smallest: IrTrial
    features: FailureFeatures
    """Those of `smallest`."""
    is_reduced: bool = True

    @property
    def defect(self) -> KnownDefect | None:
        """Until it is reduced, a failure may only happen to look like a known one."""
        is_known = self.is_reduced and isinstance(self.smallest.bench.tool, Llc)
        return next(iter(self.features.known), None) if is_known else None

    @property
    def cause(self) -> str:
        return self.defect.name if self.defect else self.features.summary


@dataclass
class VariantSearch:
    """Gathers what it finds around the items of each file. `add_to` reports it."""

    compiler: LlvmBuild | Tool
    settings: Settings
    baseline: Baseline = field(default_factory=Baseline)
    older: LlvmBuild | None = None
    """It compiles only the variants that fail."""
    seed: int = 0
    count: int | None = None
    """Pairs and triples for each item."""

    def __post_init__(self) -> None:
        self._passed: list[Result] = []
        self._failures: list[_Failure] = []
        self._undecided: list[dict[str, str]] = []
        self._lost: list[Result] = []
        self._tally: Counter[str] = Counter()
        self._not_varied: list[str] = []
        self._benches: dict[tuple[Tool, Excerpts], Bench] = {}
        self._spoke = time.monotonic()

    def explore(self, items: Sequence[Item], setups: Sequence[Setup], group: str) -> None:
        for start in range(0, len(items) if setups else 0, ITEMS_AT_ONCE):
            planned = self._plan(items[start : start + ITEMS_AT_ONCE], setups)
            pairs = list(self._trials(planned))
            self._place, self._done, self._due = items[0].module.file, 0, len(pairs)
            results = run_trials([trial for _, trial in pairs], hurried(self.settings), advance=self._advance)
            failures = self._sort(pairs, results, group)
            self._reduce(failures)
            self._excuse(failures)
            self._failures += failures
        self._benches.clear()

    def _plan(self, items: Sequence[Item], setups: Sequence[Setup]) -> list[_Planned]:
        """Single edits are compiled in every way if the budget allows. Otherwise, like the rest, in each by turns."""
        stage = setups[0].configuration.stages[-1] if setups[0].configuration else None
        backend = backend_of(stage.triple) if isinstance(stage, LlcFlags) else DEFAULT_BACKEND
        retargets = [Retarget(level="0"), Retarget(level="3"), *[Retarget(cpu=cpu) for cpu in backend.nearby_cpus]]
        around, singles = [], []
        for item in items:
            try:
                draft = draft_of(item, backend.calling_convention(item) if isinstance(item, Function) else "")
                around.append((item, Neighbourhood(draft, retargets, backend.pointer_spaces)))
                own, left = around[-1][1].singles(_MAX_SINGLES)
            except Unsupported as refusal:
                self._not_varied.append(f"{item.name} ({refusal})")
                continue
            self._tally["left out"] += left
            singles += [(item, variant) for variant in own]
        if len(singles) * len(setups) <= _CHECKS:
            planned = [_Planned(item, variant, setup) for item, variant in singles for setup in setups]
        else:
            planned = [_Planned(item, variant, setups[n % len(setups)]) for n, (item, variant) in enumerate(singles)]
        share = (_CHECKS - len(planned)) // max(len(around), 1)
        count = self.count or min(max(share, _MIN_COMBINATIONS), _MAX_COMBINATIONS)
        for item, neighbourhood in around:
            combinations = neighbourhood.combinations(f"{self.seed} {item.name}", count)
            planned += [_Planned(item, variant, setups[n % len(setups)]) for n, variant in enumerate(combinations)]
        return planned

    def _trials(self, planned: Sequence[_Planned]) -> Iterator[tuple[_Planned, IrTrial]]:
        """The fewer the single edits, the more time each may take."""
        singles = sum(len(each.variant.labels) == 1 for each in planned)
        for each in planned:
            if bench := self._bench(self.compiler, each):
                share = max(_CHECKS / singles, 1) if len(each.variant.labels) == 1 else 1
                seconds = share * _MEAN_SECONDS * self.settings.budget / Settings.budget
                yield each, IrTrial(each.variant.draft, bench, family=each.item.name, seconds=seconds)

    def _bench(self, compiler: LlvmBuild | Tool, planned: _Planned) -> Bench | None:
        """None if the edit of the RUN line does not apply, or this compiler does not take it."""
        retarget, (excerpts, configuration) = planned.variant.retarget, planned.setup
        stage = configuration.stages[-1] if configuration else None
        if retarget != Retarget():
            if not isinstance(stage, LlcFlags):
                return None
            old, stage = stage, replace(stage, level=retarget.level or stage.level)
            stage = backend_of(stage.triple).with_cpu(stage, retarget.cpu) if retarget.cpu else stage
            if (stage.level, stage.cpu) == (old.level, old.cpu):
                return None
        try:
            tool = compiler if isinstance(compiler, Tool) or stage is None else compiler.tool(stage)
        except (Declined, Unsupported):
            return None
        assert isinstance(tool, Tool)
        return self._benches.setdefault((tool, excerpts), Bench(tool, excerpts))

    def _advance(self, count: int) -> None:
        """A terminal has the workers' own bar."""
        self._done += count
        if time.monotonic() - self._spoke > _PROGRESS_SECONDS and not sys.stderr.isatty():
            print(f"{self._place}: {self._done} of {self._due} variants", file=sys.stderr)
            self._spoke = time.monotonic()

    def _sort(self, pairs: Sequence[tuple[_Planned, IrTrial]], results: Sequence[Result], group: str) -> list[_Failure]:
        """A variant that is compiled in several ways passes only if it does in each."""
        by_name: dict[str, list[Result]] = defaultdict(list)
        failures = []
        for (planned, trial), result in zip(pairs, results, strict=True):
            result.name, result.group = planned.variant.name(planned.item.name), group
            result.location = planned.item.location
            by_name[result.name].append(result)
            if result.counterexample:
                key = Key(result.name, group, str(planned.setup.configuration or ""))
                failures.append(_Failure(planned, key, result, trial, _features(trial, result)))
        self._tally["compiled"] += len(results)
        for name, own in by_name.items():
            worst = min(
                own, key=lambda each: (not each.counterexample, each.kind != LOST, each.verdict is Verdict.PROVED)
            )
            if worst.kind == LOST:
                self._lost.append(replace(worst, kind=""))
            elif worst.kind == "rejected" or worst.verdict is Verdict.VACUOUS:
                self._tally["invalid"] += 1
            elif worst.verdict is Verdict.PROVED:
                self._passed.append(replace(worst, domain="every input", notes=[], location=None))
            elif not worst.counterexample:
                reason = worst.reason or "; ".join(each.text for each in worst.narrowings)
                self._undecided.append({"name": name, "file": group, "verdict": worst.verdict, "reason": reason})
        return failures

    def _reduce(self, failures: Sequence[_Failure]) -> None:
        """All at once, so that each round is one run of the compiler, and no draft is tried twice."""
        outcomes: dict[tuple[Bench, str], FailureFeatures | None] = {}
        waiting: dict[_Failure, Iterator[Draft]] = {each: smaller(each.smallest.draft) for each in failures}
        tried: dict[_Failure, set[str]] = {each: {each.smallest.symbol} for each in failures}
        while waiting:
            proposed = {
                each: list(islice(_untried(drafts, each.smallest.bench, tried[each]), _CANDIDATES))
                for each, drafts in waiting.items()
            }
            fresh = {
                (t.bench, t.symbol): t for own in proposed.values() for t in own if (t.bench, t.symbol) not in outcomes
            }
            for (key, trial), result in zip(
                fresh.items(), run_trials([*fresh.values()], hurried(self.settings), brief=True), strict=True
            ):
                outcomes[key] = _features(trial, result) if result.counterexample else None
            for failure, trials in proposed.items():
                for trial in trials:
                    tried[failure].add(trial.symbol)
                    if (features := outcomes[trial.bench, trial.symbol]) and _is_alike(features, failure.features):
                        failure.smallest, failure.features, waiting[failure] = trial, features, smaller(trial.draft)
                        break
                failure.is_reduced = not trials
                if not trials or len(tried[failure]) > _MAX_CANDIDATES:
                    del waiting[failure]

    def _excuse(self, failures: Sequence[_Failure]) -> None:
        """A failure counts unless it was there before, or is an open defect on a variant that did not pass before."""
        baseline = self._older_results(self.older, failures) if self.older else self.baseline
        compared = []
        for failure in failures:
            before = baseline.entries.get(failure.key) or baseline.entries.get(failure.key._replace(configuration=""))
            is_open = bool(failure.defect and failure.defect.is_open)
            if before and before.verdict.passed:
                failure.result.notes.append("it passed before")
            elif is_open or (before is None and failure.cause in baseline.causes):
                baseline.excuse(failure.result)
            else:
                compared.append((failure.key, failure.result))
        excuse_old_failures(compared, baseline, hurried(self.settings, 10))

    def _older_results(self, older: LlvmBuild, failures: Sequence[_Failure]) -> Baseline:
        benches = [(each, self._bench(older, each.planned)) for each in failures]
        trials = {each.key: IrTrial(each.planned.variant.draft, bench) for each, bench in benches if bench}
        report = Report([])
        record(list(zip(trials, run_trials([*trials.values()], hurried(self.settings, 10)), strict=True)), report)
        return Baseline.of(report)

    def add_to(self, report: Report) -> None:
        """Each variant that was decided is a result. A page shows only the first of each cause that counts."""
        record([(failure.key, failure.result) for failure in self._failures], report)
        by_name: dict[tuple[str, str], _Failure] = {}
        for failure in sorted(self._failures, key=_urgency):
            by_name.setdefault((failure.key.file, failure.key.name), failure)
        groups: dict[tuple[str, bool], list[_Failure]] = defaultdict(list)
        for failure in by_name.values():
            groups[failure.cause, bool(failure.result.exit_status)].append(failure)
        rows = []
        ranked = sorted(groups.items(), key=lambda pair: (_urgency(pair[1][0]), -len(pair[1])))
        for number, ((cause, counts), members) in enumerate(ranked):
            members.sort(key=lambda each: (len(each.planned.variant.labels), len(each.smallest.draft.text(""))))
            status = _status(members[0])
            results = [_named(each, status) for each in members]
            if counts:
                results[0] = self._shown(members[0], results[0], len(members))
            shown = int(counts and number < _CAUSES_SHOWN)
            report.results += results[:shown]
            report.unlisted += results[shown:]
            smallest = members[0].smallest._replace(name="f")
            rows.append({"cause": cause, "status": status, "counts": counts, "variants": [r.name for r in results]})
            rows[-1] |= {"compiler": str(smallest.bench.tool), "reduced": smallest.draft.text("f")}
        report.results += self._lost[:1]
        report.unlisted += [*self._lost[1:], *self._passed]
        report.fields |= {"causes": rows, "undecided_variants": self._undecided}
        report.fields["variants"] = {
            "compiled": self._tally["compiled"],
            "proved": len(self._passed),
            "refuted": len(by_name),
        }
        if rows:
            report.tables.append(_table(rows))
        report.notes += self._notes(len(by_name))

    def _shown(self, failure: _Failure, result: Result, count: int) -> Result:
        """With the counterexample of its reduced form, compiled alone and under its item's name."""
        item, trial = failure.planned.item, failure.smallest
        is_mentioned = f"@{item.name}" in source_of([trial])
        trial = trial._replace(name="" if is_mentioned else item.name)
        [alone] = run_trials([trial], hurried(self.settings, 10))
        if alone.counterexample is None:
            return result
        alone.counterexample.location = item.location
        text = trial.draft.text(trial.symbol).strip()
        others = f", as do {count - 1} more variants" if count > 1 else ""
        notes = [*result.notes, f"with {trial.bench.tool}, it reduces to this{others}:"]
        notes += [f"  {line}" for line in text.splitlines()] if text != alone.counterexample.shown else []
        return replace(result, counterexample=alone.counterexample, notes=notes)

    def _notes(self, refuted: int) -> Iterator[str]:
        counts = {"proved": len(self._passed), "refuted": refuted, "undecided": len(self._undecided)}
        counts |= {"lost": len(self._lost), "invalid or vacuous": self._tally["invalid"]}
        tally = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
        yield f"{sum(counts.values())} variants were tried{': ' if tally else ''}{tally}"
        if left := self._tally["left out"]:
            yield f"{left} single edits were left out, past the limit of {_MAX_SINGLES} for one function or global"
        if self._not_varied:
            yield f"not varied: {', '.join(self._not_varied[:3])}" + (", ..." if len(self._not_varied) > 3 else "")


def _features(trial: IrTrial, result: Result) -> FailureFeatures:
    assert result.counterexample is not None
    origin, tool = result.counterexample.origin, trial.bench.tool
    item = item_named(Module(origin["source"]), trial.symbol)
    assert item is not None
    return FailureFeatures.of(item, origin["kind"], tool.version if isinstance(tool, Llc) else None, origin["output"])


def _untried(drafts: Iterator[Draft], bench: Bench, tried: set[str]) -> Iterator[IrTrial]:
    return (trial for draft in drafts if (trial := IrTrial(draft, bench)).symbol not in tried)


def _is_alike(smaller: FailureFeatures, larger: FailureFeatures) -> bool:
    """A failure must not slip into another sort, or into a known defect that it did not show. That would hide it."""
    is_slip = smaller.known and not larger.known
    return not is_slip and all((smaller.kind == kind) == (larger.kind == kind) for kind in _LOUD)


def _urgency(failure: _Failure) -> tuple[bool, bool, bool]:
    """A crash or invalid assembly is noticed sooner or later, and wrong code may never be."""
    return not failure.result.exit_status, bool(failure.defect), failure.features.kind in _LOUD


def _status(failure: _Failure) -> str:
    if defect := failure.defect:
        return "known defect" if defect.is_open else f"known defect, fixed in LLVM {defect.llvm[1] + 1}"
    return "new" if failure.result.exit_status else "in the baseline"


def _named(failure: _Failure, status: str) -> Result:
    """The IR of the variant stands in for a lit test, which only the first of a cause has."""
    result, example = failure.result, failure.result.counterexample
    assert example is not None
    example = replace(example, files={}, location=failure.planned.item.location)
    return replace(result, counterexample=example, notes=[f"{status}: {failure.cause}", *result.notes])


def _table(rows: Sequence[dict[str, object]]) -> Grid:
    listed: list[list[object]] = [
        [str(row["cause"])[:60], row["status"], len(row["variants"])]  # type: ignore[arg-type]
        for row in rows[:_CAUSES_LISTED]
    ]
    if more := len(rows) - len(listed):
        listed.append([f"{more} more, which --format json lists", "", ""])
    wrong = {(n, 1) for n, row in enumerate(rows[:_CAUSES_LISTED]) if row["counts"]}
    return Grid(["why variants fail", "status", "variants"], listed, wrong=wrong)
