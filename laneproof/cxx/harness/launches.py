"""What a harness needs to know of CUDA's launches: its side, the sizes that are not given, and the launches in view."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from laneproof.cxx.clang import toolkit
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.flags.configurations import NotBuilt
from laneproof.cxx.harness.subject import BufferSize, Conditions
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.lexical import squeezed, without_literals, words
from laneproof.cxx.syntax.source import FunctionDef
from laneproof.cxx.syntax.trees import VarDecl, text_of
from laneproof.support.errors import InputError


def require_side(functions: Sequence[FunctionDef], options: Options, *, is_launched: bool) -> None:
    """Raises `NotBuilt` where the text shows that the harness is on the wrong side, which spares clang saying so."""
    is_launched = is_launched or any(function.is_kernel for function in functions)
    if is_launched and not options.architecture:
        raise InputError(
            f"a launch is checked only in a file that is compiled as CUDA, such as a .cu; {toolkit.ADVICE}"
        )
    if options.is_device:
        if is_launched:
            raise NotBuilt
    elif options.architecture and not is_launched and all(function.is_for_devices_only for function in functions):
        raise NotBuilt


def require_side_of_lines(function: FunctionDef, options: Options) -> None:
    """Lines are cut out of their function, so clang cannot tell. A macro may stand for either side."""
    is_on_device = function.is_kernel or function.is_for_devices_only
    may_be_on_device = any(
        word.startswith("__") or word.isupper() or word == "constexpr" for word in function.specifiers
    )
    if options.architecture and (not may_be_on_device if options.is_device else is_on_device):
        raise NotBuilt


def with_sizes(given: Conditions, function: FunctionDef) -> Conditions:
    """Each pointer that has no size, and may be used as an array, gets a buffer that is large enough."""
    body, sizes = without_literals(text_of(function.body)), list(given.sizes)
    for parameter in function.parameters:
        is_pointer = parameter.type.count("*") == 1 and not re.search(r"[&(\[]", parameter.type)
        as_array = re.search(rf"(?<![\w.*]){parameter.name}\b(?!\s*->)|\w\s*\*{parameter.name}\b", body)
        if is_pointer and as_array and f"{parameter.name}->" not in body and given.type_of(parameter.name) is None:
            sizes.append(BufferSize.large_enough(parameter.name, f"laneproof_{parameter.name}"))
    return replace(given, sizes=tuple(sizes))


def launchers(kernel: FunctionDef) -> Iterator[tuple[FunctionDef, list[list[str]]]]:
    """Each function of the file that launches it, with the arguments of each launch."""
    for function in kernel.source.functions:
        if kernel.name in text_of(function.body):
            calls = (node for node in trees.descendants(function.body) if node.type == "call_expression")
            launches = [
                [squeezed(text_of(argument)) for argument in trees.parts_of(call.child_by_field_name("arguments"))]
                for call in calls
                if re.match(
                    rf"(\w*::)*{kernel.name}\s*(<[^;]*?)?<<\s?<", kernel.source.slice(call.start_byte, call.end_byte)
                )
                and call.children[0].type == "call_expression"
            ]
            if launches:
                yield function, launches


def in_view(kernel: FunctionDef, conditions: Conditions) -> list[tuple[FunctionDef, Conditions]]:
    """Raises an `InputError` that says what to pass, unless each launch can be followed."""
    found = list(launchers(kernel))
    if not found:
        raise InputError(
            f"{kernel.name} is a kernel, and nothing in {kernel.source.path} launches it: {advice(kernel)}"
        )
    for launcher, _ in found:
        if launcher.template or launcher.owner_template:
            own = f"or check --function '{launcher.name}<...>' with its arguments"
            raise InputError(f"{kernel.name} is launched by a template: {advice(kernel)}; {own}")
    return [(launcher, _carried(conditions, kernel, launcher, launches)) for launcher, launches in found]


def advice(kernel: FunctionDef) -> str:
    sizes = [p.name for p in kernel.parameters if re.search(r"int|long|size_t|unsigned", p.type) and not p.is_indirect]
    size = sizes[0] if sizes else "1024"
    pointers = [p for p in kernel.parameters if "*" in p.type]
    example = f"--launch '({size} + 255) / 256, 256'"
    if pointers:
        element = re.sub(r"\b(const|volatile)\b|\*.*", "", pointers[0].type).strip().replace("void", "u8")
        example += f" --var '{pointers[0].name}:{element}[{size}]'"
    return f"give its grid and block, and the size of each buffer, as in {example}"


def _carried(given: Conditions, kernel: FunctionDef, launcher: FunctionDef, launches: list[list[str]]) -> Conditions:
    """A kernel's parameter stands for the launcher's own, where every launch passes that on as it is."""
    own, renamed = {parameter.name for parameter in launcher.parameters}, {}
    named = words(" ".join([*given.expressions, *[f"{each.name} {each.type}" for each in given.variables]]))
    for position, parameter in enumerate(kernel.parameters):
        passed = {"".join(arguments[position : position + 1]) for arguments in launches}
        if parameter.name in named and len(passed) == 1 and passed <= own:
            renamed[parameter.name] = passed.pop()
        elif parameter.name in named and parameter.name not in own:
            raise InputError(
                f"{launcher.name} launches {kernel.name}, and chooses its `{parameter.name}`: "
                f"check --function {launcher.name}, or {advice(kernel)}"
            )

    def carry(text: str) -> str:
        return re.sub(r"(?<![\w.])\w+", lambda word: renamed.get(word[0], word[0]), text)

    given = replace(given, sizes=tuple(BufferSize(*map(carry, size)) for size in given.sizes))
    variables = tuple(VarDecl(carry(each.name), carry(each.type)) for each in given.variables)
    sizes = tuple(BufferSize(carry(each.name), each.element, carry(each.length)) for each in given.sizes)
    assume, ensure = tuple(map(carry, given.assume)), tuple(map(carry, given.ensure))
    return replace(given, assume=assume, ensure=ensure, variables=variables, sizes=sizes)
