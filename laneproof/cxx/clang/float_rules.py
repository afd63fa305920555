"""How a build computes with floats, from its flags and the target features in the IR."""

import re
from collections.abc import Iterable

from laneproof.cxx.clang import allowed_flags, driver
from laneproof.execute.source.program import FloatRules
from laneproof.ir.module import Module

_INEXACT = ["fast-math", "unsafe-math-optimizations", "finite-math-only", "associative-math", "reciprocal-math"]
_INEXACT += ["approx-func", "rounding-math"]
_EXACT = ("signed-zeros", "honor-nans", "honor-infinities")
# Clang ignores these pragmas and attributes of GCC's.
_GCC_OPTIMISES = r"\boptimize_*\s*\(?[^)\n]*(fast|math|signed-zeros|fp-contract)"
_GCC_TARGETS = r'\btarget(_clones)?_*\s*\(?[^)\n]*"[^)\n]*(fma|avx512|arch=)'
_SETS_MODE = r"\b(feset(round|env|mode)|_mm_setcsr|_MM_SET_(ROUNDING|FLUSH_ZERO|DENORMALS_ZERO)_MODE)(?=\s*\()"


def implied_by(compiler: str) -> list[str]:
    """The flags that stand for another compiler's defaults."""
    if re.fullmatch(r"ic(c|x|l|p[cx])(-cl)?|dpcpp|nvc(\+\+)?", compiler):
        return [driver.NOT_CLANG, driver.INEXACT_FLOATS]
    return [driver.BY_CLANG if "clang" in compiler else driver.NOT_CLANG]


def deciding_macros(options: driver.Options) -> set[str]:
    """Those by which two builds with the same tokens may compute differently."""
    ours = (flag[2:] for flag in (driver.NOT_CLANG, driver.NO_FMAD, driver.INEXACT_FLOATS))
    return allowed_flags.macros(options.flags).keys() & {*ours, "__CUDACC__", "__NVCC__", "__OPTIMIZE__"}


def rules_of(options: driver.Options, module: Module, texts: Iterable[str]) -> FloatRules:
    source, flags, is_x86 = "\n".join(texts), options.flags, module.triple.startswith("x86_64")
    contraction = _last_value(options, "-ffp-contract=")
    macros = allowed_flags.macros(flags)
    is_device = options.is_device or "__CUDACC__" in macros or "__CUDA_ARCH__" in macros
    device_fuses = driver.NO_FMAD[2:] not in macros if "__NVCC__" in macros else contraction != "off"
    has_fma = not is_x86 or "+fma" in module.text or bool(re.search(_GCC_TARGETS, source))
    is_free = contraction.startswith("fast") or (not options.is_built_by_clang and contraction != "off")
    cause = _inexact_flag(options)
    if re.search(_GCC_OPTIMISES, source):
        cause = "GCC's `optimize` pragma or attribute"
    elif found := re.search(_SETS_MODE, source):
        cause = f"a mode that {found[0]} may set"
    elif is_x86 and "+sse2" not in module.text:
        cause = "the x87's excess precision"
    refusal = f"floating point with {cause} is not modelled" if cause else ""
    if is_device and device_fuses:
        return FloatRules(refusal, has_fma=True, contracts_freely=True, is_x86=is_x86)
    if options.is_device:
        return FloatRules(refusal, has_fma=False, contracts_freely=False, is_x86=False)
    return FloatRules(refusal, has_fma, is_free, is_x86, options.is_built_by_clang and "__OPTIMIZE__" in macros)


def _inexact_flag(options: driver.Options) -> str:
    """One that lets results differ from IEEE's, rounded to nearest. Only its own opposite is taken to undo it."""
    pairs = [(f"-f{name}", f"-fno-{name}") for name in _INEXACT] + [(f"-fno-{name}", f"-f{name}") for name in _EXACT]
    found = [flag for flag, opposite in pairs if options.last_of(flag, opposite) == flag]
    for option, exact in (("-fdenormal-fp-math=", ("ieee", "ieee,ieee")), ("-ffp-model=", ("precise",))):
        if (value := _last_value(options, option)) and value not in exact:
            found.append(option + value)
    is_nvccs_host = options.architecture and not options.is_device and "-D__NVCC__" in options.flags
    if driver.INEXACT_FLOATS in options.flags and not is_nvccs_host:
        found.append("fast math (nvcc's --use_fast_math, -ftz, -prec-div or -prec-sqrt, or the compiler's default)")
    return next(iter(found), "")


def _last_value(options: driver.Options, option: str) -> str:
    return next((flag.removeprefix(option) for flag in reversed(options.flags) if flag.startswith(option)), "")
