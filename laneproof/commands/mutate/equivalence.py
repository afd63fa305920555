"""Asks the solver whether a mutant ever gives the claims anything but what the original gives them.

The claim runs once. At each call that it makes of the model, the original runs on copies of the arguments and the
mutant on the arguments themselves, and both their results and what they left in the arguments must be equal.
"""

import contextlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations
from types import FunctionType
from typing import Any

from laneproof.commands.mutate.mutants import Mutant
from laneproof.commands.mutate.oracles import Oracle
from laneproof.lang.claims import Claim, Table
from laneproof.lang.floats import Float
from laneproof.lang.lanes import width_of
from laneproof.lang.words import U64
from laneproof.python.calls import invoke
from laneproof.python.carried import arbitrary, widen
from laneproof.python.cases import inputs_of
from laneproof.python.machine import Invoke, Machine, PathEnded
from laneproof.python.operators import equal
from laneproof.python.prove import ClaimSearch
from laneproof.python.values import (
    Absent,
    Choice,
    Ref,
    Value,
    Vector,
    alternatives,
    is_float,
    number,
    retuple,
    term_of,
    type_of,
)
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.support.results import Narrowing, NarrowingKind, Verdict
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.verdict import Outcome, decide, narrowed

_FEW_PASSES = 4
_BUDGETS = 2


@dataclass(frozen=True)
class EquivalenceCheck:
    outcome: Outcome
    inputs: dict[str, Any] | None
    """The smallest on which they differ."""
    called: bool
    """Whether any path came to the mutated function."""


def compare(
    mutant: Mutant, oracle: Oracle, entries: Collection[FunctionType], solver: Solver, largest: int | None
) -> EquivalenceCheck:
    """`entries` are the functions whose outermost calls are compared. `largest` limits each length and number."""
    judge = oracle.judge
    sized = [p for p in oracle.parameters if p.is_vector or (p.kind and not issubclass(p.kind, Float))]
    limits = {p.length_name if p.is_vector else p.name: (0, largest) for p in sized if largest}
    hook = _SideBySide(mutant, entries, judge if isinstance(judge, Table) else None)
    search = ClaimSearch(
        Claim(judge.function, None, None, ()),
        solver,
        invoke=within_budget(hook) if limits else hook,
        limits=limits,
        is_claim=False,
    )
    outcome = search.run()
    inputs = inputs_of(search.best.case, search.best.model) if search.best else None
    if limits:
        outcome = narrowed(outcome, [Narrowing(NarrowingKind.SIZE, f"lengths and numbers are from 0 to {largest}")])
    return EquivalenceCheck(Outcome(Verdict.REFUTED) if search.best else outcome, inputs, hook.called)


