"""Refinement between two IR functions, in each direction, as LangRef has it."""

import pytest

HEAD = "define <2 x i8> @f(<2 x i8> %a, <2 x i8> %b, <2 x i1> %c, ptr %p) {\n"
V = "<2 x i8>"


def function(body):
    return HEAD + "\n".join(body.replace("V", V).split("; ")) + f"\nret {V} %r\n}}\n"


def call(name, *operands):
    return f"%r = call V @llvm.{name}.v2i8({', '.join(operands)})"


SAME = [
    ("%r = mul V %a, splat (i8 4)", "%r = shl V %a, <i8 2, i8 2>"),
    (call("fshl", "V %a", "V %b", "V splat (i8 11)"), call("fshr", "V %a", "V %b", "V splat (i8 5)")),
]
# These are the same but for undef, since the first uses an input more often.
SAME_IF_DEFINED = [
    ("%t = icmp slt V %a, %b; %r = select <2 x i1> %t, V %a, V %b", call("smin", "V %a", "V %b")),
    ("%n = sub V zeroinitializer, %a; " + call("smax", "V %a", "V %n"), call("abs", "V %a", "i1 false")),
    (
        "%n = xor V %a, splat (i8 -1); %m = add V %a, splat (i8 -1); %x = and V %n, %m; " + call("ctpop", "V %x"),
        call("cttz", "V %a", "i1 false"),
    ),
    ("%r = add V %a, %a", "%r = mul V %a, splat (i8 2)"),
]
# The second refines the first, but not the other way about.
WEAKER = [
    ("%r = add nsw V %a, %b", "%r = add V %a, %b"),
    ("%r = lshr exact V %a, splat (i8 1)", "%r = lshr V %a, splat (i8 1)"),
    ("%r = or disjoint V %a, %b", "%r = add V %a, %b"),
    ("%r = zext nneg <2 x i1> %c to V", "%r = sext <2 x i1> %c to V"),
    (call("ctlz", "V %a", "i1 true"), call("ctlz", "V %a", "i1 false")),
    ("%r = or V %a, %a", "%r = freeze V %a"),
    ("%r = shufflevector V %a, V %b, <2 x i32> <i32 0, i32 poison>", "%r = or V %a, zeroinitializer"),
    ("%r = insertelement V <i8 0, i8 poison>, i8 1, i32 0", "%r = insertelement V <i8 0, i8 undef>, i8 1, i32 0"),
    ("%r = and V undef, splat (i8 6)", "%r = and V splat (i8 4), splat (i8 6)"),
    ("%r = add V undef, undef", "%u = freeze V undef; %r = add V %u, %u"),
    ("%m = sext <2 x i1> %c to V; %r = and V %m, %a", "%r = select <2 x i1> %c, V %a, V zeroinitializer"),
    (
        "%w = bitcast V %a to i16; %s = call i16 @llvm.bswap.i16(i16 %w); %r = bitcast i16 %s to V",
        "%r = shufflevector V %a, V poison, <2 x i32> <i32 1, i32 0>",
    ),
    ("%q = udiv V %a, %b; %r = or V %a, %a", "%r = or V %a, %a"),
    ("%r = load V, ptr %p, align 2", "%r = load V, ptr %p, align 1"),
    ("%x = load V, ptr %p; store V %x, ptr %p; %r = or V %x, %x", "%r = load V, ptr %p"),
]


@pytest.mark.parametrize(("first", "second"), SAME)
def test_equal_functions_refine_each_other(against_ir, first, second):
    first, second = function(first), function(second)
    assert [against_ir(first, second).verdict, against_ir(second, first).verdict] == ["proved", "proved"]


@pytest.mark.parametrize(("first", "second"), SAME_IF_DEFINED)
def test_a_second_use_of_an_input_is_right_only_if_it_is_not_undef(against_ir, first, second):
    first, second = function(first), function(second)
    assert against_ir(first, second).verdict == "proved"
    result = against_ir(second, first)
    assert (result.verdict, [each.kind for each in result.narrowings]) == ("bounded", ["undef"])
    assert "undef (" in result.outside.shown
    first, second = (
        text.replace(f"{V} %a, {V} %b, <", f"{V} noundef %a, {V} noundef %b, <") for text in (first, second)
    )
    assert against_ir(second, first).verdict == "proved"


