"""Writes a lit test for a parameter's type.

PTX does not show the pieces, and any list of instructions would hold for one release only. So the test asks for what
every right lowering has: no crash, no access outside the array, and a load of the byte in which a lane starts.
"""

from collections.abc import Callable
from itertools import product

from models.params import spec
from models.params.registers import Target
from models.params.types import Struct, Type
from proofs.params.notation import ir_type


def test(name: str, type_: Type, target: Target) -> str:
    """The lane that it reads is the last of the first vector."""
    machine = "-mcpu=sm_100 -mattr=+ptx86" if target.packed_f32 else "-mcpu=sm_80 -mattr=+ptx70"
    text, size, vector = ir_type(type_), spec.allocation(type_), spec.flatten(type_)[0].vector
    lane, element = vector.lanes - 1, vector.element.name
    first, last = lane * vector.element.bits // 8, (vector.lanes * vector.element.bits - 1) // 8
    outside = accesses(lambda elements: elements.stop > size, "[a-z_0-9]+", size + 8)
    covering = accesses(lambda elements: loads_lane(elements, first, last), "last_lane_param_0", size)
    lines = [
        f"; RUN: llc -mtriple=nvptx64 {machine} < %s | FileCheck %s",
        f"; RUN: llc -mtriple=nvptx64 {machine} < %s | FileCheck %s --check-prefix=BOUNDS",
        f"; {name}",
        "",
        f"; No access may end past byte {size - 1}.",
        f"; BOUNDS-NOT: .param.{outside}",
        f"define {text} @identity({text} %value) {{",
        f"  ret {text} %value",
        "}",
        "",
        f"; Lane {lane} starts in byte {first}.",
        "; CHECK-LABEL: last_lane(",
        f"; CHECK: ld.param.{covering}",
        f"define void @last_lane({text} %value) {{",
        *([f"  %vector = extractvalue {text} %value, 0"] if isinstance(type_, Struct) else []),
        f"  %lane = extractelement {ir_type(vector)} %{'vector' if isinstance(type_, Struct) else 'value'}, i32 {lane}",
        f"  store volatile {element} %lane, ptr addrspace(1) @out",
        "  ret void",
        "}",
        "",
        "@out = external addrspace(1) global i64",
    ]
    return "\n".join(lines) + "\n"


def loads_lane(elements: range, first: int, last: int) -> bool:
    """Whether one of the elements of a load starts with a lane's first byte, or holds the whole lane."""
    return any(start == first or start <= first <= last < start + elements.step for start in elements)


def accesses(wanted: Callable[[range], bool], array: str, limit: int) -> str:
    """A FileCheck pattern for the `wanted` aligned accesses below `limit`, each given as its elements' offsets."""
    forms = []
    for count, size in product((1, 2, 4), (1, 2, 4, 8)):
        whole = count * size
        starts = [
            start for start in range(0, limit, whole) if whole <= 16 and wanted(range(start, start + whole, size))
        ]
        if starts:
            suffix = f"v{count}." * (count > 1) + f"[busf]{8 * size}"
            offsets = rf"(\+({'|'.join(map(str, starts))}))" + "?" * (0 in starts)
            forms.append(rf"{suffix}.*\[{array}{offsets}\]")
    return "{{" + "|".join(forms) + "}}"
