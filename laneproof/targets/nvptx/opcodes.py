"""The meaning of each PTX opcode that computes a register from registers, after the PTX manual.

To add an opcode, add one function to this file. It states a form as the manual does, and returns an `Opcode`:

    @_define("name{.sat}{.mode}.type_", name="foo bar", mode="up down", type_="s32 s16x2")
    def _foo(name: str, sat: bool, mode: str | None, type_: PtxType) -> Opcode:
        return Opcode(type_, (type_, type_), type_.lanewise(t.add), since=90)

A word with a keyword argument is a slot for one of those choices; any other stands for itself. Braces mark what is
optional. The function gets each slot (a type as a `PtxType`, one that is left out as None), and a bool for each
optional word. It gives None for a combination that ptxas rejects. A family may have several forms (those for floats
are in float_opcodes.py), and an opcode that fits none is refused, so no modifier is ever ignored.
The fields of `Opcode` are in forms.py. tests/nvptx/test_opcodes.py holds each opcode to the manual, one line for each.
"""

from collections.abc import Callable
from functools import cache, reduce

from laneproof.ir import semantics
from laneproof.ir.semantics import BINARY, PREDICATES, bit, truth
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.targets.nvptx import float_opcodes
from laneproof.targets.nvptx.forms import PRED, Opcode, OpcodeTable, PtxType

_TABLE = OpcodeTable(float_opcodes.TABLE)
_define = _TABLE.define
operation = cache(_TABLE.lookup)

B32, U32 = PtxType("b32"), PtxType("u32")
_BITS = "b16 b32 b64"
_INTEGERS = "s16 s32 s64 u16 u32 u64"
_WORDS = "s32 s64 u32 u64"


def _like_ir(name: str, *operands: Term) -> Term:
    return semantics.intrinsic(name, operands, operands[0].sort).value


def _at_most(a: Term, limit: int) -> Term:
    return _like_ir("umin", a, t.const(limit, a.sort))


def _low_ones(count: Term) -> Term:
    return t.bvnot(t.shl(t.const(-1, count.sort), count))


def _past_255(type_: PtxType) -> Callable[..., Term] | None:
    """The manual allows a field's position and length only up to 255. ptxas masks them for 32 bits, but not for 64."""
    if type_.bits == 32:
        return None
    return lambda *operands: t.or_(*[t.lt(t.const(255, 32), operand) for operand in operands[-2:]])


def _modulo_256(a: Term, width: int) -> Term:
    return t.resize(t.extract(a, 0, 8), width)


@_define("mov.type_", type_=f"pred {_BITS} b128 {_INTEGERS} f32 f64")
def _move(type_: PtxType) -> Opcode:
    since = 70 if type_.bits == 128 else 0
    return Opcode(type_, (type_,), lambda a: a, since, allows_lists=type_.kind == "b", allows_names=True)


@_define("selp.type_", type_=f"{_BITS} {_INTEGERS} f32 f64")
def _select(type_: PtxType) -> Opcode:
    return Opcode(type_, (type_, type_, PRED), lambda a, b, p: t.ite(truth(p), a, b))


@_define("cvt{.sat}.to.source", to=f"s8 u8 {_INTEGERS}", source=f"s8 u8 {_INTEGERS}")
def _convert_integer(sat: bool, to: PtxType, source: PtxType) -> Opcode | None:
    always_fits = to.bits >= source.bits if to.kind == source.kind else to.is_signed and to.bits > source.bits
    if sat and always_fits:
        return None

    def convert(a: Term) -> Term:
        if sat:
            least = -(1 << to.bits - 1) if to.is_signed else 0
            a = _like_ir("smax", t.resize(a, 65, signed=source.is_signed), t.const(least, 65))
            a = _like_ir("smin", a, t.const(least + (1 << to.bits) - 1, 65))
        return t.resize(a, to.bits, signed=source.is_signed)

    return Opcode(to, (source,), convert, allows_wider=True)


@_define("name.type_", name="and or xor", type_=f"pred {_BITS}")
def _bitwise(name: str, type_: PtxType) -> Opcode:
    return Opcode(type_, (type_, type_), BINARY[name])


