"""What the audit costs for each generated function beyond llc's own time, and how its memory grows.

python -m benchmarks.audit_speed [--llc llc-22] [--count 200] [--memory 250 2500] [--vary]
"""

import argparse
import json
import statistics
import tempfile
import time
from collections import Counter
from functools import partial
from itertools import islice

from benchmarks.measure import LANEPROOF, measure
from laneproof.commands.audit.batches import BATCH, check, compile_together
from laneproof.commands.audit.compilers import Llc
from laneproof.commands.audit.suites import joined
from laneproof.ir.excerpts import Excerpts, items_of
from laneproof.ir.module import Module
from laneproof.support.settings import Settings
from laneproof.verify.workers import Job, run_job
from proofs.moves.suites import moves

TIME_BUDGET, MEMORY_BUDGET = 1_000_000, 30_000  # growth in memory shows without deciding the hard functions


def seconds_for_each(samples, llc, settings):
    """CPU time in this process, so llc's is left out. Reading a batch's IR and PTX is shared among its functions."""
    started = time.process_time()
    excerpts = Excerpts(Module(joined(samples)))
    items = items_of(excerpts.module)
    compiled = compile_together(llc, excerpts, [item.name for item in items])
    shared = (time.process_time() - started) / len(items)
    for item in items:
        started = time.process_time()
        job = Job(item.name, partial(check, excerpts, item, llc, compiled[item.name], False))
        yield run_job(job, settings).verdict, time.process_time() - started + shared


def time_a_file(llc):
    """Its functions are the first random ones that are as short as those of a lit test."""
    short = (sample for sample in moves.samples(0) if len(sample.facts.steps) <= 3)
    with tempfile.NamedTemporaryFile("w", suffix=".ll") as file:
        print(joined(list(islice(short, 30))), file=file, flush=True)
        for options in ([], ["--vary"]):
            usage = measure([*LANEPROOF, "audit", file.name, "--llc", llc, "--jobs", 1, "--format", "json", *options])
            report = json.loads(usage.stdout)
            print(f"30 functions {' '.join(options)}: {usage.cpu:.1f} CPU seconds, {usage.megabytes:.0f} MB")
            print(
                *report.get("notes", ()),
                *[f"{row['status']}: {row['cause']}" for row in report.get("causes", ())],
                sep="\n",
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--llc", default="llc-22")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--memory", type=int, nargs="*", default=[250, 2500], metavar="COUNT")
    parser.add_argument("--vary", action="store_true", help="instead, time a file of 30 functions, and its variants")
    args = parser.parse_args()
    if args.vary:
        return time_a_file(args.llc)
    samples, timed = islice(moves.samples(0), args.count), []
    while batch := list(islice(samples, BATCH)):
        timed += seconds_for_each(batch, Llc(args.llc), Settings(budget=TIME_BUDGET))
    if timed:
        cuts = statistics.quantiles([seconds for _, seconds in timed], n=100)
        print(f"{len(timed)} functions, {dict(Counter(str(verdict) for verdict, _ in timed))}")
        print(f"CPU seconds: median {cuts[49]:.3f}, 90th percentile {cuts[89]:.3f}, 99th {cuts[98]:.2f}", flush=True)
    options = ["--budget", MEMORY_BUDGET, "--jobs", 1, "--format", "json"]
    for count in args.memory:
        usage = measure([*LANEPROOF, "audit", "moves", "--llc", args.llc, "--count", count, *options])
        causes = Counter(sample.get("cause", sample["verdict"]) for sample in json.loads(usage.stdout)["samples"])
        print(f"audit moves --count {count}: {usage.cpu:.0f} CPU seconds, {usage.megabytes:.0f} MB, {dict(causes)}")


if __name__ == "__main__":
    main()
