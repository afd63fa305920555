"""`laneproof prove`."""

import argparse
import inspect
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from laneproof import behaviours
from laneproof.cli import options
from laneproof.engine.jobs import Job, run_jobs
from laneproof.errors import InputError
from laneproof.lang.claims import Claim
from laneproof.python.loader import Source, load
from laneproof.python.prove import prove
from laneproof.results import Report, Result, Verdict
from laneproof.solver import Solver


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="NAME | FILE.py", help="default: every installed behaviour")
    parser.add_argument("-k", dest="pattern", help="only the claims whose name holds this; * and ? are wildcards")
    options.add_format(parser)
    options.add_save(parser)
    options.add_solving(parser)


def run(args: argparse.Namespace) -> int:
    sources = [load(target) for target in dict.fromkeys(args.targets or behaviours.installed())]
    claims = [(source, claim) for source in sources for claim in _claims(source, required=bool(args.targets))]
    chosen = [(source, claim) for source, claim in claims if _matches(claim.name, args.pattern or "")]
    if not chosen:
        raise behaviours.no_such("claim", args.pattern or "*", [claim.name for _, claim in claims])
    jobs = [
        Job(claim.name, partial(_prove, source, claim), Verdict(claim.expect or "proved"), source.name)
        for source, claim in chosen
    ]
    title = inspect.getdoc(sources[0].module) if len(sources) == 1 and sources[0].path is None else None
    return options.finish(Report(run_jobs(jobs, options.settings_of(args)), title or ""), args)


def _claims(source: Source, *, required: bool) -> list[Claim[Any]]:
    claims = behaviours.members(source.module, Claim)
    names = [claim.name for claim in claims]
    if required and not claims:
        raise InputError(f"{source.name} has no claims: mark a function with @claim")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{source.name} has two claims named {repeated[0]}")
    return claims


def _matches(name: str, pattern: str) -> bool:
    return pattern.lower() in name.lower() or fnmatchcase(name.lower(), f"*{pattern.lower()}*")


def _prove(source: Source, claim: Claim[Any], solver: Solver) -> Result:
    with source.active():
        result = prove(claim, solver)
    if result.counterexample:
        home = {"file": source.path, "as_given": source.name} if source.path else {"behaviour": source.name}
        result.counterexample.origin = {"front_end": "python", **home, "claim": claim.name}
    return result
