"""The bytes that an IR global must have, on any target, and their comparison with those that it was given."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Generic, NamedTuple, SupportsIndex, TypeVar

from laneproof.ir import values
from laneproof.ir.layout import DataLayout
from laneproof.ir.linkage import refuse_changed_symbol
from laneproof.ir.module import Global, is_local
from laneproof.ir.types import ArrayType, StructType, Type, VectorType
from laneproof.ir.values import Value
from laneproof.lang.claims import Claim
from laneproof.lang.lanes import POISON, UNDEF, Lanes
from laneproof.smt import terms as t
from laneproof.support import behaviours
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Grid
from laneproof.verify.problem import Obligation, Problem

LARGEST_INITIALIZER = 1 << 20
LARGEST_MEMBER = 1 << 16  # the specification takes a vector or a struct one bit at a time
LARGEST_BLANK = 1 << 26
_BYTES_SHOWN = 16

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Reviewer(Generic[T]):
    """Tells `review` and `audit` what an initializer means. Bind one in a behaviour's `reviewers` submodule.

    A constant is a type `T`, built with the first four fields, and a value: an `int` or `Undefined` for a scalar,
    `Lanes` of those for a vector, and a list of values for an array or a struct. Floats come as their bits.
    """

    scalar: Callable[[int, int], T]
    """From its bits, and its alignment in bytes."""
    vector: Callable[[int, int], T]
    """From its length, and the bits of a lane."""
    array: Callable[[int, T], T]
    struct: Callable[[tuple[T, ...], bool], T]
    """From its fields, and whether it is packed."""
    wanted: Callable[[T, Any], Iterable[tuple[SupportsIndex, SupportsIndex]]]
    """The specification: each byte's value, and a mask of the bits that matter."""
    packer: Callable[[T, Any], Iterable[SupportsIndex]]
    """A right implementation. Faults are made by mutating the functions of its module."""
    claims: Mapping[Claim[Any], Callable[..., tuple[T, Any]]]
    """Claims that hold the packer to the specification, each with the function from its arguments to its constant.

    They tell faults from harmless mutants, and suggested tests are among their inputs. Small ones keep `review` quick.
    """
    spell: Callable[[T, Any], str]
    """A constant as IR, with its type."""
    known_defect: Callable[[T, Any], str | None]
    """The defect that the latest LLVM would show on a constant."""
    may_crash: Callable[[T, Any], bool]
    """Whether that defect can stop the compiler, and so spoil the other tests of a file."""


@dataclass(frozen=True)
class Image:
    data: bytes
    care: bytes
    """The bits that are specified. `data` is zero in the others."""
    pointers: frozenset[int] = frozenset()
    """The offsets of bytes that hold part of an address, which only the linker knows. They have no `care` bits."""


@dataclass(frozen=True)
class Relocation:
    """An address in an initializer."""

    size: int
    text: str | None
    """None if it is not modelled."""


@dataclass(frozen=True)
class GlobalData:
    image: Image
    addresses: Mapping[int, Relocation] = field(default_factory=dict)
    """By offset."""

    @classmethod
    def exactly(cls, data: bytes, addresses: Mapping[int, Relocation] | None = None) -> "GlobalData":
        return cls(Image(data, b"\xff" * len(data)), addresses or {})


class ByteComparison(NamedTuple):
    wanted: Image
    got: Image
    faults: list[tuple[str, str]]
    """What is wrong besides the bytes: the kind, and a message."""

    def wrong(self) -> list[int]:
        wanted, got = self.wanted, self.got
        if (wanted.data, wanted.care) == (got.data, got.care):
            return []
        columns = zip(wanted.data, wanted.care, got.data, got.care, strict=False)
        return [n for n, (a, care, b, given) in enumerate(columns) if (a ^ b | ~given) & care]

    def problem(self) -> Problem:
        failures = [*self.faults, *[("value", f"byte {offset} is wrong") for offset in self.wrong()[:1]]]
        specified = bool(self.wanted.care.strip(b"\0") or self.wanted.pointers)
        return Problem([Obligation(t.TRUE, message, detail=kind) for kind, message in failures], t.boolean(specified))

    def diagrams(self) -> list[Grid]:
        if not (wrong := self.wrong()):
            return []
        first = wrong[0] - wrong[0] % _BYTES_SHOWN
        shown = range(first, min(first + _BYTES_SHOWN, len(self.wanted.data), len(self.got.data)))
        rows = [
            [name, *[image.data[n] if image.care[n] else "any" for n in shown]]
            for name, image in (("wanted", self.wanted), ("got", self.got))
        ]
        return [Grid(["byte", *map(str, shown)], rows, wrong={(1, n - first + 1) for n in wrong if n in shown})]


