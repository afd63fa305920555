"""The steps that call and return, and what a function that is written in Python sees of its call."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from laneproof.execute.core.summaries import NoSummary
from laneproof.execute.memory.values import (
    GuardedUnion,
    Object,
    Partial,
    Pointer,
    Storage,
    Value,
    options,
)
from laneproof.execute.source import access, arithmetic, containers, failures, library, lifetimes, preconditions
from laneproof.execute.source.decoder import Decoder, Step
from laneproof.execute.source.library import HookCall
from laneproof.execute.source.program import Executable
from laneproof.execute.source.state import PathEnds, SourceState
from laneproof.execute.source.statics import start_of
from laneproof.ir import values as ir
from laneproof.ir.debug_info import readable
from laneproof.ir.module import Function
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported

NO_BODY = "a function with no body"
"""The name of the hook for those. It returns None for a call that it does not model."""


def call(decoder: Decoder, instruction: Instruction) -> Step | None:
    program, name = decoder.program, instruction.callee_name
    if model := program.model_of(instruction):
        return _modelled(decoder, instruction, model)
    if isinstance(instruction.callee, ir.Opaque):
        raise Unsupported("inline assembly is not modelled")
    if name and name.startswith("llvm.lifetime."):
        return lifetimes.lifetime(decoder, instruction)
    if failures.is_failure(program, instruction):
        return lambda state, _: state.end(failures.message(program, instruction), kind=failures.kind(instruction))
    if name and name.startswith("llvm.") and not library.find(name):
        if program.is_device:
            return _modelled(decoder, instruction, _of_thread)
        raise Unsupported(f"{library.kind_of(name)} is not modelled")
    assert instruction.callee
    sources, callee = [decoder.read(operand) for operand in instruction.operands], decoder.read(instruction.callee)
    widths = [decoder.width(value.type) for value in (*instruction.operands, instruction)]  # type: ignore[attr-defined]
    target, attributes = decoder.result(instruction), instruction.argument_attributes
    is_strict = not (decoder.is_library or decoder.is_artificial)
    body = program.module.functions.get(name) if name and not library.has_no_use_for_body(name) else None
    body = body if body and body.is_defined and _fits(instruction, body) and not program.is_replaceable(body) else None
    read = [n for n, given in enumerate(attributes) if is_strict and "noundef" in given and widths[n] != 8]
    declared = [parameter.attributes for parameter in body.signature.parameters] if body else attributes
    references = [n for n, given in enumerate(declared) if "nonnull" in given and (body or "dereferenceable" in given)]
    member = containers.member(program, decoder.function, body) if body else None
    precondition = preconditions.find(name or "")
    compares_keys = body is not None and preconditions.compares_keys(
        decoder.function, instruction, program.name_of(body)
    )

    def step(state: SourceState, registers: list[Value]) -> list[SourceState]:
        values = [registers[source] for source in sources]
        for n in read:
            if type(values[n]) in (Partial, GuardedUnion):
                values[n] = state.initialised(values[n], widths[n])
        for n in references:
            access.referred_to(state, values[n])
        if precondition:
            precondition(state, values)
        known, function = state.known, registers[callee]
        if body and compares_keys:
            return _resume(state, _compare_keys(state, program, body, values, instruction), registers, target, known)
        if body and member:
            ended = member(state, values, lambda given: state.run.call(state, program, body, given, instruction))
            return _resume(state, ended, registers, target, known)
        if body and name not in state.run.hooks:
            return _resume(state, state.run.call(state, program, body, values, instruction), registers, target, known)
        made = HookCall(state, instruction, values, widths)
        ended = _call_one(made, function.object) if type(function) is Pointer else _call_any(made, function)
        return _resume(state, ended, registers, target, known)

    return step


def _modelled(decoder: Decoder, instruction: Instruction, model: library.Hook) -> Step:
    sources, target = [decoder.read(operand) for operand in instruction.operands], decoder.result(instruction)
    widths = [decoder.width(value.type) for value in (*instruction.operands, instruction)]  # type: ignore[attr-defined]

    def step(state: SourceState, registers: list[Value]) -> None:
        value = model(HookCall(state, instruction, [registers[source] for source in sources], widths))
        state.registers = registers
        registers[target] = _fitted(value, widths[-1])

    return step


def _of_thread(call: HookCall) -> Value:
    if call.state.run.thread is None:
        call.state.end(f"{library.kind_of(call.instruction.callee_name or '')} is not modelled", conclusive=False)
    result: Value = call.state.run.thread.call(call)
    return result


def use_of_result(decoder: Decoder, instruction: Instruction) -> Iterator[Step]:
    """A C function may end with no `return`, but only if its caller ignores the result."""
    if not instruction.callee or decoder.is_library or "noundef" in instruction.attributes:
        return
    is_ignored = all(user.op == "phi" and not decoder.users[user.name] for user in decoder.users[instruction.name])
    if is_ignored or isinstance(instruction.callee, ir.Opaque) or (instruction.callee_name or "").startswith("llvm."):
        return
    callee, result, width = (
        decoder.read(instruction.callee),
        decoder.result(instruction),
        decoder.width(instruction.type),
    )

    def use(state: SourceState, registers: list[Value]) -> None:
        if type(registers[result]) in (Partial, GuardedUnion):
            targets = [target.object for _, target in options(registers[callee]) if type(target) is Pointer]
            if any(_returns_scalar(*target.origin) for target in targets if target.storage is Storage.FUNCTION):
                registers[result] = state.initialised(registers[result], width)

    yield use


def _returns_scalar(program: Executable, name: str) -> bool:
    """The IR also returns a small struct as a number, whose padding may be unset."""
    signature = program.module.node(program.describe(program.module.functions[name]).fields.get("type", ""))
    results = program.module.node(signature.fields.get("types", "")).items[:1]
    return any(program.types.is_scalar(program.types.bare(type_)) for type_ in results)


def _compare_keys(
    state: SourceState, program: Executable, comparator: Function, values: list[Value], site: Instruction
) -> list[tuple[SourceState, Value]]:
    """Calls a map's or a set's comparator, once it is seen not to put a key before itself."""
    ended = []
    for after, is_before in state.run.call(state, program, comparator, [*values[:2], values[1]], site):
        with suppress(PathEnds):
            preconditions.demand(after, t.not_(arithmetic.truth(after, is_before)), "the comparator is a strict order")
            ended += after.run.call(after, program, comparator, values, site)
    return ended


def compare_uniqued(state: SourceState, a: Value, b: Value, target: int, *, negated: bool) -> list[SourceState] | None:
    """Compares pointers that were marked by their values. None if these are not such pointers."""
    run, registers, known = state.run, state.registers, state.known
    sides = [{option.object for _, option in options(side) if type(option) is Pointer} for side in (a, b)]
    marks = [run.uniqued.get(object_) for object_ in sides[0] | sides[1]]
    if (
        not all(sides)
        or len(list(filter(None, marks))) < 2
        or run.is_running(same := run.program.function(max(filter(None, marks))))
    ):
        return None
    if not all(marks):
        state.end("comparing a pointer that may or may not be to a uniqued value is not modelled", conclusive=False)
    ended = run.call(state, run.program, same, [a, b], state.at)
    ended = [(after, arithmetic.binary(after, "xor", None, equal, int(negated), 1)) for after, equal in ended]
    return _resume(state, ended, registers, target, known)


def _resume(
    state: SourceState, ended: list[tuple[SourceState, Value]], saved: list[Value], target: int, known: object
) -> list[SourceState]:
    """Gives the caller's registers back. `state` becomes the first of those that returned, and the others follow it."""
    if not ended:
        raise PathEnds
    if len(ended) == 1 and ended[0][0] is state and state.known is known:
        state.registers, saved[target] = saved, ended[0][1]
        return []
    for after, value in reversed(ended):
        after.registers = saved if after is ended[0][0] else saved.copy()
        after.registers[target] = value
        if after.known is not known and after.known:
            after.rewrite_registers()
    first, *others = [after for after, _ in ended]
    if first is not state:
        others = [other.twin() if other is state else other for other in others]
        state.become(first)
    return others


