"""Whether two versions of a function, or two expressions, do the same on every input."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from laneproof import terms as t
from laneproof.cpp.clang import Options
from laneproof.cut import function, native
from laneproof.cut.places import nested, smallest_first
from laneproof.cut.probe import Probe, Trace, trace
from laneproof.cut.source import Function
from laneproof.cut.subject import Conditions, Subject, whole_function
from laneproof.cut.watcher import Inputs
from laneproof.engine.problem import Obligation, Problem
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
    subjects, inputs = versions(new, old, conditions, spelling), Inputs()
    probes = [function.compiled(subject, options) for subject in subjects]
    code = "\n".join(probe.code for probe in probes)  # what either version names is an input of both
    probes = [replace(probe, code=code) for probe in probes]
    # The old version runs first, so that the inputs have its types.
    theirs, ours = (Side(name, p, trace(p, inputs, solver)) for name, p in (("old", probes[1]), ("new", probes[0])))
    free = t.and_(theirs.run.fails, t.not_(theirs.run.stops))
    relied_on = [line for pair in zip(subjects, probes, strict=True) for line in function.assumptions(*pair, inputs)]
    if [p.default for p in new.parameters] != [p.default for p in old.parameters]:
        relied_on.append("callers give every argument: the default arguments differ")
    if new.return_type.endswith("&"):
        relied_on.append("the reference that is returned is compared by its value")
    result = compare(subjects[0].name, (theirs, ours), inputs, free, solver, list(dict.fromkeys(relied_on)))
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
    name: str, sides: tuple[Side, Side], inputs: Inputs, free: Term, solver: Solver, assumptions: list[str]
) -> Result:
    """`free` is true where the two may differ. Elsewhere both fail, or both give the same outputs."""
    a, b = (side.run for side in sides)
    domain = t.and_(a.domain, b.domain)
    facts = [*inputs.assumptions, *a.assumptions, *b.assumptions]
    gaps = [o for run in (a, b) for o in run.obligations if not o.conclusive]
    modelled = t.and_(domain, t.not_(free), *[t.not_(gap.violated) for gap in gaps])
    defined = t.and_(t.not_(a.fails), t.not_(b.fails))
    differences = [t.and_(defined, differs) for differs in _differences(a, b, inputs)]
    differences += [t.ne(a.fails, b.fails), t.ne(a.stops, b.stops)]
    obligations = [Obligation(t.and_(modelled, differs), "the two differ") for differs in differences]
    problem = Problem(
        obligations + gaps, t.and_(domain, defined), facts, smallest_first(inputs.leaves), inputs.narrowings
    )
    outcome = decide(problem, solver)
    result = function.result_of(name, outcome, inputs, assumptions, None)
    if outcome.verdict is Verdict.REFUTED and outcome.model:
        result.counterexample = _counterexample(sides, inputs, outcome.model)
        result.counterexample.minimal = outcome.minimal
        if (hidden := a.hidden + b.hidden) and not result.counterexample.replayed:
            result.verdict, result.counterexample = Verdict.UNKNOWN, None
            result.reason = f"they may differ only through {hidden[0]}, which the two runs do not share"
    elif outcome.verdict.passed:
        failures = [replace(o, violated=t.and_(domain, o.violated)) for o in a.obligations if o.conclusive]
        result.notes = ["equivalent", *_where_undefined(replace(problem, obligations=failures), sides, inputs, solver)]
    return result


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


def _counterexample(sides: tuple[Side, Side], inputs: Inputs, model: Model) -> Counterexample:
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
    probes = [side.probe for side in sides]
    for suffix, (probe, calls) in zip((".cpp", ".old.cpp"), _builds(probes, table)[::-1], strict=False):
        example.files[suffix] = native.program(probe, calls, detail)
    native.confirm(example, lambda: differ_natively(probes, table, detail), "native runs do not differ")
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
