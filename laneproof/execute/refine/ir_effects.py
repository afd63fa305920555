"""Runs what involves other threads: atomics, fences, a target's shuffles and barriers, and inline assembly.

Only one thread is run. So each of these is an `Event` with an arbitrary result, and what it means is never needed: the
other side must do the same thing, to the same operands, at the same place in the order, and at least as strongly.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from laneproof.execute.memory.shared import Access
from laneproof.execute.refine.ir_calls import HARMLESS, IrFrame, next_result, record
from laneproof.execute.refine.ir_values import Lanes, space_of
from laneproof.execute.refine.trace import Atomic, EventKind, Passed
from laneproof.execute.target import InlineAssembler, SpecialRegister, Strength, SyncScope, TargetEffect
from laneproof.ir import atomics
from laneproof.ir import lanes as ops
from laneproof.ir.atomics import Ordering
from laneproof.ir.attributes import PURITY
from laneproof.ir.encoding import decode, encode
from laneproof.ir.inline_asm import InlineAsm
from laneproof.ir.lanes import Lane
from laneproof.ir.semantics import bit, truth
from laneproof.ir.types import VOID, IntType, StructType, Type
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.support.softfloat import Format

_COMES_BACK = dict.fromkeys(("willreturn", "nounwind"), "")
_KINDS = {"load": EventKind.LOAD, "store": EventKind.STORE, "atomicrmw": EventKind.UPDATE}
_KINDS |= {"cmpxchg": EventKind.COMPARE_EXCHANGE}
_NOTHING = Passed([], VOID, {})


class ThreadEffects:
    """It is also the `AssemblyHost`."""

    def __init__(self, frame: IrFrame) -> None:
        self._frame, self._env = frame, frame.env
        self._site, self._poison = Instruction("call"), t.FALSE
        """The inline assembly that is being run, and whether an operand of it is poison."""

    def atomic(self, instruction: Instruction) -> Lanes:
        frame, op, ordering = self._frame, instruction.op, atomics.ordering_of(instruction)
        if op == "fence":
            self._fence(instruction, Strength(ordering, self._env.target.scope(instruction.scope, None)), t.TRUE)
            return []
        pointer, *operands = instruction.operands[::-1] if op == "store" else instruction.operands
        type_, space = operands[0].type if operands else instruction.type, space_of(pointer.type)
        given = [frame.operand(operand) for operand in operands]
        has_matched: list[Lane] = []

        def update(old: Lanes) -> Lanes:
            if op == "cmpxchg":
                is_equal, poison = t.eq(old[0].value, given[0][0].value), t.or_(old[0].poison, given[0][0].poison)
                if "weak" in instruction.flags and self._env.both_ir:  # assembly need not fail without cause
                    name = f"whether call {len(frame.trace.events) + 1} fails spuriously"
                    is_equal = t.and_(is_equal, t.not_(truth(self._env.input(name, IntType(1), frame.layout)[0].value)))
                has_matched.append(Lane(bit(is_equal), poison))
                return [ops.poisoned(ops.choose(is_equal, given[1][0], old[0]), poison)]
            if op == "atomicrmw" and instruction.predicate != "xchg":
                return frame.compute(atomics.update_of(instruction), [old, given[0]])
            return given[0] if given else old

        scope = self._env.target.scope(instruction.scope, None if ordering else space)
        strength = Strength(Ordering.RELAXED if scope is SyncScope.THREAD else ordering, scope)
        lane = frame.settled(pointer, "an address")
        old = self._atomic(instruction, _KINDS[op], lane, space, type_, strength, update, given)
        if op == "store":
            return []
        return [*old, *has_matched] if isinstance(instruction.type, StructType) else old

    def _atomic(
        self,
        site: Instruction,
        kind: EventKind,
        pointer: Lane,
        space: int,
        type_: Type,
        strength: Strength,
        update: Callable[[Lanes], Lanes],
        operands: Sequence[Lanes] = (),
    ) -> Lanes:
        """Gives the old value."""
        frame, env, size = self._frame, self._env, self._frame.layout.store_size(type_)
        align, address = site.align or size, env.address(pointer.value, space)
        stored = frame.access(site, pointer, space, size, align)
        is_ordinary = kind in (EventKind.LOAD, EventKind.STORE) and (
            strength.scope is SyncScope.THREAD or "unordered" in site.flags
        )
        is_private = env.block_at(address) is not None or space not in env.target.volatile_spaces
        if not env.both_ir and (is_ordinary or is_private):  # no other thread can tell
            old: Lanes = decode(stored, type_, frame.layout, frame.choices.undef)[0]
            if kind is not EventKind.LOAD:
                frame.access(site, pointer, space, size, align, encode(update(old), type_, frame.layout))
            return old
        if env.is_private(pointer.value):
            raise Unsupported("an atomic access to what may be a stack object is not modelled")
        old = next_result(frame, type_, {})
        read, written = (encode(lanes, type_, frame.layout) for lanes in (old, update(old)))
        store = Access(frame.guard, address, size, align, space, frame.line, written, provenance=pointer.provenance)
        is_native = site.op == "call" or "native" in site.flags
        record(
            frame,
            site,
            f"the {site.op} {site.predicate}".rstrip()
            if site.op in ("atomicrmw", "cmpxchg")
            else f"the atomic {kind.name.lower()}",
            kind=kind,
            arguments=[Passed(lanes, type_, {}) for lanes in ([pointer], *operands)] if env.both_ir else [],
            result=Passed(old, type_, {}),
            atomic=Atomic(store, t.concat(*[byte.value for byte in reversed(read)]), is_native),
            **self._ordering(strength),
        )
        if kind is not EventKind.LOAD:
            frame.trace.memory.log.append(store)
        return old

    def _fence(self, site: Instruction, strength: Strength, when: Term) -> None:
        if strength.scope is not SyncScope.THREAD or self._env.both_ir:
            fields = self._ordering(strength)
            record(self._frame, site, "the fence", when, kind=EventKind.FENCE, result=_NOTHING, **fields)

    def _ordering(self, strength: Strength) -> dict[str, Any]:
        """An acquire shows other threads' writes. After a release they may write too, but a load need not see that."""
        ordering, trace = strength.ordering, self._frame.trace
        if self._env.both_ir:
            trace.excuses["the reorderings that atomics allow"] = t.TRUE
        if Ordering.ACQUIRE in ordering:
            havoc, stated = t.TRUE, {"nounwind": "", "nofree": ""}
        elif ordering:
            havoc, stated = trace.doubt("memory keeping its value past a release"), _COMES_BACK | {"nofree": ""}
        else:
            havoc, stated = t.FALSE, _COMES_BACK | HARMLESS
        return {"strength": strength, "sees_memory": bool(ordering), "havoc": havoc, "stated": stated}

    def intrinsic(self, call: Instruction, effect: TargetEffect, operands: Sequence[Lanes]) -> Lanes:
        poison = t.or_(*[lane.poison for lanes in operands for lane in lanes])
        results = self._effect(call, effect, t.TRUE, poison)
        pairs = zip(results, ops.widths(call.type, self._frame.layout) if results else (), strict=False)
        return [lane._replace(value=t.resize(lane.value, width)) for lane, width in pairs]

    def _effect(self, site: Instruction, effect: TargetEffect, when: Term, poison: Term) -> Lanes:
        frame = self._frame
        if any(map(self._env.is_private, effect.operands)):
            raise Unsupported(f"{effect.name} on the address of a stack object is not modelled")
        if self._env.both_ir:
            frame.trace.excuses[f"what {effect.name} does"] = t.TRUE
        types = tuple(map(IntType, effect.results))
        type_ = types[0] if len(types) == 1 else StructType(types) if types else VOID
        result = Passed(next_result(frame, type_, {}), type_, {})
        is_ordered = effect.orders_memory or effect.ends_thread
        stated = {"convergent": "", "nounwind": ""} | ({} if is_ordered else _COMES_BACK | HARMLESS)
        record(
            frame,
            site,
            effect.name,
            when,
            kind=EventKind.EFFECT,
            arguments=[Passed([Lane(operand, poison)], IntType(operand.sort), {}) for operand in effect.operands],
            result=result,
            stated=stated | {"noreturn": ""} if effect.ends_thread else stated,
            sees_memory=is_ordered,
            havoc=t.boolean(effect.orders_memory),
        )
        if effect.ends_thread:
            frame.undefined(when, "the thread goes on after it has ended")
        return result.lanes

    @cached_property
    def _assembler(self) -> InlineAssembler:
        return self._env.target.inline_assembler(self)

    def inline(self, call: Instruction, assembly: InlineAsm, operands: Sequence[Lanes]) -> Lanes:
        frame, trace = self._frame, self._frame.trace
        self._site, self._poison = call, t.or_(*[lane.poison for lanes in operands for lane in lanes])
        before = len(trace.events), len(trace.memory.accesses), len(trace.memory.private_accesses)
        words = [t.concat(*[lane.value for lane in reversed(lanes)]) for lanes in operands]
        outputs = self._assembler.run_call(call, words, frame.guard)
        if before != (len(trace.events), len(trace.memory.accesses), len(trace.memory.private_accesses)):
            if self._env.both_ir:
                raise Unsupported("inline assembly that uses memory or other threads is not modelled")
            if not assembly.has_side_effects or PURITY & call.attributes.keys():
                trace.excuses["inline assembly having no effect but those that it declares"] = t.TRUE
        elif assembly.has_side_effects and self._env.both_ir:
            raise Unsupported("volatile inline assembly is not modelled")
        pieces = ops.pieces(call.type, frame.layout) if call.type != VOID else []
        if len(pieces) != len(outputs) or any(p.lanes * p.bits > o.sort for p, o in zip(pieces, outputs, strict=True)):
            raise Unsupported("the outputs of the inline assembly do not suit its type")
        return [
            Lane(t.extract(output, n * piece.bits, piece.bits), self._poison)
            for piece, output in zip(pieces, outputs, strict=True)
            for n in range(piece.lanes)
        ]

    def choose(self, what: str, bits: int) -> Term:
        return self._frame.choices.free(what, t.const(0, bits))

    def any_nan(self, format: Format, x: Term) -> Term:
        return self._frame.floats.with_any_nan(format, x)

    def special_register(self, register: SpecialRegister) -> Term:
        return self._env.special_register(register)

    def effect(self, effect: TargetEffect, when: Term) -> list[Term]:
        return [lane.value for lane in self._effect(self._site, effect, when, self._poison)]

    def fence(self, strength: Strength, when: Term) -> None:
        self._fence(self._site, strength, when)

    def access(
        self,
        pointer: Term,
        space: int,
        bits: int,
        when: Term,
        *,
        stored: Term | None = None,
        update: Callable[[Term], Term] | None = None,
        strength: Strength | None = None,
    ) -> Term:
        frame, type_, size = self._frame, IntType(bits), bits // 8
        if strength and when is not t.TRUE:
            raise Unsupported("a predicated atomic in inline assembly is not modelled")
        frame.undefined(t.and_(when, self._poison), "inline assembly accesses memory, and has a poison operand")
        if strength:
            kind = EventKind.UPDATE if update else EventKind.LOAD if stored is None else EventKind.STORE

            def new(old: Lanes) -> Lanes:
                return [Lane(update(old[0].value))] if update else old if stored is None else [Lane(stored)]

            return self._atomic(self._site, kind, Lane(pointer), space, type_, strength, new)[0].value
        guard, frame.guard = frame.guard, t.and_(frame.guard, when)
        written = [] if stored is None else encode([Lane(stored)], type_, frame.layout)
        loaded = frame.access(self._site, Lane(pointer), space, size, size, written)
        frame.guard = guard
        if stored is not None:
            return stored
        [lane], _ = decode(loaded, type_, frame.layout, frame.choices.undef)
        self._poison = t.or_(self._poison, t.and_(when, lane.poison))
        return lane.value
