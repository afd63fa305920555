"""Checks random C++ programs against native runs, under sanitizers, on all of their inputs.

Each check asserts that a function returns what it returned natively, and one value in some of the tables is spoilt. So
both the verdict and the smallest failing input are known.

    python -m benchmarks.differential_cpp --programs 1000
"""

import random
from collections.abc import Iterator

from benchmarks import differential
from benchmarks.random_cpp import PRELUDE, Writer
from laneproof.commands.check.checks import result_of
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.clang.native import run_native
from laneproof.cxx.clang.program import Program
from laneproof.smt.solver import Solver
from laneproof.support.results import Verdict
from laneproof.support.settings import Settings

INPUTS = [(a, b) for a in range(8) for b in range(4)]  # smallest first
_BATCH = 100
_FILE = "random.cpp"
# The same inputs, limited in two ways: early returns let the executor list them, and masks leave them to the solver.
_LIMITS = ("if (a > 7 || b > 3) return;", "a &= 7, b &= 3;")
_MAIN = """
#include <cstdio>
#include <sys/wait.h>
#include <unistd.h>
int main() {
  for (auto function : {%s}) {
    if (fork() == 0) {
      for (int i = 0; i < 32; ++i) dprintf(1, "%%llu ", (unsigned long long)function(i / 4, i %% 4 - 1));
      _exit(0);
    }
    wait(nullptr), dprintf(1, "\\n");
  }
  return 1;
}
"""


def native_values(functions: dict[int, str], options: Options) -> dict[int, list[int]]:
    """What each function returns, up to the first input on which it fails."""
    text = PRELUDE + "".join(functions.values()) + _MAIN % ", ".join(f"f{seed}" for seed in functions)
    lines = run_native(text, _FILE, options, "address").stdout.split("\n")[:-1]
    return {seed: list(map(int, line.split())) for seed, line in zip(functions, lines, strict=True)}


def outcomes(seeds: range, clang: str | None) -> Iterator[tuple[int, str, str]]:
    """For each program: right, unknown or WRONG, and its verdict or what happened."""
    functions = {seed: Writer(seed).function(f"f{seed}") for seed in seeds}
    checks, first_failures = [], {}
    for seed, values in native_values(functions, Options(clang)).items():
        draw, first = random.Random(seed), len(values)
        if values and draw.random() < 0.2:
            values[first := draw.randrange(len(values))] ^= 1 << draw.randrange(64)
        first_failures[seed] = INPUTS[first] if first < len(INPUTS) else None
        table = f"static const uint64_t wanted[32] = {{{', '.join(f'{value}u' for value in values)}}};"
        claim = f"{table} {draw.choice(_LIMITS)} assert(f{seed}(a, b - 1) == wanted[a * 4 + b]);"
        checks.append(f"void check_{seed}(uint16_t a, uint16_t b) {{ {claim} }}\n")
    program = Program(PRELUDE + "".join([*functions.values(), *checks]), _FILE, Options(clang, replay=False))
    for seed, check in zip(seeds, program.checks(), strict=True):
        result = result_of(program, check, Solver(Settings(budget=1_000_000)))
        example, wanted = result.counterexample, first_failures[seed]
        found = tuple(example.inputs.values()) if example else None
        if result.verdict is Verdict.UNKNOWN:
            yield seed, "unknown", result.reason
        elif result.verdict is not Verdict.VACUOUS and (
            found == wanted or (example and wanted and not example.minimal)
        ):
            yield seed, "right", result.verdict
        else:
            yield seed, "WRONG", f"{result.verdict} at {found} ({example and example.message}); natively at {wanted}"


if __name__ == "__main__":
    differential.main(__doc__, outcomes, _BATCH, clang=None)
