"""Runs a harness natively on given inputs. No solver is involved."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from laneproof.cxx.clang.native import how_to_build, run_native
from laneproof.cxx.extract.standins import inlined
from laneproof.cxx.harness.inputs import FLOATS, HAS_GETTERS
from laneproof.cxx.harness.probe import Probe
from laneproof.cxx.syntax.lexical import quoted
from laneproof.smt import terms as t
from laneproof.smt.terms import Model
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.softfloat import Format
from laneproof.verify.inputs import Leaf, Path, path_text

Call = tuple[str, Mapping[str, int]]
"""An entry of the harness, and its inputs by path."""

_ENDING = re.compile(r"(?m)^laneproof: ended with (\d+)$")
_OUR_LINES = re.compile(r"\n?laneproof: .*\n")
_OUTPUT = re.compile(r"(?m)^laneproof: (\S+) = (-?0x\w+)(?: (\d+) (\d+))?$")
_WIDE = 129
_HALF = (1 << 64) - 1


@dataclass(frozen=True)
class NativeRun:
    begun: bool
    """The inputs meet the assumptions."""
    died: bool
    stopped: bool
    """It reported a fatal error."""
    accepted: bool
    """The entry returned true."""
    outputs: dict[str, int]
    """The bits of each output, by path."""
    formats: dict[str, Format]
    """Those of the outputs that are floats."""
    ending: tuple[str, str, str]
    """Its exit status, and what the code printed to stdout and stderr."""

    @property
    def failed(self) -> bool:
        return self.begun and self.died

    def matches(self, outputs: Mapping[Path, Leaf], model: Model) -> bool:
        """Whether it ran to its end with the outputs that the symbolic run has on this model."""
        wanted = {path_text(path): leaf.number(model) for path, leaf in outputs.items() if model[leaf.guard]}
        return self.begun and not self.failed and self.agrees_with(replace(self, outputs=wanted), {})

    def agrees_with(self, other: "NativeRun", inputs: Mapping[str, int]) -> bool:
        """On the outputs. What only one of the two shows stays, in the other, as it came in."""
        mine, theirs = self._leaves(other, inputs), other._leaves(self, inputs)
        return mine.keys() == theirs.keys() and all(mine[path].equals(theirs[path]) is t.TRUE for path in mine)

    def _leaves(self, other: "NativeRun", inputs: Mapping[str, int]) -> dict[str, Leaf]:
        leaves = {}
        for path, number in {**inputs, **self.outputs}.items():
            format = (self if path in self.outputs else other).formats.get(path)
            leaves[path] = Leaf(t.const(number, format.bits if format else _WIDE), not format, format=format)
        return leaves


def program(probe: Probe, calls: Sequence[Call], detail: Any = None) -> str:
    """C++ that stands alone."""
    text = '#include "native.h"\nnamespace laneproof::saved {\n'
    text += "".join(f'extern "C" bool {entry}();\n' for entry in dict(calls))
    for n, (_, values) in enumerate(calls):
        wide = {f"{path}[{k}]": x >> 128 * k for path, x in values.items() for k in range(1, 4) if x >> 128 * k > 0}
        rows = "".join(
            f"{{{quoted(path)}, {x & _HALF}u, {x >> 64 & _HALF}u}}, " for path, x in {**values, **wide}.items()
        )
        text += f"const Input inputs{n}[] = {{{rows}{{}}}};\n"
    run = "laneproof::run" if len(calls) == 1 else "laneproof::run_apart"
    text += "}\nint main() {\n"
    text += "".join(f"  {run}(laneproof::saved::{e}, laneproof::saved::inputs{n});\n" for n, (e, _) in enumerate(calls))
    main = inlined(text + "}\n", "main", set())
    built = probe.program
    return f"{how_to_build(built.file, built.options, detail)}\n#define LANEPROOF_NATIVE 1\n{probe.text}{main}"


def reproducers(probe: Probe, calls: Sequence[Call], detail: Any, version: str = "") -> dict[str, str]:
    """The files of a counterexample, by suffix. `version` may be `.old`."""
    if not probe.program.options.architecture:
        return {f"{version}.cpp": program(probe, calls, detail)}
    return {f"{version}.cu": probe.for_nvcc(calls[0][1])} if probe.for_nvcc else {}


def run(probe: Probe, calls: Sequence[Call], detail: Any = None) -> list[NativeRun]:
    """Raises `Unsupported` with the reason why it cannot be run."""
    built = probe.program
    if not built.options.replay:
        raise Unsupported("--no-replay was given")
    if built.linker.files:
        raise Unsupported(f"a native run lacks {next(iter(built.linker.files))}")
    if any(HAS_GETTERS in values for _, values in calls):
        raise Unsupported("a native run cannot choose what a getter returns")
    try:
        done = run_native(program(probe, calls, detail), built.file, built.options, detail)
    except InputError as error:
        raise Unsupported(f"it does not build natively ({error})") from None
    if found := re.search(r"(?m)^laneproof: not modelled: (.*)", done.stdout):
        raise Unsupported(f"{found[1]} is not modelled")
    parts = [done.stdout, str(done.status), ""] if len(calls) == 1 else _ENDING.split(done.stdout)
    if done.status is None or len(parts) != 2 * len(calls) + 1:
        raise Unsupported("the native run did not end")
    return [_outcome(printed, status, done.stderr) for printed, status in zip(parts[:-1:2], parts[1::2], strict=True)]


def _outcome(printed: str, status: str, errors: str) -> NativeRun:
    found = _OUTPUT.findall(printed)
    outputs = {path: int(number, 16) for path, number, _, _ in found}
    formats = {path: FLOATS[int(bits), int(fraction_bits)] for path, _, bits, fraction_bits in found if bits}
    begun, stopped, accepted = (f"laneproof: {word}" in printed for word in ("begun", "stopped", "accepted"))
    ending = status, _OUR_LINES.sub("", printed), errors
    return NativeRun(begun, status != "0", stopped, accepted, outputs, formats, ending)
