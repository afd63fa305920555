"""`--why`, `--rules` and `--against`."""

LOADS = """
    @table
    def loads(bits: U32, lanes: Literal[1, 2, 4]):
        rule("not empty", bits != 0)
        rule("element size", bits in (32, 64))
        rule("128 bits", bits * lanes <= 128)
        rule("16 bytes", bits * lanes // 8 <= 16)
        rule("a cache line", bits * lanes <= 512)
        return {"bytes": bits * lanes // 8}
"""


def roles(done):
    return {role["name"]: role for role in done.json["rules"]}


def test_why_names_each_broken_rule_and_the_nearest_row(table, written):
    why = table(written(LOADS), "--why", "bits=48,lanes=4", "--format", "json").json["why"]
    assert [broken["rule"] for broken in why["broken"]] == ["element size", "128 bits", "16 bytes"]
    assert why["broken"][1]["numbers"].startswith("bits * lanes <= 128; bits * lanes = 192")
    assert (why["legal"], why["nearest"]) == (False, {"bits": 32, "lanes": 4, "bytes": 16})


def test_why_on_a_row_with_a_parameter_left_out(table, written):
    why = table(written(LOADS), "--why", "bits=0x40", "--format", "json").json["why"]
    assert (why["legal"], why["inputs"], why["broken"]) == (True, {"bits": 64, "lanes": 1}, [])


def test_rules_that_cover_for_each_other(table, written):
    done = table(written(LOADS), "--rules", "--format", "json")
    found = roles(done)
    assert done.json["table"]["idle_rules"] == ["not empty", "128 bits", "16 bytes", "a cache line"]
    assert [name for name, role in found.items() if role["rejects"] is False] == ["16 bytes", "a cache line"]
    cover = {other["name"]: other for other in found["16 bytes"]["redundant_while"]}["128 bits"]
    assert (cover["added"], cover["exact"], cover["example"]) == (1, True, {"bits": 64, "lanes": 4})
    assert done.json["maxima"] == {"bytes": {"value": 16, "at": {"bits": 32, "lanes": 4}}}


def test_what_a_rule_keeps_out_includes_what_wraps(table, written):
    added = roles(table(written(LOADS), "--rules", "--format", "json"))["element size"]["added"]
    assert added == sum(lanes * (128 // lanes + 1) - 1 for lanes in (1, 2, 4)) - 5


def test_a_rule_that_only_prevents_a_failure_is_needed(table, written):
    path = written("""
        @table
        def mine(d: U8):
            rule("not zero", d != 0)
            rule("large quotient", 8 // d >= 2)
    """)
    role = roles(table(path, "--rules", "--format", "json"))["not zero"]
    assert (role["idle"], role["added"], role["failure"]) == (False, 0, "division by zero")


def test_the_rules_of_a_table_that_is_called_are_its_own(table, written):
    pairs = """
    @table
    def pairs(bits: U32):
        rule("loads", loads(bits, 4) is not None)
    """
    done = table(written(LOADS + pairs), "--function", "pairs", "--rules", "--format", "json")
    assert (done.json["table"]["rows"], list(roles(done))) == ([[32]], ["loads"])


def test_against_lists_rows_gained_lost_and_changed(table, written):
    old = written(LOADS.replace("(32, 64)", "(32, 128)").replace("lanes // 8}", "min(lanes, 2) // 8}"), "old.py")
    against = table(written(LOADS), "--against", old, "--format", "json").json["against"]
    assert (against["gained"], against["lost"]) == ([[64, 1, 8], [64, 2, 16]], [[128, 1, 16]])
    assert against["changed"] == [{"was": [32, 4, 8], "now": [32, 4, 16]}]


def test_an_incomplete_table_is_not_compared(table, written):
    old = written("@table\ndef loads(bits: U32, lanes: Literal[1]):\n    pass", "old.py")
    done = table(written(LOADS), "--against", old, "--max-rows", 10, "--format", "json")
    assert done.status == 3 and "against" not in done.json
