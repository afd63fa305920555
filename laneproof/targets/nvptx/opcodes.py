"""The meaning of each PTX opcode that computes a register from registers, after the PTX manual.

A predicate is a bit-vector of one bit. An opcode is matched with all its modifiers, so an unknown one is refused.
"""

import re
from collections.abc import Callable
from functools import cache, reduce
from typing import NamedTuple

from laneproof.ir import semantics
from laneproof.ir.semantics import BINARY, PREDICATES, bit, truth
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx.syntax import bits_of


class Opcode(NamedTuple):
    result: int
    operands: tuple[int, ...]
    """Widths. The carry flag, if it is read, follows them."""
    compute: Callable[..., Term]
    """Gives the carry flag, if it is written, above the result."""
    widens: bool | None = None
    """None if registers must be exactly as wide as the types. Otherwise, whether the sign fills a wider result."""
    reads_carry: bool = False
    writes_carry: bool = False
    unspecified: Callable[..., Term] | None = None
    """The operands for which the result may be anything."""


_Builder = Callable[..., Opcode]
_TABLE: list[tuple[re.Pattern[str], _Builder]] = []
_INTRODUCED = {
    r"^shf\.|^ld\..*\.nc\.": 32,
    r"^szext\.|\.b128$": 70,
    r"\.[su]16x2$|^(min|max)\.relu\.": 90,
    r"^(ld|st)\..*(v8\.[bsuf]32|v4\.[bsuf]64)$": 100,
}
_INTEGER = r"([su])(16|32|64)"


@cache
def operation(opcode: str) -> Opcode:
    for pattern, build in _TABLE:
        if found := pattern.fullmatch(opcode):
            return build(*[int(part) if part and part.isdecimal() else part for part in found.groups()])
    raise Unsupported(f"the PTX opcode {opcode} is not modelled")


def first_architecture(opcode: str) -> int:
    """The oldest that has it: 32 for sm_32."""
    return max((first for pattern, first in _INTRODUCED.items() if re.search(pattern, opcode)), default=0)


def _opcode(pattern: str) -> Callable[[_Builder], _Builder]:
    def register(build: _Builder) -> _Builder:
        _TABLE.append((re.compile(pattern.replace(".", r"\.")), build))
        return build

    return register


def _like_ir(name: str, *operands: Term) -> Term:
    return semantics.intrinsic(name, operands, operands[0].sort).value


def _at_most(a: Term, limit: int) -> Term:
    return _like_ir("umin", a, t.const(limit, a.sort))


def _low_ones(count: Term) -> Term:
    return t.bvnot(t.shl(t.const(-1, count.sort), count))


def _past_255(width: int) -> Callable[..., Term] | None:
    """The manual allows a field's position and length only up to 255. ptxas masks them for 32 bits, but not for 64."""
    if width == 32:
        return None
    return lambda *operands: t.or_(*[t.lt(t.const(255, 32), operand) for operand in operands[-2:]])


def _modulo_256(a: Term, width: int) -> Term:
    return t.resize(t.extract(a, 0, 8), width)


@_opcode(r"mov.(pred|[bsu](?:16|32|64)|b128|f(?:32|64))")
def _move(type_: str) -> Opcode:
    return Opcode(bits_of(type_), (bits_of(type_),), lambda a: a)


@_opcode(r"selp.[bsuf](16|32|64)")
def _select(width: int) -> Opcode:
    return Opcode(width, (width, width, 1), lambda a, b, p: t.ite(truth(p), a, b))


@_opcode(r"cvt(.sat)?.([su])(8|16|32|64).([su])(8|16|32|64)")
def _convert(saturate: str | None, to_sign: str, to: int, from_sign: str, source: int) -> Opcode:
    if saturate and (to >= source if to_sign == from_sign else to_sign == "s" and to > source):
        raise Unsupported(f"cvt.sat is illegal where every .{from_sign}{source} fits a .{to_sign}{to}")

    def convert(a: Term) -> Term:
        if saturate:
            half = (to_sign == "s") << (to - 1)
            a = _like_ir("smax", t.resize(a, 65, signed=from_sign == "s"), t.const(-half, 65))
            a = _like_ir("smin", a, t.const((1 << to) - 1 - half, 65))
        return t.resize(a, to, signed=from_sign == "s")

    return Opcode(to, (source,), convert, widens=to_sign == "s")


