"""What the claims assert about a printer."""

from collections.abc import Callable
from typing import Any

from laneproof import U8, Lanes, assume
from models.packing.defects import prints_rightly
from models.packing.layout import Type, store_size
from models.packing.spec import allows, vector_byte
from models.packing.upstream import Packer
from proofs.packing.shapes import Constant, vector_of

Emit = Callable[[Type, Any], Lanes[U8]]

WRONG = "a byte is wrong"
SKIPPED = "a byte is skipped"
OVERRUN = "a byte is written past the end of the buffer"


def check_shape(emit: Emit, shape: Callable[..., Constant], lanes: Lanes[Any], *fields: Any) -> None:
    assume(len(lanes) > 0)
    check_global(emit, *shape(lanes, *fields))


def check_global(emit: Emit, kind: Type, value: Any) -> None:
    """The global is printed with the specified bytes, and nothing is written past its buffer."""
    out = emit(kind, value)
    assert prints_rightly(out, kind, value), WRONG
    assert len(out) <= store_size(kind), OVERRUN


def check_packer(pack: Packer, lanes: Lanes[Any]) -> None:
    """For a vector of any length. Bytes are only ever appended, so their count shows that each is written once."""
    assume(len(lanes) > 0)
    out = Lanes[U8]()
    pack(lanes, out)
    assert len(out) >= store_size(vector_of(lanes)), SKIPPED
    assert len(out) <= store_size(vector_of(lanes)), OVERRUN
    assert all_right(lanes, out), WRONG


def all_right(lanes: Lanes[Any], out: Lanes[U8]) -> bool:
    return all(allows(vector_byte(vector_of(lanes), lanes, address), out[address]) for address in range(len(out)))
