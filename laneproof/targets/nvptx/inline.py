"""Runs inline PTX on its operands' terms. It may have predicates, and no branches."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from laneproof.execute.memory.addresses import BITS
from laneproof.execute.target import AssemblyHost
from laneproof.ir.inline_asm import InlineAsm, inline_asm
from laneproof.ir.lanes import regroup
from laneproof.ir.values import Instruction, Scalar
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.targets.backend import InvalidAssembly
from laneproof.targets.nvptx.accesses import AccessForm, access_form, fence_form
from laneproof.targets.nvptx.float_latitude import FloatResults
from laneproof.targets.nvptx.registers import CARRY, IS_BORROW, RegisterMachine, RegisterValue
from laneproof.targets.nvptx.spaces import SPECIAL_REGISTERS
from laneproof.targets.nvptx.syntax import Body, Operand, PtxInstruction, PtxVariable, Register, read_body

_REGISTER_BITS = {"b": 1, "c": 16, "h": 16, "r": 32, "f": 32, "l": 64, "N": 64, "d": 64, "q": 128}
_PLACEHOLDER = re.compile(r"\$(?:(\d+)|\{(\d+)(?::r)?\}|(\$)|(\{:uid\}))|\$")
_CHANGING = {"%smid", "%warpid"}  # when a thread is preempted
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


class InlinePtx(NamedTuple):
    body: Body
    outputs: list[Register]
    inputs: list[Register | None]
    """One for each of the call's operands: None for an immediate, which is in the body; an output, if tied to it."""


def parse(call: Instruction) -> InlinePtx:
    if (assembly := inline_asm(call)) is None or len(assembly.inputs) != len(call.operands):
        raise Unsupported("cannot read the inline assembly")
    return _parse(assembly, tuple(each.signed if isinstance(each, Scalar) else None for each in call.operands))


@lru_cache(maxsize=256)
def _parse(assembly: InlineAsm, constants: Sequence[int | None]) -> InlinePtx:
    def register(number: int, constraint: str) -> Register:
        if constraint not in _REGISTER_BITS:
            raise Unsupported(f"the inline PTX constraint {constraint} is not modelled")
        return Register(f"%operand${number}", _REGISTER_BITS[constraint], 0)

    outputs = [register(n, constraint) for n, constraint in enumerate(assembly.outputs)]
    inputs: list[Register | None] = []
    spelled = [output.name for output in outputs]
    for constraint, constant in zip(assembly.inputs, constants, strict=True):
        if constraint in ("n", "i") and constant is not None:
            own = None
        elif constraint.isdecimal() and int(constraint) < len(outputs):
            own = outputs[int(constraint)]
        else:
            own = register(len(spelled), constraint)
        inputs.append(own)
        spelled.append(own.name if own else str(constant))

    def filled(found: re.Match[str]) -> str:
        if (number := found[1] or found[2]) and int(number) < len(spelled):
            return spelled[int(number)]
        if found[3] or found[4]:
            return found[3] or "0"
        raise Unsupported(f"cannot read the operands in the inline PTX `{' '.join(assembly.template.split())[:80]}`")

    text = _COMMENT.sub(" ", _PLACEHOLDER.sub(filled, assembly.template))
    return InlinePtx(read_body(f"{{{text}\n}}", 1, [*outputs, *filter(None, inputs)]), outputs, inputs)


