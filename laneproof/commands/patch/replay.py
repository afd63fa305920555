"""Runs witnesses natively: each is printed as C++ over built-in integers, and all go into one program."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from laneproof.cxx.clang.driver import Options
from laneproof.cxx.clang.native import run_native
from laneproof.cxx.extract.standins import prelude
from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.meaning import FILE, TypedOperation
from laneproof.cxx.syntax.lexical import words
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Counterexample, Result
from laneproof.verify.replay import confirm

_SUPPORT = """\
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
// Undefined behaviour traps, so each evaluation has a process of its own: 0 for true, 1 for false, 2 for a trap.
template <class T> static int attempt(T (*value)()) {
  int status = 0;
  if (fork() == 0) {
    for (int number : (const int[]){SIGILL, SIGTRAP, SIGFPE, SIGABRT}) signal(number, [](int) { _exit(2); });
    _exit(!value());
  }
  return wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 2;
}
extern "C" void laneproof_fail(const char *) { _exit(2); }
"""


def origin_of(checks: Sequence[Expr], numbers: Mapping[Hashable, int], names: Mapping[Hashable, str]) -> dict[str, Any]:
    """C++ whose `confirmed()` is true if every check is true at these inputs."""
    called: dict[Expr, str] = {}
    lines = []
    for node in x.nodes(checks):
        operands, remark = [f"{called[arg]}()" for arg in node.args if node.op != "input"], ""
        if node.op in ("const", "input"):
            text = f"({node.type.cpp}){(node.data if node.op == 'const' else numbers[node.key]) % 2**64}ull"
            remark = f" // {names[node.key]!a}" if node.op == "input" else ""
        elif node.op == "defined":
            text = f"attempt({called[node.args[0]]}) != 2"
        else:
            text = TypedOperation.of(node).cpp(operands)
        called[node] = f"n{len(called)}"
        lines.append(f"{node.type.cpp} {called[node]}() {{ static const auto v = {text}; return v; }}{remark}")
    lines.append(f"bool confirmed() {{ return {' && '.join(f'{called[check]}()' for check in checks)}; }}")
    return {"front_end": "patch", "slice": "\n".join(lines)}


def program(slices: Sequence[str]) -> str:
    """It prints a line for each slice: 0 if the witness is confirmed."""
    helpers = words("\n".join(slices)) if any("llvm::" in text for text in slices) else set()
    parts = [prelude(helpers).text if helpers else "", _SUPPORT]
    parts += [f"namespace slice{number} {{\n{text}\n}}" for number, text in enumerate(slices)]
    calls = "".join(f'  printf("%d\\n", attempt(slice{number}::confirmed));\n' for number in range(len(slices)))
    return "\n".join([*parts, f"int main() {{\n{calls}}}\n"])


def _confirmed(slices: Sequence[str], options: Options) -> list[bool]:
    answers = run_native(program(slices), FILE, options).stdout.split()
    if len(answers) != len(slices):
        raise Unsupported("the native program did not run to its end")
    return [answer == "0" for answer in answers]


def replay_all(results: Sequence[Result], options: Options) -> None:
    """What runs is only what `origin_of` printed, and never the repository's own code."""
    examples = [example for result in results for example in (result.counterexample, result.outside) if example]
    slices = [example.origin["slice"] for example in examples if example.origin.get("front_end") == "patch"]
    answers: dict[str, bool] = {}
    refusal = "--no-replay was given"
    if options.replay and slices:
        try:
            answers = dict(zip(slices, _confirmed(slices, options), strict=True))
        except (InputError, Unsupported) as error:
            refusal = str(error)

    def fails(text: str) -> bool:
        if text not in answers:
            raise Unsupported(refusal)
        return answers[text]

    for result in results:
        if (example := result.counterexample) and example.origin.get("front_end") == "patch":
            example.files[".cpp"] = program([example.origin["slice"]])
            confirm(result, partial(fails, example.origin["slice"]))
        elif (outside := result.outside) and outside.origin.get("slice") in answers:
            outside.replayed = answers[outside.origin["slice"]]
            result.outside = outside if outside.replayed else None


def replay_saved(saved: Counterexample, folder: Path) -> Counterexample | None:
    if not isinstance(text := saved.origin.get("slice"), str):
        raise InputError("the saved counterexample holds no slice")
    saved.replayed = _confirmed([text], Options())[0]
    return saved if saved.replayed else None
