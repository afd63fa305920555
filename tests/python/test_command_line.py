"""`prove`, `--save` and `replay`, as a user runs them."""

import json
import os
import signal
import subprocess
import sys

import pytest

WRAPS = "from laneproof import U8, claim\n\n@claim\ndef grows(n: U8) -> None:\n    assert n + 1 > n\n"


@pytest.fixture
def claims(tmp_path):
    def write(text, name="claims.py"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (WRAPS, ["missing.py"], "cannot read missing.py"),
        (WRAPS, ["packng"], "did you mean packing?"),
        (WRAPS, ["claims.py", "-k", "shrinks"], "no claim named 'shrinks'"),
        (WRAPS, ["claims.py", "--jobs", "0"], "not a positive number"),
        ("def broken(:\n", ["claims.py"], "claims.py:1: "),
        ("x = 1\n", ["claims.py"], "has no claims"),
        ("\nimport sys; sys.exit(0)\n", ["claims.py"], "claims.py:2: importing it raised SystemExit"),
        (WRAPS.encode("utf-16"), ["claims.py"], "not UTF-8"),
    ],
)
def test_bad_input_gets_one_line(laneproof, claims, text, arguments, message):
    run = laneproof("prove", *arguments, cwd=claims(text).parent)
    assert (run.status, run.stdout, run.stderr.count("\n")) == (2, "", 1) and message in run.stderr


def test_a_file_saved_on_windows_and_python_without_asserts(laneproof, claims):
    file = claims(b"\xef\xbb\xbf# caf\xe9\r\nprint('noise')\r\n" + WRAPS.replace("\n", "\r\n").encode(), "my claims.py")
    run = laneproof("prove", file, "--format", "json", env={"PYTHONOPTIMIZE": "1"})
    example = run.results["grows"]["counterexample"]
    assert (run.status, example["inputs"], example["location"]["line"], example["replayed"]) == (1, {"n": 255}, 7, True)


def test_a_known_defect_that_passes_is_a_failure(laneproof, claims):
    file = claims(WRAPS.replace("@claim", "@claim(expect='refuted')").replace("> n", "!= n"))
    assert laneproof("prove", file).status == 1


def test_a_neighbour_named_models_wins_and_breaks_no_behaviour(laneproof, claims):
    claims("LIMIT = 200\n", "models.py")
    file = claims("from models import LIMIT\n" + WRAPS.replace("n + 1 > n", "n < LIMIT").replace("grows", "P7_mine"))
    for targets in ([file, "packing"], ["packing", file]):
        run = laneproof("prove", *targets, "-k", "P7", "--format", "json")
        assert run.results["P7_mine"]["counterexample"]["inputs"] == {"n": 200}
        assert len(run.results) > 1 and set(run.verdicts.values()) == {"refuted"}


def test_a_saved_counterexample_replays_until_the_bug_is_fixed(laneproof, claims, tmp_path):
    file = claims(WRAPS)
    laneproof("prove", file, "--save", tmp_path / "saved")
    assert "n = 255" in (tmp_path / "saved/README.md").read_text()
    run = laneproof("replay", tmp_path / "saved", "--format", "json")
    assert run.status == 1 and run.results["grows"]["counterexample"]["replayed"]
    claims(WRAPS.replace("n + 1", "int(n) + 1"))
    run = laneproof("replay", tmp_path / "saved/claims/grows.json")
    assert run.status == 0 and "no longer fails" in run.stdout
    claims("from laneproof import assume\n" + WRAPS.replace("    assert", "    assume(n < 9)\n    assert"))
    run = laneproof("replay", tmp_path / "saved")
    assert run.status == 3 and "outside the domain" in run.stdout

    saved = tmp_path / "saved/claims/grows.json"
    good = saved.read_text()
    for damaged, message in [
        (good[:50], "not JSON"),
        ("[" * 200_000, "not JSON"),
        ("{}", "not a counterexample"),
        (good.replace('"version": 1', '"version": 2'), "version 2"),
        (good.replace('"inputs"', '"inptus"'), "damaged"),
        (good.replace("255", "256"), "outside the claim's domain"),
        (good.replace('"python"', '"os"'), "nothing that can replay"),
    ]:
        saved.write_text(damaged)
        run = laneproof("replay", saved)
        assert (run.status, run.stderr.count("\n")) == (2, 1) and message in run.stderr


def test_version_one_of_the_saved_form_still_opens(laneproof, claims, tmp_path):
    claims(WRAPS)
    document = {"format": "laneproof-counterexample", "version": 1, "name": "grows", "group": "claims.py"}
    document |= {"expected": "refuted", "advisory": False, "files": []}
    document["origin"] = {"front_end": "python", "file": "claims.py", "claim": "grows"}
    document["counterexample"] = {"inputs": {"n": 255}, "message": "", "minimal": True}
    assert laneproof("replay", claims(json.dumps(document), "old.json")).status == 0


def test_ctrl_c_gives_one_line_and_writes_nothing(claims, tmp_path):
    slow = "import sys\n" + WRAPS + "    for i in range(9999):\n        for j in range(9999):\n            pass\n"
    file = claims(slow + "print('loaded', file=sys.stderr, flush=True)\n")
    command = [sys.executable, "-m", "laneproof", "prove", file, "--save", tmp_path / "saved"]
    (tmp_path / "scratch").mkdir()
    env = {**os.environ, "TMPDIR": str(tmp_path / "scratch")}
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=env, preexec_fn=default) as run:
        assert run.stderr.readline() == b"loaded\n"
        run.send_signal(signal.SIGINT)
        assert run.communicate() == (b"", b"laneproof: interrupted\n")
    assert run.returncode == 130 and not (tmp_path / "saved").exists() and not list((tmp_path / "scratch").iterdir())


def test_importing_the_api_loads_no_solver():
    code = "import sys, laneproof, laneproof.extend; sys.exit('z3' in sys.modules or 'sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
