"""The functions that device code calls and that have no body: NVVM's intrinsics, and what the driver provides."""

from functools import partial

from laneproof.cxx.cuda import assembly, positions, windows
from laneproof.execute.memory.values import Unknown, Value, number
from laneproof.execute.source import access, arithmetic
from laneproof.execute.source.library import Hook, HookCall
from laneproof.execute.target import TargetIntrinsic
from laneproof.ir import values as ir
from laneproof.smt import terms as t
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx.hardware import NvptxHardware
from laneproof.targets.nvptx.threads import NvptxThreads
from laneproof.verify.problem import FailureKind


class DeviceModels:
    def __init__(self, architecture: int) -> None:
        """80 for sm_80."""
        self._settings = {"__CUDA_ARCH": 10 * architecture, "__CUDA_PREC_SQRT": 1, "__CUDA_PREC_DIV": 1}

    def __call__(self, call: ir.Instruction) -> Hook | None:
        name = call.callee_name or ""
        if isinstance(call.callee, ir.Opaque):
            return assembly.run_assembly
        if "__nv_cvta_generic_to_shared_impl" in name:
            return lambda call: windows.to_shared(call.state, call.values[0])
        if "__nv_cvta_shared_to_generic_impl" in name:
            return lambda call: windows.from_shared(call.state, call.term(0))
        if name in ("__nvvm_reflect", "llvm.nvvm.reflect"):
            return lambda call: self._settings.get(call.string(0), 0)
        if name == "vprintf":
            return lambda call: Unknown("the result of printing is not modelled")
        if name == "__assertfail":
            return lambda call: call.state.end(f"assertion fails: {call.string(0)}", kind=FailureKind.ASSERTION)
        if intrinsic := NvptxHardware().intrinsic(name):
            return partial(_compute, intrinsic)
        if name.startswith("llvm.nvvm.isspacep."):
            return partial(_is_in_space, name.removeprefix("llvm.nvvm.isspacep."))
        return partial(_of_thread, name) if NvptxThreads().operation(name) else None


def _of_thread(intrinsic: str, call: HookCall) -> Value:
    if thread := call.state.run.thread:
        return thread.call(call)
    try:
        return number(t.resize(positions.perform(call.state, intrinsic, [])[0], call.widths[-1]))
    except Unsupported as refusal:
        call.state.end(str(refusal), conclusive=False)


def _is_in_space(space: str, call: HookCall) -> Value:
    if call.state.run.thread is None or space not in ("global", "shared", "local"):
        call.state.end(f"whether a pointer leads to {space} memory is not known", conclusive=False)
    targets = access.pointers(call.state, call.values[0], "a test of the memory space of")
    return number(t.or_(*[when for when, pointer in targets if windows.space_of(pointer.object) == space]))


def _compute(intrinsic: TargetIntrinsic, call: HookCall) -> Value:
    pairs = zip(call.values, call.widths, strict=False)
    run, operands = call.state.run, [arithmetic.vector(call.state.number(value, bits), bits) for value, bits in pairs]
    if intrinsic.poison:
        name = call.instruction.callee_name
        call.state.refuse(intrinsic.poison(*operands), f"{name} is given operands for which it has no defined result")
    parts = intrinsic.compute(*operands)
    if intrinsic.format:
        parts = [assembly.any_nan(run, intrinsic.format, part) for part in parts]
    assembly.note_approximations(run, value := t.concat(*reversed(parts)), operands)
    return number(value)
