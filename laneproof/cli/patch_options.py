"""The options of `check --since`. Every `check` imports this file, so it stays light."""

import argparse
import os

from laneproof.cli.cxx_options import user_flags
from laneproof.cli.options import positive, settings_of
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
    group.add_argument(
        "--changes",
        type=_count,
        default=2,
        metavar="N",
        help="show the N most telling changes of behaviour, or with 0 all (default: %(default)s)",
    )
    group.add_argument("--unchecked", action="store_true", help="list what was not checked or not shown, and why")
    group.add_argument(
        "--time-limit",
        type=positive(float),
        default=45,
        metavar="SECONDS",
        help="stop with partial results after this long (default: %(default)s)",
    )


def _count(text: str) -> int:
    return 0 if text == "0" else int(positive(int)(text))


def run(args: argparse.Namespace) -> Report:
    from laneproof.commands.patch.config import PatchRequest
    from laneproof.commands.patch.summary import check_patch

    if args.pattern:
        raise InputError("-k does not go with --since or --staged; use --function")
    since, staged = args.since, args.staged
    first, last = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    if since is None and first and last:  # pre-commit names a range in CI and before a push, and stages nothing
        since, staged = f"{first}...{last}", False
    request = PatchRequest(
        since=since,
        staged=staged,
        paths=tuple(args.files),
        function=args.function,
        lines=args.lines,
        types=tuple(args.var),
        assume=tuple(args.assume),
        flags=user_flags(args),
        settings=settings_of(args),
        time_limit=args.time_limit,
        strict=args.strict,
        trust=args.trust,
        changes=args.changes,
        lists_unchecked=args.unchecked,
        is_for_people=args.format in ("text", "markdown"),
    )
    return check_patch(request)
