"""The variables that outlive a call: which may hold anything, and which keep their initial values."""

import re
from collections.abc import Container, Iterator, Set
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path

from laneproof.cxx.clang.driver import ON_DEVICE, Options, is_library
from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract import standins
from laneproof.cxx.extract.escapes import Use, use_of
from laneproof.cxx.extract.extraction import Extraction
from laneproof.cxx.syntax.decls import Decl
from laneproof.cxx.syntax.lexical import line_marker
from laneproof.cxx.syntax.source import SourceFile
from laneproof.execute.memory.values import Object
from laneproof.ir import values as ir
from laneproof.ir.debug_types import RECORDS
from laneproof.ir.module import is_local
from laneproof.support.errors import InputError, Unsupported

_TRANSLATION_UNITS = (".c", ".cc", ".cpp", ".cxx", ".c++", ".cu")
_MAX_TYPE_DEPTH = 12
_CHANGES = Use.WRITTEN | Use.ESCAPED
_UNNAMED_VARIABLES = ("_ZGR", "_ZDC")  # a temporary that a reference keeps alive, and a structured binding's object
_CONTAINERS = re.compile(
    r"(vector|array|basic_string(_view)?|(unordered_)?(multi)?(map|set)|deque|list|pair|optional)<"
)


class Variation(Enum):
    NONE = auto()  # by the language, it keeps its initial value
    POSSIBLE = auto()  # nothing in view writes it, but something else could
    CERTAIN = auto()  # it is written, or has no value of its own


def variables(extraction: Extraction) -> list[Decl]:
    """The globals that the harness can name, and so give values to."""
    used = extraction.with_macros(extraction.request.names.union(*[decl.free_names for decl in extraction.kept]))
    found = [
        decl
        for decl in extraction.kept
        if decl.is_variable
        and decl.names & used
        and (not decl.parent or "inline" in decl.uses)
        and not (decl.is_constant or decl.is_in_template or "__shared__" in decl.uses)
        and (ON_DEVICE not in extraction.flags or decl.uses & {"__device__", "__constant__", "__managed__"})
    ]
    defined = {name for decl in found if "extern" not in decl.uses for name in decl.names}
    # The harness defines what is only declared, which it cannot do for an array of unknown length.
    return [p for p in found if "extern" not in p.uses or not (p.names & defined or "[]" in p.text)]


