"""The repaired write's loop is right for any number of lanes. `probe` is any one lane, or any one element.

It is given any shape at all, and so the normalised one, in which `normalising` shows that no lane has moved.
The twins are bounded, since a short input is enough to refute them.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from laneproof import I32, U8, U32, assume, bound, claim
from models.regions import repaired
from models.regions.constants import Mask
from models.regions.shape import Shape
from proofs.regions.calls import Folded, MaskBits, Vector, folded, short
from proofs.regions.invariants import probe_stored, probe_untouched, write_position
from proofs.regions.reads import READ
from proofs.regions.shapes import index_in

Loop: TypeAlias = Callable[[Vector, Vector, Shape, U32, Mask], Folded]


class Write(NamedTuple):
    old: Vector
    new: Vector
    shape: Shape
    start: U32
    mask: MaskBits

    def element(self, lane: int) -> U32:
        return index_in(self.shape, int(self.start), 1, lane)


def any_write(old: Vector, new: Vector, vstride: U32, width: U32, stride: U32, start: U32, mask: MaskBits) -> Write:
    """Every write that stays in range, even if its lanes overlap."""
    assume(width > 0 and len(mask) == len(new))
    write = Write(old, new, Shape(U32(len(new)), vstride, width, stride), start, mask)
    assume(all(write.element(lane) < len(old) for lane in range(len(new))))
    return write


def check_read_back(loop: Loop, write: Write, probe: int) -> None:
    assume(0 <= probe < len(write.new) and write.mask[probe] == 1)
    assume(all(write.element(later) != write.element(probe) for later in range(probe + 1, len(write.new))))
    got = folded(loop(*write))
    assert got[write.element(probe)] == write.new[probe], "a lane is not stored in its element"
    back = folded(repaired.gather(got, write.shape, int(I32(write.start)), element_bytes=1))
    assert back[probe] == write.new[probe], "a lane is not read back"


@claim(name="repaired-write-is-read-back", using=(write_position, probe_stored, *READ))
def read_back(
    old: Vector, new: Vector, vstride: U32, width: U32, stride: U32, start: U32, mask: MaskBits, probe: int
) -> None:
    """Each enabled lane is stored in its element, and reading the same region gives it back."""
    check_read_back(repaired.scatter, any_write(old, new, vstride, width, stride, start, mask), probe)


def from_element_zero(old: Vector, new: Vector, shape: Shape, start: U32, mask: Mask) -> Folded:
    return repaired.scatter(old, new, shape, U32(0), mask)


@claim(name="twin-write-ignores-offset", expect="refuted")
def lost_offset(
    old: Vector, new: Vector, vstride: U32, width: U32, stride: U32, start: U32, mask: MaskBits, probe: int
) -> None:
    """The same, if every write started at element 0."""
    bound(len(new) == 1 and len(mask) == 1)
    check_read_back(from_element_zero, any_write(short(old), new, vstride, width, stride, start, mask), probe)


def check_untouched(loop: Loop, write: Write, probe: int) -> None:
    assume(0 <= probe < len(write.old))
    assume(all(write.element(lane) != probe or write.mask[lane] == 0 for lane in range(len(write.new))))
    before = write.old[probe]
    got = folded(loop(*write))
    assert len(got) == len(write.old), "the result has the wrong length"
    assert got[probe] == before, "an element outside the region, or masked off, is changed"


@claim(name="repaired-write-leaves-the-rest", using=(write_position, probe_untouched))
def the_rest(
    old: Vector, new: Vector, vstride: U32, width: U32, stride: U32, start: U32, mask: MaskBits, probe: int
) -> None:
    """An element that is outside the region, or masked off, is untouched."""
    check_untouched(repaired.scatter, any_write(old, new, vstride, width, stride, start, mask), probe)


def unmasked(old: Vector, new: Vector, shape: Shape, start: U32, mask: Mask) -> Folded:
    return repaired.scatter(old, new, shape, start, U8(1))


@claim(name="twin-write-ignores-mask", expect="refuted")
def lost_mask(
    old: Vector, new: Vector, vstride: U32, width: U32, stride: U32, start: U32, mask: MaskBits, probe: int
) -> None:
    """The same, if every lane were written."""
    bound(len(new) == 1 and len(mask) == 1)
    check_untouched(unmasked, any_write(short(old), new, vstride, width, stride, start, mask), probe)
