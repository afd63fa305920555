"""A check's reproducer: the user's file, and a `main` that calls the check on one input."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from laneproof.cxx.clang import toolkit
from laneproof.cxx.clang.native import built, built_from_ir, how_to_build
from laneproof.cxx.clang.parameters import CheckParameter, StoredLeaf, StoredLength, arguments, parameters_of
from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract.standins import inlined
from laneproof.cxx.syntax.lexical import quoted_file
from laneproof.execute.memory.values import Storage
from laneproof.execute.source.executor import execute
from laneproof.execute.source.float_choices import OpenResult
from laneproof.execute.source.state import SourceRun
from laneproof.ir.module import Function
from laneproof.ir.types import FloatType, IntType, PointerType, spell_name, spell_string
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.support.errors import Unsupported
from laneproof.support.results import Counterexample, Result
from laneproof.support.tools import Run
from laneproof.verify.problem import Obligation
from laneproof.verify.replay import confirm

_FROM_BYTES = """\
// Parameter N of a check, from its bytes.
template <class T> struct laneproof_object { using type = T; };
template <class T> struct laneproof_object<T &> { using type = T; };
template <class T> struct laneproof_object<T &&> { using type = T; };
template <int N, class... P, unsigned long Size>
auto &&laneproof_input(void (*)(P...), const char (&bytes)[Size], void (*add_sequences)(char *) = nullptr) {
  using Parameter = __type_pack_element<N, P...>;
  void *copy = __builtin_memcpy(__builtin_malloc(Size - 1), bytes, Size - 1);
  if (add_sequences) add_sequences(static_cast<char *>(copy));
  return static_cast<Parameter &&>(*static_cast<typename laneproof_object<Parameter>::type *>(copy));
}
"""
_SEQUENCES = """\
#include "storage.h"
template <class T> void laneproof_put(char *at, T value) { memcpy(at, &value, sizeof value); }
template <unsigned long Size>
void laneproof_fill(char *items, unsigned long from, unsigned long to, const char (&bytes)[Size]) {
  while (from < to) memcpy(items + from++ * (Size - 1), bytes, Size - 1);
}
"""
_RELEASES = {None: "laneproof_never", Storage.NEW: "laneproof_by_delete", Storage.MALLOC: "laneproof_by_free"}
_FOR_NVCC = """\
#include <cstdio>
#include <tuple>
template <class F> __global__ void laneproof_run(F function) { function(); }
"""
_MAIN_IN_IR = """
define i32 @main(i32 %count, ptr %arguments) {{
%first = getelementptr ptr, ptr %arguments, i32 1
%text = load ptr, ptr %first
%number = call i32 @atoi(ptr %text)
switch i32 %number, label %none [{cases}]
none:
ret i32 0
{calls}}}
declare i32 @atoi(ptr)
"""

_C_TAGS = {"DW_TAG_structure_type": "struct ", "DW_TAG_union_type": "union ", "DW_TAG_enumeration_type": "enum "}

_Build = AbstractContextManager[Callable[..., Run]]


def _call(program: Program, check: Function, inputs: Mapping[str, Any]) -> str:
    name, parameters = program.qualified_name(check), parameters_of(program, check)
    given = [_argument(name, n, parameter, inputs[parameter.name]) for n, parameter in enumerate(parameters)]
    if program.options.compiles_c:
        given = [_argument_in_c(program, check, n, p, inputs[p.name]) for n, p in enumerate(parameters)]
    notes = [f" // {parameter.name} = {json.dumps(inputs[parameter.name])}" for parameter in parameters]
    lines = [f"\n    {text}{',' if n + 1 < len(given) else ''}{notes[n]}" for n, text in enumerate(given)]
    return f"  {name}({''.join(lines)}\n  );\n"


def _with_main(program: Program, body: str) -> str:
    own = f"#define main laneproof_replaced_main\n#line 1 {quoted_file(program.file)}\n{program.text}\n\n#undef main\n"
    helpers = _FROM_BYTES if "laneproof_input" in body else ""
    if "laneproof_put" in body:
        helpers += inlined(_SEQUENCES, "main", set())
    parameters = "int count, char **arguments" if "arguments[1]" in body else "void"
    return f"{own}{helpers}int main({parameters}) {{\n{body}}}\n"


def _for_nvcc(program: Program, call: str) -> str:
    if program.is_device:
        call = f"  laneproof_run<<<1, 1>>>([] __device__ {{\n{call}  }});\n"
    text = _with_main(program, f"{call}  {toolkit.LAST_STATEMENT}\n")
    return _FOR_NVCC + text.replace("__type_pack_element<N, P...>", "std::tuple_element_t<N, std::tuple<P...>>")


def _is_literal(value: Any) -> bool:
    return isinstance(value, int) and -(2**63) < value < 2**63


def _argument(check: str, position: int, parameter: CheckParameter, value: Any) -> str:
    shape, stored = parameter.shape, parameter.bytes_of(value)
    if isinstance(shape, StoredLeaf) and not shape.is_enum and not parameter.is_reference and _is_literal(value):
        return json.dumps(value)
    values = parameter.values(value)
    lines = [
        line for path, leaf in parameter.sequences.items() for line in _sequence(parameter, leaf, values.get(path, []))
    ]
    more = (
        ", [](char *object) {\n      char *items;" + "".join(f"\n      {line}" for line in lines) + "\n    }"
        if lines
        else ""
    )
    return f"laneproof_input<{position}>({check}, {_literal(stored)}{more})"


def _literal(data: bytes) -> str:
    return '"' + "".join(f"\\x{byte:02x}" for byte in data) + '"'


def _sequence(parameter: CheckParameter, leaf: StoredLength, value: Any) -> Iterator[str]:
    """Statements that make its elements, and point it to them."""
    layout, (length, has_storage, runs) = leaf.layout, leaf.runs(value)
    size, is_fixed = length * leaf.element.size, parameter.is_const and parameter.is_reference
    release = _RELEASES[None if is_fixed else layout.storage]
    yield f"items = laneproof_storage({size}, {release});" if has_storage else "items = nullptr;"
    for indices, data in runs:
        if any(data):
            yield f"laneproof_fill(items, {indices.start}, {indices.stop}, {_literal(data)});"
    yield f"laneproof_put(object + {leaf.offset + layout.start}, items);"
    yield from (f"laneproof_put(object + {leaf.offset + offset}, items + {size});" for offset in layout.ends)
    for offset, width in layout.counts:
        yield f"laneproof_put(object + {leaf.offset + offset}, __UINT{8 * width}_TYPE__({length}));"


def _argument_in_c(program: Program, check: Function, position: int, parameter: CheckParameter, value: Any) -> str:
    """C has no templates, so the parameter's type is named as the debug information has it."""
    if _is_literal(value):
        return str(int(value))
    module = program.module
    node = module.node(
        module.node(module.node(program.describe(check).fields["type"]).fields["types"]).items[position + 1]
    )
    while not node.string("name") and "baseType" in node.fields:
        node = module.node(node.fields["baseType"])
    kind = _C_TAGS.get(node.fields.get("tag", ""), "") + node.string("name")
    data = ", ".join(map(str, parameter.bytes_of(value)))
    return f"(union {{ unsigned char bytes[sizeof({kind})]; {kind} value; }}){{{{{data}}}}}.value"


