"""Runs a function on symbolic arguments: the way into the interpreter."""

import contextlib
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from laneproof import terms as t
from laneproof.engine.problem import Obligation
from laneproof.lang.claims import Invariant
from laneproof.lang.lanes import Lanes
from laneproof.python.boundary import adopt, to_python
from laneproof.python.calls import invoke
from laneproof.python.induction import attach
from laneproof.python.machine import Invoke, Machine, PathEnded, RuleCheck
from laneproof.python.values import Ref, Value
from laneproof.python.vectors import Vector
from laneproof.solver import Solver
from laneproof.terms import Model, Term


@dataclass(frozen=True)
class Execution:
    obligations: list[Obligation]
    reached: Term
    """True on the inputs that reach an `assert`."""
    returns: Term
    """True on the inputs that meet every assumption and rule and get to the end, unless they fail on the way."""
    value: Value
    """What it returns: see `values.py`. `load` gives the content of a `Ref` in it."""
    load: Callable[[Ref], Any]
    rules: list[RuleCheck]
    assumptions: dict[str, bool]
    """Each assumption's text, and whether it is a `bound`."""
    cut: bool
    """Whether an invariant stood in for a loop."""

    def concrete(self, value: Value, model: Model) -> Any:
        return to_python(value, self.load, model)


def lanes_of(values: Iterable[Value], bits: int | None = None) -> Ref:
    """A `Lanes` argument with these lanes."""
    return Ref(Lanes, Vector.of(values, bits), born=0)


def execute(
    function: Callable[..., Any],
    arguments: Mapping[str, Value],
    solver: Solver,
    *,
    using: Sequence[Invariant] = (),
    ignore_rules: Iterable[str] = (),
    unroll: int = 300,
    on_leading_assumption: Callable[[Term], None] = lambda assumption: None,
    on_shape_split: Callable[[], None] = lambda: None,
    invoke: Invoke = invoke,
) -> Execution:
    """Arguments may be values of `values.py`, ordinary Python objects, or Python objects that hold such values."""
    m = Machine(solver, invoke, unroll, attach(using), frozenset(ignore_rules), on_leading_assumption, on_shape_split)
    value, returns = None, t.FALSE
    m.arguments = {name: adopt(m, value) for name, value in arguments.items()}
    bound = inspect.BoundArguments(inspect.signature(function), m.arguments)
    with contextlib.suppress(PathEnded):
        value = invoke(m, function, bound.args, bound.kwargs)
        returns = m.state.path.guard
    return Execution(m.obligations, t.or_(*m.reached), returns, value, m.load, m.rules, m.assumptions, m.cut)
