"""Users' tables through the command line: rows, order, verdicts and formats."""

import math
from pathlib import Path

import pytest

OCCUPANCY = Path(__file__).parents[2] / "examples/occupancy.py"
ROTATED = sorted({(byte << r | byte >> 16 - r) % 2**16 for byte in range(64) for r in range(0, 16, 2)})

# The parameters, the body, and the rows worked out another way.
TABLES = {
    "wrapping": ("x: U32", 'rule("r", x * 4 == 12)', [[3 + n * 2**30] for n in range(4)]),
    "signed": (
        "x: I16, step: Annotated[I16, OneOf(4, 3)]",
        'rule("r", -7 <= x <= 4 and x % step == 0); return {"q": x // step}',
        [[-6, 3, -2], [-4, 4, -1], [-3, 3, -1], [0, 4, 0], [0, 3, 0], [3, 3, 1], [4, 4, 1]],
    ),
    "unbounded integers": (
        "n: int, d: int",
        'rule("d", 1 <= d <= 3); rule("q", n // d == -2)',
        [[n, d] for n in range(-9, 0) for d in (1, 2, 3) if n // d == -2],
    ),
    "three factors": (
        "x: U32, y: U32, z: U32",
        'rule("sides", 0 < x <= 1024 and 0 < y <= 1024 and 0 < z <= 64); rule("threads", x * y * z == 96)',
        [[x, y, 96 // x // y] for x in range(1, 97) for y in range(1, 97) if 96 % (x * y) == 0 and x * y > 1],
    ),
    "bit patterns": (
        "x: U16",
        'rule("rotated", any(x << r | x >> (16 - r) % 16 < 64 for r in range(0, 16, 2)))',
        [[x] for x in ROTATED],
    ),
    "a loop": (
        "n: U32",
        'rule("n", 1 <= n <= 9)\n    depth = 0\n    while n > 1: n = (n + 1) // 2; depth += 1\n    return {"d": depth}',
        [[n, math.ceil(math.log2(n))] for n in range(1, 10)],
    ),
    "floats, which are run": (
        "n: U32",
        'rule("n", n < 9); rule("share", int(n) / 8 > 0.7); return {"share": int(n) / 8}',
        [[6, 0.75], [7, 0.875], [8, 1.0]],
    ),
    "undefined": ("u: U8 | Undefined", 'rule("u", isinstance(u, Undefined) or u < 1)', [[0], ["undef"], ["poison"]]),
    "a case listed twice": ("n: Annotated[int, OneOf(8, 4, 8)]", "pass", [[8], [4]]),
}


@pytest.mark.parametrize("name", TABLES)
def test_rows(name, table, written):
    parameters, body, rows = TABLES[name]
    done = table(written(f"@table\ndef mine({parameters}):\n    {body}\n"), "--format", "json")
    assert (done.status, done.result["name"], done.result["verdict"]) == (0, "mine", "proved")
    assert done.json["table"]["rows"] == rows


def test_the_occupancy_example(table):
    listed = table(OCCUPANCY, "--format", "json").json["table"]
    assert listed["columns"] == ["target", "vgprs", "group_size", "blocks", "waves"]
    assert (len(listed["rows"]), listed["idle_rules"]) == (288, ["fits the register file", "six-bit field"])


KINDS = """
    class Space(Enum):
        SHARED = 3
        GLOBAL = 1

    @table
    def kinds(space: Space, wide: bool):
        rule("wide is global", space is Space.GLOBAL or not wide)
        return {"text": "=1+1" if wide else "a,|b"}
"""


def test_csv_keeps_cases_as_listed_and_text_as_text(table, written):
    lines = ["space,wide,text", 'SHARED,false,"a,|b"', 'GLOBAL,false,"a,|b"', "GLOBAL,true,'=1+1"]
    assert table(written(KINDS), "--format", "csv").stdout.splitlines() == lines


def test_markdown_keeps_text_as_text(table, written):
    assert "| SHARED | false | a,\\|b |" in table(written(KINDS), "--format", "markdown").stdout


def test_a_failing_input_refutes_the_table_and_replays(table, written, laneproof, tmp_path):
    path = written("""
        @table
        def mine(n: U16):
            rule("n", n < 300 and n % 12 == 0)
            assert n < 256, "the field overflows"
    """)
    done = table(path, "--format", "json", "--save", tmp_path / "saved")
    example = done.result["counterexample"]
    assert (done.status, example["inputs"], example["replayed"]) == (1, {"n": 264}, True)
    assert len(done.json["table"]["rows"]) == 22
    assert "the field overflows" in laneproof("replay", tmp_path / "saved").stdout


def test_a_failure_in_code_that_is_only_run_refutes_too(table, written):
    path = written('@table\ndef mine(n: U8):\n    rule("n", n < 5)\n    return {"log": math.log2(int(n))}')
    assert table(path, "--format", "json").result["counterexample"]["inputs"] == {"n": 0}


def test_unsupported_code_on_many_inputs_decides_nothing(table, written):
    done = table(written('@table\ndef mine(n: U32):\n    rule("half", int(n) / 2 < 5)'), "--format", "json")
    assert (done.status, done.result["verdict"]) == (3, "unknown") and "mine.py:7" in done.result["reason"]
    assert (done.json["table"]["idle_rules"], done.json["table"]["undecided_rules"]) == ([], ["half"])


def test_a_bound_makes_the_table_bounded(table, written):
    done = table(written("@table\ndef mine(n: U32):\n    bound(n < 3)"), "--format", "json")
    assert (done.status, done.result["verdict"], len(done.json["table"]["rows"])) == (0, "bounded", 3)


def test_an_empty_table_names_the_rules_that_conflict(table, written):
    path = written("""
        @table
        def mine(n: U32):
            rule("big", n > 100)
            rule("even", n % 2 == 0)
            rule("small", n < 50)
    """)
    done = table(path, "--format", "json")
    assert (done.status, done.result["verdict"]) == (3, "vacuous")
    assert done.result["reason"].endswith("these rules conflict: 'big', 'small'")


HUGE = '@table\ndef mine(n: U32):\n    rule("not zero", n != 0)\n    return {"less": n - 1}'


@pytest.mark.parametrize(("options", "limit"), [((), "100,000"), (("--max-rows", 7), "7")])
def test_four_billion_rows_are_refused(options, limit, table, written):
    done = table(written(HUGE), "--format", "csv", *options)
    assert (done.status, done.stdout) == (3, "n,less\n") and f"more than {limit} rows" in done.stderr


def test_where_narrows_a_table_that_is_too_large(table, written):
    done = table(written(HUGE), "--format", "csv", "--max-rows", 7, "--where", "less < 2")
    assert (done.status, done.stdout) == (0, "n,less\n1,0\n2,1\n")


def test_an_enumeration_that_was_cut_short_says_so(table, written):
    path = written(
        '@table\ndef mine(a: U32, b: U32):\n    rule("r", U64(a) * U64(b) == 2147483647 * 2147483629 or a < 2 > b)'
    )
    done = table(path, "--format", "csv", "--budget", 20_000)
    assert done.status == 3 and "cut short" in done.stderr


def test_returning_none_is_pointed_out(table, written):
    path = written('@table\ndef mine(odd: bool):\n    return None if odd else {"half": 1}')
    assert "only rule() does" in table(path).stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["spcompres"], "did you mean spcompress?"),
        ([OCCUPANCY, "--function", "ocupancy"], "did you mean occupancy?"),
        ([OCCUPANCY, "--where", "wave > 2"], "did you mean waves?"),
        ([OCCUPANCY, "--where", "waves >"], "takes a Python expression"),
        ([OCCUPANCY, "--why", "vgpr=3"], "did you mean vgprs?"),
        ([OCCUPANCY, "--why", "target=gfx90"], "did you mean gfx90"),
        ([OCCUPANCY, "--why", "vgprs=-1"], "does not fit"),
        ([OCCUPANCY, "--format", "lit"], "is for these tables: spcompress, spdecompress"),
        ([OCCUPANCY, "--format", "csv", "--rules", "--why", "vgprs=3"], "cannot hold"),
        (["sparse"], "choose one of spcompress"),
        ([OCCUPANCY.with_name("swizzle.py")], "has no table"),
        (["missing.py"], "cannot read"),
    ],
)
def test_a_wrong_call_gets_one_line(args, message, table):
    done = table(*args)
    assert (done.status, done.stdout, done.stderr.count("\n")) == (2, "", 1) and message in done.stderr


def test_a_rule_on_a_tuple_is_no_proof(table, written):
    path = written('@table\ndef t(n: U32):\n    rule("r", n < 4)\n    rule("small", (n < 2, "why"))')
    assert table(path, "--format", "json").result["verdict"] != "proved"
