"""The result of each `check_NAME` function in a file."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from laneproof.commands.check.attempts import at_every_size
from laneproof.commands.check.caller import CallerState
from laneproof.commands.check.reproducer import confirm_all, prepare, run_on
from laneproof.cxx.clang import driver
from laneproof.cxx.clang.declarations import Unrunnable, unrunnable_checks
from laneproof.cxx.clang.parameters import CheckParameter, arguments, parameters_of
from laneproof.cxx.clang.program import Program
from laneproof.execute.core.loops import LoopSummaries
from laneproof.execute.memory.values import Value
from laneproof.execute.source.executor import execute
from laneproof.execute.source.library import COMPARE_MORE, PARTLY_COMPARED
from laneproof.execute.source.sizes import Sizes
from laneproof.execute.source.state import SourceRun, SourceState
from laneproof.execute.threads.replay import Judge, is_worth_a_search
from laneproof.ir.module import Function
from laneproof.reports.wording import value_text
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Model, walk
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import read_text
from laneproof.support.results import Counterexample, Narrowing, Result, Verdict
from laneproof.support.settings import Settings
from laneproof.verify.inputs import leaves_of, smallest_first, type_text, value_of
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.verdict import Outcome, decide, narrowed
from laneproof.verify.workers import Job, run_jobs

_ADVICE = "write a `void check_NAME(PARAMS)` that asserts something, or name the code with --function or --lines"


def check_file(file: str, options: driver.Options, settings: Settings, pattern: str = "") -> list[Result]:
    text, nothing = read_text(file), f"{file} has nothing to check: {_ADVICE}"
    if options.architecture and "__global__" in text:
        nothing += ", or a kernel with --function and --launch"
    try:
        sides, limits = _sides(text, file, options)
    except driver.CompileError as error:
        raise error if "check_" in text else InputError(f"{error}; also, {nothing}") from None
    (program, checks), *others = sides
    elsewhere = {name for other, _ in others for name in other.module.functions}
    skipped = [_not_run(each, file) for each in unrunnable_checks(program, checks, elsewhere)]
    if not (skipped or any(checks for _, checks in sides)):
        raise InputError(nothing)
    results = [result for side in sides for result in _run(*side, file, settings, pattern)]
    for result in results if limits else ():
        narrowed(Outcome.of(result), limits).record(result)
    return [*results, *[result for result in skipped if pattern.lower() in result.name.lower()]]


def _sides(
    text: str, file: str, options: driver.Options
) -> tuple[list[tuple[Program, list[Function]]], list[Narrowing]]:
    """Each program with its checks, and how the programs may differ from the file."""
    if not options.architecture:
        program = Program(text, file, options)
        return [(program, program.checks())], []
    from laneproof.commands.check import cuda_checks  # slow to import

    host, limits = cuda_checks.host_side(text, file, options)
    return [(host, host.checks()), cuda_checks.device_side(host)], limits


def _run(program: Program, checks: list[Function], file: str, settings: Settings, pattern: str) -> list[Result]:
    labels = {check: program.label_of(check) + (" (on the device)" if program.is_device else "") for check in checks}
    checks = [check for check in checks if pattern.lower() in labels[check].lower()]
    jobs = [Job(labels[check], partial(result_of, program, check), group=file) for check in checks]
    results = dict(zip(checks, run_jobs(jobs, settings), strict=True))
    confirm_all(program, {check: result for check, result in results.items() if _is_unconfirmed(result)})
    return [replace(result, name=labels[check]) for check, result in results.items()]


def _is_unconfirmed(result: Result) -> bool:
    example = result.counterexample
    return example is not None and not (example.replayed or "threads" in example.origin)


def _not_run(check: Unrunnable, file: str) -> Result:
    reason = f"{check.place} is not run: {check.reason}"
    return Result(check.name, Verdict.UNKNOWN, reason=reason, group=file, location=check.place)


def result_of(program: Program, check: Function, solver: Solver) -> Result:
    return at_every_size(partial(_attempt, program, check, solver), solver)


def _attempt(
    program: Program, check: Function, solver: Solver, sizes: Sizes, summaries: LoopSummaries | None
) -> Result:
    result = Result(program.label_of(check), Verdict.UNKNOWN, location=program.place_of(check))
    try:
        parameters = parameters_of(program, check, sizes)
    except Unsupported as refusal:
        result.reason = f"{refusal} at {result.location}"
        return result

    def inputs(state: SourceState) -> list[Value]:
        return list(arguments(state, program, check, parameters))

    run = execute(program, check, inputs, solver, summaries=summaries, sizes=sizes)
    leaves = {path: leaf for parameter in parameters for path, leaf in leaves_of(parameter.shape, (parameter.name,))}
    problem = Problem(run.obligations, run.reached, run.assumptions, smallest_first(leaves, list(run.hidden.values())))
    environment = CallerState(program, check, parameters, run)

    met = run.narrowings()
    triable = [each for each in met if each == PARTLY_COMPARED]
    hooks = COMPARE_MORE if triable else {}

    def widened() -> Problem:
        wide = execute(
            program,
            check,
            lambda state: environment.vary(state, inputs(state)),
            solver,
            hooks=hooks,
            summaries=summaries,
            sizes=sizes,
        )
        problem = Problem(wide.obligations, wide.reached, wide.assumptions, smallest_first(leaves, environment.keys))
        problem.narrowings = dict.fromkeys([*environment.untried, *wide.narrowings()])
        problem.narrowings |= wide.choices.narrowings(wide.obligations)
        problem.example = lambda failure, model: _failing_input(parameters, failure, model, environment.shown(model))
        return problem

    problem.narrowings, problem.widened = dict.fromkeys([*environment.narrowings, *triable]), widened
    problem.narrowings |= run.choices.narrowings(run.obligations)
    problem.example = partial(_failing_input, parameters)
    problem.is_search = sizes.is_search
    outcome = decide(problem, solver)
    if outcome.verdict.passed:
        outcome = narrowed(outcome, [each for each in met if each not in triable])
    outcome.record(result)
    listed = ", ".join(f"{parameter.name}: {type_text(parameter.shape)}" for parameter in parameters)
    result.domain = f"every {listed} that passes the early returns" if parameters else "one run, with no inputs"
    if outcome.verdict is Verdict.VACUOUS:
        result.reason = "nothing fails, but no input reaches an assert: see whether the early returns leave any"
    if sizes.has_launched:
        judge = _judge(program, check, parameters, problem, solver, run)
        judge.settle(result, outcome, may_search=is_worth_a_search(sizes, summaries))
    elif outcome.verdict is Verdict.REFUTED:
        result.counterexample = _example(program, check, parameters, run, outcome)
        if sizes.were_symbolic or (summaries and summaries.used):  # whether it counts must be known now
            confirm_all(program, {check: result})
    return result


def _judge(
    program: Program,
    check: Function,
    parameters: Sequence[CheckParameter],
    problem: Problem,
    solver: Solver,
    run: SourceRun,
) -> Judge:
    def rerun(model: Model) -> list[Obligation]:
        inputs = {parameter.name: value_of(parameter.shape, model, named=False) for parameter in parameters}
        return run_on(program, check, inputs).obligations

    def describe(failure: Obligation, model: Model) -> Counterexample:
        prepare(example := _failing_input(parameters, failure, model), program, check, None)
        return example

    return Judge(problem, solver, rerun, describe, run.hidden)


def _failing_input(
    parameters: Sequence[CheckParameter], failure: Obligation, model: Model, more: Iterable[str] = ()
) -> Counterexample:
    inputs = {parameter.name: value_of(parameter.shape, model, named=False) for parameter in parameters}
    shown = [f"{p.name} = {value_text(value_of(p.shape, model))}" for p in parameters]
    example = Counterexample(inputs, failure.message, failure.location, stack=list(failure.stack))
    example.shown = ", ".join([*shown, *more])
    return example


def _example(
    program: Program, check: Function, parameters: Sequence[CheckParameter], run: SourceRun, outcome: Outcome
) -> Counterexample:
    model, failure = outcome.model, outcome.obligation
    assert model and failure
    example = replace(_failing_input(parameters, failure, model), minimal=outcome.minimal)
    involved = set(walk([failure.violated])) if run.hidden else set()
    hidden = {name: variable for name, variable in run.hidden.items() if variable in involved}
    example.notes = [f"{name} is {model[variable]}" for name, variable in hidden.items()]
    if hidden:
        example.not_replayed_because = f"it depends on {next(iter(hidden))}, which a native run does not choose"
    prepare(example, program, check, failure.detail)
    return example
