"""Leaves, Boolean operators, choices and comparisons."""

from functools import lru_cache
from typing import Any

from laneproof.smt.terms.meaning import compute
from laneproof.smt.terms.ranges import full_range, range_of, signed_range
from laneproof.smt.terms.term import BOOL, INT, FunctionSymbol, Term, existing, intern


@lru_cache(maxsize=4096)
def const(value: int, sort: int) -> Term:
    """A constant, wrapped if the sort is a bit-vector's."""
    value = int(value) & ((1 << sort) - 1) if sort > 0 else int(value)
    return intern("const", sort, (), value, value, value)


TRUE, FALSE = const(1, BOOL), const(0, BOOL)


def boolean(value: bool) -> Term:
    return TRUE if value else FALSE


def integer(value: int) -> Term:
    return const(value, INT)


def var(name: str, sort: int, lo: int | None = None, hi: int | None = None) -> Term:
    """A variable that ranges over `lo` to `hi`, both included. Within one query a name stands for one variable."""
    least, most = full_range(sort)
    lo, hi = least if lo is None else lo, most if hi is None else hi
    if lo is not None and hi is not None and lo > hi:
        raise ValueError(f"{name} has no values")
    return intern("var", sort, (), name, lo, hi)


def apply(function: FunctionSymbol, *args: Term) -> Term:
    least, most = full_range(function.sort)
    lo, hi = least if function.lo is None else function.lo, most if function.hi is None else function.hi
    return intern("apply", function.sort, args, function, lo, hi)


def index(name: str) -> Term:
    """An integer for `forall` to bind. Quantifiers that nest need different names."""
    return intern("index", INT, (), name, None, None)


def forall(bound: Term, start: Term, stop: Term, body: Term) -> Term:
    """`body` holds for each value of `bound`, an `index`, from `start` up to but not including `stop`."""
    if body.is_const or lt(start, stop) is FALSE:
        return or_(le(stop, start), body)
    return intern("forall", BOOL, (bound, start, stop, body), None, 0, 1)


def node(op: str, sort: int, *args: Term, data: Any = None) -> Term:
    """An operator's term, or the constant that it must equal."""
    for arg in args:
        if arg.op != "const":
            if sort == BOOL:
                return intern(op, sort, args, data, 0, 1)
            if (term := existing(op, sort, args, data)) is not None:
                return term
            lo, hi, around_zero = range_of(op, sort, args, data)
            if lo is not None and lo == hi:
                return const(lo, sort)
            return intern(op, sort, args, data, lo, hi, around_zero)
    return const(compute(op, sort, args, data, [arg.data for arg in args]), sort)


def same_sort(a: Term, b: Term) -> int:
    if a.sort != b.sort:
        raise TypeError(f"sorts differ: {a} has {a.sort}, {b} has {b.sort}")
    return a.sort


def ordered(a: Term, b: Term) -> tuple[Term, Term]:
    """Commutative operands in their standard order, a constant last."""
    same_sort(a, b)
    return (b, a) if b.op != "const" and (a.op == "const" or b.rank < a.rank) else (a, b)


def not_(a: Term) -> Term:
    same_sort(a, TRUE)
    return a.args[0] if a.op == "not" else node("not", BOOL, a)


def _connect(op: str, unit: Term, zero: Term, terms: tuple[Term, ...]) -> Term:
    kept = dict.fromkeys(terms)
    kept.pop(unit, None)
    for term in kept:
        if term is zero or (term.op == "not" and term.args[0] in kept):
            return zero
    return node(op, BOOL, *kept) if len(kept) > 1 else next(iter(kept), unit)


def and_(*terms: Term) -> Term:
    return _connect("and", TRUE, FALSE, terms)


def or_(*terms: Term) -> Term:
    if len(terms) == 2:  # the two arms of a branch join in the guard that they started from
        a, b = terms
        if a.op == b.op == "and" and a.args[:-1] == b.args[:-1] and a.args[-1] is not_(b.args[-1]):
            return and_(*a.args[:-1])
    return _connect("or", FALSE, TRUE, terms)


def implies(a: Term, b: Term) -> Term:
    return or_(not_(a), b)


