"""The legal forms of both instructions, and the calls that stand for them."""

from typing import Annotated, Literal

from laneproof import U32, OneOf, rule, table
from models.sparse.layout import Layout, compress_layout, decompress_layout
from models.sparse.verifier import Call, Revision, Type, verify_compress, verify_decompress

ElementType = Annotated[U32, OneOf(8, 16, 32)]
# The intrinsics' declarations allow only these immediates.
IndexSize = Annotated[U32, OneOf(2, 4)]
GroupSize = Annotated[U32, OneOf(2, 4, 8, 16)]


@table
def spcompress(
    op: Literal["spcompress"], elem_bits: U32, idx_bits: U32, num_src: U32, num_tgt: U32, repeat: U32
) -> dict[str, U32]:
    """Every form of spcompress on sm_107a."""
    rule("ratio is 2:4", num_src == 2 and num_tgt == 4)
    return _columns(compress_layout(elem_bits, idx_bits, repeat))


@table
def spdecompress(
    op: Literal["spdecompress"], elem_bits: U32, idx_bits: U32, num_src: U32, num_tgt: U32, repeat: U32
) -> dict[str, U32]:
    """Every form of spdecompress on sm_107a."""
    return _columns(decompress_layout(elem_bits, idx_bits, num_src, num_tgt, repeat))


def _columns(layout: Layout) -> dict[str, U32]:
    return {
        "mdata_regs": layout.mdata,
        "cdata_regs": layout.cdata,
        "data_regs": layout.data,
        "total_regs": layout.total,
    }


@table
def spcompress_calls(
    elem_bits: ElementType, idx_size: IndexSize, mdata_lanes: U32, cdata_lanes: U32, data_lanes: U32
) -> dict[str, U32]:
    """Every call of llvm.nvvm.spcompress that the merged verifier accepts. No lanes means a scalar."""
    call = usual_call(elem_bits, idx_size, U32(4), mdata_lanes, cdata_lanes, data_lanes)
    return {"repeat": verify_compress(call, Revision.MERGED).repeat}


@table
def spdecompress_calls(
    elem_bits: ElementType, idx_size: IndexSize, num_tgt: GroupSize, mdata_lanes: U32, cdata_lanes: U32, data_lanes: U32
) -> dict[str, U32]:
    """Every call of llvm.nvvm.spdecompress that the merged verifier accepts. No lanes means a scalar."""
    call = usual_call(elem_bits, idx_size, num_tgt, mdata_lanes, cdata_lanes, data_lanes)
    form = verify_decompress(call, Revision.MERGED)
    return {"num_src": form.num_src, "repeat": form.repeat}


@table
def reviewed_spcompress_calls(
    elem_bits: ElementType, idx_size: IndexSize, mdata_lanes: U32, cdata_lanes: U32, data_lanes: U32
) -> dict[str, U32]:
    """Every call of llvm.nvvm.spcompress that the verifier accepted during review."""
    call = usual_call(elem_bits, idx_size, U32(4), mdata_lanes, cdata_lanes, data_lanes)
    return {"repeat": verify_compress(call, Revision.REVIEWED).repeat}


@table
def reviewed_spdecompress_calls(
    elem_bits: ElementType, idx_size: IndexSize, num_tgt: GroupSize, mdata_lanes: U32, cdata_lanes: U32, data_lanes: U32
) -> dict[str, U32]:
    """Every call of llvm.nvvm.spdecompress that the verifier accepted during review."""
    call = usual_call(elem_bits, idx_size, num_tgt, mdata_lanes, cdata_lanes, data_lanes)
    form = verify_decompress(call, Revision.REVIEWED)
    return {"num_src": form.num_src, "repeat": form.repeat}


def usual_call(
    elem_bits: U32, idx_size: U32, num_tgt: U32, mdata_lanes: U32, cdata_lanes: U32, data_lanes: U32
) -> Call:
    """One whose metadata is of i32, and whose other operands share an element type."""
    return Call(
        Type(mdata_lanes, U32(32)), Type(cdata_lanes, elem_bits), Type(data_lanes, elem_bits), idx_size, num_tgt
    )
