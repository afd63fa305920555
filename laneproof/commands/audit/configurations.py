"""The ways in which a lit test asks to be compiled, and those of its RUN lines that cannot be followed.

A test is data. It chooses options, which are screened, and never the program that gets them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from laneproof.ir.module import Module
from laneproof.support.lit_script import TEST_FILE, Command, Option, read_script
from laneproof.targets.llc_flags import LlcFlags
from laneproof.targets.registry import DEFAULT_TRIPLE, MODELLED, find_backend

MAX_CONFIGURATIONS = 64
_READERS = re.compile(
    r"FileCheck|cat|cp|tee|e?grep|count|diff|cmp|echo|head|tail|sort|wc|sed|tr|true|false|test|rm|mkdir"
    r"|cd|llvm-as|llvm-dis|%?ptxas[\w-]*"
)
"""Programs that compile no IR, so that nothing is missed where they are not run."""
_OUTPUT_OPTIONS = frozenset({"o", "S", "f", "filetype", "disable-output"})
_NOT_WHOLE = frozenset({"stop-after", "stop-before", "start-after", "start-before", "run-pass", "passes", "x"})
_NO_COMPILATION = frozenset({"version", "help", "help-hidden", "help-list", "print-passes", "print-pipeline-passes"})
_REACHES_OUTSIDE = re.compile(
    r"^load$|^print-changed|(?<![a-z0-9])(?:plugin|exec|files?|filename|path|dir|directory|output|dump|dot|view|save"
    r"|write|export|import|trace|gcov|summary|interactive|assembler|abilist)(?![a-z0-9])"
)
_PLAIN = re.compile(r"[\w+=,:;<>() *-]*", re.ASCII)


class Cost(Enum):
    """What a RUN line that is not followed costs the file's results."""

    NOTHING = auto()  # it makes no code
    BOUNDS = auto()  # its code is not whole, or this compiler cannot make it
    LOSES = auto()  # it makes code that is not audited


@dataclass(frozen=True)
class Unused:
    line: int
    """0 in a file with no RUN line."""
    reason: str
    gap: Cost

    def __str__(self) -> str:
        return f"RUN line {self.line} {self.reason}" if self.line else f"the file {self.reason}"


Stage = LlcFlags | tuple[Option, ...]
"""A run of llc, or of opt with these options."""


@dataclass(frozen=True)
class RunConfiguration:
    stages: tuple[Stage, ...]
    """The last is audited, on what the others make of the file."""
    line: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return " | ".join(
            " ".join(["llc", *stage.arguments] if isinstance(stage, LlcFlags) else ["opt", *map(str, stage)])
            for stage in self.stages
        )


@dataclass(frozen=True)
class Overrides:
    """What the command line puts in place of the RUN lines' own."""

    cpu: str | None = None
    flags: Sequence[str] = ()
    ignore_run_lines: bool = False

    def applied_to(self, target: LlcFlags, *, needs_cpu: bool = False) -> LlcFlags:
        backend = find_backend(target.with_flags(self.flags).triple)
        if backend and (self.cpu or needs_cpu):
            target = backend.with_cpu(target, self.cpu or backend.default_cpu)
        return target.with_flags(self.flags)

    def plain(self, triple: str = "") -> LlcFlags:
        """For IR that has no RUN line."""
        return self.applied_to(LlcFlags(triple or DEFAULT_TRIPLE), needs_cpu=True)


class _NotFollowed(Exception):
    def __init__(self, reason: str, gap: Cost = Cost.LOSES) -> None:
        self.reason, self.gap = reason, gap


def read_configurations(module: Module, overrides: Overrides) -> tuple[list[RunConfiguration], list[Unused]]:
    commands = [] if overrides.ignore_run_lines else read_script(module.written)
    if not commands:
        target = overrides.plain(module.triple)
        if find_backend(target.triple):
            return [RunConfiguration((target,))], []
        return [], [Unused(0, _other_target(target), Cost.LOSES)]
    found: dict[RunConfiguration, None] = {}
    unused: dict[Unused, None] = {}
    for command in commands:
        if _READERS.fullmatch(command.program):
            continue
        try:
            configuration = RunConfiguration(_stages(command, module.triple, overrides), command.line)
            if configuration not in found and len(found) == MAX_CONFIGURATIONS:
                raise _NotFollowed(f"is past the limit of {MAX_CONFIGURATIONS} configurations")
            found.setdefault(configuration)
        except _NotFollowed as refusal:
            unused[Unused(command.line, refusal.reason, refusal.gap)] = None
    if not (found or unused):
        return [], [Unused(0, "has no RUN line that runs llc or opt; see --ignore-run-lines", Cost.LOSES)]
    return list(found), list(unused)


def is_harmless(option: Option) -> bool:
    """Whether it keeps to the compiler's own input and output. Tools also run in an empty folder, in case."""
    passes = re.sub(r"<[^<>]*>", "", option.value or "") if option.name in ("passes", "p") else ""
    is_plain = _PLAIN.fullmatch(str(option)) or option.name == "mtriple"
    return bool(is_plain) and not _REACHES_OUTSIDE.search(option.name) and not _REACHES_OUTSIDE.search(passes)


def _stages(command: Command, triple: str, overrides: Overrides) -> tuple[Stage, ...]:
    chain = [command]
    while isinstance(origin := chain[0].origin, Command) and origin.program == "opt" and len(chain) < 16:
        chain.insert(0, origin)
    stages: list[Stage] = []
    for each in chain:
        options = _options(each)
        if each.program == "opt":
            stages.append(options)
            triple = [triple, *each.values("mtriple")][-1]
        else:
            stages.append(_target(options, triple, overrides))
    if origin != TEST_FILE:
        source = f"the output of {origin.program}" if isinstance(origin, Command) else origin or "nothing"
        raise _NotFollowed(f"gives {chain[0].program} {source}, and not the test file")
    return tuple(stages)


def _options(command: Command) -> tuple[Option, ...]:
    if not command.program:
        raise _NotFollowed("cannot be read")
    if command.program not in ("llc", "opt"):
        may_compile = re.search(r"\b(?:llc|opt)(?![a-z])", " ".join([command.program, *command.words]))
        raise _NotFollowed(f"runs {command.program}, which is not audited", Cost.LOSES if may_compile else Cost.BOUNDS)
    if command.must_fail:
        raise _NotFollowed(f"expects {command.program} to fail", Cost.NOTHING)
    if len(command.files) > 1:
        raise _NotFollowed(
            f"gives {command.program} several files, or words that lit replaces: {' '.join(command.files)}"
        )
    options = tuple(option for option in command.options if option.name not in _OUTPUT_OPTIONS)
    for option in options:
        if option.name in _NO_COMPILATION:
            raise _NotFollowed(f"compiles nothing, with {option}", Cost.NOTHING)
        if command.program == "llc" and option.name in _NOT_WHOLE:
            raise _NotFollowed(f"runs only part of llc, with {option}", Cost.BOUNDS)
        if not is_harmless(option):
            raise _NotFollowed(f"is refused: {option} may use a file, load a plug-in or run a program")
    return options


def _target(options: Sequence[Option], triple: str, overrides: Overrides) -> LlcFlags:
    target = overrides.applied_to(LlcFlags(triple).with_options(options))
    if not find_backend(target.triple):
        raise _NotFollowed(_other_target(target))
    return replace(target, options=tuple(dict.fromkeys(target.options)))


def _other_target(target: LlcFlags) -> str:
    return f"is for {target.triple or 'the host, since it names no triple'}; only {MODELLED} is modelled"
