"""A check's reproducer: the user's file, and a `main` that calls the check on one input."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from laneproof import terms as t
from laneproof.cpp import clang
from laneproof.cpp.database import meaningful
from laneproof.cpp.executor import execute
from laneproof.cpp.native import built, how_to_build
from laneproof.cpp.parameters import Parameter, arguments, parameters_of
from laneproof.cpp.program import Program
from laneproof.cpp.shapes import Leaf
from laneproof.engine.problem import Obligation
from laneproof.errors import InputError, Unsupported
from laneproof.files import read_text, shown_path
from laneproof.ir.entities import Function
from laneproof.results import Counterexample
from laneproof.solver import Solver
from laneproof.tools import Run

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


def _call(program: Program, check: Function, inputs: Mapping[str, Any]) -> str:
    name, parameters = program.qualified_name(check), parameters_of(program, check)
    given = [_argument(name, n, parameter, inputs[parameter.name]) for n, parameter in enumerate(parameters)]
    notes = [f" // {parameter.name} = {json.dumps(inputs[parameter.name])}" for parameter in parameters]
    lines = [f"\n    {text}{',' * (n + 1 < len(given))}{notes[n]}" for n, text in enumerate(given)]
    return f"  {name}({''.join(lines)}\n  );\n"


def _with_main(program: Program, body: str) -> str:
    own = f"#define main laneproof_replaced_main\n#line 1 {clang.quoted(program.file)}\n{program.text}\n\n#undef main\n"
    parameters = "int, char **arguments" * ("arguments[1]" in body)
    return f"{own}{_FROM_BYTES * ('laneproof_input' in body)}int main({parameters}) {{\n{body}}}\n"


def _argument(check: str, position: int, parameter: Parameter, value: Any) -> str:
    shape, bits = parameter.shape, parameter.shape.bits_of(value)
    if isinstance(shape, Leaf) and not shape.is_enum and not parameter.is_reference and -(2**63) < value < 2**63:
        return json.dumps(value)
    data = "".join(f"\\x{byte:02x}" for byte in bits.to_bytes(parameter.size, "little"))
    return f'laneproof_input<{position}>({check}, "{data}")'


def prepare(example: Counterexample, program: Program, check: Function, detail: Any) -> None:
    """Gives an example its reproducer, and what `laneproof replay` needs."""
    text = _with_main(program, _call(program, check, example.inputs))
    example.files[".cpp"] = how_to_build(program.file, program.options, detail) + text
    example.origin = {"front_end": "cpp", "file": Path(program.file).absolute(), "check": program.qualified_name(check)}
    example.origin |= {"flags": list(program.options.flags), "needs": detail}


def replay_all(program: Program, examples: Mapping[Function, Counterexample]) -> None:
    """Sets `replayed`, or else the reason if there is one. Examples that need the same sanitizer share a build."""
    for detail in dict.fromkeys(example.origin["needs"] for example in examples.values()):
        group = {check: example for check, example in examples.items() if example.origin["needs"] == detail}
        calls = (_call(program, check, example.inputs) for check, example in group.items())
        body = "".join(f'if (!__builtin_strcmp(arguments[1], "{n}"))\n{call}' for n, call in enumerate(calls))
        try:
            with built(_with_main(program, body), program.file, program.options, detail) as run:
                if _fails_at_start(run):
                    raise Unsupported("the native program fails before any check is called")
                for number, example in enumerate(group.values()):
                    _try(example, partial(run, str(number)))
        except Unsupported as refusal:
            for example in group.values():
                example.not_replayed_because = str(refusal)


def _fails_at_start(run: Callable[[str], Run]) -> bool:
    try:
        return run("no check").status != 0
    except Unsupported:
        return False


def _try(example: Counterexample, run: Callable[[], Run]) -> None:
    try:
        example.replayed = run().status != 0
    except Unsupported as refusal:
        example.not_replayed_because = str(refusal)
    if example.replayed:
        example.not_replayed_because = ""


def replay_saved(saved: Counterexample, folder: Path) -> Counterexample | None:
    """Runs the saved input on the file as it is now."""
    match saved.origin:
        case {"file": str(file), "check": str(name), "flags": list(flags)}:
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
        prepare(saved, program, check, None)
    except (ValueError, KeyError) as error:
        raise InputError(f"the saved input does not suit {name}'s parameters: {error}") from None
    failure = _first_failure(program, check, saved.inputs)
    if failure:
        saved.message, saved.location, saved.stack = failure.message, failure.location, list(failure.stack)
        prepare(saved, program, check, failure.detail)
    replay_all(program, {check: saved})
    if failure and not saved.replayed:
        saved.not_replayed_because += "; laneproof's own interpreter still fails on this input"
    return saved if failure or saved.replayed else None


def _first_failure(program: Program, check: Function, inputs: Mapping[str, Any]) -> Obligation | None:
    """Runs the executor on concrete inputs, which also finds the faults that no sanitizer does."""
    parameters = parameters_of(program, check)
    for parameter in parameters:
        bits = parameter.shape.bits_of(inputs[parameter.name])
        for leaf in parameter.shape.leaves():
            leaf.term = t.const(bits >> leaf.bit & (-1 if leaf.term.sort else 1), leaf.term.sort)
    run = execute(program, check, lambda state: list(arguments(state, program, check, parameters)), Solver())
    first = next(iter(run.obligations), None)
    if first and not (first.conclusive and first.violated is t.TRUE):
        raise Unsupported(f"it depends on {next(iter(run.hidden))}" if first.conclusive else first.message)
    return first
