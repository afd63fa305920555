"""Records of earlier accesses, for the rules that relate two of them. Each holds on all paths: states need no copy."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from laneproof.execute.memory.declared import UNTYPED, Tag, may_alias
from laneproof.execute.memory.values import Number, Object, Pointer, Storage, overlap
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, Term


class LoggedAccess(NamedTuple):
    when: Term
    """The inputs on which it is made."""
    pointer: Pointer
    size: Number
    is_write: bool
    tag: Tag = UNTYPED

    def overlap(self, other: "LoggedAccess") -> Term:
        return overlap(self.pointer, self.size, other.pointer, other.size)


class RestrictScope(Object):
    """One lifetime of a restricted pointer. It is an object, so that each path knows whether it is alive."""

    __slots__ = ("accesses", "member")

    def __init__(self, name: str) -> None:
        super().__init__(name, 0, 1, Storage.STACK)
        self.member: tuple[Object, int] | None = None
        """Where the pointer is held, if it is a member."""
        self.accesses: dict[Object, tuple[list[LoggedAccess], list[LoggedAccess]]] = {}
        """For each object that it has pointed to: the accesses through other pointers, and those through this one."""


@dataclass
class OperandLog:
    """What one of several unordered operands accesses."""

    reads: dict[Object, dict[object, LoggedAccess]] = field(default_factory=lambda: defaultdict(dict))
    writes: dict[Object, dict[object, LoggedAccess]] = field(default_factory=lambda: defaultdict(dict))


class PureCall(NamedTuple):
    """A running call of a function with the attribute `pure` or `const`."""

    name: str
    may_read: bool
    outer_objects: frozenset[Object]


class WriteLog:
    """The writes to one object on all paths, in order."""

    def __init__(self) -> None:
        self._writes: list[LoggedAccess] = []
        self._bytes: dict[Tag, set[int]] = defaultdict(set)
        self._anywhere: set[Tag] = set()

    def __len__(self) -> int:
        return len(self._writes)

    def forget(self, start: int, stop: int) -> None:
        del self._writes[start:stop]

    def add(self, write: LoggedAccess) -> None:
        self._writes.append(write)
        if write.tag and isinstance(offset := write.pointer.offset, int) and isinstance(write.size, int):
            self._bytes[write.tag].update(range(offset, offset + write.size))
        elif write.tag:
            self._anywhere.add(write.tag)

    def conflict(self, pointer: Pointer, size: Number, tag: Tag) -> tuple[Term, Tag]:
        """When the last write to a range had a type that `tag` may not read, and one such type."""
        violated, culprit = FALSE, UNTYPED
        if self._may_conflict(pointer, size, tag):
            for write in self._writes:
                is_wrong = not may_alias(tag, write.tag)
                if is_wrong or violated is not FALSE:
                    hit = t.and_(write.when, overlap(pointer, size, write.pointer, write.size))
                    violated = t.ite(hit, t.boolean(is_wrong), violated)
                    culprit = write.tag if is_wrong and hit is not FALSE else culprit
        return violated, culprit

    def _may_conflict(self, pointer: Pointer, size: Number, tag: Tag) -> bool:
        if not all(may_alias(tag, other) for other in self._anywhere):
            return True
        others = [written for other, written in self._bytes.items() if not may_alias(tag, other)]
        if not (isinstance(pointer.offset, int) and isinstance(size, int)):
            return bool(others)
        return not all(written.isdisjoint(range(pointer.offset, pointer.offset + size)) for written in others)
