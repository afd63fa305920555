"""Turns the options of `laneproof check` into jobs."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from laneproof.cli.options import settings_of
from laneproof.cpp.clang import Options
from laneproof.cut import function
from laneproof.cut.against import against
from laneproof.cut.fragment import some_lines
from laneproof.cut.subject import Conditions, whole_function
from laneproof.cut.syntax import Function, Source
from laneproof.engine.jobs import Job, run_jobs
from laneproof.errors import InputError
from laneproof.results import Report, Result
from laneproof.solver import Solver

_EXCLUDES = {"spec": ("lines", "against", "assume", "ensure", "var"), "against": ("lines", "ensure")}


def answer(args: argparse.Namespace) -> Report:
    for option, others in _EXCLUDES.items():
        if getattr(args, option) is not None and (clash := [name for name in others if getattr(args, name)]):
            raise InputError(f"--{option} does not go with --{clash[0]}")
    if args.expect_known and args.spec is None:
        raise InputError("--expect-known needs --spec")
    if not args.files:
        raise InputError("name the C++ file to check")
    jobs = [job for file in args.files for job in _jobs(Source.read(file), args, Options.from_args(args, file))]
    return Report(run_jobs(jobs, settings_of(args)))


def _jobs(source: Source, args: argparse.Namespace, options: Options) -> Iterator[Job]:
    conditions, group = Conditions.of(args), source.path if len(args.files) > 1 else ""
    if args.spec is not None:
        from laneproof.cut import specs

        only = [args.function] if args.function else []
        for spec in specs.load(args.spec):
            found = specs.jobs(source, spec, options, only, expect_known=args.expect_known, found_by=args.spec)
            yield from (replace(job, group=group or job.group) for job in found)
    elif args.against is not None:
        for new, old in _pairs(source, args.function, args.against):
            compare = partial(against, new, old, options, conditions=conditions, spelling=args.function or "")
            yield Job(new.name, compare, group=group)
    elif args.function is not None or args.lines:
        yield Job(args.function or "lines", partial(_check, source, args, conditions, options), group=group)
    else:
        raise InputError("--assume, --ensure and --var need --function, --lines or --against")


def _check(
    source: Source, args: argparse.Namespace, conditions: Conditions, options: Options, solver: Solver
) -> Result:
    if args.lines:
        return function.check(some_lines(source, args.lines, conditions), options, solver)
    return function.check(whole_function(source.find(args.function), conditions, args.function), options, solver)


def _pairs(source: Source, name: str | None, target: str) -> list[tuple[Function, Function]]:
    """The named function and its old version; with no name, each function that both files define."""
    file, old_name = target, ""
    if not Path(target).exists():
        ends = [at for at, letter in enumerate(target) if letter == ":"]
        end = next((at for at in ends if Path(target[:at]).is_file()), ends[0] if ends else len(target))
        file, old_name = target[:end], target[end + 1 :]
    old = Source.read(file) if file else source
    if name or old_name:
        only = source.functions[0] if not name and len(source.functions) == 1 else None
        new = only or source.find(name or old_name)
        return [(new, old.find(old_name) if old_name else _counterpart(new, old) or old.find(new.name))]
    pairs = [(new, found) for new in source.functions if (found := _counterpart(new, old)) and not new.truncated]
    if not pairs:
        raise InputError(f"{source.path} and {file} have no function in common; use --function F --against OLD:G")
    return pairs


def _counterpart(new: Function, old: Source) -> Function | None:
    """Among overloads, the one with the same parameters."""
    named = old.named(new.qualified_name) or old.named(new.name)
    alike = [f for f in named if [p.type for p in f.parameters] == [p.type for p in new.parameters]]
    return next(iter(named if len(named) == len(new.source.named(new.qualified_name)) == 1 else alike), None)
