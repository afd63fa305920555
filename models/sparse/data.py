"""What the two instructions do to registers. Read from documents and simulators; not measured on a GPU.

An operand is one string of bits from bit 0 of its first register, and an index is relative to its group.
"""

from collections.abc import Callable

from laneproof import U32, Lanes
from models.sparse.spec import Form

Registers = Lanes[U32]


def field_place(number: U32, width: U32) -> tuple[U32, U32]:
    """The register of a field, and its lowest bit there."""
    return number * width // 32, number * width % 32


def read_field(registers: Registers, number: int, width: int) -> U32:
    register, bit = field_place(U32(number), U32(width))
    return registers[register] >> bit & ((1 << width) - 1)


def write_field(registers: Registers, number: int, width: int, value: U32) -> None:
    register, bit = field_place(U32(number), U32(width))
    registers[register] = registers[register] & ~(U32((1 << width) - 1) << bit) | value << bit


def decompress(form: Form, mdata: Registers, cdata: Registers) -> Registers:
    """Each index must be less than the group's size. Of two equal indices the later wins, which is not documented."""
    data = Lanes.filled(form.registers[2], U32(0))
    for group in range(form.groups):
        for kept in range(group * form.kept, (group + 1) * form.kept):
            index = read_field(mdata, kept, form.idx_bits)
            assert index < form.dense, "an index is outside its group"
            for position in range(form.dense):
                if index == position:
                    value = read_field(cdata, kept, form.elem_bits)
                    write_field(data, group * form.dense + position, form.elem_bits, value)
    return data


def compresses_to(form: Form, data: Registers, mdata: Registers, cdata: Registers, merit: Callable[[U32], U32]) -> bool:
    """Whether compress may give `mdata` and `cdata`. It keeps the elements of greatest merit; ties are left open."""
    used = form.groups * 2 * form.idx_bits
    zero_extended = used >= 32 or mdata[0] >> used == 0
    return zero_extended and all(_group_kept(form, group, data, mdata, cdata, merit) for group in range(form.groups))


def _group_kept(
    form: Form, group: int, data: Registers, mdata: Registers, cdata: Registers, merit: Callable[[U32], U32]
) -> bool:
    dense = [read_field(data, 4 * group + position, form.elem_bits) for position in range(4)]
    low, high = read_field(mdata, 2 * group, form.idx_bits), read_field(mdata, 2 * group + 1, form.idx_bits)
    first, second = read_field(cdata, 2 * group, form.elem_bits), read_field(cdata, 2 * group + 1, form.elem_bits)
    least_kept = min(merit(first), merit(second))
    return low < high < 4 and all(
        dense[p] == first if p == low else dense[p] == second if p == high else merit(dense[p]) <= least_kept
        for p in range(4)
    )
