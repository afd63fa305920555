"""Checks a function, or some lines of one, for undefined behaviour, its own asserts and `--ensure`."""

import re

from laneproof.cpp.clang import Options
from laneproof.cut import native
from laneproof.cut.build import build
from laneproof.cut.harness import ENTRY, Harness, shared_state
from laneproof.cut.places import domain_text, nested, path_text, smallest_first
from laneproof.cut.probe import Inputs, Probe, Trace, trace
from laneproof.cut.subject import ENSURE, Subject
from laneproof.cut.syntax import text_of
from laneproof.engine.problem import Obligation, Problem
from laneproof.engine.verdict import Outcome, decide
from laneproof.errors import Unsupported
from laneproof.reports.wording import value_text
from laneproof.results import Counterexample, Location, Result, Verdict
from laneproof.solver import Solver
from laneproof.terms import Model


def check(subject: Subject, options: Options, solver: Solver) -> Result:
    probe, inputs = compiled(subject, options), Inputs()
    run = trace(probe, inputs, solver)
    reached = run.ended if subject.conditions.ensure else run.domain
    facts = [*inputs.assumptions, *run.assumptions]
    outcome = decide(Problem(run.obligations, reached, facts, smallest_first(inputs.leaves), inputs.bounded), solver)
    result = result_of(subject.name, outcome, inputs, assumptions(subject, probe, inputs), probe.location)
    if outcome.verdict is Verdict.REFUTED and outcome.obligation and outcome.model:
        result.counterexample = counterexample(subject, probe, inputs, run, outcome.obligation, outcome.model)
        result.counterexample.minimal = outcome.minimal
    elif outcome.verdict.passed:
        result.notes = ["no undefined behaviour, and no assert fails"]
        result.notes += [f"ensures    {expression}" for expression in subject.conditions.ensure]
    return result


def compiled(subject: Subject, options: Options) -> Probe:
    built = build(Harness(subject), options)
    cut, relied_on = built.cut, [*built.assumptions]
    if fixed := sorted(name for piece in shared_state(cut)[1] for name in piece.names):
        relied_on.append(f"at their initial values, since the file never assigns them: {', '.join(fixed)}")
    bodies = [piece for piece in cut.kept if piece.body]
    first_call = any(piece.has_static_variable for piece in bodies)
    relied_on += ["only the first call, since there are static local variables"] * first_call
    macros = [word for name in cut.needed for word in cut.macros.get(name, ())]
    code = "\n".join([*(piece.text for piece in bodies), *macros, *subject.conditions.expressions])
    for parameter, given in zip(subject.function.parameters, subject.inputs, strict=False):
        if "function" in subject.chosen_by and parameter.name != given.name:
            code += re.sub(rf"\b{parameter.name}\b", given.name, text_of(subject.function.node))
    return Probe(built.program, ENTRY, subject.location, code, tuple(relied_on), first_call)


def assumptions(subject: Subject, probe: Probe, inputs: Inputs) -> list[str]:
    pointers = sorted(map(path_text, inputs.pointers))
    indirect = [v.name for v in subject.inputs if v.is_indirect and any(path[0] == v.name for path in inputs.used)]
    indirect += ["this"] * any(path[0] == "this" for path in inputs.used)
    return [
        *subject.conditions.assume,
        *[f"each of these points to one object: {', '.join(pointers)}"] * bool(pointers),
        *[f"these do not overlap in memory: {', '.join(indirect)}"] * (len(indirect) > 1),
        *probe.assumptions,
    ]


def result_of(name: str, outcome: Outcome, inputs: Inputs, assumed: list[str], location: Location | None) -> Result:
    expected = Verdict.BOUNDED if inputs.bounded else Verdict.PROVED
    domain = domain_text(inputs.shown)
    return Result(name, outcome.verdict, expected, domain, None, outcome.reason, assumed, location=location)


def counterexample(
    subject: Subject, probe: Probe, inputs: Inputs, run: Trace, obligation: Obligation, model: Model
) -> Counterexample:
    example = Counterexample(inputs.values(model), obligation.message, obligation.location, stack=[*obligation.stack])
    if obligation.message.startswith(ENSURE):
        example.notes = [f"{name} = {value_text(value)}" for name, value in nested(run.outputs, model).items()]
    else:
        example.notes = ["if no caller gives this input, rule it out with --assume"] * bool(example.inputs)
    table = inputs.table(model)
    example.origin = {"front_end": "cut", **subject.origin(probe.program.options), "values": table}
    example.origin["detail"] = obligation.detail
    example.files[".cpp"] = native.program(probe, [(probe.entry, table)], obligation.detail)
    try:
        example.replayed = native.run(probe, [(probe.entry, table)], obligation.detail)[0].failed
        example.not_replayed_because = "" if example.replayed else "the native run does not fail"
    except Unsupported as refusal:
        example.not_replayed_because = str(refusal)
    return example
