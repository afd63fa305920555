"""One global against its CHECK lines. They are right if they match some spelling of the right bytes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from laneproof.commands.review.mentions import Mention
from laneproof.commands.review.patterns import BLOCK, Pattern, Variables
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Global
from laneproof.ir.types import ArrayType, FloatType, StructType, VectorType
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx.addresses import addresses_in, spell_address
from laneproof.targets.nvptx.initializers import LARGEST_INITIALIZER, Image, wanted_image
from laneproof.targets.nvptx.llc_flags import ptx_linkages
from laneproof.targets.nvptx.printing import GlobalData, Relocation, Style, declaration

_MAX_BYTES_TRIED_SINGLY = 128
_SPACES = {"shared": 3, "const": 4, "local": 5}
_ELEMENT_TYPES = ("b8", "u8", "b16", "u16", "b32", "u32", "f32", "b64", "u64", "f64")
_NAME_FOLLOWS = "\1"
_SPACING = re.compile(r" (?=[][{},;=])|(?<=[][{},;=]) ")


class ReviewedGlobal:
    """A global, as one run of llc sees it."""

    def __init__(self, variable: Global, names: dict[str, str], layout: DataLayout) -> None:
        self.variable, self.layout, self.name = variable, layout, names[variable.name]
        image, value = wanted_image(variable, layout), variable.definition.initializer
        assert value is not None
        self.value = value
        addresses = {
            offset: Relocation(layout.store_size(found.type), spell_address(found, variable.module, names, layout))
            for offset, found in addresses_in(value, layout)
        }
        self.contents = GlobalData(image, addresses)
        self.size = len(image.data)

    @cached_property
    def usual_style(self) -> Style:
        """The one that llc prints."""
        type_, word = self.value.type, self.layout.pointer_bits() // 8
        if not isinstance(type_, ArrayType | StructType | VectorType) and self.size <= 8:
            floating = isinstance(type_, FloatType)
            return Style(self.layout.alloc_size(type_), listed=False, floating=floating, signed=not floating)
        if not self.contents.addresses:
            return Style()
        in_words = not any(offset % word for offset in [*self.contents.addresses, self.size])
        return Style(word if in_words else 1, least=self.size)

    @cached_property
    def heads(self) -> list[str]:
        """All that may stand before its name, up to the element type. Releases differ past 128 bits."""
        definition = self.variable.definition
        space = next((name for name, number in _SPACES.items() if number == definition.address_space), "global")
        layouts = self.layout, DataLayout(self.layout.text.replace("-i256:256", ""))
        aligns = dict.fromkeys(definition.align or each.alignment(definition.type, preferred=True) for each in layouts)
        managed = [" .attribute(.managed)"] if '"managed"' in self.variable.module.text else []
        return [
            f"{f'.{linkage} ' if linkage else ''}.{space}{attribute} .align {align} "
            for linkage, attribute, align in product(ptx_linkages(definition.attributes), ["", *managed], aligns)
        ]

    @cached_property
    def usual_line(self) -> str:
        style = self.usual_style
        letter = "f" if style.floating and style.unit > 2 else "b" if style.floating or style == Style() else "u"
        return f"{self.heads[0]}.{letter}{8 * style.unit} {declaration(self.name, self.contents, style)}"

    def before_head(self, mention: Mention, variables: Variables) -> str | None:
        """What precedes the line's own first words in a right declaration. None if those words match none."""
        stated = ["".join(map(str, mention.element_type))] if mention.element_type else []
        usual = self.usual_line[len(self.heads[0]) + 1 :].partition(" ")[0]
        pattern = replace(mention.head, outline=mention.head.outline + _NAME_FOLLOWS)
        for head, type_ in product(self.heads, [*stated, usual, *_ELEMENT_TYPES]):
            text = f"{head}.{type_} {_NAME_FOLLOWS}"
            found = pattern.find(text, 0, dict(variables))
            is_open = not mention.head.outline and mention.patterns[0].outline.startswith(BLOCK)
            if found is not None and (found.start == 0 or is_open or not mention.directive.pattern.ends_line):
                return text[: found.start]
        return None

    def styles(self, mention: Mention) -> Iterator[Style]:
        hints = hints_of(mention)
        usual = replace(self.usual_style, hints=hints)
        forms = [usual]
        if mention.element_type:
            letter, bits = mention.element_type
            unit = (bits + 7) // 8
            floating = letter == "f" or (letter == "b" and usual.floating and unit == 2)
            forms = [Style(unit, floating=floating, hints=hints)] if unit and self.size % unit == 0 else []
            if not usual.listed and unit in (self.size, usual.unit):
                forms.insert(0, replace(usual, unit=unit, floating=floating))
        lengths = dict.fromkeys([usual.least, None, len(hints), min(self.size, LARGEST_INITIALIZER)])
        for form, least in product(forms, lengths):
            yield replace(form, least=least)
            if not form.listed:
                yield replace(form, least=least, signed=False)


