"""Runs a PTX function on symbolic inputs."""

import re
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from laneproof.execute.memory.addresses import BITS, Address
from laneproof.execute.memory.environment import GENERIC, Environment, MemoryBlock
from laneproof.execute.memory.shared import Access, Fault, Memory
from laneproof.execute.refine.flow import run_graph
from laneproof.execute.refine.trace import Trace
from laneproof.ir.encoding import Byte, lines_of
from laneproof.ir.lanes import regroup
from laneproof.ir.layout import DataLayout
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx import syntax
from laneproof.targets.nvptx.float_latitude import KEEPS_NAN, FloatResults
from laneproof.targets.nvptx.forms import PtxType
from laneproof.targets.nvptx.hardware import SPACES
from laneproof.targets.nvptx.reader import PtxFile, PtxFunction
from laneproof.targets.nvptx.registers import CARRY, RegisterMachine, Registers, RegisterValue, unsuitable
from laneproof.targets.nvptx.short_pointers import widened
from laneproof.targets.nvptx.syntax import Operand, PtxInstruction, PtxVariable, Register

MAX_VALUES = 20_000
_SPACE = "global|shared|const|local|param"
_ACCESS = re.compile(
    rf"(?P<op>ldu?|st)(?P<volatile>\.volatile)?(?:\.(?P<space>{_SPACE})(?:::(?:func|entry))?)?(?P<nc>\.nc)?"
    r"(?:\.v(?P<count>[248]))?\.(?P<sign>[bsuf])(?P<bits>8|16|32|64|128)"
)
_CACHED = re.compile(r"ld\.global\.nc\.|ldu(?:\.global)?\.(?:v\d|[bsuf]\d)")
_CONVERSION = re.compile(rf"cvta(?P<to>\.to)?\.(?P<space>{_SPACE})\.u(?P<bits>32|64)")


class PtxCall(NamedTuple):
    """A call, as the caller has prepared it."""

    guard: Term
    callee: str
    arguments: list[MemoryBlock]
    result: MemoryBlock | None
    line: int


class Uniform(NamedTuple):
    """An instruction that is defined only if the threads of a warp agree on these values."""

    guard: Term
    values: list[Term]
    opcode: str
    line: int


