"""Where fields lie, and what compress followed by decompress gives. The semantics were read, not measured."""

from typing import Annotated

from laneproof import U32, Lanes, OneOf, assume, claim
from models.sparse import spec
from models.sparse.data import (
    Fields,
    Registers,
    compresses_to,
    decompress,
    expand,
    field_place,
    pack,
    selects,
    unpack,
)
from models.sparse.layout import compress_layout, decompress_layout
from proofs.sparse.signatures import ElementBits, IndexBits, KeptCount, Repeat

FieldWidth = Annotated[int, OneOf(*spec.INDEX_BITS, *spec.ELEMENT_BITS)]


def field(registers: Registers, number: int, width: int) -> U32:
    """The specification's own reading of an operand: each register holds 32 / width fields, lowest first."""
    register, slot = divmod(number, 32 // width)
    return (registers[register] >> slot * width) % (1 << width)


def _assert_apart(width: int, first: int, second: int) -> None:
    assume(0 <= first < second)
    (register, bit), (next_register, next_bit) = field_place(first, width), field_place(second, width)
    assert bit + width <= 32, "a field leaves its register"
    assert register < next_register or (register == next_register and bit + width <= next_bit), "two fields overlap"


@claim
def fields_neither_overlap_nor_straddle(width: FieldWidth, first: int, second: int) -> None:
    """Indices and elements alike. The layout was read from documents and not measured."""
    _assert_apart(width, first, second)


@claim(name="twin-three-bit-indices-straddle", expect="refuted")
def three_bit_fields_do_not_straddle(first: int, second: int) -> None:
    _assert_apart(3, first, second)


@claim
def packing_keeps_each_field(width: FieldWidth, registers: Registers) -> None:
    """Shown for two full registers and one field of a third."""
    count = 64 // width + 1
    assume(len(registers) == 3)
    fields = unpack(registers, count, width)
    assert fields == Lanes([field(registers, n, width) for n in range(count)]), "a field is misread"
    assert pack(fields, width) == Lanes([registers[0], registers[1], registers[2] % 2**width]), "a field is misplaced"


@claim
def compress_metadata_stays_in_its_operand(
    elem_bits: ElementBits, idx_bits: IndexBits, repeat: U32, number: int
) -> None:
    layout = compress_layout(U32(elem_bits), U32(idx_bits), repeat)
    assume(0 <= number < 2 * spec.compress_form(elem_bits, idx_bits, int(repeat)).groups)
    assert field_place(number, idx_bits)[0] < layout.mdata, "an index lies past the metadata"


@claim
def decompress_metadata_stays_in_its_operand(
    elem_bits: U32, idx_bits: IndexBits, num_src: KeptCount, num_tgt: U32, repeat: U32, number: int
) -> None:
    layout = decompress_layout(elem_bits, U32(idx_bits), U32(num_src), num_tgt, repeat)
    assume(0 <= number < num_src * int(repeat))
    assert field_place(number, idx_bits)[0] < layout.mdata, "an index lies past the metadata"


@claim
def all_but_two_compress_forms_have_an_inverse(elem_bits: ElementBits, idx_bits: IndexBits, repeat: Repeat) -> None:
    """b8.x64 would need decompress x128. Each other form has a 2:4 inverse with operands of the same sizes."""
    form = spec.compress_form(elem_bits, idx_bits, repeat)
    assert spec.decompress_exists(form) == ((elem_bits, repeat) != (8, 64)), "the exceptions are others"
    if spec.decompress_exists(form):
        inverse = decompress_layout(U32(elem_bits), U32(idx_bits), U32(2), U32(4), U32(form.groups))
        assert inverse == compress_layout(U32(elem_bits), U32(idx_bits), U32(repeat)), "the operands differ in size"


def _tied(element: U32) -> U32:
    """With every element tied, compress may keep any two. That covers each choice that spdesc can ask for."""
    return U32(0)


def _restored(group: int, dense: Fields, indices: Fields, got: Fields) -> bool:
    places = indices[2 * group], indices[2 * group + 1]
    return all(got[4 * group + at] == (dense[4 * group + at] if at in places else 0) for at in range(4))


@claim
def decompress_undoes_compress(groups: int, dense: Fields, indices: Fields, kept: Fields) -> None:
    """For any number of groups, and so in the 26 forms with an inverse, the kept elements come back in place with
    zeros elsewhere, however ties are broken. These semantics were read from documents and not measured.
    """
    form = spec.Form(16, 4, 2, 4, groups)  # the widths play no part once the operands are unpacked
    assume(len(dense) == 4 * form.groups and len(indices) == len(kept) == 2 * form.groups)
    assume(selects(form, dense, indices, kept, _tied))
    got = expand(form, indices, kept)
    assert len(got) == len(dense), "the result has another size"
    assert all(_restored(group, dense, indices, got) for group in range(form.groups)), "an element is not restored"


def _assert_round_trip(
    form: spec.Form, inverse: spec.Form, data: Registers, mdata: Registers, cdata: Registers
) -> None:
    assume((len(mdata), len(cdata), len(data)) == form.registers)
    assume(compresses_to(form, data, mdata, cdata, _tied))
    restored = decompress(inverse, mdata, cdata)
    assert len(restored) == len(data), "the result has another size"
    dense, got = (Lanes([field(r, n, form.elem_bits) for n in range(4 * form.groups)]) for r in (data, restored))
    indices = Lanes([field(mdata, n, form.idx_bits) for n in range(2 * form.groups)])
    assert all(_restored(group, dense, indices, got) for group in range(form.groups)), "an element is not restored"


@claim
def registers_make_the_round_trip(
    elem_bits: ElementBits, idx_bits: IndexBits, data: Registers, mdata: Registers, cdata: Registers
) -> None:
    """The same from registers to registers, in the forms with two groups. Read from documents and not measured."""
    form = spec.Form(elem_bits, idx_bits, 2, 4, 2)
    _assert_round_trip(form, form, data, mdata, cdata)


@claim(name="twin-inverse-with-the-wrong-index-size", expect="refuted")
def any_index_size_undoes_compress(data: Registers, mdata: Registers, cdata: Registers) -> None:
    _assert_round_trip(spec.Form(16, 4, 2, 4, 1), spec.Form(16, 2, 2, 4, 1), data, mdata, cdata)


@claim(name="twin-inverse-with-the-same-repeat-factor", expect="refuted")
def the_same_repeat_undoes_compress(data: Registers, mdata: Registers, cdata: Registers) -> None:
    """Compress counts 64 bits of data where decompress counts groups, so b8.x1 is undone by x2."""
    _assert_round_trip(spec.compress_form(8, 2, 1), spec.Form(8, 2, 2, 4, 1), data, mdata, cdata)
