"""The slicer's state at one point of a function, and how the states of two branches join."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.slices import Fact, Guard, LocalVariable
from laneproof.support.results import Narrowing, NarrowingKind

AT_ENTRY = x.unknown("at entry")
MEMORY = ("memory",)
"""The cell for every store and every call that is expected to change something, since pointers may alias."""
CALLS = ("calls",)
"""The cell for what is not expected to change anything, but could."""
GETTERS = ("getters",)
"""The cell for what changes nothing within `PURE`."""
PURE = Narrowing(
    NarrowingKind.EFFECT, "calls, operators, constructors and destructors that are not followed have no side effects"
)
JUMP = ("jump",)
"""The cell for the last label or handler. After one, guards no longer tell which way control came."""


@dataclass(frozen=True)
class Presumed:
    """Stands among the written cells for a local that changes only outside a narrowing."""

    variable: LocalVariable
    narrowing: Narrowing


Writes = Sequence[tuple[Hashable, bool]]
"""Cells, each with whether it is surely written."""


@dataclass
class PathState:
    cells: dict[Hashable, Expr] = field(default_factory=dict)
    """Each local's value; and for each part of memory, a token for the last thing that changed it."""
    guard: Guard = ()
    live: bool = True

    def copy(self) -> "PathState":
        return PathState(dict(self.cells), self.guard, self.live)

    def assuming(self, *facts: Fact) -> "PathState":
        return PathState(dict(self.cells), self.guard + facts, self.live)


@dataclass
class Exits:
    breaks: list[PathState]
    continues: list[PathState] | None
    """None for a `switch`."""
    unseen: list[str] = field(default_factory=list)
    """The statements that may be macros which hide a `break`."""


def changed_cells(writes: Writes) -> list[Hashable]:
    """Those that may change even within every narrowing."""
    return [cell for cell, _ in writes if cell != GETTERS and not isinstance(cell, Presumed)]


def join(states: Iterable[PathState], line: int) -> PathState:
    """States that exclude each other, as one."""
    first, *others = states
    for other in others:
        if other.live:
            first = _join(first, other, line) if first.live else other
    return first


def _join(a: PathState, b: PathState, line: int) -> PathState:
    shared = next((n for n, (p, q) in enumerate(zip(a.guard, b.guard, strict=False)) if p != q), None)
    shared = min(len(a.guard), len(b.guard)) if shared is None else shared
    only_a, only_b = a.guard[shared:], b.guard[shared:]
    in_a = selector(only_a)
    if a.cells.get(JUMP) is not b.cells.get(JUMP):
        in_a = x.doubted(in_a, JUMP, *[state.cells.get(JUMP, AT_ENTRY) for state in (a, b)])
    cells = a.cells | b.cells
    for cell, value in cells.items():
        absent = value if isinstance(cell, LocalVariable) else AT_ENTRY
        cells[cell] = x.choice(in_a, a.cells.get(cell, absent), b.cells.get(cell, absent))
    reach_a, reach_b = (x.conjunction(fact.holds for fact in only) for only in (only_a, only_b))
    if x.negation(reach_a) is reach_b or x.TRUE in (reach_a, reach_b):
        return PathState(cells, a.guard[:shared])
    either = Fact(x.binary("||", reach_a, reach_b), f"control passes the branches at line {line}")
    return PathState(cells, (*a.guard[:shared], either))


def returned(returns: Sequence[tuple[PathState, Expr]], outer: int = 0) -> Expr:
    """The value of a function, from its returns. The first `outer` facts of each guard are its caller's."""
    *earlier, (_, value) = returns
    for state, result in reversed(earlier):
        value = x.choice(selector(state.guard[outer:]), result, value)
    return value


def selector(facts: Guard) -> Expr:
    """Whether control went this way. An assert steers nothing."""
    return x.conjunction(fact.holds for fact in facts if fact.kind == "branch")
