"""One global against its CHECK lines. They are right if they match some spelling of the right bytes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from laneproof.commands.review.mentions import Mention
from laneproof.commands.review.patterns import BLOCK, Pattern, Variables
from laneproof.support.errors import Unsupported
from laneproof.targets.backend import PrintedGlobal, Spelling
from laneproof.targets.initializers import LARGEST_INITIALIZER, GlobalData, Image, Relocation

_MAX_BYTES_TRIED_SINGLY = 128
_NAME_FOLLOWS = "\1"
_SPACING = re.compile(r" (?=[][{},;=])|(?<=[][{},;=]) ")


@dataclass(frozen=True)
class Check:
    """A mention, and the style of spelling in which it is held against a global's bytes."""

    subject: PrintedGlobal
    mention: Mention
    style: Spelling
    variables: Variables
    """As they stood before it."""
    any_spacing: bool

    def accepts(self, contents: GlobalData, variables: Variables | None = None) -> bool:
        """Whether FileCheck would pass on these contents."""
        text, position = self.subject.declaration(self.style, contents) + "\n", 0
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
        return (
            not all(self._passes_changed(range(min(self.subject.size, LARGEST_INITIALIZER)))) or not self.subject.size
        )

    def unchecked_bytes(self) -> list[int] | None:
        """The specified bytes that could change without the line failing. None if there are too many to try."""
        if len(self.mention.patterns) == 1 and re.fullmatch(f"[^{BLOCK}]*[;}}]", self.mention.patterns[0].outline):
            return []
        if self.subject.size > _MAX_BYTES_TRIED_SINGLY:
            return None
        care = self.subject.contents.image.care
        return [
            offset
            for offset in range(len(care))
            if care[offset] and any(self._passes_changed(range(offset, offset + 1)))
        ]

    def _passes_changed(self, offsets: range) -> Iterator[bool]:
        """Whether the line still passes with these bytes wrong: in all their bits, and then in just the lowest."""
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
            yield self.accepts(GlobalData(wrong, addresses))


def match(subject: PrintedGlobal, mention: Mention, variables: Variables) -> Check | None:
    """None if no spelling of the right bytes matches. On a match, `variables` gains what the lines define."""
    before = mention.used(variables)
    for any_spacing, style in product((False, True), subject.styles(mention.element_type, hints_of(mention))):
        check, after = Check(subject, mention, style, before, any_spacing), dict(before)
        if check.accepts(subject.contents, after):
            variables.update(after)
            return check
    if not subject.size:
        raise Unsupported("it has no bytes, and releases differ in how they declare such a global")
    if subject.size == 2 and any(hint.startswith("0d") for hint in hints_of(mention)):
        raise Unsupported("a double's literal as the initializer of 16 bits is not modelled")
    return None


def before_head(subject: PrintedGlobal, mention: Mention, variables: Variables) -> str | None:
    """What precedes the line's own first words in a right declaration. None if those words match none."""
    pattern = replace(mention.head, outline=mention.head.outline + _NAME_FOLLOWS)
    is_open = not mention.head.outline and mention.patterns[0].outline.startswith(BLOCK)
    for head in subject.heads(mention.element_type):
        found = pattern.find(head + _NAME_FOLLOWS, 0, dict(variables))
        if found is not None and (found.start == 0 or is_open or not mention.directive.pattern.ends_line):
            return head[: found.start]
    return None


def hints_of(mention: Mention) -> tuple[str, ...]:
    """The elements that the lines spell out, as far as they can be told apart."""
    text = " ".join(pattern.outline for pattern in mention.patterns)
    start = re.search(rf"= ?[{{]?|[{{]|(?<={BLOCK}) ?(?=\d+ ?[,}}])", text)
    return tuple(re.findall(r"[^ ,{};]+", text[start.end() :])) if start else ()


def _unspaced(pattern: Pattern) -> Pattern:
    return replace(pattern, outline=_SPACING.sub("", pattern.outline))
