"""Runs the IR's calls of functions that are not followed. Each becomes an `Event`, which the other side must match."""

from collections.abc import Sequence
from math import prod
from typing import Any, Protocol

from laneproof.execute.memory.environment import Environment, MemoryBlock
from laneproof.execute.memory.shared import Havoc
from laneproof.execute.refine.choices import Choices
from laneproof.execute.refine.float_rules import FloatEvaluator
from laneproof.execute.refine.ir_values import Lanes, space_of
from laneproof.execute.refine.trace import Event, Passed, SharedBlock, Trace
from laneproof.ir import attributes as ir_attributes
from laneproof.ir import linkage
from laneproof.ir.encoding import PADDING, Byte, either
from laneproof.ir.lanes import MAX_LANES, Lane, pieces
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Function, Parameter, Signature
from laneproof.ir.semantics import truth
from laneproof.ir.types import I8, PTR, VOID, ArrayType, PointerType, Type
from laneproof.ir.values import Attributes, Instruction, Value
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported

_ALLOCATORS = {"malloc": 1, "calloc": 2}  # with the number of arguments, whose product is the size
_LIMITED_ACCESS = frozenset({"readonly", "readnone", "writeonly", "initializes", "dead_on_unwind", "dead_on_return"})
HARMLESS = dict.fromkeys(("nofree", "nosync"), "")


class IrFrame(Protocol):
    """The IR machine, at its present instruction."""

    function: Function
    layout: DataLayout
    env: Environment
    trace: Trace
    choices: Choices
    floats: FloatEvaluator
    guard: Term
    line: int

    def operand(self, value: Value) -> Lanes: ...

    def settled(self, value: Value, use: str) -> Lane: ...

    def compute(self, instruction: Instruction, operands: Sequence[Lanes]) -> Lanes: ...

    def input(self, name: str, type_: Type, attributes: Attributes) -> Lanes: ...

    def with_attributes(self, lanes: Lanes, type_: Type, attributes: Attributes) -> Lanes: ...

    def undefined(self, condition: Term, message: str) -> None: ...

    def access(
        self, instruction: Instruction, lane: Lane, space: int, size: int, align: int, stored: Sequence[Byte] = ()
    ) -> list[Byte]: ...

    def advance(self, when: Term) -> Term:
        """Counts an event where `when` holds, and gives the count before it."""


def next_result(frame: IrFrame, type_: Type, attributes: Attributes) -> Lanes:
    """What the event that is recorded next gives, on both sides."""
    return [] if type_ == VOID else frame.input(f"result of call {len(frame.trace.events) + 1}", type_, attributes)


def record(frame: IrFrame, site: Instruction, name: str, when: Term = t.TRUE, **fields: Any) -> Event:
    trace, memory = frame.trace, frame.trace.memory
    guard, number = t.and_(frame.guard, when), len(trace.events) + 1
    event = Event(
        name, guard, number, frame.advance(when), len(memory.log), len(memory.faults), frame.line, site, **fields
    )
    trace.events.append(event)
    memory.events = number
    if event.havoc is not t.FALSE:
        memory.log.append(Havoc(t.and_(guard, event.havoc), number))
    return event


