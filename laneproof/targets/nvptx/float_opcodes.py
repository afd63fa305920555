"""The opcodes that compute with floats, in the notation of opcodes.py. float_unit.py has what each does to a lane.

A form lists more modifiers than each of its types may have. Its function gives None for a combination that ptxas
rejects, and tests/nvptx/test_float_opcodes.py holds those, and each `since`, to ptxas.
"""

from collections.abc import Callable
from functools import partial

from laneproof.ir.lanes import regroup
from laneproof.ir.semantics import BINARY, bit
from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats
from laneproof.support.softfloat import BF16, F16, F32, F64, Format
from laneproof.targets.nvptx.float_unit import LANE_FORMATS, ROUNDINGS, TF32, FloatUnit
from laneproof.targets.nvptx.forms import PRED, Latitude, Opcode, OpcodeTable, PtxType

TABLE = OpcodeTable()
_define = TABLE.define

_SCALARS = "f16 bf16 f32 f64"
_HALVES = "f16 f16x2 bf16 bf16x2"
_FLOATS = f"{_HALVES} f32 f64"
_INTEGERS = "s8 s16 s32 s64 u8 u16 u32 u64"
_ROUNDINGS, _TO_WHOLE = "rn rz rm rp", "rni rzi rmi rpi"
_SINGLE = PtxType("f32")


def _format(type_: PtxType) -> Format:
    return LANE_FORMATS[type_.lane]


def _unit(rounding: str | None = None, **modifiers: bool) -> FloatUnit:
    return FloatUnit(ROUNDINGS[(rounding or "rn").removesuffix("i")], **modifiers)


def _since(type_: PtxType, bf16: int = 80) -> int:
    return {"f16": 53, "f16x2": 53, "bf16": bf16, "bf16x2": bf16, "f32x2": 100}.get(str(type_), 0)


def _cannot_flush(type_: PtxType) -> bool:
    return _format(type_) in (BF16, F64)


def _lanewise(type_: PtxType, count: int, operator: Callable[..., Term], since: int) -> Opcode:
    """The operator takes the format, and then a lane of each operand."""
    compute = type_.lanewise(partial(operator, _format(type_)))
    return Opcode(type_, (type_,) * count, compute, since, latitude=Latitude.NAN)


@_define("name{.rnd}{.ftz}{.sat}.type_", name="add sub mul", rnd=_ROUNDINGS, type_=f"{_FLOATS} f32x2")
def _arithmetic(name: str, rnd: str | None, ftz: bool, sat: bool, type_: PtxType) -> Opcode | None:
    if (ftz or sat) and _cannot_flush(type_):
        return None
    if (sat and type_ == PtxType("f32", 2)) or (type_.lane_bits == 16 and rnd not in (None, "rn")):
        return None
    unit, format = _unit(rnd, ftz=ftz, sat=sat), _format(type_)
    opcode = _lanewise(type_, 2, partial(unit.arithmetic, name), _since(type_, bf16=90))
    if rnd or (sat and name == "mul"):
        return opcode
    return opcode._replace(contractible=name, fused=partial(unit.arithmetic, "fma", format))


@_define("fma{.rnd}{.ftz}{.sat}{.relu}.type_", rnd=_ROUNDINGS, type_=f"{_FLOATS} f32x2")
@_define("mad{.rnd}{.ftz}{.sat}.type_", rnd=_ROUNDINGS, type_="f32 f64")
def _multiply_add(rnd: str | None, ftz: bool, sat: bool, type_: PtxType, relu: bool = False) -> Opcode | None:
    if not rnd or ((ftz or sat) and _cannot_flush(type_)) or (relu and (sat or type_.lane_bits > 16)):
        return None
    if (sat and type_ == PtxType("f32", 2)) or (_format(type_) == F16 and rnd != "rn"):
        return None
    unit = _unit(rnd, ftz=ftz, sat=sat, relu=relu)
    return _lanewise(type_, 3, partial(unit.arithmetic, "fma"), 80 if relu else _since(type_))


