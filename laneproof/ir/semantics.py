"""The one table of what LLVM's instructions and intrinsics compute on one lane, after LangRef.

`check` and `audit` both run what `ROWS` holds, on scalars and on vectors, so a new intrinsic is one new row. A row
takes the `Variant` and then each operand as a bit-vector term (i1 is one bit wide). It takes the operands to be well
defined, and gives the value with the hazards that the operation itself creates. `lanes.evaluate` applies a row to each
lane and passes an operand's poison on; what a hazard leads to is up to the executor.

Where LangRef leaves a result open (a NaN's payload, the sign of a zero, whether a product is fused), a row asks
`Variant.choose` for any bits. Every value of those bits must give a result that is allowed.
"""

from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from functools import cache, reduce
from typing import NamedTuple

from laneproof.ir.floats import format_of
from laneproof.ir.types import VOID, FloatType, Type
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats
from laneproof.support.errors import Unsupported
from laneproof.support.softfloat import Format, Rounding


class Consequence(Enum):
    UNDEFINED = auto()
    """Undefined behaviour on the spot."""
    POISON = auto()
    """The result is poison. Unoptimised code speculates nothing, so there the source's behaviour is undefined."""
    SPECULATED = auto()
    """The result is poison, and even unoptimised code may compute it only to discard it."""


class Hazard(NamedTuple):
    message: str
    condition: Term
    consequence: Consequence = Consequence.POISON


class Effect(NamedTuple):
    value: Term
    hazards: tuple[Hazard, ...] = ()
    second: Term | None = None
    """The other field, where the result is a struct."""

    @property
    def poison(self) -> Term:
        return t.or_(*[hazard.condition for hazard in self.hazards if hazard.consequence is not Consequence.UNDEFINED])

    @property
    def ub(self) -> Term:
        return t.or_(*[hazard.condition for hazard in self.hazards if hazard.consequence is Consequence.UNDEFINED])


NAN_BITS, ZERO_SIGN = "a NaN's bits", "the sign of a zero"
"""What the choices stand for that are bits of a result."""
OTHER_ZERO = "whether a zero takes that sign"


def _no_choice(what: str, likely: Term) -> Term:
    raise Unsupported(f"{what} is not modelled here")


class Variant(NamedTuple):
    """What an instruction says besides its operands."""

    width: int
    """That of one lane of the result, or of its first field."""
    flags: Collection[str] = ()
    predicate: str = ""
    operand: Type = VOID
    """The type of a lane of the first operand."""
    result: Type = VOID
    """The type of a lane of the result."""
    choose: Callable[[str, Term], Term] = _no_choice
    """The executor's new free choice, given what it stands for and its likeliest value, whose width it has."""


Row = Callable[..., Effect]
Operator = Callable[[Term, Term], Term]

BINARY: dict[str, Operator] = {
    "add": t.add,
    "sub": t.sub,
    "mul": t.mul,
    "udiv": t.div,
    "sdiv": t.sdiv,
    "urem": t.mod,
    "srem": t.srem,
    "shl": t.shl,
    "lshr": t.lshr,
    "ashr": t.ashr,
    "and": t.bvand,
    "or": t.bvor,
    "xor": t.bvxor,
}
DIVISIONS = ("udiv", "sdiv", "urem", "srem")
CASTS = ("trunc", "zext", "sext", "ptrtoint", "inttoptr")
PREDICATES: dict[str, Operator] = {
    "eq": t.eq,
    "ne": t.ne,
    "ult": t.lt,
    "ule": t.le,
    "ugt": lambda a, b: t.lt(b, a),
    "uge": lambda a, b: t.le(b, a),
    "slt": t.slt,
    "sle": t.sle,
    "sgt": lambda a, b: t.slt(b, a),
    "sge": lambda a, b: t.sle(b, a),
}


def bit(condition: Term) -> Term:
    """A Boolean as an i1."""
    return t.ite(condition, t.const(1, 1), t.const(0, 1))


