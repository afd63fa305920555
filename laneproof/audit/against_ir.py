"""Compares an IR function with what an optimiser made of it."""

from collections.abc import Sequence

from laneproof import terms as t
from laneproof.audit.comparison import Comparison
from laneproof.audit.ir_machine import IrMachine, run_source
from laneproof.audit.trace import Call, cells
from laneproof.audit.world import World
from laneproof.errors import Unsupported
from laneproof.ir.entities import Function, Signature
from laneproof.ir.lanes import Lane

# Either checked, or no promise about what the function does.
_UNDERSTOOD = frozenset(
    {"noundef", "range", "nonnull", "align", "noreturn", "dso_local", "local_unnamed_addr", "unnamed_addr"}
    | {"target-cpu", "target-features"}
)
_ABI = ("byval", "signext", "zeroext")


def against_ir(before: Function, after: Function) -> Comparison:
    if _interface(before.signature) != _interface(after.signature):
        raise Unsupported("the two functions differ in their parameter or result types")
    if (before.module.layout.text or after.module.layout.text) != after.module.layout.text:
        raise Unsupported("the two files differ in their data layout")
    world, layout = World(poison=True), after.module.layout  # opt fills in the layout of the file's triple
    source = run_source(before, layout, world)
    target = IrMachine(after, layout, world, [f"%{parameter.name}" for parameter in before.signature.parameters])
    comparison = Comparison(source, target.trace, "the new IR")
    if [call.callee for call in source.trace.calls] != [call.callee for call in target.trace.calls]:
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
        comparison.pair_call(ours, theirs.guard, theirs.moment)
    if source.returned and target.returned:
        observe("the result", source.returned, target.returned)
    comparison.finish(over_reads=False)
    _refuse_undef_for_frozen(comparison, target)
    comparison.computed = target.computed
    comparison.assumptions.append("an input may be poison, but is not undef")
    if unchecked := _new_promises(before, after):
        comparison.assumptions.append(f"what the new IR promises with {', '.join(unchecked)} is true")
    return comparison


def _interface(signature: Signature) -> list[object]:
    parts = [(signature.result, signature.attributes), *[(p.type, p.attributes) for p in signature.parameters]]
    return [(type_, [attributes.get(name) for name in _ABI]) for type_, attributes in parts]


def _refuse_undef_for_frozen(comparison: Comparison, target: IrMachine) -> None:
    """Two uses settle it for a value that has only frozen choices. Memory is seen once, and a mixture needs more."""
    choices = comparison.source.choices
    for output in comparison.outputs:
        for wanted, got in zip(output.wanted, output.got, strict=True):
            if target.choices.undefs_in([Lane(got.value)]):
                kinds = {term in choices.undefs for term in t.walk([wanted.value]) if term in choices.hints}
                if False in kinds and (True in kinds or output.is_memory):
                    comparison.limits.append((output.binding, "undef in the new IR may stand for a frozen value"))


def _new_promises(before: Function, after: Function) -> list[str]:
    def promises(function: Function) -> set[tuple[object, str, object]]:
        signature = function.signature
        groups = [signature.attributes, signature.function_attributes, *[p.attributes for p in signature.parameters]]
        found: set[tuple[object, str, object]] = {
            (n, name, value)
            for n, group in enumerate(groups)
            for name, value in group.items()
            if name not in _UNDERSTOOD
        }
        for instruction in function.instructions():
            found |= {(None, f"!{name}", None) for name in instruction.metadata if name not in {*_UNDERSTOOD, "dbg"}}
            if (instruction.callee_name or "").startswith("llvm.lifetime."):
                found.add((instruction.callee_name, "llvm.lifetime", tuple(instruction.operands)))
            if "inbounds" in instruction.flags:
                found.add((instruction.element_type, "inbounds", tuple(instruction.operands)))
        return found

    return sorted({name for _, name, _ in promises(after) - promises(before)})
