import subprocess
import sys

import pytest

MODEL = """
from enum import Enum

from laneproof import U32, assume, bound, claim, rule, table


class Size(Enum):
    HALF = 2
    WORD = 4


def round_up(n: U32) -> U32:
    return (n + 7) // 8 * 8


@claim
def is_a_multiple_nearby(n: U32) -> None:
    assume(n < 1000)
    assert round_up(n) % 8 == 0 and n <= round_up(n) < n + 8


def count_down(n: int) -> int:
    steps = 0
    while n > 0:
        n -= 1
        steps += 1
    return steps


@claim
def counts(n: int) -> None:
    bound(0 <= n <= 3)
    assert count_down(n) == n


def clamp(n: U32) -> U32:
    return min(n, U32(5000))


@claim
def stays_small(n: U32) -> None:
    assert clamp(n) <= 5000


@table
def loads(size: Size, lanes: U32) -> dict[str, U32]:
    rule("lanes", 0 < lanes <= 4)
    rule("idle", lanes < 100)
    return {"bytes": lanes * size.value}


def twin(n: U32) -> U32:
    return n + 1


@claim(expect="refuted")
def twin_is_wrong(n: U32) -> None:
    assert twin(n) == n
"""
INDIRECT = """
import functools

from laneproof import U8, U32, Lanes, bound, claim


class Counter:
    def __init__(self) -> None:
        self.total = U32(0)

    def add(self, n: U32) -> None:
        self.total += n

    def never_called(self) -> U32:
        return self.total * 2


def by_partial(k: int, n: U32) -> U32:
    return n + k


@functools.cache
def cached(n: U32) -> U32:
    return n + 2


def in_place(lanes: Lanes[U8]) -> None:
    lanes.append(U8(3))


plus_one = functools.partial(by_partial, 1)


@claim
def says_nothing(n: U32, lanes: Lanes[U8]) -> None:
    bound(len(lanes) <= 1)
    Counter().add(n)
    plus_one(n)
    cached(n)
    in_place(lanes)
    assert n == n
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    (folder / "my-model.py").write_text(MODEL)
    return folder


@pytest.fixture(scope="module")
def run(laneproof, folder):
    return laneproof("tests", folder / "my-model.py", "--format", "json")


def statuses(run):
    return {mutant["name"]: mutant["status"] for mutant in run.json["mutants"]}


def test_each_function_of_the_model_has_a_verdict(run):
    assert run.verdicts == {"round_up": "proved", "count_down": "proved", "clamp": "refuted", "loads": "proved"}
    assert run.status == 0


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("constant off by one in round_up: `7` -> `8` in `n + 7`", "killed"),
        ("step dropped in count_down: no `n -= 1`", "killed"),
        ("constant off by one in clamp: `5000` -> `5001` in `U32(5000)`", "killed"),
        ("constant off by one in clamp: `5000` -> `4999` in `U32(5000)`", "survived"),
        ("step dropped in loads: no `rule('lanes', 0 < lanes <= 4)`", "killed"),
        ("step dropped in loads: no `rule('idle', lanes < 100)`", "equivalent"),
    ],
)
def test_the_fate_of_a_mutant(run, name, status):
    assert statuses(run)[name] == status


def test_every_killed_mutant_has_a_test_and_no_test_is_idle(run):
    killers = [mutant["killed_by"] for mutant in run.json["mutants"] if mutant["status"] == "killed"]
    assert all(killers) and all([test["name"]] in killers for test in run.json["tests"])
    assert {"n": 5001} in [test["inputs"] for test in run.json["tests"]]


def test_a_survivor_comes_with_the_input_on_which_it_differs(run):
    example = run.results["clamp"]["counterexample"]
    assert example["inputs"] == {"n": 0} and example["notes"] == ["  clamp(0) gives 5000, not 0"]


def test_strict_makes_a_survivor_fail(laneproof, folder):
    run = laneproof("tests", folder / "my-model.py", "--function", "cl*", "--strict")
    assert run.status == 1 and "round_up" not in run.stdout and "survived" in run.stdout


def test_the_pytest_cases_pass_on_the_model_and_fail_on_a_fault(laneproof, folder, tmp_path):
    (tmp_path / "my-model.py").write_text(MODEL)
    made = laneproof(
        "tests", tmp_path / "my-model.py", "--function", "round_up", "--function", "loads", "--format", "pytest"
    )
    (tmp_path / "test_made.py").write_text(made.stdout)

    def failures(model):
        (tmp_path / "my-model.py").write_text(model)
        command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_made.py"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, "::test_" in done.stdout and "loads" in done.stdout and "nearby" in done.stdout

    assert failures(MODEL) == (0, False)
    assert failures(MODEL.replace("n + 7", "n + 8").replace("lanes <= 4", "lanes <= 5")) == (1, True)


def test_no_way_of_calling_or_of_changing_state_hides_a_difference(laneproof, tmp_path):
    (tmp_path / "indirect.py").write_text(INDIRECT)
    run = laneproof("tests", tmp_path / "indirect.py", "--format", "json")
    assert run.verdicts["Counter.never_called"] == "vacuous"
    found = statuses(run)
    same = [name for name, status in found.items() if status not in ("survived", "killed")]
    assert len(found) > 12 and same == ["value overwritten in Counter.add: `self.total += n` -> `self.total = n`"]


def test_a_claim_that_fails_on_the_original_is_reported_and_not_used(laneproof, tmp_path):
    (tmp_path / "wrong.py").write_text(MODEL.replace("n + 7", "n + 6"))
    run = laneproof("tests", tmp_path / "wrong.py", "--function", "round_up", "--format", "json")
    assert (run.status, run.verdicts, run.json["tests"]) == (1, {"is_a_multiple_nearby": "refuted"}, [])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x = 1", [], "has no table, and no claim"),
        ("from laneproof import *\n@claim\ndef c(n: U8):\n    assert n == n", [], "nothing to mutate"),
        (MODEL, ["--function", "roundup"], "did you mean round_up?"),
        (f"{MODEL}\nMUTATE = 'clamp'", [], "MUTATE must be a list"),
    ],
    ids=["empty", "no model", "misspelt", "MUTATE"],
)
def test_a_wrong_call_gets_one_line(laneproof, tmp_path, text, options, message):
    (tmp_path / "model.py").write_text(text)
    run = laneproof("tests", tmp_path / "model.py", *options)
    assert run.status == 2 and message in run.stderr and run.stderr.count("\n") == 1


def test_a_mutant_that_assumes_inputs_away_is_not_equivalent(laneproof, tmp_path):
    model = "from laneproof import *\n@table\ndef t(n: U32):\n    top = 900\n    assume(n < top)\n    return {'n': n}\n"
    (tmp_path / "model.py").write_text(model)
    run = laneproof("tests", tmp_path / "model.py", "--format", "json")
    assert statuses(run)["constant off by one in t: `900` -> `899` in `top = 900`"] == "killed"


def test_a_rule_that_a_claim_reaches_is_an_assumption(laneproof, tmp_path):
    (tmp_path / "model.py").write_text(
        "from laneproof import *\ndef half(n: U32) -> U32:\n    rule('even', n % 2 == 0)\n    return n // 2\n"
        "@claim\ndef halves(n: U32):\n    assert half(n) * 2 == n\n"
    )
    found = statuses(laneproof("tests", tmp_path / "model.py", "--format", "json"))
    assert found["step dropped in half: no `rule('even', n % 2 == 0)`"] == "killed"
    assert found["rounded up in half: `n // 2` -> `(n + 2 - 1) // 2`"] == "equivalent"


def test_what_no_caller_can_see_is_equivalent_and_what_one_can_is_not(laneproof, tmp_path):
    model = (
        "from laneproof import *\ndef rank(n: U8) -> int:\n    return int(n) + 100\n"
        "def above(a: U8, b: U8) -> bool:\n    return rank(a) > rank(b)\n"
        "@claim\ndef orders(a: U8, b: U8):\n    assert above(a, b) == (a > b)\n"
    )
    shifted = "constant off by one in rank: `100` -> `101` in `int(n) + 100`"
    for extra, status in (("", "equivalent"), ("@claim\ndef positive(a: U8):\n    assert rank(a) > 0\n", "survived")):
        (tmp_path / "model.py").write_text(model + extra)
        assert statuses(laneproof("tests", tmp_path / "model.py", "--format", "json"))[shifted] == status


def test_a_claim_with_an_invariant_kills_beyond_the_sizes_that_are_compared(laneproof, tmp_path):
    (tmp_path / "model.py").write_text(
        "from laneproof import *\ndef copy(v):\n    if len(v) == 1:\n        return v\n    out = Lanes()\n"
        "    for i in range(len(v)):\n        out.append(v[i % 40])\n    return out\n"
        "@invariant(copy)\ndef so_far(v, out, i):\n    return len(out) == i and all(out[j] == v[j] for j in range(i))\n"
        "@claim(using=[so_far])\ndef copies(v: Lanes[U8]):\n    assume(len(v) <= 40)\n    assert copy(v) == v\n"
    )
    found = statuses(laneproof("tests", tmp_path / "model.py", "--format", "json"))
    assert found["constant off by one in copy: `40` -> `39` in `i % 40`"] == "killed"
    assert found["constant off by one in copy: `40` -> `41` in `i % 40`"] == "equivalent"
    assert found["branch never taken in copy: `len(v) == 1`"] == "equivalent"


def test_a_mutant_that_changes_only_the_sign_of_a_zero_is_not_equivalent(tmp_path):
    (tmp_path / "relu.py").write_text(
        "from laneproof import F16, claim\n"
        "def relu(x):\n    return x if x > 0 else F16(0)\n"
        "@claim\ndef is_not_negative(x: F16):\n    assert relu(x) >= 0\n"
    )
    command = [sys.executable, "-m", "laneproof", "tests", "relu.py", "--jobs", "1"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert any(line.startswith("survived") and "`x >= 0`" in line for line in run.stdout.splitlines())