def truth(value: Term) -> Term:
    """Whether a bit-vector is not zero."""
    return t.ne(value, t.const(0, value.sort))


def binary(opcode: str, flags: Collection[str], a: Term, b: Term) -> Effect:
    """One of `BINARY`, with any of the flags nsw, nuw, exact and disjoint."""
    value, width = BINARY[opcode](a, b), a.sort
    hazards = []
    if opcode in ("shl", "lshr", "ashr"):
        hazards.append(Hazard("the shift count is not below the width", t.le(t.const(width, width), b)))
    if opcode in DIVISIONS:
        hazards.append(Hazard("division by zero", t.not_(truth(b)), Consequence.UNDEFINED))
    if opcode in ("sdiv", "srem"):
        lowest_by_minus_one = t.and_(t.eq(a, _lowest(width)), t.eq(b, t.const(-1, width)))
        hazards.append(Hazard("signed overflow", lowest_by_minus_one, Consequence.UNDEFINED))
    if "nsw" in flags:
        hazards.append(Hazard("signed overflow", overflows(opcode, a, b, signed=True)))
    if "nuw" in flags:
        hazards.append(Hazard("unsigned overflow", overflows(opcode, a, b, signed=False)))
    if "exact" in flags:
        lost = truth(BINARY[opcode[0] + "rem"](a, b)) if opcode in DIVISIONS else t.ne(t.shl(value, b), a)
        hazards.append(Hazard("the result is not exact", lost))
    if "disjoint" in flags:
        hazards.append(Hazard("the operands share a set bit", truth(t.bvand(a, b))))
    return _effect(value, *hazards)


def overflows(opcode: str, a: Term, b: Term, *, signed: bool) -> Term:
    """Whether the true result of add, sub, mul or shl does not fit."""
    width = a.sort
    if opcode == "shl":
        return t.ne((t.ashr if signed else t.lshr)(t.shl(a, b), b), a)
    if opcode == "sub" and not signed:
        return t.lt(a, b)
    wide = 2 * width if opcode == "mul" else width + 1
    exact = BINARY[opcode](t.resize(a, wide, signed=signed), t.resize(b, wide, signed=signed))
    if signed:  # moved up so that what fits starts at zero: one comparison, which ranges can often settle
        exact = t.add(exact, t.const(1 << (width - 1), wide))
    return t.le(t.const(1 << width, wide), exact)


def cast(opcode: str, flags: Collection[str], a: Term, width: int) -> Effect:
    """One of `CASTS`, with any of the flags nneg, nuw and nsw."""
    value = t.resize(a, width, signed=opcode == "sext")
    hazards = [Hazard("the operand is negative", _negative(a))] if "nneg" in flags else []
    for flag, signed in (("nuw", False), ("nsw", True)):
        if flag in flags:
            hazards.append(Hazard("the truncation loses bits", t.ne(t.resize(value, a.sort, signed=signed), a)))
    return _effect(value, *hazards)


def intrinsic(name: str, operands: Sequence[Term], width: int) -> Effect:
    """The row of `llvm.NAME`, on all of the call's operands. `width` is the result's."""
    return ROWS[f"llvm.{name}"](Variant(width), *operands)


def name_of(instruction: Instruction) -> str | None:
    """The instruction's key in `ROWS` or `REDUCTIONS`, if it has one."""
    if instruction.op != "call":
        return instruction.op if instruction.op in ROWS else None
    return _unmangled(instruction.callee_name or "")


def inexact_name(instruction: Instruction) -> str | None:
    """The instruction's key in `INEXACT`, if it has one."""
    name = ".".join((instruction.callee_name or "").split(".")[:2])
    return name if name in INEXACT else None


@cache
def _unmangled(callee: str) -> str | None:
    """Drops the types from a name such as `llvm.sadd.sat.v4i8`. The name of each has a digit in it."""
    while callee.startswith("llvm."):
        if callee in ROWS or callee in REDUCTIONS:
            return callee
        callee, _, suffix = callee.rpartition(".")
        if suffix.isalpha():
            break
    return None


