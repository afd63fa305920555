"""Row and column loops of several shapes, as users write them, proved for any size."""

from pathlib import Path


def test_each_loop_is_proved_and_its_twin_refuted(laneproof):
    run = laneproof("prove", Path(__file__).with_name("row_loops.py"), "--format", "json", "--jobs", "1")
    assert run.verdicts == {
        "counters_follow_division": "proved",
        "a_column_counter_serves_too": "proved",
        "nested_loops_copy_a_tile": "proved",
        "transposing_moves_each_element": "proved",
        "a_row_too_long": "refuted",
    }
    assert run.results["a_row_too_long"]["counterexample"]["inputs"] == {"n": 2, "width": 1, "pitch": 0, "stride": 1}
