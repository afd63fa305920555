"""Runs `laneproof check` on folders of cases, and on a file with more and more checks in it.

Each folder has an index.json that lists its files. A file with no "expect" holds a bug under -DBUGGY, and its repair.

    python -m benchmarks.check_cases [FOLDER...]
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.measure import LANEPROOF, measure

_CHECK = "void check_{n}(uint16_t a) {{ unsigned s = 0; for (int i = 0; i < 4; ++i) s += a; assert(s != {bad}); }}\n"


def runs(folder: Path) -> Iterator[tuple[Path, list[str], str]]:
    for case in json.loads((folder / "index.json").read_text()):
        yield folder / case["file"], [], case.get("expect", "proved")
        if "expect" not in case:
            yield folder / case["file"], ["-DBUGGY"], "refuted"


def run_folder(folder: Path) -> bool:
    usages, right = [], 0
    for path, flags, expected in runs(folder):
        usages.append(usage := measure([*LANEPROOF, "check", path, *flags, "--format", "json"]))
        result = json.loads(usage.stdout)["results"][0]
        is_right = result["verdict"] in (("refuted", "unknown") if expected == "not-proved" else (expected,))
        right += is_right
        remarks = ["not replayed"] * (not (result["counterexample"] or {"replayed": True})["replayed"])
        print(f"{usage.cpu:5.2f} s", path.name, *flags, result["verdict"], *remarks, *["WRONG"] * (not is_right))
    seconds = [usage.cpu for usage in usages]
    print(f"{folder.name}: {right} of {len(usages)} right; median {median(seconds):.2f} s, most {max(seconds):.2f} s;")
    print(f"  at most {max(usage.megabytes for usage in usages):.0f} MB")
    return right == len(usages)


def run_growth() -> None:
    """Every other check is refuted and replayed."""
    for count in (10, 100):
        with tempfile.TemporaryDirectory() as folder:
            checks = "".join(_CHECK.format(n=n, bad=2 * n) for n in range(count))
            (path := Path(folder, "many.cpp")).write_text(f"#include <cassert>\n#include <cstdint>\n{checks}")
            print(f"{count} checks in a file: {measure([*LANEPROOF, 'check', path, '--jobs', '1']).cpu:.2f} s")


if __name__ == "__main__":
    all_right = [run_folder(Path(folder)) for folder in sys.argv[1:]]
    run_growth()
    sys.exit(not all(all_right))
