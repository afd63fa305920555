"""Evaluates IR operands, and the instructions that neither branch nor touch memory."""

from collections.abc import Callable, Sequence
from functools import cache

from laneproof.execute.memory import narrowings, provenance
from laneproof.execute.memory.addresses import BITS
from laneproof.execute.memory.environment import GENERIC, Block, Extent, World
from laneproof.execute.refine.choices import Choices
from laneproof.execute.refine.trace import Capture
from laneproof.ir import lanes as ops
from laneproof.ir import semantics, values
from laneproof.ir.encoding import PADDING, Byte, encode
from laneproof.ir.lanes import NO_PROVENANCE, Lane
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Definition, Function
from laneproof.ir.pointers import steps
from laneproof.ir.semantics import Effect
from laneproof.ir.types import IntType, PointerType, StructType, Type, scalar_of
from laneproof.ir.values import Instruction, Value
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported

Lanes = Sequence[Lane]
_LARGE_ALIGNMENT = 16  # which optimisers count on in a larger global that states none; a back end need not


def space_of(type_: Type) -> int:
    if not isinstance(pointer := scalar_of(type_), PointerType):
        raise Unsupported(f"{type_} is used as a pointer")
    return pointer.address_space


class Evaluator:
    """`undefined` is told of each condition under which an operation has undefined behaviour."""

    def __init__(self, function: Function, layout: DataLayout, world: World, undefined: Callable[[Term, str], None]):
        self.module, self.layout, self.world, self.undefined = function.module, layout, world, undefined
        self._null_is_valid = "null_pointer_is_valid" in function.signature.function_attributes
        self.choices = Choices(world)
        self.casts: list[tuple[int, Term]] = []
        """The generic pointers that are said to lie in an address space."""
        self.captures: list[tuple[Capture, Term]] = []
        """What instructions show of pointers, each by its provenance."""
        self.compared: dict[Term, None] = {}
        """The globals whose addresses are compared."""
        self.in_range: set[str] = set()
        """The constant addresses that are marked `inrange`."""
        self._exposed: dict[Term, Term] = {}

    def is_invalid_null(self, pointer: Term, space: int) -> Term:
        """Whether a pointer is null, where no object can be."""
        return t.FALSE if space or self._null_is_valid else t.not_(semantics.truth(pointer))

    def cannot_hold(self, pointer: Term, space: int, size: int) -> Term:
        """Whether no object could have so many bytes here: it is null, or they reach the end of the address space."""
        return t.or_(self.is_invalid_null(pointer, space), t.le(t.const(-size, pointer.sort), pointer))

    def constant(self, value: Value) -> Lanes:
        if isinstance(value, values.Scalar):
            return [Lane(t.const(value.bits, self.layout.bits(value.type)))]
        widths = ops.widths(value.type, self.layout)
        if isinstance(value, values.Undef):
            return [Lane(self.choices.undef(width)) for width in widths]
        if isinstance(value, values.Poison | values.Zero):
            return [Lane(t.const(0, width), t.boolean(isinstance(value, values.Poison))) for width in widths]
        if isinstance(value, values.Symbol):
            pointer = t.resize(self._pointer_to(value), widths[0])
            return [Lane(pointer, provenance=self.world.provenance(self.world.symbols[value.name]))]
        if isinstance(value, values.Expression):
            if any(flag.startswith("inrange") for flag in value.instruction.flags):
                self.in_range.add(str(value))
            return self.compute(value.instruction, [self.constant(part) for part in value.instruction.operands])
        return [lane for element in values.elements(value) for lane in self.constant(element)] if widths else []

    def compute(self, instruction: Instruction, operands: Sequence[Lanes]) -> Lanes:
        op, flags = instruction.op, instruction.flags
        if op in semantics.BINARY:
            if op in semantics.DIVISIONS:
                self._divide_poison(op, *operands)
            return self._lanewise(lambda a, b: semantics.binary(op, flags, a, b), operands)
        if op == "icmp" and instruction.predicate in semantics.PREDICATES:
            self._keep_apart([lane.value for lanes in operands for lane in lanes])
            for pair in zip(*operands, strict=True):
                is_null_test = any(lane.value is t.const(0, lane.value.sort) for lane in pair)
                is_null_test &= instruction.predicate in ("eq", "ne")
                self.capture(Capture.NULL_TEST if is_null_test else Capture.COMPARISON, *[a.provenance for a in pair])
            return self._lanewise(lambda a, b: semantics.icmp(instruction.predicate, flags, a, b), operands)
        is_integer = isinstance(scalar_of(instruction.type), IntType | PointerType)
        if op in (*semantics.CASTS, "ptrtoint", "inttoptr") and is_integer:
            width = self.layout.bits(scalar_of(instruction.type))
            results = self._lanewise(lambda a: semantics.cast(op, flags, a, width), operands)
            return [self._converted(op, *pair) for pair in zip(operands[0], results, strict=True)]
        match op, operands:
            case "bitcast", [source] if isinstance(scalar_of(instruction.type), PointerType):
                return source
            case "bitcast", [source] if self.layout.bits(instruction.type) == len(source) * source[0].value.sort:
                width = self.layout.bits(scalar_of(instruction.type))
                return ops.bitcast(source, width, big_endian=self.layout.big_endian)
            case "addrspacecast", [source]:
                return [self._cast_space(instruction, lane) for lane in source]
            case "select", _:
                return ops.select(*operands)
            case "freeze", [source]:
                return self.choices.freeze(source)
            case "extractelement", [vector, [index]]:
                return [ops.extract_element(vector, index)]
            case "insertelement", [vector, [new], [index]]:
                return ops.insert_element(vector, new, index)
            case "shufflevector", [first, second, _]:
                return [self._pick([*first, *second], entry) for entry in values.elements(instruction.operands[2])]
            case "extractvalue", [whole]:
                return whole[ops.member(instruction.operands[0].type, instruction.indices, self.layout)]
            case "insertvalue", [whole, part]:
                place = ops.member(instruction.type, instruction.indices, self.layout)
                return [*whole[: place.start], *part, *whole[place.stop :]]
            case "getelementptr", _:
                count = len(ops.widths(instruction.type, self.layout))
                columns = zip(*[ops.spread(operand, count) for operand in operands], strict=True)
                return [self._element_pointer(instruction, base, indices) for base, *indices in columns]
        raise Unsupported(instruction.problem or f"the instruction {op} is not modelled")

    def intrinsic(self, name: str, result: Type, operands: Sequence[Lanes]) -> Lanes:
        """One that `semantics.intrinsic_name` knows."""
        try:
            if name not in semantics.WITH_OVERFLOW:
                width = self.layout.bits(scalar_of(result))
                return self._lanewise(lambda *terms: semantics.intrinsic(name, terms, width), operands)
            pairs = [
                [Lane(part, t.or_(a.poison, b.poison)) for part in semantics.with_overflow(name, a.value, b.value)]
                for a, b in zip(*operands, strict=True)
            ]
        except (TypeError, ValueError):
            raise Unsupported(f"the operands do not suit llvm.{name}") from None
        return [pair[part] for part in (0, 1) for pair in pairs]

    def _lanewise(self, meaning: Callable[..., Effect], operands: Sequence[Lanes]) -> list[Lane]:
        result = []
        for column in zip(*[ops.spread(operand, len(operands[0])) for operand in operands], strict=True):
            effect = meaning(*[lane.value for lane in column])
            for hazard in effect.hazards:
                if hazard.immediate:
                    self.undefined(hazard.condition, hazard.message)
            result.append(Lane(effect.value, t.or_(effect.poison, *[lane.poison for lane in column])))
        return result

    def capture(self, how: Capture, *provenances: Term) -> None:
        self.captures += [(how, each) for each in provenances if each is not NO_PROVENANCE]

    def _converted(self, op: str, operand: Lane, result: Lane) -> Lane:
        """An integer has no provenance, but a pointer that is made of one is based on what the integer came from."""
        if op == "ptrtoint":
            self.capture(Capture.ESCAPE, operand.provenance)
            [value] = self.choices.representative([Lane(result.value)])
            if self._exposed.setdefault(value.value, operand.provenance) is not operand.provenance:
                self._exposed[value.value] = NO_PROVENANCE
        if op == "inttoptr" and self.world.both_ir:
            [value] = self.choices.representative([Lane(operand.value)])
            return result._replace(provenance=provenance.through_integer(self._exposed.get(value.value, NO_PROVENANCE)))
        return result

    def _keep_apart(self, compared: Sequence[Term]) -> None:
        """Globals and functions do not overlap. That is stated only where it can show, since there are many pairs."""
        world = self.world
        names = {address: name for name, address in world.symbols.items()}
        extents = []
        for term in t.walk(compared) if names else ():
            if term in world.objects:
                self.compared[term] = None
                extents.append(world.objects[term])
            elif function := self.module.functions.get(names.get(term, "")):
                signature = function.signature
                if {"extern_weak", "unnamed_addr"}.isdisjoint([*signature.attributes, *signature.function_attributes]):
                    space = signature.function_attributes.get("addrspace", GENERIC)
                    extents.append(Extent(world.address(t.resize(term, self.layout.pointer_bits(space)), space), 1))
        world.keep_apart(extents)

    def _divide_poison(self, op: str, dividends: Lanes, divisors: Lanes) -> None:
        for a, b in zip(dividends, divisors, strict=True):
            may_overflow = t.and_(t.boolean(op[0] == "s"), a.poison, t.eq(b.value, t.const(-1, b.value.sort)))
            self.undefined(t.or_(b.poison, may_overflow), "division with a poison operand")

    def _pick(self, lanes: Lanes, entry: Value) -> Lane:
        if isinstance(entry, values.Undef | values.Poison):
            return Lane(t.const(0, lanes[0].value.sort), t.TRUE)
        if not isinstance(entry, values.Scalar) or entry.bits >= len(lanes):
            raise Unsupported(f"{entry} is not an entry of a shuffle mask")
        return self.choices.again([lanes[entry.bits]])[0]

    def _cast_space(self, instruction: Instruction, lane: Lane) -> Lane:
        old, new = space_of(instruction.operands[0].type), space_of(instruction.type)
        if lane.value.is_const or {self.layout.pointer_bits(old), self.layout.pointer_bits(new)} != {BITS}:
            raise Unsupported("addrspacecast of a constant or of a short pointer is not modelled")
        generic = self.world.address(lane.value, old)
        self.casts += [(space, generic.term) for space in (old, new)]
        return lane._replace(value=generic.minus(self.world.address(t.const(0, BITS), new)).term)

    def _element_pointer(self, instruction: Instruction, base: Lane, indices: Lanes) -> Lane:
        width, space = base.value.sort, space_of(instruction.type)
        if self.layout.index_bits(space) != width:
            raise Unsupported("a pointer that is wider than its index is not modelled")
        flags = {"nsw"} if instruction.flags & {"inbounds", "nusw"} else set()
        flags |= instruction.flags & {"nuw"}
        is_private = any(term in self.world.blocks for term in t.walk([base.value]))
        pointer, poison, total = base.value, [base.poison], t.const(0, width)
        for place, index in zip(steps(instruction, self.layout), indices, strict=True):
            if isinstance(place.whole, StructType):
                step = Effect(t.const(place.offset, width))
            else:
                scaled = semantics.cast("sext", flags if index.value.sort > width else (), index.value, width)
                step = semantics.binary("mul", flags, scaled.value, t.const(place.stride, width))
                poison.append(scaled.poison)
            running, moved = semantics.binary("add", flags, total, step.value), t.add(pointer, step.value)
            poison += [index.poison, step.poison, running.poison]
            backwards = t.slt(step.value, t.const(0, width))
            wraps = backwards if is_private else t.lt(moved, pointer)  # a block lies far from both ends of memory
            poison += [t.ne(wraps, backwards)] * ("nsw" in flags) + [wraps] * ("nuw" in flags)
            if "inbounds" in instruction.flags and semantics.truth(step.value) is not t.FALSE:
                outside = t.or_(*[self._out_of_bounds(end, base, space, is_private) for end in (pointer, moved)])
                poison.append(t.and_(semantics.truth(step.value), outside))
            pointer, total = moved, running.value
        return Lane(pointer, t.or_(*poison), base.provenance)

    def _out_of_bounds(self, pointer: Term, base: Lane, space: int, is_private: bool) -> Term:
        world = self.world
        origin = world.origin(address := world.address(pointer, space))
        if origin is not None and (origin in world.blocks or origin in world.sizes):
            size = world.blocks[origin].size if origin in world.blocks else world.sizes[origin]
            return t.not_(address.without(origin, *world.windows).is_within(0, size))
        is_null = t.FALSE if is_private else self.is_invalid_null(pointer, space)
        if world.assumes(narrowings.IN_BOUNDS):
            return is_null
        outside = world.leaves_object(address, base.provenance, world.address(base.value, space))
        if origin in world.objects:  # which is defined elsewhere, and is at least as large as its type
            start, size = world.objects[origin]
            outside = t.and_(outside, t.not_(address.minus(start).is_within(0, size)))
        return t.or_(is_null, outside)

    def _pointer_to(self, symbol: values.Symbol) -> Term:
        """A variable in the generic space is placed in global memory."""
        address = self.world.symbols[symbol.name] = t.var(f"@{symbol.name}", BITS)
        if function := self.module.functions.get(symbol.name):
            if "extern_weak" not in function.signature.attributes:
                self.world.assumptions[semantics.truth(t.resize(address, self.layout.bits(symbol.type)))] = None
            return address
        if symbol.name not in self.module.globals:
            raise Unsupported(f"@{symbol.name} is not declared")
        definition = self.module.globals[symbol.name].definition
        if definition.kind not in ("global", "constant") or definition.attributes.keys() & {"extern_weak"}:
            raise Unsupported(f"@{symbol.name}, an alias or a weak reference, is not modelled")
        space = definition.address_space or self.world.target.global_space
        pointer = t.add(address, self.world.window(space if definition.address_space == GENERIC else GENERIC))
        if address not in self.world.objects:
            self._place(address, t.resize(pointer, self.layout.bits(symbol.type)), definition, space)
        self.world.assume_aligned(address, self._alignment(definition))  # the new IR may have raised it
        return pointer

    def _alignment(self, definition: Definition) -> int:
        if definition.align or not definition.is_final:
            return definition.align or self.layout.alignment(definition.type)
        is_large = self.layout.store_size(definition.type) > _LARGE_ALIGNMENT and self.world.both_ir
        return max(self.layout.alignment(definition.type, preferred=self.world.both_ir), _LARGE_ALIGNMENT * is_large)

    def _place(self, address: Term, pointer: Term, definition: Definition, space: int) -> None:
        size = self.layout.alloc_size(definition.type)
        start = self.world.address(address, space)
        self.world.objects[address] = Extent(start, size)
        if pointer.sort < BITS:
            self.world.assumptions[self.world.address(pointer, definition.address_space).minus(start).is_zero()] = None
            self.world.short_pointers[pointer] = start.term
        self.world.assumptions[t.not_(self.cannot_hold(pointer, definition.address_space, max(size, 1)))] = None
        if (initializer := definition.initializer) is None:
            return
        self.world.sizes[address] = size
        self.world.bound(self.world.provenance(address), start.term, size)
        if definition.kind == "constant" and definition.is_final:

            @cache
            def contents() -> dict[int, Byte]:
                lanes = self.constant(initializer)
                blank = [
                    Lane(t.const(0, lane.value.sort), t.boolean(lane.value in self.choices.undefs)) for lane in lanes
                ]
                lanes = [empty if empty.poison is t.TRUE else lane for lane, empty in zip(lanes, blank, strict=True)]
                stored, undefs = (encode(each, definition.type, self.layout) for each in (lanes, blank))
                return {n: byte._replace(padding=undefs[n].poison) for n, byte in enumerate(stored)}

            def initial(offset: int) -> Byte:
                return contents().get(offset) or PADDING._replace(value=self.world.fresh("padding", 8))

            self.world.blocks[address] = Block(address.data, address, size, 1, initial, (space,), is_constant=True)
