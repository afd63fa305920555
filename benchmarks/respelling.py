"""Spells each random C++ program twice, and checks that no pass becomes a failure or the reverse.

The second spelling has macros, brackets, alternative tokens, misleading comments, `#if` and line breaks. Both go
through `check_` functions, `--function` and `--against`.

    python -m benchmarks.respelling --programs 2000
"""

import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import differential
from benchmarks.command_line import check

_BATCH = 50
_PRELUDE = """\
#include <cassert>
#include <cstdint>
#include <cstring>
#define SAME(x) (x)
#define IS_NULL(p) (!(p))
#define COPY memcpy
#define REQUIRE assert
#define SET(target, value) ((target) = (value))
#define WORD unsigned
#define ON 1
struct Pair { uint8_t low[2], high[2]; };
enum Mode : uint8_t { Narrow, Wide };
"""
_ALTERNATIVES = {"&&": "and", "||": "or", "!=": "not_eq", "^": "xor", "|": "bitor", "&": "bitand", "!": "not"}
_ALTERNATIVES |= {"~": "compl", "^=": "xor_eq", "[": "<:", "]": ":>", "memcpy": "COPY", "assert": "REQUIRE"}
_ALTERNATIVES |= {"unsigned": "WORD"}
_COMMENTS = ("if (!p) return 0;", "assert(p);", "memcpy(p, p + 1, 4)", "sizeof", "constexpr", "p[3]", "#if 0", "{", '"')


class Speller:
    """With no seed, it leaves everything as it is."""

    def __init__(self, seed: int | None) -> None:
        self._draw = random.Random(seed)
        self._rate = 0 if seed is None else self._draw.choice((0.1, 0.25, 0.5))

    def one_of(self, plain: str, *others: str) -> str:
        return self._draw.choice(others) if self._draw.random() < self._rate else plain

    def expression(self, text: str) -> str:
        return self.one_of(text, f"( {text} )", f"SAME ( {text} )")

    def statement(self, text: str) -> str:
        """Its tokens are separated by spaces."""
        spelt = "".join(self.one_of(token, _ALTERNATIVES.get(token, token)) + self._gap() for token in text.split())
        return self.one_of(
            f"{spelt}\n",
            f"#if ON\n{spelt}\n#endif\n",
            f"#ifdef NEVER\nif (!p) return 1 / a;\n#else\n{spelt}\n#endif\n",
            f"#if 0\nassert(0);\n#endif\n{spelt}\n",
        )

    def _gap(self) -> str:
        comment = self._draw.choice(_COMMENTS)
        return self.one_of(" ", *[" "] * 6, "\n", " \\\n", f" /* {comment} */ ", f" // {comment}\n")


