"""The command line of every differential test: runs seeded programs in batches, and counts how they were judged."""

import argparse
import os
import sys
from collections import Counter


def main(description, outcomes, batch, show=None, **options) -> None:
    """`outcomes(seeds, **options)` gives a seed, an outcome and a detail for each program.

    The outcome "right" is counted by its detail, and "WRONG" makes the exit status 1. `show` gives a seed's program.
    Each of `options` is an option of the command, with its default; one that is False is a flag.
    """
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    for name, default in options.items():
        parser.add_argument(f"--{name}", default=default, action="store_true" if default is False else "store")
    given = vars(parser.parse_args())
    first = given.pop("seed")
    seeds, tally = range(first, first + given.pop("programs")), Counter()
    sys.setrecursionlimit(20_000)
    for start in range(0, len(seeds), batch):
        for seed, outcome, detail in outcomes(seeds[start : start + batch], **given):
            tally[f"rightly {detail}" if outcome == "right" else outcome] += 1
            if outcome not in ("right", "unjudged"):
                print(f"seed {seed}: {outcome}: {detail}")
            if outcome == "WRONG" and show:
                print(show(seed))
        done, seconds = min(start + batch, len(seeds)), sum(os.times()[:4])
        print(f"{done} programs: {dict(tally.most_common())}; {seconds:.0f} CPU seconds", flush=True)
    sys.exit(1 if tally["WRONG"] else 0)
