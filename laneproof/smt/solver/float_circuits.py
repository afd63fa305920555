"""The exact bit-vector circuit of each floating-point operation: unpack, compute with a sticky bit, round."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, Term, floats
from laneproof.support.softfloat import Format, Operation, Rounding

_EXPONENT_BITS = 15  # signed, with room for the product of two doubles and for the widest integer


class _Number(NamedTuple):
    """A finite one is `significand * 2 ** exponent`, with a sign."""

    is_negative: Term
    significand: Term
    exponent: Term
    is_infinite: Term = FALSE
    is_nan: Term = FALSE

    @property
    def is_zero(self) -> Term:
        return t.and_(_is_zero(self.significand), t.not_(self.is_infinite), t.not_(self.is_nan))

    def padded(self, bits: int) -> "_Number":
        """With `bits` more zeros at the low end."""
        if bits <= 0:
            return self
        return self._replace(
            significand=t.concat(self.significand, t.const(0, bits)), exponent=_plus(self.exponent, -bits)
        )


def lowered(terms: Iterable[Term]) -> list[Term]:
    """Terms with the same values, and no `float` operator."""
    return replace_floats(terms, circuit)


def replace_floats(terms: Iterable[Term], encode: Callable[[Operation, list[Term]], Term]) -> list[Term]:
    terms = list(terms)
    done: dict[Term, Term] = {}
    for term in t.walk(term for term in terms if term.has_floats):
        operands = [done[arg] for arg in term.args]
        done[term] = encode(term.data, operands) if term.op == "float" else t.rebuild(term, operands)
    return [done.get(term, term) for term in terms]


def circuit(operation: Operation, operands: list[Term]) -> Term:
    """Common cases get a short path that need not normalise, through which a SAT solver sees far more quickly."""
    name, format = operation.name, operation.format
    if name == "integral" and format.has_infinity:
        return _integral_in_place(operation, *operands)
    general = _unpacked_circuit(operation, operands)
    if name in ("mul", "fma") and format.has_infinity and (scaled := _scaled(format, *operands[:2])):
        is_exact, product = scaled
        short = _unpacked_circuit(operation._replace(name="add"), [product, operands[2]]) if name == "fma" else product
        return t.ite(is_exact, short, general)
    return general


def _scaled(format: Format, x: Term, factor: Term) -> tuple[Term, Term] | None:
    """For a factor that is a power of two: when the product only has another exponent, and its value then."""
    field, fraction = divmod(factor.data, 1 << format.fraction_bits) if factor.is_const else (0, 0)
    if fraction or not 0 < field <= 2 * format.bias:
        return None
    power, width = field - format.bias, format.exponent_bits
    old = t.extract(x, format.fraction_bits, width)
    least, most = t.const(max(1, 1 - power), width), t.const(2 * format.bias - max(0, power), width)
    new = t.ite(floats.is_zero(format, x), old, _plus(old, power))
    product = t.concat(t.extract(x, format.magnitude_bits, 1), new, t.extract(x, 0, format.fraction_bits))
    return t.or_(floats.is_zero(format, x), t.and_(t.le(least, old), t.le(old, most))), product


def _integral_in_place(operation: Operation, x: Term) -> Term:
    """Adds to the bits below the point and clears them. A carry raises the exponent, as it should."""
    format, rounding, places = operation.format, operation.rounding, operation.format.fraction_bits
    size, field = floats.magnitude(format, x), t.resize(t.extract(x, places, format.exponent_bits), _EXPONENT_BITS)
    below = t.resize(
        t.concat(*[_bit(t.lt(field, _exponent(format.bias + n))) for n in range(1, places + 1)]), size.sort
    )
    zero, one, half = (t.const(format.nearest(number), size.sort) for number in (0, 1, 0.5))
    under_half, unit = t.lshr(below, t.const(1, size.sort)), t.concat(t.extract(below, 0, size.sort - 1), t.const(1, 1))
    is_odd = t.not_(_is_zero(t.bvand(size, t.bvxor(unit, below))))
    is_outward = {Rounding.UP: t.not_(floats.sign(format, x)), Rounding.DOWN: floats.sign(format, x)}.get(
        rounding, FALSE
    )
    step, reaches_one = t.ite(is_outward, below, zero), t.and_(is_outward, t.not_(_is_zero(size)))
    if rounding in (Rounding.NEAREST_EVEN, Rounding.NEAREST_AWAY):
        is_away = rounding is Rounding.NEAREST_AWAY
        step = t.ite(t.or_(t.boolean(is_away), is_odd), t.bvxor(below, under_half), under_half)
        reaches_one = (t.le if is_away else t.lt)(half, size)
    whole = t.ite(t.lt(size, one), t.ite(reaches_one, one, zero), t.bvand(t.add(size, step), t.bvnot(below)))
    signed = t.concat(t.extract(x, format.magnitude_bits, 1), whole)
    return t.ite(floats.is_nan(format, x), t.const(format.nan, format.bits), signed)


def _unpacked_circuit(operation: Operation, operands: list[Term]) -> Term:
    format, rounding = operation.format, operation.rounding
    if operation.name == "from_integer":
        [x] = operands
        is_negative = t.slt(x, t.const(0, x.sort)) if operation.signed else FALSE
        number = _Number(is_negative, t.ite(is_negative, t.neg(x), x), _exponent(0))
    elif operation.name == "to_integer":
        return _to_integer(operation, _unpack(format, *operands))
    elif operation.name == "convert":
        number = _unpack(format, *operands)
    else:
        number = _ARITHMETIC[operation.name](operation, *[_unpack(format, x) for x in operands])
    return _pack(operation.target or format, rounding, number, operation.saturate)


def _exponent(value: int) -> Term:
    return t.const(value, _EXPONENT_BITS)


def _plus(x: Term, value: int) -> Term:
    return t.add(x, t.const(value, x.sort))


def _is_zero(x: Term) -> Term:
    return t.eq(x, t.const(0, x.sort))


def _bit(condition: Term, width: int = 1) -> Term:
    return t.resize(t.ite(condition, t.const(1, 1), t.const(0, 1)), width)


def _is_set(x: Term, position: int) -> Term:
    return t.eq(t.extract(x, position, 1), t.const(1, 1))


def _choose(condition: Term, a: _Number, b: _Number) -> _Number:
    return _Number(*[t.ite(condition, x, y) for x, y in zip(a, b, strict=True)])


def _unpack(format: Format, x: Term) -> _Number:
    field = t.resize(t.extract(x, format.fraction_bits, format.exponent_bits), _EXPONENT_BITS)
    if format.is_scale:
        significand, steps = t.const(1, 1), field
    else:
        is_small = _is_zero(field)
        significand = t.concat(_bit(t.not_(is_small)), t.extract(x, 0, format.fraction_bits))
        steps = t.ite(is_small, _exponent(0), _plus(field, -1))
    exponent = _plus(steps, format.least_exponent)
    return _Number(
        floats.sign(format, x), significand, exponent, floats.is_infinite(format, x), floats.is_nan(format, x)
    )


def _normalised(number: _Number) -> _Number:
    """With the significand's top bit set, unless it is zero."""
    significand, width = number.significand, number.significand.sort
    shifts = []
    for power in reversed(range((width - 1).bit_length())):
        step = 1 << power
        is_clear = _is_zero(t.extract(significand, width - step, step))
        significand = t.ite(is_clear, t.shl(significand, t.const(step, width)), significand)
        shifts.append(_bit(is_clear))
    if not shifts:
        return number
    shift = t.resize(t.concat(*shifts), _EXPONENT_BITS)
    return number._replace(significand=significand, exponent=t.sub(number.exponent, shift))


