"""A C or C++ text as the executor runs it, and the checks in it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, cached_property

from laneproof.cxx.clang import driver, folding, instrumentation
from laneproof.cxx.clang.compilation import Compilation
from laneproof.cxx.clang.diagnostics import Diagnostic
from laneproof.cxx.clang.source import Spot, without_literals
from laneproof.execute.source.program import Executable, Extent
from laneproof.ir.module import Function, Node
from laneproof.ir.values import Instruction
from laneproof.support.errors import InputError
from laneproof.support.files import read_text
from laneproof.support.results import Location

CHECK_PREFIX = "check_"
_RUNTIME = driver.INCLUDE / "runtime.cpp"


class Program(Executable):
    def __init__(self, text: str, file: str, options: driver.Options) -> None:
        compiled = Compilation(text, file, options)
        module = compiled.info.module
        if module.layout.big_endian or module.layout.pointer_bits() != 64:
            raise InputError(f"only 64-bit little-endian targets are modelled, and {module.triple} is not one")
        super().__init__(module, file, ClangFacts(compiled), options.unroll)
        self.text, self.options = compiled.text, options

    def checks(self) -> list[Function]:
        """Each `void check_NAME(...)`, in source order. In a class, it must be static and called by nothing."""
        found = [f for f in self.named_like(CHECK_PREFIX) if self._is_check(f)]
        return sorted(found, key=lambda function: self.place_of(function).line)

    def label_of(self, check: Function) -> str:
        """Overloads after the first are numbered."""
        name = self.qualified_name(check)
        namesakes = [f for f in self.named_like(self.name_of(check)) if self.qualified_name(f) == name]
        namesakes = sorted(filter(self._is_check, namesakes), key=lambda function: self.place_of(function).line)
        return f"{name}#{namesakes.index(check) + 1}" if check in namesakes[1:] else name

    def _is_check(self, function: Function) -> bool:
        node, module = self.describe(function), self.module
        types = module.node(module.node(node.fields.get("type", "")).fields.get("types", "")).items
        if types[:1] != ["null"] or not self.name_of(function).startswith(CHECK_PREFIX):
            return False
        if module.node(node.fields.get("scope", "")).kind != "DICompositeType":
            return not driver.is_library(self.file_of(node))
        has_this = any("ObjectPointer" in module.node(type_).fields.get("flags", "") for type_ in types[1:2])
        is_called = any(function.name in f.text for f in module.functions.values() if f is not function)
        return not (has_this or is_called) and self.file_of(node) == self.file


@cache
def _runtime(compiler: str | None) -> Program:
    options = driver.Options(compiler, ("-fno-builtin", "-fno-strict-aliasing"))
    return Program(read_text(_RUNTIME), str(_RUNTIME), options)


class ClangFacts:
    """`SourceFacts`, from clang's warnings, its syntax tree and the places in its debug information."""

    is_library = staticmethod(driver.is_library)
    is_written_in_source = staticmethod(instrumentation.is_written_in_source)
    why_hidden = staticmethod(folding.refusal)

    def __init__(self, compiled: Compilation) -> None:
        self._compiled, self._info, self._source = compiled, compiled.info, compiled.source
        self.strict_aliasing = compiled.options.strict_aliasing
        self._warnings = {each.place: each for each in compiled.warnings if each.flag in driver.FAULTS}
        self._with_parts = folding.with_parts(self._info)

    def runtime(self) -> Executable:
        return _runtime(self._compiled.options.clang)

    def hides_parts(self, symbol: str) -> bool:
        return symbol in self._with_parts

    def hidden_part_in(self, function: Function, user: Instruction) -> str | None:
        if not self._with_parts:
            return None
        return folding.inner_pointer(self._info, self._source, self._with_parts, function, user)

    def is_mutable(self, member: Node) -> bool | None:
        """Debug information does not say."""
        return None

    @cached_property
    def _own_code(self) -> str:
        return "\n".join(map(without_literals, [self._compiled.text, *map(self._source.text, self._compiled.headers)]))

    @cached_property
    def casts_const_away(self) -> bool:
        is_warned = any(each.flag == driver.CONST_CAST for each in self._compiled.warnings)
        return is_warned or bool(re.search(r"\bconst_cast\b", self._own_code))

    @cached_property
    def may_have_mutable_members(self) -> bool:
        """Debug information does not say which members are."""
        return bool(re.search(r"\bmutable\b", self._own_code))

    def fault_at(self, function: Function, instruction: Instruction) -> str | None:
        """Unsequenced changes, and faults in a constant that clang folds, leave only a warning."""
        if not self._warnings or "dbg" not in instruction.metadata:
            return None
        place = self._info.locate(instruction, function)
        if (warning := self._warnings.get((place.file, place.line))) is None:
            return None
        if warning.flag == "-Wunsequenced":
            return warning.message if instruction.op == "store" else None
        is_folded = warning.column not in self._columns_with_code[warning]
        return warning.message if is_folded and instruction.op != "br" else None

    def unplaced_faults(self) -> Iterator[tuple[Location, str]]:
        for warning, columns in self._columns_with_code.items():
            if not columns:
                yield Location(warning.file, warning.line), warning.message

    @cached_property
    def _columns_with_code(self) -> dict[Diagnostic, set[int]]:
        def columns(warning: Diagnostic) -> set[int]:
            found = re.findall(
                rf"DILocation\(line: {warning.line}, column: (\d+), scope: (!\d+)", self._info.module.text
            )
            return {
                int(column)
                for column, scope in found
                if self._info.file_of(self._info.module.node(scope)) == warning.file
            }

        return {warning: columns(warning) for warning in self._warnings.values()}

    def initialiser_extent(self, function: Function, declaration: str) -> Extent:
        return self._up_to(function, self._source.end_of_statement(self._spot(function, declaration), or_bracket=True))

    def statement_extent(self, function: Function, call: Instruction) -> Extent:
        start = self._spot(function, call.metadata["dbg"])
        return self._up_to(function, self._source.end_of_statement(start, or_bracket=False))

    def _up_to(self, function: Function, end: Spot) -> Extent:
        """Code from past the function's end is a default member initialiser, which may run anywhere."""
        last = self._end_of(function)
        if last.text != end.text:
            last = end
        return lambda later: not end < self._spot(function, later.metadata.get("dbg", "")) <= last

    def _end_of(self, function: Function) -> Spot:
        """Where the function's text ends, or a place before that."""
        ends = (block.instructions[-1] for block in function.blocks.values())
        returns = [end for end in ends if end.op == "ret" and "dbg" in end.metadata]
        if not returns:
            return Spot("", 0)
        spot = self._spot(function, returns[-1].metadata["dbg"])
        is_statement = self._source.line(spot).startswith("return")
        return self._source.end_of_statement(spot, or_bracket=False) if is_statement else spot

    def _spot(self, function: Function, location: str) -> Spot:
        column = self._info.module.node(location).fields.get("column", 1)
        return self._source.find(self._info.place_at(location, function), int(column))
