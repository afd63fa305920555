"""Addresses in shared memory as the 32-bit numbers that PTX takes, and back.

Each shared variable gets a window of its own, far from the others and no better aligned than the variable is.
"""

from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.values import Number, Object, Pointer, Storage, Value, choose, number, term
from laneproof.execute.source import access
from laneproof.execute.source.state import SourceState
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

_SPACING = 1 << 24


class _Windows(dict[Object, int]):
    """Where each starts."""


def _windows(state: SourceState) -> _Windows:
    windows: _Windows = state.run.models.setdefault(_Windows, _Windows())
    return windows


def space_of(target: Object) -> str:
    """During a launch, when all that the host knows of is watched."""
    if target.on_access or target.storage is Storage.CONSTANT:
        return "global"
    return "local" if target.storage is Storage.STACK else "shared"


def to_shared(state: SourceState, address: Value) -> Number:
    windows, cases = _windows(state), []
    for when, pointer in access.pointers(state, address, "conversion to a shared address of"):
        if state.run.thread and space_of(pointer.object) != "shared":
            state.refuse(when, f"the shared address of {pointer.object.name}, which is not shared, is not modelled")
        start = windows.setdefault(pointer.object, (2 * len(windows) + 1) * _SPACING + pointer.object.align)
        cases.append((when, number(t.add(t.const(start, 64), term(pointer.offset, 64)))))
    return choose(cases, 64)


def from_shared(state: SourceState, address: Term) -> Value:
    """The last window also takes what lies in none, which is then out of its bounds."""
    word, cases = t.resize(address, 32), list[tuple[Term, Value]]()
    for target, start in _windows(state).items():
        offset = t.sub(word, t.const(start, 32))
        is_near = t.lt(t.add(offset, t.const(_SPACING, 32)), t.const(2 * _SPACING, 32))
        cases.append((is_near, Pointer(target, number(t.resize(offset, 64)))))
    if not cases:
        # Cooperative groups hold such an address, and use it only in tiles of several warps.
        nowhere = Object("shared memory that belongs to no variable", 0, 16, Storage.STATIC)
        nowhere.initial = Contents()
        return Pointer(nowhere)
    return choose(cases, 64)
