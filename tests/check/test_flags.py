"""Reading a build's command lines, and finding a file's. Nothing is compiled."""

import json
from pathlib import Path

import pytest

from laneproof.cxx.clang.allowed_flags import classified, search_path
from laneproof.cxx.flags import database
from laneproof.cxx.flags.configurations import saved_options
from laneproof.cxx.flags.dialects import normalised
from laneproof.support.errors import InputError

MSVC = "--target=x86_64-pc-windows-msvc -fno-strict-aliasing"
OPTIMISED = "-D__OPTIMIZE__ -U__NO_INLINE__"


def flags_of(command, folder=Path("/b")):
    return classified(normalised(command, folder.joinpath).words, folder.joinpath)


@pytest.mark.parametrize(
    ("command", "honoured"),
    [
        (
            "ccache /usr/bin/c++ -D A=1 -Iinc -O2 -g -Wall -fPIC -MD -MT a.o -MF a.d -o a.o -c a.cpp",
            f"{OPTIMISED} -DA=1 -I /b/inc",
        ),
        ("env X=1 sccache g++ -O2 -O0 --std c++20 --define-macro=A", "-std=c++20 -DA"),
        ("g++ -Wp,-DA=2,-UB -Wp,-MD,a.d -DA=1", "-DA=1 -DA=2 -UB"),
        ("g++ -Xpreprocessor -D -Xpreprocessor A -Xlinker -DB", "-DA"),
        ("clang++ -Xclang -include -Xclang pch.h -Xclang -fno-pch-timestamp", "-include pch.h"),
        ("g++ -fno-strict-overflow -march=haswell -mtune=generic -mno-avx2", "-fwrapv -march=haswell -mno-avx2"),
        ("/opt/bin/aarch64-linux-gnu-g++-12 -c a.cpp", "--target=aarch64-linux-gnu"),
        ("afl-g++ -target arm-none-eabi", "--target=arm-none-eabi"),
        (
            "clang-cl /nologo /DA#1 /D B /Iinc /J /Zp2 /EHsc /W4 /Foa.obj /c /Users/me/a.cpp",
            f"{MSVC} -DA=1 -DB -I /b/inc -funsigned-char -fpack-struct=2",
        ),
        (r'"C:\Program Files\x64\cl.exe" /DA=\"x\" -std:c++20 /c C:\a.cpp', f'{MSVC} -DA="x" -std=c++20'),
        (
            "nvcc -DA=1,B -I=inc -Xcompiler=-fPIC,-funsigned-char -Xptxas -v -std c++17 -rdc=true",
            "-D__NVCC__ -DA=1 -DB -I /b/inc -funsigned-char -std=c++17",
        ),
    ],
)
def test_a_command_gives_the_flags_that_matter(command, honoured):
    flags = flags_of(command)
    assert (" ".join(flags.honoured), flags.refused) == (honoured, [])
    assert list(saved_options(flags.honoured).flags) == flags.honoured


@pytest.mark.parametrize(
    "flag",
    [
        *("-fplugin=a.so", "-fpass-plugin=a.so", "-Xclang -load -Xclang a.so", "-mllvm -x", "-Bbin", "--config=a.cfg"),
        *("-specs=a", "-wrapper a", "-funsigned-bitfields", "-fexec-charset=IBM1047", "-include-pch a.pch", "@absent"),
        *("-x hip", "-include @a", "-Wp,-undef", "-fsycl"),
    ],
)
def test_any_other_flag_is_refused(flag):
    flags = flags_of(f"g++ {flag} -c a.cpp")
    assert flags.refused and not flags.honoured
    with pytest.raises(InputError, match="does not save"):
        saved_options(flag.split())


def test_nvcc_names_each_virtual_architecture():
    flags = flags_of("nvcc -x cu -gencode arch=compute_70,code=sm_75 --generate-code=arch=compute_90a,code=[sm_90a]")
    assert (flags.language, flags.architectures) == ("cuda", ["compute_70", "compute_90a"])


def test_response_files_nest_and_a_cycle_is_refused(tmp_path):
    (tmp_path / "outer").write_text("'-DA=a b' @inner")
    (tmp_path / "inner").write_text("-DB")
    (tmp_path / "wide").write_text('/D"A=a b" /DB=c\\d', encoding="utf-16")
    (tmp_path / "cycle").write_text("@cycle @cycle")
    assert flags_of("g++ @outer -DC", tmp_path).honoured == ["-DA=a b", "-DB", "-DC"]
    assert flags_of("cl @wide", tmp_path).honoured[2:] == ["-DA=a b", "-DB=c\\d"]
    assert "@cycle" in flags_of("g++ @cycle", tmp_path).refused


def project(folder, directory, commands, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    entries = [{"directory": str(directory), "file": file, "command": command} for file, command in commands.items()]
    (folder / database.NAME).write_text(json.dumps(entries))
    return folder / database.NAME


@pytest.mark.parametrize("written_in", ["{root}", "/gone/project", "C:\\work\\project", "{root}-original"])
def test_a_header_takes_the_entries_that_include_it_wherever_the_checkout_was(tmp_path, written_in):
    root = tmp_path / "project"
    files = {"a/x.cpp": '#include "mid.h"', "a/mid.h": "#include <x.h>", "inc/x.h": "", "b/x.cpp": "", "b/y.cpp": ""}
    commands = {"b/x.cpp": "g++ -Iinc -DB", "a/x.cpp": "g++ -Iinc -DA", "b/y.cpp": "g++ -include inc/x.h"}
    project(tmp_path / "project-original", "", {}, files)
    listed = project(root, written_in.format(root=root), commands, files)
    found = {entry.number: entry.flags.honoured for entry in database.building(root / "inc/x.h", listed)}
    assert found == {2: ["-I", str(root / "inc"), "-DA"], 3: ["-include", str(root / "inc/x.h")]}
    assert [entry.number for entry in database.building(root / "a/x.cpp", listed)] == [2]
    assert [entry.number for entry in database.neighbours(root / "b/new.cpp", listed)] == [1, 3]


def test_a_macro_that_an_includer_sets_for_a_file_is_noticed(tmp_path):
    files = {"all.cpp": '#define A\n#define C\n#include "a.cpp"', "a.cpp": "#if A || B\n#endif", "b.cpp": "#define B"}
    listed = project(tmp_path, tmp_path, {"all.cpp": "g++", "b.cpp": "g++"}, files)
    assert [entry.settings for entry in database.building(tmp_path / "a.cpp", listed)] == [{"A"}]


def test_include_folders_are_searched_by_their_kind():
    flags = flags_of(
        "env -i CPATH=env:/abs g++ -idirafter last -I system -isystem system -Iown -iquote quoted"
    ).honoured
    assert search_path(flags) == (("/b/own", "/b/env", "/abs", "/b/system", "/b/last"), ("/b/quoted",))


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("CPLUS_INCLUDE_PATH=inc g++", "CPLUS_INCLUDE_PATH"),
        ("cmake -E env CCC_OVERRIDE_OPTIONS=+-DA clang++", "CCC_OVERRIDE_OPTIONS"),
        ("env -C other g++ -Iinc", "-C"),
        ("cd other && g++ -Iinc", "&&"),
        ("sh -c 'g++ -DA a.cpp'", "g++ -DA a.cpp"),
        ("g++ $FLAGS", "$FLAGS"),
    ],
)
def test_what_may_give_the_compiler_further_flags_is_refused(tmp_path, command, named):
    (entry,) = database.entries_of(project(tmp_path, tmp_path, {"a.cpp": command}, {}))
    assert named in entry.flags.refused
