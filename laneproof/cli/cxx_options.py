"""The options that say how C and C++ are compiled."""

import argparse
import re
from pathlib import Path

from laneproof.cli.options import positive
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.flags.configurations import UserFlags


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("C++")
    group.add_argument(
        "-D", dest="define", action="append", default=[], type=_macro, metavar="NAME[=VALUE]", help="define a macro"
    )
    group.add_argument("-I", dest="include", action="append", default=[], metavar="DIR", help="where headers are")
    group.add_argument("--std", metavar="STANDARD", help="such as c++20 or c11 (default: c++17, or gnu17 for C)")
    group.add_argument(
        "-p",
        "--compile-commands",
        type=Path,
        metavar="PATH",
        help="a compile_commands.json or its folder (default: the nearest one above the file, or in a build/ there)",
    )
    group.add_argument("--clang", metavar="PATH", help="clang 14 or later (default: the newest on the path)")
    group.add_argument("--no-replay", dest="replay", action="store_false", help="never run the code natively")
    group.add_argument(
        "--unroll",
        type=positive(int),
        default=Options.unroll,
        metavar="N",
        help="give up on a loop or recursion that some input keeps going for N passes (default: %(default)s)",
    )


def _macro(text: str) -> str:
    if not re.match(r"[A-Za-z_]", text):
        raise argparse.ArgumentTypeError(f"{text!r} does not start with a macro's name")
    return text


def user_flags(args: argparse.Namespace) -> UserFlags:
    return UserFlags(
        define=tuple(args.define),
        include=tuple(map(Path, args.include)),
        std=args.std,
        compile_commands=args.compile_commands,
        clang=args.clang,
        replay=args.replay,
        unroll=args.unroll,
    )
