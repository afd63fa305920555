"""Floating point on bit-vectors that hold the bit patterns.

Signs, classes and comparisons are plain bit-vector terms. Whatever rounds is a `float` term, whose data is a
`softfloat.Operation`, so that the solver can try values and uninterpreted functions before it builds a circuit.

A `float` term gives the canonical NaN, and never depends on the payload of a NaN operand. Where a language leaves a
result's payload open, its front end wraps the result in `with_nan`.
"""

from collections.abc import Callable, Iterator

from laneproof.smt.terms.bits import concat, extract
from laneproof.smt.terms.logic import FALSE, TRUE, and_, const, eq, ite, le, lt, node, not_, or_, ordered
from laneproof.smt.terms.term import Term
from laneproof.support.softfloat import BF16, F32, FORMATS, Format, Operation, Rounding

NEAREST = Rounding.NEAREST_EVEN
SYMMETRIC = (NEAREST, Rounding.NEAREST_AWAY, Rounding.TOWARD_ZERO)
_CORRECT_THROUGH_WIDER = ("add", "mul", "div", "sqrt")


def number(format: Format, value: int | float) -> Term:
    return const(format.nearest(value), format.bits)


def magnitude(format: Format, x: Term) -> Term:
    return extract(x, 0, format.magnitude_bits)


def sign(format: Format, x: Term) -> Term:
    """Whether the sign bit is set."""
    return FALSE if format.is_scale else eq(extract(x, format.magnitude_bits, 1), const(1, 1))


def _above(format: Format, x: Term, limit: int) -> Term:
    return lt(const(limit, format.magnitude_bits), magnitude(format, x))


def is_nan(format: Format, x: Term) -> Term:
    return _above(format, without_payload(format, x), format.largest + format.has_infinity)


def is_finite(format: Format, x: Term) -> Term:
    return not_(_above(format, without_payload(format, x), format.largest))


def is_infinite(format: Format, x: Term) -> Term:
    return and_(not_(is_finite(format, x)), not_(is_nan(format, x)))


def is_signalling(format: Format, x: Term) -> Term:
    return and_(is_nan(format, x), not_(_above(format, x, format.nan - 1))) if format.has_infinity else FALSE


def is_zero(format: Format, x: Term) -> Term:
    return FALSE if format.is_scale else eq(magnitude(format, without_payload(format, x)), const(0, format.bits - 1))


def is_subnormal(format: Format, x: Term) -> Term:
    if format.is_scale:
        return FALSE
    is_small = not_(_above(format, without_payload(format, x), (1 << format.fraction_bits) - 1))
    return and_(is_small, not_(is_zero(format, x)))


def is_normal(format: Format, x: Term) -> Term:
    return and_(is_finite(format, x), not_(is_zero(format, x)), not_(is_subnormal(format, x)))


def with_nan(format: Format, x: Term, nan: Term) -> Term:
    """`x`, or `nan` if `x` is a NaN. Where its range shows `nan` to be one, later arithmetic looks through this."""
    return ite(is_nan(format, x), nan, without_payload(format, x))


def as_nan(format: Format, x: Term) -> Term:
    """`x` if it is a NaN, and else the canonical NaN of its sign. Its range shows it to be one."""
    is_one = _above(format, x, format.largest + format.has_infinity)
    kept = ite(is_one, magnitude(format, x), const(format.nan, format.magnitude_bits))
    return concat(extract(x, format.magnitude_bits, 1), kept)


def without_payload(format: Format, x: Term) -> Term:
    """Undoes `with_nan`: the same value, but perhaps another NaN."""
    if x.op == "ite":
        test, nan, value = x.args
        limit = format.largest + format.has_infinity
        if test is _above(format, value, limit) and _above(format, nan, limit) is TRUE:
            return value
    return x


def on_value(format: Format, x: Term, change: Callable[[Term], Term]) -> Term:
    """Applies a change that leaves NaNs alone inside any `with_nan`, so that later arithmetic still looks through."""
    value = without_payload(format, x)
    return change(x) if value is x else with_nan(format, change(value), x.args[1])


def with_zero_sign(format: Format, x: Term, when: Term, bit: Term) -> Term:
    """`x`, or if that is a zero and `when` holds, the zero with this sign bit."""
    zero = concat(bit, const(0, format.magnitude_bits))
    return on_value(format, x, lambda value: ite(and_(is_zero(format, value), when), zero, value))


