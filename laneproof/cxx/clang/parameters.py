"""A check's parameters as symbolic inputs. Debug information gives their names, signedness and shapes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, TypeGuard

from laneproof.cxx.clang import declarations, driver, sequences
from laneproof.cxx.clang.program import Program
from laneproof.execute.memory.declared import DeclaredType
from laneproof.execute.memory.values import (
    Number,
    Object,
    Partial,
    Pointer,
    Storage,
    Unknown,
    Value,
    number,
    split,
    term,
    uninitialised,
)
from laneproof.execute.source import access, buffers
from laneproof.execute.source.arithmetic import on_bit_field, vector
from laneproof.execute.source.lifetimes import create
from laneproof.execute.source.memory_steps import reader
from laneproof.execute.source.sizes import Sizes
from laneproof.execute.source.state import SourceState
from laneproof.ir.module import Function, Node
from laneproof.ir.types import PointerType
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.support.softfloat import BF16, F16, F32, F64
from laneproof.verify.inputs import (
    ALLOCATED,
    EACH,
    LENGTH,
    PRESENT,
    VALUE,
    Leaf,
    Path,
    Shape,
    element,
    items_in,
    leaves_of,
    numbers_in,
    path_text,
    position_in,
)

MAX_LEAVES = 1 << 16
_HEAP_ALIGNMENT = 16
_FORMATS = {"float": F32, "double": F64, "_Float16": F16, "__fp16": F16, "__bf16": BF16}
_PLAIN_DATA = re.compile(r"(array|pair|tuple|optional)<|_|$")


@dataclass(frozen=True, kw_only=True)
class StoredLeaf(Leaf):
    bit: int
    room: int
    """It fills `room` bits of its parameter, from `bit` upwards."""
    is_enum: bool = False


@dataclass(frozen=True, kw_only=True)
class StoredLength(Leaf):
    """A sequence's."""

    offset: int
    """That of the sequence in its parameter."""
    layout: sequences.SequenceLayout
    element: CheckParameter
    is_allocated: Leaf

    def runs(self, value: Any) -> tuple[int, bool, list[tuple[range, bytes]]]:
        """`items_in`, with each element as it lies in memory."""
        length, is_allocated, runs = items_in(value)
        if length > (self.term.hi or 0):
            raise ValueError(f"{self.element.name} cannot have {length} elements")
        has_storage = is_allocated or not self.layout.may_be_null
        return length, has_storage, [(indices, self.element.bytes_of(item)) for indices, item in runs]


@dataclass(eq=False, repr=False)
class CheckParameter:
    name: str
    shape: Shape
    leaves: dict[Path, StoredLeaf]
    """By paths that start with the name. Those of sequences are left out."""
    size: int
    is_reference: bool
    type: str
    sequences: dict[Path, StoredLength] = field(default_factory=dict)
    is_const: bool = False
    given: dict[Path, Any] | None = None
    """For a replay: what `values` gives."""

    def values(self, value: Any) -> dict[Path, Any]:
        """Of its leaves and its sequences, from a value as JSON has it. A wrong value is a `ValueError`."""
        return dict(numbers_in(self.shape, value, (self.name,)))

    def bytes_of(self, value: Any) -> bytes:
        """How a value lies in memory, but for its sequences."""
        bits = 0
        for path, each in self.values(value).items():
            if leaf := self.leaves.get(path):
                bits |= each % (1 << leaf.room) << leaf.bit
        return bits.to_bytes(self.size, "little")

    def fixed(self, value: Any) -> CheckParameter:
        """With constants for leaves."""
        numbers = self.values(value)
        leaves = {p: replace(leaf, term=t.const(numbers.get(p, 0), leaf.term.sort)) for p, leaf in self.leaves.items()}
        return replace(self, leaves=leaves, given=numbers)


def parameters_of(program: Program, function: Function, sizes: Sizes | None = None) -> list[CheckParameter]:
    module = program.module
    variables = [module.node(reference) for reference in function.debug_variables]
    names = {int(node.fields["arg"]): node.string("name") for node in variables if "arg" in node.fields}
    types = module.node(module.node(program.describe(function).fields["type"]).fields["types"]).items[1:]
    found = []
    for position, reference in enumerate(types, 1):
        name = names.get(position) or f"parameter {position}"
        type_ = program.types.bare(reference)
        is_reference = program.types.tag(type_).endswith("reference_type")
        whole = module.node(type_).fields["baseType"] if is_reference else reference
        found.append(describe(program, name, program.types.bare(whole), is_reference, sizes or Sizes()))
        found[-1].is_const = program.types.has_qualifier(whole, "const")
    return found


