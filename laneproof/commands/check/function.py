"""Checks a function, or some lines of one, for undefined behaviour, its own asserts and `--ensure`."""

from dataclasses import replace
from functools import partial
from typing import Any

from laneproof.cxx.clang.driver import Options
from laneproof.cxx.extract.build import build
from laneproof.cxx.harness import native
from laneproof.cxx.harness.experiment import Experiment, Question
from laneproof.cxx.harness.harness import ENTRY, Harness
from laneproof.cxx.harness.inputs import Domain
from laneproof.cxx.harness.locals import local_variables
from laneproof.cxx.harness.probe import Probe
from laneproof.cxx.harness.subject import Subject
from laneproof.cxx.syntax.lexical import words
from laneproof.reports.wording import value_text
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Model
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Counterexample, Result
from laneproof.verify.inputs import nested
from laneproof.verify.problem import FailureKind, Obligation


def check(subject: Subject, options: Options, solver: Solver) -> Result:
    """Each mix of sequences' lengths costs a run of its own, so short ones are tried first."""
    probes, ask = [compiled(subject, options, refuse_unused=True)], partial(question, subject)
    experiment = Experiment.run(probes, solver, Domain(longest=1))
    result, outcome = experiment.decide(subject.name, ask, subject.location)
    if experiment.has_sequences and not result.counterexample:
        experiment = Experiment.run(probes, solver, replace(experiment.inputs.domain, longest=None))
        result, outcome = experiment.decide(subject.name, ask, subject.location)
    if result.counterexample and outcome.model:
        return confirmed(result, subject, experiment, outcome.model)
    if result.verdict.passed:
        result.notes = ["no undefined behaviour, and no assert fails"]
        result.notes += [f"ensures    {expression}" for expression in subject.conditions.ensure]
    return result


def compiled(subject: Subject, options: Options, *, refuse_unused: bool = False, whole_classes: bool = False) -> Probe:
    harness = Harness(subject)
    harness.request = replace(harness.request, sees_layout=whole_classes)
    built = build(harness, options)
    cut, conditions = built.extraction, subject.conditions
    if refuse_unused and "function" in subject.chosen_by:
        code = words(" ".join([subject.text, *[piece.text for piece in cut.kept], *conditions.expressions]))
        if unused := {variable.name for variable in conditions.variables} - subject.bound - cut.with_macros(code):
            raise InputError(f"--var gives {min(unused)}, which {subject.name} does not use")
    partial_classes = tuple(sorted(cut.closure.partial_classes))
    variables = local_variables(subject, built.program)
    return Probe(
        built.program,
        ENTRY,
        subject.location,
        assumptions=(*conditions.assume, *subject.assumptions, *built.assumptions),
        narrowings=(*subject.narrowings, *built.narrowings),
        source=subject.function.source,
        buffers=frozenset(variable.name for variable in conditions.variables if variable.type.endswith("]")),
        exposed=variables.exposed,
        restricted=variables.restricted,
        partial_classes=partial_classes,
        with_whole_classes=partial(_with_whole_classes, subject, options) if partial_classes else None,
    )


def _with_whole_classes(subject: Subject, options: Options) -> Probe:
    try:
        return compiled(subject, options, whole_classes=True)
    except InputError as error:
        raise Unsupported(str(error)) from None


def fails_on(subject: Subject, options: Options, values: dict[str, int], detail: Any) -> bool:
    """Runs one input natively or, if that cannot tell, in the interpreter."""
    probe = compiled(subject, options)
    try:
        return native.run(probe, [(probe.entry, values)], detail)[0].failed
    except Unsupported:
        return Experiment.run([probe], Solver(), Domain(given=values)).fails(partial(question, subject))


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
    example.files[".cpp"] = native.program(probe, calls, detail)
    ask = partial(question, subject)
    return experiment.confirm(result, ask, model, lambda: native.run(probe, calls, detail)[0].failed)
