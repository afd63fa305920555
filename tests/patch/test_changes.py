"""What a patch does to an expression."""

import pytest


def in_pass(statements, parameters="unsigned n"):
    """A function that cannot run whole. Its statements start on line 2."""
    return f"void Pass::run(Region &R, {parameters}) {{\n{statements}\n}}\n"


def test_a_change_has_the_smallest_telling_input_named_by_its_source_text(project):
    answer = project.edit(in_pass("R.Offset = n * R.getElementBytes();"), " * R.getElementBytes()", "")
    assert answer.change == (2, {"n": 1, "R.getElementBytes()": 2}, "was 2, now 1")
    assumed = " ".join(answer.changes[0]["assumptions"])
    assert "R.getElementBytes(): u32" in assumed and "taken as pure: R.getElementBytes()" in assumed
    assert answer.changes[0]["advisory"] and answer.status == 0


@pytest.mark.parametrize(
    "old, new",
    [
        ("emit(n / 8);", "emit(n >> 3);"),
        ("std::vector<int> v = get();\nemit(v.size() % 16);", "std::vector<int> v = get();\nemit(v.size() & 15);"),
        ("if (n >= 8) return;\nemit(n % 8);", "if (n >= 8) return;\nemit(n);"),
        ("assert(n < 8);\nemit(n % 8);", "assert(n < 8);\nemit(n);"),
        ("emit(n * 4 + 1);", "const unsigned base = n << 2;\nemit(base | 1);"),
        ("emit(n < 4u ? n : 4u);", "emit(std::min(n, 4u));"),
        ("emit(lookup(n * 2) + 1);", "emit(lookup(n << 1) + 1);"),
        ("for (unsigned i = 0; i < n; ++i)\n emit(i * 2);", "for (unsigned k = 0; k < n; ++k)\n emit(k + k);"),
    ],
)
def test_equivalent(project, old, new):
    answer = project.patch(in_pass(old), in_pass(new))
    assert answer.proved and answer.proved == answer.results


@pytest.mark.parametrize(
    "old, new, line, inputs, message",
    [
        ("if (n > 64) spill();", "if (n >= 64) spill();", 2, {"n": 64}, "was false, now true"),
        (
            "emit((n > 0 && n < f() && n >= 0));",
            "emit((n > 1 && n < f() && n >= 0));",
            2,
            {"n": 1, "f()": 2},
            "was true, now false",
        ),
        ("emit((n + 7) / 8);", "emit(n / 8);", 2, {"n": 1}, "was 1, now 0"),
        ("emit(n + 4096);", "emit(uint16_t(n + 4096));", 2, {"n": 61440}, "was 65536, now 0"),
        ("unsigned a = n;\nemit(a);", "unsigned a = n;\na *= 2;\nemit(a);", 3, {"n": 1}, "was 1, now 2"),
        ("if (n % 4) return;\nemit(n + 1);", "emit(n + 1);", 2, {"n": 1}, "line 2 was not reached, now is"),
        ("emit(n + 1);", "if (n > 9) return;\nemit(n + 1);", 2, {"n": 10}, "line 3 was reached, now is not"),
        ("emit(llvm::alignTo(n, 8));", "emit(n / 8 * 8);", 2, {"n": 1}, "was 8, now 0"),
    ],
)
def test_changed(project, old, new, line, inputs, message):
    assert project.patch(in_pass(old), in_pass(new)).change == (line, inputs, message)


def test_a_change_is_shown_once_and_not_again_at_each_use(project):
    answer = project.edit(in_pass("unsigned a = n * 2;\nemit(a + 1);\nemit(a + 2);"), "* 2", "* 3")
    assert answer.change[0] == 2 and answer.omitted["follows"] == 2


def test_out_parameters_are_not_the_constants_that_they_started_as(project):
    text = in_pass("unsigned lo = 0, hi = 0;\nR.getBounds(lo, hi);\nemit(hi - lo > 64);")
    answer = project.edit(text, "hi - lo > 64", "hi / 32 - lo / 32 > 1")
    assert not answer.proved and answer.change[0] == 4


def test_any_constant_that_a_callee_may_fill_is_forgotten(project):
    answer = project.edit(in_pass("unsigned width = 4;\nquery(width);\nemit(width * 2);"), "* 2", "+ 4")
    assert not answer.proved and answer.change[0] == 4


def test_definedness_is_compared_and_removing_it_is_a_refinement(project):
    answer = project.edit(in_pass("emit((1u << n) - 1);"), "(1u << n) - 1", "n >= 32 ? ~0u : (1u << n) - 1")
    assert answer.change == (2, {"n": 32}, "was undefined, now 4294967295")
    assert not answer.proved and "refinement" in answer.changes[0]["notes"][-1]


def test_a_division_hoisted_out_of_its_guard_is_not_equivalent(project):
    answer = project.patch(in_pass("emit(n ? 64 / n : 0);"), in_pass("unsigned q = 64 / n;\nemit(n ? q : 0);"))
    assert not answer.proved and answer.rules == [("division-by-zero", 2)]


