"""`laneproof audit`: checks what a real compiler makes of a file or of a suite."""

import argparse
import re
from pathlib import Path

from laneproof.cli import options
from laneproof.support.errors import InputError

_FOR_FILES = ("after", "ptx", "vary", "keyword", "ignore_run_lines")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="*",
        metavar="SUITE|FILE.ll|FOLDER",
        help="LLVM IR as text or bitcode (- is standard input), or a suite: "
        "globals, params, moves, floats, intrinsics or tables",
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
    group.add_argument("--vary", action="store_true", help="also try variants that are one to three edits away")
    group.add_argument(
        "--since", metavar="REV", help="the lit tests that the patch since REV adds or edits, with --vary"
    )
    group.add_argument("--baseline", type=Path, metavar="FILE", help="an earlier JSON report; only new failures count")
    group = parser.add_argument_group("suites and variants")
    group.add_argument("--seed", type=int, help="for the random samples, or pairs and triples of edits (default: 0)")
    group.add_argument(
        "--count",
        type=options.positive(int),
        metavar="N",
        help="the first N samples, or N pairs and triples for each function",
    )
    group.add_argument("--shard", type=_shard, metavar="K/N", help="the Kth sample or file, and then every Nth")
    options.add_format(parser)
    options.add_save(parser)
    options.add_solving(parser)


def run(args: argparse.Namespace) -> int:
    settings = options.settings_of(args)
    if args.since is not None:
        _refuse(args, "--since", "after", "ptx")
    elif not args.targets:
        raise InputError("name a file, a folder or a suite, or give --since REV (see laneproof audit --help)")
    elif args.targets == ["tables"]:
        from laneproof.commands.table import assembling

        _refuse(args, "the tables suite", *_FOR_FILES, "opt", "baseline", "seed", "count", "shard")
        return options.finish(assembling.audit(args.ptxas, settings), args)

    from laneproof.commands.audit.command import AuditRequest, audit, names_one_file, names_suite
    from laneproof.commands.audit.configurations import Overrides
    from laneproof.commands.audit.files import Given
    from laneproof.commands.audit.suites import Selection

    if args.since is None and names_suite(args.targets):
        _refuse(args, "a suite", *_FOR_FILES)
    elif args.since is None and not args.vary:
        _refuse(args, "a file without --vary", "seed", "count")
    if output := args.after or args.ptx:
        _refuse(args, "--after and --ptx", "vary")
    if not names_one_file(args.targets):
        _refuse(args, "several files", "after", "ptx")
    if args.after or args.opt is not None:
        _refuse(args, "--after and --opt", "mcpu", "llc_flag")
    if args.ptx:
        _refuse(args, "--ptx", "mcpu")
    request = AuditRequest(
        inputs=args.targets,
        llc=args.llc or (),
        opt=args.opt,
        given=Given(output, is_assembly=bool(args.ptx)) if output else None,
        baseline=args.baseline,
        overrides=Overrides(args.mcpu, args.llc_flag, args.ignore_run_lines),
        selection=Selection(args.seed or 0, args.count, args.shard or Selection.shard),
        keyword=args.keyword or "",
        vary=args.vary,
        since=args.since,
    )
    return options.finish(audit(request, settings), args)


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
