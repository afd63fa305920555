"""What the executor may ask about the processor that a program is for. Each folder of `targets/` answers for one.

Address spaces are LLVM's numbers. Space 0 is generic: each other space is a window in it, at an arbitrary place.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, IntEnum, auto
from typing import NamedTuple, Protocol

from laneproof.ir.atomics import Ordering
from laneproof.ir.module import Function, Module
from laneproof.ir.values import Instruction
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
    poison: Callable[..., Term] | None = None
    """From the operands, the condition under which it has no defined result."""


class SyncScope(IntEnum):
    """The threads among which an operation is atomic."""

    THREAD = 0
    BLOCK = 1
    CLUSTER = 2
    DEVICE = 3
    SYSTEM = 4


class Strength(NamedTuple):
    ordering: Ordering
    scope: SyncScope

    def covers(self, other: "Strength") -> bool:
        return other.ordering in self.ordering and other.scope <= self.scope

    def __str__(self) -> str:
        return f"{self.ordering} at {self.scope.name.lower()} scope"


class TargetEffect(NamedTuple):
    """A shuffle, a barrier or the like, as a comparison of one thread sees it: a name, operands and any result."""

    name: str
    operands: Sequence[Term]
    results: Sequence[int]
    """The width of each."""
    orders_memory: bool = False
    ends_thread: bool = False
    stands_in_for: str = ""
    """The name of another that it may replace."""


class AssemblyHost(Protocol):
    """What inline assembly needs of an executor. `when` is an instruction's predicate."""

    def choose(self, what: str, bits: int) -> Term: ...

    def any_nan(self, format: Format, x: Term) -> Term: ...

    def special_register(self, register: SpecialRegister) -> Term: ...

    def effect(self, effect: TargetEffect, when: Term) -> Sequence[Term]: ...

    def fence(self, strength: Strength, when: Term) -> None: ...

    def access(
        self,
        pointer: Term,
        space: int,
        bits: int,
        when: Term,
        *,
        stored: Term | None = None,
        update: Callable[[Term], Term] | None = None,
        strength: Strength | None = None,
    ) -> Term:
        """A load, a store, or an atomic update from the old value to the new. Gives what it reads."""


class InlineAssembler(Protocol):
    def run_call(self, call: Instruction, operands: Sequence[Term], guard: Term) -> Sequence[Term]:
        """Gives each output's whole register."""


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

    def expansion(self, call: Instruction, module: Module) -> Instruction | None:
        """The plain instruction that a call stands for."""

    def effect(self, name: str, operands: Sequence[Term]) -> TargetEffect | None: ...

    def scope(self, name: str, space: int | None) -> SyncScope:
        """What a `syncscope` needs. `space` is given for an access that orders no other."""

    def inline_assembler(self, host: AssemblyHost) -> InlineAssembler: ...

    def approximations(self, name: str, format: Format, *operands: Term, may_flush: bool) -> Sequence[Term]:
        """What its instructions give in place of an IR operation that is marked `afn`."""

    def has_launch_bounds(self, function: Function) -> bool:
        """Whether the IR may state narrower ranges for the special registers than those above."""


class Position(Enum):
    """What a special register holds. All but the last three have an axis."""

    THREAD = auto()
    BLOCK_SIZE = auto()
    BLOCK = auto()
    GRID_SIZE = auto()
    LANE = auto()
    WARP_SIZE = auto()
    DYNAMIC_SHARED = auto()


class ReadRegister(NamedTuple):
    holds: Position
    axis: int = 0
    derive: Callable[[Term], Term] | None = None
    """For a register that is a function of another, such as the mask of the lower lanes."""


class Rendezvous(NamedTuple):
    """An operation at which threads wait for each other: a barrier, a shuffle or a vote."""

    name: str
    """As a kernel's author knows it."""
    mask: int | None
    """The operand that has a bit for each lane of the warp that it joins. None if it joins the whole block."""
    orders_memory: bool
    exchange: Callable[[Sequence[Term], "Peers"], Sequence[Term]] | None = None
    """From one thread's operands, the parts of its result."""
    unmodelled: Callable[[Sequence[Term]], Term] | None = None
    """True of operands that give it a meaning which is not modelled."""


class Peers(Protocol):
    """The threads at one `Rendezvous`, as one of them sees them. Lanes are 32-bit terms."""

    @property
    def lane(self) -> Term: ...

    def is_present(self, lane: Term) -> Term:
        """Whether that lane of this warp takes part."""

    def operand(self, position: int, lane: Term) -> Term:
        """What that lane gives. It is an unwritten value if the lane takes no part."""

    def count(self, position: int) -> tuple[Term, Term]:
        """How many threads of the block give an operand that is not zero, and how many give zero."""


class Unspecified(NamedTuple):
    """An intrinsic that touches no memory, and whose result may be any value: a clock, a fence."""

    name: str
    is_fence: bool = False


class AtomicUpdate(NamedTuple):
    """An intrinsic that updates what its first operand points to, and gives the old value."""

    update: Callable[..., Term]
    """From the old value and the other operands, the new value."""
    scope: str = ""


ThreadOperation = ReadRegister | Rendezvous | Unspecified | AtomicUpdate


class LaunchLimits(NamedTuple):
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    threads: int
    """In a block."""
    required_block: tuple[int, ...] | None = None


class ThreadTarget(Protocol):
    """What running a whole launch needs to know."""

    @property
    def warp_size(self) -> int: ...

    @property
    def shared_space(self) -> int:
        """The address space of which each block has its own."""

    def limits(self, kernel: Function) -> LaunchLimits: ...

    def operation(self, intrinsic: str) -> ThreadOperation | None: ...

    def is_block_scope(self, scope: str) -> bool:
        """Whether an atomic operation with this scope is atomic only within its block."""
