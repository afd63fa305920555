"""Packs 16-bit lanes into 32-bit registers: from a bug to a proof for every length. See docs/tutorial.md."""

from laneproof import U16, U32, Lanes, claim


def pack_wrongly(lanes: Lanes[U16]) -> Lanes[U32]:
    registers = Lanes[U32]()
    for r in range((len(lanes) + 1) // 2):
        high = lanes[r + 1] if 2 * r + 1 < len(lanes) else U16(0)
        registers.append(U32(lanes[2 * r]) | U32(high) << 16)
    return registers


def half(registers: Lanes[U32], i: int) -> U16:
    """The specification: lane `i` is the `i`th half of the registers, low half first."""
    return U16(registers[i // 2] >> 16 * (i % 2))


@claim(expect="refuted")
def first_try(lanes: Lanes[U16]) -> None:
    registers = pack_wrongly(lanes)
    assert all(half(registers, i) == lanes[i] for i in range(len(lanes)))


def pack(lanes: Lanes[U16]) -> Lanes[U32]:
    registers = Lanes[U32]()
    for r in range((len(lanes) + 1) // 2):
        high = lanes[2 * r + 1] if 2 * r + 1 < len(lanes) else U16(0)
        registers.append(U32(lanes[2 * r]) | U32(high) << 16)
    return registers


@claim
def every_length(lanes: Lanes[U16]) -> None:
    registers = pack(lanes)
    assert all(half(registers, i) == lanes[i] for i in range(len(lanes)))
