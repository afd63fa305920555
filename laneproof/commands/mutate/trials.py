"""Runs the original or a mutant in CPython, under a limit, since a mutant may never end."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from enum import Enum
from types import CodeType, FrameType
from typing import Any

from laneproof.lang.claims import OutsideDomain, RuleBroken
from laneproof.lang.lanes import Lanes, Undefined
from laneproof.lang.words import Word
from laneproof.python.steps import Steps, TooLong

MAX_STEPS = 2_000_000


@dataclass
class Observation:
    value: Any = None
    failure: str = ""
    outside: bool = False
    """The input broke an assumption, or a rule outside a table."""
    steps: int = 0
    lines: frozenset[tuple[str, int]] = frozenset()
    calls: list[tuple[str, str, str]] = field(default_factory=list)
    """For each outermost call of a watched function: the call, its result, and its arguments afterwards."""

    @property
    def step_limit(self) -> int:
        """The steps after which a mutant is taken to never end, if this is the original's trial."""
        return 1000 + 20 * self.steps


def run(call: Callable[[], Any], max_steps: int = MAX_STEPS, watched: Collection[CodeType] = ()) -> Observation:
    trial, lines = Observation(), set()
    outermost: tuple[FrameType, dict[str, Any], str] | None = None

    def watch(frame: FrameType, event: str, result: Any) -> None:
        nonlocal outermost
        lines.add((frame.f_code.co_filename, frame.f_lineno))
        if watched and event == "call" and outermost is None and frame.f_code in watched:
            arguments = {name: frame.f_locals[name] for name in inspect.getargvalues(frame).args}
            outermost = frame, arguments, f"{frame.f_code.co_name}({', '.join(map(spelled, arguments.values()))})"
        elif event == "return" and outermost and outermost[0] is frame:
            trial.calls.append((outermost[2], spelled(result), ", ".join(map(spelled, outermost[1].values()))))
            outermost = None

    steps = Steps(max_steps, watch)
    try:
        with steps:
            trial.value = call()
    except (OutsideDomain, RuleBroken):
        trial.outside = True
    except (TooLong, RecursionError):
        trial.failure = "it does not end"
    except Exception as error:
        trial.failure = type(error).__name__
    trial.lines, trial.steps = frozenset(lines), steps.taken
    return trial


def spelled(value: Any) -> str:
    """A value's content, without its word types or its address."""
    if isinstance(value, Enum):
        return value.value if isinstance(value, Undefined) else value.name
    if isinstance(value, dict):
        return f"{{{', '.join(f'{spelled(key)}: {spelled(item)}' for key, item in value.items())}}}"
    if isinstance(value, Lanes | list | tuple):
        return ("<%s>" if isinstance(value, Lanes) else "[%s]") % ", ".join(map(spelled, value))
    if callable(value) and hasattr(value, "__qualname__"):
        return str(value.__qualname__)
    if hasattr(value, "__dict__"):
        return f"{type(value).__name__}{spelled(vars(value))}"
    return str(value) if isinstance(value, Word) else repr(value)
