"""Decides satisfiability. z3 is loaded when a query first needs it."""

from laneproof.smt.solver.answer import Answer, Status
from laneproof.smt.solver.solver import Session, Solver

__all__ = ["Answer", "Session", "Solver", "Status"]