def describe(
    program: Program, name: str, type_: str, is_reference: bool = False, sizes: Sizes | None = None
) -> CheckParameter:
    """Only with `sizes` may it have sequences."""
    shape = _Describer(program, name, sizes).shape(type_, name, 0)
    return _parameter(program, name, shape, type_, is_reference)


def _parameter(program: Program, name: str, shape: Shape, type_: str, is_reference: bool) -> CheckParameter:
    own = {path: leaf for path, leaf in leaves_of(shape, (name,)) if EACH not in path}
    leaves = {path: leaf for path, leaf in own.items() if isinstance(leaf, StoredLeaf)}
    lengths = {path[:-1]: leaf for path, leaf in own.items() if isinstance(leaf, StoredLength)}
    return CheckParameter(name, shape, leaves, program.types.size(type_), is_reference, type_, lengths)


class _Describer:
    def __init__(self, program: Program, parameter: str, sizes: Sizes | None, position: Term | None = None) -> None:
        """With `position`, it describes each element of a sequence."""
        self._program, self._node, self._parameter, self._leaves = program, program.module.node, parameter, 0
        self._sizes, self._position = sizes, position

    def shape(self, reference: str, path: str, bit: int, bits: int = 0) -> Shape:
        """`bit` is its place in the parameter, and `bits` a bit-field's width."""
        type_ = self._node(reference := self._program.types.bare(reference))
        tag = type_.fields.get("tag", "").removeprefix("DW_TAG_")
        if layout := sequences.layout_of(self._program.types, reference):
            return self._any_length(layout, path, bit)
        if type_.kind == "DIBasicType" and re.search("signed|boolean|UTF", type_.fields.get("encoding", "")):
            return self._leaf(type_, path, bit, bits)
        if type_.fields.get("encoding") == "DW_ATE_float" and (format := _FORMATS.get(type_.string("name"))):
            return replace(self._leaf(type_, path, bit, bits), format=format)
        if tag == "enumeration_type":
            return self._enumeration(type_, path, bit, bits)
        if tag == "array_type":
            counts = [int(self._node(item).fields.get("count", 0)) for item in self._items(type_)]
            return self._row(self._program.types.base(reference), counts, path, bit)
        is_record = tag in ("structure_type", "class_type", "union_type") and "vtableHolder" not in type_.fields
        is_plain = not driver.is_library(self._program.line_of(type_).file) or _PLAIN_DATA.match(type_.string("name"))
        if is_record and is_plain:
            return self._record(type_, path, bit)
        what = type_.string("name") or ("a pointer" if "pointer" in tag else "of this type")
        raise Unsupported(
            f"the input {path} is {what}, which cannot be made symbolic; "
            "use integers, floats up to double, enums, and structs, std::array, std::vector or std::optional of those"
        )

    def _any_length(self, layout: sequences.SequenceLayout, path: str, bit: int) -> Shape:
        program, position = self._program, position_in(path)
        if self._sizes is None or program.types.alignment(layout.element) > _HEAP_ALIGNMENT:
            raise Unsupported(f"the input {path} is a sequence in a sequence, or of elements that are over-aligned")
        each = _Describer(program, self._parameter, None, position).shape(layout.element, path + EACH, 0)
        item = _parameter(program, path, each, layout.element, False)
        longest = min([self._sizes.max_length(item.size), *[256**size - 1 for _, size in layout.counts]])
        is_allocated = Leaf(t.var(f"{path}.{ALLOCATED}", t.BOOL) if layout.may_be_null else t.FALSE)
        length = StoredLength(
            t.var(f"{path}.{LENGTH}", 64, 0, longest),
            position=position,
            offset=bit // 8,
            layout=layout,
            element=item,
            is_allocated=is_allocated,
        )
        return {LENGTH: length, ALLOCATED: is_allocated, EACH: each}

    def _variable(self, path: str, sort: int) -> Term:
        return t.var(path, sort) if self._position is None else element(path, sort, self._position)

    def _items(self, type_: Node) -> list[str]:
        return self._node(type_.fields.get("elements", "")).items

    def _leaf(self, type_: Node, path: str, bit: int, bits: int) -> StoredLeaf:
        self._leaves += 1
        if self._leaves > MAX_LEAVES:
            raise Unsupported(f"the input {self._parameter} has more than {MAX_LEAVES:,} numbers")
        encoding, exact = type_.fields["encoding"], re.search(r"_BitInt\((\d+)\)", type_.string("name"))
        room = bits or int(type_.fields["size"])
        width = t.BOOL if "boolean" in encoding else min(room, int(exact[1]) if exact else room)
        return StoredLeaf(self._variable(path, width), "_signed" in encoding, bit=bit, room=room)

    def _enumeration(self, type_: Node, path: str, bit: int, bits: int) -> StoredLeaf:
        """With no fixed underlying type, it has the values of the narrowest bit-field that holds the named ones."""
        if "baseType" not in type_.fields:  # it is only declared, as std::byte is, so its type is fixed
            leaf = self._leaf(Node("", type_.fields | {"encoding": "DW_ATE_unsigned"}), path, bit, bits)
            return replace(leaf, is_enum=True)
        leaf = self._leaf(self._program.bare_type(type_.fields["baseType"]), path, bit, bits)
        labels = {int(node.fields["value"]): node.string("name") for node in map(self._node, self._items(type_)[::-1])}
        if "EnumClass" not in type_.fields.get("flags", "") and not self._has_fixed_type(type_):
            lowest, highest = min(labels, default=0), max(labels, default=0)
            width = max(1, max(highest, ~lowest).bit_length() + (lowest < 0))
            leaf = replace(leaf, term=self._variable(path, min(width, leaf.room)), signed=lowest < 0)
        return replace(leaf, labels=labels, is_enum=True)

    def _has_fixed_type(self, type_: Node) -> bool:
        """In C every enum has all its type's values. One that states no type never gets a typedef for it."""
        base = self._node(type_.fields["baseType"])
        if self._program.options.language is driver.Language.C or base.kind != "DIBasicType":
            return True
        return declarations.has_fixed_type(self._program, type_)

    def _row(self, item: str, counts: Sequence[int], path: str, bit: int) -> Shape:
        if not counts:
            return self.shape(item, path, bit)
        stride = 8 * self._program.types.size(item) * prod(counts[1:])
        return _sequence([self._row(item, counts[1:], f"{path}[{n}]", bit + n * stride) for n in range(counts[0])])

    def _record(self, type_: Node, path: str, bit: int) -> Shape:
        parts = [node for node in map(self._node, self._items(type_)) if _holds_data(node)]
        if type_.fields["tag"] == "DW_TAG_union_type":  # the widest member's values cover the others'
            parts = sorted(parts, key=self._reach)[-1:]
        fields: dict[str | int, Shape] = {}
        for part in parts:
            name, width = part.string("name"), "BitField" in part.fields.get("flags", "") and int(part.fields["size"])
            place = bit + int(part.fields.get("offset", 0))
            inner = f"{path}.{name or f'({place})'}"
            shape = self.shape(part.fields["baseType"], inner, place, width)
            members: dict[str | int, Shape] = shape if not name and _is_record(shape) else {name: shape}
            for key, value in members.items():
                fields[key if key not in fields else f"{key} ({place})"] = value
        return _as_library_type(type_.string("name"), fields) or fields

    def _reach(self, member: Node) -> tuple[int, bool]:
        type_ = self._program.bare_type(member.fields["baseType"])
        return int(member.fields.get("size", 0)), type_.kind == "DIBasicType" and "bool" not in type_.string("name")


