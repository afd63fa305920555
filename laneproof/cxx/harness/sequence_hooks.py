"""Implements the callbacks with which probe.h makes and shows sequences of any length."""

from bisect import bisect_left
from collections.abc import Set

from laneproof.cxx.clang.program import Program
from laneproof.cxx.harness.hooks import HEAP_ALIGNMENT, Watcher
from laneproof.cxx.harness.inputs import POSITION
from laneproof.cxx.harness.layout import Holder, Region
from laneproof.execute.core.guards import Guard
from laneproof.execute.memory.declared import DeclaredType
from laneproof.execute.memory.values import Pointer, Storage, Value
from laneproof.execute.source import access, buffers
from laneproof.execute.source.library import HookCall
from laneproof.execute.source.sizes import Lengths, NeedsAnyLength
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.verify.inputs import (
    ALLOCATED,
    EACH,
    LENGTH,
    MAX_LISTED,
    Leaf,
    Path,
    path_text,
    position_in,
)

_DEVICE_ALIGNMENT = 256
_RELEASES = (Storage.STATIC, Storage.NEW, Storage.MALLOC)
_NOT_PLAIN = "has elements that are more than numbers, so its size must be a constant"


class SequenceHooks:
    """Each public method is a function of `probe.h`."""

    def __init__(self, watcher: Watcher, program: Program, endless: Set[str]) -> None:
        self._watcher, self._program, self._endless = watcher, program, endless
        self._inputs, self._domain = watcher.inputs, watcher.inputs.domain
        self._before_element: Guard | None = None
        self._indices: dict[Path, list[int]] = {}
        """In a replay: the elements that are given values."""

    def is_array(self, call: HookCall) -> bool:
        path, domain = self._watcher.path_of(call), self._domain
        if domain.given is not None:
            return path_text((*path, POSITION)) in domain.given
        if EACH in path:
            self._inputs.unplain.add(path[: path.index(EACH)])
        return domain.sizes.lengths is Lengths.ANY and path not in domain.short and EACH not in path

    def any_length(self, call: HookCall) -> Term:
        path, sizes = self._watcher.path_of(call), self._domain.sizes
        most, sizes.were_symbolic = min(sizes.max_length(call.concrete(1)), call.concrete(2)), True
        return self._share_length(path, t.var(path_text((*path, LENGTH)), 64, 0, most))

    def _share_length(self, path: Path, length: Term) -> Term:
        position = None if self._domain.given is not None else self._position(path)
        return self._watcher.share((*path, LENGTH), Leaf(length, position=position)).term

    def most(self, call: HookCall) -> int:
        return self._domain.sizes.max_length(call.concrete(1))

    def elements(self, call: HookCall) -> Value:
        path, length, holder = self._watcher.path_of(call), call.term(1), Holder(call.concrete(4))
        storage, is_null = _RELEASES[call.concrete(6)], t.FALSE
        if holder is Holder.BUFFER:
            self._share_length(path, length)
        elif storage is not Storage.MALLOC:
            is_allocated = self._watcher.share((*path, ALLOCATED), Leaf(t.var(path_text((*path, ALLOCATED)), t.BOOL)))
            is_null = t.and_(t.eq(length, t.const(0, 64)), t.not_(is_allocated.term))
        align = call.concrete(3) if holder is Holder.VIEW else max(call.concrete(3), self._buffer_alignment(holder))
        name = path_text(path) if holder is Holder.BUFFER else f"{path_text(path)}'s elements"
        first = buffers.new_input(call.state, name, length, call.concrete(2), align, storage, is_null, may_grow=True)
        first.object.is_observed = True
        if holder is Holder.BUFFER and name in self._endless:
            first.object.is_endless, first.object.unsized = True, f"the size of {name} is not known"
        owner = self._watcher.locate(call.values[5], 0)
        self._watcher.regions[first.object] = Region(first.object, path, "", holder, owner=owner[0] if owner else None)
        self._before_element = call.state.guard
        return first

    def _buffer_alignment(self, holder: Holder) -> int:
        return _DEVICE_ALIGNMENT if holder is Holder.BUFFER and self._program.options.architecture else HEAP_ALIGNMENT

    def next_given(self, call: HookCall) -> int:
        path = self._watcher.path_of(call)
        if path not in self._indices:
            start = f"{path_text(path)}["
            names = (name for name in self._domain.given or () if name.startswith(start))
            self._indices[path] = sorted({int(name[len(start) :].partition("]")[0]) for name in names})
        indices = self._indices[path]
        return indices[at] if (at := bisect_left(indices, call.concrete(1))) < len(indices) else -1

    def samples(self, call: HookCall) -> bool:
        """Both versions of a function must get the same answer for an output, whatever its length in each."""
        path, domain, length = self._watcher.path_of(call), self._domain, call.values[1]
        if domain.given is not None:
            is_long = isinstance(length, int) and length > MAX_LISTED
            return is_long and not call.concrete(2) and path_text((*path, POSITION)) in domain.given
        if call.concrete(2):
            return True
        is_short = (*path, LENGTH) in self._inputs.leaves and path not in self._inputs.positions
        if is_short or not (domain.sizes.lengths is Lengths.ANY or path in self._inputs.positions):
            if domain.sizes.lengths is Lengths.SHORT and call.state.run.has_symbolic_sizes:
                raise NeedsAnyLength
            return False
        self._position(path)
        self._watcher.sampled.add((*path, LENGTH))
        domain.sizes.were_symbolic = True
        return True

    def position(self, call: HookCall) -> Term:
        path, given = self._watcher.path_of(call), self._domain.given
        return self._position(path) if given is None else t.const(given.get(path_text((*path, POSITION)), 0), 64)

    def _position(self, path: Path) -> Term:
        return self._inputs.positions.setdefault(path, position_in(path_text(path)))

    def repeat(self, call: HookCall) -> None:
        """An element that limits its values, or leads to more, cannot stand for the others."""
        path, (first, one) = self._watcher.path_of(call), call.values[1:]
        assert isinstance(first, Pointer) and isinstance(one, Pointer) and isinstance(one.object.size, int)
        inputs, size, made = self._inputs, one.object.size, self._watcher.regions[one.object]
        own = {p: leaf for p, leaf in inputs.leaves.items() if p[: len(path) + 1] == (*path, EACH)}
        is_plain = call.state.guard is self._before_element and not made.opaque and not made.deferred
        is_plain &= all(
            leaf.term.op == "apply" and not leaf.labels and p not in inputs.flags for p, leaf in own.items()
        )
        value = access.load(call.state, one, size)
        if not (is_plain and buffers.repeat(call.state, first.object, value, size, inputs.positions[path])):
            inputs.unplain.add(path)
        self._watcher.regions[first.object].parts = made.parts
        first.object.declared = DeclaredType(self._program.types, self._watcher.template_argument(call), repeats=True)
        call.state.kill(one.object)
        call.fail(t.boolean(path in inputs.unplain), f"{path_text(path)} {_NOT_PLAIN}", conclusive=False)