def ite(condition: Term, a: Term, b: Term) -> Term:
    sort = same_sort(a, b)
    if condition.op == "const":
        return a if condition.data else b
    if condition.op == "not":
        return ite(condition.args[0], b, a)
    if a.op == "ite" and a.args[0] is condition:
        a = a.args[1]
    if b.op == "ite" and b.args[0] is condition:
        b = b.args[2]
    if a is b:
        return a
    if sort == BOOL and a.op == "const":
        return or_(condition, b) if a.data else and_(not_(condition), b)
    if sort == BOOL and b.op == "const":
        return implies(condition, a) if b.data else and_(condition, a)
    return node("ite", sort, condition, a, b)


def _below(a: Term, b: Term) -> bool:
    return a.hi is not None and b.lo is not None and a.hi < b.lo


def _is_scaled_down(a: Term) -> bool:
    return a.op == "div" and a.sort == INT and a.args[1].op == "const" and a.args[1].data > 0


def _without_addend(a: Term) -> Term:
    return a.args[0] if a.op == "add" and a.args[1].op == "const" else a


def eq(a: Term, b: Term) -> Term:
    if a is b:
        return TRUE
    a, b = ordered(a, b)
    if _below(a, b) or _below(b, a):
        return FALSE
    if b.op == "const":
        if a.sort == BOOL:
            return a if b.data else not_(a)
        if a.op == "ite" and a.args[1].op == a.args[2].op == "const":
            return ite(a.args[0], eq(a.args[1], b), eq(a.args[2], b))
        if a.op == "to_int":
            return eq(a.args[0], const(b.data, a.args[0].sort))
        if a.op == "concat" and a.args[0].op == "const":
            return eq(a.args[1], const(b.data, a.args[1].sort))
        if a.op == "concat" and (_below(low := a.args[1], due := const(b.data, low.sort)) or _below(due, low)):
            return FALSE
        if a.op == "add" and a.args[1].op == "const":
            return eq(a.args[0], const(b.data - a.args[1].data, a.sort))
        if _is_scaled_down(a):
            whole, unit = a.args[0], a.args[1].data
            return and_(le(integer(b.data * unit), whole), lt(whole, integer((b.data + 1) * unit)))
    if a.op == b.op == "to_int" and a.args[0].sort == b.args[0].sort:
        return eq(a.args[0], b.args[0])
    if _without_addend(a) is _without_addend(b):
        return FALSE
    return node("eq", BOOL, a, b)


def ne(a: Term, b: Term) -> Term:
    return not_(eq(a, b))


def lt(a: Term, b: Term) -> Term:
    """Less than, on integers or on bit-vectors taken as unsigned."""
    same_sort(a, b)
    if _below(a, b):
        return TRUE
    if a is b or (a.lo is not None and b.hi is not None and a.lo >= b.hi):
        return FALSE
    if a.op == "to_int" and b.op == "const":
        return lt(a.args[0], const(b.data, a.args[0].sort))
    if a.op == "const" and b.op == "to_int":
        return lt(const(a.data, b.args[0].sort), b.args[0])
    if a.op == b.op == "to_int" and a.args[0].sort == b.args[0].sort:
        return lt(a.args[0], b.args[0])
    if b.op == "const" and _is_scaled_down(a):
        return lt(a.args[0], integer(b.data * a.args[1].data))
    if a.op == "const" and _is_scaled_down(b):
        return le(integer((a.data + 1) * b.args[1].data), b.args[0])
    return node("lt", BOOL, a, b)


def le(a: Term, b: Term) -> Term:
    return not_(lt(b, a))


def sign_is_clear(a: Term) -> bool:
    """Whether the range shows that a bit-vector's top bit is zero."""
    return a.hi is not None and not a.hi >> (a.sort - 1)


def slt(a: Term, b: Term) -> Term:
    same_sort(a, b)
    (a_lo, a_hi), (b_lo, b_hi) = signed_range(a), signed_range(b)
    if a_hi < b_lo or a_lo >= b_hi:
        return boolean(a_hi < b_lo)
    return lt(a, b) if a is b or (a_lo >= 0 and b_lo >= 0) else node("slt", BOOL, a, b)


def sle(a: Term, b: Term) -> Term:
    return not_(slt(b, a))
