"""What every front end produces and every report reads: plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any


class Verdict(StrEnum):
    PROVED = "proved"  # holds on the whole domain
    BOUNDED = "bounded"  # holds within a limit; the real domain is larger
    REFUTED = "refuted"  # fails; a counterexample follows
    UNKNOWN = "unknown"  # a budget ran out, or a construct is not supported
    VACUOUS = "vacuous"  # nothing was checked

    @property
    def passed(self) -> bool:
        return self in (Verdict.PROVED, Verdict.BOUNDED)


class NarrowingKind(StrEnum):
    """The ways in which we check fewer inputs or programs than the user has."""

    SIZE = "size"  # lengths, widths or values up to a bound
    ALIASING = "aliasing"  # pointers and references name different objects
    POINTEE = "pointee"  # what a pointer points to, or that it is not null
    ENUMERATORS = "enumerators"  # an enum holds a named value
    STATE = "state"  # a global or static is at its initial value
    DYNAMIC_TYPE = "dynamic-type"  # no override is called
    GUESSED_TYPE = "guessed-type"  # a type or a declaration that is not in view
    STAND_IN = "stand-in"  # other code runs in place of the user's
    UNDEF = "undef"  # no input is undef
    ATTRIBUTE = "attribute"  # an attribute that is not checked is true
    CONFIGURATION = "configuration"  # one of several builds, targets or branches of an #if
    ORDER = "order"  # one of the orders that the language allows
    FLOAT = "float"  # one of the floating-point results that the language allows
    EFFECT = "effect"  # some of what the code does is not compared


@dataclass(frozen=True)
class Narrowing:
    """A limit of our own making. A pass that rests on one is `bounded`."""

    kind: NarrowingKind
    text: str
    """What is taken for granted, as a statement: "`lo` and `hi` are different objects"."""


@dataclass(frozen=True)
class Build:
    """How C or C++ was compiled."""

    entry: str = ""
    """The entry of a compilation database that gave the flags, if one did."""
    variant: str = ""
    """Which of its compilations, such as `host` or `sm_80`."""
    clang: str = ""
    target: str = ""


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    function: str = ""
    column: int = field(default=1, compare=False)

    @property
    def for_editors(self) -> str:
        return f"{self}:{self.column}"

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass
class Grid:
    """A diagram or a table. `wrong` holds the (row, column) of each cell to mark."""

    columns: list[str]
    rows: list[list[Any]]
    title: str = ""
    wrong: set[tuple[int, int]] = field(default_factory=set)


@dataclass
class Counterexample:
    inputs: dict[str, Any]
    """JSON values, by parameter."""
    message: str
    location: Location | None = None
    replayed: bool = False
    not_replayed_because: str = ""
    minimal: bool = True
    """False if the budget ran out before the input was shown to be the smallest."""
    shown: str = ""
    """The input as a person would write it. If empty, reports spell out `inputs`."""
    stack: list[Location] = field(default_factory=list)
    """The calls that led to `location`, innermost first."""
    diagrams: list[Grid] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """What `--save` writes beside the JSON file, by suffix: a lit test, a C++ reproducer."""
    saved_as: str = ""
    """Where `--save` put them, without the suffix."""
    origin: dict[str, Any] = field(default_factory=dict)
    """What `laneproof replay` needs to run it again. "front_end" names the part that can.

    A `Path` among the values is saved relative to the JSON file.
    """
    excerpt: dict[int, str] = field(default_factory=dict)
    """The source around `location`, by line number."""


@dataclass
class Result:
    name: str
    verdict: Verdict
    expected: Verdict = Verdict.PROVED
    domain: str = ""
    counterexample: Counterexample | None = None
    reason: str = ""
    """For `unknown` and `vacuous`: why, and what to try next."""
    assumptions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    group: str = ""
    """The behaviour, file or suite that it belongs to."""
    location: Location | None = None
    kind: str = ""
    advisory: bool = False
    seconds: float = 0.0
    narrowings: list[Narrowing] = field(default_factory=list)
    """For `bounded`: the limits that the pass rests on. `assumptions` has what the user or language states."""
    outside: Counterexample | None = None
    """For `bounded`: an input beyond those limits that fails, if one was found."""
    builds: list[Build] = field(default_factory=list)
    """For a pass, each build that was checked; otherwise the one that has this verdict."""

    @property
    def exit_status(self) -> int:
        if self.advisory:
            return 0
        if self.verdict in (Verdict.UNKNOWN, Verdict.VACUOUS):
            return 3
        return int((self.verdict is Verdict.REFUTED) != (self.expected is Verdict.REFUTED))


@dataclass
class Report:
    """All that one command has to say."""

    results: list[Result]
    title: str = ""
    tables: list[Grid] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)
    """Further top-level fields of the JSON form."""
    files: dict[Path, str] = field(default_factory=dict)
    """What the command was asked to write."""
    unlisted: list[Result] = field(default_factory=list)
    """Results that would crowd a page. They count like the others, and only JSON lists them."""

    @property
    def all_results(self) -> list[Result]:
        return [*self.results, *self.unlisted]

    @property
    def distinct_results(self) -> list[Result]:
        """With each unlisted result that counts, unless it repeats another's failure and so has no test of its own."""
        counting = [result for result in self.unlisted if result.exit_status]
        return [*self.results, *[each for each in counting if not each.counterexample or each.counterexample.files]]

    @property
    def exit_status(self) -> int:
        statuses = {result.exit_status for result in self.all_results}
        return 1 if 1 in statuses else max(statuses, default=0)
