"""Finds the lines of a test that one call of FileCheck reads."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from laneproof.commands.review.numeric import Number, read_block
from laneproof.commands.review.patterns import Pattern, Variables
from laneproof.commands.review.runs import FileCheckRun
from laneproof.support.errors import Unsupported

_SUFFIX = (
    r"(?:-(?P<kind>NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-(?P<count>\d{1,9})))?(?P<literal>\{\s*LITERAL\s*\})?:"
    r"|(?P<malformed>-COUNT-|-(?:DAG|NEXT|SAME|EMPTY)-NOT:|-NOT-(?:DAG|NEXT|SAME|EMPTY):)"
)


@dataclass(frozen=True)
class CheckDirective:
    kind: str
    """NEXT, SAME, NOT, DAG, LABEL or EMPTY; empty for a plain one."""
    pattern: Pattern
    count: int = 1
    """The n of -COUNT-n."""
    prefix: str = ""
    has_odd_spaces: bool = False
    """Whether --strict-whitespace would change its meaning."""


def read_directives(text: str, run: FileCheckRun) -> Iterator[CheckDirective]:
    """A line's first prefix counts, wherever it stands. A comment prefix hides the rest of its line.

    A directive for which FileCheck rejects the whole file is `Unsupported`.
    """
    checks, comments = ("|".join(map(re.escape, words)) for words in (run.prefixes, run.comment_prefixes))
    opening = re.compile(rf"(?<![\w-])(?:(?P<comment>{comments}):|(?P<prefix>{checks})(?:{_SUFFIX}))", re.ASCII)
    is_first = True
    for number, line in enumerate(text.split("\n"), 1):
        if (found := opening.search(line)) is None or found["comment"]:
            continue
        written, count = line[found.end() :], int(found["count"] or 1)
        kind = "" if found["count"] else found["kind"] or ""
        pattern = Pattern.read(written, number, literal=bool(found["literal"]), ignore_case=run.ignore_case)
        if found["malformed"] or not count:
            raise Unsupported(f"FileCheck would reject the directive on line {number}")
        if (kind == "EMPTY") == bool(pattern.outline):
            raise Unsupported(f"FileCheck would reject line {number}: -EMPTY takes no pattern, and all others need one")
        if is_first and kind in ("NEXT", "SAME", "EMPTY"):
            raise Unsupported(f"FileCheck would reject line {number}: -{kind} has no line to follow")
        if kind == "LABEL" and any(block.opening == "[[" for block in pattern.blocks):
            raise Unsupported(f"FileCheck would reject line {number}: -LABEL takes no variable")
        is_first &= kind in ("NOT", "DAG")
        spaced = written if run.full_lines else written.strip(" \t")
        is_odd = spaced != " ".join(spaced.split())
        yield CheckDirective(
            kind, replace(pattern, ends_line=run.full_lines and kind != "NOT"), count, found["prefix"], is_odd
        )


def unrolled(directives: Iterable[CheckDirective], run: FileCheckRun, max_count: int) -> Iterator[CheckDirective]:
    """With -COUNT-n as n plain directives, and --implicit-check-not as the -NOT lines that it stands for."""
    bans = [CheckDirective("NOT", Pattern.read(ban, ignore_case=run.ignore_case)) for ban in run.implicit_bans]
    yield from bans
    for directive in directives:
        yield from [directive] * min(directive.count, max_count)
        if directive.kind not in ("NOT", "DAG"):
            yield from bans


def defined_variables(run: FileCheckRun) -> Variables:
    variables: Variables = {}
    for definition in run.defines:
        name, _, value = definition.partition("=")
        if name.startswith("#"):
            form, number = read_block(f"{name[1:]}:{value}", variables)
            variables[name[1:].rpartition(",")[2].strip()] = None if number is None else Number(number, form)
        else:
            variables[name] = value
    return variables
