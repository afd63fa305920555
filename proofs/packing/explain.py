"""Says what a failure means: the lane diagram, the line that wrote the wrong byte, and a lit test."""

import ast
import inspect
from typing import Any

from laneproof import U8, Lanes
from laneproof.extend import Explanation, Failure, Frame, index_difference
from models.packing.defects import printed
from models.packing.layout import Scalar, Type, store_size
from models.packing.notation import constant_text, type_text, value_text
from models.packing.spec import allows, wanted_bytes
from models.packing.upstream import whole_bytes
from proofs.packing.checks import OVERRUN, SKIPPED, Emit
from proofs.packing.diagram import lane_diagram
from proofs.packing.shapes import lone

MOST_LANES_DRAWN = 64


def explain_global(failure: Failure) -> Explanation:
    """For a claim that ends in `check_global`."""
    seen = _locals_of("check_global", failure)
    explanation = _explain(failure, seen["emit"], seen["kind"], seen["value"], seen.get("out"))
    explanation.lit = lit_test(failure.name, seen["kind"], seen["value"])
    return explanation


def explain_packer(failure: Failure) -> Explanation:
    """For a claim that ends in `check_packer`. No compiler has such a loop alone, so there is no lit test."""
    seen = _locals_of("check_packer", failure)

    def emit(kind: Type, lanes: Lanes[Any]) -> Lanes[U8]:
        out = Lanes[U8]()
        seen["pack"](lanes, out)
        return out

    finished = isinstance(failure.error, AssertionError)
    return _explain(failure, emit, *lone(seen["lanes"]), seen["out"] if finished else None)


def explain_byte_index(failure: Failure) -> Explanation:
    """Adds how the first lane of a byte differs from the one that the fixed loop takes."""
    explanation, seen = explain_global(failure), _locals_of("check_global", failure)
    address = _wrong_bytes(seen["kind"], seen["value"], seen["out"])[0]
    got = _first_lane(_writer(failure.written_at(seen["out"], address)).source)
    wanted = _first_lane(inspect.getsource(whole_bytes))
    explanation.notes += [
        f"it starts at lane {got}, and should start at lane {wanted}",
        f"the difference is {index_difference(wanted, got)}",
    ]
    return explanation


def lit_test(name: str, kind: Type, value: Any) -> str:
    """As llc does from LLVM 19 on, the CHECK line leaves trailing zeros out."""
    data = bytes(byte.value for byte in wanted_bytes(kind, value))
    return (
        f"; {name}: the CHECK line holds the right bytes.\n"
        "; RUN: llc < %s -mtriple=nvptx64 | FileCheck %s\n\n"
        f"; CHECK: .b8 g[{len(data)}] = {{{', '.join(map(str, data.rstrip(bytes(1))))}}};\n"
        f"@g = addrspace(1) constant {constant_text(kind, value)}\n"
    )


def _explain(failure: Failure, emit: Emit, kind: Type, value: Any, out: Lanes[U8] | None) -> Explanation:
    """`out` is None if the printer stopped."""
    explanation = Explanation(location=failure.frames[0].location)
    wrong = [] if out is None else _wrong_bytes(kind, value, out)
    if len(value) <= MOST_LANES_DRAWN:
        got = None if out is None else list(map(int, out))
        explanation.shown = f"{type_text(kind)} {value_text(kind, value)}"
        explanation.diagrams = [lane_diagram(lambda *given: list(map(int, emit(*given))), kind, value, got, wrong)]
    if out is None:
        return explanation
    check, size = str(failure.error), store_size(kind)
    address = len(out) if check == SKIPPED else size if check == OVERRUN else wrong[0]
    if address >= len(out):
        explanation.message = f"byte {address} is never written"
        return explanation
    writer = _writer(failure.written_at(out, address))
    explanation.location, explanation.notes = writer.location, [f"    {writer.source}"]
    if check == OVERRUN:
        explanation.message = f"byte {address} is written past the end of the buffer"
    else:
        wanted = wanted_bytes(kind, value)[address].value
        explanation.message = f"byte {address} is written as {out[address]}, and should be {wanted}"
    return explanation


def _wrong_bytes(kind: Type, value: Any, out: Lanes[U8]) -> list[int]:
    """Those that differ from the specification, then those past the end; failing both, those never written."""
    wanted = wanted_bytes(kind, value)
    differing = [address for address, byte in enumerate(wanted) if not allows(byte, printed(out, address))]
    return [*differing, *range(len(wanted), len(out))] or [*range(len(out), len(wanted))]


def _writer(frames: list[Frame]) -> Frame:
    """The innermost call that decides where bytes go, which those that write one integer or its zeros do not."""
    helpers = (frame.location.function == "_zeros" or isinstance(frame.locals.get("kind"), Scalar) for frame in frames)
    return next((frame for frame, is_helper in zip(frames, helpers, strict=True) if not is_helper), frames[0])


def _first_lane(source: str) -> str:
    """The index that this code gives `merge` to start from."""
    calls = (node for node in ast.walk(ast.parse(source.strip())) if isinstance(node, ast.Call))
    return next(ast.unparse(call.args[1]) for call in calls if ast.unparse(call.func) == "merge")


def _locals_of(check: str, failure: Failure) -> dict[str, Any]:
    return next(frame.locals for frame in failure.frames if frame.location.function == check)
