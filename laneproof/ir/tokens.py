"""A cursor over the tokens of one part of an IR file."""

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")

NAME = r'(?:[-\w$.]+|"[^"]*")'
_TOKEN = re.compile(
    rf"""\s*+(?:;[^\n]*+\s*+)*+
    ( [%@$]{NAME} | [!c]?"[^"]*":? | [!#][-\w$.\\]+ | [-+]?\d[\w.]*[eEpP]\+\d+ | [-+\w$.]+:? | \S | \Z )""",
    re.VERBOSE | re.ASCII,
)
SYMBOL = re.compile(rf'@({NAME})|;[^\n]*|"[^"]*"')
"""It also matches comments and strings, with no group, so as to pass over them."""
_ESCAPE = re.compile(rb"\\(\\|[0-9a-fA-F]{2})")
OPENING, CLOSING = frozenset("([{<"), frozenset(")]}>")


class Unreadable(ValueError):
    """One entity or instruction cannot be read. The rest of the file may be fine."""


def unescape(quoted: str) -> bytes:
    """The bytes of a string in double quotes."""
    data = quoted[1:-1].encode(errors="surrogateescape")
    return _ESCAPE.sub(lambda found: b"\\" if found[1] == b"\\" else bytes([int(found[1], 16)]), data)


def plain_name(name: str) -> str:
    """A name or a string, without its quotes and escapes."""
    return unescape(name).decode(errors="surrogateescape") if name.startswith('"') else name


def names_in(text: str) -> Iterator[str]:
    """The globals and functions that a piece of IR names."""
    return (plain_name(found[1]) for found in SYMBOL.finditer(text) if found[1])


class Tokens:
    """`next` is the token about to be taken, or "" at the end."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self.text = text
        self._matches = list(_TOKEN.finditer(text, start, end))
        self._words = [match[1] for match in self._matches]
        self.seek(0)

    def seek(self, position: int) -> None:
        self.position, self.next = position, self._words[position]

    def peek(self, ahead: int) -> str:
        return self._words[min(self.position + ahead, len(self._words) - 1)]

    def take(self) -> str:
        word = self.next
        if not word:
            raise Unreadable("it ends too soon")
        self.position += 1
        self.next = self._words[self.position]
        return word

    def accept(self, word: str) -> bool:
        return self.next == word and bool(self.take())

    def expect(self, word: str) -> None:
        if self.next != word:
            raise self.unexpected(repr(word))
        self.take()

    def unexpected(self, wanted: str) -> Unreadable:
        return Unreadable(f"expected {wanted}, found {repr(self.next[:40]) if self.next else 'nothing more'}")

    def number(self) -> int:
        if not self.next.isdecimal() or len(self.next) > 20:
            raise self.unexpected("a number")
        return int(self.take())

    def listed(self, item: Callable[[], T], closing: str) -> list[T]:
        """Items with commas between them, and then the closing bracket."""
        items = [] if self.next == closing else [item()]
        while self.accept(","):
            items.append(item())
        self.expect(closing)
        return items

    def skip_group(self) -> str:
        """Passes one token, or a bracket and all up to its partner, and gives that text."""
        start, depth = self.start, 0
        while True:
            word = self.take()
            depth += (word in OPENING) - (word in CLOSING)
            if depth <= 0:
                return self.text[start : self.end]

    @property
    def start(self) -> int:
        """Where the next token starts."""
        return self._matches[self.position].start(1)

    @property
    def end(self) -> int:
        """Where the last token taken ends."""
        return self._matches[self.position].start()

    @property
    def on_same_line(self) -> bool:
        return bool(self.next) and "\n" not in self._matches[self.position][0]
