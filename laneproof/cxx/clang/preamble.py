"""The leading `#include` lines of a text, which can be precompiled without changing what it means."""

import os
import re
from collections.abc import Iterable, Iterator

from laneproof.cxx.syntax.lexical import INCLUDE, without_literals

_OUR_PART = re.compile(r'(?ms)^#line \d+ "(?:<laneproof>/|--).*?(?=^#line \d+ "(?!<laneproof>/|--)|\Z)')
_GUARD = re.compile(r"#\s*(?:ifndef\s+|if\s+!\s*defined\s*\(?\s*)(\w+)[^\n]*\n\s*#\s*define\s+\1[ \t]*$", re.M)
_HARMLESS = re.compile(r"\s*(#\s*(line|if|ifdef|ifndef|else|elif|endif|pragma\s+once)\b.*)?")
_COMMENT = re.compile(r'"(?:\\.|[^"\\\n])*"|(//[^\n]*|/\*.*?\*/)', re.S)
_START = 8192  # characters of a header in which its guard is sought


def preamble(text: str, included: Iterable[str]) -> str:
    """`included` has the headers that the preprocessor reads, so an `#include` that it skips is left out."""
    paths = [os.path.abspath(path) for path in included]
    chosen: dict[str, None] = {}
    for name in _leading_includes(text):
        path = os.path.normpath(name[1:-1])
        found = [each for each in paths if each == path or each.endswith(os.sep + path)]
        if (
            found and name[0] == "<" and not path.startswith("llvm/")
        ):  # the system's are guarded, or meant to be read twice
            chosen[name] = None
        elif len(set(found)) == 1 and _is_guarded(found[0]):
            chosen[f'"{found[0]}"'] = None
        elif found:
            break
    return "".join(f"#include {name}\n" for name in chosen)


def _leading_includes(text: str) -> Iterator[str]:
    """Up to the user's first declaration, or first macro other than a header's guard."""
    code = _COMMENT.sub(lambda found: " " if found[1] else found[0], _OUR_PART.sub("", text))
    for line in _GUARD.sub("", code).split("\n"):
        if include := INCLUDE.match(line):
            yield include[1]
        elif not _HARMLESS.fullmatch(line):
            return


def _is_guarded(path: str) -> bool:
    with open(path, encoding="latin-1") as file:
        start = without_literals(file.read(_START)).lstrip()
    return bool(_GUARD.match(start) or re.match(r"#\s*pragma\s+once", start))