class Globals:
    """Those of a compiled harness. It lacks most functions, so the whole file's IR says who writes them."""

    def __init__(self, program: Program, source: SourceFile | None = None) -> None:
        self._program, self._source = program, source
        self._variations: dict[str, Variation] = {}
        self._uses: dict[str, Use] = {}

    def mentioned_from(self, entry: str) -> Iterator[str]:
        return self._users_among(self._program.mentioned_from(self._program.function(entry)))

    def changeable(self) -> set[str]:
        """The names of all that need not have their initial values."""
        symbols = self._users_among(self._program.module.globals.keys())
        return {self._program.variable(s).string("name") for s in symbols if self.variation(s) is not Variation.NONE}

    def hidden_on_device(self, entry: str, known: Container[Object]) -> Iterator[str]:
        """The names of the variables that its kernels use and that may have changed, less the `known` ones."""
        if not self._program.uses_device:
            return
        from laneproof.cxx.cuda.runtime import variables_reached  # slow to import

        device = self._program.device
        reached = variables_reached(self._program, device, self._program.function(entry))
        for symbol in Globals(device)._users_among(reached):
            variable = device.variable(symbol)
            is_fixed = device.is_const(variable) or (_is_function_static(symbol) and not use_of(device, symbol))
            if not is_fixed and device.objects.get(symbol) not in known:
                yield variable.string("name")

    def _users_among(self, symbols: Set[str]) -> Iterator[str]:
        """The symbols of the user's variables and constants."""
        program = self._program
        for symbol in sorted(symbols & program.module.globals.keys()):
            variable = program.variable(symbol)
            file = program.line_of(variable).file
            is_users = variable.string("name") and not (is_library(file) or file.startswith(standins.PLACE))
            if is_users or symbol.startswith(_UNNAMED_VARIABLES):
                yield symbol

    def may_be_pointed_to(self, symbol: str) -> bool:
        """Not if only this file can name it, and never gives its address away."""
        if self._is_const(symbol) or not self._is_private(symbol):
            return True
        return bool(self._use(symbol) & (Use.ESCAPED | Use.INITIALISED))

    def is_read_only(self, symbol: str) -> bool:
        return self._is_const(symbol) and self.variation(symbol) is Variation.NONE

    def variation(self, symbol: str) -> Variation:
        if symbol not in self._variations:
            self._variations[symbol] = self._variation(symbol)
        return self._variations[symbol]

    def _variation(self, symbol: str) -> Variation:
        program = self._program
        definition = program.module.globals[symbol].definition
        if on_device := _device_variable(program, symbol):
            return self._variation_on_device(on_device, symbol)
        if definition.kind == "constant":
            return Variation.NONE
        use = use_of(program, symbol)
        if self._is_const(symbol) and Use.INITIALISED in use:
            return self._variation_of_constant(symbol)
        is_blank = not use and _is_zero(definition.initializer)
        if use & _CHANGES or (is_blank and not is_local(definition.attributes) and not _is_function_static(symbol)):
            return Variation.CERTAIN
        if self._use(symbol) & _CHANGES:
            return Variation.CERTAIN
        if self._is_private(symbol):
            return Variation.POSSIBLE if self._use(symbol) else Variation.NONE
        return Variation.CERTAIN if is_blank else Variation.POSSIBLE

    def _variation_on_device(self, device: Program, symbol: str) -> Variation:
        """Kernels and copies write it, and those that the harness leaves out are not compiled."""
        if self._is_const(symbol):
            return Variation.NONE
        name, text = device.variable(symbol).string("name"), self._source.text if self._source else ""
        is_copied = re.search(rf"(ToSymbol\w*\s*\(\s*&?|SymbolAddress\s*\([^;]*)\b{re.escape(name)}\b", text)
        is_written = is_copied or use_of(device, symbol) & Use.WRITTEN
        is_blank = _is_zero(device.module.globals[symbol].definition.initializer)
        return Variation.CERTAIN if is_written or is_blank else Variation.POSSIBLE

    def _variation_of_constant(self, symbol: str) -> Variation:
        """For one whose initialiser runs at the start. It may own memory that is not const, or have mutable parts."""
        types = self._program.types
        type_ = types.bare(self._program.variable(symbol).fields.get("type", ""))
        if _leads_to_variables(self._program, type_):
            return Variation.POSSIBLE
        is_record = any(types.tag(part) in RECORDS for part in (type_, types.base(type_)))
        return Variation.CERTAIN if is_record and Use.WRITTEN in self._use(symbol) else Variation.NONE

    def _is_const(self, symbol: str) -> bool:
        return self._program.is_const(self._program.variable(symbol))

    def _is_private(self, symbol: str) -> bool:
        """Whether all the code that can name it is in view."""
        if _is_function_static(symbol):
            return True
        is_internal = is_local(self._program.module.globals[symbol].definition.attributes)
        is_included = self._source is None or Path(self._source.path).suffix.lower() not in _TRANSLATION_UNITS
        return is_internal and not is_included and self._whole is not None

    def _use(self, symbol: str) -> Use:
        if symbol not in self._uses:
            whole = None if _is_function_static(symbol) else self._whole
            self._uses[symbol] = use_of(self._program, symbol) | (use_of(whole, symbol) if whole else Use.READ)
        return self._uses[symbol]

    @property
    def _whole(self) -> Program | None:
        return whole_file(self._source, self._program.options) if self._source else None


@lru_cache(maxsize=2)
def whole_file(source: SourceFile, options: Options) -> Program | None:
    """Uncut, or None if it does not compile alone."""
    text = source.text.removeprefix("\ufeff")
    prelude = standins.standard_includes(text) + standins.prelude(()).text
    try:
        return Program(prelude + line_marker(source.path, 1) + text, source.path, options)
    except (InputError, Unsupported):
        return None


def _device_variable(program: Program, symbol: str) -> Program | None:
    """The device's side, if the symbol is that of a `__device__` or `__constant__` variable at namespace scope."""
    device = program if program.is_device else program.device if program.uses_device else None
    is_there = device and symbol in device.module.globals and not _is_function_static(symbol)
    return device if is_there and (program.is_device or " undef," in program.module.globals[symbol].text) else None


def _is_function_static(symbol: str) -> bool:
    return symbol.startswith("_ZZ")


def _leads_to_variables(program: Program, type_: str, depth: int = 0) -> bool:
    """Whether a const object of this type may give access to memory that is not const."""
    types, tag = program.types, program.types.tag(type_)
    node = types.node(type_)
    if depth > _MAX_TYPE_DEPTH:
        return True
    if tag.endswith(("pointer_type", "reference_type")):
        is_fixed = types.has_qualifier(node.fields.get("baseType", ""), "const")
        if not is_fixed and types.node(types.base(type_)).kind != "DISubroutineType":
            return True
        parts = [types.base(type_)]
    elif tag == "array_type":
        parts = [types.base(type_)]
    elif tag in RECORDS and is_library(program.line_of(node).file) and _CONTAINERS.match(node.string("name")):
        arguments = map(types.node, types.node(node.fields.get("templateParams", "")).items)
        parts = [types.bare(each.fields["type"]) for each in arguments if "type" in each.fields]
    else:
        parts = [member.type for member in types.members(type_)] if tag in RECORDS else []
    return any(_leads_to_variables(program, part, depth + 1) for part in parts)


def _is_zero(value: ir.Value | None) -> bool:
    return value is None or isinstance(value, ir.Zero) or (isinstance(value, ir.Scalar) and not value.bits)
