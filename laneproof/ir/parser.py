"""The grammar of types, attributes and operands."""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from laneproof.ir import types, values
from laneproof.ir.floats import read_float
from laneproof.ir.tokens import Tokens, Unreadable, plain_name, unescape
from laneproof.ir.types import ArrayType, FloatType, IntType, OtherType, PointerType, StructType, Type, VectorType
from laneproof.ir.values import Attributes, Instruction, Value
from laneproof.support.errors import InputError
from laneproof.support.results import Location

DEEPEST_NESTING = 200
MAX_LANES = 1 << 20
WIDEST_INTEGER = 1 << 20
MAX_SCALARS = 1 << 30
MAX_FIELDS = 1 << 20

BINARY = frozenset(
    {"add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"}
    | {"fadd", "fsub", "fmul", "fdiv", "frem"}
)
OPERATORS = BINARY | values.CASTS | {"icmp", "fcmp", "select", "getelementptr", "fneg", "freeze"}
OPERATORS |= {"extractelement", "insertelement", "shufflevector"}
_FLAGS = frozenset(
    {"nsw", "nuw", "exact", "disjoint", "nneg", "samesign", "inbounds", "nusw", "volatile", "atomic", "weak"}
    | {"nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc", "fast", "inalloca", "swifterror"}
)
_WORD_TYPES: dict[str, Type] = {
    **{name: FloatType(name) for name in types.FLOAT_BITS},
    **{name: OtherType(name) for name in ("label", "metadata", "token", "x86_amx", "x86_mmx")},
    "void": types.VOID,
    **{f"i{bits}": IntType(bits) for bits in (1, 8, 16, 32, 64, 128)},
    "ptr": types.PTR,
}
_FILLERS: dict[str, Callable[[Type], Value]] = {
    "undef": values.Undef,
    "poison": values.Poison,
    "zeroinitializer": values.zero_of,
}
_OPAQUE_VALUES = frozenset({"asm", "blockaddress", "dso_local_equivalent", "no_cfi", "ptrauth", "none"})
_VALUE_WORDS = _OPAQUE_VALUES | OPERATORS | _FILLERS.keys() | {"true", "false", "null", "splat"}
_NOT_ATTRIBUTES = _VALUE_WORDS | _WORD_TYPES.keys() | {"target", "to"}
_TYPED_ATTRIBUTES = frozenset({"byval", "byref", "sret", "inalloca", "preallocated", "elementtype"})
_ATTRIBUTE = re.compile(r'(?![ib]\d+$|[usf]0x)[a-zA-Z_]\w*|"[^"]*"|#\d+')
_INTEGER = re.compile(r"-?\d{1,320000}|[us]0x[0-9a-fA-F]+")


class _Extent(NamedTuple):
    """How large a type is. An empty aggregate counts as a scalar."""

    scalars: int
    fields: int
    """With each array or vector taken as one element. Named structs can double this with each line."""
    depth: int


class IrText:
    """A file's text, with the named types and attribute groups that any part of it may refer to."""

    def __init__(self, text: str, file: str) -> None:
        self.text, self.file = text, file
        """The text has spaces in place of /* comments */."""
        self.type_spans: dict[str, tuple[int, int]] = {}
        """Where each `%name = type ...` stands."""
        self.group_spans: dict[str, tuple[int, int]] = {}
        self._types: dict[str, Type | None] = {}
        self._extents: dict[Type, _Extent] = {}
        self._groups: dict[str, Attributes] = {}

    def location(self, position: int) -> Location:
        return Location(self.file, bisect_right(self._line_starts, position))

    def named_type(self, name: str, depth: int = 0) -> Type:
        if name not in self._types and name in self.type_spans:
            self._types[name] = None
            try:
                parser = Parser(self, *self.type_spans[name], depth)
                parser.seek(2)
                parser.expect("type")
                type_ = OtherType(f"%{types.spell_name(name)}") if parser.next == "opaque" else parser.type()
            finally:
                del self._types[name]
            self._types[name] = replace(type_, name=name) if isinstance(type_, StructType) else type_
        if (found := self._types.get(name)) is None:
            raise Unreadable(f"the type %{name} {'contains itself' if name in self._types else 'is not defined'}")
        return found

    def extent(self, type_: Type) -> _Extent:
        if isinstance(type_, ArrayType | VectorType):
            inner = self.extent(type_.element)
            return _Extent(max(1, type_.count) * inner.scalars, inner.fields, inner.depth + 1)
        if not isinstance(type_, StructType) or not type_.fields:
            return _Extent(1, 1, 0)
        if type_ not in self._extents:
            scalars, fields, depths = zip(*map(self.extent, type_.fields), strict=True)
            self._extents[type_] = _Extent(sum(scalars), sum(fields), max(depths) + 1)
        return self._extents[type_]

    def attribute_group(self, name: str) -> Attributes:
        if name not in self._groups:
            self._groups[name] = {}
            if name in self.group_spans:
                parser = Parser(self, *self.group_spans[name])
                parser.expect("{")
                self._groups[name] = parser.attributes()
        return self._groups[name]

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.text.split("\n")), initial=0))


