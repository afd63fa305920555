"""wgmma and tcgen05: every legal form, and the type and size checks that compilers got wrong.

Legality was measured with ptxas. The compilers' mistakes were read in their sources and trackers.
"""

from typing import Literal

from laneproof import U32, assume, claim
from models.tensor_core import spec
from models.tensor_core.spec import Accumulator, Input, Shape
from models.tensor_core.tcgen05 import (
    MOST_REGISTERS,
    is_power_of_two,
    mlir_allows_length,
    registers_per_repeat,
    vector_registers,
)
from models.tensor_core.wgmma import (
    accumulates,
    accumulator_registers,
    inputs_match,
    mlir_nvgpu_allows,
    mlir_nvvm_allows,
    triton_allows_n,
)
from proofs.tensor_core.tables import tcgen05, wgmma

MUTATE = [
    inputs_match,
    accumulates,
    accumulator_registers,
    registers_per_repeat,
    is_power_of_two,
    vector_registers,
    mlir_allows_length,
]


@claim
def wgmma_rules_accept_just_the_listed_forms(d: Accumulator, a: Input, b: Input, m: U32, n: U32, k: U32) -> None:
    """The accumulator is N/2 registers, or N/4 of f16."""
    row = wgmma(d, a, b, m, n, k)
    assert (row is not None) == spec.wgmma_exists(d, a, b, int(m), int(n), int(k)), "the rules and the list differ"
    if row is not None:
        assert row["regs"] == n // (4 if d == "f16" else 2), "the accumulator has the wrong size"


@claim(name="W1-mlir-allows-f16-accumulator-for-bf16", expect="refuted")
def mlir_allows_only_real_types(d: Accumulator, a: Input, b: Input) -> None:
    """MLIR's isAllowedWGMMADataType, in the NVVM and NVGPU dialects. Read in the source; ptxas refuses the form."""
    assume(mlir_nvvm_allows(d, a, b))
    assert spec.families(d, a, b), "MLIR allows types that no instruction has"


@claim(name="W2-nvgpu-refuses-8-bit-integers", expect="refuted")
def nvgpu_allows_all_real_types(d: Accumulator, a: Input, b: Input) -> None:
    """The NVGPU dialect's copy asks for 16-bit integers where 8 bits were meant. Read in the source."""
    assume(spec.families(d, a, b))
    assert mlir_nvgpu_allows(d, a, b), "MLIR refuses types that an instruction has"


@claim(name="W3-nvgpu-allows-16-bit-integers", expect="refuted")
def nvgpu_allows_only_real_integers(a: Literal["b1", "s8", "u8", "s16"]) -> None:
    """The other side of the same slip. A later check in that verifier refuses integers anyway."""
    assume(mlir_nvgpu_allows("s32", a, a))
    assert spec.families("s32", a, a), "MLIR allows types that no instruction has"


@claim(name="W4-triton-refuses-n-of-8", expect="refuted")
def triton_allows_all_real_sizes(n: U32) -> None:
    """Triton's tl.dot asked for N >= 16. Read in Triton issue 8426."""
    assume(spec.wgmma_exists("f32", "f16", "f16", 64, int(n), 16))
    assert triton_allows_n(n), "Triton refuses an N that an instruction has"


@claim
def tcgen05_rules_accept_just_the_listed_forms(op: Literal["ld", "st"], shape: Shape, num: U32, pack: bool) -> None:
    """Each has the listed vector length, which is never above 128."""
    row = tcgen05(op, shape, num, pack)
    listed = spec.TCGEN05_REGISTERS[shape]
    if row is None:
        assert all(num != known for known in listed), "a listed form is refused"
    else:
        assert any(num == known and row["regs"] == regs for known, regs in listed.items()), "this form is not listed"


@claim(name="twin-tcgen05-limit-on-a-wrapping-product", expect="refuted")
def tcgen05_limit_on_the_product(shape: Shape, num: U32) -> None:
    """The limit as a manual would state it, w * num <= 128, in 32 bits."""
    assume(is_power_of_two(num) and num * registers_per_repeat(shape) <= MOST_REGISTERS)
    assert any(num == known for known in spec.TCGEN05_REGISTERS[shape]), "this form is not listed"


@claim
def least_vector_lengths_give_the_same_table(shape: Shape, length: U32) -> None:
    """MLIR states the tcgen05 table backwards, as the shortest vector of each shape."""
    listed = any(length == regs for regs in spec.TCGEN05_REGISTERS[shape].values())
    assert mlir_allows_length(shape, length) == listed, "the two statements differ"


@claim(name="twin-tcgen05-without-least-lengths", expect="refuted")
def any_power_of_two_length(shape: Shape, length: U32) -> None:
    """A verifier that ignores the shape. Misuse of this operation ended in a stack dump until LLVM PR 165677."""
    assume(is_power_of_two(length) and length <= MOST_REGISTERS)
    assert any(length == regs for regs in spec.TCGEN05_REGISTERS[shape].values()), "no instruction has this length"
