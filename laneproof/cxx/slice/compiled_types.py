"""The types that clang gives a function's expressions and type names. They replace the index's guesses."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from laneproof.cxx.clang import driver
from laneproof.cxx.clang.source import AstNode, ast_declarations
from laneproof.cxx.syntax.lexical import decode
from laneproof.cxx.syntax.source import FunctionDef

_BUILT_IN = re.compile(r"((un)?signed|char|short|int|long|bool|float|double| )+|.*\*")
_NAMED = ("DeclRefExpr", "MemberExpr", "ArraySubscriptExpr", "UnaryOperator")
_CALLS = ("CallExpr", "CXXMemberCallExpr", "CXXOperatorCallExpr")
_FUNCTIONS = ("FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl", "CXXDestructorDecl", "CXXConversionDecl")
CLASS = "class"
"""In place of a spelling, for an object that is never converted to a number."""


@dataclass(frozen=True)
class CompiledTypes:
    """Each is a built-in type's spelling, or `CLASS`. A text that has two types in the function has none here."""

    expressions: dict[str, str] = field(default_factory=dict)
    """By source text, with no spaces."""
    aliases: dict[str, str] = field(default_factory=dict)
    members: frozenset[str] = frozenset()
    """The expressions that may be bit-fields."""

    def __or__(self, other: "CompiledTypes") -> "CompiledTypes":
        """The other's win."""
        return CompiledTypes(
            self.expressions | other.expressions, self.aliases | other.aliases, self.members | other.members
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
            return _Reader(node, data, span).types()
    return None


class _Reader:
    def __init__(self, function: AstNode, data: bytes, span: range) -> None:
        self._nodes, self._data, self._span = list(_descendants(function)), data, span

    def types(self) -> CompiledTypes:
        expressions, aliases, members = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set), set()
        classes = self._classes()
        for node in self._nodes:
            if "type" not in node:
                continue
            written, plain = _bare(node["type"]["qualType"]), _plain(node)
            kind = plain if _BUILT_IN.fullmatch(plain) else CLASS if plain in classes else ""
            aliases[written].add(kind)
            if node["kind"] in (*_NAMED, *_CALLS) and not _is_conversion(node) and (text := self._text(node)):
                expressions[text].add(kind)
                members.update([text] if node["kind"] == "MemberExpr" else [])
            elif text := self._promoted_member(node):
                expressions[text].add("")
        return CompiledTypes(_agreed(expressions), _agreed(aliases), frozenset(members))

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
        """One that becomes an int though its type would not, so that it may be a bit-field."""
        if node["kind"] == "CompoundAssignOperator":
            is_int, operand = node["computeLHSType"]["qualType"] == "int", node["inner"][0]
        elif node.get("castKind") == "IntegralCast":
            is_int, operand = _plain(node) in ("int", "unsigned int"), node["inner"][0]
        else:
            return ""
        while operand["kind"] in ("ImplicitCastExpr", "ParenExpr") and operand.get("castKind") != "IntegralCast":
            operand = operand["inner"][0]
        is_wide = "long" in _plain(operand) or _plain(operand) == "unsigned int"
        return self._text(operand) if is_int and is_wide and operand["kind"] == "MemberExpr" else ""

    def _text(self, node: AstNode) -> str:
        """Nothing for what a macro's own text supplies."""
        first, last = (_as_written(node.get("range", {}).get(end, {})) for end in ("begin", "end"))
        if first.get("offset") not in self._span or last.get("offset") not in self._span:
            return ""
        return "".join(decode(self._data[first["offset"] : last["offset"] + last["tokLen"]]).split())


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
