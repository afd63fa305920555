"""`laneproof prove`."""

import argparse

from laneproof.cli import options
from laneproof.commands.prove import prove_all


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="*",
        metavar="NAME | FILE.py",
        help="a behaviour, such as packing, or a file with @claim functions (default: every installed behaviour)",
    )
    parser.add_argument("-k", dest="pattern", help="only the claims whose name contains this; * and ? are wildcards")
    options.add_format(parser)
    options.add_save(parser)
    options.add_solving(parser)


def run(args: argparse.Namespace) -> int:
    return options.finish(prove_all(args.targets, args.pattern, options.settings_of(args)), args)
