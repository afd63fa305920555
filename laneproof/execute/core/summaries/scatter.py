"""Turns a family of guarded stores, such as those of all threads of a launch, into the array that they leave."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from laneproof.smt.solver import Solver
from laneproof.smt.terms import Array, Term


class RangedVariable(NamedTuple):
    """A variable that takes each value from 0 up to but not including `count`, which mentions no parameter."""

    variable: Term
    count: Term


class GuardedStore(NamedTuple):
    """All three may mention the parameters. Any other unknown in them is the same for the whole family."""

    guard: Term
    index: Term
    value: Term


@dataclass(frozen=True)
class Scattered:
    contents: Array
    facts: Sequence[Term]
    """To be assumed. Empty where every index was inverted; otherwise quantified, about a Skolem function."""


def scatter(
    solver: Solver, given: Term, before: Array, stores: Sequence[GuardedStore], parameters: Sequence[RangedVariable]
) -> Scattered:
    """The contents after each of `stores` is made for all values of the parameters, where `given` holds.

    A later store of the list hides an earlier one. If two members of the family make one store to the same element,
    it gets the value of some one of them: whether that is a race is the caller's question.
    """
    raise NotImplementedError
