"""Reads what attributes and metadata promise."""

import re
from collections.abc import Iterator

from laneproof.errors import Unsupported
from laneproof.ir.entities import Function, is_local
from laneproof.ir.module import Module
from laneproof.ir.tokens import names_in
from laneproof.ir.values import Attributes, Instruction

_REFUSED = frozenset({"nofpclass", "byref", "inalloca", "preallocated", "swifterror", "bundles", "naked"})
_CONVENTION = re.compile(r"\w*cc|(?:ptx|spir|amdgpu)_\w+")
# Either checked, or no promise about what the function does.
_UNDERSTOOD = frozenset(
    {"noundef", "range", "nonnull", "align", "noreturn", "returned", "dso_local", "local_unnamed_addr", "unnamed_addr"}
    | {"target-cpu", "target-features", "dbg", "prof"}
)


def refuse_unmodelled(attributes: Attributes) -> None:
    if refused := sorted(_REFUSED & attributes.keys()):
        raise Unsupported(f"the attribute {refused[0]} is not modelled")


def convention(attributes: Attributes) -> list[tuple[str, object]]:
    """The calling convention among what is written before a function's or a call's type."""
    return [(name, value) for name, value in attributes.items() if _CONVENTION.fullmatch(name) and name != "ccc"]


def in_metadata(instruction: Instruction, module: Module) -> tuple[Attributes, list[tuple[int, int]]]:
    """What is said of an instruction's result: as attributes, and the ranges that it lies in."""

    def numbers(name: str) -> list[int]:
        items = module.node(instruction.metadata.get(name, "")).items
        try:
            return [int({"true": "1", "false": "0"}.get(item.split()[-1], item.split()[-1])) for item in items]
        except ValueError:
            raise Unsupported(f"cannot read the metadata !{name}") from None

    promises = {name: 0 for name in ("noundef", "nonnull") if name in instruction.metadata}
    promises |= {name: n for name in ("align", "dereferenceable", "dereferenceable_or_null") for n in numbers(name)}
    bounds = numbers("range")
    return promises, list(zip(bounds[::2], bounds[1::2], strict=False))


def against_writing(function: Attributes, *, places: set[str]) -> str | None:
    """The attribute that forbids a function to write in all of these places: "argmem", or "" for any other."""
    if function.keys() & {"readonly", "readnone"}:
        return "readonly"
    written = function.get("memory", "readwrite")
    effects = {place.strip(): kind for place, _, kind in (part.rpartition(":") for part in written.split(","))}
    may_write = any("write" in effects.get(place, effects.get("", "none")) for place in places)
    return None if may_write else f"memory({written})"


def newly_made(before: Function, after: Function) -> list[str]:
    """The names of the promises that an optimiser has added, and that are not checked in full."""
    return sorted({name for _, name, _ in {*_unchecked(after)} - {*_unchecked(before)}})


def _unchecked(function: Function) -> Iterator[tuple[object, str, object]]:
    """Of what each is said, by which name, and with which value."""

    def said(subject: object, *groups: Attributes) -> Iterator[tuple[object, str, object]]:
        for n, group in enumerate(groups):
            yield from (((subject, n), name, value) for name, value in group.items() if name not in _UNDERSTOOD)

    module = function.module
    for name in {*names_in(function.text)}:
        if name in module.functions and not name.startswith("llvm."):
            signature = module.functions[name].signature
            parameters = [parameter.attributes for parameter in signature.parameters]
            yield from said(name, signature.attributes, signature.function_attributes, *parameters)
        elif name in module.globals and (definition := module.globals[name].definition).initializer is None:
            yield from [(name, definition.kind, None), (name, "align", definition.align)]
        elif name in module.globals and definition.kind == "constant" and not is_local(definition.attributes):
            yield name, "constant", None
    for instruction in function.instructions():
        place = instruction.op, instruction.callee_name, instruction.element_type, tuple(map(str, instruction.operands))
        yield from said(
            place, {f"!{name}": node for name, node in instruction.metadata.items() if name not in _UNDERSTOOD}
        )
        yield from said(place, instruction.attributes, *instruction.argument_attributes)
        if "inbounds" in instruction.flags:
            yield place, "inbounds", None
