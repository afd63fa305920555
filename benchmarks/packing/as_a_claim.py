"""The very functions that CrossHair checks, with its contract as a claim."""

from typing import Annotated

from for_crosshair import pack, specified

from laneproof import Bits, Lanes, bound, claim


@claim
def packs(lanes: Annotated[Lanes[int], Bits(4, 2, 1)]) -> None:
    bound(len(lanes) <= 32)
    assert pack(list(lanes), lanes.bits) == specified(list(lanes), lanes.bits)
