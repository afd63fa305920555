"""Floating-point literals as bit patterns, and back."""

import math
import re
import struct

from laneproof.ir.types import FloatType

_EXPONENT_BITS = {"half": 5, "bfloat": 8, "float": 8, "double": 11, "fp128": 15}
_LETTERS = {"half": "H", "bfloat": "R", "x86_fp80": "K", "fp128": "L", "ppc_fp128": "M"}
_DOUBLE = FloatType("double")


def read_float(text: str, type_: FloatType) -> int:
    """The bits of a literal. One that does not suit the type is a `ValueError`."""
    if text.startswith("f0x") and len(text) == 3 + type_.bits // 4:
        return int(text[3:], 16)
    if type_.name in _LETTERS and text.startswith(f"0x{_LETTERS[type_.name]}") and len(text) <= 3 + type_.bits // 4:
        return _swap_halves(int(text[3:], 16), type_)
    if type_.name not in _EXPONENT_BITS:
        if text in ("0.0", "0.000000e+00"):
            return 0
        raise ValueError(f"{text} as {type_} is not modelled")
    if re.fullmatch("0x[0-9a-fA-F]{1,16}", text):
        return _from_double(int(text, 16), type_)
    sign, fraction_bits = text.startswith("-") << (type_.bits - 1), _fraction_bits(type_)
    if special := re.fullmatch(r"[-+](inf|qnan|nan|snan)(?:\(0x([0-9a-fA-F]+)\))?", text):
        quiet = (special[1] in ("qnan", "nan")) << (fraction_bits - 1)
        return sign | _infinity(type_) | quiet | int(special[2] or "0", 16) % (1 << fraction_bits)
    nearest = abs(float.fromhex(text) if "0x" in text else float(text))
    if "." not in text or math.isinf(nearest):
        raise ValueError(f"{text} is not a {type_}")
    if "0x" in text or not nearest:
        return sign | _round(*nearest.as_integer_ratio(), type_)
    from fractions import Fraction

    return sign | _round(*abs(Fraction(text)).as_integer_ratio(), type_)


def spell_float(bits: int, type_: FloatType) -> str:
    if type_.name in _LETTERS:
        return f"0x{_LETTERS[type_.name]}{_swap_halves(bits, type_):0{type_.bits // 4}X}"
    if type_.name == "float":
        if bits & _infinity(type_) == _infinity(type_):
            bits = bits >> 31 << 63 | _infinity(_DOUBLE) | (bits & 0x7FFFFF) << 29
        else:
            bits = int.from_bytes(struct.pack(">d", *struct.unpack(">f", bits.to_bytes(4))))
    return f"0x{bits:016X}"


def _swap_halves(bits: int, type_: FloatType) -> int:
    """128-bit literals are written with their low word first."""
    return bits >> 64 | bits % (1 << 64) << 64 if type_.bits == 128 else bits


def _fraction_bits(type_: FloatType) -> int:
    return type_.bits - 1 - _EXPONENT_BITS[type_.name]


def _infinity(type_: FloatType) -> int:
    return ((1 << _EXPONENT_BITS[type_.name]) - 1) << _fraction_bits(type_)


def _from_double(bits: int, type_: FloatType) -> int:
    sign = bits >> 63 << (type_.bits - 1)
    if bits & _infinity(_DOUBLE) == _infinity(_DOUBLE):
        return sign | _infinity(type_) | bits % (1 << 52) << _fraction_bits(type_) >> 52
    numerator, denominator = abs(struct.unpack(">d", bits.to_bytes(8))[0]).as_integer_ratio()
    return sign | _round(numerator, denominator, type_)


def _round(numerator: int, denominator: int, type_: FloatType) -> int:
    """The nearest value to a ratio that is not negative, ties to even."""
    if numerator == 0:
        return 0
    least = 2 - (1 << (_EXPONENT_BITS[type_.name] - 1))
    exponent = numerator.bit_length() - denominator.bit_length()
    exponent = max(least, exponent - (numerator << max(0, -exponent) < denominator << max(0, exponent)))
    shift = _fraction_bits(type_) - exponent
    divisor = denominator << max(0, -shift)
    significand, rest = divmod(numerator << max(0, shift), divisor)
    significand += 2 * rest + significand % 2 > divisor
    return min(_infinity(type_), ((exponent - least) << _fraction_bits(type_)) + significand)
