"""`laneproof tests`."""

import argparse
import sys

from laneproof.cli import options
from laneproof.commands.mutate.report import as_pytest, report_of
from laneproof.commands.mutate.survey import survey
from laneproof.python.loader import load

SECONDS_FOR_A_MUTANT = 60


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target", metavar="NAME | FILE.py", help="a behaviour, such as packing, or a file with claims or tables"
    )
    parser.add_argument(
        "--function", action="append", default=[], metavar="F", help="mutate only F; * is a wildcard; may be repeated"
    )
    parser.add_argument("--strict", action="store_true", help="fail if a mutant survives or is undecided")
    options.add_format(parser, ["pytest"])
    options.add_solving(parser)
    parser.set_defaults(timeout=SECONDS_FOR_A_MUTANT)


def run(args: argparse.Namespace) -> int:
    found = survey(load(args.target), args.function, options.settings_of(args))
    report = report_of(found, strict=args.strict)
    if args.format != "pytest":
        return options.finish(report, args)
    for result in found.unusable:
        print(f"laneproof: {result.name} is {result.verdict}, so it gives no tests", file=sys.stderr)
    sys.stdout.write(as_pytest(found))
    return report.exit_status
