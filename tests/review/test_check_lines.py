"""The verdict on each global's lines. The fault matrix is slower, and has its own tests."""

import pytest

from benchmarks import review_filecheck, review_pasted, review_placement
from laneproof.commands.review.judge import judge
from laneproof.ir.module import Module
from laneproof.support.errors import InputError

RUN = "; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s"
NIBBLES = "@g = addrspace(1) constant <4 x i4> <i4 1, i4 2, i4 3, i4 4>"
BASE = "@base = external addrspace(1) global [4 x i32]\n"


def result_of(checks, definition=NIBBLES, run=RUN):
    lines = "".join(f"; {line}\n" for line in checks.split("\n"))
    return judge(Module(f"{run}\n{lines}{definition}\n"))[0][-1]


@pytest.mark.parametrize(
    "checks",
    [
        "CHECK: .visible .global .align 2 .b8 g[2] = {33, 67};",
        "CHECK-DAG: g[2] = {33, 67}",
        "CHECK: .version\nCHECK:\t.b8   g[2] = {33, 67};",
        "CHECK-LABEL: .b8 g[2]\nCHECK-SAME: = {33,\nCHECK-SAME: 67};",
        "CHECK: .align {{[0-9]+}} .b8 g[{{.*}}] = {33, 67};",
        "CHECK: .b8 [[NAME:g]][2] = {[[LOW:33]], 67};",
        "CHECK: g[2] = {[[#FIRST:]], 67};\nCHECK-NOT: g[2] = {0, 0}",
        "CHECK: g[2] = {[[#33]], [[#add(33, 34) + 0]]};",
        "CHECK: g[2] = {[[#%x,LOW:]],\nCHECK-SAME: [[#LOW + 0x34]]};",
        "CHECK: g[2] = {33,\nCHECK-NOT: 83\nCHECK-SAME: };",
        "CHECK: g[2] = {33,\nCHECK-NOT: 83",
        "CHECK-COUNT-1: g[2] = {33, 67};",
        "CHECK{LITERAL}: g[2] = {33, 67};",
        "CHECK: .b8 g[2] = {33, 67}; // @g",
        "COM: CHECK: g[2] = {1, 1};\nOTHER: g[2] = {2, 2};\nCHECK: g[2] = {33, 67};",
    ],
)
def test_a_right_line_is_proved_and_a_wrong_one_refuted(checks):
    assert result_of(checks).verdict == "proved"
    assert result_of(checks, NIBBLES.replace("i4 4>", "i4 5>")).verdict == "refuted"


@pytest.mark.parametrize(
    ("definition", "declaration"),
    [
        ("{i8, i32} {i8 1, i32 2}", ".b8 g[8] = {1, 0, 0, 0, 2};"),
        ("{i8, i32} {i8 1, i32 2}", ".b8 g[8] = {1, 0, 0, 0, 2, 0, 0, 0};"),
        ("{i8, i32} {i8 1, i32 2}", ".b8 g[8] = {1, 9, 9, 9, 2};"),
        ("<2 x i4> <i4 undef, i4 1>", ".b8 g[1] = {31};"),
        ('[3 x i8] c"a\\0A\\00"', ".b8 g[3] = {97, 10};"),
        ("<3 x half> splat (half 1.0)", ".b8 g[6] = {0, 60, 0, 60, 0, 60};"),
        ("i65 u0x10000000000000002", ".b8 g[9] = {2, 0, 0, 0, 0, 0, 0, 0, 1};"),
        ("i24 -1", ".u32 g = 16777215;"),
        ("i32 -1", ".u32 g = -1;"),
        ("float 1.0", ".f32 g = 0f3F800000;"),
        ("float 1.0", ".b32 g = 0x3F800000;"),
        ("[2 x i8] zeroinitializer", ".b8 g[2];"),
        ("ptr addrspacecast (ptr addrspace(1) @base to ptr)", ".u64 g = generic(base);"),
        ("{i64, ptr addrspace(1)} {i64 7, ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @base, i32 4)}",
         ".u64 g[2] = {7, base+4};"),
        ("{i16, i8} {i16 ptrtoint (ptr addrspace(1) @base to i16), i8 3}",
         ".u8 g[4] = {0xFF(base), 0xFF00(base), 3, 0};"),
    ],
)  # fmt: skip
def test_each_kind_of_constant(definition, declaration):
    assert result_of(f"CHECK: {declaration}", f"{BASE}@g = global {definition}").verdict == "proved"


