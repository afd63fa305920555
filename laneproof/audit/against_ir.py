"""Compares an IR function with what an optimiser made of it."""

import re
from collections.abc import Sequence
from itertools import product

from laneproof import terms as t
from laneproof.audit.comparison import Comparison
from laneproof.audit.ir_machine import IrMachine, run_source
from laneproof.audit.memory import Fault
from laneproof.audit.promises import convention, newly_made
from laneproof.audit.trace import Call, cells
from laneproof.audit.world import SPACES, SPECIAL_REGISTERS, World
from laneproof.errors import Unsupported
from laneproof.ir.entities import Function, Signature, is_local
from laneproof.ir.lanes import Lane
from laneproof.ir.module import Module
from laneproof.ir.tokens import names_in
from laneproof.ir.types import Type
from laneproof.ir.values import Attributes

_ABI = ("byval", "signext", "zeroext", "inreg")
_LEEWAY = frozenset({"dead_on_return", "writable"})
_NVPTX_SPACES = [SPACES[name] for name in ("global", "shared", "const", "local")]


def against_ir(before: Function, after: Function) -> Comparison:
    if _interface(before.signature) != _interface(after.signature):
        raise Unsupported("the two functions differ in their parameter or result types, or in how they are passed")
    if (before.module.layout.text or after.module.layout.text) != after.module.layout.text:
        raise Unsupported("the two files differ in their data layout")
    layout = after.module.layout  # opt fills in the layout of the file's triple
    world = World(both_ir=True, separate=_NVPTX_SPACES if after.module.triple.startswith("nvptx") else ())
    source = run_source(before, layout, world)
    target = IrMachine(after, layout, world, [f"%{parameter.name}" for parameter in before.signature.parameters])
    _refuse_changed_globals(before.module, after.module, world)
    _hold_to_noalias(target)
    comparison = Comparison(source, target.trace, "the new IR", excuse=_excuse(before, world))
    if list(map(_protocol, source.trace.calls)) != list(map(_protocol, target.trace.calls)):
        raise Unsupported("the two functions do not make the same calls in the same order")

    def observe(name: str, wanted: Sequence[Lane], got: Sequence[Lane], call: Call | None = None) -> None:
        comparison.observe(name, cells(wanted), cells(got), call)
        if target.choices.undefs_in(got):  # a second use tells undef from a value that is arbitrary but fixed
            comparison.observe(
                f"{name}, used again,", cells(source.choices.again(wanted)), cells(target.choices.again(got)), call
            )

    for ours, theirs in zip(source.trace.calls, target.trace.calls, strict=True):
        for n, (wanted, got) in enumerate(zip(ours.arguments, theirs.arguments, strict=True), 1):
            observe(f"argument {n} of @{ours.callee}", wanted.lanes, got.lanes, ours)
        comparison.pair_call(ours, theirs.guard, theirs.moment, theirs.faults)
    if source.returned and target.returned:
        observe("the result", source.returned, target.returned)
    comparison.finish(over_reads=False)
    _refuse_undef_for_frozen(comparison, target)
    comparison.computed = target.computed
    comparison.assumptions.append("an input may be poison, but is not undef")
    if unchecked := newly_made(before, after):
        comparison.assumptions.append(f"what the new IR promises with {', '.join(unchecked)} is true")
    return comparison


def _passing(type_: Type, attributes: Attributes) -> object:
    return type_, [attributes.get(name) for name in _ABI]


def _interface(signature: Signature) -> list[object]:
    """An optimiser may change the convention of a function whose callers it sees."""
    called_as = [] if is_local(signature.attributes) else convention(signature.attributes)
    passed = [_passing(parameter.type, parameter.attributes) for parameter in signature.parameters]
    return [called_as, _passing(signature.result, signature.attributes), *passed]


def _protocol(call: Call) -> list[object]:
    passed = [_passing(each.type, each.attributes) for each in (call.result, *call.arguments)]
    return [call.callee, convention(call.result.attributes), *passed]


def _excuse(function: Function, world: World) -> str:
    """What an optimiser can know of a function that one run of it does not show."""
    module, signature = function.module, function.signature
    if leeway := sorted(_LEEWAY & {name for parameter in signature.parameters for name in parameter.attributes}):
        return leeway[0]
    if is_local(signature.attributes) and list(names_in(module.text)).count(function.name) > 1:
        return "what its callers pass and use"
    for name in world.symbols.keys() & module.globals.keys():
        definition = module.globals[name].definition
        if definition.kind == "global" and is_local(definition.attributes):
            return "all the uses of an internal global"
    is_bounded = world.inputs.keys() & SPECIAL_REGISTERS.keys() and re.search("(?:max|req)ntid", module.text)
    return "the kernel's launch bounds" if is_bounded else ""


def _refuse_changed_globals(before: Module, after: Module, world: World) -> None:
    """Both runs share each global, as the first to mention it defines it."""
    for name in sorted(world.symbols.keys() & before.globals.keys() & after.globals.keys()):
        old, new = before.globals[name].definition, after.globals[name].definition
        is_other_constant = old.kind == "constant" and str(old.initializer) != str(new.initializer)
        if is_other_constant or (old.type, old.address_space) != (new.type, new.address_space):
            raise Unsupported(f"it uses @{name}, which the new IR defines in another way")


def _hold_to_noalias(target: IrMachine) -> None:
    """What is accessed through an argument that has become noalias is not also accessed in another way, if written."""
    world, memory = target.world, target.trace.memory
    added = [base for base, its in target.pointers.items() if "noalias" in its and not world.pointers[base]]
    for own, other in product(memory.accesses if added else (), repeat=2):
        base = world.origin(own.address)
        if base in added and world.origin(other.address) not in (base, None) and (own.stored or other.stored):
            overlap = t.and_(own.guard, other.guard, own.extent.overlaps(other.extent))
            message = f"{own.verb} memory through a noalias argument that it also reaches in another way"
            memory.faults.append(
                Fault(world.meeting(own.address, other.address, overlap), "undefined", message, own.line)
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
