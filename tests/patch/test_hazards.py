"""Each rule for hazards, beside its repair and its innocent look-alikes."""

import pytest

PACKER = """
void Printer::packLanes(const ConstantVector *CV, Buffer *Out) {
  unsigned Count = CV->getType()->getNumElements();
  unsigned Width = CV->getType()->getScalarSizeInBits();
  assert(Width < 8 && 8 % Width == 0);
  unsigned Group = 8 / Width;
  auto Merge = [&](unsigned From, unsigned To) {
    SmallVector<Constant *, 8> Parts;
    for (unsigned K : llvm::seq(From, To))
      Parts.push_back(CV->getAggregateElement(K));
    return fold(Parts);
  };
  for (unsigned I : llvm::seq(Count / Group))
    Out->add(Merge(I * Group, (I + 1) * Group));
}
"""


def new_code(project, statements, *options, parameters="unsigned n, unsigned k", head=""):
    return project.patch(head, f"{head}void Pass::run({parameters}) {{\n{statements}\n}}\n", *options)


def test_the_slip_of_the_review_is_flagged_in_new_code(project):
    answer = project.patch("", PACKER.replace("I * Group, (I + 1) * Group", "I, I + Group"))
    assert answer.rules == [("chunks", 13)] and answer.hazards[0]["advisory"] and answer.status == 0
    inputs = answer.hazards[0]["counterexample"]["inputs"]
    assert inputs == {"I": 0, "CV->getType()->getScalarSizeInBits()": 4, "CV->getType()->getNumElements()": 4}
    assert project.check("--strict").status == 1


def test_its_repair_is_not(project):
    assert not project.patch("", PACKER).results


@pytest.mark.parametrize(
    "range_", ["I * Group, I + Group", "I * Group, (I + 1) * Group - 1", "I * Group, I * Group + Group + 1"]
)
def test_other_slips_in_the_packer(project, range_):
    assert project.edit(PACKER, "I * Group, (I + 1) * Group", range_).rules == [("chunks", 13)]


EACH = "for (unsigned i = 0; i < n / k; ++i)\n"


@pytest.mark.parametrize(
    "code, faulty, right, rule, line",
    [
        (EACH + "put(@);", "i, i + k", "i * k, i * k + k - 1", "chunks", 3),
        (EACH + "put(v.slice(@, k));", "i", "i * k", "chunks", 3),
        (EACH + "put(&v[0] + @, &v[0] + @ + k);", "i", "i * k", "chunks", 3),
        (EACH + "for (unsigned j = 0; j < k; ++j)\nput(v[@ + j]);", "i", "i * k", "chunks", 4),
        (EACH + "for (unsigned j = @; j < @ + k; ++j)\nput(j);", "i", "i * k", "chunks", 3),
        ("for (unsigned i = 0; i < n / 2; ++i)\nput(v[@] | v[@ + 1] << 4);", "i", "2 * i", "chunks", 3),
        ("for (unsigned i = 0; i < n / 128; ++i)\nput(@, @ + 128);", "i", "128 * i", "chunks", 3),
        ("for (unsigned i = 0; i < (n + k - 1) / k; ++i)\nput(@, std::min(@ + k, n));", "i", "i * k", "chunks", 3),
        ("unsigned i = 0;\nwhile (i < n / k) {\nput(@, @ + k);\n++i;\n}", "i", "i * k", "chunks", 4),
        ("unsigned at = 0;\n" + EACH + "{ put(at, at + k); at += @; }", "1", "k", "chunks", 4),
        ("for (size_t i = 0; i @ v.size(); ++i)\nput(v[i]);", "<=", "<", "index", 3),
        ("int a[8];\nif (n @ 8) return;\na[n] = 0;", ">", ">=", "index", 4),
        ("std::vector<int> w(n);\nif (k @ n)\nw[k] = 0;", "<=", "<", "index", 4),
        ("if (n @ 32)\nput(1u << n);", "<=", "<", "shift", 3),
        ("if (n >= 64) return;\nuint64_t m = @ << n;", "1u", "1ull", "shift", 3),
        ("if (n > 32) return;\nput((@ << n) - 1);", "1u", "1ull", "shift", 3),
        ("for (@ i = n; i >= 0; --i)\nput(i);", "unsigned", "int", "constant", 2),
        ("put((n & @) >> 4);", "15", "255", "constant", 2),
        ("if (@ == 0) put();", "n & 3", "(n & 3)", "constant", 2),
        ("uint64_t a = R.getZExtValue();\nput(a & ~(@ - 1));", "k", "uint64_t(k)", "short-mask", 3),
        ("if (n @ 256)\nput(uint8_t(n));", "<=", "<", "narrowing", 3),
        ("for (@ i = 0; i < n; ++i)\nput(i);", "uint8_t", "unsigned", "narrowing", 2),
        ("if (@) put();", "n - k > 0", "n > k", "wrap", 2),
    ],
)
def test_a_rule_for_new_code_flags_the_fault_and_not_its_repair(project, code, faulty, right, rule, line):
    assert new_code(project, code.replace("@", faulty)).rules == [(rule, line)]
    assert not new_code(project, code.replace("@", right)).results