@_define("name{.rnd}{.sat}.f32.narrow", name="add sub fma", rnd=_ROUNDINGS, narrow="f16 bf16")
def _mixed_precision(name: str, rnd: str | None, sat: bool, narrow: PtxType) -> Opcode | None:
    if name == "fma" and not rnd:
        return None
    unit = _unit(rnd, sat=sat)

    def compute(*operands: Term) -> Term:
        widened = [floats.convert(_format(narrow), F32, x) for x in operands[:-1]]
        return unit.arithmetic(name, F32, *widened, operands[-1])

    operands = (narrow, narrow, _SINGLE) if name == "fma" else (narrow, _SINGLE)
    return Opcode(_SINGLE, operands, compute, 100, latitude=Latitude.NAN)


@_define("name{.rnd}{.ftz}.type_", name="div rcp sqrt", rnd=_ROUNDINGS, type_="f32 f64")
def _rounded(name: str, rnd: str | None, ftz: bool, type_: PtxType) -> Opcode | None:
    if not rnd or (ftz and _cannot_flush(type_) and name != "rcp"):
        return None
    return _lanewise(type_, 2 if name == "div" else 1, partial(_unit(rnd, ftz=ftz).arithmetic, name), 0)


@_define("name.how{.ftz}.type_", name="div", how="approx full", type_="f32")
@_define("name.how{.ftz}.type_", name="rcp rsqrt sqrt sin cos lg2", how="approx", type_="f32 f64")
@_define("name.how{.ftz}.type_", name="ex2 tanh", how="approx", type_=f"{_HALVES} f32")
def _approximate(name: str, how: str, ftz: bool, type_: PtxType) -> Opcode | None:
    format = _format(type_)
    if format == F64 and name not in ("rcp", "rsqrt"):
        return None
    if (name, format) in (("rcp", F64), ("ex2", BF16)):
        if not ftz:
            return None
    elif ftz and (name == "tanh" or format == F16):
        return None
    since = max(_since(type_, bf16=90), 75 if name == "tanh" or format == F16 else 0)
    return _lanewise(type_, 2 if name == "div" else 1, partial(_unit(ftz=ftz).approximation, f"{name}.{how}"), since)


@_define("name{.ftz}.type_", name="neg abs", type_=_FLOATS)
def _sign(name: str, ftz: bool, type_: PtxType) -> Opcode | None:
    if ftz and _cannot_flush(type_):
        return None
    unit, operator = _unit(ftz=ftz), floats.neg if name == "neg" else floats.absolute
    opcode = _lanewise(type_, 1, lambda format, x: operator(format, unit.flushed(format, x)), _since(type_))
    return opcode._replace(latitude=Latitude.NAN_OF_SIGN)


@_define("copysign.type_", type_="f32 f64")
def _copy_sign(type_: PtxType) -> Opcode:
    return Opcode(type_, (type_, type_), lambda sign, size: floats.copy_sign(_format(type_), size, sign))


@_define("name{.ftz}{.NaN}{.xorsign}{.abs}.type_", name="min max", type_=_FLOATS)
def _extremum(name: str, ftz: bool, type_: PtxType, **words: bool) -> Opcode | None:
    nan, xorsign, absolute = words["NaN"], words["xorsign"], words["abs"]
    if (ftz and _cannot_flush(type_)) or (_format(type_) == F64 and any(words.values())) or (xorsign and not absolute):
        return None
    pick = partial(_unit(ftz=ftz).extremum, name, nan=nan, absolute=absolute, xorsign=xorsign)
    of_three = _lanewise(type_, 3, pick, 100) if type_ == _SINGLE and not xorsign else None
    if absolute and not xorsign:
        return of_three
    since = 80 if nan or type_.lane_bits == 16 else 0
    return _lanewise(type_, 2, pick, 86 if xorsign else since)._replace(longer=of_three)