@_define("not.type_", type_=f"pred {_BITS}")
def _not(type_: PtxType) -> Opcode:
    return Opcode(type_, (type_,), t.bvnot)


@_define("name.type_", name="add sub", type_=_INTEGERS)
@_define("name.type_", name="add", type_="s16x2 u16x2")
def _add(name: str, type_: PtxType) -> Opcode:
    return Opcode(type_, (type_, type_), type_.lanewise(BINARY[name]), since=90 if type_.lanes > 1 else 0)


@_define("name{.relu}.type_", name="min max", type_="s32 s16x2")
@_define("name.type_", name="min max", type_=f"{_INTEGERS} u16x2")
def _extremum(name: str, type_: PtxType, relu: bool = False) -> Opcode:
    def pick(a: Term, b: Term) -> Term:
        picked = _like_ir(type_.kind + name, a, b)
        return _like_ir("smax", picked, t.const(0, picked.sort)) if relu else picked

    return Opcode(type_, (type_, type_), type_.lanewise(pick), since=90 if relu or type_.lanes > 1 else 0)


@_define("name{.cc}.type_", name="add addc sub subc", type_=_WORDS)
def _add_with_carry(name: str, cc: bool, type_: PtxType) -> Opcode:
    plain, width = name.removesuffix("c"), type_.bits + 1 if cc else type_.bits

    def total(*operands: Term) -> Term:
        return reduce(BINARY[plain], [t.resize(operand, width) for operand in operands])

    return Opcode(type_, (type_, type_), total, reads_carry=name != plain, writes_carry=cc, borrows=plain == "sub")


@_define("name.part.type_", name="mul mad", part="lo hi", type_=_INTEGERS)
@_define("name.part.type_", name="mul mad", part="wide", type_="s16 s32 u16 u32")
def _multiply(name: str, part: str, type_: PtxType) -> Opcode:
    width = type_.bits
    result = PtxType(f"{type_.kind}{2 * width}") if part == "wide" else type_

    def multiply(a: Term, b: Term, *addend: Term) -> Term:
        if part != "lo":
            a, b = (t.resize(factor, 2 * width, signed=type_.is_signed) for factor in (a, b))
        return reduce(t.add, addend, t.extract(t.mul(a, b), width if part == "hi" else 0, result.bits))

    return Opcode(result, (type_, type_, result) if name == "mad" else (type_, type_), multiply)


@_define("sad.type_", type_=_INTEGERS)
def _add_absolute_difference(type_: PtxType) -> Opcode:
    less = PREDICATES[type_.kind + "lt"]
    return Opcode(type_, (type_, type_, type_), lambda a, b, c: t.add(c, t.ite(less(a, b), t.sub(b, a), t.sub(a, b))))


@_define("name.type_", name="div rem", type_=_INTEGERS)
def _divide(name: str, type_: PtxType) -> Opcode:
    in_ir = type_.kind + name
    return Opcode(type_, (type_, type_), BINARY[in_ir], unspecified=lambda a, b: semantics.binary(in_ir, (), a, b).ub)


@_define("name.type_", name="neg abs", type_="s16 s32 s64")
def _sign(name: str, type_: PtxType) -> Opcode:
    return Opcode(type_, (type_,), t.neg if name == "neg" else lambda a: _like_ir("abs", a, t.const(0, 1)))


@_define("name.type_", name="shl", type_=_BITS)
@_define("name.type_", name="shr", type_=f"{_BITS} {_INTEGERS}")
def _shift(name: str, type_: PtxType) -> Opcode:
    def shift(a: Term, count: Term) -> Term:
        """A count of the width or more shifts everything out, as it does in the term layer."""
        by = t.resize(_at_most(count, 16) if type_.bits < 32 else count, type_.bits)
        if name == "shl":
            return t.shl(a, by)
        return t.ashr(a, by) if type_.is_signed else t.lshr(a, by)

    return Opcode(type_, (type_, U32), shift)


