"""Runs a PTX function on symbolic inputs."""

import re
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from laneproof.execute.memory.addresses import BITS, Address
from laneproof.execute.memory.environment import GENERIC, Environment, MemoryBlock
from laneproof.execute.memory.shared import Access, Fault
from laneproof.execute.memory.short_pointers import widened
from laneproof.execute.refine.flow import run_graph
from laneproof.execute.refine.pairing import Pairing, Progress, Site
from laneproof.execute.refine.trace import Trace
from laneproof.ir.encoding import Byte, lines_of
from laneproof.ir.lanes import regroup
from laneproof.ir.layout import DataLayout
from laneproof.ir.semantics import truth
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx import syntax
from laneproof.targets.nvptx.accesses import AccessForm, access_form, fence_form, fence_since
from laneproof.targets.nvptx.float_latitude import KEEPS_NAN, FloatResults
from laneproof.targets.nvptx.forms import PtxType
from laneproof.targets.nvptx.opcodes import operation
from laneproof.targets.nvptx.reader import PtxFile, PtxFunction
from laneproof.targets.nvptx.registers import CARRY, RegisterMachine, Registers, RegisterValue, unsuitable
from laneproof.targets.nvptx.retries import Moment, RetryLoop
from laneproof.targets.nvptx.spaces import SPACES
from laneproof.targets.nvptx.syntax import Operand, PtxInstruction, PtxVariable, Register

MAX_VALUES = 20_000
_CONVERSION = re.compile(rf"cvta(?P<to>\.to)?\.(?P<space>{'|'.join(SPACES)})\.u(?P<bits>32|64)")
_BRANCHES = ("bra", "brx")
_PROGRESS = [Register(f"the {name}", term.sort, 0) for name, term in Progress()._asdict().items()]


class PtxCall(NamedTuple):
    """A call, as the caller has prepared it."""

    site: Site
    callee: str | Term
    arguments: list[MemoryBlock]
    result: MemoryBlock | None
    prototype: PtxFunction | None
    """Of an indirect call."""


class Uniform(NamedTuple):
    """An instruction that is defined only if the threads of a warp agree on these values."""

    guard: Term
    values: list[Term]
    opcode: str
    line: int
    access: Access | None = None