_CLASSES: dict[str, Callable[[Format, Term], Term]] = {
    "finite": floats.is_finite,
    "infinite": floats.is_infinite,
    "number": lambda format, x: t.not_(floats.is_nan(format, x)),
    "notanumber": floats.is_nan,
    "normal": lambda format, x: t.or_(floats.is_normal(format, x), floats.is_zero(format, x)),
    "subnormal": floats.is_subnormal,
}


@_define("testp.class_.type_", class_=" ".join(_CLASSES), type_="f32 f64")
def _classify(class_: str, type_: PtxType) -> Opcode:
    return Opcode(PRED, (type_,), lambda x: bit(_CLASSES[class_](_format(type_), x)))


_ORDERED: dict[str, Callable[[Format, Term, Term], Term]] = {
    "eq": floats.equal,
    "ne": lambda format, a, b: t.and_(t.not_(floats.unordered(format, a, b)), t.not_(floats.equal(format, a, b))),
    "lt": floats.less,
    "le": floats.less_or_equal,
    "gt": lambda format, a, b: floats.less(format, b, a),
    "ge": lambda format, a, b: floats.less_or_equal(format, b, a),
}
_RELATIONS = " ".join([*_ORDERED, *[f"{name}u" for name in _ORDERED], "num", "nan"])
_SET = "set.relation{.joined}{.ftz}.to.type_"


def _holds(relation: str, format: Format, a: Term, b: Term) -> Term:
    unordered = floats.unordered(format, a, b)
    if relation in ("num", "nan"):
        return unordered if relation == "nan" else t.not_(unordered)
    holds = _ORDERED[relation[:2]](format, a, b)
    return t.or_(unordered, holds) if relation.endswith("u") else holds


@_define("setp.relation{.joined}{.ftz}.type_", relation=_RELATIONS, joined="and or xor", type_=_FLOATS)
def _compare(relation: str, joined: str | None, ftz: bool, type_: PtxType) -> Opcode | None:
    if ftz and _cannot_flush(type_):
        return None
    format, unit = _format(type_), _unit(ftz=ftz)

    def compute(a: Term, b: Term, *other: Term) -> Term:
        def lane(*operands: Term) -> Term:
            holds = bit(_holds(relation, format, *[unit.flushed(format, x) for x in operands]))
            return BINARY[joined](holds, *other) if joined else holds

        return type_.lanewise(lane)(a, b)

    operands = (type_, type_, PRED) if joined else (type_, type_)
    return Opcode(PtxType("pred", type_.lanes), operands, compute, _since(type_, bf16=90))


@_define(_SET, relation=_RELATIONS, joined="and or xor", to="u32 s32", type_=_FLOATS)
@_define(_SET, relation=_RELATIONS, joined="and or xor", to="u16 s16", type_="f16 bf16")
@_define(_SET, relation=_RELATIONS, joined="and or xor", to="f16 bf16 f32", type_="f32 f64")
@_define(_SET, relation=_RELATIONS, joined="and or xor", to="f16 bf16", type_="f16")
@_define(_SET, relation=_RELATIONS, joined="and or xor", to="bf16", type_="bf16")
@_define(_SET, relation=_RELATIONS, joined="and or xor", to="f16x2", type_="f16x2")
@_define(_SET, relation=_RELATIONS, joined="and or xor", to="bf16x2", type_="bf16x2")
def _set(relation: str, joined: str | None, ftz: bool, to: PtxType, type_: PtxType) -> Opcode | None:
    test = _compare(relation, joined, ftz, type_)
    if test is None or (ftz and to.lane == "bf16"):
        return None
    width = to.bits // type_.lanes
    true = floats.number(_format(to), 1) if to.kind == "f" else t.const(-1, width)

    def compute(*operands: Term) -> Term:
        flags = reversed(regroup([test.compute(*operands)], 1))
        return t.concat(*[t.ite(t.eq(flag, t.const(1, 1)), true, t.const(0, width)) for flag in flags])

    return Opcode(to, test.operands, compute, max(test.since, _since(to, bf16=90)))


