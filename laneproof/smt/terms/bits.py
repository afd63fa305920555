"""Bitwise operators, shifts and changes of width."""

from laneproof.smt.terms.logic import const, ite, node, ordered, same_sort, sign_is_clear
from laneproof.smt.terms.term import Term


def _is_ones(a: Term) -> bool:
    return a.op == "const" and a.data == (1 << a.sort) - 1


def extract(a: Term, low: int, width: int) -> Term:
    """`width` bits of `a`, from bit `low` upwards."""
    if low < 0 or width <= 0 or low + width > a.sort:
        raise TypeError(f"no {width} bits from bit {low} in {a.sort} bits")
    if width == a.sort:
        return a
    if a.op == "extract":
        return extract(a.args[0], a.data + low, width)
    if a.op == "sext" and low + width <= a.args[0].sort:
        return extract(a.args[0], low, width)
    if a.op == "concat":
        top, bottom = a.args
        if low + width <= bottom.sort:
            return extract(bottom, low, width)
        if low >= bottom.sort:
            return extract(top, low - bottom.sort, width)
        return concat(extract(top, 0, low + width - bottom.sort), extract(bottom, low, bottom.sort - low))
    if a.op == "ite" and a.args[1].op == a.args[2].op == "const":
        return ite(a.args[0], extract(a.args[1], low, width), extract(a.args[2], low, width))
    return node("extract", width, a, data=low)


def concat(*parts: Term) -> Term:
    """The parts joined, the most significant first."""
    if len(parts) != 2:
        half = len(parts) // 2
        return concat(concat(*parts[:half]), concat(*parts[half:])) if half else parts[0]
    top, bottom = parts
    if top.op == bottom.op == "extract" and top.args == bottom.args and top.data == bottom.data + bottom.sort:
        return extract(top.args[0], bottom.data, top.sort + bottom.sort)
    if top.op == "const" and bottom.op == "concat" and bottom.args[0].op == "const":
        return concat(concat(top, bottom.args[0]), bottom.args[1])
    return node("concat", top.sort + bottom.sort, top, bottom)


def resize(a: Term, width: int, *, signed: bool = False) -> Term:
    """`a` cut down or extended to `width` bits."""
    if width <= a.sort:
        return extract(a, 0, width)
    if signed and not sign_is_clear(a):
        return node("sext", width, a.args[0] if a.op == "sext" else a)
    return concat(const(0, width - a.sort), a)


def bvnot(a: Term) -> Term:
    return a.args[0] if a.op == "bvnot" else node("bvnot", a.sort, a)


def bvand(a: Term, b: Term) -> Term:
    a, b = ordered(a, b)
    if b.op == "const" and b.data and not b.data & (b.data + 1):
        return resize(extract(a, 0, b.data.bit_length()), a.sort)
    return a if a is b else node("bvand", a.sort, a, b)


def bvor(a: Term, b: Term) -> Term:
    a, b = ordered(a, b)
    return a if a is b or b.hi == 0 else node("bvor", a.sort, a, b)


def bvxor(a: Term, b: Term) -> Term:
    a, b = ordered(a, b)
    if a is b:
        return const(0, a.sort)
    return a if b.hi == 0 else bvnot(a) if _is_ones(b) else node("bvxor", a.sort, a, b)


def shl(a: Term, count: Term) -> Term:
    width = same_sort(a, count)
    if a.op == "lshr" and a.args[1] is count:  # rounding down, which a mask does with half the circuit
        return bvand(a.args[0], shl(const(-1, width), count))
    if count.op != "const":
        return node("shl", width, a, count)
    if count.data >= width:
        return const(0, width)
    return concat(extract(a, 0, width - count.data), const(0, count.data)) if count.data else a


def lshr(a: Term, count: Term) -> Term:
    width = same_sort(a, count)
    if count.op != "const":
        return node("lshr", width, a, count)
    return resize(extract(a, count.data, width - count.data), width) if count.data < width else const(0, width)


def ashr(a: Term, count: Term) -> Term:
    width = same_sort(a, count)
    if count.op != "const":
        return node("ashr", width, a, count)
    low = min(count.data, width - 1)
    return resize(extract(a, low, width - low), width, signed=True)
