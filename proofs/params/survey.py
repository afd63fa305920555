"""What a revision makes of each concrete type."""

from models.params import spec
from models.params.pieces import piece_at, pieces
from models.params.registers import Target, registers
from models.params.types import Vector


def faults(vector: Vector, target: Target) -> list[str]:
    field, split, held = spec.Field(vector, 0), pieces(vector, target), registers(vector, target)
    placed = [piece_at(split, index, 0) for index in range(split.number)]
    holds = {
        "S1": spec.same_count(split, held),
        "S2": spec.same_shape(split, held),
        "S3": spec.covers(split, vector) and all(spec.in_place(piece, field) for piece in placed),
        "S4": all(spec.in_bounds(piece, field) for piece in placed),
    }
    return [name for name, held in holds.items() if not held]
