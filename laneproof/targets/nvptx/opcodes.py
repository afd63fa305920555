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
from functools import cache, lru_cache, reduce

from laneproof.execute.refine import intrinsics
from laneproof.ir import semantics
from laneproof.ir.lanes import Lane, poisoned, regroup
from laneproof.ir.semantics import BINARY, PREDICATES, bit, truth
from laneproof.lang.intrinsics import MachineInstruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx import float_opcodes
from laneproof.targets.nvptx.forms import PRED, Opcode, OpcodeTable, PtxType

_TABLE = OpcodeTable(float_opcodes.TABLE)
_define = _TABLE.define

B32, S32, U32 = PtxType("b32"), PtxType("s32"), PtxType("u32")
_ORDERS = "eq ne lt le gt ge"
_BITS = "b16 b32 b64"
_INTEGERS = "s16 s32 s64 u16 u32 u64"
_WORDS = "s32 s64 u32 u64"


@cache
def operation(opcode: str) -> Opcode:
    if meaning := _TABLE.lookup(opcode):
        return meaning
    if offered := intrinsics.offered_instructions().get(opcode):
        return _from_plug_in(offered)
    advice = "if it only computes a register, give it a meaning with a MachineInstruction in a plug-in"
    raise Unsupported(f"the PTX opcode {opcode} is not modelled", advice=advice)


def _from_plug_in(offered: MachineInstruction) -> Opcode:
    if not offered.bits or not {*offered.bits} <= {1, 16, 32, 64}:
        raise Unsupported(f"the registers of {offered.name} must have 1, 16, 32 or 64 bits")
    result, *operands = (PRED if bits == 1 else PtxType(f"b{bits}") for bits in offered.bits)

    @lru_cache(maxsize=1)
    def run(*terms: Term) -> Lane:
        [lane], failures = intrinsics.apply(offered, [[Lane(term)] for term in terms], [result.bits])
        return poisoned(lane, *[condition for condition, _ in failures])

    return Opcode(result, tuple(operands), lambda *xs: run(*xs).value, unspecified=lambda *xs: run(*xs).poison)


def _like_ir(name: str, *operands: Term) -> Term:
    return semantics.intrinsic(name, operands, operands[0].sort).value


def _at_most(a: Term, limit: int) -> Term:
    return _like_ir("umin", a, t.const(limit, a.sort))


def _clamped(a: Term, bits: int, *, signed: bool) -> Term:
    """A signed value, held to the range of a narrower type."""
    least = -(1 << bits - 1) if signed else 0
    return _like_ir("smin", _like_ir("smax", a, t.const(least, a.sort)), t.const(least + (1 << bits) - 1, a.sort))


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
            a = _clamped(t.resize(a, 65, signed=source.is_signed), to.bits, signed=to.is_signed)
        return t.resize(a, to.bits, signed=source.is_signed)

    return Opcode(to, (source,), convert, allows_wider=True)


@_define("name.type_", name="and or xor", type_=f"pred {_BITS}")
def _bitwise(name: str, type_: PtxType) -> Opcode:
    return Opcode(type_, (type_, type_), BINARY[name])


@_define("not.type_", type_=f"pred {_BITS}")
def _not(type_: PtxType) -> Opcode:
    return Opcode(type_, (type_,), t.bvnot)


@_define("cnot.type_", type_=_BITS)
def _logical_not(type_: PtxType) -> Opcode:
    return Opcode(type_, (type_,), lambda a: t.resize(bit(t.not_(truth(a))), type_.bits))


@_define("lop3.b32")
def _look_up() -> Opcode:
    def look_up(a: Term, b: Term, c: Term, table: Term) -> Term:
        entries = [t.resize(t.extract(table, n, 1), 32, signed=True) for n in range(8)]
        for x in (c, b, a):
            pairs = zip(entries[::2], entries[1::2], strict=True)
            entries = [
                low if low is high else t.bvor(t.bvand(t.bvnot(x), low), t.bvand(x, high)) for low, high in pairs
            ]
        return entries[0]

    return Opcode(B32, (B32,) * 4, look_up, since=50, ends_with_literal=True)


