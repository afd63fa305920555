"""LLVM's constants, as far as the folder looks at them."""

from typing import TypeAlias

from laneproof import POISON, U8, UNDEF, Lanes, Undefined

Lane: TypeAlias = U8 | Undefined
"""The folder moves lanes and compares them but never computes with them, so a byte stands for any element."""

Bit: TypeAlias = U8 | Undefined
"""0 or 1; or, plus `UNRESOLVED`, a constant expression that will have that value when the program is linked."""

Mask: TypeAlias = Bit | Lanes[Bit]

UNRESOLVED = 2


def is_undefined(vector: Lanes[Lane]) -> bool:
    """`isa<UndefValue>`, which holds for poison too, but not for a mixture of the two."""
    return all(lane is UNDEF for lane in vector) or all(lane is POISON for lane in vector)


def is_splat(vector: Lanes[Lane]) -> bool:
    """Whether `getSplatValue` finds a value."""
    return not isinstance(vector[0], Undefined) and all(lane == vector[0] for lane in vector)


def is_zero(mask: Mask) -> bool:
    return all(bit == 0 for bit in mask) if isinstance(mask, Lanes) else mask == 0


def is_all_ones(mask: Mask) -> bool:
    return all(bit == 1 for bit in mask) if isinstance(mask, Lanes) else mask == 1


def is_resolved(mask: Mask) -> bool:
    """Whether each bit is an integer constant or undefined."""
    if isinstance(mask, Lanes):
        return all(is_resolved(bit) for bit in mask)
    return isinstance(mask, Undefined) or mask < UNRESOLVED
