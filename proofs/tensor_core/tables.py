"""The legal forms."""

from typing import Literal

from laneproof import U32, table
from models.tensor_core.spec import Accumulator, Input, Shape
from models.tensor_core.tcgen05 import vector_registers
from models.tensor_core.wgmma import accumulator_registers


@table
def wgmma(d: Accumulator, a: Input, b: Input, m: U32, n: U32, k: U32) -> dict[str, U32]:
    """Every dense wgmma.mma_async on sm_90a."""
    return {"regs": accumulator_registers(d, a, b, m, n, k)}


@table
def tcgen05(op: Literal["ld", "st"], shape: Shape, num: U32, pack: bool) -> dict[str, U32]:
    """Every tcgen05.ld and tcgen05.st on sm_100a."""
    return {"regs": vector_registers(shape, num)}