@_define("shf.direction.mode.b32", direction="l r", mode="wrap clamp")
def _funnel(direction: str, mode: str) -> Opcode:
    def funnel(low: Term, high: Term, count: Term) -> Term:
        by, both = t.resize(t.extract(count, 0, 5) if mode == "wrap" else _at_most(count, 32), 64), t.concat(high, low)
        return t.extract(t.shl(both, by), 32, 32) if direction == "l" else t.extract(t.lshr(both, by), 0, 32)

    return Opcode(B32, (B32, B32, U32), funnel, since=32)


# The source byte of result byte k, when the selector's low two bits are s.
_PERMUTE_MODES: dict[str, Callable[[int, int], int]] = {
    "f4e": lambda s, k: s + k,
    "b4e": lambda s, k: (s - k) % 8,
    "rc8": lambda s, k: s,
    "ecl": max,
    "ecr": min,
    "rc16": lambda s, k: 2 * (s & 1) + (k & 1),
}


@_define("prmt.b32{.mode}", mode=" ".join(_PERMUTE_MODES))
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

    return Opcode(B32, (B32, B32, B32), permute)


@_define("bfe.type_", type_=_WORDS)
def _extract_field(type_: PtxType) -> Opcode:
    width = type_.bits

    def field(a: Term, position: Term, length: Term) -> Term:
        position, length = _modulo_256(position, width), _modulo_256(length, width)
        if not type_.is_signed:
            return t.bvand(t.lshr(a, position), _low_ones(length))
        above = t.sub(t.const(width, width), _at_most(t.add(position, length), width))
        return t.ite(truth(length), t.ashr(t.ashr(t.shl(a, above), above), position), t.const(0, width))

    return Opcode(type_, (type_, U32, U32), field, unspecified=_past_255(type_))


@_define("bfi.type_", type_="b32 b64")
def _insert_field(type_: PtxType) -> Opcode:
    def insert(field: Term, base: Term, position: Term, length: Term) -> Term:
        position = _modulo_256(position, type_.bits)
        mask = t.shl(_low_ones(_modulo_256(length, type_.bits)), position)
        return t.bvor(t.bvand(base, t.bvnot(mask)), t.bvand(t.shl(field, position), mask))

    return Opcode(type_, (type_, type_, U32, U32), insert, unspecified=_past_255(type_))


@_define("szext.mode.type_", mode="wrap clamp", type_="s32 u32")
def _extend_field(mode: str, type_: PtxType) -> Opcode:
    def extend(a: Term, length: Term) -> Term:
        length = t.bvand(length, t.const(31, 32)) if mode == "wrap" else _at_most(length, 32)
        return operation(f"bfe.{type_}").compute(a, t.const(0, 32), length)

    return Opcode(type_, (type_, U32), extend, since=70)


@_define("brev.type_", type_="b32 b64")
def _reverse(type_: PtxType) -> Opcode:
    return Opcode(type_, (type_,), lambda a: _like_ir("bitreverse", a))


@_define("name.type_", name="popc clz", type_="b32 b64")
def _count(name: str, type_: PtxType) -> Opcode:
    def count(a: Term) -> Term:
        return t.resize(_like_ir("ctpop", a) if name == "popc" else _like_ir("ctlz", a, t.const(0, 1)), 32)

    return Opcode(U32, (type_,), count)


_UNSIGNED_RELATIONS = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_SETP = "setp.relation{.joined}.type_"


@_define(_SETP, relation="eq ne", joined="and or xor", type_=f"{_BITS} {_INTEGERS}")
@_define(_SETP, relation="lt le gt ge", joined="and or xor", type_=_INTEGERS)
@_define(_SETP, relation="lo ls hi hs", joined="and or xor", type_="u16 u32 u64")
def _compare(relation: str, joined: str | None, type_: PtxType) -> Opcode:
    holds = PREDICATES.get(relation) or PREDICATES[type_.kind + _UNSIGNED_RELATIONS.get(relation, relation)]
    if joined:
        return Opcode(PRED, (type_, type_, PRED), lambda a, b, c: BINARY[joined](bit(holds(a, b)), c))
    return Opcode(PRED, (type_, type_), lambda a, b: bit(holds(a, b)))
