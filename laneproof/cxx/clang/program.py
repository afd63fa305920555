"""A compiled source text, and what its debug information says about names and lines."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from laneproof.cxx.clang import driver, folding, instrumentation
from laneproof.cxx.clang.rewriting import KEPT, rewritten
from laneproof.cxx.clang.source import COMPILED, Source, Spot, without_literals
from laneproof.cxx.syntax.lexical import quoted_file
from laneproof.ir.debug_types import DebugTypes
from laneproof.ir.module import Function, Global, Module, Node
from laneproof.ir.tokens import NAME, plain_name
from laneproof.ir.values import Instruction
from laneproof.support.errors import InputError
from laneproof.support.files import read_text
from laneproof.support.results import Location

if TYPE_CHECKING:
    from laneproof.execute.memory.objects import Object
    from laneproof.execute.source.decode import Code
    from laneproof.execute.source.type_aliasing import Tag

CHECK_PREFIX = "check_"
_NEEDS_LLVM = re.compile(
    r"\ndeclare [^@\n]*@_ZNK?4llvm15(SmallVectorBase|allocate_buffer)|ABIBreakingChecksE = external"
)
_LLVM_BODIES = driver.INCLUDE / "llvm_bodies.h"
_DROPPED = re.compile(r"(?m)^(.+?):(\d+):(\d+): warning: (?:unused )?function 'check_")
_REFERENCE = re.compile(f"@({NAME})")


class Program:
    def __init__(self, text: str, file: str, options: driver.Options) -> None:
        self.text, self.file, self.options = text, file, options
        rewrite = partial(rewritten, is_c=options.compiles_c)
        self._compile({COMPILED: rewrite(text)})
        if _NEEDS_LLVM.search(self.module.text):
            self.text += f"\n#line 1 {quoted_file(str(_LLVM_BODIES))}\n{read_text(_LLVM_BODIES)}"
        headers = {name: new for name in self._headers if (new := rewrite(old := self.source.text(name))) != old}
        if headers or self.text != text:
            self._compile({COMPILED: rewrite(self.text), **headers})
        if dropped := _DROPPED.findall(self._stderr):
            spots = {self.source.find(Location(file, int(line)), int(column)) for file, line, column in dropped}
            self._compile(self.source.with_word(KEPT, spots))
        self._unfold(self.source, set(), folding.declarations(self))
        if self.module.layout.big_endian or self.module.layout.pointer_bits() != 64:
            raise InputError(f"only 64-bit little-endian targets are modelled, and {self.module.triple} is not one")
        self._mentioned: dict[Function | Global, set[str]] = {}
        self.access_tags: dict[str, Tag] = {}
        self.code: dict[str, Code] = {}
        self.objects: dict[str, Object] = {}
        """Decoded functions and globals, which all runs share."""

    def _unfold(self, source: Source, done: set[Spot], spots: list[set[Spot]]) -> set[Spot]:
        """Makes as many globals thread-local as clang allows: none that is constructed, or needed as a constant."""
        if not any(spots):
            return done
        texts = source.with_word("__thread", done.union(*spots))
        with suppress(driver.CompileError):
            compiled = self._run_clang(texts)
            if not folding.has_late_initialisers(compiled.ir):
                self._adopt(texts, compiled)
                return done.union(*spots)
        if half := len(spots) // 2:
            return self._unfold(source, self._unfold(source, done, spots[:half]), spots[half:])
        return done

    def _run_clang(self, texts: dict[str, str]) -> driver.Compiled:
        headers = {name: text for name, text in texts.items() if name != COMPILED}
        return instrumentation.compile_to_ir(texts[COMPILED], self.file, self.options, headers)

    def _compile(self, texts: dict[str, str]) -> None:
        self._adopt(texts, self._run_clang(texts))

    def _adopt(self, texts: dict[str, str], compiled: driver.Compiled) -> None:
        ir, self._stderr, self._headers = compiled
        self.module, self.source = Module(ir, self.file), Source(texts, self.file)
        self.types = DebugTypes(self.module)
        self.warnings = driver.warnings(self._stderr)
        self.throws = "@__gxx_personality" in ir or "@__cxa_throw" in ir
        self._locations: dict[str, Location] = {}
        self.globals_with_parts = folding.with_parts(self)

    @cached_property
    def has_unaligned_types(self) -> bool:
        """Whether a typedef sets an alignment, as one for unaligned access does."""
        return bool(re.search(r"DW_TAG_typedef.*, align: ", self.module.text))

    @cached_property
    def _own_code(self) -> str:
        return "\n".join(map(without_literals, [self.text, *map(self.source.text, self._headers)]))

    @cached_property
    def casts_const_away(self) -> bool:
        return "[-Wcast-qual]" in self._stderr or bool(re.search(r"\bconst_cast\b", self._own_code))

    @cached_property
    def may_have_mutable_members(self) -> bool:
        """Debug information does not say which members are."""
        return bool(re.search(r"\bmutable\b", self._own_code))

    def checks(self) -> list[Function]:
        """Each `void check_NAME(...)`, in source order. In a class, it must be static and called by nothing."""
        found = [f for f in self._named_like(CHECK_PREFIX) if self._is_check(f)]
        return sorted(found, key=lambda function: self.place_of(function).line)

    def label_of(self, check: Function) -> str:
        """Overloads after the first are numbered."""
        name = self.qualified_name(check)
        namesakes = [f for f in self._named_like(self.name_of(check)) if self.qualified_name(f) == name]
        namesakes = sorted(filter(self._is_check, namesakes), key=lambda function: self.place_of(function).line)
        return f"{name}#{namesakes.index(check) + 1}" if check in namesakes[1:] else name

    def function(self, name: str) -> Function:
        """The defined function with this symbol, or with this name in the source."""
        if name in self.module.functions and self.module.functions[name].is_defined:
            return self.module.functions[name]
        found = [function for function in self._named_like(name) if self.name_of(function) == name]
        if len(found) != 1:
            raise InputError(f"{self.file} defines {len(found) or 'no'} functions named {name}")
        return found[0]

    def describe(self, function: Function) -> Node:
        return self.module.node(function.signature.metadata.get("dbg", ""))

    def name_of(self, function: Function) -> str:
        return self.describe(function).string("name") or readable(function.name)

    def qualified_name(self, function: Function) -> str:
        names = [self.name_of(function)]
        scope = self.describe(function)
        while (scope := self.module.node(scope.fields.get("scope", ""))).kind in ("DINamespace", "DICompositeType"):
            names.append(scope.string("name"))
        return "::".join(filter(None, reversed(names)))

    def variable(self, symbol: str) -> Node:
        """The debug information of a global."""
        reference = self.module.globals[symbol].definition.metadata.get("dbg", "")
        return self.module.node(self.module.node(reference).fields.get("var", ""))

    def bare_type(self, reference: str) -> Node:
        """Without typedefs and qualifiers."""
        return self.module.node(self.types.bare(reference))

    def is_const(self, variable: Node) -> bool:
        return self.types.has_qualifier(variable.fields.get("type", ""), "const")

    def line_of(self, node: Node, function: str = "") -> Location:
        return Location(self._file(node), int(node.fields.get("line", 0)), function)

    def place_of(self, function: Function) -> Location:
        return self.line_of(self.describe(function), self.name_of(function))

    def spot_of(self, instruction: Instruction, function: Function) -> Spot:
        return self.spot_at(instruction.metadata.get("dbg", ""), function)

    def spot_at(self, reference: str, function: Function) -> Spot:
        column = self.module.node(reference).fields.get("column", 1)
        return self.source.find(self._place_at(reference, function), int(column))

    def locate(self, instruction: Instruction | None, function: Function) -> Location:
        return self._place_at(instruction.metadata.get("dbg", "") if instruction else "", function)

    def _place_at(self, reference: str, function: Function) -> Location:
        if not reference:
            return self.place_of(function)
        if reference not in self._locations:
            node = self.module.node(reference)
            while node.fields.get("line") == "0" and "inlinedAt" in node.fields:  # a trap of clang 22
                node = self.module.node(node.fields["inlinedAt"])
            line, scope = int(node.fields.get("line", 0)), self.module.node(node.fields.get("scope", ""))
            place = Location(self._file(scope), line, self.name_of(function)) if line else self.place_of(function)
            self._locations[reference] = place
        return self._locations[reference]

    def is_folded(self, warning: driver.Warned) -> bool:
        """Whether no code was made for the operator that clang warns of."""
        return warning.column not in self._columns_with_code[warning]

    def doubtful_constants(self) -> list[driver.Warned]:
        """Faults on lines that have no code at all. Which functions use such a constant cannot be told."""
        return [warning for warning, columns in self._columns_with_code.items() if not columns]

    @cached_property
    def _columns_with_code(self) -> dict[driver.Warned, set[int]]:
        def columns(warning: driver.Warned) -> set[int]:
            found = re.findall(rf"DILocation\(line: {warning.line}, column: (\d+), scope: (!\d+)", self.module.text)
            return {int(column) for column, scope in found if self._file(self.module.node(scope)) == warning.file}

        return {warning: columns(warning) for warning in self.warnings.values()}

    def mentioned_from(self, function: Function | Global) -> set[str]:
        """The symbols that a function names, directly or through those functions and globals."""
        waiting = [] if function in self._mentioned else [function.text]
        seen = self._mentioned.setdefault(function, set())
        while waiting:
            for name in self.symbols_in(waiting.pop()) - seen:
                seen.add(name)
                if entity := self.module.functions.get(name) or self.module.globals.get(name):
                    waiting.append(entity.text)
        return seen

    @staticmethod
    def symbols_in(text: str) -> set[str]:
        return set(map(plain_name, _REFERENCE.findall(text)))

    def _named_like(self, part: str) -> list[Function]:
        return [function for name, function in self.module.functions.items() if part in name and function.is_defined]

    def _is_check(self, function: Function) -> bool:
        node, module = self.describe(function), self.module
        types = module.node(module.node(node.fields.get("type", "")).fields.get("types", "")).items
        if types[:1] != ["null"] or not self.name_of(function).startswith(CHECK_PREFIX):
            return False
        if module.node(node.fields.get("scope", "")).kind != "DICompositeType":
            return not driver.is_library(self._file(node))
        has_this = any("ObjectPointer" in module.node(type_).fields.get("flags", "") for type_ in types[1:2])
        is_called = any(function.name in f.text for f in module.functions.values() if f is not function)
        return not (has_this or is_called) and self._file(node) == self.file

    def _file(self, scope: Node) -> str:
        return self.module.node(scope.fields.get("file", "")).string("filename") or self.file


def readable(symbol: str) -> str:
    """The plain name inside a mangled one. Functions with no body have no debug information to give it."""
    head = re.match(r"_Z(?:T[VIS])?(N?)[KVROL]*(S[a-z])?", symbol)
    if head is None:
        return symbol
    names, rest = ["std"] if head[2] else [], symbol[head.end() :]
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        names.append(rest[length.end() : end])
        rest = rest[end:] if head[1] else ""
    whole = names[bool(head[2]) :] and (not head[1] or rest.startswith("E"))
    return "::".join(names) if whole else symbol
