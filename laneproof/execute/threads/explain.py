"""A kernel's failure as its author reads it: the launch, the threads, the index, and a picture."""

from collections import defaultdict
from collections.abc import Sequence

from laneproof.execute.threads.emulation import KernelFailure, Place, Touch
from laneproof.execute.threads.grid import Launch
from laneproof.support.results import Counterexample, Grid

_MAX_COLUMNS = 9
_MAX_ROWS = 8


def launch_text(call: Launch) -> str:
    sizes = [_triple([size.data for size in part], 1, "dim3") for part in (call.grid_size, call.block_size)]
    if call.shared_bytes != 0:
        sizes.append(str(call.shared_bytes))
    return f"launch     {call.name}<<<{', '.join(sizes)}>>>"


def explain(example: Counterexample, failure: KernelFailure) -> None:
    notes = [launch_text(failure.call)]
    for n, place in enumerate(failure.threads):
        doing = f" {_access_text(failure.touches[n])}" if failure.touches else ""
        notes.append(f"{'and' if n else 'in':<11}{_place_text(place)}{doing}")
    example.notes = [*notes, *example.notes]
    if failure.touches:
        example.diagrams.append(_picture(failure.touches, failure.earlier))


def _triple(values: Sequence[int], usual: int, prefix: str = "") -> str:
    """Without the trailing values that are as usual."""
    shown = list(values)
    while len(shown) > 1 and shown[-1] == usual:
        shown.pop()
    return str(shown[0]) if len(shown) == 1 else f"{prefix}({', '.join(map(str, shown))})"


def _place_text(place: Place) -> str:
    return f"block {_triple(place[0], 0)}, thread {_triple(place[1], 0)}"


def _is_whole_element(touch: Touch) -> bool:
    size = touch.object.size
    return isinstance(size, int) and touch.size <= 8 and not (touch.offset % touch.size or size % touch.size)


def _access_text(touch: Touch) -> str:
    verb, name, size = "writes" if touch.is_write else "reads", touch.object.name, touch.object.size
    if isinstance(size, int) and _is_whole_element(touch):
        count = "1 element" if size == touch.size else f"{size // touch.size:,} elements"
        return f"{verb} index {touch.offset // touch.size:,} of {name}, which has {count}"
    return f"{verb} bytes {touch.offset:,} to {touch.offset + touch.size - 1:,} of {name}, which has {size} bytes"


def _picture(faults: Sequence[Touch], earlier: Sequence[Touch]) -> Grid:
    """Threads over the elements near the fault."""
    first = faults[0]
    unit = min(each.size for each in faults)
    centre = max(each.offset for each in faults) // unit
    low = max(centre - _MAX_COLUMNS // 2, min(centre, 0))
    columns = range(low, centre + 3)
    is_per_block = first.object in first.thread.block.memory
    marks: dict[Place, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    wrong = set[tuple[Place, int]]()
    for touch in (*faults, *earlier):
        if is_per_block and touch.thread.block is not first.thread.block:
            continue
        for column in range(touch.offset // unit, -(-(touch.offset + touch.size) // unit)):
            if column in columns and (touch.thread.place in marks or len(marks) < _MAX_ROWS):
                marks[touch.thread.place][column].add("W" if touch.is_write else "R")
                if any(touch is each for each in faults):
                    wrong.add((touch.thread.place, column))
    places = sorted(marks, key=lambda place: (place[0][::-1], place[1][::-1]))
    size = first.object.size
    inside = range(-(-size // unit) if isinstance(size, int) else 0)
    headings = [str(column) if column in inside else f"({column})" for column in columns]
    rows = [[_place_text(place), *["".join(sorted(marks[place][column])) for column in columns]] for place in places]
    title = f"threads over {first.object.name}, in elements of {unit} bytes: R reads, W writes, (n) lies outside"
    return Grid(["", *headings], rows, title, {(places.index(place), 1 + column - low) for place, column in wrong})
