"""Evaluates IR operands, and the instructions that neither branch nor touch memory."""

from collections.abc import Callable, Sequence
from functools import cache

from laneproof.execute.memory import narrowings, provenance
from laneproof.execute.memory.addresses import BITS
from laneproof.execute.memory.environment import GENERIC, Environment, Extent, MemoryBlock
from laneproof.execute.refine.choices import Choices
from laneproof.execute.refine.trace import Capture
from laneproof.ir import lanes as ops
from laneproof.ir import semantics, values
from laneproof.ir.encoding import PADDING, Byte, encode
from laneproof.ir.lanes import NO_PROVENANCE, Lane
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Definition, Function
from laneproof.ir.pointers import steps
from laneproof.ir.semantics import Consequence, Effect, Hazard
from laneproof.ir.types import PointerType, StructType, Type, scalar_of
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

    def __init__(
        self,
        function: Function,
        layout: DataLayout,
        env: Environment,
        undefined: Callable[[Term, str], None],
        guard: Callable[[], Term],
    ):
        self._guard = guard
        self.module, self.layout, self.env, self.undefined = function.module, layout, env, undefined
        self._null_is_valid = "null_pointer_is_valid" in function.signature.function_attributes
        self.choices = Choices(env)
        self.casts: list[tuple[Term, Term, int]] = []
        """Under which guard a generic pointer is cast, and to which address space."""
        self.bases: dict[Term, Term] = {}
        """The pointer from which each chain of `getelementptr` starts."""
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

    def leaves_short_space(self, pointer: Term) -> Term:
        """Whether a generic pointer that was cast from a short one has moved to where no object of that space is."""
        env = self.env
        short = {space for space in env.windows.values() if self.layout.pointer_bits(space) < pointer.sort}
        if not short:
            return t.FALSE
        address = env.address(pointer, GENERIC)

        @cache
        def leaves(base: Term) -> Term:
            if base.op == "ite":
                return t.ite(base.args[0], *[leaves(self.bases.get(arm, arm)) for arm in base.args[1:]])
            start = env.address(base, GENERIC)
            spaces = [space for space, factor in env.spaces_in(start).items() if space in short and factor == 1]
            if not spaces:
                return t.FALSE
            bits, origin = self.layout.pointer_bits(spaces[0]), env.origin(start)
            first = env.address(t.const(0, BITS), spaces[0])
            if origin in env.objects:  # which takes less than half of its space
                first, bits = env.objects[origin].start, bits - 1
            was_inside, is_inside = (each.minus(first).is_within(0, (1 << bits) - 1) for each in (start, address))
            return t.and_(was_inside, t.not_(is_inside))

        return leaves(self.bases.get(pointer, pointer))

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
            return [Lane(pointer, provenance=self.env.provenance(self.env.symbols[value.name]))]
        if isinstance(value, values.Expression):
            if any(flag.startswith("inrange") for flag in value.instruction.flags):
                self.in_range.add(str(value))
            return self.compute(value.instruction, [self.constant(part) for part in value.instruction.operands])
        return [lane for element in values.elements(value) for lane in self.constant(element)] if widths else []

    def compute(self, instruction: Instruction, operands: Sequence[Lanes]) -> Lanes:
        """The table's meaning, with what it does not know of: provenance, address spaces and undef."""
        match instruction.op, operands:
            case "addrspacecast", [source]:
                return [self._cast_space(instruction, lane) for lane in source]
            case "freeze", [source]:
                return self.choices.freeze(source)
            case "getelementptr", _:
                count = len(ops.widths(instruction.type, self.layout))
                columns = zip(*[ops.spread(operand, count) for operand in operands], strict=True)
                return [self._element_pointer(instruction, base, indices) for base, *indices in columns]
            case "ptrtoint" | "inttoptr", [source]:
                results = ops.evaluate(instruction, operands, self.layout, self)
                return [self._converted(instruction.op, *pair) for pair in zip(source, results, strict=True)]
            case "icmp", _:
                self._note_comparison(instruction.predicate, operands)
        return ops.evaluate(instruction, operands, self.layout, self)

    def meet(self, hazard: Hazard) -> Term:
        if hazard.consequence is not Consequence.UNDEFINED:
            return hazard.condition
        self.undefined(hazard.condition, hazard.message)
        return t.FALSE

    def choose(self, what: str, likely: Term) -> Term:
        return self.choices.free(what, likely)

    def reuse(self, lane: Lane) -> Lane:
        return self.choices.again([lane])[0]

    def _note_comparison(self, predicate: str, operands: Sequence[Lanes]) -> None:
        self._keep_apart([lane.value for lanes in operands for lane in lanes])
        for pair in zip(*operands, strict=True):
            is_null_test = predicate in ("eq", "ne") and any(lane.value is t.const(0, lane.value.sort) for lane in pair)
            self.capture(Capture.NULL_TEST if is_null_test else Capture.COMPARISON, *[lane.provenance for lane in pair])

    def capture(self, how: Capture, *provenances: Term) -> None:
        self.captures += [(how, each) for each in provenances if each is not NO_PROVENANCE]

    def _converted(self, op: str, operand: Lane, result: Lane) -> Lane:
        """An integer has no provenance, but a pointer that is made of one is based on what the integer came from."""
        if op == "ptrtoint":
            self.capture(Capture.ESCAPE, operand.provenance)
            [value] = self.choices.representative([Lane(result.value)])
            if self._exposed.setdefault(value.value, operand.provenance) is not operand.provenance:
                self._exposed[value.value] = NO_PROVENANCE
        if op == "inttoptr" and self.env.both_ir:
            [value] = self.choices.representative([Lane(operand.value)])
            return result._replace(provenance=provenance.through_integer(self._exposed.get(value.value, NO_PROVENANCE)))
        return result

    def _keep_apart(self, compared: Sequence[Term]) -> None:
        """Globals and functions do not overlap. That is stated only where it can show, since there are many pairs."""
        env = self.env
        names = {address: name for name, address in env.symbols.items()}
        extents = []
        for term in t.walk(compared) if names else ():
            if term in env.objects:
                self.compared[term] = None
                extents.append(env.objects[term])
            elif function := self.module.functions.get(names.get(term, "")):
                signature = function.signature
                if {"extern_weak", "unnamed_addr"}.isdisjoint([*signature.attributes, *signature.function_attributes]):
                    space = signature.function_attributes.get("addrspace", GENERIC)
                    extents.append(Extent(env.address(t.resize(term, self.layout.pointer_bits(space)), space), 1))
        env.keep_apart(extents)

    def _cast_space(self, instruction: Instruction, lane: Lane) -> Lane:
        old, new = space_of(instruction.operands[0].type), space_of(instruction.type)
        env, bits = self.env, self.layout.pointer_bits(new)
        if lane.value.is_const or (env.both_ir and min(bits, lane.value.sort) < BITS):
            raise Unsupported("addrspacecast of a constant, or of a short pointer from IR to IR, is not modelled")
        if old == GENERIC:
            self.casts.append((self._guard(), lane.value, new))
        if env.has_narrow_windows:
            return lane._replace(value=t.add(lane.value, t.resize(t.sub(env.window(old), env.window(new)), bits)))
        moved = env.address(lane.value, old).minus(env.address(t.const(0, BITS), new)).term
        if bits < BITS and not env.is_private(moved):  # it points elsewhere if it does not fit
            lane = ops.poisoned(lane, semantics.truth(t.extract(moved, bits, BITS - bits)))
        return lane._replace(value=t.resize(moved, bits))

    def _element_pointer(self, instruction: Instruction, base: Lane, indices: Lanes) -> Lane:
        width, space = base.value.sort, space_of(instruction.type)
        if self.layout.index_bits(space) != width:
            raise Unsupported("a pointer that is wider than its index is not modelled")
        flags = {"nsw"} if instruction.flags & {"inbounds", "nusw"} else set()
        flags |= instruction.flags & {"nuw"}
        is_private = self.env.is_private(base.value)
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
            if "nsw" in flags:
                poison.append(t.ne(wraps, backwards))
            if "nuw" in flags:
                poison.append(wraps)
            if "inbounds" in instruction.flags and semantics.truth(step.value) is not t.FALSE:
                outside = t.or_(*[self._out_of_bounds(end, base, space, is_private) for end in (pointer, moved)])
                poison.append(t.and_(semantics.truth(step.value), outside))
            pointer, total = moved, running.value
        self.bases.setdefault(pointer, self.bases.setdefault(base.value, base.value))
        return Lane(pointer, t.or_(*poison), base.provenance)

    def _out_of_bounds(self, pointer: Term, base: Lane, space: int, is_private: bool) -> Term:
        env = self.env
        origin = env.origin(address := env.address(pointer, space))
        if origin is not None and (origin in env.blocks or origin in env.sizes):
            size = env.blocks[origin].size if origin in env.blocks else env.sizes[origin]
            return t.not_(address.without(origin, *env.windows).is_within(0, size))
        is_null = t.FALSE if is_private else self.is_invalid_null(pointer, space)
        if env.assumes(narrowings.IN_BOUNDS):
            return is_null
        outside = env.leaves_object(address, base.provenance, env.address(base.value, space))
        if origin in env.objects:  # which is defined elsewhere, and is at least as large as its type
            start, size = env.objects[origin]
            outside = t.and_(outside, t.not_(address.minus(start).is_within(0, size)))
        return t.or_(is_null, outside)

    def _pointer_to(self, symbol: values.Symbol) -> Term:
        """A variable in the generic space is placed in global memory."""
        address = self.env.symbols[symbol.name] = t.var(f"@{symbol.name}", BITS)
        if function := self.module.functions.get(symbol.name):
            if "extern_weak" not in function.signature.attributes:
                self.env.assumptions[semantics.truth(t.resize(address, self.layout.bits(symbol.type)))] = None
            return address
        if symbol.name not in self.module.globals:
            raise Unsupported(f"@{symbol.name} is not declared")
        definition = self.module.globals[symbol.name].definition
        if definition.kind not in ("global", "constant") or definition.attributes.keys() & {"extern_weak"}:
            raise Unsupported(f"@{symbol.name}, an alias or a weak reference, is not modelled")
        space = definition.address_space or self.env.target.global_space
        pointer = t.add(address, self.env.window(space if definition.address_space == GENERIC else GENERIC))
        if address not in self.env.objects:
            self._place(address, t.resize(pointer, self.layout.bits(symbol.type)), definition, space)
        self.env.assume_aligned(address, self._alignment(definition))  # the new IR may have raised it
        return pointer

    def _alignment(self, definition: Definition) -> int:
        if definition.align or not definition.is_final:
            return definition.align or self.layout.alignment(definition.type)
        align = self.layout.alignment(definition.type, preferred=self.env.both_ir)
        if self.env.both_ir and self.layout.store_size(definition.type) > _LARGE_ALIGNMENT:
            return max(align, _LARGE_ALIGNMENT)
        return align

    def _place(self, address: Term, pointer: Term, definition: Definition, space: int) -> None:
        size = self.layout.alloc_size(definition.type)
        start = self.env.address(address, space)
        self.env.objects[address] = Extent(start, size)
        if pointer.sort < BITS:
            whole = self.env.address(t.resize(pointer, BITS), definition.address_space)
            self.env.assumptions[whole.minus(start).is_zero()] = None
            self.env.short_pointers[pointer] = start.term
        self.env.assumptions[t.not_(self.cannot_hold(pointer, definition.address_space, max(size, 1)))] = None
        if (initializer := definition.initializer) is None:
            return
        self.env.sizes[address] = size
        self.env.bound(self.env.provenance(address), start.term, size)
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
                return contents().get(offset) or PADDING._replace(value=self.env.fresh("padding", 8))

            self.env.blocks[address] = MemoryBlock(address.data, address, size, 1, initial, (space,), is_constant=True)
