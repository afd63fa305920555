"""The numbers of arguments with which callers may call both versions of a function."""

from collections.abc import Sequence

from laneproof.cxx.clang.driver import Options
from laneproof.cxx.extract.extraction import Extraction, ExtractionRequest
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.lexical import squeezed, words
from laneproof.cxx.syntax.source import FunctionDef
from laneproof.cxx.syntax.trees import VarDecl
from laneproof.support.errors import InputError


def argument_counts(new: FunctionDef, old: FunctionDef, options: Options) -> list[int]:
    """The greatest first. A call that leaves out only equal literals is the same as one that gives them."""
    ours, theirs = _defaults(new, options), _defaults(old, options)
    most = min(len(ours), len(theirs))
    counts = [n for n in range(most, -1, -1) if all(ours[n:]) and all(theirs[n:])]
    if not counts:
        raise InputError(f"{new.name} has {len(ours)} parameters, and {len(theirs)} at {old.location}")
    is_plain = not words(" ".join(ours)) - {"true", "false"}
    same_types = _types(new.parameters) == _types(old.parameters)
    return [n for n in counts if n == most or not (is_plain and same_types and ours[n:] == theirs[n:])]


def _defaults(function: FunctionDef, options: Options) -> list[str]:
    """For each parameter, from the definition or from a declaration in the file or its headers."""
    cut = Extraction(ExtractionRequest(function.source, frozenset()), options.flags)
    declared = (
        trees.parameters_of(piece.node.child_by_field_name("declarator"))
        for piece in cut.decls
        if piece.is_function and not piece.body and function.name in piece.names
        if "::".join([*piece.scope, function.name]).endswith(function.qualified_name)
    )
    lists = [each for each in declared if len(each) == len(function.parameters)]
    if len(function.source.named(function.qualified_name)) > 1 or len(lists) > 1:  # overloads
        lists = [each for each in lists if _types(each) == _types(function.parameters)]
    return [squeezed(max(p.default for p in same)) for same in zip(function.parameters, *lists, strict=True)]


def _types(parameters: Sequence[VarDecl]) -> list[list[str]]:
    return [
        [word for word in p.type.replace("&", " & ").replace("*", " * ").split() if word != "const"] for p in parameters
    ]
