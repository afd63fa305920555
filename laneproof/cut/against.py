"""Whether two versions of a function, or two expressions, do the same on every input."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from laneproof import terms as t
from laneproof.cpp.clang import Options
from laneproof.cut import function, native
from laneproof.cut.experiment import Experiment, Question
from laneproof.cut.inputs import Inputs
from laneproof.cut.places import nested
from laneproof.cut.probe import Probe, Trace
from laneproof.cut.source import Function
from laneproof.cut.subject import Conditions, Subject, whole_function
from laneproof.engine.problem import FailureKind, Obligation, Problem
from laneproof.engine.verdict import decide
from laneproof.errors import InputError
from laneproof.reports.wording import value_text
from laneproof.results import Counterexample, Result, Verdict
from laneproof.solver import Solver
from laneproof.terms import Model, Term


@dataclass(frozen=True)
class Side:
    title: str
    probe: Probe
    run: Trace

    def failure(self, model: Model) -> Obligation | None:
        return next((o for o in self.run.obligations if o.conclusive and model[o.violated]), None)


def against(
    new: Function,
    old: Function,
    options: Options,
    solver: Solver,
    conditions: Conditions = Conditions(),  # noqa: B008
    spelling: str = "",
) -> Result:
    """Where the old version is undefined or fails an assert, the new one may do anything."""
    subjects = versions(new, old, conditions, spelling)
    # The old version runs first, so that the inputs have its types.
    probes = [function.compiled(subject, options) for subject in reversed(subjects)]
    relied_on = []
    if [p.default for p in new.parameters] != [p.default for p in old.parameters]:
        relied_on.append("callers give every argument: the default arguments differ")
    if new.return_type.endswith("&"):
        relied_on.append("the reference that is returned is compared by its value")
    result = compare(subjects[0].name, probes, ("old", "new"), solver, is_refinement=True)
    result.assumptions += relied_on
    result.location = new.location
    if example := result.counterexample:
        example.location = example.location or new.location
        old_version = {"path": old.source.path, "text": old.source.text, "line": old.location.line}
        example.origin |= {**subjects[0].origin(options), "old": old_version}
    return result


def versions(new: Function, old: Function, conditions: Conditions, spelling: str) -> tuple[Subject, Subject]:
    """Parameters are matched by position, and take the new version's names."""
    names = [parameter.name for parameter in new.parameters]
    if len(old.parameters) != len(names):
        raise InputError(f"{new.name} has {len(names)} parameters, and {len(old.parameters)} at {old.location}")
    return (
        whole_function(new, conditions, spelling, shows="all"),
        whole_function(old, conditions, spelling, names, shows="all"),
    )


def compare(
    name: str, probes: Sequence[Probe], titles: Sequence[str], solver: Solver, *, is_refinement: bool
) -> Result:
    """Both fail, or both give the same outputs. In a refinement the second is free where the first is undefined."""
    experiment, ask = Experiment.run(probes, solver), partial(_question, titles, is_refinement)
    result, outcome = experiment.decide(name, ask)
    a, b = experiment.runs
    if (example := result.counterexample) and outcome.model:
        table, detail = example.origin["values"], example.origin["detail"]
        for suffix, (probe, calls) in zip((".cpp", ".old.cpp"), _builds(probes, table)[::-1], strict=False):
            example.files[suffix] = native.program(probe, calls, detail)
        experiment.confirm(result, ask, outcome.model, lambda: differ_natively(probes, table, detail))
        if (hidden := a.hidden + b.hidden) and not example.replayed:
            result.verdict, result.counterexample = Verdict.UNKNOWN, None
            result.reason = f"they may differ only through {hidden[0]}, which the two runs do not share"
    elif outcome.verdict.passed:
        domain = t.and_(a.domain, b.domain)
        failures = [replace(o, violated=t.and_(domain, o.violated)) for o in a.obligations if o.conclusive]
        problem = replace(experiment.problem(ask), obligations=failures, widened=None)
        result.notes = ["equivalent", *_where_undefined(problem, _sides(titles, experiment), experiment.inputs, solver)]
    return result


def _sides(titles: Sequence[str], experiment: Experiment) -> list[Side]:
    return list(map(Side, titles, experiment.probes, experiment.runs))


