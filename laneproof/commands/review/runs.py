"""The calls of FileCheck that a lit test makes on a back end's output, and the lines that each call reads."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from laneproof.commands.review.numeric import Number, read_block
from laneproof.commands.review.patterns import Pattern, Variables
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.lit_script import TEST_FILE, Command, Option, read_script
from laneproof.targets.llc_flags import LlcFlags
from laneproof.targets.registry import DEFAULT_TRIPLE, find_backend

MAX_RUNS = 256
_SUFFIX = (
    r"(?:-(?P<kind>NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-(?P<count>\d{1,9})))?(?P<literal>\{\s*LITERAL\s*\})?:"
    r"|(?P<malformed>-COUNT-|-(?:DAG|NEXT|SAME|EMPTY)-NOT:|-NOT-(?:DAG|NEXT|SAME|EMPTY):)"
)
_KNOWN_OPTIONS = frozenset(
    {"check-prefix", "check-prefixes", "comment-prefixes", "ignore-case", "match-full-lines", "implicit-check-not"}
    | {"allow-unused-prefixes", "allow-empty", "input-file", "enable-var-scope", "strict-whitespace"}
    | {"color", "v", "vv"}
)


@dataclass(frozen=True)
class FileCheckRun:
    prefixes: tuple[str, ...] = ("CHECK",)
    comment_prefixes: tuple[str, ...] = ("COM", "RUN")
    defines: tuple[str, ...] = ()
    """As after -D: `NAME=text` or `#NAME=number`."""
    ignore_case: bool = False
    full_lines: bool = False
    implicit_bans: tuple[str, ...] = ()
    allows_unused_prefixes: bool = True
    scopes_variables: bool = False
    strict_whitespace: bool = False
    target: LlcFlags = field(default=LlcFlags(DEFAULT_TRIPLE))
    """With only what changes the data layout."""
    caveats: tuple[str, ...] = ()
    """What is taken for granted of the parts of its RUN line that are not modelled."""
    is_after_another_tool: bool = False
    """Whether llc gets anything but the test file."""
    compilations: tuple[LlcFlags, ...] = field(default=(), compare=False)
    """All the options of each call of llc whose output it reads."""


class Skipped(NamedTuple):
    """A call of FileCheck whose lines are not judged."""

    line: int
    reason: str
    may_read_assembly: bool

    def __str__(self) -> str:
        return f"RUN line {self.line} {self.reason}"


def read_runs(text: str, triple: str) -> tuple[list[FileCheckRun], list[Skipped]]:
    """One for each different call of FileCheck on assembly. A file with no RUN line is read as with a plain one."""
    runs: dict[FileCheckRun, list[LlcFlags]] = {}
    skipped: dict[Skipped, None] = {}
    commands = read_script(text)
    if not commands and find_backend(triple or DEFAULT_TRIPLE):
        plain = LlcFlags(triple or DEFAULT_TRIPLE)
        return [FileCheckRun(target=plain, compilations=(plain,))], []
    for command in commands:
        if not command.program:
            skipped[Skipped(command.line, "cannot be read", may_read_assembly=True)] = None
        elif command.program == "FileCheck":
            run = _run(command, triple)
            if isinstance(run, Skipped):
                skipped[run] = None
            else:
                runs.setdefault(run, []).extend(run.compilations)
    if len(runs) > MAX_RUNS:
        raise InputError(f"the RUN lines call FileCheck in more than the limit of {MAX_RUNS} ways")
    return [replace(run, compilations=tuple(dict.fromkeys(own))) for run, own in runs.items()], list(skipped)


def _run(check: Command, triple: str) -> FileCheckRun | Skipped:
    compiler, line = check.origin, check.line
    if not isinstance(compiler, Command):
        return Skipped(line, "gives FileCheck no compiler's output", may_read_assembly=False)
    if compiler.program not in ("llc", "clang", "%clang"):
        return Skipped(line, f"gives FileCheck the output of {compiler.program}", _follows_llc(compiler))
    target = LlcFlags(triple or DEFAULT_TRIPLE)
    if isinstance(earlier := compiler.origin, Command):
        target = target.with_options([option for option in earlier.options if option.name == "mtriple"])
    target = LlcFlags([target.triple, *compiler.values("target")][-1])
    target = target.with_options([option for option in compiler.options if not _is_clangs_cpu(compiler, option)])
    if (backend := find_backend(target.triple)) is None:
        return Skipped(line, f"is for {target.triple}", may_read_assembly=False)
    if compiler.must_fail or compiler.values("stop-after", "stop-before", "run-pass"):
        return Skipped(line, "gives FileCheck no assembly", may_read_assembly=False)
    if check.must_fail:
        return Skipped(line, "expects FileCheck to fail", may_read_assembly=False)
    if check.files[:1] != [TEST_FILE]:
        return Skipped(line, "reads another file's CHECK lines", may_read_assembly=False)
    caveats = [] if earlier == TEST_FILE else [f"RUN line {line} compiles these globals as they are written"]
    caveats += [
        f"FileCheck's {option} changes nothing"
        for option in check.options
        if option.name not in _KNOWN_OPTIONS and not option.name.startswith(("D", "dump-input"))
    ]
    spaced = [after for before, after in pairwise(check.words) if before == "-D"]
    layout = [option for option in target.options if option.name in backend.layout_options]
    return FileCheckRun(
        prefixes=tuple(",".join(check.values("check-prefix", "check-prefixes") or FileCheckRun.prefixes).split(",")),
        comment_prefixes=tuple(",".join(check.values("comment-prefixes") or FileCheckRun.comment_prefixes).split(",")),
        defines=(*(word[2:] for word in check.words if word.startswith("-D") and word != "-D"), *spaced),
        ignore_case=check.is_set("ignore-case"),
        full_lines=check.is_set("match-full-lines"),
        implicit_bans=tuple(check.values("implicit-check-not")),
        allows_unused_prefixes=check.is_set("allow-unused-prefixes"),
        scopes_variables=check.is_set("enable-var-scope"),
        strict_whitespace=check.is_set("strict-whitespace"),
        target=LlcFlags(target.triple).with_options(layout),
        caveats=tuple(caveats),
        is_after_another_tool=earlier != TEST_FILE or compiler.program != "llc",
        compilations=(target,),
    )


def _is_clangs_cpu(compiler: Command, option: Option) -> bool:
    """To clang, -march names the cpu."""
    return compiler.program != "llc" and option.name == "march"


def _follows_llc(command: Command | str | None) -> bool:
    while isinstance(command, Command) and command.program != "llc":
        command = command.source
    return isinstance(command, Command)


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
