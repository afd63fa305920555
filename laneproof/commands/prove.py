"""`laneproof prove`: the claims of some files and behaviours, each as a job."""

import inspect
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from laneproof.lang.claims import Claim, Table
from laneproof.python.loader import Source, load, not_run, unbound
from laneproof.python.prove import prove
from laneproof.smt.solver import Solver
from laneproof.support import behaviours
from laneproof.support.errors import InputError
from laneproof.support.results import Report, Result, Verdict
from laneproof.support.settings import Settings
from laneproof.verify.workers import Job, run_jobs


def prove_all(targets: Sequence[str], pattern: str | None, settings: Settings) -> Report:
    """With no target, every installed behaviour is proved."""
    sources = [load(target) for target in dict.fromkeys(targets or behaviours.installed())]
    jobs = [job for source in sources for job in _jobs(source, required=bool(targets))]
    chosen = [job for job in jobs if _matches(job.name, pattern or "")]
    if not chosen:
        raise behaviours.no_such("claim", pattern or "*", [job.name for job in jobs])
    title = inspect.getdoc(sources[0].module) if len(sources) == 1 and sources[0].path is None else None
    notes = [
        f"{table.name} is a table, and was not checked: run `laneproof table {source.name} --function {table.name}`"
        for source in sources
        for table in behaviours.members(source.module, Table)
        if source.path
    ]
    return Report(run_jobs(chosen, settings), title or "", notes=notes)


def _jobs(source: Source, *, required: bool) -> list[Job]:
    """One for each claim. A behaviour's tables are proved complete too, as part of all that it has to say."""
    tables = behaviours.members(source.module, Table)
    jobs = [Job(t.name, partial(_prove_table, source, t), group=source.name) for t in tables if source.path is None]
    jobs += [
        Job(claim.name, partial(_prove, source, claim), Verdict(claim.expect or "proved"), source.name)
        for claim in behaviours.members(source.module, Claim)
    ]
    skipped = [not_run(mark) for mark in unbound(vars(source.module)) if isinstance(mark, Claim)]
    if required and not (jobs or skipped):
        raise InputError(f"{source.name} has no claims: {_instead(source, tables)}")
    if repeated := [name for name, count in Counter(job.name for job in jobs).items() if count > 1]:
        raise InputError(f"{source.name} has two claims named {repeated[0]}")
    return jobs + [Job(result.name, partial(_given, result), group=source.name) for result in skipped]


def _given(result: Result, solver: Solver) -> Result:
    return result


def _instead(source: Source, tables: list[Table[Any, Any]]) -> str:
    from laneproof.commands.audit.extension import Suite

    if tables:
        return "`laneproof table` checks its table"
    if source.name in (suite.name for suite in behaviours.collect(Suite, "suites")):
        return f"`laneproof audit {source.name}` runs its suite"
    return "mark a function with @claim"


def _matches(name: str, pattern: str) -> bool:
    return pattern.lower() in name.lower() or fnmatchcase(name.lower(), f"*{pattern.lower()}*")


def _prove(source: Source, claim: Claim[Any], solver: Solver) -> Result:
    with source.active():
        result = prove(claim, solver)
    if result.counterexample:
        home = {"file": source.path, "as_given": source.name} if source.path else {"behaviour": source.name}
        result.counterexample.origin = {"front_end": "python", **home, "claim": claim.name}
    return result


def _prove_table(source: Source, table: Table[Any, Any], solver: Solver) -> Result:
    from laneproof.commands.table.command import prove_table

    return prove_table(source, table, solver)
