"""What a front end says of a loop, and what it gets back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from laneproof.smt.terms import Array, FunctionSymbol, Term


@dataclass(frozen=True)
class CarriedScalar:
    """A Boolean, integer or bit-vector that a pass may change: a variable, a pointer's offset, a vector's length."""

    name: str
    """As the source has it."""
    variable: Term
    """Its value at the head of the pass: a fresh variable, with no range but one that always holds."""
    first: Term
    next: Term
    """At the head of the next pass. It matters only where the loop `continues`."""


@dataclass(frozen=True)
class CarriedArray:
    name: str
    symbol: FunctionSymbol
    """Its contents at the head of the pass: a fresh function of one index."""
    first: Array
    next: Array
    """Choices (`ite`) between stored values and `symbol` at the same index, from which the stores are read off."""


@dataclass(frozen=True)
class LoopPass:
    """One pass from an arbitrary state."""

    entry: Term
    """What is known on reaching the loop: the path condition and the assumptions."""
    continues: Term
    """True if the pass comes back to the head. Include that it fails no check: that rules out overflow, for one."""
    scalars: Sequence[CarriedScalar]
    arrays: Sequence[CarriedArray] = ()
    locals: Collection[Term | FunctionSymbol] = ()
    """Every unknown that the pass itself made, and that may differ from pass to pass: an undefined value, the result
    of an opaque call. Leaving one out is unsound. Those of inner summaries by the same `Summariser` are known."""


@dataclass(frozen=True)
class LoopState:
    scalars: Mapping[Term, Term]
    """By `CarriedScalar.variable`."""
    arrays: Mapping[FunctionSymbol, Array]
    """By `CarriedArray.symbol`."""


@dataclass(frozen=True)
class LoopSummary:
    """The head of an arbitrary pass. Given the loop's `entry`, the loop ends, and each head that it reaches is one."""

    loop: LoopPass
    passes: Term
    """The number of passes made so far: a fresh unknown."""
    state: LoopState
    facts: Sequence[Term]
    """What holds of `passes` and of the other new unknowns. Some are `quantified`, such as "no earlier pass left the
    loop": obligations need those, but a test of whether a path is worth following may leave them out."""
    limit: Term | None
    """A closed form that `passes` never exceeds. For a counted loop it is the trip count."""
    inexact: Sequence[str]
    """The variables of which less is said than is true."""
    symbols: Collection[Term | FunctionSymbol]
    """The new unknowns."""
    invariants: Sequence[Term] = ()
    """The guesses that proved inductive, in the loop's own variables and `passes`, for `describe`."""
    unsolved: Sequence[str] = ()
    """The variables that have no closed form. A proof that needs more than their recurrences may fail."""

    @property
    def exact(self) -> bool:
        """Whether a model of all the facts is a real run."""
        return not self.inexact


@dataclass(frozen=True)
class NoSummary:
    variable: str | None
    """The one that defeated the search, if one did."""
    reason: str
    """A clause for people, such as "`done` was not shown to approach the loop's bound"."""
