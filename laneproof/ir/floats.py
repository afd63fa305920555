"""The formats of the floating-point types, and their literals as bit patterns."""

import math
import re

from laneproof.ir.types import FloatType, Type, scalar_of
from laneproof.support import softfloat
from laneproof.support.errors import Unsupported
from laneproof.support.softfloat import BF16, F16, F32, F64, Format, Rounding

_COMPUTED = {"half": F16, "bfloat": BF16, "float": F32, "double": F64}
_READ = {**_COMPUTED, "fp128": Format("f128", 15, 112)}
_LETTERS = {"half": "H", "bfloat": "R", "x86_fp80": "K", "fp128": "L", "ppc_fp128": "M"}


def format_of(type_: Type) -> Format:
    if not isinstance(type_, FloatType) or type_.name not in _COMPUTED:
        raise Unsupported(f"floating point on {type_} is not modelled")
    return _COMPUTED[type_.name]


def lane_format(type_: Type) -> Format | None:
    """That of a float or a vector of floats, if it can be computed with."""
    lane = scalar_of(type_)
    return _COMPUTED.get(lane.name) if isinstance(lane, FloatType) else None


def read_float(text: str, type_: FloatType) -> int:
    """The bits of a literal. One that does not suit the type is a `ValueError`."""
    if text.startswith("f0x") and len(text) == 3 + type_.bits // 4:
        return int(text[3:], 16)
    if type_.name in _LETTERS and text.startswith(f"0x{_LETTERS[type_.name]}") and len(text) <= 3 + type_.bits // 4:
        return _swap_halves(int(text[3:], 16), type_)
    if type_.name not in _READ:
        if text in ("0.0", "0.000000e+00"):
            return 0
        raise ValueError(f"{text} as {type_} is not modelled")
    format = _READ[type_.name]
    if re.fullmatch("0x[0-9a-fA-F]{1,16}", text):
        return _respelled(int(text, 16), F64, format)
    sign = format.sign_mask if text.startswith("-") else 0
    if special := re.fullmatch(r"[-+](inf|qnan|nan|snan)(?:\(0x([0-9a-fA-F]+)\))?", text):
        payload = int(special[2] or "0", 16) % (1 << format.fraction_bits)
        return sign | (format.nan if special[1] in ("qnan", "nan") else format.infinity) | payload
    nearest = abs(float.fromhex(text) if "0x" in text else float(text))
    if "." not in text or math.isinf(nearest):
        raise ValueError(f"{text} is not a {type_}")
    if "0x" in text or not nearest:
        return sign | format.nearest(nearest)
    from fractions import Fraction

    return sign | softfloat.from_ratio(format, *abs(Fraction(text)).as_integer_ratio())


def spell_float(bits: int, type_: FloatType) -> str:
    if type_.name in _LETTERS:
        return f"0x{_LETTERS[type_.name]}{_swap_halves(bits, type_):0{type_.bits // 4}X}"
    return f"0x{_respelled(bits, _READ[type_.name], F64):016X}"


def _swap_halves(bits: int, type_: FloatType) -> int:
    """128-bit literals are written with their low word first."""
    return bits >> 64 | bits % (1 << 64) << 64 if type_.bits == 128 else bits


def _respelled(bits: int, old: Format, new: Format) -> int:
    """Narrow floats are written as doubles. That is no conversion: a NaN keeps its sign and its payload."""
    if not old.is_nan(bits):
        return softfloat.convert(old, new, Rounding.NEAREST_EVEN, bits)
    payload = bits % (1 << old.fraction_bits) << new.fraction_bits >> old.fraction_bits
    return (new.sign_mask if bits & old.sign_mask else 0) | new.infinity | payload
