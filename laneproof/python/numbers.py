"""Arithmetic on symbolic ints, bools and words. `lang.words` and Python itself say what it must equal."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from laneproof.lang.words import Word
from laneproof.python.machine import Machine
from laneproof.python.values import Number, Symbolic, Value, int_term, number, term_of, type_of
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

_ZERO = t.integer(0)
_MAX_BITS = 256  # bits of an int that has no known bound, for bitwise operators and shifts
_BITWISE = {"and": t.bvand, "or": t.bvor, "xor": t.bvxor}
_NOT_MODELLED = {"truediv": "/", "matmul": "@", "pow": "**"}
_RING = {"add": t.add, "sub": t.sub, "mul": t.mul}


@cache
def native(op: str) -> Callable[..., Any]:
    """Python's own operator, by the name in its special method."""
    return getattr(operator, f"__{op}__")  # type: ignore[no-any-return]


def word_type(value: Value) -> type[Word] | None:
    kind = type_of(value)
    return kind if issubclass(kind, Word) else None


def convert(kind: type[Word], value: Number) -> Value:
    """`kind(value)`, which wraps."""
    if source := word_type(value):
        return number(kind, t.resize(term_of(value), kind.bits, signed=source.signed))
    return number(kind, t.from_int(int_term(value), kind.bits))


def binary(m: Machine, op: str, a: Number, b: Number) -> Value:
    left, right = word_type(a), word_type(b)
    kind = left or right
    if op == "pow" and kind is None:
        return (
            m.each_value(b, lambda exponent: _power(m, a, exponent))
            if isinstance(a, Symbolic) or a != 2
            else _two(m, b)
        )
    if op in _NOT_MODELLED:
        m.refuse(f"the operator {_NOT_MODELLED[op]} on a symbolic number is not supported")
    if kind is None:
        if op in _BITWISE and type_of(a) is type_of(b) is bool:
            return number(bool, {"and": t.and_, "or": t.or_, "xor": t.ne}[op](term_of(a), term_of(b)))  # type: ignore[operator]
        return number(int, _on_ints(m, op, int_term(a), int_term(b)))
    x = _as_word(m, kind, a, mask=op in _BITWISE)
    if op in ("lshift", "rshift"):
        return number(kind, _shift_word(m, op, kind, x, b))
    return number(kind, _on_words(m, op, kind, x, _as_word(m, kind, b, mask=op in _BITWISE)))


def unary(m: Machine, op: str, a: Symbolic) -> Value:
    if op == "invert":
        return number(a.kind, t.bvnot(a.term)) if word_type(a) else binary(m, "sub", -1, a)
    if op == "neg":
        return binary(m, "sub", 0, a)
    same = binary(m, "add", a, 0)
    return same if op == "pos" else m.branch(compare(m, "lt", a, 0), lambda: unary(m, "neg", a), lambda: same)


def compare(m: Machine, op: str, a: Number, b: Number) -> Term:
    """`op` is "eq", "lt" or "le"."""
    left, right = word_type(a), word_type(b)
    if left and right and left is not right:
        reject_mixture(m, left, right)
    kind = left or right
    if kind and all(word_type(v) or (not isinstance(v, Symbolic) and kind.least <= v <= kind.most) for v in (a, b)):
        x, y, signed = term_of(convert(kind, a)), term_of(convert(kind, b)), kind.signed
    elif op == "eq" and type_of(a) is type_of(b) is bool:
        return t.eq(term_of(a), term_of(b))
    else:
        x, y, signed = int_term(a), int_term(b), False
    less = t.slt if signed else t.lt
    if op == "eq":
        return t.eq(x, y)
    return less(x, y) if op == "lt" else t.not_(less(y, x))


def within(value: Term, least: int, most: int) -> Term:
    return t.and_(t.le(t.integer(least), value), t.le(value, t.integer(most)))


def floor_divide(a: Term, b: Term) -> Term:
    return t.ite(t.lt(b, _ZERO), t.div(t.neg(a), t.neg(b)), t.div(a, b))


def bit_length(m: Machine, a: Symbolic) -> Value:
    size = int_term(unary(m, "abs", a))
    length = _ZERO
    for bit in range(width(m, size)):
        length = t.ite(t.le(t.integer(1 << bit), size), t.integer(bit + 1), length)
    return number(int, length)


def bit_count(m: Machine, a: Symbolic) -> Value:
    size = int_term(unary(m, "abs", a))
    bits = t.from_int(size, width(m, size))
    count = t.const(0, bits.sort.bit_length())
    for bit in range(bits.sort):
        count = t.add(count, t.resize(t.extract(bits, bit, 1), count.sort))
    return number(int, t.to_int(count))


def reject_mixture(m: Machine, a: type, b: type) -> None:
    m.fail(f"{a.__name__} and {b.__name__} do not mix: convert one of them")


def _as_word(m: Machine, kind: type[Word], value: Number, *, mask: bool) -> Term:
    if other := word_type(value):
        if other is not kind:
            reject_mixture(m, kind, other)
    else:
        least = ~kind.most if mask else kind.least
        m.require(within(int_term(value), least, kind.most), f"an int does not fit in {kind.__name__}")
    return term_of(convert(kind, value))


