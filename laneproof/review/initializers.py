"""The one conversion from an IR global to the bytes that it must have."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from laneproof import behaviours
from laneproof.errors import InputError, Unsupported
from laneproof.ir import values
from laneproof.ir.entities import Global
from laneproof.ir.layout import DataLayout
from laneproof.ir.types import ArrayType, StructType, Type, VectorType
from laneproof.ir.values import Value
from laneproof.lang.lanes import POISON, UNDEF, Lanes
from laneproof.review.extension import Reviewer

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
def nvptx_layout(pointer_bits: int = 64, short_pointers: bool = False) -> DataLayout:
    """The back end's own data layout, which llc puts in place of the file's."""
    short = "".join(f"-p{space}:32:32" for space in ((3, 4, 5, 6, 7) if short_pointers else (6,)))
    return DataLayout(f"e-p:{pointer_bits}:{pointer_bits}{short}-i64:64-i128:128-i256:256-v16:16-v32:32")


@cache
def the_reviewer() -> Reviewer[Any]:
    offered = behaviours.collect(Reviewer, "reviewers")
    if len(offered) != 1:
        raise InputError(f"one installed behaviour must specify global initializers, but {len(offered)} do")
    return offered[0]


def wanted_image(variable: Global, layout: DataLayout | None = None) -> Image:
    """The `store_size` bytes of a global that has an initializer. What is not modelled is `Unsupported`."""
    layout = layout or nvptx_layout()
    value = variable.definition.initializer
    if value is None or variable.definition.kind not in ("global", "constant"):
        raise Unsupported(f"@{variable.name} has no initializer", variable.location)
    size = layout.store_size(value.type)
    blank = isinstance(value, values.Zero | values.Undef | values.Poison)
    _within(size, LARGEST_BLANK if blank else LARGEST_INITIALIZER, value.type)
    if blank or size == 0:
        return Image(bytes(size), b"\xff" * size if isinstance(value, values.Zero) else bytes(size))
    _within(variable.module.extent(value.type)[0] // 8, LARGEST_INITIALIZER, value.type)  # members may have no size
    return _image(value, layout)


def as_constant(value: Value, layout: DataLayout) -> tuple[Any, Any]:
    """A constant in the reviewer's terms. Addresses are undef."""
    _within(layout.store_size(value.type), LARGEST_MEMBER, value.type)
    return _kind(value.type, layout), _plain(value, layout, addresses=False)


def _image(value: Value, layout: DataLayout) -> Image:
    if isinstance(value.type, ArrayType):  # long tables and strings repeat their elements
        stride = layout.alloc_size(value.type.element)
        elements = values.elements(value) if stride else ()
        known = {element: _image(element, layout) for element in set(elements)}
        parts = [known[element] for element in elements]
        return Image(
            b"".join(part.data.ljust(stride, b"\0") for part in parts),
            b"".join(part.care.ljust(stride, b"\0") for part in parts),
            frozenset(index * stride + offset for index, part in enumerate(parts) for offset in part.pointers),
        )
    kind, plain = as_constant(value, layout)
    wanted = list(the_reviewer().wanted(kind, plain))
    linked = _plain(value, layout, addresses=True)
    with_addresses = wanted if linked == plain else the_reviewer().wanted(kind, linked)
    return Image(
        bytes(byte for byte, _ in wanted),
        bytes(care for _, care in wanted),
        frozenset(offset for offset, (_, care) in enumerate(with_addresses) if care != wanted[offset][1]),
    )


def _kind(type_: Type, layout: DataLayout) -> Any:
    reviewer = the_reviewer()
    if isinstance(type_, VectorType):
        return reviewer.vector(type_.count, layout.bits(type_.element))
    if isinstance(type_, ArrayType):
        return reviewer.array(type_.count, _kind(type_.element, layout))
    if isinstance(type_, StructType):
        return reviewer.struct(tuple(_kind(field, layout) for field in type_.fields), type_.packed)
    return reviewer.scalar(layout.bits(type_), layout.alignment(type_))


def _plain(value: Value, layout: DataLayout, *, addresses: bool) -> Any:
    """With `addresses`, an address counts as a number, so that the specification shows where it lies."""
    if isinstance(value.type, VectorType | ArrayType | StructType):
        items = [_plain(element, layout, addresses=addresses) for element in values.elements(value)]
        return Lanes(items, bits=layout.bits(value.type.element)) if isinstance(value.type, VectorType) else items
    if isinstance(value, values.Undef | values.Poison):
        return UNDEF if isinstance(value, values.Undef) else POISON
    if _holds_address(value):
        return 0 if addresses else UNDEF
    return _number(value, layout)


def _holds_address(value: Value) -> bool:
    """A null pointer that is cast to another address space counts too: its bits are the target's choice."""
    if isinstance(value, values.Expression):
        return value.instruction.op == "addrspacecast" or any(map(_holds_address, value.instruction.operands))
    return isinstance(value, values.Symbol)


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
