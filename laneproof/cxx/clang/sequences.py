"""The library's sequences as inputs of a check: how each finds its elements, as its debug information shows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from laneproof.execute.memory.values import Storage
from laneproof.ir.debug_types import RECORDS, DebugTypes


class _Kind(NamedTuple):
    name: str
    scope: str
    pointers: int
    counts: int
    storage: Storage | None


_KINDS = (
    _Kind(r"vector<(?!bool,).*, std::allocator<.*", "std", 3, 0, Storage.NEW),
    _Kind(r"(span|basic_string_view)<.*", "std", 1, 1, None),
    _Kind(r"(Mutable)?ArrayRef<.*", "llvm", 1, 1, None),
    _Kind(r"SmallVector(Impl)?<.*", "llvm", 1, 2, Storage.MALLOC),
)


class SequenceLayout(NamedTuple):
    element: str
    """Its type."""
    start: int
    """The offset of the pointer to the first element."""
    ends: list[int]
    """Those of the pointers past the last. The capacity is the length."""
    counts: list[tuple[int, int]]
    """The offset and size of each number that holds the length."""
    storage: Storage | None
    """None for a view, which does not own its elements."""

    @property
    def may_be_null(self) -> bool:
        """When it is empty."""
        return self.storage is not Storage.MALLOC


def layout_of(types: DebugTypes, type_: str) -> SequenceLayout | None:
    """None if the type is no such sequence."""
    node = types.node(type_)
    kind = next((kind for kind in _KINDS if re.fullmatch(kind.name, node.string("name"))), None)
    arguments = types.node(node.fields.get("templateParams", "")).items
    if kind is None or not arguments or _outermost_scope(types, type_) != kind.scope:
        return None
    fields = sorted(_scalars(types, type_, 0))
    pointers = [offset for offset, each in fields if types.tag(each) == "pointer_type"]
    counts = [(offset, types.size(each)) for offset, each in fields if offset not in pointers]
    if (len(pointers), len(counts)) != (kind.pointers, kind.counts):
        return None
    element = types.bare(types.node(arguments[0]).fields["type"])
    return SequenceLayout(element, pointers[0], pointers[1:], counts, kind.storage)


def _outermost_scope(types: DebugTypes, type_: str) -> str:
    node = types.node(type_)
    while types.node(node.fields.get("scope", "")).kind == "DINamespace":
        node = types.node(node.fields["scope"])
    return node.string("name")


def _scalars(types: DebugTypes, type_: str, offset: int) -> Iterator[tuple[int, str]]:
    """Arrays are left out: they are a SmallVector's own room, which is not used."""
    if types.is_scalar(type_):
        yield offset, type_
    elif types.tag(type_) in RECORDS:
        for member in types.members(type_):
            yield from _scalars(types, member.type, offset + member.offset)
