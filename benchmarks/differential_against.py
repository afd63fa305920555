"""Checks `check --against` on random pairs of versions, against native runs on all of their inputs.

A version has an enumeration, a struct, a typedef, a macro, a constant, a global, a helper and a function with a
reference and a default argument. The new version edits one or two of them, with or without changing the behaviour.

    python -m benchmarks.differential_against --programs 2000
"""

import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks import differential
from benchmarks.command_line import check
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.clang.native import run_native

_BATCH = 32
_HEADERS = "#include <cstdint>\n#include <cstdio>\n#include <cstdlib>\n"
# `@` is the program's number, and `$` the name of the struct's first field.
_TERMS = ("a", "a", "s.$", "s.wide", "r", "g@", "K@", "M@", "d", "T@(a * 5u)", "h@(a)", "(e == E@::B)", "unsigned(e)")
_REWRITES = (("* 2u", "<< 1"), ("% 4u", "& 3u"), ("/ 2u", ">> 1"), ("* 2u", "* 3u"), ("% 4u", "% 5u"), (" < ", " <= "))
_RECORDER = r"""
#include <csetjmp>
static uint64_t digest;
static jmp_buf stopped;
static void note(uint64_t x) { digest = (digest ^ x) * 0x9E3779B97F4A7C15u + (digest >> 29) + 1; }
static void print(const char *format, unsigned x) {
  char text[32];
  snprintf(text, sizeof text, format, x);
  for (char *c = text; *c; ++c) note(*c + 1000);
}
#define printf print
#define abort() longjmp(stopped, 1)
"""
# Bit 16 is for inputs beyond the narrowings: `r` is the global, or `e` is a value with no name.
_DRIVER = """
static void run@() {
  const E@ modes[] = {E@::A, E@::B, E@::C, E@(9)};
  for (unsigned i = 0; i < 1 << 17; ++i) for (unsigned given = i >> 15 & 1; given < 2; ++given) {
    if (i == 1 << 16 && !given) dprintf(1, "%llx ", (unsigned long long)digest);
    const bool beyond = i >> 16, unnamed = (i >> 8 & 3) == 3;
    if (unnamed && !beyond) continue;
    S@ s{uint8_t(i >> 10 & 3), bool(i >> 12 & 1)};
    bool own = i >> 13 & 1, &r = beyond && !unnamed ? g@ : own;
    g@ = i >> 14 & 1;
    if (setjmp(stopped)) { note(77777); continue; }
    note(i >> 15 & 1 ? NAME(uint8_t(i), modes[i >> 8 & 3], s, r) : NAME(uint8_t(i), modes[i >> 8 & 3], s, r, given));
    note(s.$), note(s.wide), note(r), note(g@);
  }
  dprintf(1, "%llx\\n", (unsigned long long)digest), digest = 0;
}
"""


@dataclass(frozen=True)
class Version:
    statements: tuple[str, ...]
    enumerators: str = "A, B, C"
    field: str = "lanes"
    word: str = "uint8_t"
    macro: str = "3u"
    constant: str = "4"
    helper: str = "x / 2u"
    default: str = "K@ > 4"
    name: str = "f@"

    def filled(self, text: str, number: int) -> str:
        return text.replace("NAME", self.name).replace("$", self.field).replace("@", str(number))

    def text(self, number: int) -> str:
        body = "\n  ".join(self.statements)
        return self.filled(
            f"enum class E@ : uint8_t {{ {self.enumerators} }};\nstruct S@ {{ uint8_t $ : 2; bool wide; }};\n"
            f"typedef {self.word} T@;\n#define M@ {self.macro}\nconstexpr unsigned K@ = {self.constant};\nbool g@;\n"
            f"static unsigned h@(unsigned x) {{ return {self.helper}; }}\n"
            f"unsigned NAME(uint8_t a, E@ e, S@ &s, bool &r, bool d = {self.default}) {{\n"
            f"  unsigned v = d;\n  {body}\n  return v;\n}}\n",
            number,
        )


def _value(draw: random.Random, depth: int = 2) -> str:
    if depth == 0 or draw.random() < 0.25:
        return f"unsigned({draw.choice(_TERMS)})"
    left = _value(draw, depth - 1)
    if draw.random() < 0.4:
        return f"({left} {draw.choice(('* 2u', '% 4u', '/ 2u'))})"
    return f"unsigned({left} {draw.choice('+-^&|<')} {_value(draw, depth - 1)})"


