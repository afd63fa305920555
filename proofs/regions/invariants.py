"""Invariants of the two repaired loops, which count rows and columns where the specification divides.

A claim about one arbitrary lane or element is a claim about all, so they follow the claim's `probe` alone.
"""

from laneproof import U32, Lanes, invariant
from models.regions import repaired
from models.regions.constants import Lane
from models.regions.shape import Shape
from proofs.regions.shapes import index_in


def counts(shape: Shape, lane: int, row: int, column: int, next_row: U32, row_start: U32, index: U32) -> bool:
    """A loop leaves a full row only at the start of the next pass, so `column` reaches the width."""
    width = int(shape.width)
    return (
        row >= 0
        and 0 <= column <= width
        and lane == row * width + column
        and next_row == U32(lane - column + width)
        and index == row_start + U32(column) * shape.stride
    )


def next_column(shape: Shape, column: int) -> dict[str, int]:
    return {"column": 1 if column == shape.width else column + 1}


def next_place(shape: Shape, row: int, column: int) -> dict[str, int]:
    return {"row": row + 1 if column == shape.width else row, **next_column(shape, column)}


@invariant(repaired.gather, start=lambda: {"column": 0}, step=next_column)
def read_position(
    shape: Shape,
    offset: int | Lanes[int],
    element_bytes: int,
    lane: int,
    row: int,
    column: int,
    next_row: U32,
    row_start: U32,
    index: U32,
) -> bool:
    if isinstance(offset, Lanes):
        started = 0 <= row < len(offset) and row_start == U32(offset[row] // element_bytes)
    else:
        started = row_start == U32(offset // element_bytes) + U32(row) * shape.vstride
    return started and counts(shape, lane, row, column, next_row, row_start, index)


@invariant(repaired.gather)
def probe_read(
    source: Lanes[Lane],
    shape: Shape,
    offset: int | Lanes[int],
    element_bytes: int,
    values: Lanes[Lane],
    lane: int,
    probe: int,
) -> bool:
    if len(values) != lane or probe >= lane:
        return len(values) == lane
    element = index_in(shape, offset, element_bytes, probe)
    return element < len(source) and values[probe] == source[element]


@invariant(repaired.scatter, start=lambda: {"row": 0, "column": 0}, step=next_place)
def write_position(
    shape: Shape, start: U32, lane: int, row: int, column: int, next_row: U32, row_start: U32, index: U32
) -> bool:
    started = row_start == start + U32(row) * shape.vstride
    return started and counts(shape, lane, row, column, next_row, row_start, index)


@invariant(repaired.scatter)
def probe_stored(new: Lanes[Lane], shape: Shape, start: U32, values: Lanes[Lane], lane: int, probe: int) -> bool:
    element = index_in(shape, int(start), 1, probe)
    return probe >= lane or (element < len(values) and values[element] == new[probe])


@invariant(repaired.scatter)
def probe_untouched(old: Lanes[Lane], values: Lanes[Lane], probe: int) -> bool:
    return values[probe] == old[probe]
