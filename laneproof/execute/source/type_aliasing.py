"""Strict aliasing: an object may be read only as the type that it has. Clang's TBAA tags give each access's type.

A variable has its declared type. Heap blocks, unions and arrays of bytes have the type that was last written there.
Characters, `may_alias` types and members of unions have no tag here, and may access anything.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from laneproof.cxx.clang.program import Program, readable
from laneproof.execute.memory.objects import Storage
from laneproof.execute.memory.values import Pointer, Value, options
from laneproof.execute.source import access
from laneproof.ir.debug_types import RECORDS, DebugTypes
from laneproof.ir.module import Node
from laneproof.ir.tokens import plain_name
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, Term

if TYPE_CHECKING:
    from laneproof.execute.source.state import State

Tag = tuple[tuple[str, int], ...]
"""The structs that enclose a scalar, outermost first, and then the scalar's type: each with its offset in that type."""
UNTYPED: Tag = ()
_POINTER = "pointer"
_SCALARS = {"bool", "short", "int", "long", "long long", "__int128", "float", "double", "long double"}
_SCALARS |= {"wchar_t", "char16_t", "char32_t"}
_HEAP = (Storage.NEW, Storage.NEW_ARRAY, Storage.MALLOC)
_ADVICE = "which strict aliasing forbids: use memcpy, or build with -fno-strict-aliasing"


def access_tag(program: Program, instruction: Instruction) -> Tag:
    reference = instruction.metadata.get("tbaa")
    if reference is None:
        return UNTYPED
    if reference not in program.access_tags:
        program.access_tags[reference] = _read_tag(program, program.module.node(reference))
    return program.access_tags[reference]


def _read_tag(program: Program, tag: Node) -> Tag:
    """A tag lists the base type, the scalar's type and an offset. A type lists its name, then fields and offsets."""
    node = program.module.node
    base, scalar, offset = tag.items[0], tag.items[1], int(tag.items[2].split()[-1])
    ancestors, parent = [], node(scalar)
    while len(parent.items) > 1:
        ancestors.append(plain_name(parent.items[0][1:]))
        parent = node(parent.items[1])
    if len(ancestors) < 2:  # a character, or the pointer to a vtable
        return UNTYPED
    path = []
    while base != scalar and len(items := node(base).items) > 2:
        path.append((plain_name(items[0][1:]), offset))
        starts = [int(item.split()[-1]) for item in items[2::2]]
        start, base = max(
            ((s, f) for s, f in zip(starts, items[1::2], strict=True) if s <= offset), default=(0, scalar)
        )
        offset -= start
    name = _POINTER if "any pointer" in ancestors else ancestors[0].replace("_Bool", "bool")
    return (*path, (name, 0))


@cache
def _may_alias(a: Tag, b: Tag) -> bool:
    return not a or not b or a[0] in b or b[0] in a


def _shown(tag: Tag) -> str:
    name = readable(tag[0][0])
    return name if len(tag) == 1 else f"a member of {name}"


class Declared:
    """The type of a variable."""

    def __init__(self, types: DebugTypes, type_: str) -> None:
        self._types, self._type = types, types.bare(type_)
        self._tags: dict[int, Tag] = {}

    @property
    def holds_records(self) -> bool:
        type_ = self._type
        while self._types.is_array(type_):
            type_ = self._types.base(type_)
        return self._types.tag(type_) in RECORDS

    def tag_at(self, offset: int) -> Tag:
        """No type is fixed in a union, bytes, padding, or a class that the debug information leaves out."""
        if offset not in self._tags:
            self._tags[offset] = self._find(self._type, offset)
        return self._tags[offset]

    def _find(self, type_: str, offset: int) -> Tag:
        types, tag, node = self._types, self._types.tag(type_), self._types.node(type_)
        if not 0 <= offset < types.size(type_):
            return UNTYPED
        if types.is_array(type_):
            return self._find(types.base(type_), offset % max(1, types.size(types.base(type_))))
        if tag in ("structure_type", "class_type"):
            inner = (self._find(m.type, offset - m.offset) for m in types.members(type_) if m.is_plain)
            found = next(filter(None, inner), UNTYPED)
            return ((node.string("identifier"), offset), *found) if found else UNTYPED
        if tag.endswith(("pointer_type", "reference_type")):
            name = _POINTER
        elif tag == "enumeration_type":
            name = node.string("identifier") if node.string("identifier") != "_ZTSSt4byte" else ""
        else:
            name = node.string("name").removeprefix("unsigned ").replace("_Bool", "bool")
            name = name if node.kind == "DIBasicType" and name in _SCALARS else ""
        return ((name, offset),) if name else UNTYPED


