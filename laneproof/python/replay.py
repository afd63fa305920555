"""Runs a claim in CPython on one input. No solver and no interpreter of ours is involved."""

import ast
import contextlib
import copy
import inspect
import linecache
import sys
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

from laneproof.lang import lanes
from laneproof.lang.claims import Claim, OutsideDomain, RuleBroken
from laneproof.lang.explain import Failure, Frame
from laneproof.lang.floats import Float
from laneproof.lang.lanes import Lanes, refines
from laneproof.python.cases import MAX_LANES_REPLAYED, arguments_from, parameters_of, to_json
from laneproof.python.loader import load
from laneproof.python.source import quote
from laneproof.python.steps import MAX_STEPS, Steps, TooLong, is_ours
from laneproof.reports.wording import cell_text
from laneproof.support import behaviours
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import shown_path
from laneproof.support.results import Counterexample, Grid, Location, Result
from laneproof.support.settings import Settings
from laneproof.verify.replay import confirm
from laneproof.verify.workers import Lost, in_workers

_LANES_DRAWN = 16
_MAX_VALUE_LENGTH = 120


def replay(
    claim: Claim[Any], inputs: dict[str, Any], *, strict: bool = False, max_steps: int = MAX_STEPS
) -> Counterexample | None:
    """The failure on these inputs, or None if there is none. Raises `Unsupported` if the claim cannot be run.

    With `strict`, an input that breaks an assumption raises `OutsideDomain`.
    """
    if sys.flags.optimize:
        raise Unsupported("python -O has removed the asserts")
    arguments = arguments_from(parameters_of(claim.function), inputs)
    if arguments is None:
        raise Unsupported(f"a vector has more than {MAX_LANES_REPLAYED:,} lanes")
    watch = claim.explain is not None
    failure = run_once(claim.name, claim.function, arguments, watch_stores=watch, strict=strict, max_steps=max_steps)
    if failure is None:
        return None
    where = [frame.location for frame in failure.frames]
    stack = [call for call in where[1:] if call.function != "<genexpr>"]
    example = Counterexample(inputs, message_of(failure), where[0] if where else None, replayed=True, stack=stack)
    if claim.explain:
        try:
            explanation = claim.explain(failure)
        except Exception as error:
            example.notes.append(f"the claim's explanation raised {error!r}")
        else:
            example.shown, example.diagrams, example.notes = explanation.shown, explanation.diagrams, explanation.notes
            example.message = explanation.message or example.message
            example.files = {".ll": explanation.lit} if explanation.lit else {}
            if explanation.location:
                example.location, example.stack = explanation.location, []
    elif isinstance(failure.error, AssertionError):
        _diagnose(failure.error, example)
    return example


def replay_apart(
    claim: Claim[Any], inputs: dict[str, Any], *, isolated: bool, max_steps: int = MAX_STEPS
) -> Counterexample | None:
    """`isolated` keeps what the replay does to the module's objects from the claims that this process checks next."""
    run = partial(replay, claim, inputs, max_steps=max_steps)
    (example,) = in_workers(lambda _: run(), 1, Settings(jobs=1)) if isolated else [run()]
    if isinstance(example, Lost):
        raise Unsupported(example.reason)
    return example


def confirm_in_python(result: Result, claim: Claim[Any], *, isolated: bool = False) -> Result:
    """Judges a refuted result by a replay, which also explains it."""
    found = result.counterexample
    assert found

    def fails() -> bool:
        example = replay_apart(claim, found.inputs, isolated=isolated)
        if example:
            result.counterexample = replace(example, minimal=found.minimal)
        return example is not None

    return confirm(result, fails)


def _diagnose(error: AssertionError, example: Counterexample) -> None:
    def add_details() -> None:
        for detail in FailedAssert(error).details():
            if isinstance(detail, str):
                example.notes.append(f"  {detail}")
            else:
                example.diagrams.append(detail)

    with contextlib.suppress(Unsupported):
        run_once("", add_details, {})  # for its step limit, and since a second evaluation may fail


