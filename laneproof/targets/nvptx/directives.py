"""Holds what PTX declares about a function or a variable, outside its code and its bytes, against the IR."""

import re
from collections.abc import Iterator

from laneproof.ir.module import Function, Global
from laneproof.ir.tokens import names_in, plain_name
from laneproof.ir.types import PointerType
from laneproof.ir.values import Attributes
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx.hardware import SPACES
from laneproof.targets.nvptx.llc_flags import LlcFlags, ptx_linkages
from laneproof.targets.nvptx.reader import Assembly, PtxFunction
from laneproof.targets.nvptx.syntax import PtxVariable

Mismatch = tuple[str, str]
"""The kind of fault, and what the PTX does."""

_LAUNCH_LIMITS = {
    "maxntid": "maxntid",
    "reqntid": "reqntid",
    "reqnctapercluster": "cluster_dim",
    "maxclusterrank": "maxclusterrank",
}
"""The directives that make some launches fail, each with NVVM's name for it."""
_TUNING = frozenset({"minnctapersm", "maxnreg"})
_TARGET_MODES = frozenset({"debug", "texmode_independent", "texmode_unified"})


def header_mismatches(assembly: Assembly, target: LlcFlags) -> Iterator[Mismatch]:
    if modes := set(assembly.targets[1:]) - _TARGET_MODES:
        raise Unsupported(f"the PTX's `.target {min(modes)}` is not modelled")
    if assembly.address_bits != target.pointer_bits:
        yield "syntax", f"has {assembly.address_bits}-bit addresses, but is for {target.architecture}"
    if target.cpu and assembly.targets and assembly.targets[0] != target.cpu:
        yield "syntax", f"is for {assembly.targets[0]}, and not {target.cpu}"


def variable_mismatches(variable: Global, printed: PtxVariable) -> Iterator[Mismatch]:
    yield from _linkage(variable.definition.attributes, printed.linkage)
    if printed.is_managed != bool(annotations(variable).get("managed")):
        yield "linkage", f"{'makes' if printed.is_managed else 'does not make'} it managed memory"


def function_mismatches(function: Function, ptx: PtxFunction, target: LlcFlags) -> Iterator[Mismatch]:
    signature, stated = function.signature, annotations(function)
    is_kernel = (
        "ptx_kernel" in signature.attributes or signature.attributes.get("cc") == 71 or bool(stated.get("kernel"))
    )
    if is_kernel != ptx.is_kernel:
        yield "linkage", "does not declare the kernel as an .entry" if is_kernel else "declares a function as an .entry"
    if not target.is_opencl:  # whose driver links nothing, so that its functions have no linkage
        yield from _linkage(signature.attributes, ptx.linkage)
    for parameter, variable in zip(signature.parameters, ptx.parameters, strict=True):
        space = parameter.type.address_space if isinstance(parameter.type, PointerType) else None
        if variable.pointee_space and SPACES[variable.pointee_space] != space:
            yield (
                "space",
                f"declares that {variable.name} points to .{variable.pointee_space}, which the IR does not say",
            )
    for name, numbers in ptx.directives.items():
        if name in _LAUNCH_LIMITS:
            if _padded(numbers) != _padded(_dimensions(function, stated, _LAUNCH_LIMITS[name])):
                yield "linkage", f"has .{name} {', '.join(map(str, numbers))}, which the IR does not say"
        elif name == "explicitcluster":
            if not _dimensions(function, stated, "cluster_dim"):
                yield "linkage", "has .explicitcluster, which the IR does not say"
        elif name not in (*_TUNING, "noreturn"):
            raise Unsupported(f"the PTX directive .{name} is not modelled")
    yield from _noreturn_mismatches(function, ptx)


def import_mismatches(item: Function | Global, assembly: Assembly, name: str, target: LlcFlags) -> Iterator[Mismatch]:
    """For what a function uses. One that the file defines has a result of its own."""
    if isinstance(item, Function):
        ptx = assembly.function(name)
        allowed = ("extern", "weak") if "extern_weak" in item.signature.attributes else ("extern",)
        if not (item.is_defined or target.is_opencl or ptx.linkage in allowed):
            yield "linkage", f"does not declare {name} .extern"
        yield from _noreturn_mismatches(item, ptx)
    elif item.definition.initializer is None:
        printed = assembly.variable(name)
        if printed.linkage != "extern":
            yield "linkage", f"does not declare {name} .extern"
        if SPACES[printed.space] != (item.definition.address_space or SPACES["global"]):
            yield "space", f"declares {name} in .{printed.space}"


def _noreturn_mismatches(function: Function, ptx: PtxFunction) -> Iterator[Mismatch]:
    if "noreturn" in ptx.directives and "noreturn" not in function.signature.function_attributes:
        yield "linkage", f"declares {ptx.name} .noreturn, which the IR does not say"


def annotations(item: Function | Global) -> dict[str, int]:
    """What !nvvm.annotations says of it, which is how older IR marks kernels and their launch bounds."""
    found = {}
    for reference in item.module.node("!nvvm.annotations").items:
        subject, *pairs = item.module.node(reference).items or [""]
        if item.name in names_in(subject):
            for key, value in zip(pairs[::2], pairs[1::2], strict=False):
                if number := re.fullmatch(r"i\d+\s+(\d{1,10})", value):
                    found[plain_name(key.removeprefix("!"))] = int(number[1])
    return found


def _linkage(attributes: Attributes, printed: str) -> Iterator[Mismatch]:
    if printed not in (allowed := ptx_linkages(attributes)):
        got, wanted = (f".{each}" if each else "private to its file" for each in (printed, allowed[0]))
        yield "linkage", f"declares it {got}, and not {wanted}"


def _dimensions(function: Function, stated: dict[str, int], name: str) -> list[int]:
    if text := function.signature.function_attributes.get(f"nvvm.{name}"):
        return [int(number, 0) for number in re.findall(r"0x[0-9a-fA-F]+|[1-9]\d*|0", str(text))]
    if name == "maxclusterrank":
        return [stated[key] for key in (name, "cluster_max_blocks") if key in stated][:1]
    keys = [f"{name}{'_' if '_' in name else ''}{axis}" for axis in "xyz"]
    return [stated.get(key, 1) for key in keys] if stated.keys() & keys else []


def _padded(numbers: list[int]) -> list[int]:
    return numbers and [*numbers, 1, 1][:3]
