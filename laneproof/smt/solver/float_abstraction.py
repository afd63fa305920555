"""Abstracts floating-point operations to uninterpreted functions, so that lane order never pays for a multiplier.

Each abstraction is true wherever the goal is, so its "unsat" carries over, and the last one is exact. The functions
are applied to operands in a normal form, which keeps the facts that back ends rely on: NaN propagates whatever its
payload, sums and products commute, the sign of a product is that of its factors, and zeros and infinities act as
they do.
"""

from collections.abc import Callable, Container, Iterator
from functools import partial

from laneproof.smt import terms as t
from laneproof.smt.solver.float_circuits import circuit, replace_floats
from laneproof.smt.solver.transform import Transform
from laneproof.smt.terms import Term, floats
from laneproof.support.softfloat import Format, Operation

# The operations that become exact at each step, the cheapest circuits first.
_STEPS = (
    (),
    ("to_integer", "integral"),
    ("convert",),
    ("from_integer",),
    ("add",),
    ("mul", "fma", "div", "sqrt", "rem"),
)


def abstractions(goal: Term) -> Iterator[Callable[[], Transform]]:
    """Ever more exact ones, each built only if it is needed."""
    present = {term.data.name for term in t.walk([goal]) if term.op == "float"}
    exact = frozenset[str]()
    yield partial(_abstraction, goal, exact, knows_signs=False)
    for step in _STEPS:
        exact = exact.union(step)
        if not step or present.intersection(step):
            yield partial(_abstraction, goal, exact, knows_signs=True)


def _abstraction(goal: Term, exact: Container[str], *, knows_signs: bool) -> Transform:
    def encode(operation: Operation, operands: list[Term]) -> Term:
        if operation.name in exact:
            return circuit(operation, operands)
        return _uninterpreted(operation, operands, knows_signs=knows_signs)

    [abstract] = replace_floats([goal], encode)
    return Transform(goal, abstract, lambda leaf: replace_floats([leaf], circuit)[0])


def _uninterpreted(operation: Operation, operands: list[Term], *, knows_signs: bool) -> Term:
    name, format, result = operation.name, operation.format, operation.result
    is_invalid = t.FALSE if name == "from_integer" else t.or_(*[floats.is_nan(format, x) for x in operands])
    value = None
    if knows_signs and format.has_infinity and operation.rounding in floats.SYMMETRIC:
        value = _by_magnitudes(operation, operands)
    if value is None:
        value = _applied(operation, *(_in_order(*operands) if name in ("add", "mul", "fma") else operands))
    if result is None:
        return t.ite(is_invalid, t.const(0, value.sort), value)
    return t.ite(t.or_(is_invalid, floats.is_nan(result, value)), t.const(result.nan, result.bits), value)


def _applied(operation: Operation, *operands: Term) -> Term:
    """One function stands for the operation. If it is that operation, the abstraction is exact."""
    width = operation.result.bits if operation.result else operation.integer_bits
    domain = tuple(x.sort for x in operands)
    return t.apply(t.FunctionSymbol(f"float {tuple(operation)} {domain}", domain, width), *operands)


def _in_order(a: Term, b: Term, *others: Term) -> list[Term]:
    return [t.ite(t.lt(a, b), a, b), t.ite(t.lt(a, b), b, a), *others]


def _by_magnitudes(operation: Operation, operands: list[Term]) -> Term | None:
    """The result on operands that are not NaN, where the rounding treats both signs alike."""
    name, format, result = operation.name, operation.format, operation.result
    if name not in ("add", "mul", "div", "fma", "convert", "integral") or not (result and result.has_infinity):
        return None
    signs, sizes = [floats.sign(format, x) for x in operands], [floats.absolute(format, x) for x in operands]
    if name == "add":
        return _sum(operation, format, signs, sizes)
    sign = t.ne(*signs[:2]) if signs[1:] else signs[0]
    if name == "fma":  # negating the product and the addend negates the result, unless that is zero
        a, b, addend = _in_order(*sizes)
        value = _applied(operation, a, floats.with_sign(format, b, t.ne(sign, signs[2])), addend)
        as_given = _applied(operation, a, floats.with_sign(format, b, sign), operands[2])
        sign = t.ne(floats.sign(format, value), signs[2])
        return floats.with_sign(
            format, value, t.ite(floats.is_zero(format, value), floats.sign(format, as_given), sign)
        )
    sizes = _in_order(*sizes) if name == "mul" else sizes
    value = _applied(operation, *sizes)
    vanishes, explodes = ([t.eq(x, t.const(bits, x.sort)) for x in sizes] for bits in (0, format.infinity))
    if name == "div":
        vanishes[1], explodes[1] = explodes[1], vanishes[1]
    zero, infinity, nan = (t.const(bits, result.bits) for bits in (0, result.infinity, result.nan))
    value = t.ite(floats.is_nan(result, value), zero, value)
    if name == "mul":
        one = floats.number(format, 1)
        value = t.ite(t.eq(sizes[0], one), sizes[1], t.ite(t.eq(sizes[1], one), sizes[0], value))
    if not operation.saturate:
        value = t.ite(t.or_(*explodes), infinity, value)
    return floats.with_sign(result, t.ite(t.or_(*vanishes), t.ite(t.or_(*explodes), nan, zero), value), sign)


def _sum(operation: Operation, format: Format, signs: list[Term], sizes: list[Term]) -> Term:
    """It has the larger operand's sign, and is zero only if they cancel."""
    (small, large), are_opposed = _in_order(*sizes), t.ne(*signs)
    zero, one, infinity, nan = (t.const(bits, small.sort) for bits in (0, 1, format.infinity, format.nan))
    size = floats.absolute(format, _applied(operation, large, floats.with_sign(format, small, are_opposed)))
    size = t.ite(t.or_(t.eq(size, zero), t.lt(infinity, size)), one, size)
    size = t.ite(t.or_(t.eq(small, zero), t.eq(large, infinity)), large, size)
    cancels = t.and_(are_opposed, t.eq(*sizes))
    sign = t.and_(t.not_(cancels), t.ite(t.lt(*sizes), signs[1], signs[0]))
    return floats.with_sign(format, t.ite(cancels, t.ite(t.eq(large, infinity), nan, zero), size), sign)
