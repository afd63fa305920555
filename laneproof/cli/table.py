"""`laneproof table`."""

import argparse
import sys
from pathlib import Path

from laneproof.cli import cxx_options, options
from laneproof.cli.harness_options import add_conditions
from laneproof.commands.table.command import TableRequest, TableSource, answer, find
from laneproof.commands.table.listing import ROW_LIMIT
from laneproof.commands.table.where import Where
from laneproof.reports.as_text import result_text
from laneproof.reports.store import save
from laneproof.support.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target", metavar="NAME|FILE.py|FILE.cpp", help="a table's name, such as spcompress, or a file with one"
    )
    parser.add_argument("--function", metavar="F", help="which table, or which C++ function, in the file")
    parser.add_argument("--where", type=Where, metavar="EXPR", help="keep the rows that pass a Python expression")
    parser.add_argument(
        "--why", metavar="NAME=VALUE,...", help="the rules that this input breaks, and the nearest legal row"
    )
    parser.add_argument("--rules", action="store_true", help="what each rule keeps out, and each column's maximum")
    parser.add_argument("--against", metavar="OLD[:F]", help="the rows gained and lost since another revision")
    parser.add_argument(
        "--max-rows",
        type=options.positive(int),
        default=ROW_LIMIT,
        metavar="N",
        help="refuse a larger table (default: %(default)s)",
    )
    options.add_format(parser, extra=("csv", "lit"))
    options.add_save(parser)
    options.add_solving(parser)
    cxx_options.configure(parser)
    add_conditions(parser, "assume", "var")


def run(args: argparse.Namespace) -> int:
    questions = [args.rules, args.why is not None, args.against is not None].count(True)
    if (args.format == "csv" and questions > 1) or (args.format == "lit" and questions):
        raise InputError(f"--format {args.format} cannot hold all that --rules, --why and --against ask for")
    source = _source(args.target, args.function, args)
    old = None
    if args.against is not None:
        target, colon, function = args.against.partition(":")
        whole = not colon or Path(args.against).exists()
        old = _source(args.against, None, args, like=source.name) if whole else _source(target, function, args)
    request = TableRequest(source, args.format, args.max_rows, args.where, args.why, args.rules, old)
    report, text = answer(request, options.settings_of(args))
    if args.format not in ("csv", "lit"):
        return options.finish(report, args)
    if args.save:
        save(report.results, args.save)
    sys.stdout.write(text)
    for result in report.results:
        if result.exit_status:
            print(result_text(result), file=sys.stderr)
    return report.exit_status


def _source(target: str, function: str | None, args: argparse.Namespace, like: str | None = None) -> TableSource:
    path = Path(target)
    if path.suffix == ".py" or (not path.suffix and path.name == target):
        return find(target, function, like)
    from laneproof.commands.table.cxx import FunctionTable  # slow to import
    from laneproof.cxx.harness.subject import Conditions

    name, conditions = function or like, Conditions.parse(args.assume, (), args.var)
    table = FunctionTable(path, name, conditions, cxx_options.user_flags(args))
    return TableSource(name or path.stem, table.describe, fallback=table.with_stand_ins)