def _on_words(m: Machine, op: str, kind: type[Word], a: Term, b: Term) -> Term:
    if op in _BITWISE:
        return _BITWISE[op](a, b)
    if op in _RING:
        result = _RING[op](a, b)
        if kind.signed:
            exact = _RING[op](t.to_int(a, signed=True), t.to_int(b, signed=True))
            m.require(within(exact, kind.least, kind.most), "signed overflow")
        return result
    m.require(t.ne(b, t.const(0, kind.bits)), "division by zero")
    if not kind.signed:
        return t.div(a, b) if op == "floordiv" else t.mod(a, b)
    m.require(t.or_(t.ne(a, t.const(kind.least, kind.bits)), t.ne(b, t.const(-1, kind.bits))), "signed overflow")
    return t.sdiv(a, b) if op == "floordiv" else t.srem(a, b)


def _shift_word(m: Machine, op: str, kind: type[Word], a: Term, count: Number) -> Term:
    places = int_term(count)
    m.require(
        within(places, 0, kind.bits - 1), f"shift of {kind.__name__} by a negative count, or by its width or more"
    )

    def shifted(shift: Callable[[Term, Term], Term], value: Term) -> Term:
        if word_type(count) or places.op == "to_int":
            return shift(value, term_of(convert(kind, count)))
        return _by_cases(places, kind.bits - 1, lambda n: shift(value, t.const(n, kind.bits)))

    if op == "rshift":
        return shifted(t.ashr if kind.signed else t.lshr, a)
    result = shifted(t.shl, a)
    if kind.signed:
        m.require(t.eq(shifted(t.ashr, result), a), "signed overflow")
    return result


def _by_cases(count: Term, most: int, value_at: Callable[[int], Term]) -> Term:
    """A chain of choices over a count from 0 to `most`, which solvers find easier than a conversion."""
    last = most if count.hi is None else max(min(most, count.hi), 0)
    result = value_at(last)
    for n in reversed(range(max(count.lo or 0, 0), last)):
        result = t.ite(t.eq(count, t.integer(n)), value_at(n), result)
    return result


def _on_ints(m: Machine, op: str, a: Term, b: Term) -> Term:
    if op in _RING:
        return _RING[op](a, b)
    if op in _BITWISE:
        return _bitwise(m, op, a, b)
    if op in ("floordiv", "mod"):
        m.require(t.ne(b, _ZERO), "division by zero")
        if op == "floordiv":
            return floor_divide(a, b)
        return t.ite(t.lt(b, _ZERO), t.neg(t.mod(t.neg(a), t.neg(b))), t.mod(a, b))
    m.require(t.le(_ZERO, b), "negative shift count")

    def shifted(n: int) -> Term:
        if op == "rshift" and a.op == "to_int":
            bits = a.args[0]
            return t.to_int(t.extract(bits, n, bits.sort - n)) if n < bits.sort else _ZERO
        return (t.mul if op == "lshift" else t.div)(a, t.integer(1 << n))

    if b.is_const:
        return shifted(b.data)
    if op == "rshift" and a.lo is not None and a.hi is not None:
        return _by_cases(b, width(m, a), shifted)  # every larger count gives the same
    most = m.at_most(number(int, b), _MAX_BITS)
    if most is None:
        m.require(t.le(b, t.integer(_MAX_BITS)), f"an int is shifted by more than {_MAX_BITS}", conclusive=False)
    return _by_cases(b, _MAX_BITS if most is None else most, shifted)


def width(m: Machine, a: Term) -> int:
    """Bits that hold an int in two's complement."""
    if a.lo is not None and a.hi is not None:
        return max(a.lo.bit_length(), a.hi.bit_length()) + 1
    for bits in (9, 33, 65):
        if not m.possible(t.not_(within(a, -(1 << (bits - 1)), (1 << (bits - 1)) - 1))):
            return bits
    limit = 1 << (_MAX_BITS - 1)
    m.require(
        within(a, -limit, limit - 1),
        f"the bits of an int are needed, and it may have over {_MAX_BITS}",
        conclusive=False,
    )
    return _MAX_BITS


def _bitwise(m: Machine, op: str, a: Term, b: Term) -> Term:
    if a.is_const:
        a, b = b, a
    if b.is_const and b.data >= 0 and op == "and" and not b.data & (b.data + 1) and a.op != "to_int":
        return t.mod(a, t.integer(b.data + 1))
    natural = [max(x.hi.bit_length(), 1) for x in (a, b) if x.lo is not None and x.lo >= 0 and x.hi is not None]
    if len(natural) == 2 or (natural and op == "and"):
        bits = min(natural) if op == "and" else max(natural)
        return t.to_int(_BITWISE[op](t.from_int(a, bits), t.from_int(b, bits)))
    if b.is_const or natural:  # these identities need no bound on the other operand
        both = t.sub(a, _bitwise(m, "and", a, t.integer(~b.data))) if not natural else _bitwise(m, "and", a, b)
        return both if op == "and" else t.sub(t.add(a, b), both if op == "or" else t.add(both, both))
    bits = max(width(m, a), width(m, b))
    return t.to_int(_BITWISE[op](t.from_int(a, bits), t.from_int(b, bits)), signed=True)


def _two(m: Machine, exponent: Number) -> Value:
    m.require(t.le(_ZERO, int_term(exponent)), "a negative power of an int is not supported: use 2.0", conclusive=False)
    return binary(m, "lshift", 1, exponent)


def _power(m: Machine, base: Number, exponent: int) -> Value:
    if not 0 <= exponent <= _MAX_BITS:
        m.refuse(f"a power outside 0 to {_MAX_BITS} is not supported")
    result = t.integer(1)
    for _ in range(exponent):
        result = t.mul(result, int_term(base))
    return number(int, result)
