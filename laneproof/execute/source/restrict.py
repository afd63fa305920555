"""`__restrict`: in such a pointer's scope, bytes that change are accessed only through it, or never through it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from laneproof.execute.memory.objects import Contents, Object, Storage
from laneproof.execute.memory.values import Pointer, Value, choose, options
from laneproof.execute.source import access
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, Term

if TYPE_CHECKING:
    from laneproof.execute.source.state import State


class _Access(NamedTuple):
    when: Term
    pointer: Pointer
    size: int
    is_write: bool


class Scope(Object):
    """One lifetime of a restricted pointer. It is an object, so that each path knows whether it is alive."""

    __slots__ = ("accesses",)

    def __init__(self, name: str) -> None:
        super().__init__(name, 0, 1, Storage.STACK)
        self.accesses: dict[Object, tuple[list[_Access], list[_Access]]] = {}
        """For each object that it has pointed to: the accesses through other pointers, and those through this one."""


def enter(state: State, name: str) -> Scope:
    """The scope ends with the running call at the latest."""
    scope = Scope(name)
    state.memory[scope] = Contents(state.token)
    state.run.dynamic_stack.append(scope)
    state.run.restricted.append(scope)
    return scope


def based_on(scope: Scope, value: Value) -> Value:
    cases = []
    for when, option in options(value):
        if type(option) is Pointer:
            scope.accesses.setdefault(option.object, ([], []))
            based = option.based_on | {scope}
            option = Pointer(option.object, option.offset, option.bounds, option.step, option.phase, based)
        cases.append((when, option))
    return choose(cases, 64)


def check(state: State, address: Value, size: int, *, write: bool) -> None:
    for when, pointer in options(address):
        if type(pointer) is Pointer:
            for scope in state.run.restricted:
                if pointer.object in scope.accesses and (contents := state.contents(scope)):
                    _record(state, scope, _Access(t.and_(when, contents.alive), pointer, size, write))


def _record(state: State, scope: Scope, new: _Access) -> None:
    lists, is_based = scope.accesses[new.pointer.object], scope in new.pointer.based_on
    clashes = [
        t.and_(old.when, overlap)
        for old in lists[not is_based]
        if (old.is_write or new.is_write)
        and (overlap := access.overlap(old.pointer, old.size, new.pointer, new.size)) is not FALSE
    ]
    state.run.work += len(lists[not is_based]) // 8
    message = (
        f"{new.pointer.object.name} changes, and is accessed both through the __restrict pointer {scope.name} "
        "and in another way"
    )
    state.fail(t.and_(new.when, t.or_(*clashes)), message, detail=access.NO_SANITIZER)
    lists[is_based].append(new._replace(when=t.and_(state.guard.term, new.when)))
