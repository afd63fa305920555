"""For a kernel that is given no launch: the host functions that launch it, and the conditions in their terms."""

import re
from collections.abc import Iterator
from dataclasses import replace

from laneproof.cxx.harness.subject import BufferSize, Conditions
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.lexical import squeezed, words
from laneproof.cxx.syntax.source import FunctionDef
from laneproof.cxx.syntax.trees import VarDecl, text_of
from laneproof.support.errors import InputError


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
    return replace(
        given, assume=tuple(map(carry, given.assume)), ensure=tuple(map(carry, given.ensure)), variables=variables
    )
