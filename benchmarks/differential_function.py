"""Checks `check --function` on random functions against native runs under sanitizers.

The functions take enumerations, references and pointers that may alias, and typedefs of those, and use globals. A
driver that shares nothing with laneproof's harness calls each on a grid of inputs. `proved` must hold on all of the
grid, and `bounded` on the part with no aliasing, no unnamed enumerator and no changed global. Each input that is
reported, a counterexample or one outside the narrowings, must fail.

    python -m benchmarks.differential_function --programs 2000
"""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchmarks import differential
from laneproof.commands.check.function import check
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.clang.native import run_native
from laneproof.cxx.harness.builder import ProbeBuilder
from laneproof.cxx.harness.subject import Conditions, whole_function
from laneproof.cxx.syntax.source import SourceFile
from laneproof.smt.solver import Solver
from laneproof.support.results import Result, Verdict
from laneproof.support.settings import Settings

_BATCH = 64
_FILE_SCOPE = re.compile(r"\b(f|(set_)?[gh]|[A-E]|Word|Ref|Ptr|Pair|missing|table)\b")
_INCLUDES = "#include <assert.h>\n#include <stdint.h>\n"
_VALUES = [0, 1, 6]
_NULL = -1
_ENUMERATIONS = (
    ("enum E { A = 1, B = 2, C = 4 };", {"A": 1, "B": 2, "C": 4}, range(8)),
    ("enum E { A, B = 7 };", {"A": 0, "B": 7}, range(8)),
    ("enum E { A, B, C, D };", {"A": 0, "B": 1, "C": 2, "D": 3}, range(4)),
    ("enum class E : uint8_t { A, B, C };", {"A": 0, "B": 1, "C": 2}, [*range(5), 255]),
)
_NULL_TESTS = ("!{}", "not {}", "{} == nullptr", "0 == {}", "IS_NULL({})", "missing({})")
_DRIVER = """
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <initializer_list>
using Axes = std::initializer_list<std::initializer_list<long>>;
static sigjmp_buf failure;
static bool fails(void (*call)(const long *), const long *point) {
  if (sigsetjmp(failure, 0)) return true;
  return call(point), false;
}
static bool any_fails(void (*call)(const long *), Axes axes, long *point, unsigned depth = 0) {
  if (depth == axes.size()) return fails(call, point);
  for (long value : axes.begin()[depth])
    if (point[depth] = value, any_fails(call, axes, point, depth + 1)) return true;
  return false;
}
static void report(void (*call)(const long *), Axes axes) {
  long point[32];
  printf("%d\\n", any_fails(call, axes, point));
}
int main() {
  struct sigaction action = {};
  action.sa_handler = [](int) { siglongjmp(failure, 1); }, action.sa_flags = SA_NODEFER;
  for (int number : {SIGILL, SIGTRAP, SIGABRT, SIGFPE, SIGSEGV}) sigaction(number, &action, nullptr);
  REPORTS
}
"""


@dataclass
class Axis:
    """One number of a native run's input."""

    path: tuple[str, ...]
    narrow: list[int]
    wide: list[int]
    targets: list[str] | None = None
    """If it chooses what a pointer or reference leads to: the places, its own first."""


