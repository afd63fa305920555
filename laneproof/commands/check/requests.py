"""`laneproof check` with no harness: turns what is asked into jobs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

from laneproof.commands.check import function
from laneproof.commands.check.against import against, calls_of
from laneproof.commands.check.comparisons import Pair, Plan, plan
from laneproof.commands.check.member_defaults import ChangedDefaults
from laneproof.cxx.clang.driver import Language, Options
from laneproof.cxx.flags import c_in_harness, execution_space
from laneproof.cxx.flags.configurations import Mode, UserFlags, configurations, jobs_in_each
from laneproof.cxx.harness import launches
from laneproof.cxx.harness.builder import ProbeBuilder
from laneproof.cxx.harness.fragment import some_lines
from laneproof.cxx.harness.subject import Conditions, Subject, whole_function
from laneproof.cxx.syntax.source import FunctionDef, SourceFile
from laneproof.smt.solver import Solver
from laneproof.support.behaviours import no_such
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Narrowing, NarrowingKind, Report, Result, Verdict
from laneproof.support.settings import Settings
from laneproof.verify.verdict import Outcome, narrowed
from laneproof.verify.workers import Job, run_jobs

T = TypeVar("T")
_MAX_SHARING_WORKERS = 4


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
        builds = configurations(flags, file, mode, as_cpp=request.spec is not None)
        jobs += jobs_in_each(builds, partial(_jobs, SourceFile.read(file), request, settings.jobs, notes))
    if not (chosen := [job for job in jobs if request.selects(job.name)]):
        raise no_such("result", request.pattern, [job.name for job in jobs])
    return Report(run_jobs(chosen, settings), notes=list(dict.fromkeys(notes)))


def _jobs(source: SourceFile, request: CheckRequest, workers: int, notes: list[str], options: Options) -> Iterator[Job]:
    """Adds to `notes` what gets no job."""
    if request.spec is not None:
        jobs = _spec_jobs(source, request, request.spec, options)
    elif request.against is not None:
        found = plan(source, request.function, request.against)
        notes += found.notes
        jobs = _comparison_jobs(found, request, options, workers)
    else:
        jobs = _subject_jobs(_subjects(source, request, options), request, options, workers)
    return (replace(job, group=source.path) if request.files[1:] else job for job in jobs)


def _spec_jobs(source: SourceFile, request: CheckRequest, name: str, options: Options) -> Iterator[Job]:
    from laneproof.commands.check import specs  # slow to import

    only = [request.function] if request.function else []
    for spec in specs.load(name):
        for job in specs.jobs(source, spec, options, only, expect_known=request.expect_known, found_by=name):
            yield _as_built(job, source.functions, options, request)


class _Planned(NamedTuple):
    name: str
    function: FunctionDef
    subject: Callable[[], Subject]
    """It may be refused, which is the job's result."""


def _named(name: str, subject: Callable[[], Subject]) -> Subject:
    return replace(subject(), name=name)


def _subjects(source: SourceFile, request: CheckRequest, options: Options) -> Iterator[_Planned]:
    if (name := request.function) is not None and source.find(name).is_kernel and not request.conditions.launch:
        for launcher, conditions in launches.in_view(source.find(name), request.conditions):
            label, conditions = f"{name}, as {launcher.name} launches it", launches.with_sizes(conditions, launcher)
            yield _Planned(label, launcher, partial(_named, label, partial(whole_function, launcher, conditions)))
    elif name is not None:
        found = source.find(name)
        conditions = launches.with_sizes(request.conditions, found) if options.architecture else request.conditions
        yield _Planned(name, found, partial(whole_function, found, conditions, name))
    elif request.lines:
        for each in source.touched_by(request.lines):
            lines = range(max(request.lines[0], each.lines[0]), min(request.lines[-1], each.lines[-1]) + 1)
            yield _Planned(each.name, each, partial(some_lines, each, lines, request.conditions))
    else:
        raise InputError("--assume, --ensure, --var and --launch need --function, --lines or --against")


