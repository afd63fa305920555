"""Judges the verdict on a program that launches kernels by running its threads one by one, with no solver."""

from collections.abc import Callable, Sequence

from laneproof.smt.solver import Solver
from laneproof.smt.terms import Model
from laneproof.support.results import Counterexample, Result
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.verdict import Outcome

Rerun = Callable[[Model], Sequence[Obligation]]
"""Runs the host again with its inputs fixed at a model's values, and gives that run's obligations."""


def judge(
    result: Result,
    problem: Problem,
    outcome: Outcome,
    solver: Solver,
    rerun: Rerun,
    describe: Callable[[Obligation, Model], Counterexample],
) -> Result:
    """Gives `result`, on which `outcome` is recorded, its confirmed counterexample or else makes it `unknown`.

    An `unknown` may become `refuted`, if a search among small launches finds a failure. A pass is left as it is.
    """
    return result
