"""What a front end hands to the table engine.

A table is a list of cases. In each, some parameters are fixed and the others are variables, and one term says which
values of those are rows. The engine lists that term's solutions, and checks the case's obligations as a claim's.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from laneproof.smt import terms as t
from laneproof.support.results import Build, Counterexample, Location, Narrowing, Result
from laneproof.support.softfloat import FORMATS, Format
from laneproof.verify.inputs import Notation
from laneproof.verify.problem import Obligation, Problem


class FloatValue(dict[str, Any]):
    """A float of a stated format, as its JSON. Two are equal if their bits are, so that -0 and NaN have rows."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((self["type"], self["bits"]))

    def __float__(self) -> float:
        return FORMATS[self["type"]].value(self["bits"])


Value = int | bool | float | FloatValue | str | None
Row = dict[str, Value]


@dataclass(frozen=True)
class FixedCell:
    """A cell with one value throughout a case."""

    value: Value
    place: int = 0
    """For a parameter: where the value stands among those listed, which orders the rows."""


@dataclass(frozen=True)
class SymbolicCell:
    """A cell that varies within a case. A parameter's term is a variable: Boolean, integer or bit-vector."""

    term: t.Term
    signed: bool = False
    labels: Mapping[int, Value] = field(default_factory=dict)
    """What to show for some numbers, such as an enumeration's names."""
    format: Format | None = None
    """If the term holds the bits of a float."""
    notation: Notation | None = None

    def rank(self, raw: int) -> int:
        """Ascends with the value. For floats that is IEEE 754's total order."""
        if self.format and raw & self.format.sign_mask:
            return ~(raw ^ self.format.sign_mask)
        return self.number(raw)

    def number(self, raw: int) -> int:
        """The number that a value of the term stands for; for a float, its bits."""
        return t.signed(raw, self.term.sort) if self.signed and self.term.sort > 0 else raw

    def raw(self, number: int) -> int:
        return number % (1 << self.term.sort) if self.term.sort > 0 else number

    def raw_of(self, value: Value) -> int:
        """The inverse of `value`."""
        if isinstance(value, FloatValue):
            return int(value["bits"])
        if self.notation and isinstance(value, str):
            return self.notation.number(value)
        return self.raw(value if isinstance(value, int) else next(n for n in self.labels if self.labels[n] == value))

    def admits(self, number: int) -> bool:
        raw, least, most = self.raw(number), self.term.lo, self.term.hi
        return self.number(raw) == number and (least is None or least <= raw) and (most is None or raw <= most)

    def value(self, raw: int) -> Value:
        number = self.number(raw)
        if self.notation and number not in self.labels:
            return self.notation.text(number)
        if self.format and number not in self.labels:
            return FloatValue(self.format.to_json(number))
        return self.labels.get(number, bool(number) if self.term.sort == t.BOOL else number)


Cell = FixedCell | SymbolicCell


@dataclass(frozen=True)
class Rule:
    name: str
    location: Location | None = None
    fires: t.Term = t.FALSE
    """True on the inputs that reach this check and break it."""


@dataclass
class TableCase:
    """A part of the domain. Cases do not overlap, and all have the same parameters."""

    parameters: dict[str, Cell]
    legal: t.Term
    """True on the rows: the inputs that meet every assumption and are accepted."""
    columns: dict[str, Cell] = field(default_factory=dict)
    """The derived columns, which matter only where `legal` holds."""
    obligations: list[Obligation] = field(default_factory=list)
    assumptions: list[t.Term] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    narrowings: list[Narrowing] = field(default_factory=list)
    widened: Callable[[], Problem] | None = None
    """That no input fails, and that the rows are the same, without some of the narrowings."""


@dataclass(frozen=True)
class Breach:
    """A rule that one input breaks."""

    rule: str
    location: Location | None = None
    numbers: Callable[[], str] = str
    """Gives the condition and the values in it."""


@dataclass(frozen=True)
class Trial:
    """What came of running the real code on one input, going on past each broken rule."""

    breaches: list[Breach]
    columns: Row | None
    """None if the run did not get to the end."""
    stopped: str = ""
    """Why it did not."""
    failed: bool = False
    """It stopped on an error, and not on an assumption or for want of time."""


@dataclass
class TableDefinition:
    name: str
    domain: str
    """The parameters' ranges, in words."""
    cases: Callable[[frozenset[str]], Iterable[TableCase]]
    """Given the names of rules to leave out. It gives the same cases, in the same order, whichever they are."""
    counterexample: Callable[[TableCase, Obligation, t.Model], Counterexample]
    """Describes an input that violates an obligation. It may raise `Unsupported`."""
    trial: Callable[[Row], Trial] | None = None
    """If the code can be run directly. Each row is then confirmed by it, and takes its derived columns from it."""
    confirm: Callable[[list[Row]], None] | None = None
    """For code that is run on all rows at once. It raises `Unsupported` if one comes out otherwise."""
    rules: Sequence[Rule] = ()
    """Rules that stand in the source, whether or not any case reaches them."""
    location: Location | None = None
    assumptions: Sequence[str] = ()
    notes: Sequence[str] = ()
    narrowings: Sequence[Narrowing] = ()
    """Those of the whole table, beside each case's own."""
    builds: Sequence[Build] = ()
    replay: Callable[[Result], Result] = lambda result: result
    """Judges a refuted result through `verify.replay.confirm`."""
