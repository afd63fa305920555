"""Audits a user's files, each in every configuration that its RUN lines give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

from laneproof.commands.audit.baseline import Baseline, BaselineEntry, Key, excuse, is_old
from laneproof.commands.audit.batches import audit_whole, check
from laneproof.commands.audit.compilers import CompilerOutput, Declined, LlvmBuild, Tool
from laneproof.commands.audit.configurations import Cost, Overrides, RunConfiguration, Unused, read_configurations
from laneproof.commands.audit.vary import variants
from laneproof.ir.excerpts import Excerpts, Item, item_named, items_of
from laneproof.ir.module import Module, read_module
from laneproof.smt.solver import Solver
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import read_text
from laneproof.support.results import Narrowing, NarrowingKind, Report, Result, Verdict
from laneproof.support.settings import Settings
from laneproof.verify.verdict import Outcome, narrowed
from laneproof.verify.workers import Job, run_jobs

_WORST_FIRST = (Verdict.REFUTED, Verdict.UNKNOWN, Verdict.VACUOUS, Verdict.BOUNDED, Verdict.PROVED)


@dataclass(frozen=True)
class Given:
    """A file that holds the output already."""

    path: Path
    is_ptx: bool = False


Compiler = LlvmBuild | Tool | Given
"""Only a toolchain follows RUN lines."""


@dataclass(frozen=True)
class FileAudit:
    compiler: Compiler
    settings: Settings
    baseline: Baseline = field(default_factory=dict)
    overrides: Overrides = field(default_factory=Overrides)
    keyword: str = ""
    """Only items whose name, or whose file's, holds this text are audited."""
    vary: bool = False

    def report(self, module: Module, group: str = "") -> Report:
        """One result for each item and variant: the worst of those in each configuration."""
        items = [item for item in items_of(module) if self.keyword in item.name or self.keyword in group]
        report = Report([], fields={"configurations": []})
        if not items:
            return report
        ways, unused = self._ways(module)
        found: dict[str, list[tuple[RunConfiguration | None, Result]]] = {item.name: [] for item in items}
        judged = [self._results(way, items, report) for way in ways]
        if (everything := list(chain(*judged))) and all(result.kind == "rejected" for result in everything):
            raise InputError(everything[0].reason.replace("<stdin>", module.file))
        for way, own in zip(ways, judged, strict=True):
            for result in own:
                result.group = group
                result.kind, result.reason = "", result.reason.replace("<stdin>", module.file)
                key, entry = Key(result.name, group, str(way.configuration or "")), BaselineEntry.of(result)
                if way.configuration:
                    report.fields["configurations"].append(key._asdict() | entry._asdict())
                if not result.verdict.passed and is_old(self.baseline, key, entry):
                    excuse(result)
                found.setdefault(result.name, []).append((way.configuration, result))
        for name, results in found.items():
            report.results.append(_worst(name, results, unused))
            report.results[-1].group = group
        for item, result in zip(items, report.results, strict=False):
            result.location = item.location
        report.notes += [f"{module.file}: not audited: {each}" for each in unused if ways]
        return report

    def _ways(self, module: Module) -> tuple[list["_Way"], list[Unused]]:
        compiler = self.compiler
        if isinstance(compiler, Tool):
            return [_Way(module, compiler, compiler.compile(module.text))], []
        if isinstance(compiler, Given):
            return [_given(module, compiler, self.overrides)], []
        ways = []
        configurations, unused = read_configurations(module, self.overrides)
        for configuration in configurations:
            try:
                ways.append(_followed(module, configuration, compiler))
            except Declined as refusal:
                if not configuration.line:
                    raise
                was_followed = any(key.configuration == str(configuration) for key in self.baseline)
                gap = Cost.LOSES if was_followed else Cost.BOUNDS
                unused.append(Unused(configuration.line, f"is more than this compiler takes: {refusal}", gap))
            except Unsupported as refusal:
                unused.append(Unused(configuration.line, f"cannot be followed: {refusal}", Cost.LOSES))
        return ways, sorted(unused, key=lambda each: each.line)

    def _results(self, way: "_Way", wanted: Sequence[Item], report: Report) -> list[Result]:
        excerpts, names = Excerpts(way.module), {item.name for item in wanted}
        items = [item for item in items_of(way.module) if item.name in names]
        results = audit_whole(excerpts, items, way.tool, way.compiled, self.settings)
        if self.vary and way.tool:
            jobs = [job for item in items for job in _variant_jobs(excerpts, item, way.tool)]
            tried = [r for r in run_jobs(jobs, self.settings) if r.kind != "rejected"]
            tried = [result for result in tried if result.verdict is not Verdict.VACUOUS]
            report.notes.append(
                f"{len(tried)} variants were tried; {len(jobs) - len(tried)} more were invalid or vacuous"
            )
            results += tried
        return results


