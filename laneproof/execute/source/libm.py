"""The functions of <cmath>: the row of `ir.semantics` that each is, and rows for the other exact ones."""

import re

from laneproof.ir.floats import format_of
from laneproof.ir.semantics import ROWS, Effect, Row, Variant, left_open
from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats
from laneproof.support.softfloat import Format, Rounding

_EXPONENT_BITS = 16
# Each function's result and parameters. f is a float, i an integer, and p a pointer that takes a second result.
_SIGNATURES = {
    "ff": "fabs sqrt floor ceil trunc round roundeven rint nearbyint logb exp exp2 exp10 expm1 log log2 log10 log1p "
    "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh cbrt erf erfc tgamma lgamma",
    "fff": "fmod fmin fmax copysign nextafter fdim pow atan2 hypot remainder",
    "ffff": "fma",
    "if": "lrint llrint lround llround ilogb",
    "ffi": "ldexp scalbn scalbln powi",
    "ffp": "frexp modf",
}
SIGNATURES = {name: signature for signature, names in _SIGNATURES.items() for name in names.split()}
ABSORB_QUIET_NANS = ("pow", "hypot")
"""`pow(NaN, 0)` and `hypot(NaN, inf)` are numbers, unless the NaN signals."""
_ROW_NAMES = {"fmod": "frem", "fmin": "llvm.minnum", "fmax": "llvm.maxnum"}


def function_of(symbol: str) -> str | None:
    """`exp` for `expf`, `expl`, `llvm.exp.f32` or libdevice's `__nv_expf`."""
    name = re.sub(r"^llvm\.(\w+)\..*", r"\1", symbol).removeprefix("__nv_")
    return next((each for each in (name, name.removesuffix("f"), name.removesuffix("l")) if each in SIGNATURES), None)


def exact_row(function: str) -> Row | None:
    """None if the standard leaves the rounding to the library."""
    return _OWN_ROWS.get(function) or ROWS.get(_ROW_NAMES.get(function, f"llvm.{function}"))


def _exponent(value: int) -> Term:
    return t.const(value, _EXPONENT_BITS)


def _is_special(format: Format, x: Term) -> Term:
    return t.or_(floats.is_zero(format, x), t.not_(floats.is_finite(format, x)))


def _normalised(format: Format, x: Term) -> tuple[Term, Term]:
    """The exponent and the fraction of a finite number that is not zero, even a subnormal one."""
    x, places = floats.without_payload(format, x), format.fraction_bits
    field, fraction = t.resize(t.extract(x, places, format.exponent_bits), _EXPONENT_BITS), t.extract(x, 0, places)
    exponent, shifted = t.sub(field, _exponent(format.bias)), fraction
    for place in range(places):
        is_first = t.and_(
            t.eq(field, _exponent(0)), t.eq(t.extract(x, place, places - place), t.const(1, places - place))
        )
        exponent = t.ite(is_first, _exponent(format.least_exponent + place), exponent)
        shifted = t.ite(is_first, t.shl(fraction, t.const(places - place, places)), shifted)
    return exponent, shifted


def _assembled(format: Format, like: Term, exponent: Term, fraction: Term) -> Term:
    """A normal number with the sign of `like`."""
    field = t.extract(t.add(exponent, _exponent(format.bias)), 0, format.exponent_bits)
    return t.concat(t.extract(floats.without_payload(format, like), format.magnitude_bits, 1), field, fraction)


def _clamped(x: Term, least: int, most: int) -> Term:
    low, high = t.const(least, x.sort), t.const(most, x.sort)
    return t.ite(t.slt(x, low), low, t.ite(t.slt(high, x), high, x))