def without_zero_sign(format: Format, x: Term) -> Term:
    """Undoes `with_zero_sign`: the same value, but perhaps the other zero."""

    def undo(x: Term) -> Term:
        if x.op == "ite" and x.args[0].op == "and":
            test, zero, value = x.args
            if test.args[0] is is_zero(format, value) and is_zero(format, zero) is TRUE:
                return value
        return x

    return on_value(format, x, undo)


def with_sign(format: Format, x: Term, is_negative: Term) -> Term:
    return concat(ite(is_negative, const(1, 1), const(0, 1)), magnitude(format, x))


def neg(format: Format, x: Term) -> Term:
    """Flips the sign bit, even of a NaN."""
    if format.is_scale:
        return const(format.nan, format.bits)
    if without_payload(format, x) is not x:
        return with_nan(format, neg(format, x.args[2]), neg(format, x.args[1]))
    if x.op == "concat" and (top := x.args[0]).sort == 1 and top.op == "bvnot":
        return concat(top.args[0], x.args[1])
    return concat(node("bvnot", 1, extract(x, format.magnitude_bits, 1)), magnitude(format, x))


def absolute(format: Format, x: Term) -> Term:
    if without_payload(format, x) is not x:
        return with_nan(format, absolute(format, x.args[2]), absolute(format, x.args[1]))
    return x if format.is_scale else with_sign(format, x, FALSE)


def copy_sign(format: Format, x: Term, other: Term) -> Term:
    return concat(extract(other, format.magnitude_bits, 1), magnitude(format, x))


def flushed(format: Format, x: Term) -> Term:
    """A subnormal becomes the zero of its sign. Only the magnitude changes, so this commutes with `neg`."""
    if format.is_scale:
        return x
    return on_value(
        format, x, lambda x: concat(extract(x, format.magnitude_bits, 1), _flushed(format, magnitude(format, x)))
    )


def _flushed(format: Format, size: Term) -> Term:
    return ite(lt(size, const(1 << format.fraction_bits, size.sort)), const(0, size.sort), size)


def _flushed_once(format: Format, x: Term) -> Term:
    """The same bits. An operand is often flushed by the instruction that made it, and again by this one."""
    while x.op == "concat" and (size := x.args[1]).op == "ite" and size.sort == format.magnitude_bits:
        once = size.args[2]
        if not (once.op == "ite" and size is _flushed(format, once) and once is _flushed(format, once.args[2])):
            break
        x = concat(x.args[0], once)
    return x


def unordered(format: Format, a: Term, b: Term) -> Term:
    return or_(is_nan(format, a), is_nan(format, b))


def _as_operand(format: Format, x: Term) -> Term:
    """The same value, but perhaps another NaN. Back ends widen a bf16 to f32 with a shift."""
    if format == F32 and x.op == "concat" and x.args[1] is const(0, BF16.bits):
        return convert(BF16, F32, x.args[0])
    return without_payload(format, x)


def _compared(format: Format, a: Term, b: Term) -> tuple[Format, Term, Term]:
    """The operands of a comparison, in the narrowest format that both came from."""
    a, b = _as_operand(format, a), _as_operand(format, b)
    if (narrow := _widened_from(a) or _widened_from(b)) and (operands := _narrowed(format, narrow, a, b)):
        return narrow, operands[0], operands[1]
    return format, a, b


def equal(format: Format, a: Term, b: Term) -> Term:
    format, a, b = _compared(format, a, b)
    return and_(not_(unordered(format, a, b)), or_(eq(a, b), and_(is_zero(format, a), is_zero(format, b))))


def less(format: Format, a: Term, b: Term) -> Term:
    format, a, b = _compared(format, a, b)
    both_zero = and_(is_zero(format, a), is_zero(format, b))
    return and_(not_(unordered(format, a, b)), not_(both_zero), _precedes(format, a, b))


def less_or_equal(format: Format, a: Term, b: Term) -> Term:
    return and_(not_(unordered(format, a, b)), not_(less(format, b, a)))


def _precedes(format: Format, a: Term, b: Term) -> Term:
    """The order of numbers, with -0 before +0."""
    x, y, b_is_negative = magnitude(format, a), magnitude(format, b), sign(format, b)
    return ite(sign(format, a), or_(not_(b_is_negative), lt(y, x)), and_(not_(b_is_negative), lt(x, y)))