def _call_any(made: HookCall, function: Value) -> list[tuple[SourceState, Value]]:
    state, ended = made.state, []
    targets = access.pointers(state, function, "call through")
    for number, (when, pointer) in enumerate(targets, 1):
        part = state.branch(when) if number < len(targets) else state
        try:
            part.registers = []
            ended += _call_one(HookCall(part, made.instruction, made.values, made.widths), pointer.object, direct=False)
        except PathEnds:
            continue
    return ended


def _call_one(made: HookCall, target: Object, *, direct: bool = True) -> list[tuple[SourceState, Value]]:
    state = made.state
    if target.storage is not Storage.FUNCTION:
        state.end(f"call of {target.name}, which is not a function", detail="address")
    program, name = target.origin
    if hook := state.run.hooks.get(name):
        if state.run.trial and not isinstance(hook, library.Repeatable):
            state.run.defeat_summary(NoSummary(None, f"each pass calls {readable(name)}, whose effect is recorded"))
            raise PathEnds
        return [(state, _fitted(hook(made), made.widths[-1]))]
    function = program.module.functions[name]
    if not function.is_defined or library.has_no_use_for_body(name):
        if model := library.find(name):
            if not direct:  # it might ask for this step to be started again
                state.end(f"a call of {readable(name)} through a pointer is not modelled", conclusive=False)
            return [(state, model(made))]
        if not (found := _elsewhere(state, program, name)):
            return [(state, _without_body(made, name))]
        program, function = found
    elif program.is_replaceable(function):
        program, function = _elsewhere(state, program, name) or (program, function)
    if not _fits(made.instruction, function):
        state.end(f"{readable(name)} is called as a function of another type", conclusive=False)
    return state.run.call(state, program, function, made.values, made.instruction)


