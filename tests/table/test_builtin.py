"""The sparse and tensor-core behaviours: their proofs, and the tables that the docs hold."""

import csv
import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
GENERATED = HERE.parents[1] / "docs/generated"
FILES = {
    **{f"{name}.md": [name, "--format", "markdown"] for name in ("spcompress", "spdecompress", "wgmma", "tcgen05")},
    **{f"{name}-rules.md": [name, "--rules", "--format", "markdown"] for name in ("spcompress", "spdecompress")},
    **{f"{name}.ll": [name, "--format", "lit"] for name in ("spcompress", "spdecompress")},
}
ONE_LANE = {"elem_bits": 8, "idx_size": 2, "mdata_lanes": 1}
FAILURES = {
    "sparse": {
        "twin-every-form-fits-223-registers": (
            {"elem_bits": 8, "idx_bits": 4, "num_src": 4, "num_tgt": 8, "repeat": 64},
            "more than 223",
        ),
        "twin-products-wrap-without-the-element-test": ({"elem_bits": 2**31 + 8}, "size wraps"),
        "V1-reviewed-spcompress-accepts-one-lane-metadata": (
            ONE_LANE | {"cdata_lanes": 4, "data_lanes": 8},
            "metadata has a second type",
        ),
        "V1-reviewed-spdecompress-accepts-one-lane-metadata": (
            ONE_LANE | {"num_tgt": 2, "cdata_lanes": 2, "data_lanes": 4},
            "metadata has a second type",
        ),
        "twin-three-bit-indices-straddle": ({"first": 10, "second": 11}, "leaves its register"),
        "twin-inverse-with-the-wrong-index-size": ({"data": [0, 1], "mdata": [32], "cdata": [65536]}, "not restored"),
        "twin-inverse-with-the-same-repeat-factor": ({"data": [0, 0], "mdata": [68], "cdata": [0]}, "another size"),
        "twin-floats-compared-as-bits": ({"a": 0, "b": 0x8000}, "wrong element"),
    },
    "tensor_core": {
        "W1-mlir-allows-f16-accumulator-for-bf16": ({"d": "f16", "a": "bf16", "b": "bf16"}, "MLIR allows"),
        "W2-nvgpu-refuses-8-bit-integers": ({"d": "s32", "a": "s8", "b": "s8"}, "MLIR refuses"),
        "W3-nvgpu-allows-16-bit-integers": ({"a": "s16"}, "MLIR allows"),
        "W4-triton-refuses-n-of-8": ({"n": 8}, "Triton refuses"),
        "twin-tcgen05-limit-on-a-wrapping-product": ({"shape": "16x128b", "num": 2**31}, "not listed"),
        "twin-tcgen05-without-least-lengths": ({"shape": "16x128b", "length": 1}, "no instruction has this length"),
    },
}


@pytest.mark.parametrize("behaviour", FAILURES)
def test_each_twin_fails_where_it_should_and_the_rest_is_proved(behaviour, proved):
    run, failures = proved(behaviour), FAILURES[behaviour]
    assert run.status == 0
    assert {name for name, verdict in run.verdicts.items() if verdict != "proved"} == failures.keys()
    for name, (inputs, message) in failures.items():
        example = run.results[name]["counterexample"]
        assert {n: v["lanes"] if isinstance(v, dict) else v for n, v in example["inputs"].items()} == inputs
        assert message in example["message"] and example["replayed"]


@pytest.mark.parametrize("file", FILES)
def test_the_generated_files_are_fresh(file, table):
    """LANEPROOF_REGENERATE=1 writes them again."""
    done = table(*FILES[file])
    assert done.status == 0
    if os.environ.get("LANEPROOF_REGENERATE"):
        (GENERATED / file).write_text(done.stdout)
    assert (GENERATED / file).read_text() == done.stdout


def cells(file):
    lines = (GENERATED / file).read_text().splitlines()
    return [line.replace("\\", "")[2:-2].split(" | ") for line in lines if re.match(r"\| [^-]", line)]


def test_the_sparse_rows_are_those_that_llvms_code_gives():
    with (HERE / "recorded/sparse-layouts.csv").open(newline="") as file:
        assert cells("spcompress.md") + cells("spdecompress.md")[1:] == list(csv.reader(file))


def test_the_tensor_core_row_counts():
    assert (len(cells("tcgen05.md")) - 1, len(cells("wgmma.md")) - 1) == (148, 474)


def test_which_sparse_guards_matter():
    compress, decompress = (
        {tuple(row[:n]) for row in cells(f"sp{op}-rules.md") for n in (2, 3)} for op in ("compress", "decompress")
    )
    assert compress >= {("repeat at most 64", "0"), ("253 registers", "0"), ("total_regs", "224")}
    assert decompress >= {
        ("253 registers", "0"),
        ("repeat at most 64", "10"),
        ("at most 4096 data bits", "0"),
        ("at least 32 data bits", "2"),
        ("kept elements fit a register", "11"),
        ("index reaches the group", "61"),
        ("253 registers", "at most 4096 data bits", "9"),
        ("total_regs", "224"),
    }


def test_review_removed_twelve_spellings_of_compress(table):
    file = HERE.parents[1] / "proofs/sparse/tables.py"
    args = ["--function", "spcompress_calls", "--against", f"{file}:reviewed_spcompress_calls", "--format", "json"]
    against = table(file, *args).json["against"]
    assert (against["gained"], [row[2] for row in against["lost"]]) == ([], [1] * 12)


@pytest.mark.parametrize(("name", "rows", "rules"), [("spcompress", 28, 5), ("spdecompress", 143, 9)])
def test_each_part_of_a_lit_test_parses(name, rows, rules, tool):
    _, valid, *invalid = re.split(r"(?m)^;--- .*\n", (GENERATED / f"{name}.ll").read_text())
    assert (valid.count(" = call "), len(invalid)) == (rows, rules)
    for part in [valid, *invalid]:
        command = [tool("opt-22", "opt-19"), "-disable-verify", "-disable-output"]
        assert subprocess.run(command, input=part, text=True, capture_output=True).stderr == ""
