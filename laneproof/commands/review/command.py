"""A whole review: the verdicts on a file's CHECK lines, the faults that they miss, and the suggested tests."""

import inspect
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

from laneproof.commands.mutate.mutants import Mutant
from laneproof.commands.review.faults import (
    LARGEST_TRIED,
    Constant,
    Faults,
    Suggestion,
    caught_by,
    find_faults,
    is_too_large,
    lit_test,
    pasted_from,
    suggest,
)
from laneproof.commands.review.functions import judge_functions
from laneproof.commands.review.judge import judge
from laneproof.commands.review.runs import read_runs
from laneproof.ir.module import Module
from laneproof.support.files import sealed
from laneproof.support.results import Grid, Report
from laneproof.support.settings import Settings

_MAX_COLUMNS = 12
_MAX_NAMES = 8
_MAX_CAUSES = 3


def review(module: Module, settings: Settings, suggest_to: Path | None) -> Report:
    functions = judge_functions(module, *read_runs(module.written, module.triple), settings)
    results, checks, unjudged = judge(module, functions.lines)
    if not (results or suggest_to):
        return Report(functions.results, notes=unjudged)
    faults = find_faults(settings)
    right = {result.name: checks[result.name] for result in results if result.verdict.passed}
    catches = {name: set(caught_by(own, faults.real)) for name, own in right.items()}
    caught = {fault: [name for name in right if fault in catches[name]] for fault in faults.real}
    passed_over = [name for name, own in right.items() if any(map(is_too_large, own))]
    for result in results:
        if (
            result.counterexample
            and checks[result.name]
            and (causes := pasted_from(checks[result.name][0], faults.real))
        ):
            result.counterexample.notes += ["the line would pass if the packer had a fault such as:"]
            result.counterexample.notes += [f"  {fault.name}" for fault in causes[:_MAX_CAUSES]]
    missed = [fault for fault, names in caught.items() if not names]
    tables = [] if suggest_to else [_gaps(caught, faults.showing)]
    if settings.verbose:
        tables += [
            _matrix(caught, list(right)),
            Grid(["fault"], [[fault.name] for fault in missed], "Faults that no test catches"),
        ]
    report = Report([*results, *functions.results], notes=[*unjudged, *_notes(faults, missed, passed_over)])
    report.fields["faults"] = [{"name": fault.name, "caught_by": names} for fault, names in caught.items()]
    report.fields["harmless_mutants"] = [mutant.name for mutant in faults.harmless]
    if suggest_to:
        suggestions = suggest(missed, faults.showing, {*module.globals, *module.functions})
        report.files[suggest_to] = sealed(lit_test(suggestions), ".ll")
        tables.append(_suggested(suggestions, suggest_to))
        report.fields["suggested"] = [
            {
                "name": one.name,
                "initializer": one.initializer,
                "known_defect": one.constant.defect,
                "catches": [fault.name for fault in one.catches],
            }
            for one in suggestions
        ]
    elif missed:
        report.notes.append("--suggest OUT.ll writes tests that catch the rest")
    report.tables = [table for table in tables if table.rows]
    return report


def _matrix(caught: Mapping[Mutant, list[str]], tests: list[str]) -> Grid:
    """The faults that hang on the fewest tests come first."""
    rows = sorted(((names, fault.name) for fault, names in caught.items() if names), key=lambda row: len(row[0]))
    title = "Faults that the tests catch"
    if len(tests) > _MAX_COLUMNS:
        return Grid(["fault", "caught by"], [[fault, _some(names)] for names, fault in rows], title)
    return Grid(
        [*tests, "fault"], [[*("x" if test in names else "." for test in tests), f] for names, f in rows], title
    )


def _gaps(caught: Mapping[Mutant, list[str]], showing: Sequence[Constant]) -> Grid:
    """For each part of the packer in which a fault is missed, the one global that would catch most of those."""
    rows = []
    for function, group in groupby(caught, key=lambda fault: fault.function):
        faults = list(group)
        if missed := [fault for fault in faults if not caught[fault]]:
            best = max(suggest(missed, showing, ()), key=lambda one: len(one.catches))
            part = (inspect.getdoc(function) or function.__qualname__).partition("\n")[0].removesuffix(".")
            rows.append([part[:1].lower() + part[1:], f"{len(missed)} of {len(faults)}", best.initializer])
    return Grid(["a slip in", "is missed", "a test to add"], rows, "What the tests would not notice")


def _suggested(suggestions: list[Suggestion], path: Path) -> Grid:
    rows = [[one.name, one.initializer, len(one.catches), one.constant.defect] for one in suggestions]
    return Grid(["test", "initializer", "catches", "known defect"], rows, f"Tests written to {path}")


def _notes(faults: Faults, missed: list[Mutant], passed_over: list[str]) -> list[str]:
    total = len(faults.real)
    notes = [f"the tests catch {total - len(missed)} of {total} faults in the packer; --verbose lists them"]
    if faults.undecided:
        notes.append(f"left out, since the solver did not decide them: {_some([m.name for m in faults.undecided])}")
    if passed_over:
        notes.append(f"no fault was tried on these, which are over {LARGEST_TRIED} bytes: {_some(passed_over)}")
    return notes


def _some(names: list[str]) -> str:
    listed = ", ".join(names[:_MAX_NAMES])
    return f"{listed} and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else listed
