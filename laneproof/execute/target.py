"""What the executor may ask about the processor that a program is for. Each folder of `targets/` answers for one.

Address spaces are LLVM's numbers. Space 0 is generic: each other space is a window in it, at an arbitrary place.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from laneproof.ir.module import Function
from laneproof.smt.terms import Term
from laneproof.support.softfloat import Format


class SpecialRegister(NamedTuple):
    """A 32-bit value that never changes while a thread runs, such as its index in its block."""

    name: str
    least: int
    greatest: int


class TargetIntrinsic(NamedTuple):
    """An intrinsic whose result depends on its operands alone, and not on the function's denormal mode."""

    compute: Callable[..., Sequence[Term]]
    """From the bits of each operand to the parts of the result, the lowest first."""
    format: Format | None = None
    """That of those parts, if a NaN among them may be any NaN."""


class Target(Protocol):
    @property
    def global_space(self) -> int:
        """Where a global variable lies if the IR defines it in the generic space."""

    @property
    def constant_spaces(self) -> Collection[int]:
        """Those whose memory is never written or freed."""

    @property
    def separate_spaces(self) -> Collection[int]:
        """Those that are known not to overlap each other."""

    @property
    def volatile_spaces(self) -> Collection[int]:
        """Those in which the assembly language has volatile accesses."""

    @property
    def special_registers(self) -> Mapping[str, SpecialRegister]:
        """By the name of the intrinsic that reads each."""

    def intrinsic(self, name: str) -> TargetIntrinsic | None: ...

    def approximations(self, name: str, format: Format, *operands: Term, may_flush: bool) -> Sequence[Term]:
        """What its instructions give in place of an IR operation that is marked `afn`."""

    def has_launch_bounds(self, function: Function) -> bool:
        """Whether the IR may state narrower ranges for the special registers than those above."""
