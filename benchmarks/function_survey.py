"""How many of a real project's integer helpers `laneproof check --function` decides, with no flags.

    python -m benchmarks.function_survey WORK_TREE [--count 100] [--first 0]

A helper has up to 30 lines, returns an integer, takes parameters but no pointer or reference, and does arithmetic.
Helpers are taken in the order of their names' hashes, so that `--first` chooses a sample that was not tuned on.
"""

import argparse
import json
import re
import statistics
from collections import Counter
from pathlib import Path
from zlib import crc32

from benchmarks.measure import LANEPROOF, measure
from laneproof.cxx.syntax.source import SourceFile
from laneproof.cxx.syntax.trees import descendants, operator_of
from laneproof.support.files import read_text

INTEGER = re.compile(r"(const )?((std::)?(u?int\d+_t|size_t)|(unsigned|signed|int|short|long|char| )+|bool)")
LONGEST = 30
OPTIONS = ["--format", "json", "--timeout", "60"]
ARITHMETIC = {"+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^"}


def is_helper(function):
    parameters = function.parameters
    return (
        INTEGER.fullmatch(function.return_type)
        and parameters
        and len(function.lines) <= LONGEST
        and not (function.template or function.owner_template)
        and not any(parameter.is_indirect for parameter in parameters)
        and any(operator_of(n) in ARITHMETIC for n in descendants(function.body) if n.type == "binary_expression")
    )


def helpers(root):
    found = [
        (path.relative_to(root), f"{function.name}@{function.location.line}")
        for path in sorted(root.rglob("*"))
        if path.suffix in (".cpp", ".h", ".hpp")
        for function in SourceFile(str(path), read_text(path)).functions
        if is_helper(function)
    ]
    return sorted(found, key=lambda helper: crc32(f"{helper[0]} {helper[1]}".encode()))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("root", type=Path)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--first", type=int, default=0)
    args = parser.parse_args()
    everything, verdicts, seconds = helpers(args.root), Counter(), []
    for path, name in everything[args.first : args.first + args.count]:
        usage = measure([*LANEPROOF, "check", path, "--function", name, *OPTIONS], cwd=args.root)
        (result,) = json.loads(usage.stdout)["results"] if usage.stdout else [{"verdict": "does not compile"}]
        unconfirmed = result.get("counterexample") and not result["counterexample"]["replayed"]
        verdicts[verdict := result["verdict"] + " but not replayed" * bool(unconfirmed)] += 1
        seconds.append(usage.cpu)
        print(f"{usage.cpu:5.1f} s  {verdict:16} {path} {name}  {result.get('reason') or ''}", flush=True)
    print(f"{len(seconds)} of {len(everything)} helpers: {dict(verdicts.most_common())}")
    print(f"CPU seconds: median {statistics.median(seconds):.1f}, worst {max(seconds):.1f}")


if __name__ == "__main__":
    main()