def _effect(value: Term, *hazards: Hazard) -> Effect:
    return Effect(value, tuple(hazard for hazard in hazards if hazard.condition is not t.FALSE))


def _lowest(width: int) -> Term:
    return t.const(1 << (width - 1), width)


def _negative(a: Term) -> Term:
    return t.slt(a, t.const(0, a.sort))


def _pieces(a: Term, width: int) -> list[Term]:
    return [t.extract(a, low, width) for low in range(0, a.sort, width)]


def _binary(opcode: str) -> Row:
    return lambda variant, a, b: binary(opcode, variant.flags, a, b)


def _cast(opcode: str) -> Row:
    return lambda variant, a: cast(opcode, variant.flags, a, variant.width)


def _icmp(variant: Variant, a: Term, b: Term) -> Effect:
    value = bit(PREDICATES[variant.predicate](a, b))
    if "samesign" in variant.flags:
        return _effect(value, Hazard("the operands differ in sign", t.ne(_negative(a), _negative(b))))
    return Effect(value)


def _extremum(predicate: str) -> Row:
    return lambda _, a, b: Effect(t.ite(PREDICATES[predicate](a, b), a, b))


def _three_way(less: Operator) -> Row:
    def compare(variant: Variant, a: Term, b: Term) -> Effect:
        below, same, above = (t.const(order, variant.width) for order in (-1, 0, 1))
        return Effect(t.ite(less(a, b), below, t.ite(less(b, a), above, same)))

    return compare


def _abs(_: Variant, a: Term, lowest_is_poison: Term) -> Effect:
    hazard = Hazard("signed overflow", t.and_(truth(lowest_is_poison), t.eq(a, _lowest(a.sort))))
    return _effect(t.ite(_negative(a), t.neg(a), a), hazard)


def _funnel(high: Term, low: Term, count: Term, *, left: bool) -> Effect:
    width = high.sort
    both, by = t.concat(high, low), t.resize(t.mod(count, t.const(width, width)), 2 * width)
    return Effect(t.extract(t.shl(both, by), width, width) if left else t.extract(t.lshr(both, by), 0, width))


def _carryless_product(_: Variant, a: Term, b: Term) -> Effect:
    zero = t.const(0, a.sort)
    partials = [t.ite(truth(one), t.shl(a, t.const(place, a.sort)), zero) for place, one in enumerate(_pieces(b, 1))]
    return Effect(reduce(t.bvxor, partials))


def _population(_: Variant, a: Term) -> Effect:
    counts = [t.resize(one, a.sort.bit_length()) for one in _pieces(a, 1)]
    return Effect(t.resize(reduce(t.add, counts), a.sort))


def _zeros(a: Term, zero_is_poison: Term, *, leading: bool) -> Effect:
    bits = _pieces(a, 1)
    if leading:
        bits.reverse()
    narrow = a.sort.bit_length()
    count = t.const(a.sort, narrow)
    for place in reversed(range(a.sort)):
        count = t.ite(truth(bits[place]), t.const(place, narrow), count)
    is_poison = t.and_(truth(zero_is_poison), t.not_(truth(a)))
    return _effect(t.resize(count, a.sort), Hazard("the operand is zero", is_poison, Consequence.SPECULATED))  # by ffs


def _saturating(opcode: str, *, signed: bool) -> Row:
    def saturate(_: Variant, a: Term, b: Term) -> Effect:
        plain = binary(opcode, (), a, b)
        if signed:  # an add, sub or shl that overflows does so on the side of its first operand
            limit = t.ite(_negative(a), _lowest(a.sort), t.bvnot(_lowest(a.sort)))
        else:
            limit = t.const(0 if opcode == "sub" else -1, a.sort)
        return Effect(t.ite(overflows(opcode, a, b, signed=signed), limit, plain.value), plain.hazards)

    return saturate


