"""Finds NVIDIA's headers, and gives the flags with which clang compiles CUDA against them."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from laneproof.cxx.clang import allowed_flags
from laneproof.cxx.clang.toolchain import Toolchain
from laneproof.support.tools import run_tool

INCLUDE = Path(__file__).parent / "include" / "cuda"
PRELUDE = INCLUDE / "prelude.h"
OLDEST_CLANG = 17
ADVICE = (
    f"CUDA needs clang {OLDEST_CLANG} or later and NVIDIA's headers: set CUDA_HOME, or "
    "pip install nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-cccl nvidia-nvvm"
)
LAST_STATEMENT = "return cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess;"
"""That of a reproducer's `main`."""
_NEWEST_ISA = {17: 81, 18: 83, 19: 85, 20: 87}
"""PTX's version, by clang's. It decides which of NVVM's builtins may be called."""


@cache
def root() -> Path | None:
    """The folder that holds `include`. `CUDA_HOME` is not second-guessed."""
    return next((folder for folder in _candidates() if (folder / "include" / "crt" / "host_defines.h").is_file()), None)


def _candidates() -> Iterator[Path]:
    if named := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        yield Path(named).absolute()
        return
    if nvcc := shutil.which("nvcc"):
        yield Path(nvcc).resolve().parents[1]
    yield Path("/usr/local/cuda")
    from importlib import metadata

    for wheel in metadata.distributions(name="nvidia-cuda-runtime"):
        headers = (file for file in wheel.files or () if file.name == "cuda_runtime.h")
        yield from (Path(file.locate()).parents[1] for file in headers)


def is_usable(clang: Toolchain) -> bool:
    return root() is not None and _version(clang) >= OLDEST_CLANG


def _version(clang: Toolchain) -> int:
    return int(clang.macros["__clang_major__"])


def number_of(architecture: str) -> int:
    return int(re.sub(r"\D", "", architecture))


@cache
def libdevice(clang: tuple[str, ...]) -> str:
    """The IR of the `__nv_` functions, or none if it is not installed."""
    found = root() or Path()
    for inner in ("nvvm/libdevice", "lib/nvidia-cuda-toolkit/libdevice"):
        if (bitcode := found / inner / "libdevice.10.bc").is_file():
            to_text = [
                "--target=nvptx64-nvidia-cuda",
                "-nogpulib",
                "-w",
                "-S",
                "-emit-llvm",
                "-Xclang",
                "-disable-llvm-passes",
            ]
            return run_tool([*clang, *to_text, "-x", "ir", bitcode, "-o", "-"]).stdout
    return ""


def folders() -> list[str]:
    found = root()
    return [os.path.realpath(found / inner) for inner in ("include", "include/cccl")] if found else []


def flags(architecture: str, clang: Toolchain, *, is_device: bool) -> list[str]:
    """For one side of the compilation. Clang's own search for a toolkit would refuse one that has only headers."""
    found = ["-x", "cuda", "--cuda-device-only" if is_device else "--cuda-host-only", f"--cuda-gpu-arch={architecture}"]
    found += ["-nocudainc", "-nocudalib", "--cuda-path=/nonexistent", "-fuse-cuid=none"]
    found += ["-Xclang", "-target-sdk-version=12.8", f"-DLANEPROOF_SM={number_of(architecture)}"]
    if is_device:
        found.append(f"--cuda-feature=+ptx{_NEWEST_ISA.get(_version(clang), 88)}")
    for folder in folders():
        found += [] if folder in clang.system_folders else ["-isystem", folder]
    return [*found, "-idirafter", str(INCLUDE / "absent"), "-include", str(PRELUDE)]


def how_to_build(file: str, architecture: str, given: Sequence[str]) -> str:
    """The top of a reproducer: its macros, and a comment with the commands that run it."""
    folders = [os.path.dirname(os.path.abspath(file)), *allowed_flags.search_path(given).folders]
    standard = ["-std=c++17", *[flag.replace("gnu++", "c++") for flag in given if re.match(r"-std=\w+\+\+", flag)]][-1]
    words = [f"-arch={architecture}", standard, "-lineinfo", "--extended-lambda", "--expt-relaxed-constexpr"]
    words += [f"-I{folder}" for folder in folders]
    words += [word for header in allowed_flags.forced_includes(given) for word in ("-include", header)]
    text = f"// {' '.join(shlex.join(['nvcc', *words]).splitlines())} THIS_FILE && compute-sanitizer ./a.out\n"
    text += "// For a race, a barrier or an unwritten value, add --tool racecheck, synccheck or initcheck.\n"
    for name, definition in allowed_flags.macros(given).items():
        if not name.startswith(("__", "LANEPROOF_", "NDEBUG")):
            head, is_given, value = definition.partition("=")
            text += f"#ifndef {name}\n#define {head} {value if is_given else 1}\n#endif\n"
    return text
