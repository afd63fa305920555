"""Finds the lines of a test that one call of FileCheck reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from laneproof.review.numeric import Number, read_block
from laneproof.review.patterns import Pattern, Variables
from laneproof.review.runs import Run

_SUFFIX = r"(?:-(?P<kind>NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT)(?:(?<=COUNT)-\d+)?)?(?P<literal>\{\s*LITERAL\s*\})?:"


@dataclass(frozen=True)
class Directive:
    kind: str
    """NEXT, SAME, NOT, DAG, LABEL, EMPTY or COUNT; empty for a plain one."""
    pattern: Pattern


def read_directives(text: str, run: Run) -> Iterator[Directive]:
    """A line's first prefix counts, wherever it stands. A comment prefix hides the rest of its line."""
    checks, comments = ("|".join(map(re.escape, words)) for words in (run.prefixes, run.comment_prefixes))
    opening = re.compile(rf"(?<![\w-])(?:(?P<comment>{comments}):|(?:{checks}){_SUFFIX})", re.ASCII)
    for number, line in enumerate(text.split("\n"), 1):
        if (found := opening.search(line)) and found["comment"] is None:
            literal = bool(found["literal"])
            pattern = Pattern.read(line[found.end() :], number, literal=literal, ignore_case=run.ignore_case)
            yield Directive(found["kind"] or "", replace(pattern, ends_line=run.full_lines and found["kind"] != "NOT"))


def defined_variables(run: Run) -> Variables:
    variables: Variables = {}
    for definition in run.defines:
        name, _, value = definition.partition("=")
        if name.startswith("#"):
            form, number = read_block(f"{name[1:]}:{value}", variables)
            variables[name[1:].rpartition(",")[2].strip()] = None if number is None else Number(number, form)
        else:
            variables[name] = value
    return variables