def _sticky_shift(x: Term, count: Term) -> Term:
    """Shifts right by a count that is not negative. The lowest bit is set if any set bit was lost."""
    stages = (x.sort - 1).bit_length()
    is_far = t.not_(_is_zero(t.extract(count, stages, count.sort - stages)))
    shifted, is_lost = x, FALSE
    for power in range(stages):
        is_taken, step = _is_set(count, power), 1 << power
        is_lost = t.or_(is_lost, t.and_(is_taken, t.not_(_is_zero(t.extract(shifted, 0, step)))))
        shifted = t.ite(is_taken, t.lshr(shifted, t.const(step, x.sort)), shifted)
    return t.ite(is_far, _bit(t.not_(_is_zero(x)), x.sort), t.bvor(shifted, _bit(is_lost, x.sort)))


def _rounded(rounding: Rounding, is_negative: Term, x: Term) -> Term:
    """Drops the guard and sticky bits at the low end of `x`. The result has room for a carry."""
    is_odd, guard, sticky = _is_set(x, 2), _is_set(x, 1), _is_set(x, 0)
    goes_up = {
        Rounding.NEAREST_EVEN: t.and_(guard, t.or_(sticky, is_odd)),
        Rounding.NEAREST_AWAY: guard,
        Rounding.TOWARD_ZERO: FALSE,
        Rounding.UP: t.and_(t.not_(is_negative), t.or_(guard, sticky)),
        Rounding.DOWN: t.and_(is_negative, t.or_(guard, sticky)),
    }[rounding]
    return t.add(t.resize(t.extract(x, 2, x.sort - 2), x.sort - 1), _bit(goes_up, x.sort - 1))


