"""What a target is. `audit` and `review` know a back end only through these interfaces.

A target is a folder beside nvptx/ whose `Backend` is listed in registry.py. Every name here is the IR's: what the
assembly calls a global or a function is the target's business. What a target does not model is `Unsupported`.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol

from laneproof.execute.refine.comparison import Comparison
from laneproof.execute.target import Target
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Function, Global, Module
from laneproof.ir.values import Value
from laneproof.support.errors import Unsupported
from laneproof.targets.initializers import ByteComparison, GlobalData, Image, Relocation
from laneproof.targets.llc_flags import LlcFlags


class InvalidAssembly(Unsupported):
    """What no version of the assembly language allows, as opposed to what is merely not read here."""


class Assembly(Protocol):
    """What a compiler printed for some IR. Lines are counted from 1."""

    comment_mark: str
    unstable_numbers: str
    """A regular expression for the numbers in names that depend on a function's place in its file."""
    defect: str | None
    """Why the text is not in this language at all, if it is not."""
    unread: Sequence[int]
    """The lines of the statements that are not understood."""

    def line(self, number: int) -> str: ...

    def lines_of(self, name: str) -> Sequence[int]:
        """Where a global or a function is defined; empty if it is not."""

    def instruction_lines(self, name: str) -> Sequence[int]: ...

    def checked_lines(self, name: str) -> Sequence[str]:
        """A function's label and then its body, as update_llc_test_checks.py puts them into CHECK lines."""

    def excerpt(self, name: str) -> str:
        """A file with just this global or function, and what it mentions."""

    def implied_flags(self, module: Module) -> LlcFlags:
        """What it was compiled for, as far as its header and the IR tell."""

    def compare_function(self, function: Function, layout: DataLayout, flags: LlcFlags) -> Comparison:
        """Runs both on the same inputs, under the target's ABI."""

    def compare_global(self, variable: Global, layout: DataLayout, flags: LlcFlags) -> ByteComparison: ...

    def corrected(self, name: str, wanted: Image) -> str:
        """A global's declaration from its name on, with the right bytes."""


class Spelling(Protocol):
    """One of the ways to write a global's bytes."""

    @property
    def unit(self) -> int:
        """The bytes in one element."""

    @property
    def listed(self) -> bool:
        """Whether it is an array, and not a scalar."""

    def number(self, text: str) -> int | None:
        """The bits that an element's text stands for."""

    def can_judge(self, offset: int, address: Relocation) -> bool: ...

    def declaration(self, name: str, contents: GlobalData) -> str:
        """From the name to the end of the line."""


class PrintedGlobal(ABC):
    """A global, and every way in which llc may rightly declare it."""

    variable: Global
    layout: DataLayout
    name: str
    """In the assembly."""
    value: Value
    """Undef if it has no initializer."""
    contents: GlobalData
    usual_style: Spelling

    @property
    def size(self) -> int:
        return len(self.contents.image.data)

    @abstractmethod
    def heads(self, element_type: str = "") -> Iterator[str]:
        """All that may stand before its name: the usual first, with the element type that a CHECK line states."""

    @abstractmethod
    def styles(self, element_type: str, hints: tuple[str, ...]) -> Iterator[Spelling]:
        """Those that suit a CHECK line with this element type, if it states one, and these elements."""

    def declaration(self, style: Spelling | None = None, contents: GlobalData | None = None) -> str:
        return (style or self.usual_style).declaration(self.name, contents or self.contents)


class DeclarationSyntax(Protocol):
    """How llc declares globals, for `review`. Each takes one line, of the shape `HEAD name[length] = {elements};`."""

    head_word: str
    """A regular expression for the words of HEAD."""
    element_type: re.Pattern[str]
    """Finds one at the end of HEAD, as its first group."""
    header: re.Pattern[str]
    """The start of a line that comes before all declarations."""
    typical_header: str

    def names(self, module: Module) -> dict[str, str]:
        """What the assembly calls each global and function. One whose name cannot be foreseen is left out."""

    def is_printed(self, name: str) -> bool: ...

    def may_move(self, variable: Global) -> bool:
        """Whether one that is private to its file may be printed inside a function."""

    def printed(self, variable: Global, names: dict[str, str], layout: DataLayout) -> PrintedGlobal: ...

    def byte_array(self, name: str, data: bytes) -> str:
        """A declaration from its element type on."""


class Acceptance(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    CRASH = "crash"


class Reply(NamedTuple):
    status: Acceptance
    message: str = ""


class Assembler(Protocol):
    """The vendor's assembler, set to one processor and one version of the language."""

    name: str
    target: str
    version: str
    suffix: str
    """That of its source files."""

    def release(self) -> str:
        """Its name and version."""

    def require_target(self) -> None:
        """Raises `Unsupported` if it is too old."""

    def module(self, bodies: Sequence[str]) -> list[str]:
        """The parts of a file with a kernel for each body."""

    def assemble(self, bodies: Sequence[str]) -> list[Reply]: ...


class Backend(Target, Protocol):
    name: str
    language: str
    """What its assembly is called."""
    architectures: Sequence[str]
    """The first parts of its triples, the usual one first."""
    usual_triple: str
    default_cpu: str
    nearby_cpus: Sequence[str]
    """One of each generation that is compiled for in its own way."""
    pointer_spaces: Sequence[int]
    """The address spaces that any function may load from and store to."""
    layout_options: Collection[str]
    """The names of llc's options that change the data layout."""
    declarations: DeclarationSyntax

    def with_cpu(self, flags: LlcFlags, cpu: str) -> LlcFlags:
        """Also adds the features that the cpu needs."""

    def calling_convention(self, function: Function) -> str:
        """One that the module's metadata gives it, as IR spells it; else nothing."""

    def clang_arguments(self, flags: LlcFlags) -> list[str]:
        """What `clang -cc1` needs, beyond llc's options, to compile as llc does."""

    def layout(self, flags: LlcFlags, llvm: int | None = None) -> DataLayout:
        """The data layout that llc puts in place of the file's. By default that of the latest release."""

    def layout_may_differ(self, source: str) -> bool:
        """Whether this IR has a type that releases lay out differently."""

    def may_refuse(self, variable: Global) -> bool:
        """Whether llc may rightly stop on it with a fatal error."""

    def read(self, text: str, source: str) -> Assembly:
        """`source` is the IR that the text was compiled from."""

    def around_body(self, function: Function, lines: Mapping[int, str], flags: LlcFlags) -> str:
        """A file with a function's body, each line at its number, and the declarations that the ABI gives for it.

        The body has its opening brace, and not its closing one. One that stops short is `Unsupported`.
        """

    def assembler(self, path: str | None, cpu: str, version: str) -> Assembler:
        """With no path, the one that is installed."""
