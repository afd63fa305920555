"""Bounds on an operator's value, from the bounds on its operands."""

from collections.abc import Sequence
from typing import Any

from laneproof.terms.term import BOOL, INT, Term

Range = tuple[int | None, int | None]


def full_range(sort: int) -> Range:
    return (None, None) if sort == INT else (0, 1) if sort == BOOL else (0, (1 << sort) - 1)


def range_of(op: str, sort: int, args: Sequence[Term], data: Any) -> Range:
    if sort == BOOL:
        return 0, 1
    lo, hi = _before_wrapping(op, args, data)
    if sort == INT:
        return lo, hi
    if lo is None or hi is None or lo >> sort != hi >> sort:
        return full_range(sort)
    return lo % (1 << sort), hi % (1 << sort)


def _plus(a: int | None, b: int | None, sign: int = 1) -> int | None:
    return None if a is None or b is None else a + sign * b


def _before_wrapping(op: str, args: Sequence[Term], data: Any) -> Range:
    a, b = args[-2 if len(args) > 1 else 0], args[-1]
    if op == "ite":
        lo = None if a.lo is None or b.lo is None else min(a.lo, b.lo)
        return lo, None if a.hi is None or b.hi is None else max(a.hi, b.hi)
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