def prepare(example: Counterexample, program: Program, check: Function, detail: Any) -> None:
    """Gives an example its reproducer, and what `laneproof replay` needs."""
    call, options = _call(program, check, example.inputs), program.options
    if options.architecture:
        example.files[".cu"] = toolkit.how_to_build(program.file, options.architecture, options.flags)
        example.files[".cu"] += _for_nvcc(program, call)
    else:
        example.files[".cpp"] = how_to_build(program.file, options, detail) + _with_main(program, call)
    example.origin = {"front_end": "cpp", "file": Path(program.file).absolute(), "check": program.label_of(check)}
    example.origin |= {**program.options.origin, "needs": detail}


def confirm_all(program: Program, results: Mapping[Function, Result]) -> None:
    """Judges each refutation by a native run, or by the interpreter where that cannot tell."""
    examples = {check: result.counterexample for check, result in results.items() if result.counterexample}
    for check, native in native_outcomes(program, examples).items():
        example = examples[check]
        confirm(results[check], partial(_told, native, example), partial(_interpreted, program, check, example))


def _told(native: bool | str, example: Counterexample) -> bool:
    """`not_replayed_because` is set beforehand if the failure depends on more than the inputs."""
    if native is not True and (reason := example.not_replayed_because or native):
        raise Unsupported(reason)
    return native is True


def _interpreted(program: Program, check: Function, example: Counterexample) -> bool:
    try:
        return first_failure(program, check, example.inputs) is not None
    except OpenResult:
        return False


