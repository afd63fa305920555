"""`laneproof review`."""

import argparse
from pathlib import Path

from laneproof.cli import options
from laneproof.commands.review.command import review
from laneproof.ir.module import Module
from laneproof.support.errors import InputError
from laneproof.support.files import read_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.ll", help="an NVPTX lit test of initializers or functions")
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
