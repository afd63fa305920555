"""Verdicts, smallest inputs and refusals."""

from unittest.mock import ANY

import pytest


def vector(bits, *lanes):
    return {"length": len(lanes), "bits": bits, "lanes": list(lanes)}


def test_the_examples_get_their_verdicts(laneproof):
    run = laneproof(
        "prove",
        *[f"examples/{n}.py" for n in ("swizzle", "int4_weights", "tile_loop", "select_fold")],
        "--format",
        "json",
    )
    assert run.status == 0
    assert {name: verdict for name, verdict in run.verdicts.items() if verdict != "proved"} == {
        "X1-swizzle-takes-the-wrong-row-bits": "refuted",
        "round_trip_unrolled": "bounded",
        "partial_group_is_dropped": "refuted",
        "grid_wraps_in_32_bits": "refuted",
        "undef_arm_may_be_dropped": "refuted",
    }
    assert run.results["grid_wraps_in_32_bits"]["counterexample"]["inputs"] == {"n": 2**32 - 127, "tile": 128}


@pytest.mark.parametrize(
    ("parameters", "body", "smallest"),
    [
        ("n: U32", "assume(n > 0); assert (n + 7) // 8 == (n - 1) // 8 + 1", {"n": 4294967289}),
        ("n: I32", "assert abs(int(n)) < 5", {"n": 5}),
        ("n: int", "assert n > -3", {"n": -3}),
        ("n: I8", "assert -n != 200", {"n": -128}),
        ("x: U8 | Undefined", "assert isinstance(x, U8)", {"x": "undef"}),
        ("x: U8 | Undefined", "assert x is not POISON and x != 200", {"x": 200}),
        ("k: Literal[9, 2], n: U8", "assert n < k", {"k": 9, "n": 9}),
        ("n: U8, k: Annotated[U8, OneOf(9, 2)]", "assert n < k", {"n": 2, "k": 2}),
        ("v: Lanes[U8]", "assert v[-1] == v[-1]", {"v": vector(8)}),
        ("v: Annotated[Lanes[I8], Bits(4)]", "assert all(x > -8 for x in v)", {"v": vector(4, -8)}),
        ("v: Annotated[Lanes[U8], Bits(1, 4)]", "assert len(v) * v.bits < 8", {"v": vector(4, 0, 0)}),
        ("a: Lanes[U8], b: Lanes[U8]", "assert len(a) < 3 and len(b) < 2", {"a": vector(8), "b": vector(8, 0, 0)}),
        ("v: Lanes[bool]", "assume(len(v) == 2); assert not any(v)", {"v": vector(1, False, True)}),
        ("v: Lanes[U8]", "assert sum(int(x) for x in v) < 300", {"v": vector(8, 45, 255)}),
        ("n: U8", "x = 100 // n; assume(n > 0); assert x < 101", {"n": 0}),
        ("n: U8", "assert n != 9; assume(n < 5)", {"n": 9}),
    ],
)
def test_the_smallest_input_is_found_and_replayed(verify, parameters, body, smallest):
    example = verify(f"@claim\ndef c({parameters}):\n    {body}").counterexample
    assert (example.inputs, example.replayed, example.minimal, example.location.line) == (smallest, True, True, 4)


