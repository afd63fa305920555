"""Checks `check --since` against native runs of random edits.

One expression of each function is rewritten, rightly or nearly so. Some types are declared only in a header that the
native build sees and the repository lacks. A verdict is wrong if it is `proved` and the two versions differ on some
input, or if a witness whose guessed types are the real ones shows no difference.

    python -m benchmarks.differential_since --programs 2000 --seed 0
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import differential
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.clang.native import run_native

_BATCH = 100
_SAMPLES = 400
_PER_FILE = 10
_TYPES = {"bool": "bool", **{f"{s[0]}{bits}": f"{s}{bits}_t" for s in ("int", "uint") for bits in (8, 16, 32, 64)}}
_DECLARED = ("unsigned", "unsigned", "int", "uint64_t", "int64_t", "uint8_t", "short", "Word", "Offset")
_SLOTS = ("a", "b", "k", "g", "r", "e.x", "e.getY()", "e.w", "e.getTick()")
"""The inputs of every function, by the names that a witness gives them."""

_SHARED = """\
#include <algorithm>
#include <cassert>
#include <cstdint>
typedef uint16_t Word;
using Offset = long;
enum Kind { K0, K1, K2, K3 };
enum Wide : uint64_t { Eight = 8 };
enum Flags { Two = 2, Top = 0x80000000 };
#define HALF(v) ((v) / 2)
extern unsigned g;
"""
_FOR_INTEGERS = [
    ("A / 8", "A >> 3"),
    ("A % 8", "A & 7"),
    ("A * 4", "A << 2"),
    ("HALF(A)", "A >> 1"),
    ("A / Two", "A >> 1"),
    ("A / K2", "A >> K1"),
    ("A % Eight", "A & 7"),
    ("A / 16 * 16", "A & ~15u"),
    ("A - A % 16", "A & ~15"),
    ("(A & 0xf0) >> 4", "(A >> 4) & 15"),
    ("(A & 0xf0) >> 4", "(A >> 4) & 7"),
    ("(A | B) - (A & B)", "A ^ B"),
    ("(A & B) | (A & ~B)", "A | 0"),
    ("~(A & B)", "~A | ~B"),
    ("A % 2 != 0", "(A & 1) != 0"),
    ("A % 2 == 1", "(A & 1) == 1"),
    ("(A + 7) / 8", "(A + 7) >> 3"),
    ("(A + 7) / 8", "A / 8 + (A % 8 != 0)"),
    ("(uint8_t)A + 1", "(A & 255) + 1"),
    ("(unsigned)A / 2", "A / 2"),
    ("(A & 0xffffffffu) + 0", "A + 0"),
    ("A >> 16 >> 16", "(A & 0) + 0"),
    ("(A ^ B) == 0", "A == B"),
    ("(A ^ 5) ^ B", "A ^ (B ^ 5)"),
    ("A << (B & 7)", "A * (1 << (B & 7))"),
    ("std::min<unsigned>(A, 9)", "A < 9 ? A : 9"),
]
_FOR_NUMBERS = [
    ("A * 2", "A + A"),
    ("A + B", "B + A"),
    ("A > 4", "4 < A"),
    ("A > 4", "A >= 5"),
    ("A > 4", "A >= 4"),
    ("A - B > 0", "A > B"),
    ("!(A < B)", "A >= B"),
    ("A + 1 - 1", "A + 0"),
    ("A + 1 > A", "A < A + 1"),
    ("A < B ? A : B", "B > A ? A : B"),
    ("A * 3 - A", "A * 2"),
    ("A / 2 / 2", "A / 4"),
]
_GUARDS = ("if (A < 0) RETURN;", "if (A >= 8) RETURN;", "if (A > B) RETURN;", "assert(A < 100);", "", "", "", "")
_EFFECTS = ("r += 1;", "g ^= 3;", "a = a + 1;", "if (k == K1) b = 2;")
_UNSEEN_EFFECTS = ("e.bump();", "(void)e.getTick();", "{ Counted counted; }", "e.x = b;", "NOTE_ASSERT(a < 8);")

_NATIVE = """
#include <csetjmp>
#include <csignal>
#include <cstdio>
#undef assert
#define assert(c) ((c) ? (void)0 : __builtin_trap())
#define NOTE_ASSERT(c) (void)(c)
unsigned g;
struct Counted { ~Counted() { ++g; } };
struct Seen { int state; long double value; unsigned g, r; } seen;  // state: 0 not reached, 1 a value, 2 a trap
template <class T> void emit(T value) { seen.state = 1, seen.value = value; }
static sigjmp_buf back;
typedef void Version(const uint64_t *in, unsigned &r);
static Seen run(Version *version, const uint64_t *in, bool aliased) {
  static unsigned own;
  seen = {}, own = in[4], g = in[3];
  if (sigsetjmp(back, 0)) return {2};
  version(in, aliased ? g : own);
  return {seen.state, seen.value, g, own};
}
static bool differ(Version *a, Version *b, const uint64_t *in, bool aliased, bool &reached) {
  Seen p = run(a, in, aliased), q = run(b, in, aliased);
  reached |= p.state == 1 || q.state == 1;
  return p.state != q.state || p.g != q.g || p.r != q.r || p.value != q.value;
}
static uint64_t draw() {
  static uint64_t state = 88172645463325252u;
  state ^= state << 13, state ^= state >> 7, state ^= state << 17;
  uint64_t small = state >> 8 & 15, edge = 1ull << ((state >> 16 & 7) * 8 + 7) << (state >> 20 & 1);
  return (state & 7) < 3 ? small : (state & 7) == 3 ? -small : (state & 7) < 7 ? edge + small - 8 : state;
}
// Prints whether they ever differ; and, with the inputs in `pinned` fixed, whether they differ and whether they run.
static void compare(Version *a, Version *b, unsigned pinned, std::initializer_list<uint64_t> witness) {
  bool ever = false, shown = false, reached = false, ignored = false;
  for (int sample = 0; sample < SAMPLES; ++sample) {
    uint64_t in[16];
    for (uint64_t &value : in) value = draw();
    ever |= differ(a, b, in, sample % 4 == 0, ignored);
    for (unsigned n = 0; n < witness.size(); ++n)
      if (pinned >> n & 1) in[n] = witness.begin()[n];
    shown |= differ(a, b, in, false, reached);
  }
  printf("%d %d %d\\n", ever || shown, shown, reached);
}
static void catch_traps() {
  struct sigaction action = {};
  action.sa_handler = [](int) { siglongjmp(back, 1); }, action.sa_flags = SA_NODEFER;
  for (int number : {SIGILL, SIGTRAP, SIGFPE}) sigaction(number, &action, nullptr);
}
""".replace("SAMPLES", str(_SAMPLES))


@dataclass
class Edit:
    """Two versions of a function. A whole one names nothing unseen, so it can be compared as `--against` does."""

    seed: int
    is_whole: bool
    old: str
    new: str
    unseen: dict[str, str]
    """The real type of each input that the repository does not declare."""
    has_effects: bool
    """Unseen code may change its inputs before the edit, so a witness need not give their values at entry."""

    @property
    def name(self) -> str:
        return f"f{self.seed}"

    def header(self) -> str:
        x, y, b = (_TYPES[self.unseen[name]] for name in ("e.x", "e.getY()", "b"))
        return (
            f"using Unseen{self.seed} = {b};\n"
            f"struct Ext{self.seed} {{ {x} x; {y} y; double w; unsigned tick; {y} getY() const {{ return y; }}\n"
            "  unsigned getTick() { return ++g, tick++; } void bump() { x = !x, y = !y, ++g; } };\n"
        )

    def callers(self) -> str:
        """Each version, with the signature that the native driver calls."""
        x, y = (_TYPES[self.unseen[name]] for name in ("e.x", "e.getY()"))
        make = f"Ext{self.seed} e{{({x})in[5], ({y})in[6], (int64_t)in[7] / 4.0, (unsigned)in[8]}};"
        arguments = "in[0], in[1], Kind(in[2] & 3), r"
        call = f"emit({self.name}({arguments}));" if self.is_whole else f"{make} {self.name}({arguments}, e);"
        return "".join(
            f"namespace {side} {{ {text} void run{self.seed}(const uint64_t *in, unsigned &r) {{ {call} }} }}\n"
            for side, text in (("before", self.old), ("after", self.new))
        )


def random_edit(seed: int) -> Edit:
    draw = random.Random(seed)
    is_whole, for_integers = draw.random() < 0.12, draw.random() < 0.7
    unseen = {name: draw.choice([*_TYPES, "u32", "u32", "u32"]) for name in ("e.x", "e.getY()", "b")}
    inputs = ["a", "a", "b", "b", "k", "g", "r"]
    if not is_whole:
        inputs += ["e.x", "e.x", "e.getY()", "e.getTick()"] + ([] if for_integers else ["e.w", "e.w"])

    def operand() -> str:
        first, second = draw.choice(inputs), draw.choice(inputs)
        plain = [first] * 6 + [f"({first} + 1)", f"({first} - {second})", f"(k ? {first} : {second})"]
        return draw.choice(plain)

    def filled(text: str, a: str, b: str) -> str:
        return " ".join({"A": a, "B": b}.get(word, word) for word in _words(text))

    source, other = operand(), operand()
    is_integer = "e.w" not in source
    kinds = [*_DECLARED, "auto", "auto", *([] if is_whole else [f"Unseen{seed}", "decltype(a)"])]
    lines, before, after = [], source, source
    if draw.random() < 0.4:
        lines.append(f"{draw.choice(kinds) if is_integer else 'auto'} c = {source};")
        before, after = "c", draw.choice(["c", "c", source])
    guard = filled(draw.choice(_GUARDS), before, other).replace("RETURN", "return 0" if is_whole else "return")
    effect = draw.choice([*_EFFECTS, *([] if is_whole else _UNSEEN_EFFECTS)]) if draw.random() < 0.35 else ""
    lines += draw.sample([guard, effect], 2)
    rule = draw.choice(_FOR_INTEGERS if for_integers else _FOR_NUMBERS)
    old, new = draw.sample(rule, 2)
    second = draw.choice(_DECLARED) if is_whole or draw.random() < 0.5 else f"Unseen{seed}"
    parameters = f"{draw.choice(_DECLARED)} a, {second} b, Kind k, unsigned &r"
    result = draw.choice(_DECLARED)

    def function(expression: str) -> str:
        if is_whole:
            body = [*lines, f"{result} t = {expression};", "r ^= 1;", "return t;"]
            return "\n".join([f"{result} f{seed}({parameters}) {{", *filter(None, body), "}\n"])
        body = [*lines, f"emit({expression});"]
        return "\n".join([f"void f{seed}({parameters}, Ext{seed} &e) {{", *filter(None, body), "}\n"])

    texts = function(filled(old, before, other)), function(filled(new, after, other))
    return Edit(seed, is_whole, *texts, unseen, effect in _UNSEEN_EFFECTS or "getTick" in texts[0] + texts[1])


def _words(text: str) -> list[str]:
    return text.replace("(", "( ").replace(")", " ) ").replace("~", "~ ").replace(",", " ,").split()


def check_since(edits: Sequence[Edit], clang: str | None) -> dict[str, list[dict[str, Any]]]:
    """Commits the old versions, writes the new ones, and gives the changes that laneproof reports, by function."""
    files = defaultdict(list)
    for is_whole in (False, True):
        for number, edit in enumerate(edit for edit in edits if edit.is_whole == is_whole):
            files[f"{'whole' if is_whole else 'sliced'}{number // _PER_FILE}.cpp"].append(edit)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    with tempfile.TemporaryDirectory() as folder:

        def run(*command: str) -> subprocess.CompletedProcess[str]:
            return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

        def write(side: str) -> None:
            for name, group in files.items():
                unseen = "" if group[0].is_whole else '#include "generated/unseen.h"\n'
                Path(folder, name).write_text(_SHARED + unseen + "".join(getattr(edit, side) for edit in group))

        write("old")
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for arguments in (("init", "-q"), ("add", "-A"), (*identity, "commit", "-qm", "old")):
            run("git", *arguments).check_returncode()
        write("new")
        options = ["--since", "HEAD", "--changes", "0", "--jobs", "1", "--time-limit", "3600", "--format", "json"]
        done = run(sys.executable, "-m", "laneproof", "check", *options, *(["--clang", clang] if clang else []))
    if not done.stdout:
        raise RuntimeError(done.stderr)
    found = defaultdict(list)
    for result in json.loads(done.stdout)["results"]:
        if result["kind"] == "unchecked":
            raise RuntimeError(result["reason"])
        if result["kind"] == "change":
            found[result["name"].partition(",")[0]].append(result)
    return found


def _witness(edit: Edit, results: Sequence[dict[str, Any]]) -> dict[str, int] | None:
    """The inputs of a refutation, if the native run can be held to them."""
    for result in results:
        inputs = result["counterexample"]["inputs"] if result["counterexample"] else None
        if inputs is None or edit.has_effects or "e.w" in edit.old + edit.new:
            continue
        if not all(name in _SLOTS and isinstance(value, int) for name, value in inputs.items()):
            continue
        named = " ".join(result.get("assumptions", ()))
        unseen = [name for name in inputs if name in edit.unseen and (name != "b" or f"{edit.seed} b," in edit.old)]
        if all(f"{name}: {edit.unseen[name]}" in named for name in unseen) and 0 <= inputs.get("k", 0) <= 3:
            return dict(inputs)
    return None


def outcomes(seeds: range, clang: str | None) -> Iterator[tuple[int, str, str]]:
    """For each edit: right, WRONG or unjudged; and its worst verdict, or "none"."""
    edits = [random_edit(seed) for seed in seeds]
    reported = check_since(edits, clang)
    witnesses = [_witness(edit, reported[edit.name]) for edit in edits]
    calls = []
    for edit, witness in zip(edits, witnesses, strict=True):
        pinned = sum(1 << place for place, name in enumerate(_SLOTS) if name in (witness or {}))
        values = ", ".join(f"{(witness or {}).get(name, 0) % 2**64}u" for name in _SLOTS)
        calls.append(f"compare(before::run{edit.seed}, after::run{edit.seed}, {pinned}, {{{values}}});\n")
    text = _SHARED + _NATIVE + "".join(edit.header() + edit.callers() for edit in edits)
    lines = run_native(f"{text}int main() {{\ncatch_traps();\n{''.join(calls)}}}\n", "native.cpp", Options(clang))
    for edit, witness, line in zip(edits, witnesses, lines.stdout.splitlines(), strict=True):
        differs, is_shown, is_reached = (word == "1" for word in line.split())
        verdicts = {result["verdict"] for result in reported[edit.name]}
        verdict = next((each for each in ("unknown", "refuted", "bounded", "proved") if each in verdicts), "none")
        if verdict == "proved":
            yield edit.seed, "WRONG" if differs else "right", verdict
        elif verdict == "refuted" and witness is not None and (is_shown or is_reached):
            yield edit.seed, "right" if is_shown else "WRONG", verdict
        else:
            yield edit.seed, "unjudged", verdict


def _shown(seed: int) -> str:
    edit = random_edit(seed)
    return f"with {edit.unseen}\n{edit.old}{edit.new}"


if __name__ == "__main__":
    differential.main(__doc__, outcomes, _BATCH, _shown, clang=None)
