"""The committed counterexamples are what today's code finds, and they replay."""

from pathlib import Path

COMMITTED = Path(__file__).parent.parent / "counterexamples"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_they_are_fresh(proved, saved):
    for behaviour in ("packing", "params", "regions", "sparse", "tensor_core"):
        assert proved(behaviour).status == 0
    assert contents(saved) == contents(COMMITTED), "run `just counterexamples`"


def test_they_replay(laneproof):
    run = laneproof("replay", COMMITTED, "--format", "json")
    assert run.status == 0 and len(run.json["results"]) == len(list(COMMITTED.rglob("*.json"))) > 0
    assert all(result["counterexample"]["replayed"] for result in run.json["results"])
