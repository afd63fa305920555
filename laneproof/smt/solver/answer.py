"""What a query comes to."""

from enum import Enum
from typing import NamedTuple

from laneproof.smt.terms import Model


class Status(Enum):
    SAT = "sat"
    UNSAT = "unsat"
    UNKNOWN = "unknown"


class Answer(NamedTuple):
    status: Status
    model: Model | None = None
    """With SAT, values checked by evaluation. With UNKNOWN, sometimes a candidate that could not be checked."""
    reason: str = ""

    @property
    def sat(self) -> bool:
        return self.status is Status.SAT

    @property
    def unsat(self) -> bool:
        return self.status is Status.UNSAT


UNSAT = Answer(Status.UNSAT)
UNDECIDED = Answer(Status.UNKNOWN, reason="the budget ran out")
