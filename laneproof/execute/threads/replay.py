"""Judges the verdict on a program that launches kernels by running its threads one by one, with no solver.

The symbolic run may approximate, so its failure is only a candidate. Where no candidate is confirmed, small inputs are
tried at random: any failure that they show is real.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from math import prod
from random import Random
from typing import Any

from laneproof.execute.core.loops import LoopSummaries
from laneproof.execute.memory.elements import Elements
from laneproof.execute.memory.values import Object, Pointer, Storage, Value, options
from laneproof.execute.source.buffers import set_elements
from laneproof.execute.source.sizes import Lengths, Sizes
from laneproof.execute.source.state import PathEnds, SourceState
from laneproof.execute.threads import explain
from laneproof.execute.threads.emulation import Budget, ConcreteGrid, KernelFailure, Place, TooLong
from laneproof.execute.threads.grid import Launch, Witness
from laneproof.execute.threads.launch import check_limits, emulator, run_all_threads
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import FALSE, TRUE, Model, Term
from laneproof.support.errors import Unsupported
from laneproof.support.results import Counterexample, Result, Verdict
from laneproof.verify.minimise import minimise
from laneproof.verify.problem import Obligation, Problem
from laneproof.verify.replay import confirm
from laneproof.verify.verdict import Outcome

Rerun = Callable[[Model], Sequence[Obligation]]
"""Runs the host again with its inputs fixed at a model's values, and gives that run's obligations."""

_MAX_THREADS = 8192  # of a launch that is run whole
_STEPS_TO_REPLAY = 6_000_000
_STEPS_TO_SEARCH = 3_000_000
_STEPS_PER_TRY = 600_000
_COST_OF_A_TRY = 30_000
_MAX_MUTATIONS = 3000
_SMALL_VALUES = (*range(10), 15, 16, 17, 31, 32, 33, 63, 64, 65, 96, 100, 127, 128, 129, 160, 255, 256, 257, 513, 1025)
_SERIAL = count()


@dataclass
class Emulation:
    """How the launches of one run of the host are made, and what came of them."""

    kernel: str = ""
    suspects: Sequence[Place] = ()
    """The threads of that kernel that are to run first."""
    hidden: Mapping[str, int] = field(default_factory=dict)
    """Values for the host's unknowns that are no inputs, such as the number of multiprocessors."""
    steps: int = _STEPS_TO_REPLAY
    solves_large: bool = False
    """Whether the solver works out what a launch that is too large writes. Otherwise that is just not known."""
    last: Launch | None = None
    failure: KernelFailure | None = None
    doubt: str = ""
    """Why the absence of a failure may mean nothing."""
    skipped: bool = False

    @staticmethod
    def saved(origin: Mapping[str, Any]) -> Emulation:
        """As `judge` left it in a counterexample."""
        match origin.get("threads"):
            case {"kernel": str(kernel), "suspects": list(suspects), "hidden": dict(hidden)}:
                return Emulation(kernel, [(tuple(block), tuple(thread)) for block, thread in suspects], hidden)
        return Emulation()

    def first_failure(self, run: Callable[[], Sequence[Obligation]]) -> Obligation | None:
        """Of a run of the host on concrete inputs. Raises `Unsupported` if that cannot tell."""
        token = emulator.set(self)
        try:
            obligations = run()
        finally:
            emulator.reset(token)
        for each in obligations:
            if each.violated is TRUE and each.conclusive:
                return each
            if each.violated is not FALSE and not each.conclusive:
                raise Unsupported(each.message)
        if self.doubt or any(each.violated is not FALSE for each in obligations):
            raise Unsupported(self.doubt or "it depends on a value that is not known")
        return None

    def launch(self, state: SourceState, call: Launch) -> None:
        self.last = call
        check_limits(state, call)
        budget, is_large = Budget(self.steps), False
        before = state.part(TRUE)
        try:
            grid = ConcreteGrid(state, call, budget)
            is_large = prod((*grid.grid_size, *grid.block_size)) > _MAX_THREADS
            grid.run(self.suspects if call.kernel.name == self.kernel else (), everything=not is_large)
            self.doubt = self.doubt or grid.doubt
        except KernelFailure as failure:
            self.failure = failure
            state.run.obligations.append(replace(failure.obligation, detail=None))
            raise PathEnds from None
        except TooLong:
            is_large = True
        except Unsupported as refusal:
            state.end(str(refusal), conclusive=False)
        finally:
            self.steps = budget.steps
        if is_large:
            state.memory, state.token = before.memory, object()
            self._skip(state, call)

    def _skip(self, state: SourceState, call: Launch) -> None:
        self.skipped, self.doubt = True, self.doubt or f"the launch of {call.name} is too large to run thread by thread"
        if self.solves_large:
            run_all_threads(state, call)
            return
        for target in _within_reach(state, call):
            set_elements(state, target, Elements.unknown(f"{target.name} after a large launch {next(_SERIAL)}", 1))


