"""Compares `audit --after` with Alive2, on the pairs of functions that Alive2's own tests accept or reject.

python -m benchmarks.alive2_pairs ALIVE2/tests/alive-tv [--list]
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from laneproof.commands.audit.compilers import CompilerOutput
from laneproof.commands.audit.verdicts import AuditedItem, judge
from laneproof.ir.excerpts import Excerpts
from laneproof.ir.module import Module
from laneproof.support.errors import InputError
from laneproof.support.results import Result, Verdict
from laneproof.support.settings import Settings
from laneproof.verify.workers import Job, run_job

# These test a target's intrinsics, or another notion of refinement than LangRef's.
LEFT_OUT = {"x86", "asm", "varargs", "params", "non-ub-exploitation"}
WORST_FIRST = (Verdict.REFUTED, Verdict.UNKNOWN, Verdict.BOUNDED, Verdict.PROVED, Verdict.VACUOUS)
SETTINGS = Settings(budget=3_000_000, timeout=60)


def pairs(folder: Path) -> Iterator[tuple[str, str]]:
    """Each file's name and text."""
    for file in sorted(folder.rglob("*.srctgt.ll")):
        name, text = file.relative_to(folder), file.read_text()
        if LEFT_OUT.isdisjoint(name.parts) and not re.search("TEST-ARGS:.*-disable-", text):
            yield name.as_posix(), text


def expectation(text: str) -> str:
    """What the file's comments say that Alive2 does with it."""
    if re.search(r"; *(?:XFAIL:|ERROR: (?:Couldn't prove|Unsupported))", text):
        return "cannot judge"
    return "rejects" if re.search(r"; *(?:ERROR:|CHECK: Transformation doesn't verify)", text) else "accepts"


def audit(name: str, text: str) -> Result:
    """The worst result of a file's functions @src..., in the same file with their names and @tgt...'s exchanged."""
    after = re.sub("@(src|tgt)", lambda found: "@tgt" if found[1] == "src" else "@src", text)
    try:
        module, compiled = Module(text, name), CompilerOutput(text, "done", after)
        sources = [each for each in module.functions.values() if each.name.startswith("src") and each.is_defined]
        subjects = [AuditedItem(Excerpts(module), source, None, compiled) for source in sources]
        results = [run_job(Job(name, partial(judge, subject)), SETTINGS) for subject in subjects]
    except InputError as error:
        return Result(name, Verdict.UNKNOWN, reason=str(error))
    nothing = Result(name, Verdict.UNKNOWN, reason="it has no @src")
    return min(results, key=lambda result: WORST_FIRST.index(result.verdict), default=nothing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--list", action="store_true", help="print each pair's verdict")
    parser.add_argument("-k", default="", metavar="REGEX", help="only the pairs with such a name")
    options = parser.parse_args()
    counts: Counter[tuple[str, Verdict]] = Counter()
    for name, text in pairs(options.folder):
        if re.search(options.k, name):
            theirs, result = expectation(text), audit(name, text)
            counts[theirs, result.verdict] += 1
            if options.list:
                why = [result.counterexample.message] if result.counterexample else [result.reason]
                print(theirs, result.verdict, name, *why, *[each.text for each in result.narrowings], flush=True)
    for theirs in ("accepts", "rejects", "cannot judge"):
        print(f"Alive2 {theirs}:", ", ".join(f"{counts[theirs, verdict]} {verdict}" for verdict in Verdict))
    agreed = counts["accepts", Verdict.PROVED] + counts["rejects", Verdict.REFUTED]
    print(f"{agreed} of {counts.total()} agree, with only `proved` and `refuted` counted")


if __name__ == "__main__":
    main()
