"""Judges the verdict on a program that launches kernels by running its threads one by one, with no solver.

The symbolic run may approximate, so its failure is only a candidate. Where no candidate is confirmed, small inputs are
tried at random: any failure that they show is real.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from random import Random
from typing import NamedTuple

from laneproof.execute.core.loops import LoopSummaries
from laneproof.execute.source.sizes import Lengths, Sizes
from laneproof.execute.threads import explain
from laneproof.execute.threads.device import Emulation
from laneproof.execute.threads.grid import ThreadWitness
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import FALSE, Model, Term
from laneproof.support.errors import Unsupported
from laneproof.support.results import Counterexample, Result, Verdict
from laneproof.verify.minimise import minimise
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.replay import confirm
from laneproof.verify.verdict import Outcome

Rerun = Callable[[Model], Sequence[Obligation]]
"""Runs the host again with its inputs fixed at a model's values, and gives that run's obligations."""

_STEPS_TO_SEARCH = 3_000_000
_STEPS_PER_TRY = 600_000
_COST_OF_A_TRY = 10_000
_COST_OF_A_DRAW = 100
_MAX_DRAWS = 100
_FEW_THREADS = 300  # a try may launch so many more than twice those of the least input
_MAX_QUERIES = 100
_EFFORT = 0.1
_SMALL_VALUES = (*range(10), 15, 16, 17, 31, 32, 33, 63, 64, 65, 96, 100, 127, 128, 129, 160, 255, 256, 257, 513, 1025)


def is_worth_a_search(sizes: Sizes, summaries: LoopSummaries | None) -> bool:
    """Of the attempts at one result, only the first that admits every input is."""
    is_first = summaries is not None and not (summaries.exact_only or summaries.is_patient)
    return is_first and not (sizes.lengths is Lengths.SHORT and sizes.has_sequences)


class _Found(NamedTuple):
    failure: Obligation
    model: Model
    emulation: Emulation


@dataclass(frozen=True)
class Judge:
    problem: Problem
    solver: Solver
    rerun: Rerun
    describe: Callable[[Obligation, Model], Counterexample]
    hidden: Mapping[str, Term]
    """The host's unknowns that are no inputs."""

    def settle(self, result: Result, outcome: Outcome, *, may_search: bool) -> Model | None:
        """Confirms the failure of a result on which `outcome` is recorded, or else makes it `unknown`.

        An `unknown` becomes `refuted` if the search finds a failure. A pass is left as it is. Gives the failing input.
        """
        if outcome.verdict is Verdict.REFUTED and outcome.obligation and outcome.model:
            self._replay(result, outcome.obligation, outcome.model, is_minimal=outcome.minimal)
        if result.verdict is Verdict.UNKNOWN and may_search and (found := _Search(self).run()):
            result.verdict, result.reason = Verdict.REFUTED, ""
            result.counterexample = replace(self._example(*found), minimal=False)
            confirm(result, lambda: True)
            return found.model
        return outcome.model if result.counterexample else None

    def _replay(self, result: Result, candidate: Obligation, model: Model, *, is_minimal: bool) -> None:
        plan, doubts = self._plan(candidate, model), []

        def attempt(emulation: Emulation) -> bool:
            try:
                failure = emulation.first_failure(lambda: self.rerun(model))
            except Unsupported as refusal:
                doubts.append(str(refusal))
                return False
            if failure:
                result.counterexample = replace(self._example(failure, model, emulation), minimal=is_minimal)
            return failure is not None

        result.counterexample = self.describe(replace(candidate, detail=None), model)
        is_replayed = attempt(first := replace(plan))
        # If the solver's account of a large launch comes to a constant, nothing in it was approximated.
        is_exact = not is_replayed and first.skipped and attempt(replace(plan, solves_large=True, steps=0))

        def fails() -> bool:
            if is_exact:
                raise Unsupported(first.doubt)
            return is_replayed

        if confirm(result, fails).verdict is Verdict.UNKNOWN and doubts:
            suspicion = f"{candidate.message} at {candidate.location}"
            result.reason = f"could not rule out: {suspicion} (a replay cannot tell: {doubts[0]})"

    def _plan(self, candidate: Obligation, model: Model) -> Emulation:
        """With the first threads that show the failure on these inputs."""
        hidden = {name: model[each] for name, each in self.hidden.items()}
        if not isinstance(witness := candidate.detail, ThreadWitness):
            return Emulation(hidden=hidden)
        keys = [each for who in witness.threads for part in who for each in reversed(part)]
        leaves = _leaves([key for stage in self.problem.order(lambda: model) for key in stage])
        inputs = [t.eq(each, t.const(model[each], each.sort)) for each in leaves]
        facts = [*self.problem.assumptions, candidate.violated, *inputs]
        least, _ = minimise(self.solver, facts, model, lambda _: [keys])
        suspects = [
            (tuple(least[x] for x in block), tuple(least[x] for x in thread)) for block, thread in witness.threads
        ]
        return Emulation(witness.kernel, suspects, hidden)

    def _example(self, failure: Obligation, model: Model, emulation: Emulation) -> Counterexample:
        example = self.describe(replace(failure, detail=None), model)
        if emulation.failure:
            explain.explain(example, emulation.failure)
        elif emulation.last and all(size.is_const for size in (*emulation.last.grid_size, *emulation.last.block_size)):
            example.notes = [explain.launch_text(emulation.last), *example.notes]
        kernel, suspects = emulation.kernel, emulation.suspects
        if emulation.failure:
            kernel, suspects = emulation.failure.call.kernel.name, emulation.failure.threads[::-1]
        places = [[list(block), list(thread)] for block, thread in suspects]
        example.origin["threads"] = {"kernel": kernel, "suspects": places, "hidden": dict(emulation.hidden)}
        return example


