"""`--vary` and `--since`: the edits give valid IR, failures are reduced and named, and only new ones count."""

import subprocess

import pytest

from laneproof.commands.audit.causes import FailureFeatures, known_defects
from laneproof.commands.audit.compilers import Llc
from laneproof.commands.audit.since import PatchedTests
from laneproof.commands.audit.vary.drafts import draft_of
from laneproof.commands.audit.vary.plan import Neighbourhood
from laneproof.commands.audit.vary.reduction import smaller
from laneproof.commands.audit.vary.trials import Bench, IrTrial, source_of
from laneproof.ir.excerpts import Excerpts, items_of
from laneproof.ir.module import Module

JSON = ("--format", "json", "--jobs", 1)
RUN = "; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_80\n"
SHIFT = "define i32 @f(i16 %x) {\n  %n = shl nsw i16 %x, 3\n  %r = sext i16 %n to i32\n  ret i32 %r\n}\n"
MANY = Module("""
%Pair = type { i8, i32 }
@table = addrspace(1) global { i8, ptr, [2 x i16] } { i8 1, ptr @callee, [2 x i16] [i16 258, i16 -1] }, align 8
declare signext i16 @callee(ptr byval(%Pair) align 4, i16 zeroext)
declare { i16, i1 } @llvm.sadd.with.overflow.i16(i16, i16)
define i32 @field(i32 %x) {
  %down = ashr i32 %x, 6
  %r = and i32 %down, 63
  ret i32 %r
}
define <4 x i8> @lanes(<4 x i8> %a, i32 noundef %b) {
  %v = bitcast i32 %b to <4 x i8>
  %less = icmp ult <4 x i8> %a, %v
  %s = select <4 x i1> %less, <4 x i8> %a, <4 x i8> <i8 127, i8 -128, i8 1, i8 poison>
  %r = shufflevector <4 x i8> %s, <4 x i8> %a, <4 x i32> <i32 3, i32 7, i32 0, i32 4>
  ret <4 x i8> %r
}
define internal half @calls(ptr %0, %Pair %1) "nvptx-f32ftz"="true" {
  %3 = extractvalue %Pair %1, 1
  %4 = atomicrmw add ptr %0, i32 %3 syncscope("block") acquire
  %5 = trunc i32 %4 to i16
  %6 = tail call signext i16 @callee(ptr byval(%Pair) align 4 %0, i16 zeroext %5)
  %7 = call { i16, i1 } @llvm.sadd.with.overflow.i16(i16 %6, i16 1)
  %8 = extractvalue { i16, i1 } %7, 0
  %9 = sitofp i16 %8 to half
  ret half %9
}
define void @loop(ptr %p, i32 %n) {
entry:
  switch i32 %n, label %body [ i32 0, label %done ]
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %q = getelementptr inbounds i16, ptr %p, i32 %i
  store i16 7, ptr %q, align 2
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %body, label %done
done:
  ret void
}
""")


def around(name):
    [item] = [each for each in items_of(MANY) if each.name == name]
    return Neighbourhood(draft_of(item), (), (0, 1, 3))


def test_every_variant_and_every_step_of_a_reduction_is_valid_ir(tool):
    drafts = []
    for item in items_of(MANY):
        near = around(item.name)
        combined = [each.draft for each in near.combinations("seed", 25)]
        drafts += [*[each.draft for each in near.singles(1000)[0]], *combined]
        drafts += [less for draft in [draft_of(item), *combined[:4]] for less in smaller(draft)]
    bench = Bench(Llc("llc"), Excerpts(MANY))
    trials = {trial.symbol: trial for trial in (IrTrial(draft, bench) for draft in drafts)}
    source = source_of(list(trials.values()))
    done = subprocess.run(
        [tool("opt-22"), "-passes=verify", "-disable-output"], input=source, capture_output=True, text=True
    )
    assert (done.stderr, len(trials) > 600) == ("", True)


@pytest.mark.parametrize(
    ("name", "label", "text"),
    [
        ("field", "i32 as i16", "%down = ashr i16 %x, 6"),
        ("field", "63 as -64 in %r", "and i32 %down, -64"),
        ("field", "exact on %down", "ashr exact i32"),
        ("field", "ashr as lshr in %down", "lshr i32"),
        ("field", "%down and %r swapped", "%r = and i32 %x, 63\n  %down = ashr i32 %r, 6\n  ret i32 %down"),
        ("field", "%down removed", "{\n  %r = and i32 %x, 63"),
        ("field", "%down also stored", "store i32 %down, ptr %mem"),
        ("lanes", "i8 as i16", "<i16 32767, i16 -32768, i16 1, i16 poison>"),
        ("lanes", "4 lanes as 2", "<2 x i32> <i32 1, i32 3>"),
        ("lanes", "i8 as i4 inside", "define <4 x i8> @f(<4 x i8> %a"),
        ("lanes", "ult as sgt in %less", "icmp sgt"),
        ("calls", "field 1 of struct 1 as <2 x i32>", "extractvalue { i8, <2 x i32> } %v1, 1"),
        ("calls", "half as bfloat", "to bfloat"),
        ("loop", "align 1 on the store", "ptr %q, align 1"),
        ("table", "field 0 as <3 x i8>", "{ <3 x i8> <i8 1, i8 1, i8 1>, ptr @callee"),
    ],
)
def test_an_edit_is_what_its_name_says(name, label, text):
    variants = {each.labels: each.draft for each in around(name).singles(1000)[0]}
    assert text in variants[(label,)].text("f")


