"""Draws a vector's pieces against the place that memory gives its lanes."""

from laneproof.extend import Explanation, Failure, Grid
from models.params import spec
from models.params.pieces import piece_at
from models.params.spec import Field
from models.params.types import Run, Type
from proofs.params import lit
from proofs.params.notation import ir_type, run_text

MOST_LANES_DRAWN = 32


def split(failure: Failure) -> Explanation:
    explanation = twin(failure)
    return released(failure, failure.local("vector") or failure.local("field").vector, explanation)


def twin(failure: Failure) -> Explanation:
    """No compiler has a twin's fault, so there is no lit test."""
    field = failure.local("field") or Field(failure.local("vector"), 0)
    pieces, held = failure.local("split"), failure.local("held")
    note = f"pieces: {run_text(pieces)}" + (f"; registers: {run_text(held)}" if held else "")
    return Explanation(shown=ir_type(field.vector), diagrams=[lanes(field, pieces)], notes=[note])


def fields(failure: Failure) -> Explanation:
    return released(failure, failure.local("aggregate"), twin_fields(failure))


def twin_fields(failure: Failure) -> Explanation:
    aggregate, rule, target = failure.local("aggregate"), failure.local("rule"), failure.local("target")
    diagrams = [lanes(field, rule(field.vector, target)) for field in spec.flatten(aggregate)]
    return Explanation(shown=ir_type(aggregate), diagrams=diagrams)


def released(failure: Failure, type_: Type, explanation: Explanation) -> Explanation:
    target = failure.local("target")
    explanation.shown = f"{ir_type(type_)} on LLVM {target.revision.value}" + " with packed f32" * target.packed_f32
    explanation.lit = lit.test(failure.name, type_, target)
    return explanation


def lanes(field: Field, pieces: Run) -> Grid:
    """The first bit of each lane, and the bytes of the piece that holds it."""
    vector, end = field.vector, field.offset + spec.allocation(field.vector)
    title = f"{ir_type(vector)}, which has {span(field.offset, end)} of the array"
    grid = Grid(["lane"], [["wanted at bit"], ["got at bit"], ["piece"], ["which takes"]], title)
    for lane in range(min(vector.lanes, MOST_LANES_DRAWN)):
        index, position = divmod(lane, pieces.lanes)
        piece = piece_at(pieces, index, field.offset)
        wanted, got = 8 * field.offset + lane * vector.element.bits, 8 * piece.offset + position * piece.bits
        grid.columns.append(str(lane))
        for row, cell in zip(grid.rows, (wanted, got, index, span(piece.offset, piece.end)), strict=True):
            row.append(cell)
        grid.wrong |= {(row, 1 + lane) for row, wrong in ((1, got != wanted), (3, piece.end > end)) if wrong}
    return grid


def span(start: int, end: int) -> str:
    return f"byte {start}" if end == start + 1 else f"bytes {start}-{end - 1}"