class Parser(Tokens):
    def __init__(self, source: IrText, start: int, end: int, depth: int = 0) -> None:
        super().__init__(source.text, start, end)
        self.source, self.depth = source, depth

    def type(self) -> Type:
        if self.next[:1] == "%" and self.peek(1) in ("*", "addrspace"):
            self.take()  # an old typed pointer: its target, which may be the struct being read, does not matter
            type_: Type = types.VOID
        else:
            word = self.take()
            type_ = _WORD_TYPES.get(word) or self._compound_type(word)
        while self.next in ("addrspace", "*"):
            type_ = PointerType(self.address_space())
            self.accept("*")
        return type_

    def address_space(self) -> int:
        if not self.accept("addrspace"):
            return 0
        self.expect("(")
        number = self.number()
        self.expect(")")
        return number

    def _compound_type(self, word: str) -> Type:
        if word[0] == "i" and word[1:].isdecimal() and word[1] != "0":
            return IntType(self._within(int(word[1:30]), WIDEST_INTEGER, "bits in an integer"))
        if word == "target":
            return OtherType(word + self.skip_group())
        self._descend()
        type_: Type
        if word[0] == "%":
            type_ = self.source.named_type(plain_name(word[1:]), self.depth)
        elif word == "{" or (word == "<" and self.accept("{")):
            type_ = StructType(tuple(self.listed(self.type, "}")), packed=word == "<")
            if word == "<":
                self.expect(">")
        elif word == "<" and self.next == "vscale":
            self.seek(self.position - 1)
            type_ = OtherType(self.skip_group())
        elif word in ("<", "["):
            type_ = self._sequence_type(word)
        else:
            raise Unreadable(f"expected a type, found {word[:40]!r}")
        self.depth -= 1
        extent = self.source.extent(type_)
        self._within(extent.scalars, MAX_SCALARS, "elements in a type")
        self._within(extent.fields, MAX_FIELDS, "fields in a type")
        self._within(extent.depth, DEEPEST_NESTING, "levels of nesting")
        return type_

    def _sequence_type(self, bracket: str) -> Type:
        count = self.number()
        self.expect("x")
        element = self.type()
        self.expect("]" if bracket == "[" else ">")
        if bracket == "[":
            return ArrayType(count, element)
        if count == 0 or not isinstance(element, IntType | FloatType | PointerType):
            raise Unreadable(f"<{count} x {element}> is not a vector type")
        return VectorType(self._within(count, MAX_LANES, "lanes in a vector"), element)

    def _descend(self) -> None:
        self.depth = self._within(self.depth + 1, DEEPEST_NESTING, "levels of nesting")

    def _within(self, amount: int, limit: int, what: str) -> int:
        if amount > limit:
            raise InputError(f"{self.source.location(self.start)}: more than the limit of {limit:,} {what}")
        return amount

    def at_attribute(self) -> bool:
        return self.next not in _NOT_ATTRIBUTES and _ATTRIBUTE.fullmatch(self.next) is not None

    def attributes(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        while self.at_attribute():
            found |= self.attribute()
        return found

    def attribute(self) -> Attributes:
        word = self.take()
        if word[0] == "#":
            return self.source.attribute_group(word)
        value: Any = ""
        if self.accept("="):
            value = plain_name(self.take())
        elif word in ("align", "cc") and self.next != "(":
            value = self.number()
        elif word in ("section", "partition", "gc", "code_model"):
            value = plain_name(self.take())
        elif word in _TYPED_ATTRIBUTES and self.accept("("):
            value = self.type()
            self.expect(")")
        elif word == "range" and self.accept("("):
            type_ = self.type()
            value = tuple(self.listed(lambda: self._integer(self.take(), type_), ")"))
            if len(value) != 2:
                raise Unreadable("a range has two ends")
        elif self.next == "(":
            value = self.skip_group()[1:-1].strip()
            value = int(value) if value.isdecimal() and len(value) <= 20 else value
        return {plain_name(word): value}

    def flags(self) -> frozenset[str]:
        found = []
        while self.next in _FLAGS or self.next == "inrange":
            if (word := self.take()) != "inrange":
                found.append(word)
            elif self.next == "(":
                found.append(word + self.skip_group())
        return frozenset(found)

    def metadata_text(self) -> str:
        """A reference such as !12, or a node written in place."""
        start, word = self.start, self.take()
        if (word == "!" and self.next == "{") or (word[1:2].isalpha() and self.next == "("):
            self.skip_group()
        return self.text[start : self.end]

    def typed_value(self) -> Value:
        self.accept("inrange")
        return self.value(self.type())

    def value(self, type_: Type) -> Value:
        word = self.next
        if word[:1] == "%":
            return values.Local(type_, plain_name(self.take()[1:]))
        if word[:1] == "@":
            return values.Symbol(type_, plain_name(self.take()[1:]))
        if word in _FILLERS:
            return _FILLERS[self.take()](type_)
        if word in _OPAQUE_VALUES or type_ is _WORD_TYPES["metadata"]:
            return self._opaque(type_)
        if word in ("<", "[", "{", "splat") or word in OPERATORS:
            self._descend()
            value = self._expression() if word in OPERATORS else self._aggregate(type_)
            self.depth -= 1
            if value.type != type_ and not isinstance(type_, PointerType):
                raise Unreadable(f"expected a value of type {type_}, found one of {value.type}")
            return value
        return self._literal(self.take(), type_)

    def _literal(self, word: str, type_: Type) -> Value:
        if isinstance(type_, FloatType):
            payload = self.skip_group() if word.endswith("nan") and self.next == "(" else ""
            return values.Scalar(type_, read_float(word + payload, type_))
        if word == "null" and isinstance(type_, PointerType):
            return values.Scalar(type_, 0)
        if word.startswith('c"') and type_ == ArrayType(len(data := unescape(word[1:])), types.I8):
            return values.String(type_, data)
        return values.Scalar(type_, self._integer(word, type_))

    def _integer(self, word: str, type_: Type) -> int:
        if word in ("true", "false") and type_ == types.I1:
            return int(word == "true")
        if not isinstance(type_, IntType) or not _INTEGER.fullmatch(word):
            raise Unreadable(f"expected a value of type {type_}, found {word[:40]!r}")
        number = int(word[3:], 16) if word[0] in "us" else int(word)
        if word[0] == "s" and number:  # its sign is its highest set bit
            number -= 1 << number.bit_length()
        return number & ((1 << type_.bits) - 1)

    def _aggregate(self, type_: Type) -> Value:
        word = self.take()
        if word == "splat":
            self.expect("(")
            element = self.typed_value()
            self.expect(")")
            if not isinstance(type_, VectorType) or element.type != type_.element:
                raise Unreadable(f"a splat of {element.type} as {type_} is not modelled")
            return values.Splat(type_, element)
        packed = word == "<" and isinstance(type_, StructType) and self.accept("{")
        parts = tuple(self.listed(self.typed_value, "}" if packed else {"<": ">", "[": "]", "{": "}"}[word]))
        if packed:
            self.expect(">")
        if isinstance(type_, StructType):
            fits = tuple(part.type for part in parts) == type_.fields and packed == type_.packed
        else:
            fits = isinstance(type_, ArrayType | VectorType) and len(parts) == type_.count
            fits = fits and all(part.type == types.member_type(type_, 0) for part in parts)
        if not fits:
            raise Unreadable(f"the elements do not make a {type_}")
        return values.Aggregate(type_, parts)

    def _opaque(self, type_: Type) -> Value:
        start = self.start
        if self.next[:1] == "!":
            self.metadata_text()
        elif type_ is _WORD_TYPES["metadata"]:
            self._descend()
            self.typed_value()
            self.depth -= 1
        elif (word := self.take()) == "asm":
            while self.next != "(":
                self.take()
        elif word != "none":
            self.skip_group()
        return values.Opaque(type_, self.text[start : self.end])

    def _expression(self) -> Value:
        instruction = Instruction(self.take())
        self.operator(instruction, constant=True)
        return values.Expression(instruction.type, instruction)

    def more_operands(self) -> bool:
        """Passes a comma, unless what follows it is an alignment or metadata."""
        if self.next != "," or self.peek(1)[:1] == "!" or self.peek(1) in ("align", "addrspace"):
            return False
        return self.accept(",")

    def operator(self, into: Instruction, *, constant: bool = False) -> None:
        """What follows one of `OPERATORS`, in an instruction or in a constant expression."""
        op = into.op
        into.flags = self.flags()
        if op in ("icmp", "fcmp"):
            into.predicate = self.take()
        if constant:
            self.expect("(")
        if op == "getelementptr":
            into.element_type = self.type()
            self.expect(",")
        into.operands = operands = [self.typed_value()]
        paired = op in BINARY or op in ("icmp", "fcmp")
        while self.more_operands():
            operands.append(self.value(operands[0].type) if paired and not constant else self.typed_value())
        if op in values.CASTS:
            self.expect("to")
        into.type = self.type() if op in values.CASTS else _result_type(op, [operand.type for operand in operands])
        if constant:
            self.expect(")")


def _result_type(op: str, given: list[Type]) -> Type:
    match op, given:
        case "getelementptr", [base, *_] if isinstance(types.scalar_of(base), PointerType):
            lanes = next((type_.count for type_ in given if isinstance(type_, VectorType)), 0)
            return VectorType(lanes, types.scalar_of(base)) if lanes else base
        case "icmp" | "fcmp", [a, b] if a == b:
            return VectorType(a.count, types.I1) if isinstance(a, VectorType) else types.I1
        case _, [a, b] if op in BINARY and a == b:
            return a
        case "fneg" | "freeze", [a]:
            return a
        case "select", [condition, a, b] if a == b and types.scalar_of(condition) == types.I1:
            return a
        case "extractelement", [VectorType() as vector, IntType()]:
            return vector.element
        case "insertelement", [VectorType() as vector, element, IntType()] if element == vector.element:
            return vector
        case "shufflevector", [VectorType() as a, b, VectorType() as mask] if a == b:
            return VectorType(mask.count, a.element)
    raise Unreadable(f"{op} does not take {', '.join(map(str, given))}")