@dataclass(frozen=True)
class Check:
    """A mention, and the style of spelling in which it is held against a global's bytes."""

    subject: ReviewedGlobal
    mention: Mention
    style: Style
    variables: Variables
    """As they stood before it."""
    any_spacing: bool

    def accepts(self, contents: GlobalData, variables: Variables | None = None) -> bool:
        """Whether FileCheck would pass on these contents."""
        text, position = declaration(self.subject.name, contents, self.style) + "\n", 0
        variables = dict(self.variables) if variables is None else variables
        text = _SPACING.sub("", text) if self.any_spacing else text
        for index, pattern in enumerate(self.mention.patterns):
            found = (_unspaced(pattern) if self.any_spacing else pattern).find(text, position, variables)
            if found is None or self._is_banned(index, text[position : found.start], variables):
                return False
            position = found.stop
        last, following, rest = len(self.mention.patterns), self.mention.following, text[position:]
        if following and self.mention.banned.get(last):
            found = (_unspaced(following) if self.any_spacing else following).find(rest, 0, dict(variables))
            rest = rest if found is None else rest[: found.start]
        return not self._is_banned(last, rest, variables)

    def _is_banned(self, index: int, skipped: str, variables: Variables) -> bool:
        """A ban that uses a variable whose value is not known is left out, since that would match anything."""
        bans = [
            ban for ban in self.mention.banned.get(index, ()) if all(variables.get(n, "") is not None for n in ban.uses)
        ]
        return any(
            (_unspaced(ban) if self.any_spacing else ban).find(skipped, 0, dict(variables)) is not None for ban in bans
        )

    def checks_anything(self) -> bool:
        return self._notices(range(min(self.subject.size, LARGEST_INITIALIZER))) or not self.subject.size

    def unchecked_bytes(self) -> list[int] | None:
        """The specified bytes that could change without the line failing. None if there are too many to try."""
        if len(self.mention.patterns) == 1 and re.fullmatch(f"[^{BLOCK}]*[;}}]", self.mention.patterns[0].outline):
            return []
        if self.subject.size > _MAX_BYTES_TRIED_SINGLY:
            return None
        care = self.subject.contents.image.care
        return [offset for offset in range(len(care)) if care[offset] and not self._notices(range(offset, offset + 1))]

    def _notices(self, offsets: range) -> bool:
        """Whether the line fails once these bytes are wrong, in all their bits or in just the lowest."""
        right = self.subject.contents
        addresses = {
            start: Relocation(address.size, "?") if len(offsets) == self.subject.size else address
            for start, address in right.addresses.items()
        }
        specified = any(right.image.care)
        for lowest in (False, True):
            data = bytearray(right.image.data)
            for offset in offsets:
                care = right.image.care[offset] if specified else 255
                data[offset] ^= care & -care if lowest else care
            wrong = Image(bytes(data), right.image.care if specified else b"\xff" * len(data))
            if not self.accepts(GlobalData(wrong, addresses)):
                return True
        return False


def match(subject: ReviewedGlobal, mention: Mention, variables: Variables) -> Check | None:
    """None if no spelling of the right bytes matches. On a match, `variables` gains what the lines define."""
    before = mention.used(variables)
    for any_spacing, style in product((False, True), subject.styles(mention)):
        check, after = Check(subject, mention, style, before, any_spacing), dict(before)
        if check.accepts(subject.contents, after):
            variables.update(after)
            return check
    if not subject.size:
        raise Unsupported("it has no bytes, and releases differ in how they declare such a global")
    if subject.size == 2 and any(hint.startswith("0d") for hint in hints_of(mention)):
        raise Unsupported("a double's literal as the initializer of 16 bits is not modelled")
    return None


def hints_of(mention: Mention) -> tuple[str, ...]:
    """The elements that the lines spell out, as far as they can be told apart."""
    text = " ".join(pattern.outline for pattern in mention.patterns)
    start = re.search(rf"= ?[{{]?|[{{]|(?<={BLOCK}) ?(?=\d+ ?[,}}])", text)
    return tuple(re.findall(r"[^ ,{};]+", text[start.end() :])) if start else ()


def _unspaced(pattern: Pattern) -> Pattern:
    return replace(pattern, outline=_SPACING.sub("", pattern.outline))
