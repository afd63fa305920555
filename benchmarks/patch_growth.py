"""How the CPU time of `laneproof check --since` grows when a patch has ten times the lines."""

import json
import subprocess
import tempfile
from pathlib import Path

from benchmarks.measure import LANEPROOF, measure


def line(number, patched):
    """Every other line changes its value; the rest are only rewritten."""
    old, new = (f"n * {number + 2} / 8", f"n * {number + 2} >> {3 + number % 2}")
    return f"  emit{number}({new if patched else old});\n"


def function(name, numbers, patched):
    return f"void Pass::{name}(unsigned n) {{\n{''.join(line(number, patched) for number in numbers)}}}\n"


def many_functions(lines, patched):
    return "".join(function(f"run{first}", range(first, first + 5), patched) for first in range(0, lines, 5))


SHAPES = {
    "functions of five edited lines": many_functions,
    "one function": lambda lines, patched: function("run", range(lines), patched),
    "new code": lambda lines, patched: many_functions(lines, patched) * patched,
}


def cost(shape, lines):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "pass.cpp")
        source.write_text(shape(lines, False))
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "before"]):
            identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
            subprocess.run(["git", *identity, *command], cwd=folder, check=True)
        source.write_text(shape(lines, True))
        options = ["--since", "HEAD", "--changes", "0", "--jobs", "1", "--time-limit", "3000", "--format", "json"]
        usage = measure([*LANEPROOF, "check", *options], cwd=folder)
    return f"{lines} lines {usage.cpu:.1f} s ({len(json.loads(usage.stdout)['results'])} results)"


if __name__ == "__main__":
    for name, shape in SHAPES.items():
        print(f"{name}: {cost(shape, 30)}, {cost(shape, 300)}", flush=True)
