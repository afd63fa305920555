"""Runs a PTX function on symbolic inputs."""

import re
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from laneproof.execute.memory.addresses import BITS, Address
from laneproof.execute.memory.environment import GENERIC, Environment, MemoryBlock
from laneproof.execute.memory.shared import Access, Fault, Memory
from laneproof.execute.refine.flow import run_graph
from laneproof.execute.refine.trace import Trace
from laneproof.ir.encoding import Byte, lines_of
from laneproof.ir.lanes import regroup
from laneproof.ir.layout import DataLayout
from laneproof.ir.semantics import truth
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx import syntax
from laneproof.targets.nvptx.float_latitude import FloatResults, as_due
from laneproof.targets.nvptx.forms import PtxType
from laneproof.targets.nvptx.hardware import SPACES
from laneproof.targets.nvptx.opcodes import operation
from laneproof.targets.nvptx.reader import PtxFile, PtxFunction
from laneproof.targets.nvptx.short_pointers import widened
from laneproof.targets.nvptx.syntax import Immediate, Negated, Operand, PtxInstruction, PtxVariable, Register

MAX_VALUES = 20_000
_SPACE = "global|shared|const|local|param"
_ACCESS = re.compile(
    rf"(?P<op>ldu?|st)(?P<volatile>\.volatile)?(?:\.(?P<space>{_SPACE})(?:::(?:func|entry))?)?(?P<nc>\.nc)?"
    r"(?:\.v(?P<count>[248]))?\.(?P<sign>[bsuf])(?P<bits>8|16|32|64|128)"
)
_CACHED = re.compile(r"ld\.global\.nc\.|ldu(?:\.global)?\.(?:v\d|[bsuf]\d)")
_CONVERSION = re.compile(rf"cvta(?P<to>\.to)?\.(?P<space>{_SPACE})\.u(?P<bits>32|64)")
_CARRY = Register("the carry flag", 1, 0)
_IS_BORROW = Register("whether a subtraction set the carry flag", 1, 0)


class RegisterValue(NamedTuple):
    value: Term
    lines: int = 0
    """As for a `Byte`."""


_State = dict[Register, RegisterValue]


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


