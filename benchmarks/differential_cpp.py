"""Checks random C++ programs against native runs, under sanitizers, on all of their inputs.

Each check asserts that a function returns what it returned natively, and one value in some of the tables is spoilt. So
both the verdict and the smallest failing input are known.

    python -m benchmarks.differential_cpp --programs 1000

With `--loops` each program is a loop over a buffer with a claim about any element, and half have a trap in a late pass.
The native run tries every length to 600. `--confirm` has the second solver check the summaries' queries.
"""

import random
from collections.abc import Iterator

from benchmarks import differential
from benchmarks.random_cpp import LONGEST, LOOP_PRELUDE, PRELUDE, LoopWriter, Writer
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
_LOOP_MAIN = """
#include <cstdio>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
int main() {
  for (auto function : {%s}) {
    if (fork() == 0) {
      itimerval limit{{}, {0, 700000}};  // for a loop that never ends
      setitimer(ITIMER_VIRTUAL, &limit, nullptr), close(2);
      for (unsigned n = 1; n <= %d; ++n) function(n), dprintf(1, ".");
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


def loop_outcomes(seeds: range, clang: str | None, settings: Settings) -> Iterator[tuple[int, str, str]]:
    programs = {seed: LoopWriter(seed).program() for seed in seeds}
    natives, checks = [], []
    for seed, (code, claim) in programs.items():
        natives.append(f"void f{seed}(uint16_t n) {{ {code} for (uint16_t i = 0; i < n; ++i) assert({claim}); }}\n")
        limit = f"if (n > {LONGEST} || i >= n) return;"
        checks.append(f"void check_{seed}(uint16_t n, uint16_t i) {{ {limit}\n{code}\nassert({claim}); }}\n")
    main = _LOOP_MAIN % (", ".join(f"f{seed}" for seed in seeds), LONGEST)
    lines = run_native(LOOP_PRELUDE + "".join(natives) + main, _FILE, Options(clang), "address").stdout.split("\n")[:-1]
    program = Program(LOOP_PRELUDE + "".join(checks), _FILE, Options(clang, replay=False))
    for seed, check, passed in zip(seeds, program.checks(), lines, strict=True):
        result = result_of(program, check, Solver(settings))
        example, shortest = result.counterexample, len(passed) + 1 if len(passed) < LONGEST else None
        found = example.inputs["n"] if example else None
        if result.verdict in (Verdict.UNKNOWN, Verdict.BOUNDED):
            yield seed, "unknown", result.reason or result.narrowings[0].text
        elif (result.verdict is Verdict.PROVED and not shortest) or (found and shortest and found >= shortest):
            yield seed, "right", result.verdict
        else:
            yield seed, "WRONG", f"{result.verdict} at n = {found} ({example and example.message}); natively {shortest}"


def outcomes(
    seeds: range, clang: str | None, loops: bool = False, confirm: bool = False
) -> Iterator[tuple[int, str, str]]:
    """For each program: right, unknown or WRONG, and its verdict or what happened."""
    if loops:
        yield from loop_outcomes(seeds, clang, Settings(budget=2_000_000, cross_check=confirm))
        return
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
    differential.main(__doc__, outcomes, _BATCH, clang=None, loops=False, confirm=False)
