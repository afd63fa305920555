"""NVVM's intrinsics that compute a value from their operands alone.

An integer one stands for an opcode, and is one row of `_OPCODES`. A float one's name spells out its operation, its
modifiers and its types.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial

from laneproof.execute.target import TargetIntrinsic
from laneproof.ir import semantics
from laneproof.ir.lanes import regroup
from laneproof.ir.semantics import truth
from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats
from laneproof.support.softfloat import F32, F64, Format
from laneproof.targets.nvptx.float_unit import LANE_FORMATS, ROUNDINGS, FloatUnit, has_open_nan, lane_bits
from laneproof.targets.nvptx.opcodes import operation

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
_SIZES = {"s": "s16", "us": "u16", "i": "s32", "ui": "u32", "ll": "s64", "ull": "u64"}
_MODES = ("wrap", "clamp")
_OPCODES = {
    **{f"{name}.{size}": f"{name}.{type_}" for name in ("min", "max", "sad") for size, type_ in _SIZES.items()},
    **{f"mulhi.{size}": f"mul.hi.{type_}" for size, type_ in _SIZES.items()},
    **{f"mul24.{size}": f"mul24.lo.{_SIZES[size]}" for size in ("i", "ui")},
    **{f"abs.{size}": f"abs.{_SIZES[size]}" for size in ("i", "ll")},
    **{f"{name}.{size}": f"{name}.b{_SIZES[size][1:]}" for name in ("clz", "popc") for size in ("i", "ll")},
    **{f"brev{bits}": f"brev.b{bits}" for bits in (32, 64)},
    **{f"idp4a.{a}.{b}": f"dp4a.{a}32.{b}32" for a in "su" for b in "su"},
    **{f"bmsk.{mode}": f"bmsk.{mode}.b32" for mode in _MODES},
    **{f"sext.{mode}": f"szext.{mode}.s32" for mode in _MODES},
    **{f"zext.{mode}": f"szext.{mode}.u32" for mode in _MODES},
    **{f"prmt.{mode}": f"prmt.b32.{mode}" for mode in ("f4e", "b4e")},
    **{f"isspacep.{space}": f"isspacep.{space}" for space in ("global", "shared", "const", "local")},
    "isspacep.shared.cluster": "isspacep.shared::cluster",
    "prmt": "prmt.b32",
    "fns": "fns.b32",
}


def _run(opcode: str, *operands: Term) -> Term:
    meaning = operation(opcode)
    if [operand.sort for operand in operands] != [type_.bits for type_ in meaning.operands]:
        raise TypeError(f"the operands do not suit {opcode}")
    return meaning.compute(*operands)


def _by_flag(flag: Term, if_set: str, if_clear: str, *operands: Term) -> Term:
    return t.ite(truth(flag), _run(if_set, *operands), _run(if_clear, *operands))


def _dot_2(types: str, a: Term, b: Term, is_high: Term, c: Term) -> Term:
    return _by_flag(is_high, f"dp2a.hi.{types}", f"dp2a.lo.{types}", a, b, c)


def _top_bit(sign: str, a: Term, is_shift: Term) -> Term:
    return _by_flag(is_shift, f"bfind.shiftamt.{sign}{a.sort}", f"bfind.{sign}{a.sort}", a)


def _rotate(name: str, a: Term, count: Term) -> Term:
    return semantics.intrinsic(name, [a, a, t.resize(count, a.sort)], a.sort).value


def _permute_word(mode: str, a: Term, selector: Term) -> Term:
    return _run(f"prmt.b32.{mode}", a, t.const(0, 32), selector)


# Those whose operands are not an opcode's, in order.
_COMPUTED: dict[str, Callable[..., Term]] = {
    "d2i.lo": lambda x: t.extract(x, 0, 32),
    "d2i.hi": lambda x: t.extract(x, 32, 32),
    "lohi.i2d": lambda low, high: t.concat(high, low),
    "swap.lo.hi.b64": lambda x: t.concat(*regroup([x], 32)),
    **dict.fromkeys([f"bitcast.{name}" for name in ("f2i", "i2f", "d2ll", "ll2d")], lambda x: x),
    **dict.fromkeys([f"move.{name}" for name in ("i16", "i32", "i64", "float", "double")], lambda x: x),
    **{f"idp2a.{a}.{b}": partial(_dot_2, f"{a}32.{b}32") for a in "su" for b in "su"},
    **{f"flo.{sign}.i{bits}": partial(_top_bit, sign) for sign in "su" for bits in (32, 64)},
    **{f"prmt.{mode}": partial(_permute_word, mode) for mode in ("rc8", "ecl", "ecr", "rc16")},
    **{f"rotate.b{bits}": partial(_rotate, "fshl") for bits in (32, 64)},
    "rotate.right.b64": partial(_rotate, "fshr"),
    "fshl.clamp.i32": lambda high, low, count: _run("shf.l.clamp.b32", low, high, count),
    "fshr.clamp.i32": lambda high, low, count: _run("shf.r.clamp.b32", low, high, count),
    "read.ptx.sreg.warpsize": lambda: t.const(32, 32),
}
_OTHER_NAMES = {"f2h.rn": "f2f16.rn", "f2h.rn.ftz": "f2f16.rn.ftz", "h2f": "f162f", "abs.bf16": "fabs.bf16"}
_OTHER_NAMES |= {"abs.bf16x2": "fabs.bf16x2"}


@cache
def intrinsic(name: str) -> TargetIntrinsic | None:
    """`name` is what follows `llvm.nvvm.`."""
    if opcode := _OPCODES.get(name):
        return TargetIntrinsic(lambda *operands: [_run(opcode, *operands)], poison=operation(opcode).unspecified)
    if compute := _COMPUTED.get(name):
        return TargetIntrinsic(lambda *operands: [compute(*operands)])
    return _float_intrinsic(_OTHER_NAMES.get(name, name))


def _float_intrinsic(name: str) -> TargetIntrinsic | None:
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
