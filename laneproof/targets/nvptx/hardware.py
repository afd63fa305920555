"""NVPTX's address spaces and special registers."""

import re

from laneproof.execute.memory.environment import GENERIC
from laneproof.execute.target import SpecialRegister, TargetIntrinsic
from laneproof.ir.module import Function
from laneproof.smt.terms import Term
from laneproof.support.softfloat import Format
from laneproof.targets.nvptx.float_unit import approximations
from laneproof.targets.nvptx.intrinsics import intrinsic

SPACES = {"global": 1, "shared": 3, "const": 4, "local": 5, "param": 101}
"""LLVM's number for each of PTX's state spaces."""
SPACE_NAMES = {number: name for name, number in SPACES.items()}
_EXTENTS = {"tid.x": 1024, "tid.y": 1024, "tid.z": 64, "ctaid.x": 2**31 - 1, "ctaid.y": 65535, "ctaid.z": 65535}
SPECIAL_REGISTERS = [
    SpecialRegister("laneid", 0, 31),
    *[SpecialRegister(name, 0, extent - 1) for name, extent in _EXTENTS.items()],
    *[SpecialRegister(f"n{name}", 1, extent) for name, extent in _EXTENTS.items()],
]


def pointer_bits(architecture: str) -> int:
    return 32 if architecture == "nvptx" else 64


class NvptxHardware:
    """The executor's `Target`."""

    global_space = SPACES["global"]
    constant_spaces = (SPACES["const"],)
    separate_spaces = tuple(SPACES.values())
    volatile_spaces = (GENERIC, SPACES["global"], SPACES["shared"])

    def __init__(self) -> None:
        self.special_registers = {f"llvm.nvvm.read.ptx.sreg.{each.name}": each for each in SPECIAL_REGISTERS}

    def intrinsic(self, name: str) -> TargetIntrinsic | None:
        return intrinsic(name.removeprefix("llvm.nvvm.")) if name.startswith("llvm.nvvm.") else None

    def approximations(self, name: str, format: Format, *operands: Term, may_flush: bool) -> list[Term]:
        return list(approximations(name, format, operands, may_flush))

    def has_launch_bounds(self, function: Function) -> bool:
        return re.search("(?:max|req)ntid", function.module.text) is not None
