"""However a file is damaged, it is used or clearly refused."""

import pytest

from benchmarks.fuzz_readers import READERS, Fuzzer


@pytest.fixture(scope="module")
def fuzzer(tool, tmp_path_factory):
    return Fuzzer(tmp_path_factory.mktemp("fuzz"), tool("llc-22"))


@pytest.mark.parametrize("reader", READERS)
def test_damaged_files_are_used_or_refused(fuzzer, reader):
    outcomes = {fuzzer.outcome(reader, seed) for seed in range(60 if reader == "saved" else 250)}
    assert "used" in outcomes and outcomes <= {"used", "refused"}
