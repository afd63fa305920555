import pytest

from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Module
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx.declarations import spell_address
from laneproof.targets.nvptx.expansions import expansion
from laneproof.targets.nvptx.syntax import read_body

CONSTANT = "ptr addrspace(4) @k"
GENERIC = f"ptr addrspacecast ({CONSTANT} to ptr)"
REINTERPRETED = f"ptr inttoptr (i64 ptrtoint ({CONSTANT} to i64) to ptr)"


@pytest.mark.parametrize(
    ("initializer", "spelled"),
    [
        (GENERIC, "generic(k)"),
        (REINTERPRETED, "k"),
        (f"ptr addrspace(4) inttoptr (i64 ptrtoint ({GENERIC} to i64) to ptr addrspace(4))", "generic(k)"),
        (f"ptr addrspace(4) addrspacecast ({GENERIC} to ptr addrspace(4))", "k"),
        (f"ptr addrspace(1) addrspacecast ({GENERIC} to ptr addrspace(1))", None),
        (f"ptr addrspace(4) addrspacecast ({REINTERPRETED} to ptr addrspace(4))", None),
    ],
)
def test_only_a_cast_converts_an_address_in_an_initializer(initializer, spelled):
    module = Module(f"@k = addrspace(4) global i32 0\n@g = global {initializer}\n")
    assert spell_address(module.globals["g"].definition.initializer, module, {"k": "k"}, DataLayout("")) == spelled


def reflect_ftz(flag):
    module = Module(
        '@s = constant [11 x i8] c"__CUDA_FTZ\\00"\n'
        "define i32 @f() {\n %r = call i32 @__nvvm_reflect(ptr @s)\n ret i32 %r\n}\n"
        f'!llvm.module.flags = !{{!0}}\n!0 = !{{i32 4, !"nvvm-reflect-ftz", {flag}}}\n'
    )
    return expansion(next(module.functions["f"].instructions()), module, {}).operands[0].bits


def test_reflect_never_takes_a_flag_of_another_type_for_zero():
    assert reflect_ftz("i32 1") == reflect_ftz("i64 1") == 1
    with pytest.raises(Unsupported, match="nvvm-reflect-ftz"):
        reflect_ftz("i1 true")


@pytest.mark.parametrize(
    "body", ["bra L; { L: ret; }", "T: .branchtargets L; brx.idx 0, T; { L: }", "brx.idx 0, T; T: .branchtargets L; L:"]
)
def test_a_label_that_ptxas_cannot_see_is_refused(body):
    with pytest.raises(Unsupported, match=r"outside its scope|before it is defined"):
        read_body(f"{{ {body} }}", 1, [])


def test_an_inner_scope_sees_outer_labels():
    assert read_body("{ { bra L; M: bra M; } L: ret; }", 1, []).labels == {"M": 1, "L": 2}
