import re
import subprocess

import pytest

from benchmarks.packing_recorded import read_type
from laneproof import Undefined
from models.packing.defects import prints_rightly, with_lanes
from models.packing.layout import Scalar, Vector, members, store_size
from models.packing.upstream import FatalError, printer_of

WRONG = "byte {} is written as {}, and should be {}".format
REFUTATIONS = {
    "byte-index-used-as-lane-index-i4": ("<4 x i4> <0, 0, 0, 1>", WRONG(1, 0, 16), "whole_bytes_as_reviewed"),
    "byte-index-used-as-lane-index-i2": (f"<8 x i2> <{'0, ' * 7}1>", WRONG(1, 0, 64), "whole_bytes_as_reviewed"),
    "byte-index-used-as-lane-index-i1": (f"<16 x i1> <{'0, ' * 15}1>", WRONG(1, 0, 128), "whole_bytes_as_reviewed"),
    "twin-byte-index-bug-shows-in-the-fixed-loop": (
        {"length": 4, "bits": 4, "lanes": [0, 0, 0, 1]},
        "byte 1 is right",
        "check_it_shows",
    ),
    "twin-tail-dropped": ("<1 x i4> <0>", "byte 0 is never written", "check_packer"),
    "twin-tail-always-written": (
        "<2 x i4> <0, 0>",
        "byte 1 is written past the end of the buffer",
        "tail_always_written",
    ),
    "twin-reviewed-loop": ("<4 x i4> <0, 0, 0, 1>", WRONG(1, 0, 16), "whole_bytes_as_reviewed"),
    "P1-nested-vector-not-packed": ("{<2 x i4>, i8} {<0, 1>, 0}", WRONG(0, 0, 16), "vector"),
    "P2-short-vector-takes-the-shortcut": ("<2 x i5> <0, 1>", WRONG(0, 0, 32), "vector"),
    "P3-lanes-do-not-straddle-bytes": ("<3 x i3> <0, 0, 1>", WRONG(0, 0, 64), "whole_bytes"),
    "P4-wide-lanes-rounded-to-bytes": ("<2 x i12> <0, 1>", WRONG(1, 0, 16), "vector"),
    "P5-zero-lane-written-too-wide": ("<2 x i24> <0, 1>", WRONG(3, 0, 1), "vector"),
    "P6-array-element-not-padded": ("[2 x i24] [1, 1]", WRONG(4, 0, 1), "contents"),
    "P7-undef-byte-is-fatal": (
        "<3 x i4> <undef, undef, 0>",
        "FatalError: Cannot lower vector global with unusual element type",
        "merge",
    ),
    "llvm22-lone-vector-not-packed": ("<2 x i4> <0, 1>", WRONG(0, 0, 16), "vector"),
    "llvm22-nested-vector-not-padded": ("{<3 x i8>, i8} {<0, 0, 1>, 1}", WRONG(4, 0, 1), "contents"),
}
FOR_EVERY_LENGTH = {
    "byte-index-bug-hidden-below-two-whole-bytes",
    "byte-index-bug-shows-from-two-whole-bytes",
    "fixed-loop-right-for-every-length",
    "repaired-sub-byte-loop-for-every-length",
}
OF_COMPILERS = [name for name in REFUTATIONS if not name.startswith("twin")]


@pytest.fixture(scope="module")
def results(proved):
    run = proved("packing")
    assert run.status == 0, run.verdicts
    return run.results


def test_each_claim_has_its_verdict(results):
    for name, result in results.items():
        wanted = "refuted" if name in REFUTATIONS else "proved" if name in FOR_EVERY_LENGTH else "bounded"
        assert (name, result["verdict"]) == (name, wanted)
    assert results.keys() > REFUTATIONS.keys() | FOR_EVERY_LENGTH


@pytest.mark.parametrize("name", REFUTATIONS)
def test_each_refutation_has_its_smallest_input_and_failing_check(results, name):
    example = results[name]["counterexample"]
    shown = example.get("shown") or example["inputs"]["lanes"]
    assert (shown, example["message"], example["location"]["function"]) == REFUTATIONS[name]
    assert example["replayed"] and example["minimal"]


def test_the_reviewed_bug_is_drawn_and_its_index_explained(results):
    example = results["byte-index-used-as-lane-index-i4"]["counterexample"]
    [diagram] = example["diagrams"]
    assert diagram["rows"] == [
        ["wanted", "lane 1 | lane 0", "lane 3 | lane 2", "{0, 16}"],
        ["got", "lane 1 | lane 0", "lane 2 | lane 1", "{0, 0}"],
    ]
    assert diagram["wrong"] == [[1, 2]]
    assert "ByteIdx*(NumElemsPerByte - 1)" in example["notes"][-1]


def constant_of(shown):
    """The type and value of an input as the report shows it."""
    tokens = iter(re.findall(r"\w+|\S", shown))
    kind = read_type(tokens)
    leaves = (Undefined(token) if token.isalpha() else int(token) for token in tokens if token.isalnum())

    def value_of(kind):
        if isinstance(kind, Scalar):
            return next(leaves)
        return list(map(value_of, [Scalar(kind.bits)] * kind.length if isinstance(kind, Vector) else members(kind)))

    return kind, value_of(kind)


def predicted(llvm, kind, value):
    """Whether the test passes. An overrun that leaves the printed bytes right may or may not end in a crash."""
    value = with_lanes(kind, value)
    try:
        out = printer_of(llvm).emit(kind, value)
    except FatalError:
        return {False}
    return {prints_rightly(out, kind, value), *[False] * (len(out) > store_size(kind))}


@pytest.mark.parametrize(
    ("llvm", "program", "options"),
    [
        (19, "llc-19", ["-mtriple=nvptx64"]),
        (22, "llc-22", ["-mtriple=nvptx64"]),
        (23, "clang-23", ["-target", "nvptx64", "-Wno-override-module", "-S"]),
    ],
)
def test_the_lit_tests_pass_or_fail_as_the_model_predicts(results, saved, tool, llvm, program, options):
    compiler, filecheck = tool(program), tool("FileCheck-22", "FileCheck")
    passed = 0
    for name in OF_COMPILERS:
        test = saved / "packing" / f"{name}.ll"
        ptx = subprocess.run(
            [compiler, *options, test, "-o", "-"],
            capture_output=True,
            env={"LLVM_DISABLE_SYMBOLIZATION": "1", "LLVM_DISABLE_CRASH_REPORT": "1"},
            timeout=60,
        )
        checked = subprocess.run([filecheck, test], input=ptx.stdout, capture_output=True)
        passes = ptx.returncode == checked.returncode == 0
        assert passes in predicted(llvm, *constant_of(results[name]["counterexample"]["shown"])), name
        passed += passes
    assert passed == 5 if llvm == 23 else passed <= 1
