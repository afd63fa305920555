"""A survey's tests as a file for pytest. They run the model in CPython, with no solver."""

import inspect
from enum import Enum
from typing import Any

from laneproof.commands.mutate.oracles import Test
from laneproof.commands.mutate.survey import Survey
from laneproof.lang.claims import Table
from laneproof.lang.lanes import Undefined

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


def render(survey: Survey) -> str:
    source = survey.source
    module = source.path.stem if source.path else source.module.__name__
    head = _FOR_A_FILE.format(folder=str(source.path.parent)) if source.path else _FOR_A_BEHAVIOUR
    parts = [f"{_DOCSTRING}\n\n{head}\nmodel = import_module({module!r})\n"]
    names = {id(value): name for name, value in vars(source.module).items()}
    for name, (test, killed) in survey.tests.items():
        comments = [f"kills {mutant.name}" for mutant in killed[:_MUTANTS_NAMED]]
        comments += [f"and {len(killed) - _MUTANTS_NAMED} more"] * (len(killed) > _MUTANTS_NAMED)
        body = [*(f"# {' '.join(comment.splitlines())}" for comment in comments), _statement(test, names)]
        parts.append(f"def {name}():\n" + "".join(f"    {line}\n" for line in body))
    return "\n\n".join(parts)


def _statement(test: Test, names: dict[int, str]) -> str:
    judge = test.oracle.judge
    declared = test.oracle.signature.parameters
    arguments = [
        f"{name}=" * (declared[name].kind is not inspect.Parameter.POSITIONAL_ONLY) + _source(value, names)
        for name, value in test.arguments().items()
    ]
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
