"""The one reader of clang's diagnostics.

A warning is known by its flag. An error has none, so the few wordings that matter are recognised here and nowhere
else. They choose what to compile next or what to advise, and never a verdict.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

_LINE = re.compile(
    r"(?m)^(?:In file included from (?P<includer>.+):(?P<include_line>\d+):"
    r"|(?:(?P<file>.+?):(?P<line>\d+):(?P<column>\d+): |[^:\n]*: |)(?:fatal )?(?P<severity>error|warning|note): "
    r"(?P<message>.*?)(?: \[(?:-Werror,)?(?P<flag>-W[\w+#=-]+)\])?)$"
)
_INSTANTIATION = re.compile(r"requested here|required here|first required|in instantiation|in implicit|in call to")
_UNDECLARED = re.compile(r"(undeclared identifier|unknown type name|no (?:member|template|type) named) '(\w+)")
_WRONG_SIDE = re.compile(r"(reference|call) to __(host|device|global)__ function")
_MISSING_HEADER = re.compile(r"'(.+?)' file not found")


SourceLine = tuple[str, int]


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class UndeclaredName(NamedTuple):
    name: str
    is_type: bool
    is_member: bool


@dataclass(frozen=True)
class Diagnostic:
    severity: Severity
    message: str
    file: str = ""
    """Empty if it is about no line, as the driver's and the linker's are."""
    line: int = 0
    column: int = 0
    flag: str = ""
    """Such as `-Wcast-qual`."""
    included_from: tuple[SourceLine, ...] = ()
    """The outermost first. Clang prints these only when they change, so they may be an earlier diagnostic's."""
    notes: list["Diagnostic"] = field(default_factory=list, compare=False)

    @property
    def place(self) -> SourceLine:
        return self.file, self.line

    @property
    def instantiated_from(self) -> list[SourceLine]:
        """The uses of templates, implicit members and constexpr functions that led to it, the innermost first."""
        return [note.place for note in self.notes if note.file and _INSTANTIATION.search(note.message)]

    @property
    def quoted(self) -> list[str]:
        """The names and types that it is about."""
        return re.findall("'(.*?)'", self.message)

    @property
    def undeclared(self) -> UndeclaredName | None:
        if found := _UNDECLARED.search(self.message):
            return UndeclaredName(found[2], found[1] == "unknown type name", found[1].startswith("no "))
        return None

    @property
    def missing_header(self) -> str | None:
        found = _MISSING_HEADER.match(self.message)
        return found[1] if found else None

    @property
    def is_on_wrong_side(self) -> bool:
        """Whether it is about a call of a device function on the host, or the reverse."""
        return any(_WRONG_SIDE.search(each.message) for each in (self, *self.notes))

    @property
    def needs_exceptions(self) -> bool:
        return "with exceptions disabled" in self.message


def parse(stderr: str) -> list[Diagnostic]:
    """The errors and warnings, each with its notes."""
    diagnostics: list[Diagnostic] = []
    stack: tuple[SourceLine, ...] = ()
    is_stack_open = False
    for found in _LINE.finditer(stderr):
        if found["includer"]:
            stack = (*(stack if is_stack_open else ()), (found["includer"], int(found["include_line"])))
        else:
            place = found["file"] or "", int(found["line"] or 0), int(found["column"] or 0)
            diagnostic = Diagnostic(Severity(found["severity"]), found["message"], *place, found["flag"] or "", stack)
            if diagnostic.severity is not Severity.NOTE:
                diagnostics.append(diagnostic)
            elif diagnostics:
                diagnostics[-1].notes.append(diagnostic)
        is_stack_open = bool(found["includer"])
    return diagnostics


def errors_in(stderr: str) -> list[Diagnostic]:
    return [diagnostic for diagnostic in parse(stderr) if diagnostic.severity is Severity.ERROR]


def first_error(errors: Sequence[Diagnostic], file: str, is_library: Callable[[str], bool]) -> str:
    """At the user's own line, even where it arose inside a library's template."""
    error = errors[0]
    places = [error.place, *[note.place for note in error.notes], *reversed(error.included_from)]
    own = next((f"{name}:{line}" for name, line in places if name and not is_library(name)), file)
    return f"{own}: error: {error.message[:500]}"
