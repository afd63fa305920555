"""Arrays as lambda terms."""

from laneproof.smt import terms as t
from laneproof.smt.terms import Array, FunctionSymbol, Model

F = FunctionSymbol("f", (8,), 8)


def byte(value):
    return t.const(value, 8)


def test_a_read_sees_the_last_store():
    i = t.var("i", 8)
    array = Array.unknown(F).store(byte(1), byte(5)).store(byte(2), byte(6))
    assert array[byte(1)] is byte(5)
    assert array[byte(3)] is t.apply(F, byte(3))
    assert array.store(i, byte(7))[i] is byte(7)


def test_a_range_may_be_copied_onto_itself():
    array = Array.of(8, lambda i: i)
    moved = array.store_range(byte(2), byte(3), array.shifted(byte(1)))
    assert [Model()[moved[byte(i)]] for i in range(6)] == [0, 1, 1, 2, 3, 5]


def test_an_inner_array_does_not_capture_the_outer_index():
    array = Array.of(8, lambda i: Array.of(8, lambda j: t.sub(i, j))[byte(1)])
    assert array[byte(9)] is byte(8)


def test_a_function_is_replaced_by_an_array():
    doubled = Array.of(8, lambda i: t.add(i, i))
    assert Array.unknown(F).shifted(byte(1)).with_arrays({F: doubled})[byte(2)] is byte(6)
