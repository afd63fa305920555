"""Objects that a harness cannot build, such as a subtarget, as inputs.

A getter that has a body runs, and each field that it reads holds any value: lazy initialisation, over the experiment's
rounds. A const getter with no body is an unknown function of its arguments. Either way a counterexample names the
calls, as in `STI.hasFeature(12) = true`.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract.standins import PLACE
from laneproof.cxx.harness.hooks import Watcher
from laneproof.cxx.harness.inputs import GetterCall, LazyField, disjoint
from laneproof.cxx.harness.layout import ANYWHERE, INTEGER, Holder, Part, PartKind, Region, Span
from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.values import Object, Pointer, Storage, Unknown, Value, merge, number, options, term
from laneproof.execute.source import access
from laneproof.execute.source.calls import NO_BODY
from laneproof.execute.source.failures import INVALID_VALUE, trap_kind
from laneproof.execute.source.library import Hook, HookCall
from laneproof.execute.source.state import CallFrame, SourceState
from laneproof.ir import values as ir
from laneproof.ir.debug_info import readable
from laneproof.ir.module import Function
from laneproof.ir.types import IntType, PointerType
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.results import Narrowing, NarrowingKind
from laneproof.verify.inputs import VALID, Leaf, Path, path_text

_ROOM = 1 << 20  # for an object whose class is not known
_SLOTS = 1024
_VIRTUAL = "laneproof_virtual"
_HAS_MEANING = re.compile(r"_ZNK(St|4llvm\d+(AP(S?Int|Float)|KnownBits|[ME]VT|\w*Type|SmallVector\w*)\d)")
"""A result of these classes' methods is never arbitrary: the harness builds their objects."""
_HAS_INVARIANT = re.compile(r"_ZNK?4llvm\d+(AP(S?Int|Float)|KnownBits|[ME]VT|\w*Type)[\dCa-z]")
"""Not every pattern of bits is a value of these, and only their own methods read their fields."""
_SIGNED = re.compile(r"(const )?(signed )?(std::)?(int\d+_t|int|long|long long|short|char|ptrdiff_t)")
_UNSIGNED = re.compile(r"(const )?(std::)?(uint\d+_t|size_t|unsigned[\w ]*|bool)")


