"""The targets that laneproof knows."""

from laneproof.execute.memory.environment import GENERIC
from laneproof.execute.target import Target
from laneproof.ir.module import Function
from laneproof.targets.nvptx.hardware import NvptxHardware

_NVPTX = NvptxHardware()


class _UnknownTarget:
    """Nothing is known of its address spaces. An intrinsic's name says whose it is, so those of every target count."""

    global_space = GENERIC
    constant_spaces = separate_spaces = volatile_spaces = ()
    special_registers = _NVPTX.special_registers

    def has_launch_bounds(self, function: Function) -> bool:
        return _NVPTX.has_launch_bounds(function)


def target_of(triple: str) -> Target:
    """For IR that is compared with IR, which may be for any processor."""
    return _NVPTX if triple.startswith("nvptx") else _UnknownTarget()
