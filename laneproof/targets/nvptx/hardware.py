"""What the executor may ask about NVPTX."""

import re
from collections.abc import Mapping, Sequence

from laneproof.execute.memory.environment import GENERIC
from laneproof.execute.target import AssemblyHost, InlineAssembler, SyncScope, TargetEffect, TargetIntrinsic
from laneproof.ir.module import Function, Module
from laneproof.ir.values import Instruction
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.support.softfloat import Format
from laneproof.targets.nvptx import effects
from laneproof.targets.nvptx.expansions import expansion
from laneproof.targets.nvptx.float_unit import approximations
from laneproof.targets.nvptx.inline import HostedMachine
from laneproof.targets.nvptx.intrinsics import intrinsic
from laneproof.targets.nvptx.spaces import SPACES, SPECIAL_REGISTERS

_SCOPES = {
    "singlethread": SyncScope.THREAD,
    "block": SyncScope.BLOCK,
    "cluster": SyncScope.CLUSTER,
    "device": SyncScope.DEVICE,
}
_SCOPES |= {"": SyncScope.SYSTEM}
_SHARED = (SPACES["shared"], SPACES["shared::cluster"])
_FIRST_WITH_SCOPES = 60


def pointer_bits(architecture: str) -> int:
    return 32 if architecture == "nvptx" else 64


class NvptxHardware:
    """The executor's `Target`."""

    global_space = SPACES["global"]
    constant_spaces = (SPACES["const"],)
    separate_spaces = tuple(space for space in SPACES.values() if space != SPACES["shared::cluster"])
    volatile_spaces = (GENERIC, SPACES["global"], *_SHARED)

    def __init__(self, architecture: int | None = None, reflected: Mapping[str, int] | None = None) -> None:
        """`__nvvm_reflect` has an answer only if the architecture is known. `reflected` has any others."""
        self._architecture = architecture
        self._reflected = {"__CUDA_ARCH": 10 * architecture, **(reflected or {})} if architecture else None
        self.special_registers = {
            f"llvm.nvvm.read.ptx.sreg.{re.sub('(?<=cluster)_|(?<=lanemask)_', '.', name)}": register
            for name, register in SPECIAL_REGISTERS.items()
        }

    def expansion(self, call: Instruction, module: Module) -> Instruction | None:
        return expansion(call, module, self._reflected)

    def effect(self, name: str, operands: Sequence[Term]) -> TargetEffect | None:
        return effects.of_intrinsic(name, operands) if name.startswith("llvm.") else None

    def scope(self, name: str, space: int | None) -> SyncScope:
        if name not in _SCOPES:
            raise Unsupported(f'syncscope("{name}") is not modelled')
        if space in _SHARED:  # which no other thread can reach
            return min(_SCOPES[name], SyncScope.CLUSTER)
        has_scopes = not self._architecture or self._architecture >= _FIRST_WITH_SCOPES
        return _SCOPES[name] if has_scopes else min(_SCOPES[name], SyncScope.DEVICE)

    def inline_assembler(self, host: AssemblyHost) -> InlineAssembler:
        return HostedMachine(host)

    def intrinsic(self, name: str) -> TargetIntrinsic | None:
        return intrinsic(name.removeprefix("llvm.nvvm.")) if name.startswith("llvm.nvvm.") else None

    def approximations(self, name: str, format: Format, *operands: Term, may_flush: bool) -> list[Term]:
        return list(approximations(name, format, operands, may_flush))

    def has_launch_bounds(self, function: Function) -> bool:
        return re.search("(?:max|req)ntid", function.module.text) is not None
