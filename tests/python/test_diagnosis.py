"""A failed assert says which part is false, and with which values."""

import pytest


@pytest.mark.parametrize(
    ("test", "notes"),
    [
        ("n + 1 > n", ["`n + 1` is 0", "`n` is 255"]),
        ("n >= 0 and n != 7", ["`n != 7` is false", "`n` is 7"]),
        ("all(n * k < 9 for k in range(4))", ["first at k = 3", "`n * k` is 9"]),
        ("(n, None) != (U8(2), None)", ["`(n, None)` is (2, None)", "`(U8(2), None)` is (2, None)"]),
        ("stack.pop() > n", []),  # true the second time, so its values would mislead
    ],
)
def test_the_values_are_shown(verify, test, notes):
    example = verify(f"@claim\ndef c(n: U8):\n    stack = [9, 0]\n    assert {test}").counterexample
    assert (example.message, [note.strip() for note in example.notes]) == (f"`assert {test}` fails", notes)


def test_vectors_are_drawn_around_the_first_wrong_lane(verify):
    text = """
        @claim
        def c(v: Lanes[U8]):
            assume(len(v) == 18)
            out = Lanes(v)
            out[17] = UNDEF
            assert refines(out, v)
        """
    (diagram,) = verify(text).counterexample.diagrams
    assert diagram.columns == ["lane", "16", "17"] and diagram.wrong == {(0, 2)}
    assert diagram.rows == [["out", "0", "undef"], ["v", "0", "0"]]
