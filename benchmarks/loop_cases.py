"""The verdict, time and memory of each case of a folder's cases.json, which has its `name`, `run` and `right` verdicts.

    python -m benchmarks.loop_cases FOLDER [TEXT]

With TEXT, only the cases whose command holds it are run, such as ` check ` for those in C and C++.
"""

import json
import os
import shlex
import sys
from itertools import takewhile
from pathlib import Path
from statistics import median

from benchmarks.measure import LANEPROOF, measure


def main(folder: str, text: str = "") -> bool:
    os.chdir(folder)
    cases = [case for case in json.loads(Path("cases.json").read_text()) if text in case["run"]]
    usages, right = [], 0
    for case in cases:
        words = shlex.split(case["run"])
        settings = list(takewhile(lambda word: word != "laneproof", words))
        arguments = words[len(settings) + 1 :]
        usages.append(usage := measure(["env", *settings, *LANEPROOF, *arguments, "--jobs", "1", "--format", "json"]))
        verdict = json.loads(usage.stdout)["results"][0]["verdict"] if usage.stdout else "error"
        right += verdict in case["right"]
        remark = "" if verdict in case["right"] else "  NOT RIGHT"
        print(f"{usage.cpu:6.2f} s {usage.megabytes:4.0f} MB  {case['name']}: {verdict}{remark}", flush=True)
    seconds, megabytes = [usage.cpu for usage in usages], [usage.megabytes for usage in usages]
    print(f"{right} of {len(cases)} right; median {median(seconds):.2f} s and {median(megabytes):.0f} MB;", end=" ")
    print(f"at most {max(seconds):.2f} s and {max(megabytes):.0f} MB")
    return right == len(cases)


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
