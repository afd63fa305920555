"""Says what a failure means: the lane diagram, the line that wrote the wrong byte, and a lit test."""

import ast
import inspect
from collections.abc import Callable
from typing import Any

from laneproof import U8, Lanes
from laneproof.extend import Explanation, Failure, Frame, index_difference
from models.packing.defects import printed
from models.packing.layout import Type, store_size
from models.packing.notation import constant_text, type_text, value_text
from models.packing.spec import allows, wanted_bytes
from models.packing.upstream import whole_bytes
from proofs.packing.checks import Emit, check_global, check_packer
from proofs.packing.diagram import lane_diagram
from proofs.packing.shapes import lone

MOST_LANES_DRAWN = 64


def explain_global(failure: Failure) -> Explanation:
    seen = _locals_of(check_global, failure)
    return _explain(failure, seen["emit"], seen["kind"], seen["value"], seen.get("out"))


def explain_packer(failure: Failure) -> Explanation:
    seen = _locals_of(check_packer, failure)

    def emit(kind: Type, lanes: Lanes[Any]) -> Lanes[U8]:
        out = Lanes[U8]()
        seen["pack"](lanes, out)
        return out

    return _explain(
        failure, emit, *lone(seen["lanes"]), seen["out"] if isinstance(failure.error, AssertionError) else None
    )


def explain_byte_index(failure: Failure) -> Explanation:
    explanation, seen = explain_global(failure), _locals_of(check_global, failure)
    address = _wrong_bytes(seen["kind"], seen["value"], seen["out"])[0]
    got = _first_lane(failure.written_at(seen["out"], address)[0].source)
    wanted = _first_lane(inspect.getsource(whole_bytes))
    explanation.notes += [
        f"it starts at lane {got} and should start at lane {wanted}: the difference is {index_difference(wanted, got)}",
        f"so byte 0 is always right, and the bug can show only with {seen['kind'].length} or more lanes",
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
    explanation = Explanation(lit=lit_test(failure.name, kind, value))
    wrong = [] if out is None else _wrong_bytes(kind, value, out)
    if len(value) <= MOST_LANES_DRAWN:
        got = None if out is None else list(map(int, out))
        explanation.shown = f"{type_text(kind)} {value_text(kind, value)}"
        explanation.diagrams = [lane_diagram(lambda *given: list(map(int, emit(*given))), kind, value, got, wrong)]
    if out is not None and wrong:
        explanation.notes = _written(wrong[0], failure.written_at(out, wrong[0]))
        if (excess := len(out) - store_size(kind)) > 0:
            explanation.notes.append(f"the buffer is overrun by {excess} byte{'s' * (excess > 1)}")
    return explanation


def _wrong_bytes(kind: Type, value: Any, out: Lanes[U8]) -> list[int]:
    """Those that differ from the specification, then those past the end; failing both, those never written."""
    size = store_size(kind)
    right = list(map(allows, wanted_bytes(kind, value), printed(out, size)))
    return [*(address for address in range(size) if not right[address]), *range(size, len(out))] or [
        *range(len(out), size)
    ]


def _written(address: int, frames: list[Frame]) -> list[str]:
    """The line itself, and the one that chose it if it is a helper's."""
    if not frames:
        return [f"byte {address} is never written"]
    lines = [f"byte {address} is written at {frames[0].location}: {frames[0].source.strip()}"]
    chooser = next((frame for frame in frames if "lanes" in frame.locals or "starts" in frame.locals), frames[0])
    return lines if chooser is frames[0] else [*lines, f"  on behalf of {chooser.location}: {chooser.source.strip()}"]


def _first_lane(source: str) -> str:
    """The index that this code gives `merge` to start from."""
    calls = (node for node in ast.walk(ast.parse(source.strip())) if isinstance(node, ast.Call))
    return next(ast.unparse(call.args[1]) for call in calls if ast.unparse(call.func) == "merge")


def _locals_of(check: Callable[..., None], failure: Failure) -> dict[str, Any]:
    return next(frame.locals for frame in failure.frames if frame.location.function == check.__name__)
