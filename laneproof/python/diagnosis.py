"""Says which part of a failed `assert` is false, and what its two sides are, by evaluating the parts again."""

import ast
import linecache
import traceback
from collections.abc import Iterator
from typing import Any

from laneproof.lang.lanes import Lanes, refines
from laneproof.python.inputs import to_json
from laneproof.python.source import quote
from laneproof.support.results import Grid

_LANES_DRAWN = 16
_LONGEST_VALUE = 120


class FailedAssert:
    def __init__(self, error: AssertionError) -> None:
        frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
        self._file, self._names = frame.f_code.co_filename, {**frame.f_globals, **frame.f_locals}
        tree = ast.parse("".join(linecache.getlines(self._file)))
        asserts = [node for node in ast.walk(tree) if isinstance(node, ast.Assert)]
        here = [node.test for node in asserts if node.lineno <= line <= (node.end_lineno or line)]
        self._test = here[0] if len(here) == 1 else None

    def message(self) -> str:
        return f"`assert {quote(self._test, self._file)}` fails" if self._test else "an assertion fails"

    def details(self) -> Iterator[str | Grid]:
        """Runs the user's code again. A part that is not false this time, through a side effect, is left out."""
        if self._test:
            yield from self._why_false(self._test)

    def _why_false(self, test: ast.expr) -> Iterator[str | Grid]:
        match test:
            case ast.BoolOp(ast.And(), parts):
                if part := next((part for part in parts if not self._value(part)), None):
                    yield f"`{quote(part, self._file)}` is false"
                    yield from self._why_false(part)
            case ast.BoolOp(ast.Or(), [*_, last]):
                yield from self._why_false(last)
            case ast.Call(ast.Name("all"), [ast.GeneratorExp(element, clauses)]):
                targets = [node.id for c in clauses for node in ast.walk(c.target) if isinstance(node, ast.Name)]
                taken = ast.Tuple([element, *[ast.Name(name, ast.Load()) for name in targets]], ast.Load())
                for holds, *values in self._value(ast.GeneratorExp(taken, clauses)):
                    if not holds:
                        self._names |= (first := dict(zip(targets, values, strict=True)))
                        yield "first at " + ", ".join(f"{name} = {_text(value)}" for name, value in first.items())
                        yield from self._why_false(element)
                        return
            case ast.Compare(left, _, [right]) | ast.Call(ast.Name("refines"), [left, right]) if not self._value(test):
                sides = {quote(side, self._file): self._value(side) for side in (left, right)}
                if len(sides) == 2 and all(isinstance(value, Lanes) for value in sides.values()):
                    yield _side_by_side(sides, by_refinement=isinstance(test, ast.Call))
                else:
                    yield from (f"`{text}` is {_text(value)}" for text, value in sides.items() if text != _text(value))

    def _value(self, node: ast.expr) -> Any:
        return eval(compile(ast.fix_missing_locations(ast.Expression(node)), self._file, "eval"), self._names)


def _text(value: Any) -> str:
    if isinstance(value, tuple | list) and not hasattr(value, "_fields"):
        text = ("({})" if isinstance(value, tuple) else "[{}]").format(", ".join(map(_text, value)))
    elif isinstance(value, Lanes):
        text = f"<{', '.join(map(_text, value))}>"
    else:  # the default form of an object holds its address, which differs from run to run
        text = f"a {type(value).__name__}" if " at 0x" in repr(value) else str(to_json(value))
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def _side_by_side(sides: dict[str, Lanes[Any]], *, by_refinement: bool) -> Grid:
    """The lanes around the first that differs."""
    got, wanted = sides.values()

    def differs(i: int) -> bool:
        return i >= min(len(got), len(wanted)) or not (
            refines(got[i], wanted[i]) if by_refinement else got[i] == wanted[i]
        )

    count = max(len(got), len(wanted))
    first = next(filter(differs, range(count)), 0) // _LANES_DRAWN * _LANES_DRAWN
    shown = range(first, min(first + _LANES_DRAWN, count))
    rows = [[text, *[_text(v[i]) if i < len(v) else "" for i in shown]] for text, v in sides.items()]
    return Grid(["lane", *map(str, shown)], rows, wrong={(0, i - first + 1) for i in shown if differs(i)})