_CONVERT = "cvt{.rnd}{.ftz}{.sat}.to.source"


@_define(_CONVERT, rnd=f"{_ROUNDINGS} {_TO_WHOLE}", to=_SCALARS, source=f"{_SCALARS} {_INTEGERS}")
@_define(_CONVERT, rnd=f"{_ROUNDINGS} {_TO_WHOLE}", to=_INTEGERS, source=_SCALARS)
def _convert(rnd: str | None, ftz: bool, sat: bool, to: PtxType, source: PtxType) -> Opcode | None:
    unit, has_bf16 = _unit(rnd, ftz=ftz, sat=sat), "bf16" in (to.lane, source.lane)
    if (ftz and _SINGLE not in (to, source)) or (sat and has_bf16):
        return None
    allowed: list[str | None] = [*_ROUNDINGS.split()]
    compute: Callable[[Term], Term]
    if to.kind != "f":
        allowed = [*_TO_WHOLE.split()]
        compute = partial(unit.to_integer, _format(source), width=to.bits, signed=to.is_signed)
    elif source.kind != "f":
        compute = partial(unit.from_integer, _format(to), signed=source.is_signed)
    elif to == source and rnd:
        allowed = [*_TO_WHOLE.split()]
        compute = partial(unit.arithmetic, "integral", _format(to))
    else:
        compute = partial(unit.convert, _format(source), _format(to))
        if to.bits >= source.bits:
            allowed = [None, *allowed] if has_bf16 else [None]
    if rnd not in allowed:
        return None
    is_early = source == _SINGLE or (to == _SINGLE and not ftz)
    since = (80 if is_early else 90) if has_bf16 else 0
    latitude = Latitude.NAN if to.kind == source.kind == "f" else None
    return Opcode(to, (source,), compute, since, allows_wider=not has_bf16, latitude=latitude)


_PACK = "cvt{.rnd}{.relu}{.satfinite}.to.source"
_SMALL = "e4m3x2 e5m2x2 e3m2x2 e2m3x2 e2m1x2"


@_define(_PACK, rnd="rn rz", to=_HALVES, source="f32")
@_define(_PACK, rnd="rn rz rna", to="tf32", source="f32")
@_define(_PACK, rnd="rn", to=_SMALL, source="f32 f16x2 bf16x2")
@_define(_PACK, rnd="rn", to="f16x2 bf16x2", source=_SMALL)
@_define(_PACK, rnd="rz rp", to="ue8m0x2", source="f32 bf16x2")
@_define(_PACK, rnd="rn", to="bf16x2", source="ue8m0x2")
def _convert_lanes(rnd: str | None, relu: bool, satfinite: bool, to: PtxType, source: PtxType) -> Opcode | None:
    old, new = _format(source), _format(to)
    if not rnd or (relu and (rnd == "rna" or old.is_scale or new.is_scale)):
        return None
    if satfinite and source.lane_bits <= 8 and (new == F16 or old.is_scale):
        return None
    if not satfinite and str(to) in _SMALL.split():
        return None
    convert = partial(_unit(rnd, relu=relu, satfinite=satfinite).convert, old, new)

    def compute(*operands: Term) -> Term:
        """Of two operands, the first goes to the upper lane."""
        return t.concat(*map(source.lanewise(convert), operands))

    narrowest = min(old, new, key=lambda format: format.bits)
    is_specific = narrowest.bits < 8 or narrowest.is_scale or (narrowest.bits == 8 and BF16 in (old, new))
    if is_specific:
        since = 100
    elif new == TF32 and rnd != "rna":
        since = 100 if satfinite else 90
    elif narrowest.bits == 8:
        since = 89
    else:
        since = 0 if str(to) == "f16" and not relu else 80
    operands = (source,) * (to.lanes // source.lanes)
    return Opcode(to, operands, compute, since, is_specific=is_specific, latitude=Latitude.NAN)
