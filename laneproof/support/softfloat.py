"""Floating-point formats, and exact arithmetic on their bit patterns, after IEEE 754.

Each operation takes its operands as integers times powers of two, and rounds once. Every NaN that it makes is the
format's canonical one: a front end whose language leaves the payload open says so itself.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple


class Rounding(StrEnum):
    NEAREST_EVEN = "nearest-even"
    NEAREST_AWAY = "nearest-away"
    TOWARD_ZERO = "toward-zero"
    UP = "up"
    DOWN = "down"


@dataclass(frozen=True, repr=False)
class Format:
    """A sign, an exponent and a fraction. With no infinity, NaN is the magnitude of all ones, if there is one."""

    name: str
    exponent_bits: int
    fraction_bits: int
    has_infinity: bool = True
    has_nan: bool = True
    is_scale: bool = False
    """A bare exponent, with no sign, zero or subnormals."""

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def magnitude_bits(self) -> int:
        return self.exponent_bits + self.fraction_bits

    @cached_property
    def bits(self) -> int:
        return self.magnitude_bits + (not self.is_scale)

    @cached_property
    def precision(self) -> int:
        return self.fraction_bits + 1

    @cached_property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1

    @cached_property
    def least_exponent(self) -> int:
        """The least positive value is two to this power."""
        return -self.bias if self.is_scale else 1 - self.bias - self.fraction_bits

    @cached_property
    def sign_mask(self) -> int:
        return 0 if self.is_scale else 1 << self.magnitude_bits

    @cached_property
    def largest(self) -> int:
        """The bits of the largest finite value."""
        specials = 1 << self.fraction_bits if self.has_infinity else self.has_nan
        return (1 << self.magnitude_bits) - 1 - specials

    @cached_property
    def infinity(self) -> int:
        """The magnitude that an infinite result gets: without infinities NaN, and without NaN the largest."""
        return self.largest + self.has_nan

    @cached_property
    def nan(self) -> int:
        """The bits that an invalid result gets. Without NaN that is -0, as in ml_dtypes."""
        if self.has_infinity:
            return self.infinity | 1 << self.fraction_bits - 1
        return self.infinity if self.has_nan else self.sign_mask

    def is_nan(self, bits: int) -> bool:
        return bits & ~self.sign_mask > self.largest + self.has_infinity

    def contains(self, other: Format) -> bool:
        """Whether every value of `other` converts to this format exactly."""
        fits = self.precision >= other.precision and self.least_exponent <= other.least_exponent
        return self == other or (self.has_infinity and fits and self.value(self.largest) >= other.value(other.largest))

    def value(self, bits: int) -> float:
        number = _decode(self, bits)
        size = math.inf if number.is_infinite else math.ldexp(number.significand, number.exponent)
        return math.nan if number.is_nan else -size if number.is_negative else size

    def nearest(self, value: int | float, *, saturate: bool = False) -> int:
        """The bits of a Python number, rounded once, to nearest even."""
        if isinstance(value, int):
            return from_integer(self, Rounding.NEAREST_EVEN, value, saturate=saturate)
        if math.isfinite(value):
            numerator, denominator = abs(value).as_integer_ratio()
            number = _Number(math.copysign(1, value) < 0, numerator, 1 - denominator.bit_length())
        else:
            number = _Number(value < 0, is_infinite=math.isinf(value), is_nan=math.isnan(value))
        return _encode(self, Rounding.NEAREST_EVEN, number, saturate)

    def text(self, bits: int) -> str:
        """The fewest digits that read back as these bits, in Python's spelling. A short exact value is shown whole."""
        value = self.value(bits)
        if len(exact := repr(value)) <= _SHORT_TEXT or self.is_nan(bits):
            return exact
        rounded = (float(f"{value:.{digits}g}") for digits in range(1, 18))
        return repr(next(number for number in rounded if self.nearest(number) == bits))

    def to_json(self, bits: int) -> dict[str, int | str]:
        """How reports and saved counterexamples hold a value. Only `type` and `bits` are read back."""
        return {"type": self.name, "bits": bits, "value": self.text(bits)}


