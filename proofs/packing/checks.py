"""What the claims assert about a printer."""

from collections.abc import Callable
from typing import Any

from laneproof import U8, Lanes, assume
from models.packing.defects import printed
from models.packing.layout import Type, store_size
from models.packing.spec import allows, vector_byte, wanted_bytes
from models.packing.upstream import Packer
from proofs.packing.shapes import vector_of

Emit = Callable[[Type, Any], Lanes[U8]]


def check_global(emit: Emit, kind: Type, value: Any) -> None:
    """The global is printed with the specified bytes, and nothing is written past its buffer."""
    out = emit(kind, value)
    assert all(map(allows, wanted_bytes(kind, value), printed(out, store_size(kind)))), "the bytes are wrong"
    assert len(out) <= store_size(kind), "bytes are written past the end of the buffer"


def check_packer(pack: Packer, lanes: Lanes[Any]) -> None:
    """For a vector of any length. Bytes are only ever appended, so their count shows that each is written once."""
    assume(len(lanes) > 0)
    out = Lanes[U8]()
    pack(lanes, out)
    assert len(out) >= store_size(vector_of(lanes)), "a byte is skipped"
    assert len(out) <= store_size(vector_of(lanes)), "bytes are written past the end of the buffer"
    assert all_right(lanes, out), "the bytes are wrong"


def all_right(lanes: Lanes[Any], out: Lanes[U8]) -> bool:
    return all(allows(vector_byte(vector_of(lanes), lanes, address), out[address]) for address in range(len(out)))


def right_so_far(lanes: Lanes[U8], out: Lanes[U8], ByteIdx: int) -> bool:
    return len(out) == ByteIdx and all_right(lanes, out)
