"""The cache of precompiled headers never changes what a text means."""

import pytest

from laneproof.cxx.clang import driver
from laneproof.cxx.clang.precompiled import precompiled
from laneproof.support.tools import run_tool

PREAMBLE = "#include <value.h>\n"


@pytest.fixture
def value(tmp_path, monkeypatch):
    """The header's constant, as a compilation from the cache sees it, and the file that it used."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for folder in ("first", "second"):
        (tmp_path / folder).mkdir()
    (tmp_path / "second" / "value.h").write_text("#ifndef N\n#define N 1\n#endif\nconstexpr int value = N;\n")

    def run(*flags):
        folders = ["-I", str(tmp_path / "first"), "-I", str(tmp_path / "second")]
        command = [*driver.compiler(None), "-S", "-emit-llvm", "-x", "c++", *folders, *flags]
        file = precompiled(command, PREAMBLE, {}).file
        ir = run_tool([*command, "-Xclang", "-include-pch", "-Xclang", file, "-", "-o", "-"], stdin="int x = value;")
        return int(ir.stdout.partition("global i32 ")[2].partition(",")[0]), file

    return run


def test_only_the_macros_that_the_headers_use_make_a_new_entry(value):
    assert value() == value("-DOTHER")
    assert (value("-DN=2")[0], value()[0]) == (2, 1)


def test_an_edited_or_hidden_header_is_read_again(value, tmp_path):
    value()
    (tmp_path / "second" / "value.h").write_text("constexpr int value = 3;\n")
    assert value()[0] == 3
    (tmp_path / "first" / "value.h").write_text("constexpr int value = 4;\n")
    assert value()[0] == 4


@pytest.mark.parametrize("name", ["preamble.pch", "manifest.json"])
def test_a_damaged_entry_is_made_again(value, name):
    file = value()[1].with_name(name)
    file.write_bytes(file.read_bytes()[:-9] + b"123456789")
    assert value()[0] == 1


def test_a_cache_that_cannot_be_written_is_not_used(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert precompiled(driver.compiler(None), PREAMBLE, {}) is None