@pytest.mark.parametrize(
    "declaration",
    ["g[2] = {33};", "g[2] = {33, 67, 0};", "g[4] = {33, 67};", "g[2] = {67, 33};", ".b8 g[2];", "g[2] = {33, 6};"],
)
def test_a_wrong_length_or_order_is_refuted(declaration):
    assert result_of(f"CHECK: {declaration}").verdict == "refuted"


def test_a_ban_ends_where_the_next_line_may_match():
    assert result_of("CHECK: g[2] = {33,\nCHECK-NOT: 67").verdict == "refuted"
    assert result_of("CHECK: g[2] = {33\nCHECK-NOT: 67\nCHECK: ,").verdict == "bounded"
    assert result_of("CHECK: g[2] = {33\nCHECK-NOT: 67\nCHECK: ret").verdict == "refuted"


def test_a_precision_asks_for_so_many_digits():
    assert result_of("CHECK: g[2] = {33, [[#%.3u,]]};").verdict == "refuted"


def test_a_full_line_must_reach_its_end():
    run = f"{RUN} --match-full-lines"
    verdicts = [result_of(f"CHECK: {{{{.*}}}} g[2] = {{33, {end}", run=run).verdict for end in ("67};", "6")]
    assert verdicts == ["proved", "refuted"]


THREE = "".join(f"@{name} = addrspace(1) global [1 x i8] [i8 {n}]\n" for n, name in enumerate("abc", 1))
A, B, C = "a[1] = {1};", "b[1] = {2};", "c[1] = {3};"


@pytest.mark.parametrize(
    ("checks", "options", "verdict"),
    [
        (f"CHECK: {A}\nCHECK-NEXT: {B}\nCHECK-NEXT: {C}", "", "proved"),
        (f"CHECK: {A}\nCHECK-NEXT: {C}", "", "refuted"),
        (f"CHECK: {B}\nCHECK: {A}\nCHECK-DAG: {C}\nCHECK-DAG: {C}", "", "refuted"),
        (f"CHECK-DAG: {C}\nCHECK-DAG: {A}", "", "proved"),
        (f"CHECK: {C}\nCHECK: ret", "", "bounded"),
        (f"CHECK-NOT: .target\nCHECK: {C}", "", "bounded"),
        (f"CHECK-COUNT-2: {C}", "", "refuted"),
        (f"CHECK: c\nCHECK: {A}", "", "bounded"),
        ("CHECK-COUNT-3: .b8 {{.}}[1] = {{.[1-3].}};", "", "proved"),
        ("CHECK-COUNT-4: .b8 {{.}}[1] = {{.[1-3].}};", "", "bounded"),
        (f"CHECK-COUNT-0: {C}", "", "unknown"),
        (f"CHECK-NEXT: {C}", "", "unknown"),
        (f"CHECK: {C}\nCHECK-DAG-NOT: x", "", "unknown"),
        (f"CHECK-LABEL: f(\nCHECK: {C}", "", "bounded"),
        (f"CHECK: .version\nCHECK-NEXT: {C}", "", "bounded"),
        (f"CHECK: {C}\nCHECK-NEXT: ret", "", "bounded"),
        (f"CHECK: {B}\nCHECK-NOT: .visible\nCHECK: {C}", "", "refuted"),
        (f"CHECK: {B}\nCHECK-NOT: {C}", "", "refuted"),
        (f"CHECK-NOT: .weak\nCHECK: {C}", "--implicit-check-not=.const", "proved"),
        (f"CHECK: {B}\nCHECK: {C}", "--implicit-check-not .b8", "refuted"),
        (f"CHECK: .weak .global .align 1 .b8 {C}", "", "refuted"),
        (f"CHECK: .const .align 1 .b8 {C}", "", "refuted"),
        (f"CHECK: .align 4 .b8 {C}", "", "refuted"),
        (f"CHECK: .b8 {C}", "--match-full-lines", "refuted"),
        ("CHECK: c[1] = { 3 };", "", "bounded"),
        ("CHECK: .version [[V:.*]]\nCHECK: c[[[V]]] = {3};", "", "bounded"),
        (f"CHECK: {C}", "--check-prefixes=CHECK,NONE", "bounded"),
        (f"CHECK: .b8  {C}", "--strict-whitespace", "bounded"),
        (f"CHECK: {C}", "\n; RUN: llc < %s -march=nvptx | sort | FileCheck %s", "bounded"),
    ],
)
def test_a_line_must_match_where_it_stands(checks, options, verdict):
    lines = "".join(f"; {line}\n" for line in checks.split("\n"))
    results = judge(Module(f"{RUN} {options}\n{lines}{THREE}")).results
    worst = ["refuted", "unknown", "bounded", "proved", "vacuous"]
    assert min((result.verdict for result in results), key=worst.index) == verdict