class Subject:
    """A random function `f`, and a function `call` that runs it on a point of the grid."""

    def __init__(self, seed: int) -> None:
        self._draw = draw = random.Random(seed)
        self.word = draw.choice(["int", "unsigned", "uint8_t", "int16_t"])
        enumeration, self.enumerators, self._enum_values = draw.choice(_ENUMERATIONS)
        self.axes: list[Axis] = []
        self._setup: list[str] = []
        self._readable, self._writable = list[str](), list[str]()
        self._places: dict[str, list[str]] = {"Word": [], "Pair": []}
        self._indirect: list[tuple[str, str, str, bool]] = []
        self._arguments: dict[str, str] = {}
        declarations = [self._global(name) for name in "gh"[: draw.randrange(3)]]
        self._guards: list[str] = []
        self._plain = [*self._readable]
        parameters = [self._parameter(name) for name in "abc"[: draw.randint(2, 3)]]
        for indirect in self._indirect:
            self._bind(*indirect)
        self.text = "\n".join(
            [
                "#define IS_NULL(x) ((x) == 0)",
                f"typedef {self.word} Word; using Ref = Word &; typedef Word *Ptr;",
                f"struct Pair {{ Word x, y; }}; {enumeration}",
                "static bool missing(const void *p) { return !p; }",
                "static const Word table[5] = {1, 2, 0, 3, 1};",
                *declarations,
                f"int f({', '.join(parameters)}) {{\n{self._body()}\n}}\n",
            ]
        )
        self.call = f"void call(const long *v) {{ {' '.join(self._setup)} f({', '.join(self._arguments.values())}); }}"

    def _axis(self, path: str, narrow: list[int], wide: list[int], targets: list[str] | None = None) -> str:
        self.axes.append(Axis(tuple(path.split(".")), narrow, wide, targets))
        return f"v[{len(self.axes) - 1}]"

    def _global(self, name: str) -> str:
        kind, initial = self._draw.choice(["external", "unwritten", "set", "const"]), self._draw.choice([1, 2, 3])
        self._readable.append(name)
        if kind == "external":
            self._setup.append(f"{name} = {self._axis(name, [initial], [initial, *_VALUES])};")
            self._places["Word"].append(name)
            return f"Word {name} = {initial};"
        if kind == "set":
            self._setup.append(f"set_{name}({self._axis(name, [initial, *_VALUES], [initial, *_VALUES])});")
            self._writable.append(name)
            return f"static Word {name} = {initial}; void set_{name}(Word n) {{ Ref r = {name}; r = n; }}"
        return f"{'const' if kind == 'const' else 'static'} Word {name} = {initial};"

    def _parameter(self, name: str) -> str:
        kind = self._draw.choice(
            ["Word", "E", "E", "Word &", "Ref", "const Word &", "Word *", "Ptr", "Pair &", "Pair *"]
        )
        self._arguments[name] = name
        if kind in ("Word", "E"):
            named = [*self.enumerators.values()]
            narrow, wide = (named, [*self._enum_values]) if kind == "E" else (_VALUES, _VALUES)
            self._setup.append(f"{kind} {name} = {kind}({self._axis(name, narrow, wide)});")
            self._readable.append(f"int({name})")
            self._plain.append(f"int({name})")
            return f"{kind} {name}"
        is_pointer, pointee = kind.endswith(("*", "Ptr")), "Pair" if kind.startswith("Pair") else "Word"
        cells = [f"{name}.x", f"{name}.y"] if pointee == "Pair" else [name]
        self._setup += [f"{pointee} {name};", *[f"{cell} = {self._axis(cell, _VALUES, _VALUES)};" for cell in cells]]
        self._places["Word"] += cells
        if pointee == "Pair":
            self._places["Pair"].append(name)
        uses = [cell.replace(name, f"(*{name})") if is_pointer else cell for cell in cells]
        self._readable += uses
        if not kind.startswith("const"):
            self._writable += uses
        is_tested = is_pointer and self._draw.random() < 0.5
        if is_tested:
            self._guards.append(self._draw.choice(_NULL_TESTS).format(name))
        self._indirect.append((name, pointee, "" if is_pointer else "*", is_tested))
        return f"{kind} {name}"

    def _bind(self, name: str, pointee: str, star: str, is_tested: bool) -> None:
        targets = [name, *[place for place in self._places[pointee] if place != name]]
        null = [_NULL] if is_tested else []
        choice = self._axis(name, [0, *null], [*range(len(targets)), *null], targets)
        self._setup.append(f"{pointee} *to_{name}[] = {{nullptr, {', '.join(f'&{place}' for place in targets)}}};")
        self._arguments[name] = f"{star}to_{name}[1 + {choice}]"

    def _value(self, among: list[str]) -> str:
        draw = self._draw
        a, b = (draw.choice([*among, str(draw.randrange(4))]) for _ in range(2))
        return draw.choice([a, a, f"({a} ^ {b})", f"({a} & {b})", f"({a} | 1)", f"({a} == {b})"])

    def _risk(self, value: str) -> str:
        forms = ["12 / {}", "12 % {}", "1 << ({} * 5u)", "1 / (table[{}] + 1)", "1 / ({} != 3)", "1 / ({} != 5)"]
        return self._draw.choice([*forms, "(assert({} != 0), 0)", "1 / ({} != 6)"]).format(value)

    def _body(self) -> str:
        """Mostly a write, further writes that may hit the same place, and a use that relies on the first."""
        draw = self._draw
        lines = []
        for test in self._guards:
            risk = self._risk(self._value(self._plain)) if draw.random() < 0.3 else 0
            lines.append(f"if ({test}) return {risk};")
        value = draw.choice([*self._readable, self._value(self._readable)])
        if self._writable and draw.random() < 0.6:
            value = draw.choice(self._writable)
            lines.append(f"{value} = {draw.choice([1, 2, 4])};")
            others = [place for place in self._writable if place != value]
            for place in draw.sample(others, min(len(others), draw.randint(1, 2))):
                condition = f"if ({self._value(self._readable)}) " if draw.random() < 0.3 else ""
                lines.append(f"{condition}{place} = {draw.choice([0, 3, self._value(self._readable)])};")
        return "\n".join([*lines, f"return {self._risk(value)};"])

    def point(self, inputs: dict[str, Any]) -> list[int] | None:
        """A reported input on the grid's axes. None if it points to what the driver does not list."""
        point = []
        for axis in self.axes:
            whole = inputs.get(axis.path[0], {})
            if axis.targets is None:
                value = whole.get(axis.path[1]) if axis.path[1:] and isinstance(whole, dict) else whole
                value = self.enumerators.get(value, value) if isinstance(value, str) else value
                point.append(value if isinstance(value, int) else axis.narrow[0])
            elif not isinstance(whole, str):
                point.append(_NULL if whole is None else 0)
            elif (place := whole[1:]) in axis.targets:
                point.append(axis.targets.index(place))
            else:
                return None
        return point


