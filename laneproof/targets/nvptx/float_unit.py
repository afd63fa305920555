"""What NVIDIA's float operations do to one lane under each modifier, after the PTX manual.

Opcodes and NVVM's intrinsics share this, and each says for itself which operand and lane goes where. A NaN result is
the term layer's canonical one, and the caller leaves its bits open.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats
from laneproof.support.softfloat import E8M0, F32, F64, FORMATS, Format, Rounding

TF32 = Format("tf32", 8, 10)
LANE_FORMATS = FORMATS | {"ue8m0": E8M0, "tf32": TF32}
ROUNDINGS = {
    "rn": Rounding.NEAREST_EVEN,
    "rna": Rounding.NEAREST_AWAY,
    "rz": Rounding.TOWARD_ZERO,
    "rm": Rounding.DOWN,
    "rp": Rounding.UP,
}
_ROUNDED: dict[str, Callable[..., Term]] = {
    "add": floats.add,
    "sub": floats.sub,
    "mul": floats.mul,
    "fma": floats.fma,
    "div": floats.div,
    "rcp": lambda format, x, rounding: floats.div(format, floats.number(format, 1), x, rounding),
    "sqrt": floats.sqrt,
    "integral": floats.integral,
}
_APPROXIMATIONS = {
    "fdiv": ("div.approx", "div.full"),
    "llvm.exp2": ("ex2.approx",),
    "llvm.log2": ("lg2.approx",),
    **{f"llvm.{name}": (f"{name}.approx",) for name in ("sqrt", "sin", "cos", "tanh")},
}


def lane_bits(format: Format) -> int:
    """A 6-bit lane has two zeros above it, and tf32 has 13 below."""
    return 1 << (format.bits - 1).bit_length()


def has_open_nan(format: Format) -> bool:
    """The formats that only `cvt` makes have one NaN, whose magnitude is all ones."""
    return format.bits in (16, 32, 64)


class FloatUnit(NamedTuple):
    rounding: Rounding = Rounding.NEAREST_EVEN
    ftz: bool = False
    sat: bool = False
    relu: bool = False
    satfinite: bool = False

    def flushed(self, format: Format, x: Term) -> Term:
        return floats.flushed(format, x) if self.ftz else x

    def _clamped(self, format: Format, x: Term) -> Term:
        zero, is_negative, is_nan = t.const(0, format.bits), floats.sign(format, x), floats.is_nan(format, x)
        if self.sat:
            one = floats.number(format, 1)
            return t.ite(t.or_(is_nan, is_negative), zero, t.ite(t.lt(one, x), one, x))
        if self.relu:  # the manual does not say whether -0 counts as negative
            is_kept = t.and_(floats.is_zero(format, x), t.eq(t.var(".relu keeps -0", 1), t.const(1, 1)))
            return t.ite(t.and_(is_negative, t.not_(is_nan), t.not_(is_kept)), zero, x)
        return x

    def arithmetic(self, name: str, format: Format, *operands: Term) -> Term:
        exact = _ROUNDED[name](format, *[self.flushed(format, x) for x in operands], self.rounding)
        return self._clamped(format, exact if name == "integral" else self.flushed(format, exact))

    def approximation(self, name: str, format: Format, *operands: Term) -> Term:
        """The manual bounds only the error, so this is an uninterpreted function."""
        label = f"{name}{'.ftz' if self.ftz else ''}.{format}"
        symbol = t.FunctionSymbol(label, (format.bits,) * len(operands), format.bits)
        nan = t.const(format.nan, format.bits)
        return t.apply(symbol, *[floats.with_nan(format, x, nan) for x in operands])

    def extremum(self, name: str, format: Format, *operands: Term, nan: bool, absolute: bool, xorsign: bool) -> Term:
        pick = floats.minimum if name == "min" else floats.maximum
        best, *others = (self.flushed(format, floats.absolute(format, x) if absolute else x) for x in operands)
        for other in others:
            best = pick(format, best, other, propagate_nan=nan)
        return floats.with_sign(format, best, t.ne(*[floats.sign(format, x) for x in operands])) if xorsign else best

    def _converted(self, format: Format, x: Term) -> Term:
        """In a conversion, .ftz is about the operands and results that are f32."""
        return self.flushed(format, x) if format == F32 else x

    def convert(self, source: Format, target: Format, lane: Term) -> Term:
        """From a lane to a lane, each with its padding."""
        x = self._converted(source, t.extract(lane, 0, source.bits))
        if target.is_scale:  # it has neither sign nor zero
            scale = floats.convert(source, target, floats.absolute(source, x), self.rounding, saturate=self.satfinite)
            return t.ite(floats.is_zero(source, x), t.const(0, target.bits), scale)
        value = floats.convert(source, target, x, self.rounding, saturate=self.satfinite)
        value = self._clamped(target, self._converted(target, value))
        if lane.sort > source.bits:
            is_padded = t.eq(lane, t.resize(x, lane.sort))
            value = t.ite(is_padded, value, t.var(f"{target} from {source} with its padding set", target.bits))
        if not has_open_nan(target):
            value = t.ite(floats.is_nan(source, x), t.const(target.sign_mask - 1, target.bits), value)
        return t.concat(value, t.const(0, 13)) if target == TF32 else t.resize(value, lane_bits(target))

    def from_integer(self, format: Format, x: Term, *, signed: bool) -> Term:
        return self._clamped(format, floats.from_integer(format, x, self.rounding, signed=signed))

    def to_integer(self, format: Format, x: Term, width: int, *, signed: bool) -> Term:
        value = floats.to_integer(format, self._converted(format, x), width, self.rounding, signed=signed)
        if format == F64 or width == 64:
            return t.ite(floats.is_nan(format, x), t.const(1 << width - 1, width), value)
        return value


def approximations(name: str, format: Format, operands: Sequence[Term], may_flush: bool) -> Iterator[Term]:
    """For an IR operation. Each but for `ex2` and `tanh` computes a 16-bit format in f32."""
    forms = [(form, operands) for form in _APPROXIMATIONS.get(name, ()) if format != F64]
    if name == "fdiv" and operands[0] is floats.number(format, 1) and format != F64:
        forms.append(("rcp.approx", operands[1:]))
    units = [FloatUnit(), FloatUnit(ftz=True)] if may_flush else [FloatUnit()]
    for form, arguments in forms:
        for unit in units:
            if format == F32 or name in ("llvm.exp2", "llvm.tanh"):
                yield unit.approximation(form, format, *arguments)
            if format != F32:
                wide = unit.approximation(form, F32, *[floats.convert(format, F32, x) for x in arguments])
                yield floats.convert(F32, format, wide)
