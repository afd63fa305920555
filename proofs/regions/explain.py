"""Draws a failing call on its long vector, row by row, wanted against got."""

from collections.abc import Callable, Sequence
from typing import Any

from laneproof import U8, Lanes, Undefined, refines
from laneproof.extend import Explanation, Failure, Grid
from models.regions import spec
from models.regions.constants import UNRESOLVED, Lane
from models.regions.spec import Region
from proofs.regions import lit


def read(failure: Failure) -> Explanation:
    call = check_of(failure)
    source, region, got = call["source"], call["region"], call.get("got")
    wanted = spec.read(source, region)
    instruction = lit.read(source, region, call["scalar"])
    explanation = Explanation(
        shown=f"read {shape(region)} from {listed(source)}" + (", as a scalar" if call["scalar"] else ""),
        diagrams=[rows(region, source, () if got is None else elements_read(failure, got, len(source)))],
        lit=lit.test(failure.name, instruction, lit.returns(instruction, wanted)),
    )
    if got is not None:
        explanation.diagrams.append(compared("lane", wanted, got))
    return explanation


def evaluation(failure: Failure) -> Explanation:
    explanation = read(failure)
    explanation.notes.append("Only unbaling and vector decomposition use this helper: the lit test records the answer.")
    return explanation


def write(failure: Failure) -> Explanation:
    call = check_of(failure)
    old, new, region, mask, got = (call[name] for name in ("old", "new", "region", "mask", "got"))
    wanted = spec.write(old, new, region, spec.choosing(call["enabled"], False))
    bits = mask if isinstance(mask, Lanes) else Lanes([mask])
    masked = listed_bits(mask) if isinstance(mask, Lanes) else bit_text(mask)
    instruction = lit.write(old, new, region, mask, call["scalar"])
    foldable = not any(map(lit.is_unresolved, bits))
    return Explanation(
        shown=f"write {f'the scalar {text(new[0])}' if call['scalar'] else listed(new)} to {shape(region)}"
        f" of {listed(old)}, with mask {masked}",
        diagrams=[rows(region, old), *([] if got is None else [compared("element", wanted, got)])],
        lit=lit.test(failure.name, instruction, lit.returns(instruction, wanted) if foldable else lit.KEPT),
    )


def reduction(operation: str) -> Callable[[Failure], Explanation]:
    def explain(failure: Failure) -> Explanation:
        bits, got = failure.local("bits"), failure.local("got")
        return Explanation(
            shown=f"{operation} of {listed_bits(bits)}",
            message=f"the call is folded to {int(got)}, but gives {int(not got)} when it is run",
            lit=lit.test(failure.name, lit.reduction(operation, bits), lit.KEPT),
        )

    return explain


def rewrite(failure: Failure) -> Explanation:
    """A rewrite does not look at the source, so draw it on one whose lanes all differ."""
    call = check_of(failure)
    region, rewritten = call["region"], call["rewritten"]
    wanted, got = ([spec.element(one, lane) for lane in range(region.lanes)] for one in (region, rewritten))
    source = Lanes[Lane](U8(10 + index) for index in range(max(region.lanes, max(wanted + got) + 1)))
    instruction = lit.read(source, region, scalar=False)
    return Explanation(
        shown=f"read {shape(region)}",
        message=f"the region becomes {shape(rewritten)}, which holds other elements",
        diagrams=[rows(region, source, got)],
        lit=lit.test(failure.name, instruction, lit.returns(instruction, spec.read(source, region))),
    )


def check_of(failure: Failure) -> dict[str, Any]:
    """The variables of the function in `calls` that the claim called, however deep in the folder the failure is."""
    return next(frame.locals for frame in failure.frames if frame.location.function.startswith("check_"))


def elements_read(failure: Failure, got: Lanes[Lane], length: int) -> list[int]:
    """Which element the folder took each lane from, as its own variables had it when it stored the lane.

    `length` stands for none.
    """
    stores = (next((frame.locals for frame in failure.written_at(got, lane)), {}) for lane in range(len(got)))
    return [min(int(variables.get("index", variables.get("start", length))), length) for variables in stores]


def rows(region: Region, vector: Lanes[Lane], got: Sequence[int] = ()) -> Grid:
    """Each row of the region, with its lanes under the elements that they stand for."""
    elements = {str(index): text(lane) for index, lane in enumerate(vector)}
    if len(vector) in got:
        elements["none"] = "undef"
    grid = Grid(["element", *elements], [["holds", *elements.values()]], "the region, row by row")
    wanted = [spec.element(region, lane) for lane in range(region.lanes)]
    for row in range(region.lanes // region.width):
        lanes = range(row * region.width, (row + 1) * region.width)
        above = lanes_at(wanted, lanes, len(elements))
        grid.rows.append([f"row {row}" + (" wanted" if got else ""), *above])
        if got:
            below = lanes_at(got, lanes, len(elements))
            grid.wrong |= {(len(grid.rows), 1 + at) for at, cell in enumerate(below) if cell and cell != above[at]}
            grid.rows.append([f"row {row} got", *below])
    return grid


def lanes_at(indices: Sequence[int], lanes: range, length: int) -> list[str]:
    names = (", ".join(str(lane) for lane in lanes if indices[lane] == index) for index in range(length))
    return [f"lane {name}" if name else "" for name in names]


def compared(unit: str, wanted: Lanes[Lane], got: Lanes[Lane]) -> Grid:
    wrong = {(1, 1 + at) for at in range(min(len(got), len(wanted))) if not refines(got[at], wanted[at])}
    results = [["wanted", *map(text, wanted)], ["got", *map(text, got)]]
    return Grid([unit, *map(str, range(len(wanted)))], results, "the result", wrong)


def shape(region: Region) -> str:
    offset = f"offsets {list(region.offset)}" if isinstance(region.offset, Lanes) else f"offset {region.offset}"
    strides = f"<{region.vstride};{region.width},{region.stride}>"
    return f"{region.lanes} x i{8 * region.element_bytes} {strides} at byte {offset}"


def text(lane: Lane) -> str:
    return lane.value if isinstance(lane, Undefined) else str(lane)


def listed(vector: Lanes[Lane]) -> str:
    return f"[{', '.join(map(text, vector))}]"


def bit_text(bit: Lane) -> str:
    if not isinstance(bit, Undefined) and bit >= UNRESOLVED:
        return f"an expression that turns out {bit - UNRESOLVED}"
    return text(bit)


def listed_bits(bits: Lanes[Lane]) -> str:
    return f"[{', '.join(map(bit_text, bits))}]"
