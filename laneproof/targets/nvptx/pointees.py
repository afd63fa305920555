"""What the IR shows about the memory that a pointer points to: its address space, and that nothing writes it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from laneproof.execute.memory.environment import GENERIC
from laneproof.execute.memory.shared import Access
from laneproof.execute.refine.ir_machine import IrMachine
from laneproof.ir.semantics import truth
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.targets.nvptx.spaces import SPACES, SPECIAL_REGISTERS


class Pointees:
    def __init__(self, source: IrMachine, *, is_kernel: bool) -> None:
        self._source, self._env, self._is_kernel = source, source.env, is_kernel
        self._known: dict[tuple[Term, int], Term] = {}

    def lies_in_its_space(self, access: Access) -> Term:
        """Where the IR reaches these bytes through a pointer into the space that the PTX names."""
        if access.space == GENERIC or access.space in self._env.spaces_in(access.address):
            return t.TRUE
        ours = [*self._source.trace.memory.accesses, *self._source.readable]
        shown = [self._is_into(each, access.space) for each in ours]
        if all(term is t.TRUE for term in shown):
            return t.TRUE
        pairs = [(each, term) for each, term in zip(ours, shown, strict=True) if term is not t.FALSE]
        return t.or_(*[t.and_(each.guard, term, each.extent.overlaps(access.extent)) for each, term in pairs])

    def is_never_written(self, load: Access) -> bool:
        """By any thread of the launch. A device function's attributes say nothing of what its caller wrote."""
        env = self._env
        bases = {each for each in _sources(load.address.term) if each in env.pointers or each in env.objects}
        return bool(bases) and bases <= self._read_only

    @cached_property
    def _read_only(self) -> set[Term]:
        variables = self._source.function.module.globals
        constants = {
            address
            for name, address in self._env.symbols.items()
            if name in variables and variables[name].definition.kind == "constant"
        }
        return constants | {
            pointer
            for pointer, attributes in self._source.pointers.items()
            if self._is_kernel and "noalias" in attributes and attributes.keys() & {"readonly", "readnone"}
        }

    def _is_into(self, access: Access, space: int) -> Term:
        if access.space != GENERIC or access.pointer is None:
            return t.boolean(access.space == space)
        return self._points_into(access.pointer, space)

    def _points_into(self, pointer: Term, space: int) -> Term:
        base = self._base(pointer)
        if (base, space) not in self._known:
            self._known[base, space] = stated = t.or_(*self._stated[base, space])  # should an arm lead back here
            if base.op == "ite":
                derived = t.ite(base.args[0], *[self._points_into(arm, space) for arm in base.args[1:]])
            else:
                sources = _sources(base)
                is_given = space == SPACES["global"] and self._from_host.issuperset(sources)
                is_cast = any(self._env.windows.get(each) == space for each in sources)
                derived = t.or_(t.boolean(is_given or is_cast), *self._stated_of(sources, space))
            self._known[base, space] = t.or_(stated, derived)
        return self._known[base, space]

    def _base(self, pointer: Term) -> Term:
        return self._source.values.bases.get(pointer, pointer)

    def _stated_of(self, sources: Sequence[Term], space: int) -> list[Term]:
        return [condition for each in sources for condition in self._stated[each, space]]

    @cached_property
    def _stated(self) -> defaultdict[tuple[Term, int], list[Term]]:
        """For a generic pointer and a space, where a cast or `isspacep` says that it points there."""
        stated = defaultdict(list)
        for guard, pointer, space in self._source.values.casts:
            stated[self._base(pointer), space].append(guard)
        for term in t.walk(value for _, value in self._source.computed):
            if term.op == "apply" and (name := term.data.name).startswith("isspacep."):
                stated[self._base(term.args[0]), SPACES[name.removeprefix("isspacep.")]].append(truth(term))
        return stated

    @cached_property
    def _from_host(self) -> set[Term]:
        """A pointer that is made of these alone is global: the host can pass no other."""
        inputs = self._env.inputs.values() if self._is_kernel else ()
        given = [each for each in inputs if each.name.startswith("%") or each.name in SPECIAL_REGISTERS]
        return {lane.value for each in given for lane in each.lanes}


def _sources(value: Term) -> list[Term]:
    """The variables that a value is made of, without those that only choose between values."""
    used = {value}
    terms = list(t.walk([value]))
    for term in reversed(terms):
        if term in used:
            used.update(term.args[1:] if term.op == "ite" else term.args)
    return [term for term in terms if term.op == "var" and term in used]
