"""A limit on a run in CPython, since a model or a mutant may never end."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

MAX_STEPS = 20_000_000
_OURS = f"{Path(__file__).parents[1]}{os.sep}"


class TooLong(BaseException):
    """The run is past its limit. A model's own `except Exception` does not catch this."""


def is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_OURS)


@contextmanager
def uncounted() -> Iterator[None]:
    """For a long stretch of our own code, which runs several times slower under any trace function."""
    outer = sys.gettrace()
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(outer)


@dataclass
class Steps:
    """Within `with`, counts the calls, lines and returns of all code but laneproof's own."""

    limit: int = MAX_STEPS
    watch: Callable[[FrameType, str, Any], None] | None = None
    """Told of each, as by `sys.settrace`."""
    taken: int = 0

    def __enter__(self) -> None:
        self._outer = sys.gettrace()
        sys.settrace(self._enter)

    def __exit__(self, *_: object) -> None:
        sys.settrace(self._outer)

    def _enter(self, frame: FrameType, event: str, result: Any) -> Any:
        return None if frame.f_code.co_filename.startswith(_OURS) else self._step(frame, event, result)

    def _step(self, frame: FrameType, event: str, result: Any) -> Any:
        self.taken += 1
        if self.taken > self.limit:
            raise TooLong("the run does not end")
        if self.watch:
            self.watch(frame, event, result)
        return self._step
