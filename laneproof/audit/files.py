"""Audits a user's file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from laneproof.audit.baseline import Baseline, Entry, excuse, is_old
from laneproof.audit.batches import audit_items, check
from laneproof.audit.compilers import Compiled, Tool
from laneproof.audit.excerpts import Excerpts, Item, item_named, items_of
from laneproof.audit.vary import variants
from laneproof.engine.jobs import Job, run_jobs
from laneproof.errors import InputError
from laneproof.ir.module import Module, read_module
from laneproof.results import Report, Result, Verdict
from laneproof.settings import Settings
from laneproof.solver import Solver


def audit_file(module: Module, tool: Tool | Path, settings: Settings, baseline: Baseline, *, vary: bool) -> Report:
    """In place of a tool, the file that holds the new IR may be given."""
    items, excerpts = items_of(module), Excerpts(module)
    if not items:
        raise InputError(f"{module.file} defines no global and no function to audit")
    if isinstance(tool, Path):
        after = read_module(tool)
        given = Compiled(module.text, "done", after.text, file=after.file)
        if not any(item_named(after, item.name) for item in items):
            raise InputError(f"{tool} defines nothing that {module.file} does")
    report = Report(list(audit_items(excerpts, items, given if isinstance(tool, Path) else tool, settings)))
    for item, result in zip(items, report.results, strict=True):
        result.location = result.location or item.location
    if all(result.kind == "rejected" for result in report.results):
        raise InputError(report.results[0].reason.replace("<stdin>", module.file))
    if vary and isinstance(tool, Tool):
        jobs = [job for item in items for job in _variant_jobs(excerpts, item, tool)]
        tried = [r for r in run_jobs(jobs, settings) if r.kind != "rejected" and r.verdict is not Verdict.VACUOUS]
        report.results += tried
        report.notes.append(f"{len(tried)} variants were tried; {len(jobs) - len(tried)} more were invalid or vacuous")
    for result in report.results:
        result.kind, result.reason = "", result.reason.replace("<stdin>", module.file)
        if is_old(baseline, result.name, Entry(result.verdict)):
            excuse(result)
    return report


def _variant_jobs(excerpts: Excerpts, item: Item, tool: Tool) -> Iterator[Job]:
    for change, source in variants(excerpts, item):
        name = f"{item.name} with {change}"
        yield Job(name, partial(_check_variant, name, source, item, tool))


def _check_variant(name: str, source: str, original: Item, tool: Tool, solver: Solver) -> Result:
    try:
        module = Module(source, name)
    except InputError:  # two declarations have become one
        return Result(name, Verdict.UNKNOWN, kind="rejected")
    item = item_named(module, original.name)
    if item is None:
        return Result(name, Verdict.UNKNOWN, kind="rejected")
    result = check(Excerpts(module), item, tool, None, False, solver)
    result.name = name
    if result.counterexample:
        result.counterexample.location = original.location
        result.notes += item.text.splitlines() if result.counterexample.shown != item.text else []
    return result
