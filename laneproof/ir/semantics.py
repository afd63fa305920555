"""What LLVM's integer instructions and intrinsics compute on one lane, after LangRef.

Operands are bit-vector terms (i1 is one bit wide) that are taken to be well defined: each function gives the poison
and the undefined behaviour that the operation itself creates. Passing on an operand's poison is the caller's job.
"""

from collections.abc import Callable, Collection, Sequence
from functools import reduce
from typing import NamedTuple

from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported


class Hazard(NamedTuple):
    message: str
    condition: Term
    immediate: bool = False
    """Undefined behaviour on the spot. Otherwise the result is poison."""


class Effect(NamedTuple):
    value: Term
    hazards: tuple[Hazard, ...] = ()

    @property
    def poison(self) -> Term:
        return t.or_(*[hazard.condition for hazard in self.hazards if not hazard.immediate])

    @property
    def ub(self) -> Term:
        return t.or_(*[hazard.condition for hazard in self.hazards if hazard.immediate])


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
CASTS = ("trunc", "zext", "sext")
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
        hazards.append(Hazard("division by zero", t.not_(truth(b)), immediate=True))
    if opcode in ("sdiv", "srem"):
        lowest_by_minus_one = t.and_(t.eq(a, _lowest(width)), t.eq(b, t.const(-1, width)))
        hazards.append(Hazard("signed overflow", lowest_by_minus_one, immediate=True))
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


def icmp(predicate: str, flags: Collection[str], a: Term, b: Term) -> Effect:
    """One of `PREDICATES`, as an i1."""
    value = bit(PREDICATES[predicate](a, b))
    if "samesign" in flags:
        return _effect(value, Hazard("the operands differ in sign", t.ne(_negative(a), _negative(b))))
    return Effect(value)


def cast(opcode: str, flags: Collection[str], a: Term, width: int) -> Effect:
    """One of `CASTS`, with any of the flags nneg, nuw and nsw."""
    value = t.resize(a, width, signed=opcode == "sext")
    hazards = [Hazard("the operand is negative", _negative(a))] if "nneg" in flags else []
    for flag, signed in (("nuw", False), ("nsw", True)):
        if flag in flags:
            hazards.append(Hazard("the truncation loses bits", t.ne(t.resize(value, a.sort, signed=signed), a)))
    return _effect(value, *hazards)


def intrinsic_name(callee: str) -> str | None:
    """The key in `INTRINSICS` or `WITH_OVERFLOW` of a function such as `llvm.sadd.sat.v4i8`, if it has one."""
    if not callee.startswith("llvm."):
        return None
    parts = callee.split(".")[1:]
    names = (".".join(parts[:count]) for count in (3, 2, 1))
    return next((name for name in names if name in INTRINSICS or name in WITH_OVERFLOW), None)


def intrinsic(name: str, operands: Sequence[Term], width: int) -> Effect:
    """One of `INTRINSICS`, on all of the call's operands. `width` is the result's."""
    if name not in INTRINSICS:
        raise Unsupported(f"the intrinsic llvm.{name} is not modelled")
    effect = INTRINSICS[name](*operands)
    return _effect(t.resize(effect.value, width, signed=True), *effect.hazards)  # only scmp and ucmp change width


def with_overflow(name: str, a: Term, b: Term) -> tuple[Term, Term]:
    """One of `WITH_OVERFLOW`: the wrapped result, and an i1 that says whether it wrapped."""
    opcode = name[1:4]
    return BINARY[opcode](a, b), bit(overflows(opcode, a, b, signed=name[0] == "s"))


def _effect(value: Term, *hazards: Hazard) -> Effect:
    return Effect(value, tuple(hazard for hazard in hazards if hazard.condition is not t.FALSE))


def _lowest(width: int) -> Term:
    return t.const(1 << (width - 1), width)


def _negative(a: Term) -> Term:
    return t.slt(a, t.const(0, a.sort))


def _pieces(a: Term, width: int) -> list[Term]:
    return [t.extract(a, low, width) for low in range(0, a.sort, width)]


def _choose(predicate: str) -> Callable[[Term, Term], Effect]:
    return lambda a, b: Effect(t.ite(PREDICATES[predicate](a, b), a, b))


def _three_way(less: Operator) -> Callable[[Term, Term], Effect]:
    return lambda a, b: Effect(t.ite(less(a, b), t.const(-1, 2), t.ite(less(b, a), t.const(1, 2), t.const(0, 2))))


def _abs(a: Term, lowest_is_poison: Term) -> Effect:
    hazard = Hazard("signed overflow", t.and_(truth(lowest_is_poison), t.eq(a, _lowest(a.sort))))
    return Effect(t.ite(_negative(a), t.neg(a), a), (hazard,))


def _funnel(high: Term, low: Term, count: Term, *, left: bool) -> Effect:
    width = high.sort
    both, by = t.concat(high, low), t.resize(t.mod(count, t.const(width, width)), 2 * width)
    return Effect(t.extract(t.shl(both, by), width, width) if left else t.extract(t.lshr(both, by), 0, width))


def _population(a: Term) -> Effect:
    counts = [t.resize(one, a.sort.bit_length()) for one in _pieces(a, 1)]
    return Effect(t.resize(reduce(t.add, counts), a.sort))


def _zeros(a: Term, zero_is_poison: Term, *, leading: bool) -> Effect:
    bits = _pieces(a, 1)[:: -1 if leading else 1]
    narrow = a.sort.bit_length()
    count = t.const(a.sort, narrow)
    for place in reversed(range(a.sort)):
        count = t.ite(truth(bits[place]), t.const(place, narrow), count)
    hazard = Hazard("the operand is zero", t.and_(truth(zero_is_poison), t.not_(truth(a))))
    return Effect(t.resize(count, a.sort), (hazard,))


def _saturating(opcode: str, *, signed: bool) -> Callable[[Term, Term], Effect]:
    def saturate(a: Term, b: Term) -> Effect:
        plain = binary(opcode, (), a, b)
        if signed:  # an add, sub or shl that overflows does so on the side of its first operand
            limit = t.ite(_negative(a), _lowest(a.sort), t.bvnot(_lowest(a.sort)))
        else:
            limit = t.const(0 if opcode == "sub" else -1, a.sort)
        return Effect(t.ite(overflows(opcode, a, b, signed=signed), limit, plain.value), plain.hazards)

    return saturate


INTRINSICS: dict[str, Callable[..., Effect]] = {
    "smin": _choose("slt"),
    "smax": _choose("sgt"),
    "umin": _choose("ult"),
    "umax": _choose("ugt"),
    "scmp": _three_way(t.slt),
    "ucmp": _three_way(t.lt),
    "abs": _abs,
    "fshl": lambda high, low, count: _funnel(high, low, count, left=True),
    "fshr": lambda high, low, count: _funnel(high, low, count, left=False),
    "bswap": lambda a: Effect(t.concat(*_pieces(a, 8))),
    "bitreverse": lambda a: Effect(t.concat(*_pieces(a, 1))),
    "ctpop": _population,
    "ctlz": lambda a, zero_is_poison: _zeros(a, zero_is_poison, leading=True),
    "cttz": lambda a, zero_is_poison: _zeros(a, zero_is_poison, leading=False),
    **{f"{sign}{op}.sat": _saturating(op, signed=sign == "s") for sign in "su" for op in ("add", "sub", "shl")},
}
WITH_OVERFLOW = frozenset(f"{sign}{op}.with.overflow" for sign in "su" for op in ("add", "sub", "mul"))
