"""Operands and instructions. `str(value)` is its IR spelling with the type, and `value.spelling()` without."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from laneproof.ir.floats import spell_float
from laneproof.ir.types import (
    I8,
    VOID,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
    braces,
    spell_name,
    spell_string,
)
from laneproof.support.errors import Unsupported

MAX_ELEMENTS = 1 << 22
CASTS = frozenset(
    {"trunc", "zext", "sext", "bitcast", "ptrtoint", "ptrtoaddr", "inttoptr", "addrspacecast"}
    | {"fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"}
)

Attributes = Mapping[str, Any]
"""By name. The value is a `Type` for byval, sret and their like; an int for align, addrspace, dereferenceable and cc;
(low, high), unsigned and half open, for range; else the text of the argument, or "". Groups (#0) are expanded."""


@dataclass(unsafe_hash=True, repr=False)
class Value:
    type: Type

    def spelling(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return f"{self.type} {self.spelling()}"

    def __repr__(self) -> str:
        return f"<{self}>"


@dataclass(unsafe_hash=True, repr=False)
class Local(Value):
    """A parameter, or an instruction's result."""

    name: str

    def spelling(self) -> str:
        return f"%{spell_name(self.name)}"


@dataclass(unsafe_hash=True, repr=False)
class Symbol(Value):
    """The address of a global, a function or an alias."""

    name: str

    def spelling(self) -> str:
        return f"@{spell_name(self.name)}"


@dataclass(unsafe_hash=True, repr=False)
class Scalar(Value):
    """An integer, a float or a null pointer, as its bits (never negative)."""

    bits: int

    @property
    def signed(self) -> int:
        """An integer's value in two's complement."""
        width = self.type.bits if isinstance(self.type, IntType) else 0
        return self.bits - (self.bits >> (width - 1) << width) if width else self.bits

    def spelling(self) -> str:
        if isinstance(self.type, FloatType):
            return spell_float(self.bits, self.type)
        if not isinstance(self.type, IntType):
            return "null"
        if self.type.bits == 1:
            return "true" if self.bits else "false"
        return str(self.signed)


class Undef(Value):
    def spelling(self) -> str:
        return "undef"


class Poison(Value):
    def spelling(self) -> str:
        return "poison"


class Zero(Value):
    """`zeroinitializer` of a vector, array or struct. That of a scalar is read as a `Scalar`."""

    def spelling(self) -> str:
        return "zeroinitializer"


@dataclass(unsafe_hash=True, repr=False)
class Aggregate(Value):
    """A vector, array or struct, written out."""

    elements: tuple[Value, ...]

    def spelling(self) -> str:
        parts = [str(element) for element in self.elements]
        if isinstance(self.type, StructType):
            return braces(parts, self.type.packed)
        return f"<{', '.join(parts)}>" if isinstance(self.type, VectorType) else f"[{', '.join(parts)}]"


@dataclass(unsafe_hash=True, repr=False)
class String(Value):
    data: bytes

    def spelling(self) -> str:
        return f"c{spell_string(self.data)}"


@dataclass(unsafe_hash=True, repr=False)
class Splat(Value):
    element: Value

    def spelling(self) -> str:
        return f"splat ({self.element})"


@dataclass(unsafe_hash=True, repr=False)
class Expression(Value):
    """A constant expression."""

    instruction: Instruction

    def spelling(self) -> str:
        inner = self.instruction
        operands = ", ".join(map(str, [*filter(None, [inner.element_type]), *inner.operands]))
        flags = sorted(inner.flags, key=lambda flag: (flag.startswith("inrange"), flag))
        head = " ".join(filter(None, [inner.op, *flags, inner.predicate]))
        return f"{head} ({operands}{f' to {self.type}' if inner.op in CASTS else ''})"


@dataclass(unsafe_hash=True, repr=False)
class Opaque(Value):
    """Metadata, inline assembly (text starts with "asm"), a block's address and the like, kept as written."""

    text: str

    def spelling(self) -> str:
        return self.text


def zero_of(type_: Type) -> Value:
    return Scalar(type_, 0) if isinstance(type_, IntType | FloatType | PointerType) else Zero(type_)


def elements(value: Value) -> Sequence[Value]:
    """The lanes, elements or fields of a constant, however it was written."""
    type_ = value.type
    if isinstance(value, Aggregate):
        return value.elements
    if isinstance(value, String):
        return [Scalar(I8, byte) for byte in value.data]
    if isinstance(value, Zero | Undef | Poison | Splat):
        like = zero_of if isinstance(value, Zero) else type(value)
        if isinstance(type_, StructType):
            return [like(field) for field in type_.fields]  # type: ignore[call-arg]
        if isinstance(type_, ArrayType | VectorType):
            if type_.count > MAX_ELEMENTS:
                raise Unsupported(f"{type_} has more than {MAX_ELEMENTS} elements")
            return [value.element if isinstance(value, Splat) else like(type_.element)] * type_.count  # type: ignore[call-arg]
    raise Unsupported(f"the elements of {str(value)[:80]} are not known")


class Instruction:
    """One instruction. `operands` are in the order written, except as said here.

    call, invoke    the arguments; the target is `callee`
    br              no operand and one label, or the condition and the labels for true and false
    switch          the value, then each case's constant; `labels` has the default, then each case's
    phi             one operand for each of `labels`
    alloca          the count, if there is one; `element_type` is what it allocates
    getelementptr   the pointer, then the indices; `element_type` is the source element type
    unreadable      none: this stands for text that could not be read, and `problem` says why
    """

    name: str | None = None
    """The result's name, without the %."""
    type: Type = VOID
    operands: Sequence[Value] = ()
    flags: frozenset[str] = frozenset()
    """nsw, nuw, exact, disjoint, nneg, samesign, inbounds, nusw, volatile, atomic, tail, fast and so on."""
    predicate: str = ""
    """Of icmp and fcmp; also atomicrmw's operation."""
    scope: str = ""
    """An atomic's `syncscope`; empty for the whole system."""
    last_ordering: str = ""
    """For a `cmpxchg`, the one of a failure. It is among `flags` too."""
    element_type: Type | None = None
    align: int | None = None
    indices: Sequence[int] = ()
    """Of extractvalue and insertvalue."""
    labels: Sequence[str] = ()
    callee: Value | None = None
    attributes: Attributes = MappingProxyType({})
    """A call's own, and its result's."""
    argument_attributes: Sequence[Attributes] = ()
    metadata: Mapping[str, str] = MappingProxyType({})
    """Such as {"dbg": "!12"}; `Module.node` reads the value."""
    problem: str = ""
    line = 0
    span = (0, 0)
    """Where it stands in `Module.text`."""

    def __init__(self, op: str) -> None:
        self.op = op

    @property
    def callee_name(self) -> str | None:
        """The function that a direct call names."""
        return self.callee.name if isinstance(self.callee, Symbol) else None

    def __repr__(self) -> str:
        return f"<{self.op} at line {self.line}>"
