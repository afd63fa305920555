"""How a behaviour gives an IR intrinsic or a machine instruction its meaning, in its `intrinsics` module."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Intrinsic:
    """The meaning of the functions named `name`, or `name` and then a dot and any suffix.

    `meaning` is ordinary Python, run as a claim is. It takes the result's lane count and lane width, then each operand
    as `Lanes` (a scalar has one lane) of unsigned words, or of bools for i1; a lane may be `POISON`. It returns the
    result as `Lanes` of words or bools, `POISON` and `UNDEF`. Where an `assert` or an index fails, the call has
    undefined behaviour. An undef operand comes as some word, and each possible one counts.
    """

    name: str
    meaning: Callable[..., Any]


@dataclass(frozen=True)
class MachineInstruction:
    """The meaning of an opcode that computes one register from others, such as PTX's `vshl.u32.u32.u32.clamp`.

    `name` has all its modifiers. `bits` has the width of the destination, and then of each source. `meaning` is called
    as an `Intrinsic`'s is, on scalars. Where it fails or gives `POISON`, the result may be anything.
    """

    name: str
    meaning: Callable[..., Any]
    bits: Sequence[int]
