"""The types that clang gives a function's expressions and type names. They replace the index's guesses."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from laneproof.cxx.clang import driver
from laneproof.cxx.clang.source import AstNode, ast_declarations
from laneproof.cxx.slice.compiled_enums import Occurrence, enumerations
from laneproof.cxx.syntax.lexical import decode
from laneproof.cxx.syntax.source import FunctionDef

_BUILT_IN = re.compile(r"((un)?signed|char|short|int|long|bool|float|double| )+|.*\*")
_NO_NUMBER = re.compile(r"^<|^void$|\bvolatile\b|\[|\((?!unnamed|anonymous)")
_CASTS = ("CStyleCastExpr", "CXXStaticCastExpr", "CXXFunctionalCastExpr")
_NAMED = ("DeclRefExpr", "MemberExpr", "ArraySubscriptExpr", "UnaryOperator")
_CALLS = ("CallExpr", "CXXMemberCallExpr", "CXXOperatorCallExpr")
_FUNCTIONS = ("FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl", "CXXDestructorDecl", "CXXConversionDecl")
CLASS = "class"
"""In place of a spelling, for an object that is never converted to a number."""
OF = " : "
"""Between an enumeration's name and its integer type."""


@dataclass(frozen=True)
class CompiledTypes:
    """Each is a built-in type's spelling, an enumeration's, or `CLASS`. A text that has two types has none here."""

    expressions: dict[str, str] = field(default_factory=dict)
    """By source text, with no spaces."""
    aliases: dict[str, str] = field(default_factory=dict)
    members: frozenset[str] = frozenset()
    """The expressions that may be bit-fields."""
    enumerators: dict[str, int] = field(default_factory=dict)

    def __or__(self, other: "CompiledTypes") -> "CompiledTypes":
        """The other's win, and only its enumerators have their values."""
        return CompiledTypes(
            self.expressions | other.expressions,
            self.aliases | other.aliases,
            self.members | other.members,
            other.enumerators,
        )


def compiled_types(function: FunctionDef, options: driver.Options) -> CompiledTypes | None:
    """None if the file does not compile, since clang then takes what it does not know for an int."""
    source = function.source
    if function.template or function.owner_template:
        return None
    tree = driver.syntax_tree(source.text, source.path, options, function.name)
    data = driver.numbered(source.text, source.path).encode(errors="surrogateescape")
    start = len(data) - len(source.data) - 1
    span = range(start + function.node.start_byte, start + function.node.end_byte)
    for node in ast_declarations(tree.output, source.path) if tree.compiles else ():
        offset = node.get("loc", {}).get("offset", -1)
        is_ours = offset in span and data.startswith(function.name.encode(), offset)
        if node.get("kind") in _FUNCTIONS and is_ours:
            return _Reader(function, node, start).types(options)
    return None


