"""Words a function's counterexample: the inputs, what was wanted and got, and the lines to blame."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from laneproof.execute.memory.shared import Fault
from laneproof.execute.refine.comparison import Cell, Comparison, Output, differs
from laneproof.ir.encoding import Byte
from laneproof.ir.floats import lane_format
from laneproof.ir.lanes import Lane
from laneproof.ir.types import ArrayType, StructType, VectorType
from laneproof.smt import terms as t
from laneproof.smt.terms import Model, Term
from laneproof.support.results import Counterexample, Grid, Location
from laneproof.support.softfloat import Format
from laneproof.verify.problem import Obligation

_CELLS_SHOWN = 16
_JUNK = ("junk", "unwritten", "unspecified")


def explain(comparison: Comparison, failed: Obligation, model: Model) -> Counterexample:
    function, env = comparison.source.function, comparison.env
    inputs: dict[str, Any] = {}
    shown = []
    undefs = _undef_inputs(comparison, failed, model)
    for given in env.inputs.values():
        lanes = [undefs.get(lane.value) or _lane(lane, model) for lane in given.lanes]
        several = isinstance(given.type, VectorType | ArrayType | StructType)
        format = lane_format(given.type)
        saved = [format.to_json(lane) if format and isinstance(lane, int) else lane for lane in lanes]
        inputs[given.name.removeprefix("%")] = saved if several else saved[0]
        text = ", ".join(_number(lane, format) for lane in lanes)
        shown.append(f"{given.name} = {given.type} {f'<{text}>' if several else text}")
    for epoch, found in env.found.items():
        held = {env.spell(at): "poison" if model[b.poison] else model[b.value] for at, b in found.items()}
        held |= {env.spell(at): undefs[byte.value] for at, byte in found.items() if byte.value in undefs}
        if held := {place: value for place, value in held.items() if value}:
            name = f"memory after call {epoch}" if epoch else "memory"
            inputs[name] = held
            shown.append(f"{name} is zero but for {', '.join(f'{_number(v)} at {at}' for at, v in held.items())}")

    cell = failed.detail if isinstance(failed.detail, Cell) else None
    wrong = [output for output in comparison.outputs if model[output.binding] and _wrong_places(output, model)]
    line = cell.output.line if cell and cell.output.line else function.location.line
    example = Counterexample(inputs, failed.message, Location(function.module.file, line, function.name))
    example.shown = ", ".join(shown)
    example.diagrams = [
        _diagram(each, model, _format(comparison, each)) for each in ([cell.output] if cell else wrong[:1])
    ]
    if cell:
        leaves = [term for term in t.walk([cell.output.got[cell.place].value]) if term.op == "var"]
        if any(leaf.data.startswith(_JUNK) and model[leaf] for leaf in leaves):
            example.notes.append("it depends on padding, or on a register or a byte that is never written")
    if any(model[term] for term in t.walk([failed.violated]) if term.op == "var" and term.data.startswith("volatile")):
        example.notes.append("a volatile load reads something else than was last stored")
    if any(model[start] for start in env.windows):
        example.notes.append("it takes an address in one address space for the same place in another")
    return example


def _undef_inputs(comparison: Comparison, failed: Obligation, model: Model) -> dict[Term, str]:
    """The inputs whose uses see different values, by variable."""
    uses, seen = comparison.env.uses, defaultdict[Term, set[int]](set)
    for use in t.walk([failed.violated]):
        if use in uses and use not in comparison.source.choices.hints:
            seen[uses[use].member] |= {model[use], model[uses[use].member]}
    listed = {member: " or ".join(map(_number, sorted(values))) for member, values in seen.items() if len(values) > 1}
    return {member: f"undef ({values})" for member, values in listed.items()}


def blamed_lines(failed: Obligation, computed: Sequence[tuple[int, Term]]) -> list[int]:
    """The lines of assembly that the wrong bits came through. Those that only served other lanes are left out."""
    if isinstance(failed.detail, Fault):
        return [failed.detail.line] if failed.detail.line else []
    got = failed.detail.output.got[failed.detail.place]
    sources = {term for term in t.walk([got.value]) if term.op == "var"}
    lines = set()
    for n, (line, result) in enumerate(computed):
        if got.lines >> n & 1:
            own = {term for term in t.walk([result]) if term.op == "var"}
            if not own or not sources or own & sources:
                lines.add(line)
    return sorted(lines)


def _lane(lane: Lane, model: Model) -> int | str:
    return "poison" if model[lane.poison] else model[lane.value]


def _format(comparison: Comparison, output: Output) -> Format | None:
    """That of a result or an argument that holds floats."""
    source = comparison.source
    passed = [(argument.lanes, argument.type) for call in source.trace.events for argument in call.arguments]
    for lanes, type_ in [(source.returned, source.function.signature.result), *passed]:
        if [lane.value for lane in lanes] == [cell.value for cell in output.wanted]:
            return lane_format(type_)
    return None


def _number(value: int | str, format: Format | None = None) -> str:
    if format and isinstance(value, int):
        return f"{format.text(value)} ({value:#x})"
    return hex(value) if isinstance(value, int) and value > 255 else str(value)


def _wrong_places(output: Output, model: Model) -> list[int]:
    return [n for n, pair in enumerate(zip(output.wanted, output.got, strict=True)) if model[differs(*pair)]]


def _diagram(output: Output, model: Model, format: Format | None) -> Grid:
    def text(cell: Byte) -> str:
        return "poison" if model[cell.poison] == (1 << cell.poison.sort) - 1 else _number(model[cell.value], format)

    wrong = _wrong_places(output, model)
    first = wrong[0] - wrong[0] % _CELLS_SHOWN if wrong else 0
    shown = range(first, min(first + _CELLS_SHOWN, len(output.labels)))
    rows = [
        [name, *[text(cells[n]) for n in shown]] for name, cells in (("wanted", output.wanted), ("got", output.got))
    ]
    marked = {(1, n - first + 1) for n in wrong if n in shown}
    return Grid([output.name, *[output.labels[n] for n in shown]], rows, wrong=marked)
