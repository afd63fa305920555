"""The flags that make clang put more of the source's meaning in the IR."""

from collections.abc import Mapping

from laneproof.cxx.clang import driver
from laneproof.ir import values as ir

_MEMORY_FUNCTIONS = ("memcpy", "memmove", "memset")
_ALIGNMENT = (
    *("-Xclang", "-fsanitize=alignment", "-Xclang", "-fsanitize-trap=alignment"),
    *("-Xclang", f"-fsanitize-ignorelist={driver.INCLUDE / 'unchecked_alignment.txt'}"),
)
# Unoptimised code gets TBAA tags only for this sanitizer's sake. Its pass, like every other, does not run.
_TAGS = ("-Xclang", "-fsanitize=type")
_TAGS_BEFORE_CLANG_20 = ("-Xclang", "-O1", "-U__OPTIMIZE__", "-D__NO_INLINE__")
_older_compilers = set[str | None]()


def compile_to_ir(text: str, file: str, options: driver.Options, headers: Mapping[str, str]) -> driver.Compiled:
    options = options.with_flags(*_ALIGNMENT, *_marked_memory_calls(options))
    if options.clang not in _older_compilers:
        try:
            return driver.compile_to_ir(text, file, options.with_flags(*_TAGS), headers)
        except driver.CompileError as error:
            if not any(each.quoted == ["type", "-fsanitize="] for each in error.errors):
                raise
            _older_compilers.add(options.clang)
    tags = _TAGS_BEFORE_CLANG_20 if options.strict_aliasing else ()
    return driver.compile_to_ir(text, file, options.with_flags(*tags), headers)


def _marked_memory_calls(options: driver.Options) -> list[str]:
    """`memcpy` stays a call. `__builtin_memcpy` cannot, so its size gains a 0 that is no constant."""
    zero = '__builtin_annotation(0, "")'
    if not options.compiles_c:
        zero = f"(__builtin_is_constant_evaluated() ? 0 : {zero})"
    calls = [f"-fno-builtin-{name}" for name in _MEMORY_FUNCTIONS]
    return calls + [f"-D__builtin_{name}(...)=__builtin_{name}(__VA_ARGS__ + {zero})" for name in _MEMORY_FUNCTIONS]


def is_written_in_source(call: ir.Instruction) -> bool:
    """Whether a memcpy or its like is the program's own. Clang also copies and zeroes structs in this way."""
    return call.callee_name in _MEMORY_FUNCTIONS or not isinstance(call.operands[2], ir.Scalar)
