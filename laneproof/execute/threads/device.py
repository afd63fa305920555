"""The device of a replay: it runs each launch of a concrete host thread by thread, or skips one that is too large."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from math import prod
from typing import Any

from laneproof.execute.memory.elements import Elements
from laneproof.execute.memory.values import Object, Pointer, Storage, Value, options
from laneproof.execute.source.buffers import set_elements
from laneproof.execute.source.state import PathEnds, SourceState
from laneproof.execute.threads.emulation import Budget, ConcreteGrid, KernelFailure, OutOfSteps, Place
from laneproof.execute.threads.grid import Launch
from laneproof.execute.threads.launch import check_limits, emulator, run_all_threads
from laneproof.smt.terms import FALSE, TRUE
from laneproof.support.errors import Unsupported
from laneproof.verify.problem import Obligation

_MAX_THREADS = 8192  # of a launch that is run whole
_STEPS_TO_REPLAY = 6_000_000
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
    max_threads: int = 0
    """If it is not 0, a larger launch ends the run."""
    threads: int = 0
    """Those of the largest launch."""
    last: Launch | None = None
    failure: KernelFailure | None = None
    doubt: str = ""
    """Why the absence of a failure may mean nothing."""
    skipped: bool = False

    @staticmethod
    def saved(origin: Mapping[str, Any]) -> Emulation:
        """As a `Judge` left it in a counterexample."""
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
            threads = prod((*grid.grid_size, *grid.block_size))
            self.threads, is_large = max(self.threads, threads), threads > _MAX_THREADS
            if threads > self.max_threads > 0:
                raise Unsupported("the launch is too large to try")
            grid.run(self.suspects if call.kernel.name == self.kernel else (), everything=not is_large)
            self.doubt = self.doubt or grid.doubt
        except KernelFailure as failure:
            self.failure = failure
            state.run.obligations.append(replace(failure.obligation, detail=None))
            raise PathEnds from None
        except OutOfSteps:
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
