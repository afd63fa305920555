"""Proves a claim on the original, and notes on the way how it gets to each function of the model."""

import pickle
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from types import FunctionType
from typing import Any, NamedTuple

from laneproof.lang.claims import Claim, Table
from laneproof.python.calls import invoke
from laneproof.python.machine import Machine
from laneproof.python.prove import prove
from laneproof.python.values import Value, is_scalar, retuple, type_of
from laneproof.smt.solver import Solver
from laneproof.support.results import Result

_WORK_PER_CALL = 400  # what interpreting one call costs, in the solver's units


class ModelCall(NamedTuple):
    """A call of the model. It crosses from a worker to the process that forked it."""

    function: int
    """Its id."""
    example: bytes | None
    """Arguments and keywords of the same kinds, pickled. None if anything else bears on the call."""


Route = tuple[ModelCall, ...]
"""The calls of the model that are in progress, outermost first."""


@dataclass
class OriginalRun:
    result: Result
    routes: list[Route]
    cost: int


def run_original(claim: Claim[Any], model: Collection[FunctionType], solver: Solver) -> OriginalRun:
    log = _Log(set(map(id, model)))
    result = prove(claim, solver, invoke=log)
    return OriginalRun(result, list(log.routes), solver.work_done + _WORK_PER_CALL * log.calls)


@dataclass
class _Log:
    model: set[int]
    routes: dict[Route, None] = field(default_factory=dict)
    calls: int = 0
    route: Route = ()

    def __call__(self, m: Machine, function: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        self.calls += 1
        called, outer = id(function.function if isinstance(function, Table) else function), self.route
        if called in self.model:
            globals_changed = any(ref in m.state.heap for _, ref in m.adopted.values())
            self.route = (*outer, ModelCall(called, None if globals_changed else _pickled(args, keywords)))
            self.routes[self.route] = None
        try:
            return invoke(m, function, args, keywords)
        finally:
            self.route = outer


def _pickled(args: Sequence[Value], keywords: Mapping[str, Value]) -> bytes | None:
    try:
        return pickle.dumps(_example((tuple(args), tuple(keywords.items()))))
    except (pickle.PicklingError, AttributeError):
        return None


def _example(value: Value) -> Value:
    if is_scalar(value):
        return type_of(value)(0)
    if isinstance(value, tuple):
        return retuple(value, map(_example, value))
    if value is None or isinstance(value, str | Enum):
        return value
    raise pickle.PicklingError