def bytes_against_ir(before: Global, after: Global) -> ByteComparison:
    layout, old, new = after.module.layout, before.definition, after.definition
    if layout.big_endian:
        raise Unsupported("a global of a big-endian target is not modelled")
    if old.type != new.type and is_local(old.attributes):
        raise Unsupported("its type has changed, as an internal global's may if all its uses do")
    refuse_changed_symbol(before, after)
    wanted, got = wanted_image(before, layout), wanted_image(after, layout)
    if str(old.initializer) != str(new.initializer):
        if wanted.pointers or got.pointers:
            raise Unsupported("an initializer that holds addresses has changed")
        if "undef" in str(old.initializer) and "poison" in str(new.initializer):
            raise Unsupported("poison in the new initializer may stand where the old one has undef")
    faults = [("size", "the new IR gives it fewer bytes")] if len(got.data) < len(wanted.data) else []
    had, has = (each.align or layout.alignment(each.type) for each in (old, new))
    if has < had:
        faults.append(("alignment", f"the new IR aligns it to {has} bytes, not {had}"))
    if (old.kind, new.kind) == ("global", "constant") and not is_local(old.attributes):
        faults.append(("value", "the new IR makes it constant, but other files may write to it"))
    return ByteComparison(wanted, got, faults)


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
    return image_of(value, layout)


def image_of(value: Value, layout: DataLayout) -> Image:
    size = layout.store_size(value.type)
    blank = isinstance(value, values.Zero | values.Undef | values.Poison)
    _within(size, LARGEST_BLANK if blank else LARGEST_INITIALIZER, value.type)
    if blank or size == 0:
        return Image(bytes(size), b"\xff" * size if isinstance(value, values.Zero) else bytes(size))
    spans = [range(start, start + layout.store_size(found.type)) for start, found in addresses_in(value, layout)]
    return Image(*_data_and_care(value, layout), frozenset(offset for span in spans for offset in span))


def _holds_address(value: Value) -> bool:
    """A null pointer that is cast to another address space counts too: its bits are the target's choice."""
    if isinstance(value, values.Expression):
        return value.instruction.op == "addrspacecast" or any(map(_holds_address, value.instruction.operands))
    return isinstance(value, values.Symbol)


def addresses_in(value: Value, layout: DataLayout, offset: int = 0) -> Iterator[tuple[int, Value]]:
    """Each with its offset in bytes."""
    if isinstance(value, values.Aggregate | values.Splat):
        for index, element in enumerate(values.elements(value)):
            if not isinstance(element, values.Scalar):
                yield from addresses_in(element, layout, offset + _offset(value.type, index, layout))
    elif _holds_address(value):
        yield offset, value


def _offset(whole: Type, index: int, layout: DataLayout) -> int:
    if isinstance(whole, StructType):
        return layout.offsets(whole)[index]
    assert isinstance(whole, ArrayType | VectorType)
    size = layout.alloc_size if isinstance(whole, ArrayType) else layout.store_size
    return index * size(whole.element)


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
        return reviewer.struct(tuple(_kind(each, layout) for each in type_.fields), type_.packed)
    return reviewer.scalar(layout.bits(type_), layout.alignment(type_))


def _plain(value: Value, layout: DataLayout) -> Any:
    if isinstance(value.type, VectorType | ArrayType | StructType):
        items = [_plain(element, layout) for element in values.elements(value)]
        return Lanes(items, bits=layout.bits(value.type.element)) if isinstance(value.type, VectorType) else items
    if isinstance(value, values.Undef | values.Poison):
        return UNDEF if isinstance(value, values.Undef) else POISON
    return UNDEF if _holds_address(value) else _number(value, layout)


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