def test_a_larger_budget_begins_with_the_same_pairs_and_triples():
    few, many = ([each.labels for each in around("field").combinations("0", count)] for count in (10, 30))
    assert few == many[:10] and {len(labels) for labels in many} == {2, 3}


def test_a_signature_holds_only_for_its_releases_and_its_features():
    def known(source, llvm, output="mul.wide.s16 %r1, %rs1, -32768;"):
        return [each.name for each in FailureFeatures.of(items_of(Module(source))[0], "value", llvm, output).known]

    assert known(SHIFT, 22) == ["shift-becomes-negative-factor"]
    assert known(SHIFT, 23) == known(SHIFT, None) == known(SHIFT, 22, "") == known(SHIFT.replace("nsw", ""), 22) == []
    assert len({each.name for each in known_defects()}) == len(known_defects())


def test_failures_of_a_global_are_grouped_and_an_open_defect_does_not_count(laneproof, tool, tmp_path):
    (path := tmp_path / "near.ll").write_text(
        "@g = addrspace(1) constant {<2 x i8>, i16} {<2 x i8> <i8 1, i8 2>, i16 7}\n"
    )
    run = laneproof("audit", path, "--llc", tool("llc-22"), "--vary", "--count", 1, *JSON)
    assert [run.verdicts[f"g with 2 lanes as {n}"] for n in (3, 4)] == ["refuted", "proved"]
    causes = {name: (row["cause"], row["counts"]) for row in run.json["causes"] for name in row["variants"]}
    assert causes["g with 2 lanes as 3"] == ("llvm22-nested-vector-not-padded", True)
    assert (run.verdicts["g"], causes["g with i8 as i12"][1], run.status) == ("proved", False, 1)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    def git(*words):
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@example.invalid", *words], check=True, capture_output=True
        )

    monkeypatch.chdir(tmp_path)
    git("init")
    (tmp_path / "old.ll").write_text(RUN + "".join(f"define void @f{n}() {{\n  ret void\n}}\n" for n in range(40)))
    git("add", ".")
    git("commit", "-m", "first")
    return tmp_path


def test_a_patch_selects_its_files_and_varies_what_it_edits(repository):
    assert not PatchedTests.find("HEAD", []).new
    (repository / "Inputs").mkdir()
    for name in ("new.ll", "Inputs/data.ll", "notes.txt"):
        (repository / name).write_text(SHIFT)
    (repository / "old.ll").write_text(
        (repository / "old.ll").read_text().replace("@f39() {", "@f39() {\n; CHECK: ret")
    )
    tests = PatchedTests.find("HEAD", [])
    assert (list(tests.new), list(PatchedTests.find("HEAD", ["new.ll"]).new)) == (["new.ll", "old.ll"], ["new.ll"])
    assert tests.worth_varying(tests.read("old.ll")) == ["f39", *[f"f{n}" for n in range(29)]]


def test_since_fails_on_a_new_fault_alone_and_saves_the_right_code(laneproof, tool, repository):
    def audit(*options):
        return laneproof("audit", "--since", "HEAD", "--llc", *options, "--count", 1, *JSON, cwd=repository)

    (repository / "new.ll").write_text(RUN + SHIFT)
    worse = audit(tool("llc-21"), "--llc", tool("llc-22"), "--save", "saved")
    assert (worse.status, worse.verdicts["f"], worse.verdicts["f with 3 as 15 in %n"]) == (1, "proved", "refuted")
    [saved] = (repository / "saved").rglob("*.ll")
    for llc, status in (("llc-21", 0), ("llc-22", 1)):
        command = f"{tool(llc)} < {saved} -mtriple=nvptx64 -mcpu=sm_80 | {tool('FileCheck-22', 'FileCheck')} {saved}"
        assert subprocess.run(command, shell=True, capture_output=True).returncode == status
    (repository / "baseline.json").write_text(worse.stdout)
    assert audit(tool("llc-22"), "--baseline", "baseline.json", "new.ll").status == 0


def test_a_fault_with_no_signature_is_new_and_is_reduced(laneproof, tool, script, tmp_path):
    llc = script("llc", f"{tool('llc-22')} \"$@\" | sed 's/max\\.s16/max.u16/'")
    body = "  %sum = add i16 %a, %b\n  %r = call i16 @llvm.umax.i16(i16 %sum, i16 %b)\n  ret i16 %r\n"
    (path := tmp_path / "max.ll").write_text(f"{RUN}define i16 @f(i16 %a, i16 %b) {{\n{body}}}\n")
    run = laneproof("audit", path, "--llc", llc, "--vary", "--count", 1, *JSON)
    [new] = [row for row in run.json["causes"] if row["counts"]]
    assert (run.status, new["status"], new["cause"]) == (1, "new", "wrong value in llvm.smax")
    assert "add" not in new["reduced"] and new["variants"][0] == "f with umax as smax in %r"
