"""`laneproof audit globals`: constants of many widths, lane counts and nestings."""

from collections.abc import Iterator
from itertools import count, product
from typing import Any

from laneproof import POISON, UNDEF
from laneproof.extend import Sample, Suite, Symptom
from models.packing.defects import known_defect
from models.packing.layout import Array, Scalar, Struct, Type, Vector, members, store_size
from models.packing.notation import constant_text, type_text

WIDTHS = (1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 64)
COUNTS = (1, 2, 3, 4, 5, 8, 9, 16, 17, 33)
_GOLDEN = 0x9E3779B97F4A7C15  # its multiples have well-mixed top bits


def types() -> Iterator[Type]:
    for length, bits in product(COUNTS, WIDTHS):
        vector = Vector(length, bits)
        yield from (vector, Struct((vector, Scalar(8))), Array(2, vector))
        if length == 3:  # where the store size is most often less than the alloc size
            yield Struct((Scalar(8), vector, Array(4, Scalar(64))))
            yield Struct((Scalar(8), vector, Scalar(16)), packed=True)
            yield Array(2, Struct((vector, Scalar(8))))
    for bits in (*WIDTHS, 40, 128):
        yield from (Array(2, Scalar(bits)), Struct((Scalar(bits), Scalar(8))))


def filled(kind: Type, numbers: Iterator[int]) -> Any:
    """Lanes differ from their neighbours, so that a misplaced one shows, and only those of one bit are ever zero."""
    if isinstance(kind, Scalar):
        mixed = next(numbers) * _GOLDEN % (1 << 64)
        return mixed >> 63 if kind.bits == 1 else (mixed << kind.bits >> 64) or 1
    parts = [Scalar(kind.bits)] * kind.length if isinstance(kind, Vector) else members(kind)
    return [filled(part, numbers) for part in parts]


def constants(seed: int) -> Iterator[tuple[str, Type, Any]]:
    for kind in types():
        value = filled(kind, count(1 + 1000 * seed))
        yield type_text(kind), kind, value
        if isinstance(kind, Vector) and kind.length in (2, 4, 16) and kind.bits in (1, 2, 4, 8, 24):
            half = kind.length // 2
            for word, filler in (("zero", 0), ("undef", UNDEF), ("poison", POISON)):
                yield f"{type_text(kind)}, half {word}", kind, [filler] * half + value[half:-1] + [1]
            yield f"{type_text(kind)}, all ones", kind, [(1 << kind.bits) - 1] * kind.length


def samples(seed: int) -> Iterator[Sample]:
    for name, kind, value in sorted(constants(seed), key=lambda each: store_size(each[1])):
        yield Sample(name, f"@g = addrspace(1) constant {constant_text(kind, value)}\n", (kind, value))


def diagnose(symptom: Symptom) -> str | None:
    kind, value = symptom.sample.facts
    return known_defect(kind, value, symptom.llvm or 23)


suite = Suite("globals", "initializers of vectors and integers, alone and nested", samples, diagnose)
