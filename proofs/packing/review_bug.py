"""The bug that a reviewer of PR 183628 caught by eye, and the lane counts at which a test can show it."""

from typing import Annotated

from laneproof import U8, Bits, Lanes, assume, bound, claim
from laneproof.extend import explained_by
from models.packing.spec import allows, vector_byte
from models.packing.upstream import REVIEWED, Packer, whole_bytes, whole_bytes_as_reviewed
from proofs.packing.checks import check_shape
from proofs.packing.explain import explain_byte_index, explain_global
from proofs.packing.shapes import SubByte, lone, vector_of


@explained_by(explain_byte_index)
@claim(name="byte-index-used-as-lane-index-i4", expect="refuted")
def byte_index_i4(lanes: Annotated[Lanes[U8], Bits(4)]) -> None:
    """The revision of PR 183628 that went to review takes the index of a byte for that of its first lane."""
    bound(len(lanes) <= 20)
    check_shape(REVIEWED.emit, lone, lanes)


@explained_by(explain_global)
@claim(name="byte-index-used-as-lane-index-i2", expect="refuted")
def byte_index_i2(lanes: Annotated[Lanes[U8], Bits(2)]) -> None:
    """The same on 2-bit lanes."""
    bound(len(lanes) <= 20)
    check_shape(REVIEWED.emit, lone, lanes)


@explained_by(explain_global)
@claim(name="byte-index-used-as-lane-index-i1", expect="refuted")
def byte_index_i1(lanes: Annotated[Lanes[U8], Bits(1)]) -> None:
    """The same on 1-bit lanes."""
    bound(len(lanes) <= 20)
    check_shape(REVIEWED.emit, lone, lanes)


@claim(name="byte-index-bug-hidden-below-two-whole-bytes")
def hidden_when_short(lanes: SubByte) -> None:
    """No test with fewer than 4 lanes of i4, 8 of i2 or 16 of i1 can show the bug, whatever its values."""
    assume(len(lanes) < 16 // lanes.bits)
    check_shape(REVIEWED.emit, lone, lanes)


def byte_1_is_wrong(lanes: Lanes[U8], out: Lanes[U8]) -> bool:
    return not allows(vector_byte(vector_of(lanes), lanes, 1), out[1])


def check_it_shows(loop: Packer, lanes: Lanes[U8]) -> None:
    per_byte = 8 // lanes.bits
    assume(len(lanes) >= 2 * per_byte)
    assume(lanes[per_byte] != lanes[2 * per_byte - 1])
    out = Lanes[U8]()
    loop(lanes, out)
    assert byte_1_is_wrong(lanes, out), "byte 1 is right"


@claim(name="byte-index-bug-shows-from-two-whole-bytes")
def shows_when_long(lanes: SubByte) -> None:
    """At every larger lane count it shows, if the first and last lanes of byte 1 differ."""
    check_it_shows(whole_bytes_as_reviewed, lanes)


@claim(name="twin-byte-index-bug-shows-in-the-fixed-loop", expect="refuted")
def shows_in_the_fixed_loop(lanes: SubByte) -> None:
    """Broken twin: the same said of the fixed loop."""
    bound(len(lanes) <= 16)
    check_it_shows(whole_bytes, lanes)