def _question(titles: Sequence[str], is_refinement: bool, experiment: Experiment) -> Question:
    (a, b), inputs = experiment.runs, experiment.inputs
    domain = t.and_(a.domain, b.domain)
    free = t.and_(a.fails, t.not_(a.stops)) if is_refinement else t.FALSE
    gaps = [o for run in (a, b) for o in run.obligations if not o.conclusive]
    modelled = t.and_(domain, t.not_(free), *[t.not_(gap.violated) for gap in gaps])
    defined = t.and_(t.not_(a.fails), t.not_(b.fails))
    differences = [t.and_(defined, differs) for differs in _differences(a, b, inputs)]
    differences += [t.ne(a.fails, b.fails), t.ne(a.stops, b.stops)]
    kind = FailureKind.DIFFERENCE
    obligations = [Obligation(t.and_(modelled, differs), "the two differ", kind=kind) for differs in differences]
    sides = _sides(titles, experiment)
    return Question(obligations + gaps, t.and_(domain, defined), lambda _, model: _counterexample(sides, inputs, model))


def _differences(a: Trace, b: Trace, inputs: Inputs) -> Iterator[Term]:
    """State that only one side can write stays, on the other, as it came in."""
    roots = [{path[:2] if path[0] == "this" else path[:1] for path in run.outputs} for run in (a, b)]
    for path in a.outputs | b.outputs:
        x, y = a.outputs.get(path), b.outputs.get(path)
        if x and y:
            yield t.or_(t.ne(x.guard, y.guard), t.and_(x.guard, t.not_(x.equals(y))))
        elif only := x or y:
            before = None if roots[0] & roots[1] & {path[:1], path[:2]} else inputs.leaves.get(path)
            yield t.and_(only.guard, t.not_(only.equals(before))) if before else only.guard


def _where_undefined(problem: Problem, sides: Sequence[Side], inputs: Inputs, solver: Solver) -> list[str]:
    """A pass says nothing of inputs that have no result, so it shows the smallest of them."""
    outcome = decide(problem, solver)
    if outcome.verdict.passed:
        return []
    if not (outcome.verdict is Verdict.REFUTED and outcome.model and outcome.obligation):
        return [f"except on any input for which {sides[0].title} has no result"]
    who = "both fail" if sides[1].failure(outcome.model) else f"{sides[0].title} fails and {sides[1].title} does not"
    where = value_text(inputs.values(outcome.model))[1:-1]
    return [f"except where there is no result to compare: {who} at {where} ({outcome.obligation.message})"]


def _counterexample(sides: Sequence[Side], inputs: Inputs, model: Model) -> Counterexample:
    failures, given = [side.failure(model) for side in sides], inputs.values(model)
    values = [nested(side.run.outputs, model) for side in sides]
    written = [*(values[0] | values[1])]
    values = [given | each for each in values]
    names = [name for name in written if values[0].get(name, ()) != values[1].get(name, ())]
    texts = [
        f"fails: {failure.message}" if failure else f"gives {_outputs_text(each, names)}"
        for failure, each in zip(failures, values, strict=True)
    ]
    example = Counterexample(
        given, ", but ".join(f"{side.title} {text}" for side, text in zip(sides, texts, strict=True))
    )
    if failure := failures[1] or failures[0]:
        example.location, example.stack = failure.location, [*failure.stack]
    table, detail = inputs.table(model), failure and failure.detail
    example.origin = {"front_end": "cut", "values": table, "detail": detail}
    return example


def _outputs_text(values: dict[str, Any], names: list[str]) -> str:
    shown = {name: "nullopt" if values[name] is None else value_text(values[name]) for name in names if name in values}
    return ", ".join(text if name == "result" else f"{name} = {text}" for name, text in shown.items()) or "nothing"


def differ_natively(probes: Sequence[Probe], table: dict[str, int], detail: Any) -> bool:
    a, b = (outcome for probe, calls in _builds(probes, table) for outcome in native.run(probe, calls, detail))
    endings = [(each.stopped, each.failed or table | each.outputs) for each in (a, b)]
    return a.begun and b.begun and endings[0] != endings[1]


def _builds(probes: Sequence[Probe], table: dict[str, int]) -> list[tuple[Probe, list[native.Call]]]:
    """Entries of one program share a build."""
    if probes[0].program is probes[1].program:
        return [(probes[0], [(probe.entry, table) for probe in probes])]
    return [(probe, [(probe.entry, table)]) for probe in probes]
