"""Compares the attributes and metadata of two IR functions, of their calls and of the symbols that they name.

Each list here is an allow-list: a change to an attribute that none of them names is a doubt on every input.
Any metadata may be dropped; what the new IR has must follow from the old.
"""

from collections.abc import Callable, Iterator, Set
from functools import partial
from typing import Any

from laneproof.execute.memory import narrowings
from laneproof.execute.memory.shared import Access
from laneproof.execute.refine.effects import Effects
from laneproof.execute.refine.ir_machine import IrMachine
from laneproof.execute.refine.trace import Event
from laneproof.ir import linkage
from laneproof.ir.attributes import of_function, of_value
from laneproof.ir.module import Function, Global, is_local
from laneproof.ir.parser import DEEPEST_NESTING
from laneproof.ir.values import Attributes, Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.results import Narrowing

Doubt = tuple[Narrowing, Term]
"""What is taken for granted, and the inputs on which it may be false."""
_Check = Callable[[str, Any], Term]
"""Given an attribute's name and value: the inputs on which it may be false."""

# The machine runs these, so that a false one is undefined behaviour or poison.
_RUN = frozenset(
    {"noundef", "range", "nonnull", "align", "noreturn", "returned", "dereferenceable", "dereferenceable_or_null"}
    | {"null_pointer_is_valid", "nofpclass"}
)
_HINTS = frozenset(
    {"alwaysinline", "inlinehint", "noinline", "optnone", "optsize", "minsize", "optdebug", "cold", "hot", "uwtable"}
    | {"frame-pointer", "min-legal-vector-width", "tune-cpu"}
)
# These only hold an optimiser back, or fill in a default.
_SAFE_TO_ADD = frozenset({"convergent", "nobuiltin", "noduplicate", "nomerge", "target-cpu", "target-features"})
_SAFE_TO_DROP = frozenset(
    {"nounwind", "willreturn", "mustprogress", "nofree", "nosync", "norecurse", "nocallback", "speculatable", "memory"}
    | {"noalias", "captures", "readonly", "readnone", "writeonly", "initializes", "writable", "dead_on_unwind"}
    | {"dead_on_return", "nocreateundeforpoison", "allocsize", "allockind", "builtin"}
)
_BROKEN_BY_BODY = frozenset({"memory", "captures", "readonly", "readnone", "writeonly", "initializes"})
_TRUE_OF_ALL_CALLEES = frozenset({"nounwind", "willreturn", "nosync"})  # if true of the caller
_TRUE_OF_INTRINSICS = frozenset({"nounwind", "willreturn", "mustprogress", "nofree", "nocallback", "norecurse"})
# These promise nothing. Nor does !llvm.loop for a loop that is unrolled to its end, without !llvm.access.group.
_METADATA_HINTS = frozenset(
    {"dbg", "DIAssignID", "prof", "unpredictable", "nontemporal", "annotation", "srcloc", "llvm.loop", "irr_loop"}
    | {"nosanitize", "memprof", "callsite", "pcsections"}
)
_METADATA_RUN = {  # by the machine
    "load": {"range", "noundef", "nonnull", "align", "dereferenceable", "dereferenceable_or_null"},
    "call": {"range"},
}


def doubts(source: IrMachine, target: IrMachine) -> Iterator[Doubt]:
    ours, theirs = Effects(source), Effects(target)
    for (old, old_check), (new, new_check) in zip(_stated(ours), _stated(theirs), strict=True):
        if not any("convergent" in call.stated for call in target.trace.events):
            old.pop("convergent", None)
        yield from _compare(old, new, new_check)
        for name in sorted(_BROKEN_BY_BODY & old.keys() & new.keys()):
            yield narrowings.added(name), t.and_(new_check(name, new[name]), t.not_(old_check(name, old[name])))
    for old_call, new_call in zip(source.trace.events, target.trace.events, strict=True):
        if old_call.callee:
            yield from _of_call(old_call, new_call, source.function)
    yield from _of_intrinsics(source.function, target.function)
    yield narrowings.added("inrange"), t.boolean(not target.values.in_range <= source.values.in_range)
    for name in sorted(source.env.symbols):
        yield from _of_symbol(name, source, theirs)
    yield from _of_metadata(source, target)


def perhaps_broken(source: IrMachine) -> Iterator[tuple[str, Term]]:
    """The attributes that a function may itself break, and on which inputs. An optimiser may then do anything."""
    for attributes, check in _stated(Effects(source)):
        yield from ((name, check(name, attributes[name])) for name in sorted(_BROKEN_BY_BODY & attributes.keys()))


def _stated(effects: Effects) -> Iterator[tuple[dict[str, Any], _Check]]:
    """The attributes of the function, of its result and of each parameter, with the way to check them."""
    machine = effects.machine
    signature = machine.function.signature
    whole = of_function(signature.function_attributes)
    if "align" in whole:  # of the code, which the machine does not run
        whole["function alignment"] = whole.pop("align")
    yield whole, effects.against_function
    yield of_value(signature.attributes), _unchecked
    for parameter, origin in zip(signature.parameters, machine.origins, strict=True):
        yield of_value(parameter.attributes), _unchecked if origin is None else partial(effects.against_pointer, origin)


