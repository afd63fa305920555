"""The lane diagram: which lanes a printer puts in each byte, found by changing one lane at a time and running it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from laneproof import Lanes
from laneproof.extend import Grid
from models.packing.defects import with_lanes
from models.packing.layout import Array, Scalar, Type, Vector, members
from models.packing.spec import Byte, wanted_bytes
from models.packing.upstream import FatalError

MOST_BYTES = 6

Run = Callable[[Type, Any], Sequence[int]]


class Leaf(NamedTuple):
    name: str
    bits: int
    value: Any


def lane_diagram(run: Run, kind: Type, value: Any, got: Sequence[int] | None, wrong: list[int]) -> Grid:
    """The bytes around the first wrong one. `got` is None if the printer stopped."""
    wanted = wanted_bytes(kind, value)
    size = max(len(wanted), len(got or ()))
    focus = min(wrong, default=0)
    first = 0 if focus < MOST_BYTES - 1 else min(focus - 1, max(size - MOST_BYTES, 0))
    shown = range(first, min(size, first + MOST_BYTES))
    listed = range(size) if size <= MOST_BYTES + 2 else shown
    columns = [f"byte {address}" if address < len(wanted) else "past the end" for address in shown]
    cells = _cells(_specified, kind, value, shown, "padding")
    rows = [["wanted", *cells, _listed(list(map(_wanted_text, wanted)), listed)]]
    if got is not None:
        rows.append(["got", *_cells(run, kind, value, shown, "zeros"), _listed(list(map(str, got)), listed)])
    return Grid(["", *columns, "bytes"], rows, wrong={(1, 1 + shown.index(at)) for at in wrong if at in shown})


def _specified(kind: Type, value: Any) -> list[int]:
    return [int(byte.value) for byte in wanted_bytes(kind, value)]


def _wanted_text(byte: Byte) -> str:
    return str(byte.value) if byte.care else "any"


def _listed(texts: list[str], shown: range) -> str:
    parts = ["..."] * (shown.start > 0) + texts[shown.start : shown.stop] + ["..."] * (shown.stop < len(texts))
    return f"{{{', '.join(parts)}}}"


def _cells(run: Run, kind: Type, value: Any, shown: range, filler: str) -> list[str]:
    """For each byte, the lanes that reach it, from the highest bit down; `filler` if none does."""
    leaves, length = list(_leaves(kind, value)), len(run(kind, value))
    reach = {leaf.name: _bits_reached(run, kind, leaves, index, length) for index, leaf in enumerate(leaves)}
    cells = []
    for address in shown:
        masks = {name: bits[address] for name, bits in reach.items() if address < len(bits) and bits[address]}
        names = sorted(masks, key=masks.__getitem__, reverse=True)
        text = f"lanes {' '.join(name[5:] for name in names)}" if len(names) > 4 else " | ".join(names)
        cells.append(text or (filler if address < length else ""))
    return cells


def _bits_reached(run: Run, kind: Type, leaves: list[Leaf], index: int, length: int) -> list[int]:
    """The bits of each byte that flip when all of one leaf's do.

    LLVM treats zeros apart, so a change can move the bytes after it. Then it is tried again among ones.
    """
    for others in ([leaf.value for leaf in leaves], [1] * len(leaves)):
        try:
            low, high = (
                run(kind, with_lanes(kind, _filled(kind, iter([*others[:index], probe, *others[index + 1 :]]))))
                for probe in (1, (1 << leaves[index].bits) - 2)
            )
        except FatalError:
            continue
        if len(low) == len(high) == length:
            return [a ^ b for a, b in zip(low, high, strict=True)]
    return []


def _leaves(kind: Type, value: Any, name: str = "") -> Iterator[Leaf]:
    if isinstance(kind, Scalar):
        yield Leaf(name, kind.bits, value)
    elif isinstance(kind, Vector):
        yield from (Leaf(f"lane {index}{name}", kind.bits, lane) for index, lane in enumerate(value))
    else:
        word = "element" if isinstance(kind, Array) else "field"
        several = sum(isinstance(member, Vector) for member in members(kind)) > 1
        for index, (member, item) in enumerate(zip(members(kind), value, strict=True)):
            own = f" of [{index}]" * several if isinstance(member, Vector) else name or f"{word} {index}"
            yield from _leaves(member, item, own)


def _filled(kind: Type, values: Iterator[Any]) -> Any:
    if isinstance(kind, Scalar):
        return next(values)
    if isinstance(kind, Vector):
        return Lanes([next(values) for _ in range(kind.length)])
    return [_filled(member, values) for member in members(kind)]
