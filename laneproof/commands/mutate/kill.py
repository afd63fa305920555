"""Decides each mutant's fate, and picks a few tests that kill all that can be killed."""

import pickle
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache, partial
from types import FunctionType
from typing import Any, TypeVar

from laneproof.commands.mutate import equivalence
from laneproof.commands.mutate.mutants import Mutant
from laneproof.commands.mutate.oracles import Oracle, Test
from laneproof.commands.mutate.routes import ModelCall
from laneproof.lang.claims import Claim
from laneproof.python.prove import prove
from laneproof.smt.solver import Solver
from laneproof.support.results import Narrowing
from laneproof.support.settings import Settings
from laneproof.verify.workers import Lost, in_workers

K = TypeVar("K")
T = TypeVar("T")
_WAVE = 4  # mutants that go to the solver at once. It does not follow --jobs, so that the tests found do not either.
_SHORTCUT_SHARE = 10  # a shortcut gets this fraction of the budget
_SMALL, _LARGE = 4, 16  # a comparison unrolls, so a claim with a loop of any length is compared at these sizes


class MutantStatus(StrEnum):
    """From the one that settles a mutant whatever the other claims say."""

    KILLED = "killed"
    SURVIVED = "survived"  # it changes a result, and no claim notices
    UNKNOWN = "unknown"
    EQUIVALENT = "equivalent"


@dataclass(frozen=True)
class Fate:
    status: MutantStatus
    oracle: int = 0
    inputs: dict[str, Any] = field(default_factory=dict)
    """On which that oracle kills the mutant, or on which a survivor differs."""
    reason: str = ""
    narrowings: tuple[Narrowing, ...] = ()
    """It is equivalent only within these."""
    seconds: float = field(default=0.0, compare=False)

    @property
    def bounded(self) -> bool:
        return bool(self.narrowings)


UNCALLED = Fate(MutantStatus.SURVIVED, reason="no claim calls this function")