def minimum(format: Format, a: Term, b: Term, *, propagate_nan: bool) -> Term:
    """IEEE 754-2019's minimum, or without `propagate_nan` its minimumNumber. In both, -0 is below +0."""
    return _extreme(format, a, b, propagate_nan, is_minimum=True)


def maximum(format: Format, a: Term, b: Term, *, propagate_nan: bool) -> Term:
    return _extreme(format, a, b, propagate_nan, is_minimum=False)


def _extreme(format: Format, a: Term, b: Term, propagate_nan: bool, is_minimum: bool) -> Term:
    a, b = ordered(without_payload(format, a), without_payload(format, b))
    nan, a_is_nan, b_is_nan = const(format.nan, format.bits), is_nan(format, a), is_nan(format, b)
    chosen = ite(_precedes(format, a, b), a, b) if is_minimum else ite(_precedes(format, a, b), b, a)
    if propagate_nan:
        return ite(or_(a_is_nan, b_is_nan), nan, chosen)
    return ite(a_is_nan, ite(b_is_nan, nan, b), ite(b_is_nan, a, chosen))


def add(format: Format, a: Term, b: Term, rounding: Rounding = NEAREST) -> Term:
    return operate(Operation("add", format, rounding), a, b)


def sub(format: Format, a: Term, b: Term, rounding: Rounding = NEAREST) -> Term:
    if format.is_scale:
        raise TypeError(f"{format} has no sign, so subtract in a wider format")
    return add(format, a, neg(format, b), rounding)


def mul(format: Format, a: Term, b: Term, rounding: Rounding = NEAREST) -> Term:
    return operate(Operation("mul", format, rounding), a, b)


def div(format: Format, a: Term, b: Term, rounding: Rounding = NEAREST) -> Term:
    return operate(Operation("div", format, rounding), a, b)


def rem(format: Format, a: Term, b: Term) -> Term:
    """C's fmod: exact, with the sign of `a`."""
    return operate(Operation("rem", format), a, b)


def fma(format: Format, a: Term, b: Term, c: Term, rounding: Rounding = NEAREST) -> Term:
    return operate(Operation("fma", format, rounding), a, b, c)


def sqrt(format: Format, x: Term, rounding: Rounding = NEAREST) -> Term:
    return operate(Operation("sqrt", format, rounding), x)


def integral(format: Format, x: Term, rounding: Rounding) -> Term:
    """Rounds to a whole number of the same format."""
    return operate(Operation("integral", format, rounding), x)


def convert(source: Format, target: Format, x: Term, rounding: Rounding = NEAREST, *, saturate: bool = False) -> Term:
    """With `saturate`, infinities and values that are too large become the largest finite one."""
    return operate(Operation("convert", source, rounding, target, saturate), x)


def from_integer(
    format: Format, x: Term, rounding: Rounding = NEAREST, *, signed: bool, saturate: bool = False
) -> Term:
    return operate(Operation("from_integer", format, rounding, None, saturate, x.sort, signed), x)


def to_integer(format: Format, x: Term, width: int, rounding: Rounding = Rounding.TOWARD_ZERO, *, signed: bool) -> Term:
    """Clamped to the integer's range. NaN gives 0."""
    return operate(Operation("to_integer", format, rounding, integer_bits=width, signed=signed), x)


def fits_integer(format: Format, x: Term, width: int, *, signed: bool) -> Term:
    """Whether `x`, rounded toward zero, is within the integer's range."""
    least, most = Operation("to_integer", format, integer_bits=width, signed=signed).integer_range

    def is_below(limit: int) -> Term:
        """The magnitude is less than `limit`."""
        bound = Operation("from_integer", format, Rounding.TOWARD_ZERO, integer_bits=width + 1)(limit)
        is_exact = format.value(bound) == limit
        return (lt if is_exact else le)(magnitude(format, x), const(bound, format.magnitude_bits))

    x = without_payload(format, x)
    return ite(sign(format, x), is_below(1 - least), is_below(most + 1))


