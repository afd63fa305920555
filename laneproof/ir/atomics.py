"""What an atomic instruction orders, and what `atomicrmw` computes."""

from enum import Flag, auto

from laneproof.ir.types import PTR
from laneproof.ir.values import Instruction, Symbol
from laneproof.support.errors import Unsupported


class Ordering(Flag):
    RELAXED = 0
    ACQUIRE = auto()
    RELEASE = auto()
    TOTAL = auto()
    """It takes part in the one order of all sequentially consistent operations."""
    ACQ_REL = ACQUIRE | RELEASE
    SEQ_CST = ACQUIRE | RELEASE | TOTAL

    def __str__(self) -> str:
        return "seq_cst" if Ordering.TOTAL in self else (self.name or "").lower()


_ORDERINGS = {"acquire": Ordering.ACQUIRE, "release": Ordering.RELEASE}
_ORDERINGS |= {"acq_rel": Ordering.ACQ_REL, "seq_cst": Ordering.SEQ_CST}
_MEANINGLESS = {"load": Ordering.RELEASE, "store": Ordering.ACQUIRE}
_OPERATORS = {op: op for op in ("add", "sub", "and", "or", "xor", "fadd", "fsub")}
_OPERATORS |= {op: f"atomicrmw {op}" for op in ("nand", "uinc_wrap", "udec_wrap", "usub_cond")}
_INTRINSICS = {"max": "smax", "min": "smin", "umax": "umax", "umin": "umin", "usub_sat": "usub.sat"}
_INTRINSICS |= {"fmax": "maxnum", "fmin": "minnum", "fmaximum": "maximum", "fminimum": "minimum"}
_INTRINSICS |= {"fmaximumnum": "maximumnum", "fminimumnum": "minimumnum"}


def is_atomic(instruction: Instruction) -> bool:
    return instruction.op in ("atomicrmw", "cmpxchg", "fence") or "atomic" in instruction.flags


def ordering_of(instruction: Instruction) -> Ordering:
    """For a `cmpxchg`, all that it needs in success or in failure."""
    ordering = Ordering.RELAXED
    for flag in instruction.flags:
        ordering |= _ORDERINGS.get(flag, Ordering.RELAXED)
    return ordering & ~_MEANINGLESS.get(instruction.op, Ordering.RELAXED)


def update_of(rmw: Instruction) -> Instruction:
    """The plain instruction that gives the new value from the old one and the operand. `xchg` has none."""
    if rmw.predicate in _OPERATORS:
        update = Instruction(_OPERATORS[rmw.predicate])
    elif rmw.predicate in _INTRINSICS:
        update = Instruction("call")
        update.callee = Symbol(PTR, f"llvm.{_INTRINSICS[rmw.predicate]}")
    else:
        raise Unsupported(f"atomicrmw {rmw.predicate} is not modelled")
    update.type, update.operands = rmw.type, [rmw.operands[1]] * 2
    return update