def _wrapping_increment(_: Variant, old: Term, limit: Term) -> Effect:
    return Effect(t.ite(t.lt(old, limit), t.add(old, t.const(1, old.sort)), t.const(0, old.sort)))


def _wrapping_decrement(_: Variant, old: Term, limit: Term) -> Effect:
    return Effect(t.ite(t.and_(truth(old), t.le(old, limit)), t.sub(old, t.const(1, old.sort)), limit))


def _with_overflow(opcode: str, *, signed: bool) -> Row:
    return lambda _, a, b: Effect(BINARY[opcode](a, b), second=bit(overflows(opcode, a, b, signed=signed)))


def _flagged(row: Callable[..., Effect], *, has_zero_sign: bool = True, shows_zero_sign: bool = False) -> Row:
    """Adds the flags nnan, ninf and nsz to a row whose float operands have one format.

    With `shows_zero_sign`, the sign of a last operand that is zero can show in a result that is not.
    """

    def flagged(variant: Variant, *operands: Term) -> Effect:
        if not variant.flags:
            return row(variant, *operands)
        format, ignores_sign = format_of(variant.operand), has_zero_sign and "nsz" in variant.flags
        seen = [(format, x) for x in operands if x.sort == format.bits]
        if ignores_sign:
            *others, last = (floats.without_zero_sign(format, x) if x.sort == format.bits else x for x in operands)
            operands = (*others, _any_zero(variant, format, last) if shows_zero_sign else last)
        effect = row(variant, *operands)
        value = effect.value
        if isinstance(variant.result, FloatType):
            seen.append((format_of(variant.result), value))
            value = _any_zero(variant, *seen[-1]) if ignores_sign else value
        hazards = list(effect.hazards)
        if "nnan" in variant.flags:
            hazards.append(Hazard("a NaN is ruled out by a flag", t.or_(*[floats.is_nan(*each) for each in seen])))
        if "ninf" in variant.flags:
            is_infinite = t.or_(*[floats.is_infinite(*each) for each in seen])
            hazards.append(Hazard("an infinity is ruled out by a flag", is_infinite))
        return _effect(value, *hazards)

    return flagged


def _either(variant: Variant, what: str, when: Term, likely: Term, other: Term) -> Term:
    """`likely`, or where `when` holds a free choice of the two."""
    if when is t.FALSE or likely is other:
        return likely
    return t.ite(t.and_(when, truth(variant.choose(what, t.const(0, 1)))), other, likely)


def _any_zero(variant: Variant, format: Format, x: Term) -> Term:
    if floats.is_zero(format, x) is t.FALSE:
        return x
    own = t.extract(floats.without_payload(format, x), format.magnitude_bits, 1)
    is_changed = truth(variant.choose(OTHER_ZERO, t.const(0, 1)))  # so that the usual case leaves no trace in the term
    return floats.with_zero_sign(format, x, is_changed, variant.choose(ZERO_SIGN, own))


def left_open(variant: Variant, x: Term) -> Term:
    """A result of arithmetic, with any NaN, and under nsz either zero."""
    x = _any_nan(variant, x)
    return _any_zero(variant, format_of(variant.result), x) if "nsz" in variant.flags else x


def _any_nan(variant: Variant, x: Term, *, quiet: bool = False) -> Term:
    """A result that, if it is a NaN, may be any NaN."""
    format = format_of(variant.result)
    if floats.is_nan(format, x) is t.FALSE:
        return x
    usual = t.const(format.nan, format.bits)
    chosen = variant.choose(NAN_BITS, usual)
    return floats.with_nan(format, x, floats.as_nan(format, t.bvor(chosen, usual) if quiet else chosen))


