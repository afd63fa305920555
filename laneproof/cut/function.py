"""Checks a function, or some lines of one, for undefined behaviour, its own asserts and `--ensure`."""

from laneproof.cpp.clang import Options
from laneproof.cut import native
from laneproof.cut.build import build, listed
from laneproof.cut.harness import ENTRY, Harness, calls_virtuals
from laneproof.cut.lexical import words
from laneproof.cut.places import LENGTH, VALID, domain_text, nested, path_text, smallest_first
from laneproof.cut.probe import Probe, Trace, trace
from laneproof.cut.state import left_alone, shared_state
from laneproof.cut.subject import ENSURE, Subject
from laneproof.cut.watcher import Inputs
from laneproof.engine.problem import Obligation, Problem
from laneproof.engine.verdict import Outcome, decide
from laneproof.errors import InputError
from laneproof.reports.wording import value_text
from laneproof.results import Counterexample, Location, Result, Verdict
from laneproof.solver import Solver
from laneproof.terms import Model


def check(subject: Subject, options: Options, solver: Solver) -> Result:
    """Each mix of sequences' lengths costs a run of its own, so short ones are tried first."""
    probe, inputs = compiled(subject, options), Inputs(longest=1)
    unused = {variable.name for variable in subject.conditions.variables} - subject.bound - words(probe.code)
    if unused and "function" in subject.chosen_by:
        raise InputError(f"--var gives {min(unused)}, which {subject.name} does not use")
    result = _check(subject, probe, inputs, solver)
    is_final = result.counterexample or not any(path[-1] == LENGTH for path in inputs.leaves)
    return result if is_final else _check(subject, probe, Inputs(), solver)


def _check(subject: Subject, probe: Probe, inputs: Inputs, solver: Solver) -> Result:
    run = trace(probe, inputs, solver)
    reached = run.ended if subject.conditions.ensure else run.domain
    facts = [*inputs.assumptions, *run.assumptions]
    outcome = decide(Problem(run.obligations, reached, facts, smallest_first(inputs.leaves), inputs.narrowings), solver)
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
    changing, fixed = ({name for piece in pieces for name in piece.names} for pieces in shared_state(cut))
    symbols = built.program.mentioned_from(built.program.function(ENTRY))
    statics, reached = left_alone(built.program, symbols, cut, changing | fixed), "\n".join(symbols)
    bodies = [p.text[len(p.signature) :] for p in cut.closure.in_use if p.body and p.may_be_among(reached)]
    relied_on += listed("at their initial values, since nothing in view assigns them", sorted(fixed))
    relied_on += listed("only the first call, since these keep their values between calls", statics)
    relied_on += listed("with only the fields that the code names", sorted(cut.closure.partial_classes))
    if calls_virtuals(cut):
        relied_on.append("each input is of its declared class, so no override is called")
    macros = [word for name in cut.needed for word in cut.macros.get(name, ())]
    initialisers = [piece.text.partition("=")[2] for piece in cut.kept if piece.is_variable]
    code = "\n".join([subject.text, *bodies, *initialisers, *macros, *subject.conditions.expressions])
    return Probe(
        built.program,
        ENTRY,
        subject.location,
        code,
        tuple(relied_on),
        bool(statics),
        (*subject.narrowings, *built.narrowings),
    )


def assumptions(subject: Subject, probe: Probe, inputs: Inputs) -> list[str]:
    roots = [str(path[0]) for path in inputs.shown]
    by_value = {v.name for v in subject.inputs if not v.is_indirect and "function" in subject.chosen_by}
    by_value -= {path[0] for path in inputs.pointers}
    indirect = [v.name for v in subject.inputs if v.is_indirect and v.name in roots]
    exposed = [*dict.fromkeys(root for root in (*indirect, *roots) if root not in by_value)]
    apart = exposed if exposed[1:] else sorted(map(path_text, inputs.pointers))
    certain = [path for path in inputs.pointers if (*path, VALID) not in inputs.leaves]
    return [
        *subject.conditions.assume,
        *subject.assumptions,
        *listed("each of these points to one object", sorted(map(path_text, certain))),
        *listed("these do not overlap in memory", apart if apart[1:] and (indirect or inputs.pointers) else []),
        *inputs.notes,
        *listed("never named, so neither varied nor compared", [*inputs.skipped]),
        *probe.assumptions,
    ]


def result_of(name: str, outcome: Outcome, inputs: Inputs, assumed: list[str], location: Location | None) -> Result:
    expected = Verdict.BOUNDED if inputs.bounded else Verdict.PROVED
    domain = domain_text(inputs.shown)
    return outcome.record(Result(name, outcome.verdict, expected, domain, assumptions=assumed, location=location))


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
    calls, detail = [(probe.entry, table)], obligation.detail
    example.files[".cpp"] = native.program(probe, calls, detail)
    native.confirm(example, lambda: native.run(probe, calls, detail)[0].failed, "the native run does not fail")
    return example
