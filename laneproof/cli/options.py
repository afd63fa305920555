"""The options that commands share, and the output that they choose."""

import argparse
import math
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from laneproof.reports import FORMATS, as_text, render
from laneproof.support import project
from laneproof.support.errors import InputError
from laneproof.support.files import is_replaceable, lines_around, write_text
from laneproof.support.results import Report
from laneproof.support.settings import Settings

N = TypeVar("N", int, float)


def positive(kind: Callable[[str], N]) -> Callable[[str], N]:
    def number(text: str) -> N:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a positive number")
        return value

    return number


def add_format(parser: argparse.ArgumentParser, extra: Sequence[str] = ()) -> None:
    parser.add_argument(
        "--format", choices=[*FORMATS, *extra], default="text", help="the form of the output (default: text)"
    )
    detail = parser.add_mutually_exclusive_group()
    detail.add_argument("-v", "--verbose", action="store_true", help="show every result in full, with its time")
    detail.add_argument("-q", "--quiet", action="store_true", help="show only the results that fail or are unknown")


def add_save(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--save", type=Path, metavar="DIR", help="write each counterexample, with its test, under DIR")


def add_solving(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("solving")
    group.add_argument("--timeout", type=positive(float), metavar="SECONDS", help="wall time for each result")
    group.add_argument(
        "--budget",
        type=positive(int),
        metavar="WORK",
        help=f"solver steps for a query, of which a result gets four; raise it on unknown (default: {Settings.budget})",
    )
    group.add_argument(
        "--jobs",
        type=positive(int),
        default=min(os.cpu_count() or 1, 8),
        metavar="N",
        help="results to work on at once (default: %(default)s)",
    )
    group.add_argument("--smtlib", type=Path, metavar="DIR", help="save each query as SMT-LIB under DIR")
    group.add_argument(
        "--cross-check",
        action="store_true",
        help="have a second solver confirm each proof (needs the cross-check extra)",
    )


def add_project_settings(args: argparse.Namespace) -> None:
    """Those of laneproof.toml that the command has an option for. The command line has the last word."""
    if getattr(args, "since", None) is not None or getattr(args, "staged", False):
        return  # a patch may edit the file, so the check of a patch chooses which revision of it to read
    root, keys = project.nearest()
    if "define" in args:
        args.define = [*keys.get("define", ()), *args.define]
        args.include += [str(root / folder) for folder in keys.get("include", ())]
    for limit in project.LIMITS:
        if limit in args and getattr(args, limit) is None:
            setattr(args, limit, keys.get(limit))


def settings_of(args: argparse.Namespace) -> Settings:
    return Settings(
        args.budget or Settings.budget, args.timeout, args.jobs, args.smtlib, args.cross_check, args.verbose
    )


def finish(report: Report, args: argparse.Namespace) -> int:
    """Writes the files that were asked for, prints the report even if that fails, and gives the exit status."""
    try:
        for path, text in report.files.items():
            require_replaceable(path)
            write_text(path, text)
        if getattr(args, "save", None):
            from laneproof.reports.store import save

            save(report.distinct_results, args.save)
    finally:
        _print(report, args)
    return report.exit_status


def require_replaceable(path: Path) -> None:
    if not is_replaceable(path):
        raise InputError(f"{path} exists and is not an unedited file of laneproof's; name another, or remove it")


def _print(report: Report, args: argparse.Namespace) -> None:
    if args.format == "html":
        for result in report.results:
            if (example := result.counterexample) and example.location and not example.excerpt:
                example.excerpt = lines_around(example.location)
    if args.format == "text":
        sys.stdout.write(as_text.render(report, verbose=args.verbose, quiet=args.quiet))
    else:
        sys.stdout.write(render(report, args.format))
