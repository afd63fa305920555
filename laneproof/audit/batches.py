"""Audits the items of a file: compiles as many together as it safely can, and checks each in a worker."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from laneproof.audit.compilers import Compiled, Llc, Tool
from laneproof.audit.excerpts import Excerpts, Item
from laneproof.audit.verdicts import Subject, judge
from laneproof.engine.jobs import Job, run_jobs
from laneproof.ir.entities import Function
from laneproof.results import Result
from laneproof.settings import Settings
from laneproof.solver import Solver

BATCH = 250  # functions for one run of llc and one set of workers, which keeps memory flat


def audit_items(
    excerpts: Excerpts, items: Sequence[Item], tool: Tool | Compiled, settings: Settings, *, brief: bool = False
) -> Iterator[Result]:
    """One result for each item. In place of a tool, its output for the whole file may be given."""
    program, whole = (tool, None) if isinstance(tool, Tool) else (None, tool)
    if program and not isinstance(program, Llc):  # an optimiser sees the whole file if it can
        whole = program.compile(excerpts.module.text)
    for start in range(0, len(items), BATCH):
        batch = items[start : start + BATCH]
        compiled: dict[str, Compiled] = {}
        if whole and whole.status == "done":
            compiled = dict.fromkeys((item.name for item in batch), whole)
        elif program:
            compiled = compile_together(program, excerpts, [item.name for item in batch if isinstance(item, Function)])
        checks = [partial(check, excerpts, item, program, compiled.get(item.name), brief) for item in batch]
        yield from run_jobs([Job(item.name, run) for item, run in zip(batch, checks, strict=True)], settings)


def check(
    excerpts: Excerpts, item: Item, tool: Tool | None, compiled: Compiled | None, brief: bool, solver: Solver
) -> Result:
    """A global is compiled in a process of its own, because a wrong one can corrupt the compiler's heap."""
    if compiled is None:
        assert tool is not None
        compiled = tool.compile(excerpts.text([item.name], initializers=isinstance(item, Function)))
    return judge(Subject(excerpts, item, tool, compiled), solver, brief=brief)


def compile_together(tool: Tool, excerpts: Excerpts, names: list[str]) -> dict[str, Compiled]:
    results = _split_until_done(tool, excerpts, names)
    for name, compiled in results.items():
        if compiled.status != "done" and compiled.source == excerpts.text([name]):
            bare = excerpts.text([name], initializers=False)  # a global that it mentions may be to blame
            results[name] = compiled if bare == compiled.source else tool.compile(bare)
    return results


def _split_until_done(tool: Tool, excerpts: Excerpts, names: list[str]) -> dict[str, Compiled]:
    """A run that fails is split until each failure has a function to itself."""
    if not names:
        return {}
    compiled = tool.compile(excerpts.text(names))
    if compiled.status == "done" or len(names) == 1:
        return dict.fromkeys(names, compiled)
    cut = names.index(compiled.culprit) if compiled.culprit in names else len(names) // 2
    parts = (
        [names[:cut], names[cut : cut + 1], names[cut + 1 :]]
        if compiled.culprit in names
        else [names[:cut], names[cut:]]
    )
    results = {name: each for part in parts for name, each in _split_until_done(tool, excerpts, part).items()}
    if compiled.status == "crash" and compiled.culprit in names and all(e.status == "done" for e in results.values()):
        results[names[cut]] = replace(compiled, output=f"{compiled.output}, but only beside other functions")
    return results
