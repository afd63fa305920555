"""Judges the CHECK lines of a folder of lit tests that are known to pass, where any `refuted` is a false alarm.

python -m benchmarks.review_upstream LLVM/test/CodeGen/NVPTX
"""

import sys
from collections import Counter
from pathlib import Path

from laneproof.commands.review.judge import judge
from laneproof.ir.module import Module
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.files import read_text


def main(folder):
    verdicts, files = Counter(), 0
    for path in sorted(Path(folder).rglob("*.ll")):
        try:
            results = judge(Module(read_text(path), path.name)).results
        except (InputError, Unsupported) as refusal:
            if "nothing to review" not in str(refusal):
                print("refused:", refusal)
            continue
        files += 1
        verdicts.update(str(result.verdict) for result in results)
        for result in results:
            if not result.verdict.passed:
                print(f"{path.name} @{result.name}: {result.verdict}: {result.reason or result.counterexample.message}")
    print(f"{files} files with initializers: {dict(verdicts)}")
    return bool(verdicts["refuted"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