def _ldexp(variant: Variant, x: Term, power: Term) -> Effect:
    """A subnormal result is built too large and scaled down, which rounds it once."""
    format, reach = format_of(variant.operand), 1 << _EXPONENT_BITS - 3
    exponent, fraction = _normalised(format, x)
    exponent = t.add(exponent, t.resize(_clamped(power, -reach, reach), _EXPONENT_BITS))
    exponent, lift = _clamped(exponent, format.least_exponent - 2, format.bias + 1), format.precision + 1
    lifted = _assembled(format, x, t.add(exponent, _exponent(lift)), fraction)
    small = floats.mul(format, lifted, floats.number(format, 2.0**-lift))
    fraction = t.ite(t.slt(_exponent(format.bias), exponent), t.const(0, fraction.sort), fraction)
    value = t.ite(t.slt(exponent, _exponent(1 - format.bias)), small, _assembled(format, x, exponent, fraction))
    return Effect(left_open(variant, t.ite(_is_special(format, x), floats.without_payload(format, x), value)))


def _frexp(variant: Variant, x: Term) -> Effect:
    format, zero = format_of(variant.operand), t.const(0, 32)
    exponent, fraction = _normalised(format, x)
    value = t.ite(_is_special(format, x), x, _assembled(format, x, _exponent(-1), fraction))
    power = t.ite(floats.is_zero(format, x), zero, t.resize(t.add(exponent, _exponent(1)), 32, signed=True))
    if (is_finite := floats.is_finite(format, x)) is not t.TRUE:
        power = t.ite(is_finite, power, variant.choose("the exponent of an infinity or a NaN", zero))
    return Effect(left_open(variant, value), second=power)


def _modf(variant: Variant, x: Term) -> Effect:
    format = format_of(variant.operand)
    whole = floats.integral(format, x, Rounding.TOWARD_ZERO)
    rest = t.ite(floats.is_infinite(format, x), t.const(0, format.bits), floats.sub(format, x, whole))
    return Effect(left_open(variant, floats.copy_sign(format, rest, x)), second=left_open(variant, whole))


def _ilogb(variant: Variant, x: Term) -> Effect:
    """The C library chooses the result for zero and for NaN."""
    format, width = format_of(variant.operand), variant.width
    largest, value = t.const((1 << width - 1) - 1, width), t.resize(_normalised(format, x)[0], width, signed=True)
    if _is_special(format, x) is t.FALSE:
        return Effect(value)
    other = t.eq(variant.choose("the C library's FP_ILOGB0 and FP_ILOGBNAN", t.const(0, 1)), t.const(1, 1))
    special = t.ite(other, t.ite(floats.is_zero(format, x), t.neg(largest), largest), t.bvnot(largest))
    return Effect(t.ite(floats.is_infinite(format, x), largest, t.ite(_is_special(format, x), special, value)))


def _logb(variant: Variant, x: Term) -> Effect:
    format = format_of(variant.operand)
    value = floats.from_integer(format, _normalised(format, x)[0], signed=True)
    value = t.ite(floats.is_zero(format, x), t.const(format.sign_mask | format.infinity, format.bits), value)
    return Effect(left_open(variant, t.ite(floats.is_finite(format, x), value, floats.absolute(format, x))))


def _nextafter(variant: Variant, x: Term, goal: Term) -> Effect:
    format = format_of(variant.operand)
    x, goal, one = floats.without_payload(format, x), floats.without_payload(format, goal), t.const(1, format.bits)
    value = t.ite(t.eq(floats.less(format, x, goal), floats.sign(format, x)), t.sub(x, one), t.add(x, one))
    value = t.ite(floats.is_zero(format, x), floats.copy_sign(format, one, goal), value)
    value = t.ite(floats.equal(format, x, goal), goal, value)
    return Effect(left_open(variant, t.ite(floats.unordered(format, x, goal), t.const(format.nan, format.bits), value)))


def _fdim(variant: Variant, x: Term, y: Term) -> Effect:
    format = format_of(variant.operand)
    value = t.ite(floats.less_or_equal(format, x, y), t.const(0, format.bits), floats.sub(format, x, y))
    return Effect(left_open(variant, value))


_OWN_ROWS: dict[str, Row] = {
    **dict.fromkeys(("ldexp", "scalbn", "scalbln"), _ldexp),
    "frexp": _frexp,
    "modf": _modf,
    "ilogb": _ilogb,
    "logb": _logb,
    "nextafter": _nextafter,
    "fdim": _fdim,
}
