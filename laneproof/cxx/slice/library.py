"""What is known of the standard library and LLVM, whose headers are seldom in the tree."""

import re
from typing import NamedTuple

from laneproof.cxx.slice.expressions import BOOL, I64, INT, U64, UNSIGNED, CType
from laneproof.cxx.syntax.declarations import IndexEntry

TYPEDEFS: dict[str, CType] = {
    **{f"int{bits}_t": CType(bits, signed=True) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": CType(bits) for bits in (8, 16, 32, 64)},
    **dict.fromkeys(["size_t", "uintptr_t", "uintmax_t"], U64),
    **dict.fromkeys(["ssize_t", "intptr_t", "intmax_t", "ptrdiff_t"], I64),
    "bool": BOOL,
}
USUAL_TYPEDEFS = {"size_type": U64, "ulong": U64, "uint": UNSIGNED, "ushort": CType(16), "off_t": I64}
"""No standard fixes these, so they are only good guesses."""
CUDA_INDICES = ("threadIdx", "blockIdx", "blockDim", "gridDim")
SEQUENCES = re.compile(r"vector|array|deque|span|SmallVector(Impl)?|(Mutable)?ArrayRef")
STRINGS = ("string", "string_view", "StringRef")
NOT_NUMBERS = re.compile(
    r"float|double|half|void|string(_view)?|StringRef|Twine|AP(S?Int|Float)|\w*iterator|\w*stream|(Small)?BitVector"
)
ASSERT = re.compile(
    r"(?i:(?!static_|.*_(eq|ne|lt|le|gt|ge|false|not\w*|fail\w*|unreachable)$))"
    r"((\w*_)?[aA]ssert\w*|\w*ASSERT\w*|MUST_BE_TRUE)"
)
NO_RETURN = re.compile(
    r"(\w*_)?unreachable(_internal)?|\w*UNREACHABLE\w*|(?i:report_?fatal\w*|abort|exit)|__builtin_trap"
)
NEVER_RETURN = (
    *("abort", "exit", "_Exit", "quick_exit", "unreachable", "__builtin_unreachable", "__builtin_trap"),
    *("llvm_unreachable", "report_fatal_error"),
)
"""Those of `NO_RETURN` that the standard, clang or LLVM defines. The patterns here are only hints."""
RESIZES = re.compile(r"(push|pop|emplace)(_\w+)?|insert|erase|clear|resize|append|assign|swap|reset|truncate")
"""Methods that change what a container reports afterwards."""
STATEFUL = re.compile(
    r"(?i:(get)?next|read|take|consume|advance|alloc(ate)?|pop|fetch|s?rand(om)?|getc)([A-Z_0-9]\w*)?"
)
"""Functions that are expected to give another answer each time."""
SETTER = re.compile(r"[sS]et([A-Z_]\w*)?")
GETTER = re.compile(r"(?i:get|is|has|num|size|length|count|empty|c?begin|c?end|front|back|at|data)([A-Z_0-9]\w*)?")
PREDICATE = re.compile(r"(?i:is|has|can|should|needs?|supports?|contains|empty|equals)([A-Z_0-9]\w*)?|isa|\w+_of")

_METHODS = {
    U64: "size length count capacity getZExtValue getLimitedValue getArrayNumElements getTypeSizeInBits"
    " getTypeAllocSize getTypeAllocSizeInBits getTypeStoreSize getTypeStoreSizeInBits"
    " getElementOffset getElementOffsetInBits"
    " getPrimitiveSizeInBits getSizeInBits getSizeInBytes getFixedValue getFixedSize getKnownMinValue arg_size",
    I64: "getSExtValue getImm",
    UNSIGNED: "getNumElements getVectorNumElements getNumOperands getNumArgOperands getBitWidth getIntegerBitWidth"
    " getScalarSizeInBits getNumUses getOpcode getArgNo getOperandNo getAddressSpace getPointerAddressSpace"
    " getNumIncomingValues getNumSuccessors getNumParams getNumIndices getStructNumElements getIntrinsicID"
    " getPointerSize getPointerSizeInBits getActiveBits getLoopDepth",
}
METHODS = {name: kind for kind, names in _METHODS.items() for name in names.split()}
"""Guesses, since any class may have a method of such a name."""
SEQUENCE_METHODS = {"size": U64, "length": U64, "capacity": U64, "empty": BOOL}


def is_library(declared: IndexEntry) -> bool:
    return declared.scope.partition("::")[0] in ("std", "llvm")


class Helper(NamedTuple):
    """A function that the stand-in headers define. A type of None is that of the operands."""

    cpp: str
    arity: int
    operand: CType | None
    result: CType | None


def _helpers(names: str, arity: int, operand: CType | None, result: CType | None) -> dict[str, Helper]:
    return {name: Helper(f"llvm::{name}", arity, operand, result) for name in names.split()}


def _builtins(name: str) -> dict[str, Helper]:
    widths = {"": UNSIGNED, "l": U64, "ll": U64}
    return {f"__builtin_{name}{end}": Helper(f"__builtin_{name}{end}", 1, kind, INT) for end, kind in widths.items()}


HELPERS = {
    **_helpers("alignTo alignDown divideCeil", 2, None, None),
    **_helpers("MinAlign", 2, U64, U64),
    **_helpers("PowerOf2Ceil NextPowerOf2", 1, U64, U64),
    **_helpers("isPowerOf2_32 isMask_32 isShiftedMask_32", 1, UNSIGNED, BOOL),
    **_helpers("isPowerOf2_64 isMask_64 isShiftedMask_64", 1, U64, BOOL),
    **_helpers("Log2_32 Log2_32_Ceil", 1, UNSIGNED, UNSIGNED),
    **_helpers("Log2_64 Log2_64_Ceil Lo_32 Hi_32", 1, U64, UNSIGNED),
    **_helpers("popcount countr_zero countl_zero countr_one countl_one bit_width", 1, None, INT),
    **_helpers("bit_floor bit_ceil", 1, None, None),
    **_helpers("has_single_bit", 1, None, BOOL),
    **_builtins("popcount"),
    **_builtins("clz"),
    **_builtins("ctz"),
}
MASKS = ("maskTrailingOnes", "maskLeadingOnes", "maskTrailingZeros", "maskLeadingZeros")
LLVM_FUNCTIONS = (*HELPERS, *MASKS, "seq", "seq_inclusive")
KEYWORD_CASTS = ("static_cast", "reinterpret_cast", "const_cast")
CASTS = (*KEYWORD_CASTS, "implicit_cast")
CHECKED_CASTS = ("int_cast", "checked_cast", "safe_cast", "narrow_cast", "numeric_cast")
"""They assert that the value fits."""
KEEPS_REFERENCES = ("ref", "tie", "forward_as_tuple")
POINTER_CASTS = ("cast", "dyn_cast", "dynamic_cast", "cast_or_null", "dyn_cast_or_null", "dyn_cast_if_present")
BRANCH_HINTS = ("LLVM_LIKELY", "LLVM_UNLIKELY", "__builtin_expect")

LIMITS = {
    "CHAR_BIT": "8",
    "UINT_MAX": "4294967295u",
    "INT_MAX": "2147483647",
    "INT_MIN": "(-2147483647 - 1)",
    "SHRT_MAX": "32767",
    "USHRT_MAX": "65535",
    "UCHAR_MAX": "255",
    "SIZE_MAX": "~0ull",
    "ULLONG_MAX": "~0ull",
    **{"UINT8_MAX": "255", "UINT16_MAX": "65535", "UINT32_MAX": "4294967295u", "UINT64_MAX": "~0ull"},
    **{f"INT{bits}_MAX": f"{2 ** (bits - 1) - 1}" for bits in (8, 16, 32, 64)},
    **{f"INT{bits}_MIN": f"(-{2 ** (bits - 1) - 1} - 1)" for bits in (8, 16, 32, 64)},
}
