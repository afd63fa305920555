"""Whether two probes do the same on every input: two versions of a function, or two expressions."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from laneproof.commands.check.attempts import at_every_size
from laneproof.cxx.harness import native
from laneproof.cxx.harness.experiment import Experiment, Question
from laneproof.cxx.harness.inputs import Domain, Inputs
from laneproof.cxx.harness.probe import STOPS, Probe, ProbeRun
from laneproof.cxx.harness.transcript import STATUS
from laneproof.execute.core.loops import LoopSummaries
from laneproof.execute.source.sizes import Sizes
from laneproof.reports.wording import value_text
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Model, Term
from laneproof.support.errors import Unsupported
from laneproof.support.results import Counterexample, Result, Verdict
from laneproof.verify.inputs import nested
from laneproof.verify.problem import FailureKind, Obligation, Problem
from laneproof.verify.verdict import decide


@dataclass(frozen=True)
class _Side:
    title: str
    probe: Probe
    run: ProbeRun

    def failure(self, model: Model) -> Obligation | None:
        return next((o for o in self.run.obligations if o.conclusive and model[o.violated]), None)


def compare(
    name: str, probes: Sequence[Probe], titles: Sequence[str], solver: Solver, *, is_refinement: bool
) -> Result:
    """Both fail, or both give the same outputs. In a refinement the second is free where the first is undefined."""
    return at_every_size(partial(_attempt, name, probes, titles, solver, is_refinement), solver)


def _attempt(
    name: str,
    probes: Sequence[Probe],
    titles: Sequence[str],
    solver: Solver,
    is_refinement: bool,
    sizes: Sizes,
    summaries: LoopSummaries | None,
) -> Result:
    experiment, ask = (
        Experiment.run(probes, solver, Domain(sizes, summaries=summaries)),
        partial(question, titles, is_refinement),
    )
    result, outcome = experiment.decide(name, ask)
    a, b = experiment.runs
    if (example := result.counterexample) and outcome.model:
        table, detail = example.origin["values"], example.origin["detail"]
        for version, (probe, calls) in zip(("", ".old"), _builds(probes, table)[::-1], strict=False):
            example.files |= native.reproducers(probe, calls, detail, version)
        experiment.confirm(result, ask, outcome.model, lambda: differ_natively(probes, table, detail))
        if (hidden := [*a.hidden, *b.hidden]) and not example.replayed:
            result.verdict, result.counterexample = Verdict.UNKNOWN, None
            result.reason = f"they may differ only through {hidden[0]}, which the two runs do not share"
    elif outcome.verdict.passed:
        domain = t.and_(a.domain, b.domain)
        failures = [replace(o, violated=t.and_(domain, o.violated)) for o in a.obligations if o.conclusive]
        problem = replace(experiment.problem(ask), obligations=failures, widened=None)
        result.notes = ["equivalent", *_where_undefined(problem, _sides(titles, experiment), experiment.inputs, solver)]
    return result


def _sides(titles: Sequence[str], experiment: Experiment) -> list[_Side]:
    return list(map(_Side, titles, experiment.probes, experiment.runs))


def question(titles: Sequence[str], is_refinement: bool, experiment: Experiment) -> Question:
    (a, b), inputs = experiment.runs, experiment.inputs
    domain = t.and_(a.domain, b.domain, a.last_passes, b.last_passes)
    free = t.and_(a.fails, t.not_(a.stops)) if is_refinement else t.FALSE
    gaps = [o for run in (a, b) for o in run.obligations if not o.conclusive]
    modelled = t.and_(domain, t.not_(free), *[t.not_(gap.violated) for gap in gaps])
    defined = t.and_(t.not_(a.fails), t.not_(b.fails))
    differences = [t.and_(defined, differs) for differs in _differences(a, b, inputs)]
    differences += [t.ne(a.fails, b.fails), *[t.ne(a.ends_with(kind), b.ends_with(kind)) for kind in STOPS]]
    differences += a.transcript.differences(b.transcript)
    kind = FailureKind.DIFFERENCE
    obligations = [Obligation(t.and_(modelled, differs), "the two differ", kind=kind) for differs in differences]
    sides = _sides(titles, experiment)
    return Question(
        obligations + gaps,
        t.and_(domain, t.or_(defined, a.stops) if is_refinement else defined),
        lambda _, model: _counterexample(sides, inputs, model),
    )


def _differences(a: ProbeRun, b: ProbeRun, inputs: Inputs) -> Iterator[Term]:
    """State that only one side can write stays, on the other, as it came in."""
    for path in a.outputs | b.outputs:
        x, y = a.outputs.get(path), b.outputs.get(path)
        if x and y:
            yield t.or_(t.ne(x.guard, y.guard), t.and_(x.guard, t.not_(x.equals(y))))
        elif only := x or y:
            before = inputs.leaves.get(path)
            yield t.and_(only.guard, t.not_(only.equals(before))) if before else only.guard


def _where_undefined(problem: Problem, sides: Sequence[_Side], inputs: Inputs, solver: Solver) -> list[str]:
    """A pass says nothing of inputs that have no result, so it shows the smallest of them."""
    outcome = decide(problem, solver)
    if outcome.verdict.passed:
        return []
    if not (outcome.verdict is Verdict.REFUTED and outcome.model and outcome.obligation):
        return [f"except on any input for which {sides[0].title} has no result"]
    who = "both fail" if sides[1].failure(outcome.model) else f"{sides[0].title} fails and {sides[1].title} does not"
    where = value_text(inputs.values(outcome.model))[1:-1]
    return [f"except where there is no result to compare: {who} at {where} ({outcome.obligation.message})"]


def _counterexample(sides: Sequence[_Side], inputs: Inputs, model: Model) -> Counterexample:
    failures, given = [side.failure(model) for side in sides], inputs.values(model)
    values = [nested(side.run.outputs, model) for side in sides]
    written = [*(values[0] | values[1])]
    values = [given | each for each in values]
    names = [name for name in written if values[0].get(name, ()) != values[1].get(name, ())]
    if any(failures) and "result" in written and not names:
        names = ["result"]
    texts = [
        f"fails: {failure.message}" if failure else f"gives {_outputs_text(each, names)}"
        for failure, each in zip(failures, values, strict=True)
    ]
    printed = [side.run.transcript.texts(model) for side in sides]
    if streams := [stream for stream in printed[0] | printed[1] if printed[0].get(stream) != printed[1].get(stream)]:
        texts = [
            f"{text} and {_printed_text(each, streams)}" if names or failure else _printed_text(each, streams)
            for text, each, failure in zip(texts, printed, failures, strict=True)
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


def _printed_text(printed: dict[str, str], streams: list[str]) -> str:
    texts = [
        f"exits with {printed[stream]}" if stream == STATUS else f"prints {json.dumps(printed[stream])} to {stream}"
        for stream in streams
        if stream in printed
    ]
    return " and ".join(texts) or ("does not exit" if streams == [STATUS] else "prints nothing")


def differ_natively(probes: Sequence[Probe], table: dict[str, int], detail: Any) -> bool:
    a, b = (outcome for probe, calls in _builds(probes, table) for outcome in native.run(probe, calls, detail))
    if not (a.begun and b.begun):
        return False
    if a.died and b.died:
        if a.stopped == b.stopped and a.ending[0] == b.ending[0]:
            raise Unsupported("both native runs fail, and how is not seen")
        return True
    return a.died or b.died or a.ending != b.ending or not a.agrees_with(b, table)


def _builds(probes: Sequence[Probe], table: dict[str, int]) -> list[tuple[Probe, list[native.Call]]]:
    """Entries of one program share a build."""
    if probes[0].program is probes[1].program and not probes[0].text_alone:
        return [(probes[0], [(probe.entry, table) for probe in probes])]
    return [(probe, [(probe.entry, table)]) for probe in probes]
