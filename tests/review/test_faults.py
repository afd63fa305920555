"""The whole command, on the seven vectors that were reviewed in LLVM PR 183628."""

import re
import subprocess

import pytest

from laneproof.commands.review.judge import judge
from laneproof.ir.module import Module
from laneproof.support.files import read_text

VECTORS = [
    (4, [1, 2], [33]),
    (4, [1, 2, 3], [33, 3]),
    (2, [0, 1, 2, 3], [228]),
    (2, [0, 1, 2, 3, 0, 1], [228, 4]),
    (4, [1], [1]),
    (4, [1, 2, 3, 4], [33, 67]),
    (2, [0, 1, 2, 3, 0, 1, 2, 3], [228, 228]),
]
SEVEN = "; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s\n" + "".join(
    f"; CHECK: .b8 test{n}[{len(data)}] = {{{', '.join(map(str, data))}}};\n"
    f"@test{n} = addrspace(1) constant <{len(lanes)} x i{bits}> <{', '.join(f'i{bits} {lane}' for lane in lanes)}>\n"
    for n, (bits, lanes, data) in enumerate(VECTORS)
)
INDEX_BUG = "index unscaled in whole_bytes: `byte_index * per_byte` -> `byte_index`"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("review")


@pytest.fixture(scope="module")
def seven(laneproof, folder):
    (folder / "seven.ll").write_text(f"{SEVEN}declare void @suggested0()\n")
    return laneproof("review", folder / "seven.ll", "--suggest", folder / "more.ll", "--format", "json")


@pytest.fixture(scope="module")
def more(laneproof, folder, seven):
    """The suggested tests, after some that are wrong, loose or too large."""
    others = (
        "; CHECK: .b8 pasted[2] = {33, 50};\n@pasted = constant <4 x i4> <i4 1, i4 2, i4 3, i4 4>\n"
        "; CHECK: .b8 loose[2] = {33, {{[0-9]+}}};\n@loose = constant <4 x i4> <i4 1, i4 2, i4 3, i4 4>\n"
        "; CHECK: .u32 scalar = 7;\n@scalar = constant i32 7\n"
        "; CHECK: .b8 long[300] = {1, 1,\n@long = constant <300 x i8> splat (i8 1)\n"
    )
    (folder / "all.ll").write_text((folder / "more.ll").read_text() + others)
    return laneproof("review", folder / "all.ll", "--format", "json")


def caught_by(run):
    return {fault["name"]: fault["caught_by"] for fault in run.json["faults"]}


def test_all_seven_lines_are_right(seven):
    assert (seven.status, seven.verdicts) == (0, {f"test{n}": "proved" for n in range(7)})


@pytest.mark.parametrize(
    ("fault", "tests"),
    [
        (INDEX_BUG, [5, 6]),
        ("step dropped in group: no `tail_byte(lanes, out)`", [1, 3, 4]),
        ("step misplaced in group: `tail_byte(lanes, out)` before `whole_bytes(lanes, out)`", [1, 3]),
        ("lanes reversed in merge: `slot` -> `count - 1 - slot` in `first + slot`", [0, 1, 2, 3, 5, 6]),
        ("bound off by one in merge: `range(count)` -> `range(1, count)`", [0, 1, 4, 5]),
        ("step dropped in put: no `add_padding(out, start + end)`", []),
    ],
)
def test_which_tests_catch_a_fault(seven, fault, tests):
    assert caught_by(seven)[fault] == [f"test{n}" for n in tests]


def test_the_solver_removes_just_the_mutants_that_change_no_specified_bit(seven):
    assert seven.json["harmless_mutants"] == [
        "branch never taken in put: `8 % kind.bits == 0`",
        "constant off by one in add_padding: `0` -> `1` in `U8(0)`",
    ]
    assert not any("did not decide" in note for note in seven.json["notes"])


def test_the_suggested_tests_are_right_and_catch_all_the_rest(seven, more):
    names = {test["name"] for test in seven.json["suggested"]}
    assert 0 < len(names) < 12 and "suggested0" not in names
    assert {more.verdicts[name] for name in names} == {"proved"}
    missed = [fault for fault, tests in caught_by(seven).items() if not tests]
    assert missed and all(names & set(caught_by(more)[fault]) for fault in missed)


def test_a_pasted_line_is_refuted_and_its_fault_named(more):
    assert more.status == 1 and [name for name, verdict in more.verdicts.items() if verdict != "proved"] == ["pasted"]
    assert f"  {INDEX_BUG}" in more.results["pasted"]["counterexample"]["notes"]


def test_a_line_catches_only_what_it_would_fail_on(more):
    catchers = {name for names in caught_by(more).values() for name in names}
    assert "loose" in catchers and "loose" not in caught_by(more)[INDEX_BUG]
    assert catchers.isdisjoint({"pasted", "scalar", "long"})
    assert any(note.endswith("bytes: long") for note in more.json["notes"])


def test_suggested_tests_pass_under_llvm_23_or_are_marked(seven, folder, tool):
    test, filecheck = folder / "more.ll", tool("FileCheck-22", "FileCheck")
    command = [tool("clang-23"), "-target", "nvptx64", "-Wno-override-module", "-S", test, "-o", "-"]
    ptx = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert subprocess.run([filecheck, test], input=ptx, text=True).returncode == 0
    marked = re.findall(r"known defect P\d.*\n; CHECK-DEFECT: (.*)", test.read_text())
    assert len(marked) == sum(bool(one["known_defect"]) for one in seven.json["suggested"]) > 0
    assert not any(line in ptx for line in marked)


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: f"\ufeff{text}",
        lambda text: text.replace(" ", " \t").replace("\n", "  \n\n"),
        lambda text: text.replace(", i", ",i").replace("; ", ";"),
    ],
    ids=["crlf", "bom", "wide", "tight"],
)
def test_line_ends_and_spacing_change_no_verdict(tmp_path, respell):
    path = tmp_path / "test.ll"
    path.write_bytes(respell(SEVEN.replace("{33, 67}", "{33, 50}")).encode())
    verdicts = [result.verdict for result in judge(Module(read_text(path)))[0]]
    assert verdicts == [*["proved"] * 5, "refuted", "proved"]


def test_suggest_does_not_overwrite_the_reviewed_file(laneproof, tmp_path):
    (path := tmp_path / "test.ll").write_text(SEVEN)
    run = laneproof("review", path, "--suggest", path)
    assert (run.status, path.read_text()) == (2, SEVEN)