def test_only_the_guards_that_both_sides_share_are_assumed(project):
    answer = project.patch(in_pass("if (n < 8)\n  emit(n & 7);"), in_pass("if (n < 16)\n  emit(n);"))
    assert not answer.proved and answer.change == (2, {"n": 8}, "was false, now true")


def test_a_changed_type_is_followed_to_its_uses(project):
    text = in_pass(
        "const uint64_t lanes = n;\nconst uint64_t each = m;\nreserve(lanes * each);", "unsigned n, unsigned m"
    )
    answer = project.edit(text, "uint64_t", "unsigned")
    assert not answer.proved and answer.change[0] == 4 and answer.rules == [("wrap", 4)]


def test_a_side_effect_is_part_of_the_expression(project):
    answer = project.edit(in_pass("unsigned j = 0;\nif (j++ <= n)\n  set(j);"), "j++", "j")
    assert not answer.proved and "j was left at 1, now 0" in answer.changes[0]["counterexample"]["message"]


@pytest.mark.parametrize(
    "header, verdict",
    [("struct Region { int Offset; };", "refuted"), ("struct Region { uint16_t Offset; };", "proved")],
)
def test_types_come_from_the_headers_in_the_tree(project, header, verdict):
    text = '#include "ir/Region.h"\n' + in_pass("emit(R.Offset / 2);")
    answer = project.edit(text, "/ 2", ">> 1", beside={"include/ir/Region.h": header})
    assert [result["verdict"] for result in answer.results] == [verdict]


def test_a_guessed_type_can_be_set(project):
    answer = project.edit(in_pass("emit(R.skew() / 2);"), "/ 2", ">> 1", "--var", "R.skew():i32")
    assert answer.change[1:] == ({"R.skew()": -1}, "was 0, now -1")


def test_macros_enumerators_and_constants_are_expanded(project):
    head = "#define ROUND(x, y) (((x) + (y) - 1) / (y) * (y))\nenum { Log = 5 };\nconstexpr unsigned GRF = 1 << Log;\n"
    assert project.edit(head + in_pass("emit(ROUND(n, GRF));"), "ROUND(n, GRF)", "(n + 31) & ~31u").proved


def test_a_changed_macro_is_compared_where_it_is_defined(project):
    answer = project.edit("#define ROWS(x) (((x) + 31) / 32)\n", "+ 31", "+ 32")
    assert answer.change == (1, {"x": 0}, "was 0, now 1")


def test_arithmetic_that_moves_into_a_new_helper_is_followed(project):
    helper = "static unsigned rows(unsigned bytes) { return (bytes + 31) >> 5; }\n"
    assert project.patch(in_pass("emit((n + 31) / 32);"), helper + in_pass("emit(rows(n));")).proved


def test_branches_that_are_rearranged_are_compared_by_what_is_returned(project):
    old = """
        unsigned Pass::rows(unsigned n) {
          if (n % 8 == 0)
            return n / 8 * width();
          return (n / 8 + 1) * width();
        }
    """
    new = """
        unsigned Pass::rows(unsigned n) {
          unsigned whole = n >> 3;
          if (n & 7)
            whole += 1;
          return whole * width();
        }
    """
    assert [result["verdict"] for result in project.patch(old, new).results] == ["proved"]
    assert not project.patch(old, new.replace("& 7", "& 3")).proved


def test_swapped_arms_are_no_change(project):
    old, new = (
        "if (n < 8)\n  small(n + 1);\nelse\n  large(n - 1);",
        "if (n >= 8)\n  large(n - 1);\nelse\n  small(n + 1);",
    )
    assert not project.patch(in_pass(old), in_pass(new)).changes


COUNT = """
unsigned ones(unsigned char v) {
  unsigned c = 0;
  for (int i = 0; i < 8; ++i)
    c += v >> i & 1;
  return c;
}
"""


def test_a_function_that_runs_whole_is_compared_whole(project):
    rewritten = """
        unsigned ones(unsigned char v) {
          unsigned c = 0;
          for (; v; v &= v - 1)
            ++c;
          return c;
        }
    """
    assert [result["verdict"] for result in project.patch(COUNT, rewritten).results] == ["proved"]


def test_the_witness_of_a_whole_function_is_an_argument(project):
    assert project.edit(COUNT, "i < 8", "i < 7").change[:2] == (3, {"v": 128})


def test_a_whole_comparison_carries_its_narrowings(project):
    old = "void f(int &a, int &b) {\n  a = 1;\n  b = 2;\n}\n"
    answer = project.patch(old, "void f(int &a, int &b) {\n  b = 2;\n  a = 1;\n}\n")
    [result] = answer.results
    assert result["verdict"] == "bounded" and result["narrowings"][0]["kind"] == "aliasing" and result["outside"]
    assert answer.status == 0 and "1 equivalent within limits" in answer.report["summary"]
