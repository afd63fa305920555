"""Checks a function, or some lines of one, for undefined behaviour, its own asserts and `--ensure`."""

from functools import partial

from laneproof.cpp.clang import Options
from laneproof.cpp.program import Program
from laneproof.cut import native
from laneproof.cut.build import build
from laneproof.cut.experiment import Experiment, Question
from laneproof.cut.harness import ENTRY, Harness
from laneproof.cut.inputs import Domain
from laneproof.cut.lexical import words
from laneproof.cut.places import nested
from laneproof.cut.probe import Probe
from laneproof.cut.subject import Subject
from laneproof.engine.problem import FailureKind, Obligation
from laneproof.errors import InputError
from laneproof.reports.wording import value_text
from laneproof.results import Counterexample, Narrowing, NarrowingKind, Result
from laneproof.solver import Solver
from laneproof.terms import Model


def check(subject: Subject, options: Options, solver: Solver) -> Result:
    """Each mix of sequences' lengths costs a run of its own, so short ones are tried first."""
    probes, ask = [compiled(subject, options, refuse_unused=True)], partial(question, subject)
    experiment = Experiment.run(probes, solver, Domain(longest=1))
    if not experiment.has_sequences:
        experiment.lift_length_limit()
    result, outcome = experiment.decide(subject.name, ask, subject.location)
    if experiment.has_sequences and not result.counterexample:
        experiment.lift_length_limit()
        experiment = Experiment.run(probes, solver, experiment.inputs.domain)
        result, outcome = experiment.decide(subject.name, ask, subject.location)
    if result.counterexample and outcome.model:
        return confirmed(result, subject, experiment, outcome.model)
    if result.verdict.passed:
        result.notes = ["no undefined behaviour, and no assert fails"]
        result.notes += [f"ensures    {expression}" for expression in subject.conditions.ensure]
    return result


def compiled(subject: Subject, options: Options, *, refuse_unused: bool = False) -> Probe:
    built = build(Harness(subject), options)
    cut, conditions = built.cut, subject.conditions
    if refuse_unused and "function" in subject.chosen_by:
        code = words(" ".join([subject.text, *[piece.text for piece in cut.kept], *conditions.expressions]))
        if unused := {variable.name for variable in conditions.variables} - subject.bound - cut.with_macros(code):
            raise InputError(f"--var gives {min(unused)}, which {subject.name} does not use")
    partial_classes = [
        Narrowing(NarrowingKind.GUESSED_TYPE, f"`{name}` has only the fields that the code names")
        for name in sorted(cut.closure.partial_classes)
    ]
    return Probe(
        built.program,
        ENTRY,
        subject.location,
        assumptions=(*conditions.assume, *subject.assumptions, *built.assumptions),
        narrowings=(*subject.narrowings, *built.narrowings, *partial_classes),
        source=subject.function.source,
        buffers=frozenset(variable.name for variable in conditions.variables if variable.type.endswith("]")),
        exposed=frozenset() if "function" in subject.chosen_by else subject.bound,
        restricted=_restricted(subject, built.program),
    )


def _restricted(subject: Subject, program: Program) -> frozenset[str]:
    """From the IR, since a macro or a typedef may say `__restrict`."""
    function = subject.function
    compiled = (each for each in program.module.functions.values() if each.is_defined and function.name in each.name)
    names = {
        parameter.name
        for each in compiled
        if (place := program.place_of(each)).file == function.location.file and place.line in function.lines
        for parameter in each.signature.parameters
        if "noalias" in parameter.attributes
    }
    if "function" not in subject.chosen_by:
        return frozenset(names)
    return frozenset(
        given.name for given, own in zip(subject.inputs, function.parameters, strict=False) if own.name in names
    )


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
