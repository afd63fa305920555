"""The sparse and tensor-core models on concrete values."""

import math
import struct
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from benchmarks.recorded_tables import comparisons
from laneproof import U32, Lanes
from models.sparse.data import compresses_to, decompress
from models.sparse.selection import Element, Keep, merit
from models.sparse.spec import Form, compress_form


def registers(*values):
    return Lanes([U32(value) for value in values])


def largest_byte(value):
    return merit(value, Element.U8, Keep.LARGEST)


def test_the_models_agree_with_recorded_ptxas_runs():
    compared = list(comparisons(Path(__file__).parent / "recorded"))
    assert [run for _, agrees, run in compared if not agrees] == []
    assert len(Counter((table, run["ptxas_verdict"]) for table, _, run in compared)) == 8


def test_a_worked_example_squeezes_and_expands():
    form, data = compress_form(8, 2, 1), registers(0x0A1E0514, 0x02630701)
    assert compresses_to(form, data, registers(0x98), registers(0x63071E14), largest_byte)
    assert not compresses_to(form, data, registers(0x94), registers(0x63070514), largest_byte)
    assert not compresses_to(form, data, registers(0x198), registers(0x63071E14), largest_byte)
    assert decompress(form, registers(0x98), registers(0x63071E14)) == registers(0x001E0014, 0x00630700)


def test_ties_are_left_open():
    form, data = compress_form(16, 2, 1), registers(0x0005_0005, 0x0001_0005)
    allowed = [m for m in range(16) if compresses_to(form, data, registers(m), registers(0x0005_0005), int)]
    assert allowed == [0b01_00, 0b10_00, 0b10_01]


def test_an_index_outside_its_group_is_an_error():
    with pytest.raises(IndexError):
        decompress(Form(8, 4, 1, 4, 1), registers(4), registers(7))


def e4m3(bits):
    exponent, fraction = bits >> 3 & 15, bits & 7
    size = math.nan if bits & 127 == 127 else (fraction / 8 + (exponent > 0)) * 2.0 ** (max(exponent, 1) - 7)
    return -size if bits >> 7 else size


NUMBERS = {
    Element.U8: float,
    Element.S8: lambda bits: float(struct.unpack("b", bytes([bits]))[0]),
    Element.E5M2: lambda bits: struct.unpack("<e", bytes([0, bits]))[0],
    Element.E4M3: e4m3,
    Element.F16: lambda bits: struct.unpack("<e", struct.pack("<H", bits))[0],
    Element.BF16: lambda bits: struct.unpack("<f", struct.pack("<I", bits << 16))[0],
}


@pytest.mark.parametrize("element", Element)
@pytest.mark.parametrize("keep", Keep)
def test_merit_follows_the_numbers(element, keep):
    def wanted(bits):
        number = NUMBERS[element](bits)
        order = (abs(number), 0) if "MAGNITUDE" in keep.name else (number, math.copysign(1, number))
        sense = 1 if "LARGEST" in keep.name else -1
        return (1,) if math.isnan(number) else (0, sense * order[0], sense * order[1])

    patterns = range(256) if element.bits == 8 else [high << 7 | low for high in range(512) for low in (0, 1)]
    ranked = sorted((bits for bits in patterns if (element, bits) != (Element.S8, 128)), key=wanted)
    for worse, better in pairwise(ranked):
        low, high = merit(U32(worse), element, keep), merit(U32(better), element, keep)
        assert low == high if wanted(worse) == wanted(better) else low < high
