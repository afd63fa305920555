"""LLVM's value types as inputs, with its own headers and with our stand-ins."""

import subprocess
from pathlib import Path

import pytest

HEADERS = "".join(
    f'#include "llvm/{name}.h"\n' for name in ("CodeGen/ValueTypes", "IR/DerivedTypes", "Support/KnownBits")
)
CODE = f"""{HEADERS}#include <optional>
using namespace llvm;
std::optional<unsigned> registers(Type *Ty) {{
  if (Ty == Type::getInt32Ty(Ty->getContext())) return 1;
  auto *Vector = dyn_cast<FixedVectorType>(Ty);
  if (!Vector || !Vector->getElementType()->isIntegerTy(32)) return std::nullopt;
  return Vector->getNumElements();
}}
unsigned orZero(const Type *Ty) {{ return Ty ? 1 : 8 / (Ty != nullptr); }}
unsigned pairs(EVT VT) {{ return VT.isFixedLengthVector() ? 8 / (VT.getVectorNumElements() / 2) : 0; }}
MVT lane(MVT VT) {{ return VT.getScalarType(); }}
uint64_t topByte(const APInt &Word) {{ return Word.extractBitsAsZExtValue(8, Word.getBitWidth() - 8); }}
APInt next(APInt Word) {{ return Word + 1; }}
int apart(Type *A, Type *B) {{ return 1 / (&A->getContext() != &B->getContext()); }}
unsigned lanesOf(Type *Ty) {{ return static_cast<FixedVectorType *>(Ty)->getNumElements() / 2; }}
int ordered(Type *A, Type *B) {{ return 1 / (A < B || B < A); }}
bool isTight(const KnownBits &Known) {{ return Known.getMinValue().ule(Known.getMaxValue()); }}
"""


@pytest.fixture
def real(tool):
    return "-I" + subprocess.check_output([tool("llvm-config-22"), "--includedir"], text=True).strip()


@pytest.fixture(params=["real", "stand-ins"])
def ask(request, check):
    flags = [request.getfixturevalue("real")] if request.param == "real" else []
    return lambda name, *more, **options: check(CODE, *flags, "--function", name, *more, **options)


def test_a_type_is_any_integer_float_or_vector(ask):
    answer = ask("registers", "--ensure", "!result || *result != 1 || Ty->isIntegerTy(32)", replay=True)
    assert (answer.example["inputs"], answer.example["replayed"]) == ({"Ty": "<1 x i32>"}, True)


def test_types_share_a_context(check, real):
    assert check(CODE, real, "--function", "apart").verdict == "refuted"


def test_llvms_own_type_needs_no_stand_in(check, real):
    result = check(CODE, real, "--function", "registers").result
    assert result["verdict"] == "proved"
    assert not any("stand-ins" in each for each in result["assumptions"])


def test_a_scalar_has_no_lanes(ask):
    assert ask("lanesOf").example["inputs"] == {"Ty": "i1"}


def test_equal_types_have_no_order(check):
    assert check(CODE, "--function", "ordered").verdict == "unknown"


def test_an_apint_may_be_a_mask_of_known_bits(check):
    code = """int f(llvm::KnownBits &K, const llvm::APInt &D) {
      llvm::APInt Was = D; K.resetAll(); return 1 / (Was == D); }"""
    assert check(code, "--function", "f", "--var", "K:KnownBits(8)", "--var", "D:APInt(8)").verdict == "bounded"


def test_a_value_type_has_its_name(ask):
    assert ask("pairs").example["inputs"] == {"VT": "v1i1"}


def test_known_bits_with_a_conflict_are_tried_last(ask):
    result = ask("isTight", "--var", "Known:KnownBits(70)", "--ensure", "result").result
    assert (result["verdict"], result["outside"]["inputs"]) == ("bounded", {"Known": {"Zero": 1, "One": 2**70 - 1}})


def test_a_type_that_the_code_tests_may_be_null(check):
    assert check(CODE, "--function", "orZero").example["inputs"] == {"Ty": None}


def test_a_test_for_a_kind_of_type_that_no_input_is_bounds_a_pass(check):
    code = CODE + "int share(Type *Ty) { return 8 / !Ty->isPointerTy(); }"
    assert check(code, "--function", "share").verdict == "bounded"


def test_an_apint_has_the_given_width_or_a_usual_one(check):
    assert check(CODE, "--function", "topByte").verdict == "bounded"
    assert check(CODE, "--function", "topByte", "--var", "Word:u32").verdict == "proved"
    example = check(CODE, "--function", "next", "--ensure", "result.ugt(Word)", replay=True).example
    assert (example["inputs"], example["replayed"]) == ({"Word": "i8 255"}, True)
    assert "from 1 to 512" in check(CODE, "--function", "next", "--var", "Word:APInt(0)").error


def test_a_table_has_types_as_columns(run):
    Path("code.cpp").write_text(CODE)
    assume = "VT.is32BitVector() && VT.isInteger()"
    rows = run("table", "code.cpp", "--function", "lane", "--assume", assume, form="csv", replay=True).stdout
    assert rows.split() == ["VT,result", "v32i1,i1", "v4i8,i8", "v2i16,i16", "v1i32,i32"]


def test_a_forward_declaration_and_a_far_namesake_hide_no_stand_in(check):
    Path("own.h").write_text("namespace llvm { class APInt; namespace Messages { enum Type { Trap }; } }\n")
    code = (
        f"""#include "own.h"\n{CODE}bool fits(const APInt &Word, Type *Ty) {{ return Word == 1 && Ty->isHalfTy(); }}"""
    )
    answer = check(code, "--function", "fits", "--var", "Word:u8", "--ensure", "!result")
    assert answer.example["inputs"] == {"Word": 1, "Ty": "half"}


def test_stand_ins_keep_what_is_moved_from_and_what_may_be_absent(check):
    code = """unsigned moved(llvm::APInt A) { llvm::APInt B = std::move(A); return B.getBitWidth() / A.getBitWidth(); }
    unsigned absent(llvm::MaybeAlign A) { return 8 / (A.valueOrOne() == 1 ? A.has_value() : 1); }"""
    assert check(code, "--function", "moved", "--var", "A:APInt(8)").verdict == "refuted"
    assert check(code, "--function", "absent").example["inputs"] == {"A": None}


def test_a_parameters_width_is_not_that_of_a_field_with_its_name(check):
    code = "struct Op { llvm::APInt Mask; };\nbool f(const llvm::APInt &Mask, const Op &O) { return Mask == O.Mask; }"
    assert check(code, "--function", "f", "--var", "Mask:APInt(32)").verdict == "bounded"


def test_a_table_that_llvms_headers_leave_undecided_takes_the_stand_ins(run, real):
    code = """#include "llvm/IR/DataLayout.h"
    #include "llvm/IR/DerivedTypes.h"
    uint64_t bytes(const llvm::DataLayout &DL, llvm::IntegerType *Ty) { return DL.getABITypeAlign(Ty).value(); }"""
    Path("code.cpp").write_text(code)
    rows = run("table", "code.cpp", real, "--function", "bytes", "--assume", "Ty->getBitWidth() / 2 == 4", form="csv")
    assert rows.stdout.split() == ["Ty,result", "i8,1", "i9,2"]
