"""`laneproof review`."""

import argparse
from dataclasses import replace
from pathlib import Path

from laneproof.cli import inputs, options
from laneproof.commands.review.command import review
from laneproof.ir.module import Module
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import read_text
from laneproof.support.results import Report, Result, Verdict


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE.ll", help="NVPTX lit tests of initializers or functions, folders, or -"
    )
    parser.add_argument(
        "--suggest", type=Path, metavar="OUT.ll", help="write tests that catch the faults that it misses"
    )
    options.add_format(parser)
    options.add_solving(parser)


def run(args: argparse.Namespace) -> int:
    files, settings = inputs.expanded(args.files, (".ll",), "CHECK"), options.settings_of(args)
    if args.suggest:
        if len(files) > 1:
            raise InputError("--suggest takes one file to review")
        if args.suggest.exists() and Path(files[0]).exists() and args.suggest.samefile(files[0]):
            raise InputError(f"--suggest would overwrite {files[0]}, the file under review")
        options.require_replaceable(args.suggest)
    if len(files) == 1:
        return options.finish(review(Module(read_text(files[0]), files[0]), settings, args.suggest), args)
    whole = Report([])
    for file in files:
        try:
            report = review(Module(read_text(file), file), settings, None)
        except (InputError, Unsupported) as error:
            report = Report([Result("the whole file", Verdict.UNKNOWN, reason=str(error))])
        whole.results += [replace(result, group=file) for result in report.results]
        whole.unlisted += [replace(result, group=file) for result in report.unlisted]
        whole.notes += [f"{file}: {note}" for note in report.notes]
    return options.finish(whole, args)
