"""Nothing of the user's is replaced, and a failed write costs no verdict."""

import os

import pytest

from laneproof.reports.store import load, save
from laneproof.support.results import Counterexample, Result, Verdict

CLAIM = "from laneproof import U8, claim\n@claim\ndef small(n: U8):\n    assert n * n < 9\n"


def saved_as(folder, text="int main() {}\n"):
    example = Counterexample({"n": 1}, "fails", files={".cpp": text})
    save([Result("mask", Verdict.REFUTED, counterexample=example)], folder)
    return os.path.basename(example.saved_as)


def test_our_own_files_are_replaced(tmp_path):
    assert [saved_as(tmp_path, "old\n"), saved_as(tmp_path, "new\n")] == ["mask", "mask"]
    assert load(tmp_path / "mask.json").counterexample.files[".cpp"].startswith("new\n")


@pytest.mark.parametrize("name", ["mask.cpp", "mask.json"])
@pytest.mark.parametrize("data", [b"", b"{}\n", b"\0\xff"])
def test_the_users_files_are_kept(name, data, tmp_path):
    (tmp_path / name).write_bytes(data)
    assert [saved_as(tmp_path), saved_as(tmp_path)] == ["mask-2", "mask-2"]
    assert (tmp_path / name).read_bytes() == data


@pytest.mark.parametrize("edit", [lambda text: "// mine\n" + text, lambda text: text + "Mine.\n"])
def test_edited_files_are_kept(edit, tmp_path):
    saved_as(tmp_path)
    edited = {path: edit(path.read_text()) for path in (tmp_path / "mask.cpp", tmp_path / "README.md")}
    for path, text in edited.items():
        path.write_text(text)
    assert saved_as(tmp_path) == "mask-2"
    assert {path: path.read_text() for path in edited} == edited


def test_a_link_is_kept(tmp_path):
    (tmp_path / "mask.cpp").symlink_to("nowhere")
    assert saved_as(tmp_path) == "mask-2" and (tmp_path / "mask.cpp").is_symlink()


def test_the_verdict_is_printed_though_nothing_can_be_written(laneproof, tmp_path):
    (tmp_path / "claims.py").write_text(CLAIM)
    (tmp_path / "file").write_text("")
    done = laneproof("prove", "claims.py", "--save", "file/a", "--smtlib", "file/b", "--format", "json", cwd=tmp_path)
    assert (done.status, done.verdicts) == (2, {"small": "refuted"})
    assert done.stderr.startswith("laneproof: cannot write file/a/") and done.stderr.count("\n") == 1


def test_suggest_keeps_a_file_that_is_not_its_own(laneproof, tmp_path):
    for name in ("test.ll", "mine.ll"):
        (tmp_path / name).write_text("@g = global i8 1\n")
    done = laneproof("review", "test.ll", "--suggest", "mine.ll", cwd=tmp_path)
    assert done.status == 2 and "mine.ll exists" in done.stderr
    assert (tmp_path / "mine.ll").read_text() == "@g = global i8 1\n"