class PtxMachine(RegisterMachine):
    def __init__(
        self,
        function: PtxFunction,
        trace: Trace,
        pairing: Pairing,
        symbols: Mapping[str, Term],
        on_call: Callable[[PtxCall], None],
        file: PtxFile,
        layout: DataLayout,
    ) -> None:
        env = trace.memory.env
        floats = FloatResults(env.fresh, keeps_nan=partial(_keeps_nan, env))
        super().__init__(floats, file.architecture, is_specific=file.is_specific)
        self.function, self.env, self.trace = function, env, trace
        self._layout, self._pairing = layout, pairing
        self.uniform: list[Uniform] = []
        self.limits: list[tuple[Term, str]] = []
        """As in a `Comparison`."""
        self.computed: list[tuple[int, Term]] = []
        """Each instruction run, in the order of the bits of `lines`: its line, and what it wrote."""
        self.cached: list[Access] = []
        """The loads that go through the read-only cache."""
        self._symbols, self._on_call, self._demoted = symbols, on_call, file.demoted
        self._blocks: dict[PtxVariable, MemoryBlock] = {}
        self._guard, self._line, self._place = t.TRUE, function.line, 0
        self._impure = 0
        """How many instructions have been run that neither compute a register nor are fences."""
        body = self._body = function.body
        after_branches = [
            n + 1 for n, each in enumerate(body.instructions) if _stem(each) in (*_BRANCHES, "ret", "exit")
        ]
        self._starts = sorted({0, len(body.instructions), *body.labels.values(), *after_branches})
        self._loops = {
            head: RetryLoop(env, body.instructions[head : n + 1])
            for n, each in enumerate(body.instructions)
            if _stem(each) == "bra" and (head := min(self._targets(each), default=n + 1)) <= n
        }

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
        run_graph(self, 0, dict(zip(_PROGRESS, map(RegisterValue, Progress()), strict=True)))

    def _end_of(self, start: int) -> int:
        return self._starts[min(bisect_right(self._starts, start), len(self._starts) - 1)]

    def _targets(self, branch: PtxInstruction) -> list[int]:
        """Empty if they cannot be told."""
        match branch.opcode.removesuffix(".uni"), branch.operands:
            case "bra", [str(label)]:
                labels = [label]
            case "brx.idx", [_, str(table)] if branch.guard is None:
                labels = self._body.branch_targets.get(table, [])
            case _:
                labels = []
        return [self._body.labels[label] for label in labels] if self._body.labels.keys() >= {*labels} else []

    def successors(self, start: int) -> list[int]:
        """The jump's targets if there are any, and then the next block. A predicated return jumps to the end."""
        end = self._end_of(start)
        if start == end:
            return []
        last = self._body.instructions[end - 1]
        if _stem(last) in ("ret", "exit"):
            targets = [] if last.guard is None else [len(self._body.instructions)]
        elif _stem(last) not in _BRANCHES:
            return [end]
        elif not (targets := self._targets(last)):
            raise Unsupported(f"cannot follow the branch at line {last.line} of the PTX")
        return list(dict.fromkeys(targets if last.guard is None else [*targets, end]))

    def run_block(self, start: int, guard: Term, state: Registers) -> list[tuple[int, Term, Registers]]:
        self._state, self._guard, successors = state, guard, self.successors(start)
        if loop := self._loops.get(start):
            loop.enter(state, self._moment)
        if start == len(self._body.instructions):
            self._pairing.require_fences(self._site("ret"))
        conditions = [t.TRUE]
        for place, instruction in enumerate(self._body.instructions[start : self._end_of(start)], start):
            self._line, self._place = instruction.line, place
            try:
                self._taken = self._predicate(instruction)
                self._guard = t.and_(guard, self._taken)
                if instruction.guard is not None and instruction.opcode.endswith(".uni"):
                    self.uniform.append(Uniform(guard, [self._taken], instruction.opcode, self._line))
                if _stem(instruction) == "brx":
                    conditions = self._indexed(instruction, successors)
                elif _stem(instruction) != "bra":
                    self._execute(instruction)
            except Unsupported as refusal:
                raise type(refusal)(f"{refusal} (line {self._line} of the PTX)", advice=refusal.advice) from None
        if len(conditions) < len(successors):
            conditions = [self._taken, t.not_(self._taken)]
        edges = [(target, taken, dict(state)) for target, taken in zip(successors, conditions, strict=False)]
        return [edge for edge in edges if edge[0] > start or not self._is_futile_retry(guard, *edge)]

    def _indexed(self, branch: PtxInstruction, successors: Sequence[int]) -> list[Term]:
        index, targets = self._read(branch.operands[0], 32).value, self._targets(branch)
        if branch.opcode.endswith(".uni"):
            self.uniform.append(Uniform(self._guard, [index], branch.opcode, self._line))
        is_beyond = t.and_(self._guard, t.le(t.const(len(targets), 32), index))
        self.trace.memory.faults.append(Fault(is_beyond, "bounds", "branches past the end of its table", self._line))
        conditions = [
            t.or_(*[t.eq(index, t.const(n, 32)) for n, target in enumerate(targets) if target == successor])
            for successor in successors[:-1]
        ]
        return [*conditions, t.not_(t.or_(*conditions))]

    @property
    def _moment(self) -> Moment:
        return Moment(len(self._pairing.attempts), self._impure)

    def _is_futile_retry(self, guard: Term, head: int, taken: Term, state: Registers) -> bool:
        """Whether a back edge only leads to an attempt like the last. If so, no run is taken to follow it."""
        loop = self._loops.get(head)
        if loop is None or not loop.is_retry(self._moment):
            return False
        guard, has_counted = t.and_(guard, taken), t.ne(state[_PROGRESS[0]].value, loop.entry[_PROGRESS[0]].value)
        self.limits.append((t.and_(guard, has_counted), "a compare-and-swap may be tried again after it has counted"))
        state |= {register: loop.entry[register] for register in _PROGRESS}
        if is_futile := loop.repeats(state, word := self._pairing.attempts[-1]):
            [is_stuck] = t.substitute([guard], {word: loop.last_seen})
            self.limits.append((is_stuck, "a compare-and-swap may fail for ever, though no other thread writes"))
            self.env.assumptions[t.implies(guard, has_counted)] = None
        return is_futile

    def _site(self, opcode: str) -> Site:
        progress = Progress(*[self._state[each].value for each in _PROGRESS])
        return Site(self._guard, self._line, opcode, self._place, progress)

    def _execute(self, instruction: PtxInstruction) -> None:
        opcode, operands = instruction.opcode, instruction.operands
        if (found := _CONVERSION.fullmatch(opcode)) and len(operands) == 2:
            self._convert_address(found, *operands)
            return
        site = self._site(opcode)
        before, strength = site.progress, fence_form(opcode)
        if form := access_form(opcode):
            self._access(site, form, instruction)
        elif opcode in ("ret", "ret.uni"):
            self._pairing.require_fences(site)
        elif opcode in ("call", "call.uni"):
            self._call(site, operands)
        elif strength:
            self._check_form(opcode, fence_since(opcode), [], [])
            self._pairing.fence(site, strength)
        elif effect := self._effect(instruction):
            if is_return := opcode == "exit" and self.function.is_kernel:
                self._pairing.require_fences(site)
            self._write_results(effect[1], self._pairing.effect(site, effect[0], is_optional=is_return))
        else:
            self._compute(opcode, operands)
            return
        self._impure += strength is None
        for register, old, new in zip(_PROGRESS, before, site.progress, strict=True):
            if new is not old:
                self._write(register, RegisterValue(new))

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
        return widened(pointer, self.env)

    def address_of(self, pointer: Term, space: int) -> Address:
        return self.env.address(pointer if pointer.sort == BITS else self._widened(pointer), space)

    def _access(self, site: Site, form: AccessForm, instruction: PtxInstruction) -> None:
        destinations, place, sources = self._access_operands(form, instruction)
        (base, address), each = self._address(place, form.space), form.type.bits // 8
        stored: list[Byte] = []
        for word in sources if form.op == "st" else ():
            lines = self._note(word.value, [word, base])
            stored += [Byte(value, lines=lines) for value in regroup([word.value], 8)]
        size = form.elements * each
        access = Access(self._guard, address, size, size, form.space, self._line, stored, form.is_volatile)
        if sources and form.space == SPACES["const"]:
            self._fault("space", "writes to the constant space")
        closed = self.function.parameters if sources else filter(None, [self.function.result])
        if form.space == SPACES["param"] and any((self.block(one).base, 1) in address.parts for one in closed):
            self._fault("syntax", f"{access.verb} {'an input' if stored else 'its return'} parameter, which is illegal")
        ours = (*self.function.parameters, self.function.result)
        is_passed = form.space == SPACES["param"] and isinstance(place.base, PtxVariable) and place.base not in ours
        if is_passed and instruction.guard is not None:
            self._fault("syntax", f"predicates the {site.opcode} of a call, which ptxas rejects")
        if form.is_cached:
            self.cached.append(access)
        if form.op == "ldu":
            self.uniform.append(Uniform(self._guard, [base.value], site.opcode, self._line, access))
        if form.update:
            self._write_results(destinations, [self._update(site, form, access, [word.value for word in sources])])
            return
        loaded = [
            byte if instruction.used_bytes >> n & 1 else Byte(self.env.fresh("unspecified", 8))
            for n, byte in enumerate(self._pairing.access(site, access, form.strength))
        ]
        for n, part in enumerate(destinations):
            own = loaded[n * each : (n + 1) * each]
            value = t.concat(*[byte.value for byte in reversed(own)])
            self._write(part, RegisterValue(value, self._note(value, [base, *own])), signed=form.type.is_signed)

    def _update(self, site: Site, form: AccessForm, access: Access, operands: Sequence[Term]) -> Term:
        arithmetic = form.arithmetic

        def new(old: Term, is_native: bool) -> Term:
            value = arithmetic.compute(old, *operands)
            if form.may_flush and not is_native and not self.env.block_at(access.address):
                is_global = t.TRUE if form.space != GENERIC else truth(self.fresh("whether an address is global", 1))
                value = t.ite(is_global, operation("add.rn.ftz.f32").compute(old, *operands), value)
            if arithmetic.latitude:
                value = self._floats.settled(arithmetic, [old, *operands], value)
            self._note(value, [])
            return value

        assert form.strength
        expected = operands[0] if form.update == "cas" else None
        return self._pairing.update(site, access, form.strength, new, expected, is_read=form.op == "atom")

    def _call(self, site: Site, operands: Sequence[Operand]) -> None:
        returned: MemoryBlock | None = None
        match operands:
            case [[PtxVariable() as result], *operands]:
                returned = self.block(result)
        callee: str | Term
        prototype = None
        match operands:
            case [str(callee), *rest]:
                pass
            case [Register() as pointer, *rest, str(label)]:
                prototype = self.function.prototype(label)
                callee = self._read(pointer, self._layout.pointer_bits()).value
            case _:
                raise Unsupported("the operands do not suit call")
        listed = rest[0] if rest else []
        variables = [each for each in listed if isinstance(each, PtxVariable)] if isinstance(listed, list) else []
        if len(rest) > 1 or variables != listed:
            raise Unsupported("a call whose arguments are not .param variables is not modelled")
        self._state[CARRY] = RegisterValue(self.env.fresh("unwritten carry", 1))  # a call does not preserve it
        self._on_call(PtxCall(site, callee, [self.block(each) for each in variables], returned, prototype))

    def fresh(self, what: str, bits: int) -> Term:
        return self.env.fresh(what, bits)

    def _named(self, operand: PtxVariable | str, bits: int) -> Term | None:
        if isinstance(operand, PtxVariable) and operand.space in ("param", "local"):
            value: Term | None = self.block(operand).base
        elif operand == "WARP_SZ":
            value = t.const(32, 32)
        else:
            name = operand if isinstance(operand, str) else operand.name
            is_in_scope = isinstance(operand, PtxVariable) == (name in self._demoted)
            value = self._symbols.get(name) if is_in_scope else None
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


def _stem(instruction: PtxInstruction) -> str:
    return instruction.opcode.partition(".")[0]
