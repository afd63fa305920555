"""What a front end hands to the engine."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from laneproof.results import Location
from laneproof.terms import Model, Term

Order = Callable[[Callable[[], Model]], Iterable[Sequence[Term]]]
"""What "smallest" means: stages of keys (unsigned, or integers that are never negative), compared left to right.

It is given a function that returns the best model so far. Written as a generator, it can therefore give a vector's
length in one stage and that many lanes in the next.
"""


@dataclass(frozen=True)
class Obligation:
    violated: Term
    """True on the inputs that reach this check and fail it."""
    message: str
    location: Location | None = None
    conclusive: bool = True
    """False where a violation shows no bug, only the end of what is modelled: the verdict is then `unknown`."""
    stack: tuple[Location, ...] = ()
    detail: Any = None
    """The front end's own data, for explaining a failure."""


@dataclass
class Problem:
    obligations: list[Obligation]
    """In program order: a counterexample is blamed on the first that it violates."""
    reached: Term
    """True on the inputs for which something is checked. If there are none, a pass is `vacuous`."""
    assumptions: list[Term] = field(default_factory=list)
    order: Order = lambda best: ()
    bounded: bool = False
    """The assumptions or guards hold a size limit that only eases the proof."""
