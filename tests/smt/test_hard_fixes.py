"""Fixes that each need one of the solver's ways. Work is counted, so a small budget shows that the way is taken."""

from pathlib import Path

import pytest

from laneproof.commands.check.checks import result_of
from laneproof.cxx.clang import driver
from laneproof.cxx.clang.program import Program
from laneproof.smt.solver import Solver
from laneproof.support.settings import Settings

FILES = Path(__file__).parents[2] / "benchmarks" / "arithmetic"


def checked(name, *flags, budget=2_000_000):
    file = FILES / f"{name}.cpp"
    program = Program(file.read_text(), str(file), driver.Options(flags=flags))
    return result_of(program, *program.checks(), Solver(Settings(budget=budget)))


@pytest.fixture(autouse=True)
def _needs_clang(tool):
    tool("clang", *[f"clang-{version}" for version in range(14, 24)])


@pytest.mark.parametrize(
    "name",
    [
        "bank-conflict",
        "field-insert",
        "grouped-tiles",
        "mul-by-shifts",
        "saturating-multiply",
        "sign-narrowing",
        "warp-scan",
    ],
)
def test_a_fix_is_proved_and_its_bug_refuted(name):
    assert [checked(name).verdict, checked(name, "-DBUGGY").verdict] == ["proved", "refuted"]


def test_a_bug_that_needs_a_small_divisor_and_a_rare_dividend():
    inputs = checked("fast-divmod", "-DBUGGY").counterexample.inputs
    assert inputs["n"] >> 31 and inputs["n"] % inputs["d"] == inputs["d"] - 1
