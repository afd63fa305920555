"""Reads what attributes and metadata promise."""

from typing import Any

from laneproof.ir.module import Module
from laneproof.ir.values import Attributes, Instruction
from laneproof.support.errors import Unsupported

_REFUSED = frozenset({"byref", "inalloca", "preallocated", "swifterror", "bundles", "naked", "returns_twice"})
_OLD_EFFECTS = {"readnone": "none", "readonly": "read", "writeonly": "write"}
_OLD_PLACES = {
    "argmemonly": ["argmem"],
    "inaccessiblememonly": ["inaccessiblemem"],
    "inaccessiblemem_or_argmemonly": ["argmem", "inaccessiblemem"],
}
PURITY = frozenset({"memory", *_OLD_EFFECTS, *_OLD_PLACES})
"""The attributes that limit what a function does to memory."""


def refuse_unmodelled(attributes: Attributes) -> None:
    if refused := sorted(_REFUSED & attributes.keys()):
        raise Unsupported(f"the attribute {refused[0]} is not modelled")


def is_builtin(callee: Attributes, caller: Attributes) -> bool:
    """Whether a compiler may take a callee that has a C library function's name for that function."""
    return "nobuiltin" not in callee and not any(name.startswith("no-builtin") for name in caller)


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


def memory_effects(function: Attributes) -> dict[str, str]:
    """What a function may do in each place, such as "argmem". The place "" stands for all that are not listed."""
    if "memory" in function:
        parts = [part.rpartition(":") for part in function["memory"].split(",")]
        effects = {"": "none"} | {place.strip(): kind.strip() for place, _, kind in parts}
    else:
        kind = next((kind for name, kind in _OLD_EFFECTS.items() if name in function), "readwrite")
        places = next((places for name, places in _OLD_PLACES.items() if name in function), [""])
        effects = {"": "none"} | dict.fromkeys(places, kind)
    return {place: kind for place, kind in effects.items() if not place or kind != effects[""]}


def allows(effects: dict[str, str], place: str, *, write: bool) -> bool:
    return ("write" if write else "read") in effects.get(place, effects[""])


def of_function(attributes: Attributes) -> dict[str, Any]:
    """A function's attributes, in one spelling for all releases of LLVM."""
    others = {name: value for name, value in attributes.items() if name not in PURITY}
    return others | {"memory": memory_effects(attributes)} if PURITY & attributes.keys() else others


def of_value(attributes: Attributes) -> dict[str, Any]:
    """An argument's or a result's attributes, in one spelling for all releases of LLVM."""
    others = {name: value for name, value in attributes.items() if name != "nocapture"}
    return others | {"captures": "none"} if "nocapture" in attributes else others