class _Reader:
    def __init__(self, function: FunctionDef, tree: AstNode, start: int) -> None:
        """`start` is the offset of the source in what clang read."""
        self._function, self._nodes, self._start = function, [n for n in _descendants(tree) if "type" in n], start

    def types(self, options: driver.Options) -> CompiledTypes:
        expressions, aliases, enumerators = (defaultdict[str, set[str]](set) for _ in range(3))
        members, promoted, classes = set(), set(), self._classes()
        probed = {each for node in self._nodes if _may_be_enum(node, classes) and (each := self._occurrence(node))}
        enums, overloaded = enumerations(self._function, sorted(probed), options), self._overloaded(classes)
        for node in self._nodes:
            written, plain, place = _bare(node["type"]["qualType"]), _plain(node), self._occurrence(node)
            is_known = _BUILT_IN.fullmatch(plain) or plain.startswith("volatile ")
            kind = plain if is_known else CLASS if plain in classes else ""
            enum = enums.get(place) if place and _may_be_enum(node, classes) else None
            if enum:
                kind = CLASS if _last_name(plain) in overloaded else f"{_last_name(plain)}{OF}{enum.integer_type}"
            if kind or _may_be_enum(node, classes) or _NO_NUMBER.search(plain):  # else a probed node has its type
                aliases[written].add(kind)
            if node["kind"] in (*_NAMED, *_CALLS) and not _is_conversion(node) and (text := self._text(node)):
                expressions[text].add(kind)
                enumerators[text].add(str(enum.value) if enum and enum.value is not None and kind != CLASS else "")
                members.update([text] if node["kind"] == "MemberExpr" else [])
            promoted.add(self._promoted_member(node))
        # One that becomes an int though its type would not may be a bit-field.
        typed = {text: kind for text, kind in _agreed(expressions).items() if not (text in promoted and _is_wide(kind))}
        values = {text: int(value) for text, value in _agreed(enumerators).items() if text in typed}
        return CompiledTypes(typed, _agreed(aliases), frozenset(members), values)

    def _overloaded(self, classes: set[str]) -> set[str]:
        """The enumerations on which an operator is a call, such as a set of flags."""
        calls = ([*map(_plain, node["inner"][1:])] for node in self._nodes if node["kind"] == "CXXOperatorCallExpr")
        return {_last_name(operand) for operands in calls if classes.isdisjoint(operands) for operand in operands}

    def _classes(self) -> set[str]:
        """The dump does not tell a class from an enumeration, but its uses do."""
        found: set[str] = set()
        converted: set[str] = set()
        for node in self._nodes:
            if node["kind"] == "CXXConstructExpr":
                found.add(_plain(node))
            elif node["kind"] == "MemberExpr" and node.get("inner"):
                (converted if node["name"].startswith("operator ") else found).add(_plain(node["inner"][0]))
            elif node["kind"] == "CXXOperatorCallExpr":
                callee = node["inner"][0].get("inner", [{}])[0].get("referencedDecl", {})
                found.update([_plain(node["inner"][1])] if callee.get("kind") == "CXXMethodDecl" else [])
        return found - converted

    def _promoted_member(self, node: AstNode) -> str:
        """One that becomes an int."""
        if node["kind"] == "CompoundAssignOperator":
            is_int, operand = node["computeLHSType"]["qualType"] == "int", node["inner"][0]
        elif node.get("castKind") == "IntegralCast":
            is_int, operand = _plain(node) in ("int", "unsigned int"), node["inner"][0]
        else:
            return ""
        while operand["kind"] in ("ImplicitCastExpr", "ParenExpr") and operand.get("castKind") != "IntegralCast":
            operand = operand["inner"][0]
        return self._text(operand) if is_int and operand["kind"] == "MemberExpr" else ""

    def _occurrence(self, node: AstNode) -> Occurrence | None:
        """None for what a macro's own text supplies."""
        first, last = (_as_written(node.get("range", {}).get(end, {})) for end in ("begin", "end"))
        span = range(self._start + self._function.node.start_byte, self._start + self._function.node.end_byte)
        if any(place.get("offset") not in span or "includedFrom" in place for place in (first, last)):
            return None
        is_enumerator = node.get("referencedDecl", {}).get("kind") == "EnumConstantDecl"
        return Occurrence(first["offset"] - self._start, last["offset"] + last["tokLen"] - self._start, is_enumerator)

    def _text(self, node: AstNode) -> str:
        place = self._occurrence(node)
        return "".join(decode(self._function.source.data[place.start : place.end]).split()) if place else ""


def _may_be_enum(node: AstNode, classes: set[str]) -> bool:
    plain = _plain(node)
    is_other = _BUILT_IN.fullmatch(plain) or plain in classes or _NO_NUMBER.search(plain)
    return node["kind"] in (*_NAMED, *_CALLS, *_CASTS) and not is_other and not _is_conversion(node)


def _last_name(spelling: str) -> str:
    return spelling.rpartition("::")[2].removeprefix("enum ")


def _is_wide(kind: str) -> bool:
    integer = kind.rpartition(OF)[2]
    return "long" in integer or integer == "unsigned int"


def _descendants(node: AstNode) -> Iterator[AstNode]:
    waiting = [node]
    while waiting:
        if (node := waiting.pop()).get("kind"):
            yield node
            waiting += node.get("inner", [])


def _as_written(place: AstNode) -> AstNode:
    is_argument = place.get("expansionLoc", {}).get("isMacroArgExpansion")
    return dict(place["spellingLoc"]) if is_argument else place


def _is_conversion(node: AstNode) -> bool:
    """Such a call, and its callee, have the text of the object."""
    callee = node["inner"][0] if node["kind"] == "CXXMemberCallExpr" else node
    return bool(callee["kind"] == "MemberExpr" and callee["name"].startswith("operator "))


def _bare(spelling: str) -> str:
    return " ".join(re.sub(r"\bconst\b|&", " ", spelling).split())


def _plain(node: AstNode) -> str:
    return _bare(node["type"].get("desugaredQualType") or node["type"]["qualType"])


def _agreed(kinds: dict[str, set[str]]) -> dict[str, str]:
    return {text: kind for text, (kind, *others) in kinds.items() if kind and not others}
