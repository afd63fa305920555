"""`laneproof replay`."""

import argparse
import time
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from laneproof import options
from laneproof.errors import InputError, Unsupported
from laneproof.lang.claims import OutsideDomain
from laneproof.reports import store
from laneproof.results import Report, Result, Verdict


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
    front_end = str(before.origin.get("front_end"))
    home = f"laneproof.{front_end}"
    if (
        not front_end.isidentifier()
        or not (spec := find_spec(home))
        or not spec.submodule_search_locations
        or not find_spec(f"{home}.replay")
    ):
        raise InputError(f"{file} names nothing that can replay it")
    result = replace(saved, domain="the one saved input", counterexample=None)
    try:
        result.counterexample = now = import_module(f"{home}.replay").replay_saved(before, file.parent)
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
