"""Runs an IR function on symbolic inputs."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from laneproof import terms as t
from laneproof.audit import intrinsics, promises
from laneproof.audit.addresses import ZERO, Address
from laneproof.audit.encoding import Byte, decode, either, encode
from laneproof.audit.flow import run_graph
from laneproof.audit.ir_values import Evaluator, Lanes, space_of
from laneproof.audit.memory import Access, Fault, Havoc, Memory
from laneproof.audit.trace import Call, Passed, Trace
from laneproof.audit.world import SPECIAL_REGISTERS, Extent, World
from laneproof.errors import Unsupported
from laneproof.ir import lanes as ops
from laneproof.ir import semantics, values
from laneproof.ir.body import TERMINATORS
from laneproof.ir.entities import Function, Parameter
from laneproof.ir.lanes import Lane
from laneproof.ir.layout import DataLayout
from laneproof.ir.semantics import truth
from laneproof.ir.types import I8, VOID, ArrayType, PointerType, Type
from laneproof.ir.values import Attributes, Instruction, Value
from laneproof.results import Location
from laneproof.terms import Term

_State = dict[str, Lanes]
_IGNORED = ("llvm.donothing", "llvm.experimental.noalias.scope.decl")
_SPECIAL = "llvm.nvvm.read.ptx.sreg."
_PURITY = frozenset({"memory", "readnone", "readonly", "writeonly", "argmemonly", "inaccessiblememonly"})
_FAST_MATH = frozenset({"nnan", "ninf", "nsz", "fast"})


class IrMachine:
    """`names` are those of the inputs, by parameter, so that two functions can be run on the same ones."""

    def __init__(self, function: Function, layout: DataLayout, world: World, names: Sequence[str]) -> None:
        self.function, self.layout, self.world = function, layout, world
        self.trace = Trace(Memory(world, is_ptx=False))
        self.values = Evaluator(function, layout, world, self._undefined)
        self.choices = self.values.choices
        self.returned: Lanes = []
        self.computed: list[tuple[int, Term]] = []
        self.readable: list[Extent] = []
        """Memory that may be read although the function does not read it."""
        self._guard, self._line = t.TRUE, function.location.line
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
            promises.refuse_unmodelled(signature.function_attributes)
            pairs = zip(signature.parameters, names, strict=True)
            entry = {parameter.name: self._receive(parameter, name) for parameter, name in pairs}
            self.trace.cut = run_graph(next(iter(function.blocks)), entry, self._successors, self._run_block, _merge)
        except Unsupported as refusal:
            refusal.location = refusal.location or Location(function.module.file, self._line)
            raise

    def _receive(self, parameter: Parameter, name: str) -> Lanes:
        attributes = parameter.attributes
        if pointee := attributes.get("byval"):
            size = self.layout.alloc_size(pointee)
            data = self.world.input(name, ArrayType(size, I8), self.layout)
            stored = encode(data, ArrayType(size, I8), self.layout)
            align = attributes.get("align") or self.layout.alignment(pointee)
            return self._allocate(name, size, align, parameter.type, stored)
        lanes = self._promised(self.world.input(name, parameter.type, self.layout), parameter.type, attributes)
        if isinstance(parameter.type, PointerType):
            self.pointers[lanes[0].value] = attributes
        if "returned" in attributes:
            self._due = lanes
        return lanes

    def _allocate(
        self, name: str, size: int, align: int, pointer: Type, stored: Sequence[Byte] = (), alive: Term = t.TRUE
    ) -> Lanes:
        def initial(offset: int) -> Byte:
            return stored[offset] if 0 <= offset < len(stored) else Byte(self.choices.undef(8))

        block = self.world.block(name, size, align, initial)
        block.alive = alive
        return [Lane(t.resize(t.sub(block.base, self.world.window(space_of(pointer))), self.layout.bits(pointer)))]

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
        address = self.world.address(lane.value, space_of(pointer.type))
        base = self.world.origin(address)
        if base is None or base not in self.world.blocks or address.without(base, *self.world.windows) != ZERO:
            raise Unsupported("a lifetime marker is modelled only on a whole stack object")
        block = self.world.blocks[base]
        block.alive = t.ite(self._guard, t.boolean(starts), block.alive)
        for offset, old in block.contents.items() if starts else ():
            block.contents[offset] = either(self._guard, Byte(self.choices.undef(8)), old)

    def _promised(
        self, lanes: Lanes, type_: Type, attributes: Attributes, ranges: Sequence[tuple[int, int]] = ()
    ) -> Lanes:
        """A value, given what attributes or metadata promise about it."""
        promises.refuse_unmodelled(attributes)
        for allowed in filter(None, [ranges, [attributes["range"]] if "range" in attributes else ()]):
            lanes = [ops.poisoned(lane, ops.outside(lane.value, allowed)) for lane in lanes]
        if "nonnull" in attributes:
            lanes = [ops.poisoned(lane, t.not_(truth(lane.value))) for lane in lanes]
        reach = (
            self.layout.store_size(attributes["sret"]) if "sret" in attributes else attributes.get("dereferenceable")
        )
        if reach:
            self._dereferenceable(lanes[0].value, space_of(type_), reach)
        if (align := attributes.get("align")) and "byval" not in attributes:
            aligned = [self.world.is_aligned(self.world.address(lane.value, 0), align) for lane in lanes]
            lanes = [ops.poisoned(lane, t.not_(good)) for lane, good in zip(lanes, aligned, strict=True)]
        if attributes.keys() & {"noundef", "dereferenceable", "dereferenceable_or_null"}:
            self._undefined(self.choices.ill_defined(lanes), "a value that is marked noundef is poison or undef")
        return lanes

    def _dereferenceable(self, pointer: Term, space: int, size: int) -> None:
        address = self.world.address(pointer, space)
        self._check_place(pointer, space, address, size)
        if self._guard is t.TRUE:
            self.readable.append(Extent(address, size))

    def _check_place(self, pointer: Term, space: int, address: Address, size: int) -> None:
        world, known = self.world, self.values
        if world.origin(address) in world.objects or any(term in world.blocks for term in t.walk([pointer])):
            return
        # That an object cannot wrap around matters only to `inbounds`, which PTX does not have.
        is_bad = known.cannot_hold(pointer, space, size) if world.both_ir else known.is_invalid_null(pointer, space)
        self._undefined(is_bad, "an address is null, or at the end of memory")

    def _undefined(self, condition: Term, message: str) -> None:
        if (condition := t.and_(self._guard, condition)) is not t.FALSE:
            self.trace.memory.faults.append(
                Fault(condition, "undefined", f"has undefined behaviour: {message}", self._line)
            )

    def _operand(self, value: Value) -> Lanes:
        if not isinstance(value, values.Local):
            return self.values.constant(value)
        lanes = self._state.get(value.name)
        if lanes is None or [lane.value.sort for lane in lanes] != ops.widths(value.type, self.layout):
            raise Unsupported(f"{value} is not defined, with that type, on every path to its use")
        if value.name in self._used:
            return self.choices.again(lanes)
        self._used.add(value.name)
        return lanes

    def _settled(self, value: Value, use: str) -> Term:
        """A scalar that must be neither poison nor undef."""
        lanes = self._operand(value)
        self._undefined(self.choices.ill_defined(lanes), f"{use} is poison or undef")
        return lanes[0].value

    def _successors(self, name: str) -> Sequence[str]:
        return self.function.blocks[name].instructions[-1].labels

    def _run_block(self, name: str, guard: Term, state: _State) -> list[tuple[str, Term, _State]]:
        self._guard, self._state = guard, state
        for instruction in self.function.blocks[name].instructions:
            self._line = instruction.line
            if instruction.op in TERMINATORS:
                edges = [(label, t.and_(guard, taken)) for label, taken in self._leave(instruction).items()]
                return [(label, taken, self._enter(label, name, taken)) for label, taken in edges]
            if instruction.op != "phi":
                lanes = self._execute(instruction)
                if instruction.name is not None:
                    state[instruction.name] = lanes
                    self.computed += [(self._line, lane.value) for lane in lanes]
        return []

    def _enter(self, label: str, origin: str, guard: Term) -> _State:
        self._guard, entered = guard, dict(self._state)
        for phi in self.function.blocks[label].instructions:
            if phi.op != "phi":
                break
            if origin not in phi.labels or phi.flags:
                raise Unsupported(f"a phi with fast-math flags, or with no value for %{origin}, is not modelled")
            entered[phi.name or ""] = self._operand(phi.operands[phi.labels.index(origin)])
        return entered

    def _leave(self, instruction: Instruction) -> dict[str, Term]:
        if instruction.op == "invoke":
            raise Unsupported("the instruction invoke is not modelled")
        if instruction.op == "unreachable":
            self._undefined(t.TRUE, "unreachable is reached")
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
        value = self._settled(branch.operands[0], "a branch's condition")
        cases = [t.eq(value, self._operand(case)[0].value) for case in branch.operands[1:]]
        yield from (truth(value), t.not_(truth(value))) if branch.op == "br" else (t.not_(t.or_(*cases)), *cases)

    def _return(self, instruction: Instruction) -> None:
        signature = self.function.signature
        if [operand.type for operand in instruction.operands] != [signature.result] * (signature.result != VOID):
            raise Unsupported("ret does not give the function's result type")
        self._undefined(t.boolean("noreturn" in signature.function_attributes), "a noreturn function returns")
        for operand in instruction.operands:
            lanes = self._promised(self._operand(operand), operand.type, signature.attributes)
            for got, due in zip(lanes, self._due, strict=False):
                if got.value.sort != due.value.sort:
                    raise Unsupported("a `returned` argument of another type than the result is not modelled")
                differs = t.and_(t.not_(t.or_(got.poison, due.poison)), t.ne(got.value, due.value))
                self._undefined(differs, "the result is not the argument that is marked returned")
            earlier = self.returned or lanes
            self.returned = [ops.choose(self._guard, new, old) for new, old in zip(lanes, earlier, strict=True)]

    def _execute(self, instruction: Instruction) -> Lanes:
        if "atomic" in instruction.flags:
            raise Unsupported(f"an atomic {instruction.op} is not modelled")
        if instruction.flags & _FAST_MATH and instruction.op in ("select", "call"):
            raise Unsupported(f"{instruction.callee_name or instruction.op} with fast-math flags is not modelled")
        match instruction.op, instruction.operands:
            case "load", [pointer]:
                size = self.layout.store_size(instruction.type)
                stored = self._access(instruction, pointer, size, self._alignment(instruction, instruction.type))
                lanes = self._loaded(stored, instruction.type)
                return self._promised(lanes, instruction.type, *promises.in_metadata(instruction, self.function.module))
            case "store", [value, pointer]:
                stored = encode(self._operand(value), value.type, self.layout)
                self._access(instruction, pointer, len(stored), self._alignment(instruction, value.type), stored)
                return []
            case "alloca", counts if instruction.element_type:
                count = self._operand(counts[0])[0].value if counts else t.const(1, 32)
                if not count.is_const:
                    raise Unsupported("an alloca of variable size is not modelled")
                size = count.data * self.layout.alloc_size(instruction.element_type)
                align = instruction.align or self.layout.alignment(instruction.element_type, preferred=True)
                alive = t.boolean(instruction.name not in self._started)
                return self._allocate(f"%{instruction.name}", size, align, instruction.type, alive=alive)
            case "call", _:
                _, ranges = promises.in_metadata(instruction, self.function.module)
                return self._promised(self._call(instruction), instruction.type, instruction.attributes, ranges)
        return self.values.compute(instruction, [self._operand(operand) for operand in instruction.operands])

    def _loaded(self, stored: Sequence[Byte], type_: Type) -> Lanes:
        """LangRef leaves an i1 undefined if its byte was not stored as one.

        Optimisers take it for poison. Back ends take the spare bits for zero, so against PTX such memory is left out.
        """
        lanes, foreign = decode(stored, type_, self.layout, self.choices.undef)
        if not self.world.both_ir and not self.choices.undefs_in([Lane(semantics.bit(foreign))]):
            self._undefined(foreign, f"what is loaded as {type_} was not stored as that")
        return self.choices.again([ops.poisoned(lane, foreign) for lane in lanes])

    def _alignment(self, instruction: Instruction, type_: Type) -> int:
        return instruction.align or self.layout.alignment(type_)

    def _access(
        self, instruction: Instruction, pointer: Value, size: int, align: int, stored: Sequence[Byte] = ()
    ) -> list[Byte]:
        if not size:
            return []
        space, value = space_of(pointer.type), self._settled(pointer, "an address")
        address, volatile = self.world.address(value, space), "volatile" in instruction.flags
        if not volatile:  # which may use any address
            self._check_place(value, space, address, size)
        access = Access(self._guard, address, size, align, space, self._line, stored, volatile)
        if forbidding := self._forbidding(access):
            self._undefined(t.TRUE, f"it {access.verb} memory, which {forbidding} rules out")
        return self.trace.memory.perform(access)

    def _forbidding(self, access: Access) -> str | None:
        """The attribute that an access breaks, where it is plain to see what its address is based on."""
        origin = self.world.origin(access.address)
        if origin is None or origin in self.world.blocks:
            return None
        own = self.pointers.get(origin, {})
        if broken := own.keys() & ({"readnone", "readonly"} if access.stored else {"readnone"}):
            return min(broken)
        places = {"argmem"} if origin in self.pointers else {"", "argmem"} if self.pointers else {""}
        whole = self.function.signature.function_attributes
        return promises.against_writing(whole, places=places) if access.stored else None

    def _call(self, call: Instruction) -> Lanes:
        name = call.callee_name
        if name is None:
            raise Unsupported("inline assembly and indirect calls are not modelled")
        if name.startswith(_IGNORED):
            return []
        pairs = zip(call.operands, call.argument_attributes, strict=True)
        arguments = [Passed(self._promised(self._operand(v), v.type, its), v.type, its) for v, its in pairs]
        operands = [argument.lanes for argument in arguments]
        if name.startswith("llvm.lifetime.") and operands:
            self._mark_lifetime(call.operands[-1], operands[-1][0], starts=name.startswith("llvm.lifetime.start"))
            return []
        if name.startswith(("llvm.memcpy.", "llvm.memmove.", "llvm.memset.")) and len(operands) == 4:
            return self._fill(call, operands)
        if name == "llvm.assume":
            self._undefined(t.or_(operands[0][0].poison, t.not_(truth(operands[0][0].value))), "llvm.assume is false")
            return []
        if name.startswith(_SPECIAL) and name.removeprefix(_SPECIAL) in SPECIAL_REGISTERS:
            return [Lane(self.world.special_register(name.removeprefix(_SPECIAL)))]
        if name.startswith("llvm.vector.reduce."):
            return [ops.reduction(name.split(".")[3])(operands[0])]
        if known := semantics.intrinsic_name(name):
            return self.values.intrinsic(known, call.type, operands)
        if meaning := intrinsics.meaning_of(name):
            lanes, undefined = intrinsics.apply(meaning, operands, ops.widths(call.type, self.layout), self.choices)
            for condition, message in undefined:
                self._undefined(condition, message)
            return lanes
        return self._call_out(name, call, arguments)

    def _fill(self, call: Instruction, operands: Sequence[Lanes]) -> Lanes:
        target, source, length, volatile = call.operands
        if not isinstance(length, values.Scalar) or length.bits > ops.MOST_LANES or volatile.spelling() != "false":
            raise Unsupported(f"a volatile or long {call.callee_name}, or one of variable length, is not modelled")
        size, align = length.bits, [attributes.get("align", 1) for attributes in call.argument_attributes]
        if source.type == I8:
            stored = [encode(self.choices.again(operands[1]), I8, self.layout)[0] for _ in range(size)]
        else:
            stored = self._access(call, source, size, align[1])
            if (call.callee_name or "").startswith("llvm.memcpy.") and size:
                first, second = (
                    self.world.address(operands[n][0].value, space_of(call.operands[n].type)) for n in (0, 1)
                )
                gap = first.minus(second)
                if not any(term in self.world.blocks for term, _ in gap.parts):
                    overlap = t.and_(Extent(first, size).overlaps(Extent(second, size)), t.not_(gap.is_zero()))
                    self._undefined(self.world.meeting(first, second, overlap), "the operands of memcpy overlap")
        self._access(call, target, size, align[0], stored)
        return []

    def _call_out(self, name: str, call: Instruction, arguments: list[Passed]) -> Lanes:
        """The callee sees the arguments and memory, and may return and store anything."""
        callee = self.function.module.functions.get(name)
        if callee is None or name.startswith("llvm."):
            raise Unsupported(f"the {'intrinsic' if name.startswith('llvm.') else 'callee'} {name} is not modelled")
        signature = callee.signature
        if signature.variadic or [p.type for p in signature.parameters] != [a.type for a in arguments]:
            raise Unsupported(f"a call of @{name} that is variadic, or does not match its type, is not modelled")
        if _PURITY & {*call.attributes, *signature.function_attributes} or (callee.is_defined and self.world.both_ir):
            raise Unsupported(f"a call of @{name}, whose effects the compiler knows, is not modelled")
        if self.world.both_ir and promises.convention(call.attributes) != promises.convention(signature.attributes):
            self._undefined(t.TRUE, f"@{name} is called with another calling convention than its own")
        for n, (argument, parameter) in enumerate(zip(arguments, signature.parameters, strict=True)):
            attributes = {**parameter.attributes, **argument.attributes}
            if "byval" in attributes:
                raise Unsupported("a call with a byval argument is not modelled")
            arguments[n] = Passed(
                self._promised(argument.lanes, argument.type, parameter.attributes), argument.type, attributes
            )
        memory, number = self.trace.memory, len(self.trace.calls) + 1
        lanes = [] if call.type == VOID else self.world.input(f"result of call {number}", call.type, self.layout)
        result = Passed(lanes, call.type, {**signature.attributes, **call.attributes})
        stated = {*call.attributes, *signature.function_attributes}
        comes_back = {"willreturn", "nounwind"} <= stated
        self.trace.calls.append(
            Call(self._guard, name, arguments, result, len(memory.log), len(memory.faults), self._line, comes_back)
        )
        memory.log.append(Havoc(self._guard, number))
        self._undefined(t.boolean("noreturn" in stated), "noreturn returns")
        for argument in arguments:
            if "returned" in argument.attributes and argument.type == call.type:
                for got, due in zip(lanes, argument.lanes, strict=True):
                    is_other = t.or_(
                        t.ne(got.value, due.value), t.ne(got.poison, due.poison) if self.world.both_ir else t.FALSE
                    )
                    self._undefined(is_other, f"@{name} does not give back the argument that is marked returned")
        return self._promised(lanes, call.type, signature.attributes)


def run_source(function: Function, layout: DataLayout, world: World) -> IrMachine:
    """Runs the function that the other is compared with. Its parameters name the inputs, and its noalias counts."""
    parameters = function.signature.parameters
    names = [f"%{parameter.name}" for parameter in parameters]
    for parameter, name in zip(parameters, names, strict=True):
        if isinstance(parameter.type, PointerType) and "byval" not in parameter.attributes:
            world.pointers[world.input(name, parameter.type, layout)[0].value] = "noalias" in parameter.attributes
        elif "byval" not in parameter.attributes:
            world.input(name, parameter.type, layout)  # so that the inputs stay in order
    return IrMachine(function, layout, world, names)


def _merge(condition: Term, first: _State, second: _State) -> _State:
    return {
        name: lanes if lanes is second[name] else list(map(ops.choose, [condition] * len(lanes), lanes, second[name]))
        for name, lanes in first.items()
        if name in second
    }
