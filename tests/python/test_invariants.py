"""An invariant is checked, never trusted."""

import pytest

COPY = """
def copy(v):
    out = Lanes[U8]()
    for i in range(len(v)):
        {body}
    return out

@invariant(copy)
def so_far(v, out, i):
    return {holds}

@claim(using=[so_far])
def c(v: Lanes[U8]):
    assert {goal}
"""
RIGHT = {
    "body": "out.append(v[i])",
    "holds": "len(out) == i and all(out[j] == v[j] for j in range(i))",
    "goal": "copy(v) == v",
}


def copying(**changes):
    return COPY.format(**RIGHT | changes)


def test_a_right_invariant_proves_every_length(verify):
    assert verify(copying()).verdict == "proved"


@pytest.mark.parametrize(
    ("holds", "named"),
    [
        ("False", "so_far does not hold when the loop starts"),
        ("i == 0 and len(out) == 0", "so_far is not kept"),
        ("len(out) == i", "`assert copy(v) == v` fails"),
        ("assume(False)", "assume() or bound() inside an invariant"),
        ("out.append(U8(0)) is None", "changes a variable or an object"),
        ("len(out) == i and all(out[j] == v[j] for j in range(i + 1))", "index outside a vector"),
    ],
)
def test_a_wrong_invariant_is_unknown_and_names_the_check(verify, holds, named):
    result = verify(copying(holds=holds))
    assert result.verdict == "unknown" and named in result.reason


@pytest.mark.parametrize(
    ("body", "length"),
    [
        ("out.append(v[i] | 1)", 1),
        ("out.append(v[i % 256])", 257),
        ("out.append(v[U8(i)])", 257),
        ("out.append(v[i] if i != 700 else UNDEF)", 701),
        ("out.append(v[i])\n        if i == 20: break", 22),
        ("out.append(v[i])\n        if i == 90: return Lanes()", 91),
        ("out.append(v[i])\n        alias = v\n        if i == 50: alias[0] = U8(1)", 51),
    ],
)
def test_a_bug_is_refuted_at_its_smallest_length(verify, body, length):
    example = verify(copying(body=body)).counterexample
    assert (example.inputs["v"]["length"], example.replayed, example.minimal) == (length, True, True)


def test_an_assert_that_only_a_weak_invariant_reaches_proves_nothing(verify):
    text = copying(holds="True", goal="assume(len(copy(v)) > len(v)) is None")
    assert verify(text).verdict in ("unknown", "vacuous")


def test_what_a_callee_changes_is_made_arbitrary(verify):
    text = """
        def count(n, seen):
            def note(i):
                if i == 1000:
                    seen[0] = True
            for i in range(n):
                note(i)

        @invariant(count)
        def nothing(i):
            return True

        @claim(using=[nothing])
        def c(n: int):
            seen = [False]
            count(n, seen)
            assert not seen[0]
        """
    assert not verify(text).verdict.passed


HALVE = """
def steps(n):
    taken = 0
    while n > 0:
        n -= {by}
        taken += 1
    return taken

@invariant(steps, "while n", start=lambda n: {{"first": n}}, {decreases})
def accounted(n, taken, first):
    return n >= 0 and taken * {by} + n == first

@claim(using=[accounted])
def c(n: int):
    assume(n >= 0)
    assert steps(n) == n
"""


@pytest.mark.parametrize(
    ("by", "decreases", "reason"),
    [
        (1, "decreases=lambda n: n", ""),
        (1, "", "needs decreases="),
        (1, "decreases=lambda n: n - 5", "negative when a pass starts"),
        (1, "decreases=lambda first: first", "does not lower"),
        (0, "decreases=lambda n: n", "does not lower"),
    ],
)
def test_a_while_loop_must_be_shown_to_end(verify, by, decreases, reason, monkeypatch):
    monkeypatch.setattr("laneproof.python.loops.MAX_CONCRETE_PASSES", 1000)
    result = verify(HALVE.format(by=by, decreases=decreases))
    assert result.verdict == ("unknown" if reason else "proved") and reason in result.reason


def test_nested_loops_break_and_the_counter_afterwards(verify):
    text = """
        def grid(rows, limit):
            cells = 0
            for r in range(rows):
                for c in range(10, limit, 3):
                    if c >= 40:
                        break
                    cells += 1
            return cells, r

        @invariant(grid, "for r")
        def outer(cells, r):
            return cells <= 10 * r

        @invariant(grid, "for c")
        def inner(cells, r, c):
            return c <= 40 and 3 * cells <= 30 * r + c - 10

        @claim(using=[outer, inner])
        def c(rows: int, limit: int):
            assume(rows >= LEAST)
            cells, last = grid(rows, limit)
            assert cells <= 10 * rows and last == rows - 1
        """
    assert verify(text.replace("LEAST", "1")).verdict == "proved"
    assert verify(text.replace("LEAST", "0")).counterexample.inputs == {"rows": 0, "limit": 0}


def test_a_header_that_names_no_loop(verify):
    result = verify(copying().replace("@invariant(copy)", "@invariant(copy, 'for k')"))
    assert result.verdict == "unknown" and "for i in range(len(v))" in result.reason


def test_a_counter_that_wraps_is_found_without_an_invariant(verify):
    result = verify("""
        @claim
        def counts(v: Lanes[U8]):
            count = U8(0)
            for _ in v:
                count += 1
            assert int(count) == len(v)
        """)
    assert result.verdict == "refuted"
