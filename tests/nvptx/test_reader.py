"""The PTX reader on what compilers print, and at its limits."""

import pytest

from laneproof.execute.refine.flow import MAX_STEPS
from laneproof.ir.module import Module
from laneproof.support.errors import Unsupported
from laneproof.targets.llc_flags import LlcFlags
from laneproof.targets.nvptx.abi import AgainstPtx
from laneproof.targets.nvptx.backend import nvptx_layout
from laneproof.targets.nvptx.machine import MAX_VALUES
from laneproof.targets.nvptx.reader import PtxFile
from laneproof.targets.nvptx.syntax import DEEPEST_SCOPE, AddressOperand, Immediate, Register

HEADER = ".version 7.0\n.target sm_80\n.address_size 64\n"
PTX = (
    HEADER
    + """
.visible .global .align 4 .b8 g[4] = {1, 0x2U, -1}; // a comment with a { in it
.extern .func (.param .b32 r) callee(.param .b32 x);
.visible .func (.param .align 8 .b8 out[8]) f(.param .b64 p, .param\t.align 4 .b8 a[4])
{
    .local .align 8 .b8 depot[8];
    .reg .pred %p<2>; .reg .b16 %rs<3>; .reg .b32 %r<4>; .reg .b64 %rd<3>;
    ld.param.b32 %r1, [a+0];
    { .reg .b16 tmp; mov.b32 {tmp, %rs1}, %r1; }
    { .reg .b32 tmp; prmt.b32 tmp, %r1, 0, 0x3340U; shf.l.wrap.b32 %r2, tmp, %r1, 010; }
    ld.param.b64 %rd1, [p]; cvta.to.global.u64 %rd2, %rd1;
    setp.lt.s16 %p1, %rs1, -1;
    @!%p1 bra $L__BB0_2;
    st.global.v2.b16 [%rd2+-4], {%rs1, 7};
    st.local.b32 [depot+4], %r2;
$L__BB0_2:
    .loc 1 2 3
    { .param .b32 x; .param .b32 r; st.param.b32 [x], %r2; call.uni (r), callee, (x); }
    st.param.v2.b32 [out], {%r2, %r3};
    ret;
}
"""
)


def run(text):
    assembly = PtxFile(text)
    assembly.variable("g")
    function = Module("define void @f() {\n ret void\n}").functions["f"]
    return AgainstPtx(function, assembly, {}, nvptx_layout(), LlcFlags("nvptx64")).machine


def test_declarations_scopes_and_operands_are_read():
    assembly = PtxFile(PTX)
    assert [entry.value for entry in assembly.variable("g").values] == [1, 2, -1]
    function = assembly.function("f")
    assert [(each.name, each.size, each.align) for each in function.parameters] == [("p", 8, 8), ("a", 4, 4)]
    by_opcode = {each.opcode: each for each in function.body.instructions}
    assert (by_opcode["mov.b32"].operands[0][0].bits, by_opcode["prmt.b32"].operands[0].bits) == (16, 32)
    assert by_opcode["shf.l.wrap.b32"].operands[3] == Immediate(8)
    place, parts = by_opcode["st.global.v2.b16"].operands
    assert isinstance(place, AddressOperand) and place.offset == -4 and isinstance(parts[0], Register)
    assert assembly.lines[by_opcode["bra"].line - 1].split() == ["@!%p1", "bra", "$L__BB0_2;"]


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        ("{" * (DEEPEST_SCOPE + 1) + "}" * (DEEPEST_SCOPE + 1), "nest deeper than the limit"),
        (".local .b8 depot[4000000000];", "larger than the limit"),
        (".reg .b32 r;" + "mov.b32 r, 0;" * (MAX_VALUES + 1), "more than the limit"),
        ("".join(f"L{n}: bra L{n + 1};" for n in range(MAX_STEPS)) + f"L{MAX_STEPS}:", "basic blocks"),
    ],
    ids=["scopes", "variable", "values", "blocks"],
)
def test_a_limit_is_named(body, limit):
    with pytest.raises(Unsupported, match=limit):
        run(f"{HEADER}.global .b8 g; .func f() {{ {body} }}")
