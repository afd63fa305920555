"""Runs an IR function on symbolic inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from laneproof.execute.core.superblocks import Cycle, weak_topological_order
from laneproof.execute.memory import narrowings
from laneproof.execute.memory.addresses import BITS, ZERO, Address
from laneproof.execute.memory.environment import GENERIC, Environment, Extent, ValueSet
from laneproof.execute.memory.shared import Access, Fault, Memory
from laneproof.execute.refine import intrinsics
from laneproof.execute.refine.float_rules import FloatEvaluator, has_floats
from laneproof.execute.refine.flow import run_graph
from laneproof.execute.refine.ir_calls import Calls
from laneproof.execute.refine.ir_effects import ThreadEffects
from laneproof.execute.refine.ir_values import Evaluator, Lanes, space_of
from laneproof.execute.refine.trace import POSITION_BITS, Capture, Passed, Trace
from laneproof.execute.target import Target
from laneproof.ir import attributes as ir_attributes
from laneproof.ir import float_modes, semantics, values
from laneproof.ir import lanes as ops
from laneproof.ir.atomics import is_atomic
from laneproof.ir.body import TERMINATORS
from laneproof.ir.encoding import Byte, decode, either, encode
from laneproof.ir.inline_asm import inline_asm
from laneproof.ir.lanes import Lane
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Function, Parameter
from laneproof.ir.semantics import Variant, truth
from laneproof.ir.types import I8, VOID, ArrayType, PointerType, Type, scalar_of
from laneproof.ir.values import Attributes, Instruction, Value
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.support.results import Location

_State = dict[str, Lanes]
_TRIAL_PASSES = 256
_IGNORED = ("llvm.donothing", "llvm.experimental.noalias.scope.decl")
_POSITION = "\0position"  # the name, which no value can have, of the count of events
_WELL_DEFINED = frozenset({"noundef", "dereferenceable", "dereferenceable_or_null", "sret"})


class IrMachine:
    """`names` are those of the inputs, by parameter, so that two functions can be run on the same ones."""

    def __init__(
        self, function: Function, layout: DataLayout, env: Environment, names: Sequence[str], *, is_source: bool = False
    ) -> None:
        self._is_source = is_source
        self.guard, self.line = t.TRUE, function.location.line
        self.function, self.layout, self.env = function, layout, env
        self.trace = Trace(Memory(env, is_assembly=False))
        env.has_narrow_windows = layout.pointer_bits() < BITS
        if is_source:
            env.source_is_undefined = lambda: t.or_(*[fault.condition for fault in self.trace.memory.faults])
        self.values = Evaluator(function, layout, env, self.undefined, lambda: self.guard)
        self.choices = self.values.choices
        attributes = function.signature.function_attributes
        self.floats = FloatEvaluator(attributes, env, self.choices, lambda: self.guard, is_source=is_source)
        self.calls, self._effects = Calls(self), ThreadEffects(self)
        self.returned: Lanes = []
        self.computed: list[tuple[int, Term]] = []
        self.readable: list[Access] = []
        """The loads that attributes and metadata say would be safe."""
        self.origins: list[Term | None] = []
        """The provenance of each parameter that is a pointer."""
        self.addresses: dict[Term, Address] = {}
        """Where each of those points, by provenance, unless it is passed by value."""
        self._used: set[str] = set()
        self._state: _State = {}
        self.pointers: dict[Term, Attributes] = {}
        """The arguments that are pointers."""
        self._due: Lanes = []
        """The argument that is marked `returned`."""
        signature = function.signature
        if signature.variadic:
            raise Unsupported("a variadic function is not modelled", function.location)
        try:
            ir_attributes.refuse_unmodelled(signature.function_attributes)
            pairs = zip(signature.parameters, names, strict=True)
            entry = {parameter.name: self._receive(parameter, name) for parameter, name in pairs}
            run_graph(self, next(iter(function.blocks)), entry | {_POSITION: [Lane(t.const(0, POSITION_BITS))]})
        except Unsupported as refusal:
            refusal.location = refusal.location or Location(function.module.file, self.line)
            raise

    def _receive(self, parameter: Parameter, name: str) -> Lanes:
        attributes = parameter.attributes
        if pointee := attributes.get("byval"):
            size = self.layout.alloc_size(pointee)
            stored = encode(self.input(name, ArrayType(size, I8), {}), ArrayType(size, I8), self.layout)
            # Any of its bytes may start a pointer.
            origins = [self.env.provenance(lane.value) for lane in self.env.inputs[name].lanes]
            stored = [byte._replace(provenance=origin) for byte, origin in zip(stored, origins, strict=True)]
            align = attributes.get("align") or self.layout.alignment(pointee)
            lanes = self._allocate(name, size, align, parameter.type, stored)
            self.origins.append(lanes[0].provenance)
            return lanes
        lanes = self.with_attributes(self.input(name, parameter.type, attributes), parameter.type, attributes)
        self.origins.append(lanes[0].provenance if isinstance(parameter.type, PointerType) else None)
        if isinstance(parameter.type, PointerType):
            [given] = self.env.inputs[name].lanes
            self.pointers[given.value] = attributes
            self.addresses[given.provenance] = self.env.address(given.value, parameter.type.address_space)
        if "returned" in attributes:
            self._due = lanes
        return lanes

    def input(self, name: str, type_: Type, attributes: Attributes) -> Lanes:
        """Where the source rules undef out it is left out for both sides, since the source then excuses anything."""
        lanes = self.env.input(name, type_, self.layout)
        if self._is_source and _WELL_DEFINED & attributes.keys():
            self.env.well_defined.add(name)
        if name in self.env.well_defined:
            return lanes
        return self.choices.again([lane._replace(value=self.env.perhaps_undef(ValueSet(lane.value))) for lane in lanes])

    def _allocate(
        self, name: str, size: int, align: int, pointer: Type, stored: Sequence[Byte] = (), alive: Term = t.TRUE
    ) -> Lanes:
        def initial(offset: int) -> Byte:
            return stored[offset] if 0 <= offset < len(stored) else Byte(self.choices.undef(8))

        block = self.env.block(name, size, align, initial)
        block.alive = alive
        value = t.resize(t.sub(block.base, self.env.window(space_of(pointer))), self.layout.bits(pointer))
        if value.sort < BITS:
            self.env.short_pointers[value] = block.base
        return [Lane(value, provenance=self.env.provenance(block.base))]

    @cached_property
    def _started(self) -> set[str | None]:
        """The stack objects that are dead until a marker starts their lifetime."""
        starts = [
            each for each in self.function.instructions() if (each.callee_name or "").startswith("llvm.lifetime.start")
        ]
        return {value.name for start in starts for value in start.operands if isinstance(value, values.Local)}

    def _mark_lifetime(self, pointer: Value, lane: Lane, *, starts: bool) -> None:
        if lane.poison is t.TRUE or lane.value in self.choices.undefs:
            return
        address = self.env.address(lane.value, space_of(pointer.type))
        base = self.env.origin(address)
        if base is None or base not in self.env.blocks or address.without(base, *self.env.windows) != ZERO:
            raise Unsupported("a lifetime marker is modelled only on a whole stack object")
        block = self.env.blocks[base]
        block.alive = t.ite(self.guard, t.boolean(starts), block.alive)
        if starts:
            for offset, old in block.contents.items():
                block.contents[offset] = either(self.guard, Byte(self.choices.undef(8)), old)

    def with_attributes(
        self, lanes: Lanes, type_: Type, attributes: Attributes, ranges: Sequence[tuple[int, int]] = ()
    ) -> Lanes:
        """A value, given what attributes or metadata say of it."""
        ir_attributes.refuse_unmodelled(attributes)
        for allowed in filter(None, [ranges, [attributes["range"]] if "range" in attributes else ()]):
            lanes = [ops.poisoned(lane, ops.outside(lane.value, allowed)) for lane in lanes]
        if "nofpclass" in attributes:
            variant, mask = Variant(1, operand=scalar_of(type_)), float_modes.class_mask(attributes["nofpclass"])
            tests = [semantics.ROWS["llvm.is.fpclass"](variant, lane.value, t.const(mask, 32)) for lane in lanes]
            lanes = [ops.poisoned(lane, truth(test.value)) for lane, test in zip(lanes, tests, strict=True)]
        if "nonnull" in attributes:
            lanes = [ops.poisoned(lane, t.not_(truth(lane.value))) for lane in lanes]
        align = None if "byval" in attributes else attributes.get("align")
        if pointee := attributes.get("sret"):
            self._dereferenceable(lanes, type_, self.layout.store_size(pointee))
            align = align or (self.layout.alignment(pointee) if self.env.both_ir else None)
        if size := attributes.get("dereferenceable"):
            self._dereferenceable(lanes, type_, size)
        if size := attributes.get("dereferenceable_or_null"):
            self._dereferenceable(lanes, type_, size, or_null=True)
        if align:
            aligned = [self.env.is_aligned(self.env.address(lane.value, 0), align) for lane in lanes]
            lanes = [ops.poisoned(lane, t.not_(good)) for lane, good in zip(lanes, aligned, strict=True)]
        if _WELL_DEFINED & attributes.keys():
            self.undefined(self.choices.ill_defined(lanes), "a value that is marked noundef is poison or undef")
            return self.choices.representative(lanes)
        return lanes

    def _dereferenceable(self, lanes: Lanes, type_: Type, size: int, *, or_null: bool = False) -> None:
        env, space, [pointer, *_] = self.env, space_of(type_), self.choices.representative(lanes)
        address = env.address(pointer.value, space)
        origin = env.origin(address)
        if origin is not None and (origin in env.blocks or origin in env.sizes):
            last = (env.blocks[origin].size if origin in env.blocks else env.sizes[origin]) - size
            is_inside = address.without(origin, *env.windows).is_within(0, last)
            self.undefined(t.not_(is_inside), "an object is smaller than dereferenceable says")
            return
        guard = self.guard
        self.guard = t.and_(guard, truth(pointer.value)) if or_null else guard
        self._check_place(pointer.value, space, address, size)
        self._check_object(pointer, address, size)
        access = Access(self.guard, address, size, 1, space, self.line, provenance=pointer.provenance)
        self.readable.append(replace(access, events=len(self.trace.events), pointer=pointer.value))
        self.guard = guard

    def _check_object(self, pointer: Lane, address: Address, size: int) -> None:
        """What the source accesses tells how large an object is at least. The target's accesses are held to those."""
        env = self.env
        if self._is_source and narrowings.IN_BOUNDS in env.lifted and not env.is_private(pointer.value):
            ends = [env.leaves_object(end, pointer.provenance, address) for end in (address, address.plus(size))]
            self.undefined(t.or_(*ends), "an access leaves its object")

    def _check_place(self, pointer: Term, space: int, address: Address, size: int) -> None:
        env, known = self.env, self.values
        if env.origin(address) in env.objects or env.is_private(pointer):
            return
        # That an object cannot wrap around matters to `inbounds`, and where a pointer wraps before an `Address` does.
        may_show = env.both_ir or pointer.sort < BITS
        is_bad = known.cannot_hold(pointer, space, size) if may_show else known.is_invalid_null(pointer, space)
        self.undefined(is_bad, "an address is null, or at the end of memory")

    def undefined(self, condition: Term, message: str) -> None:
        if (condition := t.and_(self.guard, condition)) is not t.FALSE:
            self.trace.memory.faults.append(
                Fault(condition, "undefined", f"has undefined behaviour: {message}", self.line)
            )

    def operand(self, value: Value) -> Lanes:
        if not isinstance(value, values.Local):
            return self.values.constant(value)
        lanes = self._state.get(value.name)
        if lanes is None or [lane.value.sort for lane in lanes] != ops.widths(value.type, self.layout):
            raise Unsupported(f"{value} is not defined, with that type, on every path to its use")
        if value.name in self._used:
            return self.choices.again(lanes)
        self._used.add(value.name)
        return lanes

    def settled(self, value: Value, use: str) -> Lane:
        """A scalar that must be neither poison nor undef."""
        lanes = self.operand(value)
        self.undefined(self.choices.ill_defined(lanes), f"{use} is poison or undef")
        lanes = self.choices.representative(lanes)
        if isinstance(value, values.Local) and self.env.uses:
            self._state[value.name] = self.choices.representative(self._state[value.name])
        return lanes[0]

    def advance(self, when: Term) -> Term:
        position = self._state[_POSITION][0].value
        self._state[_POSITION] = [Lane(t.ite(when, t.add(position, t.const(1, POSITION_BITS)), position))]
        return position

    def successors(self, name: str) -> Sequence[str]:
        return self.function.blocks[name].instructions[-1].labels

    def run_block(self, name: str, guard: Term, state: _State) -> list[tuple[str, Term, _State]]:
        self.guard, self._state = guard, state
        for instruction in self.function.blocks[name].instructions:
            self.line = instruction.line
            if instruction.op in TERMINATORS:
                edges = self._leave(instruction).items()
                return [(label, taken, self._enter(label, name, t.and_(guard, taken))) for label, taken in edges]
            if instruction.op != "phi":
                lanes = self.choices.summarised(self._execute(instruction))
                if instruction.name is not None:
                    state[instruction.name] = lanes
                    self.computed += [(self.line, lane.value) for lane in lanes]
        return []

    def merge(self, condition: Term, first: _State, second: _State) -> _State:
        def either(ours: Lanes, theirs: Lanes) -> Lanes:
            return ours if ours is theirs else [ops.choose(condition, a, b) for a, b in zip(ours, theirs, strict=False)]

        return {name: either(lanes, second[name]) for name, lanes in first.items() if name in second}

    def _enter(self, label: str, origin: str, guard: Term) -> _State:
        self.guard, entered = guard, dict(self._state)
        for phi in self.function.blocks[label].instructions:
            if phi.op != "phi":
                break
            if origin not in phi.labels:
                raise Unsupported(f"a phi with no value for %{origin} is not modelled")
            lanes = self.operand(phi.operands[phi.labels.index(origin)])
            entered[phi.name or ""] = self.floats.passed_on(phi, lanes, phi.type)
        return entered

    def _leave(self, instruction: Instruction) -> dict[str, Term]:
        if instruction.op == "invoke":
            raise Unsupported("the instruction invoke is not modelled")
        if instruction.op == "unreachable":
            self.undefined(t.TRUE, "unreachable is reached")
        elif instruction.op == "ret":
            self._return(instruction)
        edges: dict[str, Term] = {}
        for label, taken in zip(instruction.labels, self._conditions(instruction), strict=False):
            edges[label] = t.or_(edges.get(label, t.FALSE), taken)
        return edges

    def _conditions(self, branch: Instruction) -> Iterator[Term]:
        if not branch.operands:
            yield t.TRUE
            return
        value = self.settled(branch.operands[0], "a branch's condition").value
        cases = [t.eq(value, self.operand(case)[0].value) for case in branch.operands[1:]]
        yield from (truth(value), t.not_(truth(value))) if branch.op == "br" else (t.not_(t.or_(*cases)), *cases)

    def _return(self, instruction: Instruction) -> None:
        signature = self.function.signature
        if ([operand.type for operand in instruction.operands] or [VOID]) != [signature.result]:
            raise Unsupported("ret does not give the function's result type")
        self.undefined(t.boolean("noreturn" in signature.function_attributes), "a noreturn function returns")
        for operand in instruction.operands:
            lanes = self.with_attributes(self.operand(operand), operand.type, signature.attributes)
            if signature.attributes.get("dereferenceable"):
                origin = self.env.origin(self.env.address(lanes[0].value, 0))
                is_stack = any(base is origin and not block.is_constant for base, block in self.env.blocks.items())
                self.undefined(t.boolean(is_stack), "it returns its own stack as dereferenceable")
            for got, due in zip(lanes, self._due, strict=False):
                if got.value.sort != due.value.sort:
                    raise Unsupported("a `returned` argument of another type than the result is not modelled")
                got, due = self.choices.representative([got, due])
                differs = t.and_(t.not_(t.or_(got.poison, due.poison)), t.ne(got.value, due.value))
                self.undefined(differs, "the result is not the argument that is marked returned")
            earlier = self.returned or lanes
            self.returned = [ops.choose(self.guard, new, old) for new, old in zip(lanes, earlier, strict=True)]

    def _execute(self, instruction: Instruction) -> Lanes:
        if instruction.op == "call":
            instruction = self.env.target.expansion(instruction, self.function.module) or instruction
        if is_atomic(instruction):
            promises = ir_attributes.in_metadata(instruction, self.function.module)
            return self.with_attributes(self._effects.atomic(instruction), instruction.type, *promises)
        match instruction.op, instruction.operands:
            case "load", [pointer]:
                size = self.layout.store_size(instruction.type)
                stored = self._through(instruction, pointer, size, self._alignment(instruction, instruction.type))
                lanes = self._loaded(stored, instruction.type)
                return self.with_attributes(
                    lanes, instruction.type, *ir_attributes.in_metadata(instruction, self.function.module)
                )
            case "store", [value, pointer]:
                stored = encode(self.operand(value), value.type, self.layout)
                self._through(instruction, pointer, len(stored), self._alignment(instruction, value.type), stored)
                return []
            case "alloca", counts if instruction.element_type:
                count = self.operand(counts[0])[0].value if counts else t.const(1, 32)
                if not count.is_const:
                    raise Unsupported("an alloca of variable size is not modelled")
                size = count.data * self.layout.alloc_size(instruction.element_type)
                align = instruction.align or self.layout.alignment(instruction.element_type, preferred=True)
                alive = t.boolean(instruction.name not in self._started)
                return self._allocate(f"%{instruction.name}", size, align, instruction.type, alive=alive)
            case "call", _:
                _, ranges = ir_attributes.in_metadata(instruction, self.function.module)
                lanes = self._call(instruction)
                self.undefined(t.boolean("noreturn" in instruction.attributes), "noreturn returns")
                return self.with_attributes(lanes, instruction.type, instruction.attributes, ranges)
        lanes = self.compute(instruction, [self.operand(operand) for operand in instruction.operands])
        return self.floats.passed_on(instruction, lanes, instruction.type) if instruction.op == "select" else lanes

    def compute(self, instruction: Instruction, operands: Sequence[Lanes]) -> Lanes:
        name = semantics.name_of(instruction) or semantics.inexact_name(instruction)
        if not (name and has_floats(instruction)):
            return self.values.compute(instruction, operands)
        plain, rows = self.floats.prepared(instruction)
        return ops.apply_rows(name, ops.variant_of(plain, self.layout), operands, self.values, rows)

    def _loaded(self, stored: Sequence[Byte], type_: Type) -> Lanes:
        """LangRef leaves an i1 undefined if its byte was not stored as one.

        Optimisers take it for poison. Back ends take the spare bits for zero, so for them such memory is left out.
        """
        lanes, foreign = decode(stored, type_, self.layout, self.choices.undef)
        kept = {lane.provenance for lane in lanes}
        self.values.capture(Capture.ESCAPE, *[byte.provenance for byte in stored if byte.provenance not in kept])
        if not self.env.both_ir and not self.choices.undefs_in([Lane(semantics.bit(foreign))]):
            self.undefined(foreign, f"what is loaded as {type_} was not stored as that")
        return self.choices.again([ops.poisoned(lane, foreign) for lane in lanes])

    def _alignment(self, instruction: Instruction, type_: Type) -> int:
        return instruction.align or self.layout.alignment(type_)

    def _through(
        self, instruction: Instruction, pointer: Value, size: int, align: int, stored: Sequence[Byte] = ()
    ) -> list[Byte]:
        if not size:
            return []
        return self.access(
            instruction, self.settled(pointer, "an address"), space_of(pointer.type), size, align, stored
        )

    def access(
        self, instruction: Instruction, lane: Lane, space: int, size: int, align: int, stored: Sequence[Byte] = ()
    ) -> list[Byte]:
        address = self.env.address(lane.value, space)
        volatile = "volatile" in instruction.flags and not is_atomic(instruction)
        if self.calls.captured and self.env.origin(address) is None:
            raise Unsupported("an access through a pointer that a callee may have aimed at the stack is not modelled")
        if space == GENERIC and not self.env.is_private(lane.value):
            self.undefined(self.values.leaves_short_space(lane.value), "an address leaves its address space")
        if not volatile:  # which may use any address
            self._check_place(lane.value, space, address, size)
            self._check_object(lane, address, size)
        access = Access(
            self.guard,
            address,
            size,
            align,
            space,
            self.line,
            stored,
            volatile,
            lane.provenance,
            instruction,
            pointer=lane.value,
        )
        if forbidding := self._forbidding(access):
            self.undefined(t.TRUE, f"it {access.verb} memory, which {forbidding} rules out")
        return self.trace.memory.perform(access)

    def _forbidding(self, access: Access) -> str | None:
        """The attribute that an access breaks, where it is plain to see what its address is based on."""
        origin = self.env.origin(access.address)
        if origin is None or origin in self.env.blocks:
            return None
        own = self.pointers.get(origin, {})
        if broken := own.keys() & ({"readnone", "readonly"} if access.stored else {"readnone"}):
            return min(broken)
        places = {"argmem"} if self.pointers else set()
        if origin not in self.pointers:
            places.add("")
        effects = ir_attributes.memory_effects(self.function.signature.function_attributes)
        may_write = any(ir_attributes.allows(effects, place, write=True) for place in places)
        return "its memory attribute" if access.stored and not may_write else None

    def _call(self, call: Instruction) -> Lanes:
        name = call.callee_name or ""
        if name.startswith(_IGNORED):
            return []
        pairs = zip(call.operands, call.argument_attributes, strict=True)
        arguments = [Passed(self.with_attributes(self.operand(v), v.type, its), v.type, its) for v, its in pairs]
        operands = [argument.lanes for argument in arguments]
        if assembly := inline_asm(call):
            return self._effects.inline(call, assembly, operands)
        if name.startswith("llvm.lifetime.") and operands:
            self._mark_lifetime(call.operands[-1], operands[-1][0], starts=name.startswith("llvm.lifetime.start"))
            return []
        if name.startswith(("llvm.memcpy.", "llvm.memmove.", "llvm.memset.")) and len(operands) == 4:
            return self._fill(call, operands)
        if name == "llvm.assume":
            self.undefined(t.or_(operands[0][0].poison, t.not_(truth(operands[0][0].value))), "llvm.assume is false")
            return []
        if register := self.env.target.special_registers.get(name):
            return [Lane(self.env.special_register(register))]
        if semantics.name_of(call) or semantics.inexact_name(call):
            return self.compute(call, operands)
        return self.floats.returned(call, operands, self._call_without_row(name, call, arguments))

    def _call_without_row(self, name: str, call: Instruction, arguments: list[Passed]) -> Lanes:
        operands = [argument.lanes for argument in arguments]
        if own := self.env.target.intrinsic(name):
            return intrinsics.apply_own(own, name, operands, ops.widths(call.type, self.layout), self.floats)
        if meaning := intrinsics.meaning_of(name):
            lanes, undefined = intrinsics.apply(
                meaning, operands, ops.widths(call.type, self.layout), self.choices.undef
            )
            for condition, message in undefined:
                self.undefined(condition, message)
            return lanes
        if effect := self.env.target.effect(name, [lane.value for lanes in operands for lane in lanes]):
            return self._effects.intrinsic(call, effect, operands)
        return self.calls.call(call, arguments)

    def _fill(self, call: Instruction, operands: Sequence[Lanes]) -> Lanes:
        target, source, length, volatile = call.operands
        if not isinstance(length, values.Scalar) or length.bits > ops.MAX_LANES or volatile.spelling() != "false":
            raise Unsupported(f"a volatile or long {call.callee_name}, or one of variable length, is not modelled")
        size, align = length.bits, [attributes.get("align", 1) for attributes in call.argument_attributes]
        if source.type == I8:
            stored = [encode(self.choices.again(operands[1]), I8, self.layout)[0] for _ in range(size)]
        else:
            stored = list(self.choices.copied(self._through(call, source, size, align[1])))
            if (call.callee_name or "").startswith("llvm.memcpy.") and size:
                ends = self.choices.representative([operands[0][0], operands[1][0]])
                first, second = (self.env.address(ends[n].value, space_of(call.operands[n].type)) for n in (0, 1))
                gap = first.minus(second)
                if not self.env.block_at(gap):
                    overlap = t.and_(Extent(first, size).overlaps(Extent(second, size)), t.not_(gap.is_zero()))
                    self.undefined(self.env.meeting(first, second, overlap), "the operands of memcpy overlap")
        self._through(call, target, size, align[0], stored)
        if "tail" in call.flags:
            for access in self.trace.memory.private_accesses:
                block = self.env.block_at(access.address) if access.instruction is call else None
                if block and not block.is_constant and access.provenance not in self.origins:
                    self.undefined(access.guard, "a tail call accesses its caller's stack")
        return []


