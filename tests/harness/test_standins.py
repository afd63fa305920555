"""The stand-ins against the real libLLVM. A replay against the stand-ins themselves could not show their drift."""

import subprocess
from pathlib import Path

from laneproof.cxx.extract import standins
from laneproof.cxx.syntax.lexical import words

SURVEY = (Path(__file__).parent / "survey.cpp").read_text()
HEADERS = [
    "ADT/STLExtras",
    "ADT/Sequence",
    "ADT/SmallVectorExtras",
    "Analysis/ConstantFolding",
    "CodeGen/ValueTypes",
    "IR/Constants",
    "IR/DataLayout",
    "IR/LLVMContext",
    "Support/KnownBits",
]
VALUE_HEADERS = ["CodeGen/ValueTypes", "IR/DerivedTypes", "IR/LLVMContext", "Support/Alignment", "Support/KnownBits"]
# The survey reads no input, so it needs none of the functions that give one.
UNLINKED = ["-DLANEPROOF_NATIVE", "-Wl,--unresolved-symbols=ignore-all", "-no-pie"]


def output(command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def test_a_stand_in_is_surveyed_or_known_to_be_untested():
    models = {name for name, header in standins.offered().items() if header != "errors.h"}
    assert models - words(SURVEY) == standins.UNTESTED


def includes(headers):
    return "".join(f'#include "llvm/{header}.h"\n' for header in headers)


def require_same(theirs, ours):
    first_differences = {
        a.partition(": ")[0]: (a, b) for a, b in reversed(list(zip(theirs, ours, strict=True))) if a != b
    }
    assert not first_differences, "\n".join(f"{a}\n{b}" for a, b in first_differences.values())


def test_the_stand_ins_and_the_bodies_do_what_llvm_22_does(tool, tmp_path):
    clang, config = tool("clang++-22"), tool("llvm-config-22")
    headers, library = output([config, "--includedir", "--libdir"]).split()

    def printed(prelude, *flags):
        output([clang, "-std=c++17", "-w", "-x", "c++", "-", *flags, "-o", tmp_path / "survey"], input=prelude + SURVEY)
        return output([tmp_path / "survey"]).splitlines()

    real = printed(includes(HEADERS), f"-I{headers}", f"-L{library}", "-lLLVM")
    assert len(real) > 250_000
    assert sum(line.endswith("refused") for line in real) > 1000
    require_same(real, printed(standins.prelude(words(SURVEY)).text, *UNLINKED))

    bodies = includes(VALUE_HEADERS) + standins.inlined('#include "llvm_bodies.h"\n', "bodies", set())
    with_bodies = printed(bodies, f"-I{headers}", "-DLANEPROOF_PROBE_H", "-DONLY_VALUES", *UNLINKED)
    assert len(with_bodies) > 150_000
    require_same(real[: len(with_bodies)], with_bodies)
