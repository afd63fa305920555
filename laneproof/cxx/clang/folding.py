"""Pointers into globals, whose bounds clang folds away.

`g.first`, `g.first + 4` and `&g` all become the address of `g` plus a number, so nothing says which array a pointer
belongs to. The address of a thread-local variable is no constant, and there is only one thread: so such globals are
made thread-local, and the text is compiled again. Where a pointer stays folded, what needs its bounds is refused.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from laneproof.cxx.clang import driver, instrumentation
from laneproof.cxx.clang.source import Source, Spot
from laneproof.execute.source.decoder import WHOLE_OBJECT, is_of_range_for
from laneproof.execute.source.statics import base_of
from laneproof.ir import values as ir
from laneproof.ir.debug_info import DebugInfo
from laneproof.ir.module import Function, Node
from laneproof.ir.values import Instruction

_RECORDS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
_KEEP_NO_POINTER = re.compile(r"__cxa_(thread_)?atexit|llvm\.(threadlocal|invariant)\..*")
_THROUGH_A_SUM = re.compile(r"(?:(?<![\w)\]])(?<![\w)\]] )|return )\*\s*\(|[-+][^()]*\)\s*(\[|->)")
_INNER_INDEX = re.compile(r"[.\]]\w*\[")


def with_parts(program: DebugInfo) -> set[str]:
    """The user's globals that hold a struct or an inner array."""
    return {
        name
        for name, variable in program.module.globals.items()
        if "!dbg" in variable.text[-24:]
        and not name.startswith(".str")
        and _has_parts(program, program.variable(name))
        and not driver.is_library(program.line_of(program.variable(name)).file)
    }


def _has_parts(program: DebugInfo, variable: Node) -> bool:
    """The IR's type does not say: there, an array that ends in zeros is a struct."""
    dimensions, type_ = 0, program.bare_type(variable.fields.get("type", ""))
    while type_.fields.get("tag") == "DW_TAG_array_type":
        dimensions += len(program.module.node(type_.fields["elements"]).items)
        type_ = program.bare_type(type_.fields["baseType"])
    return dimensions > 1 or type_.fields.get("tag") in _RECORDS


def declarations(program: DebugInfo, source: Source) -> list[set[Spot]]:
    """Where `__thread` would go, for each global that a folded pointer leads into."""
    names, module = with_parts(program), program.module
    folded, fixed = set[str](), set[str]()
    for name, variable in module.globals.items() if names else ():
        # A local's initial value may name a thread-local. A global that did would be initialised later than now.
        (folded if name.startswith("__const.") else fixed).update(program.symbols_in(variable.text.partition(" = ")[2]))
    for function in module.functions.values() if names else ():
        if function.is_defined and names & program.symbols_in(function.text):
            for instruction in (i for i in function.instructions() if "nosanitize" not in i.metadata):
                inner = [operand for operand in instruction.operands if isinstance(operand, ir.Expression)]
                folded.update(map(base_of, [*inner, *_doubtful(program, source, names, function, instruction)]))
    variables = map(program.variable, sorted(folded & names - fixed))
    found = [(variable, module.node(variable.fields.get("declaration", ""))) for variable in variables]
    return [{spot for node in nodes if node.kind and (spot := _declaration(program, source, node))} for nodes in found]


def has_late_initialisers(module: str) -> bool:
    """Clang may accept `__thread` on a global that it then cannot fold. That initialiser would never run.

    All such initialisers share one guard, so those of the user's own thread-locals cannot be told from it.
    """
    return bool(re.search(r"@(__tls_guard|_ZTH|_ZGV\w+ = [^\n]*thread_local)", module))


def _declaration(program: DebugInfo, source: Source, variable: Node) -> Spot | None:
    """Before the first declarator, since the word covers all that follow."""
    text, offset = line = source.find(program.line_of(variable))
    stars, ends = r"(\*\s*(const\s+)?)*", r"\s*([\[({=,;]|__attribute__)"
    earlier = rf"({stars}\w+(\[\w*\])*(\s*=?\s*{{[^;=]*}})?\s*,\s*)*"
    declarator = rf"(?<![\w.>]){earlier}{stars}(\w+::)*{re.escape(variable.string('name'))}{ends}"
    found = re.search(declarator, source.line(line) + ";")
    return Spot(text, offset + found.start()) if found else None


def _doubtful(
    program: DebugInfo, source: Source, symbols: set[str], function: Function, user: Instruction
) -> Iterator[ir.Value]:
    """The pointers into those globals that an instruction takes, with no word of the part that they point to."""
    for position, operand in enumerate(user.operands):
        if base_of(operand) in symbols and _is_doubtful(program, source, function, user, position):
            yield operand


def inner_pointer(
    program: DebugInfo, source: Source, symbols: set[str], function: Function, user: Instruction
) -> str | None:
    """One that points past a global's start may be the end of an array, so not even an access through it is safe."""
    doubtful = _doubtful(program, source, symbols, function, user)
    return next((base_of(operand) for operand in doubtful if isinstance(operand, ir.Expression)), None)


def _is_doubtful(program: DebugInfo, source: Source, function: Function, user: Instruction, position: int) -> bool:
    """Whether arithmetic may have gone before, or may follow, that no type, attribute or trap bounds."""

    def is_written_with(pattern: re.Pattern[str]) -> bool:
        line = source.line(source.find(program.locate(user, function)))
        return isinstance(user.operands[position], ir.Expression) and bool(pattern.search(line))

    if user.op in ("load", "store") and position == len(user.operands) - 1:
        return is_written_with(_THROUGH_A_SUM)
    if user.op == "getelementptr":
        first = user.operands[1]
        return not (len(user.operands) > 2 and isinstance(first, ir.Scalar) and first.bits == 0)
    if user.op == "store":
        return not is_of_range_for(user.operands[1])
    if user.op == "ret":
        return "dereferenceable" not in function.signature.attributes
    if user.op in ("call", "invoke"):
        callee = user.callee_name or ""
        if callee.startswith("llvm.mem"):
            return instrumentation.is_written_in_source(user)
        if user.argument_attributes[position].keys() & WHOLE_OBJECT:  # clang lets a reference be one past the end
            return is_written_with(_THROUGH_A_SUM) or is_written_with(_INNER_INDEX)
        return not _KEEP_NO_POINTER.fullmatch(callee)
    return user.op != "icmp"


def refusal(name: str) -> str:
    return (
        f"clang does not say which part of the global {name} this points to "
        "(clang 16 and later do for a plainly declared one with a constant initialiser, if no constant points to it)"
    )
