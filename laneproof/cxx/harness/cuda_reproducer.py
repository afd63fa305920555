"""A counterexample as a program that nvcc compiles and compute-sanitizer runs. `probe.h` is for clang alone."""

import re
from collections.abc import Iterator, Mapping

from laneproof.cxx.clang import toolkit
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.extract import standins
from laneproof.cxx.extract.build import standalone
from laneproof.cxx.extract.extraction import Extraction
from laneproof.cxx.harness.subject import Subject

_REGISTERS = {"threadIdx": "blockDim", "blockIdx": "gridDim"}
_STEP = re.compile(r"\.\w+(?:\(\))?|\[\d+\]")


def program(subject: Subject, extraction: Extraction, options: Options, values: Mapping[str, int]) -> str:
    """Only for a whole function that is no member of an object."""
    sized, conditions = {size.name for size in subject.conditions.sizes}, subject.conditions
    declared = {name for decl in extraction.kept for name in decl.names}
    inputs = [*subject.inputs, *[v for v in conditions.variables if v.name not in subject.bound | declared]]
    names = [each.name for each in inputs]
    types = "".join(f"using laneproof_{each.name} = {each.type.replace('[]', '*')};\n" for each in inputs)
    parameters = ", ".join(f"laneproof::Stored<laneproof_{name}> &{name}" for name in names)
    lines = [f"auto &{name} = *laneproof::zeroed<laneproof::Stored<laneproof_{name}>>(1);" for name in names]
    lines += _assignments(values, {name: name for name in names if name not in sized})
    for name, element, length in conditions.sizes:
        lines.append(f"auto *{name}_items = laneproof::zeroed<{element}>({length});")
        lines.append(f"{name} = (laneproof::Stored<laneproof_{name}>){name}_items;")
        lines += _assignments(values, {name: f"{name}_items"}, is_buffer=True)
    known = {*names, *_REGISTERS, *_REGISTERS.values()}
    lines += [f"// not set here: {path} = {n}" for path, n in values.items() if n and _root(path) not in known]
    scopes = subject.function.qualified_name.split("::")[:-1]
    path = extraction.namespace_path([each for each in scopes if extraction.is_namespace(each)])
    namespaces = "".join(f"using namespace {'::'.join(path[:depth])};\n" for depth in range(1, len(path) + 1))
    body, launch = _call(subject, values, is_on_device=options.is_device)
    lines += [f"laneproof_run{launch}({', '.join(names)});", toolkit.LAST_STATEMENT]
    return (
        toolkit.how_to_build(subject.function.source.path, options.architecture, options.flags)
        + standalone(extraction)
        + standins.inlined('#include "cuda_reproducer.h"\n', "reproducer", set())
        + f"{namespaces}{subject.aliases}\n{types}"
        + f"{'__global__ ' if launch else ''}void laneproof_run({parameters}) {{\n{_indented(body)}}}\n"
        + f"int main() {{\n{_indented(lines)}}}\n"
    )


def _indented(lines: list[str]) -> str:
    return "".join(f"  {line}\n" for line in lines)


def _root(path: str) -> str:
    return re.split(r"[.\[]", path)[0]


def _assignments(values: Mapping[str, int], roots: Mapping[str, str], *, is_buffer: bool = False) -> Iterator[str]:
    """Memory starts as zeros."""
    for path, number in values.items():
        root, steps = _root(path), _STEP.findall(path)
        is_pointer = steps[-1:] == [".valid()"]
        if root in roots and number and not any(step.endswith("()") for step in steps[: len(steps) - is_pointer]):
            place = roots[root] if is_buffer else f"laneproof::at({roots[root]})"
            for step in steps[: len(steps) - is_pointer]:
                place = f"laneproof::at({place}{step})"
            yield f"{place};" if is_pointer else f"laneproof::set({place}, {number % 2**64:#x}); // {path}"


def _call(subject: Subject, values: Mapping[str, int], *, is_on_device: bool) -> tuple[list[str], str]:
    """The statements of `laneproof_run`, and its launch if it is a kernel."""
    conditions, arguments = subject.conditions, ", ".join(each.name for each in subject.inputs)
    launch = f"<<<{conditions.launch}>>>" if conditions.launch else ""
    checks = [f"assert(({each}));" for each in conditions.ensure if not re.search(r"\bold\s*\(", each)]
    if subject.function.is_kernel:
        return [f"{subject.callee}{launch}({arguments});", "cudaDeviceSynchronize();", *checks], ""
    call = f"auto &&result = ({subject.callee}({arguments}), laneproof::Nothing());"
    if launch:
        return ["using laneproof::operator,;", call], launch
    body = ["using laneproof::operator,;", call, *([] if is_on_device else ["cudaDeviceSynchronize();"])]
    body += ["laneproof::print(result);", *checks]
    if not is_on_device:
        return body, ""
    shapes = []
    for index, size in _REGISTERS.items():
        wanted = {axis: values.get(f"{index}.{axis}", 0) for axis in "xyz"}
        body[:0] = [
            f"if ({index}.{axis} != {n}) return;" for axis, n in wanted.items() if n or f"{size}.{axis}" in values
        ]
        shapes.append(f"dim3({', '.join(str(values.get(f'{size}.{axis}', n + 1)) for axis, n in wanted.items())})")
    return body, f"<<<{shapes[1]}, {shapes[0]}>>>"