def replay_saved(saved: Counterexample, folder: Path) -> Counterexample | None:
    behaviour, file, name = (saved.origin.get(key) for key in ("behaviour", "file", "claim"))
    if not isinstance(name, str) or not isinstance(behaviour or file, str):
        raise InputError("it does not say which claim it refutes")
    beside = folder / str(file)  # a file that was moved alone still works from where it was made
    source = load(behaviour or str(beside if beside.exists() else saved.origin.get("as_given", beside)))
    claims = {claim.name: claim for claim in behaviours.members(source.module, Claim)}
    if name not in claims:
        raise behaviours.no_such(f"claim in {source.name}", name, claims)
    with source.active():
        return replay(claims[name], saved.inputs, strict=True)


def run_once(
    name: str,
    function: Any,
    arguments: dict[str, Any],
    *,
    watch_stores: bool = False,
    strict: bool = False,
    max_steps: int = MAX_STEPS,
) -> Failure | None:
    inputs = copy.deepcopy(arguments)
    stores: dict[tuple[int, int], tuple[object, list[Frame]]] = {}

    def note(vector: lanes.Lanes[Any], position: int) -> None:
        calls = list(traceback.walk_stack(sys._getframe()))
        inside = next(n for n, (frame, _) in enumerate(calls) if frame.f_code is run_once.__code__)
        stores[id(vector), position] = vector, _frames(calls[:inside])  # holding the vector keeps its id its own

    bound = inspect.BoundArguments(inspect.signature(function), arguments)
    listening = lanes.on_store.set(note if watch_stores else None)
    try:
        with Steps(max_steps):
            function(*bound.args, **bound.kwargs)
    except (OutsideDomain, RuleBroken) as stop:
        if strict and isinstance(stop, OutsideDomain):
            raise
        return None
    except (TooLong, RecursionError):
        raise Unsupported(f"the run is too long or too deep (the limit is {max_steps:,} lines)") from None
    except (Exception, SystemExit) as error:
        frames = _frames(reversed(list(traceback.walk_tb(error.__traceback__))))
        failed = error if isinstance(error, Exception) else RuntimeError("the claim exits")
        return Failure(name, inputs, failed, frames, lambda vector, i: stores.get((id(vector), int(i)), (0, []))[1])
    finally:
        lanes.on_store.reset(listening)
    return None


def message_of(failure: Failure) -> str:
    error = failure.error
    if not isinstance(error, AssertionError):
        expected = isinstance(error, ArithmeticError | IndexError) and str(error)
        return expected or f"{type(error).__name__}: {error}".removesuffix(": ")
    return str(error) if error.args else FailedAssert(error).message()


def _column(frame: FrameType, line: int) -> int:
    text = linecache.getline(frame.f_code.co_filename, line)
    return len(text) - len(text.lstrip()) + 1


def _frames(calls: Iterable[tuple[FrameType, int]]) -> list[Frame]:
    return [
        Frame(
            Location(shown_path(frame.f_code.co_filename), line, frame.f_code.co_name, _column(frame, line)),
            linecache.getline(frame.f_code.co_filename, line).strip(),
            dict(frame.f_locals),
        )
        for frame, line in calls
        if not is_ours(frame)
        # Python 3.12 gives these no frame, and results should not depend on the version.
        and frame.f_code.co_name not in ("<listcomp>", "<dictcomp>", "<setcomp>")
    ]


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
    elif isinstance(value, Float):
        text = cell_text(to_json(value))
    else:  # the default form of an object holds its address, which differs from run to run
        text = f"a {type(value).__name__}" if " at 0x" in repr(value) else str(to_json(value))
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}..."


def _side_by_side(sides: dict[str, Lanes[Any]], *, by_refinement: bool) -> Grid:
    """The lanes around the first that differs."""
    got, wanted = sides.values()

    def differs(i: int) -> bool:
        return i >= min(len(got), len(wanted)) or not (
            refines(got[i], wanted[i]) if by_refinement else [got[i]] == [wanted[i]]
        )

    count = max(len(got), len(wanted))
    first = next(filter(differs, range(count)), 0) // _LANES_DRAWN * _LANES_DRAWN
    shown = range(first, min(first + _LANES_DRAWN, count))
    rows = [[text, *[_text(v[i]) if i < len(v) else "" for i in shown]] for text, v in sides.items()]
    return Grid(["lane", *map(str, shown)], rows, wrong={(0, i - first + 1) for i in shown if differs(i)})
