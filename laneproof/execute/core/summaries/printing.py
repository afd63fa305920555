"""A summary as an invariant in the source's terms."""

from collections.abc import Mapping

from laneproof.execute.core.summaries.loop import LoopSummary
from laneproof.smt.terms import FunctionSymbol, Term


def describe(summary: LoopSummary, names: Mapping[Term | FunctionSymbol, str], *, python: bool = False) -> list[str]:
    """One clause a line. `names` has the source's names for values that the loop does not change: any terms."""
    return []
