"""Constant vectors in NVPTX global initializers (LLVM PR 183628): are the lanes packed as LangRef lays them out?"""

# In the order of the report.
# ruff: noqa: F401, I001
from proofs.packing.review_bug import (
    byte_index_i4,
    byte_index_i2,
    byte_index_i1,
    hidden_when_short,
    shows_when_long,
    shows_in_the_fixed_loop,
)
from proofs.packing.any_length import fixed_loop, tail_dropped, tail_always_written, reviewed_loop
from proofs.packing.released import p1, p2, p3, p4, p5, p6, p7, not_packed, not_padded, padded
from proofs.packing.repairs import (
    repaired_any_length,
    repaired_alone,
    repaired_before_a_field,
    repaired_between_fields,
    repaired_in_an_array,
    repaired_scalars,
    repaired_padding,
)
from models.packing import repaired

MUTATE = [repaired]
