"""How a behaviour checks real C++ against its specification."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from laneproof.lang.claims import Claim
from laneproof.lang.lanes import Lanes, Undefined
from laneproof.lang.words import Word
from laneproof.support.errors import InputError

P = ParamSpec("P")
W = TypeVar("W", bound=Word)

runner: ContextVar[Callable[..., Any]] = ContextVar("runner")
"""Runs the code that is being checked, on concrete values."""


@dataclass(frozen=True, eq=False)
class Spec:
    """Claims about C++ functions that are cut out of a user's file: `laneproof check FILE --spec NAME`."""

    name: str
    harness: Path
    """C++ that follows the user's. It defines the entries that `run` calls."""
    stand_ins: Path | None = None
    """C++ that precedes the user's, in place of its project's headers."""
    assumes_stand_ins: bool = False
    """Whether those are a part of what the specification states. Otherwise a pass that uses them is `bounded`."""
    families: dict[str, list[Claim[Any]]] = field(default_factory=dict, init=False)
    """The claims about each function."""
    completions: dict[str, Claim[Any]] = field(default_factory=dict, init=False)
    """By a family's name, the claim about all that its `bound` leaves out."""

    @property
    def functions(self) -> list[str]:
        return list(self.families)

    def checks(self, function: str) -> Callable[[Claim[P]], Claim[P]]:
        """Goes above `@claim`. The claim gives a result for each file that defines `function`."""

        def attach(claim: Claim[P]) -> Claim[P]:
            self.families.setdefault(function, []).append(claim)
            return claim

        return attach

    def completes(self, family: Claim[Any]) -> Callable[[Claim[P]], Claim[P]]:
        """Goes above `@claim`. If the family passes, this claim is tried, and its proof lifts the family's `bound`."""

        def attach(claim: Claim[P]) -> Claim[P]:
            self.completions[family.name] = claim
            return claim

        return attach

    @staticmethod
    def run(entry: str, word: type[W], *arguments: object) -> Lanes[W | Undefined] | None:
        """In a claim: the lanes that the harness's `bool entry()` emits, or None if it returns false.

        An argument is a number or `Lanes`. Undefined behaviour or a failed assert fails the claim.
        """
        if runner.get(None) is None:
            raise InputError("a claim about C++ needs laneproof check FILE --spec")
        return runner.get()(entry, word, *arguments)  # type: ignore[no-any-return]