@dataclass(frozen=True)
class _Way:
    """IR, and what one tool made of all of it."""

    module: Module
    tool: Tool | None
    compiled: CompilerOutput
    configuration: RunConfiguration | None = None


def _followed(module: Module, configuration: RunConfiguration, toolchain: LlvmBuild) -> _Way:
    *earlier, tool = map(toolchain.tool, configuration.stages)
    for stage in earlier:
        if (compiled := stage.compile(module.text)).status != "done":
            raise Unsupported(f"{stage} fails first: {compiled.output}")
        module = Module(compiled.output, f"{module.file} after {stage}")
    compiled = tool.compile(module.text)
    if compiled.status == "done" and compiled.target is None and not module.layout.text and compiled.module.layout.text:
        # opt gives a file with no data layout that of its target, before any pass runs.
        space = " " if module.text.startswith((";", "\n")) else "\n"
        module = Module(f'target datalayout = "{compiled.module.layout.text}"{space}{module.text}', module.file)
    return _Way(module, tool, compiled, configuration)


def _given(module: Module, given: Given, overrides: Overrides) -> _Way:
    if given.is_ptx:
        compiled = CompilerOutput.from_ptx(module, read_text(given.path), str(given.path), overrides.flags)
        defines = any(compiled.names.get(item.name) in compiled.assembly.spans for item in items_of(module))
    else:
        after = read_module(given.path)
        compiled = CompilerOutput(module.text, "done", after.text, file=after.file)
        defines = any(item_named(after, item.name) for item in items_of(module))
    if not defines:
        raise InputError(f"{given.path} defines nothing that {module.file} does")
    return _Way(module, None, compiled)


def _worst(name: str, results: list[tuple[RunConfiguration | None, Result]], unused: Sequence[Unused]) -> Result:
    """A failure that the baseline excuses never hides one that counts."""
    lost = [each for each in unused if each.gap is Cost.LOSES or not results]
    if lost or not results:
        reason = "; ".join(map(str, lost)) or "an earlier stage of each RUN line removes it"
        results = [*results, (None, Result(name, Verdict.UNKNOWN, reason=reason))]
    configuration, worst = min(results, key=lambda pair: (not pair[1].exit_status, _WORST_FIRST.index(pair[1].verdict)))
    lines = list(dict.fromkeys(each.line for each, _ in results if each and each.line))
    if worst.verdict.passed:
        limits = [narrowing for _, result in results for narrowing in result.narrowings]
        limits += [
            Narrowing(NarrowingKind.CONFIGURATION, f"what is not audited is right: {each}")
            for each in unused
            if each.gap is Cost.BOUNDS
        ]
        outside = next((result.outside for _, result in results if result.outside), None)
        narrowed(Outcome(worst.verdict), limits, outside).record(worst)
        if len(results) > 1:
            worst.domain += f", and in all {len(results)} configurations (RUN lines {', '.join(map(str, lines))})"
    elif configuration and configuration.line:
        worst.notes.insert(0, f"under RUN line {configuration.line}: {configuration}")
    return worst


def _variant_jobs(excerpts: Excerpts, item: Item, tool: Tool) -> Iterator[Job]:
    for change, source in variants(excerpts, item):
        name = f"{item.name} with {change}"
        yield Job(name, partial(_check_variant, name, source, item, tool))


def _check_variant(name: str, source: str, original: Item, tool: Tool, solver: Solver) -> Result:
    try:
        module = Module(source, name)
    except InputError:  # two declarations have become one
        return Result(name, Verdict.UNKNOWN, kind="rejected")
    item = item_named(module, original.name)
    if item is None:
        return Result(name, Verdict.UNKNOWN, kind="rejected")
    result = check(Excerpts(module), item, tool, None, False, solver)
    result.name = name
    if result.counterexample:
        result.counterexample.location = original.location
        result.notes += item.text.splitlines() if result.counterexample.shown != item.text else []
    return result
