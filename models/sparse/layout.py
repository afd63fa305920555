"""LLVM's getSPCompressLayout and getSPDecompressLayout, in 32-bit arithmetic. Review left both unchanged."""

from typing import NamedTuple

from laneproof import U32, rule

REGISTER_BUDGET = 253


class Layout(NamedTuple):
    """Each operand's size in 32-bit registers."""

    mdata: U32
    cdata: U32
    data: U32

    @property
    def total(self) -> U32:
        return self.mdata + self.cdata + self.data


def divide_ceil(numerator: U32, denominator: U32) -> U32:
    """Like LLVM's divideCeil, this cannot wrap."""
    return U32(0) if numerator == 0 else (numerator - 1) // denominator + 1


def check_ratio(num_src: U32, num_tgt: U32) -> None:
    rule(
        "ratio",
        (num_src == 1 and num_tgt in (2, 4, 8, 16))
        or (num_src == 2 and num_tgt in (4, 8, 16))
        or (num_src == 4 and num_tgt in (8, 16)),
    )


def check_sizes(elem_bits: U32, idx_bits: U32) -> None:
    rule("element size", elem_bits in (8, 16))
    rule("index size", idx_bits in (2, 4))


def check_repeat(repeat: U32) -> None:
    rule("repeat is a power of two", repeat != 0 and repeat & (repeat - 1) == 0)
    rule("repeat at most 64", repeat <= 64)


def compress_registers(elem_bits: U32, idx_bits: U32, repeat: U32) -> Layout:
    """All of the layout function but its last test."""
    check_sizes(elem_bits, idx_bits)
    check_repeat(repeat)
    return Layout(divide_ceil(repeat * idx_bits, elem_bits), repeat, repeat * 2)


def decompress_registers(elem_bits: U32, idx_bits: U32, num_src: U32, num_tgt: U32, repeat: U32) -> Layout:
    """All of the layout function but its last test."""
    check_ratio(num_src, num_tgt)
    check_sizes(elem_bits, idx_bits)
    check_repeat(repeat)
    return decompress_arithmetic(elem_bits, idx_bits, num_src, num_tgt, repeat)


def decompress_arithmetic(elem_bits: U32, idx_bits: U32, num_src: U32, num_tgt: U32, repeat: U32) -> Layout:
    """The part that multiplies, and so relies on the tests before it."""
    rule("kept elements fit a register", num_src * elem_bits <= 32)
    rule("index reaches the group", idx_bits != 2 or num_tgt <= 4)
    data_bits = num_tgt * elem_bits * repeat
    rule("at least 32 data bits", data_bits >= 32)
    rule("at most 4096 data bits", data_bits <= 4096)
    return Layout(
        divide_ceil(num_src * idx_bits * repeat, U32(32)),
        divide_ceil(num_src * elem_bits * repeat, U32(32)),
        divide_ceil(data_bits, U32(32)),
    )


def compress_layout(elem_bits: U32, idx_bits: U32, repeat: U32) -> Layout:
    return _within_budget(compress_registers(elem_bits, idx_bits, repeat))


def decompress_layout(elem_bits: U32, idx_bits: U32, num_src: U32, num_tgt: U32, repeat: U32) -> Layout:
    return _within_budget(decompress_registers(elem_bits, idx_bits, num_src, num_tgt, repeat))


def _within_budget(layout: Layout) -> Layout:
    rule("253 registers", layout.total <= REGISTER_BUDGET)
    return layout
