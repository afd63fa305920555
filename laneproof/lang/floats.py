"""Floats of a fixed format, with IEEE 754's arithmetic and no promotion."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Self, SupportsIndex

from laneproof.lang.words import U8, U16, U32, U64, Fractional, Word
from laneproof.support import softfloat
from laneproof.support.softfloat import Format, Rounding


def keeps_payload(source: Format, target: Format) -> bool:
    """Whether a converted NaN keeps the top of its fraction, as in NumPy and ml_dtypes. It always keeps its sign."""
    return source.bits >= 16 and target in (softfloat.F16, softfloat.F32, softfloat.F64)


class Float(Fractional):
    """Every result is rounded once, to nearest even. A Python number is rounded to the type for arithmetic only."""

    __slots__ = ("_bits",)
    _bits: int

    format: ClassVar[Format]
    word: ClassVar[type[Word]]
    working: ClassVar[type[Float]]
    """The type that does its arithmetic. One with no infinity borrows a wider one's, and converts the result."""

    def __init_subclass__(cls, *, format: Format, working: type[Float] | None = None) -> None:
        cls.format, cls.working = format, working or cls
        cls.word = next(word for word in (U8, U16, U32, U64) if word.bits >= format.bits)

    def __new__(cls, value: Float | float | SupportsIndex = 0, *, saturate: bool = False) -> Self:
        target, payload = cls.format, 0
        if isinstance(value, Float):
            source = value.format
            if source == target and not saturate:
                return cls.from_bits(value._bits)
            if value.is_nan and keeps_payload(source, target):
                payload = value._bits % (1 << source.fraction_bits) << target.fraction_bits >> source.fraction_bits
        number = float(value) if isinstance(value, Float | float) else operator.index(value)
        bits = target.nearest(number, saturate=bool(saturate))
        if number != number or target.is_nan(bits):
            # In a format with no NaN, `nan` is -0, so that this gives the zero of the other sign.
            is_negative = number < 0 if isinstance(number, int) else math.copysign(1, number) < 0
            bits = (target.infinity | payload if payload else bits) ^ (target.sign_mask if is_negative else 0)
        return cls.from_bits(bits)

    @classmethod
    def from_bits(cls, bits: SupportsIndex) -> Self:
        """The value that the low bits of a number encode."""
        bits = operator.index(bits) % (1 << cls.format.bits)
        made: Self = (_the_nan if cls.format.is_nan(bits) else _make)(cls, bits)
        return made

    @property
    def bits(self) -> Any:
        """A word of the narrowest unsigned type that fits."""
        return self.word(self._bits)

    @property
    def is_nan(self) -> bool:
        return self.format.is_nan(self._bits)

    def __float__(self) -> float:
        return math.copysign(self.format.value(self._bits), -1 if self._bits & self.format.sign_mask else 1)

    def __int__(self) -> int:
        return int(float(self))

    __trunc__ = __int__

    def __round__(self) -> int:
        return round(float(self))

    def __bool__(self) -> bool:
        return float(self) != 0

    def __hash__(self) -> int:
        return hash(self._bits if self.is_nan else float(self))

    def __reduce__(self) -> tuple[Callable[[int], Self], tuple[int]]:
        return self.from_bits, (self._bits,)

    def __repr__(self) -> str:
        return type(self).__name__ + (f"({self})" if math.isfinite(self) else f".from_bits({self._bits:#x})")

    def __str__(self) -> str:
        return self.format.text(self._bits)

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)

    def _accepts(self, other: object) -> bool:
        if type(other) is not type(self) and isinstance(other, Float | Word):
            raise TypeError(f"{type(self).__name__} and {type(other).__name__} do not mix: convert one of them")
        return isinstance(other, Float | int | float)

    def _compare(self, holds: Callable[[float, float], bool], other: Any) -> bool:
        if not self._accepts(other):
            return NotImplemented  # type: ignore[no-any-return]
        return holds(float(self), operator.index(other) if isinstance(other, int) else float(other))

    def _compute(self, name: str, a: Any, b: Any) -> Self:
        if not (self._accepts(a) and self._accepts(b)):
            return NotImplemented  # type: ignore[no-any-return]
        kind, working = type(self), self.working
        x, y = (working(kind(operand))._bits for operand in (a, b))
        if name == "sub":
            name, y = "add", y ^ working.format.sign_mask
        return kind(working.from_bits(softfloat.arithmetic(name, working.format, Rounding.NEAREST_EVEN, x, y)))

    def __eq__(self, other: object) -> bool:
        return self._compare(operator.eq, other)

    def __lt__(self, other: Self | float) -> bool:
        return self._compare(operator.lt, other)

    def __le__(self, other: Self | float) -> bool:
        return self._compare(operator.le, other)

    def __gt__(self, other: Self | float) -> bool:
        return self._compare(operator.gt, other)

    def __ge__(self, other: Self | float) -> bool:
        return self._compare(operator.ge, other)

    def __add__(self, other: Self | float) -> Self:
        return self._compute("add", self, other)

    def __sub__(self, other: Self | float) -> Self:
        return self._compute("sub", self, other)

    def __mul__(self, other: Self | float) -> Self:
        return self._compute("mul", self, other)

    def __truediv__(self, other: Self | float) -> Self:
        return self._compute("div", self, other)

    def __radd__(self, other: float) -> Self:
        return self._compute("add", other, self)

    def __rsub__(self, other: float) -> Self:
        return self._compute("sub", other, self)

    def __rmul__(self, other: float) -> Self:
        return self._compute("mul", other, self)

    def __rtruediv__(self, other: float) -> Self:
        return self._compute("div", other, self)

    def __neg__(self) -> Self:
        return self.from_bits(self.format.nan if self.format.is_scale else self._bits ^ self.format.sign_mask)

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> Self:
        return self.from_bits(self._bits & ~self.format.sign_mask)


def _make(kind: type[Float], bits: int) -> Any:
    made = object.__new__(kind)
    made._bits = bits
    return made


# Containers take an object to equal itself. With one object for each NaN, that depends on its bits alone.
_the_nan: Callable[..., Any] = cache(_make)


class F16(Float, format=softfloat.F16):
    __slots__ = ()


class BF16(Float, format=softfloat.BF16):
    __slots__ = ()


class F32(Float, format=softfloat.F32):
    __slots__ = ()


class F64(Float, format=softfloat.F64):
    __slots__ = ()


class E5M2(Float, format=softfloat.E5M2):
    __slots__ = ()


class E4M3(Float, format=softfloat.E4M3, working=F16):
    __slots__ = ()


class E3M2(Float, format=softfloat.E3M2, working=F16):
    __slots__ = ()


class E2M3(Float, format=softfloat.E2M3, working=F16):
    __slots__ = ()


class E2M1(Float, format=softfloat.E2M1, working=F16):
    __slots__ = ()


class E8M0(Float, format=softfloat.E8M0, working=F32):
    __slots__ = ()
