"""What the claims assert about a printer."""

from collections.abc import Callable
from typing import Any

from laneproof import U8, Lanes
from models.packing.defects import printed
from models.packing.layout import Type, store_size
from models.packing.spec import allows, vector_byte, wanted_bytes
from proofs.packing.shapes import vector_of

Emit = Callable[[Type, Any], Lanes[U8]]


def check_global(emit: Emit, kind: Type, value: Any) -> None:
    """The global is printed with the specified bytes, and nothing is written past its buffer."""
    out = emit(kind, value)
    assert all(map(allows, wanted_bytes(kind, value), printed(out, store_size(kind)))), "the bytes are wrong"
    assert len(out) <= store_size(kind), "bytes are written past the end of the buffer"


def check_every_byte(lanes: Lanes[Any], out: Lanes[U8]) -> None:
    """For a vector of any length. Bytes are only ever appended, so the count shows that each was written once."""
    assert len(out) >= store_size(vector_of(lanes)), "a byte is skipped"
    assert len(out) <= store_size(vector_of(lanes)), "bytes are written past the end of the buffer"
    assert all_right(lanes, out), "the bytes are wrong"


def all_right(lanes: Lanes[Any], out: Lanes[U8]) -> bool:
    kind = vector_of(lanes)
    return all(allows(vector_byte(kind, lanes, address), out[address]) for address in range(len(out)))
