"""The one table of what LLVM's instructions and intrinsics compute on one lane, after LangRef.

`check` and `audit` both run what `ROWS` holds, on scalars and on vectors, so a new intrinsic is one new row. A row
takes the `Variant` and then each operand as a bit-vector term (i1 is one bit wide). It takes the operands to be well
defined, and gives the value with the hazards that the operation itself creates. `lanes.evaluate` applies a row to each
lane and passes an operand's poison on; what a hazard leads to is up to the executor.
"""

from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from functools import cache, reduce
from typing import NamedTuple

from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term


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


class Variant(NamedTuple):
    """What an instruction says besides its operands."""

    width: int
    """That of one lane of the result, or of its first field."""
    flags: Collection[str] = ()
    predicate: str = ""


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


def _with_overflow(opcode: str, *, signed: bool) -> Row:
    return lambda _, a, b: Effect(BINARY[opcode](a, b), second=bit(overflows(opcode, a, b, signed=signed)))


ROWS: dict[str, Row] = {
    **{opcode: _binary(opcode) for opcode in BINARY},
    **{opcode: _cast(opcode) for opcode in CASTS},
    "icmp": _icmp,
    "llvm.smin": _extremum("slt"),
    "llvm.smax": _extremum("sgt"),
    "llvm.umin": _extremum("ult"),
    "llvm.umax": _extremum("ugt"),
    "llvm.scmp": _three_way(t.slt),
    "llvm.ucmp": _three_way(t.lt),
    "llvm.abs": _abs,
    "llvm.fshl": lambda _, high, low, count: _funnel(high, low, count, left=True),
    "llvm.fshr": lambda _, high, low, count: _funnel(high, low, count, left=False),
    "llvm.bswap": lambda _, a: Effect(t.concat(*_pieces(a, 8))),
    "llvm.bitreverse": lambda _, a: Effect(t.concat(*_pieces(a, 1))),
    "llvm.ctpop": _population,
    "llvm.ctlz": lambda _, a, zero_is_poison: _zeros(a, zero_is_poison, leading=True),
    "llvm.cttz": lambda _, a, zero_is_poison: _zeros(a, zero_is_poison, leading=False),
    **{f"llvm.s{op}.sat": _saturating(op, signed=True) for op in ("add", "sub", "shl")},
    **{f"llvm.u{op}.sat": _saturating(op, signed=False) for op in ("add", "sub", "shl")},
    **{f"llvm.s{op}.with.overflow": _with_overflow(op, signed=True) for op in ("add", "sub", "mul")},
    **{f"llvm.u{op}.with.overflow": _with_overflow(op, signed=False) for op in ("add", "sub", "mul")},
}
REDUCTIONS = {
    **{f"llvm.vector.reduce.{op}": op for op in ("add", "mul", "and", "or", "xor")},
    **{f"llvm.vector.reduce.{op}": f"llvm.{op}" for op in ("smin", "smax", "umin", "umax")},
}
"""The row that each folds a vector's lanes with."""
