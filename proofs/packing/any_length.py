"""The loop that was merged, for every lane count that its 32-bit counters can hold."""

from typing import Annotated

from laneproof import U8, Bits, Lanes, claim, invariant
from laneproof.extend import explained_by
from models.packing import twins
from models.packing.layout import store_size
from models.packing.upstream import LLVM_23, REVIEWED, Packer, Printer, whole_bytes, whole_bytes_as_reviewed
from proofs.packing.checks import check_packer, right_so_far
from proofs.packing.explain import explain_packer
from proofs.packing.shapes import SubByte, vector_of

bytes_so_far = invariant(whole_bytes)(right_so_far)
reviewed_so_far = invariant(whole_bytes_as_reviewed)(right_so_far)


def lone_vector_in(printer: Printer) -> Packer:
    return lambda lanes, out: printer.vector(lanes, out, store_size(vector_of(lanes)))


@explained_by(explain_packer)
@claim(name="fixed-loop-right-for-every-length", using=[bytes_so_far])
def fixed_loop(lanes: SubByte) -> None:
    """LLVM 23 packs a lone vector rightly, tail included. No byte is written twice, skipped or past the buffer."""
    check_packer(lone_vector_in(LLVM_23), lanes)


@explained_by(explain_packer)
@claim(name="twin-tail-dropped", expect="refuted", using=[bytes_so_far])
def tail_dropped(lanes: SubByte) -> None:
    """Broken twin: the same loop with no tail."""
    check_packer(whole_bytes, lanes)


@explained_by(explain_packer)
@claim(name="twin-tail-always-written", expect="refuted", using=[bytes_so_far])
def tail_always_written(lanes: SubByte) -> None:
    """Broken twin: a tail byte even where no lane is left."""
    check_packer(twins.tail_always_written, lanes)


@explained_by(explain_packer)
@claim(name="twin-reviewed-loop", expect="refuted", using=[reviewed_so_far])
def reviewed_loop(lanes: Annotated[Lanes[U8], Bits(4)]) -> None:
    """Broken twin: the loop that went to review, with the same invariant, which is checked and not trusted."""
    check_packer(lone_vector_in(REVIEWED), lanes)