def _fits(call: Instruction, function: Function) -> bool:
    signature = function.signature
    given, wanted = [operand.type for operand in call.operands], [parameter.type for parameter in signature.parameters]
    return call.type == signature.result and (given[: len(wanted)] if signature.variadic else given) == wanted


def _without_body(made: HookCall, name: str) -> Value:
    hook = made.state.run.hooks.get(NO_BODY)
    if hook and made.state.run.trial:
        made.state.run.defeat_summary(NoSummary(None, f"each pass calls {readable(name)}, which has no body"))
        raise PathEnds
    if hook is None or (value := hook(made)) is None:
        made.state.end(f"{readable(name)} has no body, so its call is not modelled", conclusive=False)
    return _fitted(value, made.widths[-1])


def _elsewhere(state: SourceState, program: Executable, name: str) -> tuple[Executable, Function] | None:
    if name == "__cxa_pure_virtual":
        state.end("a pure virtual function is called")
    if name.startswith("__cxa_") or "__throw_" in name:
        state.end("an exception is thrown, which is not modelled", conclusive=False)
    support = program.source.runtime()
    if (function := support.module.functions.get(name)) and function.is_defined:
        return support, function
    try:
        linked = program.source.definition(name, is_function=True)
    except Unsupported as refusal:
        state.end(str(refusal), conclusive=False)
    if linked is None:
        return None
    if linked.narrowing:
        state.run.narrow(linked.narrowing, state.guard.term)
    support, name = start_of(linked.program, name).object.origin  # it may be an alias
    return support, support.module.functions[name]


def _fitted(value: Value, width: int) -> Value:
    if value is None or not width:
        return None
    if isinstance(value, int):
        return value & ((1 << width) - 1)
    if not isinstance(value, Term):
        return value
    return arithmetic.from_vector(t.resize(arithmetic.vector(value, width), width))


def return_(decoder: Decoder, instruction: Instruction) -> Step:
    source = decoder.read(instruction.operands[0]) if instruction.operands else None
    lasting = [decoder.read(ir.Local(slot.type, slot.name or "")) for slot in decoder.lasting]
    is_strict = "noundef" in decoder.function.signature.attributes and not decoder.is_library
    is_reference = is_strict and "nonnull" in decoder.function.signature.attributes
    width = decoder.width(decoder.function.signature.result)

    def step(state: SourceState, registers: list[Value]) -> None:
        value = None if source is None else registers[source]
        if is_strict and any(type(option) is Partial for _, option in options(value)):
            value = state.initialised(value, width)
        registers[0] = access.referred_to(state, value) if is_reference else value
        for slot in lasting:
            lifetimes.end_lifetime(state, registers[slot])

    return step
