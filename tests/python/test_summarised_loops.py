"""Loops with no invariant, and lists and tuples of any length."""

import textwrap

import pytest

from benchmarks import generated_loops


def claim(parameters, body):
    return f"@claim\ndef c({parameters}):\n" + textwrap.indent(textwrap.dedent(body).strip(), "    ")


# Each is proved as it stands, and refuted with the edit.
CLAIMS = {
    "comprehension": (
        "a: list[int]",
        "b = [2 * x for x in reversed(a)]\nassert not a or b[-1] == 2 * a[0]",
        ("b[-1]", "b[0]"),
    ),
    "filter": ("a: list[int]", "assert all(x > 0 for x in [y for y in a if y > 0])", ("y > 0", "y >= 0")),
    "maximum": (
        "a: tuple[int, ...]",
        "assume(len(a) > 0)\nm = max(a)\nassert m in a and all(x <= m for x in a)",
        ("x <= m", "x >= m"),
    ),
    "prefix sums in place": (
        "a: list[int]",
        """
        old = a[:]
        for i in range(1, len(a)):
            a[i] += a[i - 1]
        assert all(a[i] - a[i - 1] == old[i] for i in range(1, len(a)))
        """,
        ("+= a[", "+= old["),
    ),
    "neighbours": (
        "a: list[int]",
        """
        out = []
        for x in a:
            if not out or out[-1] != x:
                out.append(x)
        assert all(out[i] != out[i + 1] for i in range(len(out) - 1))
        """,
        ("out[-1]", "out[0]"),
    ),
    "two sums": (
        "a: Lanes[U8]",
        "total = 0\nfor x in a:\n    total += int(x)\nassert total == sum(int(y) for y in a)",
        ("int(y)", "int(y & 127)"),
    ),
    "search": (
        "a: list[int], x: int",
        """
        at = None
        for i in range(len(a)):
            if a[i] == x:
                at = i
                break
        assert at is None or at == a.index(x)
        """,
        ("break", "continue"),
    ),
    "tiles": (
        "n: int, tile: int, i: int",
        """
        assume(0 <= i < n and tile > 0)
        seen = [0] * n
        for start in range(0, n, tile):
            for j in range(start, min(start + tile, n)):
                seen[j] += 1
        assert seen[i] == 1
        """,
        None,
    ),
    "histogram": (
        "a: Lanes[U8], b: U8",
        "counts = [0] * 256\nfor x in a:\n    counts[x] += 1\nassert counts[b] <= len(a)",
        None,
    ),
    "accumulator": (
        "a: Lanes[U8], i: int",
        """
        assume(0 <= i < len(a) // 2 * 2)
        out, held, bits = [], U8(0), 0
        for x in a:
            held |= (x & 15) << 4 * bits
            bits += 1
            if bits == 2:
                out.append(held)
                held, bits = U8(0), 0
        assert out[i // 2] >> 4 * (i % 2) & 15 == a[i] & 15
        """,
        ("held, bits = U8(0), 0", "bits = 0"),
    ),
    "floats": (
        "a: Lanes[U8]",
        "scale = 1.0\nfor i in range(len(a)):\n    if i == 300:\n        scale = 0.5\nassert scale > 0.25",
        ("= 0.5", "= 0.125"),
    ),
    "slices": ("a: list[int], n: int", "assert a[:n] + a[n:] == a and a[::-1][::-1] == a", ("a[n:]", "a[n + 1:]")),
    "pairs": ("p: list[tuple[int, U8]], q: tuple[int, U8]", "assert (p + [q])[-1] == q", ("[-1]", "[0]")),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_a_claim_is_proved_for_every_length_and_its_twin_is_refuted(verify, name):
    parameters, body, edit = CLAIMS[name]
    result = verify(claim(parameters, body))
    assert result.verdict == "proved", result.reason
    if edit:
        assert verify(claim(parameters, body.replace(*edit))).counterexample.replayed


def test_a_late_bug_is_replayed_without_unrolling(verify):
    body = """
        out = Lanes.filled(len(a), U8(0))
        for k in range(len(a)):
            out[k] = a[k % 5000]
        assert out == a
    """
    example = verify(claim("a: Lanes[U8]", body)).counterexample
    assert example.inputs["a"]["lanes"] == [0] * 5000 + [1] and example.replayed and example.minimal


def test_a_loop_that_may_not_end_is_not_proved(verify):
    body = "done = 0\nwhile done < len(a):\n    done += int(U16(len(a) - done))\nassert done == len(a)"
    result = verify(claim("a: Lanes[U8]", body), cpu_limit=1)
    assert result.verdict == "unknown" and "`done`" in result.reason


def test_verbose_shows_the_invariant(verify):
    body = "out = []\nfor i in range(len(a)):\n    out.append(a[i] + 1)\nassert len(out) == len(a)"
    notes = "\n".join(verify(claim("a: list[int]", body), verbose=True).notes)
    assert "len(out) == i" in notes and "out[j] == a[j] + 1" in notes


def test_the_budget_bounds_the_whole_result(verify, monkeypatch):
    monkeypatch.setattr("laneproof.smt.solver.meter._QUERIES_PER_RESULT", 0.001)
    result = verify(
        claim("a: U64, b: U64", "assert (a * b ^ a) * b != 0x123456789ABCDEF1 * a + 0x10000000003 or a < 5")
    )
    assert result.verdict == "unknown" and "for one result" in result.reason and "--budget" in result.reason


@pytest.mark.parametrize("seed", [1, 3])
def test_generated_loops(seed):
    generated_loops.trial(seed)
