"""The CPU time of `laneproof review`, and how it grows: `python -m benchmarks.review_speed`."""

import tempfile
from pathlib import Path

from benchmarks.measure import LANEPROOF, measure

SEVEN = [(2, 4), (3, 4), (4, 2), (6, 2), (1, 4), (4, 4), (8, 2)]
"""The lane counts and widths of the tests that were reviewed in LLVM PR 183628."""


def lit_test(shapes):
    text = "; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s\n"
    for number, (count, bits) in enumerate(shapes):
        lanes = [(rank + (bits == 4)) % (1 << bits) for rank in range(count)]
        data = sum(lane << bits * rank for rank, lane in enumerate(lanes)).to_bytes(-(-count * bits // 8), "little")
        text += f"; CHECK: .b8 test{number}[{len(data)}] = {{{', '.join(map(str, data))}}};\n"
        text += f"@test{number} = constant <{count} x i{bits}> <{', '.join(f'i{bits} {lane}' for lane in lanes)}>\n"
    return text


def main():
    files = {"the seven tests (goal: 5 s)": SEVEN}
    for times in (10, 100):
        files[f"{times} times the tests"] = SEVEN * times
        files[f"{times} times the lanes"] = [(count * times, bits) for count, bits in SEVEN]
    with tempfile.TemporaryDirectory() as folder:
        for name, shapes in files.items():
            Path(folder, "test.ll").write_text(lit_test(shapes))
            usage = measure([*LANEPROOF, "review", "test.ll", "--suggest", "more.ll", "--jobs", "1"], cwd=folder)
            print(f"{name}: {usage.cpu:.1f} s, {usage.megabytes:.0f} MB, exit status {usage.status}")


if __name__ == "__main__":
    main()
