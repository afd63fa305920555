"""Checks a function, or some lines of one, for undefined behaviour, its own asserts and `--ensure`."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial

from laneproof.commands.check.attempts import at_every_size
from laneproof.commands.check.fallback import or_with_stand_ins
from laneproof.cxx.harness import native
from laneproof.cxx.harness.builder import ProbeBuilder
from laneproof.cxx.harness.experiment import Experiment, Question
from laneproof.cxx.harness.inputs import Domain
from laneproof.cxx.harness.probe import Probe
from laneproof.cxx.harness.subject import BufferSize, Subject, starting_harness, whole_function
from laneproof.execute.core.loops import LoopSummaries
from laneproof.execute.source.sizes import Sizes
from laneproof.reports.wording import value_text
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Model
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Counterexample, Result, Verdict
from laneproof.verify.inputs import Path, nested
from laneproof.verify.problem import FailureKind, Obligation


def check(subject: Subject, builder: ProbeBuilder, solver: Solver) -> Result:
    return or_with_stand_ins(partial(_check, subject, solver), builder, solver)


def _check(subject: Subject, solver: Solver, builder: ProbeBuilder) -> Result:
    probe = builder.probe(subject)
    if "function" in subject.chosen_by and (unused := probe.unused_variables):
        raise InputError(f"--var gives {min(unused)}, which {subject.name} does not use")
    unsized: set[Path] = set()
    result = at_every_size(partial(_attempt, subject, probe, solver, unsized), solver)
    if result.verdict is Verdict.UNKNOWN and not solver.out_of_time() and (sized := _with_buffers(subject, unsized)):
        with suppress(InputError, Unsupported):
            other = _check(sized, solver, builder)
            return result if other.verdict is Verdict.UNKNOWN else other
    return result


def _with_buffers(subject: Subject, pointers: set[Path]) -> Subject | None:
    """Each parameter or member is taken to start a buffer that is large enough, unless the code steps back from it."""
    names = {str(path[-1]) for path in pointers if path[:-1] in ((), ("this",))}
    names -= {size.name for size in subject.conditions.sizes}
    steps_back = any(re.search(rf"\b{name}\s*(\[\s*-|-[^>])|-\s*{name}\b(?!\s*\[)", subject.text) for name in names)
    if not names or steps_back or "function" not in subject.chosen_by:
        return None
    added = [BufferSize.large_enough(name, f"decltype({name})") for name in sorted(names)]
    conditions = replace(subject.conditions, sizes=(*added, *subject.conditions.sizes))
    return replace(whole_function(subject.function, conditions, subject.chosen_by["function"]), name=subject.name)


def _attempt(
    subject: Subject, probe: Probe, solver: Solver, unsized: set[Path], sizes: Sizes, summaries: LoopSummaries | None
) -> Result:
    """Adds to `unsized` the pointers that need a size."""
    experiment = Experiment.run([probe], solver, Domain(sizes, summaries=summaries))
    unsized.update(experiment.unsized_arrays)
    result, outcome = experiment.decide(subject.name, partial(question, subject), subject.location)
    if result.counterexample and outcome.model:
        return confirmed(result, subject, experiment, outcome.model)
    if result.verdict.passed:
        result.notes = ["no undefined behaviour, and no assert fails"]
        result.notes += [f"ensures    {expression}" for expression in subject.conditions.ensure]
    elif outcome.model and "function" in subject.chosen_by and experiment.uses_opaque_input:
        has_this = any(region.path[0] == "this" for region in experiment.runs[0].regions)
        result.notes = starting_harness(subject.function, has_this)
    return result


def question(subject: Subject, experiment: Experiment) -> Question:
    (run,) = experiment.runs
    reached = run.ended if subject.conditions.ensure else run.domain
    return Question(run.obligations, reached, partial(_describe, experiment))


def _describe(experiment: Experiment, obligation: Obligation, model: Model) -> Counterexample:
    values = experiment.inputs.values(model)
    example = Counterexample(values, obligation.message, obligation.location, stack=[*obligation.stack])
    if obligation.kind is FailureKind.POSTCONDITION:
        outputs = nested(experiment.runs[0].outputs, model)
        example.notes = [f"{name} = {value_text(value)}" for name, value in outputs.items()]
    elif values:
        example.notes = ["if no caller gives this input, rule it out with --assume"]
    example.origin = {"front_end": "cut", "detail": obligation.detail}
    return example


def confirmed(result: Result, subject: Subject, experiment: Experiment, model: Model) -> Result:
    """Gives a refuted result its reproducer, and replays it."""
    (probe,), example, table = experiment.probes, result.counterexample, experiment.inputs.table(model)
    assert example is not None
    calls, detail = [(probe.entry, table)], example.origin["detail"]
    example.origin |= {**subject.origin(probe.program.options), "values": table}
    example.files |= native.reproducers(probe, calls, detail)
    ask = partial(question, subject)
    return experiment.confirm(result, ask, model, lambda: native.run(probe, calls, detail)[0].failed)
