"""A changed function is checked against the specifications that cover it, with no flag."""

from pathlib import Path

HALVES = {
    "laneproof.toml": 'specs = ["specs/halves.py"]',
    "specs/halves.cpp": 'extern "C" bool run() { return laneproof_emit(0, half(laneproof_lane(0))), true; }',
    "specs/halves.py": """
        from pathlib import Path
        from laneproof import U8, claim
        from laneproof.extend import Spec

        spec = Spec("halves", Path(__file__).with_suffix(".cpp"))

        @spec.checks("half")
        @claim
        def rounds_up(n: U8):
            assert Spec.run("run", U8, n)[0] == n - n // 2
    """,
}
HALF = "static int next(uint8_t n) { return n + 1; }\nint half(uint8_t n) {\n  return next(n) / 2;\n}\n"


def test_a_project_s_own_specification_covers_the_function_and_its_callees(project):
    answer = project.edit(HALF, "n + 1", "uint8_t(n + 1)", beside=HALVES)
    [failure] = [result for result in answer.hazards if result["name"].endswith(": spec")]
    assert failure["counterexample"]["inputs"] == {"n": 255} and failure["location"]["line"] == 1
    assert answer.status == 1


def test_a_specification_that_is_met_is_named(project):
    answer = project.edit(HALF, "/ 2", ">> 1", beside=HALVES)
    assert not answer.hazards and "meets the specification halves: rounds_up" in answer.report["notes"][0]


def test_a_failure_that_was_there_before_is_not_blamed_on_the_patch(project):
    answer = project.edit(HALF.replace("n + 1", "n + 0"), "/ 2", ">> 1", beside=HALVES)
    assert not answer.hazards and answer.omitted["inherited"] == 1


def test_the_built_in_specification_finds_the_slip_of_the_review(project):
    text = (Path(__file__).parents[2] / "examples/packer.cpp").read_text()
    answer = project.patch("", text, "-DBYTE_INDEX")
    assert [rule for rule, _ in answer.rules] == ["spec", "chunks"]
    assert "First + Slot" in text.splitlines()[answer.rules[1][1] - 1]
    assert answer.hazards[0]["counterexample"]["inputs"] and answer.status == 1
