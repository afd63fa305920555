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
    "IR/Constants",
    "IR/DataLayout",
    "IR/LLVMContext",
]


def output(command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def test_a_stand_in_is_surveyed_or_known_to_be_untested():
    models = {name for name, header in standins.offered().items() if header != "errors.h"}
    assert models - words(SURVEY) == standins.UNTESTED


def test_the_stand_ins_do_what_llvm_22_does(tool, tmp_path):
    clang, config = tool("clang++-22"), tool("llvm-config-22")
    folders = output([config, "--includedir", "--libdir"]).split()
    real = (
        "".join(f'#include "llvm/{header}.h"\n' for header in HEADERS),
        [f"-I{folders[0]}", f"-L{folders[1]}", "-lLLVM"],
    )
    ours = standins.prelude(words(SURVEY)).text, ["-DLANEPROOF_NATIVE"]
    printed = []
    for prelude, flags in (real, ours):
        command = [clang, "-std=c++17", "-w", "-x", "c++", "-", *flags, "-o", tmp_path / "survey"]
        output(command, input=prelude + SURVEY)
        printed.append(output([tmp_path / "survey"]).splitlines())
    assert len(printed[0]) == len(printed[1]) > 80_000
    assert sum(line.endswith("refused") for line in printed[0]) > 1000
    first_differences = {
        theirs.partition(": ")[0]: (theirs, mine)
        for theirs, mine in reversed(list(zip(*printed, strict=True)))
        if theirs != mine
    }
    assert not first_differences, "\n".join(f"{a}\n{b}" for a, b in first_differences.values())