def _holds_data(node: Node) -> bool:
    is_part = node.fields.get("tag") in ("DW_TAG_member", "DW_TAG_inheritance")
    return is_part and "StaticMember" not in node.fields.get("flags", "")


def _sequence(items: Sequence[Shape]) -> Shape:
    return dict(enumerate(items)) if items else {LENGTH: Leaf(t.const(0, 64))}


def _is_record(shape: Shape) -> TypeGuard[dict[str | int, Shape]]:
    return isinstance(shape, dict) and shape.keys().isdisjoint({0, LENGTH, PRESENT})


def _as_library_type(name: str, fields: dict[str | int, Shape]) -> Shape | None:
    """Shows the standard containers by their contents, and not by their private fields."""
    inner = list(fields.values())
    if not fields or not all(str(key).startswith("_") for key in fields):
        return None
    if name.startswith("array<") and isinstance(inner[0], dict) and 0 in inner[0]:
        return inner[0]
    if name.startswith("tuple<"):
        return _sequence(inner[::-1] if "_M_head_impl" in fields else inner)
    if name.startswith("optional<"):
        while len(inner) == 1 and _is_record(only := inner[0]):
            inner = list(only.values())
        value, present = inner
        return {PRESENT: present, VALUE: value.get("_M_value", value) if _is_record(value) else value}
    return None


