"""Which functions the differences between two versions of a file may bear on."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from laneproof.cxx.extract.extraction import Extraction, ExtractionRequest
from laneproof.cxx.syntax.decls import Decl
from laneproof.cxx.syntax.lexical import Macro, directives, macros, squeezed, tokens, words
from laneproof.cxx.syntax.outline import Outline
from laneproof.cxx.syntax.source import SourceFile
from laneproof.cxx.syntax.uses import EVERYTHING, stands_for, used_in, with_users

Part = tuple[Hashable, frozenset[str], frozenset[str]]
"""A declaration or a macro: all that it says, the names that stand for it, and the names that it uses."""
_ANYTHING = "#anything"


@dataclass(frozen=True)
class Changes:
    edited: set[str]
    """The names of the declarations and macros that differ."""
    users: list[tuple[frozenset[str], frozenset[str]]]

    def reached_from(self, names: Iterable[str]) -> set[str]:
        return with_users(names, self.users)

    @cached_property
    def affected(self) -> set[str]:
        """The names whose meanings may differ. They include `EVERYTHING` if that is not known."""
        return self.reached_from([*self.edited, _ANYTHING, "__LINE__", "__COUNTER__"])


def changes(old: SourceFile, new: SourceFile) -> Changes:
    before, after = (list(_parts(source)) for source in (old, new))
    differing = set(before) ^ set(after)
    edited = {name for _, names, _ in differing for name in names}
    if [part for part in before if part not in differing] != [part for part in after if part not in differing]:
        edited.add(EVERYTHING)  # a name means what is declared above it
    return Changes(edited, [(names, uses) for _, names, uses in {*before, *after}])


def _parts(source: SourceFile) -> Iterator[Part]:
    """In the order of the file."""
    extraction = Extraction(ExtractionRequest(source, frozenset()))
    own = extraction.outlines[source.path]
    aliases = {name for decl in extraction.decls if decl.is_alias for name in decl.names}
    for outline in extraction.outlines.values():
        placed = [(decl.lines[0], _declaration(decl, aliases)) for decl in outline.family]
        placed += [(macro.line, _macro(macro)) for macro in macros(outline.source.text)]
        placed += [(line, (text, frozenset([EVERYTHING]), frozenset())) for line, text in _rest(outline)]
        yield from (part for _, part in sorted(placed, key=lambda item: item[0]))
    headers = [outline.source.text for outline in extraction.outlines.values() if outline is not own]
    yield (*own.used_namespaces, *headers), frozenset([EVERYTHING]), frozenset()


def _declaration(decl: Decl, aliases: set[str]) -> Part:
    text = (decl.scope, squeezed(decl.text), *decl.conditions)
    names, uses = stands_for(decl, aliases), used_in(decl)
    if decl.parent and decl.is_variable and "static" not in decl.uses:  # a field is part of its class
        names = names | decl.parent.names | set(decl.scope[-1:]) | decl.outermost.names
        uses = uses - decl.names  # or it would change with each namesake
    return text, frozenset(names), frozenset(uses)


def _macro(macro: Macro) -> Part:
    uses = words(macro.replacement) | ({_ANYTHING} if "##" in macro.replacement else set())
    return repr(macro[:3]), frozenset([macro.name]), frozenset(uses)


def _rest(outline: Outline) -> Iterator[tuple[int, str]]:
    """By line: the directives other than `#define`, and whatever else belongs to no declaration."""
    source = outline.source
    for directive in directives(source.text):
        if directive.keyword != "define":
            yield source.text.count("\n", 0, directive.start) + 1, squeezed(directive.text)
    between = source.spliced(0, len(source.data), [(decl.start, decl.end, "\n") for decl in outline.decls])
    for directive in reversed(list(directives(between))):
        between = between[: directive.start] + between[directive.start :].replace(directive.text, "", 1)
    yield 0, " ".join(tokens(squeezed(between)))
