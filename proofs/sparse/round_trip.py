"""Where fields lie, and what compress followed by decompress gives. The semantics were read, not measured."""

from typing import Annotated

from laneproof import U32, Lanes, OneOf, assume, claim
from models.sparse import spec
from models.sparse.data import compresses_to, decompress, field_place, read_field, write_field
from models.sparse.layout import compress_layout, decompress_layout
from models.sparse.selection import Element, Keep, merit
from proofs.sparse.signatures import ElementBits, IndexBits, Repeat

FieldWidth = Annotated[int, OneOf(*spec.INDEX_BITS, *spec.ELEMENT_BITS)]


def field(registers: Lanes[U32], number: int, width: int) -> U32:
    """The specification's own reading of an operand: each register holds 32 / width fields, lowest first."""
    register, slot = divmod(number, 32 // width)
    return registers[register] // 2 ** (slot * width) % 2**width


def _assert_apart(width: int, first: U32, second: U32) -> None:
    assume(first < second < 4096)  # no operand has as many bits
    (register, bit), (next_register, next_bit) = field_place(first, U32(width)), field_place(second, U32(width))
    assert bit + width <= 32, "a field leaves its register"
    assert register < next_register or (register == next_register and bit + width <= next_bit), "two fields overlap"


@claim
def fields_neither_overlap_nor_straddle(width: FieldWidth, first: U32, second: U32) -> None:
    """Indices and elements alike. The layout was read from documents and not measured."""
    _assert_apart(width, first, second)


@claim(name="twin-three-bit-indices-straddle", expect="refuted")
def three_bit_fields_do_not_straddle(first: U32, second: U32) -> None:
    _assert_apart(3, first, second)


@claim
def compress_metadata_stays_in_its_operand(elem_bits: U32, idx_bits: U32, repeat: U32, number: U32) -> None:
    layout = compress_layout(elem_bits, idx_bits, repeat)
    assume(number < 2 * spec.compress_form(int(elem_bits), int(idx_bits), int(repeat)).groups)
    assert field_place(number, idx_bits)[0] < layout.mdata, "an index lies past the metadata"


@claim
def decompress_metadata_stays_in_its_operand(
    elem_bits: U32, idx_bits: U32, num_src: U32, num_tgt: U32, repeat: U32, number: U32
) -> None:
    layout = decompress_layout(elem_bits, idx_bits, num_src, num_tgt, repeat)
    assume(number < num_src * repeat)
    assert field_place(number, idx_bits)[0] < layout.mdata, "an index lies past the metadata"


@claim
def a_write_changes_just_its_field(width: FieldWidth, low: U32, high: U32, value: U32) -> None:
    assume(value < 2**width)
    before, count = Lanes([low, high]), 64 // width
    for number in range(count):
        after = Lanes([low, high])
        write_field(after, number, width, value)
        assert all(
            read_field(after, n, width) == (value if n == number else field(before, n, width)) for n in range(count)
        )


@claim
def all_but_two_compress_forms_have_an_inverse(elem_bits: ElementBits, idx_bits: IndexBits, repeat: Repeat) -> None:
    """b8.x64 would need decompress x128. Each other form has a 2:4 inverse with operands of the same sizes."""
    form = spec.compress_form(elem_bits, idx_bits, repeat)
    assert spec.decompress_exists(form) == ((elem_bits, repeat) != (8, 64)), "the exceptions are others"
    if spec.decompress_exists(form):
        inverse = decompress_layout(U32(elem_bits), U32(idx_bits), U32(2), U32(4), U32(form.groups))
        assert inverse == compress_layout(U32(elem_bits), U32(idx_bits), U32(repeat)), "the operands differ in size"


def _assert_round_trip(
    form: spec.Form, inverse: spec.Form, data: Lanes[U32], mdata: Lanes[U32], cdata: Lanes[U32]
) -> None:
    assume((len(mdata), len(cdata), len(data)) == form.registers)
    # With every element tied, compress may keep any two. That covers each way of choosing that spdesc can ask for.
    assume(compresses_to(form, data, mdata, cdata, lambda element: U32(0)))
    restored = decompress(inverse, mdata, cdata)
    assert len(restored) == len(data), "the result has another size"
    for group in range(form.groups):
        kept = field(mdata, 2 * group, form.idx_bits), field(mdata, 2 * group + 1, form.idx_bits)
        for position in range(4):
            wanted = field(data, 4 * group + position, form.elem_bits) if position in kept else U32(0)
            assert field(restored, 4 * group + position, form.elem_bits) == wanted, "an element is not restored"


@claim
def decompress_undoes_compress(
    elem_bits: ElementBits, idx_bits: IndexBits, repeat: Repeat, data: Lanes[U32], mdata: Lanes[U32], cdata: Lanes[U32]
) -> None:
    """In the 26 forms with an inverse, the kept elements come back in place with zeros elsewhere, however ties are
    broken. These semantics were read from documents and not measured.
    """
    form = spec.compress_form(elem_bits, idx_bits, repeat)
    assume(spec.decompress_exists(form))
    _assert_round_trip(form, form, data, mdata, cdata)


@claim(name="twin-inverse-with-the-wrong-index-size", expect="refuted")
def any_index_size_undoes_compress(data: Lanes[U32], mdata: Lanes[U32], cdata: Lanes[U32]) -> None:
    _assert_round_trip(spec.Form(16, 4, 2, 4, 1), spec.Form(16, 2, 2, 4, 1), data, mdata, cdata)


@claim(name="twin-inverse-with-the-same-repeat-factor", expect="refuted")
def the_same_repeat_undoes_compress(data: Lanes[U32], mdata: Lanes[U32], cdata: Lanes[U32]) -> None:
    """Compress counts 64 bits of data where decompress counts groups, so b8.x1 is undone by x2."""
    _assert_round_trip(spec.compress_form(8, 2, 1), spec.Form(8, 2, 2, 4, 1), data, mdata, cdata)


@claim
def compress_keeps_the_two_best(element: Element, keep: Keep, low: U32, high: U32, mdata: U32, cdata: U32) -> None:
    """The relation allows just the results that drop nothing better than they
    keep. So there always is one, and only ties leave a choice. Read from documents and not measured.
    """
    form, width = spec.compress_form(element.bits, 4, 1), element.bits
    data, indices, kept = Lanes([low, high]), Lanes([mdata]), Lanes([cdata])
    right = mdata < 256**form.groups
    for group in range(form.groups):
        first, second = field(indices, 2 * group, 4), field(indices, 2 * group + 1, 4)
        dense = [field(data, 4 * group + position, width) for position in range(4)]
        merits = [merit(value, element, keep) for value in dense]
        right = right and any(
            (first, second) == (a, b)
            and (field(kept, 2 * group, width), field(kept, 2 * group + 1, width)) == (dense[a], dense[b])
            and all(merits[c] <= merits[a] and merits[c] <= merits[b] for c in range(4) if c not in (a, b))
            for b in range(4)
            for a in range(b)
        )
    assert compresses_to(form, data, indices, kept, lambda value: merit(value, element, keep)) == right
