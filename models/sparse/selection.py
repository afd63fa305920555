"""Which elements spcompress prefers, by its `spdesc` operand. Read from LLVM's NVPTX guide; not measured.

The 6-bit float types are left out, since what their top two bits mean is not documented.
"""

from enum import Enum

from laneproof import U32, assume


class Keep(Enum):
    LARGEST = 0
    LARGEST_MAGNITUDE = 1
    SMALLEST = 2
    SMALLEST_MAGNITUDE = 3


class Element(Enum):
    U8 = "u8"
    S8 = "s8"
    E5M2 = "e5m2"
    E4M3 = "e4m3"
    F16 = "f16"
    BF16 = "bf16"

    @property
    def bits(self) -> int:
        return 16 if self in (Element.F16, Element.BF16) else 8


_LARGEST_NUMBER = {Element.E5M2: 0x7C, Element.E4M3: 0x7E, Element.F16: 0x7C00, Element.BF16: 0x7F80}
"""A float whose magnitude bits are above these is a NaN."""


def prefers(a: U32, b: U32, element: Element, keep: Keep) -> bool:
    """Whether `a` is kept before `b`. This order is all that compress takes from the merits."""
    assume(a < 2**element.bits and b < 2**element.bits)
    return merit(a, element, keep) > merit(b, element, keep)


def merit(bits: U32, element: Element, keep: Keep) -> U32:
    """Greater for the element that is kept first. A NaN always wins a place, and -0 is less than +0."""
    sign = 1 << (element.bits - 1)
    negative = bits >= sign
    by_magnitude = keep in (Keep.LARGEST_MAGNITUDE, Keep.SMALLEST_MAGNITUDE)
    if element is Element.U8:
        order = bits
    elif element is Element.S8:
        assume(not (by_magnitude and bits == sign))  # the magnitude of -128 is not documented
        order = (256 - bits if negative else bits) if by_magnitude else bits ^ sign
    else:
        magnitude = bits % sign
        if magnitude > _LARGEST_NUMBER[element]:
            return ~U32(0)
        order = magnitude if by_magnitude else sign - 1 - magnitude if negative else sign + magnitude
    return order if keep in (Keep.LARGEST, Keep.LARGEST_MAGNITUDE) else 0xFFFF - order
