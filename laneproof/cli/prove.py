"""`laneproof prove`."""

import argparse
from pathlib import Path

from laneproof.cli import inputs, options
from laneproof.commands.prove import prove_all
from laneproof.support import behaviours


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="*",
        metavar="NAME | FILE.py",
        help="a behaviour, such as packing, a file with @claim functions, a folder, or - (default: all behaviours)",
    )
    parser.add_argument("-k", dest="pattern", help="only the claims whose name contains this; * and ? are wildcards")
    options.add_format(parser)
    options.add_save(parser)
    options.add_solving(parser)


def run(args: argparse.Namespace) -> int:
    targets = inputs.expanded(args.targets, (".py",), "claim", keep=_behaviours_among(args.targets))
    return options.finish(prove_all(targets, args.pattern, options.settings_of(args)), args)


def _behaviours_among(targets: list[str]) -> list[str]:
    """A folder does not hide the behaviour of its name. Listing those is slow, so it is done only for a folder."""
    return list(behaviours.installed()) if any(Path(target).is_dir() for target in targets) else []
