"""Holds review's reading of CHECK lines against the real FileCheck.

python -m benchmarks.review_filecheck [CASES [SEED]]
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from laneproof.commands.review.judge import judge
from laneproof.commands.review.runs import FileCheckRun, read_directives
from laneproof.ir.module import Module
from laneproof.support.errors import Unsupported
from laneproof.support.tools import find_tool, run_tool
from laneproof.targets.initializers import GlobalData

PIECES = [
    *("g", "[", "]", "2", " ", "  ", "\t", "=", "{", "}", ",", ", ", ";", "33", "3", "67", "0x1F", "-"),
    *("{{", "}}", "[[", "]]", "{{.*}}", "{{[0-9]+}}", "{{3|33}}", "{{(3|6)+}}", "{{[[:digit:]]*}}", "{{\\[}}", "{{$}}"),
    *(
        "{{[^,]+}}",
        "{{\\d}}",
        "{{3{2} }}",
        "{{3{1,2},}}",
        "{{[]g]}}",
        "{{[\\]}}",
        "{{ *}}",
        "{{3?}}",
        "{{^}}",
        "{{3+?}}",
    ),
    *("[[V:[0-9]+]]", "[[V:.]]", "[[V]]", "[[W:3|33]]", "[[W]]", "[[V:]]", "[[#]]", "[[#33]]", "[[#@LINE+1]]"),
    *("[[#N:]]", "[[#N]]", "[[#N+34]]", "[[#mul(N,2)+1]]", "[[#%x,31]]", "[[#%#X,H:]]", "[[#%d,-3]]", "[[#%.2u,3]]"),
    *("[[#%x,N:]]", "[[#%d,N:]]", "[[#%.2u,]]", "[[#%.1X,N:]]", "[[#H]]", "[[#N-34]]", "[[#%u,N]]"),
]
LINES = ["g[2] = {33, 67};", "g[3] = {3, 3, 33};", "g = -3;", "g = 0x1F;", "g[4] = {33, 33, 6, 7};"]
WILDCARDS = ["{{[0-9]+}}", "{{.*}}", "{{[^,]+}}", "[[#]]", "[[ANY:[0-9]+]]", "{{[[:digit:]]+}}"]


class FileCheck:
    def __init__(self, program, folder):
        self.program, self.path = program, Path(folder) / "test.ll"

    def status(self, test, output, *options):
        """0 for a pass, 1 for a failure, 2 if it rejects the test."""
        self.path.write_text(test)
        return run_tool([self.program, self.path, *options], stdin=output).status


def compare_pattern(rng, filecheck):
    """A few directives of random pieces, on one line of output."""
    line = rng.choice(LINES)
    texts = ["".join(rng.choices(PIECES, k=rng.choice([1, 1, 2, 2, 3]))) for _ in range(rng.choice([1, 1, 2]))]
    test = "".join(f"CHECK{'-SAME' * bool(n)}: {text}\n" for n, text in enumerate(texts))
    real, position, variables = filecheck.status(test, line + "\n"), 0, {}
    try:
        for directive in read_directives(test, FileCheckRun()):
            if position is not None:
                found = directive.pattern.find(line + "\n", position, variables)
                position = None if found is None else found.stop
    except Unsupported:
        return "declined" if real else f"DECLINED A PASS: {test!r} on {line!r}"
    if real == 2:
        return "rejected by FileCheck"
    passes = position is not None and position <= len(line)
    return "agreed" if passes == (real == 0) else f"DISAGREED: {test!r} on {line!r}: FileCheck gives {real}"


def written_by_hand(rng, name, size, data):
    """CHECK lines for these bytes in one of the ways that people write them, and FileCheck's options."""
    prefix = rng.choice(["CHECK", "PTX", "SM-80"])
    items = [
        rng.choice(
            [rng.choice(WILDCARDS), f"[[#{byte}]]", f"{{{{{byte}|999}}}}", f"[[B{n}:{byte}]]", *[str(byte)] * 12]
        )
        for n, byte in enumerate(data.rstrip(b"\0"))
    ]
    head = rng.choice([".visible .global .align 4 .b8 ", ".b8 ", "", ".align {{[0-9]+}} .b8 ", "{{.*}} ", "b8\t "])
    name = rng.choice([name, name, name, f"[[NAME:{name}]]", f"{name[:-1]}{{{{[0-9]}}}}"])
    size = rng.choice([f"[{size}]", f"[{size}]", "[{{[0-9]+}}]", f"[[[#{size}]]]", "{{.*}}"])
    opening = "{{[{]}}" if items[0].startswith("{") else "{"
    parts = [f"{head}{name}{size} = {opening}", *(f"{item}, " for item in items[:-1]), items[-1] + "};"]
    parts = parts[: rng.choice([len(parts)] * 4 + [rng.randint(1, len(parts))])]
    first = rng.choice(["", "", "-DAG", *["-LABEL"] * ("[[" not in "".join(parts))])
    test = f"; {prefix}{first}: {parts[0]}"
    for part in parts[1:]:
        ban = f"\n; {prefix}-NOT: {rng.choice(['3', '67', '133,'])}" * (rng.random() < 0.3)
        if first == "-DAG" or rng.random() > 0.15:
            test += part
        else:
            test += f"{ban}\n; {prefix}-SAME: {rng.choice([part, part, part[-2:]])}"
    decoys = f"; COM: {prefix}: {name}[1] = {{1}};\n; OTHER: {name}[9] = {{9}};\n; X{prefix}: {name};\n"
    option = rng.choice([f"--check-prefix={prefix}", f"-check-prefixes={prefix}", f"--check-prefix {prefix}"])
    option += " --match-full-lines" * (
        head.startswith((".visible", "{{")) and "SAME" not in test and rng.random() < 0.5
    )
    return f"; RUN: llc < %s -mtriple=nvptx64 | \\\n; RUN: FileCheck %s {option}\n{decoys}{test}\n", option.split()


