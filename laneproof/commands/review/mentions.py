"""Works out which CHECK lines speak of which global's declaration."""

import contextlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain

from laneproof.commands.review.patterns import BLOCK, Pattern, Variables
from laneproof.commands.review.runs import CheckDirective
from laneproof.support.errors import Unsupported
from laneproof.targets.backend import DeclarationSyntax

_NAME = re.compile(rf"(?<![\w$.{BLOCK}])[\w${BLOCK}]+", re.ASCII)
_WORD = re.compile(r"[\w$]+", re.ASCII)
_AFTER_NAME = re.compile(rf" ?(?:[\[=;{BLOCK}]|$)")
_ONLY_DATA = re.compile(rf"[-\d\s,;=\[\]{{}}{BLOCK}]*\d[-\d\s,;=\[\]{{}}{BLOCK}]*", re.ASCII)
_LONGEST_HEAD = 200


@dataclass
class Mention:
    """The patterns that must match on one line of assembly, the first from the global's name on."""

    directive: CheckDirective
    head: Pattern
    """What the first pattern has before the name."""
    candidates: list[str]
    """The globals that it may be about, by their names in the IR."""
    patterns: list[Pattern]
    certain: bool = True
    """False if it may as well be about something else, so that a failure to match shows nothing."""
    element_type: str = ""
    """Such as b8, if the line gives it."""
    banned: dict[int, list[Pattern]] = field(default_factory=dict)
    """The -NOT patterns that stand before each of `patterns`, or after the last, by its index."""
    following: Pattern | None = None
    """The next pattern, if it might match on the same line. The last bans would end there."""

    def used(self, variables: Variables) -> Variables:
        """A copy of those that its patterns read."""
        patterns = chain(self.patterns, *self.banned.values())
        if self.following and self.banned.get(len(self.patterns)):
            patterns = chain(patterns, [self.following])
        return {name: variables[name] for pattern in patterns for name in pattern.uses if name in variables}


def mentions(
    directives: Iterable[CheckDirective], names: Mapping[str, str], syntax: DeclarationSyntax
) -> list[Mention | CheckDirective]:
    """In order, with the directives that are part of none. `names` gives the IR's name for each name in assembly."""
    steps: list[Mention | CheckDirective] = []
    current: Mention | None = None
    finder = _Finder(names, syntax)
    bans: list[CheckDirective] = []
    for directive in directives:
        if directive.kind == "NOT":
            bans.append(directive)
            continue
        pattern = _without_comment(directive.pattern)
        if current:
            current.banned[len(current.patterns)] = [ban.pattern for ban in bans]
        if current and _continues(current, directive):
            current.patterns.append(pattern)
        else:
            following = finder.by_name(directive, pattern) or finder.by_expression(directive, pattern)
            if current and not following and directive.kind not in ("NEXT", "EMPTY"):
                current.following = pattern
            steps += [*bans, following or directive]
            current = following
        bans = []
    if current:
        current.banned[len(current.patterns)] = [ban.pattern for ban in bans]
    return [*steps, *bans]


def _continues(mention: Mention, directive: CheckDirective) -> bool:
    if mention.directive.kind == "DAG":  # what comes next follows the whole group
        return False
    is_data = directive.kind == "" and _ONLY_DATA.fullmatch(directive.pattern.outline[:_LONGEST_HEAD])
    return directive.kind == "SAME" or (bool(is_data) and not mention.patterns[-1].outline.endswith(";"))


def _without_comment(pattern: Pattern) -> Pattern:
    """What llc prints after a declaration's semicolon is no part of its bytes."""
    found = re.search("; ?//", pattern.outline)
    return pattern.part(0, found.start() + 1) if found else pattern


class _Finder:
    """Finds the global that a pattern names."""

    def __init__(self, names: Mapping[str, str], syntax: DeclarationSyntax) -> None:
        self._names, self._syntax = names, syntax
        self._head = re.compile(rf"(?:[ ().{BLOCK}]|\b(?:{syntax.head_word})\b)*+", re.ASCII)

    def by_name(self, directive: CheckDirective, pattern: Pattern) -> Mention | None:
        for word in _WORD.finditer(pattern.outline, 0, _LONGEST_HEAD + 4096):
            head, rest = pattern.outline[: word.start()], pattern.outline[word.end() : word.end() + 2]
            if (
                word[0] in self._names
                and not head.endswith(".")
                and self._head.fullmatch(head)
                and _AFTER_NAME.match(rest)
            ):
                return self._mention(
                    directive,
                    pattern,
                    word.start(),
                    [self._names[word[0]]],
                    certain=bool(_WORD.search(head)) or ";" not in rest,
                )
        return None

    def by_expression(self, directive: CheckDirective, pattern: Pattern) -> Mention | None:
        """A name that is partly or wholly inside a block."""
        for word in _NAME.finditer(pattern.outline, 0, _LONGEST_HEAD):
            head, rest = pattern.outline[: word.start()], pattern.outline[word.end() : word.end() + 2]
            if BLOCK not in word[0] or not self._head.fullmatch(head):
                continue
            name = pattern.part(*word.span())
            if rest.startswith(("[", " =")) or (rest.startswith(";") and _WORD.search(head)):
                with contextlib.suppress(Unsupported):
                    if found := [self._names[known] for known in name.among(self._names)]:
                        specific = len(found) == 1 and not name.among(["?"])
                        return self._mention(
                            directive, pattern, word.start(), found, certain=specific and name.find("_", 0, {}) is None
                        )
            inside = [
                known for block in name.blocks for known in _WORD.findall(block.text or "") if known in self._names
            ]
            if inside and any("=" in (block.text or "") for block in name.blocks):
                return self._mention(directive, pattern, word.start(), [self._names[inside[0]]], certain=False)
        return None

    def _mention(
        self, directive: CheckDirective, pattern: Pattern, start: int, candidates: list[str], *, certain: bool
    ) -> Mention:
        stated = self._syntax.element_type.search(pattern.outline[:start].rstrip(f" {BLOCK}"))
        element_type = stated[1] if stated else ""
        return Mention(directive, pattern.part(0, start), candidates, [pattern.part(start)], certain, element_type)
