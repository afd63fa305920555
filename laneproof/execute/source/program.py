"""What the executor runs: a module, and the one interface through which it asks about the source behind that."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from laneproof.execute.memory.declared import UNTYPED, Tag, read_tag
from laneproof.execute.memory.values import Object
from laneproof.ir.debug_info import DebugInfo
from laneproof.ir.module import Function, Module, Node
from laneproof.ir.values import Instruction
from laneproof.support.results import Location, Narrowing

Extent = Callable[[Instruction], bool]
"""Whether an instruction may belong to a stretch of the source."""


class FloatRules(NamedTuple):
    refusal: str
    """Why the build's results may not be IEEE's, if they may not."""
    has_fma: bool
    contracts_freely: bool
    """Whether any product may be fused with a sum, and not only those that the IR marks."""
    is_x86: bool
    folds_fused: bool = False
    """Whether LLVM's optimiser runs, which fuses the constant operands of `llvm.fmuladd` on any target."""


class Linked(NamedTuple):
    program: Executable
    narrowing: Narrowing | None = None


class SourceFacts(Protocol):
    """What IR and debug information leave out. A front end answers; "cannot tell" makes a path `unknown`."""

    @property
    def strict_aliasing(self) -> bool:
        """Whether the build keeps the rules on the types through which an object may be accessed."""

    @property
    def vectors_wrap(self) -> bool:
        """Whether the build defines overflow in the lanes of a signed vector, as clang does and GCC does not."""

    @property
    def float_rules(self) -> FloatRules:
        """How the build computes with floats."""

    def is_library(self, file: str) -> bool:
        """Whether a file belongs to the language's own library, whose code may do what the user's may not."""

    def runtime(self) -> Executable:
        """Bodies for the library functions that the module only declares."""

    def definition(self, symbol: str, *, is_function: bool) -> Linked | None:
        """The module of the build that defines what this one only declares. It may raise `Unsupported`."""

    def is_written_in_source(self, call: Instruction) -> bool:
        """Whether a memcpy or its like is the program's own, and not the compiler's way to move a struct."""

    def is_mutable(self, member: Node) -> bool | None:
        """Whether a data member may change in a const object. None if that cannot be told."""

    @property
    def casts_const_away(self) -> bool:
        """Whether some cast is seen to remove `const`."""

    def initialiser_extent(self, function: Function, declaration: str) -> Extent:
        """All up to the end of the initialiser of the variable that is declared at this debug location."""

    def statement_extent(self, function: Function, call: Instruction) -> Extent:
        """All up to the end of a call's statement, which is as long as its arguments live."""

    def fault_at(self, function: Function, instruction: Instruction) -> str | None:
        """Undefined behaviour there which the compiler saw, and of which the IR has no trace."""

    def unplaced_faults(self) -> Iterable[tuple[Location, str]]:
        """Undefined behaviour in constants, of which it cannot be told what code uses them."""

    def hides_parts(self, symbol: str) -> bool:
        """Whether it cannot be told from a global's address which member or row is meant."""

    def hidden_part_in(self, function: Function, user: Instruction) -> str | None:
        """The symbol of such a global, if an operand may already lie outside the part that it was made from."""

    def why_hidden(self, name: str) -> str:
        """The reason to give for a path that needs those bounds."""


class Executable(DebugInfo):
    def __init__(self, module: Module, file: str, source: SourceFacts, unroll: int) -> None:
        super().__init__(module, file)
        self.source, self.unroll = source, unroll
        self.is_device = False
        """Whether it is for a GPU, whose code takes memory for whatever type it likes."""
        self.model_of: Callable[[Instruction], Callable[[Any], Any] | None] = lambda call: None
        """The front end's hook for a call or for inline assembly, if it has one."""
        self.code: dict[str, Any] = {}
        self.objects: dict[str, Object] = {}
        """Decoded functions and globals, which all runs share."""
        self._tags: dict[str | None, Tag] = {None: UNTYPED}

    @cached_property
    def throws(self) -> bool:
        return "@__gxx_personality" in self.module.text or "@__cxa_throw" in self.module.text

    def is_replaceable(self, function: Function) -> bool:
        """Whether it is weak, so that the linker may choose another body."""
        return "weak" in function.signature.attributes and not self.source.is_library(self.place_of(function).file)

    @cached_property
    def marks_unsigned_indices(self) -> bool:
        """As clang does from version 20."""
        return "getelementptr inbounds nuw" in self.module.text

    def access_tag(self, instruction: Instruction) -> Tag:
        reference = instruction.metadata.get("tbaa")
        if reference and reference not in self._tags:
            self._tags[reference] = read_tag(self.module, reference)
        return self._tags[reference]
