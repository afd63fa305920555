"""The loop that was merged, for every lane count that its 32-bit counters can hold."""

from typing import Annotated

from laneproof import U8, Bits, Lanes, claim
from laneproof.extend import explained_by
from models.packing import twins
from models.packing.layout import store_size
from models.packing.upstream import LLVM_23, REVIEWED, Packer, Printer, whole_bytes
from proofs.packing.checks import check_packer
from proofs.packing.explain import explain_packer
from proofs.packing.shapes import SubByte, vector_of


def lone_vector_in(printer: Printer) -> Packer:
    return lambda lanes, out: printer.vector(lanes, out, store_size(vector_of(lanes)))


@explained_by(explain_packer)
@claim(name="fixed-loop-right-for-every-length")
def fixed_loop(lanes: SubByte) -> None:
    """LLVM 23 packs a lone vector rightly, tail included. No byte is written twice, skipped or past the buffer."""
    check_packer(lone_vector_in(LLVM_23), lanes)


@explained_by(explain_packer)
@claim(name="twin-tail-dropped", expect="refuted")
def tail_dropped(lanes: SubByte) -> None:
    """Broken twin: the same loop with no tail."""
    check_packer(whole_bytes, lanes)


@explained_by(explain_packer)
@claim(name="twin-tail-always-written", expect="refuted")
def tail_always_written(lanes: SubByte) -> None:
    """Broken twin: a tail byte even where no lane is left."""
    check_packer(twins.tail_always_written, lanes)


@explained_by(explain_packer)
@claim(name="twin-reviewed-loop", expect="refuted")
def reviewed_loop(lanes: Annotated[Lanes[U8], Bits(4)]) -> None:
    """Broken twin: the loop that went to review."""
    check_packer(lone_vector_in(REVIEWED), lanes)
