"""`laneproof check` beside ESBMC, on each file with and without -DBUGGY: whole processes, nothing cached.

    python -m benchmarks.check_esbmc FILE.cpp... [--runner run_esbmc.py --esbmc PATH]

Without ESBMC it gives laneproof's figures alone. benchmarks/arithmetic/ holds such files.
"""

import argparse
import json
import sys
from pathlib import Path

from tabulate import tabulate

from benchmarks.measure import LANEPROOF, measure

DECIDED = ("proved", "refuted")


def ours(file, defines):
    usage = measure([*LANEPROOF, "check", file, *defines, "--format", "json"])
    [result] = json.loads(usage.stdout)["results"]
    is_confirmed = result["verdict"] != "refuted" or result["counterexample"]["replayed"]
    return result["verdict"] if is_confirmed else "not replayed", usage.cpu, usage.megabytes


def theirs(file, defines, args):
    if args.esbmc is None:
        return "", 0.0
    result = json.loads(measure([sys.executable, args.runner, "--esbmc", args.esbmc, *defines, file]).stdout)
    return result["verdict"], result["cpu_seconds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--runner", type=Path, help="a script that runs ESBMC on a file and prints JSON")
    parser.add_argument("--esbmc", type=Path)
    args = parser.parse_args()
    if (args.runner is None) != (args.esbmc is None):
        parser.error("--runner and --esbmc go together")
    runs = [(file, *variant) for file in args.files for variant in (("refuted", ["-DBUGGY"]), ("proved", []))]
    peer = [theirs(file, defines, args) for file, _, defines in runs]
    rows = [
        (file.stem, wanted, *ours(file, defines), *other)
        for (file, wanted, defines), other in zip(runs, peer, strict=True)
    ]
    print(tabulate(rows, ["file", "wanted", "laneproof", "CPU s", "MB", "ESBMC", "CPU s"], floatfmt=".2f"))
    times = sorted(row[3] for row in rows)
    wrong = sum(row[2] not in (row[1], "unknown") for row in rows)
    print(f"\nlaneproof: {sum(row[2] == row[1] for row in rows)} of {len(rows)} decided, {wrong} wrong", end="; ")
    print(f"median {times[len(times) // 2]:.2f} s, slowest {times[-1]:.2f} s, {max(row[4] for row in rows):.0f} MB")
    if both := [row for row in rows if row[5] in DECIDED]:
        our_time, their_time = sum(row[3] for row in both), sum(row[6] for row in both)
        print(f"ESBMC: {len(both)} decided, of which laneproof leaves {sum(row[2] not in DECIDED for row in both)}")
        print(f"on those: {our_time:.1f} s against {their_time:.1f} s, a ratio of {our_time / their_time:.2f}")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
