"""Asks the solver whether a mutant ever gives the claims anything but what the original gives them.

The claim runs once. At each call that it makes of the model, the original runs on copies of the arguments and the
mutant on the arguments themselves, and both their results and what they left in the arguments must be equal.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from types import FunctionType
from typing import Any

from laneproof import terms as t
from laneproof.engine.problem import Obligation
from laneproof.lang.claims import Claim, Table
from laneproof.mutation.mutants import Mutant
from laneproof.mutation.oracles import Oracle
from laneproof.python.calls import invoke
from laneproof.python.inputs import inputs_of
from laneproof.python.machine import Machine, PathEnded
from laneproof.python.operators import equal
from laneproof.python.search import Search
from laneproof.python.values import Choice, Gap, Ref, Value, retuple
from laneproof.python.vectors import Vector
from laneproof.results import Verdict
from laneproof.solver import Solver

LARGEST = 16
"""Of each length and number, for a claim with invariants. They are about the original, so loops are unrolled here."""


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    reason: str
    inputs: dict[str, Any] | None
    """The smallest on which they differ."""
    whole: bool
    """Whether it covered all that the claim itself covers."""
    called: bool
    """Whether any path came to the mutated function."""


def compare(mutant: Mutant, oracle: Oracle, entries: Collection[FunctionType], solver: Solver) -> Comparison:
    """`entries` are the functions whose outermost calls are compared."""
    judge, limits = oracle.judge, {}
    if isinstance(judge, Claim) and judge.using:
        limits = {p.length_name if p.is_vector else p.name: (0, LARGEST) for p in oracle.parameters if p.kind}
    hook = _SideBySide(mutant, entries, judge if isinstance(judge, Table) else None)
    search = Search(Claim(judge.function, None, None, ()), solver, invoke=hook, limits=limits)
    outcome = search.run()
    inputs = inputs_of(search.best.case, search.best.model) if search.best else None
    verdict = (
        Verdict.REFUTED if search.best else Verdict.BOUNDED if limits and outcome.verdict.passed else outcome.verdict
    )
    return Comparison(verdict, outcome.reason, inputs, not limits, hook.called)


@dataclass
class _SideBySide:
    mutant: Mutant
    entries: Collection[FunctionType]
    table: Table[Any, Any] | None
    inside: bool = False
    called: bool = False

    def __call__(self, m: Machine, function: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        if self.table and not m.calls:
            function = self.table
        self.called |= (function.function if isinstance(function, Table) else function) is self.mutant.function
        is_entry = isinstance(function, Table) or (isinstance(function, FunctionType) and function in self.entries)
        if self.inside or not is_entry:
            return invoke(m, function, args, keywords)
        given = (tuple(args), tuple(keywords.items()))
        returns = {"original": t.FALSE, "mutant": t.FALSE}

        def effect(side: str, arguments: Value) -> Value:
            result = invoke(m, function, arguments[0], dict(arguments[1]))
            returns[side] = m.state.path.guard
            return result, arguments

        def original() -> Value:
            m.observing = was_observing  # it may assume, since that is compared below
            return effect("original", _copy(m, given, {}))

        self.inside, was_observing, narrow = True, m.observing, m.on_leading_assumption
        m.on_leading_assumption = lambda assumption: None  # the inputs that one side leaves out must stay in view
        try:
            wanted = m.observe(original, "a call of the model")
            with self.mutant.applied():
                got = effect("mutant", given)
        finally:
            self.inside, m.on_leading_assumption = False, narrow
            for one, other in permutations(returns.values()):
                m.obligations.append(Obligation(t.and_(one, t.not_(other)), "only one of them returns"))
        if wanted is Gap.NOTHING:
            raise PathEnded
        m.require(equal(m, _contents(m, got), _contents(m, wanted)), "the mutant differs")
        m.reached.append(m.state.path.guard)
        return got[0]


def _copy(m: Machine, value: Value, copies: dict[Ref, Ref]) -> Value:
    if isinstance(value, Ref):
        if value not in copies:
            copies[value] = m.new(value.kind, None)
            m.store(copies[value], _copy(m, m.load(value), copies))
        return copies[value]
    if isinstance(value, Choice):
        return Choice(tuple((guard, _copy(m, option, copies)) for guard, option in value.alternatives))
    if isinstance(value, dict):
        return {name: _copy(m, field, copies) for name, field in value.items()}
    return retuple(value, [_copy(m, item, copies) for item in value]) if isinstance(value, tuple) else value


def _contents(m: Machine, value: Value) -> Value:
    """With tuples for objects, so that `==` looks at all of their fields and never at their identity."""
    if isinstance(value, Ref):
        content = m.load(value)
        return (value, content.bits) if isinstance(content, Vector) else (value.kind, _contents(m, content))
    if isinstance(value, Choice):
        return m.each(value, lambda option: _contents(m, option))
    if isinstance(value, dict):
        return tuple((name, _contents(m, value[name])) for name in sorted(value))
    return tuple(_contents(m, item) for item in value) if isinstance(value, tuple) else value
