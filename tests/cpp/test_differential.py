import sys
from collections import Counter
from pathlib import Path


def test_random_programs_get_the_verdict_and_input_of_a_native_run(tool, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(Path(__file__).parents[2] / "benchmarks"), *sys.path])
    from differential_cpp import outcomes

    found = list(outcomes(range(20), tool("clang-22")))
    assert not [entry for entry in found if entry[1] == "WRONG"]
    verdicts = Counter(verdict for _, outcome, verdict in found if outcome == "right")
    assert verdicts["proved"] >= 5 and verdicts["refuted"] >= 3
