"""Compares the bytes of a global with those that its initializer must have."""

from collections.abc import Mapping
from typing import NamedTuple

from laneproof.ir import values
from laneproof.ir.layout import DataLayout
from laneproof.ir.linkage import refuse_changed_symbol
from laneproof.ir.module import Global, is_local
from laneproof.smt import terms as t
from laneproof.support.errors import Unsupported
from laneproof.support.results import Grid
from laneproof.targets.nvptx.addresses import addresses_in, spell_address
from laneproof.targets.nvptx.directives import header_mismatches, variable_mismatches
from laneproof.targets.nvptx.hardware import SPACES
from laneproof.targets.nvptx.initializers import Image, wanted_image
from laneproof.targets.nvptx.llc_flags import LlcFlags
from laneproof.targets.nvptx.reader import Assembly
from laneproof.targets.nvptx.syntax import Immediate, PtxVariable
from laneproof.verify.problem import Obligation, Problem

_SHOWN = 16


class Bytes(NamedTuple):
    wanted: Image
    got: Image
    faults: list[tuple[str, str]]
    """What is wrong besides the bytes: the kind, and a message."""

    def wrong(self) -> list[int]:
        wanted, got = self.wanted, self.got
        if (wanted.data, wanted.care) == (got.data, got.care):
            return []
        columns = zip(wanted.data, wanted.care, got.data, got.care, strict=False)
        return [n for n, (a, care, b, given) in enumerate(columns) if (a ^ b | ~given) & care]

    def problem(self) -> Problem:
        failures = [*self.faults, *[("value", f"byte {offset} is wrong") for offset in self.wrong()[:1]]]
        specified = bool(self.wanted.care.strip(b"\0") or self.wanted.pointers)
        return Problem([Obligation(t.TRUE, message, detail=kind) for kind, message in failures], t.boolean(specified))

    def diagrams(self) -> list[Grid]:
        if not (wrong := self.wrong()):
            return []
        first = wrong[0] - wrong[0] % _SHOWN
        shown = range(first, min(first + _SHOWN, len(self.wanted.data), len(self.got.data)))
        rows = [
            [name, *[image.data[n] if image.care[n] else "any" for n in shown]]
            for name, image in (("wanted", self.wanted), ("got", self.got))
        ]
        return [Grid(["byte", *map(str, shown)], rows, wrong={(1, n - first + 1) for n in wrong if n in shown})]


def bytes_against_ptx(
    variable: Global, assembly: Assembly, names: Mapping[str, str], layout: DataLayout, target: LlcFlags
) -> Bytes:
    definition = variable.definition
    wanted, printed = wanted_image(variable, layout), assembly.variable(names.get(variable.name, variable.name))
    if printed.linkage == "extern":
        raise Unsupported("the PTX only declares it")
    if printed.space not in ("global", "const") and any(wanted.care) and not any(wanted.data):
        raise Unsupported(f".{printed.space} memory takes no initializer, and LLVM reads one of zeros as none")
    mismatches = [*header_mismatches(assembly, target), *variable_mismatches(variable, printed)]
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
        text, size = spell_address(value, variable.module, dict(names), layout), layout.store_size(value.type)
        if text is None or (unit != 1 and (unit != size or start % unit)):
            raise Unsupported(f"the address {str(value)[:80]} is not modelled")
        addresses |= {start: text} if unit != 1 else {start + n: f"0xFF{'00' * n}({text})" for n in range(size)}
    spelled = {n * unit: entry for n, entry in enumerate(printed.values) if isinstance(entry, str)}
    if spelled.keys() != addresses.keys():
        faults.append(("value", f"an address is wrongly placed at byte {min(spelled.keys() ^ addresses.keys())}"))
    elif spelled != addresses:
        raise Unsupported(f"cannot tell whether the PTX's addresses {sorted(spelled.values())[:3]} are the IR's")
    return Bytes(wanted, _image_of(printed), faults)


def _image_of(printed: PtxVariable) -> Image:
    """Whatever the list leaves out is zero, but only where the space can be initialised at all."""
    bits = printed.type.bits
    if bits < 8 or any(isinstance(entry, Immediate) and entry.float_bits not in (0, bits) for entry in printed.values):
        raise Unsupported(f"the PTX initializes a .{printed.type} with a literal of another type")
    numbers = [entry.value % (1 << bits) if isinstance(entry, Immediate) else 0 for entry in printed.values]
    data = b"".join(number.to_bytes(bits // 8, "little") for number in numbers)[: printed.size]
    care = b"\xff" if printed.space in ("global", "const") else b"\0"
    return Image(data.ljust(printed.size, b"\0"), care * printed.size)


def bytes_against_ir(before: Global, after: Global) -> Bytes:
    layout, old, new = after.module.layout, before.definition, after.definition
    if layout.big_endian:
        raise Unsupported("a global of a big-endian target is not modelled")
    if old.type != new.type and is_local(old.attributes):
        raise Unsupported("its type has changed, as an internal global's may if all its uses do")
    refuse_changed_symbol(before, after)
    wanted, got = wanted_image(before, layout), wanted_image(after, layout)
    if str(old.initializer) != str(new.initializer):
        if wanted.pointers or got.pointers:
            raise Unsupported("an initializer that holds addresses has changed")
        if "undef" in str(old.initializer) and "poison" in str(new.initializer):
            raise Unsupported("poison in the new initializer may stand where the old one has undef")
    faults = [("size", "the new IR gives it fewer bytes")] if len(got.data) < len(wanted.data) else []
    had, has = (each.align or layout.alignment(each.type) for each in (old, new))
    if has < had:
        faults.append(("alignment", f"the new IR aligns it to {has} bytes, not {had}"))
    if (old.kind, new.kind) == ("global", "constant") and not is_local(old.attributes):
        faults.append(("value", "the new IR makes it constant, but other files may write to it"))
    return Bytes(wanted, got, faults)
