"""`laneproof table FILE.cpp`: a function's results. A predicate or an optional also chooses the rows."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from laneproof.commands.check import function
from laneproof.commands.check.fallback import stand_in_limits
from laneproof.commands.table.definition import Row, SymbolicCell, TableCase, TableDefinition
from laneproof.cxx.extract.build import WITH_STAND_INS
from laneproof.cxx.flags import c_in_harness
from laneproof.cxx.flags.configurations import (
    Configuration,
    Mode,
    UserFlags,
    beyond_first,
    configurations,
    described,
    first_built,
)
from laneproof.cxx.harness import native
from laneproof.cxx.harness.builder import compile_alone
from laneproof.cxx.harness.experiment import Experiment, Question
from laneproof.cxx.harness.inputs import Inputs
from laneproof.cxx.harness.probe import Probe, ProbeRun
from laneproof.cxx.harness.subject import Conditions, Subject, whole_function
from laneproof.cxx.syntax.source import SourceFile
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Counterexample, Narrowing, NarrowingKind, Result, Verdict
from laneproof.verify.inputs import LENGTH, PRESENT, WIDTH, Leaf, domain_text, path_text
from laneproof.verify.inputs import Path as Place
from laneproof.verify.problem import Obligation, Problem

_RESULT = ("result",)
_MAX_CONFIRMED = 500


class FunctionTable:
    def __init__(self, path: Path, name: str | None, conditions: Conditions, flags: UserFlags) -> None:
        self._path, self._name, self._conditions, self._flags = path, name, conditions, flags

    @cached_property
    def _subject(self) -> Subject:
        source = SourceFile.read(self._path)
        if not self._name:
            known = ", ".join(dict.fromkeys(each.name for each in source.functions))
            raise InputError(f"name a function of {self._path} with --function" + (f": {known[:300]}" if known else ""))
        return whole_function(source.find(self._name), self._conditions, self._name, shows="result")

    @cached_property
    def _compiled(self) -> tuple[list[Configuration], Probe]:
        compile_ = partial(compile_alone, self._subject)
        return first_built(configurations(self._flags, self._path, Mode.HARNESS), compile_)

    def describe(self, solver: Solver) -> TableDefinition:
        return _definition(self._subject, *self._compiled, solver)

    def with_stand_ins(self, solver: Solver) -> TableDefinition | None:
        """None unless the first description used LLVM's own headers."""
        builds, probe = self._compiled
        if not probe.has_real_llvm:
            return None
        options = builds[0].options
        table = _definition(
            self._subject, builds, compile_alone(self._subject, options.with_flags(WITH_STAND_INS)), solver
        )
        return replace(table, narrowings=[*table.narrowings, *stand_in_limits(options)])


def _definition(subject: Subject, builds: list[Configuration], probe: Probe, solver: Solver) -> TableDefinition:
    source = subject.function.source
    in_c = c_in_harness.FunctionText(source.text, source.path, subject.function.name)
    experiment = Experiment.run([probe], solver)
    (run,), inputs = experiment.runs, experiment.inputs
    if unsized := next((place for place in inputs.leaves if place[-1] == WIDTH), None):
        name = next(step for step in reversed(unsized[:-1]) if isinstance(step, str))
        kind = "APInt" if unsized[:-1] in inputs.leaves else "KnownBits"
        raise InputError(f"a table needs the width of {path_text(unsized[:-1])}, as in --var '{name}:{kind}(4)'")
    accepted, results = _verdict_and_results(run, subject.name)
    parameters = {path_text(place): _cell(leaf) for place, leaf in inputs.shown.items()}
    columns = {_heading(place, parameters): _as_usual(leaf, inputs) for place, leaf in results.items()}
    facts = [*inputs.narrowings.values(), *experiment.facts]
    [legal] = inputs.choices.as_usual([t.and_(run.ended, accepted, *facts)])
    if unknown := inputs.choices.functions_in([legal, *[leaf.term for leaf in columns.values()]]):
        raise Unsupported(f"the rows depend on {unknown[0]}, which is not modelled", subject.location)
    cells = {name: _cell(leaf) for name, leaf in columns.items()}
    domain, wider = domain_text(inputs.shown), _same_rows(subject, experiment, legal)
    violations = inputs.choices.as_usual(each.violated for each in run.obligations)
    obligations = [inputs.trusted(replace(o, violated=v)) for o, v in zip(run.obligations, violations, strict=True)]
    case = TableCase({**parameters}, legal, {**cells}, obligations, facts, [], list(wider.narrowings), lambda: wider)
    text = "the sequences are no longer than those shown"
    sizes = [Narrowing(NarrowingKind.SIZE, text)] if experiment.inputs.domain.sizes.has_sequences else []
    return TableDefinition(
        subject.name,
        domain,
        lambda left_out: [case],
        lambda _, obligation, model: _counterexample(subject, experiment, obligation, model),
        confirm=partial(_confirm, probe, inputs, parameters, run) if probe.program.options.replay else None,
        location=subject.function.location,
        narrowings=[*sizes, *beyond_first(builds), *c_in_harness.narrowings(in_c, builds[0].options)],
        builds=[described(builds[0])],
        assumptions=experiment.assumptions,
    )


