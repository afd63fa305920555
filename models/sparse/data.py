"""What the two instructions do to registers. Read from documents and simulators; not measured on a GPU.

An operand is one string of bits from bit 0 of its first register, and an index is relative to its group.
"""

from collections.abc import Callable

from laneproof import U32, Lanes
from models.sparse.spec import Form

Registers = Lanes[U32]
Fields = Lanes[U32]
"""An operand taken apart: one lane for each index or element."""
Merit = Callable[[U32], U32]


def field_place(number: int, width: int) -> tuple[int, int]:
    """The register of a field, and its lowest bit there."""
    return number * width // 32, number * width % 32


def unpack(registers: Registers, count: int, width: int) -> Fields:
    places = [field_place(number, width) for number in range(count)]
    return Lanes([registers[register] >> bit & ((1 << width) - 1) for register, bit in places])


def pack(fields: Fields, width: int) -> Registers:
    """Bits that no field takes are zero."""
    registers = Lanes.filled((len(fields) * width + 31) // 32, U32(0))
    for number in range(len(fields)):
        register, bit = field_place(number, width)
        registers[register] |= fields[number] << bit
    return registers


def decompress(form: Form, mdata: Registers, cdata: Registers) -> Registers:
    count = form.groups * form.kept
    dense = expand(form, unpack(mdata, count, form.idx_bits), unpack(cdata, count, form.elem_bits))
    return pack(dense, form.elem_bits)


def expand(form: Form, indices: Fields, kept: Fields) -> Fields:
    dense = Lanes[U32]()
    for group in range(form.groups):
        for element in expand_group(form, group, indices, kept):
            dense.append(element)
    return dense


def expand_group(form: Form, group: int, indices: Fields, kept: Fields) -> Fields:
    """Each index must be less than the group's size. Of two equal indices the later wins, which is not documented."""
    elements = Lanes.filled(form.dense, U32(0))
    for slot in range(form.kept):
        number = group * form.kept + slot
        elements[indices[number]] = kept[number]
    return elements


def compresses_to(form: Form, data: Registers, mdata: Registers, cdata: Registers, merit: Merit) -> bool:
    """Whether compress may give `mdata` and `cdata`. Metadata shorter than a register is zero-extended."""
    dense = unpack(data, 4 * form.groups, form.elem_bits)
    indices, kept = unpack(mdata, 2 * form.groups, form.idx_bits), unpack(cdata, 2 * form.groups, form.elem_bits)
    return mdata == pack(indices, form.idx_bits) and selects(form, dense, indices, kept, merit)


def selects(form: Form, dense: Fields, indices: Fields, kept: Fields, merit: Merit) -> bool:
    """Each group keeps its two elements of greatest merit, the lower position first. Ties are left open."""
    return all(_selects_in(group, dense, indices, kept, merit) for group in range(form.groups))


def _selects_in(group: int, dense: Fields, indices: Fields, kept: Fields, merit: Merit) -> bool:
    four = [dense[4 * group + position] for position in range(4)]
    low, high, first, second = indices[2 * group], indices[2 * group + 1], kept[2 * group], kept[2 * group + 1]
    least_kept = min(merit(first), merit(second))
    return low < high < 4 and all(
        four[p] == first if p == low else four[p] == second if p == high else merit(four[p]) <= least_kept
        for p in range(4)
    )
