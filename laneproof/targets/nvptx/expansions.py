"""NVVM's intrinsics that stand for a plain IR instruction: loads, atomics, fences, casts and `__nvvm_reflect`."""

import re
from collections.abc import Mapping
from copy import copy

from laneproof.ir import values
from laneproof.ir.module import Module
from laneproof.ir.types import PointerType
from laneproof.ir.values import Instruction, Value
from laneproof.support.errors import Unsupported
from laneproof.targets.nvptx.spaces import SPACES

_REFLECT = ("__nvvm_reflect", "__nvvm_reflect_ocl", "llvm.nvvm.reflect")
_CACHED_LOAD = re.compile(r"llvm\.nvvm\.(ld[gu])\.global\.[ifp]\b.*")
_ATOMIC = re.compile(r"llvm\.nvvm\.atomic\.(?:(\w+)\.gen\.([if])\.(cta|sys)|load\.(inc|dec|add)\.(f?)(?:32|64))\b.*")
_CAST = re.compile(r"llvm\.nvvm\.ptr\.(?:(?:global|shared|constant|local)\.to\.gen|gen\.to\.(?!param)\w+)\b.*")
_FENCES = {"membar.cta": "block", "membar.gl": "device", "membar.sys": "", "fence.sc.cluster": "cluster"}
_UPDATES = {"exch": "xchg", "inc": "uinc_wrap", "dec": "udec_wrap"}
_MODULE_FLAGS = {"__CUDA_FTZ": "nvvm-reflect-ftz"}


def expansion(call: Instruction, module: Module, reflected: Mapping[str, int] | None) -> Instruction | None:
    """`reflected` has what the compiler's own settings answer to `__nvvm_reflect`, or is None if they are not known."""
    name, plain = call.callee_name or "", copy(call)
    if name in _REFLECT and reflected is not None and len(call.operands) == 1:
        value = _reflect(_string(call.operands[0], module), module, reflected)
        plain.op, plain.operands = "bitcast", [values.Scalar(call.type, value)]
    elif (found := _CACHED_LOAD.fullmatch(name)) and len(call.operands) == 2:
        pointer, align = call.operands
        if pointer.type != PointerType(SPACES["global"]) or not isinstance(align, values.Scalar):
            raise Unsupported(f"{name} is modelled only on a pointer to global memory, with a constant alignment")
        plain.op, plain.operands, plain.align = "load", [pointer], align.bits
        plain.flags = frozenset({"invariant.load", "uniform"} if found[1] == "ldu" else {"invariant.load"})
    elif (found := _ATOMIC.fullmatch(name)) and len(call.operands) == (3 if found[1] == "cas" else 2):
        update, is_float = found[1] or found[4], "f" in (found[2], found[5])
        plain.op, plain.flags = "cmpxchg" if update == "cas" else "atomicrmw", frozenset({"native"})
        plain.predicate = "" if update == "cas" else f"f{update}" if is_float else _UPDATES.get(update, update)
        plain.scope = {"cta": "block", "sys": ""}.get(found[3], "device")
    elif (scope := _FENCES.get(name.removeprefix("llvm.nvvm."))) is not None and name.startswith("llvm."):
        plain.op, plain.flags, plain.scope = "fence", frozenset({"seq_cst"}), scope
    elif _CAST.fullmatch(name) and len(call.operands) == 1:
        plain.op = "addrspacecast"
    elif name == "llvm.nvvm.sqrt.f":
        plain.callee = values.Symbol(PointerType(0), "llvm.sqrt.f32")
        return plain
    else:
        return None
    plain.callee = None
    return plain


def _reflect(question: str, module: Module, reflected: Mapping[str, int]) -> int:
    flags = {}
    for reference in module.node("!llvm.module.flags").items:
        items = module.node(reference).items
        if len(items) == 3 and (flag := items[1].strip('!"')).startswith("nvvm-reflect-"):
            if (number := re.fullmatch(r"i(?:32|64)\s+(\d{1,9})", items[2])) is None:
                raise Unsupported(f"the module flag {flag} is modelled only as a small i32 or i64")
            flags[flag] = int(number[1])
    if question == "__CUDA_PREC_SQRT" and flags.get("nvvm-reflect-prec-sqrt"):
        raise Unsupported("releases of LLVM differ in whether they heed nvvm-reflect-prec-sqrt")
    return reflected.get(question, flags.get(_MODULE_FLAGS.get(question, ""), 0))


def _string(pointer: Value, module: Module) -> str:
    while isinstance(pointer, values.Expression):
        pointer, *indices = pointer.instruction.operands
        if any(index.spelling() != "0" for index in indices):
            raise Unsupported("__nvvm_reflect is modelled only on a whole string")
    variable = module.globals.get(pointer.name) if isinstance(pointer, values.Symbol) else None
    if variable is None or not isinstance(text := variable.definition.initializer, values.String):
        raise Unsupported("__nvvm_reflect is modelled only on a constant string")
    return text.data.partition(b"\0")[0].decode(errors="replace")