class InlineMachine(RegisterMachine):
    """An executor gives it `fresh`. It may override `_execute` and `_named` for memory, threads and special registers.

    One machine serves a whole run, since ptxas fuses products and keeps the carry flag from one statement to the next.
    """

    _path: object = None

    def run(self, assembly: InlinePtx, operands: Sequence[Term], path: object = None) -> list[Term]:
        """Gives each output's whole register. The carry flag lasts only while `path` is the same, and not None."""
        is_continued = path is not None and path is self._path
        self._state = {flag: self._state[flag] for flag in (CARRY, IS_BORROW) if is_continued and flag in self._state}
        self._path, self._unwritten = path, {}
        for register, value in zip(assembly.inputs, operands, strict=True):
            if register is not None:
                self._state[register] = RegisterValue(self._filled(register, value))
        for instruction in assembly.body.instructions:
            self._taken = self._predicate(instruction)
            self._execute(instruction)
        return [self._read(output, output.bits).value for output in assembly.outputs]

    def _filled(self, register: Register, value: Term) -> Term:
        if value.sort > register.bits:
            raise Unsupported(f"an operand of inline PTX has {value.sort} bits, and its register {register.bits}")
        spare = register.bits - value.sort
        return t.concat(self.fresh("junk", spare), value) if spare else value

    def _execute(self, instruction: PtxInstruction) -> None:
        if instruction.opcode.partition(".")[0] in ("bra", "brx", "call", "ret"):
            raise Unsupported("inline PTX that branches is not modelled")
        self._compute(instruction.opcode, instruction.operands)

    def _named(self, operand: PtxVariable | str, bits: int) -> Term | None:
        return t.const(32, bits) if operand == "WARP_SZ" else None

    def _fault(self, kind: str, message: str) -> None:
        raise Unsupported(f"the inline PTX {message}")

    def _limit(self, condition: Term, why: str) -> None:
        if condition is not t.FALSE:
            raise Unsupported(why)

    def _compute(self, opcode: str, operands: Sequence[Operand]) -> None:
        try:
            super()._compute(opcode, operands)
        except InvalidAssembly as error:  # which is the author's fault, and not a compiler's
            raise Unsupported(f"the inline PTX {error}") from None


class HostedMachine(InlineMachine):
    """The executor's `InlineAssembler`. It leaves memory and other threads to a host."""

    def __init__(self, host: AssemblyHost) -> None:
        super().__init__(FloatResults(host.choose, any_nan=host.any_nan))
        self._host = host
        self._sampled: set[str] = set()

    def run_call(self, call: Instruction, operands: Sequence[Term], guard: Term) -> list[Term]:
        return self.run(parse(call), operands, guard)

    def fresh(self, what: str, bits: int) -> Term:
        return self._host.choose(what, bits)

    def _named(self, operand: PtxVariable | str, bits: int) -> Term | None:
        if isinstance(operand, str) and operand[0] == "%" and operand[1:] in SPECIAL_REGISTERS and bits == 32:
            if operand in self._sampled:
                raise Unsupported(f"inline PTX reads {operand} again, and a change in it is not modelled")
            self._sampled |= _CHANGING & {operand}
            return self._host.special_register(SPECIAL_REGISTERS[operand[1:]])
        return super()._named(operand, bits)

    def _execute(self, instruction: PtxInstruction) -> None:
        if form := access_form(instruction.opcode):
            self._access(form, instruction)
        elif found := self._effect(instruction):
            self._write_results(found[1], self._host.effect(found[0], self._taken))
        elif strength := fence_form(instruction.opcode):
            self._host.fence(strength, self._taken)
        else:
            super()._execute(instruction)

    def _access(self, form: AccessForm, instruction: PtxInstruction) -> None:
        destinations, place, sources = self._access_operands(form, instruction)
        if not isinstance(place.base, Register) or place.base.bits != BITS or (form.is_volatile and form.elements > 1):
            raise Unsupported(f"{instruction.opcode} in inline PTX is modelled only with a 64-bit address operand")
        values, arithmetic = [source.value for source in sources], form.arithmetic if form.update else None

        def update(old: Term) -> Term:
            assert arithmetic
            new = arithmetic.compute(old, *values)
            return self._floats.settled(arithmetic, [old, *values], new) if arithmetic.latitude else new

        read = self._host.access(
            t.add(self._read(place.base, BITS).value, t.const(place.offset, BITS)),
            form.space,
            form.elements * form.type.bits,
            self._taken,
            stored=t.concat(*reversed(values)) if form.op == "st" else None,
            update=update if arithmetic else None,
            strength=form.strength,
        )
        for destination, value in zip(destinations, regroup([read], form.type.bits), strict=False):
            self._write(destination, RegisterValue(value), signed=form.type.is_signed)
