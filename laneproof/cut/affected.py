"""Which functions the differences between two versions of a file may bear on."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from laneproof.cut.cutter import Cut, Request
from laneproof.cut.lexical import KEYWORDS, macros, squeezed, words
from laneproof.cut.pieces import Piece
from laneproof.cut.source import Source

Part = tuple[Hashable, frozenset[str], frozenset[str]]
"""A declaration or a macro: all that it says, the names that stand for it, and the names that it uses."""
EVERYTHING, _ANYTHING = "#everything", "#anything"


def affected_names(old: Source, new: Source) -> set[str]:
    """The names whose meanings may differ. They include `EVERYTHING` if that is not known."""
    before, after = (set(_parts(source)) for source in (old, new))
    changed = {name for _, names, _ in before ^ after for name in names}
    return with_users([*changed, _ANYTHING], [(names, uses) for _, names, uses in before | after])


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


def _parts(source: Source) -> Iterator[Part]:
    cut = Cut(Request(source, frozenset()), [], real_llvm=False)
    for piece in cut.pieces:
        uses = piece.uses | words(" ".join(piece.conditions)) | ({piece.owner} if "this" in piece.uses else set())
        yield (piece.scope, squeezed(piece.text), *piece.conditions), frozenset(_stands_for(piece)), frozenset(uses)
    for macro in (macro for outline in cut.outlines.values() for macro in macros(outline.source.text)):
        uses = words(macro.replacement).union([_ANYTHING] * ("##" in macro.replacement))
        yield repr(macro[:3]), frozenset([macro.name]), frozenset(uses)
    own = cut.outlines[source.path]
    headers = [outline.source.text for outline in cut.outlines.values() if outline is not own]
    directives = re.findall(r"(?m)^[ \t]*#[ \t]*(?:include|undef|pragma|if|el|endif).*", source.text)
    yield (*own.used_namespaces, *directives, *headers), frozenset([EVERYTHING]), frozenset()


def _stands_for(piece: Piece) -> set[str]:
    """What runs without being named goes with its class or, for an operator, with its operands' types."""
    if not (piece.is_function and piece.implicit):
        return piece.names
    if piece.owner and not piece.is_friend:
        return piece.names | {piece.owner}
    return piece.names | ({EVERYTHING} if "template" in piece.uses else piece.uses_in_signature - KEYWORDS)
