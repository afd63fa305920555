"""NVVM's float intrinsics, whose names spell out an operation, its modifiers and its types."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from laneproof.execute.target import TargetIntrinsic
from laneproof.ir.lanes import regroup
from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats
from laneproof.support.softfloat import F32, F64, Format
from laneproof.targets.nvptx.float_unit import LANE_FORMATS, ROUNDINGS, FloatUnit, has_open_nan, lane_bits

_MODIFIERS = ("ftz", "sat", "relu", "satfinite")
_FORMATS = LANE_FORMATS | {"f": F32, "ff": F32, "d": F64}
_INTEGERS = {"i": 32, "ui": 32, "ll": 64, "ull": 64}
_TO_WHOLE = {"floor": "rm", "ceil": "rp", "trunc": "rz", "round": "rn"}
_TYPE = rf"(?:{'|'.join([*_FORMATS, *_INTEGERS])})"
_CONVERSION = re.compile(
    rf"(?P<source>{_TYPE})(?:x2)?(?:2|\.to\.)(?P<target>{_TYPE})(?:x2)?(?:\.(?P<rounding>rna?|rz|rm|rp))?"
    r"(?:\.(?:ftz|relu|satfinite))*"
)
_OPERATION = re.compile(
    r"(?:(?P<rounded>add|mul|fma|div|rcp|sqrt)\.(?P<rounding>r[nzmp])(?:\.(?:ftz|sat|relu))*"
    r"|(?P<approximate>(?:div|rcp|sqrt|rsqrt|sin|cos|lg2|ex2)\.approx|div\.full)(?:\.ftz)?"
    r"|f(?P<extremum>min|max)(?:\.ftz)?(?:\.nan)?(?:\.xorsign\.abs)?"
    r"|(?P<other>fabs|neg|saturate|floor|ceil|trunc|round)(?:\.ftz)?)"
    r"(?:\.(?:v2)?(?P<type>f|d|b?f16|f32|f64)(?:x2)?)?"
)
_MOVES: dict[str, Callable[..., Term]] = {
    "d2i.lo": lambda x: t.extract(x, 0, 32),
    "d2i.hi": lambda x: t.extract(x, 32, 32),
    "lohi.i2d": lambda low, high: t.concat(high, low),
}


def float_intrinsic(name: str) -> TargetIntrinsic | None:
    """`name` is what follows `llvm.nvvm.`."""
    if move := _MOVES.get(name):
        return TargetIntrinsic(lambda *operands: [move(*operands)])
    found = _CONVERSION.fullmatch(name) or _OPERATION.fullmatch(name)
    if found is None:
        return None
    words = name.split(".")
    unit = FloatUnit(ROUNDINGS[found["rounding"] or "rn"], *[word in words for word in _MODIFIERS])
    if found.re is _CONVERSION:
        return _conversion(found["source"], found["target"], unit)
    format = _FORMATS[found["type"] or "f"]
    operator = partial(_operator(found, words, unit), format)

    def compute(*operands: Term) -> Sequence[Term]:
        return [operator(*column) for column in zip(*[regroup([x], format.bits) for x in operands], strict=True)]

    return TargetIntrinsic(compute, format)


def _operator(found: re.Match[str], words: Sequence[str], unit: FloatUnit) -> Callable[..., Term]:
    """It takes the format, and a lane of each operand."""
    if found["rounded"]:
        return partial(unit.arithmetic, found["rounded"])
    if found["approximate"]:
        return partial(unit.approximation, found["approximate"])
    if found["extremum"]:
        xorsign = "xorsign" in words
        return partial(unit.extremum, found["extremum"], nan="nan" in words, absolute=xorsign, xorsign=xorsign)
    if found["other"] in _TO_WHOLE:
        return partial(unit._replace(rounding=ROUNDINGS[_TO_WHOLE[found["other"]]]).arithmetic, "integral")
    if found["other"] == "saturate":
        return lambda format, x: unit._replace(sat=True).convert(format, format, x)
    on_sign = floats.absolute if found["other"] == "fabs" else floats.neg
    return lambda format, x: on_sign(format, unit.flushed(format, x))


def _conversion(source: str, target: str, unit: FloatUnit) -> TargetIntrinsic | None:
    if source in _INTEGERS and target in _FORMATS:
        return TargetIntrinsic(lambda x: [unit.from_integer(_FORMATS[target], x, signed=source[0] != "u")])
    if source in _INTEGERS:
        return None
    old = _FORMATS[source]
    if target in _INTEGERS:
        return TargetIntrinsic(lambda x: [unit.to_integer(old, x, _INTEGERS[target], signed=target[0] != "u")])
    new: Format = _FORMATS[target]
    if new.bits <= 8 and not new.is_scale:  # the names of the 8-bit conversions leave it out
        unit = unit._replace(satfinite=True)

    def compute(*operands: Term) -> Sequence[Term]:
        """`ff` takes the upper lane first. A pair of 4-bit lanes is the low byte of an i16."""
        lanes = operands[::-1] if source == "ff" else regroup(operands, lane_bits(old))[:2]
        converted = [unit.convert(old, new, lane) for lane in lanes]
        return [*converted, t.const(0, 8)] if new.bits == 4 else converted

    return TargetIntrinsic(compute, new if has_open_nan(new) else None)
