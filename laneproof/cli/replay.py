"""`laneproof replay`."""

import argparse
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from laneproof.cli import options
from laneproof.lang.claims import OutsideDomain
from laneproof.reports import store
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Report, Result, Verdict

# The names are part of the saved format, so they stay when a module moves.
_REPLAYERS = {
    "audit": "laneproof.commands.audit.replay",
    "cpp": "laneproof.commands.check.replay",
    "cut": "laneproof.commands.check.replay",
    "patch": "laneproof.commands.patch.replay",
    "python": "laneproof.python.replay",
    "tables": "laneproof.commands.table.replay",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="FILE.json | FOLDER", help="what --save wrote")
    options.add_format(parser)


def run(args: argparse.Namespace) -> int:
    files = [file for path in args.paths for file in (sorted(path.rglob("*.json")) if path.is_dir() else [path])]
    if not files:
        raise InputError(f"{args.paths[0]} holds no saved counterexample")
    saved = [store.load(file) for file in files]
    return options.finish(Report([_again(result, file) for result, file in zip(saved, files, strict=True)]), args)


def _again(saved: Result, file: Path) -> Result:
    before, started = saved.counterexample, time.monotonic()
    assert before
    replayer = _REPLAYERS.get(str(before.origin.get("front_end")))
    if replayer is None:
        raise InputError(f"{file} names nothing that can replay it")
    result = replace(saved, domain="the one saved input", counterexample=None)
    try:
        result.counterexample = now = import_module(replayer).replay_saved(before, file.parent)
    except (InputError, OSError) as error:
        raise InputError(f"{file}: {error}") from None
    except Unsupported as refusal:
        result.verdict, result.reason = Verdict.UNKNOWN, f"it cannot be replayed: {refusal}"
    except OutsideDomain as why:
        result.verdict, result.reason = Verdict.VACUOUS, f"it is outside the domain: {why}"
    else:
        if now:
            now.minimal, now.saved_as, now.files = before.minimal, before.saved_as, before.files
        else:
            result.verdict, result.notes = Verdict.BOUNDED, [f"it no longer fails with: {before.message}"]
    result.seconds = time.monotonic() - started
    return result
