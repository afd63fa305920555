"""Inline PTX in device code. Registers are `targets.nvptx`'s business; memory and threads are the executor's."""

import re
from collections.abc import Sequence
from functools import partial

from laneproof.cxx.cuda import windows
from laneproof.execute.memory.declared import UNTYPED
from laneproof.execute.memory.values import Object, Storage, Value, merge, number, term
from laneproof.execute.source import access, aliasing, arithmetic
from laneproof.execute.source.library import HookCall
from laneproof.execute.source.lifetimes import create
from laneproof.execute.source.state import SourceRun, SourceState
from laneproof.ir import semantics
from laneproof.ir.lanes import regroup
from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats
from laneproof.support.errors import Unsupported
from laneproof.support.results import Narrowing, NarrowingKind
from laneproof.support.softfloat import Format
from laneproof.targets.nvptx import inline
from laneproof.targets.nvptx.float_latitude import FloatResults
from laneproof.targets.nvptx.registers import RegisterValue
from laneproof.targets.nvptx.syntax import AddressOperand, Operand, PtxInstruction, PtxVariable, Register

_ACCESS = re.compile(
    r"(?P<op>ldu?|st)(?:\.(?:weak|global|shared(?:::cta)?|const|local|nc|c[agsv]|lu|w[bt]|L[12]::\w+))*"
    r"(?:\.v(?P<count>[248]))?\.(?P<sign>[bsuf])(?P<bits>8|16|32|64|128)"
)
_ASYNC_COPY = re.compile(r"cp\.async\.c[ag]\.shared(?:::cta)?\.global(?P<hint>\.L2::cache_hint)?(?:\.L2::\d+B)?")
_NO_EFFECT = re.compile(r"cp\.async\.(commit_group|wait_group|wait_all)|prefetchu?\..*|griddepcontrol\..*|pragma.*")
_COPIES_AT_ONCE = Narrowing(NarrowingKind.ORDER, "each cp.async is waited for before its memory is used")


def run_assembly(call: HookCall) -> Value:
    run = call.state.run
    if _Machine not in run.models:
        run.models[_Machine] = _Machine(run)
    machine: _Machine = run.models[_Machine]
    try:
        return machine.call(call)
    except Unsupported as refusal:
        call.state.end(str(refusal), conclusive=False)


def any_nan(run: SourceRun, format: Format, x: Term) -> Term:
    """NVIDIA's own has every bit set but the sign."""
    if floats.is_nan(format, x) is t.FALSE:
        return x
    bits = run.choice(floats.without_payload(format, x), semantics.NAN_BITS, t.const(format.sign_mask - 1, format.bits))
    return floats.with_nan(format, x, floats.as_nan(format, bits))


def note_approximations(run: SourceRun, value: Term, operands: Sequence[Term]) -> None:
    """An instruction whose error alone is specified gives an uninterpreted function, on which no failure may rest."""
    for part in t.walk([value], skip=set(operands)):
        if part.op == "apply":
            run.choices.functions.setdefault(part.data, part.data.name)