@dataclass
class MutationAnalysis:
    oracles: Sequence[Oracle]
    """Put to the solver in this order."""
    probes: Sequence[Test]
    """Tried before the solver, in this order."""
    settings: Settings
    model: Collection[FunctionType] | None = None
    """With it, a mutant that no claim refutes is compared with the original. Without, it counts as equivalent."""

    def fates(self, mutants: Sequence[Mutant]) -> dict[Mutant, Fate]:
        """An input that kills one mutant mostly kills several, so the solver gets only a few at a time."""
        fates: dict[Mutant, Fate] = {}
        waiting, probes = list(mutants), self.probes
        while waiting:
            fates |= self._each(partial(self._by_running, probes), waiting if probes else [])
            waiting = [mutant for mutant in waiting if mutant not in fates]
            wave = self._each(self._by_solving, waiting[:: 1 + (len(waiting) - 1) // _WAVE] if waiting else [])
            waiting = [mutant for mutant in waiting if mutant not in wave]
            fates, probes = fates | wave, self.killers(wave)
        return {mutant: fates[mutant] for mutant in mutants}

    def killers(self, fates: Mapping[Mutant, Fate]) -> list[Test]:
        """The first test to kill each mutant, each once."""
        found = {
            (fate.oracle, repr(fate.inputs)): fate for fate in fates.values() if fate.status is MutantStatus.KILLED
        }
        tests = (Test(self.oracles[fate.oracle], fate.inputs) for fate in found.values())
        return [test for test in tests if test.passes]

    def _each(self, decide: Callable[[Mutant], Fate | None], mutants: Sequence[Mutant]) -> dict[Mutant, Fate]:
        def timed(number: int) -> Fate | None:
            started = time.monotonic()
            fate = decide(mutants[number])
            return fate and replace(fate, seconds=time.monotonic() - started)

        return {
            mutant: Fate(MutantStatus.UNKNOWN, reason=answer.reason) if isinstance(answer, Lost) else answer
            for answer, mutant in zip(in_workers(timed, len(mutants), self.settings), mutants, strict=True)
            if answer
        }

    def _by_running(self, probes: Sequence[Test], mutant: Mutant) -> Fate | None:
        kills = (Fate(MutantStatus.KILLED, self.oracles.index(p.oracle), p.inputs) for p in probes if p.kills(mutant))
        return next(kills, None)

    def _by_solving(self, mutant: Mutant) -> Fate:
        fates = []
        for oracle, fate in self._verdicts(mutant):
            if fate.status is MutantStatus.KILLED:
                return replace(fate, oracle=self.oracles.index(oracle))
            fates.append(fate)
        return min(fates, key=lambda fate: (list(MutantStatus).index(fate.status), not fate.bounded), default=UNCALLED)

    def _verdicts(self, mutant: Mutant) -> Iterator[tuple[Oracle, Fate]]:
        """The mutant's fate under each oracle that calls it. Comparisons come first, since proofs cost far more."""
        is_masked_by, differs = cache(partial(self._is_masked_by, mutant)), False
        unproved: list[tuple[Oracle, Fate | None]] = []
        for oracle in self.oracles:
            routes = [route for route in oracle.routes or () if route[-1].function == id(mutant.function)]
            is_claim = isinstance(oracle.judge, Claim)
            if not (self._may_reach(oracle, mutant) if oracle.routes is None else routes):
                continue
            if routes and all(any(map(is_masked_by, reversed(route))) for route in routes):
                yield oracle, Fate(MutantStatus.EQUIVALENT)
            elif self.model is None or (differs and is_claim):
                unproved.append((oracle, None))
            elif fate := self._by_comparing(oracle, mutant, _SMALL if oracle.has_long_loops else None):
                differs = differs or fate.status is MutantStatus.SURVIVED
                is_settled = fate.status is MutantStatus.EQUIVALENT and not oracle.has_long_loops
                if is_settled or fate.status is MutantStatus.KILLED or not is_claim:
                    yield oracle, fate
                else:
                    unproved.append((oracle, fate))
        unproved.sort(key=lambda pair: list(MutantStatus).index(pair[1].status if pair[1] else MutantStatus.UNKNOWN))
        for oracle, compared in unproved:
            yield oracle, self._by_proving(oracle, mutant, compared)

    def _by_proving(self, oracle: Oracle, mutant: Mutant, compared: Fate | None) -> Fate:
        """For a claim that no comparison has settled."""
        if compared is None:
            return self._by_claim(oracle, mutant)
        if oracle.has_long_loops and compared.status is not MutantStatus.SURVIVED:
            further = self._by_comparing(oracle, mutant, _LARGE, quick=compared.status is MutantStatus.EQUIVALENT)
            compared = further if further and further.status is not MutantStatus.UNKNOWN else compared
        if compared.status is MutantStatus.KILLED:
            return compared
        claimed = self._by_claim(oracle, mutant, quick=compared.status is MutantStatus.EQUIVALENT)
        in_doubt = claimed.status is MutantStatus.UNKNOWN and compared.status is MutantStatus.SURVIVED
        return claimed if claimed.status is MutantStatus.KILLED or in_doubt else compared

    def _may_reach(self, oracle: Oracle, mutant: Mutant) -> bool:
        """Where a quick answer is wanted, the probes say which claims come to the edited line, if any of them does."""
        seen = {probe.oracle for probe in self.probes if mutant.is_among(probe.original.lines)}
        return oracle in seen if seen and self.model is None else mutant.function in oracle.reach.functions

    def _is_masked_by(self, mutant: Mutant, step: ModelCall) -> bool:
        """Whether no caller of this step can tell the mutant from the original. That settles many claims at once."""
        function = next(function for function in self.model or () if id(function) == step.function)
        solver = self._solver(function.__name__, quick=True)
        return bool(
            step.example and equivalence.is_equivalent_everywhere(mutant, function, pickle.loads(step.example), solver)
        )

    def _solver(self, name: str, *, quick: bool = False) -> Solver:
        return Solver(replace(self.settings, budget=self.settings.budget // (_SHORTCUT_SHARE if quick else 1)), name)

    def _by_comparing(self, oracle: Oracle, mutant: Mutant, largest: int | None, *, quick: bool = False) -> Fate | None:
        """None if the oracle never calls the mutated function."""
        # A predicate that a claim calls is likelier to be a part of the claim, and would hide what it does not test.
        entries = {f for f in self.model or () if f.__annotations__.get("return") not in (bool, "bool")}
        entries.add(mutant.function)
        compared = equivalence.compare(mutant, oracle, entries, self._solver(oracle.name, quick=quick), largest)
        if compared.outcome.verdict.passed:
            is_called = compared.called or oracle.has_long_loops
            return Fate(MutantStatus.EQUIVALENT, narrowings=compared.outcome.narrowings) if is_called else None
        if compared.inputs is None:
            return Fate(MutantStatus.UNKNOWN, reason=compared.outcome.reason)
        return _on_difference(Test(oracle, compared.inputs), mutant, entries)

    def _by_claim(self, oracle: Oracle, mutant: Mutant, *, quick: bool = False) -> Fate:
        assert isinstance(oracle.judge, Claim)
        solver = self._solver(oracle.name, quick=quick)
        with mutant.applied():
            result = (
                prove(oracle.judge, solver, invoke=equivalence.within_budget())
                if quick
                else prove(oracle.judge, solver)
            )
        if result.counterexample and result.counterexample.replayed:
            test = Test(oracle, result.counterexample.inputs)
            if test.original.outside or test.kills(mutant):
                return Fate(MutantStatus.KILLED, inputs=result.counterexample.inputs)
        elif result.verdict.passed:
            return Fate(MutantStatus.EQUIVALENT, narrowings=tuple(result.narrowings))
        return Fate(MutantStatus.UNKNOWN, reason=result.reason or f"{oracle.name} fails on an input that cannot be run")


def _on_difference(test: Test, mutant: Mutant, entries: Collection[FunctionType]) -> Fate:
    """Runs both without the solver, on an input on which it says that they differ."""
    if test.kills(mutant):
        return Fate(MutantStatus.KILLED, inputs=test.inputs)
    wanted = test.run(test.max_steps, [function.__code__ for function in entries])
    with mutant.applied():
        got = test.run(test.max_steps, [function.__code__ for function in entries])
    if wanted.outside != got.outside:
        reason = f"it {'takes' if wanted.outside else 'leaves out'} this input, unlike the original"
        return Fate(MutantStatus.SURVIVED, inputs=test.inputs, reason=reason)
    for (call, *right), (_, *wrong) in zip(wanted.calls, got.calls, strict=False):
        for verb, expected, seen in zip(("gives", "leaves its arguments as"), right, wrong, strict=True):
            if expected != seen:
                return Fate(MutantStatus.SURVIVED, inputs=test.inputs, reason=f"{call} {verb} {seen}, not {expected}")
    return Fate(MutantStatus.UNKNOWN, reason="the solver finds a difference that Python does not show")


def cover(kills: Mapping[K, set[T]]) -> list[K]:
    """A few keys whose sets together hold everything, none of them idle. Of equally good ones, the first is taken."""
    chosen: list[K] = []
    left = set[T]().union(*kills.values())
    while left:
        chosen.append(max(kills, key=lambda key: len(kills[key] & left)))
        left -= kills[chosen[-1]]
    for key in list(chosen):
        if kills[key] <= set[T]().union(*[kills[other] for other in chosen if other is not key]):
            chosen.remove(key)
    return [key for key in kills if key in chosen]
