"""Describes a function marked `@table` to the table engine."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from laneproof.commands.table import trial
from laneproof.commands.table.definition import (
    Cell,
    FixedCell,
    Row,
    Rule,
    SymbolicCell,
    TableCase,
    TableDefinition,
    Trial,
)
from laneproof.commands.table.listing import inputs_at, smallest_first, variables
from laneproof.commands.table.running import settled
from laneproof.lang.claims import Claim, Table
from laneproof.lang.floats import Float
from laneproof.lang.lanes import POISON, UNDEF
from laneproof.python import values
from laneproof.python.calls import invoke
from laneproof.python.cases import ClaimParameter, arguments_from, cases_of, parameters_of
from laneproof.python.execute import Execution, execute
from laneproof.python.machine import Machine
from laneproof.python.module_state import changed_by_others
from laneproof.python.operators import equal
from laneproof.python.replay import confirm_in_python
from laneproof.python.scalars import encoding
from laneproof.python.sets import ONE_ORDER
from laneproof.python.source import definition_of
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.support.errors import Unsupported
from laneproof.support.files import shown_path
from laneproof.support.results import Counterexample, Location
from laneproof.verify.problem import Obligation, Problem


def describe(table: Table[..., Any], solver: Solver) -> TableDefinition:
    parameters = parameters_of(table.function)
    function = inspect.unwrap(table.function)
    here = Location(shown_path(function.__code__.co_filename), function.__code__.co_firstlineno)
    if vectors := [parameter.name for parameter in parameters if parameter.is_vector or parameter.members]:
        raise Unsupported(f"a table's cell cannot hold the vector {vectors[0]}", here)
    assumptions: list[str] = []

    def cases(ignored: frozenset[str]) -> Iterator[TableCase]:
        for chosen in _arguments(table):
            arguments = {name: value for name, (value, _) in chosen.items()}
            run = execute(table.function, arguments, solver, ignore_rules=ignored)
            if not ignored:
                assumptions.extend(text for text in run.assumptions if text not in assumptions)
            case = TableCase(
                {name: cell for name, (_, cell) in chosen.items()},
                run.returns,
                _columns(run),
                run.obligations,
                rules=[Rule(r.name, r.location, t.and_(r.reached, t.not_(r.holds))) for r in run.rules],
                narrowings=run.narrowings,
            )
            if ONE_ORDER in run.narrowings:
                case.widened = partial(_in_every_order, table, arguments, case, solver)
            yield settled(case, run_directly, is_pure, ignored, solver) or case

    def run_directly(inputs: Row) -> Trial:
        return trial.run(table.function, arguments_from(parameters, inputs) or {})

    def is_pure(inputs: Row) -> bool:
        """Much that the interpreter refuses on symbolic values, such as `n / 2`, it follows on concrete ones."""
        run = execute(table.function, arguments_from(parameters, inputs) or {}, solver)
        return not run.narrowings and all(obligation.conclusive for obligation in run.obligations)

    summary = " ".join(inspect.cleandoc(function.__doc__ or "").partition("\n\n")[0].split())
    return TableDefinition(
        table.name,
        "; ".join(parameter.describe() for parameter in parameters) or "one run, with no inputs",
        cases,
        _example,
        run_directly,
        rules=[Rule(name, Location(here.file, line)) for name, line in trial.rules_written(definition_of(function))],
        location=here,
        assumptions=assumptions,
        narrowings=changed_by_others(table),
        notes=[summary] if summary else [],
        replay=partial(confirm_in_python, claim=Claim(table.function, None, None, ())),
    )


def _example(case: TableCase, obligation: Obligation, model: t.Model) -> Counterexample:
    inputs = inputs_at(case, tuple(model[variable] for variable in variables(case)))
    return Counterexample(inputs, obligation.message, obligation.location)


def _in_every_order(
    table: Table[..., Any], arguments: dict[str, values.Value], case: TableCase, solver: Solver
) -> Problem:
    """That the table answers in every order of its sets as it does in the one that was listed."""

    def twice(m: Machine, function: values.Value, args: Sequence[Any], keywords: Mapping[str, Any]) -> values.Value:
        if m.calls:
            return invoke(m, function, args, keywords)
        answers = []
        for every_order in (False, True):
            m.tries_every_order = every_order
            m.narrowings.pop(ONE_ORDER, None)
            answers.append(m.catching_rules(lambda: (invoke(m, function, args, keywords),)))
        m.require(equal(m, *answers), "the row depends on the order of a set")
        return None

    run = execute(table.function, arguments, solver, invoke=twice)
    problem = smallest_first(case, run.obligations)
    return replace(problem, narrowings=dict.fromkeys(run.narrowings), example=partial(_example, case))


def _arguments(table: Table[..., Any]) -> Iterator[dict[str, tuple[values.Value, Cell]]]:
    """The cases of a claim, split further so that undef and poison are cases too."""
    for case in cases_of(table.function):
        options = [
            _options(p, pick, case.arguments[p.name]) for p, pick in zip(case.parameters, case.picks, strict=True)
        ]
        if not any(_repeated(p, pick) for p, pick in zip(case.parameters, case.picks, strict=True)):
            yield from (dict(zip(case.arguments, chosen, strict=True)) for chosen in product(*options))


def _repeated(parameter: ClaimParameter, pick: int) -> bool:
    """`OneOf(8, 8)` must not give each row twice."""
    return repr(parameter.options[pick]) in map(repr, parameter.options[:pick])


def _options(parameter: ClaimParameter, pick: int, value: values.Value) -> Sequence[tuple[values.Value, Cell]]:
    if parameter.kind is None:
        return [(value, FixedCell(trial.shown(value), pick))]
    number = values.alternatives(value)[0][1]
    options: list[tuple[values.Value, Cell]] = [(number, _symbolic(number))]
    if parameter.may_be_undefined:
        options += [(UNDEF, FixedCell(UNDEF.value, 1)), (POISON, FixedCell(POISON.value, 2))]
    return options


def _symbolic(number: values.Symbolic) -> SymbolicCell:
    format = number.kind.format if issubclass(number.kind, Float) else None
    return SymbolicCell(number.term, encoding(values.type_of(number)).signed, format=format)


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
        value: values.Value = values.Absent.NOTHING if complete else None
        for guard, items in returned:
            value = values.merge(guard, items.get(name), value)
        if cell := _cell(value):
            columns[name] = cell
    return columns


def _cell(value: values.Value) -> Cell | None:
    if isinstance(value, values.Symbolic):
        return None if value.kind is float else _symbolic(value)
    options = values.alternatives(value)
    if any(isinstance(option, values.Symbolic | values.Ref | values.Unusable | tuple) for _, option in options):
        return None
    if len(options) == 1:
        return FixedCell(trial.shown(value))
    place = t.integer(0)
    for n, (guard, _) in enumerate(options):
        place = t.ite(guard, t.integer(n), place)
    return SymbolicCell(place, labels={n: trial.shown(option) for n, (_, option) in enumerate(options)})
