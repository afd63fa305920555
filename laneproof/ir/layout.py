"""Sizes, alignments and field offsets under a `target datalayout`."""

import re

from laneproof.ir.types import ArrayType, FloatType, IntType, PointerType, StructType, Type, VectorType
from laneproof.support.errors import InputError, Unsupported

_DEFAULTS = "p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32:64-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128-a:0:64"
_SIZED = re.compile(r"([pifva])[ue]*(\d{0,8})(?:\(\w+\))?((?::\d{1,8})+)")


def align_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


class DataLayout:
    """Sizes are in bytes unless their name says bits. A type with no size is `Unsupported`."""

    def __init__(self, text: str = "") -> None:
        self.text = text
        self.big_endian = "E" in text.split("-")
        self._element_aligned = "ve" in text.split("-")
        self._rules: dict[tuple[str, int], list[int]] = {}
        self._structs: dict[StructType, tuple[tuple[int, ...], int, int]] = {}
        for part in f"{_DEFAULTS}-{text}".split("-"):
            found = _SIZED.fullmatch(part)
            if found and (found[1] != "p" or found[3].count(":") > 1):
                self._rules[found[1], int(found[2] or 0)] = [int(number) for number in found[3][1:].split(":")]
            elif part.startswith(("p", "i", "f", "v")) and part != "ve":
                raise InputError(f"cannot read {part!r} in the data layout")

    def pointer_bits(self, address_space: int = 0) -> int:
        return self._pointer(address_space)[0]

    def index_bits(self, address_space: int = 0) -> int:
        """The width in which `getelementptr` computes."""
        rule = self._pointer(address_space)
        return rule[3] if len(rule) > 3 else rule[0]

    def bits(self, type_: Type) -> int:
        """The size with no rounding: 12 for <3 x i4>."""
        if isinstance(type_, IntType | FloatType):
            return type_.bits
        if isinstance(type_, PointerType):
            return self.pointer_bits(type_.address_space)
        if isinstance(type_, VectorType):
            return type_.count * self.bits(type_.element)
        if isinstance(type_, ArrayType):
            return 8 * type_.count * self.alloc_size(type_.element)
        if isinstance(type_, StructType):
            return 8 * self._struct(type_)[1]
        raise Unsupported(f"the type {type_} has no fixed size")

    def store_size(self, type_: Type) -> int:
        return (self.bits(type_) + 7) // 8

    def alloc_size(self, type_: Type) -> int:
        """The distance between neighbours in an array."""
        return align_up(self.store_size(type_), self.alignment(type_))

    def alignment(self, type_: Type, *, preferred: bool = False) -> int:
        """The ABI alignment, or the one that a variable gets if it states none."""

        def of(rule: list[int]) -> int:
            return max(1, rule[preferred and len(rule) > 1] // 8)

        if isinstance(type_, ArrayType):
            return self.alignment(type_.element, preferred=preferred)
        if isinstance(type_, StructType):
            return 1 if type_.packed and not preferred else max(self._struct(type_)[2], of(self._rules["a", 0]))
        if isinstance(type_, PointerType):
            return of(self._pointer(type_.address_space)[1:])
        if isinstance(type_, IntType):
            widths = sorted(bits for kind, bits in self._rules if kind == "i")
            return of(self._rules["i", next((bits for bits in widths if bits >= type_.bits), widths[-1])])
        if rule := self._rules.get(("f" if isinstance(type_, FloatType) else "v", self.bits(type_))):
            return of(rule)
        if isinstance(type_, VectorType) and self._element_aligned:
            return self.alignment(type_.element, preferred=preferred)
        return 1 << (self.store_size(type_) - 1).bit_length()

    def offsets(self, struct: StructType) -> tuple[int, ...]:
        return self._struct(struct)[0]

    def _pointer(self, address_space: int) -> list[int]:
        return self._rules.get(("p", address_space), self._rules["p", 0])

    def _struct(self, struct: StructType) -> tuple[tuple[int, ...], int, int]:
        if struct not in self._structs:
            offsets, size, strictest = [], 0, 1
            for field in struct.fields:
                alignment = 1 if struct.packed else self.alignment(field)
                offsets.append(align_up(size, alignment))
                size, strictest = offsets[-1] + self.alloc_size(field), max(strictest, alignment)
            self._structs[struct] = tuple(offsets), align_up(size, strictest), strictest
        return self._structs[struct]
