"""The grammar of PTX declarations, instructions and operands."""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from laneproof.support.errors import Unsupported
from laneproof.support.softfloat import F64
from laneproof.targets.backend import InvalidAssembly
from laneproof.targets.nvptx.forms import PtxType

NAME = r"[A-Za-z_$%][\w$]*+"
LARGEST_VARIABLE = 1 << 24
DEEPEST_SCOPE = 100
_TYPE = r"\.(?:[bus](?:8|16|32|64|128)|b?f16(?:x2)?|f32|f64|pred)"
_DECLARATION = re.compile(
    rf"""\s*+(?:\.(?P<linkage>visible|extern|weak|common)\s++)?\.(?P<space>global|const|shared|local|param)\s++
    (?P<managed>\.attribute\(\.managed\)\s++)?(?:\.align\s++(?P<align>[1-9]\d{{0,9}})\s++)?(?P<type>{_TYPE})\s++
    (?:\.ptr\s++(?:\.(?P<pointee_space>global|const|shared|local)\s++)?(?:\.align\s++(?P<pointee>\d{{1,10}})\s++)?)?
    (?P<name>{NAME})\s*+(?:\[(?P<count>\d{{0,10}})\]\s*+)?(?:=(?P<values>.*))?""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_REGISTERS = re.compile(rf"\.reg\s++({_TYPE})\s++(.*)", re.DOTALL)
_REGISTER_NAME = re.compile(rf"\s*+({NAME})(?:<(\d{{1,9}})>)?\s*", re.ASCII)
_STATEMENT = re.compile(rf"\s*+(?:(?P<brace>[{{}}])|(?P<label>{NAME})\s*+:|\.loc\s[^\n]*|(?P<text>[^;]*+);)", re.ASCII)
_INSTRUCTION = re.compile(rf"(?:@(!?{NAME})\s++)?([a-z][\w.:]*+)(.*)", re.DOTALL | re.ASCII)
_OPERAND = re.compile(r"\s*+(\{[^{}]*+\}|\([^()]*+\)|[^,{}()]++)\s*+(?:,|\Z)")
_MEMORY = re.compile(r"\[([^\[\]+]++)(?:\+([^\[\]]++))?\]")
_INTEGER = re.compile(r"(-?)(0[xX][0-9a-fA-F]{1,32}|0[bB][01]{1,128}|0[0-7]{0,43}|[1-9]\d{0,39})U?", re.ASCII)
_PRAGMA = re.compile(r'\.pragma\s*"(?:nounroll|enable_smem_spilling|frequency \d+|used_bytes_mask (\w+))"\s*')
_FLOAT = re.compile(r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}")
_DECIMAL = re.compile(r"-?\d++\.\d*+(?:[eE][-+]?\d++)?", re.ASCII)


class Immediate(NamedTuple):
    value: int
    float_bits: int = 0
    """The width of a floating-point literal, whose bits `value` then holds."""


@dataclass(frozen=True, eq=False)
class PtxVariable:
    name: str
    space: str
    type: PtxType
    """Of one element."""
    count: int | None
    """None for a scalar."""
    align: int
    values: tuple[Immediate | str, ...] = ()
    """The initializer's entries; one that is not a literal, such as an address, stays text."""
    linkage: str = ""
    """visible, extern, weak or common; empty for one that is private to its file."""
    is_managed: bool = False
    pointee_space: str = ""
    pointee_align: int = 1
    """What a kernel's `.ptr .align N` tells ptxas about the pointer in a parameter."""

    @property
    def size(self) -> int:
        return (self.type.bits + 7) // 8 * (1 if self.count is None else self.count)


class Register(NamedTuple):
    name: str
    bits: int
    scope: int
    is_float: bool = False


class Negated(NamedTuple):
    predicate: Register


class PredicatePair(NamedTuple):
    """The `p|q` that a comparison of two lanes writes."""

    low: "Operand"
    high: "Operand"


class AddressOperand(NamedTuple):
    base: "Operand"
    offset: int


Operand = Register | Negated | PredicatePair | Immediate | PtxVariable | AddressOperand | list["Operand"] | str
"""A list stands for {a, b} or (a, b). Text is a name from outside the function, a label, or the sink _."""


class PtxInstruction(NamedTuple):
    opcode: str
    """With its modifiers, as written."""
    operands: list[Operand]
    guard: Operand | None
    line: int
    used_bytes: int = -1
    """As a mask: the bytes that a load must get right. A pragma may let ptxas drop the others."""


@dataclass
class Body:
    instructions: list[PtxInstruction] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)
    """The index of the instruction that follows each."""
    branch_targets: dict[str, list[str]] = field(default_factory=dict)
    """The labels in each table of an indexed branch."""
    prototypes: dict[str, str] = field(default_factory=dict)
    """What follows each `.callprototype`, by its label."""


