"""A whole audit: of a suite or of IR files, with one compiler, and perhaps against an earlier run.

Each global and function is compiled (compilers.py, batches.py) as its file's RUN lines say (configurations.py,
files.py) or as a suite's sample (suites.py). Its target compares it with the output, and verdicts.py gives the result.
"""

import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from laneproof.commands.audit.baseline import Baseline
from laneproof.commands.audit.compilers import LlvmBuild, Tool
from laneproof.commands.audit.configurations import Overrides
from laneproof.commands.audit.extension import Suite
from laneproof.commands.audit.files import Compiler, FileAudit, Given
from laneproof.commands.audit.regression import add_right_checks
from laneproof.commands.audit.since import NOT_TESTS, PatchedTests
from laneproof.commands.audit.suites import Selection, SuiteRun
from laneproof.commands.audit.vary.search import VariantSearch
from laneproof.ir.module import Module
from laneproof.support import behaviours
from laneproof.support.errors import InputError
from laneproof.support.files import LARGEST_FILE, read_text
from laneproof.support.results import Report, Verdict
from laneproof.support.settings import Settings
from laneproof.support.tools import find_tool, run_tool

STANDARD_INPUT = "-"
_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_RESULTS_SHOWN, _NAMES_SHOWN = 2, 4


@dataclass(frozen=True, kw_only=True)
class AuditRequest:
    inputs: Sequence[str]
    """Files and folders, or the name of one suite."""
    llc: Sequence[str]
    """The old compiler and the new one, or only one. With none, and no `opt` or `given`, the newest on the path."""
    opt: str | None
    given: Given | None
    baseline: Path | None
    overrides: Overrides
    selection: Selection
    keyword: str
    vary: bool
    since: str | None = None
    """A revision. `inputs` then only narrow the patch down."""


_Examine = Callable[[Compiler, Baseline, VariantSearch | None], Report]


def audit(request: AuditRequest, settings: Settings) -> Report:
    tests = None if request.since is None else PatchedTests.find(request.since, request.inputs)
    is_suite = tests is None and names_suite(request.inputs)
    examine = _suite(request, settings) if is_suite else _files(request, settings, tests)
    *older, compiler = _compilers(request, settings.timeout)
    if len(older) + bool(request.baseline) > 1:
        raise InputError("a run is compared with one other: give --llc twice, or --baseline")
    baseline, titles = Baseline(), []
    if request.baseline:
        baseline, titles = Baseline.read(request.baseline), ["the baseline", "now"]
    elif older:
        baseline, titles = Baseline.of(examine(older[0], Baseline(), None)), list(request.llc)
    old_build = next((each for each in older if isinstance(each, LlvmBuild)), None)
    search = None
    if (request.vary or tests) and not isinstance(compiler, Given):
        search = VariantSearch(compiler, settings, baseline, old_build, request.selection.seed, request.selection.count)
    report = examine(compiler, baseline, search)
    if tests:
        _keep_to_one_screen(report, tests)
    if titles:
        baseline.add_changes(report, *titles)
    if search and report.all_results:
        search.add_to(report)
    if old_build:
        add_right_checks(report.all_results, old_build, settings)
    return report


def _keep_to_one_screen(report: Report, tests: PatchedTests) -> None:
    """Only the first few results that count are shown whole."""
    results = sorted(report.results, key=lambda each: {1: 0, 3: 1}.get(each.exit_status, 2))
    counting = [each for each in results if each.exit_status]
    report.results, report.unlisted = counting[:_RESULTS_SHOWN], results[len(counting[:_RESULTS_SHOWN]) :]
    files = list(tests.new)
    report.title = (
        f"tests that the patch adds or edits: {_some(files)}" if files else "the patch adds or edits no .ll file"
    )
    for verdict in (Verdict.REFUTED, Verdict.UNKNOWN, Verdict.VACUOUS, Verdict.BOUNDED):
        if names := [each.name for each in report.unlisted if each.verdict is verdict]:
            report.notes.append(f"{verdict} as written, and shown by --format json: {_some(names)}")


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def names_suite(inputs: Sequence[str]) -> bool:
    """A folder that has a suite's name is written ./NAME."""
    name = inputs[0]
    if len(inputs) > 1 or name == STANDARD_INPUT or "." in name or "/" in name or Path(name).is_file():
        return False
    if name not in _suites() and not Path(name).is_dir():
        raise behaviours.no_such("suite or file", name, [*_suites(), "tables"])
    return name in _suites()


def names_one_file(inputs: Sequence[str]) -> bool:
    return len(inputs) == 1 and not Path(inputs[0]).is_dir()


