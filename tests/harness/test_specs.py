"""`check --spec`."""

import re
from pathlib import Path

import pytest

from proofs.packing.specs import packing

FOLDER = (Path(__file__).parent / "folder.cpp").read_text()


def planted(text, right, wrong):
    assert text.count(right) == 1
    return text.replace(right, wrong)


def test_the_byte_index_slip_is_blamed_on_the_line_that_writes_the_byte(check, run, example):
    answer = check(example("packer.cpp"), "--spec", "packing", "-k", "lone", "-DBYTE_INDEX", "--save", "s", replay=True)
    found = answer.example
    assert (found["shown"], found["location"]["line"], found["replayed"]) == ("<3 x i4> <0, 0, 1>", 32, True)
    assert "ConstantVector" in answer.result["assumptions"][0]
    Path("code.cpp").write_text(planted(example("packer.cpp"), "First = Byte;", "First = Byte * PerByte;"))
    assert run("replay", "s", replay=True).verdict == "bounded"


def test_a_lone_vector_is_decided_for_every_lane_count(check, example, monkeypatch):
    code = re.sub(r"#ifdef BYTE_INDEX.*?#else\n|#endif\n", "", example("packer.cpp"), flags=re.S)
    family, completion = packing.families["bufferAggregateConstVec"][-1], packing.completions["lone-vectors"]
    monkeypatch.setitem(packing.completions, family.name, completion)  # after the cheapest family, to save time
    assert check(code, "--spec", "packing", "-k", family.name).verdict == "proved"
    wrapped = planted(code, "First = Byte * PerByte", "First = Byte % 32 * PerByte")
    assert check(wrapped, "--spec", "packing", "-k", family.name).example["inputs"]["lanes"]["length"] == 65


def test_each_family_has_its_own_verdict(check, example):
    assert check(example("packer.cpp"), "--spec", "packing", "-k", "whole").verdict == "bounded"
    known = check(example("packer.cpp"), "--spec", "packing", "-k", "other", "--expect-known")
    assert (known.example["shown"], known.status) == ("<1 x i3> <1>", 0)


@pytest.mark.parametrize(
    ("right", "wrong", "family", "shown"),
    [
        ("<< Slot * Width", "<< (PerByte - 1 - Slot) * Width", "lone", "<1 x i4> <1>"),
        ("divideCeil(Lanes, PerByte)", "Lanes / PerByte + 1", "lone", "<2 x i4> <0, 1>"),
        (" && First + Slot < Lanes", "", "lone", "<1 x i4> <1>"),
        ("dyn_cast<ConstantInt>", "cast<ConstantInt>", "undef-lanes", "<2 x i4> <0, undef>"),
    ],
)
def test_faults_planted_in_a_packer(check, example, right, wrong, family, shown):
    code = planted(example("packer.cpp"), right, wrong)
    assert check(code, "--spec", "packing", "-k", family).example["shown"] == shown


def test_equal_constants_are_one_pointer(check, example):
    test = "if (Lanes == 2 && Vector->getOperand(0) == Vector->getOperand(1)) return;\n  const unsigned PerByte"
    code = planted(example("packer.cpp"), "const unsigned PerByte", test)
    assert check(code, "--spec", "packing", "-k", "lone").example["shown"] == "<2 x i4> <1, 1>"


def test_the_packer_may_have_another_name_and_a_class_of_its_own(check, example):
    code = example("packer.cpp").replace("NVPTXAsmPrinter::bufferAggregateConstVec", "pack")
    code = planted(code, "void pack", "namespace mine { struct Printer : Gone {\nvoid pack") + "}; }"
    assert "name yours with --function" in check(code, "--spec", "packing").error
    assert check(code, "--spec", "packing", "--function", "pack", "-k", "whole").verdict == "bounded"


def test_the_files_own_method_runs_in_place_of_its_stand_in(check, example):
    own = "void NVPTXAsmPrinter::bufferLEByte(const Constant *C, int, AggBuffer *To) { To->addZeros(@); }\n"
    code = planted(example("packer.cpp"), "void NVPTXAsmPrinter::bufferAgg", own + "void NVPTXAsmPrinter::bufferAgg")
    assert check(code.replace("@", "1"), "--spec", "packing", "-k", "whole").verdict == "refuted"
    limits = check(code.replace("@", "gone()"), "--spec", "packing", "-k", "whole").result["narrowings"]
    assert any("own bufferLEByte" in limit["text"] for limit in limits)


def test_a_right_folder_passes(check):
    assert check(FOLDER, "--spec", "regions", "-k", "scalar-gathers").verdict == "bounded"


@pytest.mark.parametrize(
    ("right", "wrong", "family", "shown"),
    [
        (
            "(PerRow ? 0 : Row * R.VStride)",
            "Row * R.VStride",
            "a-vstride",
            "read 2 x i32 <1;1,0> at byte offsets [0, 0]",
        ),
        ("if (!laneOf(Args[PredicateOperandNum], Lane)->isNullValue())", "", "masked-off", "with mask 0"),
    ],
)
def test_faults_planted_in_a_folder(check, right, wrong, family, shown):
    assert shown in check(planted(FOLDER, right, wrong), "--spec", "regions", "-k", family).example["shown"]


def test_a_project_may_have_its_own_specification(check):
    Path("halves.cpp").write_text('extern "C" bool run() { return laneproof_emit(0, half(laneproof_lane(0))), true; }')
    Path("halves.py").write_text(
        "from pathlib import Path\nfrom laneproof import U8, claim\nfrom laneproof.extend import Spec\n"
        "spec = Spec('halves', Path(__file__).with_suffix('.cpp'))\n"
        "@spec.checks('half')\n@claim\ndef rounds_up(n: U8):\n    assert Spec.run('run', U8, n)[0] == n - n // 2\n"
    )
    assert check("int half(uint8_t n) { return (n + 1) / 2; }", "--spec", "halves.py").verdict == "proved"
    counting = check("int half(uint8_t n) { static int calls; return (n + 1) / 2 + calls++; }", "--spec", "halves.py")
    assert (counting.verdict, counting.result["narrowings"][0]["kind"]) == ("bounded", "state")
    found = check("int half(uint8_t n) { return ++n / 2; }", "--spec", "halves.py", replay=True).example
    assert (found["inputs"], found["replayed"]) == ({"n": 255}, True)