def _subject_jobs(subjects: Iterable[_Planned], request: CheckRequest, options: Options, workers: int) -> Iterator[Job]:
    planned = list(subjects)
    chosen = [each for each in planned if request.selects(each.name)]
    builder = _shared_builder(chosen, lambda each: [each.subject()], options, workers) or ProbeBuilder(options)

    def check(each: _Planned, solver: Solver) -> Result:
        return function.check(each.subject(), builder, solver)

    return (_as_built(Job(each.name, partial(check, each)), [each.function], options, request) for each in planned)


def _comparison_jobs(found: Plan, request: CheckRequest, options: Options, workers: int) -> Iterator[Job]:
    conditions, spelling = request.conditions, request.function or ""
    classes = found.classes if request.function is None else []

    def subjects(pair: Pair) -> list[Subject]:
        return [each for call in calls_of(*pair, options, conditions, spelling) for each in (call.new, call.old)]

    def compare(pair: Pair, solver: Solver) -> Result:
        if pair.new.is_kernel and not conditions.launch:
            raise InputError(f"{pair.new.name} is a kernel: {launches.advice(pair.new)}")
        result = against(*pair, options, solver, conditions, spelling, builder=builder)
        for changed in found.classes:
            if result.verdict.passed and changed.is_input_of(pair.new):
                _narrow_to_defaults(result, changed, options, solver)
        return result

    builder = _shared_builder([p for p in found.pairs if request.selects(p.new.name)], subjects, options, workers)
    yield from (Job(name, _refuse_unparsed) for name in found.unparsed)
    for pair in found.pairs:
        run = partial(compare, pair)
        is_alone = not (found.pairs[1:] or found.unparsed or classes)
        job = Job(pair.new.name, run if is_alone else partial(_among_others, run))
        yield _as_built(job, [*pair], options, request)
    yield from (Job(each.name, partial(_among_others, partial(each.compare, options))) for each in classes)


def _narrow_to_defaults(result: Result, changed: ChangedDefaults, options: Options, solver: Solver) -> None:
    """Both versions of a function get the same value, though their callers may now make different ones."""
    with suppress(InputError, Unsupported):
        if changed.compare(options, solver).verdict is Verdict.PROVED:
            return
    text = f"an input has one value in both versions, though `{changed.name}` may differ"
    narrowed(Outcome.of(result), [Narrowing(NarrowingKind.STATE, text)]).record(result)


def _shared_builder(
    items: Sequence[T], subjects_of: Callable[[T], list[Subject]], options: Options, workers: int
) -> ProbeBuilder | None:
    """Each worker compiles the shared programs for itself, which pays only if there are few, with several jobs each."""

    def expected() -> Iterator[Subject]:
        for item in items:
            with suppress(InputError, Unsupported):  # its own job says why
                yield from subjects_of(item)

    return ProbeBuilder(options, expected) if workers <= min(_MAX_SHARING_WORKERS, len(items) // 2) else None


def _as_built(job: Job, functions: list[FunctionDef], options: Options, request: CheckRequest) -> Job:
    definitions = [c_in_harness.FunctionText(each.source.text, each.source.path, each.name) for each in functions]

    def run(solver: Solver) -> Result:
        if request.lines:
            launches.require_side_of_lines(functions[0], options)
        elif request.spec is None:
            launches.require_side(functions, options, is_launched=bool(request.conditions.launch))
        execution_space.require_built(definitions, options)
        try:
            return c_in_harness.judged(job.run(solver), definitions, options)
        except InputError as error:
            if options.language is not Language.C:
                raise
            raise InputError(f"{error} (a harness is C++; C that is not valid there needs a check_ function)") from None

    return replace(job, run=run)


def _refuse_unparsed(solver: Solver) -> Result:
    raise Unsupported("its definition does not parse in one of the versions, so it is not compared")


def _among_others(check: Callable[[Solver], Result], solver: Solver) -> Result:
    """A function that nobody named must not cost the others their results."""
    try:
        return check(solver)
    except InputError as error:
        raise Unsupported(str(error)) from None