class PtxMachine(RegisterMachine):
    def __init__(
        self,
        function: PtxFunction,
        env: Environment,
        symbols: Mapping[str, Term],
        on_call: Callable[[PtxCall], None],
        file: PtxFile,
        layout: DataLayout,
    ) -> None:
        floats = FloatResults(env.fresh, keeps_nan=partial(_keeps_nan, env))
        super().__init__(floats, file.architecture, is_specific=file.is_specific)
        self.function, self.env = function, env
        self._layout = layout
        self.uniform: list[Uniform] = []
        self.limits: list[tuple[Term, str]] = []
        """As in a `Comparison`."""
        self.trace = Trace(Memory(env, is_assembly=True))
        self.computed: list[tuple[int, Term]] = []
        """Each instruction run, in the order of the bits of `lines`: its line, and what it wrote."""
        self.cached: list[Access] = []
        """The loads that go through the read-only cache."""
        self._symbols, self._on_call = symbols, on_call
        self._blocks: dict[PtxVariable, MemoryBlock] = {}
        self._guard, self._line = t.TRUE, function.line
        self._returns = ("ret", "ret.uni", "exit") if function.is_kernel else ("ret", "ret.uni")
        body = self._body = function.body
        after_branches = [n + 1 for n, each in enumerate(body.instructions) if _stem(each) in ("bra", "ret", "exit")]
        self._starts = sorted({0, len(body.instructions), *body.labels.values(), *after_branches})

    def block(self, variable: PtxVariable) -> MemoryBlock:
        """All of a variable is arbitrary until it is written."""
        if variable not in self._blocks:
            spaces: tuple[int, ...] = (SPACES[variable.space],)
            if variable in self.function.parameters and not self.function.is_kernel:
                spaces += (SPACES["local"],)  # its address may be used as a local one
            self._blocks[variable] = self.env.block(
                variable.name, variable.size, variable.align, lambda _: Byte(self.env.fresh("junk", 8)), spaces
            )
        return self._blocks[variable]

    def run(self) -> None:
        run_graph(self, 0, Registers())

    def _end_of(self, start: int) -> int:
        return self._starts[min(bisect_right(self._starts, start), len(self._starts) - 1)]

    def successors(self, start: int) -> list[int]:
        """The jump's target if there is one, and then the next block. A predicated return jumps to the end."""
        end = self._end_of(start)
        if start == end:
            return []
        last = self._body.instructions[end - 1]
        match last.opcode, last.operands:
            case "bra" | "bra.uni", [str(label)] if label in self._body.labels:
                target = self._body.labels[label]
            case _ if _stem(last) == "bra":
                raise Unsupported(f"cannot follow the branch at line {last.line} of the PTX")
            case _ if _stem(last) in ("ret", "exit") and last.guard is None:
                return []
            case opcode, _ if opcode in self._returns:
                target = len(self._body.instructions)
            case _:
                return [end]
        return [target] if last.guard is None or target == end else [target, end]

    def run_block(self, start: int, guard: Term, state: Registers) -> list[tuple[int, Term, Registers]]:
        self._state, successors = state, self.successors(start)
        for instruction in self._body.instructions[start : self._end_of(start)]:
            self._line = instruction.line
            try:
                self._taken = self._predicate(instruction)
                self._guard = t.and_(guard, self._taken)
                if instruction.guard is not None and instruction.opcode.endswith(".uni"):
                    self.uniform.append(Uniform(guard, [self._taken], instruction.opcode, self._line))
                if _stem(instruction) != "bra" and instruction.opcode not in self._returns:
                    self._execute(instruction)
            except Unsupported as refusal:
                raise type(refusal)(f"{refusal} (line {instruction.line} of the PTX)") from None
        if len(successors) == 2:
            return [(successors[0], self._taken, dict(state)), (successors[1], t.not_(self._taken), state)]
        return [(target, t.TRUE, state) for target in successors]

    def _execute(self, instruction: PtxInstruction) -> None:
        opcode, operands = instruction.opcode, instruction.operands
        if opcode in ("trap", "exit") and not operands:
            self._fault("undefined", f"stops the thread with {opcode}")
        elif opcode in ("call", "call.uni"):
            self._call(operands)
        elif (found := _ACCESS.fullmatch(opcode)) and len(operands) == 2:
            place, data = operands if found["op"] == "st" else operands[::-1]
            self._access(found, place, data, instruction.used_bytes)
        elif (found := _CONVERSION.fullmatch(opcode)) and len(operands) == 2:
            self._convert_address(found, *operands)
        else:
            self._compute(opcode, operands)

    def _convert_address(self, form: re.Match[str], result: Operand, operand: Operand) -> None:
        bits, space = int(form["bits"]), SPACES[form["space"]]
        if bits != self._layout.pointer_bits():
            raise Unsupported(f"{form[0]} does not suit the size of an address")
        self._check_form(form[0], 0, [[result, operand]], [PtxType(f"u{bits}")])
        source, window = self._read(operand, bits), t.extract(self.env.window(space), 0, bits)
        pointer = source.value
        if bits == BITS and not form["to"] and self._is_narrow(space) and t.extract(pointer, 32, 32) is t.const(0, 32):
            pointer = self._widened(t.extract(pointer, 0, 32))
        moved = (t.sub if form["to"] else t.add)(pointer, window)
        if bits == BITS:
            moved = self.env.address(moved, GENERIC).term
        self._write(result, RegisterValue(moved, self._note(moved, [source])))

    def _address(self, place: syntax.AddressOperand, space: int) -> tuple[RegisterValue, Address]:
        """The base as it is read, and where the access starts."""
        is_narrow = isinstance(place.base, Register) and place.base.bits == 32 and self._is_narrow(space)
        if not is_narrow:
            if isinstance(place.base, Register) and self._layout.pointer_bits() != BITS:
                raise unsuitable(place.base, 32)
            base = self._read(place.base, BITS)
            return base, self.env.address(base.value, space).plus(place.offset)
        base = self._read(place.base, 32)
        return base, self.env.address(self._widened(t.add(base.value, t.const(place.offset, 32))), space)

    def _is_narrow(self, space: int) -> bool:
        return self._layout.pointer_bits(space) == 32

    def _widened(self, pointer: Term) -> Term:
        return widened(pointer, self.env, windows_are_narrow=self._is_narrow(GENERIC))

    def _access(self, form: re.Match[str], place: Operand, data: Operand, used_bytes: int) -> None:
        bits, count, space = int(form["bits"]), int(form["count"] or 1), SPACES.get(form["space"], GENERIC)
        type_, parts = PtxType.named(form["sign"] + form["bits"]), data if isinstance(data, list) else [data]
        self._check_form(form[0], _access_since(bits, count, bool(form["nc"])), [data], [type_])
        is_cached = form["nc"] or form["op"] == "ldu"
        if is_cached and not _CACHED.match(form[0]):
            raise Unsupported(f"the modifiers of {form[0]} do not go together")
        if len(parts) != count or not isinstance(place, syntax.AddressOperand):
            raise Unsupported(f"the operands do not suit {form[0]}")
        (base, address), size, each = self._address(place, space), count * bits // 8, bits // 8
        stored: list[Byte] = []
        if form["op"] == "st":
            for part in parts:
                word = self._read(part, bits, wider=True)
                lines = self._note(word.value, [word, base])
                stored += [Byte(value, lines=lines) for value in regroup([word.value], 8)]
        access = Access(self._guard, address, size, size, space, self._line, stored, bool(form["volatile"]))
        if stored and space == SPACES["const"]:
            self._fault("space", "writes to the constant space")
        closed = self.function.parameters if stored else filter(None, [self.function.result])
        if space == SPACES["param"] and any((self.block(each).base, 1) in address.parts for each in closed):
            self._fault("syntax", f"{access.verb} {'an input' if stored else 'its return'} parameter, which is illegal")
        if is_cached:
            self.cached.append(access)
        if form["op"] == "ldu":
            self.uniform.append(Uniform(self._guard, [base.value], form[0], self._line))
        loaded = [
            byte if used_bytes >> n & 1 else Byte(self.env.fresh("unspecified", 8))
            for n, byte in enumerate(self.trace.memory.perform(access))
        ]
        if stored:
            return
        for n, part in enumerate(parts):
            own = loaded[n * each : (n + 1) * each]
            value = t.concat(*[byte.value for byte in reversed(own)])
            self._write(part, RegisterValue(value, self._note(value, [base, *own])), signed=form["sign"] == "s")

    def _call(self, operands: Sequence[Operand]) -> None:
        returned: MemoryBlock | None
        match operands:
            case [[PtxVariable() as result], str(callee), *rest]:
                returned = self.block(result)
            case [str(callee), *rest]:
                returned = None
            case _:
                raise Unsupported("an indirect call is not modelled")
        listed = rest[0] if rest else []
        variables = [each for each in listed if isinstance(each, PtxVariable)] if isinstance(listed, list) else []
        if len(rest) > 1 or variables != listed:
            raise Unsupported("a call whose arguments are not .param variables is not modelled")
        self._state[CARRY] = RegisterValue(self.env.fresh("unwritten carry", 1))  # a call does not preserve it
        self._on_call(PtxCall(self._guard, callee, [self.block(each) for each in variables], returned, self._line))

    def fresh(self, what: str, bits: int) -> Term:
        return self.env.fresh(what, bits)

    def _named(self, operand: PtxVariable | str, bits: int) -> Term | None:
        if isinstance(operand, PtxVariable) and operand.space in ("param", "local"):
            value: Term | None = self.block(operand).base
        else:
            value = self._symbols.get(operand if isinstance(operand, str) else operand.name)
        return t.extract(value, 0, bits) if value is not None and bits in (32, value.sort) else None

    def _limit(self, condition: Term, why: str) -> None:
        self.limits.append((t.and_(self._guard, condition), why))

    def _note(self, result: Term, sources: Sequence[RegisterValue | Byte]) -> int:
        if len(self.computed) >= MAX_VALUES:
            raise Unsupported(f"the PTX computes more than the limit of {MAX_VALUES:,} values")
        self.computed.append((self._line, result))
        return lines_of(source.lines for source in sources) | 1 << (len(self.computed) - 1)

    def _fault(self, kind: str, message: str) -> None:
        condition = t.TRUE if kind == "syntax" else self._guard
        self.trace.memory.faults.append(Fault(condition, kind, message, self._line))


def _keeps_nan(env: Environment) -> bool:
    if KEEPS_NAN not in env.lifted:
        env.narrowings.setdefault(KEEPS_NAN, True)
    return KEEPS_NAN not in env.lifted


def _access_since(bits: int, count: int, is_non_coherent: bool) -> int:
    """The oldest architecture that has such a load or store."""
    if bits == 128:
        return 70
    if count * bits == 256:
        return 100
    return 32 if is_non_coherent else 0


def _stem(instruction: PtxInstruction) -> str:
    return instruction.opcode.partition(".")[0]
