"""Memory as arrays agrees with plain bytes, whatever the widths of its elements and of the accesses."""

import random

import pytest

from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.elements import ElementRun, Elements, Offset, unit_for_access, unit_for_range
from laneproof.smt import terms as t

SIZE = 96


@pytest.mark.parametrize("seed", range(20))
def test_random_accesses_agree_with_a_bytearray(seed):
    chance, values = random.Random(seed), {}
    data, contents = bytearray(SIZE), Contents(None, 0)

    def offset(limit):
        """A number up to the limit, and a term for it that shows some of its factors."""
        step = chance.choice((1, 2, 4, 12))
        at, name = chance.randint(0, limit), f"x{len(values)}"
        values[name] = at // step
        return at, Offset(t.add(t.mul(t.var(name, 64), t.const(step, 64)), t.const(at % step, 64)))

    for _ in range(8):
        size = chance.choice((1, 2, 4, 8, 12))
        (at, place), new = offset(SIZE - size), chance.randbytes(size)
        match chance.choice(("cell", "store", "store", "move")):
            case "cell":
                contents.write(at, size, int.from_bytes(new, "little"))
            case "store":
                held = contents.as_elements(unit_for_access(contents.elements, place, size))
                for run in list(
                    held.runs(place, t.const(int.from_bytes(new, "little"), 8 * size), t.const(0, 8 * size))
                ):
                    held = held.with_run(run)
                contents.replace(held)
            case "move":
                size, length = offset(SIZE - at)
                start, source = offset(SIZE - size)
                held = contents.as_elements(unit := unit_for_range(contents.usual_unit, place, source, length))
                moved, new = held.shifted(source.element(unit)), data[start : start + size]
                contents.replace(
                    held.with_run(ElementRun(place.element(unit), length.element(unit), moved.bits, moved.unset))
                )
        data[at : at + size] = new
    for size in (1, 3, 4, 8):
        at, place = offset(SIZE - size)
        held = contents.as_elements(unit_for_access(contents.elements, place, size))
        assert isinstance(held, Elements)
        bits, unset = map(t.Model(values).__getitem__, held.read(place, size))
        assert (bits.to_bytes(size, "little"), unset) == (data[at : at + size], 0)
