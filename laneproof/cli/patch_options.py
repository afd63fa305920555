"""The options of `check --since`. Every `check` imports this file, so it stays light."""

import argparse
import os

from laneproof.cli.options import positive
from laneproof.support.errors import InputError
from laneproof.support.results import Report


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("checking a patch")
    group.add_argument("--since", metavar="REV", help="check the work tree against REV, or a range: A..B or A...B")
    group.add_argument("--staged", action="store_true", help="check the index against HEAD, or against --since")
    group.add_argument("--strict", action="store_true", help="fail on hazards whose inputs may be unreachable too")
    group.add_argument(
        "--trust",
        action="store_true",
        help="the patch's code may run: import the specifications that it edits, and replay its C++ natively",
    )
    group.add_argument("--unchecked", action="store_true", help="list what was not checked or not shown, and why")
    group.add_argument(
        "--time-limit",
        type=positive(float),
        default=45,
        metavar="SECONDS",
        help="stop with partial results after this long (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> Report:
    from laneproof.commands.patch.summary import check_patch

    if args.pattern:
        raise InputError("-k does not go with --since or --staged; use --function")
    first, last = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    if args.since is None and first and last:  # pre-commit names a range in CI and before a push, and stages nothing
        args.since, args.staged = f"{first}...{last}", False
    return check_patch(args)
