"""`laneproof check`."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from laneproof.cli import cxx_options, inputs, options
from laneproof.cli import harness_options as cut
from laneproof.cli import patch_options as patch
from laneproof.support.errors import InputError
from laneproof.support.results import Report, Result, Verdict

_OTHER_LANGUAGES = {".py": "prove", ".ll": "audit"}
_SUFFIXES = (".cpp", ".cc", ".cxx", ".c", ".cu")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="C, C++ or CUDA, a folder, or -; its check_NAME functions are run",
    )
    parser.add_argument("-k", dest="pattern", default="", help="only the checks whose name contains this")
    options.add_format(parser)
    options.add_save(parser)
    cut.configure(parser)
    patch.configure(parser)
    cxx_options.configure(parser)
    options.add_solving(parser)


def run(args: argparse.Namespace) -> int:
    if args.since is not None or args.staged:
        if any((args.spec, args.against, args.ensure, args.launch)):
            raise InputError("--since and --staged do not go with --spec, --against, --ensure or --launch")
        return options.finish(patch.run(args), args)
    if not args.files:
        raise InputError("name a C++ file, or a revision with --since (see laneproof check --help)")
    args.files = inputs.expanded(args.files, _SUFFIXES, "check_" if args.function is None else args.function)
    for file in args.files:
        if other := _OTHER_LANGUAGES.get(Path(file).suffix):
            raise InputError(f"{file} is not C++; `laneproof {other}` reads it")
    if cut.wanted(args):
        return options.finish(_unless_lost(args.files[0], cut.run, args), args)
    reports = [_unless_lost(file, partial(_checks_in, file), args) for file in args.files]
    if not (results := [result for report in reports for result in report.results]):
        raise InputError(f"no check's name holds {args.pattern!r}")
    return options.finish(Report(results), args)


def _checks_in(file: str, args: argparse.Namespace) -> Report:
    from laneproof.commands.check.checks import check_file
    from laneproof.cxx.flags.configurations import Mode, configurations, in_each

    check = partial(check_file, file, settings=options.settings_of(args), pattern=args.pattern)
    return Report(in_each(configurations(cxx_options.user_flags(args), file, Mode.CHECKS), check))


def _unless_lost(file: str, examine: Callable[[argparse.Namespace], Report], args: argparse.Namespace) -> Report:
    """A clang that is killed, hangs or runs out of memory leaves the whole file unknown."""
    from laneproof.verify.workers import Lost, attempt

    report = attempt(partial(examine, args))
    return Report([Result(file, Verdict.UNKNOWN, reason=report.reason)]) if isinstance(report, Lost) else report
