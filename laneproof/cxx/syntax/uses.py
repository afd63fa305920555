"""The graph of uses between names. It ignores scopes and types, so it has every true dependence and more."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from laneproof.cxx.syntax.decls import Decl
from laneproof.cxx.syntax.lexical import KEYWORDS, words
from laneproof.cxx.syntax.outline import Outline
from laneproof.cxx.syntax.source import SourceFile

EVERYTHING = "#everything"
"""Stands for what any code may use without naming it."""


def with_users(changed: Iterable[str], parts: Iterable[tuple[Iterable[str], Iterable[str]]]) -> set[str]:
    """These names, and those of the parts that use them, however indirectly. A part has its names and its uses."""
    users = defaultdict(list)
    for names, uses in parts:
        for used in uses:
            users[used].append(names)
    found, waiting = set[str](), [*changed]
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += [each for names in users[name] for each in names]
    return found


def of_declarations(text: str) -> Iterator[tuple[set[str], set[str]]]:
    """For each declaration in some C++, the names that stand for it and the names that it uses."""
    outline = Outline(SourceFile("", text))
    yield from (({EVERYTHING}, used_in(using)) for using in outline.using_directives)
    decls = outline.family
    aliases = {name for decl in decls if decl.is_alias for name in decl.names}
    for decl in decls:
        layout = {decl.owner} if decl.parent and not decl.is_function else set()
        yield stands_for(decl, aliases) | layout, used_in(decl)


def used_in(decl: Decl) -> set[str]:
    names = decl.uses | words(" ".join(decl.conditions))
    return names | {decl.owner} if "this" in decl.uses else names


def stands_for(decl: Decl, aliases: set[str]) -> set[str]:
    """What runs without being named goes with its class or, for an operator, with its operands' types."""
    if decl.is_macro_call or decl.specialises_std or "_Pragma" in decl.uses:
        return decl.names | {EVERYTHING}
    if not (decl.is_function and decl.implicit):
        return decl.names
    if decl.owner and not decl.is_friend:
        return decl.names | {decl.owner}
    types = decl.uses_in_signature - KEYWORDS
    return decl.names | ({EVERYTHING} if types & {"template", *aliases} else types)