@_opcode(r"(and|or|xor).(pred|b16|b32|b64)")
def _bitwise(name: str, type_: str) -> Opcode:
    return Opcode(bits_of(type_), (bits_of(type_),) * 2, BINARY[name])


@_opcode(r"not.(pred|b16|b32|b64)")
def _not(type_: str) -> Opcode:
    return Opcode(bits_of(type_), (bits_of(type_),), t.bvnot)


@_opcode(r"(add|sub|min|max).([su])(16|32|64)(x2)?")
def _arithmetic(name: str, sign: str, width: int, paired: str | None) -> Opcode:
    def one(a: Term, b: Term) -> Term:
        return BINARY[name](a, b) if name in BINARY else _like_ir(sign + name, a, b)

    def halves(a: Term, b: Term) -> Term:
        return t.concat(*[one(t.extract(a, low, 16), t.extract(b, low, 16)) for low in (16, 0)])

    if paired and (width != 16 or name == "sub"):
        raise Unsupported(f"the PTX opcode {name}.{sign}{width}x2 is not modelled")
    return Opcode(32, (32, 32), halves) if paired else Opcode(width, (width, width), one)


@_opcode(r"(min|max).relu.(s32|s16x2)")
def _rectified(name: str, type_: str) -> Opcode:
    first, rectify = operation(f"{name}.{type_}").compute, operation(f"max.{type_}").compute
    return Opcode(32, (32, 32), lambda a, b: rectify(first(a, b), t.const(0, 32)))


@_opcode(r"(add|sub)(c?)(.cc)?.[su](32|64)")
def _with_carry(name: str, reads: str, writes: str | None, width: int) -> Opcode:
    def total(*operands: Term) -> Term:
        return reduce(BINARY[name], [t.resize(operand, width + bool(writes)) for operand in operands])

    return Opcode(width, (width, width), total, reads_carry=bool(reads), writes_carry=bool(writes))


@_opcode(rf"(mul|mad).(lo|hi|wide).{_INTEGER}")
def _multiply(name: str, part: str, sign: str, width: int) -> Opcode:
    result = 2 * width if part == "wide" else width
    if result > 64:
        raise Unsupported(f"{name}.wide is not defined on .{sign}{width}")

    def multiply(a: Term, b: Term, *addend: Term) -> Term:
        if part != "lo":
            a, b = (t.resize(factor, 2 * width, signed=sign == "s") for factor in (a, b))
        return reduce(t.add, addend, t.extract(t.mul(a, b), width if part == "hi" else 0, result))

    return Opcode(result, (width, width, result)[: 2 + (name == "mad")], multiply)


@_opcode(rf"(div|rem).{_INTEGER}")
def _divide(name: str, sign: str, width: int) -> Opcode:
    opcode = sign + name
    return Opcode(width, (width, width), BINARY[opcode], unspecified=lambda a, b: semantics.binary(opcode, (), a, b).ub)


@_opcode(r"(neg|abs).s(16|32|64)")
def _sign(name: str, width: int) -> Opcode:
    return Opcode(width, (width,), t.neg if name == "neg" else lambda a: _like_ir("abs", a, t.const(0, 1)))


@_opcode(r"(shl.b|shr.[bsu])(16|32|64)")
def _shift(kind: str, width: int) -> Opcode:
    shift = t.shl if kind == "shl.b" else t.ashr if kind == "shr.s" else t.lshr
    # A count of the width or more shifts everything out, as it does in the term layer.
    return Opcode(width, (width, 32), lambda a, n: shift(a, t.resize(_at_most(n, 16) if width < 32 else n, width)))


@_opcode(r"shf.([lr]).(wrap|clamp).b32")
def _funnel(direction: str, mode: str) -> Opcode:
    def funnel(low: Term, high: Term, count: Term) -> Term:
        by, both = t.resize(t.extract(count, 0, 5) if mode == "wrap" else _at_most(count, 32), 64), t.concat(high, low)
        return t.extract(t.shl(both, by), 32, 32) if direction == "l" else t.extract(t.lshr(both, by), 0, 32)

    return Opcode(32, (32, 32, 32), funnel)


