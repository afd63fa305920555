"""Tells `probe.h` the fields of the plain structs of headers that extraction does not read, from debug information."""

import re
from collections.abc import Iterator

from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract.standins import PLACE
from laneproof.cxx.harness.parts import class_parts
from laneproof.ir.debug_types import DebugTypes, Member

_UNLISTED = re.compile(r'DISubprogram\(name: "unlisted<.*templateParams: (!\d+)')
_CLASSES = ("structure_type", "class_type")
_MAX_FIELDS = 64


def plain_structs(program: Program) -> str:
    """Specialisations for the inputs and outputs that the harness met, and could not list."""
    types, found = program.types, dict[str, str]()
    for parameters in _UNLISTED.findall(program.module.text):
        record = types.bare(types.node(types.node(parameters).items[0]).fields["type"])
        for name, text in _specialisations(program, record, _name(types, record)):
            found.setdefault(name, text)
    return "".join(dict.fromkeys(found.values()))


def _specialisations(program: Program, record: str, name: str | None) -> Iterator[tuple[str, str]]:
    types = program.types
    if not name or name.startswith("::std::") or not _is_plain(program, record):
        return
    visits = ""
    for member in types.members(record):
        inner, field = types.element(member.type), member.node.string("name")
        yield from _specialisations(program, inner, _name(types, inner))
        if not field:
            visits += f"visit_base<V>(place, ({_name(types, inner)} &)whole);"
        elif member.is_plain:
            visits += f"LANEPROOF_FIELD({field})"
        else:
            visits += f"LANEPROOF_BITS({field}, {member.node.fields['size']}, 0)"
    # A partial specialisation, so that one of the harness's own for the same class wins.
    yield record, class_parts("class T", f"T, If<same<T, {name}>>", visits)


def _is_plain(program: Program, record: str) -> bool:
    """Its fields are public, or it wraps one or two integers. Others may have an invariant."""
    types, node = program.types, program.types.node(record)
    members = types.members(record) if types.tag(record) in _CLASSES else []
    if not 0 < len(members) <= _MAX_FIELDS or "vtableHolder" in node.fields or program.file_of(node).startswith(PLACE):
        return False
    if not all(
        each.node.string("name") or (each.is_plain and _is_base(each) and _name(types, each.type)) for each in members
    ):
        return False
    is_wrapper = len(members) <= 2 and all(
        types.node(each.type).kind == "DIBasicType" and each.is_plain for each in members
    )
    default = "Private" if types.tag(record) == "class_type" else "Public"
    access = (re.search("Public|Protected|Private|$", each.node.fields.get("flags", "")) for each in members)
    return is_wrapper or all(found and (found[0] or default) == "Public" for found in access)


def _is_base(member: Member) -> bool:
    return member.node.fields["tag"] == "DW_TAG_inheritance"


def spelling(types: DebugTypes, reference: str) -> str:
    """That of a built-in type, a class or an enumeration."""
    node = types.node(reference)
    return node.string("name") if node.kind == "DIBasicType" else (_name(types, reference) or "").removeprefix("::")


def _name(types: DebugTypes, reference: str) -> str | None:
    """In full. None if it has none, or lies in a function."""
    node = types.node(reference)
    if node.kind in ("", "DIFile", "DICompileUnit"):
        return ""
    name, outer = node.string("name"), _name(types, node.fields.get("scope", ""))
    if not name and (mangled := re.fullmatch(r"_ZTS\d+(\w+)", node.string("identifier"))):  # `typedef struct {...} T`
        name = mangled[1]
    return (
        f"{outer}::{name}" if name and outer is not None and node.kind in ("DINamespace", "DICompositeType") else None
    )
