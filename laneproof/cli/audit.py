"""`laneproof audit`: checks what a real compiler makes of a file or of a suite."""

import argparse
import re
import shlex
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from laneproof.cli import options
from laneproof.support import behaviours
from laneproof.support.errors import InputError
from laneproof.support.results import Report
from laneproof.support.tools import find_tool

if TYPE_CHECKING:
    from laneproof.commands.audit.baseline import Baseline
    from laneproof.commands.audit.configurations import Overrides
    from laneproof.commands.audit.extension import Suite
    from laneproof.commands.audit.files import Compiler


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="+",
        metavar="SUITE|FILE.ll|FOLDER",
        help="LLVM IR as text or bitcode (- is standard input), or a suite: globals, params, moves or tables",
    )
    group = parser.add_argument_group("what to audit")
    which = group.add_mutually_exclusive_group()
    which.add_argument(
        "--llc",
        action="append",
        metavar="PATH",
        help="an llc or a clang with NVPTX (default: the newest llc on the path); give it twice to compare OLD and NEW",
    )
    which.add_argument("--opt", metavar="COMMAND", help="a command that reads IR on its standard input and prints IR")
    which.add_argument("--after", type=Path, metavar="AFTER.ll", help="what an optimiser made of the file")
    which.add_argument("--ptx", type=Path, metavar="FILE.ptx", help="what a compiler made of the file")
    group.add_argument("-k", dest="keyword", metavar="TEXT", help="only what has TEXT in its own name or its file's")
    group.add_argument("--mcpu", metavar="SM", help="in place of each RUN line's (default with no RUN line: sm_80)")
    group.add_argument("--ignore-run-lines", action="store_true", help="compile a lit test as plain IR")
    group.add_argument(
        "--llc-flag", action="append", default=[], metavar="FLAG", help="a flag for the compiler: --llc-flag=-O0"
    )
    group.add_argument("--ptxas", metavar="PATH", help="for the tables suite (default: the one that is installed)")
    group.add_argument("--vary", action="store_true", help="also try the file at neighbouring lane counts and widths")
    group.add_argument("--baseline", type=Path, metavar="FILE", help="an earlier JSON report; only new failures count")
    group = parser.add_argument_group("suites")
    group.add_argument("--seed", type=int, help="for the random samples (default: 0)")
    group.add_argument("--count", type=options.positive(int), metavar="N", help="take the first N samples")
    group.add_argument("--shard", type=_shard, metavar="K/N", help="the Kth sample or file, and then every Nth")
    options.add_format(parser)
    options.add_save(parser)
    options.add_solving(parser)


def run(args: argparse.Namespace) -> int:
    if args.targets == ["tables"]:
        from laneproof.commands.table.ptxas import audit

        _refuse(args, "the tables suite", *_FOR_FILES, "opt", "baseline", "seed", "count", "shard")
        return options.finish(audit(args.ptxas, options.settings_of(args), None), args)

    from laneproof.commands.audit.baseline import add_changes, entries_of, read_baseline
    from laneproof.commands.audit.configurations import Overrides

    overrides = Overrides(args.mcpu, args.llc_flag, args.ignore_run_lines)
    examine = _suite(args, overrides) if _names_suite(args.targets) else _files(args, overrides)
    *older, compiler = _compilers(args)
    if len(older) + bool(args.baseline) > 1:
        raise InputError("a run is compared with one other: give --llc twice, or --baseline")
    baseline = read_baseline(args.baseline) if args.baseline else entries_of(examine(older[0], {})) if older else {}
    report = examine(compiler, baseline)
    if older or args.baseline:
        add_changes(report, baseline, *(args.llc if older else ["the baseline", "now"]))
    return options.finish(report, args)


_Examine = Callable[["Compiler", "Baseline"], Report]
_FOR_FILES = ("after", "ptx", "vary", "keyword", "ignore_run_lines")


def _names_suite(targets: Sequence[str]) -> bool:
    """A folder that has a suite's name is written ./NAME."""
    name = targets[0]
    if len(targets) > 1 or name == "-" or "." in name or "/" in name or Path(name).is_file():
        return False
    return not Path(name).is_dir() or name in _suites()


