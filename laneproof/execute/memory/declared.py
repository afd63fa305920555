"""The types that objects have and that accesses claim, as type-based alias analysis (TBAA) sees them."""

from functools import cache, cached_property

from laneproof.ir.debug_types import DebugTypes, Member
from laneproof.ir.module import Module
from laneproof.ir.tokens import plain_name

Tag = tuple[tuple[str, int], ...]
"""The structs that enclose a scalar, outermost first, and then the scalar's type: each with its offset in that type."""
UNTYPED: Tag = ()
_POINTER = "pointer"
_SCALARS = {"bool", "short", "int", "long", "long long", "__int128", "float", "double", "long double"}
_SCALARS |= {"wchar_t", "char16_t", "char32_t"}


def read_tag(module: Module, reference: str) -> Tag:
    """A tag lists the base type, the scalar's type and an offset. A type lists its name, then fields and offsets."""
    node, tag = module.node, module.node(reference)
    base, scalar, offset = tag.items[0], tag.items[1], int(tag.items[2].split()[-1])
    ancestors, parent = [], node(scalar)
    while len(parent.items) > 1:
        ancestors.append(plain_name(parent.items[0][1:]))
        parent = node(parent.items[1])
    if len(ancestors) < 2:  # a character, or the pointer to a vtable
        return UNTYPED
    path = []
    while base != scalar and len(items := node(base).items) > 2:
        path.append((plain_name(items[0][1:]), offset))
        starts = [int(item.split()[-1]) for item in items[2::2]]
        start, base = max(
            ((s, f) for s, f in zip(starts, items[1::2], strict=True) if s <= offset), default=(0, scalar)
        )
        offset -= start
    name = _POINTER if "any pointer" in ancestors else ancestors[0].replace("_Bool", "bool")
    return (*path, (name, 0))


@cache
def may_alias(a: Tag, b: Tag) -> bool:
    return not a or not b or a[0] in b or b[0] in a


class DeclaredType:
    """The type of a variable."""

    def __init__(self, types: DebugTypes, type_: str, *, repeats: bool = False) -> None:
        """With `repeats`, it is an array of any length, and `type_` is an element's."""
        self._repeats = repeats
        self._types, self._type = types, types.bare(type_)
        self.is_const = types.has_qualifier(type_, "const")
        self._tags: dict[int, Tag] = {}

    @cached_property
    def period(self) -> int:
        """The bytes after which its parts repeat."""
        return max(1, self._types.size(self._types.element(self._type)))

    def paths_to(self, offset: int, size: int) -> list[tuple[Member, ...]]:
        """For each scalar that has some of these bytes, the members and bases that enclose it, outermost first."""
        return list(self._types.paths_to(self._type, offset, size))

    def classes_at(self, offset: int) -> set[str] | None:
        """Those of the parts that start there. None among bytes, which may hold an object of any class."""
        types, found = self._types, set[str]()
        for path in self.paths_to(offset, 1):
            if types.is_bytes(path[-1].type if path else self._type):
                return None
            within = offset
            for start, part in [(0, self._type), *[(member.offset, member.type) for member in path]]:
                element = types.element(part)
                within = (within - start) % max(1, types.size(element))
                if within == 0:
                    found.add(element)
        return found

    def tag_at(self, offset: int) -> Tag:
        """No type is fixed in a union, bytes, padding, or a class that the debug information leaves out."""
        offset = offset % max(1, self._types.size(self._type)) if self._repeats else offset
        if offset not in self._tags:
            self._tags[offset] = self._find(self._type, offset)
        return self._tags[offset]

    def _find(self, type_: str, offset: int) -> Tag:
        types, tag, node = self._types, self._types.tag(type_), self._types.node(type_)
        if not 0 <= offset < types.size(type_):
            return UNTYPED
        if types.is_array(type_):
            return self._find(types.base(type_), offset % max(1, types.size(types.base(type_))))
        if tag in ("structure_type", "class_type"):
            inner = (self._find(m.type, offset - m.offset) for m in types.members(type_) if m.is_plain)
            found = next(filter(None, inner), UNTYPED)
            return ((node.string("identifier"), offset), *found) if found else UNTYPED
        if tag.endswith(("pointer_type", "reference_type")):
            name = _POINTER
        elif tag == "enumeration_type":
            name = node.string("identifier") if node.string("identifier") != "_ZTSSt4byte" else ""
        else:
            name = node.string("name").removeprefix("unsigned ").replace("_Bool", "bool")
            name = name if node.kind == "DIBasicType" and name in _SCALARS else ""
        return ((name, offset),) if name else UNTYPED
