"""Decides satisfiability. z3 is loaded when a query first needs it."""

from laneproof.solver.answer import Answer, Status
from laneproof.solver.solver import Session, Solver

__all__ = ["Answer", "Session", "Solver", "Status"]
