"""Types and constants as LLVM IR writes them."""

from typing import Any

from laneproof import Undefined
from models.packing.layout import Array, Scalar, Struct, Type, Vector, members


def type_text(kind: Type) -> str:
    if isinstance(kind, Scalar):
        return f"i{kind.bits}"
    if isinstance(kind, Vector):
        return f"<{kind.length} x i{kind.bits}>"
    if isinstance(kind, Array):
        return f"[{kind.length} x {type_text(kind.element)}]"
    return _enclosed(kind, [type_text(field) for field in kind.fields])


def constant_text(kind: Type, value: Any) -> str:
    """The type and the value, as in `<2 x i4> <i4 1, i4 undef>`."""
    return f"{type_text(kind)} {value_text(kind, value, typed=True)}"


def value_text(kind: Type, value: Any, *, typed: bool = False) -> str:
    """The value alone. Without its members' types, as in `<1, undef>`, it is shorter but no longer IR."""
    if isinstance(kind, Scalar):
        return str(value.value if isinstance(value, Undefined) else int(value))
    kinds = [Scalar(kind.bits)] * kind.length if isinstance(kind, Vector) else members(kind)
    return _enclosed(kind, list(map(constant_text if typed else value_text, kinds, value)))


def _enclosed(kind: Vector | Array | Struct, parts: list[str]) -> str:
    if isinstance(kind, Struct):
        return ("<{%s}>" if kind.packed else "{%s}") % ", ".join(parts)
    return ("<%s>" if isinstance(kind, Vector) else "[%s]") % ", ".join(parts)
