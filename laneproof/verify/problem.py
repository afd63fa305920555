"""What a front end hands to the engine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from laneproof.smt.terms import Model, Term
from laneproof.support.results import Counterexample, Location, Narrowing

Order = Callable[[Callable[[], Model]], Iterable[Sequence[Term]]]
"""What "smallest" means: stages of keys (unsigned, or integers that are never negative), compared left to right.

It is given a function that returns the best model so far. Written as a generator, it can therefore give a vector's
length in one stage and that many lanes in the next.
"""


class FailureKind(Enum):
    """What logic may know of a failure. Its message is for people alone."""

    ASSERTION = auto()  # the user's, or a library's precondition
    UNDEFINED = auto()  # undefined behaviour
    STOP = auto()  # the program ends on purpose: abort, a fatal error
    TRAP = auto()  # likewise, by an instruction that traps, which gives another signal
    BREAKPOINT = auto()  # likewise, by one that stops in a debugger
    POSTCONDITION = auto()
    DIFFERENCE = auto()  # between two programs that are compared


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
    kind: FailureKind = FailureKind.ASSERTION


@dataclass
class Problem:
    obligations: list[Obligation]
    """In program order: a counterexample is blamed on the first that it violates."""
    reached: Term
    """True on the inputs for which something is checked. If there are none, a pass is `vacuous`."""
    assumptions: list[Term] = field(default_factory=list)
    """Only what the user, the language or the target states."""
    order: Order = lambda best: ()
    narrowings: dict[Narrowing, Term | None] = field(default_factory=dict)
    """Our own limits. Each has a term that is true within it, if the obligations also cover the inputs beyond it."""
    widened: Callable[[], Problem] | None = None
    """Builds the same question without some of the narrowings that have no term. It may raise `Unsupported`."""
    example: Callable[[Obligation, Model], Counterexample] | None = None
    """Describes a failing input, for one that lies beyond the narrowings."""
    is_search: bool = False
    """Only a failure that is easy to find is wanted. Without one the verdict is `unknown`."""
