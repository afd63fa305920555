"""`ComputePTXValueVTs`: the pieces of the `.param` array that a vector is split into, in each revision."""

from models.params.registers import Revision, Target, is_power_of_two, registers
from models.params.types import Element, Piece, Run, Vector


def pieces(vector: Vector, target: Target) -> Run:
    if target.revision in (Revision.llvm22, Revision.llvm23):
        return from_registers(vector, target)
    return from_rules(vector, target.revision, power_of_two_test=target.revision is not Revision.llvm19)


def from_rules(vector: Vector, revision: Revision, *, power_of_two_test: bool) -> Run:
    """Up to LLVM 21, a list of cases tries to foresee the registers."""
    count, element = vector
    halves_evenly = is_power_of_two(count) or not power_of_two_test
    if element is Element.i8:
        if count == 3 or (count % 4 == 0 and halves_evenly):
            return Run((count + 3) // 4, 4, "i", 8)
        if count == 2 and revision is not Revision.llvm19:
            return Run(1, 2, "i", 16 if revision is Revision.llvm20 else 8)
    packed = element.bits == 16 or (element is Element.float and revision in (Revision.review, Revision.llvm21))
    if packed and count % 2 == 0 and halves_evenly:
        return Run(count // 2, 2, element.kind, element.bits)
    return Run(count, 1, element.kind, element.bits)


def from_registers(vector: Vector, target: Target) -> Run:
    """Since PR 154476 the pieces are the registers, except that promoted bytes become bytes again."""
    run = registers(vector, target)
    return Run(run.number, run.lanes, run.kind, 8 if vector.element is Element.i8 else run.bits)


def piece_at(run: Run, index: int, start: int) -> Piece:
    """In every revision the pieces follow one another from the vector's start, at their size in whole bytes."""
    size = (run.lanes * run.bits + 7) // 8
    lanes = run.lanes - run.missing if index == run.number - 1 else run.lanes
    return Piece(start + index * size, lanes, run.bits, first_lane=index * run.lanes)