def operate(operation: Operation, *operands: Term) -> Term:
    """The term of an operation, in the normal form that the rules below give."""
    name, format = operation.name, operation.format
    if name == "from_integer":
        operation, operands = _integer_in_fewest_bits(operation, *operands)
    elif any(x.sort != format.bits for x in operands):
        raise TypeError(f"{name} of {format} takes {format.bits} bits")
    else:
        operands = tuple(_flushed_once(format, _as_operand(format, x)) for x in operands)
    if name in ("add", "mul", "fma"):
        operands = (*ordered(*operands[:2]), *operands[2:])
    if name == "fma" and not format.is_scale:
        operands = (*_sign_on_one_factor(format, *operands[:2]), operands[2])
    if name == "convert" and operation.target and operation.target.contains(format):
        operation = operation._replace(rounding=NEAREST)
    simpler = None if all(x.is_const for x in operands) else _simplified(operation, *operands)
    if simpler is not None:
        return simpler
    width = operation.result.bits if operation.result else operation.integer_bits
    return node("float", width, *operands, data=operation)


def _sign_on_one_factor(format: Format, a: Term, b: Term) -> tuple[Term, Term]:
    """So that it does not matter which factor was negated."""
    is_negated, positive = _without_negations(format, a, b)
    a, b = ordered(*positive)
    return (a, neg(format, b)) if is_negated else (a, b)


def _without_negations(format: Format, *operands: Term) -> tuple[bool, list[Term]]:
    """Whether an odd number of them were negated, and each as it was before."""
    negated = [
        sign(format, x) is TRUE if x.is_const else x.op == "concat" and x.args[0].sort == 1 and x.args[0].op == "bvnot"
        for x in operands
    ]
    return sum(negated) % 2 == 1, [neg(format, x) if flip else x for x, flip in zip(operands, negated, strict=True)]


def _integer_in_fewest_bits(operation: Operation, x: Term) -> tuple[Operation, tuple[Term]]:
    """So that it does not matter whether the integer was extended first."""
    signed = operation.signed
    while (x.op == "sext" and signed) or (x.op == "concat" and x.args[0].hi == 0):
        x, signed = x.args[-1], x.op == "sext"
    return operation._replace(integer_bits=x.sort, signed=signed), (x,)


def _simplified(operation: Operation, *operands: Term) -> Term | None:
    """Undoes the ways in which back ends lower narrow floats and missing instructions."""
    name, format, rounding, first = operation.name, operation.format, operation.rounding, operands[0]
    is_narrowing = operation.target is not None and not operation.target.contains(format)
    if (name in ("mul", "div") or is_narrowing) and rounding in SYMMETRIC and (result := operation.result):
        is_negated, positive = _without_negations(format, *operands)
        if tuple(positive) != operands and format.has_infinity and result.has_infinity:
            value = operate(operation, *positive)
            return with_nan(result, neg(result, value), const(result.nan, result.bits)) if is_negated else value
    if name == "fma" and not format.is_scale:
        _, factor, addend = operands
        if factor.is_const and abs(format.value(factor.data)) == 1:
            return add(format, first if format.value(factor.data) > 0 else neg(format, first), addend, rounding)
        if addend is number(format, -0.0) and rounding is not Rounding.DOWN:
            return mul(format, first, factor, rounding)
    if name in ("add", "mul") and operands[1].is_const and format.has_infinity:
        return _with_constant(operation, first, operands[1])
    if name == "integral" and first.op == "float" and first.data.name in ("integral", "from_integer"):
        return first if format.has_infinity else None
    if name == "div" and operands[1].is_const and (inverse := _exact_inverse(format, operands[1].data)) is not None:
        return mul(format, first, inverse, rounding)
    if name in ("convert", "to_integer") and (source := _widened_from(first)):
        return operate(operation._replace(format=source), *first.args)
    if operation.target == format and not operation.saturate:
        return with_nan(format, first, const(format.nan, format.bits)) if format.has_nan else first
    if operation.target and first.op == "float" and not operation.saturate:
        return _rounded_once(operation, operation.target, first)
    return None


def _with_constant(operation: Operation, x: Term, constant: Term) -> Term | None:
    format, value = operation.format, operation.format.value(constant.data)
    if operation.name == "mul" and value in (1, 2):
        return add(format, x, x, operation.rounding) if value == 2 else convert(format, format, x)
    if operation.name == "add" and constant is number(format, -0.0) and operation.rounding is not Rounding.DOWN:
        return convert(format, format, x)
    return None


def _exact_inverse(format: Format, bits: int) -> Term | None:
    value = format.value(bits)
    is_power_of_two = 0 < bits & ~format.sign_mask <= format.largest and not bits % (1 << format.fraction_bits)
    if is_power_of_two and format.has_infinity and format.value(inverse := format.nearest(1 / value)) * value == 1:
        return const(inverse, format.bits)
    return None


