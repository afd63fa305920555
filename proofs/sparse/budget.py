"""The layout functions against PTX's own rules, for every 32-bit argument."""

from laneproof import U32, assume, claim
from models.sparse import spec
from models.sparse.layout import (
    REGISTER_BUDGET,
    Layout,
    compress_registers,
    decompress_arithmetic,
    decompress_registers,
)
from proofs.sparse.signatures import ElementBits, IndexBits, KeptCount
from proofs.sparse.tables import GroupSize, spcompress, spdecompress

MOST_REGISTERS = 224


def exact(layout: Layout) -> tuple[int, int, int]:
    return int(layout.mdata), int(layout.cdata), int(layout.data)


@claim
def unlisted_qualifiers_are_refused(elem_bits: U32, idx_bits: U32, num_src: U32, num_tgt: U32, repeat: U32) -> None:
    """So the claims that take the listed ones case by case cover every 32-bit argument."""
    sizes = elem_bits in spec.ELEMENT_BITS and idx_bits in spec.INDEX_BITS
    if not (sizes and any(num_src == s and num_tgt == t for s, t in spec.RATIOS)):
        assert spdecompress("spdecompress", elem_bits, idx_bits, num_src, num_tgt, repeat) is None, "it is accepted"
    if not (sizes and num_src == 2 and num_tgt == 4):
        assert spcompress("spcompress", elem_bits, idx_bits, num_src, num_tgt, repeat) is None, "it is accepted"


@claim
def compress_accepts_just_the_legal_forms(elem_bits: ElementBits, idx_bits: IndexBits, repeat: U32) -> None:
    accepted = spcompress("spcompress", U32(elem_bits), U32(idx_bits), U32(2), U32(4), repeat) is not None
    assert accepted == spec.compress_exists(elem_bits, idx_bits, int(repeat)), "LLVM and PTX differ"


@claim
def decompress_accepts_just_the_legal_forms(
    elem_bits: ElementBits, idx_bits: IndexBits, num_src: KeptCount, num_tgt: GroupSize, repeat: U32
) -> None:
    accepted = spdecompress("spdecompress", U32(elem_bits), U32(idx_bits), U32(num_src), num_tgt, repeat) is not None
    form = spec.Form(elem_bits, idx_bits, num_src, int(num_tgt), int(repeat))
    assert accepted == spec.decompress_exists(form), "LLVM and PTX differ"


@claim
def every_form_fits_253_registers(
    compress: bool, elem_bits: ElementBits, idx_bits: IndexBits, num_src: KeptCount, num_tgt: GroupSize, repeat: U32
) -> None:
    """It does so before the budget is tested, so that test never fires."""
    layout = _before_the_budget(compress, U32(elem_bits), U32(idx_bits), U32(num_src), num_tgt, repeat)
    assert layout.total <= REGISTER_BUDGET, "the operands take more than 253 registers"


@claim
def the_maximum_is_224_registers(
    compress: bool, elem_bits: ElementBits, idx_bits: IndexBits, num_src: KeptCount, num_tgt: GroupSize, repeat: U32
) -> None:
    """No form takes more, and b8.b4.x64 (4:8 for decompress) takes that many."""
    layout = _before_the_budget(compress, U32(elem_bits), U32(idx_bits), U32(num_src), num_tgt, repeat)
    kept, dense = (2, 4) if compress else (4, 8)
    largest = _before_the_budget(compress, U32(8), U32(4), U32(kept), U32(dense), U32(64))
    assert layout.total <= largest.total == MOST_REGISTERS, "224 is not the maximum"


@claim(name="twin-every-form-fits-223-registers", expect="refuted")
def every_form_fits_223_registers(elem_bits: U32, idx_bits: U32, num_src: U32, num_tgt: U32, repeat: U32) -> None:
    layout = decompress_registers(elem_bits, idx_bits, num_src, num_tgt, repeat)
    assert layout.total < MOST_REGISTERS, "the operands take more than 223 registers"


@claim
def nothing_wraps_in_compress(elem_bits: U32, idx_bits: U32, repeat: U32) -> None:
    """The 32-bit sizes and their sum are those of unbounded arithmetic."""
    layout = compress_registers(elem_bits, idx_bits, repeat)
    _assert_exact(layout, spec.compress_form(int(elem_bits), int(idx_bits), int(repeat)))


@claim
def nothing_wraps_in_decompress(
    elem_bits: ElementBits, idx_bits: IndexBits, num_src: KeptCount, num_tgt: GroupSize, repeat: U32
) -> None:
    """The 32-bit sizes and their sum are those of unbounded arithmetic."""
    layout = decompress_registers(U32(elem_bits), U32(idx_bits), U32(num_src), num_tgt, repeat)
    _assert_exact(layout, spec.Form(elem_bits, idx_bits, num_src, int(num_tgt), int(repeat)))


@claim(name="twin-products-wrap-without-the-element-test", expect="refuted")
def nothing_wraps_whatever_the_element(elem_bits: U32) -> None:
    """The order of the tests matters: the membership tests are what keeps the products small."""
    layout = decompress_arithmetic(elem_bits, U32(2), U32(2), U32(4), U32(1))
    _assert_exact(layout, spec.Form(int(elem_bits), 2, 2, 4, 1))


def _before_the_budget(
    compress: bool, elem_bits: U32, idx_bits: U32, num_src: U32, num_tgt: U32, repeat: U32
) -> Layout:
    if compress:
        assume(num_src == 2 and num_tgt == 4)
        return compress_registers(elem_bits, idx_bits, repeat)
    return decompress_registers(elem_bits, idx_bits, num_src, num_tgt, repeat)


def _assert_exact(layout: Layout, form: spec.Form) -> None:
    assert exact(layout) == form.registers, "an operand's size wraps"
    assert int(layout.total) == sum(form.registers), "the total wraps"