def arguments(
    state: SourceState, program: Program, function: Function, parameters: Sequence[CheckParameter]
) -> Iterator[Value]:
    """Lays each input out in memory, and passes it as the function's own signature asks."""
    slots = list(reversed(function.signature.parameters))
    for parameter in parameters:
        leaves = list(parameter.leaves.values())
        has_data = leaves or parameter.sequences or parameter.is_reference
        is_passed = has_data or (slots and slots[-1].name.split(".")[0] == parameter.name)
        if not is_passed:  # an empty struct
            continue
        slot = slots.pop()
        by_address = isinstance(slot.type, PointerType) and ".coerce" not in slot.name
        size = parameter.size if by_address else max(16, 2 * parameter.size)
        start = create(state, Object(parameter.name, size, slot.attributes.get("align", 16), Storage.STACK))
        for leaf in leaves:
            place(state, start, leaf)
        for path in parameter.sequences:
            _place_sequence(state, program, start, path, parameter)
        if by_address:
            start.object.declared = DeclaredType(program.types, parameter.type)
            state.memory[start.object].is_sealed = program.types.has_const_part(parameter.type)
            state.memory[start.object].owner = None  # so that its first write is noticed
            yield start
            continue
        if isinstance(parameter.shape, Leaf) and parameter.shape.term.sort == t.BOOL:
            yield leaves[0].term
        else:
            starts_empty = (
                parameter.size <= 16 and not parameter.sequences and min((leaf.bit for leaf in leaves), default=0) >= 64
            )
            skipped = 8 if starts_empty else 0
            yield reader(program.module.layout, slot.type)(state, Pointer(start.object, skipped))
        if re.search(r"coerce0\d*$", slot.name):
            yield reader(program.module.layout, slots.pop().type)(state, Pointer(start.object, 8))
        state.kill(start.object)


def _place_sequence(
    state: SourceState, program: Program, start: Pointer, path: Path, parameter: CheckParameter
) -> None:
    leaf, given = parameter.sequences[path], parameter.given
    layout, unit, name = leaf.layout, leaf.element.size, path_text(path)
    length: Number = leaf.term
    is_null = t.and_(t.boolean(layout.may_be_null), t.eq(leaf.term, t.const(0, 64)), t.not_(leaf.is_allocated.term))
    if given is not None:
        length, has_storage, runs = leaf.runs(given.get(path, []))
        is_null = t.boolean(not has_storage)
    align = _HEAP_ALIGNMENT if layout.storage else program.types.alignment(layout.element)
    first = buffers.new_input(
        state,
        elements_name(name),
        length,
        unit,
        align,
        layout.storage or Storage.STATIC,
        is_null,
        may_grow=not parameter.is_const,
    )
    first.object.declared = DeclaredType(program.types, layout.element, repeats=True)
    if given is None:
        assert leaf.position is not None
        one = create(state, Object(name, unit, align, Storage.STACK))
        for each in leaf.element.leaves.values():
            place(state, one, each)
        buffers.repeat(state, first.object, access.load(state, one, unit), unit, leaf.position)
        state.kill(one.object)
    else:
        if sum(len(indices) for indices, _ in runs) * unit > access.LARGEST_COPY:
            raise Unsupported(f"{name} has too many elements that are not zero")
        for at, data in ((index * unit, data) for indices, data in runs for index in indices):
            state.writable(first.object).write(at, unit, int.from_bytes(data, "little"))
    end = first.at(access.size_of(state, first.object), None, unit)
    for offset, pointer in [(layout.start, first), *[(offset, end) for offset in layout.ends]]:
        access.store(state, start.at(leaf.offset + offset), 8, pointer)
    for offset, size in layout.counts:
        access.store(state, start.at(leaf.offset + offset), size, number(t.resize(term(length, 64), 8 * size)))


def elements_name(sequence: str) -> str:
    return f"{sequence}'s elements"


def place(state: SourceState, start: Pointer, leaf: StoredLeaf) -> None:
    at, shift = Pointer(start.object, leaf.bit // 8), leaf.bit % 8
    size = (shift + leaf.room + 7) // 8
    bits: Any = t.resize(vector(leaf.term, 1), leaf.room, signed=leaf.signed)
    if leaf.room != 8 * size:
        width, others = 8 * size, ~(((1 << leaf.room) - 1) << shift) % (1 << 8 * size)
        for byte in (Pointer(start.object, leaf.bit // 8 + index) for index in range(size)):
            if isinstance(access.load(state, byte, 1), Unknown):  # in a global, which may hold anything
                access.store(state, byte, 1, uninitialised(8))
        unit = on_bit_field("and", Partial(*split(access.load(state, at, size))), others, width)
        bits = on_bit_field(
            "or", Partial(*split(unit)), number(t.shl(t.resize(bits, width), t.const(shift, width))), width
        )
    access.store(state, at, size, bits)
