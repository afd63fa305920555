import json
import random
from pathlib import Path

import pytest

from benchmarks.packing_recorded import disagreements
from laneproof import POISON, UNDEF, Lanes
from models.packing import defects, repaired
from models.packing.layout import Array, Scalar, Struct, Vector, alloc_size, offsets, store_size
from models.packing.spec import wanted_bytes
from models.packing.upstream import LLVM_23, REVIEWED, FatalError

ROWS = [json.loads(line) for line in (Path(__file__).parent / "recorded.jsonl").read_text().splitlines()]


def test_the_models_give_what_real_compilers_gave():
    assert {row["verdict"] for row in ROWS} == {"ok", "wrong", "crash", "fatal"}
    assert [(row["type"], what) for row in ROWS for what in disagreements(row)] == []


def test_a_changed_recording_is_noticed():
    row = next(row for row in ROWS if row["verdict"] == "wrong" and "bytes" in row)
    assert list(disagreements({**row, "bytes": row["expected"]}))


@pytest.mark.parametrize("order", ["little", "big"])
def test_a_vector_is_stored_as_one_integer(order):
    rng = random.Random(0)
    for bits in [*range(1, 34), 64, 65, 128]:
        for length in (1, 2, 3, 5, 8, 9):
            lanes = [rng.getrandbits(bits) for _ in range(length)]
            joined = sum(lane << bits * rank for rank, lane in enumerate(lanes if order == "little" else lanes[::-1]))
            wanted, size = wanted_bytes(Vector(length, bits), lanes, order == "big"), -(-length * bits // 8)
            assert bytes(byte.value for byte in wanted) == joined.to_bytes(size, order)
            assert bytes(byte.care for byte in wanted) == ((1 << length * bits) - 1).to_bytes(size, order)


def test_undefined_lanes_and_padding_constrain_nothing():
    wanted = wanted_bytes(Struct((Vector(3, 4), Scalar(32))), [[UNDEF, 2, POISON], 7])
    assert [int(byte.care) for byte in wanted] == [0xF0, 0, 0, 0, 255, 255, 255, 255]


@pytest.mark.parametrize(
    ("kind", "store", "alloc"),
    [(Vector(3, 8), 3, 4), (Scalar(24), 3, 4), (Vector(5, 4), 3, 4), (Array(2, Vector(3, 32)), 32, 32)],
)
def test_sizes(kind, store, alloc):
    assert (store_size(kind), alloc_size(kind)) == (store, alloc)


def test_fields_are_aligned_unless_the_struct_is_packed():
    fields = (Scalar(8), Vector(3, 8), Scalar(8))
    assert (offsets(Struct(fields)), offsets(Struct(fields, packed=True))) == ([0, 4, 8, 12], [0, 1, 5, 6])


@pytest.mark.parametrize(
    ("bits", "lanes", "right", "as_reviewed"),
    [
        (4, [1, 2], [33], [33]),
        (4, [1, 2, 3], [33, 3], [33, 3]),
        (2, [0, 1, 2, 3], [228], [228]),
        (2, [0, 1, 2, 3, 0, 1], [228, 4], [228, 4]),
        (4, [1], [1], [1]),
        (4, [1, 2, 3, 4], [33, 67], [33, 50]),
        (2, [0, 1, 2, 3, 0, 1, 2, 3], [228, 228], [228, 57]),
    ],
)
def test_only_two_of_the_seven_reviewed_vectors_show_the_bug(bits, lanes, right, as_reviewed):
    kind, value = Vector(len(lanes), bits), Lanes(lanes, bits=bits)
    assert [byte.value for byte in wanted_bytes(kind, value)] == right
    assert list(LLVM_23.emit(kind, value)) == list(repaired.emit(kind, value)) == right
    assert list(REVIEWED.emit(kind, value)) == as_reviewed


@pytest.mark.parametrize(
    ("kind", "value", "defect"),
    [
        (Struct((Vector(2, 4), Scalar(8))), [[1, 2], 127], defects.P1),
        (Array(2, Vector(2, 4)), [[1, 2], [3, 4]], defects.P1),
        (Struct((Vector(4, 1), Scalar(16))), [[1, 0, 1, 1], 7], defects.P1),
        (Vector(3, 6), [1, 2, 3], defects.P2),
        (Vector(4, 6), [1, 2, 3, 4], defects.P3),
        (Vector(2, 12), [0x123, 0x456], defects.P4),
        (Vector(2, 24), [0, 0x030201], defects.P5),
        (Array(2, Scalar(24)), [1, 2], defects.P6),
        (Vector(4, 4), [UNDEF, UNDEF, 1, 2], defects.P7),
        (Struct((Vector(3, 4),)), [[1, 2, 3]], None),
    ],
)
def test_each_defect_is_told_from_the_others_and_repaired(kind, value, defect):
    assert defects.known_defect(kind, value) == defect
    value = defects.with_lanes(kind, value)
    assert list(repaired.emit(kind, value)) == [byte.value for byte in wanted_bytes(kind, value)]


def test_a_byte_of_undef_lanes_stops_llvm_23():
    with pytest.raises(FatalError):
        LLVM_23.emit(Vector(4, 4), Lanes([UNDEF, UNDEF, 1, 2], bits=4))
