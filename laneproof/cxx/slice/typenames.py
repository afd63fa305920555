"""The type that a spelling names, on a 64-bit Linux target."""

import re
from dataclasses import replace

from laneproof.cxx.slice import library
from laneproof.cxx.slice.compiled_types import CLASS, OF, CompiledTypes
from laneproof.cxx.slice.expressions import (
    GUESS,
    I64,
    INT,
    NAMED_TYPES,
    OBJECT,
    U64,
    UNSIGNED,
    CType,
    Expr,
    constant,
    guessed,
    make,
)
from laneproof.cxx.slice.index import Index
from laneproof.cxx.syntax.lexical import is_writable, split_arguments, words

_DECORATION = re.compile(r"\b(?:const|constexpr|struct|class|enum|typename|static|inline|mutable)\b|&")
_KEYWORDS = {"signed", "unsigned", "char", "short", "int", "long"}
_WIDTHS = {"char": 8, "short": 16, "long": 64}
_NUMBER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]*)(u?l{0,2}|l{1,2}u)")
_DEDUCED = ("auto", "decltype", "typeof", "__typeof", "__typeof__")
"""One such spelling can name several types."""
_DEEPEST_ALIAS = 12


class Types:
    def __init__(self, index: Index, given: dict[str, CType], compiled: CompiledTypes | None = None) -> None:
        self._index, self.given, self.compiled = index, given, compiled or CompiledTypes()
        self._known: dict[tuple[str, str], CType] = {}

    def with_alias(self, name: str, kind: CType) -> "Types":
        return Types(self._index, self.given | {name: kind}, self.compiled)

    def named(self, spelling: str, scope: str = "", depth: int = 0) -> CType:
        """A name that is not declared anywhere in view is guessed to be `u32`."""
        if (spelling, scope) not in self._known:
            text = " ".join(_DECORATION.sub(" ", spelling).split())
            kind = self._resolve(text, scope, depth + 1) if depth < _DEEPEST_ALIAS else GUESS
            if kind.guessed and self.compiled.aliases.get(text, text) != text:
                kind = self._as_compiled(self.compiled.aliases[text], text)
            if kind.guessed and (not kind.origin or "::" in text):  # a member's type may vary with the template
                kind = replace(kind, origin=(text, scope) if words(text).isdisjoint(_DEDUCED) else None)
            self._known[spelling, scope] = kind
        return self._known[spelling, scope]

    def of_expression(self, text: str) -> CType | None:
        """As clang has it."""
        if not (spelling := self.compiled.expressions.get(text)):
            return None
        kind = self._as_compiled(spelling, "")
        # A store to a bit-field does not keep the whole value.
        return replace(kind, used_bits=kind.bits) if text in self.compiled.members and kind.bits > 1 else kind

    def enumerator(self, text: str) -> Expr | None:
        """As clang has it."""
        if text not in self.compiled.enumerators or not (kind := self.of_expression(text)):
            return None
        value = self.compiled.enumerators[text]
        return make("cast", kind, (constant(value if kind.signed else value % (1 << kind.bits), kind.plain),))

    def _as_compiled(self, spelling: str, name: str) -> CType:
        if OF in spelling:
            enum, _, integer = spelling.rpartition(OF)
            return replace(self.named(integer), name=enum)
        return CType(name=name.rpartition("::")[2] or CLASS) if spelling == CLASS else self.named(spelling)

    def is_sequence(self, name: str) -> bool:
        """One of the library's containers, and not a class of the project's that has such a name."""
        classes = [found for found in self._index.named(name) if found.kind == "class"]
        return bool(library.SEQUENCES.fullmatch(name)) and all(map(library.is_library, classes))

    def hides_reference(self, spelling: str) -> bool:
        """Whether an alias in this spelling makes it a reference that can be assigned through."""
        aliases = [found for word in words(spelling) for found in self._index.named(word) if found.kind == "alias"]
        return any(is_writable(alias.type) for alias in aliases)

    def unseen_name(self, spelling: str, scope: str) -> str:
        """The name that no file in view declares, if that is all that this spelling comes to."""
        kind = self.named(spelling, scope)
        is_unseen = kind.guessed and "&" not in spelling and not self._index.named(kind.name)
        return kind.name if is_unseen and kind.name not in ("auto", *self.given) else ""

    def _resolve(self, text: str, scope: str, depth: int) -> CType:
        if text in self.given:
            return self.given[text]
        if array := re.fullmatch(r"([^\[]*)\[([^\]]*)\](.*)", text):
            return CType(element=self.named(array[1] + array[3], scope, depth), length=array[2].strip())
        if text.endswith("*"):
            return _pointer_to(self.named(text[:-1], scope, depth))
        if text.startswith("volatile ") or text.endswith(" volatile"):
            return CType(name="volatile")
        keywords = text.split()
        if keywords and set(keywords) <= _KEYWORDS:
            bits = next((_WIDTHS[word] for word in keywords if word in _WIDTHS), 32)
            return CType(bits, "unsigned" not in keywords)
        if "double" in keywords:
            return CType(name="double")
        if "__int128" in keywords:
            return CType(name=text)
        if template := re.fullmatch(r"([\w: ]+)<(.*)>", text):
            return self._instance(template[1].strip(), split_arguments(template[2]), scope, depth)
        parts = [part.strip() for part in re.sub(r"<.*>", "", text).split("::") if part.strip()]
        return self._declared(parts, scope, depth) if parts else OBJECT

    def _instance(self, written: str, arguments: list[str], scope: str, depth: int) -> CType:
        home, _, name = written.lstrip(":").rpartition("::")
        if home not in ("", "std", "llvm") and not self._index.is_class(name):
            return CType(name=written)
        first = self.named(arguments[0], scope, depth)
        if name in ("unique_ptr", "shared_ptr"):
            return _pointer_to(first)
        if self.is_sequence(name):
            return CType(name=name, element=first, length=arguments[-1] if name == "array" else "")
        return CType(name="volatile" if name == "atomic" else name)

    def _declared(self, parts: list[str], scope: str, depth: int) -> CType:
        name = parts[-1]
        if name in library.TYPEDEFS and parts[:-1] in ([], ["std"]):
            return library.TYPEDEFS[name]
        meanings, visible = set(), self._index.lookup(tuple(parts), scope)
        for found in visible or self._index.named(name):
            if found.kind == "class":
                meanings.add(CType(name=name))
            elif found.kind == "enum":
                kind = replace(self.named(found.type, found.scope, depth), name=name)
                in_c = "open" in found.traits and self._index.path.endswith(".c")  # there it may be unsigned
                meanings.add(guessed(kind) if in_c or "guessed" in found.traits else kind)
            elif found.kind == "alias" or (found.kind == "macro" and found.value):
                kind = self.named(found.type or found.value, found.scope, depth)
                meanings.add(guessed(kind) if self._index.may_be_overridden(name) else kind)
        if len(meanings) == 1:
            is_namesake = not visible and any(found.kind != "macro" for found in self._index.named(name))
            return namesake(meanings.pop()) if is_namesake else meanings.pop()
        if meanings and not any(kind.bits for kind in meanings):
            return CType(name=name)
        if library.NOT_NUMBERS.fullmatch(name) or parts[0] == "std":
            return CType(name=name)
        usual = NAMED_TYPES.get(name) or library.USUAL_TYPEDEFS.get(name)
        return guessed(usual) if usual else replace(GUESS, name=name)


def namesake(kind: CType) -> CType:
    """The type of something else of the same name is only a guess."""
    return replace(guessed(kind), origin=None)


def unrelated(kind: CType) -> CType:
    """A declaration elsewhere may be a template's, so a guess in it is not known to be the type of anything else."""
    return replace(kind, origin=None, element=kind.element and unrelated(kind.element))


def _pointer_to(target: CType) -> CType:
    return CType(name=target.name, pointer=True, element=target)


def literal(text: str) -> Expr | None:
    """An integer literal, with the first type that holds it. None for any other number."""
    found = _NUMBER.fullmatch(text.lower().replace("'", ""))
    if not found or len(found[1]) > 70:
        return None
    digits, suffix = found.groups()
    value = int(digits, 8 if re.fullmatch("0[0-7]+", digits) else 0)
    for kind in (INT, UNSIGNED, I64, U64):
        allowed = "u" not in suffix if kind.signed else "u" in suffix or digits[0] == "0" or value >> 63
        if allowed and (kind.bits == 64 or "l" not in suffix) and not value >> (kind.bits - kind.signed):
            return constant(value, kind)
    return None