@_define("slct.type_.s32", type_=f"{_BITS} {_INTEGERS} f32 f64")
def _select_by_sign(type_: PtxType) -> Opcode:
    return Opcode(type_, (type_, type_, S32), lambda a, b, c: t.ite(t.slt(c, t.const(0, 32)), b, a))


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


@_define("name.part{.cc}.type_", name="mad madc", part="lo hi", type_=_WORDS)
def _multiply_with_carry(name: str, part: str, cc: bool, type_: PtxType) -> Opcode:
    product = operation(f"mul.{part}.{type_}").compute
    total = operation(f"{name.replace('mad', 'add')}{'.cc' if cc else ''}.{type_}")
    return total._replace(operands=(type_,) * 3, compute=lambda a, b, *rest: total.compute(product(a, b), *rest))


@_define("name.part.type_", name="mul24 mad24", part="lo hi", type_="s32 u32")
def _multiply_24(name: str, part: str, type_: PtxType) -> Opcode:
    def multiply(a: Term, b: Term, *addend: Term) -> Term:
        a, b = (t.resize(t.extract(factor, 0, 24), 48, signed=type_.is_signed) for factor in (a, b))
        return reduce(t.add, addend, t.extract(t.mul(a, b), 16 if part == "hi" else 0, 32))

    return Opcode(type_, (type_,) * (3 if name == "mad24" else 2), multiply)


@_define("name.sat.s32", name="add sub")
def _add_saturating(name: str) -> Opcode:
    return Opcode(S32, (S32, S32), lambda a, b: _like_ir(f"s{name}.sat", a, b))


@_define("name.hi.sat.s32", name="mad mad24")
def _multiply_saturating(name: str) -> Opcode:
    product = operation(f"{name.replace('mad', 'mul')}.hi.s32").compute
    return Opcode(S32, (S32,) * 3, lambda a, b, c: _like_ir("sadd.sat", product(a, b), c))


def _extended_lanes(a: Term, width: int, type_: PtxType) -> list[Term]:
    return [t.resize(lane, 32, signed=type_.is_signed) for lane in regroup([a], width)]


@_define("dp4a.first.second", first="s32 u32", second="s32 u32")
@_define("dp2a.part.first.second", part="lo hi", first="s32 u32", second="s32 u32")
def _dot_product(first: PtxType, second: PtxType, part: str | None = None) -> Opcode:
    def dot(a: Term, b: Term, total: Term) -> Term:
        factors = _extended_lanes(b, 8, second)[2 if part == "hi" else 0 :]
        return reduce(t.add, map(t.mul, _extended_lanes(a, 16 if part else 8, first), factors), total)

    return Opcode(U32, (first, second, U32), dot, since=61)


_VIDEO: dict[str, Callable[[Term, Term], Term]] = {
    "add": t.add,
    "sub": t.sub,
    "avrg": lambda a, b: t.ashr(t.add(t.add(a, b), t.resize(bit(t.sle(t.neg(a), b)), 32)), t.const(1, 32)),
    "absdiff": lambda a, b: t.ite(t.slt(a, b), t.sub(b, a), t.sub(a, b)),
    "min": lambda a, b: _like_ir("smin", a, b),
    "max": lambda a, b: _like_ir("smax", a, b),
}
_VIDEO_NAMES = " ".join(f"v{name}{lanes}" for name in _VIDEO for lanes in (2, 4))


def _on_video_lanes(name: str, first: PtxType, second: PtxType, lane: Callable[..., Term], *, add: bool) -> Opcode:
    """With the default selectors: each operand's own lanes, and no merging."""
    width = 32 // int(name[-1])

    def compute(a: Term, b: Term, c: Term) -> Term:
        lanes = list(map(lane, _extended_lanes(a, width, first), _extended_lanes(b, width, second)))
        return reduce(t.add, lanes, c) if add else t.concat(*[t.extract(each, 0, width) for each in reversed(lanes)])

    return Opcode(U32, (first, second, U32), compute, since=30)


