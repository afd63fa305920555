"""However a file is damaged, it is used or clearly refused."""

import copy
import json

import pytest

from benchmarks.fuzz_readers import READERS, Fuzzer, command


@pytest.fixture(scope="module")
def fuzzer(tool, tmp_path_factory):
    return Fuzzer(tmp_path_factory.mktemp("fuzz"), tool("llc-22"))


@pytest.mark.parametrize("reader", READERS)
def test_damaged_files_are_used_or_refused(fuzzer, reader):
    outcomes = {fuzzer.outcome(reader, seed) for seed in range(60 if reader == "saved" else 250)}
    assert "used" in outcomes and outcomes <= {"used", "refused"}


@pytest.mark.parametrize("path", ["a\0b", "\ud800", "x" * 300], ids=["NUL", "surrogate", "long"])
def test_a_saved_path_that_no_file_can_have(fuzzer, tmp_path, path):
    of_a_claim, of_an_audit = (copy.deepcopy(documents[0]) for documents in fuzzer.counterexamples)
    of_a_claim["origin"]["behaviour"] = of_an_audit["counterexample"]["location"]["file"] = path
    for document, outcome in ((of_a_claim, "refused"), (of_an_audit, "used")):
        (file := tmp_path / "saved.json").write_text(json.dumps(document))
        assert command("replay", file, "--format", "html") == outcome
