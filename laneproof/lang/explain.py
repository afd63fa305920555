"""How a behaviour says more about a counterexample than the failing line does."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ParamSpec

from laneproof.lang.claims import Claim
from laneproof.lang.lanes import Lanes
from laneproof.support.results import Grid, Location

P = ParamSpec("P")


@dataclass(frozen=True)
class Frame:
    """A call in progress during replay."""

    location: Location
    source: str
    """The text of the line that it was running."""
    locals: dict[str, Any]


@dataclass(frozen=True)
class Failure:
    """A claim that failed when it was replayed."""

    name: str
    inputs: dict[str, Any]
    """The claim's arguments, as they were before it ran."""
    error: Exception
    frames: list[Frame]
    """The calls in progress when it failed, innermost first."""
    written_at: Callable[[Lanes[Any], int], list[Frame]]
    """The calls in progress when a lane was last stored or appended, innermost first; none if it never was."""

    def local(self, name: str, default: Any = None) -> Any:
        """A variable of the innermost call that has one of this name."""
        return next((frame.locals[name] for frame in self.frames if name in frame.locals), default)


@dataclass
class Explanation:
    shown: str = ""
    """The input in the notation of its field, such as LLVM IR's."""
    message: str = ""
    """What went wrong, if it says more than the failed check's own message."""
    diagrams: list[Grid] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    lit: str = ""
    """A whole lit test whose CHECK lines hold the right answer."""
    location: Location | None = None
    """The line to blame, in place of the failed check and the calls that led to it."""


def explained_by(explain: Callable[[Failure], Explanation]) -> Callable[[Claim[P]], Claim[P]]:
    """Goes above `@claim`. `explain` is called with the replayed failure."""

    def attach(claim: Claim[P]) -> Claim[P]:
        claim.explain = explain
        return claim

    return attach


def index_difference(wanted: str, got: str) -> str:
    """The simplified difference between two index expressions, written with + - * // % and names."""
    import ast

    import sympy

    # Declaring every name keeps sympy from reading I, N or E as its own.
    trees = ast.parse(f"({wanted}), ({got})")
    names = {node.id: sympy.Symbol(node.id, integer=True) for node in ast.walk(trees) if isinstance(node, ast.Name)}
    return str(sympy.factor(sympy.parse_expr(f"({wanted}) - ({got})", names)))
