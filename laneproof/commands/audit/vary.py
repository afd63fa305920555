"""Rewrites a global or a function for neighbouring lane counts and widths."""

import re
from collections.abc import Iterator

from laneproof.ir.excerpts import Excerpts, Item, tidy
from laneproof.ir.module import Global

_VECTOR = re.compile(r"<\s*(\d{1,4})\s+x\s+(\w+)\s*>")
_LITERAL = re.compile(r"<\s*((?:i\d+|half|bfloat|float|double|ptr)\s[^<>()]*)>")
_SHUFFLE = re.compile(r"(shufflevector\s+<\s*(\d+)\s[^\n]*,\s*)(<\s*\d+\s+x\s+i32\s*>\s*(?:<[^<>]*>|\w+))")
_LANE_INDEX = re.compile(r"((?:extract|insert)element\s+<\s*(\d+)\s[^\n]*,\s*)(i\d+\s+)(\d+)(?=\s*(?:$|,\s*!))", re.M)
_FIXED = "\0"  # stands for the i of a type that must keep its width


def variants(excerpts: Excerpts, item: Item) -> Iterator[tuple[str, str]]:
    """What was changed, and the IR. Some are not valid, which the compiler is left to say."""
    source = tidy(excerpts.text([item.name]))
    shapes = _VECTOR.findall(_SHUFFLE.sub(r"\1", tidy(item.text)))
    for old in sorted({int(count) for count, _ in shapes}):
        for new in sorted({old - 2, old - 1, old + 1, old + 2, old // 2, 2 * old} - {-1, 0, old}):
            yield f"{old} lanes as {new}", _with_count(source, old, new)
    elements = [element for _, element in shapes] or re.findall(r"\bi\d{1,3}\b", tidy(item.text))
    for old in sorted({int(name[1:]) for name in elements if re.fullmatch(r"i\d{1,3}", name)}):
        if old > 1 or isinstance(item, Global) or shapes:
            nearby = {old - 1, old + 1, old // 2, 2 * old}
            if old % 8 == 0:
                nearby |= {old - 8, old + 8}
            for new in sorted(width for width in nearby if 0 < width <= 128):
                yield f"i{old} as i{new}", _with_width(source, old, new)


def _with_count(text: str, old: int, new: int) -> str:
    def moved(lane: int) -> int:
        """The last lane stays the last."""
        return new - 1 if lane == old - 1 else lane % new

    def shuffle(found: re.Match[str]) -> str:
        if int(found[2]) != old:
            return found[0]
        entries = re.sub(r"(?<=i32 )\d+", lambda n: str(int(n[0]) // old * new + moved(int(n[0]) % old)), found[3])
        return found[1] + entries

    def index(found: re.Match[str]) -> str:
        return found[1] + found[3] + str(moved(int(found[4]))) if int(found[2]) == old else found[0]

    def literal(found: re.Match[str]) -> str:
        lanes = [lane.strip() for lane in found[1].split(",")]
        return f"<{', '.join(lanes[n % old] for n in range(new))}>" if len(lanes) == old else found[0]

    text = _LITERAL.sub(literal, _LANE_INDEX.sub(index, _SHUFFLE.sub(shuffle, text)))
    text = _VECTOR.sub(lambda found: f"<{new} x {found[2]}>" if int(found[1]) == old else found[0], text)
    return re.sub(rf"(?<=\.v){old}(?=[a-z]+\d+\b)", str(new), text)


def _with_width(text: str, old: int, new: int) -> str:
    def fitted(number: str) -> str:
        value = {"true": 1, "false": 0}.get(number)
        value = int(number) if value is None else value
        return str(value if -(1 << new - 1) <= value < 0 else value % (1 << new))

    def line(code: str) -> str:
        if code.startswith(("!", "target", "attributes")) or "getelementptr" in code:
            return code
        code = _SHUFFLE.sub(lambda found: found[1] + found[3].replace("i32", f"{_FIXED}32"), code)
        code = _LANE_INDEX.sub(lambda found: found[1] + _FIXED + found[3][1:] + found[4], code)
        code = re.sub(rf"\bi{old}(\s+)(-?\d+|true|false)\b", lambda found: f"i{old} {fitted(found[2])}", code)
        code = re.sub(rf"(\bi{old} [^,]+, )(-?\d+)$", lambda found: found[1] + fitted(found[2]), code)
        return re.sub(rf"(?:(?<![\w%@.])|(?<=\.)|(?<=\d))i{old}\b", f"i{new}", code).replace(_FIXED, "i")

    return "\n".join(map(line, text.split("\n")))