def compare_test(rng, filecheck):
    """A whole test, perhaps with a wrong byte. Is it refuted, and does it catch other bytes, as in FileCheck?"""

    def changed(data):
        position = rng.randrange(len(data))
        return data[:position] + bytes([rng.choice([0, 3, 33, 133, 255])]) + data[position + 1 :]

    def ptx(data):
        return f".visible .global .align 4 .b8 test5[{len(data)}] = {{{', '.join(map(str, data.rstrip(bytes(1))))}}};\n"

    data = bytes([rng.randrange(1, 256), *rng.choices([0, 3, 33, 67, 133], k=rng.randrange(6))])
    pasted = rng.choice([data, changed(data)])
    checks, options = written_by_hand(rng, "test5", len(data), pasted if any(pasted) else data)
    test = f"{checks}@test5 = constant <{len(data)} x i8> <{', '.join(f'i8 {byte}' for byte in data)}>, align 4\n"
    [result], right, _ = judge(Module(test))
    real = filecheck.status(test, ptx(data), *options)
    if result.verdict == "refuted" and real == 1:
        return "refuted, and FileCheck fails"
    if result.verdict in ("proved", "vacuous") and real == 1:
        untrimmed = ptx(data).replace("};", ", 0" * (len(data) - len(data.rstrip(b"\0"))) + "};")
        if filecheck.status(test, untrimmed, *options) == 0:
            return "right only with its trailing zeros"
    if result.verdict not in ("proved", "vacuous") or real:
        return f"DISAGREED: {result.verdict} {result.reason}, but FileCheck gives {real}:\n{test}"
    faulty = changed(data)
    caught = any(not check.accepts(GlobalData.exactly(faulty)) for check in right.get("test5", []))
    if result.verdict == "proved" and any(faulty) and caught != bool(filecheck.status(test, ptx(faulty), *options)):
        return f"DISAGREED on whether {list(faulty)} is caught:\n{test}"
    return f"{result.verdict}, and FileCheck passes"


def campaign(program, cases, seed):
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        filecheck = FileCheck(program, folder)
        return Counter(compare(rng, filecheck) for _ in range(cases) for compare in (compare_pattern, compare_test))


def main(cases=2000, seed=0):
    outcomes = campaign(find_tool("FileCheck"), cases, seed)
    for outcome, count in sorted(outcomes.items()):
        print(f"{count:6} {outcome}")
    return any(outcome.startswith(("DISAGREED", "DECLINED")) for outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