def native_outcomes(program: Program, examples: Mapping[Function, Counterexample]) -> dict[Function, bool | str]:
    """Whether each fails, or why that cannot be told. Examples that need the same sanitizer share a build."""
    found: dict[Function, bool | str] = {}
    for detail in dict.fromkeys(example.origin["needs"] for example in examples.values()):
        group = {check: example for check, example in examples.items() if example.origin["needs"] == detail}
        outcomes = _outcomes(partial(_from_ir, program, group), len(group)) if detail is None else [False]
        if not all(outcome is True for outcome in outcomes):  # the reproducer's own build has the last word
            outcomes = _outcomes(partial(_from_source, program, group, detail), len(group))
        found.update(zip(group, outcomes, strict=True))
    return found


def _from_source(program: Program, examples: Mapping[Function, Counterexample], detail: Any) -> _Build:
    calls = (_call(program, check, example.inputs) for check, example in examples.items())
    body = "".join(f'if (!__builtin_strcmp(arguments[1], "{n}"))\n{call}' for n, call in enumerate(calls))
    return built(_with_main(program, body), program.file, program.options, detail)


def _from_ir(program: Program, examples: Mapping[Function, Counterexample]) -> _Build:
    calls = [
        _call_in_ir(program, check, example.inputs, f"c{n}") for n, (check, example) in enumerate(examples.items())
    ]
    cases = "".join(f"i32 {n}, label %c{n} " for n in range(len(calls)))
    return built_from_ir(program.module.text + _MAIN_IN_IR.format(cases=cases, calls="".join(calls)), program.options)


def _call_in_ir(program: Program, check: Function, inputs: Mapping[str, Any], label: str) -> str:
    """A block that calls the check, if each input goes whole, in a register or by address."""
    parameters, slots = parameters_of(program, check), check.signature.parameters
    is_split = len(slots) != len(parameters) or any(".coerce0" in slot.name for slot in slots)
    if is_split or any(parameter.sequences for parameter in parameters):
        raise Unsupported("an input is passed in parts")
    lines, given = [f"{label}:"], []
    for number, (parameter, slot) in enumerate(zip(parameters, slots, strict=True)):
        stored, name = parameter.bytes_of(inputs[parameter.name]), f"%{label}.{number}"
        bits = int.from_bytes(stored, "little")
        if isinstance(slot.type, PointerType):
            data, kind = spell_string(stored), f"[{parameter.size} x i8]"
            lines += [f"{name} = alloca {kind}, align {slot.attributes.get('align', 16)}"]
            lines += [f"store {kind} c{data}, ptr {name}"]
            given.append(f"ptr {name}")
        elif isinstance(slot.type, IntType) and not bits >> slot.type.bits:
            given.append(f"{slot.type} {bits}")
        elif isinstance(slot.type, FloatType) and slot.type.bits == 8 * parameter.size:
            given.append(f"{slot.type} bitcast (i{slot.type.bits} {bits} to {slot.type})")
        else:
            raise Unsupported("an input is passed in parts")
    return "\n".join([*lines, f"call void @{spell_name(check.name)}({', '.join(given)})", "ret i32 0\n"])


def _outcomes(build: Callable[[], _Build], count: int) -> list[bool | str]:
    """For each of a program's calls, whether it fails, or why that cannot be told."""
    try:
        with build() as run:
            if _outcome(run, -1) is True:
                raise Unsupported("the native program fails before any check is called")
            return [_outcome(run, number) for number in range(count)]
    except Unsupported as refusal:
        return [str(refusal)] * count


def _outcome(run: Callable[[str], Run], number: int) -> bool | str:
    try:
        return run(str(number)).status != 0
    except Unsupported as refusal:
        return str(refusal)


def run_on(program: Program, check: Function, inputs: Mapping[str, Any]) -> SourceRun:
    parameters = [parameter.fixed(inputs[parameter.name]) for parameter in parameters_of(program, check)]
    return execute(program, check, lambda state: list(arguments(state, program, check, parameters)), Solver())


def first_failure(program: Program, check: Function, inputs: Mapping[str, Any]) -> Obligation | None:
    """Runs the executor on concrete inputs, which also finds the faults that no sanitizer does."""
    run = run_on(program, check, inputs)
    settled = (replace(each, violated=run.choices.settled(each.violated)) for each in run.obligations)
    first = next((each for each in settled if each.violated is not t.FALSE), None)
    if first and not (first.conclusive and first.violated is t.TRUE):
        raise Unsupported(f"it depends on {next(iter(run.hidden))}" if first.conclusive else first.message)
    return first