@_define("name.to.first.second{.sat}{.add}", name=_VIDEO_NAMES, to="s32 u32", first="s32 u32", second="s32 u32")
def _video(name: str, to: PtxType, first: PtxType, second: PtxType, sat: bool, add: bool) -> Opcode | None:
    def lane(a: Term, b: Term) -> Term:
        exact = _VIDEO[name[1:-1]](a, b)
        return _clamped(exact, 32 // int(name[-1]), signed=to.is_signed) if sat else exact

    return None if sat and add else _on_video_lanes(name, first, second, lane, add=add)


@_define("name.first.second.test{.add}", name="vset2 vset4", first="s32 u32", second="s32 u32", test=_ORDERS)
def _video_compare(name: str, first: PtxType, second: PtxType, test: str, add: bool) -> Opcode:
    holds = PREDICATES.get(test) or PREDICATES[f"s{test}"]
    return _on_video_lanes(name, first, second, lambda a, b: t.resize(bit(holds(a, b)), 32), add=add)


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


@_define("bmsk.mode.b32", mode="wrap clamp")
def _mask(mode: str) -> Opcode:
    def mask(position: Term, length: Term) -> Term:
        if mode == "wrap":
            position, length = (t.bvand(operand, t.const(31, 32)) for operand in (position, length))
        return t.shl(_low_ones(length), position)

    return Opcode(B32, (B32, B32), mask, since=70)


@_define("fns.b32")
def _find_set_bit() -> Opcode:
    def find(mask: Term, base: Term, offset: Term) -> Term:
        is_down, result = t.slt(offset, t.const(0, 32)), t.const(-1, 32)
        wanted, start = t.ite(is_down, t.neg(offset), offset), t.extract(base, 0, 5)
        ahead = t.ite(is_down, _like_ir("bitreverse", mask), mask)
        ahead = t.lshr(ahead, t.resize(t.ite(is_down, t.bvnot(start), start), 32))
        seen = t.const(0, 6)
        for distance, one in enumerate(regroup([ahead], 1)):
            seen = t.add(seen, t.resize(one, 6))
            is_due = t.or_(t.eq(t.resize(seen, 32), wanted), t.not_(truth(offset)) if distance == 0 else t.FALSE)
            step = t.ite(is_down, t.const(-distance, 32), t.const(distance, 32))
            result = t.ite(t.and_(truth(one), is_due), t.add(base, step), result)
        return result

    return Opcode(B32, (B32, B32, S32), find, since=30, unspecified=lambda _, base, __: t.lt(t.const(31, 32), base))


@_define("bfind{.shiftamt}.type_", type_=_WORDS)
def _find_top_bit(shiftamt: bool, type_: PtxType) -> Opcode:
    def find(a: Term) -> Term:
        if type_.is_signed:
            a = t.ite(t.slt(a, t.const(0, a.sort)), t.bvnot(a), a)
        zeros = t.resize(_like_ir("ctlz", a, t.const(0, 1)), 32)
        return t.ite(truth(a), zeros if shiftamt else t.sub(t.const(type_.bits - 1, 32), zeros), t.const(-1, 32))

    return Opcode(U32, (type_,), find)


@_define("isspacep.space", space="global shared shared::cluster const local")
def _is_in_space(space: str) -> Opcode:
    """The size of each space's window is not known."""
    symbol = t.FunctionSymbol(f"isspacep.{space}", (64,), 1)
    return Opcode(PRED, (PtxType("u64"),), lambda address: t.apply(symbol, address))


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


_SET = "set.relation{.joined}.to.type_"


@_define(_SET, relation="eq ne", joined="and or xor", to="s32 u32", type_=_BITS)
@_define(_SET, relation=_ORDERS, joined="and or xor", to="s32 u32", type_=_INTEGERS)
@_define(_SET, relation="lo ls hi hs", joined="and or xor", to="s32 u32", type_="u16 u32 u64")
def _compare_to_mask(relation: str, joined: str | None, to: PtxType, type_: PtxType) -> Opcode:
    test = operation(".".join(filter(None, ["setp", relation, joined, str(type_)])))
    return Opcode(to, test.operands, lambda *operands: t.resize(test.compute(*operands), 32, signed=True))
