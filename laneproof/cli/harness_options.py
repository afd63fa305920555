"""The options of `laneproof check` for C++ with no harness. Every `check` imports this file, so it stays light."""

import argparse
import re

from laneproof.cli import cxx_options, options
from laneproof.support.errors import InputError
from laneproof.support.results import Report

_CONDITIONS = {
    "assume": ("EXPR", "check only the inputs on which this C++ expression holds"),
    "ensure": ("EXPR", "what must hold afterwards; it may use `result` and `old(EXPR)`"),
    "var": ("NAME:TYPE", "a variable's type: u32, i64, bool, u8[16] or any C++ type"),
}
_EXCLUDES = {
    "spec": ("lines", "against", "assume", "ensure", "var", "launch"),
    "against": ("lines", "ensure"),
    "launch": ("lines",),
}


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("checking with no harness")
    where = group.add_mutually_exclusive_group()
    where.add_argument("--function", metavar="F", help="f, Class::f, f<int>, or f@LINE among overloads")
    where.add_argument("--lines", type=_lines, metavar="A:B", help="the statements on these lines")
    group.add_argument("--spec", metavar="NAME", help="check against a specification: packing, regions or a FILE.py")
    group.add_argument("--expect-known", action="store_true", help="with --spec: expect upstream's known defects")
    group.add_argument("--against", metavar="OLD[:G]", help="compare with the function, or with G, in another file")
    group.add_argument("--launch", metavar="GRID,BLOCK", help="a CUDA kernel's launch, as between <<< and >>>")
    add_conditions(group, *_CONDITIONS)


def add_conditions(parser: argparse._ActionsContainer, *names: str) -> None:
    for name in names:
        metavar, text = _CONDITIONS[name]
        parser.add_argument(f"--{name}", action="append", default=[], metavar=metavar, help=text)


def wanted(args: argparse.Namespace) -> bool:
    given = (args.function, args.lines, args.spec, args.against, args.launch)
    return any(option is not None for option in given) or any((args.assume, args.ensure, args.var, args.expect_known))


def run(args: argparse.Namespace) -> Report:
    from laneproof.commands.check.requests import CheckRequest, answer
    from laneproof.cxx.harness.subject import Conditions

    for option, others in _EXCLUDES.items():
        if getattr(args, option) is not None and (clash := [name for name in others if getattr(args, name)]):
            raise InputError(f"--{option} does not go with --{clash[0]}")
    if args.expect_known and args.spec is None:
        raise InputError("--expect-known needs --spec")
    conditions = Conditions.parse(args.assume, args.ensure, args.var, args.launch)
    request = CheckRequest(
        args.files, conditions, args.function, args.lines, args.against, args.spec, args.expect_known, args.pattern
    )
    return answer(request, cxx_options.user_flags(args), options.settings_of(args))


def _lines(text: str) -> range:
    found = re.fullmatch(r"(\d{1,9})(?:[:-](\d{1,9}))?", text)
    if not found or not 0 < int(found[1]) <= int(found[2] or found[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is not a range of lines such as 10:25")
    return range(int(found[1]), int(found[2] or found[1]) + 1)
