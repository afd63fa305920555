"""Tells `probe.h` the fields of each class, which C++ cannot list by itself."""

import re
from collections.abc import Iterator, Mapping

from laneproof.cxx.extract.extraction import Extraction
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.decls import Decl
from laneproof.cxx.syntax.trees import text_of

_MAX_UNNAMED_FIELDS = 24  # giving values to all of a compiler's context class takes minutes
_UNNAMED = ("class", "typename", "int", "unsigned", "unsigned int", "bool", "size_t")


def qualified(decl: Decl, name: tuple[str, ...]) -> str:
    return "::".join(["", *decl.scope, *name])


def parts_of_types(cut: Extraction, buffers: Mapping[str, str]) -> Iterator[tuple[Decl, str]]:
    """For each class, the specialisation that lists its fields. `buffers` has what pointers lead to."""
    for decl in cut.kept:
        kind, name = decl.defined_type, qualified(decl, decl.type_name)
        if decl.members and not decl.type_name and decl.is_variable and (decl.parent or decl).type_name:
            name = f"Bare<decltype({qualified(decl, decl.declared[0])})>"  # `struct { ... } bits;`
        elif not decl.type_name:
            continue
        if not kind or decl.is_in_template:
            continue
        if kind.type != "enum_specifier" and "<" not in text_of(kind.child_by_field_name("name")):
            listed = decl.node.parent.child_by_field_name("parameters") if decl.node.parent else None
            parameters = [text_of(node).partition("=")[0].strip() for node in listed.named_children] if listed else []
            parameters = [f"{text} T{n}" if text in _UNNAMED else text for n, text in enumerate(parameters)]
            arguments = [re.findall(r"\w+", text)[-1] + ("..." if "..." in text else "") for text in parameters]
            full = f"{name}<{', '.join(arguments)}>" if arguments else name
            visits = "".join(_visits(decl, cut, buffers))
            is_final = any(child.type == "virtual_specifier" for child in kind.children)
            yield decl, class_parts(", ".join(parameters), full, visits, is_final)


def class_parts(parameters: str, name: str, visits: str, is_final: bool = False) -> str:
    """The class that a harness derives from loses its `final`, so that is passed on here."""
    fields, bases = " ".join(re.findall(r"LANEPROOF_[A-Z]+\((\w+)", visits)), visits.count("visit_base<")
    listed = f'laneproof::listed(place, whole, "{fields}", {bases}, same<V, Show>);'
    listed = f"if constexpr (same<V, Fill> || same<V, Show>) {listed}"
    each = f"template <class V, class Whole> static void each(int place, Whole &whole) {{{listed}{visits}}}"
    return (
        f"\ntemplate <{parameters}> struct Parts<{name}> {{ static constexpr bool is_final = {is_final:d}; {each} }};"
    )


def _visits(decl: Decl, cut: Extraction, buffers: Mapping[str, str]) -> Iterator[str]:
    if decl.is_union:
        plain = not any("*" in member.text for member in decl.family() if member.is_variable and member.parent)
        yield "visit_bits<V>(place, whole);" if plain else "V::opaque(place, whole);"
        return
    if decl not in cut.hollow:
        yield from (f"visit_base<V>(place, (typename Whole::{base} &)whole);" for base in decl.bases)
    yield from _fields(decl, cut, buffers, shared=False)


def _fields(decl: Decl, cut: Extraction, buffers: Mapping[str, str], *, shared: bool) -> Iterator[str]:
    """An unnamed union's members are set in turn, if the code names them, each to any bits."""
    members = [member for member in cut.closure.members[decl] if not member.is_function and "static" not in member.uses]
    if decl.is_union:
        named = [m for m in members if any(cut.closure.is_named(each) for each in m.family())]
        yield from (f"LANEPROOF_OPAQUE({name})" for m in members if m not in named for name in m.names)
        members, shared = named, shared or len(named) > 1
    is_only_for_layout = cut.request.sees_layout and len(members) > _MAX_UNNAMED_FIELDS
    for member in members:
        if member.is_variable:
            for name in filter(text_of, trees.declared_names(member.node)):  # padding has no name
                if is_only_for_layout and not (trees.bit_width(name) or cut.closure.is_named(member)):
                    yield f"LANEPROOF_OPAQUE({text_of(name)})"
                else:
                    yield _visit(text_of(name), trees.bit_width(name), buffers, shared=shared)
        elif member.defined_type and not member.type_name:
            yield from _fields(member, cut, buffers, shared=shared)


def _visit(field: str, width: str, buffers: Mapping[str, str], *, shared: bool) -> str:
    if width:
        return f"LANEPROOF_BITS({field}, {width}, {shared:d})"
    if shared:
        return f"LANEPROOF_SHARED({field})"
    return f"LANEPROOF_BUFFER({field}, {buffers[field]})" if field in buffers else f"LANEPROOF_FIELD({field})"
