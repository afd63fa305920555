"""Machine words with C's arithmetic, but no promotion."""

from __future__ import annotations

import operator
from typing import Any, ClassVar, Self, SupportsIndex


class Fractional:
    """A number that a word takes by truncation, if it fits: the base of `floats.Float`."""

    __slots__ = ()

    def __int__(self) -> int:
        raise NotImplementedError


class Word:
    """Unsigned words wrap. Signed overflow, division by zero and an over-wide shift raise."""

    __slots__ = ("_value",)

    bits: ClassVar[int]
    signed: ClassVar[bool]
    least: ClassVar[int]
    most: ClassVar[int]

    def __init_subclass__(cls, *, bits: int, signed: bool) -> None:
        cls.bits, cls.signed = bits, signed
        cls.least = -(1 << (bits - 1)) if signed else 0
        cls.most = cls.least + (1 << bits) - 1

    def __init__(self, value: SupportsIndex | Fractional = 0) -> None:
        if isinstance(value, Fractional):
            value = self._operand(int(value))
        self._value = (_number(value) - self.least) % (1 << self.bits) + self.least

    def __index__(self) -> int:
        return self._value

    def __bool__(self) -> bool:
        return self._value != 0

    def __hash__(self) -> int:
        return hash(self._value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._value})"

    def __str__(self) -> str:
        return str(self._value)

    def __format__(self, spec: str) -> str:
        return format(self._value, spec)

    def _comparable(self, other: object) -> int:
        if isinstance(other, int) or type(other) is type(self):
            return _number(other)
        if isinstance(other, Word):
            raise TypeError(f"{type(self).__name__} and {type(other).__name__} do not mix: convert one of them")
        raise TypeError(f"arithmetic on {other!r}")

    def _operand(self, other: object, *, mask: bool = False) -> int:
        value = self._comparable(other)
        if not (self.least <= value <= self.most or (mask and self.least <= ~value <= self.most)):
            raise OverflowError(f"{value} does not fit in {type(self).__name__}")
        return value

    def _result(self, value: int) -> Self:
        if self.signed and not self.least <= value <= self.most:
            raise OverflowError(f"signed overflow: {value} does not fit in {type(self).__name__}")
        return type(self)(value)

    def _count(self, count: SupportsIndex) -> int:
        if not 0 <= (places := _number(count)) < self.bits:
            raise OverflowError(f"shift of {type(self).__name__} by {places}")
        return places

    def _like(self, other: int) -> Self:
        return type(self)(self._operand(other))

    def __eq__(self, other: object) -> bool:
        return self._value == self._comparable(other) if isinstance(other, int | Word) else NotImplemented

    def __lt__(self, other: Self | int) -> bool:
        return self._value < self._comparable(other)

    def __le__(self, other: Self | int) -> bool:
        return self._value <= self._comparable(other)

    def __gt__(self, other: Self | int) -> bool:
        return self._value > self._comparable(other)

    def __ge__(self, other: Self | int) -> bool:
        return self._value >= self._comparable(other)

    def __add__(self, other: Self | int) -> Self:
        return self._result(self._value + self._operand(other))

    def __sub__(self, other: Self | int) -> Self:
        return self._result(self._value - self._operand(other))

    def __mul__(self, other: Self | int) -> Self:
        if isinstance(other, list | tuple | str | bytes):
            return NotImplemented  # so that Python repeats it
        return self._result(self._value * self._operand(other))

    def __divmod__(self, other: Self | int) -> tuple[Self, Self]:
        divisor = self._operand(other)
        if divisor == 0:
            raise ZeroDivisionError("division by zero")
        quotient = abs(self._value) // abs(divisor) * (1 if (self._value < 0) == (divisor < 0) else -1)
        return self._result(quotient), type(self)(self._value - quotient * divisor)

    def __floordiv__(self, other: Self | int) -> Self:
        return self.__divmod__(other)[0]

    def __mod__(self, other: Self | int) -> Self:
        return self.__divmod__(other)[1]

    def __and__(self, other: Self | int) -> Self:
        return type(self)(self._value & self._operand(other, mask=True))

    def __or__(self, other: Self | int) -> Self:
        return type(self)(self._value | self._operand(other, mask=True))

    def __xor__(self, other: Self | int) -> Self:
        return type(self)(self._value ^ self._operand(other, mask=True))

    def __lshift__(self, count: SupportsIndex) -> Self:
        return self._result(self._value << self._count(count))

    def __rshift__(self, count: SupportsIndex) -> Self:
        return type(self)(self._value >> self._count(count))

    def __radd__(self, other: int) -> Self:
        return self + other

    def __rsub__(self, other: int) -> Self:
        return self._like(other) - self

    __rmul__ = __mul__

    def __rdivmod__(self, other: int) -> tuple[Self, Self]:
        return self._like(other).__divmod__(self)

    def __rfloordiv__(self, other: int) -> Self:
        return self._like(other) // self

    def __rmod__(self, other: int) -> Self:
        return self._like(other) % self

    def __rand__(self, other: int) -> Self:
        return self & other

    def __ror__(self, other: int) -> Self:
        return self | other

    def __rxor__(self, other: int) -> Self:
        return self ^ other

    def __rlshift__(self, other: int) -> Self:
        return self._like(other) << self

    def __rrshift__(self, other: int) -> Self:
        return self._like(other) >> self

    def __neg__(self) -> Self:
        return self._result(-self._value)

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> Self:
        return self._result(abs(self._value))

    def __invert__(self) -> Self:
        return type(self)(~self._value)


def _number(value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"arithmetic on {value!r}") from None


class U8(Word, bits=8, signed=False):
    __slots__ = ()


class U16(Word, bits=16, signed=False):
    __slots__ = ()


class U32(Word, bits=32, signed=False):
    __slots__ = ()


class U64(Word, bits=64, signed=False):
    __slots__ = ()


class I8(Word, bits=8, signed=True):
    __slots__ = ()


class I16(Word, bits=16, signed=True):
    __slots__ = ()


class I32(Word, bits=32, signed=True):
    __slots__ = ()


class I64(Word, bits=64, signed=True):
    __slots__ = ()
