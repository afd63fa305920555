"""Pointers into globals, whose bounds clang folds away.

`g.first`, `g.first + 4` and `&g` all become the address of `g` plus a number, so nothing says which array a pointer
belongs to. The address of a thread-local variable is no constant, and there is only one thread: so such globals are
made thread-local, and the text is compiled again. Where a pointer stays folded, what needs its bounds is refused.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from laneproof.cxx.clang import driver, instrumentation
from laneproof.cxx.clang.source import AstNode, CompiledTexts, Spot
from laneproof.cxx.syntax.headers import is_llvm_file
from laneproof.execute.source.decoder import WHOLE_OBJECT, is_of_range_for
from laneproof.execute.source.statics import base_of
from laneproof.ir import values as ir
from laneproof.ir.debug_info import DebugInfo
from laneproof.ir.module import Function, Node
from laneproof.ir.values import Instruction

_RECORDS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
_KEEP_NO_POINTER = re.compile(r"__cxa_(thread_)?atexit|llvm\.(threadlocal|invariant)\..*")


def with_parts(program: DebugInfo) -> set[str]:
    """The user's globals that hold a struct or an inner array."""
    return {
        name
        for name, variable in program.module.globals.items()
        if "!dbg" in variable.text[-24:]
        and not name.startswith(".str")
        and " undef, " not in variable.text  # the host's name for a device variable
        and _has_parts(program, program.variable(name))
        and not driver.is_library(program.line_of(program.variable(name)).file)
        and not (" constant " in variable.text and is_llvm_file(program.line_of(program.variable(name)).file))
    }


def _has_parts(program: DebugInfo, variable: Node) -> bool:
    """The IR's type does not say: there, an array that ends in zeros is a struct."""
    dimensions, type_ = 0, program.bare_type(variable.fields.get("type", ""))
    while type_.fields.get("tag") == "DW_TAG_array_type":
        dimensions += len(program.module.node(type_.fields["elements"]).items)
        type_ = program.bare_type(type_.fields["baseType"])
    return dimensions > 1 or type_.fields.get("tag") in _RECORDS


def declarations(program: DebugInfo, source: CompiledTexts) -> list[set[Spot]]:
    """Where `__thread` would go, for each global that a folded pointer leads into."""
    names, module = with_parts(program), program.module
    folded, fixed = set[str](), set[str]()
    for name, variable in module.globals.items() if names else ():
        # A local's initial value may name a thread-local. A global that did would be initialised later than now.
        (folded if name.startswith("__const.") else fixed).update(program.symbols_in(variable.text.partition(" = ")[2]))
    for function in module.functions.values() if names else ():
        if function.is_defined and names & program.symbols_in(function.text):
            for instruction in (i for i in function.instructions() if "nosanitize" not in i.metadata):
                for position, operand in enumerate(instruction.operands):
                    if base_of(operand) in names and (
                        isinstance(operand, ir.Expression) or is_unbounded(function, instruction, position)
                    ):
                        folded.add(base_of(operand))
    variables = map(program.variable, sorted(folded & names - fixed))
    found = [(variable, module.node(variable.fields.get("declaration", ""))) for variable in variables]
    return [{spot for node in nodes if node.kind and (spot := _declaration(program, source, node))} for nodes in found]


def has_late_initialisers(module: str) -> bool:
    """Clang may accept `__thread` on a global that it then cannot fold. That initialiser would never run.

    All such initialisers share one guard, so those of the user's own thread-locals cannot be told from it.
    """
    return bool(re.search(r"@(__tls_guard|_ZTH|_ZGV\w+ = [^\n]*thread_local)", module))


def _declaration(program: DebugInfo, source: CompiledTexts, variable: Node) -> Spot | None:
    """Before the first declarator, since the word covers all that follow."""
    text, offset = line = source.find(program.line_of(variable))
    stars, ends = r"(\*\s*(const\s+)?)*", r"\s*([\[({=,;]|__attribute__)"
    earlier = rf"({stars}\w+(\[\w*\])*(\s*=?\s*{{[^;=]*}})?\s*,\s*)*"
    declarator = rf"(?<![\w.>]){earlier}{stars}(\w+::)*{re.escape(variable.string('name'))}{ends}"
    found = re.search(declarator, source.line(line) + ";")
    return Spot(text, offset + found.start()) if found else None


def is_used_at_once(user: Instruction, position: int) -> bool:
    """Whether an operand is accessed, or bound to a reference."""
    if user.op in ("call", "invoke"):
        is_copy = (user.callee_name or "").startswith("llvm.mem")
        return not is_copy and bool(user.argument_attributes[position].keys() & WHOLE_OBJECT)
    return user.op in ("load", "store") and position == len(user.operands) - 1


def is_unbounded(function: Function, user: Instruction, position: int) -> bool:
    """Whether arithmetic may follow on an operand that no type, attribute or trap bounds."""
    if is_used_at_once(user, position):
        return False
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
        return not _KEEP_NO_POINTER.fullmatch(callee)
    return user.op != "icmp"


def may_leave_a_part(code: AstNode, variable: str, is_reference: bool) -> bool:
    """Whether code moves a pointer into a part of a global in a way that no trap checks.

    An index into an array has a trap, but that lets a reference be one past the end.
    """
    for node in _walk(code):
        parts = node.get("inner", [])
        if node.get("nonOdrUseReason") == "constant" and _is_pointer(node):  # it may hold any such sum
            return True
        if node.get("kind") == "ArraySubscriptExpr":
            if not is_reference and any(part.get("castKind") == "ArrayToPointerDecay" for part in parts):
                continue
        elif not (node.get("kind") == "BinaryOperator" and node["opcode"] in ("+", "-") and _is_pointer(node)):
            continue
        for pointer in filter(_is_pointer, parts):
            inside = list(_walk(pointer))
            is_whole = pointer.get("castKind") == "ArrayToPointerDecay" and len(inside) == 2
            if not is_whole and any(_name_in(each) == variable for each in inside):
                return True
    return False


def _walk(root: AstNode) -> Iterator[AstNode]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += node.get("inner", [])


def _is_pointer(node: AstNode) -> bool:
    type_ = node.get("type", {})
    return "*" in type_.get("desugaredQualType", type_.get("qualType", ""))


def _name_in(node: AstNode) -> str | None:
    name: str | None = node.get("referencedDecl", node).get("name")
    return name


def refusal(name: str) -> str:
    return (
        f"clang does not say which part of the global {name} this points to "
        "(clang 16 and later do for a plainly declared one with a constant initialiser, if no constant points to it)"
    )
