"""The cost of `laneproof table`, whole process: python -m benchmarks.tables"""

import tempfile
from pathlib import Path

from benchmarks.measure import LANEPROOF, measure

SHAPES = {
    "a grid of tiles": """
    rule("rows", 0 < x <= {rows} // 10 * 4 and x % 4 == 0)
    rule("columns", y in (1, 2, 4, 8, 16, 32, 64, 128, 256, 512))""",
    "a triangle": """
    rule("side", x * x < 2 * {rows} and x < 65536)
    rule("below the diagonal", y <= x)""",
    "four billion rows, refused": """
    rule("one column", y == 0)""",
}
SOURCE = """from laneproof import U32, rule, table

@table
def example(x: U32, y: U32) -> dict[str, U32]:{rules}
    return {{"area": x * y}}
"""


def report(label: str, *arguments: object, runs: int = 1) -> None:
    usage = min((measure([*LANEPROOF, "table", *arguments]) for _ in range(runs)), key=lambda usage: usage.cpu)
    rows = f"{usage.stdout.count(chr(10)) - 1:,} rows" if "csv" in arguments else ""
    print(f"{label:44}{rows:>12}{usage.cpu:7.2f} CPU s{usage.megabytes:5.0f} MB   exit {usage.status}", flush=True)


def main() -> None:
    for name in ("spcompress", "spdecompress", "wgmma", "tcgen05"):
        report(name, name, "--format", "csv", runs=3 if name == "spdecompress" else 1)
    report("spdecompress, JSON with idle rules", "spdecompress", "--format", "json")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "example.py")
        for shape, rules in SHAPES.items():
            for rows in (1_000, 10_000) if "{rows}" in rules else (0,):
                path.write_text(SOURCE.format(rules=rules.format(rows=rows)))
                report(shape, path, "--format", "csv")
    report("spdecompress --rules", "spdecompress", "--rules")


if __name__ == "__main__":
    main()
