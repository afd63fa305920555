"""Bounds on an operator's value, from the bounds on its operands."""

from collections.abc import Sequence
from typing import Any

from laneproof.smt.terms.term import BOOL, INT, Term

Range = tuple[int | None, int | None]


def full_range(sort: int) -> Range:
    return (None, None) if sort == INT else (0, 1) if sort == BOOL else (0, (1 << sort) - 1)


def unsigned_range(term: Term) -> tuple[int, int]:
    """The range of a bit-vector, or of an integer that is known to have one."""
    assert term.lo is not None and term.hi is not None
    return term.lo, term.hi


def signed_range(term: Term) -> tuple[int, int]:
    """The range of a bit-vector's two's-complement reading."""
    return term.around_zero or wrapped(*unsigned_range(term), term.sort, signed=True)


def wrapped(lo: int | None, hi: int | None, width: int, *, signed: bool = False) -> tuple[int, int]:
    """What becomes of a range of integers when they are wrapped to `width` bits."""
    least = -(1 << (width - 1)) if signed else 0
    if lo is None or hi is None or (turns := (lo - least) >> width) != (hi - least) >> width:
        return least, least + (1 << width) - 1
    return lo - (turns << width), hi - (turns << width)


def range_of(
    op: str, sort: int, args: Sequence[Term], data: Any
) -> tuple[int | None, int | None, tuple[int, int] | None]:
    """`lo`, `hi` and `around_zero` for an integer or bit-vector operator."""
    exact = _before_wrapping(op, args, data)
    if sort == INT:
        return *exact, None
    lo, hi = wrapped(*exact, sort)
    half = 1 << (sort - 1)
    if hi < half or lo >= half:
        return lo, hi, None
    least, most = wrapped(*exact, sort, signed=True)
    other_least, other_most = wrapped(*_as_signed(op, args, data), sort, signed=True)
    least, most = max(least, other_least), min(most, other_most)
    if least >= 0:
        return max(lo, least), most, None
    if most < 0:
        return least + 2 * half, min(hi, most + 2 * half), None
    return lo, hi, None if most - least == 2 * half - 1 else (least, most)


def _as_signed(op: str, args: Sequence[Term], data: Any) -> Range:
    """Bounds on the result before it wraps, with the operands read as signed."""
    if op not in ("add", "sub", "mul", "ite", "sext", "extract", "ashr", "srem"):
        return None, None
    (a_lo, a_hi), (b_lo, b_hi) = signed_range(args[-2 if len(args) > 1 else 0]), signed_range(args[-1])
    match op:
        case "add":
            return a_lo + b_lo, a_hi + b_hi
        case "sub":
            return a_lo - b_hi, a_hi - b_lo
        case "mul":
            corners = [a_lo * b_lo, a_lo * b_hi, a_hi * b_lo, a_hi * b_hi]
            return min(corners), max(corners)
        case "extract":
            return a_lo >> data, a_hi >> data
        case "ashr" | "srem":
            return min(a_lo, 0), max(a_hi, 0)
    return min(a_lo, b_lo), max(a_hi, b_hi)


def _arm(condition: Term, taken: bool, arm: Term) -> Range:
    """The range of an arm of an `ite`, which its condition narrows in a minimum, a maximum or an absolute value."""
    lo, hi = arm.lo, arm.hi
    if condition.op == "lt":
        (lower, upper), gap = condition.args if taken else condition.args[::-1], int(taken)
        if arm is lower and upper.hi is not None:
            hi = upper.hi - gap if hi is None else min(hi, upper.hi - gap)
        elif arm is upper and lower.lo is not None:
            lo = lower.lo + gap if lo is None else max(lo, lower.lo + gap)
        elif arm.op == "sub" and arm.sort == INT and arm.args == (upper, lower):
            lo = gap if lo is None else max(lo, gap)
    return lo, hi


def _plus(a: int | None, b: int | None, sign: int = 1) -> int | None:
    return None if a is None or b is None else a + sign * b


def _before_wrapping(op: str, args: Sequence[Term], data: Any) -> Range:
    a, b = args[-2 if len(args) > 1 else 0], args[-1]
    if op == "ite":
        (a_lo, a_hi), (b_lo, b_hi) = _arm(args[0], True, a), _arm(args[0], False, b)
        lo = None if a_lo is None or b_lo is None else min(a_lo, b_lo)
        return lo, None if a_hi is None or b_hi is None else max(a_hi, b_hi)
    if op == "add":
        return _plus(a.lo, b.lo), _plus(a.hi, b.hi)
    if op == "sub":
        return _plus(a.lo, b.hi, -1), _plus(a.hi, b.lo, -1)
    if op in ("to_int", "from_int"):
        return a.lo, a.hi
    if op == "mod" and b.lo is not None and b.lo > 0:
        below_divisor = _plus(b.hi, -1)
        if a.lo is None or a.lo < 0 or a.hi is None:
            return 0, below_divisor
        return 0, a.hi if below_divisor is None else min(a.hi, below_divisor)
    if a.lo is None or b.lo is None:
        return None, None
    if a.hi is None or b.hi is None:
        return (0, None) if op in ("mul", "div", "mod") and a.lo >= 0 and b.lo >= 0 else (None, None)
    if op == "mul":
        corners = [x * y for x in (a.lo, a.hi) for y in (b.lo, b.hi)]
        return min(corners), max(corners)
    if op == "div" and b.lo > 0:
        corners = [x // y for x in (a.lo, a.hi) for y in (b.lo, b.hi)]
        return min(corners), max(corners)
    if op == "mod" and a.lo >= 0:
        return 0, a.hi
    if op == "div" and a.sort == INT:
        return (0, a.hi) if a.lo >= 0 and b.lo >= 0 else (min(a.lo, -a.hi), max(a.hi, -a.lo))
    if op == "mod":
        return a.lo, max(a.hi, b.hi, -b.lo)
    if op == "bvnot":
        return ~a.hi, ~a.lo
    if op == "bvand":
        return 0, min(a.hi, b.hi)
    if op in ("bvor", "bvxor"):
        return max(a.lo, b.lo) if op == "bvor" else 0, (1 << max(a.hi, b.hi).bit_length()) - 1
    if op == "shl" and b.hi < a.sort:
        return a.lo << b.lo, a.hi << b.hi
    if op == "lshr":
        return a.lo >> min(b.hi, a.sort), a.hi >> min(b.lo, a.sort)
    if op == "extract":
        return a.lo >> data, a.hi >> data
    if op == "concat":
        return a.lo << b.sort | b.lo, a.hi << b.sort | b.hi
    return None, None
