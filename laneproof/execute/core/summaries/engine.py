"""Finds a loop's summary."""

from laneproof.execute.core.summaries.loop import LoopPass, LoopSummary, NoSummary
from laneproof.smt.solver import Solver


class Summariser:
    """Summarises the loops of one result. Programs that are compared must share one, or their unknowns would clash."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver

    def summarise(self, loop: LoopPass) -> LoopSummary | NoSummary:
        return NoSummary(None, "no summary was found")
