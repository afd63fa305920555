"""What a behaviour can add to `laneproof audit`: suites, in its `suites` module."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Sample:
    """IR text that defines one global or function, and declares what that needs."""

    name: str
    """Says which sample it is on every run, since baselines list it."""
    ir: str
    facts: Any = None
    """The suite's own description of it, for `Suite.diagnose`."""
    smaller: Callable[[], Iterable[Sample]] = tuple
    """Simpler samples to try if this one fails, the boldest first."""
    cpu: str = ""
    """The processor that it is compiled for unless `--mcpu` names one; empty for the default."""


@dataclass(frozen=True)
class Symptom:
    """How a sample, made as small as it can be, fails."""

    sample: Sample
    llvm: int | None
    """The compiler's major version, if it tells."""
    kind: str
    """crash, value, size, bounds, alignment, space, linkage, ordering or syntax."""
    message: str
    ptx: str

    @property
    def output(self) -> str:
        """What the compiler printed for it."""
        return self.ptx


@dataclass(frozen=True)
class Suite:
    """Generated inputs for `laneproof audit NAME`."""

    name: str
    domain: str
    samples: Callable[[int], Iterable[Sample]]
    """Given the seed. The smallest come first, and there may be no end to them."""
    diagnose: Callable[[Symptom], str | None] = lambda symptom: None
    """The name of the known defect behind a failure."""
    count: int | None = None
    """How many samples to take if `--count` is not given; None for all."""
