"""`python -m proofs.params` and `laneproof table params`."""

import csv
import subprocess

import pytest

from models.params.registers import Revision, Target
from models.params.types import Element, Vector
from proofs.params import lit

COUNT = "S1: the pieces and the registers differ in number"
PLACEMENT = "S3: a lane is not where memory has it"
BOUNDS = "S4: a piece reaches outside its vector"
OVERLAP = "S5: two fields share a byte"
REFUTED = {
    "twin-without-power-of-two-test": ("<6 x half>", COUNT),
    "twin-pieces-repaired-but-not-registers": ("<2 x i1>", COUNT),
    "twin-fields-given-their-registers-width": ("<{<1 x i8>, [2 x <{<1 x half>, <1 x i8>}>], <1 x half>}>", OVERLAP),
    "L1-even-count-packed-in-pairs": ("<6 x half> on LLVM 19", COUNT),
    "L2-byte-pair-given-16-bit-lanes": ("<2 x i8> on LLVM 20", PLACEMENT),
    "L4-bit-lanes-a-byte-apart": ("<2 x i1> on LLVM 22", PLACEMENT),
    "L4-bit-lanes-overlap-next-field": ("{<2 x i1>, <1 x i8>} on LLVM 22", OVERLAP),
    "L6-promoted-vector-split-into-lanes": ("<2 x i4> on LLVM 21", COUNT),
    "L7-narrow-lanes-take-register-width": ("<1 x i4> on LLVM 22", BOUNDS),
    "L8-odd-lanes-take-register-width": ("<2 x i24> on LLVM 22", PLACEMENT),
    "L8-odd-lanes-overrun-array": ("<5 x i24> on LLVM 22", BOUNDS),
}


def test_each_claim_has_its_verdict(proved):
    assert proved("params").status == 0
    assert proved("params").verdicts == dict.fromkeys(REFUTED, "refuted") | {
        "review-revision-byte-lanes": "proved",
        "releases-since-21-byte-lanes": "proved",
        "repaired-split-any-lanes": "proved",
        "review-revision-fields-are-disjoint": "bounded",
        "repaired-fields-are-disjoint": "bounded",
        "params": "proved",
    }


@pytest.mark.parametrize("name", REFUTED)
def test_each_refutation_has_its_smallest_input_and_failing_check(proved, name):
    example = proved("params").results[name]["counterexample"]
    assert (example["shown"], example["message"]) == REFUTED[name]
    assert example["replayed"] and example["minimal"]


def test_the_report_sends_s6_and_s7_to_the_audit(laneproof):
    report = " ".join(laneproof("prove", "params", "-k", "L6").stdout.split())
    assert "(S6)" in report and "(S7): those need the compiler audit, `laneproof audit params`" in report


def test_the_table_gives_pieces_registers_and_offsets(laneproof):
    done = laneproof("table", "params", "--format", "csv")
    rows = {
        (row["type"], row["revision"], row["packed_f32"]): (
            row["pieces"],
            row["registers"],
            row["offsets"],
            row["breaks"],
        )
        for row in csv.DictReader(done.stdout.splitlines())
    }
    assert done.status == 0
    assert rows["<6 x half>", "llvm19", "false"] == ("3 x v2f16", "6 x f16", "0 4 8", "S1 S2")
    assert rows["<2 x i8>", "review", "false"] == ("1 x v2i8", "1 x v2i16", "0", "")
    assert rows["<4 x float>", "llvm22", "true"] == ("2 x v2f32", "2 x v2f32", "0 8", "")
    assert rows["<2 x i4>", "llvm23", "false"] == ("1 x v2i16", "1 x v2i16", "0", "S3 S4")


def passes(test, llc, filecheck):
    """Runs a lit test's two RUN lines."""
    command = [llc, "-mtriple=nvptx64", "-mcpu=sm_80", "-mattr=+ptx70"]
    ptx = subprocess.run(command, input=test.read_text(), capture_output=True, text=True)
    statuses = [
        subprocess.run([filecheck, test, f"--check-prefix={prefix}"], input=ptx.stdout, capture_output=True, text=True)
        for prefix in ("CHECK", "BOUNDS")
    ]
    assert ptx.returncode or {done.returncode for done in statuses} <= {0, 1}, "FileCheck cannot read the test"
    return not any(done.returncode for done in [ptx, *statuses])


@pytest.mark.parametrize("name", [name for name in REFUTED if name.startswith("L")])
def test_a_defects_lit_test_fails_on_its_release(proved, saved, tool, name):
    release = proved("params").results[name]["counterexample"]["shown"][-2:]
    assert not passes(next(saved.rglob(f"{name}.ll")), tool(f"llc-{release}"), tool("FileCheck-22"))


@pytest.mark.parametrize(
    ("count", "element", "release"), [(6, "half", 22), (2, "i8", 22), (3, "i8", 22), (2, "i24", 21)]
)
def test_such_a_lit_test_passes_where_the_type_is_lowered_rightly(tmp_path, tool, count, element, release):
    test = tmp_path / "right.ll"
    test.write_text(lit.test("right", Vector(count, Element[element]), Target(Revision(release), packed_f32=False)))
    assert passes(test, tool(f"llc-{release}"), tool("FileCheck-22"))
