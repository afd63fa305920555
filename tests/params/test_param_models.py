"""The model, run concretely against what llc did."""

import subprocess
from pathlib import Path

import pytest

from benchmarks.params_recording import compare, load
from models.params import repaired, spec
from models.params.pieces import pieces
from models.params.registers import Revision, Target
from models.params.types import Array, Element, Struct, Vector
from proofs.params.notation import ir_type, run_text

ROWS = load(Path(__file__).parent / "recorded.jsonl")


def test_the_model_agrees_with_each_recorded_run_but_for_the_callers_fault_in_21():
    differing = {(row["type"], llc[:2], what) for row in ROWS for llc, what, agrees in compare(row) if not agrees}
    assert differing == {("<2 x i8>", "21", "works where S1 to S5 hold")}


@pytest.mark.parametrize(
    ("count", "element", "packed_f32", "by_revision"),
    [
        (2, "i8", False, ["2 x i8", "1 x v2i16", "1 x v2i8", "1 x v2i8", "1 x v2i8", "1 x v2i8"]),
        (3, "i8", False, ["1 x v4i8"] * 6),
        (12, "i8", False, ["3 x v4i8"] + ["12 x i8"] * 5),
        (6, "half", False, ["3 x v2f16"] + ["6 x f16"] * 5),
        (4, "float", False, ["4 x f32", "4 x f32", "2 x v2f32", "2 x v2f32", "4 x f32", "4 x f32"]),
        (4, "float", True, ["4 x f32"] * 2 + ["2 x v2f32"] * 4),
        (4, "i32", True, ["4 x i32"] * 4 + ["2 x v2i32"] * 2),
        (4, "i4", False, ["4 x i4"] * 4 + ["1 x v4i8"] * 2),
    ],
)
def test_each_revisions_pieces(count, element, packed_f32, by_revision):
    vector = Vector(count, Element[element])
    assert [run_text(pieces(vector, Target(revision, packed_f32))) for revision in Revision] == by_revision


def test_the_repair_ends_a_run_short_rather_than_overrun():
    assert run_text(repaired.pieces(Vector(5, Element.i12), Target(Revision.llvm23, False))) == "2 x v2i12 + 1 x i12"


@pytest.mark.parametrize("packed", [False, True])
def test_aggregates_have_the_size_that_llc_gives_them(tool, packed):
    three, byte = Vector(3, Element.i8), Vector(1, Element.i8)
    type_ = Struct((byte, Array(2, Struct((three, byte), packed)), Vector(3, Element.half), byte), packed)
    module = f"define void @f({ir_type(type_)} %value) {{ ret void }}"
    done = subprocess.run([tool("llc-22"), "-mtriple=nvptx64"], input=module, capture_output=True, text=True)
    assert f"f_param_0[{spec.allocation(type_)}]" in done.stdout
    offsets = [0, 1, 5, 6, 10, 11, 19] if packed else [0, 4, 8, 12, 16, 24, 32]
    assert [field.offset for field in spec.flatten(type_)] == offsets
