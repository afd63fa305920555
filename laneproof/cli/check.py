"""`laneproof check`."""

import argparse

from laneproof import options
from laneproof.cpp import clang
from laneproof.cut import command as cut
from laneproof.errors import InputError
from laneproof.patch import command as patch
from laneproof.results import Report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="C++ with functions named check_NAME")
    parser.add_argument("-k", dest="pattern", default="", help="only the checks whose name holds this")
    options.add_format(parser)
    options.add_save(parser)
    cut.configure(parser)
    patch.configure(parser)
    clang.add_options(parser)
    options.add_solving(parser)


def run(args: argparse.Namespace) -> int:
    if args.since is not None or args.staged:
        if any((args.spec, args.against, args.ensure)):
            raise InputError("--since and --staged do not go with --spec, --against or --ensure")
        return options.finish(patch.run(args), args)
    if not args.files:
        raise InputError("name a C++ file, or a revision with --since (see laneproof check --help)")
    return options.finish(cut.run(args) if cut.wanted(args) else _run_checks(args), args)


def _run_checks(args: argparse.Namespace) -> Report:
    from laneproof.cpp.checks import check_file

    results = []
    for file in dict.fromkeys(args.files):
        results += check_file(file, clang.Options.from_args(args, file), options.settings_of(args), args.pattern)
    if not results:
        raise InputError(f"no check's name holds {args.pattern!r}")
    return Report(results)
