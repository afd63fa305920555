"""A verifier's rules for dense wgmma.mma_async, and the type and size checks that compilers got wrong."""

from laneproof import U32, rule

_BITS = {"b1": 1, "s8": 8, "u8": 8, "e4m3": 8, "e5m2": 8, "f16": 16, "bf16": 16, "tf32": 32, "f32": 32, "s32": 32}
_KINDS = {"e4m3": "fp8", "e5m2": "fp8", "s8": "int8", "u8": "int8"}
_WARPGROUP_THREADS = 128


def inputs_match(a: str, b: str) -> bool:
    return _KINDS.get(a, a) == _KINDS.get(b, b)


def accumulates(d: str, a: str) -> bool:
    if a in ("s8", "u8", "b1"):
        return d == "s32"
    if a in ("f16", "e4m3", "e5m2"):
        return d in ("f16", "f32")
    return a in ("bf16", "tf32") and d == "f32"


def accumulator_registers(d: str, a: str, b: str, m: U32, n: U32, k: U32) -> U32:
    """Each thread's share of the M x N accumulator."""
    rule("A and B are of one kind", inputs_match(a, b))
    rule("D suits the inputs", accumulates(d, a))
    rule("M is 64", m == 64)
    rule("K spans 256 bits", k == 256 // _BITS[a])
    rule("N from 8 to 256", 8 <= n <= 256)
    rule("N in steps of 8", n % 8 == 0)
    rule("integer N in steps of 16 after 24", d != "s32" or n <= 24 or n % 16 == 0)
    return m * n // _WARPGROUP_THREADS * _BITS[d] // 32


def mlir_nvvm_allows(d: str, a: str, b: str) -> bool:
    """isAllowedWGMMADataType in MLIR's NVVM dialect, while it treated bf16 like f16."""
    if a == "bf16":
        return b == "bf16" and d in ("f16", "f32")
    return inputs_match(a, b) and accumulates(d, a)


def mlir_nvgpu_allows(d: str, a: str, b: str) -> bool:
    """The NVGPU dialect's copy at commit 035534aa3acd, whose case for 8-bit integers asks for 16 bits."""
    if a in ("s8", "u8", "s16"):
        return a == "s16" and b == "s16" and d == "s32"
    return mlir_nvvm_allows(d, a, b)


def triton_allows_n(n: U32) -> bool:
    """The least size that tl.dot asked for (Triton issue 8426)."""
    return n >= 16
