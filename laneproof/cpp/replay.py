"""A check's reproducer: the user's file, and a `main` that calls the check on one input."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from laneproof.cpp import clang
from laneproof.cpp.database import meaningful
from laneproof.cpp.native import how_to_build, run_native
from laneproof.cpp.parameters import Parameter, parameters_of
from laneproof.cpp.program import Program
from laneproof.cpp.shapes import Leaf
from laneproof.errors import InputError
from laneproof.files import read_text, shown_path
from laneproof.ir.entities import Function
from laneproof.results import Counterexample

_FROM_BYTES = """\
// Parameter N of a check, from its bytes.
template <class T> struct laneproof_object { using type = T; };
template <class T> struct laneproof_object<T &> { using type = T; };
template <class T> struct laneproof_object<T &&> { using type = T; };
template <int N, class... P, unsigned long Size> auto &&laneproof_input(void (*)(P...), const char (&bytes)[Size]) {
  using Parameter = __type_pack_element<N, P...>;
  void *copy = __builtin_memcpy(__builtin_malloc(Size - 1), bytes, Size - 1);
  return static_cast<Parameter &&>(*static_cast<typename laneproof_object<Parameter>::type *>(copy));
}
"""


def reproducer(program: Program, check: Function, parameters: Sequence[Parameter], inputs: Mapping[str, Any]) -> str:
    name = program.qualified_name(check)
    given = [_argument(name, n, parameter, inputs[parameter.name]) for n, parameter in enumerate(parameters)]
    notes = [f" // {parameter.name} = {json.dumps(inputs[parameter.name])}" for parameter in parameters]
    lines = [f"\n    {text}{',' * (n + 1 < len(given))}{notes[n]}" for n, text in enumerate(given)]
    helper = _FROM_BYTES * any("laneproof_input" in text for text in given)
    own = f"#define main laneproof_replaced_main\n#line 1 {clang.quoted(program.file)}\n{program.text}\n\n#undef main\n"
    return f"{own}{helper}int main() {{\n  {name}({''.join(lines)}\n  );\n}}\n"


def _argument(check: str, position: int, parameter: Parameter, value: Any) -> str:
    shape, bits = parameter.shape, parameter.shape.bits_of(value)
    if isinstance(shape, Leaf) and not shape.is_enum and not parameter.is_reference and -(2**63) < value < 2**63:
        return json.dumps(value)
    data = "".join(f"\\x{byte:02x}" for byte in bits.to_bytes(parameter.size, "little"))
    return f'laneproof_input<{position}>({check}, "{data}")'


def confirm(example: Counterexample, program: Program, check: Function, detail: Any) -> bool:
    """Whether the check fails natively on the example's inputs. `Unsupported` says why that cannot be tried."""
    text = reproducer(program, check, parameters_of(program, check), example.inputs)
    example.files[".cpp"] = how_to_build(program.file, program.options, detail) + text
    example.origin = {"front_end": "cpp", "file": Path(program.file).absolute(), "check": program.qualified_name(check)}
    example.origin |= {"flags": list(program.options.flags), "needs": detail}
    example.replayed = run_native(text, program.file, program.options, detail).status != 0
    return example.replayed


def replay_saved(saved: Counterexample, folder: Path) -> Counterexample | None:
    """Runs the saved input on the file as it is now."""
    match saved.origin:
        case {"file": str(file), "check": str(name), "flags": list(flags), "needs": str() | None as detail}:
            path = shown_path(str((folder / file).resolve()))
        case _:
            raise InputError("the saved counterexample names no file and check")
    if not all(isinstance(flag, str) for flag in flags) or list(meaningful(iter(flags), folder)) != flags:
        raise InputError("the saved counterexample has compiler flags that laneproof does not save")
    program = Program(read_text(path), path, clang.Options(flags=tuple(flags)))
    check = next((check for check in program.checks() if program.qualified_name(check) == name), None)
    if check is None:
        raise InputError(f"{path} no longer has {name}")
    try:
        return saved if confirm(saved, program, check, detail) else None
    except (ValueError, KeyError) as error:
        raise InputError(f"the saved input does not suit {name}'s parameters: {error}") from None