def _within_reach(state: SourceState, call: Launch) -> list[Object]:
    """The objects that a kernel might write."""
    names = call.program.mentioned_from(call.kernel)
    values: list[Value] = [
        *call.arguments,
        *[Pointer(each) for name, each in call.program.objects.items() if name in names],
    ]
    found: dict[Object, None] = {}
    for value in values:
        for _, option in options(value):
            if isinstance(option, Pointer) and option.object not in found and (held := state.contents(option.object)):
                found[option.object] = None
                values += [cell for _, cell in held.cells.values()]
    return [each for each in found if each.storage not in (Storage.CONSTANT, Storage.FUNCTION)]


def is_worth_a_search(sizes: Sizes, summaries: LoopSummaries | None) -> bool:
    """Of the attempts at one result, only the first that admits every input is."""
    is_first = summaries is not None and not (summaries.exact_only or summaries.is_patient)
    return is_first and not (sizes.lengths is Lengths.SHORT and sizes.has_sequences)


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
        if result.verdict is Verdict.UNKNOWN and may_search and (found := self._search()):
            result.verdict, result.reason, result.counterexample = Verdict.REFUTED, "", found[0]
            confirm(result, lambda: True)
            return found[1]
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
        if not isinstance(witness := candidate.detail, Witness):
            return Emulation(hidden=hidden)
        keys = [each for who in witness.threads for part in who for each in reversed(part)]
        inputs = [t.eq(each, t.const(model[each], each.sort)) for each in self._inputs(model)]
        facts = [*self.problem.assumptions, candidate.violated, *inputs]
        least, _ = minimise(self.solver, facts, model, lambda _: [keys])
        suspects = [
            (tuple(least[x] for x in block), tuple(least[x] for x in thread)) for block, thread in witness.threads
        ]
        return Emulation(witness.kernel, suspects, hidden)

    def _inputs(self, model: Model) -> list[Term]:
        keys = [key for stage in self.problem.order(lambda: model) for key in stage]
        return [each for each in t.walk(keys, closed="apply") if each.op in ("var", "apply")]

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

    def _search(self) -> tuple[Counterexample, Model] | None:
        """A random walk among small inputs that reach a launch or an assertion, from the least of them."""
        facts = [*self.problem.assumptions, *[each for each in self.problem.narrowings.values() if each is not None]]
        domain = t.and_(*facts, self.problem.reached)
        if (first := self.solver.check([domain], effort=0.1).model) is None:
            return None
        model, _ = minimise(self.solver, [domain], first, self.problem.order)
        inputs = [each for each in self._inputs(model) if each.op == "var"]
        random, steps, tried = Random(0), _STEPS_TO_SEARCH, set[tuple[int, ...]]()
        candidate = model
        for _ in range(_MAX_MUTATIONS if inputs else 1):
            if (key := tuple(candidate[each] for each in inputs)) not in tried and candidate.satisfies(domain):
                tried.add(key)
                hidden = {name: candidate[each] for name, each in self.hidden.items()}
                emulation = Emulation(hidden=hidden, steps=_STEPS_PER_TRY)
                if failure := self._try(emulation, candidate):
                    return replace(self._example(failure, candidate, emulation), minimal=False), candidate
                steps -= _COST_OF_A_TRY + _STEPS_PER_TRY - emulation.steps
                model = model if emulation.skipped else candidate
            if steps < 0 or self.solver.out_of_time() or not inputs:
                break
            changed = random.sample(inputs, random.randint(1, min(2, len(inputs))))
            values = {
                each.data: random.choice(_SMALL_VALUES[: random.randint(2, len(_SMALL_VALUES))]) for each in changed
            }
            candidate = Model(model.values | values, model.witnesses)
        return None

    def _try(self, emulation: Emulation, model: Model) -> Obligation | None:
        try:
            return emulation.first_failure(lambda: self.rerun(model))
        except Unsupported:
            return None
