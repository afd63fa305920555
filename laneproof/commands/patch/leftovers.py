"""The edits that no comparison covers, such as a lost `break`, another callee or a new order. They must be counted."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from tree_sitter import Node

from laneproof.commands.patch.findings import shortened
from laneproof.commands.patch.versions import Versions
from laneproof.cxx.slice.slices import UseSite
from laneproof.cxx.syntax.lexical import decode, squeezed
from laneproof.cxx.syntax.pairing import align
from laneproof.cxx.syntax.source import FunctionDef, SourceFile
from laneproof.cxx.syntax.trees import descendants, last_line_of, line_of, text_of

Masks = Mapping[int, Hashable]
"""By node id: what stands for a part that is compared elsewhere. None leaves it out."""
Pairs = Sequence[tuple[FunctionDef | None, FunctionDef | None]]
_GAP = re.compile(rb"\s{4,}")
_ENDS = (";", ",", "{", "}", "preproc_arg", "system_lib_string", "\n")


class _Phrase(NamedTuple):
    key: tuple[Hashable, ...]
    source: bytes
    first: Node
    last: Node

    @property
    def text(self) -> str:
        return shortened(squeezed(decode(self.source[self.first.start_byte : self.last.end_byte])))


def in_function(old: FunctionDef | None, new: FunctionDef, versions: Versions) -> dict[int, str]:
    """The text of an edit on each line. Each integer expression stands for itself, so only its place is compared."""
    before, after = (
        {site.node.id: versions.pairs.get(site, site) for site in found.sites if _is_compared(site)}
        for found in (versions.old, versions.new)
    )
    edits = _edits([*_phrases(old.source, old.node, before)] if old else [], [*_phrases(new.source, new.node, after)])
    sliced = {line for site in versions.new.sites for line in site.lines} if not old else ()
    return {line: text for line, text in edits.items() if line not in sliced}


def in_file(old: SourceFile, new: SourceFile, functions: Pairs) -> dict[int, str]:
    masks = {f.node.id: n if all(pair) else None for n, pair in enumerate(functions) for f in pair if f}
    return _edits([*_phrases(old, old.root, masks)], [*_phrases(new, new.root, masks)])


def in_attributes(old: SourceFile, new: SourceFile, functions: Pairs) -> dict[int, str]:
    """The edits of what the grammar is not shown, and so no tree has. Not in new or deleted functions."""
    before = _attributes(old, [pair[0] for pair in functions], functions)
    after = _attributes(new, [pair[1] for pair in functions], functions)
    added = {key: line for key, line in after.items() if key not in before}
    edits = {line: shortened(text) for (_, text), line in added.items()}
    for owner, text in before:
        if (owner, text) not in after and all(owner != other for other, _ in added):
            function = None if owner is None else functions[owner][1]
            edits[function.location.line if function else 0] = f"{shortened(text)} (removed)"
    return edits


def _attributes(
    source: SourceFile, own: Sequence[FunctionDef | None], functions: Pairs
) -> dict[tuple[int | None, str], int]:
    """The line of each, by the number of its function and its text."""
    parsed = (b" " * source.root.start_byte + (source.root.text or b"")).ljust(len(source.data))
    found = {}
    for gap in _GAP.finditer(parsed):
        hidden = source.data[gap.start() : gap.end()]
        if not hidden.strip() or not (text := squeezed(decode(hidden))) or text.startswith(("#", "extern", "}")):
            continue
        following = source.data.count(b"\n", 0, gap.end()) + 1
        near = (n for line in (following, following + 1) for n, each in enumerate(own) if each and line in each.lines)
        owner = next(near, None)
        if owner is None or all(functions[owner]):
            for part in filter(None, map(str.strip, text.partition("__global__"))):
                found[owner, part] = following - hidden.lstrip().count(b"\n")
    return found


def _is_compared(site: UseSite) -> bool:
    return bool(site.value.type.bits) and all(node.type != "lambda_expression" for node in descendants(site.node))


def _phrases(source: SourceFile, root: Node, masks: Masks) -> Iterator[_Phrase]:
    """The tokens under `root`, in short runs that do not depend on its layout."""
    stack, key, nodes = [root], list[Hashable](), list[Node]()
    while stack:
        node = stack.pop()
        if node.child_count and node.id not in masks:
            stack += reversed(node.children)
        elif node.type != "comment" and masks.get(node.id, "") is not None:
            text = "" if node.id in masks else text_of(node)
            key.append(masks.get(node.id, squeezed(text) if node.type == "preproc_arg" else text.strip("\r\n")))
            nodes.append(node)
        if key and (node.type in _ENDS or node.type == "function_definition" or not stack):
            yield _Phrase(tuple(key), source.data, nodes[0], nodes[-1])
            key, nodes = [], []


def _edits(old: Sequence[_Phrase], new: Sequence[_Phrase]) -> dict[int, str]:
    pairs = align(old, new, lambda phrase: phrase.key, lambda a, b: 0, lambda a, b: 0)
    added = [(line_of(phrase.first), phrase) for n, phrase in enumerate(new) if n not in pairs]
    places, removed, following = {a: b for b, a in pairs.items()}, [], 0
    for n, phrase in enumerate(old):
        if n in places:
            following = places[n] + 1
        elif following in pairs:  # and so nothing has taken its place
            removed.append((line_of(new[following].first), phrase))
        elif following == len(new):
            removed.append((last_line_of(new[-1].last) if new else 0, phrase))
    edits = [(line, phrase.text) for line, phrase in added] + [(line, f"{p.text} (removed)") for line, p in removed]
    telling = [(line, text) for line, text in edits if text.removesuffix("(removed)").strip("{}; ")]
    return dict(sorted(dict(reversed(telling or edits)).items()))
