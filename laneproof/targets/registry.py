"""The targets that laneproof knows."""

from collections.abc import Sequence

from laneproof.execute.memory.environment import GENERIC
from laneproof.execute.target import AssemblyHost, InlineAssembler, SyncScope, Target, TargetEffect, TargetIntrinsic
from laneproof.ir.module import Function, Module
from laneproof.ir.values import Instruction
from laneproof.smt.terms import Term
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.softfloat import Format
from laneproof.targets.backend import Backend
from laneproof.targets.nvptx.backend import Nvptx

BACKENDS: list[Backend] = [Nvptx()]
DEFAULT_BACKEND = BACKENDS[0]
DEFAULT_TRIPLE = DEFAULT_BACKEND.architectures[0]
"""For IR that names none."""
MODELLED = " or ".join(backend.name for backend in BACKENDS)


def find_backend(triple: str) -> Backend | None:
    return next((backend for backend in BACKENDS if triple.partition("-")[0] in backend.architectures), None)


def backend_of(triple: str) -> Backend:
    if (backend := find_backend(triple)) is None:
        raise InputError(f"only {MODELLED} is modelled, and not {triple}")
    return backend


def target_of(triple: str) -> Target:
    """For IR that is compared with IR, which may be for any processor."""
    return find_backend(triple) or _UnknownTarget()


class _UnknownTarget:
    """Nothing is known of its address spaces. An intrinsic's name says whose it is, so those of every target count."""

    global_space = GENERIC
    constant_spaces = separate_spaces = volatile_spaces = ()

    def __init__(self) -> None:
        self.special_registers = {name: each for known in BACKENDS for name, each in known.special_registers.items()}

    def intrinsic(self, name: str) -> TargetIntrinsic | None:
        return next(filter(None, (backend.intrinsic(name) for backend in BACKENDS)), None)

    def expansion(self, call: Instruction, module: Module) -> Instruction | None:
        return next(filter(None, (backend.expansion(call, module) for backend in BACKENDS)), None)

    def effect(self, name: str, operands: Sequence[Term]) -> TargetEffect | None:
        return next(filter(None, (backend.effect(name, operands) for backend in BACKENDS)), None)

    def scope(self, name: str, space: int | None) -> SyncScope:
        return SyncScope.SYSTEM

    def inline_assembler(self, host: AssemblyHost) -> InlineAssembler:
        raise Unsupported(f"inline assembly is modelled only for {MODELLED}")

    def approximations(self, name: str, format: Format, *operands: Term, may_flush: bool) -> list[Term]:
        return []

    def has_launch_bounds(self, function: Function) -> bool:
        return any(backend.has_launch_bounds(function) for backend in BACKENDS)
