"""Works out which CHECK lines speak of which global's declaration."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

from laneproof.errors import Unsupported
from laneproof.review.directives import Directive
from laneproof.review.patterns import BLOCK, Pattern, Variables

_HEAD_WORDS = r"visible|extern|weak|common|global|const|shared|local|align|attribute|managed|pred|[busf]?\d+"
_HEAD = re.compile(rf"(?:[ ().{BLOCK}]|\b(?:{_HEAD_WORDS})\b)*+", re.ASCII)
_NAME = re.compile(rf"(?<![\w$.{BLOCK}])[\w${BLOCK}]+", re.ASCII)
_WORD = re.compile(r"[\w$]+", re.ASCII)
_AFTER_NAME = re.compile(rf" ?(?:[\[=;{BLOCK}]|$)")
_ELEMENT_TYPE = re.compile(r"(?<![\w$])([busf])(\d{1,4}) ?$", re.ASCII)
_ONLY_DATA = re.compile(rf"[-\d\s,;=\[\]{{}}{BLOCK}]*\d[-\d\s,;=\[\]{{}}{BLOCK}]*", re.ASCII)
_LONGEST_HEAD = 200


@dataclass
class Mention:
    """The patterns that must match on one line of PTX, the first from the global's name on."""

    candidates: list[str]
    """The globals that it may be about, by their names in the IR."""
    patterns: list[Pattern]
    certain: bool = True
    """False if it may as well be about something else, so that a failure to match shows nothing."""
    element_type: tuple[str, int] | None = None
    """As in `.b8` or `.f32`, if the line gives it."""
    others: list[Pattern] = field(default_factory=list)
    """The patterns passed over since the last mention. What they define is not known."""
    banned: dict[int, list[Pattern]] = field(default_factory=dict)
    """The -NOT patterns that stand before each of `patterns`, or after the last, by its index."""
    in_order: bool = True
    """False for -DAG."""

    def used(self, variables: Variables) -> Variables:
        """A copy of those that its patterns read."""
        patterns = chain(self.patterns, *self.banned.values())
        return {name: variables[name] for pattern in patterns for name in pattern.uses if name in variables}


def mentions(directives: Iterable[Directive], names: Mapping[str, str]) -> Iterator[Mention]:
    """`names` gives the IR's name for each name in the PTX."""
    current: Mention | None = None
    passed: list[Pattern] = []
    banned: list[Pattern] = []
    for directive in directives:
        if directive.kind == "NOT":
            banned.append(directive.pattern)
            continue
        pattern = _without_comment(directive.pattern)
        data = directive.kind == "" and _ONLY_DATA.fullmatch(pattern.outline[:_LONGEST_HEAD])
        if current and (directive.kind == "SAME" or (data and not current.patterns[-1].outline.endswith(";"))):
            current.banned[len(current.patterns)], banned = banned, []
            current.patterns.append(pattern)
            continue
        following = _by_name(pattern, names) or _by_expression(pattern, names)
        if current:
            # Any other pattern might match on the same line, where the ban would then end.
            current.banned[len(current.patterns)] = banned if following or directive.kind in ("NEXT", "LABEL") else []
            yield current
        current, banned = following, []
        if current:
            current.others, current.in_order, passed = [*passed, *current.others], directive.kind != "DAG", []
        else:
            passed.append(pattern)
    if current:
        current.banned[len(current.patterns)] = banned
        yield current


def _without_comment(pattern: Pattern) -> Pattern:
    """What llc prints after a declaration's semicolon is no part of its bytes."""
    found = re.search("; ?//", pattern.outline)
    return pattern.part(0, found.start() + 1) if found else pattern


def _by_name(pattern: Pattern, names: Mapping[str, str]) -> Mention | None:
    for word in _WORD.finditer(pattern.outline, 0, _LONGEST_HEAD + 4096):
        head, rest = pattern.outline[: word.start()], pattern.outline[word.end() : word.end() + 2]
        if word[0] in names and not head.endswith(".") and _HEAD.fullmatch(head) and _AFTER_NAME.match(rest):
            return _mention(
                pattern, word.start(), [names[word[0]]], certain=bool(_WORD.search(head)) or ";" not in rest
            )
    return None


def _by_expression(pattern: Pattern, names: Mapping[str, str]) -> Mention | None:
    """A name that is partly or wholly inside a block."""
    for word in _NAME.finditer(pattern.outline, 0, _LONGEST_HEAD):
        head, rest = pattern.outline[: word.start()], pattern.outline[word.end() : word.end() + 2]
        if BLOCK not in word[0] or not _HEAD.fullmatch(head):
            continue
        name = pattern.part(*word.span())
        if rest.startswith(("[", " =")) or (rest.startswith(";") and _WORD.search(head)):
            with contextlib.suppress(Unsupported):
                if found := [names[known] for known in name.among(names)]:
                    specific = len(found) == 1 and not name.among(["?"])
                    return _mention(pattern, word.start(), found, certain=specific and name.find("_", 0, {}) is None)
        inside = [known for block in name.blocks for known in _WORD.findall(block.text or "") if known in names]
        if inside and any("=" in (block.text or "") for block in name.blocks):
            return _mention(pattern, word.start(), [names[inside[0]]], certain=False)
    return None


def _mention(pattern: Pattern, start: int, candidates: list[str], *, certain: bool) -> Mention:
    stated = _ELEMENT_TYPE.search(pattern.outline[:start].rstrip(f" {BLOCK}"))
    element_type = (stated[1], int(stated[2])) if stated else None
    return Mention(candidates, [pattern.part(start)], certain, element_type, [pattern.part(0, start)])
