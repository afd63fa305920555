"""The layout of source types, from debug information. A type is its metadata's reference, such as !12."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from laneproof.ir.module import Module, Node

_TRANSPARENT = ("typedef", "const_type", "volatile_type", "restrict_type")
RECORDS = ("structure_type", "class_type", "union_type")


class Member(NamedTuple):
    """A data member or a base class. Offsets and sizes here are in bytes."""

    offset: int
    type: str
    node: Node

    @property
    def is_plain(self) -> bool:
        """Whether it fills whole bytes at a fixed offset."""
        flags = self.node.fields.get("flags", "")
        return "BitField" not in flags and "Virtual" not in flags


class DebugTypes:
    def __init__(self, module: Module) -> None:
        self.node = module.node
        self._has_const_part: dict[str, bool] = {}

    def tag(self, type_: str) -> str:
        return self.node(type_).fields.get("tag", "").removeprefix("DW_TAG_")

    def base(self, type_: str) -> str:
        """What a pointer points to, or an array holds."""
        return self.bare(self.node(type_).fields.get("baseType", ""))

    def bare(self, type_: str) -> str:
        """Without typedefs and qualifiers."""
        while self.tag(type_) in _TRANSPARENT:
            type_ = self.node(type_).fields.get("baseType", "")
        return type_

    def has_qualifier(self, type_: str, qualifier: str) -> bool:
        """An array has its elements' qualifiers."""
        while (tag := self.tag(type_)) in (*_TRANSPARENT, "array_type"):
            if tag == f"{qualifier}_type":
                return True
            type_ = self.node(type_).fields.get("baseType", "")
        return False

    def size(self, type_: str) -> int:
        """0 if the type is only declared."""
        is_address = self.tag(type_).endswith(("pointer_type", "reference_type"))
        return int(self.node(type_).fields.get("size", 64 if is_address else 0)) // 8

    def is_array(self, type_: str) -> bool:
        return self.tag(type_) == "array_type" and "Vector" not in self.node(type_).fields.get("flags", "")

    def is_scalar(self, type_: str) -> bool:
        node = self.node(type_)
        is_number = node.kind == "DIBasicType" and "complex" not in node.fields.get("encoding", "")
        return is_number or self.tag(type_) in ("pointer_type", "enumeration_type")

    def members(self, record: str) -> list[Member]:
        found = []
        for node in map(self.node, self.node(self.node(record).fields.get("elements", "")).items):
            is_part = node.fields.get("tag") in ("DW_TAG_member", "DW_TAG_inheritance")
            if is_part and "StaticMember" not in node.fields.get("flags", ""):
                found.append(Member(int(node.fields.get("offset", 0)) // 8, self.bare(node.fields["baseType"]), node))
        return found

    def subobjects(self, type_: str, offset: int = 0) -> Iterator[tuple[int, str]]:
        """The object itself and each part of it that has an address, with its offset."""
        yield offset, type_
        if self.is_array(type_) and (unit := self.size(element := self.base(type_))):
            for start in range(offset, offset + self.size(type_), unit):
                yield from self.subobjects(element, start)
        elif self.tag(type_) in RECORDS:
            for member in self.members(type_):
                if member.is_plain:
                    yield from self.subobjects(member.type, offset + member.offset)

    def element(self, type_: str) -> str:
        """What an array of any rank holds, or else the type itself."""
        while self.is_array(type_):
            type_ = self.base(type_)
        return type_

    def is_bytes(self, type_: str) -> bool:
        return self.is_array(type_) and self.size(self.element(type_)) == 1

    def has_const_part(self, type_: str) -> bool:
        """Whether it is const, or a member outside any union is."""
        if type_ not in self._has_const_part:
            record = self.element(self.bare(type_))
            members = self.members(record) if self.tag(record) in ("structure_type", "class_type") else []
            inner = (self.has_const_part(member.node.fields["baseType"]) for member in members)
            self._has_const_part[type_] = self.has_qualifier(type_, "const") or any(inner)
        return self._has_const_part[type_]

    def paths_to(self, type_: str, offset: int, size: int) -> Iterator[tuple[Member, ...]]:
        """The members that lead to each scalar in a range. None lead to padding, or into an undefined class."""
        if self.is_array(type_):
            unit = max(1, self.size(type_ := self.element(type_)))
            offset, size = (offset % unit, size) if offset % unit + size <= unit else (0, unit)
        if self.tag(type_) not in RECORDS:
            yield ()
            return
        for member in self.members(type_):
            start, end = max(0, offset - member.offset), min(self.size(member.type), offset + size - member.offset)
            if start < end:
                yield from ((member, *rest) for rest in self.paths_to(member.type, start, end - start))

    def bases(self, record: str) -> Iterator[str]:
        """Direct and indirect."""
        for member in self.members(record):
            if member.node.fields["tag"] == "DW_TAG_inheritance":
                yield member.type
                yield from self.bases(member.type)

    def alignment(self, type_: str, *, stated: bool = False) -> int:
        """Too high for a packed struct, which looks like any other. With `stated`, only `alignas` counts."""
        node = self.node(type_)
        if "align" in node.fields:
            return int(node.fields["align"]) // 8
        if self.is_array(type_):
            return self.alignment(self.base(type_), stated=stated)
        if self.tag(type_) not in RECORDS:
            return 1 if stated else max(1, self.size(type_) & -self.size(type_))
        found = 1
        for member in self.members(type_):
            own = max(int(member.node.fields.get("align", 0)) // 8, self.alignment(member.type, stated=stated))
            if member.is_plain and member.offset % own:
                return 1
            found = max(found, own)
        return 1 if self.size(type_) % found else found

    @cached_property
    def cast_targets(self) -> set[str]:
        """The types that the program casts a pointer or a reference to."""
        return {
            self.base(type_) if self.tag(type_) == "pointer_type" else type_ for type_ in map(self.bare, self._casts)
        }

    def casts_lower_alignment(self, size: int) -> set[bool]:
        """For each cast that an access of this size may go through: whether it names a less aligned typedef."""
        found = set()
        for type_ in self._casts:
            is_lowered = False
            while self.tag(type_) in (*_TRANSPARENT, "pointer_type") or self.is_array(type_):
                fields = self.node(type_).fields
                is_lowered |= "align" in fields and int(fields["align"]) // 8 < size
                type_ = fields.get("baseType", "")
            if self.size(type_) == size or (is_lowered and self.size(type_) > size and self.tag(type_) in RECORDS):
                found.add(is_lowered)
        return found

    @cached_property
    def _casts(self) -> list[str]:
        """Clang retains the type of each explicit cast."""
        units = map(self.node, self.node("!llvm.dbg.cu").items)
        return [type_ for unit in units for type_ in self.node(unit.fields.get("retainedTypes", "")).items]