# The source byte of result byte k, when the selector's low two bits are s.
_PERMUTE_MODES: dict[str, Callable[[int, int], int]] = {
    "f4e": lambda s, k: s + k,
    "b4e": lambda s, k: (s - k) % 8,
    "rc8": lambda s, k: s,
    "ecl": max,
    "ecr": min,
    "rc16": lambda s, k: 2 * (s & 1) + (k & 1),
}


@_opcode(rf"prmt.b32(?:.({'|'.join(_PERMUTE_MODES)}))?")
def _permute(mode: str | None) -> Opcode:
    def byte(source: Term, nibble: Term) -> Term:
        picked = t.extract(t.lshr(source, t.resize(t.concat(t.extract(nibble, 0, 3), t.const(0, 3)), 64)), 0, 8)
        return t.ite(truth(t.extract(nibble, 3, 1)), t.resize(t.extract(picked, 7, 1), 8, signed=True), picked)

    def permute(a: Term, b: Term, selector: Term) -> Term:
        if mode:
            low_bits = t.extract(selector, 0, 2)
            for s in range(4):
                nibbles = sum(_PERMUTE_MODES[mode](s, k) << 4 * k for k in range(4))
                selector = t.ite(t.eq(low_bits, t.const(s, 2)), t.const(nibbles, 32), selector)
        return t.concat(*[byte(t.concat(b, a), t.extract(selector, 4 * k, 4)) for k in (3, 2, 1, 0)])

    return Opcode(32, (32, 32, 32), permute)


@_opcode(r"bfe.([su])(32|64)")
def _extract_field(sign: str, width: int) -> Opcode:
    def field(a: Term, position: Term, length: Term) -> Term:
        position, length = _modulo_256(position, width), _modulo_256(length, width)
        if sign == "u":
            return t.bvand(t.lshr(a, position), _low_ones(length))
        above = t.sub(t.const(width, width), _at_most(t.add(position, length), width))
        return t.ite(truth(length), t.ashr(t.ashr(t.shl(a, above), above), position), t.const(0, width))

    return Opcode(width, (width, 32, 32), field, unspecified=_past_255(width))


@_opcode(r"bfi.b(32|64)")
def _insert_field(width: int) -> Opcode:
    def insert(field: Term, base: Term, position: Term, length: Term) -> Term:
        position = _modulo_256(position, width)
        mask = t.shl(_low_ones(_modulo_256(length, width)), position)
        return t.bvor(t.bvand(base, t.bvnot(mask)), t.bvand(t.shl(field, position), mask))

    return Opcode(width, (width, width, 32, 32), insert, unspecified=_past_255(width))


@_opcode(r"szext.(wrap|clamp).([su])32")
def _extend_field(mode: str, sign: str) -> Opcode:
    def extend(a: Term, length: Term) -> Term:
        length = t.bvand(length, t.const(31, 32)) if mode == "wrap" else _at_most(length, 32)
        field: Term = operation(f"bfe.{sign}32").compute(a, t.const(0, 32), length)
        return field

    return Opcode(32, (32, 32), extend)


@_opcode(r"(popc|clz|brev).b(32|64)")
def _count(name: str, width: int) -> Opcode:
    if name == "brev":
        return Opcode(width, (width,), lambda a: _like_ir("bitreverse", a))
    if name == "clz":
        return Opcode(32, (width,), lambda a: t.resize(_like_ir("ctlz", a, t.const(0, 1)), 32))
    return Opcode(32, (width,), lambda a: t.resize(_like_ir("ctpop", a), 32))


@_opcode(r"setp.(eq|ne|lt|le|gt|ge|lo|ls|hi|hs)(?:.(and|or|xor))?.([bsu])(16|32|64)")
def _compare(relation: str, joined: str | None, sign: str, width: int) -> Opcode:
    unsigned = {"lo": "ult", "ls": "ule", "hi": "ugt", "hs": "uge"}
    predicate = relation if relation in PREDICATES else unsigned.get(relation, sign + relation)
    if predicate not in PREDICATES or (relation in unsigned and sign != "u"):
        raise Unsupported(f"setp.{relation} is not defined on .{sign}{width}")
    if joined:
        return Opcode(1, (width, width, 1), lambda a, b, c: BINARY[joined](bit(PREDICATES[predicate](a, b)), c))
    return Opcode(1, (width, width), lambda a, b: bit(PREDICATES[predicate](a, b)))
