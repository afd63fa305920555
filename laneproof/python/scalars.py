"""The types of scalar that may be symbolic, as parameters, as lanes and as a table's cells.

A new kind of scalar is a class here, named in `scalar_type`, and its operators, as in `numbers.py` and `floats.py`.
"""

from dataclasses import dataclass
from functools import cache

from laneproof.lang.floats import F64, Float
from laneproof.lang.words import Word
from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats

Scalar = int | Word | Float | float


@dataclass(frozen=True)
class ScalarType:
    """How the values of a Python class are terms, and JSON. This one is for `int`."""

    kind: type
    sort: int = t.INT
    signed: bool = False
    """Whether its bits are in two's complement."""

    def constant(self, value: Scalar) -> Term:
        return t.const(int(value), self.sort)

    def decode(self, raw: int) -> Scalar:
        """The value of a constant, or of a term in a model."""
        value: Scalar = self.kind(raw)
        return value

    def holds_width(self, bits: int) -> bool:
        """Whether a lane of this type may be narrowed to so many bits."""
        return True

    def from_bits(self, narrow: Term) -> Term:
        return t.to_int(narrow)

    def size(self, term: Term) -> Term:
        """An unsigned key that is least for the simplest values."""
        return t.distance_from_zero(term) if self.signed or term.sort == t.INT else term

    def to_json(self, value: Scalar) -> object:
        return int(value)

    def from_json(self, data: object, bits: int | None) -> Scalar | None:
        """None if the data is no value of this type, or of a lane of so many bits."""
        if type(data) is not int or self.decode(data) != data:
            return None
        least = -(1 << (bits - 1)) if bits and self.signed else 0
        return self.decode(data) if bits is None or least <= data < least + (1 << bits) else None


class _BoolType(ScalarType):
    def size(self, term: Term) -> Term:
        return t.ite(term, t.const(1, 1), t.const(0, 1))

    def to_json(self, value: Scalar) -> object:
        return value

    def from_json(self, data: object, bits: int | None) -> Scalar | None:
        return data if isinstance(data, bool) else None


class _WordType(ScalarType):
    def holds_width(self, bits: int) -> bool:
        return bits <= self.sort

    def from_bits(self, narrow: Term) -> Term:
        return t.resize(narrow, self.sort, signed=self.signed)


class _FloatType(ScalarType):
    kind: type[Float]

    def constant(self, value: Scalar) -> Term:
        return t.const(int(self.kind(value).bits), self.sort)

    def decode(self, raw: int) -> Scalar:
        return self.kind.from_bits(raw)

    def holds_width(self, bits: int) -> bool:
        return bits == self.sort

    def from_bits(self, narrow: Term) -> Term:
        return narrow

    def size(self, term: Term) -> Term:
        return t.concat(*floats.simplicity(self.kind.format, term))

    def to_json(self, value: Scalar) -> object:
        return self.kind.format.to_json(self.constant(value).data)

    def from_json(self, data: object, bits: int | None) -> Scalar | None:
        raw = data.get("bits") if isinstance(data, dict) and data.get("type") == self.kind.format.name else None
        return self.decode(raw) if type(raw) is int and 0 <= raw < 1 << self.sort else None


class _PythonFloatType(_FloatType):
    def decode(self, raw: int) -> Scalar:
        return float(super().decode(raw))


@cache
def scalar_type(kind: type) -> ScalarType | None:
    """None for any other class, such as a subclass of `int`."""
    if issubclass(kind, Word):
        return _WordType(kind, kind.bits, kind.signed)
    if issubclass(kind, Float):
        return _FloatType(kind, kind.format.bits)
    if kind is bool:
        return _BoolType(kind, t.BOOL)
    return ScalarType(kind) if kind is int else None


@cache
def encoding(kind: type) -> ScalarType:
    """That of a class of numbers. A subclass of `int` has that of `int`."""
    if kind is float:  # which may be a symbolic result, but is no type of a parameter
        return _PythonFloatType(F64, F64.format.bits)
    return scalar_type(kind) or ScalarType(int)
