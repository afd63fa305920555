"""What each revision makes of each common vector type."""

from typing import Annotated

from laneproof import OneOf, rule, table
from models.params import spec
from models.params.pieces import piece_at, pieces
from models.params.registers import Revision, Target, registers
from models.params.types import Element, Vector
from proofs.params.notation import ir_type, run_text


def faults(vector: Vector, target: Target) -> list[str]:
    """Within one vector S5 cannot fail, since the pieces follow one another."""
    field, split, held = spec.Field(vector, 0), pieces(vector, target), registers(vector, target)
    placed = [piece_at(split, index, 0) for index in range(split.number)]
    checks = [
        ("S1", spec.same_count(split, held)),
        ("S2", spec.same_shape(split, held)),
        ("S3", spec.covers(split, vector) and all(spec.in_place(piece, field) for piece in placed)),
        ("S4", all(spec.in_bounds(piece, field) for piece in placed)),
    ]
    return [name for name, holds in checks if not holds]


@table
def params(
    element: Element, count: Annotated[int, OneOf(1, 2, 3, 4, 5, 6, 8, 12, 16)], revision: Revision, packed_f32: bool
) -> dict[str, str | int]:
    """The pieces, registers and byte offsets of a vector parameter, and which of S1 to S4 they break."""
    rule("only 22 and 23 ask whether the target has packed f32", not packed_f32 or revision.value >= 22)
    vector, target = Vector(count, element), Target(revision, packed_f32)
    split = pieces(vector, target)
    return {
        "type": ir_type(vector),
        "bytes": spec.allocation(vector),
        "pieces": run_text(split),
        "registers": run_text(registers(vector, target)),
        "offsets": " ".join(str(piece_at(split, index, 0).offset) for index in range(split.number)),
        "breaks": " ".join(faults(vector, target)),
    }
