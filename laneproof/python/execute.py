"""Runs a function on symbolic arguments: the way into the interpreter."""

import contextlib
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from laneproof.execute.core.summaries import Summariser
from laneproof.lang.claims import Invariant
from laneproof.lang.lanes import Lanes
from laneproof.python.boundary import adopt_fresh, is_frozen, to_python
from laneproof.python.calls import invoke, require_no_result
from laneproof.python.induction import attach
from laneproof.python.machine import Invoke, Machine, PathEnded, RuleCheck, SummarisedLoop
from laneproof.python.values import Ref, Value, Vector
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Model, Term
from laneproof.support.results import Location, Narrowing, NarrowingKind
from laneproof.verify.problem import Obligation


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
    assumptions: list[str]
    """The text of each `assume`."""
    narrowings: list[Narrowing]
    reads_state: bool
    """Whether some path has a mutable object that outlives the run."""
    changes_state: bool
    """Whether some path changes one, if only for a while."""
    cut: bool
    """Whether an invariant or a summary stood in for a loop."""
    summaries: list[SummarisedLoop]
    obstacles: dict[Location, str]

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
    every_order: bool = False,
    is_claim: bool = False,
    summarise: bool = False,
) -> Execution:
    """Arguments may be values of `values.py`, ordinary Python objects, or Python objects that hold such values."""
    m = Machine(solver, invoke, unroll, attach(using), frozenset(ignore_rules), on_leading_assumption, on_shape_split)
    m.tries_every_order, m.computes_ints_as_floats = every_order, is_claim
    m.summariser = Summariser(solver) if summarise else None
    value, returns = None, t.FALSE
    m.arguments = {name: adopt_fresh(m, value) for name, value in arguments.items()}
    bound = inspect.BoundArguments(inspect.signature(function), m.arguments)
    with contextlib.suppress(PathEnded):
        value = invoke(m, function, bound.args, bound.kwargs)
        returns = m.state.path.guard
        if is_claim:
            require_no_result(m, function, value)
    return Execution(
        m.obligations,
        t.or_(*m.reached),
        returns,
        value,
        m.load,
        m.rules,
        list(m.assumptions),
        [*m.narrowings, *_left_changed(m)],
        reads_state=any(not is_frozen(ref.kind) for ref in m.shared),
        changes_state=any(m.shared.values()),
        cut=m.cut,
        summaries=m.summaries,
        obstacles=m.obstacles,
    )


def _left_changed(m: Machine) -> Iterator[Narrowing]:
    """A later call would start from another state than the one that was checked."""
    for ref, place in m.shared.items():
        if place and not _is_same(m.load(ref), ref.initial):
            text = f"the {ref.kind.__name__} that {place} changes is as the import left it"
            yield Narrowing(NarrowingKind.STATE, text)


def _is_same(a: Value, b: Value) -> bool:
    if type(a) is type(b) is dict:
        return _is_same(tuple(a.items()), tuple(b.items()))
    if type(a) is type(b) is tuple:
        return len(a) == len(b) and all(map(_is_same, a, b))
    return a is b or (type(a) is type(b) is int and a == b)
