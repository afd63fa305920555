"""The result of each `check_NAME` function in a file."""

from collections.abc import Sequence
from functools import partial

from laneproof.cpp import clang
from laneproof.cpp.executor import Run, execute
from laneproof.cpp.parameters import Parameter, arguments, parameters_of
from laneproof.cpp.program import Program
from laneproof.engine.jobs import Job
from laneproof.engine.problem import Problem
from laneproof.engine.verdict import Outcome, decide
from laneproof.errors import InputError, Unsupported
from laneproof.files import read_text
from laneproof.ir.entities import Function
from laneproof.reports.wording import value_text
from laneproof.results import Counterexample, Result, Verdict
from laneproof.solver import Solver
from laneproof.terms import walk


def jobs_for(file: str, options: clang.Options) -> list[Job]:
    program = Program(read_text(file), file, options)
    if not (checks := program.checks()):
        raise InputError(
            f"{file} has nothing to check: write a `void check_NAME(PARAMS)` that asserts something, "
            "or name the code with --function or --lines"
        )
    return [Job(program.qualified_name(check), partial(result_of, program, check), group=file) for check in checks]


def result_of(program: Program, check: Function, solver: Solver) -> Result:
    result = Result(program.qualified_name(check), Verdict.UNKNOWN, location=program.place_of(check))
    try:
        parameters = parameters_of(program, check)
    except Unsupported as refusal:
        raise Unsupported(str(refusal), result.location) from None
    run = execute(program, check, lambda state: list(arguments(state, program, check, parameters)), solver)
    keys = [leaf.key for parameter in parameters for leaf in parameter.shape.leaves()]
    problem = Problem(run.obligations, run.reached, run.assumptions, lambda _: [keys, list(run.hidden.values())])
    outcome = decide(problem, solver)
    result.verdict, result.reason, result.notes = outcome.verdict, outcome.reason, solver.remarks()
    listed = ", ".join(f"{parameter.name}: {parameter.shape}" for parameter in parameters)
    result.domain = f"every {listed} that passes the early returns" if parameters else "one run, with no inputs"
    if sum(parameter.is_reference for parameter in parameters) > 1:
        result.assumptions.append("reference parameters name different objects")
    if outcome.verdict is Verdict.VACUOUS:
        result.reason = "nothing fails, but no input reaches an assert: see whether the early returns leave any"
    if outcome.verdict is Verdict.REFUTED:
        _explain(result, program, check, parameters, run, outcome)
    return result


def _explain(
    result: Result, program: Program, check: Function, parameters: Sequence[Parameter], run: Run, outcome: Outcome
) -> None:
    from laneproof.cpp.replay import confirm

    model, failure = outcome.model, outcome.obligation
    assert model and failure
    inputs = {parameter.name: parameter.shape.value(model) for parameter in parameters}
    example = Counterexample(inputs, failure.message, failure.location, minimal=outcome.minimal)
    example.stack = list(failure.stack)
    example.shown = ", ".join(f"{p.name} = {value_text(p.shape.value(model, named=True))}" for p in parameters)
    involved = set(walk([failure.violated])) if run.hidden else set()
    hidden = {name: variable for name, variable in run.hidden.items() if variable in involved}
    example.notes = [f"{name} is {model[variable]}" for name, variable in hidden.items()]
    result.counterexample = example
    try:
        if confirm(example, program, check, failure.detail):
            return
        if hidden:
            raise Unsupported(f"it depends on {next(iter(hidden))}, which a native run does not choose")
    except Unsupported as refusal:
        example.not_replayed_because = str(refusal)
        return
    result.verdict, result.counterexample = Verdict.UNKNOWN, None
    result.reason = f"the solver says that {failure.message} at {failure.location} on {example.shown}, "
    result.reason += "but a native run does not fail on that input"