def _fits(tag: Tag, declared: Tag) -> bool:
    """A struct that no other file can name has no identifier, so it might be the tag's."""
    return tag[-1] == declared[-1] and (tag[0] in declared or ("", tag[0][1]) in declared)


class _Write(NamedTuple):
    when: Term
    pointer: Pointer
    size: int
    tag: Tag


class WriteLog:
    """The writes to one object on all paths, in order. Each has its path's condition, so states need no copy."""

    def __init__(self) -> None:
        self._writes: list[_Write] = []
        self._bytes: dict[Tag, set[int]] = defaultdict(set)
        self._anywhere: set[Tag] = set()

    def add(self, write: _Write) -> None:
        self._writes.append(write)
        if write.tag and isinstance(offset := write.pointer.offset, int):
            self._bytes[write.tag].update(range(offset, offset + write.size))
        elif write.tag:
            self._anywhere.add(write.tag)

    def conflict(self, pointer: Pointer, size: int, tag: Tag) -> tuple[Term, Tag]:
        """When the last write to a range had a type that `tag` may not read, and one such type."""
        violated, culprit = FALSE, UNTYPED
        if self._may_conflict(pointer, size, tag):
            for write in self._writes:
                is_wrong = not _may_alias(tag, write.tag)
                if is_wrong or violated is not FALSE:
                    hit = t.and_(write.when, access.overlap(pointer, size, write.pointer, write.size))
                    violated = t.ite(hit, t.boolean(is_wrong), violated)
                    culprit = write.tag if is_wrong and hit is not FALSE else culprit
        return violated, culprit

    def _may_conflict(self, pointer: Pointer, size: int, tag: Tag) -> bool:
        if not all(_may_alias(tag, other) for other in self._anywhere):
            return True
        others = [written for other, written in self._bytes.items() if not _may_alias(tag, other)]
        if not isinstance(pointer.offset, int):
            return bool(others)
        return not all(written.isdisjoint(range(pointer.offset, pointer.offset + size)) for written in others)


def check(state: State, address: Value, size: int, tag: Tag, *, write: bool) -> None:
    """For an access that is in bounds."""
    logs = state.run.write_logs
    for when, pointer in options(address):
        if type(pointer) is not Pointer:
            continue
        target = pointer.object
        is_logged = target in logs
        if tag and target.declared:
            is_logged = _check_declared(state, when, pointer, size, tag, write) or is_logged
        if write and (is_logged or (tag and target.storage in _HEAP)):
            logs[target].add(_Write(t.and_(state.guard.term, when), pointer, size, tag))
        elif tag and not write and target in logs:
            violated, written = logs[target].conflict(pointer, size, tag)
            if violated is not FALSE:
                message = f"{target.name} is written as {_shown(written)} and read as {_shown(tag)}, {_ADVICE}"
                state.fail(t.and_(when, violated), message, detail=access.NO_SANITIZER)


def _check_declared(state: State, when: Term, pointer: Pointer, size: int, tag: Tag, write: bool) -> bool:
    """Whether the access may fall where no type is fixed."""
    target, is_open, wrong = pointer.object, False, []
    assert target.declared
    for offset in access.candidate_offsets(pointer, size):
        declared = target.declared.tag_at(offset)
        if not declared:
            is_open = True
        elif not _fits(tag, declared):
            wrong.append(access.overlap(pointer, 1, Pointer(target, offset), 1))
    if wrong and write:  # placement new leaves no trace in the IR
        reason = f"unless placement new changed its type, {target.name} is written as {_shown(tag)}, {_ADVICE}"
        state.refuse(t.and_(when, t.or_(*wrong)), reason)
    elif wrong:
        message = f"{target.name} is read as {_shown(tag)}, {_ADVICE}"
        state.fail(t.and_(when, t.or_(*wrong)), message, detail=access.NO_SANITIZER)
    return is_open
