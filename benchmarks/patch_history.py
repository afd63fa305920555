"""Measures `laneproof check --since` on the history of intel/intel-graphics-compiler.

    python -m benchmarks.patch_history CLONE FOLDER [--set tuning] [--part fixes] [--shard 0/2]

Each run's report is kept in FOLDER, so the command can be stopped and started again, or run in shards.
"""

import argparse
import json
import os
import statistics
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.measure import LANEPROOF, measure

HISTORY = json.loads(Path(__file__).with_suffix(".json").read_text())
PARTS = ("fixes", "origins", "ordinary", "cold")
UNHURRIED = ["--time-limit", "3000"]  # so that a busy machine finds the same
EVERY_NTH_COLD = 10


def runs(which):
    """The part, name, arguments and faulty lines of each run."""
    for fix in HISTORY["fixes"][which]:
        yield "fixes", fix["fix"], ["--since", f"{fix['fix']}..{fix['fix']}^"], fix["faulty"]
    for commit in HISTORY["ordinary"][which]:
        yield "ordinary", commit, ["--since", f"{commit}^..{commit}"], {}
    for commit in HISTORY["ordinary"][which][::EVERY_NTH_COLD]:
        yield "cold", commit, ["--since", f"{commit}^..{commit}"], {}
    for fix in HISTORY["fixes"][which]:
        commit, file, lines = fix["origin"].values()  # some import the whole project, so only a part is checked
        part = [file, "--lines", f"{min(lines)}:{max(lines)}"]
        yield "origins", fix["fix"], ["--since", f"{commit}^..{commit}", *part], {file: lines}


def record(part, arguments, clone, folder):
    """A warm run has the declarations of its headers in the cache, as a developer's second run has."""
    with tempfile.TemporaryDirectory() as empty:
        os.environ["XDG_CACHE_HOME"] = empty if part == "cold" else str(folder / "cache")
        command = [*LANEPROOF, "check", *arguments, *UNHURRIED, "--jobs", "1", "--format", "json", "--unchecked"]
        usage = measure(command, cwd=clone)
    figures = {"cpu": usage.cpu, "megabytes": usage.megabytes, "status": usage.status}
    return figures | json.loads(usage.stdout or '{"results": []}')


def shown(report, kind):
    return [result for result in report["results"] if result["kind"] == kind and result["counterexample"]]


def hits(report, faulty, *kinds):
    places = [result["location"] for kind in kinds for result in shown(report, kind)]
    return any(place["line"] in faulty.get(place["file"], ()) for place in places)


def summarise(part, done):
    reports = [report for report, _ in done]
    seconds = sorted(report["cpu"] for report in reports)
    errors = sum(r["status"] not in (0, 1) or "internal error" in json.dumps(r.get("unchecked")) for r in reports)
    print(f"{part}: {len(done)} runs, {errors} errors, peak {max(report['megabytes'] for report in reports):.0f} MB")
    ninetieth = seconds[len(seconds) * 9 // 10]
    print(f"  CPU seconds: median {statistics.median(seconds):.1f}, 90% {ninetieth:.1f}, worst {seconds[-1]:.1f}")
    if part in ("fixes", "origins"):
        witnessed = sum(hits(*run, "change", "hazard") for run in done)
        print(
            f"  on the faulty line: a witness in {witnessed}, a hazard in {sum(hits(*run, 'hazard') for run in done)}"
        )
    if part == "ordinary":
        rules = Counter(result["name"].rpartition(": ")[2] for report in reports for result in shown(report, "hazard"))
        changes = [len(shown(report, "change")) for report in reports]
        equivalent = sum(result["verdict"] == "proved" for report in reports for result in report["results"])
        print(f"  hazards: {rules.total()} {dict(rules)}; equivalences: {equivalent}")
        print(f"  changes: {sum(changes)} in {sum(map(bool, changes))} commits, at most {max(changes)} in one")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", choices=("evaluation", "tuning"), default="evaluation")
    parser.add_argument("--part", choices=PARTS, action="append")
    parser.add_argument("--shard", default="0/1", help="K/N: make every Nth run, from the Kth")
    args = parser.parse_args()
    (shard, shards), folder = map(int, args.shard.split("/")), args.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    done = {part: [] for part in args.part or PARTS}
    for number, (part, name, arguments, faulty) in enumerate(run for run in runs(args.set) if run[0] in done):
        path = folder / f"{part}-{name}.json"
        if not path.exists() and number % shards == shard:
            path.write_text(json.dumps(record(part, arguments, args.clone, folder)))
        if path.exists():
            done[part].append((json.loads(path.read_text()), faulty))
    for part, reports in done.items():
        if reports:
            summarise(part, reports)


if __name__ == "__main__":
    main()
