"""A kernel for each tensor-core form, for `audit tables`."""

from collections.abc import Mapping
from typing import Any

from laneproof.extend import Publication
from proofs.kernels import kernel, vector
from proofs.tensor_core.tables import tcgen05, wgmma

# Scale factors and transposition flags, which the integer forms do not take.
_TAILS = dict.fromkeys(("f16", "bf16"), ", 1, 1, 0, 0") | dict.fromkeys(("tf32", "e4m3", "e5m2"), ", 1, 1")


def wgmma_kernel(row: Mapping[str, Any]) -> str:
    d = vector("d", row["regs"])
    form = "m{m}n{n}k{k}.{d}.{a}.{b}".format_map(row) + (".and.popc" if row["a"] == "b1" else "")
    lines = [
        ".reg .pred keep; setp.ne.u64 keep, base, 0;",
        "wgmma.fence.sync.aligned;",
        f"wgmma.mma_async.sync.aligned.{form} {{{', '.join(d)}}}, base, base, keep{_TAILS.get(row['a'], '')};",
        "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;",
    ]
    return kernel(d, "\n".join(lines), d)


def tcgen05_kernel(row: Mapping[str, Any]) -> str:
    registers = vector("r", row["regs"])
    operand = f"{{{', '.join(registers)}}}"
    address = "[address], 2" if row["shape"] == "16x32bx2" else "[address]"
    opcode = "tcgen05.{op}.sync.aligned.{shape}.x{num}".format_map(row)
    if row["op"] == "ld":
        return kernel(["address"], f"{opcode}{'.pack::16b' * row['pack']}.b32 {operand}, {address};", registers)
    return kernel(["address", *registers], f"{opcode}{'.unpack::16b' * row['pack']}.b32 {address}, {operand};", [])


WGMMA = Publication(table=wgmma, ptx=wgmma_kernel, ptx_target="sm_90a", ptx_version="8.4")
TCGEN05 = Publication(table=tcgen05, ptx=tcgen05_kernel, ptx_target="sm_100a", ptx_version="8.6")
