"""Runs a claim in CPython on one input. No solver and no interpreter of ours is involved."""

import contextlib
import copy
import inspect
import linecache
import sys
import traceback
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

from laneproof.lang import lanes
from laneproof.lang.claims import Claim, OutsideDomain, RuleBroken
from laneproof.lang.explain import Failure, Frame
from laneproof.python.cases import MAX_LANES_SHOWN, parameters_of
from laneproof.python.diagnosis import FailedAssert
from laneproof.python.inputs import arguments_from
from laneproof.python.loader import load
from laneproof.python.steps import MAX_STEPS, Steps, TooLong, is_ours
from laneproof.support import behaviours
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import shown_path
from laneproof.support.results import Counterexample, Location, Result
from laneproof.support.settings import Settings
from laneproof.verify.replay import confirm
from laneproof.verify.workers import Lost, in_workers


def replay(claim: Claim[Any], inputs: dict[str, Any], *, strict: bool = False) -> Counterexample | None:
    """The failure on these inputs, or None if there is none. Raises `Unsupported` if the claim cannot be run.

    With `strict`, an input that breaks an assumption raises `OutsideDomain`.
    """
    if sys.flags.optimize:
        raise Unsupported("python -O has removed the asserts")
    arguments = arguments_from(parameters_of(claim.function), inputs)
    if arguments is None:
        raise Unsupported(f"a vector has more than {MAX_LANES_SHOWN:,} lanes")
    failure = run_once(claim.name, claim.function, arguments, watch_stores=claim.explain is not None, strict=strict)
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


def confirm_in_python(result: Result, claim: Claim[Any], *, isolated: bool = False) -> Result:
    """Judges a refuted result by a replay, which also explains it.

    `isolated` keeps what the replay does to the module's objects from the claims that this process checks next.
    """
    found = result.counterexample
    assert found

    def fails() -> bool:
        run = partial(replay, claim, found.inputs)
        (example,) = in_workers(lambda _: run(), 1, Settings(jobs=1)) if isolated else [run()]
        if isinstance(example, Lost):
            raise Unsupported(example.reason)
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
    name: str, function: Any, arguments: dict[str, Any], *, watch_stores: bool = False, strict: bool = False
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
        with Steps():
            function(*bound.args, **bound.kwargs)
    except (OutsideDomain, RuleBroken) as stop:
        if strict and isinstance(stop, OutsideDomain):
            raise
        return None
    except (TooLong, RecursionError):
        raise Unsupported(f"the run is too long or too deep (the limit is {MAX_STEPS:,} lines)") from None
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


def _frames(calls: Iterable[tuple[FrameType, int]]) -> list[Frame]:
    return [
        Frame(
            Location(shown_path(frame.f_code.co_filename), line, frame.f_code.co_name),
            linecache.getline(frame.f_code.co_filename, line).strip(),
            dict(frame.f_locals),
        )
        for frame, line in calls
        if not is_ours(frame)
        # Python 3.12 gives these no frame, and results should not depend on the version.
        and frame.f_code.co_name not in ("<listcomp>", "<dictcomp>", "<setcomp>")
    ]
