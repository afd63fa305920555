"""Audits the items of a file or a suite: compiles as many together as it can, and checks each in a worker."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from laneproof.commands.audit.compilers import CompilerOutput, Tool
from laneproof.commands.audit.verdicts import AuditedItem, judge
from laneproof.ir.excerpts import Excerpts, Item, items_of
from laneproof.ir.module import Function
from laneproof.smt.solver import Solver
from laneproof.support.results import Result
from laneproof.support.settings import Settings
from laneproof.verify.workers import Job, run_jobs

BATCH = 250  # functions for one run of llc and one set of workers, which keeps memory flat


def audit_whole(
    excerpts: Excerpts, items: Sequence[Item], tool: Tool | None, whole: CompilerOutput, settings: Settings
) -> list[Result]:
    """Judges the items in the output for the whole file. Only if there is none are they compiled apart."""
    if whole.status == "done":
        compiled = {item.name: whole for item in items}
        return list(_judge_all(excerpts, items, tool, lambda _: compiled, settings, False))
    assert tool is not None
    results = list(audit_items(excerpts, items, tool, settings))
    is_all = len(items) == len(items_of(excerpts.module))
    if is_all and results and not any(_did_not_compile(result) for result in results):
        blamed = next((n for n, item in enumerate(items) if item.name == whole.culprit), 0)
        beside = replace(whole, output=f"{whole.output}, but only on the whole file")
        [results[blamed]] = _judge_all(
            excerpts, [items[blamed]], tool, lambda _: {items[blamed].name: beside}, settings, False
        )
    return results


def audit_items(
    excerpts: Excerpts, items: Sequence[Item], tool: Tool, settings: Settings, *, brief: bool = False
) -> Iterator[Result]:
    """One result for each of some items that have nothing to do with each other."""

    def compile_batch(batch: Sequence[Item]) -> Mapping[str, CompilerOutput]:
        return compile_together(tool, excerpts, [item.name for item in batch if isinstance(item, Function)])

    return _judge_all(excerpts, items, tool, compile_batch, settings, brief)


def _judge_all(
    excerpts: Excerpts,
    items: Sequence[Item],
    tool: Tool | None,
    compile_batch: Callable[[Sequence[Item]], Mapping[str, CompilerOutput]],
    settings: Settings,
    brief: bool,
) -> Iterator[Result]:
    for start in range(0, len(items), BATCH):
        compiled = compile_batch(batch := items[start : start + BATCH])
        checks = [partial(check, excerpts, item, tool, compiled.get(item.name), brief) for item in batch]
        yield from run_jobs([Job(item.name, run) for item, run in zip(batch, checks, strict=True)], settings)


def _did_not_compile(result: Result) -> bool:
    kind = result.counterexample.origin["kind"] if result.counterexample else result.kind
    return kind in ("crash", "hang", "rejected")


def check(
    excerpts: Excerpts, item: Item, tool: Tool | None, compiled: CompilerOutput | None, brief: bool, solver: Solver
) -> Result:
    """A global is compiled in a process of its own, because a wrong one can corrupt the compiler's heap."""
    if compiled is None:
        assert tool is not None
        compiled = tool.compile(excerpts.text([item.name], initializers=isinstance(item, Function)))
    return judge(AuditedItem(excerpts, item, tool, compiled), solver, brief=brief)


def compile_together(tool: Tool, excerpts: Excerpts, names: list[str]) -> dict[str, CompilerOutput]:
    results = _split_until_done(tool, excerpts, names)
    for name, compiled in results.items():
        if compiled.status != "done" and compiled.source == excerpts.text([name]):
            bare = excerpts.text([name], initializers=False)  # a global that it mentions may be to blame
            results[name] = compiled if bare == compiled.source else tool.compile(bare)
    return results


def _item_at(line: int, excerpts: Excerpts) -> str:
    for item in items_of(excerpts.module) if line else ():
        if 0 <= line - item.location.line <= item.text.count("\n"):
            return item.name
    return ""


def _split_until_done(tool: Tool, excerpts: Excerpts, names: list[str]) -> dict[str, CompilerOutput]:
    """A run that fails is split until each failure has a function to itself."""
    if not names:
        return {}
    compiled = tool.compile(excerpts.text(names))
    if compiled.status == "done" or len(names) == 1:
        return dict.fromkeys(names, compiled)
    if (culprit := compiled.culprit or _item_at(compiled.line, excerpts)) in names:
        cut = names.index(culprit)
        parts = [names[:cut], names[cut : cut + 1], names[cut + 1 :]]
    else:
        parts = [names[: len(names) // 2], names[len(names) // 2 :]]
    results = {name: each for part in parts for name, each in _split_until_done(tool, excerpts, part).items()}
    if compiled.status == "crash" and compiled.culprit in names and all(e.status == "done" for e in results.values()):
        results[compiled.culprit] = replace(compiled, output=f"{compiled.output}, but only beside other functions")
    return results
