"""`laneproof review`."""

import argparse
from pathlib import Path

from laneproof import options
from laneproof.errors import InputError
from laneproof.files import read_text
from laneproof.ir.module import Module
from laneproof.review.command import review


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.ll", help="a lit test of NVPTX global initializers")
    parser.add_argument(
        "--suggest", type=Path, metavar="OUT.ll", help="write tests that catch the faults that it misses"
    )
    options.add_format(parser)
    options.add_solving(parser)


def run(args: argparse.Namespace) -> int:
    module = Module(read_text(args.file), str(args.file))
    if args.suggest and args.suggest.exists() and args.suggest.samefile(args.file):
        raise InputError(f"--suggest would overwrite {args.file}, the file under review")
    if args.suggest:
        options.require_replaceable(args.suggest)
    return options.finish(review(module, options.settings_of(args), args.suggest), args)
