"""Revisions, files of every kind, the project's settings, and the command line."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from laneproof.commands.patch import summary
from laneproof.commands.patch.session import PatchSession
from laneproof.support.errors import InputError
from laneproof.verify.workers import Lost

ROOT = Path(__file__).parents[2]
OLD = "void Pass::run(unsigned n) {\n  prepare();\n  emit((n + 7) / 8);\n  finish();\n}\n"
NEW = OLD.replace("(n + 7)", "n")
CHANGE = (3, {"n": 1}, "was 1, now 0")
SAFE = "unsigned flagged(unsigned n) { return n; }\n"
UNSAFE = SAFE.replace("return n", "return n + (1u << 40)")


def test_the_index_and_the_work_tree_are_told_apart(repository):
    repository.commit({"a.cpp": OLD})
    repository.write({"a.cpp": NEW})
    assert not repository.check("--staged").results
    repository.git("add", "a.cpp")
    repository.write({"a.cpp": OLD})
    assert repository.check("--staged").change == CHANGE
    assert not repository.check().results


def test_ranges(repository):
    repository.commit({"a.cpp": OLD})
    repository.git("checkout", "-qb", "topic")
    repository.commit({"a.cpp": NEW})
    repository.git("checkout", "-q", "main")
    repository.commit({"a.cpp": OLD.replace("7", "15")})
    assert repository.check("--since", "main...topic").change == CHANGE
    assert repository.check("--since", "main..topic").change[2] == "was 2, now 0"
    assert repository.check("--since", "topic..main").change[2] == "was 0, now 2"


def test_the_first_commit_can_be_checked_before_it_is_made(repository):
    repository.write({"a.cpp": "int a[4];\nvoid f() { a[4] = 0; }\n"})
    repository.git("add", "a.cpp")
    assert repository.check("--staged").rules == [("index", 2)]


@pytest.mark.parametrize("added", [True, False])
def test_a_renamed_file_is_compared_with_its_old_self(repository, added):
    repository.commit({"a.cpp": OLD})
    (repository.root / "a.cpp").unlink()
    repository.write({"lib/b é.cpp": NEW})
    if added:
        repository.git("add", "-A")
    answer = repository.check()
    assert answer.change == CHANGE and answer.changes[0]["location"]["file"] == "lib/b é.cpp"


def test_files_that_cannot_be_checked_are_counted_and_the_rest_is_checked(repository):
    repository.commit(
        {"a.cpp": OLD, "gone.cpp": "int f() { return 1; }", "blob.h": "", "lost.cpp": "int x;", "notes.md": ""}
    )
    blob = repository.git("rev-parse", "HEAD:lost.cpp")
    (repository.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    (repository.root / "gone.cpp").unlink()
    repository.write({"a.cpp": NEW, "blob.h": b"\0\1\2", "lost.cpp": "int y;", "notes.md": "1"})
    answer = repository.check("--unchecked")
    assert answer.change == CHANGE
    listed = {(item["file"], item["why"]) for item in answer.report["unchecked"]}
    assert listed == {
        ("gone.cpp", "deleted"),
        ("blob.h", "unreadable"),
        ("lost.cpp", "unreadable"),
        ("notes.md", "not_cpp"),
    }


@pytest.mark.parametrize("old, new", [("\r\n", "\r\n"), ("\n", "\r\n"), ("\r\n", "\n")])
def test_line_ends_a_bom_and_latin_1_change_nothing(repository, old, new):
    tail = b"// caf\xe9\n"
    before, after = OLD.replace("\n", old).encode() + tail, b"\xef\xbb\xbf" + NEW.replace("\n", new).encode() + tail
    assert repository.patch(before, after).change == CHANGE


def test_a_sparse_checkout_deletes_nothing_and_still_has_its_headers(repository):
    text = '#include "far/types.h"\nvoid Pass::run(Skew s) {\n  emit(s / 2);\n}\n'
    repository.commit({"near/a.cpp": text, "far/types.h": "typedef int Skew;", "far/b.cpp": OLD})
    repository.git("sparse-checkout", "set", "near")
    repository.write({"near/a.cpp": text.replace("/ 2", ">> 1")})
    answer = repository.check()
    assert answer.change[1] == {"s": -1} and "deleted" not in answer.omitted


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_a_file_that_git_is_told_to_overlook_is_checked(repository, mark):
    repository.commit({"a.cpp": "void f(int n) {\n  emit(n / 2);\n}\n", "b.cpp": OLD})
    repository.git("update-index", mark, "a.cpp", "b.cpp")
    repository.write({"a.cpp": "void f(int n) {\n  emit(n >> 1);\n}\n"})
    answer = repository.check()
    assert answer.change[1] == {"n": -1} and "in 1 file;" in answer.report["summary"]


def test_text_that_does_not_parse_proves_nothing(repository):
    answer = repository.edit("void f(unsigned n) {\n  n @= 3 $;\n  emit(n / 2);\n}\n", "/ 2", ">> 1")
    assert not answer.proved and answer.omitted["unparsed"]


def test_deep_nesting_is_refused_by_name(repository):
    answer = repository.patch("", f"int f(int n) {{ return {'(' * 30000}n + 1{')' * 30000}; }}", "--unchecked")
    assert "nests too deeply" in answer.report["unchecked"][0]["what"]


def test_the_time_limit_gives_partial_results_and_says_so(repository):
    assert repository.patch(OLD, NEW, "--time-limit", "0.000001").omitted == {"out_of_time": 1}
    assert lost(repository.check("--time-limit", "0.000001"))["out of time"].endswith(": a.cpp")


def test_the_settings_of_a_project(repository):
    settings = """
        include = ["b"]
        assume = ["n % 8 == 0"]
        exclude = ["third_party"]
        [types]
        Offset = "i32"
    """
    text = '#include "size.h"\nvoid f(unsigned n, Offset o) {\n  emit((n + 7) / Size);\n  emit(o / 2);\n}\n'
    headers = {"a/size.h": "enum { Size = 4 };", "b/size.h": "enum { Size = 8 };"}
    repository.commit({"laneproof.toml": settings, "a/x/a.cpp": text, "third_party/t.cpp": OLD, **headers})
    repository.write(
        {"a/x/a.cpp": text.replace("(n + 7) / Size", "n / 8").replace("/ 2", ">> 1"), "third_party/t.cpp": NEW}
    )
    answer = repository.check()
    assert answer.change[:2] == (4, {"o": -1}) and answer.omitted == {"excluded": 1}
    assert answer.proved[0]["assumptions"] == ["n % 8 == 0"]


@pytest.mark.parametrize(
    "settings, message",
    [
        ("exclude = [", "laneproof.toml: "),
        ("exlude = []", "did you mean exclude"),
        ("assume = 'n'", "must be a list of strings"),
        ("assume = ['n <']", "not a C\\+\\+ expression"),
        ("[types]\nn = 'float'", "cannot give 'n' the type"),
        ("specs = ['none.py']", "none.py"),
    ],
)
def test_bad_settings_get_one_line(repository, settings, message):
    with pytest.raises(InputError, match=message):
        repository.patch(OLD, NEW, beside={"laneproof.toml": settings})


def test_the_command_replays_its_witness_and_writes_nothing(repository, laneproof, tmp_path):
    repository.commit({"lib/a.cpp": OLD, "lib/same.cpp": OLD})
    repository.write({"lib/a.cpp": NEW})
    os.utime(repository.root / "lib/same.cpp", (1, 1))  # git would refresh the index for this

    def state():
        return {path: path.stat().st_mtime_ns for path in repository.root.rglob("*")}

    before = state()
    done = laneproof(
        "check", "--since", "HEAD", "--format", "json", "--save", tmp_path / "saved", cwd=repository.root / "lib"
    )
    [result] = done.json["results"]
    assert done.status == 0 and result["counterexample"]["replayed"] and result["location"]["file"] == "lib/a.cpp"
    assert state() == before
    assert laneproof("replay", tmp_path / "saved").stdout.count("replayed without the solver") == 1


def test_a_diff_with_nothing_to_check_says_so(repository, laneproof):
    repository.commit({"notes.md": "one"})
    repository.write({"notes.md": "two"})
    done = laneproof("check", "--since", "HEAD", "--format", "json", cwd=repository.root)
    assert done.status == 0 and done.json["results"] == [] and "nothing to check" in done.json["summary"]


def test_an_unknown_revision_and_no_repository_get_one_line(repository, laneproof, tmp_path):
    repository.commit({})
    for folder, message in ((repository.root, "unknown revision 'nope'"), (tmp_path, "not in a git repository")):
        done = laneproof("check", "--since", "nope", cwd=folder)
        assert done.status == 2 and message in done.stderr and done.stderr.count("\n") == 1


def test_pre_commit_checks_the_index_and_in_ci_the_range(repository, tmp_path):
    pytest.importorskip("pre_commit")
    yaml = pytest.importorskip("yaml")
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    hook |= {"language": "system", "entry": f"{sys.executable} -m {hook['entry']}", "args": ["--no-replay"]}
    (config := tmp_path / "hooks.yaml").write_text(yaml.safe_dump({"repos": [{"repo": "local", "hooks": [hook]}]}))

    def pre_commit(*options):
        command = [sys.executable, "-m", "pre_commit", "run", "--config", config, *options]
        environment = os.environ | {"PRE_COMMIT_HOME": str(tmp_path / "home"), "PYTHONPATH": str(ROOT)}
        done = subprocess.run(command, cwd=repository.root, env=environment, capture_output=True, text=True)
        return done.returncode, "shifted by 40" in done.stdout

    repository.commit({"a.inc": SAFE})
    repository.git("checkout", "-qb", "topic")
    repository.write({"a.inc": UNSAFE})
    repository.git("add", "-A")
    assert pre_commit() == (1, True)
    repository.commit({})
    assert pre_commit("--from-ref", "main", "--to-ref", "HEAD") == (1, True)


def lost(answer):
    assert answer.status == 3 and "nothing to check" not in answer.report["summary"]
    return {result["name"].removeprefix("lost work: "): result["reason"].partition(": ")[2] for result in answer.lost}


def test_a_file_that_cannot_be_read_is_lost_work_only_if_it_changed(repository):
    repository.commit({"wide.cpp": OLD.encode("utf-16"), "a.cpp": OLD})
    os.utime(repository.root / "wide.cpp", (1, 1))
    assert repository.check().status == 0
    repository.write({"wide.cpp": NEW.encode("utf-16"), "large.h": b"\n" * (5 << 20)})
    reason = lost(repository.check())["unreadable"]
    assert "wide.cpp: it is not UTF-8" in reason and "large.h: it is larger" in reason
    assert repository.check("a.cpp").status == 0


def test_a_dead_worker_is_lost_work(repository, monkeypatch):
    monkeypatch.setattr(summary, "in_workers", lambda *_: [Lost("the worker process died")])
    assert "a.cpp: the worker process died" in lost(repository.patch(OLD, NEW))["failed"]


def test_links_to_cpp_are_lost_work_and_are_not_followed(repository):
    repository.commit({"a.cpp": OLD, "v1/b.h": "", "v2/b.h": "", "notes.md": ""})
    for name, target in (("include", "v1"), ("same.h", "v1/b.h")):
        (repository.root / name).symlink_to(target)
    repository.commit({})
    for name, target in (("include", "v2"), ("a.cpp", "notes.md"), ("README", "notes.md"), ("same.h", "v1/b.h")):
        (repository.root / name).unlink(missing_ok=True)
        (repository.root / name).symlink_to(target)
    assert lost(repository.check())["link"].endswith(": a.cpp; include")
    repository.commit({})
    assert lost(repository.check("--since", "HEAD^..HEAD"))["link"].endswith(": a.cpp; include")


def test_a_changed_submodule_is_lost_work_whatever_gitmodules_says(repository):
    inner = type(repository)(repository.root / "lanes")
    inner.write({"a.cpp": OLD})
    inner.git("init", "-q")
    inner.commit({})
    repository.commit({".gitmodules": '[submodule "lanes"]\npath = lanes\nurl = ./lanes\nignore = all\n'})
    assert repository.check().status == 0
    inner.write({"a.cpp": NEW})
    assert lost(repository.check("lanes/a.cpp"))["submodule"].endswith(": lanes")
    inner.commit({})
    repository.git("update-index", "lanes")
    assert lost(repository.check("--staged"))["submodule"].endswith(": lanes")
    repository.write({"laneproof.toml": 'exclude = ["lanes"]'})
    assert repository.check().status == 0


def test_further_checks_go_on_while_there_is_time_and_are_then_named(repository, monkeypatch):
    text = "typedef unsigned T;\n" + "".join(f"void f{n}(T x) {{ emit(x); }}\n" for n in range(14))
    assert "14 functions" in repository.edit(text, "unsigned", "unsigned int").report["summary"]
    monkeypatch.setattr(PatchSession, "has_time_to_spare", lambda self: False)
    assert lost(repository.check())["out of time"].endswith("a.cpp:14: f12; a.cpp:15: f13")
    assert repository.check("--function", "f13").status == 0


def test_a_selection_that_matches_nothing_is_a_wrong_call(repository):
    repository.commit({"a.cpp": OLD, "b.cpp": SAFE, ".gitignore": "build"})
    repository.write({"a.cpp": NEW, "build/c.cpp": OLD})
    for options in (["--function", "rum"], ["--function", "emit"], ["--lines", "90"], ["build"], ["../cache"]):
        with pytest.raises(InputError, match=r"either version|no changed file"):
            repository.check(*options)
    assert repository.check("--function", "Pass::run").change == CHANGE
    assert "nothing to check" in repository.check("--function", "flagged", ".").report["summary"]


def test_a_range_is_checked_by_the_settings_of_its_base(repository):
    repository.commit({"a.cpp": SAFE})
    repository.commit({"a.cpp": UNSAFE, "laneproof.toml": 'exclude = ["*"]'})
    answer = repository.check("--since", "HEAD^..HEAD")
    assert answer.status == 1 and "changes laneproof.toml" in answer.report["notes"][0]
    assert repository.check("--since", "HEAD^..HEAD", "--trust").omitted == {"excluded": 2}


def test_no_filter_or_monitor_of_git_s_runs(repository, tmp_path):
    repository.commit({"a.cpp": OLD})
    for key in ("filter.tidy.clean", "diff.tidy.textconv", "core.fsmonitor"):
        repository.git("config", key, f"touch {tmp_path}/ran; cat")
    repository.write({".gitattributes": "* filter=tidy diff=tidy"})
    os.utime(repository.root / ".git/index", (1, 1))  # git then doubts every time stamp, and compares content
    assert not repository.check("--function", "run").results and not (tmp_path / "ran").exists()


def test_a_database_that_the_patch_brings_is_not_used(repository):
    entry = {"directory": str(repository.root), "file": "a.cpp", "command": "c++ -c a.cpp"}
    repository.commit({"a.cpp": OLD})
    repository.write({"a.cpp": NEW, "compile_commands.json": json.dumps([entry])})
    assert repository.check().change == CHANGE
    repository.commit({})
    assert "compile_commands.json" in lost(repository.check("--since", "HEAD^"))["failed"]
    assert repository.check("--since", "HEAD^", "-p", ".").change == CHANGE
