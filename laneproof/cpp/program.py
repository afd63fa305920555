"""A compiled source text, and what its debug information says about names and lines."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

from laneproof.cpp import clang
from laneproof.errors import InputError
from laneproof.ir.entities import Function
from laneproof.ir.module import Module, Node
from laneproof.ir.tokens import NAME, plain_name
from laneproof.ir.values import Instruction
from laneproof.results import Location

if TYPE_CHECKING:
    from laneproof.cpp.decode import Code
    from laneproof.cpp.memory import Object

CHECK = re.compile(r"\bvoid(?=\s+(check_\w+)\s*\()")
_REFERENCE = re.compile(f"@({NAME})")


class Program:
    def __init__(self, text: str, file: str, options: clang.Options) -> None:
        self.text, self.file, self.options = text, file, options
        # Without this attribute clang drops a static or inline check that nothing calls.
        ir, stderr = clang.compile_to_ir(CHECK.sub("__attribute__((used)) void", text), file, options)
        self.module = Module(ir, file)
        self.warnings = clang.warnings(stderr)
        if self.module.layout.big_endian or self.module.layout.pointer_bits() != 64:
            raise InputError(f"only 64-bit little-endian targets are modelled, and {self.module.triple} is not one")
        self.code: dict[str, Code] = {}
        self.objects: dict[str, Object] = {}
        """Decoded functions and globals, which all runs share."""
        self.throws = "@__gxx_personality" in ir or "@__cxa_throw" in ir
        self._locations: dict[str, Location] = {}

    @cached_property
    def has_unaligned_types(self) -> bool:
        """Whether a typedef sets an alignment, as one for unaligned access does."""
        return bool(re.search(r"DW_TAG_typedef.*, align: ", self.module.text))

    def checks(self) -> list[Function]:
        """Each `void check_NAME(...)` outside a class, in source order."""
        found = [f for f in self._named_like("check_") if self.name_of(f).startswith("check_") and self._is_check(f)]
        return sorted(found, key=lambda function: self.place_of(function).line)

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

    def place_of(self, function: Function) -> Location:
        node = self.describe(function)
        return Location(self._file(node), int(node.fields.get("line", 0)), self.name_of(function))

    def locate(self, instruction: Instruction | None, function: Function) -> Location:
        reference = instruction.metadata.get("dbg") if instruction else None
        if reference is None:
            return self.place_of(function)
        if reference not in self._locations:
            node = self.module.node(reference)
            while node.fields.get("line") == "0" and "inlinedAt" in node.fields:  # a trap of clang 22
                node = self.module.node(node.fields["inlinedAt"])
            line, scope = int(node.fields.get("line", 0)), self.module.node(node.fields.get("scope", ""))
            place = Location(self._file(scope), line, self.name_of(function)) if line else self.place_of(function)
            self._locations[reference] = place
        return self._locations[reference]

    def is_folded(self, warning: clang.Warned) -> bool:
        """Whether no code was made for the operator that clang warns of."""
        return warning.column not in self._columns_with_code[warning]

    def doubtful_constants(self) -> list[clang.Warned]:
        """Faults on lines that have no code at all. Which functions use such a constant cannot be told."""
        return [warning for warning, columns in self._columns_with_code.items() if not columns]

    @cached_property
    def _columns_with_code(self) -> dict[clang.Warned, set[int]]:
        def columns(warning: clang.Warned) -> set[int]:
            found = re.findall(rf"DILocation\(line: {warning.line}, column: (\d+), scope: (!\d+)", self.module.text)
            return {int(column) for column, scope in found if self._file(self.module.node(scope)) == warning.file}

        return {warning: columns(warning) for warning in self.warnings.values()}

    def mentioned_from(self, function: Function) -> set[str]:
        """The symbols that a function names, directly or through those functions and globals."""
        seen, waiting = set[str](), [function.text]
        while waiting:
            for name in set(map(plain_name, _REFERENCE.findall(waiting.pop()))) - seen:
                seen.add(name)
                if entity := self.module.functions.get(name) or self.module.globals.get(name):
                    waiting.append(entity.text)
        return seen

    def _named_like(self, part: str) -> list[Function]:
        return [function for name, function in self.module.functions.items() if part in name and function.is_defined]

    def _is_check(self, function: Function) -> bool:
        node, module = self.describe(function), self.module
        result = module.node(module.node(node.fields.get("type", "")).fields.get("types", "")).items[:1]
        in_class = module.node(node.fields.get("scope", "")).kind == "DICompositeType"
        return result == ["null"] and not in_class and not clang.is_library(self._file(node))

    def _file(self, scope: Node) -> str:
        return self.module.node(scope.fields.get("file", "")).string("filename") or self.file


def readable(symbol: str) -> str:
    """The plain name inside a mangled one. Functions with no body have no debug information to give it."""
    head = re.match(r"_Z(?:T[VI])?(N?)[KVROL]*(S[a-z])?", symbol)
    if head is None:
        return symbol
    names, rest = ["std"] if head[2] else [], symbol[head.end() :]
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        names.append(rest[length.end() : end])
        rest = rest[end:] if head[1] else ""
    whole = names[bool(head[2]) :] and (not head[1] or rest.startswith("E"))
    return "::".join(names) if whole else symbol
