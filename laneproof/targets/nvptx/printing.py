"""The ways in which PTX can spell a global's bytes, from its name to the semicolon."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from laneproof.targets.nvptx.initializers import Image

_INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,30})|0x[0-9A-Fa-f]{1,32}")
_FLOAT_PREFIXES = {2: "0x", 4: "0f", 8: "0d"}


@dataclass(frozen=True)
class Relocation:
    size: int
    text: str | None
    """None if it is not modelled."""


@dataclass(frozen=True)
class GlobalData:
    image: Image
    addresses: Mapping[int, Relocation] = field(default_factory=dict)
    """By offset."""

    @classmethod
    def exactly(cls, data: bytes, addresses: Mapping[int, Relocation] | None = None) -> "GlobalData":
        return cls(Image(data, b"\xff" * len(data)), addresses or {})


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


def declaration(name: str, contents: GlobalData, style: Style = Style()) -> str:
    data, unit = contents.image.data, style.unit
    total = -(-len(data) // unit)
    filled = max([len(data.rstrip(b"\0")), *(start + address.size for start, address in contents.addresses.items())])
    count = min(total, max(-(-filled // unit), style.least or 0))
    head = f"{name}[{total}]" if style.listed and total else name
    if not count and (style.least is None or not style.listed):
        return f"{head};"
    elements = [_number_text(contents.image, index, style) for index in range(count)]
    for start, address in contents.addresses.items():
        for index in range(start // unit, (start + address.size - 1) // unit + 1):
            if not style.can_judge(start, address):
                elements[index] = _hint(index, style) or "?"
            else:
                elements[index] = f"0xFF{'00' * (index - start)}({address.text})" if unit == 1 else f"{address.text}"
    return f"{head} = {{{', '.join(elements)}}};" if style.listed else f"{head} = {elements[0]};"


def _number_text(image: Image, index: int, style: Style) -> str:
    span = slice(index * style.unit, (index + 1) * style.unit)
    value, care = int.from_bytes(image.data[span], "little"), int.from_bytes(image.care[span], "little")
    hint = _hint(index, style)
    if hint and (hinted := style.number(hint)) is not None and hinted & care == value:
        return hint
    if style.floating:
        return f"{_FLOAT_PREFIXES.get(style.unit)}{value:0{2 * style.unit}X}"
    top = care.bit_length()
    return str(value - (1 << top) if style.signed and top and value >> (top - 1) else value)


def _hint(index: int, style: Style) -> str:
    return style.hints[index] if index < len(style.hints) else ""
