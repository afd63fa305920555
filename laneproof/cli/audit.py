"""`laneproof audit`: checks what a real compiler makes of a file or of a suite."""

import argparse
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from laneproof import behaviours, options
from laneproof.errors import InputError
from laneproof.results import Report
from laneproof.tools import find_tool

if TYPE_CHECKING:
    from laneproof.audit.baseline import Baseline
    from laneproof.audit.compilers import Tool


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target", metavar="SUITE|FILE.ll", help="a file of LLVM IR, or a suite: globals, params, moves or tables"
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
    group.add_argument("--mcpu", metavar="SM", help="default: sm_80, or a newer target that a RUN line names")
    group.add_argument(
        "--llc-flag", action="append", default=[], metavar="FLAG", help="a flag for the compiler: --llc-flag=-O0"
    )
    group.add_argument("--ptxas", metavar="PATH", help="for the tables suite (default: the one that is installed)")
    group.add_argument("--vary", action="store_true", help="also try the file at neighbouring lane counts and widths")
    group.add_argument("--baseline", type=Path, metavar="FILE", help="an earlier JSON report; only new failures count")
    group = parser.add_argument_group("suites")
    group.add_argument("--seed", type=int, help="for the random samples (default: 0)")
    group.add_argument("--count", type=options.positive(int), metavar="N", help="take the first N samples")
    group.add_argument("--shard", type=_shard, metavar="K/N", help="of those, the Kth and then every Nth")
    options.add_format(parser)
    options.add_save(parser)
    options.add_solving(parser)


def run(args: argparse.Namespace) -> int:
    if args.target == "tables":
        from laneproof.tables.ptxas import audit

        _refuse(args, "the tables suite", "opt", "after", "vary", "baseline", "seed", "count", "shard")
        return options.finish(audit(args.ptxas, options.settings_of(args), None), args)

    from laneproof.audit.baseline import add_changes, entries_of, read_baseline

    is_file = "." in args.target or "/" in args.target or Path(args.target).is_file()
    examine, targets = _file(args) if is_file else _suite(args)
    *older, tool = _tools(args, targets)
    if len(older) + bool(args.baseline) > 1:
        raise InputError("a run is compared with one other: give --llc twice, or --baseline")
    baseline = read_baseline(args.baseline) if args.baseline else entries_of(examine(older[0], {})) if older else {}
    report = examine(tool, baseline)
    if older or args.baseline:
        add_changes(report, baseline, *(args.llc if older else ["the baseline", "now"]))
    return options.finish(report, args)


_Examine = Callable[["Tool | Path", "Baseline"], Report]
_Targets = list[tuple[str, int]]


def _file(args: argparse.Namespace) -> tuple[_Examine, _Targets]:
    from laneproof.audit.compilers import targets_in_run_lines
    from laneproof.audit.files import audit_file
    from laneproof.ir.module import read_module

    _refuse(args, "a file", "seed", "count", "shard")
    if args.after:
        _refuse(args, "--after", "vary")
    module, settings = read_module(args.target), options.settings_of(args)
    return lambda tool, old: audit_file(module, tool, settings, old, vary=args.vary), targets_in_run_lines(module.text)


def _suite(args: argparse.Namespace) -> tuple[_Examine, _Targets]:
    from laneproof.audit.extension import Suite
    from laneproof.audit.suites import Selection, SuiteRun

    suites = {suite.name: suite for suite in behaviours.collect(Suite, "suites")}
    if args.target not in suites:
        raise behaviours.no_such("suite or file", args.target, [*suites, "tables"])
    _refuse(args, "a suite", "after", "vary")
    selection = Selection(args.seed or 0, args.count, args.shard or Selection.shard)

    def examine(tool: "Tool | Path", baseline: "Baseline") -> Report:
        assert not isinstance(tool, Path)
        return SuiteRun(suites[args.target], tool, options.settings_of(args), baseline).report(selection)

    return examine, []


def _tools(args: argparse.Namespace, targets: _Targets) -> "Sequence[Tool | Path]":
    from laneproof.audit.compilers import DEFAULT_CPU, Tool, working_llc

    if args.after or args.opt is not None:
        _refuse(args, "--after and --opt", "mcpu", "llc_flag")
    if args.after:
        return [args.after]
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
    targets = [(args.mcpu, 0)] if args.mcpu else [*targets, (DEFAULT_CPU, 0)]
    return [working_llc(path, targets, args.llc_flag, args.timeout) for path in paths]


def _refuse(args: argparse.Namespace, where: str, *names: str) -> None:
    for name in names:
        if getattr(args, name) not in (None, False, []):
            raise InputError(f"--{name.replace('_', '-')} does not go with {where}")


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not found or not int(found[2]) or int(found[1]) > int(found[2]):
        raise argparse.ArgumentTypeError(f"{text} is not K/N with K up to N")
    return int(found[1]) or int(found[2]), int(found[2])  # so that shards may be counted from 0 or from 1