class Writer:
    """The seed alone decides what the program does. With `is_edited`, one of its statements is another."""

    def __init__(self, seed: int, speller: Speller, is_edited: bool = False) -> None:
        self._seed, self._speller, self._is_edited = seed, speller, is_edited
        self._draw = random.Random(seed)

    def function(self) -> str:
        statements = [self._statement() for _ in range(self._draw.randint(2, 4))]
        if self._is_edited:
            statements[self._draw.randrange(len(statements))] = self._statement()
        body = "".join(map(self._speller.statement, ["unsigned v = a ;", *statements, "return v ;"]))
        text = f"static uint8_t g@ = 1;\nunsigned f@(uint8_t a, Mode m, uint8_t *p) {{\n{body}}}\n"
        return text.replace("@", str(self._seed))

    def _value(self, depth: int = 1) -> str:
        if depth == 0:
            return self._speller.expression(self._draw.choice(("a", "v", "g@", "3u", "( m == Wide )", "~ v", "! a")))
        operator = self._draw.choice(("+", "^", "|", "&", "&&", "||", "!=", "<"))
        return self._speller.expression(f"( {self._value(depth - 1)} {operator} {self._value(0)} )")

    def _statement(self) -> str:
        draw, speller = self._draw, self._speller
        x, y, risk = self._value(), self._value(0), int(draw.random() < 0.25)
        is_null = speller.one_of("! p", "p == nullptr", "IS_NULL ( p )", "! ( p )", "( p ) == 0")
        copy = speller.one_of("memcpy", "( memcpy )", "std::memcpy")
        return draw.choice(
            (
                f"v ^= {x} ;",
                f"v /= {x} | {1 - risk} ;",
                f"v <<= {x} & {31 + risk} ;",
                f"assert ( ( {x} & 3 ) != {4 - 3 * risk} ) ;",
                f"if ( {is_null} ) return {'* p' if risk else y} ; v += * {speller.expression('p')} ;",
                f"{{ uint8_t t [ 4 ] = {{ 1 , 2 , 3 , 4 }} ; v += t [ {x} & {3 + 4 * risk} ] ; }}",
                f"{{ Pair q = {{ }} ; {copy} ( q . low , & v , {2 + risk} ) ; v += q . high [ 0 ] ; }}",
                speller.one_of(f"g@ = {x} ;", f"SET ( g@ , {x} ) ;", f"( g@ ) = {x} ;"),
                "v %= g@ ;",
            )
        )


def verdicts(seeds: range, is_respelt: bool, folder: Path) -> dict[tuple[int, str], str]:
    """By seed and mode. Under `--against`, the old version is always plain, and every other one is edited."""

    def functions(respelt: bool, edited: bool = False) -> str:
        writers = (Writer(seed, Speller(seed if respelt else None), edited and seed % 2 == 1) for seed in seeds)
        return _PRELUDE + "".join(writer.function() for writer in writers)

    code, old, new = folder / "code.cpp", folder / "old.cpp", folder / "new.cpp"
    call = "void check_f@(uint8_t a, bool wide, bool null, uint8_t x) {\n"
    call += "  assert(f@(a, Mode(wide), null ? nullptr : &x) | 1);\n}\n"
    code.write_text(functions(is_respelt) + "".join(call.replace("@", str(seed)) for seed in seeds))
    old.write_text(functions(False))
    new.write_text(functions(is_respelt, edited=True))
    modes = {"check_": check(code), "--against": check(new, "--against", old)}
    code.write_text(functions(is_respelt))
    # Lines that hold whole functions check each as `--function` does, and share one compilation.
    whole = check(code, "--lines", f"1:{len(code.read_text().splitlines())}")
    modes["--function"] = whole or {n: r for seed in seeds for n, r in check(code, "--function", f"f{seed}").items()}
    found = {
        (seed, mode): "unaffected" if results and mode == "--against" else "refused"
        for mode, results in modes.items()
        for seed in seeds
    }
    for mode, results in modes.items():
        found |= {(int(re.sub(r"\D", "", name)), mode): result["verdict"] for name, result in results.items()}
    return found


def outcomes(seeds: range) -> Iterator[tuple[int, str, str]]:
    """For each program and mode: right, weaker or WRONG, and the verdicts. `weaker` is neither a pass nor a failure."""
    with tempfile.TemporaryDirectory() as folder:
        plain, respelt = (verdicts(seeds, is_respelt, Path(folder)) for is_respelt in (False, True))
    passes = {"proved", "bounded", "unaffected"}
    for (seed, mode), verdict in plain.items():
        both = {verdict, respelt[seed, mode]}
        if "refuted" in both and both & passes:
            outcome = "WRONG"
        else:
            outcome = "right" if len(both) == 1 or ("unaffected" in both and both <= passes | {"vacuous"}) else "weaker"
        yield (
            seed,
            outcome,
            f"{mode} {verdict}" if outcome == "right" else f"{mode} {verdict}, then {respelt[seed, mode]}",
        )


if __name__ == "__main__":
    differential.main(__doc__, outcomes, _BATCH, lambda seed: Writer(seed, Speller(seed)).function())
