"""The programs under audit, and what can come of running one."""

import os
import re
import shlex
import shutil
import signal
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from laneproof.commands.audit.configurations import Overrides, Stage
from laneproof.ir.module import Module
from laneproof.ir.tokens import plain_name
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.lit_script import Option
from laneproof.support.tools import Run, run_tool
from laneproof.targets.backend import Assembly, Backend
from laneproof.targets.llc_flags import LlcFlags
from laneproof.targets.registry import DEFAULT_BACKEND, DEFAULT_TRIPLE, MODELLED, backend_of, find_backend

DEFAULT_TARGET = Overrides().plain()
_TRIAL = "define void @trial() {\n  ret void\n}\n"
_TRIAL_SECONDS, _USUAL_SECONDS, _LEAST_SECONDS = 10, 30, 5
_FATAL = re.compile(r"(?:LLVM ERROR|error in backend): (.*)|(Assertion .* failed|UNREACHABLE executed.*)")
_INTERNAL = re.compile("Assertion|UNREACHABLE|Do not know how to|Copy one register into another")
_TARGET_LINE = re.compile(r'^[ \t]*target\s+(?:triple|datalayout)\s*=\s*"[^"\n]*"', re.MULTILINE)


class Declined(InputError):
    """The compiler does not take these options, or is older than the target."""


@dataclass(frozen=True)
class CompilerOutput:
    source: str
    status: Literal["done", "crash", "hang", "rejected"]
    output: str
    """What it printed if it is done, else what went wrong."""
    culprit: str | None = None
    """The function that it was working on when it crashed."""
    file: str = "the new IR"
    target: LlcFlags | None = None
    """None if the output is IR."""
    cause: Literal["", "signal", "assertion", "error"] = ""
    """Of a crash."""
    line: int = 0
    """The line that it rejects, if it names one."""

    @classmethod
    def from_assembly(cls, module: Module, text: str, file: str, flags: Sequence[str]) -> "CompilerOutput":
        """Assembly that is already there."""
        backend = find_backend(module.triple) or DEFAULT_BACKEND
        assembly = backend.read(text, module.text)
        if assembly.defect:
            raise InputError(f"{file} is not {backend.language} assembly: {assembly.defect}")
        target = assembly.implied_flags(module).with_flags(flags)
        if find_backend(target.triple) is not backend:
            raise InputError(f"{module.file} is for {target.triple}, and not for {MODELLED}")
        return cls(module.text, "done", text, file=file, target=target)

    @property
    def is_fatal_error(self) -> bool:
        """Whether it gave up with a message, as it also does on what a target does not have."""
        return self.cause == "error"

    @property
    def backend(self) -> Backend:
        assert self.target is not None
        return backend_of(self.target.triple)

    @cached_property
    def assembly(self) -> Assembly:
        return self.backend.read(self.output, self.source)

    @cached_property
    def module(self) -> Module:
        return Module(self.output, self.file)


class Tool:
    """A command that reads IR on its standard input, and prints IR. `Llc` prints assembly instead."""

    target: LlcFlags | None = None

    def __init__(self, command: Sequence[str], timeout: float | None = None, *, confined: bool = False) -> None:
        """One that is `confined` runs in an empty folder, since its options are a file's choice and not the user's."""
        self.command, self.name, self._confined = list(command), Path(command[0]).name, confined
        if confined and os.sep in command[0]:
            self.command[0] = os.path.abspath(command[0])
        self._seconds = max(timeout or _USUAL_SECONDS, _LEAST_SECONDS)

    def __str__(self) -> str:
        return shlex.join([self.name, *self.command[1:]])

    def compile(self, source: str, seconds: float | None = None) -> CompilerOutput:
        seconds = seconds or self._seconds
        with tempfile.TemporaryDirectory(prefix="laneproof-") if self._confined else nullcontext() as folder:
            where = Path(folder) if folder else None
            run = run_tool(self.command, stdin=self._prepared(source), timeout=seconds, cwd=where)
        if run.status is None:
            return CompilerOutput(source, "hang", f"{self.name} did not finish in {seconds:g} seconds")
        if run.status == 0:
            done = CompilerOutput(source, "done", run.stdout, target=self.target)
            self._check_output(done, run.stderr)
            return done
        if crash := _crash(source, run):
            culprit = re.search(r"on function '@(.*)'", run.stderr)
            return replace(crash, target=self.target, culprit=culprit and plain_name(culprit[1]))
        lines = [line for line in run.stderr.splitlines() if line.strip()] or [f"exit status {run.status}"]
        complaint = next((line for line in lines if "error" in line), lines[0])
        place = re.search(r"<stdin>:(\d{1,9}):", complaint)
        message = f"{self.name} rejects the input: {complaint.strip()[:300]}"
        return CompilerOutput(source, "rejected", message, line=int(place[1]) if place else 0)

    def try_out(self) -> CompilerOutput:
        """Tells a program that does not work at all from one that fails on some input."""
        trial = self.compile(_TRIAL, min(self._seconds, _TRIAL_SECONDS))
        if trial.status == "hang":
            raise InputError(f"even on an empty function, {trial.output}")
        if trial.status == "rejected":
            raise Declined(f"even on an empty function, {trial.output}")
        return trial

    def _prepared(self, source: str) -> str:
        return source

    def _check_output(self, done: CompilerOutput, warnings: str) -> None:
        if not done.output.strip() or done.output.startswith("BC"):
            raise InputError(f"`{self}` prints no IR text; opt needs -S")
        _ = done.module


