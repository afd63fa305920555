"""Inline PTX in device code. Registers are `targets.nvptx`'s business; memory and threads are the executor's."""

import re
from collections.abc import Callable, Sequence

from laneproof.cxx.cuda import positions, windows
from laneproof.execute.memory.declared import UNTYPED
from laneproof.execute.memory.values import Object, Storage, Value, merge, number, term
from laneproof.execute.source import access, aliasing, arithmetic
from laneproof.execute.source.library import HookCall
from laneproof.execute.source.lifetimes import create
from laneproof.execute.source.state import DeviceThread, SourceRun, SourceState
from laneproof.execute.target import SpecialRegister, Strength, SyncScope, TargetEffect
from laneproof.ir import semantics
from laneproof.ir.atomics import Ordering
from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats
from laneproof.support.errors import Unsupported
from laneproof.support.results import Narrowing, NarrowingKind
from laneproof.support.softfloat import Format
from laneproof.targets.nvptx import inline
from laneproof.targets.nvptx.accesses import AccessForm
from laneproof.targets.nvptx.registers import RegisterValue
from laneproof.targets.nvptx.spaces import SPACES
from laneproof.targets.nvptx.syntax import AddressOperand, Operand, PtxInstruction, PtxVariable, Register
from laneproof.verify.problem import FailureKind

_ASYNC_COPY = re.compile(r"cp\.async\.c[ag]\.shared(?:::cta)?\.global(?:\.L2::\d+B)?")
_NO_EFFECT = re.compile(r"cp\.async\.(commit_group|wait_group|wait_all)|prefetchu?\..*|griddepcontrol\..*")
_ADDRESS = Register("the address", 64, 0)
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


class _Machine(inline.HostedMachine):
    """It is its own `AssemblyHost`."""

    def __init__(self, run: SourceRun) -> None:
        super().__init__(self)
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

    def any_nan(self, format: Format, x: Term) -> Term:
        return any_nan(self._run, format, x)

    def choose(self, what: str, bits: int) -> Term:
        return self._run.choice(what, f"bits that PTX leaves open ({what})", t.const(0, bits), is_predictable=False)

    def _note(self, result: Term, sources: Sequence[object]) -> int:
        note_approximations(self._run, result, [each.value for each in sources if isinstance(each, RegisterValue)])
        return 0

    def special_register(self, register: SpecialRegister) -> Term:
        return self._special(register.name)

    def _special(self, name: str) -> Term:
        intrinsic = f"llvm.nvvm.read.ptx.sreg.{name.replace('lanemask_', 'lanemask.')}"
        return positions.perform(self._paths, intrinsic, [])[0]

    def _named(self, operand: PtxVariable | str, bits: int) -> Term | None:
        if isinstance(operand, str) and operand.startswith("%"):
            return t.resize(self._special(operand[1:]), bits)
        return super()._named(operand, bits)

    def effect(self, effect: TargetEffect, when: Term) -> Sequence[Term]:
        if effect.name == "llvm.trap":
            self._paths.fail(when, "trap is called", kind=FailureKind.TRAP)
            return []
        if when is not t.TRUE:
            raise Unsupported(f"{effect.name} under a predicate is not modelled")
        name = f"{effect.name}.i32p" if effect.name.startswith("shfl.") else effect.name
        results = positions.perform(self._paths, f"llvm.nvvm.{name}", effect.operands)
        return [t.resize(result, bits) for result, bits in zip(results, effect.results, strict=False)]

    def fence(self, strength: Strength, when: Term) -> None:
        self._thread.fence(self._paths)

    @property
    def _thread(self) -> DeviceThread:
        if self._run.thread is None:
            raise Unsupported(f"an atomic operation is not modelled in one thread alone; {positions.ADVICE}")
        return self._run.thread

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
        address, size = self._address(pointer, is_shared=space == SPACES["shared"]), bits // 8
        if update or strength:
            if strength and strength.ordering is not Ordering.RELAXED:
                self.fence(strength, when)
            scope = "block" if strength and strength.scope is SyncScope.BLOCK else ""
            change = update if stored is None else lambda _: self._plain(stored)
            return self._thread.atomic(self._paths, self._only_if(when, address, size), size, change, scope)
        if stored is None:
            return term(self._paths.number(self._load(when, address, size), bits), bits)
        self._store(address, size, self._value(stored) if bits == 64 else number(self._plain(stored)))
        return stored

    def _access_operands(
        self, form: AccessForm, instruction: PtxInstruction
    ) -> tuple[Sequence[Operand], AddressOperand, list[RegisterValue]]:
        """An address in shared memory may have 32 bits."""
        destinations, place, sources = super()._access_operands(form, instruction)
        self._state[_ADDRESS] = RegisterValue(self._address_in(place))
        return destinations, AddressOperand(_ADDRESS, 0), sources

    def _execute(self, instruction: PtxInstruction) -> None:
        opcode, operands = instruction.opcode.replace(".volatile", ""), instruction.operands  # which is not atomic
        if ".L2::cache_hint" in opcode:
            opcode, operands = opcode.replace(".L2::cache_hint", ""), operands[:-1]
        if _ASYNC_COPY.fullmatch(opcode) and len(operands) >= 3:
            self._copy(*operands)
        elif re.fullmatch(r"cvta(\.to)?\.(global|shared(::cta)?|const|local)\.u64", opcode) and len(operands) == 2:
            self._convert(opcode, *operands)
        elif opcode.startswith("createpolicy.") and operands:
            self._write(operands[0], RegisterValue(self.fresh("a cache policy", 64)))
        elif not _NO_EFFECT.fullmatch(opcode):
            super()._execute(instruction._replace(opcode=opcode, operands=operands))

    def _convert(self, opcode: str, result: Operand, operand: Operand) -> None:
        word = self._read(operand, 64).value
        if ".to.shared" in opcode:
            word = term(windows.to_shared(self._paths, self._value(word)), 64)
        elif ".shared" in opcode:
            word = self._stand_in(windows.from_shared(self._paths, self._plain(word)))
        self._write(result, RegisterValue(word))

    def _address_in(self, place: Operand) -> Term:
        if not isinstance(place, AddressOperand):
            raise Unsupported("inline PTX accesses memory through something that is no address")
        bits = place.base.bits if isinstance(place.base, Register) else 64
        return t.resize(t.add(self._read(place.base, bits).value, t.const(place.offset, bits)), 64)

    def _address(self, word: Term, *, is_shared: bool) -> Value:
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
        value = self._load(when, self._address(self._address_in(source), is_shared=False), size.data)
        self._store(self._address(self._address_in(target), is_shared=True), size.data, value)
