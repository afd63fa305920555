"""What the linker and separately compiled code see of a symbol: its linkage, its placement and how it is called."""

import re

from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Function, Global, Signature, is_local
from laneproof.ir.types import Type
from laneproof.ir.values import Attributes
from laneproof.support.errors import Unsupported

_CONVENTION = re.compile(r"\w*cc|(?:ptx|spir|amdgpu)_\w+")
_LINKAGE = frozenset(
    {"private", "internal", "available_externally", "linkonce", "linkonce_odr", "weak", "weak_odr", "common"}
    | {"appending", "extern_weak", "hidden", "protected", "dllimport", "dllexport", "comdat"}
)
_PLACEMENT = frozenset({"section", "partition", "addrspace", "thread_local", "code_model", "prefix", "prologue", "gc"})
_DEFAULTS = frozenset({"external", "default", "dso_preemptable"})
_ADDRESS = frozenset({"dso_local", "unnamed_addr", "local_unnamed_addr"})
PASSING = frozenset(
    {"byval", "byref", "sret", "inalloca", "preallocated", "signext", "zeroext", "noext", "inreg", "alignstack"}
    | {"nest", "swiftself", "swiftasync", "swifterror"}
)
"""The attributes that decide where a value is passed."""


def is_compared(name: str) -> bool:
    """Whether this module answers for an attribute of a function."""
    return name in _LINKAGE | _PLACEMENT | _DEFAULTS | _ADDRESS or _CONVENTION.fullmatch(name) is not None


def convention(attributes: Attributes) -> list[tuple[str, object]]:
    """The calling convention among what is written before a function's or a call's type."""
    return [(name, value) for name, value in attributes.items() if _CONVENTION.fullmatch(name) and name != "ccc"]


def passing(type_: Type, attributes: Attributes, layout: DataLayout) -> object:
    """All that decides how one argument or result is passed."""
    found = {name: value for name, value in attributes.items() if name in PASSING}
    if "byval" in found:
        found["align"] = attributes.get("align") or layout.alignment(found["byval"])
    return type_, found


def passed_by(signature: Signature, layout: DataLayout) -> list[object]:
    parameters = [passing(parameter.type, parameter.attributes, layout) for parameter in signature.parameters]
    return [passing(signature.result, signature.attributes, layout), signature.variadic, *parameters]


def symbol_attributes(symbol: Function | Global) -> Attributes:
    if isinstance(symbol, Global):
        return symbol.definition.attributes
    written = {**symbol.signature.attributes, **symbol.signature.function_attributes}
    return {name: value for name, value in written.items() if is_compared(name) and not _CONVENTION.fullmatch(name)}


def refuse_changed_symbol(before: Function | Global, after: Function | Global) -> None:
    """Such a change may be meant, as by `internalize`, but only the whole program can show that it is right."""
    old, new = symbol_attributes(before), symbol_attributes(after)
    ignored = {*_DEFAULTS, *_ADDRESS, "align"}
    if is_local(old) and is_local(new):
        ignored |= _LINKAGE
    changed = [name for name in {**old, **new} if name not in ignored and _setting(old, name) != _setting(new, name)]
    if not is_local(old):
        is_bound = bool(old.keys() & {"dso_local", "hidden", "protected"})
        gained = new.keys() - old.keys()
        changed += sorted(gained & ({"unnamed_addr"} if is_bound else {"unnamed_addr", "dso_local"}))
    if changed:
        raise Unsupported(f"the new IR changes the linkage or placement of @{before.name} ({', '.join(changed)})")


def _setting(attributes: Attributes, name: str) -> object:
    return attributes.get(name, 0 if name == "addrspace" else None)
