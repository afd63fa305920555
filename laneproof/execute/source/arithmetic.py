"""Integer instructions on any kind of value. What they compute on numbers is `ir.semantics`."""

from collections.abc import Callable
from math import gcd

from laneproof.execute.memory.validity import NEVER
from laneproof.execute.memory.values import (
    GuardedUnion,
    Number,
    Object,
    Partial,
    Pointer,
    Value,
    choose,
    number,
    options,
    partial,
    plus,
    split,
    term,
)
from laneproof.execute.source.access import FAR, NO_SANITIZER, is_null, size_of
from laneproof.execute.source.state import RAW_ADDRESS, SourceState
from laneproof.ir import semantics
from laneproof.smt import terms as t
from laneproof.smt.terms import BOOL, FALSE, Term

_ON_BOOLEANS: dict[str, Callable[[Term, Term], Term]] = {
    "and": t.and_,
    "or": t.or_,
    "xor": lambda a, b: t.ite(b, t.not_(a), a),
}
_Operand = Number | Pointer


def vector(value: Number, width: int) -> Term:
    """A number as a bit-vector, even where it is one bit wide."""
    if isinstance(value, int):
        return t.const(value, width)
    return semantics.bit(value) if value.sort == BOOL else value


def from_vector(value: Term) -> Number:
    return number(semantics.truth(value) if value.sort == 1 else value)


def truth(state: SourceState, value: Value) -> Term:
    return state.guard.settle(term(state.number(value, 1), 1))


def checked(state: SourceState, effect: semantics.Effect) -> Value:
    """A row's result, after a check of its hazards. The builtin sanitizer checks speculated ones where it must."""
    for hazard in effect.hazards:
        if hazard.consequence is not semantics.Consequence.SPECULATED:
            state.fail(hazard.condition, hazard.message, detail=NO_SANITIZER)
    if effect.second is None:
        return from_vector(effect.value)
    return from_vector(effect.value), from_vector(effect.second)