def _rounded(operator: Callable[..., Term], *rounding: Rounding, shows_zero_sign: bool = False) -> Row:
    def compute(variant: Variant, *operands: Term) -> Effect:
        return Effect(_any_nan(variant, operator(format_of(variant.operand), *operands, *rounding)))

    return _flagged(compute, shows_zero_sign=shows_zero_sign)


def _on_sign(operator: Callable[..., Term]) -> Row:
    """These keep a NaN's bits."""
    return _flagged(
        lambda variant, *operands: Effect(operator(format_of(variant.operand), *operands)),
        shows_zero_sign=operator is floats.copy_sign,
    )


passed_on = _flagged(lambda _, x: Effect(x))
"""What flags make of a value that a select, a phi or a call passes on."""


def _uninterpreted(name: str) -> Row:
    def compute(variant: Variant, *operands: Term) -> Effect:
        format = format_of(variant.result)
        symbol = t.FunctionSymbol(f"{name} {format} {operands[-1].sort}", tuple(x.sort for x in operands), format.bits)
        nan = t.const(format.nan, format.bits)
        return Effect(_any_nan(variant, t.apply(symbol, *[floats.with_nan(format, x, nan) for x in operands])))

    return _flagged(compute)


def _multiply_add(variant: Variant, a: Term, b: Term, c: Term) -> Effect:
    format = format_of(variant.operand)
    fused, apart = floats.fma(format, a, b, c), floats.add(format, floats.mul(format, a, b), c)
    return Effect(_any_nan(variant, _either(variant, "whether a product is rounded", t.TRUE, fused, apart)))


def _float_extremum(operator: Callable[..., Term], *, propagate_nan: bool = False, is_loose: bool = False) -> Row:
    """minnum and maxnum are loose: a signalling NaN may propagate, and most releases let either zero be the result."""

    def compute(variant: Variant, a: Term, b: Term) -> Effect:
        format = format_of(variant.operand)
        value = operator(format, a, b, propagate_nan=propagate_nan)
        if is_loose or "nsz" in variant.flags:  # which here makes no zero that neither operand is
            are_unlike_zeros = t.and_(floats.is_zero(format, a), floats.is_zero(format, b), t.ne(a, b))
            value = _either(variant, "which zero is chosen", are_unlike_zeros, value, floats.neg(format, value))
        if is_loose:
            signals = t.or_(floats.is_signalling(format, a), floats.is_signalling(format, b))
            value = _either(variant, "a signalling NaN's effect", signals, value, t.const(format.nan, format.bits))
        return Effect(_any_nan(variant, value))

    return _flagged(compute, has_zero_sign=False)


_FLOAT_RELATIONS: dict[str, Callable[[Format, Term, Term], Term]] = {
    "eq": floats.equal,
    "ne": lambda format, a, b: t.and_(t.not_(floats.unordered(format, a, b)), t.not_(floats.equal(format, a, b))),
    "lt": floats.less,
    "le": floats.less_or_equal,
    "gt": lambda format, a, b: floats.less(format, b, a),
    "ge": lambda format, a, b: floats.less_or_equal(format, b, a),
}


def _fcmp(variant: Variant, a: Term, b: Term) -> Effect:
    format, predicate = format_of(variant.operand), variant.predicate
    unordered = floats.unordered(format, a, b)
    plain = {"false": t.FALSE, "true": t.TRUE, "ord": t.not_(unordered), "uno": unordered}
    if predicate in plain:
        return Effect(bit(plain[predicate]))
    holds = _FLOAT_RELATIONS[predicate[1:]](format, a, b)
    return Effect(bit(t.or_(unordered, holds) if predicate[0] == "u" else holds))


def _is_class(variant: Variant, x: Term, mask: Term) -> Effect:
    format = format_of(variant.operand)
    signals, is_negative = floats.is_signalling(format, x), floats.sign(format, x)
    sizes = [test(format, x) for test in (floats.is_zero, floats.is_subnormal, floats.is_normal, floats.is_infinite)]
    classes = [signals, t.and_(floats.is_nan(format, x), t.not_(signals))]
    classes += [t.and_(is_negative, size) for size in reversed(sizes)]
    classes += [t.and_(t.not_(is_negative), size) for size in sizes]
    return Effect(bit(t.or_(*[t.and_(truth(t.extract(mask, n, 1)), each) for n, each in enumerate(classes)])))


