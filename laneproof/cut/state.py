"""The variables that outlive a call: which may hold anything, and which keep their initial values."""

from collections.abc import Iterator, Set
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from laneproof.cpp.clang import is_library
from laneproof.cpp.program import Program
from laneproof.cut import standins
from laneproof.cut.cutter import Cut
from laneproof.cut.escapes import Use, use_of
from laneproof.cut.lexical import line_marker
from laneproof.cut.pieces import Piece
from laneproof.cut.source import Source
from laneproof.errors import InputError, Unsupported
from laneproof.ir import values as ir
from laneproof.ir.entities import is_local

_TRANSLATION_UNITS = (".c", ".cc", ".cpp", ".cxx", ".c++", ".cu")


class Variation(Enum):
    NONE = auto()  # by the language, it keeps its initial value
    POSSIBLE = auto()  # nothing in view writes it, but something else could
    CERTAIN = auto()  # it is written, or has no value of its own


def variables(cut: Cut) -> list[Piece]:
    """The globals that the harness can name, and so give values to."""
    used = cut.with_macros(cut.request.names.union(*[piece.free_names for piece in cut.kept]))
    found = [
        piece
        for piece in cut.kept
        if piece.is_variable
        and piece.names & used
        and (not piece.parent or "inline" in piece.uses)
        and not (piece.is_constant or piece.is_in_template)
    ]
    defined = {name for piece in found if "extern" not in piece.uses for name in piece.names}
    # The harness defines what is only declared, which it cannot do for an array of unknown length.
    return [p for p in found if "extern" not in p.uses or not (p.names & defined or "[]" in p.text)]


class Globals:
    """Those of a compiled harness. The cut lacks most functions, so the whole file's IR says who writes them."""

    def __init__(self, program: Program, source: Source | None = None) -> None:
        self._program, self._source = program, source
        self._variations: dict[str, Variation] = {}

    def mentioned_from(self, entry: str) -> Iterator[str]:
        return self._users_among(self._program.mentioned_from(self._program.function(entry)))

    def changeable(self) -> set[str]:
        """The names of all that need not have their initial values."""
        symbols = self._users_among(self._program.module.globals.keys())
        return {self._program.variable(s).string("name") for s in symbols if self.variation(s) is not Variation.NONE}

    def _users_among(self, symbols: Set[str]) -> Iterator[str]:
        """The symbols of the user's variables and constants."""
        program = self._program
        for symbol in sorted(symbols & program.module.globals.keys()):
            variable = program.variable(symbol)
            file = program.line_of(variable).file
            if variable.string("name") and not (is_library(file) or file.startswith(standins.PLACE)):
                yield symbol

    def may_be_pointed_to(self, symbol: str) -> bool:
        is_constant = self._program.is_const(self._program.variable(symbol))
        return is_constant or self.variation(symbol) is not Variation.NONE

    def variation(self, symbol: str) -> Variation:
        if symbol not in self._variations:
            self._variations[symbol] = self._variation(symbol)
        return self._variations[symbol]

    def _variation(self, symbol: str) -> Variation:
        program = self._program
        definition, is_function_static = program.module.globals[symbol].definition, symbol.startswith("_ZZ")
        if definition.kind == "constant":
            return Variation.NONE
        use = use_of(program, symbol)
        if program.is_const(program.variable(symbol)) and not is_function_static:
            return Variation.NONE
        if is_function_static:
            return Variation.NONE if use is Use.READ else Variation.CERTAIN
        is_private = is_local(definition.attributes)
        is_blank = use is Use.READ and _is_zero(definition.initializer)
        if use is Use.WRITTEN or (is_blank and not is_private):
            return Variation.CERTAIN
        if self._whole is None:
            return Variation.CERTAIN if is_blank else Variation.POSSIBLE
        use = use_of(self._whole, symbol)
        if use is Use.WRITTEN:
            return Variation.CERTAIN
        is_closed = self._source is not None and Path(self._source.path).suffix.lower() in _TRANSLATION_UNITS
        return Variation.NONE if is_private and is_closed and use is Use.READ else Variation.POSSIBLE

    @cached_property
    def _whole(self) -> Program | None:
        """None if the file does not compile alone."""
        if self._source is None:
            return None
        text, path = self._source.text.removeprefix("\ufeff"), self._source.path
        prelude = standins.standard_includes(text) + standins.prelude(()).text
        try:
            return Program(prelude + line_marker(path, 1) + text, path, self._program.options)
        except (InputError, Unsupported):
            return None


def _is_zero(value: ir.Value | None) -> bool:
    return value is None or isinstance(value, ir.Zero) or (isinstance(value, ir.Scalar) and not value.bits)
