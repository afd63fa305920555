"""Asks NVIDIA's ptxas whether it accepts kernels, many to a run."""

import re
import shutil
import tempfile
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import write_text
from laneproof.support.tools import Run, run_tool
from laneproof.targets.backend import Acceptance, Reply

_BATCH = 64
_ERROR_AT_LINE = re.compile(r"^ptxas .*, line (\d+); (?:error|fatal) *: (.*)", re.MULTILINE)
_CRASH = re.compile(r"internal (compiler )?error|C7907|segmentation fault", re.IGNORECASE)


def find_ptxas(given: str | Path | None) -> str:
    """The one named, else that of the nvidia-cuda-nvcc wheel, else the one on the path."""
    from importlib import metadata  # slow to load, and every audit imports this file

    if given:
        return str(given)
    for wheel in metadata.distributions(name="nvidia-cuda-nvcc"):
        for file in wheel.files or ():
            if file.name == "ptxas":
                return str(file.locate())
    if found := shutil.which("ptxas"):
        return found
    raise InputError("no ptxas was found: give --ptxas PATH, or pip install nvidia-cuda-nvcc")


@dataclass
class Ptxas:
    ptxas: str
    target: str
    version: str
    name, suffix = "ptxas", ".ptx"

    def release(self) -> str:
        found = re.search(r"\bV(\d+(\.\d+)+)", run_tool([self.ptxas, "--version"]).stdout)
        return f"ptxas {found[1]}" if found else "ptxas"

    def require_target(self) -> None:
        """A ptxas that refuses an empty kernel would seem to refuse every form."""
        reply = self.assemble([""])[0]
        if reply.status is Acceptance.REJECT:
            raise Unsupported(
                f"{self.release()} is too old for {self.target} and PTX {self.version}, "
                f"since it refuses an empty kernel: {reply.message or 'no message'}"
            )

    def module(self, bodies: Sequence[str]) -> list[str]:
        """The header, then each kernel."""
        header = f".version {self.version}\n.target {self.target}\n.address_size 64\n"
        return [
            header,
            *[f".visible .entry k{n}(.param .u64 buffer) {{\n{b}\nret;\n}}\n" for n, b in enumerate(bodies)],
        ]

    def assemble(self, bodies: Sequence[str]) -> list[Reply]:
        """A kernel is accepted only in a run that succeeds, and rejected only by an error that is its own."""
        replies: dict[int, Reply] = {}
        batches = [list(range(len(bodies)))[start : start + _BATCH] for start in range(0, len(bodies), _BATCH)]
        while batches:
            batch = batches.pop()
            parts = self.module([bodies[n] for n in batch])
            run = self._run("".join(parts))
            whole = _reply(run)
            if whole.status is Acceptance.ACCEPT or len(batch) == 1:
                replies |= dict.fromkeys(batch, whole)
            elif whole.status is Acceptance.REJECT and (blamed := _blamed(parts, run.stderr)):
                replies |= {batch[place]: Reply(Acceptance.REJECT, message) for place, message in blamed.items()}
                batches += filter(None, [[n for n in batch if n not in replies]])
            else:
                batches += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
        return [replies[n] for n in range(len(bodies))]

    def _run(self, text: str) -> Run:
        with tempfile.TemporaryDirectory(prefix="laneproof-") as folder:
            source = Path(folder, "forms.ptx")
            write_text(source, text)
            run = run_tool(
                [self.ptxas, f"-arch={self.target}", source, "-o", source.with_suffix(".cubin")], timeout=600
            )
        if run.status is None:
            raise Unsupported("ptxas did not finish in ten minutes")
        return run


def _reply(run: Run) -> Reply:
    if run.status == 0:
        return Reply(Acceptance.ACCEPT)
    located = _ERROR_AT_LINE.search(run.stderr)
    message = located[2] if located else " ".join(run.stderr.strip().partition("\n")[0].split())
    # A shell that wraps ptxas reports a signal as 128 plus its number. ptxas itself fails with 255.
    assert run.status is not None
    if run.status < 0 or 128 < run.status < 160:
        return Reply(Acceptance.CRASH, f"signal {abs(run.status) % 128}")
    crash = next((line for line in run.stderr.splitlines() if _CRASH.search(line)), None)
    return Reply(Acceptance.CRASH, " ".join(crash.split())) if crash else Reply(Acceptance.REJECT, message)


def _blamed(parts: Sequence[str], errors: str) -> dict[int, str]:
    """The first error on each kernel's lines, by the kernel's place in the module."""
    ends = list(accumulate(part.count("\n") for part in parts))
    blamed: dict[int, str] = {}
    for line, message in _ERROR_AT_LINE.findall(errors):
        if 0 < (part := bisect_right(ends, int(line) - 1)) < len(parts):
            blamed.setdefault(part - 1, message)
    return blamed
