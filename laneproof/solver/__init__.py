"""Decides satisfiability. Importing this package loads z3."""

from laneproof.solver.solver import Answer, Session, Solver, Status

__all__ = ["Answer", "Session", "Solver", "Status"]