def _unchecked(name: str, value: Any) -> Term:
    return t.TRUE


def _compare(
    old: Attributes, new: Attributes, check: _Check = _unchecked, true: Set[str] = frozenset()
) -> Iterator[Doubt]:
    for name in {**old, **new}:
        is_settled = name in _RUN or name in _HINTS or name in linkage.PASSING or linkage.is_compared(name)
        if is_settled or old.get(name) == new.get(name):
            continue
        if name in old and name not in _SAFE_TO_DROP:
            yield narrowings.changed(name), t.TRUE
        elif name in new and name not in _SAFE_TO_ADD and name not in true:
            yield narrowings.added(name), check(name, new[name])


def _of_call(old: Event, new: Event, caller: Function) -> Iterator[Doubt]:
    true = _TRUE_OF_ALL_CALLEES & caller.signature.function_attributes.keys()
    yield from _compare(old.stated, new.stated, true=true)
    for before, after in zip([old.result, *old.arguments], [new.result, *new.arguments], strict=True):
        yield from _compare(of_value(before.attributes), of_value(after.attributes), true=true | old.stated.keys())
    if "musttail" in old.site.flags - new.site.flags:
        yield narrowings.changed("musttail"), t.TRUE


def _of_intrinsics(before: Function, after: Function) -> Iterator[Doubt]:
    """Their calls come and go, so they are not paired: an attribute is known if all the old calls have it."""

    def stated(function: Function) -> Iterator[tuple[tuple[str, int], Attributes]]:
        for call in function.instructions():
            if (name := call.callee_name or "").startswith("llvm."):
                groups = [call.attributes, *call.argument_attributes]
                yield from (((name, n), of_value(group)) for n, group in enumerate(groups))

    common: dict[tuple[str, int], Attributes] = {}
    for place, attributes in stated(before):
        earlier = common.get(place, attributes)
        common[place] = {name: value for name, value in attributes.items() if earlier.get(name) == value}
    for place, attributes in stated(after):
        known = {name: value for name, value in common.get(place, {}).items() if attributes.get(name) == value}
        yield from _compare(known, attributes, true=_TRUE_OF_INTRINSICS)


def _of_symbol(name: str, source: IrMachine, theirs: Effects) -> Iterator[Doubt]:
    old, new = (
        module.globals.get(name) or module.functions.get(name)
        for module in (source.function.module, theirs.machine.function.module)
    )
    if old is None or new is None:
        return
    origin = source.env.provenance(source.env.symbols[name])
    had, has = linkage.symbol_attributes(old), linkage.symbol_attributes(new)
    for unnamed in sorted({"unnamed_addr", "local_unnamed_addr"} & has.keys() - had.keys()):
        yield narrowings.added(unnamed), theirs.compares(origin)
    if isinstance(old, Global) and isinstance(new, Global):
        before, after, layout = old.definition, new.definition, source.layout
        if (before.kind, after.kind) == ("global", "constant"):
            yield (
                narrowings.added("constant"),
                theirs.against_pointer(origin, "readonly", "") if is_local(had) else t.TRUE,
            )
        was, now = (each.align or layout.alignment(each.type) for each in (before, after))
        if now < was or (now > was and not before.is_final):
            yield narrowings.changed(f"the alignment of @{name}"), t.TRUE


def _of_metadata(source: IrMachine, target: IrMachine) -> Iterator[Doubt]:
    old, new = _Nodes(source.function), _Nodes(target.function)
    ours, theirs = source.trace.memory, target.trace.memory
    for access in theirs.accesses:
        for kind, node in new.on(access.instruction).items():
            alike = [each for each in ours.accesses if _implies(kind, old.on(each.instruction).get(kind), node)]
            yield narrowings.added(f"!{kind}"), t.and_(access.guard, t.not_(_is_covered(access, alike, kind)))
    for before, after in zip(source.trace.events, target.trace.events, strict=True):
        added = new.on(after.site).items() - old.on(before.site).items()
        yield from ((narrowings.added(f"!{kind}"), t.TRUE) for kind in sorted(kind for kind, _ in added))
    stated = {pair for instruction in source.function.instructions() for pair in old.on(instruction).items()}
    for instruction in target.function.instructions():
        for kind, node in new.on(instruction).items():
            if not any(kind == its_kind and _implies(kind, its_node, node) for its_kind, its_node in stated):
                yield narrowings.added(f"!{kind}"), t.TRUE
    for kind, reference in target.function.signature.metadata.items():
        if kind not in _METADATA_HINTS and old.node(source.function.signature.metadata.get(kind, "")) != new.node(
            reference
        ):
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
        kinds = sorted(instruction.metadata.keys() - _METADATA_HINTS - _METADATA_RUN.get(instruction.op, set()))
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