def _suites() -> dict[str, Suite]:
    return {suite.name: suite for suite in behaviours.collect(Suite, "suites")}


def _suite(request: AuditRequest, settings: Settings) -> _Examine:
    def examine(compiler: Compiler, baseline: Baseline, _: VariantSearch | None) -> Report:
        def tool_for(cpu: str) -> Tool:
            overrides = replace(request.overrides, cpu=request.overrides.cpu or cpu)
            tool = compiler.tool(overrides.plain()) if isinstance(compiler, LlvmBuild) else compiler
            assert isinstance(tool, Tool)
            return tool

        suite = _suites()[request.inputs[0]]
        return SuiteRun(suite, tool_for(""), settings, baseline, tool_for).report(request.selection)

    return examine


def _files(request: AuditRequest, settings: Settings, tests: PatchedTests | None) -> _Examine:
    part, parts = request.selection.shard
    files = list(tests.new)[part - 1 :: parts] if tests else _find_files(request.inputs, part, parts)
    read = tests.read if tests else cache(_read_input) if STANDARD_INPUT in files else _read_input
    module = read(files[0]) if not tests and names_one_file(request.inputs) else None

    def examine(compiler: Compiler, baseline: Baseline, search: VariantSearch | None) -> Report:
        wanted = tests.worth_varying if tests else None
        audit = FileAudit(compiler, settings, baseline, request.overrides, request.keyword, search, wanted)
        report = audit.report(module) if module else audit.report_on_each(files, read)
        if not report.results and not (tests and not (files and request.keyword)):
            named = f" with {request.keyword!r} in its name" if request.keyword else ""
            raise InputError(
                f"{', '.join(request.inputs) or 'the patch'} defines no global and no function{named} to audit"
            )
        return report

    return examine


def _compilers(request: AuditRequest, timeout: float | None) -> Sequence[Compiler]:
    if request.given:
        return [request.given]
    if request.opt is not None:
        try:
            words = shlex.split(request.opt)
            tool = Tool(["sh", "-c", request.opt] if {"|", "&&", ";"} & {*words} else words, timeout)
        except (ValueError, IndexError):
            raise InputError(f"--opt takes a command, not {request.opt!r}") from None
        tool.try_out()
        return [tool]
    if not (paths := request.llc or list(filter(None, [find_tool("llc")]))):
        raise InputError("there is no llc on the path; name one with --llc")
    builds = [LlvmBuild(path, timeout) for path in paths]
    for build in builds:  # so that no RUN line is blamed for the user's own compiler or options
        build.tool(request.overrides.plain())
    return builds


def _find_files(names: Sequence[str], part: int, parts: int) -> list[str]:
    """A folder stands for the .ll files under it. A shard is the Kth of all the files, and then every Nth."""
    files: list[str] = []
    for name in names:
        if name != STANDARD_INPUT and (folder := Path(name)).is_dir():
            tests = [path for path in folder.rglob("*.ll") if NOT_TESTS not in path.relative_to(folder).parts]
            if not tests:
                raise InputError(f"there is no .ll file under {name}")
            files += map(str, sorted(tests))
        elif name == STANDARD_INPUT or Path(name).exists() or len(names) == 1:
            files.append(name)
        else:
            raise InputError(f"cannot read {name}: No such file or directory")
    if not (files := list(dict.fromkeys(files))[part - 1 :: parts]):
        raise InputError(f"shard {part} of {parts} has no files")
    return files


def _read_input(name: str) -> Module:
    """Bitcode goes through the newest llvm-dis on the path."""
    if name == STANDARD_INPUT:
        name, data = "standard input", sys.stdin.buffer.read(LARGEST_FILE + 1)
    else:
        try:
            with open(name, "rb") as file:
                is_text = file.seekable() and not file.peek(4).startswith(_BITCODE)
                data = b"" if is_text else file.read(LARGEST_FILE + 1)
        except OSError as error:
            raise InputError(f"cannot read {name}: {error.strerror}") from None
        if is_text:
            return Module(read_text(name), name)
    if len(data) > LARGEST_FILE:
        raise InputError(f"{name} is larger than the limit of {LARGEST_FILE >> 20} MiB")
    if not data.startswith(_BITCODE):
        return Module(data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n"), name)
    if not (disassembler := find_tool("llvm-dis")):
        raise InputError(f"{name} is bitcode, and there is no llvm-dis on the path")
    run = run_tool([disassembler, "-o", "-", "-"], stdin=data.decode("utf-8", "surrogateescape"))
    if run.status != 0:
        raise InputError(f"cannot read the bitcode in {name}: {run.stderr.strip()[:200] or 'llvm-dis did not finish'}")
    return Module(run.stdout, name)