def _pack(format: Format, rounding: Rounding, number: _Number, saturate: bool) -> Term:
    width = format.precision + 2
    normal = _normalised(number).padded(width - number.significand.sort)
    significand, extra = normal.significand, normal.significand.sort - width
    if extra:
        is_lost = t.not_(_is_zero(t.extract(significand, 0, extra + 1)))
        significand = t.concat(t.extract(significand, extra + 1, width - 1), _bit(is_lost))
    steps = _plus(normal.exponent, extra + 2 - format.least_exponent)  # above the least unit in the last place
    is_small = t.slt(steps, _exponent(0))
    significand = t.ite(is_small, _sticky_shift(significand, t.neg(steps)), significand)
    steps = t.ite(is_small, _exponent(0), steps)

    # A carry out of the fraction raises the exponent, as it should.
    room = _EXPONENT_BITS + format.precision
    magnitude = t.shl(t.resize(steps, room), t.const(format.fraction_bits, room))
    magnitude = t.add(magnitude, t.resize(_rounded(rounding, number.is_negative, significand), room))
    if format.is_scale:
        magnitude = t.ite(_is_zero(magnitude), magnitude, _plus(magnitude, -1))
    is_inward = {
        Rounding.TOWARD_ZERO: t.TRUE,
        Rounding.UP: number.is_negative,
        Rounding.DOWN: t.not_(number.is_negative),
    }
    is_too_large = t.and_(t.not_(number.is_zero), t.lt(t.const(format.largest, room), magnitude))
    overflows = t.or_(number.is_infinite, t.and_(is_too_large, t.not_(is_inward.get(rounding, FALSE))))
    is_nan = t.or_(number.is_nan, t.or_(number.is_negative, number.is_zero) if format.is_scale else FALSE)
    if format.is_nan(format.infinity) and not saturate:
        is_nan = t.or_(is_nan, overflows)

    def constant(value: int) -> Term:
        return t.const(value, format.magnitude_bits)

    bits = t.ite(number.is_zero, constant(0), t.extract(magnitude, 0, format.magnitude_bits))
    bits = t.ite(is_too_large, constant(format.largest), bits)
    bits = t.ite(overflows, constant(format.largest if saturate else format.infinity), bits)
    signed = bits if format.is_scale else t.concat(_bit(number.is_negative), bits)
    return t.ite(is_nan, t.const(format.nan, format.bits), signed)


def _sum(operation: Operation, a: _Number, b: _Number) -> _Number:
    """The significands are equally wide, and the larger exponent belongs to the larger number."""
    differ = t.ne(a.is_negative, b.is_negative)
    is_less = t.ite(t.eq(a.exponent, b.exponent), t.lt(a.significand, b.significand), t.slt(a.exponent, b.exponent))
    swaps = t.or_(b.is_infinite, t.and_(t.not_(a.is_infinite), t.not_(b.is_zero), t.or_(a.is_zero, is_less)))
    large, small = _choose(swaps, b, a).padded(3), _choose(swaps, a, b).padded(3)
    width = large.significand.sort + 1
    x = t.resize(large.significand, width)
    y = t.resize(_sticky_shift(small.significand, t.sub(large.exponent, small.exponent)), width)
    total = t.ite(differ, t.sub(x, y), t.add(x, y))
    is_infinite = t.or_(a.is_infinite, b.is_infinite)
    cancels = t.and_(differ, _is_zero(total), t.not_(is_infinite))
    is_negative = t.ite(cancels, t.boolean(operation.rounding is Rounding.DOWN), large.is_negative)
    is_nan = t.or_(a.is_nan, b.is_nan, t.and_(a.is_infinite, b.is_infinite, differ))
    return _Number(is_negative, total, large.exponent, is_infinite, is_nan)


def _product(_: Operation, a: _Number, b: _Number) -> _Number:
    width = 2 * a.significand.sort
    significand = t.mul(t.resize(a.significand, width), t.resize(b.significand, width))
    is_infinite = t.or_(a.is_infinite, b.is_infinite)
    is_nan = t.or_(a.is_nan, b.is_nan, t.and_(is_infinite, t.or_(a.is_zero, b.is_zero)))
    return _Number(t.ne(a.is_negative, b.is_negative), significand, t.add(a.exponent, b.exponent), is_infinite, is_nan)


def _fused(operation: Operation, a: _Number, b: _Number, c: _Number) -> _Number:
    return _sum(operation, _normalised(_product(operation, a, b)), _normalised(c).padded(c.significand.sort))


