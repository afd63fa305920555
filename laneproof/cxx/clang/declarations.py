"""What only clang's syntax tree knows: functions for which it made no code, and enums' underlying types."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from laneproof.cxx.clang import driver
from laneproof.cxx.clang.program import CHECK_PREFIX, Program
from laneproof.cxx.clang.source import AstNode, without_literals
from laneproof.execute.source.failures import INVALID_VALUE, trap_kind
from laneproof.execute.source.library import ASSERTION_HELD
from laneproof.ir.module import Function, Node
from laneproof.support.results import Location

_FUNCTIONS = ("FunctionDecl", "CXXMethodDecl")


class Unrunnable(NamedTuple):
    """It looks like a check, and no check runs it."""

    name: str
    place: Location
    reason: str


def has_fixed_type(program: Program, enum: Node) -> bool:
    """Whether an enum states its underlying type. In doubt it does, which allows the most values."""
    name, node = enum.string("name"), program.module.node
    labels = [node(item).string("name") for item in node(enum.fields.get("elements", "")).items]
    if _is_range_checked(program, enum):
        return False
    found = [
        declaration
        for declaration in program.compiled.declarations(name or "(")  # clang spells a missing name in brackets
        if declaration.get("kind") == "EnumDecl"
        and declaration.get("name", "") == name
        and [part.get("name") for part in declaration.get("inner", []) if part["kind"] == "EnumConstantDecl"] == labels
    ]
    return not found or any("fixedUnderlyingType" in declaration for declaration in found)


def _is_range_checked(program: Program, enum: Node) -> bool:
    """Whether UBSan checks a load of one in a check, as it does only if no type is stated. It saves a run of clang."""
    for check in program.checks():
        for block in check.blocks.values():
            branch, loads = block.instructions[-1], [i for i in block.instructions if i.op == "load"]
            if loads and branch.op == "br" and branch.operands:
                tag = program.access_tag(loads[-1])
                is_checked = trap_kind(check.blocks[branch.labels[1]].instructions[0]) == INVALID_VALUE
                if is_checked and tag and tag[-1][0] == enum.string("identifier"):
                    return True
    return False


def unrunnable_checks(
    program: Program, checks: Sequence[Function], elsewhere: Set[str] = frozenset()
) -> Iterator[Unrunnable]:
    """Those in the file itself. One that is called and asserts nothing is an ordinary helper.

    `elsewhere` has the symbols of the functions of CUDA's other side.
    """
    words = Counter(re.findall(rf"\b{CHECK_PREFIX}\w*", without_literals(program.text)))
    if words == Counter(program.name_of(check) for check in checks):  # each is a check, so clang need not be asked
        return
    reached = {check.name for check in checks}.union(elsewhere, *map(program.mentioned_from, checks))
    for node in program.compiled.declarations(CHECK_PREFIX):
        place = node.get("loc", {})
        place = place.get("expansionLoc", place)
        if "includedFrom" in place or not node.get("name", "").startswith(CHECK_PREFIX):
            continue
        versions = [node, *node.get("inner", [])] if node["kind"] == "FunctionTemplateDecl" else [node]
        is_lambda = node["kind"] == "VarDecl" and "(lambda at" in node["type"]["qualType"]
        if not (is_lambda or any(map(_is_definition, versions))):
            continue
        is_kernel = any(part.get("kind") == "CUDAGlobalAttr" for each in versions for part in each.get("inner", []))
        if is_kernel or any(version.get("mangledName") in reached for version in versions):
            continue
        is_used = any(version.get("isUsed") or version.get("isReferenced") for version in versions)
        if is_used and (is_lambda or ASSERTION_HELD not in json.dumps(node)):
            continue
        copy = driver.numbered(program.text, program.file).encode(errors="surrogateescape")
        yield Unrunnable(node["name"], Location(program.file, copy.count(b"\n", 0, place["offset"])), _why(node))


def _is_definition(node: AstNode) -> bool:
    bodies = ("CompoundStmt", "CXXTryStmt")
    return node.get("kind") in _FUNCTIONS and any(part.get("kind") in bodies for part in node.get("inner", []))


def _why(node: AstNode) -> str:
    if node["kind"] == "FunctionTemplateDecl":
        return "it is a template; instantiate it for each type to check"
    if node["kind"] == "VarDecl":
        return "it is a lambda; make it a function"
    if node["kind"] == "CXXMethodDecl":
        return "it is a member function; call it from a check"
    if not re.match(r"void ?\(|auto.*-> void$", node["type"]["qualType"]):
        return "it returns a value; make it return void, and assert that value"
    return "clang made no code for it; mark it __attribute__((used))"
