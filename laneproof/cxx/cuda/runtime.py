"""The hooks on which `cxx/clang/include/cuda/runtime.h` builds the CUDA runtime's functions."""

import re
from collections.abc import Callable

from laneproof.cxx.cuda import spaces
from laneproof.cxx.cuda.spaces import Work
from laneproof.cxx.cuda.streams import DEFAULT_STREAM, HOST, Queue
from laneproof.execute.memory.values import Object, Pointer, Storage, Unknown, Value, options
from laneproof.execute.source import access, library
from laneproof.execute.source.library import Hook, HookCall
from laneproof.execute.source.lifetimes import create
from laneproof.execute.source.memory_steps import reader
from laneproof.execute.source.program import Executable
from laneproof.execute.source.statics import start_of
from laneproof.execute.threads.grid import Launch
from laneproof.execute.threads.launch import device_property, launch
from laneproof.ir import values as ir
from laneproof.ir.debug_info import readable
from laneproof.ir.module import Function, Parameter
from laneproof.targets.nvptx.spaces import SPACES
from laneproof.targets.nvptx.threads import NvptxThreads

ALIGNMENT = 256
"""That of what cudaMalloc gives."""
STUB = "__device_stub__"
_PREFIX = "laneproof_cuda_"
_PINNED, _DEVICE = 1, 2  # of cudaMemoryType
_DIRECTIONS = {  # by cudaMemcpyKind: whether the source and the destination are on the device
    0: ("cudaMemcpyHostToHost", False, False),
    1: ("cudaMemcpyHostToDevice", False, True),
    2: ("cudaMemcpyDeviceToHost", True, False),
    3: ("cudaMemcpyDeviceToDevice", True, True),
}
_HANDLES = {0: DEFAULT_STREAM, 1: DEFAULT_STREAM, 2: "the thread's own stream", 2**64 - 1: HOST}


def shadows(host: Executable) -> list[str]:
    """The host's names for device variables, which clang defines with no value."""
    named = re.findall(r"(?m)^@([\w$.]+) = [\w ]*global .* undef(?:,|$)", host.module.text)
    return [name for name in named if isinstance(host.module.globals[name].definition.initializer, ir.Undef)]


def share_variables(host: Executable, device: Executable) -> None:
    """Makes each device variable one object under both its names. A function's static has no name on the host."""
    for name in device.module.globals:
        if name.startswith("_ZZ") and is_device_variable(device, name):
            start_of(device, name).object.on_access = spaces.on_device
    for name in shadows(host):
        variable = device.module.globals.get(name)
        if variable and variable.definition.address_space != SPACES["shared"]:
            target = host.objects[name] = start_of(device, name).object
            target.on_access = spaces.on_both if "laneproof_managed" in variable.text else spaces.on_device
            if variable.definition.address_space == SPACES["const"]:
                target.on_access = spaces.on_constant


def is_device_variable(device: Executable, name: str) -> bool:
    """Whether it is a variable that outlives a launch."""
    definition = device.module.globals[name].definition
    is_fixed = definition.kind == "constant" and "externally_initialized" not in definition.attributes
    return not is_fixed and definition.address_space != SPACES["shared"]


def variables_reached(host: Executable, device: Executable, function: Function) -> set[str]:
    """The device variables that a host function names, or the kernels that it may launch."""
    named = host.mentioned_from(function)
    kernels = [device.module.functions.get(kernel_symbol(name)) for name in named if STUB in name]
    reached = named.intersection(shadows(host)).union(*[device.mentioned_from(each) for each in kernels if each])
    return {name for name in reached & device.module.globals.keys() if is_device_variable(device, name)}


def kernel_symbol(stub: str) -> str:
    """A stub is named as its kernel is, but for a prefix on the identifier."""
    if not stub.startswith("_Z"):
        return stub.removeprefix(STUB)
    found = re.search(rf"(\d+){STUB}", stub)
    if found is None:
        return stub
    # The digits of the length may follow those that end a namespace's name, so the scopes are skipped one by one.
    position = re.match(r"_ZN?L?", stub).end()  # type: ignore[union-attr]
    while (length := re.match(r"L?(\d+)", stub[position:])) and position + length.end() < found.end(1):
        position += length.end() + int(length[1])
    start = position + length.start(1) if length else found.start()
    return f"{stub[:start]}{int(stub[start : found.end(1)]) - len(STUB)}{stub[found.end() :]}"


