"""Writes a failing call as a lit test for IGC's vector compiler."""

from collections.abc import Iterable
from typing import NamedTuple

from laneproof import Lanes, Undefined
from models.regions.constants import UNRESOLVED, Bit, Lane, Mask
from models.regions.spec import Region

RUN = (
    "%opt_legacy_typed %use_old_pass_manager% -GenXSimplify -march=genx64 -mcpu=XeHPG"
    " -mtriple=spir64-unknown-unknown -S < %s | FileCheck %s"
)
KEPT = "call {{.*}} @llvm.genx."
UNRESOLVED_BIT = "ptrtoint (i8 addrspace(1)* @anywhere to i1)"


class Type(NamedTuple):
    bits: int
    lanes: int | None = None

    def __str__(self) -> str:
        return f"i{self.bits}" if self.lanes is None else f"<{self.lanes} x i{self.bits}>"

    @property
    def suffix(self) -> str:
        return f"i{self.bits}" if self.lanes is None else f"v{self.lanes}i{self.bits}"


class Operand(NamedTuple):
    type: Type
    value: str


class Call(NamedTuple):
    type: Type
    intrinsic: str
    operands: list[Operand]


def read(source: Lanes[Lane], region: Region, scalar: bool) -> Call:
    bits = 8 * region.element_bytes
    result, whole, (*strides, offset) = (
        Type(bits, None if scalar else region.lanes),
        constant(bits, source),
        shape(region),
    )
    name = f"rdregioni.{result.suffix}.{whole.type.suffix}.{offset.type.suffix}"
    return Call(result, name, [whole, *strides, offset, Operand(Type(32), "undef")])


def write(old: Lanes[Lane], new: Lanes[Lane], region: Region, mask: Mask, scalar: bool) -> Call:
    bits = 8 * region.element_bytes
    whole, part, enabled = constant(bits, old), constant(bits, new[0] if scalar else new), constant(1, mask)
    *strides, offset = shape(region)
    name = ".".join(["wrregioni", *(operand.type.suffix for operand in (whole, part, offset, enabled))])
    return Call(whole.type, name, [whole, part, *strides, offset, Operand(Type(32), "undef"), enabled])


def reduction(operation: str, bits: Lanes[Bit]) -> Call:
    operand = constant(1, bits)
    return Call(Type(1), f"{operation}.{operand.type.suffix}", [operand])


def test(name: str, call: Call, check: str) -> str:
    callee = f"{call.type} @llvm.genx.{call.intrinsic}"
    operands = ", ".join(f"{operand.type} {operand.value}" for operand in call.operands)
    lines = [
        f"; RUN: {RUN}",
        f"; {name}",
        "",
        *(["@anywhere = internal addrspace(1) global i8 0, align 1", ""] if UNRESOLVED_BIT in operands else []),
        f"declare {callee}({', '.join(str(operand.type) for operand in call.operands)})",
        "",
        "; CHECK-LABEL: @folded(",
        f"; CHECK-NEXT: {check}",
        f"define {call.type} @folded() {{",
        f"  %result = call {callee}({operands})",
        f"  ret {call.type} %result",
        "}",
    ]
    return "\n".join(lines) + "\n"


def returns(call: Call, wanted: Lanes[Lane]) -> str:
    """A CHECK pattern for the right result, in each way that LLVM may print it. An undef lane may be any but poison."""
    lanes = [
        {"undef": "(undef|-?[0-9]+)", "poison": "[-0-9a-z]+"}.get(lane, lane) for lane in values(call.type.bits, wanted)
    ]
    if call.type.lanes is None:
        forms = lanes
    else:
        forms = ["<" + ", ".join(f"i{call.type.bits} {lane}" for lane in lanes) + ">"]
        defined = {int(lane) for lane in wanted if not isinstance(lane, Undefined)}
        if len(defined) == 1:
            forms.append("zeroinitializer" if defined == {0} else rf"splat \(i{call.type.bits} {min(defined)}\)")
    if len(forms) == 1 and "[" not in forms[0]:
        return f"ret {call.type} {forms[0]}{{{{$}}}}"
    return f"ret {call.type} {{{{({'|'.join(forms)})$}}}}"


def is_unresolved(bit: Bit) -> bool:
    return not isinstance(bit, Undefined) and bit >= UNRESOLVED


def shape(region: Region) -> list[Operand]:
    return [
        *(constant(32, number) for number in (region.vstride, region.width, region.stride)),
        constant(16, region.offset),
    ]


def constant(bits: int, value: Lane | int | Lanes[Lane] | Lanes[int]) -> Operand:
    if isinstance(value, Lanes):
        return Operand(Type(bits, len(value)), f"<{', '.join(f'i{bits} {lane}' for lane in values(bits, value))}>")
    return Operand(Type(bits), values(bits, [value])[0])


def values(bits: int, lanes: Iterable[Lane | int]) -> list[str]:
    return [
        lane.value if isinstance(lane, Undefined) else UNRESOLVED_BIT if bits == 1 and lane >= UNRESOLVED else str(lane)
        for lane in lanes
    ]
