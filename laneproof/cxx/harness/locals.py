"""What the IR of a function says of how its own variables may overlap what it points to."""

from collections.abc import Iterator
from typing import NamedTuple

from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract.globals import whole_file
from laneproof.cxx.harness.subject import Subject
from laneproof.ir import values as ir
from laneproof.ir.module import Function


class LocalVariables(NamedTuple):
    restricted: frozenset[str]
    exposed: frozenset[str]
    """Those whose address may be in another variable when the code starts."""


def local_variables(subject: Subject, harness: Program) -> LocalVariables:
    """In the names that the subject gives its inputs. Some lines are compiled without their function."""
    if "function" in subject.chosen_by:
        own = _restricted(list(_compiled(subject, harness)))
        pairs = zip(subject.inputs, subject.function.parameters, strict=False)
        return LocalVariables(frozenset(given.name for given, parameter in pairs if parameter.name in own), frozenset())
    has_pointers = any(variable.is_indirect for variable in subject.inputs)  # only spares a compilation
    program = whole_file(subject.function.source, harness.options) if has_pointers else None
    functions = list(_compiled(subject, program)) if program else []
    slots = [slot for function in functions for slot in _slots(function)]
    private = {name for name, _ in slots} - {name for name, is_taken in slots if is_taken}
    return LocalVariables(_restricted(functions), subject.bound - private)


def _compiled(subject: Subject, program: Program) -> Iterator[Function]:
    """The function, or its instances, with its lambdas."""
    function = subject.function
    for each in program.module.functions.values():
        if each.is_defined and function.name in each.name:
            place = program.place_of(each)
            if place.file == function.location.file and place.line in function.lines:
                yield each


def _restricted(functions: list[Function]) -> frozenset[str]:
    parameters = (parameter for function in functions for parameter in function.signature.parameters)
    return frozenset(parameter.name for parameter in parameters if "noalias" in parameter.attributes)


def _slots(function: Function) -> Iterator[tuple[str, bool]]:
    """Each variable's name, and whether it is more than loaded and stored. A taken one spoils its namesakes."""
    taken = set()
    for user in function.instructions():
        if user.op != "load" and not (user.callee_name or "").startswith("llvm.lifetime."):
            operands = user.operands[:1] if user.op == "store" else user.operands
            taken |= {operand.name for operand in operands if isinstance(operand, ir.Local)}
    for slot in function.instructions():
        if slot.op == "alloca" and slot.name:
            name = slot.name.partition(".")[0]
            yield name, slot.name in taken
            while slot.name in taken and name[-1:].isdigit():  # clang numbers a second variable of one name
                yield (name := name[:-1]), True
