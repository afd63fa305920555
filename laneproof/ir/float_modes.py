"""Reads what a function's attributes say of floating point: fast-math flags for all of it, and denormal modes."""

import re
from typing import NamedTuple

from laneproof.ir.values import Attributes
from laneproof.support.errors import Unsupported
from laneproof.support.softfloat import F32, Format

REWRITING_FLAGS = frozenset({"arcp", "contract", "afn", "reassoc"})
"""The fast-math flags that allow another rounding."""
VALUE_FLAGS = frozenset({"nnan", "ninf", "nsz"})
_IMPLIED = {
    "unsafe-fp-math": REWRITING_FLAGS | {"nsz"},
    "no-nans-fp-math": {"nnan"},
    "no-infs-fp-math": {"ninf"},
    "no-signed-zeros-fp-math": {"nsz"},
    "approx-func-fp-math": {"afn"},
    "less-precise-fpmad": {"contract"},
    "fp-contract": {"contract"},  # no attribute of LLVM's: it stands for llc's option
}
_FLUSHES = {
    "ieee": (),
    "preservesign": ("preserve-sign",),
    "positivezero": ("positive-zero",),
    "dynamic": ("positive-zero", "preserve-sign"),
}
# In the order of llvm.is.fpclass's bits.
_CLASSES = ("snan", "qnan", "ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf")
_CLASS_GROUPS = ("nan", "inf", "norm", "sub", "zero")


class DenormalMode(NamedTuple):
    """The ways in which a subnormal result, and a subnormal operand, may become zero."""

    outputs: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()


def implied_flags(function: Attributes) -> frozenset[str]:
    return frozenset(flag for name, flags in _IMPLIED.items() if function.get(name) == "true" for flag in flags)


def denormal_mode(function: Attributes, format: Format) -> DenormalMode:
    if "denormal_fpenv" in function:
        general, _, single = str(function["denormal_fpenv"]).partition("float:")
    else:
        general, single = function.get("denormal-fp-math", ""), function.get("denormal-fp-math-f32", "")
    written = single if single and format == F32 else general
    kinds = re.findall(r"[^\s,|]+", written.replace("-", "")) or ["ieee"]
    if len(kinds) > 2 or not _FLUSHES.keys() >= set(kinds):
        raise Unsupported(f"the denormal mode {written} is not modelled")
    return DenormalMode(_FLUSHES[kinds[0]], _FLUSHES[kinds[-1]])


def class_mask(written: int | str) -> int:
    """The classes that `nofpclass` names, as `llvm.is.fpclass` takes them."""
    if isinstance(written, int):
        return written
    words = set(written.split())
    if unknown := words - {"all", *_CLASSES, *_CLASS_GROUPS}:
        raise Unsupported(f"nofpclass({min(unknown)}) is not modelled")
    return sum(1 << n for n, name in enumerate(_CLASSES) if words & {"all", name, name[1:]})
