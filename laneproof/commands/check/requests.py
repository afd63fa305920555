"""`laneproof check` with no harness: turns what is asked into jobs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from laneproof.commands.check import function
from laneproof.commands.check.against import against
from laneproof.commands.check.comparisons import plan
from laneproof.cxx.clang.driver import Language, Options
from laneproof.cxx.flags import c_in_harness, execution_space
from laneproof.cxx.flags.configurations import Mode, UserFlags, configurations, jobs_in_each
from laneproof.cxx.harness.fragment import some_lines
from laneproof.cxx.harness.subject import Conditions, Subject, whole_function
from laneproof.cxx.syntax.source import FunctionDef, SourceFile
from laneproof.smt.solver import Solver
from laneproof.support.behaviours import no_such
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Report, Result
from laneproof.support.settings import Settings
from laneproof.verify.workers import Job, run_jobs


@dataclass(frozen=True)
class CheckRequest:
    files: list[str]
    conditions: Conditions
    function: str | None = None
    lines: range | None = None
    against: str | None = None
    spec: str | None = None
    expect_known: bool = False
    pattern: str = ""

    def selects(self, name: str) -> bool:
        return self.pattern.lower() in name.lower()


def answer(request: CheckRequest, flags: UserFlags, settings: Settings) -> Report:
    notes: list[str] = []
    mode, jobs = Mode.HARNESS if request.against is None else Mode.COMPARISON, []
    for file in request.files:
        builds = configurations(flags, file, mode)
        jobs += jobs_in_each(builds, partial(_jobs, SourceFile.read(file), request, notes=notes))
    if not (chosen := [job for job in jobs if request.selects(job.name)]):
        raise no_such("result", request.pattern, [job.name for job in jobs])
    return Report(run_jobs(chosen, settings), notes=list(dict.fromkeys(notes)))


def _jobs(source: SourceFile, request: CheckRequest, options: Options, notes: list[str]) -> Iterator[Job]:
    """Adds to `notes` what gets no job."""
    conditions, group = request.conditions, source.path if len(request.files) > 1 else ""
    if request.spec is not None:
        from laneproof.commands.check import specs

        only = [request.function] if request.function else []
        for spec in specs.load(request.spec):
            found = specs.jobs(source, spec, options, only, expect_known=request.expect_known, found_by=request.spec)
            yield from (_as_built(replace(j, group=group or j.group), source.functions, options) for j in found)
    elif request.against is not None:
        pairs, left_out, unparsed = plan(source, request.function, request.against)
        notes += left_out
        yield from (Job(name, _refuse_unparsed, group=group) for name in unparsed)
        for new, old in pairs:
            compare = partial(against, new, old, options, conditions=conditions, spelling=request.function or "")
            job = Job(new.name, partial(_among_others, compare) if pairs[1:] or unparsed else compare, group=group)
            yield _as_built(job, [new, old], options)
    elif request.function is not None:
        subject = partial(whole_function, source.find(request.function), conditions, request.function)
        job = Job(request.function, partial(_check, subject, options), group=group)
        yield _as_built(job, [source.find(request.function)], options)
    elif request.lines:
        for each in source.touched_by(request.lines):
            lines = range(max(request.lines[0], each.lines[0]), min(request.lines[-1], each.lines[-1]) + 1)
            subject = partial(some_lines, source, lines, conditions)
            yield _as_built(Job(each.name, partial(_check, subject, options), group=group), [each], options)
    else:
        raise InputError("--assume, --ensure and --var need --function, --lines or --against")


def _as_built(job: Job, functions: list[FunctionDef], options: Options) -> Job:
    definitions = [c_in_harness.FunctionText(each.source.text, each.source.path, each.name) for each in functions]

    def run(solver: Solver) -> Result:
        execution_space.require_built(definitions, options)
        try:
            return c_in_harness.judged(job.run(solver), definitions, options)
        except InputError as error:
            if options.language is not Language.C:
                raise
            raise InputError(f"{error} (a harness is C++; C that is not valid there needs a check_ function)") from None

    return replace(job, run=run)


def _check(subject: Callable[[], Subject], options: Options, solver: Solver) -> Result:
    return function.check(subject(), options, solver)


def _refuse_unparsed(solver: Solver) -> Result:
    raise Unsupported("its definition does not parse in one of the versions, so it is not compared")


def _among_others(check: Callable[[Solver], Result], solver: Solver) -> Result:
    """A function that nobody named must not cost the others their results."""
    try:
        return check(solver)
    except InputError as error:
        raise Unsupported(str(error)) from None