def _quotient(_: Operation, a: _Number, b: _Number) -> _Number:
    dividend, divisor = _normalised(a).padded(a.significand.sort + 2), _normalised(b)
    x, y = dividend.significand, t.resize(divisor.significand, dividend.significand.sort)
    quotient = t.concat(t.extract(t.div(x, y), 0, a.significand.sort + 3), _bit(t.not_(_is_zero(t.mod(x, y)))))
    return _Number(
        t.ne(a.is_negative, b.is_negative),
        t.ite(b.is_infinite, t.const(0, quotient.sort), quotient),
        _plus(t.sub(dividend.exponent, divisor.exponent), -1),
        t.or_(a.is_infinite, b.is_zero),
        t.or_(a.is_nan, b.is_nan, t.and_(a.is_infinite, b.is_infinite), t.and_(a.is_zero, b.is_zero)),
    )


def _remainder(operation: Operation, a: _Number, b: _Number) -> _Number:
    """The dividend's significand times `2 ** gap`, modulo the divisor's, by repeated squaring."""
    width = 2 * a.significand.sort + 1
    gap, modulus = t.sub(a.exponent, b.exponent), t.resize(b.significand, width)

    def reduced(x: Term) -> Term:
        return t.resize(t.extract(t.mod(x, modulus), 0, a.significand.sort), width)

    power = t.const(1, width)
    for position in reversed(range(operation.format.exponent_bits)):
        square = t.mul(power, power)
        power = reduced(t.ite(_is_set(gap, position), t.shl(square, t.const(1, width)), square))
    rest = t.extract(reduced(t.mul(power, t.resize(a.significand, width))), 0, a.significand.sort)
    is_smaller = t.or_(b.is_infinite, t.slt(gap, _exponent(0)))
    result = _choose(is_smaller, a, _Number(a.is_negative, rest, b.exponent))
    return result._replace(is_infinite=FALSE, is_nan=t.or_(a.is_nan, b.is_nan, a.is_infinite, b.is_zero))


def _square_root(_: Operation, a: _Number) -> _Number:
    """Digit by digit, from a square with an even exponent."""
    digits = a.significand.sort + 3
    square = _normalised(a).padded(2 * digits - 1 - a.significand.sort)
    rest = t.resize(square.significand, 2 * digits)
    rest = t.ite(_is_set(square.exponent, 0), t.shl(rest, t.const(1, rest.sort)), rest)
    root = t.const(0, 1)
    for position in reversed(range(digits)):
        trial = t.shl(t.resize(t.concat(root, t.const(1, 2)), rest.sort), t.const(2 * position, rest.sort))
        fits = t.le(trial, rest)
        rest, root = t.ite(fits, t.sub(rest, trial), rest), t.concat(root, _bit(fits))
    significand = t.concat(t.extract(root, 0, digits), _bit(t.not_(_is_zero(rest))))
    is_nan = t.or_(a.is_nan, t.and_(a.is_negative, t.not_(a.is_zero)))
    return _Number(a.is_negative, significand, _plus(t.ashr(square.exponent, _exponent(1)), -1), a.is_infinite, is_nan)


def _integral(operation: Operation, a: _Number) -> _Number:
    has_fraction = t.slt(a.exponent, _exponent(0))
    whole = _rounded(operation.rounding, a.is_negative, _sticky_shift(a.padded(2).significand, t.neg(a.exponent)))
    significand = t.ite(has_fraction, whole, t.resize(a.significand, whole.sort))
    return a._replace(significand=significand, exponent=t.ite(has_fraction, _exponent(0), a.exponent))


def _to_integer(operation: Operation, number: _Number) -> Term:
    whole, bits = _integral(operation, number), operation.integer_bits
    width = max(whole.significand.sort + bits, _EXPONENT_BITS)
    size = t.shl(t.resize(whole.significand, width), t.resize(whole.exponent, width))
    is_huge = t.or_(number.is_infinite, t.lt(_exponent(bits), whole.exponent))
    least, most = operation.integer_range
    limit = t.ite(number.is_negative, t.const(-least, width), t.const(most, width))
    size = t.extract(t.ite(t.or_(is_huge, t.lt(limit, size)), limit, size), 0, bits)
    return t.ite(number.is_nan, t.const(0, bits), t.ite(number.is_negative, t.neg(size), size))


_ARITHMETIC: dict[str, Callable[..., _Number]] = {
    "add": _sum,
    "mul": _product,
    "div": _quotient,
    "rem": _remainder,
    "fma": _fused,
    "sqrt": _square_root,
    "integral": _integral,
}