class Unbuilt:
    def __init__(self, program: Program, watcher: Watcher) -> None:
        self._program, self._watcher, self._inputs = program, watcher, watcher.inputs
        self._spans: dict[Object, set[Span]] = {}
        self._pointees: dict[Path, Object] = {}
        self.fields: set[LazyField] = set()
        self.getters: set[str] = set()
        """What this run shows that the next one needs."""
        watcher.footprint.on_read = self._read

    @property
    def hooks(self) -> dict[str, Hook]:
        own = {"laneproof_unbuilt": self._make, "laneproof_virtuals": self._give_virtuals}
        return {**own, NO_BODY: self._call_unknown, _VIRTUAL: self._call_virtual}

    def _make(self, call: HookCall) -> None:
        address = call.values[0]
        if isinstance(address, Pointer) and isinstance(address.offset, int) and address.object in self._watcher.regions:
            self._fill(call.state, address.object, Span(address.offset, call.concrete(1)))

    def _fill(self, state: SourceState, target: Object, span: Span) -> None:
        region = self._watcher.regions[target]
        self._spans.setdefault(target, set()).add(span)
        for field in disjoint(self._inputs.domain.fields):
            if field.owner == region.path and span.contains(field.span):
                value = self._value(state, region, field)
                state.writable(target).write(*field.span, value)

    def _value(self, state: SourceState, region: Region, field: LazyField) -> Value:
        if field.is_pointer:
            return Pointer(self._table) if field.name == "vtable" else self._pointee(state, field.path)
        variable = t.var(path_text(field.path), t.BOOL if field.bits == 1 and not field.is_signed else field.bits)
        self._inputs.behind_getters.add(field.path)
        region.parts[Part(field.path, INTEGER, field.span, PartKind.DATA)] = t.TRUE
        return number(self._watcher.share(field.path, Leaf(variable, field.is_signed)).bits(8 * field.span.size))

    def _pointee(self, state: SourceState, path: Path) -> Value:
        """Another such object, or null if the code tests for that."""
        text = f"`{path_text(path)}` leads to an object of its own"
        state.run.narrow(Narrowing(NarrowingKind.POINTEE, text), state.guard.term)
        if path not in self._pointees:
            target = self._pointees[path] = Object(path_text(path), _ROOM, 64, Storage.NEW)
            target.is_observed, target.unsized = True, f"the size of {target.name} is not known"
            target.initial = Contents(None, Unknown(f"{target.name} cannot be made symbolic; write a check_ function"))
            self._watcher.regions[target] = Region(target, path, "", Holder.INTERNED)
        self._fill(state, self._pointees[path], Span(0, _ROOM))
        if path not in self._inputs.domain.nullable:
            return Pointer(self._pointees[path])
        self._inputs.behind_getters.add(path)
        valid = (*path, VALID)
        is_valid = self._watcher.share(valid, Leaf(t.var(path_text(valid), t.BOOL))).term
        return merge(is_valid, Pointer(self._pointees[path]), 0, 64)

    @cached_property
    def _table(self) -> Object:
        """Of virtual functions, each of which is ours."""
        function = Object("a virtual function", 0, 16, Storage.FUNCTION)
        table = Object("a table of virtual functions", 8 * _SLOTS, 8, Storage.CONSTANT)
        function.initial, function.origin = Contents(), (self._program, _VIRTUAL)
        table.initial, table.unsized = Contents(), "a virtual base of an input is not modelled"
        for slot in range(_SLOTS):
            table.initial.write(8 * slot, 8, Pointer(function))
        return table

    def _give_virtuals(self, call: HookCall) -> None:
        own = access.load(call.state, call.values[0], 8) if call.concrete(1) else None
        if own is None or (isinstance(own, Pointer) and own.object.is_external):
            access.store(call.state, call.values[0], 8, Pointer(self._table))

    def _read(self, state: SourceState, target: Object, span: Span) -> None:
        load, frames = state.at, state.run.frames
        if not (load and load.op == "load") or span == ANYWHERE:
            return
        if not any(each.contains(span) for each in self._spans.get(target, ())):
            return
        getters = list(_getters(frames))
        is_pointer, name = isinstance(load.type, PointerType), _field_name(load)
        is_handed_out = bool(getters) and isinstance(getters[0].signature.result, PointerType)
        if isinstance(load.type, IntType) or (is_pointer and (is_handed_out or name == "vtable")):
            bits, is_signed = _valid_bits(frames[-1].function, load) or (8 * span.size, False)
            owner, has_invariant = self._watcher.regions[target].path, _HAS_INVARIANT.match(frames[-1].function.name)
            field = LazyField(owner, span, name, bits, is_signed, is_pointer, bool(has_invariant))
            if not any(known.layout == field.layout for known in (*self._inputs.domain.fields, *self.fields)):
                self.fields.add(field)
            self.getters.update([each.name for each in getters if _returns_number(each)][-1:])

    def returned(self, state: SourceState, function: Function, values: Sequence[Value], result: Value) -> None:
        """Notes what a getter with a body gave, for the report."""
        receiver, arguments = _receiver(values[0]), values[1:]
        is_outermost = not any(frame.function.name in self._inputs.domain.getters for frame in state.run.frames)
        if not (isinstance(receiver, Pointer) and receiver.object in self._spans and is_outermost):
            return
        bits, signature = self._program.module.layout.bits, function.signature
        pairs = zip(
            (*arguments, result), (*[each.type for each in signature.parameters[1:]], signature.result), strict=True
        )
        numbers = [term(value, bits(type_)) for value, type_ in pairs if isinstance(value, int | Term)]
        if len(numbers) == len(values):
            region, scoped = self._watcher.regions[receiver.object], readable(function.name).split("::")[-2:]
            name = scoped[-1] if receiver.offset == 0 else "::".join(scoped)
            value = _as_declared(Leaf(numbers[-1], guard=state.guard.term))
            self._inputs.calls.append(GetterCall(region.path, name, tuple(numbers[:-1]), value))

    def _call_unknown(self, call: HookCall) -> Value:
        symbol = call.instruction.callee_name or ""
        if not symbol.startswith("_ZNK") or _HAS_MEANING.match(symbol) or readable(symbol) == symbol:
            return None
        return self._unknown_result(call, readable(symbol).rpartition("::")[2], symbol)

    def _call_virtual(self, call: HookCall) -> Value:
        """The IR has only a slot's number, so the name is read where the call stands."""
        frame = call.state.run.frames[-1]
        program, place = frame.program, call.instruction.metadata.get("dbg", "")
        assert isinstance(program, Program)
        column = int(program.module.node(place).fields.get("column", 1))
        spot = program.compiled.source.find(program.place_at(place, frame.function), column)
        name = re.match(r"(\w+)\s*\(|", program.compiled.source.line(spot))[1]  # type: ignore[index]
        methods = [each for each in program.methods_named(name) if each.is_virtual] if name else []
        is_unknown = all(each.is_const and not each.has_body for each in methods)
        is_unknown &= len({each.parameters for each in methods}) == 1  # a name does not tell overloads apart
        if not is_unknown or (result := self._unknown_result(call, name, _VIRTUAL)) is None:
            call.state.end(
                "a virtual function of an input that cannot be constructed is not modelled", conclusive=False
            )
        return result

    def _unknown_result(self, call: HookCall, name: str, symbol: str) -> Value:
        """None if the call is not that of a getter of an input."""
        receiver, instruction, program = _receiver(call.values[0]), call.instruction, call.state.run.frames[-1].program
        region = self._watcher.regions.get(receiver.object) if isinstance(receiver, Pointer) else None
        if region is None or not all(isinstance(each, int | Term) for each in call.values[1:]):
            return None
        assert isinstance(receiver, Pointer) and isinstance(program, Program)
        parts = [part.path for part in region.parts if part.span.offset == receiver.offset and part.type != INTEGER]
        owner = parts[0] if parts else region.path if receiver.offset == 0 else None
        arguments = tuple(call.term(index) for index in range(1, len(call.values)))
        if owner is None or instruction.type is None or "sret" in instruction.argument_attributes[0]:
            return None
        if self._inputs.getter_symbols.setdefault((owner, name, len(arguments)), symbol) != symbol:
            call.state.end(f"two getters with no body are both named `{path_text((*owner, name))}`", conclusive=False)
        text = f"`{path_text((*owner, name))}`, which has no body here, only computes a function of its arguments"
        if isinstance(instruction.type, PointerType) and not arguments:
            call.state.run.narrow(Narrowing(NarrowingKind.EFFECT, text), call.guard)
            return self._pointee(call.state, (*owner, f"{name}()"))
        if not isinstance(instruction.type, IntType) or not (fresh := self._result_type(program, name, call)):
            return None
        call.state.run.narrow(Narrowing(NarrowingKind.EFFECT, text), call.guard)
        return self._apply(GetterCall(owner, name, arguments, fresh, is_unknown=True), call).bits(call.widths[-1])

    def _result_type(self, program: Program, name: str, call: HookCall) -> Leaf | None:
        """A leaf with the values that the getter may return. None for what is no number or enumeration."""
        spelt = {each.result for each in program.methods_named(name) if each.is_const}
        if len(spelt) != 1:
            return None
        result, bits = spelt.pop(), call.widths[-1]
        assert isinstance(bits, int)
        if result.rpartition("::")[2] == "Align":
            return Leaf(t.const(0, 6))
        if _SIGNED.fullmatch(result) or _UNSIGNED.fullmatch(result):
            return _as_declared(Leaf(t.const(0, bits), bool(_SIGNED.fullmatch(result))))
        labels = program.enumerators_of(result)
        return Leaf(t.const(0, bits), min(labels) < 0, labels=labels) if labels else None

    def _apply(self, made: GetterCall, call: HookCall) -> Leaf:
        """Ackermann's reduction: a call gives what an earlier one with equal arguments gave, or else anything."""
        earlier = [each for each in self._inputs.calls if each.is_unknown and each.function == made.function]
        is_concrete = all(argument.is_const for argument in made.arguments)
        path = made.path(t.Model({})) if is_concrete else (*made.owner, f"{made.name}(call {len(earlier) + 1})")
        sort = made.result.term.sort
        leaf = self._watcher.share(
            path, Leaf(t.var(path_text(path), sort), made.result.signed, labels=made.result.labels)
        )
        self._inputs.behind_getters.add(path)
        value = leaf.term
        for each in reversed(earlier):
            value = t.ite(t.and_(*map(t.eq, each.arguments, made.arguments)), each.result.term, value)
        result = Leaf(value, leaf.signed, call.guard, leaf.labels)
        self._inputs.calls.append(made._replace(result=result))
        return result


