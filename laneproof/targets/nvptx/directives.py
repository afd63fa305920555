"""Holds all that PTX declares about a function or a variable, but for its code, against the IR."""

import re
from collections.abc import Iterator, Mapping
from typing import Protocol

from laneproof.ir import values
from laneproof.ir.excerpts import tidy
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Function, Global, is_local
from laneproof.ir.tokens import names_in, plain_name
from laneproof.ir.types import VOID, FloatType, IntType, PointerType, Type, spell_name
from laneproof.ir.values import Attributes
from laneproof.support.errors import Unsupported
from laneproof.targets.initializers import ByteComparison, Image, addresses_in, wanted_image
from laneproof.targets.llc_flags import LlcFlags
from laneproof.targets.nvptx.declarations import ptx_linkages, spell_address
from laneproof.targets.nvptx.hardware import pointer_bits
from laneproof.targets.nvptx.reader import PtxFile, PtxFunction
from laneproof.targets.nvptx.spaces import SPACES
from laneproof.targets.nvptx.syntax import Immediate, PtxVariable

Mismatch = tuple[str, str]
"""The kind of fault, and what the PTX does."""

MAX_PARAMETER_ALIGN = 128
_LAUNCH_LIMITS = {
    "maxntid": "maxntid",
    "reqntid": "reqntid",
    "reqnctapercluster": "cluster_dim",
    "maxclusterrank": "maxclusterrank",
}
"""The directives that make some launches fail, each with NVVM's name for it."""
_TUNING = frozenset({"minnctapersm", "maxnreg"})
_TARGET_MODES = frozenset({"debug", "texmode_independent", "texmode_unified"})


def header_mismatches(assembly: PtxFile, target: LlcFlags) -> Iterator[Mismatch]:
    if modes := set(assembly.targets[1:]) - _TARGET_MODES:
        raise Unsupported(f"the PTX's `.target {min(modes)}` is not modelled")
    if assembly.address_bits != pointer_bits(target.architecture):
        yield "syntax", f"has {assembly.address_bits}-bit addresses, but is for {target.architecture}"
    if target.cpu and assembly.targets and assembly.targets[0] != target.cpu:
        yield "syntax", f"is for {assembly.targets[0]}, and not {target.cpu}"


