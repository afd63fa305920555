"""Audits a user's files, each in every configuration that its RUN lines give."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from laneproof.commands.audit.baseline import Baseline, Key, record
from laneproof.commands.audit.batches import audit_whole
from laneproof.commands.audit.compilers import CompilerOutput, Declined, LlvmBuild, Tool
from laneproof.commands.audit.configurations import Cost, Overrides, RunConfiguration, Unused, read_configurations
from laneproof.commands.audit.regression import excuse_old_failures
from laneproof.commands.audit.vary.search import Setup, VariantSearch
from laneproof.ir.excerpts import Excerpts, Item, item_named, items_of
from laneproof.ir.module import Module, read_module
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import read_text
from laneproof.support.results import Location, Narrowing, NarrowingKind, Report, Result, Verdict
from laneproof.support.settings import Settings
from laneproof.verify.verdict import Outcome, narrowed

_NOT_FOLLOWED = "RUN lines that are not followed"  # stands for a configuration in a report
_WORST_FIRST = (Verdict.REFUTED, Verdict.UNKNOWN, Verdict.VACUOUS, Verdict.BOUNDED, Verdict.PROVED)


@dataclass(frozen=True)
class Given:
    """A file that holds the output already."""

    path: Path
    is_assembly: bool = False


Compiler = LlvmBuild | Tool | Given
"""Only a toolchain follows RUN lines."""


@dataclass(frozen=True)
class FileAudit:
    compiler: Compiler
    settings: Settings
    baseline: Baseline = field(default_factory=Baseline)
    overrides: Overrides = field(default_factory=Overrides)
    keyword: str = ""
    """Only items whose name, or whose file's, holds this text are audited."""
    search: VariantSearch | None = None
    worth_varying: Callable[[Module], Collection[str]] | None = None
    """The names of the items to vary, if not all."""

    def report(self, module: Module, group: str = "") -> Report:
        """One result for each item: the worst of those in each configuration."""
        items = [item for item in items_of(module) if self.keyword in item.name or self.keyword in group]
        report = Report([], fields={"configurations": [], "failures": []})
        if not items:
            return report
        ways, unused = self._ways(module)
        judged = [(way.configuration, result) for way in ways for result in self._results(way, items)]
        if judged and all(result.kind == "rejected" for _, result in judged):
            raise InputError(judged[0][1].reason.replace("<stdin>", module.file))
        found: dict[str, list[tuple[RunConfiguration | None, Result]]] = {item.name: [] for item in items}
        keyed = []
        for configuration, result in judged:
            result.kind, result.reason = "", result.reason.replace("<stdin>", module.file)
            found[result.name].append((configuration, result))
            keyed.append((Key(result.name, group, str(configuration or "")), result))
        for name, results in found.items():
            if (lost := [each for each in unused if each.gap is Cost.LOSES or not results]) or not results:
                reason = "; ".join(map(str, lost)) or "an earlier stage of each RUN line removes it"
                results.append((None, Result(name, Verdict.UNKNOWN, reason=reason)))
                keyed.append((Key(name, group, _NOT_FOLLOWED), results[-1][1]))
        record(keyed, report)
        self._excuse(keyed)
        report.results = [replace(_worst(results, unused), group=group) for results in found.values()]
        for item, result in zip(items, report.results, strict=False):
            result.location = item.location
        if ways:
            report.notes += [f"{module.file}: not audited: {each}" for each in unused]
        if self.search:
            self._vary(self.search, module, items, ways, group)
        return report

    def report_on_each(self, files: Sequence[str], read: Callable[[str], Module]) -> Report:
        """Results are grouped by file. One that cannot be audited is `unknown`, and the others go on."""
        whole = Report([], fields={"configurations": [], "failures": []})
        for file in files:
            try:
                report = self.report(module := read(file), file)
            except (InputError, Unsupported) as error:
                lost = Result("the whole file", Verdict.UNKNOWN, reason=str(error), location=Location(file, 1))
                self._excuse([(Key(lost.name, file), lost)])
                whole.results.append(replace(lost, group=file))
                continue
            whole.results += report.results
            whole.notes += report.notes if items_of(module) else [f"{file} defines no global and no function"]
            for name, rows in whole.fields.items():
                rows += report.fields[name]
        return whole

    def _excuse(self, keyed: Sequence[tuple[Key, Result]]) -> None:
        present = {(key.file, key.configuration) for key, _ in keyed}
        files = {file for file, _ in present}
        has_lost_more = any(pair[0] in files and pair not in present for pair in self.baseline.configurations)
        excusable = [pair for pair in keyed if not (pair[0].configuration == _NOT_FOLLOWED and has_lost_more)]
        excuse_old_failures(excusable, self.baseline, self.settings)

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
                was_followed = any(its == str(configuration) for _, its in self.baseline.configurations)
                gap = Cost.LOSES if was_followed else Cost.BOUNDS
                unused.append(Unused(configuration.line, f"is more than this compiler takes: {refusal}", gap))
            except Unsupported as refusal:
                unused.append(Unused(configuration.line, f"cannot be followed: {refusal}", Cost.LOSES))
        return ways, sorted(unused, key=lambda each: each.line)

    def _results(self, way: "_Way", wanted: Sequence[Item]) -> list[Result]:
        excerpts, names = Excerpts(way.module), {item.name for item in wanted}
        items = [item for item in items_of(way.module) if item.name in names]
        return audit_whole(excerpts, items, way.tool, way.compiled, self.settings)

    def _vary(
        self, search: VariantSearch, module: Module, items: Sequence[Item], ways: Sequence["_Way"], group: str
    ) -> None:
        """Where opt comes before llc, the variants go straight to llc."""
        setups = []
        for way in ways:
            stages = way.configuration.stages if way.configuration else ()
            if len(stages) <= 1 or way.compiled.target:
                setups.append(Setup(Excerpts(way.module if len(stages) <= 1 else module), way.configuration))
        wanted = self.worth_varying(module) if self.worth_varying else [item.name for item in items]
        search.explore([item for item in items if item.name in wanted], setups, group)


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
    if given.is_assembly:
        compiled = CompilerOutput.from_assembly(module, read_text(given.path), str(given.path), overrides.flags)
        defines = any(compiled.assembly.lines_of(item.name) for item in items_of(module))
    else:
        after = read_module(given.path)
        compiled = CompilerOutput(module.text, "done", after.text, file=after.file)
        defines = any(item_named(after, item.name) for item in items_of(module))
    if not defines:
        raise InputError(f"{given.path} defines nothing that {module.file} does")
    return _Way(module, None, compiled)


def _worst(results: Sequence[tuple[RunConfiguration | None, Result]], unused: Sequence[Unused]) -> Result:
    """A failure that the baseline excuses never hides one that counts."""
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
