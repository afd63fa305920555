"""How llc declares a global in PTX: its name, its linkage, and the ways to spell its bytes and addresses."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product

from laneproof.ir import values
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Global, Module, is_local
from laneproof.ir.pointers import constant_distance
from laneproof.ir.types import ArrayType, FloatType, PointerType, StructType, VectorType
from laneproof.ir.values import Attributes, Value
from laneproof.targets.backend import PrintedGlobal
from laneproof.targets.initializers import LARGEST_INITIALIZER, GlobalData, Image, Relocation, addresses_in, image_of
from laneproof.targets.nvptx.spaces import SPACE_NAMES, SPACES

_INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,30})|0x[0-9A-Fa-f]{1,32}")
_FLOAT_PREFIXES = {2: "0x", 4: "0f", 8: "0d"}
_ELEMENT_TYPES = ("b8", "u8", "b16", "u16", "b32", "u32", "f32", "b64", "u64", "f64")
_WEAK = frozenset({"weak", "weak_odr", "linkonce", "linkonce_odr", "available_externally"})


@dataclass(frozen=True)
class Style:
    """The choices that leave the bytes as they are. The defaults are llc's own for an aggregate."""

    unit: int = 1
    """The bytes in one element."""
    listed: bool = True
    """An array in braces, not a scalar."""
    floating: bool = False
    signed: bool = False
    least: int | None = None
    """How many elements to print even if they are zeros. With None, all zeros give no initializer."""
    unsized: bool = False
    """As for an array of no length that another file defines."""
    hints: tuple[str, ...] = ()
    """A CHECK line's own elements. Each that is right, whatever its don't-care bits hold, is spelled that way."""

    def number(self, text: str) -> int | None:
        """The bits that an element's text stands for."""
        if self.floating:
            found = re.fullmatch(rf"{_FLOAT_PREFIXES.get(self.unit)}([0-9A-Fa-f]{{{2 * self.unit}}})", text)
            return int(found[1], 16) if found else None
        span = 1 << 8 * self.unit
        return int(text, 0) % span if _INTEGER.fullmatch(text) and -span // 2 <= int(text, 0) < span else None

    def can_judge(self, offset: int, address: Relocation) -> bool:
        return address.text is not None and (self.unit == 1 or (address.size, offset % self.unit) == (self.unit, 0))

    def declaration(self, name: str, contents: GlobalData) -> str:
        data, unit = contents.image.data, self.unit
        total = -(-len(data) // unit)
        filled = max(
            [len(data.rstrip(b"\0")), *(start + address.size for start, address in contents.addresses.items())]
        )
        count = min(total, max(-(-filled // unit), self.least or 0))
        head = f"{name}[{total}]" if self.listed and total else name
        if self.unsized:
            return f"{name}[];"
        if not count and (self.least is None or not self.listed):
            return f"{head};"
        elements = [self._element(contents.image, index) for index in range(count)]
        for start, address in contents.addresses.items():
            for index in range(start // unit, (start + address.size - 1) // unit + 1):
                if not self.can_judge(start, address):
                    elements[index] = self._hint(index) or "?"
                else:
                    elements[index] = (
                        f"0xFF{'00' * (index - start)}({address.text})" if unit == 1 else f"{address.text}"
                    )
        return f"{head} = {{{', '.join(elements)}}};" if self.listed else f"{head} = {elements[0]};"

    def _element(self, image: Image, index: int) -> str:
        span = slice(index * self.unit, (index + 1) * self.unit)
        value, care = int.from_bytes(image.data[span], "little"), int.from_bytes(image.care[span], "little")
        hint = self._hint(index)
        if hint and (hinted := self.number(hint)) is not None and hinted & care == value:
            return hint
        if self.floating:
            return f"{_FLOAT_PREFIXES.get(self.unit)}{value:0{2 * self.unit}X}"
        top = care.bit_length()
        return str(value - (1 << top) if self.signed and top and value >> (top - 1) else value)

    def _hint(self, index: int) -> str:
        return self.hints[index] if index < len(self.hints) else ""


class PtxGlobal(PrintedGlobal):
    usual_style: Style

    def __init__(self, variable: Global, names: Mapping[str, str], layout: DataLayout) -> None:
        self.variable, self.layout, self.name = variable, layout, names[variable.name]
        self._is_defined = variable.definition.initializer is not None
        self.value = variable.definition.initializer or values.Undef(variable.definition.type)
        image = image_of(self.value, layout)
        addresses = {
            offset: Relocation(layout.store_size(found.type), spell_address(found, variable.module, names, layout))
            for offset, found in addresses_in(self.value, layout)
        }
        self.contents = GlobalData(image, addresses)
        self.usual_style = self._usual_style()

    def _usual_style(self) -> Style:
        type_, word = self.value.type, self.layout.pointer_bits() // 8
        if not isinstance(type_, ArrayType | StructType | VectorType) and self.size <= 8:
            floating = isinstance(type_, FloatType)
            return Style(self.layout.alloc_size(type_), listed=False, floating=floating, signed=not floating)
        if not self.contents.addresses:
            return Style(unsized=not (self.size or self._is_defined))
        in_words = not any(offset % word for offset in [*self.contents.addresses, self.size])
        return Style(word if in_words else 1, least=self.size)

    def _usual_type(self) -> str:
        style = self.usual_style
        if style.floating:
            return f"{'f' if style.unit > 2 else 'b'}{8 * style.unit}"
        return "b8" if style.listed and not self.contents.addresses else f"u{8 * style.unit}"

    def heads(self, element_type: str = "") -> Iterator[str]:
        definition = self.variable.definition
        space = SPACE_NAMES.get(definition.address_space, "global")
        layouts = self.layout, DataLayout(self.layout.text.replace("-i256:256", ""))  # releases differ past 128 bits
        aligns = dict.fromkeys(definition.align or each.alignment(definition.type, preferred=True) for each in layouts)
        attributes = ["", " .attribute(.managed)"] if '"managed"' in self.variable.module.text else [""]
        linkages = ptx_linkages(definition.attributes) if self._is_defined else ("extern",)
        types = [element_type] if element_type else [self._usual_type(), *_ELEMENT_TYPES]
        for linkage, attribute, align, type_ in product(linkages, attributes, aligns, types):
            yield f"{f'.{linkage} ' if linkage else ''}.{space}{attribute} .align {align} .{type_} "

    def styles(self, element_type: str, hints: tuple[str, ...]) -> Iterator[Style]:
        usual = replace(self.usual_style, hints=hints)
        forms = [usual]
        if element_type:
            letter, unit = element_type[0], (int(element_type[1:]) + 7) // 8
            floating = letter == "f" or (letter == "b" and usual.floating and unit == 2)
            fits = unit and self.size % unit == 0
            forms = [Style(unit, floating=floating, unsized=usual.unsized, hints=hints)] if fits else []
            if not usual.listed and unit in (self.size, usual.unit):
                forms.insert(0, replace(usual, unit=unit, floating=floating))
        lengths = [usual.least, None, len(hints), min(self.size, LARGEST_INITIALIZER)] if self._is_defined else [None]
        for form, least in product(forms, dict.fromkeys(lengths)):
            yield replace(form, least=least)
            if not form.listed:
                yield replace(form, least=least, signed=False)


class PtxDeclarations:
    head_word = r"visible|extern|weak|common|global|const|shared|local|align|attribute|managed|pred|[busf]?\d+"
    element_type = re.compile(r"(?<![\w$])([busf]\d{1,4}) ?$", re.ASCII)
    header = re.compile(r"\.?(?:version|target|address_size)\b|(?:// )?Generated by")
    typical_header = "// Generated by LLVM NVPTX Back-End\n.version 7.0\n.target sm_80\n.address_size 64\n"

    def names(self, module: Module) -> dict[str, str]:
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

    def is_printed(self, name: str) -> bool:
        return not name.startswith(("llvm.", "nvvm."))

    def may_move(self, variable: Global) -> bool:
        return variable.definition.address_space == SPACES["shared"]

    def printed(self, variable: Global, names: dict[str, str], layout: DataLayout) -> PrintedGlobal:
        return PtxGlobal(variable, names, layout)

    def byte_array(self, name: str, data: bytes) -> str:
        return f".b8 {Style().declaration(name, GlobalData.exactly(data))}"


def ptx_linkages(attributes: Attributes) -> tuple[str, ...]:
    """The directives that give a definition this linkage, the usual one first. An empty one keeps it to its file."""
    if "common" in attributes:
        return "common", "weak"
    if is_local(attributes):
        return ("",)
    return ("weak",) if attributes.keys() & _WEAK else ("visible",)


def spell_address(value: Value, module: Module, names: Mapping[str, str], layout: DataLayout) -> str | None:
    """As in `generic(table)+8`. None for anything but one symbol and a constant distance."""
    distance = 0
    casts: list[values.Instruction] = []
    while isinstance(value, values.Expression):
        step = _step(value.instruction, layout)
        if step is None:
            return None
        if value.instruction.op == "addrspacecast":
            casts.insert(0, value.instruction)
        distance, value = distance + step, value.instruction.operands[0]
    if not isinstance(value, values.Symbol) or value.name not in names:
        return None
    reached = value.type  # only a cast converts an address; `inttoptr` keeps its bits, whatever type it gives
    allowed = (PointerType(0), PointerType(SPACES["global"]) if reached == PointerType(0) else reached)
    for cast in casts:
        if cast.operands[0].type != reached or cast.type not in allowed:
            return None
        reached = cast.type
    is_variable = value.name in module.globals and module.globals[value.name].definition.kind in ("global", "constant")
    base = f"generic({names[value.name]})" if reached == PointerType(0) and is_variable else names[value.name]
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