@pytest.mark.parametrize(("first", "verdict"), [("i8 1", "refuted"), ("ptr addrspace(1) @g", "proved")])
def test_a_global_is_printed_before_one_that_names_it(first, verdict):
    text = f"; CHECK: g[2] = {{33, 67}};\n; CHECK: first = {'1' if first == 'i8 1' else 'g'};\n"
    assert judge(Module(f"{text}@first = global {first}\n{NIBBLES}\n")).results[0].verdict == verdict


WITH_CODE = f"""@outside = external addrspace(1) global i32
@open = external addrspace(3) global [0 x i32], align 4
{THREE}define i8 @f() {{
  %v = load i8, ptr addrspace(1) @a
  store i8 %v, ptr addrspace(1) @outside
  ret i8 %v
}}
"""


@pytest.mark.parametrize(
    ("checks", "verdict"),
    [
        (f"CHECK: {C}\nCHECK-LABEL: f(\nCHECK: ld.global.b8 %r1, [a];\nCHECK-NOT: [b]\nCHECK: outside", "proved"),
        (f"CHECK: {C}\nCHECK-NOT: cvta\nCHECK: ret", "proved"),
        (f"CHECK: {C}\nCHECK-NOT: c[1] = {{0}}", "proved"),
        (
            f"CHECK: .extern .global .align 4 .u32 outside;\nCHECK-NEXT: .shared .align 4 .b8 open[];\nCHECK: {C}",
            "proved",
        ),
        (f"CHECK: {C}\nCHECK-NOT: [a]", "bounded"),
        (f"CHECK: {C}\nCHECK-NOT: .visible", "bounded"),
        (f"CHECK: {C}\nCHECK: .version", "bounded"),
        (f"CHECK: {C}\nCHECK: b", "bounded"),
        (f"CHECK: {C}\nCHECK: .u32 outside;", "bounded"),
        (f"CHECK: .weak .global .align 4 .u32 outside;\nCHECK: {C}", "bounded"),
        (f"CHECK: .u64 outside;\nCHECK: {C}", "bounded"),
        (f"CHECK: outside;\nCHECK-SAME: {A}\nCHECK: {C}", "bounded"),
    ],
)
def test_a_pass_rests_on_no_unjudged_line_about_a_global(checks, verdict):
    assert result_of(checks, WITH_CODE).verdict == verdict


def test_a_number_that_is_cut_short_leaves_its_byte_open():
    assert "leaves these bytes open: 0" in result_of("CHECK: .u32 g = 1", "@g = global i32 16").notes[0]


def test_what_is_not_judged_is_named():
    runs = f"{RUN}\n; RUN: llc < %s -mtriple=amdgcn | FileCheck %s\n"
    notes = judge(Module(f"{runs}; CHECK: {A}\n; CHECK: f(\n; CHECK: ret\n{THREE}")).notes
    assert "RUN line 2 is for amdgcn" in notes[0] and notes[1].endswith("lines 4-5")


def test_a_refutation_gives_the_line_and_the_right_bytes():
    example = result_of("CHECK: .b8 g[2] = {33, 50};").counterexample
    assert example.location.line == 2 and example.message.endswith("gives g[2] = {33, 67};")
    assert example.diagrams[0].wrong == {(1, 2)}


@pytest.mark.parametrize(
    ("checks", "reason"),
    [
        ("OTHER: g[2] = {33, 67};", "no line checks"),
        ("CHECK-NOT: g[2] = {33, 50};", "no line checks"),
        ("CHECK: ld.global.b8 %rs1, [g];", "no line checks"),
        ("CHECK: .b8 gg[2] = {33, 67};", "no line checks"),
        ("CHECK: .b8 g[2] = {{.*}}", "whatever its bytes were"),
    ],
)
def test_a_global_whose_bytes_nothing_checks_is_vacuous(checks, reason):
    result = result_of(checks)
    assert result.verdict == "vacuous" and reason in result.reason


