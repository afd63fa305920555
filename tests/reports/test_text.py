"""How much the text says, and what names and laneproof.toml stand for in every command."""

import subprocess
import sys

from laneproof.reports import as_text
from laneproof.support.results import Counterexample, Location, Narrowing, NarrowingKind, Report, Result, Verdict

CLAIM = "from laneproof import U8, claim\n@claim\ndef {}(n: U8):\n    assert n < {}\n"


def failing(name, **fields):
    example = Counterexample({"n": 3}, "it overflows", Location("a.cpp", 4, column=9), replayed=True)
    return Result(name, Verdict.REFUTED, counterexample=example, **fields)


RESULTS = [
    Result("fine", Verdict.PROVED, domain="every n"),
    Result("small", Verdict.BOUNDED, domain="every n", narrowings=[Narrowing(NarrowingKind.SIZE, "n < 9")]),
    failing("new"),
    failing("old", expected=Verdict.REFUTED),
]


def test_only_what_needs_attention_is_shown_in_full():
    text = as_text.render(Report(RESULTS))
    assert text.count("a.cpp:4:9: it overflows") == 1 and "n = 3: it overflows" in text
    assert "every n" not in text and "only if    n < 9" in text
    assert text.endswith("1 proved, 1 bounded, 2 refuted; 1 known to fail; 1 needs attention\n")


def test_verbose_shows_all_and_quiet_only_failures():
    assert as_text.render(Report(RESULTS), verbose=True).count("every n") == 2
    assert [line.split()[0] for line in as_text.render(Report(RESULTS), quiet=True).split("\n\n")] == ["new", "1"]
    assert as_text.render(Report(RESULTS[:2]), quiet=True) == ""


def test_a_change_of_behaviour_differs():
    text = as_text.render(Report([failing("f", kind="change", advisory=True)]))
    assert "differs (advisory)" in text and "refuted" not in text


def test_a_folder_means_its_files(laneproof, tmp_path):
    (tmp_path / "a.py").write_text(CLAIM.format("wide", 256))
    (tmp_path / "b.py").write_text(CLAIM.format("narrow", 9))
    (tmp_path / "setup.py").write_text("raise SystemExit(7)")
    assert laneproof("prove", tmp_path, "--format", "json").verdicts == {"wide": "proved", "narrow": "refuted"}


def test_standard_input_and_the_projects_settings(tool, tmp_path):
    (tmp_path / "laneproof.toml").write_text('define = ["LIMIT=5"]\ntimeout = 60')
    (tmp_path / "sub").mkdir()
    source = "#include <cassert>\nvoid check_n(unsigned n) {\n  assert(n != LIMIT);\n}\n"
    command = [sys.executable, "-m", "laneproof", "check", "-", "--no-replay", "--clang", tool("clang-22")]
    done = subprocess.run(command, input=source, cwd=tmp_path / "sub", capture_output=True, text=True)
    assert done.returncode == 1 and "n = 5" in done.stdout and "stdin.cpp:3:3: " in done.stdout
