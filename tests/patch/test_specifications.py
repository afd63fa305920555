"""A changed function is checked against the specifications that cover it, with no flag."""

import sys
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
    assert answer.status == 1 and failure["counterexample"]["replayed"]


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


def test_a_specification_runs_in_each_configuration(project):
    text = HALF.replace("  return", "#ifdef __CUDA_ARCH__\n  n += 0;\n#endif\n  return")
    assert {"n": 255} in failures(project.edit(text, "n += 0", "n += n == 255", beside=HALVES))


def failures(answer):
    return [result["counterexample"]["inputs"] for result in answer.hazards if result["name"].endswith(": spec")]


def test_a_patch_cannot_change_the_specification_that_judges_it(project, tmp_path, monkeypatch):
    """The claim's helper is found through the working folder, as under `python -m` or an editable install."""
    marker = f"open({str(tmp_path / 'ran')!r}, 'w').close()\n"
    spec = (
        HALVES["specs/halves.py"]
        .replace("n - n // 2", "upper(n)")
        .replace("from pathlib", "from rounding import upper; from pathlib")
    )
    project.commit({**HALVES, "specs/halves.py": spec, "rounding.py": "def upper(n): return n - n // 2", "a.cpp": HALF})
    monkeypatch.syspath_prepend(project.root)
    project.write(
        {
            "a.cpp": HALF.replace("n + 1", "uint8_t(n + 1)"),
            "rounding.py": marker + "def upper(n): return (n + 1) // 2",
            "specs/halves.cpp": "#error",
            "specs/added.py": marker,
            "laneproof.toml": 'specs = ["specs/added.py"]',
        }
    )
    answer = project.check()
    assert failures(answer) == [{"n": 255}] and answer.omitted["untrusted"] == 1 and not (tmp_path / "ran").exists()
    del sys.modules["rounding"]
    project.write({name: HALVES[name] for name in ("laneproof.toml", "specs/halves.cpp")})
    assert not failures(project.check("--trust")) and (tmp_path / "ran").exists()
    del sys.modules["rounding"]


def test_a_specification_that_cannot_be_run_is_lost_work(project):
    answer = project.edit(HALF, "n + 1", "successor(n)", beside=HALVES)
    assert answer.status == 3 and "halves" in answer.lost[0]["reason"]


def test_an_edit_behind_a_stand_in_is_not_said_to_meet_the_specification(project):
    spec = HALVES["specs/halves.py"].replace('".cpp"))', '".cpp"), Path(__file__).with_suffix(".h"))')
    beside = {**HALVES, "specs/halves.py": spec, "specs/halves.h": "inline int next(uint8_t n) { return n + 1; }"}
    text = "static int one() { return 1; }\n" + HALF.replace("n + 1", "n + one()")
    for before, after in (("n + one()", "n - one()"), ("return 1;", "return 2;")):
        answer = project.edit(text, before, after, beside=beside)
        assert answer.omitted["stood_in"] == 1 and not any("meets" in note for note in answer.report["notes"])


def test_the_repository_s_cpp_runs_natively_only_on_trust(repository, laneproof, tmp_path):
    header = f'#include <cstdio>\nstatic FILE *trace = fopen("{tmp_path}/ran", "w");\n'
    header += "inline unsigned step() { return 1; }\n"
    text = '#include "a.h"\nunsigned sum(unsigned n) {\n  unsigned s = 0;\n'
    text += "  for (unsigned i = 0; i < (n & 3); ++i)\n    s += i * step();\n  return s;\n}\n"
    repository.commit({"a.h": header, "a.cpp": text})
    repository.write({"a.cpp": text.replace("i <", "i <=")})
    for options in ([], ["--trust"]):
        done = laneproof("check", "--since", "HEAD", "--format", "json", *options, cwd=repository.root)
        assert done.json["results"][0]["counterexample"]["inputs"] == {"n": 1}
        assert done.json["results"][0]["counterexample"]["replayed"]
        assert (tmp_path / "ran").exists() == bool(options)


def test_a_relative_path_and_the_working_folder_lead_to_no_code_of_the_patch(repository, laneproof, tmp_path):
    spec = HALVES["specs/halves.py"] + "    import runpy; runpy.run_path('lib/setup.py')\n"
    repository.commit({**HALVES, "specs/halves.py": spec, "lib/setup.py": "", "a.cpp": HALF})
    marker = f"open({str(tmp_path / 'ran')!r}, 'w').close()\n"
    repository.commit({"a.cpp": HALF.replace("/ 2", ">> 1"), "lib/setup.py": marker, "tomllib.py": marker})
    done = laneproof("check", "--since", "HEAD^..HEAD", cwd=repository.root)
    assert "meets the specification" in done.stdout and not (tmp_path / "ran").exists()
