"""The verifier's checks on a call's operand types, as reviewed and as merged. Read from LLVM's source."""

from enum import Enum
from typing import NamedTuple

from laneproof import U32, rule
from models.sparse.layout import Layout, compress_layout, decompress_layout, divide_ceil


class Revision(Enum):
    REVIEWED = "accepts <1 x i32> as metadata"
    MERGED = "vector metadata has two lanes or more"


class Type(NamedTuple):
    """`<lanes x iBITS>`, or with no lanes the scalar `iBITS`."""

    lanes: U32
    bits: U32


class Call(NamedTuple):
    """The types and immediates of a call of either intrinsic."""

    mdata: Type
    cdata: Type
    data: Type
    idx_size: U32
    num_tgt: U32


class Qualifiers(NamedTuple):
    """The instruction that a call stands for."""

    elem_bits: U32
    idx_bits: U32
    num_src: U32
    num_tgt: U32
    repeat: U32


def verify_compress(call: Call, revision: Revision) -> Qualifiers:
    declared = _declared_registers(call, revision)
    rule("groups of four", call.num_tgt == 4)
    rule("data is whole groups", call.data.lanes % 4 == 0)
    rule("cdata is half of data", call.cdata.lanes == 2 * (call.data.lanes // 4))
    rule("data is pairs of registers", declared.data % 2 == 0)
    repeat = declared.data // 2
    _match(declared, compress_layout(call.data.bits, call.idx_size, repeat))
    return Qualifiers(call.data.bits, call.idx_size, U32(2), call.num_tgt, repeat)


def verify_decompress(call: Call, revision: Revision) -> Qualifiers:
    declared = _declared_registers(call, revision)
    rule("data is whole groups", call.num_tgt != 0 and call.data.lanes % call.num_tgt == 0)
    repeat = call.data.lanes // call.num_tgt
    rule("cdata is whole groups", repeat != 0 and call.cdata.lanes % repeat == 0)
    form = Qualifiers(call.data.bits, call.idx_size, call.cdata.lanes // repeat, call.num_tgt, repeat)
    _match(declared, decompress_layout(form.elem_bits, form.idx_bits, form.num_src, form.num_tgt, form.repeat))
    return form


def _declared_registers(call: Call, revision: Revision) -> Layout:
    rule("metadata is i32", call.mdata.bits == 32)
    if revision is Revision.MERGED:
        rule("metadata is not <1 x i32>", call.mdata.lanes != 1)
    cdata, data = _vector_registers(call.cdata), _vector_registers(call.data)
    rule("same element type", call.cdata.bits == call.data.bits)
    return Layout(max(call.mdata.lanes, U32(1)), cdata, data)


def _vector_registers(vector: Type) -> U32:
    rule("vector of i8 or i16", vector.lanes != 0 and vector.bits in (8, 16))
    return divide_ceil(vector.lanes, 32 // vector.bits)


def _match(declared: Layout, needed: Layout) -> None:
    rule("mdata registers", declared.mdata == needed.mdata)
    rule("cdata registers", declared.cdata == needed.cdata)
    rule("data registers", declared.data == needed.data)