class _Search:
    """A random walk among small inputs that reach a launch or an assertion, from the least of them."""

    def __init__(self, judge: Judge) -> None:
        self._judge, self._solver, problem = judge, judge.solver, judge.problem
        within = [each for each in problem.narrowings.values() if each is not None]
        self._domain = t.and_(*problem.assumptions, *within, problem.reached)
        self._steps, self._queries, self._tried = _STEPS_TO_SEARCH, _MAX_QUERIES, set[tuple[int, ...]]()
        self._random, self._max_threads = Random(0), 0
        self._lengths: list[Term] = []
        self._scalars: list[Term] = []

    def run(self) -> _Found | None:
        order = self._judge.problem.order
        if (first := self._solver.check([self._domain], effort=_EFFORT).model) is None:
            return None
        least, _ = minimise(self._solver, [self._domain], first, order)
        lengths, *others = [[each for each in _leaves(stage) if each.op == "var"] for stage in order(lambda: least)]
        self._lengths, self._scalars = lengths, [each for stage in others for each in stage] or lengths
        model, candidate, turns = least, self._changed(least, {}), cycle(self._scalars)
        while self._steps > 0 and not self._solver.out_of_time():
            before = self._steps
            if candidate and (found := self._try(candidate)):
                return self._shrunk(found, least)
            if not self._scalars:
                break
            if candidate and _COST_OF_A_TRY < before - self._steps < _STEPS_PER_TRY // 3:
                model = candidate
            candidate = self._neighbour(model, least, next(turns))
        return None

    def _neighbour(self, model: Model, least: Model, target: Term) -> Model | None:
        """Each input in its turn must change, so that one with few valid values is not left out."""
        random, largest = self._random, max(model[each] for each in self._scalars)
        for _ in range(_MAX_DRAWS):
            self._steps -= _COST_OF_A_DRAW
            changes = {
                each: random.choice([model[each], least[each], random.randint(0, largest)]) for each in self._scalars
            }
            changes[target] = random.choice([random.choice(_SMALL_VALUES), random.randint(0, largest)])
            if changes[target] != model[target] and (candidate := self._changed(model, changes)):
                return candidate
        return None

    def _changed(self, model: Model, changes: Mapping[Term, int]) -> Model | None:
        """None if that input has been tried, or is outside the domain. The lengths of buffers follow the sizes."""
        candidate = Model(model.values | {each.data: value for each, value in changes.items()}, model.witnesses)
        if (key := tuple(candidate[each] for each in self._scalars)) in self._tried:
            return None
        self._tried.add(key)
        if candidate.satisfies(self._domain):
            return candidate
        fixed = {each: t.const(candidate[each], each.sort) for each in self._scalars}
        if not self._lengths or self._queries <= 0 or t.substitute([self._domain], fixed)[0] is FALSE:
            return None
        self._queries -= 1
        return self._solver.check([self._domain, *map(t.eq, fixed, fixed.values())], effort=_EFFORT / 10).model

    def _try(self, model: Model) -> _Found | None:
        hidden = {name: model[each] for name, each in self._judge.hidden.items()}
        emulation = Emulation(hidden=hidden, steps=_STEPS_PER_TRY, max_threads=self._max_threads)
        try:
            failure = emulation.first_failure(lambda: self._judge.rerun(model))
        except Unsupported:
            failure = None
        self._max_threads = self._max_threads or 2 * emulation.threads + _FEW_THREADS
        self._steps -= _COST_OF_A_TRY + _STEPS_PER_TRY - emulation.steps
        return _Found(failure, model, emulation) if failure else None

    def _shrunk(self, found: _Found, least: Model) -> _Found:
        """By bisection, though a smaller input may fail where a larger does not."""
        self._steps = _STEPS_TO_SEARCH // 2
        for each in self._scalars:
            low = value = least[each]
            while low < found.model[each] and self._steps > 0:
                candidate = self._changed(found.model, {each: value})
                if smaller := candidate and self._try(candidate):
                    found = smaller
                else:
                    low = value + 1
                value = (low + found.model[each]) // 2
        return found


def _leaves(keys: Sequence[Term]) -> list[Term]:
    return [each for each in t.walk(keys, closed="apply") if each.op in ("var", "apply")]