def _change_format(variant: Variant, x: Term) -> Effect:
    return Effect(_any_nan(variant, floats.convert(format_of(variant.operand), format_of(variant.result), x)))


def _from_half_bits(variant: Variant, x: Term) -> Effect:
    return _change_format(variant._replace(operand=FloatType("half")), x)


def _to_half_bits(variant: Variant, x: Term) -> Effect:
    return _change_format(variant._replace(result=FloatType("half")), x)


def _from_integer(*, signed: bool) -> Row:
    def convert(variant: Variant, x: Term) -> Effect:
        is_poison = _negative(x) if "nneg" in variant.flags else t.FALSE
        value = floats.from_integer(format_of(variant.result), x, signed=signed)
        return _effect(value, Hazard("the operand is negative", is_poison))

    return convert


def _to_integer(*, signed: bool, saturate: bool = False) -> Row:
    def convert(variant: Variant, x: Term) -> Effect:
        format = format_of(variant.operand)
        fits = t.TRUE if saturate else floats.fits_integer(format, x, variant.width, signed=signed)
        value = floats.to_integer(format, x, variant.width, signed=signed)
        return _effect(value, Hazard("a float is outside the range of the integer type", t.not_(fits)))

    return convert


def _to_nearest_integer(rounding: Rounding) -> Row:
    """Out of range it gives any value, and not poison."""

    def convert(variant: Variant, x: Term) -> Effect:
        format = format_of(variant.operand)
        fits = floats.fits_integer(format, floats.integral(format, x, rounding), variant.width, signed=True)
        value = floats.to_integer(format, x, variant.width, rounding, signed=True)
        return Effect(value if fits is t.TRUE else t.ite(fits, value, variant.choose("an integer out of range", value)))

    return _flagged(convert, has_zero_sign=False)