def _suites() -> "dict[str, Suite]":
    from laneproof.commands.audit.extension import Suite

    return {suite.name: suite for suite in behaviours.collect(Suite, "suites")}


def _files(args: argparse.Namespace, overrides: "Overrides") -> _Examine:
    from laneproof.commands.audit.files import FileAudit
    from laneproof.commands.audit.inputs import find_files, read_input, report_on_each

    _refuse(args, "a file", "seed", "count")
    files, read = find_files(args.targets, args.shard), cache(read_input) if "-" in args.targets else read_input
    is_one = len(args.targets) == 1 and not Path(args.targets[0]).is_dir()
    if args.after or args.ptx:
        _refuse(args, "--after and --ptx", "vary")
    if not is_one:
        _refuse(args, "several files", "after", "ptx")
    module = read(files[0]) if is_one else None

    def examine(compiler: "Compiler", baseline: "Baseline") -> Report:
        audit = FileAudit(compiler, options.settings_of(args), baseline, overrides, args.keyword or "", args.vary)
        report = audit.report(module) if module else report_on_each(files, read, audit.report)
        if not report.results:
            named = f" with {args.keyword!r} in its name" if args.keyword else ""
            raise InputError(f"{', '.join(args.targets)} defines no global and no function{named} to audit")
        return report

    return examine


def _suite(args: argparse.Namespace, overrides: "Overrides") -> _Examine:
    from laneproof.commands.audit.compilers import LlvmBuild, Tool
    from laneproof.commands.audit.suites import Selection, SuiteRun

    suites, [name] = _suites(), args.targets
    if name not in suites:
        raise behaviours.no_such("suite or file", name, [*suites, "tables"])
    _refuse(args, "a suite", *_FOR_FILES)
    selection = Selection(args.seed or 0, args.count, args.shard or Selection.shard)

    def examine(compiler: "Compiler", baseline: "Baseline") -> Report:
        tool = compiler.tool(overrides.plain()) if isinstance(compiler, LlvmBuild) else compiler
        assert isinstance(tool, Tool)
        return SuiteRun(suites[name], tool, options.settings_of(args), baseline).report(selection)

    return examine


def _compilers(args: argparse.Namespace) -> "Sequence[Compiler]":
    from laneproof.commands.audit.compilers import LlvmBuild, Tool
    from laneproof.commands.audit.configurations import Overrides
    from laneproof.commands.audit.files import Given

    if args.after or args.opt is not None:
        _refuse(args, "--after and --opt", "mcpu", "llc_flag")
    if args.after:
        return [Given(args.after)]
    if args.ptx:
        _refuse(args, "--ptx", "mcpu")
        return [Given(args.ptx, is_ptx=True)]
    if args.opt is not None:
        try:
            words = shlex.split(args.opt)
            tool = Tool(["sh", "-c", args.opt] if {"|", "&&", ";"} & {*words} else words, args.timeout)
        except (ValueError, IndexError):
            raise InputError(f"--opt takes a command, not {args.opt!r}") from None
        tool.try_out()
        return [tool]
    if not (paths := args.llc or list(filter(None, [find_tool("llc")]))):
        raise InputError("there is no llc on the path; name one with --llc")
    toolchains = [LlvmBuild(path, args.timeout) for path in paths]
    for toolchain in toolchains:  # so that no RUN line is blamed for the user's own compiler or options
        toolchain.tool(Overrides(args.mcpu, args.llc_flag).plain())
    return toolchains


def _refuse(args: argparse.Namespace, where: str, *names: str) -> None:
    for name in names:
        if getattr(args, name) not in (None, False, []):
            flag = "-k" if name == "keyword" else f"--{name.replace('_', '-')}"
            raise InputError(f"{flag} does not go with {where}")


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not found or not int(found[2]) or int(found[1]) > int(found[2]):
        raise argparse.ArgumentTypeError(f"{text} is not K/N with K up to N")
    return int(found[1]) or int(found[2]), int(found[2])  # so that shards may be counted from 0 or from 1