def _rounded_once(conversion: Operation, narrow: Format, result: Term) -> Term | None:
    """Double rounding is innocuous if the wide format has over twice the precision (Figueroa, 1995)."""
    wide, inner = conversion.format, result.data
    if inner.result != wide or inner.saturate:
        return None
    if inner.name == "from_integer" and wide.has_infinity and inner.integer_bits <= min(wide.precision, wide.bias):
        return operate(inner._replace(format=narrow, rounding=conversion.rounding), *result.args)
    has_room = wide.precision >= 2 * narrow.precision + 2
    has_room &= wide.least_exponent <= narrow.least_exponent - 2 * narrow.precision
    is_correct = inner.name in _CORRECT_THROUGH_WIDER and inner.rounding is NEAREST
    if inner.name == "fma" and inner.rounding is NEAREST:
        # Short of overflow, the wide sum is inexact only if the product is too small to move the addend.
        is_correct = wide.precision >= max(narrow.bias + 2 - narrow.least_exponent, 3 * narrow.precision + 4)
    if not ((is_correct or inner.name in ("integral", "rem")) and conversion.rounding is NEAREST and has_room):
        return None
    if narrow.has_infinity and wide.contains(narrow) and (operands := _narrowed(wide, narrow, *result.args)):
        return operate(inner._replace(format=narrow), *operands)
    return None


def _widened_from(x: Term) -> Format | None:
    """The format from which `x` was converted exactly."""
    if x.op == "float" and x.data.target and not x.data.saturate and x.data.target.contains(x.data.format):
        format: Format = x.data.format
        return format
    return None


def _narrowed(wide: Format, narrow: Format, *operands: Term) -> list[Term] | None:
    """The same values in `narrow`, if each is plainly one of its values."""
    found = []
    for x in operands:
        if _widened_from(x) == narrow and x.data.target == wide:
            found.append(x.args[0])
        elif x.is_const and convert(narrow, wide, small := convert(wide, narrow, x)) is x:
            found.append(small)
        elif x.op == "concat" and not narrow.is_scale and _widened_from(positive := neg(wide, x)) == narrow:
            if positive.data.target != wide:
                return None
            found.append(neg(narrow, positive.args[0]))
        else:
            return None
    return found


def simplicity(format: Format, x: Term) -> list[Term]:
    """Keys for the minimiser: zero, then few digits and an exponent near 0, and infinities and NaN last."""
    exponent, one = extract(x, format.fraction_bits, format.exponent_bits), const(format.bias, format.exponent_bits)
    kinds = [is_nan(format, x), is_infinite(format, x), is_subnormal(format, x), not_(is_zero(format, x))]
    bits = [ite(flag, const(1, 1), const(0, 1)) for flag in kinds]
    digits = [extract(x, position, 1) for position in range(format.fraction_bits)]
    distance = ite(lt(exponent, one), node("sub", one.sort, one, exponent), node("sub", one.sort, exponent, one))
    last = [ite(flag, const(1, 1), const(0, 1)) for flag in (lt(exponent, one), sign(format, x))]
    return [concat(*bits, *digits), concat(distance, *last)]


def ranked_by(key: Term, x: Term) -> Format | None:
    """The format whose `simplicity` of `x` this key is, joined or the first part."""
    for format in FORMATS.values() if key.op == "concat" else ():
        if format.bits == x.sort and key in ((keys := simplicity(format, x))[0], concat(*keys)):
            return format
    return None


def simpler_values(format: Format, bits: int) -> Iterator[int]:
    """Values for the minimiser to try: plain numbers, then this one with fewer digits or an exponent nearer 0."""
    yield from (format.nearest(number) for number in (0, -0.0, 1, -1, 2, -2, 0.5, 4, 3, -3, 1.5, 5))
    width, exponent = format.fraction_bits, (bits & ~format.sign_mask) >> format.fraction_bits
    yield from (bits >> low << low for low in range(width, 0, -1))
    yield from (bits >> width << width | 1 << low for low in reversed(range(width)))
    for step in (format.bias - exponent, (format.bias - exponent) // 2, 1 if exponent < format.bias else -1):
        yield bits + (step << width)
    yield bits & ~format.sign_mask
