"""Holds `review` against llc and FileCheck on random sequences of directives: order, -NEXT, -DAG, -COUNT and -NOT.

python -m benchmarks.review_placement [TESTS [SEED]]
"""

import random
import re
import sys
import tempfile
from collections import Counter

from benchmarks.review_filecheck import FileCheck
from laneproof.commands.review.judge import judge
from laneproof.ir.module import Module
from laneproof.support.tools import find_tool, run_tool

IR = """
@table = addrspace(1) global [2 x ptr addrspace(1)] [ptr addrspace(1) @pair, ptr addrspace(1) @word]
@other = external addrspace(1) global i32
@word = addrspace(1) global i32 7
@pair = weak addrspace(1) global {i8, i8} {i8 1, i8 2}
@large = addrspace(4) constant [20 x i8] c"abcdefghijklmnopqrst"
@own = internal addrspace(1) global float 1.0
@packed = global <{i8, i32}> <{i8 1, i32 258}>
@last = addrspace(1) global [2 x i16] [i16 5, i16 261], align 16
define i32 @f() {
  %v = load i32, ptr addrspace(1) @word
  %w = load i32, ptr addrspace(1) @own
  %r = add i32 %v, %w
  ret i32 %r
}
"""
OTHER_LINES = [".version", ".address_size 64", "f(", "ret;", "word", "[own]"]
BANS = [".visible", ".weak", ".const", ".b8", "word", "= 7", ".align 16", "nothing", "261", "1};"]
KINDS = ["", "", "", "", "-DAG", "-DAG", "-NEXT", "-NEXT", "-LABEL", "-COUNT-2", "-SAME"]


def directives(rng, declarations):
    """Mostly in order and right, so that one slip decides."""
    start = rng.randrange(len(declarations))
    lines = [line for line in declarations[start:] if rng.random() < 0.7][:4] or declarations[-1:]
    if rng.random() < 0.2:
        lines.insert(rng.randint(0, len(lines)), rng.choice(declarations))
    usual = rng.choice(["", "", "-DAG"])
    for line in lines:
        if rng.random() < 0.1:
            yield f"CHECK{rng.choice(['', '-DAG', '-LABEL'])}: {rng.choice(OTHER_LINES)}"
        if rng.random() < 0.15:
            yield f"CHECK-NOT: {rng.choice(BANS)}"
        if rng.random() < 0.05:
            line = rng.choice([line.replace(".visible", ".weak"), re.sub(r"align \d+", "align 2", line)])
        line = rng.choice([line, line, re.sub(r".*(?=\.[buf]\d)", "", line), re.sub(r".*\.[buf]\d+ ", "", line)])
        yield f"CHECK{rng.choice(KINDS) if rng.random() < 0.4 else usual}: {line}"
    if rng.random() < 0.2:
        yield f"CHECK-NOT: {rng.choice(BANS)}"


def compare(rng, filecheck, ptx):
    declarations = re.findall(r"^[.\w ]*\.(?:global|const) \.align.*", ptx, re.MULTILINE)
    options = [f"--implicit-check-not={rng.choice(BANS[:4])}"] if rng.random() < 0.1 else []
    checks = "".join(f"; {line}\n" for line in directives(rng, declarations))
    test = f"; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s {' '.join(options)}\n{checks}"
    results = judge(Module(test + IR)).results
    verdicts = {result.verdict for result in results}
    verdict = next((each for each in ("refuted", "unknown", "bounded", "proved") if each in verdicts), "vacuous")
    passes = filecheck.status(test, ptx, *options) == 0
    if verdict == "refuted" and passes:
        return f"DISAGREED: refuted, but FileCheck passes: {test!r}"
    if verdict == "proved" and not passes:
        return f"DISAGREED: proved, but FileCheck fails: {test!r}"
    return f"{verdict}, and FileCheck {'passes' if passes else 'fails'}"


def campaign(llc, program, tests, seed):
    rng, ptx = random.Random(seed), run_tool([llc, "-mtriple=nvptx64"], stdin=IR).stdout
    with tempfile.TemporaryDirectory() as folder:
        return Counter(compare(rng, FileCheck(program, folder), ptx) for _ in range(tests))


def main(tests=2000, seed=0):
    outcomes = campaign(find_tool("llc"), find_tool("FileCheck"), tests, seed)
    for outcome, count in sorted(outcomes.items()):
        print(f"{count:6} {outcome}")
    return any(outcome.startswith("DISAGREED") for outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
