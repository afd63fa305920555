"""Decides satisfiability. Importing this package loads z3."""

from laneproof.solver.answer import Answer, Status
from laneproof.solver.solver import Session, Solver

__all__ = ["Answer", "Session", "Solver", "Status"]
