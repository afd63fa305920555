"""A verifier's rules for tcgen05.ld and tcgen05.st. Packing changes none of them."""

from laneproof import U32, rule

MOST_REGISTERS = 128


def registers_per_repeat(shape: str) -> int:
    return 4 if shape == "16x256b" else 2 if shape == "16x128b" else 1


def is_power_of_two(n: U32) -> bool:
    return n != 0 and n & (n - 1) == 0


def vector_registers(shape: str, num: U32) -> U32:
    rule("num is a power of two", is_power_of_two(num))
    # Dividing the limit keeps a huge num from wrapping to a small product.
    rule("128 registers", num <= MOST_REGISTERS // registers_per_repeat(shape))
    return num * registers_per_repeat(shape)


def mlir_allows_length(shape: str, length: U32) -> bool:
    """MLIR has no `num`: it takes the vector, and asks for a least length per shape."""
    return is_power_of_two(length) and registers_per_repeat(shape) <= length <= MOST_REGISTERS
