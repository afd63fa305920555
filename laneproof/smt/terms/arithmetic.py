"""Arithmetic on integers and bit-vectors, and the conversions between the two."""

from math import gcd

from laneproof.smt.terms.bits import bvand, lshr, resize, shl
from laneproof.smt.terms.logic import const, integer, ite, lt, node, ordered, same_sort, sign_is_clear, slt
from laneproof.smt.terms.meaning import signed
from laneproof.smt.terms.term import INT, Term


def add(a: Term, b: Term) -> Term:
    a, b = ordered(a, b)
    if b.op == "const":
        if b.data == 0:
            return a
        if a.op == "add" and a.args[1].op == "const":
            return add(a.args[0], add(a.args[1], b))
    for one, other in ((a, b), (b, a)):
        if one.op == "sub" and one.args[1] is other:
            return one.args[0]
    return node("add", a.sort, a, b)


def sub(a: Term, b: Term) -> Term:
    sort = same_sort(a, b)
    if a is b:
        return const(0, sort)
    if b.op == "const":
        return add(a, const(-b.data, sort))
    if a.op == "add" and b in a.args:
        return a.args[1] if a.args[0] is b else a.args[0]
    return node("sub", sort, a, b)


def neg(a: Term) -> Term:
    return sub(const(0, a.sort), a)


def mul(a: Term, b: Term) -> Term:
    a, b = ordered(a, b)
    if b.op == "const":
        if b.data in (0, 1):
            return a if b.data else b
        if a.op == "mul" and a.args[1].op == "const":
            return mul(a.args[0], mul(a.args[1], b))
    for factor, other in ((a, b), (b, a)):
        if (count := exponent(factor)) is not None:
            return shl(other, count)
    return node("mul", a.sort, a, b)


def _is_power_of_two(a: Term) -> bool:
    return a.op == "const" and a.data > 0 and not a.data & (a.data - 1)


def exponent(a: Term) -> Term | None:
    """`n`, if `a` is `1 << n` for a symbolic `n`."""
    return a.args[1] if a.op == "shl" and a.args[0].lo == a.args[0].hi == 1 else None


def div(a: Term, b: Term) -> Term:
    """Unsigned division of bit-vectors, or Euclidean division of integers."""
    sort = same_sort(a, b)
    if sort != INT and _is_power_of_two(b):
        return lshr(a, const(b.data.bit_length() - 1, sort))
    if (count := exponent(b)) is not None:
        return ite(lt(count, const(sort, sort)), lshr(a, count), const(-1, sort))
    if sort == INT and a.op == "div" and a.args[1].op == b.op == "const" and a.args[1].data > 0 < b.data:
        return div(a.args[0], mul(a.args[1], b))
    if sort == INT and (parts := _whole_and_rest(a, b)):
        return add(parts[0], div(parts[1], b))
    return a if b.lo == b.hi == 1 else node("div", sort, a, b)


