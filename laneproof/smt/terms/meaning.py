"""What each operator computes on numbers. Constant folding and models both use this table.

Bit-vector operators are SMT-LIB's, division by zero and over-wide shifts included: a front end adds the obligations
that its language has. Integer `div` and `mod` are Euclidean, and by zero they give 0 and the dividend.
"""

from collections.abc import Callable, Sequence
from typing import Any

from laneproof.smt.terms.term import INT, Term


def signed(value: int, width: int) -> int:
    """The two's-complement reading of an unsigned value."""
    return value - (1 << width) if value >> (width - 1) else value


def _sdiv(width: int, a: int, b: int) -> int:
    a, b = signed(a, width), signed(b, width)
    quotient = abs(a) // abs(b) if b else -1
    return quotient if (a < 0) == (b < 0) else -quotient


def _srem(width: int, a: int, b: int) -> int:
    a, b = signed(a, width), signed(b, width)
    remainder = abs(a) % abs(b) if b else abs(a)
    return -remainder if a < 0 else remainder


# Each takes the sort of the last operand, then the operands' values. `compute` wraps the result.
MEANING: dict[str, Callable[..., int]] = {
    "not": lambda w, a: 1 - a,
    "and": lambda w, *values: int(all(values)),
    "or": lambda w, *values: int(any(values)),
    "ite": lambda w, c, a, b: a if c else b,
    "eq": lambda w, a, b: int(a == b),
    "lt": lambda w, a, b: int(a < b),
    "slt": lambda w, a, b: int(signed(a, w) < signed(b, w)),
    "add": lambda w, a, b: a + b,
    "sub": lambda w, a, b: a - b,
    "mul": lambda w, a, b: a * b,
    "div": lambda w, a, b: (a - a % abs(b)) // b if b else 0 if w == INT else -1,
    "mod": lambda w, a, b: a % abs(b) if b else a,
    "sdiv": _sdiv,
    "srem": _srem,
    "bvnot": lambda w, a: ~a,
    "bvand": lambda w, a, b: a & b,
    "bvor": lambda w, a, b: a | b,
    "bvxor": lambda w, a, b: a ^ b,
    "shl": lambda w, a, b: a << min(b, w),
    "lshr": lambda w, a, b: a >> min(b, w),
    "ashr": lambda w, a, b: signed(a, w) >> min(b, w),
    "concat": lambda w, a, b: a << w | b,
    "sext": lambda w, a: signed(a, w),
    "to_int": lambda w, a: a,
    "from_int": lambda w, a: a,
}


def compute(op: str, sort: int, args: Sequence[Term], data: Any, values: Sequence[int]) -> int:
    """The value of an operator whose operands `args` have the given `values`."""
    value: int
    if data is None:
        value = MEANING[op](args[-1].sort, *values)
    else:
        value = values[0] >> data if op == "extract" else data(*values)
    return value & ((1 << sort) - 1) if sort > 0 else value
