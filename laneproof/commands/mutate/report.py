"""A survey as a report, with a result for each function, or as a file for pytest that needs no solver."""

import inspect
from collections import Counter
from enum import Enum
from itertools import groupby
from typing import Any

from laneproof.commands.mutate.kill import UNCALLED, Fate, MutantStatus
from laneproof.commands.mutate.mutants import Mutant
from laneproof.commands.mutate.oracles import Test
from laneproof.commands.mutate.survey import Survey
from laneproof.commands.mutate.trials import spelled
from laneproof.commands.table.listing import counted
from laneproof.lang.claims import Table
from laneproof.lang.lanes import Undefined
from laneproof.reports.wording import value_text
from laneproof.support.results import Counterexample, Grid, Location, Report, Result, Verdict
from laneproof.verify.verdict import Outcome, narrowed

_MUTANTS_NAMED = 3
_DOCSTRING = '"""Made by `laneproof tests`: these inputs kill the mutants of the model."""'
_FOR_A_BEHAVIOUR = """\
from importlib import import_module

from laneproof import *
"""
_FOR_A_FILE = """\
import sys
from importlib import import_module
from pathlib import Path

from laneproof import *

# The model beside this file, or else the one from which it was made.
sys.path[:0] = [str(Path(__file__).parent), {folder!r}]"""


def report_of(survey: Survey, *, strict: bool) -> Report:
    """Unless `strict`, a mutant that survives or is undecided does not change the exit status."""
    by_function = groupby(survey.fates.items(), key=lambda pair: pair[0].function)
    results = [_result(dict(fates)) for _, fates in by_function]
    for result in results:
        result.advisory = not (strict or result.verdict.passed)
    tests = [
        [name, test.oracle.name, _inputs_text(test.inputs), len(killed)]
        for name, (test, killed) in survey.tests.items()
    ]
    others = [
        [_status_text(fate), mutant.location.line, mutant.name]
        for mutant, fate in survey.fates.items()
        if fate.status is not MutantStatus.KILLED
    ]
    tables = [
        Grid(["test", "claim or table", "inputs", "kills"], tests, "Tests"),
        Grid(["fate", "line", "mutant"], others, "Mutants that no test kills"),
    ]
    notes = [f"{_count(survey.fates)}; {counted(len(tests), 'test')}"] if survey.fates else []
    return Report([*survey.unusable, *results], "", [t for t in tables if t.rows], notes, _fields(survey))


def _result(fates: dict[Mutant, Fate]) -> Result:
    """The claim that each mutant of a function is killed or changes nothing."""
    first = next(iter(fates))
    place = Location(first.location.file, first.original.co_firstlineno)
    narrowings = [narrowing for fate in fates.values() for narrowing in fate.narrowings]
    outcome = narrowed(Outcome(Verdict.PROVED), narrowings)
    result = Result(first.function.__qualname__, outcome.verdict, outcome.verdict, _count(fates), location=place)
    by_status = {fate.status: (mutant, fate) for mutant, fate in reversed(fates.items())}
    result.seconds = sum(fate.seconds for fate in fates.values())
    if UNCALLED in fates.values():
        outcome = Outcome(Verdict.VACUOUS, UNCALLED.reason)
    elif MutantStatus.SURVIVED in by_status:
        mutant, fate = by_status[MutantStatus.SURVIVED]  # the analysis has run both versions on its inputs
        outcome, result.notes = Outcome(Verdict.REFUTED), [result.domain]
        message = f"no claim notices {mutant.name}"
        result.counterexample = Counterexample(fate.inputs, message, mutant.location, True, notes=[f"  {fate.reason}"])
    elif MutantStatus.UNKNOWN in by_status:
        mutant, fate = by_status[MutantStatus.UNKNOWN]
        outcome = Outcome(Verdict.UNKNOWN, f"{mutant.name}: {fate.reason}")
    return outcome.record(result)


def _fields(survey: Survey) -> dict[str, Any]:
    tests = [
        {
            "name": name,
            "claim": test.oracle.name,
            "inputs": test.inputs,
            **({} if test.original.value is None else {"gives": spelled(test.original.value)}),
            "kills": [mutant.name for mutant in killed],
        }
        for name, (test, killed) in survey.tests.items()
    ]
    mutants = [
        {
            "name": mutant.name,
            "location": {"file": mutant.location.file, "line": mutant.location.line},
            "status": fate.status,
            "bounded": fate.bounded,
            "reason": fate.reason,
            "differs_on": fate.inputs if fate.status is MutantStatus.SURVIVED else None,
            "killed_by": [name for name, (_, killed) in survey.tests.items() if mutant in killed],
        }
        for mutant, fate in survey.fates.items()
    ]
    return {"tests": tests, "mutants": mutants}


def _count(fates: dict[Mutant, Fate]) -> str:
    counts = Counter(fate.status for fate in fates.values())
    return f"{counted(len(fates), 'mutant')}: " + ", ".join(
        f"{counts[status]} {status}" for status in MutantStatus if counts[status]
    )


def _status_text(fate: Fate) -> str:
    if fate == UNCALLED:
        return f"{fate.status} (never called)"
    return f"{fate.status} (bounded)" if fate.bounded else str(fate.status)


def _inputs_text(inputs: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {value_text(value)}" for name, value in inputs.items())


def as_pytest(survey: Survey) -> str:
    source = survey.source
    module = source.path.stem if source.path else source.module.__name__
    head = _FOR_A_FILE.format(folder=str(source.path.parent)) if source.path else _FOR_A_BEHAVIOUR
    parts = [f"{_DOCSTRING}\n\n{head}\nmodel = import_module({module!r})\n"]
    names = {id(value): name for name, value in vars(source.module).items()}
    for name, (test, killed) in survey.tests.items():
        comments = [f"kills {mutant.name}" for mutant in killed[:_MUTANTS_NAMED]]
        if len(killed) > _MUTANTS_NAMED:
            comments.append(f"and {len(killed) - _MUTANTS_NAMED} more")
        body = [*(f"# {' '.join(comment.splitlines())}" for comment in comments), _statement(test, names)]
        parts.append(f"def {name}():\n" + "".join(f"    {line}\n" for line in body))
    return "\n\n".join(parts)


def _statement(test: Test, names: dict[int, str]) -> str:
    judge = test.oracle.judge
    declared = test.oracle.signature.parameters
    arguments = []
    for name, value in test.arguments().items():
        is_positional = declared[name].kind is inspect.Parameter.POSITIONAL_ONLY
        arguments.append(_source(value, names) if is_positional else f"{name}={_source(value, names)}")
    call = f"model.{names[id(judge)]}({', '.join(arguments)})"
    if not isinstance(judge, Table):
        return call
    row = test.original.value
    return f"assert {call} is None" if row is None else f"assert {call} == {_source(row, names)}"


def _source(value: Any, names: dict[int, str]) -> str:
    if isinstance(value, Enum) and not isinstance(value, Undefined):
        kind = type(value)
        elsewhere = f"import_module({kind.__module__!r}).{kind.__qualname__}"
        return f"{f'model.{names[id(kind)]}' if id(kind) in names else elsewhere}.{value.name}"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key!r}: {_source(item, names)}' for key, item in value.items())}}}"
    if type(value) in (tuple, list):
        return ("(%s)" if isinstance(value, tuple) else "[%s]") % "".join(f"{_source(v, names)}, " for v in value)
    return repr(value)