class CudaRuntime:
    """Each public method is the function `laneproof_cuda_NAME`."""

    def __init__(self, device: Callable[[], Executable]) -> None:
        self._device = device

    def __call__(self, call: ir.Instruction) -> Hook | None:
        name = call.callee_name or ""
        return getattr(self, name.removeprefix(_PREFIX), None) if name.startswith(_PREFIX) else None

    def allocate(self, call: HookCall) -> Value:
        kind = call.concrete(1)
        storage = Storage.PINNED if kind == _PINNED else Storage.DEVICE
        size, holder = call.state.number(call.values[0], 64), call.values[2]
        block = library.allocate(call.state, size, storage, ALIGNMENT, is_buffer=False)
        block.object.on_access = spaces.on_device if kind == _DEVICE else spaces.on_both
        if isinstance(holder, Pointer) and holder.object.size == 8 and holder.object.name.isidentifier():
            block.object.name = holder.object.name + "[]"
        return block

    def free(self, call: HookCall) -> None:
        library.release(Storage.PINNED if call.concrete(1) == _PINNED else Storage.DEVICE, call)

    def copy(self, call: HookCall) -> None:
        name, *sides = _DIRECTIONS.get(call.concrete(4, "a copy's direction"), ("cudaMemcpyDefault", None, None))
        _as_work(call, "memcpy", Work(f"a copy with {name}", _queue(call, 3), *sides))

    def fill(self, call: HookCall) -> None:
        _as_work(call, "memset", Work("cudaMemset", _queue(call, 3)))

    def launch(self, call: HookCall) -> None:
        state, device, kernel = call.state, self._device(), self._kernel(call)
        *sizes, shared, max_shared = (state.number(call.values[n], call.widths[n]) for n in range(3, 11))
        places = [access.load(state, access.moved(state, call.values[1], 8 * n), 8) for n in _positions(kernel)]
        arguments = [_argument(call, device, *pair) for pair in zip(kernel.signature.parameters, places, strict=True)]
        copies = [
            value.object
            for value, parameter in zip(arguments, kernel.signature.parameters, strict=True)
            if isinstance(value, Pointer) and "byval" in parameter.attributes
        ]
        with spaces.running(state, Work("device code", _queue(call, 2))):
            for each in copies:
                each.on_access = None
            launch(state, Launch(NvptxThreads(), device, kernel, sizes[:3], sizes[3:], shared, arguments, max_shared))
        for each in copies:
            state.kill(each)

    def _kernel(self, call: HookCall) -> Function:
        stub = call.values[0]
        if not (isinstance(stub, Pointer) and stub.object.storage is Storage.FUNCTION):
            call.state.end("a launch of one of several kernels through a pointer is not modelled", conclusive=False)
        symbol = kernel_symbol(stub.object.origin[1])
        kernel = self._device().module.functions.get(symbol)
        if kernel is None or not kernel.is_defined:
            call.state.end(f"the kernel {readable(symbol)} has no body, so it is not modelled", conclusive=False)
        return kernel

    def static_shared(self, call: HookCall) -> int:
        device = self._device()
        used = device.mentioned_from(self._kernel(call)) & device.module.globals.keys()
        variables = [device.module.globals[name].definition for name in used]
        return sum(device.module.layout.alloc_size(v.type) for v in variables if v.address_space == SPACES["shared"])

    def symbol_size(self, call: HookCall) -> Value:
        symbol = call.values[0]
        if not isinstance(symbol, Pointer) or symbol.object.is_external or symbol.object.storage is Storage.CONSTANT:
            call.state.end("a device symbol that is const or defined elsewhere is not modelled", conclusive=False)
        if symbol.offset != 0 or symbol.object.initial is None or symbol.object.on_access is None:
            call.state.end(f"{symbol.object.name} is given as a symbol, and is no __device__ or __constant__ variable")
        return symbol.object.size

    def handle(self, call: HookCall) -> Value:
        is_blocking = call.concrete(0, "a stream's flags")
        made = library.allocate(call.state, 1, Storage.DEVICE, 1, is_buffer=False)
        if is_blocking:
            spaces.streams_of(call.state.run).blocking.append(made.object)
        return made

    def order(self, call: HookCall) -> None:
        streams, earlier = spaces.streams_of(call.state.run), _queue(call, 0)
        streams.issue(earlier, call.guard)
        streams.order(earlier, _queue(call, 1), call.guard)

    def wait_for_all(self, call: HookCall) -> None:
        spaces.streams_of(call.state.run).order(None, HOST, call.guard)

    def property(self, call: HookCall) -> Value:
        return device_property(call.state.run, call.string(0), call.concrete(1), call.concrete(2))

    def withhold(self, call: HookCall) -> None:
        access.store(call.state, call.values[0], call.concrete(1), Unknown(call.string(2)))

    def unsupported(self, call: HookCall) -> None:
        call.state.end(f"{call.string(0)} is not modelled", conclusive=False)


def _positions(kernel: Function) -> range:
    return range(len(kernel.signature.parameters))


def _argument(call: HookCall, device: Executable, parameter: Parameter, place: Value) -> Value:
    state, layout = call.state, device.module.layout
    if "byval" not in parameter.attributes:
        return reader(layout, parameter.type)(state, place)
    size = layout.alloc_size(parameter.attributes["byval"])
    copy = create(state, Object(parameter.name, size, parameter.attributes["align"], Storage.STACK))
    access.write_range(state, copy, size, access.read_range(state, place, size))
    return copy


def _queue(call: HookCall, index: int) -> Queue:
    """One that is not known stands for itself. One of several is taken for another than any."""
    match options(call.state.initialised(call.values[index], 64)):
        case [(_, Pointer() as handle)]:
            return handle.object
        case [(_, Unknown() as handle)]:
            return handle.reason
        case [(_, int(number))]:
            return _HANDLES.get(number, number)
    return object()


def _as_work(call: HookCall, function: str, work: Work) -> None:
    """The call starts with the arguments of this function of C's."""
    model = library.find(function)
    assert model
    with spaces.running(call.state, work):
        model(HookCall(call.state, call.instruction, call.values[:3], [*call.widths[:3], 0]))
