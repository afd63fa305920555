"""Which forms PTX has and how large their operands are, in unbounded integers. Measured with ptxas."""

from typing import NamedTuple

ELEMENT_BITS = (8, 16)
INDEX_BITS = (2, 4)
REPEATS = (1, 2, 4, 8, 16, 32, 64)
RATIOS = ((1, 2), (1, 4), (1, 8), (1, 16), (2, 4), (2, 8), (2, 16), (4, 8), (4, 16))
"""Kept and dense elements in a group."""


class Signature(NamedTuple):
    """The lanes of each operand's type in LLVM IR. Metadata of one register is a scalar, which has none."""

    mdata: int
    cdata: int
    data: int


class Form(NamedTuple):
    """An instruction's qualifiers. For both instructions `groups` counts groups, which compress's `.x` does not."""

    elem_bits: int
    idx_bits: int
    kept: int
    dense: int
    groups: int

    @property
    def registers(self) -> tuple[int, int, int]:
        """Of mdata, cdata and data."""
        return (
            _registers(self.groups * self.kept * self.idx_bits),
            _registers(self.groups * self.kept * self.elem_bits),
            _registers(self.groups * self.dense * self.elem_bits),
        )

    @property
    def signature(self) -> Signature:
        mdata = self.registers[0]
        return Signature(0 if mdata == 1 else mdata, self.groups * self.kept, self.groups * self.dense)


def _registers(bits: int) -> int:
    return (bits + 31) // 32


def compress_form(elem_bits: int, idx_bits: int, repeat: int) -> Form:
    """Compress's repeat factor counts 64 bits of dense data: two groups of bytes, or one of halves."""
    return Form(elem_bits, idx_bits, 2, 4, repeat * 2 if elem_bits == 8 else repeat)


def compress_exists(elem_bits: int, idx_bits: int, repeat: int) -> bool:
    return elem_bits in ELEMENT_BITS and idx_bits in INDEX_BITS and repeat in REPEATS


def decompress_exists(form: Form) -> bool:
    return (
        form.elem_bits in ELEMENT_BITS
        and form.idx_bits in INDEX_BITS
        and form.groups in REPEATS
        and (form.kept, form.dense) in RATIOS
        and form.dense <= 2**form.idx_bits
        and form.kept * form.elem_bits <= 32
        and 32 <= form.groups * form.dense * form.elem_bits <= 4096
    )