def _receiver(value: Value) -> Value:
    """Without null, on which the call has already failed."""
    pointers = [each for _, each in options(value) if each != 0]
    return pointers[0] if len(pointers) == 1 else value


def _as_declared(leaf: Leaf) -> Leaf:
    return Leaf(leaf.is_set, guard=leaf.guard) if leaf.term.sort == 1 else leaf


def _getters(frames: Sequence[CallFrame]) -> Iterator[Function]:
    """The const methods that are running, from the innermost outwards, short of the code that is checked."""
    for frame, caller in zip(frames[::-1], frames[-2::-1], strict=False):
        is_checked = caller.program.locate(frame.site, caller.function).file.startswith(PLACE)
        if is_checked or not frame.function.name.startswith("_ZNK"):
            return
        yield frame.function


def _returns_number(function: Function) -> bool:
    return isinstance(function.signature.result, IntType)


def _field_name(load: ir.Instruction) -> str:
    """Clang names the address of a field after it."""
    if (load.name or "").startswith("vtable"):
        return "vtable"
    address = load.operands[0]
    name = address.name.rstrip("0123456789") if isinstance(address, ir.Local) else ""
    return "field" if name in ("", "this", "call", "arrayidx") else name


def _valid_bits(function: Function, load: ir.Instruction) -> tuple[int, bool] | None:
    """The width and sign of a bool or an enumeration, whose range the sanitizer tests as soon as it is loaded."""
    for block in function.blocks.values():
        *body, branch = block.instructions
        tests = (test for before, test in pairwise(body) if before is load and "nosanitize" in test.metadata)
        if (test := next(tests, None)) and test.op == "icmp" and isinstance(most := test.operands[1], ir.Scalar):
            is_signed = test.predicate == "sle"
            if trap_kind(function.blocks[branch.labels[1]].instructions[0]) == INVALID_VALUE:
                return max(1, most.bits.bit_length() + is_signed), is_signed
    return None
