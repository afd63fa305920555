"""The suites find the known defects, call nothing else by their names, and cut failures down."""

from collections import Counter
from dataclasses import replace
from itertools import islice

import pytest

from benchmarks import differential_ir
from laneproof.commands.audit.baseline import Baseline
from laneproof.commands.audit.compilers import Llc
from laneproof.commands.audit.suites import Selection, SuiteRun
from laneproof.support.settings import Settings
from proofs.moves.generator import program
from proofs.moves.programs import Program, Shape, Step, Value
from proofs.moves.suites import floats, intrinsics, moves, sample
from proofs.packing.suites import suite as globals_suite
from proofs.params.suites import suite as params_suite


def run(suite, compiler, baseline=None, selection=None):
    return SuiteRun(suite, Llc(compiler), Settings(), baseline or Baseline()).report(selection or Selection())


def only(suite, names):
    return replace(suite, samples=lambda seed: [each for each in suite.samples(seed) if each.name in names])


def causes(report):
    return {each["name"]: each.get("cause", each["verdict"]).partition("-")[0] for each in report.fields["samples"]}


def test_globals_shows_each_defect_of_llvm_23(tool):
    wanted = {
        "{<2 x i4>, i8}": "P1", "<3 x i6>": "P2", "<3 x i3>": "P3", "<2 x i12>": "P4", "<2 x i24>, half zero": "P5",
        "[2 x i24]": "P6", "<4 x i4>, half undef": "P7", "<4 x i4>": "proved", "{<3 x i8>, i8}": "proved",
    }  # fmt: skip
    report = run(only(globals_suite, wanted), tool("clang-23"))
    assert causes(report) == wanted
    assert report.exit_status == 0


@pytest.mark.parametrize(
    ("compiler", "wanted"),
    [
        ("llc-19", {"<6 x half>": "L1", "<2 x i8>": "L2", "<8 x i1>": "L4", "<3 x i4>": "L5", "<2 x i4>": "L6"}),
        ("llc-22", {"<6 x half>": "proved", "<2 x i8>": "proved", "<2 x i4>": "L7", "<5 x i24>": "L8"}),
    ],
)
def test_params_shows_the_defects_of_a_release(tool, compiler, wanted):
    sides = ["callee's argument", *["callee's result", "caller's argument", "caller's result"] * (compiler == "llc-22")]
    wanted = {f"{type_} as the {side}": cause for type_, cause in wanted.items() for side in sides}
    assert causes(run(only(params_suite, wanted), tool(compiler))) == wanted


def padded_defect():
    """LLVM 22 gets the shift and the extension wrong."""
    half, word = Shape(0, "i16"), Shape(0, "i32")
    steps = (
        Step("%v0", "shufflevector <2 x i16> %a, <2 x i16> poison, <2 x i32> <i32 1, i32 0>", Shape(2, "i16")),
        Step("%v1", "extractelement <2 x i16> %v0, i32 1", half),
        Step("%v2", "shl nsw i16 %v1, 15", half),
        Step("%v3", "sext i16 %v2 to i32", word),
        Step("%v4", "call i32 @llvm.bswap.i32(i32 %v3)", word),
    )
    return replace(
        moves, samples=lambda seed: [sample("padded", Program(("<2 x i16> %a",), steps, Value(word, "%v4")))]
    )


def test_a_failure_is_cut_down_and_is_new_unless_it_is_known_or_in_the_baseline(tool):
    llc = tool("llc-22")
    undiagnosed = replace(padded_defect(), diagnose=lambda symptom: None)
    [new] = (report := run(undiagnosed, llc)).results
    assert (new.name, new.kind, report.exit_status) == ("new: wrong value sext shl", "new", 1)
    assert new.notes[2:-2] == ["  %v2 = shl nsw i16 %v1, 15", "  %v3 = sext i16 %v2 to i32"]
    assert run(undiagnosed, llc, Baseline.of(report)).exit_status == 0
    [known] = (regressed := run(padded_defect(), llc, Baseline.of(run(padded_defect(), tool("llc-19"))))).results
    assert (known.kind, regressed.exit_status) == ("known defect", 1)


def test_shards_share_out_the_samples(laneproof, tool):
    options = ["--seed", 3, "--count", 10, "--shard", "2/4", "--budget", 10_000, "--format", "json"]
    samples = laneproof("audit", "moves", "--llc", tool("llc-22"), *options).json["samples"]
    assert [each["name"] for each in samples] == [f"seed 3 number {n}" for n in (2, 6, 10)]


def test_a_seed_always_gives_the_same_function_and_cutting_it_down_ends():
    assert str(program("seed 0 number 1")).splitlines()[1] == "  %v0 = ashr exact i8 %a0, 3"
    for each in islice(moves.samples(5), 40):
        for _ in range(60):
            if not (smaller := list(each.smaller())):
                break
            each = smaller[-1]
        assert not smaller


def test_semantics_and_verdicts_agree_with_native_runs(tool):
    found = list(differential_ir.outcomes(range(24), llc=tool("llc-22"), lli=tool("lli-22")))
    assert not [seed for seed, outcome, _ in found if outcome == "WRONG"]
    tally = Counter(verdict for _, outcome, verdict in found if outcome == "right")
    assert tally["proved"] >= 3 and tally["refuted"] >= 8


def test_floats_compiles_each_sample_for_its_cpu_and_names_its_defects(laneproof, tool):
    options = ["--count", 3, "--shard", "3/3", "--jobs", 1, "--format", "json"]
    report = laneproof("audit", "floats", "--llc", tool("llc-22"), *options).json
    assert report["results"][0]["domain"].endswith("for sm_100")
    one, bit = Shape(0, "float"), Shape(0, "i1")
    steps = (Step("%v0", "fneg float %a", one), Step("%v1", "fptoui float %v0 to i1", bit))
    padded = replace(floats, samples=lambda seed: [sample("bit", Program(("float %a",), steps, Value(bit, "%v1")))])
    assert causes(run(padded, tool("llc-22"))) == {"bit": "F2"}


def test_intrinsics_proves_a_dot_product_and_names_the_defect_of_an_atomic(tool):
    dot = next(iter(intrinsics.samples(0)))
    update = "define i32 @f(ptr %p) {\n  %r = atomicrmw or ptr %p, i32 1 seq_cst\n  ret i32 %r\n}\n"
    both = replace(intrinsics, samples=lambda seed: [dot, replace(dot, name="update", ir=update)])
    assert causes(run(both, tool("llc-22"))) == {dot.name: "proved", "update": "atomic"}
