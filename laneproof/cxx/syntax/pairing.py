"""Which function, line or other part of an old version each one of the new version stands for."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from laneproof.cxx.syntax.lexical import tokens
from laneproof.cxx.syntax.source import FunctionDef, SourceFile
from laneproof.cxx.syntax.trees import text_of

T = TypeVar("T")
Score = Callable[[T, T], float]
_MAX_CANDIDATES = 40_000
_NEAR = 20
_MIN_LIKENESS = 0.6


def similarity(a: str, b: str) -> float:
    return SequenceMatcher(None, tokens(a)[:400], tokens(b)[:400], autojunk=False).ratio()


def align(
    old: Sequence[T], new: Sequence[T], key: Callable[[T], Hashable], near: Score[T], far: Score[T]
) -> dict[int, int]:
    """New places to old ones: equal keys in order, then the best scores within a changed block, then anywhere."""
    pairs: dict[int, int] = {}
    blocks = []
    for tag, a, a_end, b, b_end in _opcodes([*map(key, old)], [*map(key, new)]):
        if tag == "equal":
            pairs |= zip(range(b, b_end), range(a, a_end), strict=True)
        else:
            blocks.append((range(a, a_end), range(b, b_end)))
    everywhere = ([a for olds, _ in blocks for a in olds], [b for _, news in blocks for b in news])
    taken = set(pairs.values())
    for (olds, news), score in [*((block, near) for block in blocks), (everywhere, far)]:
        free_old, free_new = [a for a in olds if a not in taken], [b for b in news if b not in pairs]
        for merit, b, a in sorted((-score(old[a], new[b]), b, a) for a, b in _candidates(free_old, free_new)):
            if merit < 0 and b not in pairs and a not in taken:
                pairs[b] = a
                taken.add(a)
    return pairs


def _candidates(old: Sequence[int], new: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Every pair; in a long block only those near the diagonal, so that the work grows with its length."""
    reach = len(old) if len(old) * len(new) <= _MAX_CANDIDATES else _NEAR
    for place, b in enumerate(new):
        middle = place * len(old) // len(new)
        yield from ((a, b) for a in old[max(middle - reach, 0) : middle + reach + 1])


def _opcodes(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[str, int, int, int, int]]:
    """As difflib's, with the common start and end set aside first: repeated text then pairs by occurrence."""
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[-1 - n] != new[-1 - n]), shortest - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    yield "equal", 0, head, 0, head
    matcher = SequenceMatcher(None, old[head:old_end], new[head:new_end], autojunk=new_end - head > 1000)
    for tag, a, a_end, b, b_end in matcher.get_opcodes():
        yield tag, head + a, head + a_end, head + b, head + b_end
    yield "equal", old_end, len(old), new_end, len(new)


def changed_lines(old: str, new: str) -> set[int]:
    """The new text's lines that the old one lacks, spacing aside."""
    before, after = ([tokens(line) for line in text.split("\n")] for text in (old, new))
    return {
        b + 1
        for tag, _, _, start, end in _opcodes(before, after)
        if tag != "equal"
        for b in range(start, end)
        if after[b]
    }


def paired_functions(old: SourceFile, new: SourceFile) -> Iterator[tuple[FunctionDef | None, FunctionDef | None]]:
    """Every function of either version, with its counterpart if it has one."""
    before, after = old.functions, new.functions
    pairs = align(before, after, _heading, _kinship, _kinship)
    yield from ((before[pairs[n]] if n in pairs else None, function) for n, function in enumerate(after))
    yield from ((before[n], None) for n in sorted(set(range(len(before))) - set(pairs.values())))


def _heading(function: FunctionDef) -> Hashable:
    return function.qualified_name, "".join(text_of(function.declarator).split())


def _kinship(old: FunctionDef, new: FunctionDef) -> float:
    if old.name == new.name:
        likeness = similarity(text_of(old.node), text_of(new.node))
        if old.qualified_name == new.qualified_name:
            return 1 + likeness
        return likeness if likeness > _MIN_LIKENESS else 0
    before, after = (set(text_of(function.body).split()) for function in (old, new))
    likeness = len(before & after) / len(before | after)
    return likeness if likeness > _MIN_LIKENESS and len(after) > 5 else 0
