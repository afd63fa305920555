"""Compares an IR function with what an optimiser made of it."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import product

from laneproof.execute.memory import narrowings
from laneproof.execute.memory.environment import Environment
from laneproof.execute.memory.shared import Fault
from laneproof.execute.refine import attribute_checks
from laneproof.execute.refine.comparison import Comparison
from laneproof.execute.refine.float_rules import unmatched_flags
from laneproof.execute.refine.ir_machine import IrMachine, run_source
from laneproof.execute.refine.permissions import Permissions
from laneproof.execute.refine.trace import Event, EventKind, cells
from laneproof.execute.target import Target
from laneproof.ir import linkage
from laneproof.ir.attributes import is_builtin
from laneproof.ir.encoding import NO_BITS
from laneproof.ir.lanes import Lane
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Function, Global, Module, is_local
from laneproof.ir.semantics import truth
from laneproof.ir.tokens import names_in
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.support.results import Narrowing

_LEEWAY = frozenset({"dead_on_return", "writable"})
_LIBRARY = re.compile(r"(?:m|c|re|aligned_)alloc|free|str(?:n?len|n?cmp|r?chr|n?cpy)|mem(?:cmp|chr|cpy|move|set)|bcmp")
_MAX_GLOBALS_KEPT_APART = 8
_MAX_CONSTANT_BYTES = 256  # of a constant that may be read through a pointer that is compared with its address


def against_ir(before: Function, after: Function, processor: Target, lifted: Collection[Narrowing] = ()) -> Comparison:
    """The comparison does without the narrowings that are `lifted`."""
    if (before.module.layout.text or after.module.layout.text) != after.module.layout.text:
        raise Unsupported("the two files differ in their data layout")
    if before.module.triple.partition("-")[0] not in ("", after.module.triple.partition("-")[0]):
        raise Unsupported("the two files differ in their target")
    layout = after.module.layout  # opt fills in the layout of the file's triple
    _refuse_changed_interface(before, after, layout)
    env = Environment(processor, both_ir=True, lifted=lifted)
    source = run_source(before, layout, env)
    target = IrMachine(after, layout, env, [f"%{parameter.name}" for parameter in before.signature.parameters])
    _refuse_changed_calls(source, target)
    _refuse_changed_symbols(before.module, after.module, [*env.symbols, *[c.callee for c in source.trace.events]])
    _hold_to_noalias(target)
    comparison = Comparison(source, target.trace, "the new IR", computed=target.computed, their_choices=target.choices)
    comparison.excuses, comparison.widened = dict(_excuses(source)), partial(against_ir, before, after, processor)
    comparison.their_float_steps = target.floats.steps
    if flags := unmatched_flags(source.floats, target.floats):
        comparison.limits.append((t.TRUE, f"the new IR has {min(flags)} on an operation where the old may lack it"))

    def observe(name: str, wanted: Sequence[Lane], got: Sequence[Lane], call: Event | None = None) -> None:
        comparison.observe(name, cells(wanted), cells(got), call)
        # A second use tells undef from a value that is arbitrary but fixed.
        if target.choices.undefs_in(got) and (not env.unseen or source.choices.has_frozen(wanted)):
            comparison.observe(
                f"{name}, used again,", cells(source.choices.again(wanted)), cells(target.choices.again(got)), call
            )

    for ours, theirs in zip(source.trace.events, target.trace.events, strict=True):
        for n, (wanted, got) in enumerate(zip(ours.arguments, theirs.arguments, strict=True), 1):
            observe(f"argument {n} of {ours.name}", wanted.lanes, got.lanes, ours)
        comparison.limits.append(
            (t.ne(ours.guard, theirs.guard), f"{ours.name} is not called under the same condition")
        )
        comparison.pair(ours, t.TRUE, theirs.moment, theirs.faults)
    if source.returned and target.returned:
        observe("the result", source.returned, target.returned)
    comparison.finish(over_reads=False)
    if not env.unseen:  # with undef inputs, the search keeps frozen values from following undef
        _refuse_undef_for_frozen(comparison, target)
    for narrowing, condition in attribute_checks.doubts(source, target):
        comparison.doubt(narrowing, condition)
    permissions = Permissions(source, over_reads=False, has_alias_attributes=False)
    for claim in target.readable:
        comparison.doubt(narrowings.added("dereferenceable"), permissions.exceeded_by(claim))
    _state_facts_of_globals(source, comparison)
    return comparison


def _refuse_changed_interface(before: Function, after: Function, layout: DataLayout) -> None:
    old, new = before.signature, after.signature
    # An optimiser may change the convention of a function whose callers it sees.
    is_called_alike = is_local(old.attributes) or linkage.convention(old.attributes) == linkage.convention(
        new.attributes
    )
    if not is_called_alike or linkage.passed_by(old, layout) != linkage.passed_by(new, layout):
        raise Unsupported("the two functions differ in their parameter or result types, or in how they are passed")
    linkage.refuse_changed_symbol(before, after)


def _refuse_changed_calls(source: IrMachine, target: IrMachine) -> None:
    def protocol(call: Event, machine: IrMachine) -> list[object]:
        site = call.site
        if call.kind is not EventKind.CALL:
            space = call.atomic.store.space if call.atomic else None
            types = [each.type for each in call.arguments]
            return [call.strength, site.scope, site.flags, site.last_ordering, site.align, space, types]
        callee = machine.function.module.functions[call.callee]
        passed = [
            (site.type, site.attributes),
            *zip([each.type for each in site.operands], site.argument_attributes, strict=True),
        ]
        at_site = [linkage.passing(*each, machine.layout) for each in passed]
        return [
            linkage.convention(call.result.attributes),
            at_site,
            linkage.passed_by(callee.signature, machine.layout),
        ]

    if [call.name for call in source.trace.events] != [call.name for call in target.trace.events]:
        raise Unsupported("the two functions do not make the same calls in the same order")
    for ours, theirs in zip(source.trace.events, target.trace.events, strict=True):
        if protocol(ours, source) != protocol(theirs, target):
            raise Unsupported(f"the two functions differ in how they pass values to or from {ours.name}")


def _excuses(source: IrMachine) -> Iterator[tuple[str, Term]]:
    """What an optimiser can know of a function that one run of it does not show, and on which inputs."""
    function, env = source.function, source.env
    module, signature = function.module, function.signature
    for name in sorted(_LEEWAY & {name for parameter in signature.parameters for name in parameter.attributes}):
        yield name, t.TRUE
    if is_local(signature.attributes) and list(names_in(module.text)).count(function.name) > 1:
        yield "what its callers pass and use", t.TRUE
    for name in env.symbols.keys() & module.globals.keys():
        definition = module.globals[name].definition
        if definition.kind == "global" and is_local(definition.attributes):
            yield "all the uses of an internal global", t.TRUE
    reads_register = any(register.name in env.inputs for register in env.target.special_registers.values())
    if reads_register and env.target.has_launch_bounds(function):
        yield "the kernel's launch bounds", t.TRUE
    for call in source.trace.events:
        is_library = _LIBRARY.fullmatch(call.callee) and is_builtin(call.stated, signature.function_attributes)
        if is_library or call.stated.keys() & {"allocsize", "allockind"}:
            yield f"what @{call.callee} does", t.TRUE
    broken = [
        (name, condition) for name, condition in attribute_checks.perhaps_broken(source) if condition is not t.FALSE
    ]
    if broken:
        yield f"the function's own {broken[0][0]} attribute", t.or_(*[condition for _, condition in broken])


def _refuse_changed_symbols(before: Module, after: Module, names: Collection[str]) -> None:
    """Both runs share each global, as the first to mention it defines it."""
    for name in sorted(set(names)):
        first, second = (module.globals.get(name) or module.functions.get(name) for module in (before, after))
        if first is None and second is not None and not is_local(linkage.symbol_attributes(second)):
            raise Unsupported(f"the new IR uses @{name}, which the old does not declare")
        if first is None or second is None:
            continue
        linkage.refuse_changed_symbol(first, second)
        is_same = type(first) is type(second)
        if isinstance(first, Global) and isinstance(second, Global):
            old, new = first.definition, second.definition
            is_same = old.type == new.type and (old.kind != "constant" or str(old.initializer) == str(new.initializer))
        if not is_same:
            raise Unsupported(f"it uses @{name}, which the new IR defines in another way")


def _state_facts_of_globals(source: IrMachine, comparison: Comparison) -> None:
    """Globals do not overlap, and a constant holds its initializer whichever pointer reads it."""
    env = source.env
    if len(env.objects) <= _MAX_GLOBALS_KEPT_APART and source.trace.memory.accesses:
        env.keep_apart(env.objects.values())
    found = [pair for epoch in env.found.values() for pair in epoch.items()]
    for block in [env.blocks[base] for base in source.values.compared if base in env.blocks and found]:
        if block.size > _MAX_CONSTANT_BYTES:
            comparison.excuses[f"what {block.name} holds"] = t.TRUE
            continue
        for offset, (address, byte) in product(range(block.size), found):
            if (held := block[offset]).poison is NO_BITS:
                uses = [use for use, values in env.uses.items() if values.member is byte.value]
                seen = [byte.value, *[use for use in uses if use not in source.choices.hints]]
                is_held = t.and_(*[t.eq(each, held.value) for each in seen], t.not_(truth(byte.poison)))
                is_there = address.minus(env.objects[block.base].start.plus(offset)).is_zero()
                env.assumptions[t.implies(is_there, is_held)] = None


def _hold_to_noalias(target: IrMachine) -> None:
    """What is accessed through an argument that has become noalias is not also accessed in another way, if written."""
    env, memory = target.env, target.trace.memory
    added = [base for base, its in target.pointers.items() if "noalias" in its and not env.pointers[base]]
    if not added:
        return
    for own, other in product(memory.accesses, repeat=2):
        base = env.origin(own.address)
        if base in added and env.origin(other.address) not in (base, None) and (own.stored or other.stored):
            overlap = t.and_(own.guard, other.guard, own.extent.overlaps(other.extent))
            message = f"{own.verb} memory through a noalias argument that it also reaches in another way"
            memory.faults.append(
                Fault(env.meeting(own.address, other.address, overlap), "undefined", message, own.line)
            )


def _refuse_undef_for_frozen(comparison: Comparison, target: IrMachine) -> None:
    """Two uses settle it for a value that has only frozen choices. Memory is seen once, and a mixture needs more."""
    choices = comparison.source.choices
    for output in comparison.outputs:
        for wanted, got in zip(output.wanted, output.got, strict=True):
            if target.choices.undefs_in([Lane(got.value)]):
                kinds = {term in choices.undefs for term in t.walk([wanted.value]) if term in choices.hints}
                if False in kinds and (True in kinds or output.is_memory):
                    comparison.limits.append((output.binding, "undef in the new IR may stand for a frozen value"))
