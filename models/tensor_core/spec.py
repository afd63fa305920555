"""The forms that ptxas accepts, listed family by family."""

from typing import Literal, NamedTuple

Accumulator = Literal["f16", "f32", "s32"]
Input = Literal["f16", "bf16", "tf32", "e4m3", "e5m2", "s8", "u8", "b1"]
Shape = Literal["32x32b", "16x64b", "16x32bx2", "16x128b", "16x256b"]


class Family(NamedTuple):
    """A and B may be any two of `inputs`."""

    inputs: tuple[str, ...]
    accumulators: tuple[str, ...]
    k: int
    ns: tuple[int, ...]


_FLOAT_NS = tuple(range(8, 257, 8))
_INTEGER_NS = (8, 16, 24, *range(32, 257, 16))
FAMILIES = (
    Family(("f16",), ("f16", "f32"), 16, _FLOAT_NS),
    Family(("bf16",), ("f32",), 16, _FLOAT_NS),
    Family(("tf32",), ("f32",), 8, _FLOAT_NS),
    Family(("e4m3", "e5m2"), ("f16", "f32"), 32, _FLOAT_NS),
    Family(("s8", "u8"), ("s32",), 32, _INTEGER_NS),
    Family(("b1",), ("s32",), 256, _INTEGER_NS),
)

TCGEN05_REGISTERS = {
    "32x32b": {1: 1, 2: 2, 4: 4, 8: 8, 16: 16, 32: 32, 64: 64, 128: 128},
    "16x64b": {1: 1, 2: 2, 4: 4, 8: 8, 16: 16, 32: 32, 64: 64, 128: 128},
    "16x32bx2": {1: 1, 2: 2, 4: 4, 8: 8, 16: 16, 32: 32, 64: 64, 128: 128},
    "16x128b": {1: 2, 2: 4, 4: 8, 8: 16, 16: 32, 32: 64, 64: 128},
    "16x256b": {1: 4, 2: 8, 4: 16, 8: 32, 16: 64, 32: 128},
}
"""By shape and `num`, the length of the vector."""


def families(d: str, a: str, b: str) -> list[Family]:
    return [family for family in FAMILIES if a in family.inputs and b in family.inputs and d in family.accumulators]


def wgmma_exists(d: str, a: str, b: str, m: int, n: int, k: int) -> bool:
    return any(m == 64 and n in family.ns and k == family.k for family in families(d, a, b))
