from collections import Counter

from benchmarks.differential_since import outcomes


def test_random_edits_get_no_verdict_that_a_native_run_contradicts(tool, tmp_path, monkeypatch):
    tool("git")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    found = list(outcomes(range(20), tool("clang-22")))
    assert not [seed for seed, outcome, _ in found if outcome == "WRONG"]
    assert Counter(verdict for _, _, verdict in found)["proved"] >= 4