def test_a_line_that_leaves_a_byte_open_says_so():
    assert result_of("CHECK: g[2] = {33, {{[0-9]+}}};").notes[0].endswith("leaves these bytes open: 1")


@pytest.mark.parametrize(
    ("run", "verdict"),
    [
        (f"{RUN} --check-prefix=PTX -DHIGH=67", "proved"),
        (f"{RUN} \\\n; RUN: -check-prefixes CHECK,PTX -DHIGH=50", "refuted"),
        ("; DEFINE: %{check} = FileCheck %s -DHIGH=67 --check-prefix\n; RUN: llc < %s | %{check}=PTX", "proved"),
        (f"{RUN} -DHIGH=67", "vacuous"),
        (f"{RUN} --check-prefix=PTX", "unknown"),
        ("; RUN: opt -S < %s | FileCheck %s --check-prefix=PTX -DHIGH=50", "vacuous"),
        ("; RUN: llc -mtriple=x86_64 < %s | FileCheck %s --check-prefix=PTX -DHIGH=50", "vacuous"),
    ],
)
def test_run_lines_say_which_lines_count(run, verdict):
    assert result_of("PTX: g[2] = {33, [[HIGH]]};", run=run).verdict == verdict


def test_each_run_has_its_own_pointer_size():
    runs = f"{RUN} --check-prefix=P64\n{RUN.replace('nvptx64', 'nvptx')} --check-prefix=P32"
    definition = f"{BASE}@g = global {{ptr addrspace(1), i32}} {{ptr addrspace(1) @base, i32 5}}"
    assert result_of("P64: .u64 g[2] = {base, 5};\nP32: .u32 g[2] = {base, 5};", definition, runs).verdict == "proved"
    assert result_of("P64: .u64 g[2] = {base, 5};\nP32: .u64 g[2] = {base, 5};", definition, runs).verdict == "refuted"


@pytest.mark.parametrize(
    "pattern", ["{{(}}", "{{33", "[[UNDEFINED]]", "{{" + "(" * 500 + "3" + ")" * 500 + "}}", "{{3" + " ?" * 5000 + "}}"]
)
def test_a_pattern_that_cannot_be_read_is_unknown(pattern):
    assert result_of(f"CHECK: g[2] = {{33, {pattern}").verdict == "unknown"


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("@g = global " + "[1 x " * 1000 + "i8" + "]" * 1000 + " zeroinitializer", "levels of nesting"),
        ("@g = global <4000000000 x i4> splat (i4 1)", "lanes in a vector"),
        (NIBBLES[:-8], "cut off"),
        ("@g = external global i8", "nothing to review"),
        ("".join(f"{RUN} -DN={n}\n" for n in range(300)) + NIBBLES, "256 ways"),
        ("; DEFINE: %{a} = " + "x" * 999 + "\n; RUN: " + "%{a}" * 99 + f"\n{NIBBLES}", "grows past the limit"),
    ],
    ids=["deep", "wide", "cut", "none", "runs", "defines"],
)
def test_bad_input_is_refused(definition, message):
    with pytest.raises(InputError, match=message):
        result_of("CHECK: g[1] = {1};", definition)


def test_lines_are_read_as_filecheck_reads_them(tool):
    outcomes = review_filecheck.campaign(tool("FileCheck-22", "FileCheck"), 60, seed=1)
    assert not [outcome for outcome in outcomes if outcome.startswith(("DISAGREED", "DECLINED"))]
    assert outcomes["agreed"] and outcomes["refuted, and FileCheck fails"]


def test_lines_pasted_from_llc_raise_no_false_alarm(tool):
    outcomes = review_pasted.campaign(tool("llc-22"), 2, seed=0)
    assert not [outcome for outcome in outcomes if outcome.startswith("NOT")]
    assert outcomes["proved, rightly"] > 50 and outcomes["refuted, rightly"] > 20


def test_lines_are_placed_as_filecheck_places_them(tool):
    outcomes = review_placement.campaign(tool("llc-22"), tool("FileCheck-22", "FileCheck"), 80, seed=0)
    assert not [outcome for outcome in outcomes if outcome.startswith("DISAGREED")]
    assert outcomes["proved, and FileCheck passes"] > 10 and outcomes["refuted, and FileCheck fails"] > 10
