"""`threadIdx` and its like, in a device function that is checked with no launch: they are further inputs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from laneproof.execute.memory.values import term
from laneproof.execute.source.state import SourceRun, SourceState
from laneproof.execute.target import Position, ReadRegister
from laneproof.execute.threads.launch import device_property
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx.threads import LIMITS, WARP_SIZE, NvptxThreads

ADVICE = "give --launch 'GRID, BLOCK'"


class RegisterInputs(NamedTuple):
    """A harness puts this among its run's models. Without it, the registers are hidden unknowns."""

    share: Callable[[tuple[str, str], Term], Term]
    """From a path and a variable to the input's term."""


def perform(state: SourceState, intrinsic: str, operands: Sequence[Term]) -> Sequence[Term]:
    """One of the target's thread operations, with a launch or without."""
    if thread := state.run.thread:
        return thread.perform(state, intrinsic, operands)
    match NvptxThreads().operation(intrinsic):
        case ReadRegister(holds, axis, derive):
            value = _value(state.run, holds, axis)
            return [derive(value) if derive else value]
        case None:
            raise Unsupported(f"the intrinsic {intrinsic} is not modelled")
    raise Unsupported(f"{intrinsic.removeprefix('llvm.nvvm.')} is not modelled in one thread alone; {ADVICE}")


def _value(run: SourceRun, holds: Position, axis: int) -> Term:
    match holds:
        case Position.THREAD:
            return _input(run, "threadIdx", axis, 0, LIMITS.block[axis] - 1)
        case Position.BLOCK:
            return _input(run, "blockIdx", axis, 0, LIMITS.grid[axis] - 1)
        case Position.BLOCK_SIZE:
            return _above(run, _input(run, "blockDim", axis, 1, LIMITS.block[axis]), _value(run, Position.THREAD, axis))
        case Position.GRID_SIZE:
            return _above(run, _input(run, "gridDim", axis, 1, LIMITS.grid[axis]), _value(run, Position.BLOCK, axis))
        case Position.WARP_SIZE:
            return t.const(WARP_SIZE, 32)
        case Position.LANE:
            x, y, z = (_value(run, Position.THREAD, each) for each in range(3))
            width, height = (_value(run, Position.BLOCK_SIZE, each) for each in range(2))
            return t.bvand(t.add(x, t.mul(width, t.add(y, t.mul(height, z)))), t.const(WARP_SIZE - 1, 32))
    raise Unsupported(f"the size of dynamic shared memory is not known; {ADVICE}")


def _input(run: SourceRun, name: str, axis: int, least: int, greatest: int) -> Term:
    path = name, "xyz"[axis]
    if RegisterInputs not in run.models:
        return term(device_property(run, ".".join(path), least, greatest), 32)
    inputs: RegisterInputs = run.models[RegisterInputs]
    return inputs.share(path, t.var(".".join(path), 32, least, greatest))


def _above(run: SourceRun, size: Term, index: Term) -> Term:
    if (fact := t.lt(index, size)) not in run.assumptions:
        run.assumptions.append(fact)
    return size