ROWS: dict[str, Row] = {
    **{opcode: _binary(opcode) for opcode in BINARY},
    **{opcode: _cast(opcode) for opcode in CASTS},
    "icmp": _icmp,
    "atomicrmw nand": lambda _, old, a: Effect(t.bvnot(t.bvand(old, a))),
    "atomicrmw uinc_wrap": _wrapping_increment,
    "atomicrmw udec_wrap": _wrapping_decrement,
    "atomicrmw usub_cond": lambda _, old, a: Effect(t.ite(t.le(a, old), t.sub(old, a), old)),
    "llvm.expect": lambda _, a, likely: Effect(a),
    "llvm.smin": _extremum("slt"),
    "llvm.smax": _extremum("sgt"),
    "llvm.umin": _extremum("ult"),
    "llvm.umax": _extremum("ugt"),
    "llvm.scmp": _three_way(t.slt),
    "llvm.ucmp": _three_way(t.lt),
    "llvm.abs": _abs,
    "llvm.fshl": lambda _, high, low, count: _funnel(high, low, count, left=True),
    "llvm.fshr": lambda _, high, low, count: _funnel(high, low, count, left=False),
    "llvm.clmul": _carryless_product,
    "llvm.bswap": lambda _, a: Effect(t.concat(*_pieces(a, 8))),
    "llvm.bitreverse": lambda _, a: Effect(t.concat(*_pieces(a, 1))),
    "llvm.ctpop": _population,
    "llvm.ctlz": lambda _, a, zero_is_poison: _zeros(a, zero_is_poison, leading=True),
    "llvm.cttz": lambda _, a, zero_is_poison: _zeros(a, zero_is_poison, leading=False),
    **{f"llvm.s{op}.sat": _saturating(op, signed=True) for op in ("add", "sub", "shl")},
    **{f"llvm.u{op}.sat": _saturating(op, signed=False) for op in ("add", "sub", "shl")},
    **{f"llvm.s{op}.with.overflow": _with_overflow(op, signed=True) for op in ("add", "sub", "mul")},
    **{f"llvm.u{op}.with.overflow": _with_overflow(op, signed=False) for op in ("add", "sub", "mul")},
    "fadd": _rounded(floats.add),
    "fsub": _rounded(floats.sub),
    "fmul": _rounded(floats.mul),
    "fdiv": _rounded(floats.div, shows_zero_sign=True),
    "frem": _rounded(floats.rem),
    "fneg": _on_sign(floats.neg),
    "fcmp": _flagged(_fcmp, has_zero_sign=False),
    "fptrunc": _flagged(_change_format),
    "fpext": _flagged(_change_format),
    "llvm.convert.from.fp16": _from_half_bits,
    "llvm.convert.to.fp16": _to_half_bits,
    "sitofp": _from_integer(signed=True),
    "uitofp": _from_integer(signed=False),
    "fptosi": _to_integer(signed=True),
    "fptoui": _to_integer(signed=False),
    "llvm.fptosi.sat": _to_integer(signed=True, saturate=True),
    "llvm.fptoui.sat": _to_integer(signed=False, saturate=True),
    "llvm.fma": _rounded(floats.fma),
    "llvm.fmuladd": _flagged(_multiply_add),
    "llvm.sqrt": _rounded(floats.sqrt),
    "llvm.fabs": _on_sign(floats.absolute),
    "llvm.copysign": _on_sign(floats.copy_sign),
    "llvm.minnum": _float_extremum(floats.minimum, is_loose=True),
    "llvm.maxnum": _float_extremum(floats.maximum, is_loose=True),
    "llvm.minimum": _float_extremum(floats.minimum, propagate_nan=True),
    "llvm.maximum": _float_extremum(floats.maximum, propagate_nan=True),
    "llvm.minimumnum": _float_extremum(floats.minimum),
    "llvm.maximumnum": _float_extremum(floats.maximum),
    "llvm.floor": _rounded(floats.integral, Rounding.DOWN),
    "llvm.ceil": _rounded(floats.integral, Rounding.UP),
    "llvm.trunc": _rounded(floats.integral, Rounding.TOWARD_ZERO),
    "llvm.round": _rounded(floats.integral, Rounding.NEAREST_AWAY),
    **{f"llvm.{op}": _rounded(floats.integral, Rounding.NEAREST_EVEN) for op in ("rint", "nearbyint", "roundeven")},
    **{f"llvm.{op}": _to_nearest_integer(Rounding.NEAREST_EVEN) for op in ("lrint", "llrint")},
    **{f"llvm.{op}": _to_nearest_integer(Rounding.NEAREST_AWAY) for op in ("lround", "llround")},
    "llvm.is.fpclass": _is_class,
    "llvm.canonicalize": _flagged(lambda variant, x: Effect(_any_nan(variant, x, quiet=True))),
}
INEXACT = {
    f"llvm.{name}": _uninterpreted(name)
    for names in ("sin cos tan asin acos atan atan2 sinh cosh tanh", "exp exp2 exp10 log log2 log10 pow")
    for name in names.split()
}
"""Rows for functions whose error LangRef does not bound. What depends on them can be proved, and never refuted."""
REDUCTIONS = {
    **{f"llvm.vector.reduce.{op}": op for op in ("add", "mul", "and", "or", "xor", "fadd", "fmul")},
    **{f"llvm.vector.reduce.f{op}": f"llvm.{op}num" for op in ("min", "max")},
    **{f"llvm.vector.reduce.f{op}": f"llvm.{op}" for op in ("minimum", "maximum")},
    **{f"llvm.vector.reduce.{op}": f"llvm.{op}" for op in ("smin", "smax", "umin", "umax")},
}
"""The row that each folds its operands' lanes with, in order."""