class PtxMachine:
    def __init__(
        self,
        function: PtxFunction,
        env: Environment,
        symbols: Mapping[str, Term],
        on_call: Callable[[PtxCall], None],
        file: PtxFile,
        layout: DataLayout,
    ) -> None:
        self.function, self.env, self._file = function, env, file
        self._layout = layout
        self.uniform: list[Uniform] = []
        self.limits: list[tuple[Term, str]] = []
        """As in a `Comparison`."""
        self._floats = FloatResults(env)
        self.trace = Trace(Memory(env, is_assembly=True))
        self.computed: list[tuple[int, Term]] = []
        """Each instruction run, in the order of the bits of `lines`: its line, and what it wrote."""
        self.cached: list[Access] = []
        """The loads that go through the read-only cache."""
        self._symbols, self._on_call = symbols, on_call
        self._blocks: dict[PtxVariable, MemoryBlock] = {}
        self._unwritten: dict[Register, RegisterValue] = {}
        self._state: _State = {}
        self._guard, self._taken, self._line = t.TRUE, t.TRUE, function.line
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
        run_graph(self, 0, _State())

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

    def run_block(self, start: int, guard: Term, state: _State) -> list[tuple[int, Term, _State]]:
        self._state, successors = state, self.successors(start)
        for instruction in self._body.instructions[start : self._end_of(start)]:
            self._line = instruction.line
            try:
                self._taken = t.TRUE if instruction.guard is None else truth(self._read(instruction.guard, 1).value)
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

    def merge(self, condition: Term, first: _State, second: _State) -> _State:
        def held(state: _State, register: Register) -> RegisterValue:
            return state.get(register) or self._arbitrary(register)

        return {name: _either(condition, held(first, name), held(second, name)) for name in first | second}

    def _arbitrary(self, register: Register) -> RegisterValue:
        if register not in self._unwritten:
            self._unwritten[register] = RegisterValue(self.env.fresh(f"unwritten {register.name}", register.bits))
        return self._unwritten[register]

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

    def _check_form(self, opcode: str, since: int, operands: Sequence[Operand], types: Sequence[PtxType]) -> None:
        if self._file.architecture and self._file.architecture < since:
            self._fault("syntax", f"uses {opcode}, which sm_{self._file.architecture} does not have")
        for operand, type_ in zip(operands, types, strict=True):
            if wrong := syntax.mistyped(operand, type_):
                self._fault("syntax", f"gives {opcode} {wrong}, which ptxas rejects")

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
                raise _unsuitable(place.base, 32)
            base = self._read(place.base, BITS)
            return base, self.env.address(base.value, space).plus(place.offset)
        base = self._read(place.base, 32)
        return base, self.env.address(self._widened(t.add(base.value, t.const(place.offset, 32))), space)

    def _is_narrow(self, space: int) -> bool:
        return self._layout.pointer_bits(space) == 32

    def _widened(self, pointer: Term) -> Term:
        return widened(pointer, self.env, windows_are_narrow=self._is_narrow(GENERIC))

    def _compute(self, opcode: str, operands: Sequence[Operand]) -> None:
        meaning = operation(opcode)
        if meaning.longer and len(operands) > 1 + len(meaning.operands):
            meaning = meaning.longer
        if meaning.is_specific and self._file.architecture and not self._file.is_specific:
            self._fault("syntax", f"uses {opcode}, which sm_{self._file.architecture} does not have")
        if len(operands) != 1 + len(meaning.operands):
            raise Unsupported(f"{opcode} takes {1 + len(meaning.operands)} operands")
        if any(isinstance(operand, list) for operand in operands) and not meaning.allows_lists:
            raise Unsupported(f"{opcode} takes no list of operands")
        named = [operand.name for operand in operands if isinstance(operand, PtxVariable)]
        if named and not meaning.allows_names:
            self._fault("syntax", f"uses the name {named[0]} as an operand of {opcode}, which ptxas rejects")
        self._check_form(opcode, meaning.since, operands, [meaning.result, *meaning.operands])
        pairs = zip(operands[1:], meaning.operands, strict=True)
        sources = [self._read(as_due(each, type_), type_.bits, wider=meaning.allows_wider) for each, type_ in pairs]
        is_borrow = t.const(meaning.borrows, 1)
        if meaning.reads_carry:
            sources.append(self._read(_CARRY, 1))
            mixed = t.ne(self._read(_IS_BORROW, 1).value, is_borrow)
            self.limits.append((t.and_(self._guard, mixed), f"{opcode} may read a carry flag of the other kind"))
        terms = [source.value for source in sources]
        value = meaning.compute(*terms)
        if meaning.unspecified:
            value = t.ite(meaning.unspecified(*terms), self.env.fresh("unspecified", value.sort), value)
        if meaning.latitude:
            value = self._floats.settled(meaning, terms, value)
        lines = self._note(value, sources)
        signed = meaning.result.is_signed if meaning.allows_wider else None
        self._write(operands[0], RegisterValue(t.extract(value, 0, meaning.result.bits), lines), signed=signed)
        if meaning.writes_carry:
            self._write(_CARRY, RegisterValue(t.extract(value, meaning.result.bits, 1), lines))
            self._write(_IS_BORROW, RegisterValue(is_borrow))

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
        self._state[_CARRY] = RegisterValue(self.env.fresh("unwritten carry", 1))  # a call does not preserve it
        self._on_call(PtxCall(self._guard, callee, [self.block(each) for each in variables], returned, self._line))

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
            case PtxVariable(space="param" | "local") if bits in (32, BITS):
                return RegisterValue(t.extract(self.block(operand).base, 0, bits))
            case PtxVariable(name=name) | str(name) if name in self._symbols and self._symbols[name].sort == bits:
                return RegisterValue(self._symbols[name])
            case PtxVariable(name=name) | str(name) if name in self._symbols and bits == 32:
                return RegisterValue(t.extract(self._symbols[name], 0, bits))
            case list() if len(operand) in (2, 4) and bits >= 16:
                words = [self._read(part, bits // len(operand)) for part in reversed(operand)]
                return RegisterValue(t.concat(*[word.value for word in words]), lines_of(word.lines for word in words))
        raise _unsuitable(operand, bits)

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
                raise _unsuitable(operand, bits)

    def _note(self, result: Term, sources: Sequence[RegisterValue | Byte]) -> int:
        """Records what the present instruction computed, and gives the `lines` of that."""
        if len(self.computed) >= MAX_VALUES:
            raise Unsupported(f"the PTX computes more than the limit of {MAX_VALUES:,} values")
        self.computed.append((self._line, result))
        return lines_of(source.lines for source in sources) | 1 << (len(self.computed) - 1)

    def _fault(self, kind: str, message: str) -> None:
        condition = t.TRUE if kind == "syntax" else self._guard
        self.trace.memory.faults.append(Fault(condition, kind, message, self._line))


def _access_since(bits: int, count: int, is_non_coherent: bool) -> int:
    """The oldest architecture that has such a load or store."""
    if bits == 128:
        return 70
    if count * bits == 256:
        return 100
    return 32 if is_non_coherent else 0


def _stem(instruction: PtxInstruction) -> str:
    return instruction.opcode.partition(".")[0]


def _either(condition: Term, a: RegisterValue, b: RegisterValue) -> RegisterValue:
    return a if a is b else RegisterValue(t.ite(condition, a.value, b.value), a.lines | b.lines)


def _unsuitable(operand: Operand, bits: int) -> Unsupported:
    name = operand if isinstance(operand, str) else getattr(operand, "name", "an operand")
    return Unsupported(f"{name[:80]} is not modelled as a {bits}-bit operand")
