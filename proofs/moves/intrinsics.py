"""NVVM's byte permutations, after the PTX manual's description of `prmt`."""

from typing import Any

from laneproof import POISON, U32, Lanes
from laneproof.extend import Intrinsic

Operand = Lanes[Any]
# For each value of the selector's low two bits, the selector that does the same in the default mode.
MODES = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


def permuted(low: U32, high: U32, selector: U32) -> U32:
    result = U32(0)
    for place in range(4):
        nibble = selector >> 4 * place & 15
        byte = (high if nibble & 4 else low) >> ((nibble & 3) << 3) & 255
        if nibble & 8:
            byte = U32(255 if byte >= 128 else 0)
        result |= byte << 8 * place
    return result


def prmt(mode: str | None) -> Intrinsic:
    def of_two(lanes: int, bits: int, low: Operand, high: Operand, selector: Operand) -> Operand:
        if low[0] is POISON or high[0] is POISON or selector[0] is POISON:
            return Lanes([POISON])
        chosen = selector[0]
        for value, equivalent in enumerate(MODES[mode] if mode else ()):
            if selector[0] & 3 == value:
                chosen = U32(equivalent)
        return Lanes([permuted(low[0], high[0], chosen)])

    def of_one(lanes: int, bits: int, word: Operand, selector: Operand) -> Operand:
        return of_two(lanes, bits, word, Lanes([U32(0)]), selector)

    return Intrinsic(f"llvm.nvvm.prmt{f'.{mode}' if mode else ''}", of_two if mode in (None, "f4e", "b4e") else of_one)


default, f4e, b4e, rc8, ecl, ecr, rc16 = map(prmt, (None, *MODES))
