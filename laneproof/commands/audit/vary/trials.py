"""Compiles drafts, many to one run of the compiler, and checks each."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import NamedTuple

from laneproof.commands.audit.batches import check, compile_together
from laneproof.commands.audit.compilers import CompilerOutput, Tool
from laneproof.commands.audit.vary.drafts import Draft, GlobalDraft, digest
from laneproof.ir.excerpts import Excerpts, Item, item_named, tidy
from laneproof.ir.module import Module
from laneproof.ir.tokens import names_in
from laneproof.support.errors import InputError
from laneproof.support.results import Result, Verdict
from laneproof.support.settings import Settings
from laneproof.targets.initializers import the_reviewer
from laneproof.verify.workers import Job, Lost, in_workers, run_job

_BATCH = 120
_SHARE, _CPU_SECONDS = 100, 0.3  # for one variant: a fraction of the budget for each query, and time for them all
LOST = "lost"
"""The kind of a result whose worker died or ran out of time."""


@dataclass(frozen=True, eq=False)
class Bench:
    """A compiler, and the file whose declarations its input may use."""

    tool: Tool
    excerpts: Excerpts


class IrTrial(NamedTuple):
    draft: Draft
    bench: Bench
    name: str = ""
    """What it is called in the IR. By default its text decides, so that it is the same in every run."""
    family: str = ""
    seconds: float = math.inf
    """What it adds to its family's CPU time. While a family has overspent, its trials are passed over."""

    @property
    def symbol(self) -> str:
        return self.name or f"variant_{digest(self.draft.text(''))}"


def hurried(settings: Settings, patience: int = 1) -> Settings:
    """So that no variant holds up the rest. Both limits grow with the user's budget."""
    seconds = patience * _CPU_SECONDS * settings.budget / Settings.budget
    return replace(settings, budget=max(patience * settings.budget // _SHARE, 1), cpu_limit=seconds)


def run_trials(
    trials: Sequence[IrTrial], settings: Settings, *, brief: bool = False, advance: Callable[[int], object] = int
) -> list[Result]:
    """In their order. Those that are alike are run once. `brief` is as for `judge`."""
    alike: dict[tuple[Bench, bool], dict[str, IrTrial]] = defaultdict(dict)
    for trial in trials:
        alike[trial.bench, isinstance(trial.draft, GlobalDraft)].setdefault(trial.symbol, trial)
    size = min(_BATCH, max(len(trials) // settings.jobs, _BATCH // 4))
    groups = [list(group.values()) for group in alike.values()]
    batches = [group[start : start + size] for group in groups for start in range(0, len(group), size)]
    import_module("laneproof.smt.solver.z3_backend")  # or each round's workers would load these anew
    if any(is_global for _, is_global in alike):
        the_reviewer()
    whole = replace(settings, timeout=settings.timeout and settings.timeout * size)
    found: dict[tuple[Bench, str], Result] = {}
    for batch, answer in zip(
        batches, in_workers(lambda n: _run(batches[n], settings, brief), len(batches), whole), strict=True
    ):
        lost = Result("", Verdict.UNKNOWN, reason=answer.reason, kind=LOST) if isinstance(answer, Lost) else None
        for n, trial in enumerate(batch):
            found[trial.bench, trial.symbol] = lost or answer[n]  # type: ignore[index]
        advance(len(batch))
    return [replace(found[trial.bench, trial.symbol]) for trial in trials]


def _run(batch: Sequence[IrTrial], settings: Settings, brief: bool) -> list[Result]:
    tool, symbols = batch[0].bench.tool, [trial.symbol for trial in batch]
    try:
        excerpts = Excerpts(Module(source_of(batch), "a variant"))
    except InputError as error:
        return [Result(symbol, Verdict.UNKNOWN, reason=str(error), kind="rejected") for symbol in symbols]
    compiled = compile_together(tool, excerpts, symbols)

    def judged(item: Item, output: CompilerOutput | None) -> Result:
        return run_job(Job(item.name, partial(check, excerpts, item, tool, output, brief)), settings)

    results = []
    credit: dict[str, float] = defaultdict(lambda: _CPU_SECONDS)
    for trial in batch:
        credit[trial.family] += trial.seconds
        if credit[trial.family] < 0:
            results.append(
                Result(trial.symbol, Verdict.UNKNOWN, reason="its neighbours used up the time; raise --budget")
            )
            continue
        started = time.process_time()
        item = item_named(excerpts.module, trial.symbol)
        assert item is not None
        result = judged(item, compiled[item.name])
        if isinstance(trial.draft, GlobalDraft) and result.counterexample and compiled[item.name].status == "done":
            result = judged(item, None)  # a wrong neighbour may have corrupted the compiler's heap
        credit[trial.family] -= time.process_time() - started
        results.append(result)
    return results


def source_of(batch: Sequence[IrTrial]) -> str:
    texts = [trial.draft.text(trial.symbol) for trial in batch]
    declarations = {next(names_in(line)): line for trial in batch for line in trial.draft.declarations}
    excerpts, own = batch[0].bench.excerpts, {trial.symbol for trial in batch}
    mentioned = {name for text in texts for name in names_in(text)} - own
    context = excerpts.text(mentioned & excerpts.module.globals.keys(), declared=mentioned)
    return "\n".join([tidy(context), *declarations.values(), *texts])
