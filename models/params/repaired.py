"""A split that is right for lanes of odd widths too.

A piece starts on a byte, so lanes that share a byte must share a piece, and hence a register. No rule for the pieces
alone can arrange that: the registers have to change with them.
"""

from models.params import registers as released
from models.params.registers import Target
from models.params.types import Run, Vector


def registers(vector: Vector, target: Target) -> Run:
    """Lanes that end inside a byte travel in the smallest groups that do not, each as the bits of one integer."""
    count, element = vector
    if element.bits % 8 == 0:
        return released.registers(vector, target)
    group = min(lanes for lanes in (2, 4, 8) if lanes * element.bits % 8 == 0)
    return Run((count + group - 1) // group, group, element.kind, element.bits, missing=-count % group)


def pieces(vector: Vector, target: Target) -> Run:
    """As the registers, but a promoted lane always gets its own width back."""
    run = registers(vector, target)
    return Run(run.number, run.lanes, run.kind, vector.element.bits, run.missing)
