"""Abstracts floating-point operations to uninterpreted functions, so that lane order never pays for a multiplier.

Each abstraction is true wherever the goal is, so its "unsat" carries over, and the last one is exact. The functions
are applied to operands in a normal form, which keeps the facts that back ends rely on: NaN propagates whatever its
payload, sums and products commute, and the sign of a product is that of its factors.
"""

from collections.abc import Container, Iterator

from laneproof.smt import terms as t
from laneproof.smt.solver.float_circuits import circuit, replace_floats
from laneproof.smt.solver.transform import Transform
from laneproof.smt.terms import Term, floats
from laneproof.support.softfloat import Format, Operation, Rounding

# The operations that become exact at each step, the cheapest circuits first.
_STEPS = ((), ("convert", "from_integer", "to_integer", "integral"), ("add",), ("mul", "fma", "div", "sqrt", "rem"))
_SYMMETRIC = (Rounding.NEAREST_EVEN, Rounding.NEAREST_AWAY, Rounding.TOWARD_ZERO)


def abstractions(goal: Term) -> Iterator[Transform]:
    """Ever more exact ones."""
    present = {term.data.name for term in t.walk([goal]) if term.op == "float"}
    exact: set[str] = set()
    for step in _STEPS:
        exact.update(step)
        if not step or present.intersection(step):
            yield _abstraction(goal, exact)


def _abstraction(goal: Term, exact: Container[str]) -> Transform:
    def encode(operation: Operation, operands: list[Term]) -> Term:
        return (circuit if operation.name in exact else _uninterpreted)(operation, operands)

    [abstract] = replace_floats([goal], encode)
    return Transform(goal, abstract, lambda leaf: replace_floats([leaf], circuit)[0])


def _uninterpreted(operation: Operation, operands: list[Term]) -> Term:
    name, format, result = operation.name, operation.format, operation.result
    is_invalid = t.FALSE if name == "from_integer" else t.or_(*[floats.is_nan(format, x) for x in operands])
    sign = None
    if result and not (format.is_scale or result.is_scale) and result.has_nan and operation.rounding in _SYMMETRIC:
        sign, operands = _without_signs(name, format, operands)
    if name in ("add", "mul", "fma"):
        a, b, *others = operands
        operands = [t.ite(t.lt(a, b), a, b), t.ite(t.lt(a, b), b, a), *others]
    width = result.bits if result else operation.integer_bits
    domain = tuple(x.sort for x in operands)
    value = t.apply(t.FunctionSymbol(f"float {tuple(operation)} {domain}", domain, width), *operands)
    if result is None:
        return t.ite(is_invalid, t.const(0, width), value)
    is_invalid = t.or_(is_invalid, floats.is_nan(result, value))
    return t.ite(
        is_invalid, t.const(result.nan, width), value if sign is None else floats.with_sign(result, value, sign)
    )


def _without_signs(name: str, format: Format, operands: list[Term]) -> tuple[Term | None, list[Term]]:
    """The result's sign if the operands' signs give it, and operands that have no sign that does not matter."""
    if name not in ("mul", "div", "fma", "convert", "integral"):
        return None, operands
    signs = [floats.sign(format, x) for x in operands[:2]]
    sign = t.ne(*signs) if signs[1:] else signs[0]
    sizes = [floats.magnitude(format, x) for x in operands[:2]]
    if name == "fma":
        return None, [*sizes, operands[2], t.ite(sign, t.const(1, 1), t.const(0, 1))]
    return sign, sizes
