"""Compares the metadata of two IR functions. Any may be dropped; what the new IR has must follow from the old."""

from collections.abc import Iterator
from typing import Any

from laneproof.execute.memory import narrowings
from laneproof.execute.memory.shared import Access
from laneproof.execute.refine.attribute_checks import Doubt
from laneproof.execute.refine.ir_machine import IrMachine
from laneproof.ir.module import Function
from laneproof.ir.parser import DEEPEST_NESTING
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

# These promise nothing. Nor does !llvm.loop for a loop that is unrolled to its end, without !llvm.access.group.
_HINTS = frozenset(
    {"dbg", "DIAssignID", "prof", "unpredictable", "nontemporal", "annotation", "srcloc", "llvm.loop", "irr_loop"}
    | {"nosanitize", "memprof", "callsite", "pcsections"}
)
_RUN = {  # by the machine
    "load": {"range", "noundef", "nonnull", "align", "dereferenceable", "dereferenceable_or_null"},
    "call": {"range"},
}


def doubts(source: IrMachine, target: IrMachine) -> Iterator[Doubt]:
    old, new = _Nodes(source.function), _Nodes(target.function)
    ours, theirs = source.trace.memory, target.trace.memory
    for access in theirs.accesses:
        for kind, node in new.on(access.instruction).items():
            alike = [each for each in ours.accesses if _implies(kind, old.on(each.instruction).get(kind), node)]
            yield narrowings.added(f"!{kind}"), t.and_(access.guard, t.not_(_is_covered(access, alike, kind)))
    for before, after in zip(source.trace.calls, target.trace.calls, strict=True):
        added = new.on(after.site).items() - old.on(before.site).items()
        yield from ((narrowings.added(f"!{kind}"), t.TRUE) for kind in sorted(kind for kind, _ in added))
    stated = {pair for instruction in source.function.instructions() for pair in old.on(instruction).items()}
    for instruction in target.function.instructions():
        for kind, node in new.on(instruction).items():
            if not any(kind == its_kind and _implies(kind, its_node, node) for its_kind, its_node in stated):
                yield narrowings.added(f"!{kind}"), t.TRUE
    for kind, reference in target.function.signature.metadata.items():
        if kind not in _HINTS and old.node(source.function.signature.metadata.get(kind, "")) != new.node(reference):
            yield narrowings.added(f"!{kind}"), t.TRUE


class _Nodes:
    """Metadata as nested tuples, so that it compares however the two files number it."""

    def __init__(self, function: Function) -> None:
        self._module = function.module
        self._resolved: dict[str, Any] = {}
        self._on = {instruction: self._attached(instruction) for instruction in function.instructions()}

    def on(self, instruction: Instruction | None) -> dict[str, Any]:
        return self._on[instruction] if instruction else {}

    def node(self, reference: str, depth: int = 0) -> Any:
        if not reference.startswith("!") or reference.startswith('!"'):
            return reference
        if reference not in self._resolved:
            self._resolved[reference] = object()  # which equals nothing in the other file
            node = self._module.node(reference)
            if reference in node.items:  # it has an identity, such as an alias scope: named by order of appearance
                self._resolved[reference] = sum(isinstance(each, int) for each in self._resolved.values())
            elif depth < DEEPEST_NESTING:
                parts = [*node.items, *node.fields.values()]
                self._resolved[reference] = tuple(self.node(part, depth + 1) for part in parts)
        return self._resolved[reference]

    def _attached(self, instruction: Instruction) -> dict[str, Any]:
        kinds = sorted(instruction.metadata.keys() - _HINTS - _RUN.get(instruction.op, set()))
        return {kind: self.node(instruction.metadata[kind]) for kind in kinds}


def _implies(kind: str, old: Any, new: Any) -> bool:
    match kind, old, new:
        case "tbaa", (_, tuple() as accessed, _), (base, general, "i64 0") if old != new and base == general:
            # Merging two accesses leaves a scalar tag for a common ancestor. A scalar type is (name, parent, 0).
            while accessed != general and isinstance(accessed, tuple) and len(accessed) > 1:
                accessed = accessed[1]
            return bool(accessed == general)
    return bool(old == new)


def _is_covered(access: Access, others: list[Access], kind: str) -> Term:
    if kind == "tbaa.struct":  # its offsets count from the start of the access
        others = [each for each in others if each.extent == access.extent]
    if any(each.guard is access.guard and each.extent == access.extent for each in others):
        return t.TRUE
    return t.and_(*[t.or_(*[each.touches(place) for each in others]) for place in access.places])