def compare_global(
    variable: Global, assembly: PtxFile, names: Mapping[str, str], layout: DataLayout, target: LlcFlags
) -> ByteComparison:
    definition = variable.definition
    wanted, printed = wanted_image(variable, layout), assembly.variable(names.get(variable.name, variable.name))
    if printed.linkage == "extern":
        raise Unsupported("the PTX only declares it")
    if printed.space not in ("global", "const") and any(wanted.care) and not any(wanted.data):
        raise Unsupported(f".{printed.space} memory takes no initializer, and LLVM reads one of zeros as none")
    mismatches = [*header_mismatches(assembly, target), *_variable_mismatches(variable, printed)]
    faults = [(kind, f"the PTX {message}") for kind, message in mismatches]
    if printed.size < len(wanted.data) or len(printed.values) > (1 if printed.count is None else printed.count):
        faults.append(("size", f"the PTX declares {printed.size} bytes, too few for the initializer"))
    if printed.align < (align := definition.align or layout.alignment(definition.type)):
        faults.append(("alignment", f"the PTX aligns it to {printed.align} bytes, not {align}"))
    if SPACES[printed.space] != (definition.address_space or SPACES["global"]):
        faults.append(("space", f"the PTX puts it in .{printed.space}"))
    unit = printed.type.bits // 8
    addresses: dict[int, str] = {}
    for start, value in addresses_in(definition.initializer or values.Zero(definition.type), layout):
        text, size = spell_address(value, variable.module, names, layout), layout.store_size(value.type)
        if size < unit and start % unit == 0 and any(wanted.care[start + size : start + unit]):
            entry = printed.values[start // unit : start // unit + 1]
            if entry and isinstance(entry[0], str):
                faults.append(("value", f"the address at byte {start} takes {unit} bytes, and covers the next field"))
                return ByteComparison(wanted, _image_of(printed), faults)
        if text is None or (unit != 1 and (unit != size or start % unit)):
            raise Unsupported(f"the address {str(value)[:80]} is not modelled")
        addresses |= {start: text} if unit != 1 else {start + n: f"0xFF{'00' * n}({text})" for n in range(size)}
    spelled = {n * unit: entry for n, entry in enumerate(printed.values) if isinstance(entry, str)}
    if spelled.keys() != addresses.keys():
        faults.append(("value", f"an address is wrongly placed at byte {min(spelled.keys() ^ addresses.keys())}"))
    elif spelled != addresses:
        raise Unsupported(f"cannot tell whether the PTX's addresses {sorted(spelled.values())[:3]} are the IR's")
    return ByteComparison(wanted, _image_of(printed), faults)


def _image_of(printed: PtxVariable) -> Image:
    """Whatever the list leaves out is zero, but only where the space can be initialised at all."""
    bits = printed.type.bits
    widths = (0, bits, 64) if bits == 16 else (0, bits)  # of a double in a .b16, ptxas keeps the low bits
    if bits < 8 or any(isinstance(entry, Immediate) and entry.float_bits not in widths for entry in printed.values):
        raise Unsupported(f"the PTX initializes a .{printed.type} with a literal of another type")
    numbers = [entry.value % (1 << bits) if isinstance(entry, Immediate) else 0 for entry in printed.values]
    data = b"".join(number.to_bytes(bits // 8, "little") for number in numbers)[: printed.size]
    care = b"\xff" if printed.space in ("global", "const") else b"\0"
    return Image(data.ljust(printed.size, b"\0"), care * printed.size)


def _variable_mismatches(variable: Global, printed: PtxVariable) -> Iterator[Mismatch]:
    yield from _linkage(variable.definition.attributes, printed.linkage)
    if printed.is_managed != bool(_annotations(variable).get("managed")):
        yield "linkage", f"{'makes' if printed.is_managed else 'does not make'} it managed memory"


def is_kernel(function: Function) -> bool:
    attributes = function.signature.attributes
    return "ptx_kernel" in attributes or attributes.get("cc") == 71 or bool(_annotations(function).get("kernel"))


def function_mismatches(function: Function, ptx: PtxFunction, target: LlcFlags) -> Iterator[Mismatch]:
    signature, stated = function.signature, _annotations(function)
    if is_kernel(function) != ptx.is_kernel:
        yield (
            "linkage",
            "declares a function as an .entry" if ptx.is_kernel else "does not declare the kernel as an .entry",
        )
    if not _is_opencl(target):  # whose driver links nothing, so that its functions have no linkage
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


class Declared(Protocol):
    """A `.param` variable."""

    @property
    def name(self) -> str: ...
    @property
    def size(self) -> int: ...
    @property
    def align(self) -> int: ...


def may_raise_alignment(function: Function) -> bool:
    """Of its parameters: metadata asks for that, or no call through a pointer counts on the ABI's."""
    if any(key == "align" for key, _ in _annotated(function)):
        return True
    return is_local(function.signature.attributes) and (is_kernel(function) or not _is_address_taken(function))


def _is_address_taken(function: Function) -> bool:
    module = function.module
    users = [
        each for name, each in [*module.globals.items(), *module.functions.items()] if not name.startswith("llvm.")
    ]
    mention = re.compile(rf"@{re.escape(spell_name(function.name))}(?![\w.$-]|\s*\()")
    return any(mention.search(tidy(each.text)) for each in users if function.name in each.text)


def alias_doubts(function: Function, assembly: PtxFile, names: Mapping[str, str]) -> Iterator[str]:
    """An alias has no result of its own, so it counts against the function that it names."""
    variables = function.module.globals
    for alias in [name for name in variables if names.get(name) in assembly.aliases]:
        name, seen = alias, set()
        while name in variables and name not in seen:
            seen.add(name)
            target = variables[name].definition.initializer
            name = target.name if isinstance(target, values.Symbol) else ""
        if name == function.name and (printed := assembly.aliases[names[alias]]) != names.get(name):
            yield f"the PTX makes {names[alias]} an alias of {printed}, and the IR of this function"


def layout_doubts(function: Function, ptx: PtxFunction, layout: DataLayout) -> Iterator[str]:
    """A caller in another file, or the host, lays the parameters out by the ABI and not by the declaration."""
    signature = function.signature
    if may_raise_alignment(function):
        return
    for parameter, variable in zip(signature.parameters, ptx.parameters, strict=False):
        yield from passing_doubts(parameter.type, parameter.attributes, variable, layout, by_host=ptx.is_kernel)
    if ptx.result and signature.result != VOID:
        yield from passing_doubts(signature.result, signature.attributes, ptx.result, layout)


def passing_doubts(
    type_: Type, attributes: Attributes, variable: Declared, layout: DataLayout, *, by_host: bool = False
) -> Iterator[str]:
    type_, stated = attributes.get("byval", type_), attributes.get("align", 1) if "byval" in attributes else 0
    natural, size = min(layout.alignment(type_), MAX_PARAMETER_ALIGN), layout.alloc_size(type_)
    is_register = not (by_host or stated) and isinstance(type_, IntType | FloatType | PointerType) and size <= 8
    # Releases differ on a byval argument that states less than its type's alignment, or less than 4.
    aligns = {max(natural, stated), stated, attributes.get("alignstack"), stated and max(natural, stated, 4)}
    if not is_register and variable.align not in aligns:
        yield f"the PTX aligns {variable.name} to {variable.align}, and the ABI to {max(natural, stated)}"
    if by_host and variable.size != size:
        yield f"the PTX declares {variable.size} bytes for {variable.name}, and the ABI {size}"
    if is_register and isinstance(type_, IntType) and variable.size != max(size, 4):
        yield f"the PTX declares {variable.size} bytes for {variable.name}, and the ABI {max(size, 4)}"


def cluster_size(function: Function) -> list[int]:
    """Empty unless every launch of the kernel has clusters of this size."""
    sizes = _dimensions(function, _annotations(function), "cluster_dim") if is_kernel(function) else []
    return sizes if all(sizes) else []


def is_read_only(kernel: Function, number: int) -> bool:
    """Whether the IR promises that nothing writes this `byval` parameter, so that it needs no copy."""
    if kernel.signature.parameters[number].attributes.keys() & {"nvvm.grid_constant", "readonly", "readnone"}:
        return True
    listed = [value for key, value in _annotated(kernel) if key == "grid_constant"]
    return any(f"i32 {number + 1}" in kernel.module.node(value).items for value in listed)


def import_mismatches(item: Function | Global, assembly: PtxFile, name: str, target: LlcFlags) -> Iterator[Mismatch]:
    """For what a function uses. One that the file defines has a result of its own."""
    if isinstance(item, Function):
        ptx = assembly.function(name)
        allowed = ("extern", "weak") if "extern_weak" in item.signature.attributes else ("extern",)
        if not (item.is_defined or _is_opencl(target) or ptx.linkage in allowed):
            yield "linkage", f"does not declare {name} .extern"
        yield from _noreturn_mismatches(item, ptx)
    elif item.definition.initializer is None:
        printed = assembly.variable(name)
        if printed.linkage != "extern":
            yield "linkage", f"does not declare {name} .extern"
        if SPACES[printed.space] != (item.definition.address_space or SPACES["global"]):
            yield "space", f"declares {name} in .{printed.space}"


def _is_opencl(target: LlcFlags) -> bool:
    return "nvcl" in target.triple.split("-")


def _noreturn_mismatches(function: Function, ptx: PtxFunction) -> Iterator[Mismatch]:
    if "noreturn" in ptx.directives and "noreturn" not in function.signature.function_attributes:
        yield "linkage", f"declares {ptx.name} .noreturn, which the IR does not say"


def _annotated(item: Function | Global) -> Iterator[tuple[str, str]]:
    """What !nvvm.annotations says of it, which is how older IR marks kernels and their launch bounds."""
    for reference in item.module.node("!nvvm.annotations").items:
        subject, *pairs = item.module.node(reference).items or [""]
        if item.name in names_in(subject):
            yield from zip([plain_name(key.removeprefix("!")) for key in pairs[::2]], pairs[1::2], strict=False)


def _annotations(item: Function | Global) -> dict[str, int]:
    """Those that are numbers."""
    numbers = [(key, re.fullmatch(r"i\d+\s+(\d{1,10})", value)) for key, value in _annotated(item)]
    return {key: int(number[1]) for key, number in numbers if number}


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