def read_variable(text: str) -> PtxVariable:
    found = _DECLARATION.fullmatch(text)
    if found is None:
        if (odd := re.search(r"\s(\.[bus]\d+)\s", text)) and not re.fullmatch(_TYPE, odd[1]):
            raise InvalidAssembly(f"declares `{' '.join(text.split())[:80]}`, but there is no type {odd[1]}")
        raise _unreadable(text)
    listed = (found["values"] or "").strip().removeprefix("{").removesuffix("}")
    entries = [entry.strip() for entry in listed.split(",")] if listed else []
    values = tuple(_immediate(entry) or entry for entry in entries)
    count = None if found["count"] is None else int(found["count"] or len(values))
    type_ = PtxType.named(found["type"][1:])
    align = int(found["align"] or (type_.bits + 7) // 8)
    variable = PtxVariable(
        found["name"],
        found["space"],
        type_,
        count,
        align,
        values,
        linkage=found["linkage"] or "",
        is_managed=bool(found["managed"]),
        pointee_space=found["pointee_space"] or "",
        pointee_align=int(found["pointee"] or 1),
    )
    if align & (align - 1):
        raise _unreadable(text)
    if type_.lane != "bf16" and mistyped(list(values), type_):
        raise InvalidAssembly(f"initializes the .{type_} {variable.name} with a literal of another kind")
    if variable.size > LARGEST_VARIABLE:
        raise Unsupported(f"{variable.name} is larger than the limit of {LARGEST_VARIABLE >> 20} MiB")
    return variable


def mistyped(operand: Operand, type_: PtxType) -> str | None:
    """What an operand is, if ptxas rejects it where this type is due."""
    if isinstance(operand, list):
        return next(filter(None, (mistyped(part, type_) for part in operand)), None)
    if isinstance(operand, Register) and operand.is_float and type_.kind in "su":
        return "a float register"
    if isinstance(operand, Immediate) and type_.kind in "suf" and (type_.kind == "f") != bool(operand.float_bits):
        return "a literal of another kind"
    if isinstance(operand, Immediate) and type_.kind == "f" and type_.lane_bits < 32:
        return "a literal"
    return None


def registers_in(operand: Operand) -> Iterator[Register]:
    if isinstance(operand, Register):
        yield operand
    elif isinstance(operand, list | Negated | PredicatePair | AddressOperand):
        for part in operand:
            if not isinstance(part, int):
                yield from registers_in(part)


def read_body(text: str, line: int, parameters: Iterable[PtxVariable | Register]) -> Body:
    """`text` has no comments, and starts on `line`. Names are resolved, so inner scopes need no further care."""
    body, names = Body(), _Names(parameters)
    position, counted, used_bytes = 0, 0, -1
    homes: dict[str, object] = {}  # the scope of each label
    uses: list[tuple[str, list[object]]] = []  # with the scopes that are open there
    while found := _STATEMENT.match(text, position):
        position = found.end()
        if found["brace"]:
            names.enter() if found["brace"] == "{" else names.leave()
        elif label := found["label"]:
            if label in body.labels:
                raise Unsupported(f"the PTX label {label} is defined twice")
            body.labels[label], homes[label] = len(body.instructions), names.scopes.maps[0]
        elif not (statement := found["text"]):
            continue
        elif statement.startswith(".pragma"):
            used_bytes &= _used_bytes(statement)
        elif statement.startswith(".branchtargets") and body.labels:
            table, targets = next(reversed(body.labels)), re.findall(NAME, statement)[1:]
            if any(used == table for used, _ in uses):
                raise Unsupported(f"the PTX uses the branch table {table} before it is defined")
            body.branch_targets[table] = targets
            uses += [(target, [*names.scopes.maps]) for target in targets]
        elif statement.startswith(".callprototype") and body.labels:
            body.prototypes[next(reversed(body.labels))] = statement.removeprefix(".callprototype")
        elif statement.startswith("."):
            names.declare(statement)
        else:
            line, counted = line + text.count("\n", counted, found.start("text")), found.start("text")
            body.instructions.append(names.instruction(statement, line)._replace(used_bytes=used_bytes))
            uses += [(each, [*names.scopes.maps]) for each in body.instructions[-1].operands if isinstance(each, str)]
            used_bytes = -1
    for used, scopes in uses:
        if used in homes and not any(scope is homes[used] for scope in scopes):
            raise Unsupported(f"the PTX uses the label {used} outside its scope")
    if not text or text[position:].strip() or len(names.scopes.maps) != 1:
        raise Unsupported("the PTX function is cut off")
    return body


def _used_bytes(pragma: str) -> int:
    found = _PRAGMA.fullmatch(pragma)
    if found is None or not (mask := _immediate(found[1] or "-1")):
        raise Unsupported(f"the PTX's `{' '.join(pragma.split())[:80]}` is not modelled")
    return mask.value


class _Names:
    def __init__(self, parameters: Iterable[PtxVariable | Register]) -> None:
        self.scopes: ChainMap[str, Register | PtxVariable] = ChainMap({each.name: each for each in parameters})
        self._counts: dict[Register, int] = {}
        self._declared = 0

    def enter(self) -> None:
        if len(self.scopes.maps) > DEEPEST_SCOPE:
            raise Unsupported(f"PTX scopes nest deeper than the limit of {DEEPEST_SCOPE}")
        self.scopes = self.scopes.new_child()

    def leave(self) -> None:
        if len(self.scopes.maps) == 1:
            raise _unreadable("}")
        self.scopes = self.scopes.parents

    def declare(self, statement: str) -> None:
        if registers := _REGISTERS.fullmatch(statement):
            self._declared += 1
            for part in registers[2].split(","):
                if (found := _REGISTER_NAME.fullmatch(part)) is None:
                    raise _unreadable(statement)
                name = f"{found[1]}<>" if found[2] else found[1]
                type_ = PtxType.named(registers[1][1:])
                register = self.scopes[name] = Register(name, type_.bits, self._declared, type_.kind == "f")
                self._counts[register] = int(found[2] or 1)
        else:
            variable = read_variable(statement)
            self.scopes[variable.name] = variable

    def instruction(self, statement: str, line: int) -> PtxInstruction:
        found = _INSTRUCTION.fullmatch(statement)
        if found is None:
            raise _unreadable(statement)
        return PtxInstruction(found[2], self._operands(found[3]), self._operand(found[1]) if found[1] else None, line)

    def _operands(self, text: str) -> list[Operand]:
        text, operands, position = text.strip(), [], 0
        while position < len(text):
            if (found := _OPERAND.match(text, position)) is None:
                raise _unreadable(text)
            operands.append(self._operand(found[1]))
            position = found.end()
        return operands

    def _operand(self, text: str) -> Operand:
        text = text.strip()
        if text.startswith(("{", "(")):
            return self._operands(text[1:-1])
        if found := _MEMORY.fullmatch(text):
            offset = _immediate((found[2] or "0").strip())
            if offset is None or offset.float_bits or not -(1 << 31) <= offset.value < 1 << 31:
                raise _unreadable(text)
            return AddressOperand(self._operand(found[1]), offset.value)
        if text.startswith("!") and isinstance(predicate := self._named(text[1:]), Register):
            return Negated(predicate)
        if text.count("|") == 1:
            return PredicatePair(*[self._named(name.strip()) for name in text.split("|")])
        if _DECIMAL.fullmatch(text):
            return Immediate(F64.nearest(float(text)), 64)
        return _immediate(text) or self._named(text)

    def _named(self, name: str) -> Operand:
        stem = name.rstrip("0123456789")
        for scope in self.scopes.maps:
            if name in scope:
                return scope[name]
            family = scope.get(f"{stem}<>")
            if isinstance(family, Register) and 0 < len(name) - len(stem) < 10:
                return family._replace(name=name) if int(name[len(stem) :]) < self._counts[family] else name
        return name


def _immediate(text: str) -> Immediate | None:
    if found := _INTEGER.fullmatch(text):
        digits = found[2]
        value = int(digits, 8) if digits[0] == "0" and digits.isdecimal() else int(digits, 0)
        return Immediate(-value if found[1] else value)
    return Immediate(int(text[2:], 16), 4 * (len(text) - 2)) if _FLOAT.fullmatch(text) else None


def _unreadable(text: str) -> Unsupported:
    return Unsupported(f"cannot read the PTX `{' '.join(text.split())[:80]}`")
