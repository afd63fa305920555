"""Runs the PTX instructions that compute registers from registers. Functions and inline assembly both build on it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from laneproof.execute.target import TargetEffect
from laneproof.ir.encoding import Byte, lines_of
from laneproof.ir.lanes import regroup
from laneproof.ir.semantics import truth
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx import effects, syntax
from laneproof.targets.nvptx.accesses import AccessForm
from laneproof.targets.nvptx.float_latitude import FloatResults, as_due
from laneproof.targets.nvptx.forms import PtxType
from laneproof.targets.nvptx.opcodes import operation
from laneproof.targets.nvptx.syntax import Immediate, Negated, Operand, PtxInstruction, PtxVariable, Register

CARRY = Register("the carry flag", 1, 0)
IS_BORROW = Register("whether a subtraction set the carry flag", 1, 0)


class RegisterValue(NamedTuple):
    value: Term
    lines: int = 0
    """As for a `Byte`."""


Registers = dict[Register, RegisterValue]


class RegisterMachine(ABC):
    """With no `architecture`, every opcode is taken to exist."""

    def __init__(self, floats: FloatResults, architecture: int | None = None, *, is_specific: bool = False) -> None:
        self._floats, self._architecture, self._is_specific = floats, architecture, is_specific
        self._unwritten: dict[Register, RegisterValue] = {}
        self._state: Registers = {}
        self._taken = t.TRUE
        """The present instruction's predicate."""

    @abstractmethod
    def fresh(self, what: str, bits: int) -> Term:
        """Bits that the manual leaves open."""

    @abstractmethod
    def _named(self, operand: PtxVariable | str, bits: int) -> Term | None:
        """The value of a name that is no register, such as `%tid.x`."""

    @abstractmethod
    def _fault(self, kind: str, message: str) -> None: ...

    @abstractmethod
    def _limit(self, condition: Term, why: str) -> None:
        """Where the condition holds, the present instruction is not modelled."""

    def _note(self, result: Term, sources: Sequence[RegisterValue | Byte]) -> int:
        """Is told what the present instruction computed, and gives the `lines` of that."""
        return 0

    def _predicate(self, instruction: PtxInstruction) -> Term:
        return t.TRUE if instruction.guard is None else truth(self._read(instruction.guard, 1).value)

    def merge(self, condition: Term, first: Registers, second: Registers) -> Registers:
        def held(state: Registers, register: Register) -> RegisterValue:
            return state.get(register) or self._arbitrary(register)

        return {name: _either(condition, held(first, name), held(second, name)) for name in first | second}

    def _arbitrary(self, register: Register) -> RegisterValue:
        if register not in self._unwritten:
            self._unwritten[register] = RegisterValue(self.fresh(f"unwritten {register.name}", register.bits))
        return self._unwritten[register]

    def _check_form(self, opcode: str, since: int, operands: Sequence[Operand], types: Sequence[PtxType]) -> None:
        if self._architecture and self._architecture < since:
            self._fault("syntax", f"uses {opcode}, which sm_{self._architecture} does not have")
        for operand, type_ in zip(operands, types, strict=True):
            if wrong := syntax.mistyped(operand, type_):
                self._fault("syntax", f"gives {opcode} {wrong}, which ptxas rejects")

    def _compute(self, opcode: str, operands: Sequence[Operand]) -> None:
        meaning = operation(opcode)
        if meaning.longer and len(operands) > 1 + len(meaning.operands):
            meaning = meaning.longer
        if meaning.is_specific and self._architecture and not self._is_specific:
            self._fault("syntax", f"uses {opcode}, which sm_{self._architecture} does not have")
        if len(operands) != 1 + len(meaning.operands):
            raise Unsupported(f"{opcode} takes {1 + len(meaning.operands)} operands")
        if any(isinstance(operand, list) for operand in operands) and not meaning.allows_lists:
            raise Unsupported(f"{opcode} takes no list of operands")
        named = [operand.name for operand in operands if isinstance(operand, PtxVariable)]
        if named and not meaning.allows_names:
            self._fault("syntax", f"uses the name {named[0]} as an operand of {opcode}, which ptxas rejects")
        if meaning.ends_with_literal and isinstance(operands[-1], Register):
            self._fault("syntax", f"gives {opcode} a register as its last operand, which ptxas rejects")
        self._check_form(opcode, meaning.since, operands, [meaning.result, *meaning.operands])
        pairs = zip(operands[1:], meaning.operands, strict=True)
        sources = [self._read(as_due(each, type_), type_.bits, wider=meaning.allows_wider) for each, type_ in pairs]
        is_borrow = t.const(meaning.borrows, 1)
        if meaning.reads_carry:
            sources.append(self._read(CARRY, 1))
            mixed = t.ne(self._read(IS_BORROW, 1).value, is_borrow)
            self._limit(mixed, f"{opcode} may read a carry flag of the other kind")
        terms = [source.value for source in sources]
        value = meaning.compute(*terms)
        if meaning.unspecified:
            value = t.ite(meaning.unspecified(*terms), self.fresh("unspecified", value.sort), value)
        if meaning.latitude:
            value = self._floats.settled(meaning, terms, value)
        lines = self._note(value, sources)
        signed = meaning.result.is_signed if meaning.allows_wider else None
        self._write(operands[0], RegisterValue(t.extract(value, 0, meaning.result.bits), lines), signed=signed)
        if meaning.writes_carry:
            self._write(CARRY, RegisterValue(t.extract(value, meaning.result.bits, 1), lines))
            self._write(IS_BORROW, RegisterValue(is_borrow))

    def _effect(self, instruction: PtxInstruction) -> tuple[TargetEffect, Sequence[Operand]] | None:
        """If the instruction is one, with the destination of each result that it keeps."""
        opcode, operands = instruction.opcode, instruction.operands
        if opcode.startswith("mov.") and len(operands) == 2 and isinstance(operands[1], str):
            opcode, operands = operands[1], operands[:1]
        if (form := effects.of_opcode(opcode, len(operands))) is None:
            return None
        self._check_form(opcode, form.since, [], [])
        sources = operands[1:] if form.results else operands
        effect = form.effect([self._read(*pair).value for pair in zip(sources, form.sources, strict=True)])
        kept = operands[:1] if form.results else []
        return effect, kept[0] if kept and isinstance(kept[0], syntax.PredicatePair) else kept

    def _write_results(self, destinations: Sequence[Operand], results: Sequence[Term]) -> None:
        if len(destinations) > len(results):
            raise Unsupported("an instruction has more destinations than results")
        for destination, value in zip(destinations, results, strict=False):
            self._write(destination, RegisterValue(value, self._note(value, [])))

    def _access_operands(
        self, form: AccessForm, instruction: PtxInstruction
    ) -> tuple[Sequence[Operand], syntax.AddressOperand, list[RegisterValue]]:
        """The destinations, the address, and the values of the sources."""
        operands, has_result = instruction.operands, form.op not in ("st", "red")
        count = {"ld": 2, "ldu": 2, "st": 2, "red": 2, "atom": 4 if form.update == "cas" else 3}[form.op]
        if len(operands) == count and isinstance(place := operands[has_result], syntax.AddressOperand):
            data = operands[0 if has_result else 1]
            parts = data if isinstance(data, list) else [data]
            sources = operands[2:] if has_result else parts
            if len(parts) == form.elements:
                self._check_form(instruction.opcode, form.since, [[*parts, *sources]], [form.type])
                if form.is_misplaced:
                    self._fault("syntax", f"uses {instruction.opcode}, which ptxas rejects")
                read = [self._read(as_due(each, form.type), form.type.bits, wider=not form.update) for each in sources]
                return parts if has_result else [], place, read
        raise Unsupported(f"the operands do not suit {instruction.opcode}")

    def _read(self, operand: Operand, bits: int, *, wider: bool = False) -> RegisterValue:
        match operand:
            case Register() if operand.bits == bits or (wider and operand.bits > bits):
                word = self._state.get(operand) or self._arbitrary(operand)
                return RegisterValue(t.extract(word.value, 0, bits), word.lines)
            case Negated() if bits == 1:
                word = self._read(operand.predicate, 1)
                return RegisterValue(t.bvnot(word.value), word.lines)
            case Immediate() if operand.float_bits in (0, bits):
                return RegisterValue(t.const(bool(operand.value) if bits == 1 else operand.value, bits))
            case PtxVariable() | str() if (value := self._named(operand, bits)) is not None:
                return RegisterValue(value)
            case list() if len(operand) in (2, 4) and bits >= 16:
                words = [self._read(part, bits // len(operand)) for part in reversed(operand)]
                return RegisterValue(t.concat(*[word.value for word in words]), lines_of(word.lines for word in words))
        raise unsuitable(operand, bits)

    def _write(self, operand: Operand, word: RegisterValue, *, signed: bool | None = None) -> None:
        """Unless `signed` is None the register may be wider than the value."""
        bits = word.value.sort
        match operand:
            case Register() if operand.bits == bits or (signed is not None and operand.bits > bits):
                word = RegisterValue(t.resize(word.value, operand.bits, signed=bool(signed)), word.lines)
                if self._taken is not t.TRUE:
                    word = _either(self._taken, word, self._read(operand, operand.bits))
                self._state[operand] = word
            case list() if len(operand) in (2, 4) and bits >= 16:
                for part, value in zip(operand, regroup([word.value], bits // len(operand)), strict=True):
                    self._write(part, RegisterValue(value, word.lines))
            case syntax.PredicatePair() if bits == 2:
                for part, value in zip(operand, regroup([word.value], 1), strict=True):
                    self._write(part, RegisterValue(value, word.lines))
            case _ if operand != "_":
                raise unsuitable(operand, bits)


def _either(condition: Term, a: RegisterValue, b: RegisterValue) -> RegisterValue:
    return a if a is b else RegisterValue(t.ite(condition, a.value, b.value), a.lines | b.lines)


def unsuitable(operand: Operand, bits: int) -> Unsupported:
    name = operand if isinstance(operand, str) else getattr(operand, "name", "an operand")
    return Unsupported(f"{name[:80]} is not modelled as a {bits}-bit operand")
