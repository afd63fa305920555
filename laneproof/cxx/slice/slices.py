"""What the slicer finds in one version of one function."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import FALSE, TRUE, CType, Expr
from laneproof.support.results import Narrowing


@dataclass(frozen=True)
class Fact:
    """Something that holds where an expression is evaluated."""

    holds: Expr
    text: str = field(compare=False)
    kind: str = field(default="branch", compare=False)
    """branch, assert, counter (its range), earlier (the pass before this one ran) or given."""


Guard = tuple[Fact, ...]


@dataclass
class SafetyCheck:
    """An operation, an index or an assert that may fail."""

    kind: str
    """operation, index (below `bound`) or assert."""
    value: Expr
    guard: Guard
    line: int
    text: str
    bound: Expr | None = None
    inside: str = ""
    """The callee, with its line, if that is where it lies. `line` is then the call's."""
    expanded: bool = False
    """It lies in a macro's text."""
    within: Expr = TRUE
    """The way to it inside the callee."""


@dataclass(eq=False)
class UseSite:
    """An integer expression at a place where its value is used."""

    kind: str
    """assignment, condition, switch, loop, assert, return, result, call, argument, index, element or definition."""
    target: str
    text: str
    lines: range
    node: Node
    value: Expr = FALSE
    guard: Guard = ()
    declared: CType | None = None
    """The type of the variable that it initialises."""
    reads: list[Expr] = field(default_factory=list)
    """The values of the locals that it names: they were computed even if it does not use them."""
    effects: dict[str, tuple[Expr, Expr]] = field(default_factory=dict)
    """What it changes, with the values before and after."""
    calls: list[tuple[str, Expr]] = field(default_factory=list)
    """The callees that are not followed, each with the condition under which it runs."""
    checks: list[SafetyCheck] = field(default_factory=list)
    understood: bool = True
    """False after text that did not parse."""


@dataclass(eq=False)
class CountedLoop:
    """A loop with a counter."""

    identity: Hashable
    passes: Expr
    """The input that counts its passes from 0."""
    counter: Expr
    start: Expr
    step: Expr
    condition: Expr
    guard: Guard
    line: int
    name: str
    outer: "CountedLoop | None" = None
    left_early: bool = False
    """Its body may end it."""


@dataclass(eq=False)
class CallSite:
    name: str
    arguments: list[Expr]
    texts: list[str]
    parameters: list[str]
    guard: Guard
    lines: range
    loops: list[CountedLoop]
    body: str = ""
    """The callee's, if it is in view."""


@dataclass(eq=False)
class LocalVariable:
    name: str
    type: CType
    fixed: bool = False
    copy: bool = True
    """Not a reference."""
    origin: Node | None = None
    """Its initialiser."""
    counter: bool = False
    assigned: bool = False
    """Something after its declaration assigns to it."""
    destructs: bool = False
    """Code that is not followed may run at the end of its block."""


@dataclass
class Slice:
    sites: list[UseSite] = field(default_factory=list)
    loops: list[CountedLoop] = field(default_factory=list)
    calls: list[CallSite] = field(default_factory=list)
    unfollowed: list[tuple[str, Expr]] = field(default_factory=list)
    """As a site's `calls`, for the whole function."""
    indexings: list[CallSite] = field(default_factory=list)
    names: dict[Hashable, tuple[str, int]] = field(default_factory=dict)
    """The source text and line of each input, by its key."""
    inner_names: dict[Hashable, tuple[str, int]] = field(default_factory=dict)
    """Of the inputs that only a callee names."""
    locals: set[str] = field(default_factory=set)
    """The names of those that it reads."""
    uses: dict[str, list[CType | None]] = field(default_factory=dict)
    """For each name whose type is guessed, the types of the variables that it initialises (None for `auto`)."""
    result: UseSite | None = None
    """All that it returns, if it has no loop and no effect."""
    defaults: dict[Narrowing, None] = field(default_factory=dict)
    """For each macro that it uses and that has only a default: that nothing overrides it."""
    provable: bool = True
    """False if a macro or an #if may give its text another meaning than the one that was sliced."""
    outside: bool = False
    """It names something that no file in view defines, so the function cannot run whole."""

    def times_called(self, callee: str) -> Expr:
        count = x.constant(0)
        for name, happens in self.unfollowed:
            if name == callee:
                count = x.binary("+", count, happens)
        return count

    @property
    def full_counts(self) -> set[Expr]:
        """The passes of the loops that only their conditions end."""
        return {loop.passes for loop in self.loops if not loop.left_early}