def _statement(draw: random.Random) -> str:
    x, y = _value(draw), _value(draw, 1)
    return draw.choice(
        (
            f"v += {x};",
            f"v ^= {x};",
            f"r = {x} & 1;",
            f"g@ = {x} & 1;",
            f"s.$ = {x};",
            f"switch (e) {{ case E@::A: v += {x}; break; case E@::C: v -= {y}; break; default: v += 1; }}",
            f'if ({y} & 1) printf("%u,", {x});',
            f"if ({y} == 3) abort();",
        )
    )


def _edited(draw: random.Random, version: Version) -> Version:
    statements = list(version.statements)
    at = draw.randrange(len(statements))
    match draw.randrange(6):
        case 0 | 1:
            fitting = [rewrite for rewrite in _REWRITES if rewrite[0] in statements[at]] or [(";", " ;")]
            statements[at] = statements[at].replace(*draw.choice(fitting), 1)
        case 2:
            statements[at - 1], statements[at] = statements[at], statements[at - 1]
        case 3:
            statements[at] = draw.choice((";", _statement(draw)))
        case _:
            edits: dict[str, Any] = {
                "enumerators": draw.choice(("B, A, C", "None, A, B, C", "A, B, C = 5", "A = 0, B = 1, C = 2")),
                "field": "count",
                "word": draw.choice(("unsigned char", "uint16_t", "int8_t")),
                "macro": draw.choice(("(1u + 2u)", "2u")),
                "constant": draw.choice(("2 * 2", "5")),
                "helper": draw.choice(("x >> 1", "(x + 1) / 2u")),
                "default": draw.choice(("K@ >= 5", "true")),
                "name": "f@_renamed",
            }
            part = draw.choice([*edits, "enumerators"])
            return replace(version, **{part: edits[part]})
    return replace(version, statements=tuple(statements))


def versions(seed: int) -> tuple[Version, Version]:
    draw = random.Random(seed)
    old = Version(tuple(_statement(draw) for _ in range(draw.randint(1, 4))))
    new = _edited(draw, old)
    return old, _edited(draw, new) if draw.random() < 0.3 else new


def native_digests(programs: dict[int, Version]) -> dict[int, list[str]]:
    """Of all that each function does: within the narrowings, and on all inputs."""
    text = _HEADERS + _RECORDER + "".join(v.text(seed) + v.filled(_DRIVER, seed) for seed, v in programs.items())
    text += f"int main() {{ {''.join(f'run{seed}();' for seed in programs)} }}"
    lines = run_native(text, "versions.cpp", Options()).stdout.splitlines()
    return {seed: line.split() for seed, line in zip(programs, lines, strict=True)}


def outcomes(seeds: range) -> Iterator[tuple[int, str, str]]:
    """For each program: right, unknown or WRONG, and its verdict or what happened."""
    olds, news = ({seed: versions(seed)[side] for seed in seeds} for side in (0, 1))
    before, after = native_digests(olds), native_digests(news)
    with tempfile.TemporaryDirectory() as folder:
        for name, programs in (("old.cpp", olds), ("new.cpp", news)):
            Path(folder, name).write_text(_HEADERS + "".join(v.text(seed) for seed, v in programs.items()))
        results = check(Path(folder, "new.cpp"), "--against", Path(folder, "old.cpp"))
    for seed in seeds:
        result = results.get(news[seed].filled("NAME", seed), {"verdict": "unaffected" if results else "refused"})
        if before[seed][0] != after[seed][0]:
            right = {"refuted"}
        elif before[seed][1] != after[seed][1]:
            right = {"refuted", "bounded"}
        else:
            right = {"proved", "bounded", "unaffected"}
        if result["verdict"] == "unknown":
            yield seed, "unknown", result["reason"]
        elif result["verdict"] in right:
            yield seed, "right", result["verdict"]
        else:
            yield seed, "WRONG", f"{result['verdict']}, and not {' or '.join(sorted(right))}"


if __name__ == "__main__":
    differential.main(__doc__, outcomes, _BATCH, lambda seed: "became\n".join(v.text(seed) for v in versions(seed)))