def _verdicts(subjects: dict[int, Subject], clang: str | None) -> dict[int, Result]:
    """The functions share a file, and so a compilation. Their names at file scope get their seeds."""
    texts = (_FILE_SCOPE.sub(rf"\g<0>_{seed}", subject.text) for seed, subject in subjects.items())
    source = SourceFile("random.cpp", _INCLUDES + "".join(texts))
    functions = {seed: whole_function(source.find(f"f_{seed}"), Conditions()) for seed in subjects}
    builder = ProbeBuilder(Options(clang, replay=False), functions.values)
    return {seed: check(function, builder, Solver(Settings())) for seed, function in functions.items()}


def _claims(subject: Subject, result: Result) -> Iterator[tuple[list[list[int]], bool]]:
    """Grids, each with whether the result says that some point of it fails."""
    if result.verdict.passed:
        yield [axis.wide if result.verdict is Verdict.PROVED else axis.narrow for axis in subject.axes], False
    example = result.counterexample or result.outside
    # An input that points to another hides its own value, which a third may point to.
    inputs = json.loads(re.sub(r"_\d+", "", json.dumps(example.inputs))) if example else {}
    aliases = [value for value in inputs.values() if isinstance(value, str) and value[0] == "&"]
    if example and len(aliases) < 2 and (point := subject.point(inputs)) is not None:
        yield [[value] for value in point], True


def outcomes(seeds: range, clang: str | None) -> Iterator[tuple[int, str, str]]:
    """For each function: right, unknown or WRONG, and its verdict or what happened."""
    subjects = {seed: Subject(seed) for seed in seeds}
    results = _verdicts(subjects, clang)
    claims = [(seed, *claim) for seed in seeds for claim in _claims(subjects[seed], results[seed])]
    reports = "".join(
        f"report(p{seed}::call, {grid});\n".replace("[", "{").replace("]", "}") for seed, grid, _ in claims
    )
    text = _INCLUDES + "".join(f"namespace p{seed} {{\n{s.text}{s.call}\n}}\n" for seed, s in subjects.items())
    printed = run_native(text + _DRIVER.replace("REPORTS", reports), "random.cpp", Options(clang)).stdout.split()
    wrong = {seed: fails for (seed, _, fails), seen in zip(claims, printed, strict=True) if fails != (seen == "1")}
    for seed, result in results.items():
        if seed in wrong:
            yield seed, "WRONG", f"{result.verdict}, but {'its input does not fail' if wrong[seed] else 'a run fails'}"
        elif result.verdict in (Verdict.UNKNOWN, Verdict.VACUOUS):
            yield seed, "unknown", result.reason
        else:
            yield seed, "right", result.verdict


if __name__ == "__main__":
    differential.main(__doc__, outcomes, _BATCH, lambda seed: Subject(seed).text, clang=None)
