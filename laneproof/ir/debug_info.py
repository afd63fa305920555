"""What a module's debug information says about names and lines, and which symbols its functions reach."""

import re
from functools import cached_property

from laneproof.ir.debug_types import DebugTypes
from laneproof.ir.module import Function, Global, Module, Node
from laneproof.ir.tokens import NAME, plain_name
from laneproof.ir.values import Instruction
from laneproof.support.errors import InputError
from laneproof.support.results import Location

_REFERENCE = re.compile(f"@({NAME})")
_VECTOR_TYPE = re.compile(r"(?m)^(!\d+) = .*\bDIFlagVector\b")
_MEMBER = re.compile(r"\n(!\d+) = !DIDerivedType\(tag: DW_TAG_member,.*baseType: (!\d+), size")
_POINTER_SIZED_MEMBER = re.compile(r"\n(!\d+) = !DIDerivedType\(tag: DW_TAG_member,.*baseType: (!\d+), size: 64")


class DebugInfo:
    def __init__(self, module: Module, file: str) -> None:
        self.module, self.file, self.types = module, file, DebugTypes(module)
        self._locations: dict[str, Location] = {}
        self._mentioned: dict[Function | Global, set[str]] = {}

    @cached_property
    def restricted_members(self) -> list[Node]:
        members = _POINTER_SIZED_MEMBER.findall(self.module.text)
        types = {type_ for _, type_ in members}
        restricted = {type_ for type_ in types if self.types.has_qualifier(type_, "restrict")}
        return [self.module.node(member) for member, type_ in members if type_ in restricted]

    @cached_property
    def const_members(self) -> list[Node]:
        members = _MEMBER.findall(self.module.text)
        constant = {type_ for type_ in {type_ for _, type_ in members} if self.types.has_qualifier(type_, "const")}
        return [self.module.node(member) for member, type_ in members if type_ in constant]

    @cached_property
    def signed_vectors(self) -> set[tuple[int, int]]:
        """The width and the lane width of each vector type with signed lanes. The IR's types have no sign."""
        types, vectors = self.types, _VECTOR_TYPE.findall(self.module.text)
        signed = filter(self.is_signed_vector, vectors)
        return {(8 * types.size(each), 8 * types.size(types.base(each))) for each in signed}

    def is_signed_vector(self, type_: str) -> bool:
        types = self.types
        is_vector = "Vector" in types.node(types.bare(type_)).fields.get("flags", "")
        return is_vector and "_signed" in types.node(types.base(types.bare(type_))).fields.get("encoding", "")

    def function(self, name: str) -> Function:
        """The defined function with this symbol, or with this name in the source."""
        if name in self.module.functions and self.module.functions[name].is_defined:
            return self.module.functions[name]
        found = [function for function in self.named_like(name) if self.name_of(function) == name]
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

    def has_const_part(self, variable: Node) -> bool:
        return self.types.has_const_part(variable.fields.get("type", ""))

    def line_of(self, node: Node, function: str = "") -> Location:
        return Location(self.file_of(node), int(node.fields.get("line", 0)), function)

    def place_of(self, function: Function) -> Location:
        return self.line_of(self.describe(function), self.name_of(function))

    def locate(self, instruction: Instruction | None, function: Function) -> Location:
        return self.place_at(instruction.metadata.get("dbg", "") if instruction else "", function)

    def place_at(self, reference: str, function: Function) -> Location:
        if not reference:
            return self.place_of(function)
        if reference not in self._locations:
            node = self.module.node(reference)
            while node.fields.get("line") == "0" and "inlinedAt" in node.fields:  # a trap of clang 22
                node = self.module.node(node.fields["inlinedAt"])
            line, scope = int(node.fields.get("line", 0)), self.module.node(node.fields.get("scope", ""))
            place = Location(self.file_of(scope), line, self.name_of(function), int(node.fields.get("column", 0)) or 1)
            place = place if line else self.place_of(function)
            self._locations[reference] = place
        return self._locations[reference]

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

    def named_like(self, part: str) -> list[Function]:
        return [function for name, function in self.module.functions.items() if part in name and function.is_defined]

    def file_of(self, scope: Node) -> str:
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
