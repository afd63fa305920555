"""Which elements compress keeps, and where decompress puts them. The semantics were read, not measured."""

from typing import Annotated

from laneproof import I32, U32, Lanes, OneOf, assume, claim
from models.sparse import spec
from models.sparse.data import Fields, compresses_to, decompress, selects
from models.sparse.selection import Element, Keep, prefers
from proofs.sparse.round_trip import field
from proofs.sparse.signatures import ElementBits, IndexBits, KeptCount

_FRACTION_BITS = {Element.E5M2: 2, Element.E4M3: 3, Element.F16: 10, Element.BF16: 7}


def _is_nan(bits: U32, element: Element) -> bool:
    """The exponent is all ones. So is E4M3's fraction, since it has no infinity; in the others it is not zero."""
    if element not in _FRACTION_BITS:
        return False
    fractions, exponents = 1 << _FRACTION_BITS[element], 1 << (element.bits - 1 - _FRACTION_BITS[element])
    fraction, exponent = bits % fractions, bits // fractions % exponents
    return exponent == exponents - 1 and (fraction == 7 if element is Element.E4M3 else fraction != 0)


def _place(bits: U32, element: Element, by_magnitude: bool) -> I32:
    """A number that grows with the element's value, or with its magnitude."""
    half = 1 << (element.bits - 1)
    if element is Element.U8 or bits < half:
        return I32(bits)
    if element is Element.S8:
        return 256 - I32(bits) if by_magnitude else I32(bits) - 256
    return I32(bits - half) if by_magnitude else -1 - I32(bits - half)


def _assert_ordered(element: Element, keep: Keep, a: U32, b: U32, a_wins: bool) -> None:
    by_magnitude = keep in (Keep.LARGEST_MAGNITUDE, Keep.SMALLEST_MAGNITUDE)
    first, second = _place(a, element, by_magnitude), _place(b, element, by_magnitude)
    better = first < second if keep in (Keep.SMALLEST, Keep.SMALLEST_MAGNITUDE) else first > second
    wanted = not _is_nan(b, element) and (_is_nan(a, element) or better)
    assert a_wins == wanted, "the wrong element is preferred"


@claim
def merit_follows_the_numbers(element: Element, keep: Keep, a: U32, b: U32) -> None:
    """A NaN beats any number, and -0 is less than +0. Read from documents and not measured."""
    assume(a < 2**element.bits and b < 2**element.bits)
    _assert_ordered(element, keep, a, b, prefers(a, b, element, keep))


@claim(name="twin-floats-compared-as-bits", expect="refuted")
def bits_follow_the_numbers(a: U32, b: U32) -> None:
    assume(a < 2**16 and b < 2**16)
    _assert_ordered(Element.F16, Keep.LARGEST, a, b, a > b)


@claim
def compress_keeps_the_two_best(
    elem_bits: ElementBits, idx_bits: IndexBits, low: U32, high: U32, mdata: U32, cdata: U32
) -> None:
    """The relation allows just the results that drop nothing better than they keep, so only ties leave a choice.
    Shown for one group, with merits from 0 to 3, which can order its four elements in every way. Read from documents
    and not measured.
    """
    form = spec.Form(elem_bits, idx_bits, 2, 4, 1)
    data, indices, kept = Lanes([low, high]), Lanes([mdata]), Lanes([cdata])
    dense = [field(data, at, elem_bits) for at in range(4)]
    right = any(
        mdata == a + (b << idx_bits)
        and (field(kept, 0, elem_bits), field(kept, 1, elem_bits)) == (dense[a], dense[b])
        and all(dense[c] % 4 <= dense[a] % 4 and dense[c] % 4 <= dense[b] % 4 for c in range(4) if c not in (a, b))
        for b in range(4)
        for a in range(b)
    )
    assert compresses_to(form, data, indices, kept, lambda value: value % 4) == right, "the relation differs"


@claim
def compress_takes_each_group_alone(dense: Fields, indices: Fields, kept: Fields) -> None:
    """So what holds of one group holds of each. Shown for three."""
    assume(len(dense) == 12 and len(indices) == 6 and len(kept) == 6)

    def part(fields: Fields, group: int) -> Fields:
        return Lanes([fields[at] for at in range(len(fields)) if at * 3 // len(fields) == group])

    one, three = (spec.Form(16, 4, 2, 4, groups) for groups in (1, 3))
    each = [selects(one, part(dense, n), part(indices, n), part(kept, n), abs) for n in range(3)]
    assert selects(three, dense, indices, kept, abs) == all(each), "the groups affect one another"


@claim
def decompress_scatters_each_group(
    elem_bits: ElementBits,
    num_src: KeptCount,
    num_tgt: Annotated[int, OneOf(2, 4, 8, 16)],
    mdata: U32,
    low: U32,
    high: U32,
) -> None:
    """data[g*T + mdata[k]] = cdata[k], and zeros elsewhere. Shown for every ratio, with b4 indices and x2. Read from
    documents and not measured.
    """
    form = spec.Form(elem_bits, 4, num_src, num_tgt, 2)
    assume(spec.decompress_exists(form))
    indices, kept, wanted = Lanes([mdata]), Lanes([low, high]), Lanes.filled(2 * num_tgt, U32(0))
    for number in range(2 * num_src):
        assume(field(indices, number, 4) < num_tgt)
        wanted[field(indices, number, 4) + number // num_src * num_tgt] = field(kept, number, elem_bits)
    data = decompress(form, indices, kept)
    assert len(data) * 32 == len(wanted) * elem_bits, "the result has another size"
    assert all(field(data, n, elem_bits) == wanted[n] for n in range(len(wanted))), "an element is misplaced"
