"""The one conversion from an IR global to the bytes that it must have."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from laneproof.ir import values
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Global
from laneproof.ir.types import ArrayType, StructType, Type, VectorType
from laneproof.ir.values import Value
from laneproof.lang.lanes import POISON, UNDEF, Lanes
from laneproof.support import behaviours
from laneproof.support.errors import InputError, Unsupported
from laneproof.targets.nvptx.addresses import addresses_in, holds_address
from laneproof.targets.nvptx.extension import Reviewer

LARGEST_INITIALIZER = 1 << 20
LARGEST_MEMBER = 1 << 16  # the specification takes a vector or a struct one bit at a time
LARGEST_BLANK = 1 << 26


@dataclass(frozen=True)
class Image:
    data: bytes
    care: bytes
    """The bits that are specified. `data` is zero in the others."""
    pointers: frozenset[int] = frozenset()
    """The offsets of bytes that hold part of an address, which only the linker knows. They have no `care` bits."""


@cache
def the_reviewer() -> Reviewer[Any]:
    offered = behaviours.collect(Reviewer, "reviewers")
    if len(offered) != 1:
        raise InputError(f"one installed behaviour must specify global initializers, but {len(offered)} do")
    return offered[0]


def wanted_image(variable: Global, layout: DataLayout) -> Image:
    """The `store_size` bytes of a global that has an initializer. What is not modelled is `Unsupported`."""
    value = variable.definition.initializer
    if value is None or variable.definition.kind not in ("global", "constant"):
        raise Unsupported(f"@{variable.name} has no initializer", variable.location)
    size = layout.store_size(value.type)
    blank = isinstance(value, values.Zero | values.Undef | values.Poison)
    _within(size, LARGEST_BLANK if blank else LARGEST_INITIALIZER, value.type)
    if blank or size == 0:
        return Image(bytes(size), b"\xff" * size if isinstance(value, values.Zero) else bytes(size))
    spans = [range(start, start + layout.store_size(found.type)) for start, found in addresses_in(value, layout)]
    return Image(*_data_and_care(value, layout), frozenset(offset for span in spans for offset in span))


def as_constant(value: Value, layout: DataLayout) -> tuple[Any, Any]:
    """A constant in the reviewer's terms. Addresses are undef."""
    _within(layout.store_size(value.type), LARGEST_MEMBER, value.type)
    return _kind(value.type, layout), _plain(value, layout)


def _data_and_care(value: Value, layout: DataLayout) -> tuple[bytes, bytes]:
    if not isinstance(value.type, ArrayType):
        wanted = list(the_reviewer().wanted(*as_constant(value, layout)))
        return bytes(byte for byte, _ in wanted), bytes(care for _, care in wanted)
    stride = layout.alloc_size(value.type.element)
    elements = values.elements(value)
    known = {element: _data_and_care(element, layout) for element in set(elements)}  # long tables repeat themselves
    data, care = (b"".join(known[element][part].ljust(stride, b"\0") for element in elements) for part in (0, 1))
    return data, care


def _kind(type_: Type, layout: DataLayout) -> Any:
    reviewer = the_reviewer()
    if isinstance(type_, VectorType):
        return reviewer.vector(type_.count, layout.bits(type_.element))
    if isinstance(type_, ArrayType):
        if type_.count > 1 and layout.store_size(type_) == 0:  # no limit on bytes bounds such an array
            raise Unsupported(f"{str(type_)[:80]}, an array of empty elements, is not modelled")
        return reviewer.array(type_.count, _kind(type_.element, layout))
    if isinstance(type_, StructType):
        return reviewer.struct(tuple(_kind(field, layout) for field in type_.fields), type_.packed)
    return reviewer.scalar(layout.bits(type_), layout.alignment(type_))


def _plain(value: Value, layout: DataLayout) -> Any:
    if isinstance(value.type, VectorType | ArrayType | StructType):
        items = [_plain(element, layout) for element in values.elements(value)]
        return Lanes(items, bits=layout.bits(value.type.element)) if isinstance(value.type, VectorType) else items
    if isinstance(value, values.Undef | values.Poison):
        return UNDEF if isinstance(value, values.Undef) else POISON
    return UNDEF if holds_address(value) else _number(value, layout)


def _number(value: Value, layout: DataLayout) -> int:
    if isinstance(value, values.Scalar):
        return value.bits
    if isinstance(value, values.Expression):
        op, operands = value.instruction.op, value.instruction.operands
        if op in ("inttoptr", "ptrtoint", "trunc", "zext", "bitcast") and not value.instruction.flags:
            return _number(operands[0], layout) % (1 << layout.bits(value.type))
    raise Unsupported(f"the constant {str(value)[:80]} is not modelled")


def _within(size: int, limit: int, type_: Type) -> None:
    if size > limit:
        raise Unsupported(f"a constant of type {str(type_)[:80]} is larger than the limit of {limit:,} bytes")