@pytest.mark.parametrize(
    ("parameters", "body", "verdict"),
    [
        ("v: Lanes[U8]", "assume(len(v) == 8); assert sum(map(int, v)) <= 2040", "proved"),
        ("v: Lanes[U8]", "bound(len(v) <= 8); assert sum(map(int, v)) <= 2040", "bounded"),
        ("v: Lanes[U8]", "assume(len(v) * 2 == 8); assert len([x for x in v]) == 4", "proved"),
        ("v: Lanes[U8], i: int", "assume(all(x < 9 for x in v) and 0 <= i < len(v)); assert v[i] != 9", "proved"),
        ("v: Lanes[U8]", "assert Lanes(v) == v and refines(v, Lanes.filled(len(v), UNDEF))", "proved"),
        ("v: Lanes[U8]", "assert sum(map(int, v)) >= 0", "proved"),
        ("n: U8", "assume(n > 5 and n < 3); assert False", "vacuous"),
        ("n: U8", "assume(n * 2 == 1); assert False", "vacuous"),
        ("n: U8", "x = n + 1", "vacuous"),
        ("n: U8", "assert assume(n > 255) is None", "vacuous"),
        ("n: U8, b: bool", "assume(b); assert n <= 255", "proved"),
        ("n: U8", "assert n < 256 or n / 2", "proved"),
    ],
)
def test_verdicts(verify, parameters, body, verdict):
    result = verify(f"@claim\ndef c({parameters}):\n    {body}")
    assert result.verdict == verdict, result.reason
    assert result.expected == ("bounded" if verdict == "bounded" else "proved")


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("try:\n        pass\n    finally:\n        pass", "`try:`"),
        ("del n", "`del n`"),
        ("assert __import__('random').random() < 2", "__import__"),
        ("assert int(n) % 0.5 >= 0", "symbolic Python float"),
        ("assert str(n) != 'x'", "text that was made from a symbolic value"),
        ("assert (n + 0) is not (n + 1)", "`is` between two numbers"),
        ("g = (i for i in range(3)); assert sum(g) == sum(g)", "a second use of one iterator"),
        ("fs = [lambda: i for i in range(2)]; assert fs[0]() == 0", "keeps a comprehension's variable"),
        ("while True: pass", "may never end"),
        ("while n != 1: n += 2", "may never end"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name_and_line(verify, body, named):
    result = verify(f"@claim\ndef c(n: U8):\n    {body}\n    assert True")
    assert result.verdict == "unknown"
    assert named in result.reason and result.reason.endswith(".py:4")


def test_a_parameter_needs_a_domain(verify):
    result = verify("@claim\ndef c(n: float):\n    assert n == n")
    assert result.verdict == "unknown" and "`n: float`" in result.reason


def test_classes_closures_and_patterns(verify):
    text = """
        class Kind(enum.Enum):
            LOW = 0
            HIGH = 4

            def place(self, x):
                return x << self.value

        class Pair(NamedTuple):
            low: U8
            high: U8 = U8(0)

        @dataclasses.dataclass
        class Buffer:
            bytes: list = dataclasses.field(default_factory=list)

            @property
            def last(self):
                return self.bytes[-1]

        @functools.cache
        def mask(bits):
            return (1 << bits) - 1

        @claim
        def c(x: U8):
            buffer = Buffer()
            match Pair(x & mask(4))._replace(high=x >> 4):
                case Pair(0, 0):
                    buffer.bytes.append(U8(0))
                case (low, high) if high != SKIPPED:
                    buffer.bytes += [Kind(0).place(low) | Kind.HIGH.place(high)]
            assert buffer == Buffer([x]) and buffer.last == x
        """
    assert verify(text.replace("SKIPPED", "16")).verdict == "proved"
    assert verify(text.replace("SKIPPED", "7")).counterexample.inputs == {"x": 0x70}


def test_a_run_changes_its_own_copy_of_a_global(verify):
    text = "seen = []\n@claim\ndef c(b: bool):\n    seen.append(b)\n    assert len(seen) == 1"
    assert verify(text).verdict == "bounded"  # a second call would find it changed


def test_a_long_vector_is_kept_sparsely_and_one_too_long_is_not_replayed(verify):
    example = verify("@claim\ndef c(v: Lanes[U8]):\n    assert len(v) < 100_000 or v[7] == 0").counterexample
    assert example.inputs == {"v": {"length": 100_000, "bits": 8, "lanes": None, "fill": 0, "others": {"7": ANY}}}
    assert example.replayed
    example = verify("@claim\ndef c(v: Lanes[U8]):\n    assert len(v) < 1 << 30").counterexample
    assert example.inputs == {"v": {"length": 1 << 30, "bits": 8, "lanes": None}}
    assert not example.replayed and "2,097,152" in example.not_replayed_because


def test_a_budget_that_runs_out_is_unknown(verify):
    text = "@claim\ndef c(a: U64, b: U64):\n    assert (a ^ b) * (a | b) != 0x7A3B5C9D1E2F4861 or a * a * b != 77"
    result = verify(text, budget=2000)
    assert result.verdict == "unknown" and "--budget" in result.reason


@pytest.mark.parametrize("limit", ["len(v) <= 6", "n <= 6 and len(v) == 3"])
def test_lists_whose_size_follows_an_input(verify, limit):
    text = f"""
        @claim
        def c(v: Lanes[U8], n: U8):
            bound({limit})
            items = [v[i] for i in range(len(v)) if i < n]
            assert all(item == v[i] for i, item in enumerate(items)) and len(items) != WRONG
        """
    assert verify(text.replace("WRONG", "7")).verdict == "bounded"
    assert verify(text.replace("WRONG", "3")).counterexample.inputs["n"] == 3


def test_a_partial_made_in_a_claim(verify):
    text = """
        @claim
        def c(n: U8):
            scaled = functools.partial(lambda a, b, by: (a + b) * by, n, by=3)
            assert scaled(1) == 3 * n + 3 and scaled(1, by=2) != 8
        """
    assert verify(text).counterexample.inputs == {"n": 3}
