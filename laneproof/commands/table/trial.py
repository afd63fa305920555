"""Runs a Python table on one input, in CPython, going on past each broken rule."""

import ast
import inspect
import linecache
import sys
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from functools import cache, partial
from math import isfinite
from types import FrameType
from typing import Any

from laneproof.commands.table.definition import Breach, FloatValue, Row, Trial, Value
from laneproof.lang.claims import OutsideDomain, on_broken_rule
from laneproof.lang.floats import Float
from laneproof.lang.words import Word
from laneproof.python.cases import to_json
from laneproof.python.steps import Steps, TooLong
from laneproof.reports.wording import cell_text, value_text
from laneproof.support.errors import InputError
from laneproof.support.files import shown_path
from laneproof.support.results import Location

_STEPS_PAST_A_RULE = 100_000  # the code that follows a rule may count on it to end a loop


def run(function: Callable[..., object], arguments: dict[str, Any]) -> Trial:
    breaches: list[Breach] = []
    steps = Steps()

    def note(name: str) -> None:
        steps.limit = min(steps.limit, steps.taken + _STEPS_PAST_A_RULE)
        breaches.append(_breach(name, sys._getframe(2)))

    positional = [arguments[name] for name in _positional(function)]
    keywords = dict(list(arguments.items())[len(positional) :])
    listening = on_broken_rule.set(note)
    try:
        with steps:
            returned = function(*positional, **keywords)
    except (Exception, OutsideDomain, SystemExit, TooLong) as error:
        failed = not isinstance(error, OutsideDomain | TooLong | RecursionError | MemoryError)
        return Trial(breaches, None, str(error) or type(error).__name__, failed)
    finally:
        on_broken_rule.reset(listening)
    return Trial(breaches, _columns(function, returned, arguments))


@cache
def _positional(function: Callable[..., object]) -> list[str]:
    return [name for name, each in inspect.signature(function).parameters.items() if each.kind is each.POSITIONAL_ONLY]


def shown(value: object) -> Value:
    if isinstance(value, tuple | list):
        return " ".join(cell_text(shown(item)) for item in value)
    if isinstance(value, float) and isfinite(value):
        return value
    data = to_json(value)
    if isinstance(value, Float):
        return FloatValue(data)
    return data if data is None or isinstance(data, int | str) else value_text(data)


def _columns(function: Callable[..., object], returned: object, arguments: Mapping[str, Any]) -> Row:
    if returned is None:
        return {}
    if not isinstance(returned, dict):
        raise InputError(f"{function.__name__} must return a dict of columns, not {type(returned).__name__}")
    if both := returned.keys() & arguments.keys():
        raise InputError(f"{function.__name__} has both a parameter and a column named {min(both)}")
    return {str(name): shown(value) for name, value in returned.items()}


def _breach(name: str, frame: FrameType) -> Breach:
    file, line = frame.f_code.co_filename, frame.f_lineno
    numbers = partial(_numbers, file, line, frame.f_globals, dict(frame.f_locals))
    return Breach(name, Location(shown_path(file), line, frame.f_code.co_name), numbers)


def rules_written(function: ast.AST | None) -> list[tuple[str, int]]:
    """The name and line of each rule in a function's own text."""
    calls = _rule_calls(function) if function else ()
    return [(str(call.args[0].value), call.lineno) for call in calls if isinstance(call.args[0], ast.Constant)]


def _rule_calls(tree: ast.AST) -> Iterator[ast.Call]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("rule", "laneproof.rule") and node.args:
            yield node


def _numbers(file: str, line: int, module: dict[str, Any], local: dict[str, Any]) -> str:
    """The rule's condition, then the value of each thing that it compares and each name in it."""
    calls = _rule_calls(ast.parse("".join(linecache.getlines(file))))
    condition = next((c.args[1] for c in calls if c.lineno == line and len(c.args) == 2), None)
    if condition is None:
        return ""
    compared = [side for n in ast.walk(condition) if isinstance(n, ast.Compare) for side in (n.left, *n.comparators)]
    values = {}
    for part in [*compared, *[node for node in ast.walk(condition) if isinstance(node, ast.Name)]]:
        try:
            value = eval(text := ast.unparse(part), module | local)
        except (Exception, OutsideDomain):
            continue  # the condition itself never got as far as this part
        if isinstance(value, int | str | Word | Float | Enum) and any(isinstance(n, ast.Name) for n in ast.walk(part)):
            values[text] = value_text(shown(value)) if isinstance(value, Float) else shown(value)
    return ast.unparse(condition) + "".join(f"; {text} = {value}" for text, value in values.items())