def within_budget(inner: Invoke = invoke) -> Invoke:
    """Starts no further run of a claim once a few budgets are spent. Each length may get a run of its own."""

    def call(m: Machine, function: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        if not m.calls and m.solver.work_done > _BUDGETS * m.solver.settings.budget:
            m.refuse("the budget ran out; raise --budget")
        return inner(m, function, args, keywords)

    return call


def is_equivalent_everywhere(mutant: Mutant, function: FunctionType, example: Value, solver: Solver) -> bool:
    """Whether `function` is seen to be unchanged on all arguments like `example`, but those on which it fails."""
    m = Machine(solver, invoke, _FEW_PASSES)
    args, keywords = arbitrary(widen({}, example, m.epoch), "argument", t.var)

    def call(given: Value) -> Value:
        return m.catching_rules(lambda: (invoke(m, function, given[0], dict(given[1])),))

    own: list[Obligation] = []
    with contextlib.suppress(PathEnded):
        _both(m, mutant, call, (args, keywords), own)
    sound = [t.not_(obligation.violated) for obligation in m.obligations if obligation.conclusive]
    limits = [obligation for obligation in m.obligations if not obligation.conclusive]
    problem = Problem([*own, *limits], t.TRUE, sound, narrowings=dict.fromkeys(m.narrowings))
    return decide(problem, solver, shrink=False).verdict is Verdict.PROVED


@dataclass
class _SideBySide:
    mutant: Mutant
    entries: Collection[FunctionType]
    table: Table[Any, Any] | None
    inside: bool = False
    called: bool = False
    own: list[Obligation] = field(default_factory=list)

    def __call__(self, m: Machine, function: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        if m.calls:
            return self._call(m, function, args, keywords)
        self.own = []
        try:
            return self._call(m, self.table or function, args, keywords)
        finally:  # the checks of the claim and of the original hold for as long as nothing differs
            m.obligations[:] = [*self.own, *[obligation for obligation in m.obligations if not obligation.conclusive]]

    def _call(self, m: Machine, function: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        self.called |= (function.function if isinstance(function, Table) else function) is self.mutant.function
        is_entry = isinstance(function, Table) or (isinstance(function, FunctionType) and function in self.entries)
        if self.inside or not is_entry:
            return invoke(m, function, args, keywords)
        given = tuple(args), tuple(keywords.items())
        self.inside, narrow = True, m.on_leading_assumption
        m.on_leading_assumption = lambda assumption: None  # the inputs that one side leaves out must stay in view
        try:
            return _both(m, self.mutant, lambda given: invoke(m, function, given[0], dict(given[1])), given, self.own)
        finally:
            self.inside, m.on_leading_assumption = False, narrow


def _both(m: Machine, mutant: Mutant, call: Callable[[Value], Value], given: Value, own: list[Obligation]) -> Value:
    """Makes a call with the original and with the mutant. What must hold for them to be the same goes to `own`."""
    returns, was_observing = {"original": t.FALSE, "mutant": t.FALSE}, m.observing

    def effect(side: str, arguments: Value) -> Value:
        result = call(arguments)
        returns[side] = m.state.path.guard
        return result, arguments

    def original() -> Value:
        m.observing = was_observing  # it may assume, since that is compared below
        return effect("original", _copy(m, given, {}))

    start = middle = len(m.obligations)
    try:
        wanted = m.observe(original, "a call of the model")
        middle = len(m.obligations)
        with mutant.applied():
            got = effect("mutant", given)
        if wanted is Absent.NOTHING:
            raise PathEnded
        m.require(equal(m, _contents(m, got), _contents(m, wanted)), "the mutant differs")
        m.reached.append(m.state.path.guard)
        return got[0]
    finally:
        shared = {obligation.violated for obligation in m.obligations[start:middle]}
        own += [obligation for obligation in m.obligations[middle:] if obligation.violated not in shared]
        own += [Obligation(t.and_(a, t.not_(b)), "only one of them returns") for a, b in permutations(returns.values())]
        del m.obligations[middle:]


def _copy(m: Machine, value: Value, copies: dict[Ref, Ref]) -> Value:
    if isinstance(value, Ref):
        if value not in copies:
            copies[value] = m.new(value.kind, None)
            m.store(copies[value], _copy(m, m.load(value), copies))
        return copies[value]
    if isinstance(value, Choice):
        return Choice(tuple((guard, _copy(m, option, copies)) for guard, option in value.alternatives))
    if isinstance(value, dict):
        return {name: _copy(m, part, copies) for name, part in value.items()}
    return retuple(value, [_copy(m, item, copies) for item in value]) if isinstance(value, tuple) else value


def _width(m: Machine, vector: Vector) -> Value:
    """The stated width, unless it is just that of the word type."""
    natural = [width_of(type_of(lane)) for _, lane in alternatives(vector.read(t.integer(0)))]
    return m.each(vector.bits, lambda bits: None if bits in natural else bits)


def _contents(m: Machine, value: Value) -> Value:
    """With tuples for objects, so that `==` looks at all of their fields and never at their identity."""
    if isinstance(value, Ref):
        content = m.load(value)
        if not isinstance(content, Vector):
            return value.kind, _contents(m, content)
        cells = {position: _exact(lane) for position, lane in content.cells.items()}
        exact = replace(content, cells=cells, rest=lambda position: _exact(content.rest(position)))
        return m.new(value.kind, exact), _width(m, content)
    if isinstance(value, Choice):
        return m.each(value, lambda option: _contents(m, option))
    if isinstance(value, dict):
        return tuple((name, _contents(m, value[name])) for name in sorted(value))
    return tuple(_contents(m, item) for item in value) if isinstance(value, tuple) else _exact(value)


def _exact(value: Value) -> Value:
    """With its type and bits for a float, since `==` takes -0 for 0."""
    if not any(is_float(option) for _, option in alternatives(value)):
        return value
    if isinstance(value, Choice):
        return Choice(tuple((guard, _exact(option)) for guard, option in value.alternatives))
    return type_of(value), number(U64, t.resize(term_of(value), U64.bits))
