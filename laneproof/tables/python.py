"""Describes a function marked `@table` to the table engine."""

import inspect
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from laneproof import terms as t
from laneproof.engine.problem import Obligation
from laneproof.errors import Unsupported
from laneproof.files import shown_path
from laneproof.lang.claims import Claim, Table
from laneproof.lang.lanes import POISON, UNDEF
from laneproof.python import values
from laneproof.python.cases import Parameter, cases_of, parameters_of
from laneproof.python.execute import Execution, execute
from laneproof.python.inputs import arguments_from
from laneproof.python.replay import replay
from laneproof.python.source import definition_of
from laneproof.results import Counterexample, Location
from laneproof.solver import Solver
from laneproof.tables import trial
from laneproof.tables.definition import Case, Cell, Definition, Fixed, Row, Rule, Symbolic, Trial
from laneproof.tables.listing import inputs_at, variables
from laneproof.tables.running import settled

_RUN_DIRECTLY = "the same input gives the same answer, since code that is not supported was run on each that reaches it"


def describe(table: Table[..., Any], solver: Solver) -> Definition:
    function = inspect.unwrap(table.function)
    parameters = parameters_of(table.function)
    here = Location(shown_path(function.__code__.co_filename), function.__code__.co_firstlineno)
    if vectors := [parameter.name for parameter in parameters if parameter.is_vector]:
        raise Unsupported(f"a table's cell cannot hold the vector {vectors[0]}", here)
    assumptions: list[str] = []

    def cases(ignored: frozenset[str]) -> Iterator[Case]:
        for chosen in _arguments(table):
            run = execute(table.function, {n: value for n, (value, _) in chosen.items()}, solver, ignore_rules=ignored)
            if not ignored:
                assumptions.extend(text for text in run.assumptions if text not in assumptions)
            case = Case(
                {name: cell for name, (_, cell) in chosen.items()},
                run.returns,
                _columns(run),
                run.obligations,
                rules=[Rule(r.name, r.location, t.and_(r.reached, t.not_(r.holds))) for r in run.rules],
                bounded=any(run.assumptions.values()),
            )
            whole = settled(case, run_directly, ignored, solver)
            if whole and not ignored and _RUN_DIRECTLY not in assumptions:
                assumptions.append(_RUN_DIRECTLY)
            yield whole or case

    def counterexample(case: Case, obligation: Obligation, model: t.Model) -> Counterexample:
        inputs = inputs_at(case, tuple(model[variable] for variable in variables(case)))
        try:
            example = replay(Claim(table.function, None, None, ()), inputs)
        except Unsupported as refusal:
            return Counterexample(inputs, obligation.message, obligation.location, not_replayed_because=str(refusal))
        if example is None:
            raise Unsupported(f"the solver says that {obligation.message} on {inputs}, but Python does not fail there")
        return example

    def run_directly(inputs: Row) -> Trial:
        return trial.run(table.function, arguments_from(parameters, inputs) or {})

    summary = " ".join(inspect.cleandoc(function.__doc__ or "").partition("\n\n")[0].split())
    return Definition(
        table.name,
        "; ".join(parameter.describe() for parameter in parameters) or "one run, with no inputs",
        cases,
        counterexample,
        run_directly,
        rules=[Rule(name, Location(here.file, line)) for name, line in trial.rules_written(definition_of(function))],
        location=here,
        assumptions=assumptions,
        notes=[summary] if summary else [],
    )


def _arguments(table: Table[..., Any]) -> Iterator[dict[str, tuple[values.Value, Cell]]]:
    """The cases of a claim, split further so that undef and poison are cases too."""
    for case in cases_of(table.function):
        options = [
            _options(p, pick, case.arguments[p.name]) for p, pick in zip(case.parameters, case.picks, strict=True)
        ]
        if not any(_repeated(p, pick) for p, pick in zip(case.parameters, case.picks, strict=True)):
            yield from (dict(zip(case.arguments, chosen, strict=True)) for chosen in product(*options))


def _repeated(parameter: Parameter, pick: int) -> bool:
    """`OneOf(8, 8)` must not give each row twice."""
    return repr(parameter.options[pick]) in map(repr, parameter.options[:pick])


def _options(parameter: Parameter, pick: int, value: values.Value) -> Sequence[tuple[values.Value, Cell]]:
    if parameter.kind is None:
        return [(value, Fixed(trial.shown(value), pick))]
    number = values.alternatives(value)[0][1]
    undefined = [(UNDEF, Fixed(UNDEF.value, 1)), (POISON, Fixed(POISON.value, 2))]
    return [(number, _symbolic(number)), *(undefined if parameter.may_be_undefined else [])]


def _symbolic(number: values.Sym) -> Symbolic:
    return Symbolic(number.term, getattr(number.kind, "signed", False))


def _columns(run: Execution) -> dict[str, Cell]:
    """Those that a term can stand for. They serve `--where`; the rows' own cells come from running the function."""
    returned = [
        (t.and_(outer, inner), dict(items))
        for outer, ref in values.alternatives(run.value)
        if isinstance(ref, values.Ref) and ref.kind is dict
        for inner, items in values.alternatives(run.load(ref))
    ]
    complete = all(isinstance(ref, values.Ref) for _, ref in values.alternatives(run.value))
    columns: dict[str, Cell] = {}
    for name in dict.fromkeys(name for _, items in returned for name in items if isinstance(name, str)):
        value: values.Value = values.Gap.NOTHING if complete else None
        for guard, items in returned:
            value = values.merge(guard, items.get(name), value)
        if cell := _cell(value):
            columns[name] = cell
    return columns


def _cell(value: values.Value) -> Cell | None:
    if isinstance(value, values.Sym):
        return _symbolic(value)
    options = values.alternatives(value)
    if any(isinstance(option, values.Sym | values.Ref | values.Opaque | tuple) for _, option in options):
        return None
    if len(options) == 1:
        return Fixed(trial.shown(value))
    place = t.integer(0)
    for n, (guard, _) in enumerate(options):
        place = t.ite(guard, t.integer(n), place)
    return Symbolic(place, labels={n: trial.shown(option) for n, (_, option) in enumerate(options)})