@pytest.mark.parametrize(
    "statements",
    [
        "put(n - k);\nput(n / k);\nput(n * k);\nuint8_t low = n;\nput(v[n]);\nput(1u << n);",
        "for (unsigned i = 0; i < n / 2; ++i)\nswap(i, i + n / 2);",
        "for (unsigned i = 0; i + 3 <= n; ++i)\nwindow(i, i + 3);",
        "for (unsigned i = 0; i + 1 < v.size(); ++i)\nput(v[i + 1] - v[i]);",
        EACH + "for (unsigned j = 0; j < k; ++j)\nput(v[j * (n / k) + i]);",
        EACH + "packGroup(i, k);",
        "assert(n >= 0);",
    ],
)
def test_what_free_inputs_alone_can_break_is_not_reported(project, statements):
    assert not new_code(project, statements).results


def test_a_failure_that_needs_no_input_fails_the_run(project):
    answer = new_code(project, "int a[4];\nfor (int i = 0; i <= 4; ++i)\na[i] = 0;")
    assert answer.rules == [("index", 4)] and answer.status == 1


@pytest.mark.parametrize(
    "guard, use, rule",
    [
        ("k == 0", "n / k", "division-by-zero"),
        ("n < k", "n - k", "wrap"),
        ("n % k != 0", "n / k", "remainder"),
        ("n > 255", "uint8_t(n)", "narrowing"),
        ("n >= v.size()", "v[n]", "index"),
        ("n > 31", "k >> n", "shift"),
    ],
)
def test_an_obligation_that_held_before_is_broken(project, guard, use, rule):
    text = f"void Pass::run(unsigned n, unsigned k) {{\n  if ({guard}) return;\n  put({use});\n}}\n"
    answer = project.edit(text, f"if ({guard}) return;", "")
    assert answer.rules == [(rule, 3)] and answer.results[0]["kind"] == "hazard"


def test_a_fault_that_was_there_before_is_not_blamed_on_the_patch(project):
    text = "void Pass::run(unsigned n) {\n  if (n <= 32)\n    put((1u << n) + 1);\n}\n"
    assert not project.edit(text, "+ 1", "+ 2").hazards


def test_a_smaller_array_breaks_an_unchanged_function(project):
    text = "constexpr unsigned Slots = 8;\nint slots[Slots];\nvoid set(unsigned n) {\n  slots[n & 7] = get();\n}\n"
    assert project.edit(text, "= 8", "= 4").rules == [("index", 4)]


def test_the_asserts_of_a_callee_are_obligations_at_the_call(project):
    head = "void setLane(unsigned lane) { assert(lane < 16); mark(lane); }\n"
    answer = new_code(project, "if (n <= 16)\nsetLane(n);", head=head)
    assert answer.rules == [("assert", 4)] and answer.hazards[0]["counterexample"]["inputs"] == {"n": 16}
    assert not new_code(project, "setLane(n);", head=head).results


@pytest.mark.parametrize("count, rules", [(32, [("shift", 4)]), (16, [])])
def test_a_constant_argument_that_breaks_the_callee_is_a_hazard_at_the_call(project, count, rules):
    head = "static unsigned mask(unsigned n) {\n  return (1u << n) - 1;\n}\n"
    assert project.patch(head, head + f"void f() {{ put(mask(8), mask({count})); }}\n").rules == rules


@pytest.mark.parametrize(
    "comment, left",
    [
        ("// laneproof: ignore", 0),
        ("// laneproof: ignore(shift) by design", 0),
        ("// laneproof: ignore(index)", 1),
        ("// laneproof: ignore(units)", 1),
        ("// laneproof: ignore(units, shift)", 0),
    ],
)
def test_a_comment_silences_one_finding(project, comment, left):
    answer = new_code(project, f"if (n > 32) return;\nput(1u << n); {comment}\nput(2u << n);")
    assert len(answer.hazards) == 1 + left and answer.omitted.get("silenced", 0) == 1 - left