class _Machine(inline.InlineMachine):
    def __init__(self, run: SourceRun) -> None:
        super().__init__(FloatResults(self.fresh, any_nan=partial(any_nan, run)))
        self._run = run
        self._paths: SourceState
        self._addresses: dict[Term, Value] = {}
        """A register that holds a pointer has a variable in its place."""

    def call(self, call: HookCall) -> Value:
        self._paths, self._addresses = call.state, {}
        operands = [self._operand(value, width) for value, width in zip(call.values, call.widths, strict=False)]
        outputs = self.run(inline.parse(call.instruction), operands, call.guard)
        widths = call.widths[-1] if isinstance(call.widths[-1], tuple) else [call.widths[-1]]
        results = [self._result(output, width) for output, width in zip(outputs, widths, strict=False)]
        return tuple(results) if isinstance(call.widths[-1], tuple) else next(iter(results), None)

    def _operand(self, value: Value, width: int) -> Term:
        if not arithmetic.holds_address(value):
            return arithmetic.vector(self._paths.number(value, width), width)
        return self._stand_in(value)

    def _stand_in(self, address: Value) -> Term:
        self._addresses[variable := t.var(f"address {len(self._addresses)} in inline PTX", 64)] = address
        return variable

    def _result(self, output: Term, width: int) -> Value:
        return self._value(output) if width == 64 else arithmetic.from_vector(self._plain(t.extract(output, 0, width)))

    def _value(self, word: Term) -> Value:
        """A pointer, if the word is one plus a number."""
        for variable, address in self._addresses.items():
            if not self._mentions_address(distance := t.sub(word, variable)):
                return arithmetic.on_addresses(self._paths, "add", address, number(distance), difference=False)
        return number(self._plain(word))

    def _mentions_address(self, word: Term) -> bool:
        return bool(self._addresses) and any(part in self._addresses for part in t.walk([word]))

    def _plain(self, word: Term) -> Term:
        if self._mentions_address(word):
            raise Unsupported("inline PTX that computes with the numeric value of an address is not modelled")
        return word

    def fresh(self, what: str, bits: int) -> Term:
        return self._run.choice(what, f"bits that PTX leaves open ({what})", t.const(0, bits), is_predictable=False)

    def _note(self, result: Term, sources: Sequence[object]) -> int:
        note_approximations(self._run, result, [each.value for each in sources if isinstance(each, RegisterValue)])
        return 0

    def _named(self, operand: PtxVariable | str, bits: int) -> Term | None:
        if isinstance(operand, str) and operand.startswith("%"):
            name = operand[1:].replace("lanemask_", "lanemask.")
            return t.resize(self._perform(f"read.ptx.sreg.{name}", [])[0], bits)
        return super()._named(operand, bits)

    def _perform(self, intrinsic: str, operands: Sequence[Term]) -> Sequence[Term]:
        raise Unsupported(f"{intrinsic} is not modelled")

    def _execute(self, instruction: PtxInstruction) -> None:
        opcode, operands = instruction.opcode, instruction.operands
        if (form := _ACCESS.fullmatch(opcode)) and len(operands) == (3 if "cache_hint" in opcode else 2):
            self._access(form, *(operands[:2] if form["op"] == "st" else operands[1::-1]))
        elif (form := _ASYNC_COPY.fullmatch(opcode)) and len(operands) >= 3:
            self._copy(*operands[: -1 if form["hint"] else None])
        elif re.fullmatch(r"cvta(\.to)?\.(global|shared(::cta)?|const|local)\.u64", opcode) and len(operands) == 2:
            self._convert(opcode, *operands)
        elif opcode.startswith("createpolicy.") and operands:
            self._write(operands[0], RegisterValue(self.fresh("a cache policy", 64)))
        elif opcode == "trap":
            self._paths.fail(self._taken, "trap is called")
        elif not _NO_EFFECT.fullmatch(opcode):
            super()._execute(instruction)

    def _convert(self, opcode: str, result: Operand, operand: Operand) -> None:
        word = self._read(operand, 64).value
        if ".to.shared" in opcode:
            word = term(windows.to_shared(self._paths, self._value(word)), 64)
        elif ".shared" in opcode:
            word = self._stand_in(windows.from_shared(self._paths, self._plain(word)))
        self._write(result, RegisterValue(word))

    def _address(self, place: Operand, *, is_shared: bool) -> Value:
        if not isinstance(place, AddressOperand):
            raise Unsupported("inline PTX accesses memory through something that is no address")
        bits = place.base.bits if isinstance(place.base, Register) else 64
        word = t.add(self._read(place.base, bits).value, t.const(place.offset, bits))
        return windows.from_shared(self._paths, self._plain(word)) if is_shared else self._value(word)

    def _only_if(self, when: Term, address: Value, size: int) -> Value:
        """An access that is not made goes to an object of its own."""
        if when is t.TRUE:
            return address
        spare = Object("nothing", size, size, Storage.STACK)
        self._run.dynamic_stack.append(spare)
        unused = create(self._paths, spare)
        access.store(self._paths, unused, size, 0)
        return merge(when, address, unused, 64)

    def _load(self, when: Term, address: Value, size: int) -> Value:
        address = self._only_if(when, address, size)
        value = access.load(self._paths, address, size, size)
        aliasing.check(self._paths, address, size, UNTYPED, write=False)
        return value

    def _store(self, address: Value, size: int, value: Value) -> None:
        address = self._only_if(self._taken, address, size)
        access.store(self._paths, address, size, value, size)
        aliasing.check(self._paths, address, size, UNTYPED, write=True)

    def _access(self, form: re.Match[str], place: Operand, data: Operand) -> None:
        bits, parts = int(form["bits"]), data if isinstance(data, list) else [data]
        if len(parts) != int(form["count"] or 1):
            raise Unsupported(f"the operands do not suit {form[0]}")
        address, size = self._address(place, is_shared=".shared" in form[0]), len(parts) * bits // 8
        if form["op"] == "st":
            words = [self._plain(self._read(part, bits, wider=True).value) for part in reversed(parts)]
            self._store(address, size, number(t.concat(*words)))
            return
        loaded = term(self._paths.number(self._load(self._taken, address, size), 8 * size), 8 * size)
        for part, word in zip(parts, regroup([loaded], bits), strict=True):
            self._write(part, RegisterValue(word), signed=form["sign"] == "s")

    def _copy(self, target: Operand, source: Operand, length: Operand, *rest: Operand) -> None:
        """A further operand says how many of the bytes are read, or that none is. The others become zero."""
        size = self._read(length, 32).value
        if not size.is_const or size.data not in (4, 8, 16):
            raise Unsupported("cp.async copies 4, 8 or 16 bytes")
        reads = t.TRUE
        if rest and isinstance(rest[0], Register) and rest[0].bits == 1:
            reads = t.not_(semantics.truth(self._read(rest[0], 1).value))
        elif rest:
            reads = t.ne(count := self._read(rest[0], 32).value, t.const(0, 32))
            is_partial = t.and_(self._taken, reads, t.ne(count, size))
            self._paths.refuse(is_partial, "a cp.async that reads only some of its bytes is not modelled")
        self._run.narrow(_COPIES_AT_ONCE, self._paths.guard.term)
        when = t.and_(self._taken, reads)
        value = self._load(when, self._address(source, is_shared=False), size.data)
        self._store(self._address(target, is_shared=True), size.data, value)
