"""The executor evaluates operands in clang's order. Another compiler may choose another."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from laneproof.smt.solver import Solver
from laneproof.smt.terms import Term, or_
from laneproof.support.results import Narrowing, NarrowingKind


def order_narrowings(
    clashes: Mapping[str, Iterable[Term]], facts: Sequence[Term], solver: Solver
) -> Iterator[Narrowing]:
    """One for each object over which unordered operands may clash, given `facts`."""
    for name, inputs in clashes.items():
        if not solver.check([*facts, or_(*inputs)]).unsat:
            yield Narrowing(NarrowingKind.ORDER, f"operands that change and use {name} are evaluated in clang's order")