class Llc(Tool):
    """llc, or a clang that stands in for it."""

    target: LlcFlags

    def __init__(self, path: str, target: LlcFlags = DEFAULT_TARGET, timeout: float | None = None) -> None:
        super().__init__([path], timeout, confined=bool(target.options))
        self.target, self.backend = target, backend_of(target.triple)
        if "clang" in self.name or ("llc" not in self.name and "clang" in self._about):
            self.command += [*_clang_arguments(target), "-o", "-", "-"]
        else:
            self.command += [*target.arguments, "-o", "-"]

    def __str__(self) -> str:
        target = self.target
        level = [f"-O{target.level}"] if target.level else []
        triple = [] if target.architecture == DEFAULT_TRIPLE else [target.architecture]
        flags = [*level, *map(str, target.options), *target.flags]
        return " ".join([self.name, *flags, "for", *triple, target.cpu or "its default cpu"])

    @cached_property
    def _about(self) -> str:
        try:
            return run_tool([self.command[0], "--version"], timeout=_TRIAL_SECONDS).stdout
        except InputError:  # a replay needs no compiler, and an audit fails at its first compilation
            return ""

    @property
    def version(self) -> int | None:
        found = re.search(r"(?:LLVM|clang) version (\d+)", self._about)
        return int(found[1]) if found else None

    def _prepared(self, source: str) -> str:
        return _TARGET_LINE.sub("", source)  # llc overrides both, but clang would not

    def _check_output(self, done: CompilerOutput, warnings: str) -> None:
        if unknown := re.search(r"'\S+' is not a recognized (?:processor|feature)", warnings):
            raise Declined(f"{self.name}: {unknown[0]}")
        if done.assembly.defect:
            raise InputError(f"{self.name} prints no {self.backend.language} assembly")


def _clang_arguments(target: LlcFlags) -> list[str]:
    arguments = ["-cc1", "-triple", target.triple, *(["-target-cpu", target.cpu] if target.cpu else [])]
    for feature in target.features:
        arguments += ["-target-feature", feature if feature[0] in "+-" else f"+{feature}"]
    arguments += [f"-O{target.level or 2}", "-disable-llvm-passes", "-S", "-x", "ir"]
    for option in target.options:
        if option.name != "asm-verbose":
            arguments += ["-mllvm", str(option)]
    return [*arguments, *backend_of(target.triple).clang_arguments(target), *target.flags]


class LlvmBuild:
    """The llc that the user named, and the opt of the same build. Each way of running them is tried out once."""

    def __init__(self, llc: str, timeout: float | None) -> None:
        self.llc, self._timeout = llc, timeout
        self._tools: dict[Stage, Tool | Declined] = {}

    def tool(self, stage: Stage) -> Tool:
        if stage not in self._tools:
            try:
                self._tools[stage] = self._tried_out(stage)
            except Declined as refusal:
                self._tools[stage] = refusal
        if isinstance(tool := self._tools[stage], Declined):
            raise Declined(str(tool))
        return tool

    def _tried_out(self, stage: Stage) -> Tool:
        tool = Llc(self.llc, stage, self._timeout) if isinstance(stage, LlcFlags) else self._opt(stage)
        trial = tool.try_out()
        if trial.is_fatal_error and stage != DEFAULT_TARGET:
            raise Declined(f"even on an empty function, {tool.name} stops with {trial.output}")
        return tool

    def _opt(self, options: Sequence[Option]) -> Tool:
        folder, name = os.path.split(self.llc)
        sibling = os.path.join(folder, name.replace("llc", "opt", 1))
        if "llc" not in name or not shutil.which(sibling):
            raise Unsupported(f"there is no opt beside {self.llc}")
        return Tool([sibling, *map(str, options), "-S"], self._timeout, confined=True)


def _crash(source: str, run: Run) -> CompilerOutput | None:
    assert run.status is not None
    if found := _FATAL.search(run.stderr):
        message = re.sub(r"0x[0-9a-f]{6,}", "0x...", found[1] or found[2]).strip()[:200]
        is_internal = found[2] or _INTERNAL.search(message)
        return CompilerOutput(
            source, "crash", f"a fatal error: {message}", cause="assertion" if is_internal else "error"
        )
    number = -run.status if run.status < 0 else run.status - 128  # as a shell script passes it on
    deadly = (signal.SIGSEGV, signal.SIGABRT, signal.SIGILL, signal.SIGBUS, signal.SIGFPE, signal.SIGTRAP)
    if number not in deadly:
        return None
    return CompilerOutput(source, "crash", f"signal {signal.Signals(number).name}", cause="signal")
