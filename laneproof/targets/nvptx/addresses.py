"""The addresses in an initializer, and how PTX spells them."""

import re
from collections.abc import Iterator

from laneproof.ir import values
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Module
from laneproof.ir.pointers import constant_distance
from laneproof.ir.types import ArrayType, PointerType, StructType, Type, VectorType
from laneproof.ir.values import Value


def holds_address(value: Value) -> bool:
    """A null pointer that is cast to another address space counts too: its bits are the target's choice."""
    if isinstance(value, values.Expression):
        return value.instruction.op == "addrspacecast" or any(map(holds_address, value.instruction.operands))
    return isinstance(value, values.Symbol)


def addresses_in(value: Value, layout: DataLayout, offset: int = 0) -> Iterator[tuple[int, Value]]:
    """Each with its offset in bytes."""
    if isinstance(value, values.Aggregate | values.Splat):
        for index, element in enumerate(values.elements(value)):
            if not isinstance(element, values.Scalar):
                yield from addresses_in(element, layout, offset + _offset(value.type, index, layout))
    elif holds_address(value):
        yield offset, value


def ptx_names(module: Module) -> dict[str, str]:
    """What the back end calls each global and function. One that would need a suffix to be unique is left out."""
    names = {name: name for name in [*module.globals, *module.functions]}
    taken = set(names)
    for number, name in enumerate(filter(str.isdecimal, list(names)), 1):
        names[name] = f"__unnamed_{number}"
    for name in list(names):
        if (valid := re.sub(r"[^\w$]", "_$_", names[name], flags=re.ASCII)) != name and valid in taken:
            del names[name]
        else:
            names[name] = valid
            taken.add(valid)
    return names


def spell_address(value: Value, module: Module, names: dict[str, str], layout: DataLayout) -> str | None:
    """As in `generic(table)+8`. None for anything but one symbol and a constant distance."""
    distance, generic = 0, None
    while True:
        if generic is None and isinstance(value.type, PointerType):
            generic = value.type.address_space == 0
        if not isinstance(value, values.Expression):
            break
        step = _step(value.instruction, layout)
        if step is None:
            return None
        distance, value = distance + step, value.instruction.operands[0]
    if not isinstance(value, values.Symbol) or value.name not in names:
        return None
    is_variable = value.name in module.globals and module.globals[value.name].definition.kind in ("global", "constant")
    base = f"generic({names[value.name]})" if generic and is_variable else names[value.name]
    return f"{base}{distance:+}" if distance else base


def _step(expression: values.Instruction, layout: DataLayout) -> int | None:
    """How far an expression moves its first operand."""
    first, *rest = expression.operands
    if expression.op in ("addrspacecast", "bitcast", "ptrtoint", "inttoptr"):
        lost = layout.bits(first.type) - layout.bits(expression.type)  # the low bytes of an address can be spelled
        return 0 if lost == 0 or (lost > 0 and lost % 8 == 0 and expression.op == "ptrtoint") else None
    if expression.op == "getelementptr":
        return constant_distance(expression, layout)
    return rest[0].signed if expression.op == "add" and isinstance(rest[0], values.Scalar) else None


def _offset(whole: Type, index: int, layout: DataLayout) -> int:
    if isinstance(whole, StructType):
        return layout.offsets(whole)[index]
    assert isinstance(whole, ArrayType | VectorType)
    size = layout.alloc_size if isinstance(whole, ArrayType) else layout.store_size
    return index * size(whole.element)
