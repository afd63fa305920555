"""What a lit test's RUN lines ask FileCheck to do with the output of the NVPTX back end."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from laneproof.support.errors import InputError
from laneproof.support.lit_script import TEST_FILE, Command, read_script
from laneproof.targets.nvptx.llc_flags import LlcFlags

MAX_RUNS = 256
_KNOWN_OPTIONS = frozenset(
    {"check-prefix", "check-prefixes", "comment-prefixes", "ignore-case", "match-full-lines", "implicit-check-not"}
    | {
        "allow-unused-prefixes",
        "allow-empty",
        "input-file",
        "enable-var-scope",
        "strict-whitespace",
        "color",
        "v",
        "vv",
    }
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
    target: LlcFlags = field(default_factory=LlcFlags)
    """With only what changes the data layout."""
    caveats: tuple[str, ...] = ()
    """What is taken for granted of the parts of its RUN line that are not modelled."""


class Skipped(NamedTuple):
    """A call of FileCheck whose lines are not judged."""

    line: int
    reason: str
    may_read_ptx: bool

    def __str__(self) -> str:
        return f"RUN line {self.line} {self.reason}"


def read_runs(text: str, triple: str) -> tuple[list[FileCheckRun], list[Skipped]]:
    """One for each different call of FileCheck on PTX. A file with no RUN line is read as with a plain one."""
    runs: dict[FileCheckRun, None] = {}
    skipped: dict[Skipped, None] = {}
    commands = read_script(text)
    if not commands and (target := LlcFlags(triple or LlcFlags.triple)).is_nvptx:
        return [FileCheckRun(target=target)], []
    for command in commands:
        if not command.program:
            skipped[Skipped(command.line, "cannot be read", may_read_ptx=True)] = None
        elif command.program == "FileCheck":
            run = _run(command, triple)
            if isinstance(run, Skipped):
                skipped[run] = None
            else:
                runs[run] = None
    if len(runs) > MAX_RUNS:
        raise InputError(f"the RUN lines call FileCheck in more than the limit of {MAX_RUNS} ways")
    return list(runs), list(skipped)


def _run(check: Command, triple: str) -> FileCheckRun | Skipped:
    compiler, line = check.origin, check.line
    if not isinstance(compiler, Command):
        return Skipped(line, "gives FileCheck no compiler's output", may_read_ptx=False)
    if compiler.program not in ("llc", "clang", "%clang"):
        return Skipped(line, f"gives FileCheck the output of {compiler.program}", _follows_llc(compiler))
    target = LlcFlags(triple or LlcFlags.triple)
    if isinstance(earlier := compiler.origin, Command):
        target = target.with_options([option for option in earlier.options if option.name == "mtriple"])
    target = LlcFlags([target.triple, *compiler.values("target")][-1])
    target = target.with_options([option for option in compiler.options if not (option.value or "").startswith("sm_")])
    if not target.is_nvptx:
        return Skipped(line, f"is for {target.triple}", may_read_ptx=False)
    if compiler.must_fail or compiler.values("stop-after", "stop-before", "run-pass"):
        return Skipped(line, "gives FileCheck no assembly", may_read_ptx=False)
    if check.must_fail:
        return Skipped(line, "expects FileCheck to fail", may_read_ptx=False)
    if check.files[:1] != [TEST_FILE]:
        return Skipped(line, "reads another file's CHECK lines", may_read_ptx=False)
    caveats = [] if earlier == TEST_FILE else [f"RUN line {line} compiles these globals as they are written"]
    caveats += [
        f"FileCheck's {option} changes nothing"
        for option in check.options
        if option.name not in _KNOWN_OPTIONS and not option.name.startswith(("D", "dump-input"))
    ]
    spaced = [after for before, after in pairwise(check.words) if before == "-D"]
    layout = [option for option in target.options if option.name in ("nvptx-short-ptr", "target-abi")]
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
    )


def _follows_llc(command: Command | str | None) -> bool:
    while isinstance(command, Command) and command.program != "llc":
        command = command.source
    return isinstance(command, Command)