@pytest.mark.parametrize(("first", "second"), WEAKER)
def test_refinement_goes_one_way(against_ir, first, second):
    first, second = function(first), function(second)
    assert [against_ir(first, second).verdict, against_ir(second, first).verdict] == ["proved", "refuted"]


def test_the_smallest_input_has_the_least_poison_and_then_the_least_values(against_ir):
    example = against_ir(function("%r = add V %a, %b"), function("%r = add nuw V %a, %b")).counterexample
    assert (example.inputs["a"], example.inputs["b"]) == ([0, 1], [0, 255])
    assert example.diagrams[0].rows == [["wanted", "0", "0"], ["got", "0", "poison"]]
    assert example.replayed


READ = "%r = call V @llvm.genx.rdregioni.v2i8.v4i8.i16(<4 x i8> %w, i32 0, i32 2, i32 2, i16 1, i32 undef)"
WIDE = "%w = shufflevector V %a, V %b, <4 x i32> <i32 0, i32 1, i32 2, i32 3>; "
WRITE = "%r = call V @llvm.genx.wrregioni.v2i8.v2i8.i16.v2i1"
WRITE += "(V %a, V %b, i32 0, i32 2, i32 1, i16 0, i32 undef, <2 x i1> %c)"


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (WIDE + READ, "%r = shufflevector V %a, V %b, <2 x i32> <i32 1, i32 3>", "proved"),
        (WIDE + READ, "%r = shufflevector V %a, V %b, <2 x i32> <i32 1, i32 2>", "refuted"),
        (WRITE, "%r = select <2 x i1> %c, V %b, V %a", "proved"),
        (WRITE, "%r = or V %b, %b", "refuted"),
        (WIDE + READ.replace("i16 1", "i16 2"), "%r = or V %a, %a", "vacuous"),
    ],
)
def test_genx_regions_have_the_meaning_of_their_specification(against_ir, before, after, verdict):
    assert against_ir(function(before), function(after)).verdict == verdict


def test_a_users_package_gives_its_own_intrinsic_a_meaning(laneproof, tmp_path):
    files = {
        "mine-1.dist-info/METADATA": "Name: mine\nVersion: 1\n",
        "mine-1.dist-info/entry_points.txt": "[laneproof.behaviours]\nmine = mine\n",
        "mine/__init__.py": "",
        "mine/intrinsics.py": "from laneproof import Lanes\n"
        "from laneproof.extend import Intrinsic, MachineInstruction\n"
        "def swap(lanes, bits, vector):\n    return Lanes([vector[lane ^ 1] for lane in range(lanes)])\n"
        "swapped = Intrinsic('llvm.mine.swap', swap)\n"
        "step = MachineInstruction('step.u32', lambda lanes, bits, a: Lanes([a[0] + 1]), (32, 32))\n",
        "step.ll": "define i32 @f(i32 %a) {\n%r = add i32 %a, 1\nret i32 %r\n}",
        "step.ptx": ".version 7.0\n.target sm_80\n.address_size 64\n.visible .func (.param .b32 r) f(.param .b32 a) {"
        ".reg .b32 %r; ld.param.b32 %r, [a]; step.u32 %r, %r; st.param.b32 [r], %r; ret; }",
        "before.ll": function(call("mine.swap", "V %a")),
        "after.ll": function("%r = shufflevector V %a, V poison, <2 x i32> <i32 1, i32 0>"),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    command = ["audit", tmp_path / "before.ll", "--after", tmp_path / "after.ll", "--format", "json"]
    assert laneproof(*command, env={"PYTHONPATH": str(tmp_path)}).verdicts == {"f": "proved"}
    assert "llvm.mine.swap" in laneproof(*command).results["f"]["reason"]
    command[1:4] = tmp_path / "step.ll", "--ptx", tmp_path / "step.ptx"
    assert laneproof(*command, env={"PYTHONPATH": str(tmp_path)}).verdicts == {"f": "proved"}
    assert "MachineInstruction" in laneproof(*command).results["f"]["notes"][0]


def test_a_value_past_the_limit_is_named(against_ir):
    text = "define void @f(<4096 x i128> %a) {\nret void\n}\n"
    assert "limit of 32,768 bytes" in against_ir(text, text).reason
