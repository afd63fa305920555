"""Hunts for compiler defects among the variants of lit tests, and counts the variants.

    python -m benchmarks.neighbourhoods --llc llc-22 --llc clang-23 --out hunt/ llvm/test/CodeGen/NVPTX/*.ll

Each file's outcome on each compiler is kept under --out, so that a run which is stopped goes on where it was. With no
files it only sums up that folder. The summary shows each cause that has no signature among the findings.
"""

import argparse
import contextlib
import json
import os
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

from laneproof.commands.audit.compilers import Declined, LlvmBuild
from laneproof.commands.audit.configurations import Overrides, RunConfiguration, read_configurations
from laneproof.commands.audit.vary.search import Setup, VariantSearch
from laneproof.ir.excerpts import Excerpts, items_of
from laneproof.ir.module import read_module
from laneproof.support import cleanup
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Report
from laneproof.support.settings import Settings
from laneproof.targets.llc_flags import LlcFlags


def taken(target, build):
    """The tests of one release have options and cpus that another lacks."""
    for each in (target, replace(target, options=()), replace(target, options=(), features=())):
        with contextlib.suppress(Declined):
            build.tool(each)
            return each
    return Overrides().plain(target.triple)


def hunt(file, build, args):
    module, started = read_module(file), sum(os.times()[:4])
    configurations, _ = read_configurations(module, Overrides())
    targets = [taken(each.stages[-1], build) for each in configurations if isinstance(each.stages[-1], LlcFlags)]
    setups = [Setup(Excerpts(module), RunConfiguration((target,))) for target in dict.fromkeys(targets)]
    items, seed = items_of(module), f"{args.seed} {Path(build.llc).name}"
    items = random.Random(seed).sample(items, min(len(items), args.items or len(items)))
    search = VariantSearch(build, Settings(jobs=args.jobs), seed=args.seed, count=args.count)
    search.explore(items, setups[: args.run_lines], "")
    search.add_to(report := Report([]))
    examples = {each.name: each.counterexample for each in report.all_results}
    causes = [row | {"message": examples[row["variants"][0]].message} for row in report.fields["causes"]]
    counts = Counter(str(each.verdict) for each in report.all_results)
    counts["undecided"] = len(report.fields["undecided_variants"])
    reasons = Counter(each["reason"][:60] for each in report.fields["undecided_variants"])
    seconds = sum(os.times()[:4]) - started
    return {"counts": counts, "seconds": seconds, "causes": causes, "reasons": dict(reasons.most_common(5))}


def summarise(folder):
    for compiler in sorted(path for path in folder.iterdir() if path.is_dir()):
        outcomes = {path.stem: json.loads(path.read_text()) for path in sorted(compiler.glob("*.json"))}
        counts = sum((Counter(each["counts"]) for each in outcomes.values()), Counter())
        seconds = sum(each["seconds"] for each in outcomes.values())
        print(f"\n{compiler.name}: {counts.total()} variants of {len(outcomes)} files in {seconds:.0f} CPU seconds")
        print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
        known, new = Counter(), {}
        for name, outcome in outcomes.items():
            for row in outcome["causes"]:
                if row["status"] == "new":
                    new.setdefault(row["cause"], (name, row))
                else:
                    known[row["cause"]] += len(row["variants"])
        print("known:", ", ".join(f"{cause} ({count})" for cause, count in known.most_common()) or "none")
        for cause, (name, row) in new.items():
            print(
                f"\nnew: {cause}\n{name}: {row['variants'][0]}\n{row['compiler']}: {row['message']}\n{row['reduced']}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--llc", action="append", default=[], help="an llc or a clang; may be repeated")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--items", type=int, help="take so many functions and globals of each file, at random")
    parser.add_argument("--run-lines", type=int, help="take only the first so many ways to compile each file")
    parser.add_argument("--count", type=int, default=20, help="pairs and triples for each function or global")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    builds = [LlvmBuild(llc, None) for llc in args.llc]
    with cleanup.scratch():
        for file in args.files:
            for build in builds:
                kept = args.out / Path(build.llc).name / f"{file.stem}.{args.seed}.json"
                if kept.exists():
                    continue
                try:
                    outcome = hunt(file, build, args)
                except (InputError, Unsupported) as error:
                    print(f"{file} on {build.llc}: {error}", flush=True)
                    continue
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.with_suffix(".part").write_text(json.dumps(outcome, indent=1))
                kept.with_suffix(".part").rename(kept)
                print(f"{file} on {build.llc}: {dict(outcome['counts'])}, {outcome['seconds']:.0f} s", flush=True)
    summarise(args.out)


if __name__ == "__main__":
    main()
