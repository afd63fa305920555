"""Turns the options of `laneproof check` into jobs."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from laneproof.cli.cxx_options import user_flags
from laneproof.cli.options import settings_of
from laneproof.commands.check import function
from laneproof.commands.check.against import against
from laneproof.commands.check.comparisons import plan
from laneproof.cxx.clang.driver import Language, Options
from laneproof.cxx.flags import c_in_harness, execution_space
from laneproof.cxx.flags.configurations import Mode, configurations, jobs_in_each
from laneproof.cxx.harness.fragment import some_lines
from laneproof.cxx.harness.subject import Conditions, Subject, whole_function
from laneproof.cxx.syntax.source import FunctionDef, SourceFile
from laneproof.smt.solver import Solver
from laneproof.support.behaviours import no_such
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Report, Result
from laneproof.verify.workers import Job, run_jobs

_EXCLUDES = {"spec": ("lines", "against", "assume", "ensure", "var"), "against": ("lines", "ensure")}


def answer(args: argparse.Namespace) -> Report:
    for option, others in _EXCLUDES.items():
        if getattr(args, option) is not None and (clash := [name for name in others if getattr(args, name)]):
            raise InputError(f"--{option} does not go with --{clash[0]}")
    if args.expect_known and args.spec is None:
        raise InputError("--expect-known needs --spec")
    notes: list[str] = []
    mode, jobs = Mode.HARNESS if args.against is None else Mode.COMPARISON, []
    for file in args.files:
        jobs += jobs_in_each(
            configurations(user_flags(args), file, mode), partial(_jobs, SourceFile.read(file), args, notes=notes)
        )
    if not (chosen := [job for job in jobs if args.pattern.lower() in job.name.lower()]):
        raise no_such("result", args.pattern, [job.name for job in jobs])
    return Report(run_jobs(chosen, settings_of(args)), notes=list(dict.fromkeys(notes)))


def _jobs(source: SourceFile, args: argparse.Namespace, options: Options, notes: list[str]) -> Iterator[Job]:
    """Adds to `notes` what gets no job."""
    conditions, group = Conditions.parse(args.assume, args.ensure, args.var), source.path if len(args.files) > 1 else ""
    if args.spec is not None:
        from laneproof.commands.check import specs

        only = [args.function] if args.function else []
        for spec in specs.load(args.spec):
            found = specs.jobs(source, spec, options, only, expect_known=args.expect_known, found_by=args.spec)
            yield from (_as_built(replace(j, group=group or j.group), source.functions, options) for j in found)
    elif args.against is not None:
        pairs, left_out, unparsed = plan(source, args.function, args.against)
        notes += left_out
        yield from (Job(name, _refuse_unparsed, group=group) for name in unparsed)
        for new, old in pairs:
            compare = partial(against, new, old, options, conditions=conditions, spelling=args.function or "")
            job = Job(new.name, partial(_among_others, compare) if pairs[1:] or unparsed else compare, group=group)
            yield _as_built(job, [new, old], options)
    elif args.function is not None:
        subject = partial(whole_function, source.find(args.function), conditions, args.function)
        job = Job(args.function, partial(_check, subject, options), group=group)
        yield _as_built(job, [source.find(args.function)], options)
    elif args.lines:
        for each in source.touched_by(args.lines):
            lines = range(max(args.lines[0], each.lines[0]), min(args.lines[-1], each.lines[-1]) + 1)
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
