"""IR types. They compare by value, and `str` gives their IR spelling."""

from __future__ import annotations

import re
from dataclasses import dataclass

FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "x86_fp80": 80, "fp128": 128, "ppc_fp128": 128}


class Type:
    """The base of all types. None is ever changed; they are not frozen only because that slows every start."""

    def __repr__(self) -> str:
        return f"<{self}>"


@dataclass(unsafe_hash=True, repr=False)
class IntType(Type):
    bits: int

    def __str__(self) -> str:
        return f"i{self.bits}"


@dataclass(unsafe_hash=True, repr=False)
class FloatType(Type):
    name: str

    @property
    def bits(self) -> int:
        return FLOAT_BITS[self.name]

    def __str__(self) -> str:
        return self.name


@dataclass(unsafe_hash=True, repr=False)
class PointerType(Type):
    address_space: int = 0

    def __str__(self) -> str:
        return f"ptr addrspace({self.address_space})" if self.address_space else "ptr"


@dataclass(unsafe_hash=True, repr=False)
class VectorType(Type):
    count: int
    element: Type

    def __str__(self) -> str:
        return f"<{self.count} x {self.element}>"


@dataclass(unsafe_hash=True, repr=False)
class ArrayType(Type):
    count: int
    element: Type

    def __str__(self) -> str:
        return f"[{self.count} x {self.element}]"


@dataclass(repr=False)
class StructType(Type):
    fields: tuple[Type, ...]
    packed: bool = False
    name: str = ""

    def __hash__(self) -> int:
        return hash(self.name or self.fields)

    def body(self) -> str:
        """The spelling of the fields, as after `%name = type`."""
        return braces([str(field) for field in self.fields], self.packed)

    def __str__(self) -> str:
        return f"%{spell_name(self.name)}" if self.name else self.body()


@dataclass(unsafe_hash=True, repr=False)
class OtherType(Type):
    """A type with no size: void, label, metadata, token, an opaque struct, a scalable vector or a target's own."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


VOID = OtherType("void")
I1, I8, I32, I64 = IntType(1), IntType(8), IntType(32), IntType(64)
PTR = PointerType()


def scalar_of(type_: Type) -> Type:
    """A vector's element type, or the type itself."""
    return type_.element if isinstance(type_, VectorType) else type_


def member_type(type_: Type, index: int) -> Type:
    """The type of one field, element or lane. Anything else is a `ValueError`."""
    if isinstance(type_, StructType) and 0 <= index < len(type_.fields):
        return type_.fields[index]
    if isinstance(type_, ArrayType | VectorType) and 0 <= index < type_.count:
        return type_.element
    raise ValueError(f"{type_} has no member {index}")


def braces(parts: list[str], packed: bool) -> str:
    inner = f"{{ {', '.join(parts)} }}" if parts else "{}"
    return f"<{inner}>" if packed else inner


def spell_name(name: str) -> str:
    """A name as it stands after `%` or `@`."""
    plain = re.fullmatch(r"[-a-zA-Z$._][-a-zA-Z$._0-9]*|[0-9]+", name)
    return name if plain else spell_string(name.encode(errors="surrogateescape"))


def spell_string(data: bytes) -> str:
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data) + '"'