_SHORT_TEXT = 14
F16 = Format("f16", 5, 10)
BF16 = Format("bf16", 8, 7)
F32 = Format("f32", 8, 23)
F64 = Format("f64", 11, 52)
E5M2 = Format("e5m2", 5, 2)
E4M3 = Format("e4m3", 4, 3, has_infinity=False)
E3M2 = Format("e3m2", 3, 2, has_infinity=False, has_nan=False)
E2M3 = Format("e2m3", 2, 3, has_infinity=False, has_nan=False)
E2M1 = Format("e2m1", 2, 1, has_infinity=False, has_nan=False)
E8M0 = Format("e8m0", 8, 0, has_infinity=False, is_scale=True)
FORMATS = {each.name: each for each in (F16, BF16, F32, F64, E5M2, E4M3, E3M2, E2M3, E2M1, E8M0)}


class _Number(NamedTuple):
    """A finite one is `significand * 2 ** exponent`, with a sign."""

    is_negative: bool = False
    significand: int = 0
    exponent: int = 0
    is_infinite: bool = False
    is_nan: bool = False

    @property
    def is_zero(self) -> bool:
        return not (self.significand or self.is_infinite or self.is_nan)


_NAN = _Number(is_nan=True)


def _decode(format: Format, bits: int) -> _Number:
    is_negative, magnitude = bool(bits & format.sign_mask), bits & ~format.sign_mask
    if magnitude > format.largest:
        return _NAN if format.is_nan(bits) else _Number(is_negative, is_infinite=True)
    if format.is_scale:
        return _Number(False, 1, format.least_exponent + magnitude)
    steps = max((magnitude >> format.fraction_bits) - 1, 0)
    return _Number(is_negative, magnitude - (steps << format.fraction_bits), format.least_exponent + steps)


def _encode(format: Format, rounding: Rounding, number: _Number, saturate: bool = False) -> int:
    if number.is_nan or (format.is_scale and (number.is_negative or number.is_zero)):
        return format.nan
    if number.is_zero:
        magnitude = 0
    elif number.is_infinite:
        magnitude = format.largest if saturate else format.infinity
    else:
        unit = max(number.exponent + number.significand.bit_length() - format.precision, format.least_exponent)
        magnitude = ((unit - format.least_exponent) << format.fraction_bits) + _in_units(number, unit, rounding)
        magnitude = max(magnitude - format.is_scale, 0)
        if magnitude > format.largest:
            inward = (Rounding.TOWARD_ZERO, Rounding.UP if number.is_negative else Rounding.DOWN)
            magnitude = format.largest if saturate or rounding in inward else format.infinity
    if format.is_nan(magnitude):
        return format.nan
    return magnitude | format.sign_mask if number.is_negative else magnitude


def _in_units(number: _Number, unit: int, rounding: Rounding) -> int:
    """The magnitude, rounded to a multiple of `2 ** unit`."""
    if (shift := unit - number.exponent) <= 0:
        return number.significand << -shift
    kept, rest = divmod(number.significand, 1 << shift)
    if rounding is Rounding.NEAREST_EVEN:
        return kept + (2 * rest + kept % 2 > 1 << shift)
    if rounding is Rounding.NEAREST_AWAY:
        return kept + (2 * rest >= 1 << shift)
    return kept + (rest > 0 and rounding is (Rounding.DOWN if number.is_negative else Rounding.UP))


def _sum(rounding: Rounding, a: _Number, b: _Number) -> _Number:
    if a.is_nan or b.is_nan or (a.is_infinite and b.is_infinite and a.is_negative != b.is_negative):
        return _NAN
    if a.is_infinite or b.is_infinite:
        return a if a.is_infinite else b
    exponent = min(a.exponent, b.exponent)
    total = sum((-x.significand if x.is_negative else x.significand) << x.exponent - exponent for x in (a, b))
    if total == 0:
        return _Number(a.is_negative if a.is_negative == b.is_negative else rounding is Rounding.DOWN)
    return _Number(total < 0, abs(total), exponent)


def _product(_: Rounding, a: _Number, b: _Number) -> _Number:
    is_infinite = a.is_infinite or b.is_infinite
    if a.is_nan or b.is_nan or (is_infinite and (a.is_zero or b.is_zero)):
        return _NAN
    return _Number(a.is_negative != b.is_negative, a.significand * b.significand, a.exponent + b.exponent, is_infinite)


# Quotients and roots are worked out to more bits than any format has, and then a sticky bit stands for the rest.
_EXTRA_BITS = 128


