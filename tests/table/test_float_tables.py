"""Floats as parameters and columns."""

import pytest

from laneproof.cli.main import main

SCALED = """
@table
def scaled(x: E2M1, by: Annotated[F16, OneOf(0.5, 3)]):
    y = F16(x) * by
    rule("small", abs(y) <= 1.5)
    rule("exact", F16(E2M1(y)) == y)
    return {"y": y}
"""


@pytest.mark.parametrize("name", ["F16", "BF16", "F32", "F64", "E4M3", "E5M2", "E3M2", "E2M3", "E2M1", "E8M0"])
def test_every_format(table, written, name):
    source = f"@table\ndef t(x: {name}):\n    rule('x', x in (1, 2))\n    return {{'y': x + x}}"
    run = table(written(source), "--format", "json")
    assert run.result["verdict"] == "proved"
    assert [[cell["value"] for cell in row] for row in run.json["table"]["rows"]] == [["1.0", "2.0"], ["2.0", "4.0"]]


def test_rows_ascend_and_zeros_are_apart(table, written):
    run = table(written(SCALED), "--format", "csv", "--where", "by == 3")
    assert run.stdout.split() == ["x,by,y", "-0.5,3.0,-1.5", "-0.0,3.0,-0.0", "0.0,3.0,0.0", "0.5,3.0,1.5"]


def test_where_narrows_a_table_that_is_too_large(table, written):
    file = written("@table\ndef t(x: F32):\n    rule('x', x > 0)")
    run = table(file, "--format", "csv", "--max-rows", 9, "--where", "1 <= x < 1.0000002")
    assert run.stdout.split() == ["x", "1.0", "1.0000001"]


def test_why_and_rules(table, written):
    file = written(SCALED)
    for given in ("x=6,by=3", "x=0x7,by=3.0 (0x4200)"):
        assert "abs(y) = 18.0 (0x4c80)" in table(file, "--why", given).stdout
    assert "rounds to 0.5" in table(file, "--why", "x=0.7").stderr
    assert table(file, "--rules", "--format", "json").json["maxima"]["y"]["value"]["value"] == "1.5"


def test_a_failure_is_saved_and_replays(table, written, tmp_path):
    file = written("@table\ndef t(x: E5M2):\n    rule('x', x >= 1)\n    return {'n': U8(x)}")
    run = table(file, "--format", "json", "--save", tmp_path / "saved")
    assert run.result["counterexample"]["inputs"] == {"x": {"type": "e5m2", "bits": 0x5C, "value": "256.0"}}
    assert main(["replay", *map(str, (tmp_path / "saved").glob("*.json"))]) == 1
