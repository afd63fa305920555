"""Legal forms and accepted type signatures correspond one to one."""

from typing import Annotated

from laneproof import U32, OneOf, assume, claim
from laneproof.extend import Explanation, Failure, explained_by
from models.sparse import spec
from models.sparse.verifier import Call, Qualifiers, Revision, Type, verify_compress, verify_decompress
from proofs.sparse.tables import GroupSize, IndexSize, spcompress_calls, spdecompress_calls, usual_call

ElementBits = Annotated[int, OneOf(*spec.ELEMENT_BITS)]
IndexBits = Annotated[int, OneOf(*spec.INDEX_BITS)]
KeptCount = Annotated[int, OneOf(1, 2, 4)]
Repeat = Annotated[int, OneOf(*spec.REPEATS)]


@claim
def each_compress_form_has_a_signature(elem_bits: ElementBits, idx_bits: IndexBits, repeat: Repeat) -> None:
    lanes = spec.compress_form(elem_bits, idx_bits, repeat).signature
    row = spcompress_calls(U32(elem_bits), U32(idx_bits), U32(lanes.mdata), U32(lanes.cdata), U32(lanes.data))
    assert row is not None and row["repeat"] == repeat, "the verifier refuses the form, or takes it for another"


@claim
def each_decompress_form_has_a_signature(
    elem_bits: ElementBits,
    idx_bits: IndexBits,
    num_src: KeptCount,
    num_tgt: GroupSize,
    repeat: Repeat,
) -> None:
    form = spec.Form(elem_bits, idx_bits, num_src, int(num_tgt), repeat)
    assume(spec.decompress_exists(form))
    mdata, cdata, data = form.signature
    row = spdecompress_calls(U32(elem_bits), U32(idx_bits), num_tgt, U32(mdata), U32(cdata), U32(data))
    assert row is not None, "the verifier refuses the form"
    assert row["num_src"] == num_src and row["repeat"] == repeat, "the verifier takes the form for another"


def _assert_usual_compress(call: Call, revision: Revision) -> None:
    found = verify_compress(call, revision)
    elem_bits, idx_bits, repeat = int(found.elem_bits), int(found.idx_bits), int(found.repeat)
    assert spec.compress_exists(elem_bits, idx_bits, repeat), "no instruction has this form"
    assert found.num_src == 2 and found.num_tgt == 4, "no instruction has this ratio"
    _assert_usual(call, found, spec.compress_form(elem_bits, idx_bits, repeat))


def _assert_usual_decompress(call: Call, revision: Revision) -> None:
    found = verify_decompress(call, revision)
    form = spec.Form(*[int(qualifier) for qualifier in found])
    assert spec.decompress_exists(form), "no instruction has this form"
    _assert_usual(call, found, form)


def _assert_usual(call: Call, found: Qualifiers, form: spec.Form) -> None:
    usual = form.signature
    assert call.idx_size == found.idx_bits and call.num_tgt == found.num_tgt, "an immediate has a second spelling"
    assert call.mdata.bits == 32 and call.mdata.lanes == usual.mdata, "the metadata has a second type"
    assert call.cdata.bits == found.elem_bits and call.cdata.lanes == usual.cdata, "cdata has a second type"
    assert call.data.bits == found.elem_bits and call.data.lanes == usual.data, "data has a second type"


@claim
def no_compress_form_has_two_signatures(
    idx_size: IndexSize,
    num_tgt: U32,
    mdata_lanes: U32,
    mdata_bits: U32,
    cdata_lanes: U32,
    cdata_bits: U32,
    data_lanes: U32,
    data_bits: U32,
) -> None:
    """As merged, for integer types of any width and length."""
    types = Type(mdata_lanes, mdata_bits), Type(cdata_lanes, cdata_bits), Type(data_lanes, data_bits)
    _assert_usual_compress(Call(*types, idx_size, num_tgt), Revision.MERGED)


@claim
def decompress_data_has_a_listed_type(
    idx_size: U32,
    num_tgt: GroupSize,
    mdata_lanes: U32,
    mdata_bits: U32,
    cdata_lanes: U32,
    cdata_bits: U32,
    data_lanes: U32,
    data_bits: U32,
) -> None:
    """As merged. So the next claim, which takes these types case by case, covers every call."""
    types = Type(mdata_lanes, mdata_bits), Type(cdata_lanes, cdata_bits), Type(data_lanes, data_bits)
    verify_decompress(Call(*types, idx_size, num_tgt), Revision.MERGED)
    assert data_bits in spec.ELEMENT_BITS and data_lanes in [num_tgt * n for n in spec.REPEATS], "it is not listed"


@claim
def no_decompress_form_has_two_signatures(
    idx_size: U32,
    num_tgt: GroupSize,
    mdata_lanes: U32,
    mdata_bits: U32,
    cdata_lanes: U32,
    cdata_bits: U32,
    groups: Repeat,
    data_bits: ElementBits,
) -> None:
    """As merged, for mdata and cdata of any integer width and length."""
    types = Type(mdata_lanes, mdata_bits), Type(cdata_lanes, cdata_bits), Type(num_tgt * groups, U32(data_bits))
    _assert_usual_decompress(Call(*types, idx_size, num_tgt), Revision.MERGED)


def _spelled(kind: Type) -> str:
    return f"<{kind.lanes} x i{kind.bits}>" if kind.lanes else f"i{kind.bits}"


def _second_spelling(failure: Failure) -> Explanation:
    call: Call = failure.local("call")
    usual = Type(U32(failure.local("usual").mdata), U32(32))
    types = f"mdata {_spelled(call.mdata)}, cdata {_spelled(call.cdata)}, data {_spelled(call.data)}"
    return Explanation(
        shown=f"{types}, idx_size {call.idx_size}, num_tgt {call.num_tgt}",
        notes=[f"the verifier accepts both {_spelled(call.mdata)} and {_spelled(usual)} as this form's metadata"],
    )


@explained_by(_second_spelling)
@claim(name="V1-reviewed-spcompress-accepts-one-lane-metadata", expect="refuted")
def reviewed_compress_has_one_signature(
    elem_bits: Annotated[U32, OneOf(8, 16)], idx_size: IndexSize, mdata_lanes: U32, cdata_lanes: U32, data_lanes: U32
) -> None:
    """As reviewed, the verifier took `<1 x i32>` as well as `i32`. The reviewer asked, and it was changed."""
    call = usual_call(elem_bits, idx_size, U32(4), mdata_lanes, cdata_lanes, data_lanes)
    _assert_usual_compress(call, Revision.REVIEWED)


@explained_by(_second_spelling)
@claim(name="V1-reviewed-spdecompress-accepts-one-lane-metadata", expect="refuted")
def reviewed_decompress_has_one_signature(
    elem_bits: Annotated[U32, OneOf(8, 16)],
    idx_size: IndexSize,
    num_tgt: GroupSize,
    mdata_lanes: U32,
    cdata_lanes: U32,
    data_lanes: U32,
) -> None:
    """The same second spelling, `<1 x i32>`."""
    call = usual_call(elem_bits, idx_size, num_tgt, mdata_lanes, cdata_lanes, data_lanes)
    _assert_usual_decompress(call, Revision.REVIEWED)