def _quotient(_: Rounding, a: _Number, b: _Number) -> _Number:
    is_negative = a.is_negative != b.is_negative
    if a.is_nan or b.is_nan or (a.is_infinite and b.is_infinite) or (a.is_zero and b.is_zero):
        return _NAN
    if a.is_infinite or b.is_zero or b.is_infinite:
        return _Number(is_negative, is_infinite=not b.is_infinite)
    quotient, rest = divmod(a.significand << _EXTRA_BITS, b.significand)
    return _Number(is_negative, quotient | bool(rest), a.exponent - b.exponent - _EXTRA_BITS)


def _remainder(_: Rounding, a: _Number, b: _Number) -> _Number:
    if a.is_nan or b.is_nan or a.is_infinite or b.is_zero:
        return _NAN
    if b.is_infinite:
        return a
    exponent = min(a.exponent, b.exponent)
    rest = (a.significand << a.exponent - exponent) % (b.significand << b.exponent - exponent)
    return _Number(a.is_negative, rest, exponent)


def _square_root(_: Rounding, a: _Number) -> _Number:
    if a.is_nan or (a.is_negative and not a.is_zero):
        return _NAN
    square = a.significand << 2 * _EXTRA_BITS + a.exponent % 2
    root = math.isqrt(square)
    return a._replace(significand=root | (root * root != square), exponent=a.exponent // 2 - _EXTRA_BITS)


def _integral(rounding: Rounding, a: _Number) -> _Number:
    return a._replace(significand=_in_units(a, 0, rounding), exponent=0)


_ARITHMETIC: dict[str, Callable[..., _Number]] = {
    "add": _sum,
    "mul": _product,
    "div": _quotient,
    "rem": _remainder,
    "fma": lambda rounding, a, b, c: _sum(rounding, _product(rounding, a, b), c),
    "sqrt": _square_root,
    "integral": _integral,
}


def arithmetic(name: str, format: Format, rounding: Rounding, *operands: int) -> int:
    """`rem` is C's fmod, and `integral` rounds to a whole number of the same format."""
    return _encode(format, rounding, _ARITHMETIC[name](rounding, *[_decode(format, bits) for bits in operands]))


def convert(source: Format, target: Format, rounding: Rounding, bits: int, *, saturate: bool = False) -> int:
    """With `saturate`, infinities and values that are too large become the largest finite one."""
    return _encode(target, rounding, _decode(source, bits), saturate)


def from_integer(format: Format, rounding: Rounding, value: int, *, saturate: bool = False) -> int:
    return _encode(format, rounding, _Number(value < 0, abs(value)), saturate)


def from_ratio(format: Format, numerator: int, denominator: int) -> int:
    """The value nearest to a ratio that is not negative, such as a decimal literal."""
    shift = denominator.bit_length() + _EXTRA_BITS
    quotient, rest = divmod(numerator << shift, denominator)
    return _encode(format, Rounding.NEAREST_EVEN, _Number(False, quotient | bool(rest), -shift))


def to_integer(format: Format, rounding: Rounding, bits: int, least: int, most: int) -> int:
    """Clamped to `least` and `most`. NaN gives 0."""
    number = _decode(format, bits)
    if number.is_infinite:
        return least if number.is_negative else most
    size = _in_units(number, 0, rounding)
    return max(least, min(-size if number.is_negative else size, most))


class Operation(NamedTuple):
    """One of the functions above with all but its operands chosen, on bit patterns throughout.

    `name` is an arithmetic one, `convert`, `from_integer` or `to_integer`. `format` is that of the float operands, or
    for `from_integer` that of the result.
    """

    name: str
    format: Format
    rounding: Rounding = Rounding.NEAREST_EVEN
    target: Format | None = None
    saturate: bool = False
    integer_bits: int = 0
    signed: bool = False

    @property
    def result(self) -> Format | None:
        return None if self.name == "to_integer" else self.target or self.format

    @property
    def integer_range(self) -> tuple[int, int]:
        least = -(1 << self.integer_bits - 1) if self.signed else 0
        return least, least + (1 << self.integer_bits) - 1

    def __call__(self, *operands: int) -> int:
        if self.target:
            return convert(self.format, self.target, self.rounding, *operands, saturate=self.saturate)
        if not self.integer_bits:
            return arithmetic(self.name, self.format, self.rounding, *operands)
        [operand], (least, most) = operands, self.integer_range
        if self.name == "to_integer":
            return to_integer(self.format, self.rounding, operand, least, most) % (1 << self.integer_bits)
        value = operand if operand <= most else operand - (1 << self.integer_bits)
        return from_integer(self.format, self.rounding, value, saturate=self.saturate)