def mod(a: Term, b: Term) -> Term:
    """The remainder of `div`."""
    sort = same_sort(a, b)
    if a.lo is not None and a.hi is not None and b.lo is not None and a.lo >= 0 and a.hi < b.lo:
        return a
    if (sort != INT and _is_power_of_two(b)) or exponent(b) is not None:
        return bvand(a, add(b, const(-1, sort)))
    if sort != INT and b.op == "ite" and all(_is_power_of_two(arm) or exponent(arm) is not None for arm in b.args[1:]):
        return bvand(a, add(b, const(-1, sort)))
    if b.op == "const" and b.data > 0:
        if a.lo is not None and a.hi is not None and a.lo // b.data == a.hi // b.data:
            return add(a, const(-(a.lo // b.data) * b.data, sort))
        if _is_remainder_by_multiple(a, b.data):
            return mod(a.args[0], b)
    if sort == INT and (parts := _whole_and_rest(a, b)):
        return mod(parts[1], b)
    return node("mod", sort, a, b)


def _whole_and_rest(a: Term, b: Term) -> tuple[Term, Term] | None:
    """For integers with `a == whole * b + rest` as written, where `b` and `rest` are constants."""
    product, rest = a.args if a.op == "add" and a.args[1].op == "const" else (a, integer(0))
    if b.op == "const" and b.data > 1 and product.op == "mul" and product.args[1].op == "const":
        factor, left_over = divmod(product.args[1].data, b.data)
        return None if left_over else (mul(product.args[0], integer(factor)), rest)
    return None


def _is_remainder_by_multiple(a: Term, modulus: int) -> bool:
    return a.op == "mod" and a.args[1].op == "const" and a.args[1].data % modulus == 0


def sdiv(a: Term, b: Term) -> Term:
    return div(a, b) if sign_is_clear(a) and sign_is_clear(b) else node("sdiv", same_sort(a, b), a, b)


def srem(a: Term, b: Term) -> Term:
    return mod(a, b) if sign_is_clear(a) and sign_is_clear(b) else node("srem", same_sort(a, b), a, b)


def divided(a: Term, unit: int, depth: int = 12) -> tuple[Term, int] | None:
    """`q` and `r` such that the bit-vector `a` is `q * unit + r`, where its form shows that. The product may wrap."""
    if unit == 1:
        return a, 0
    if a.op == "const":
        quotient, rest = divmod(signed(a.data, a.sort), unit)
        return const(quotient, a.sort), rest
    if (product := _as_product(a)) is not None:
        common = gcd(product[1], unit)
        inner = divided(product[0], unit // common, depth - 1) if depth else None
        if inner is None:
            return None
        carry, rest = divmod(inner[1] * product[1], unit)
        return add(mul(inner[0], const(product[1] // common, a.sort)), const(carry, a.sort)), rest
    if a.op not in ("add", "sub", "ite") or not depth:
        return None
    if not ((x := divided(a.args[-2], unit, depth - 1)) and (y := divided(a.args[-1], unit, depth - 1))):
        return None
    if a.op == "ite":
        return (ite(a.args[0], x[0], y[0]), x[1]) if x[1] == y[1] else None
    carry, rest = divmod(x[1] + y[1] if a.op == "add" else x[1] - y[1], unit)
    return add((add if a.op == "add" else sub)(x[0], y[0]), const(carry, a.sort)), rest


def _as_product(a: Term) -> tuple[Term, int] | None:
    """A term and its constant factor."""
    if a.op == "mul" and a.args[1].op == "const":
        return a.args[0], signed(a.args[1].data, a.sort)
    if a.op == "concat" and a.args[1].hi == 0:
        top = a.args[0]
        is_shift = top.op == "extract" and top.data == 0 and top.args[0].sort == a.sort
        return top.args[0] if is_shift else resize(top, a.sort), 1 << a.args[1].sort
    return None


def is_nonlinear(a: Term) -> bool:
    """Whether this is a product of two unknowns or a division by one."""
    return a.op in ("mul", "div", "mod", "sdiv", "srem") and a.args[1].op != "const"


def to_int(a: Term, *, signed: bool = False) -> Term:
    """The number that a bit-vector stands for."""
    if signed and not sign_is_clear(a):
        if a.op == "sext":
            return to_int(a.args[0], signed=True)
        half = 1 << (a.sort - 1)
        return add(to_int(add(a, const(half, a.sort))), integer(-half))
    if a.op == "concat" and a.args[0].hi == 0:
        return to_int(a.args[1])
    if a.op == "from_int":
        return mod(a.args[0], integer(1 << a.sort))
    return node("to_int", INT, a)


def from_int(a: Term, width: int) -> Term:
    """An integer wrapped to `width` bits."""
    if a.op == "to_int":
        return resize(a.args[0], width)
    if _is_remainder_by_multiple(a, 1 << width):
        return from_int(a.args[0], width)
    if a.op == "add" and a.args[1].op == "const":
        return add(from_int(a.args[0], width), const(a.args[1].data, width))
    if a.op == "ite" and a.args[1].op == a.args[2].op == "const":
        return ite(a.args[0], from_int(a.args[1], width), from_int(a.args[2], width))
    return node("from_int", width, a)


def distance_from_zero(a: Term) -> Term:
    """A signed number's place in the order 0, 1, -1, 2, -2, ..., for the minimiser."""
    if a.sort == INT:
        return ite(lt(integer(0), a), add(mul(a, integer(2)), integer(-1)), mul(a, integer(-2)))
    wide = resize(a, a.sort + 1, signed=True)
    twice = add(wide, wide)
    return ite(slt(const(0, a.sort), a), add(twice, const(-1, wide.sort)), neg(twice))
