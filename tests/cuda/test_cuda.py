"""CUDA as it is written: the runtime, device functions, kernels under --launch, and patches."""

import re
import subprocess
from pathlib import Path

import pytest

from laneproof.cxx.clang import toolkit

CHECKS = Path(__file__).with_name("checks.cu")
EXPECTED = re.findall(r"(?m)^(__device__ )?void (check_\w+)\(.* // (\w+)(?:: (.*))?$", CHECKS.read_text())
LIBRARY = """
#include <torch/extension.h>
#include <cublas_v2.h>
__constant__ int skew;
template <class T, int N>
__global__ void __launch_bounds__(128) fill(T *__restrict__ out, T value, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n + N) out[i] = value;
}
__global__ void skewed(int *out) { out[skew] = 1; }
__global__ void append(int *out) { static int used; out[used++] = 1; }
void launch(half *y, int count) { fill<half, 0><<<(count + 127) / 128, 128>>>(y, half(), count); }
void bind(torch::Tensor x, cublasHandle_t handle) { launch(x.data_ptr<half>(), x.numel()); }
__device__ __forceinline__ int row(int slot) { return threadIdx.x / 4 + 8 * (slot / 2); }
__device__ bool is_leader(unsigned char lane) { return __popc(lane) == 8; }
constexpr __device__ int lanes() { return 32; }
template <int (*Place)(int)> __global__ void __launch_bounds__(2 * lanes(), 1) mark(int *out) { out[Place(0)] = 1; }
void check_launch(int n) {
  half *y;
  if (n > 0 && n < 999 && !cudaMalloc(&y, n * sizeof *y)) launch(y, n);
}
"""
SIZES = "--assume", "n > 0 && n <= 1 << 20", "--launch", "(n + 127) / 128, 128"


@pytest.fixture(scope="module", autouse=True)
def headers():
    if toolkit.root() is None:
        pytest.skip("needs NVIDIA's headers")


@pytest.fixture(scope="module")
def checked(laneproof):
    return laneproof("check", CHECKS, "--format", "json").results


@pytest.fixture
def check(laneproof, tmp_path):
    (tmp_path / "a.cu").write_text(LIBRARY)

    def run(*options, **more):
        [result] = laneproof("check", "a.cu", *options, "--format", "json", cwd=tmp_path, **more).results.values()
        return result

    return run


@pytest.mark.parametrize(("on_device", "name", "verdict", "words"), EXPECTED, ids=[row[1] for row in EXPECTED])
def test_checks(checked, on_device, name, verdict, words):
    result = checked[f"{name} (on the device)" if on_device else name]
    assert result["verdict"] == verdict and words in str(result), result


def test_a_hosts_check_also_tries_the_devices_arm_and_a_kernel_is_no_check(checked):
    assert checked["check_arms (on the device)"]["verdict"] == "refuted"
    assert len(checked) == len(EXPECTED) + 1


def test_a_template_under_a_launch_fails_replays_and_gives_nvcc_a_program(check, laneproof, tmp_path):
    result = check("--function", "fill<half, 1>", "--var", "out:half[n]", *SIZES, "--save", "found")
    assert (result["verdict"], result["counterexample"]["inputs"]["n"]) == ("refuted", 1)
    assert laneproof("replay", "found", cwd=tmp_path).status == 1
    [program] = tmp_path.glob("found/**/*.cu")
    if (nvcc := toolkit.root() / "bin" / "nvcc").exists() and (toolkit.root() / "nvvm" / "bin" / "cicc").exists():
        subprocess.run([nvcc, "-std=c++17", "-c", program], cwd=tmp_path, check=True)


def test_a_kernel_with_no_launch_takes_those_in_view(check):
    result = check("--function", "fill", "--var", "out:half[n]", "--assume", "n > 0 && n <= 1 << 20")
    assert (result["name"], result["verdict"]) == ("fill, as launch launches it", "proved")


def test_a_buffer_with_no_size_bounds_a_pass(check):
    result = check("--function", "fill<int, 1>", *SIZES)
    assert result["verdict"] == "bounded" and "large enough" in result["narrowings"][0]["text"]


def test_constant_memory_may_hold_anything(check):
    assert check("--function", "skewed", "--launch", "1, 1", "--var", "out:int[1]")["verdict"] == "refuted"


def test_device_functions_may_be_template_arguments_and_give_launch_bounds(check):
    result = check("--function", "mark<row>", "--launch", "1, n", "--var", "n:u8", "--assume", "n > 0")
    assert result["counterexample"]["inputs"]["n"] == 65


def test_a_kernels_static_bounds_a_pass(check):
    result = check("--function", "append", "--launch", "1, 1", "--var", "out:int[1]")
    assert result["verdict"] == "bounded" and "`used`" in result["narrowings"][0]["text"]


def test_a_kernel_that_nothing_launches_asks_for_a_launch(laneproof, tmp_path):
    (tmp_path / "a.cu").write_text(LIBRARY)
    run = laneproof("check", "a.cu", "--function", "skewed", cwd=tmp_path)
    assert run.status == 2 and "--launch" in run.stderr


def test_with_no_launch_the_threads_place_is_an_input(check):
    result = check("--function", "row", "--assume", "slot >= 0 && slot < 4", "--ensure", "result < 16")
    assert result["counterexample"]["inputs"] == {"slot": 0, "threadIdx": {"x": 64}}


def test_a_check_runs_though_the_rest_of_its_file_does_not_compile(check):
    assert check()["verdict"] == "proved"


def test_table_and_equiv_take_device_code(laneproof, tmp_path):
    (tmp_path / "a.cu").write_text(LIBRARY)
    assert "255" in laneproof("table", "a.cu", "--function", "is_leader", cwd=tmp_path).stdout
    assert laneproof("equiv", "__hadd(a, b)", "__hadd(b, a)", "--var", "a:half", "--var", "b:half").status == 0


def test_with_no_headers_one_line_says_how_to_get_them(laneproof, tmp_path):
    (tmp_path / "a.cu").write_text(LIBRARY)
    run = laneproof(
        "check", "a.cu", "--function", "skewed", "--launch", "1, 1", cwd=tmp_path, env={"CUDA_HOME": "none"}
    )
    assert run.status == 2 and run.stderr.count("\n") == 1 and run.stderr.count("nvidia-cuda-runtime") == 1


def test_a_patch_is_blamed_for_a_new_failure_of_a_launch(laneproof, tmp_path):
    old = LIBRARY.partition("void check_launch")[0]
    old += "void untidy(half *y, int count) { fill<half, 99><<<(count + 31) / 32, 32>>>(y, half(), count); }\n"
    (tmp_path / "a.cu").write_text(old)
    for command in (["init", "-q"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", "a"]):
        subprocess.run(["git", *command], cwd=tmp_path, check=True)

    def hazards(before, after):
        (tmp_path / "a.cu").write_text(old.replace(before, after))
        options = "--since", "HEAD", "--var", "y:half[count]", "--time-limit", "600", "--format", "json"
        return [name for name in laneproof("check", *options, cwd=tmp_path).results if name.endswith(": kernel")]

    assert hazards("fill<half, 0>", "fill<half, 1>") == ["launch, line 8: kernel"]
    assert hazards("out[i] = value", "*(out + i) = value") == []
    assert hazards("(count + 31) / 32", "count / 32 + 1") == ["untidy, line 8: kernel"]  # the old one fails at 1