def binary(state: SourceState, op: str, flags: frozenset[str] | None, a: Value, b: Value, width: int) -> Value:
    """`flags` is None where a sanitizer's check has already ruled out the instruction's hazards."""
    x, y = state.number(a, width), state.number(b, width)
    if width == 1 and op in _ON_BOOLEANS:
        return number(_ON_BOOLEANS[op](term(x, 1), term(y, 1)))
    if op == "sdiv" and flags and "exact" in flags and isinstance(x, Term) and isinstance(y, int) and y < FAR:
        found = t.divided(x, y) if y and width == 64 else None
        if found and found[1] == 0:  # a difference of pointers, as the number of elements that was added
            has_wrapped = t.lt(t.const(2 * (FAR // y), 64), t.add(found[0], t.const(FAR // y, 64)))
            state.fail(has_wrapped, "two pointers are too far apart", detail=NO_SANITIZER)
            return number(found[0])
    if flags is None:
        return from_vector(semantics.BINARY[op](vector(x, width), vector(y, width)))
    return checked(state, semantics.binary(op, flags, vector(x, width), vector(y, width)))


def on_bit_field(op: str, unit: Partial, other: Number, width: int) -> Value:
    """The masks and shifts with which clang reads and writes a bit-field leave its neighbours uninitialised."""
    mask_op = semantics.BINARY[op]
    bits = from_vector(mask_op(vector(unit.number, width), vector(other, width)))
    return partial(
        bits, unit.mask if op == "or" else from_vector(mask_op(vector(unit.mask, width), vector(other, width)))
    )


def on_partial_word(op: str, word: Partial, other: Number, width: int) -> Value:
    """`and` or `or`, which settles some bits whatever they were: so `std::vector<bool>` fills its words."""
    bits, settling = vector(word.number, width), vector(other, width)
    mask = t.bvand(vector(word.mask, width), settling if op == "and" else t.bvnot(settling))
    return partial(from_vector(semantics.BINARY[op](bits, settling)), from_vector(mask))


def resize(value: Number, old: int, new: int, signed: bool) -> Number:
    if isinstance(value, Term) and value.sort == BOOL:
        return t.ite(value, t.const(-1 if signed else 1, new), t.const(0, new))
    return from_vector(t.resize(vector(value, old), new, signed=signed))


def resize_copy(state: SourceState, value: Value, old: int, new: int, signed: bool) -> Value:
    """A change of width that only moves bits, and so is no use of them."""
    if not isinstance(value, Partial):
        value = state.number(value, old)
    return partial(*[resize(part, old, new, signed) for part in split(value)])


def holds_address(value: Value) -> bool:
    return isinstance(value, Pointer) or (
        isinstance(value, GuardedUnion) and any(isinstance(option, Pointer) for _, option in value.options)
    )


def _possible(state: SourceState, value: Value) -> list[tuple[Term, Value]]:
    """The options that the way here does not plainly rule out."""
    settled = [(state.guard.settle(when), option) for when, option in options(value)]
    return [case for case in settled if case[0] is not FALSE]


def _pairwise(
    state: SourceState, a: Value, b: Value, width: int, compute: Callable[[Term, _Operand, _Operand], Value]
) -> Value:
    cases = []
    for when_a, x in _possible(state, a):
        for when_b, y in _possible(state, b):
            if (when := t.and_(when_a, when_b)) is not FALSE:
                _require_unmoved(state, when, x, y)
                plain = [side if isinstance(side, Pointer) else state.number(side, 64, when) for side in (x, y)]
                cases.append((when, compute(when, *plain)))
    return choose(cases, width) if cases else 0  # no input gets here


def _require_unmoved(state: SourceState, when: Term, x: Value, y: Value) -> None:
    """A vector that grows in place keeps its address, where the real one gets another."""
    if type(x) is Pointer and type(y) is Pointer and x.object is y.object and x.object.grows and x.stamp and y.stamp:
        a, b = x.stamp.capacity, y.stamp.capacity
        differ = t.and_(t.ne(a, b), t.ne(a, NEVER), t.ne(b, NEVER))
        state.refuse(t.and_(when, differ), "pointers from before and after a vector may have moved are compared")


def on_addresses(state: SourceState, op: str, a: Value, b: Value, *, difference: bool) -> Value:
    """What can be said of arithmetic on addresses without knowing where objects lie. `difference` is C++'s p - q."""

    def compute(when: Term, x: _Operand, y: _Operand) -> Value:
        if not isinstance(x, Pointer) and not isinstance(y, Pointer):
            return binary(state, op, None, x, y, 64)
        if op == "sub" and isinstance(x, Pointer) and isinstance(y, Pointer) and x.object is y.object:
            return number(t.sub(term(x.offset, 64), term(y.offset, 64)))
        if difference and (unsized := [p.object.unsized for p in (x, y) if type(p) is Pointer and p.object.unsized]):
            state.refuse(when, unsized[0])
            return 0
        if difference:
            state.fail(when, "subtraction of pointers into different objects", detail=NO_SANITIZER)
            return 0
        if op in ("add", "and") and isinstance(y, Pointer):
            x, y = y, x
        if op in ("add", "sub") and isinstance(x, Pointer) and not isinstance(y, Pointer):
            distance = number(term(y, 64) if op == "add" else t.neg(term(y, 64)))
            return x.at(plus(x.offset, t.signed(distance, 64) if isinstance(distance, int) else distance))
        if isinstance(x, Pointer) and isinstance(y, int):
            low_bits = (op == "and" and y < x.object.align) or (op == "urem" and y and x.object.align % y == 0)
            if low_bits:
                return binary(state, op, None, number(term(x.offset, 64)), y, 64)
            if (op == "and" and 2**64 - y <= x.object.align) or (op == "or" and y < x.object.align):
                return x.at(state.number(binary(state, op, None, number(term(x.offset, 64)), y, 64), 64))
        if op == "or" and isinstance(x, Pointer) and isinstance(y, Term) and (y.hi or 0) < x.object.align:
            return x.at(state.number(binary(state, op, None, number(term(x.offset, 64)), y, 64), 64))
        state.refuse(when, RAW_ADDRESS)
        return 0

    return _pairwise(state, a, b, 64, compute)


def in_elements(x: Value, y: Value, unit: int) -> tuple[Term, Term] | None:
    """The indices of two pointers into one buffer of symbolic size, whose arithmetic was checked in elements.

    A loop's test then has no product in it, of which the solver would have to show that it does not wrap.
    """
    if not (type(x) is Pointer and type(y) is Pointer and x.object is y.object and isinstance(x.object.size, Term)):
        return None
    if unit < 2 or x.grid[0] % unit or y.grid[0] % unit:
        return None
    a, b = t.divided(term(x.offset, 64), unit), t.divided(term(y.offset, 64), unit)
    return (a[0], b[0]) if a and b and a[1] == b[1] else None


def compare(state: SourceState, predicate: str, a: Value, b: Value, width: int) -> Value:
    relation = semantics.PREDICATES[predicate]
    if not holds_address(a) and not holds_address(b):
        return number(relation(vector(state.number(a, width), width), vector(state.number(b, width), width)))
    if state.run.observer:
        state.run.observer.compared(state, a, b)

    def compute(when: Term, x: _Operand, y: _Operand) -> Number:
        if not isinstance(x, Pointer) and not isinstance(y, Pointer):
            return number(relation(term(x, 64), term(y, 64)))
        if not isinstance(x, Pointer) or not isinstance(y, Pointer):
            integer = state.number(y if isinstance(x, Pointer) else x, 64)
            state.refuse(t.and_(when, t.ne(term(integer, 64), t.const(0, 64))), RAW_ADDRESS)
            return number(relation(_sign_of(state, x), _sign_of(state, y)))
        if indices := in_elements(x, y, gcd(x.grid[0], y.grid[0])):
            return number(relation(*indices))
        if x.object is y.object:
            for side in (x, y) if predicate not in ("eq", "ne") else ():  # only integer arithmetic gets this far out
                state.refuse(
                    t.and_(
                        when,
                        t.lt(
                            term(plus(FAR if side.object.grows else side.object.size, 4096), 64), term(side.offset, 64)
                        ),
                    ),
                    RAW_ADDRESS,
                )
            return number(relation(term(x.offset, 64), term(y.offset, 64)))
        state.run.exposed |= {x.object, y.object}
        if predicate in ("eq", "ne"):
            equal = t.or_(_coincide(state, x, y), t.and_(is_null(state, x), is_null(state, y)))
            return number(equal if predicate == "eq" else t.not_(equal))
        return number(relation(_position(state, x), _position(state, y)))

    return _pairwise(state, a, b, 1, compute)


def _sign_of(state: SourceState, address: _Operand) -> Term:
    """0 for null, and 1 for any other."""
    zero = t.const(0, 64)
    return t.ite(is_null(state, address), zero, t.const(1, 64)) if isinstance(address, Pointer) else zero


def _coincide(state: SourceState, x: Pointer, y: Pointer) -> Term:
    """Whether pointers to different objects are equal: only if one object ends where the other starts, or is gone."""

    def outside(pointer: Pointer) -> Term:
        contents = state.contents(pointer.object)
        offset = term(pointer.offset, 64)
        past = t.and_(t.le(term(size_of(state, pointer.object), 64), offset), t.ne(offset, t.const(0, 64)))
        return t.or_(past, t.not_(contents.alive)) if contents else t.TRUE

    possible = t.or_(outside(x), outside(y))
    return FALSE if possible is FALSE else t.and_(possible, t.eq(_position(state, x), _position(state, y)))


def _position(state: SourceState, pointer: Pointer) -> Term:
    """An address, for objects that may lie in any order. Those that are alive together do not overlap."""
    return t.add(_base(state, pointer.object), term(pointer.offset, 64))


def _base(state: SourceState, target: Object) -> Term:
    bases = state.run.bases
    if target in state.run.uniqued and any(other in state.run.uniqued for other in bases.keys() - {target}):
        state.end("the addresses of uniqued values, such as types, are not modelled", conclusive=False)
    if target not in bases:
        base = state.run.arbitrary(f"where {target.name} lies", 64, 1 << 12, 1 << 47)
        for other, start in bases.items():
            if state.contents(other) and state.contents(target):
                ends = t.add(start, term(size_of(state, other), 64)), t.add(base, term(size_of(state, target), 64))
                both = t.and_(*[contents.alive for contents in map(state.contents, (other, target)) if contents])
                state.run.assumptions.append(
                    t.implies(t.and_(state.guard.term, both), t.or_(t.le(ends[0], base), t.le(ends[1], start)))
                )
        bases[target] = base
    return bases[target]
