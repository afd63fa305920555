from collections import Counter
from pathlib import Path

import pytest

from benchmarks.fuzz_ir import outcomes
from laneproof.errors import InputError
from laneproof.ir.module import Module

HERE = Path(__file__).parent


def test_damaged_files_are_read_or_refused():
    found = Counter(outcome for outcome, _ in outcomes([(HERE / "sample.ll").read_text()], 500))
    assert found.keys() == {"read", "refused"}


@pytest.mark.parametrize("text", ["@a = global i8 1\n@te", "@a = global <2 x i2> <i2 0, i"])
def test_a_file_that_ends_inside_a_word_is_cut_off(text):
    with pytest.raises(InputError, match="cut off"):
        Module(text)
