"""The functions that device code calls and that have no body: NVVM's intrinsics, and what the driver provides."""

from functools import partial

from laneproof.execute.memory.values import Unknown, Value, number
from laneproof.execute.source import arithmetic
from laneproof.execute.source.library import Hook, HookCall
from laneproof.execute.target import TargetIntrinsic
from laneproof.ir import values as ir
from laneproof.smt import terms as t
from laneproof.targets.nvptx.hardware import NvptxHardware
from laneproof.verify.problem import FailureKind


class DeviceModels:
    def __init__(self, architecture: int) -> None:
        """80 for sm_80."""
        self._settings = {"__CUDA_ARCH": 10 * architecture, "__CUDA_PREC_SQRT": 1, "__CUDA_PREC_DIV": 1}

    def __call__(self, call: ir.Instruction) -> Hook | None:
        name = call.callee_name or ""
        if name in ("__nvvm_reflect", "llvm.nvvm.reflect"):
            return lambda call: self._settings.get(call.string(0), 0)
        if name == "vprintf":
            return lambda call: Unknown("the result of printing is not modelled")
        if name == "__assertfail":
            return lambda call: call.state.end(f"assertion fails: {call.string(0)}", kind=FailureKind.ASSERTION)
        if intrinsic := NvptxHardware().intrinsic(name):
            return partial(_compute, intrinsic)
        return None


def _compute(intrinsic: TargetIntrinsic, call: HookCall) -> Value:
    pairs = zip(call.values, call.widths, strict=False)
    parts = intrinsic.compute(*[arithmetic.vector(call.state.number(value, bits), bits) for value, bits in pairs])
    return number(t.concat(*reversed(parts)))
