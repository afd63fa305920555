"""`python -m proofs.regions`."""

import json
import subprocess

import pytest

READ = "a lane is read from the wrong element"
WRITE = "an element has the wrong value"
ONE = "1 x i32 <0;1,0> at byte offset 0"
DEFECTS = {
    "D1-vstride-added-to-row-offsets": ("read 2 x i32 <1;1,0> at byte offsets [0, 0] from [0]", READ),
    "D2-row-offsets-indexed-by-lane": (
        "read 2 x i32 <0;2,0> at byte offsets [0] from [0]",
        "the folder crashes: it reads past the end of the offset vector",
    ),
    "D3-scalar-read-ignores-offset-vector": ("read 1 x i32 <0;1,0> at byte offsets [4] from [0, 1], as a scalar", READ),
    "D4-scalar-write-ignores-mask": (f"write the scalar 1 to {ONE} of [0], with mask 0", WRITE),
    "D5-splat-shortcut-spreads-poison": (f"write the scalar poison to {ONE} of [undef, undef], with mask 1", WRITE),
    "D6-unresolved-mask-bit-taken-as-set": (
        f"write [1] to {ONE} of [0], with mask [an expression that turns out 0]",
        WRITE,
    ),
    "D6-any-takes-unresolved-bit-as-set": (
        "any of [an expression that turns out 0]",
        "the call is folded to 1, but gives 0 when it is run",
    ),
    "D6-all-takes-unresolved-bit-as-clear": (
        "all of [an expression that turns out 1]",
        "the call is folded to 0, but gives 1 when it is run",
    ),
    "S1-row-advances-only-once": ("read 6 x i32 <0;2,1> at byte offset 0 from [0, 1]", READ),
    "S2-row-offsets-taken-as-lane-offsets": (
        "read 2 x i32 <0;2,1> at byte offsets [4]",
        "the region becomes 2 x i32 <0;1,0> at byte offset 4, which holds other elements",
    ),
    "S3-last-row-may-run-on": (
        "read 5 x i32 <0;1,0> at byte offsets [0, 0, 4, 4, 4]",
        "the region becomes 5 x i32 <1;2,0> at byte offset 0, which holds other elements",
    ),
}
TWINS = {  # the arguments, in order, and the check that fails
    "twin-rows-joined-whatever-the-stride": ([2, 1, 1, 0, 1], "a lane is moved"),
    "twin-contiguous-by-stride-alone": ([4, 0, 2, 1, 2], "a region with a gap is called contiguous"),
    "twin-offset-counted-in-elements": ([[0, 0], 1, 0, 1, 0, 4, 0], "the call is not folded"),
    "twin-rows-taken-from-normalised-shape": ([[0], 2, 0, 2, 0, [0], 0], "index 1 is outside a vector of 1 lanes"),
    "twin-write-ignores-offset": ([[0, 0], [1], 0, 1, 0, 1, [1], 0], "a lane is not stored in its element"),
    "twin-write-ignores-mask": (
        [[0], [1], 0, 1, 0, 0, [0], 0],
        "an element outside the region, or masked off, is changed",
    ),
}
PROVED = [
    "normalising-keeps-each-index",
    "is-contiguous-is-exact",
    "repaired-read-with-one-offset",
    "repaired-read-with-row-offsets",
    "repaired-write-is-read-back",
    "repaired-write-leaves-the-rest",
]


@pytest.fixture
def example(proved):
    return lambda name: proved("regions").results[name]["counterexample"]


def test_each_claim_has_its_verdict(proved):
    verdicts = proved("regions").verdicts
    assert proved("regions").status == 0
    assert [name for name in verdicts if verdicts[name] == "proved"] == PROVED
    assert [name for name in verdicts if verdicts[name] == "refuted"] == [*DEFECTS, *TWINS]


@pytest.mark.parametrize("name", DEFECTS)
def test_each_defect_has_its_smallest_input_and_failing_check(example, name):
    assert (example(name)["shown"], example(name)["message"]) == DEFECTS[name]
    assert example(name)["replayed"] and example(name)["minimal"]