class Calls:
    def __init__(self, frame: IrFrame) -> None:
        self._frame, self._env = frame, frame.env
        self.captured: dict[MemoryBlock, None] = {}
        """The stack objects whose addresses a callee may have kept."""

    def call(self, call: Instruction, arguments: list[Passed]) -> Lanes:
        """The callee sees the arguments and memory, and may return and store anything."""
        frame, env = self._frame, self._env
        name, signature = self._callee(call, arguments)
        attributes = {**signature.attributes, **call.attributes}
        stated = {**signature.function_attributes, **call.attributes}
        pairs = zip(call.operands, arguments, signature.parameters, strict=True)
        arguments = [self._argument(call, *each) for each in pairs]
        is_allocator = (
            env.both_ir
            and _ALLOCATORS.get(name) == len(arguments)
            and isinstance(call.type, PointerType)
            and ir_attributes.is_builtin(stated, frame.function.signature.function_attributes)
        )
        lanes = next_result(frame, call.type, {**attributes, "noundef": ""} if is_allocator else attributes)
        effects = ir_attributes.memory_effects(stated)
        reads, writes = (any(verb in kind for kind in effects.values()) for verb in ("read", "write"))
        if effects not in ({"": "none"}, {"": "read"}, {"": "readwrite"}):
            frame.trace.excuses[f"which memory @{name} uses"] = t.TRUE
        record(
            frame,
            call,
            f"@{name}" if name else "the function pointer",
            callee=name,
            pointer=None if name or call.callee is None else frame.settled(call.callee, "a callee"),
            arguments=arguments,
            result=Passed(lanes, call.type, attributes),
            stated=stated if writes else stated | HARMLESS,
            sees_memory=reads or writes,
            havoc=t.boolean(writes),
            shared=[] if env.both_ir else self._share_stack(arguments, reads=reads or writes, writes=writes),
        )
        frame.undefined(t.boolean("noreturn" in stated), "noreturn returns")
        if is_allocator:
            lanes = frame.with_attributes(lanes, call.type, {"noundef": "", "align": self._heap_alignment(arguments)})
        for argument in arguments:
            if "returned" in argument.attributes and argument.type == call.type:
                lanes = self._returned(name, lanes, argument)
        return frame.with_attributes(lanes, call.type, signature.attributes)

    def _callee(self, call: Instruction, arguments: Sequence[Passed]) -> tuple[str, Signature]:
        """A call through a pointer has no name, and the signature that it shows."""
        name, both_ir = call.callee_name or "", self._env.both_ir
        if name.startswith("llvm."):
            advice = "if it only computes a value, give it a meaning with an Intrinsic in a plug-in"
            raise Unsupported(f"the intrinsic {name} is not modelled", advice=advice)
        if not name and not both_ir:
            return "", Signature(call.type, [Parameter("", each.type, {}) for each in arguments], False, {}, {}, {})
        if (callee := self._frame.function.module.functions.get(name)) is None:
            raise Unsupported(f"a call {f'of @{name}' if name else 'through a pointer'} is not modelled")
        signature = callee.signature
        if signature.variadic or [p.type for p in signature.parameters] != [a.type for a in arguments]:
            raise Unsupported(f"a call of @{name} that is variadic, or does not match its type, is not modelled")
        ir_attributes.refuse_unmodelled(signature.function_attributes)
        if both_ir and (callee.is_defined or ir_attributes.PURITY & {*call.attributes, *signature.function_attributes}):
            raise Unsupported(f"a call of @{name}, whose effects the compiler knows, is not modelled")
        if both_ir and linkage.convention(call.attributes) != linkage.convention(signature.attributes):
            self._frame.undefined(t.TRUE, f"@{name} is called with another calling convention than its own")
        return name, signature

    def _argument(self, call: Instruction, operand: Value, argument: Passed, parameter: Parameter) -> Passed:
        """One that is `byval` is the bytes that it points to, less the padding of its type."""
        frame, attributes = self._frame, {**parameter.attributes, **argument.attributes}
        if (pointee := attributes.get("byval")) is None:
            lanes = frame.with_attributes(argument.lanes, argument.type, parameter.attributes)
            return Passed(lanes, argument.type, attributes)
        if self._env.both_ir:
            raise Unsupported("a call with a byval argument is not modelled")
        size, align = frame.layout.alloc_size(pointee), attributes.get("align") or frame.layout.alignment(pointee)
        pointer = frame.settled(operand, "an address")
        stored = frame.access(call, pointer, space_of(operand.type), size, align) if size else []
        copied = {
            n for at, count, bits, _ in pieces(pointee, frame.layout) for n in range(at, at + (count * bits + 7) // 8)
        }
        stored = [self._without_undef(byte) if n in copied else PADDING for n, byte in enumerate(stored)]
        lanes = [Lane(byte.value, truth(byte.poison)) for byte in stored]
        return Passed(lanes, ArrayType(size, I8), {})

    def _without_undef(self, byte: Byte) -> Byte:
        return PADDING if byte.value in self._frame.choices.undefs else byte

    def _share_stack(self, arguments: Sequence[Passed], *, reads: bool, writes: bool) -> list[SharedBlock]:
        """Lets the callee see and overwrite the stack objects that it is given, or that an earlier one has kept."""
        frame, env = self._frame, self._env
        reached = dict.fromkeys(self.captured, False)
        for argument in arguments:
            if isinstance(argument.type, PointerType):
                block = env.block_at(env.address(argument.lanes[0].value, argument.type.address_space))
                if block and not block.is_constant:
                    reached[block] = _LIMITED_ACCESS.isdisjoint(argument.attributes)
                    if ir_attributes.of_value(argument.attributes).get("captures") != "none":
                        self.captured[block] = None
        shared = []
        for block, is_certain in reached.items() if reads else ():
            if block.size > MAX_LANES:
                raise Unsupported(f"{block.name} is passed to a call, and has more than {MAX_LANES:,} bytes")
            when = block.alive
            if not is_certain:
                when = t.and_(when, frame.trace.doubt("which stack objects a callee can reach"))
            before = [self._without_undef(block[offset]) for offset in range(block.size)]
            after = [Byte(env.fresh("memory", 8)) for _ in before] if writes else []
            for offset, byte in enumerate(after):
                block.contents[offset] = either(t.and_(frame.guard, when), byte, block[offset])
            shared.append(SharedBlock(block, when, before, after))
        return shared

    def _returned(self, name: str, lanes: Lanes, argument: Passed) -> Lanes:
        choices = self._frame.choices
        for got, due in zip(*map(choices.representative, (lanes, argument.lanes)), strict=True):
            is_other = t.or_(t.ne(got.value, due.value), t.ne(got.poison, due.poison) if self._env.both_ir else t.FALSE)
            self._frame.undefined(is_other, f"@{name} does not give back the argument that is marked returned")
        # It is the argument in provenance and in being undef, too.
        return choices.again(argument.lanes) if self._env.lifted else lanes

    def _heap_alignment(self, factors: Sequence[Passed]) -> int:
        """C aligns a block for any ordinary object that fits in it. The largest counted on here is a pointer."""
        sizes = [lane.value.data if lane.value.is_const else 1 for factor in factors for lane in factor.lanes]
        return min(1 << max(prod(sizes), 1).bit_length() - 1, self._frame.layout.alignment(PTR))
