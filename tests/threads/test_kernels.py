"""Kernels whose verdicts are known, and how their failures are shown and replayed."""

import re
from pathlib import Path

import pytest

from benchmarks import differential_kernels
from laneproof.commands.check.checks import result_of
from laneproof.cxx.clang.driver import CUDA, Options
from laneproof.cxx.clang.program import Program
from laneproof.smt.solver import Solver
from laneproof.support.errors import InputError

KERNELS = Path(__file__).with_name("kernels.cu")
CHECKS = dict(re.findall(r"(?ms)^void (check_\w+).*?\}(?: // ([^\n]*))?\n(?!  )", KERNELS.read_text()))
RACE = """\
#include <cuda_runtime.h>
__global__ void shift(int *data, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int next = i + 1 < n ? data[i + 1] : 0;
  __syncthreads();
  if (i < n) data[i] = next;
}
void check_shift(int n) {
  int *data;
  if (n < 1 || n > 100000 || cudaMalloc(&data, 4 * n)) return;
  shift<<<(n + 63) / 64, 64>>>(data, n);
}
"""


@pytest.fixture(scope="module")
def program():
    try:
        return Program(KERNELS.read_text(), str(KERNELS), Options(flags=(f"{CUDA}sm_80",)))
    except InputError as error:
        if "kernels.cu" in str(error):
            raise
        pytest.skip(f"needs clang and CUDA's headers: {error}")


@pytest.mark.parametrize("name", CHECKS)
def test_each_kernel_gets_its_verdict(program, name):
    (check,) = (each for each in program.checks() if program.label_of(each) == name)
    result = result_of(program, check, Solver())
    example = result.counterexample
    said = example.message if example else result.reason
    assert result.verdict == name.split("_")[1], said
    assert CHECKS[name] in said
    assert example is None or example.replayed


def test_a_race_names_both_threads_and_replays_until_it_is_fixed(program, laneproof, tmp_path):
    (source := tmp_path / "shift.cu").write_text(RACE)
    example = laneproof("check", source, "--format", "json", "--save", tmp_path).results["check_shift"][
        "counterexample"
    ]
    assert example["inputs"] == {"n": 65} and example["minimal"]
    assert example["notes"] == [
        "launch     shift<<<2, 64>>>",
        "in         block 1, thread 0 writes index 64 of data[], which has 65 elements",
        "and        block 0, thread 63 reads index 64 of data[], which has 65 elements",
    ]
    (picture,) = example["diagrams"]
    assert [picture["rows"][row][column] for row, column in picture["wrong"]] == ["R", "W"]
    (saved,) = tmp_path.rglob("*.json")
    assert laneproof("replay", saved).status == 1
    source.write_text(RACE.replace("data[i + 1]", "data[i]"))
    assert laneproof("replay", saved).status == 0


def test_random_kernels_agree_with_a_native_emulation(program, tool):
    assert {outcome for _, outcome, _ in differential_kernels.outcomes(range(2), tool("clang++-22"))} == {"right"}