def _as_usual(leaf: Leaf, inputs: Inputs) -> Leaf:
    """A row has one value where floating point allows several."""
    term, guard = inputs.choices.as_usual([leaf.term, leaf.guard])
    return replace(leaf, term=term, guard=guard)


def _counterexample(subject: Subject, experiment: Experiment, obligation: Obligation, model: t.Model) -> Counterexample:
    result = Result(subject.name, Verdict.REFUTED)
    result.counterexample = function.question(subject, experiment).describe(obligation, model)
    if example := function.confirmed(result, subject, experiment, model).counterexample:
        return example
    raise Unsupported(result.reason)


def _same_rows(subject: Subject, listed: Experiment, legal: t.Term) -> Problem:
    """That the rows are also those of the inputs outside the narrowings."""
    listed_results = _verdict_and_results(listed.runs[0], subject.name)[1]
    columns = {place: _as_usual(leaf, listed.inputs) for place, leaf in listed_results.items()}

    def ask(experiment: Experiment) -> Question:
        (run,), safety = experiment.runs, function.question(subject, experiment)
        accepted, results = _verdict_and_results(run, subject.name)
        is_accepted = t.and_(run.ended, accepted)
        changes = [t.and_(leaf.guard, t.not_(leaf.equals(columns[p]))) for p, leaf in results.items() if p in columns]
        differs = t.or_(t.ne(is_accepted, legal), t.and_(is_accepted, t.or_(*changes)))
        wrong = Obligation(differs, "the table does not give the answer for this input", subject.location)
        return replace(safety, obligations=[*safety.obligations, wrong])

    problem = listed.problem(ask)
    if listed.inputs.domain.sizes.has_sequences:  # no list has the rows of the longer ones
        problem.widened = None
    return problem


def _verdict_and_results(run: ProbeRun, name: str) -> tuple[t.Term, dict[Place, Leaf]]:
    outputs = dict(run.outputs)
    is_predicate = list(outputs) == [_RESULT] and outputs[_RESULT].term.sort == t.BOOL
    if verdict := outputs.pop(_RESULT if is_predicate else (*_RESULT, PRESENT), None):
        return verdict.term, outputs
    if not outputs and run.ended is not t.FALSE:
        raise InputError(f"a table needs a function that returns numbers, and {name} does not")
    return t.TRUE, outputs


def _heading(place: Place, taken: dict[str, SymbolicCell]) -> str:
    short = path_text(place[1:]) if place[1:] and isinstance(place[1], str) and place[1] != LENGTH else ""
    return short if short and short not in taken else path_text(place)


def _cell(leaf: Leaf) -> SymbolicCell:
    """A part that a row's result lacks, such as an empty inner optional's, is left blank."""
    if leaf.guard is t.TRUE:
        return SymbolicCell(leaf.term, leaf.signed, leaf.labels, leaf.format, leaf.notation)
    width = max(leaf.term.sort, 1) + 2
    blank = 1 << (width - 2)
    labels = {0: False, 1: True} if leaf.term.sort == t.BOOL else leaf.labels
    return SymbolicCell(
        t.ite(leaf.guard, leaf.bits(width), t.const(blank, width)),
        True,
        {**labels, blank: None},
        leaf.format,
        leaf.notation,
    )


def _confirm(probe: Probe, inputs: Inputs, parameters: dict[str, SymbolicCell], run: ProbeRun, rows: list[Row]) -> None:
    """Runs the rows natively: all of them, or an even spread of a long table's."""
    models = [_model(parameters, row) for row in rows[:: 1 + len(rows) // _MAX_CONFIRMED]]
    try:
        outcomes = native.run(probe, [(probe.entry, inputs.table(model)) for model in models])
    except Unsupported:
        return
    outputs = {place: _as_usual(leaf, inputs) for place, leaf in run.outputs.items()}
    for model, outcome in zip(models, outcomes, strict=True):
        if not outcome.matches(outputs, model):
            raise Unsupported(f"a native run does not give the row for {inputs.values(model)}")


def _model(parameters: dict[str, SymbolicCell], row: Row) -> t.Model:
    return t.Model({cell.term.data: cell.raw_of(row[name]) for name, cell in parameters.items()})