def run_source(function: Function, layout: DataLayout, env: Environment) -> IrMachine:
    """Runs the function that the other is compared with. Its parameters name the inputs, and its noalias counts."""
    env.passes_needed = _passes_needed(function, layout, env.target)
    return _run_as_source(function, layout, env)


def _run_as_source(function: Function, layout: DataLayout, env: Environment) -> IrMachine:
    parameters = function.signature.parameters
    names = [f"%{parameter.name}" for parameter in parameters]
    for parameter, name in zip(parameters, names, strict=True):
        if isinstance(parameter.type, PointerType) and "byval" not in parameter.attributes:
            env.pointers[env.input(name, parameter.type, layout)[0].value] = "noalias" in parameter.attributes
        elif "byval" not in parameter.attributes:
            env.input(name, parameter.type, layout)  # so that the inputs stay in order
    return IrMachine(function, layout, env, names, is_source=True)


def _passes_needed(function: Function, layout: DataLayout, target: Target) -> int:
    """Found by a trial run. If some loop may not end there is no proof, and a few passes show most bugs."""
    blocks = function.blocks
    order = weak_topological_order(next(iter(blocks)), lambda name: blocks[name].instructions[-1].labels)
    if not any(isinstance(item, Cycle) for item in order):
        return 0
    trial = Environment(target, both_ir=False)
    trial.is_trial, trial.passes_needed = True, _TRIAL_PASSES
    try:
        trace = _run_as_source(function, layout, trial).trace
    except Unsupported:
        return 0
    return 0 if trace.is_cut_short else trace.longest_loop
