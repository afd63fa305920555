"""The result of each `check_NAME` function in a file."""

from collections.abc import Sequence
from functools import partial

from laneproof.cpp import clang
from laneproof.cpp.executor import Run, execute
from laneproof.cpp.parameters import Parameter, arguments, parameters_of
from laneproof.cpp.program import Program
from laneproof.cpp.replay import confirm_all, prepare
from laneproof.engine.jobs import Job, run_jobs
from laneproof.engine.problem import Problem
from laneproof.engine.verdict import Outcome, decide
from laneproof.errors import InputError, Unsupported
from laneproof.files import read_text
from laneproof.ir.entities import Function
from laneproof.reports.wording import value_text
from laneproof.results import Counterexample, Result, Verdict
from laneproof.settings import Settings
from laneproof.solver import Solver
from laneproof.terms import walk

_ADVICE = "write a `void check_NAME(PARAMS)` that asserts something, or name the code with --function or --lines"


def check_file(file: str, options: clang.Options, settings: Settings, pattern: str = "") -> list[Result]:
    text, nothing = read_text(file), f"{file} has nothing to check: {_ADVICE}"
    try:
        program = Program(text, file, options)
    except clang.CompileError as error:
        raise error if "check_" in text else InputError(f"{error}; also, {nothing}") from None
    if not (checks := program.checks()):
        raise InputError(nothing)
    checks = [check for check in checks if pattern.lower() in program.qualified_name(check).lower()]
    jobs = [Job(program.qualified_name(check), partial(result_of, program, check), group=file) for check in checks]
    results = dict(zip(checks, run_jobs(jobs, settings), strict=True))
    confirm_all(program, {check: result for check, result in results.items() if result.counterexample})
    return list(results.values())


def result_of(program: Program, check: Function, solver: Solver) -> Result:
    result = Result(program.qualified_name(check), Verdict.UNKNOWN, location=program.place_of(check))
    try:
        parameters = parameters_of(program, check)
    except Unsupported as refusal:
        result.reason = f"{refusal} at {result.location}"
        return result
    run = execute(program, check, lambda state: list(arguments(state, program, check, parameters)), solver)
    keys = [leaf.key for parameter in parameters for leaf in parameter.shape.leaves()]
    problem = Problem(run.obligations, run.reached, run.assumptions, lambda _: [keys, list(run.hidden.values())])
    outcome = decide(problem, solver)
    outcome.record(result)
    listed = ", ".join(f"{parameter.name}: {parameter.shape}" for parameter in parameters)
    result.domain = f"every {listed} that passes the early returns" if parameters else "one run, with no inputs"
    if sum(parameter.is_reference for parameter in parameters) > 1:
        result.assumptions.append("reference parameters name different objects")
    if outcome.verdict is Verdict.VACUOUS:
        result.reason = "nothing fails, but no input reaches an assert: see whether the early returns leave any"
    if outcome.verdict is Verdict.REFUTED:
        result.counterexample = _example(program, check, parameters, run, outcome)
    return result


def _example(
    program: Program, check: Function, parameters: Sequence[Parameter], run: Run, outcome: Outcome
) -> Counterexample:
    model, failure = outcome.model, outcome.obligation
    assert model and failure
    inputs = {parameter.name: parameter.shape.value(model) for parameter in parameters}
    example = Counterexample(inputs, failure.message, failure.location, minimal=outcome.minimal)
    example.stack = list(failure.stack)
    example.shown = ", ".join(f"{p.name} = {value_text(p.shape.value(model, named=True))}" for p in parameters)
    involved = set(walk([failure.violated])) if run.hidden else set()
    hidden = {name: variable for name, variable in run.hidden.items() if variable in involved}
    example.notes = [f"{name} is {model[variable]}" for name, variable in hidden.items()]
    if hidden:
        example.not_replayed_because = f"it depends on {next(iter(hidden))}, which a native run does not choose"
    prepare(example, program, check, failure.detail)
    return example
