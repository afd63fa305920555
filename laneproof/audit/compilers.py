"""The programs under audit, and what can come of running one."""

import contextlib
import re
import shlex
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from laneproof.errors import InputError
from laneproof.ir.module import Module
from laneproof.ir.tokens import plain_name
from laneproof.ptx.reader import Assembly
from laneproof.review.addresses import ptx_names
from laneproof.tools import Run, run_tool

DEFAULT_CPU = "sm_80"
_TRIAL = "define void @trial() {\n  ret void\n}\n"
_TRIAL_SECONDS, _USUAL_SECONDS, _LEAST_SECONDS = 10, 30, 5
# The first PTX version for each target, from that target on. LLVM 19 takes no other by default.
_PTX_VERSIONS = {0: 70, 86: 71, 87: 74, 88: 90, 89: 78, 90: 80, 100: 86, 103: 88, 110: 90, 120: 87, 121: 88}
_FATAL = re.compile(r"(?:LLVM ERROR|error in backend): (.*)|(Assertion .* failed|UNREACHABLE executed.*)")
_TARGET_LINE = re.compile(r'^[ \t]*target\s+(?:triple|datalayout)\s*=\s*"[^"\n]*"', re.MULTILINE)


class UnknownTarget(InputError):
    """The compiler works, but is older than the target."""


@dataclass(frozen=True)
class Compiled:
    source: str
    status: Literal["done", "crash", "hang", "rejected"]
    output: str
    """What it printed if it is done, else what went wrong."""
    culprit: str | None = None
    """The function that it was working on when it crashed."""
    file: str = "the new IR"

    @cached_property
    def assembly(self) -> Assembly:
        return Assembly(self.output)

    @cached_property
    def names(self) -> dict[str, str]:
        """What the PTX calls each global and function."""
        return ptx_names(Module(self.source))

    @cached_property
    def module(self) -> Module:
        return Module(self.output, self.file)


class Tool:
    """A command that reads IR on its standard input, and prints IR. `Llc` prints PTX instead."""

    def __init__(self, command: Sequence[str], timeout: float | None = None) -> None:
        self.command, self.name = list(command), Path(command[0]).name
        self._seconds = max(timeout or _USUAL_SECONDS, _LEAST_SECONDS)

    def __str__(self) -> str:
        return shlex.join([self.name, *self.command[1:]])

    def compile(self, source: str, seconds: float | None = None) -> Compiled:
        seconds = seconds or self._seconds
        run = run_tool(self.command, stdin=self._prepared(source), timeout=seconds)
        if run.status is None:
            return Compiled(source, "hang", f"{self.name} did not finish in {seconds:g} seconds")
        if run.status == 0:
            done = Compiled(source, "done", run.stdout)
            self._check_output(done, run.stderr)
            return done
        if cause := _crash(run):
            culprit = re.search(r"on function '@(.*)'", run.stderr)
            return Compiled(source, "crash", cause, culprit and plain_name(culprit[1]))
        lines = [line for line in run.stderr.splitlines() if line.strip()] or [f"exit status {run.status}"]
        complaint = next((line for line in lines if "error" in line), lines[0])
        return Compiled(source, "rejected", f"{self.name} rejects the input: {complaint.strip()[:300]}")

    def try_out(self) -> Compiled:
        """Tells a program that does not work at all from one that fails on some input."""
        trial = self.compile(_TRIAL, min(self._seconds, _TRIAL_SECONDS))
        if trial.status == "rejected" and "unknown target CPU" in trial.output:
            raise UnknownTarget(f"{trial.output}; choose another --mcpu")
        if trial.status in ("hang", "rejected"):
            raise InputError(f"even on an empty function, {trial.output}")
        return trial

    def _prepared(self, source: str) -> str:
        return source

    def _check_output(self, done: Compiled, warnings: str) -> None:
        if not done.output.strip() or done.output.startswith("BC"):
            raise InputError(f"`{self}` prints no IR text; opt needs -S")
        _ = done.module


class Llc(Tool):
    """llc, or a clang that stands in for it."""

    def __init__(
        self, path: str, cpu: str, flags: Sequence[str] = (), timeout: float | None = None, ptx: int = 0
    ) -> None:
        super().__init__([path], timeout)
        if not (target := re.fullmatch(r"sm_(\d{2,3})([af]?)", cpu)):
            raise InputError(f"--mcpu takes a target such as sm_90, not {cpu!r}")
        version = _PTX_VERSIONS[max(first for first in _PTX_VERSIONS if first <= int(target[1]))]
        features = [f"+ptx{max(version, ptx, 88 if target[2] == 'f' else 0)}"]
        self.cpu, self.ptx, self.flags = cpu, ptx, list(flags)
        self.llc_arguments = ["-mtriple=nvptx64", f"-mcpu={cpu}", f"-mattr={features[0]}", *flags]
        if "clang" in self.name or ("llc" not in self.name and "clang" in self._about):
            self.command += ["-cc1", "-triple", "nvptx64", "-target-cpu", cpu, "-target-feature", features[0], "-O2"]
            self.command += ["-disable-llvm-passes", "-S", "-x", "ir", *flags, "-o", "-", "-"]
        else:
            self.command += [*self.llc_arguments, "-o", "-"]

    def __str__(self) -> str:
        return " ".join([self.name, *self.flags, "for", self.cpu])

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

    def _check_output(self, done: Compiled, warnings: str) -> None:
        if unknown := re.search(r"'\S+' is not a recognized (?:processor|feature)", warnings):
            raise UnknownTarget(f"{self.name}: {unknown[0]}; choose another --mcpu")
        if not done.assembly.is_ptx:
            raise InputError(f"{self.name} prints no PTX assembly")


def targets_in_run_lines(text: str) -> list[tuple[str, int]]:
    """The targets from the default on that a lit test names, each with its PTX version or 0. The newest comes first."""
    found = set()
    for line in re.findall(r"\bRUN:.*", text):
        if (cpu := re.search(r"-mcpu[= ](sm_(\d{2,3})[af]?)\b", line)) and int(cpu[2]) >= int(DEFAULT_CPU[3:]):
            version = re.search(r"\+ptx(\d{2,3})\b", line)
            found.add((int(cpu[2]), cpu[1], int(version[1]) if version else 0))
    return [(cpu, version) for _, cpu, version in sorted(found, reverse=True)]


def working_llc(path: str, targets: Sequence[tuple[str, int]], flags: Sequence[str], timeout: float | None) -> Llc:
    """For the first of the targets that it can compile for."""
    for cpu, version in targets[:-1]:
        llc = Llc(path, cpu, flags, timeout, version)
        with contextlib.suppress(UnknownTarget):
            if llc.try_out().status == "done":
                return llc
    llc = Llc(path, targets[-1][0], flags, timeout, targets[-1][1])
    llc.try_out()
    return llc


def _crash(run: Run) -> str | None:
    assert run.status is not None
    if found := _FATAL.search(run.stderr):
        return f"a fatal error: {re.sub(r'0x[0-9a-f]{6,}', '0x...', found[1] or found[2]).strip()[:200]}"
    number = -run.status if run.status < 0 else run.status - 128  # as a shell script passes it on
    deadly = (signal.SIGSEGV, signal.SIGABRT, signal.SIGILL, signal.SIGBUS, signal.SIGFPE, signal.SIGTRAP)
    return f"signal {signal.Signals(number).name}" if number in deadly else None
