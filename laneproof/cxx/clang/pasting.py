"""Pastes our own headers into a text, so that a saved reproducer stands alone."""

import re
from functools import cache
from pathlib import Path

from laneproof.cxx.syntax.lexical import line_marker
from laneproof.support.files import read_text

_FOLDER = Path(__file__).parents[1] / "extract" / "include"
_INCLUDE = re.compile(r'^#include "(\w+\.h)"$', re.M)


def pasted(text: str, name: str, seen: set[str], place: str) -> str:
    """Each header once. `place` comes before their names in the line markers."""

    def paste(found: re.Match[str]) -> str:
        if found[1] in seen:
            return ""
        seen.add(found[1])
        resume = line_marker(place + name, text.count("\n", 0, found.end()) + 1)
        guard = f"LANEPROOF_{found[1].upper().replace('.', '_')}"
        return f"#ifndef {guard}\n#define {guard}{pasted(header_text(found[1]), found[1], seen, place)}\n#endif{resume}"

    return line_marker(place + name, 1) + _INCLUDE.sub(paste, text)


@cache
def header_text(name: str) -> str:
    return read_text(_FOLDER / name)