@pytest.mark.parametrize("name", TWINS)
def test_each_twin_has_its_smallest_input_and_failing_check(example, name):
    inputs = [value["lanes"] if isinstance(value, dict) else value for value in example(name)["inputs"].values()]
    assert (inputs, example(name)["message"]) == TWINS[name]
    assert example(name)["replayed"]


def test_the_region_is_drawn_row_by_row(example):
    diagram = example("D1-vstride-added-to-row-offsets")["diagrams"][0]
    assert [diagram["columns"], *diagram["rows"]] == [
        ["element", "0", "none"],
        ["holds", "0", "undef"],
        ["row 0 wanted", "lane 0", ""],
        ["row 0 got", "lane 0", ""],
        ["row 1 wanted", "lane 1", ""],
        ["row 1 got", "", "lane 1"],
    ]
    assert diagram["wrong"] == [[4, 2]]


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("D1", "ret <2 x i32> zeroinitializer", "ret <2 x i32> <i32 0, i32 undef>"),
        ("D2", "ret <2 x i32> zeroinitializer", ""),
        ("D3", "ret i32 1", "ret i32 0"),
        ("D4", "ret <1 x i32> zeroinitializer", "ret <1 x i32> <i32 1>"),
        ("D5", "ret <2 x i32> <i32 poison, i32 undef>", "ret <2 x i32> poison"),
        ("D6-unresolved", "%result = call <1 x i32> @llvm.genx.wrregioni(", "ret <1 x i32> <i32 1>"),
        ("D6-any", "%result = call i1 @llvm.genx.any.v1i1(", "ret i1 true"),
        ("D6-all", "%result = call i1 @llvm.genx.all.v1i1(", "ret i1 false"),
        ("S1", "ret <6 x i32> <i32 0, i32 1, i32 0, i32 1, i32 0, i32 1>", "ret <6 x i32> undef"),
        ("S2", "ret <2 x i32> <i32 11, i32 12>", "ret <2 x i32> <i32 11, i32 11>"),
    ],
)
def test_a_lit_test_is_valid_ir_and_accepts_only_the_right_result(proved, saved, tool, name, right, wrong):
    def status(*command, text=""):
        return subprocess.run(command, input=text, capture_output=True, text=True).returncode

    proved("regions")
    test = next(saved.glob(f"regions/{name}-*.ll"))
    assert status(tool("opt-22"), "-disable-output", test) == 0
    assert [status(tool("FileCheck-22"), test, text=f"@folded() {{\n  {line}\n") for line in (right, wrong)] == [0, 1]


def test_replaying_an_out_of_range_call_is_neither_a_defect_nor_a_pass(laneproof, proved, saved, tmp_path):
    proved("regions")
    stored = json.loads(next(saved.glob("regions/D1-*.json")).read_text())
    stored["counterexample"]["inputs"]["offsets"]["lanes"] = [0, 400]
    (tmp_path / "edited.json").write_text(json.dumps(stored))
    done = laneproof("replay", tmp_path / "edited.json")
    assert done.status == 3 and "vacuous" in done.stdout and "outside the domain" in done.stdout


def test_a_users_claim_about_an_undefined_call_is_vacuous(laneproof, tmp_path):
    (tmp_path / "calls.py").write_text(
        """\
from laneproof import U8, Lanes, claim
from models.regions import released, spec

def check(region):
    source = Lanes([U8(10), U8(11), U8(12), U8(13)])
    assert spec.read(source, region) == released.fold_read(source, region, False)

@claim
def defined(): check(spec.Region(2, 0, 2, 1, 8, 4))
@claim
def out_of_range(): check(spec.Region(2, 0, 2, 1, 12, 4))
@claim
def ill_formed(): check(spec.Region(3, 0, 2, 1, 0, 4))
@claim
def misaligned(): check(spec.Region(2, 0, 2, 1, 6, 4))
"""
    )
    verdicts = laneproof("prove", tmp_path / "calls.py", "--format", "json").verdicts
    assert verdicts == {"defined": "proved"} | dict.fromkeys(["out_of_range", "ill_formed", "misaligned"], "vacuous")
