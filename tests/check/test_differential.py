from collections import Counter

from benchmarks.differential_cpp import outcomes


def test_random_programs_get_the_verdict_and_input_of_a_native_run(tool):
    found = list(outcomes(range(20), tool("clang-22")))
    assert not [entry for entry in found if entry[1] == "WRONG"]
    verdicts = Counter(verdict for _, outcome, verdict in found if outcome == "right")
    assert verdicts["proved"] >= 5 and verdicts["refuted"] >= 3


def test_random_loops_get_the_verdict_of_native_runs_at_every_length(tool):
    found = list(outcomes(range(17, 20), tool("clang-22"), loops=True))
    assert not [entry for entry in found if entry[1] == "WRONG"]
    assert {verdict for _, outcome, verdict in found if outcome == "right"} == {"proved", "refuted"}
