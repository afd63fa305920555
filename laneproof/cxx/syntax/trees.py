"""tree-sitter's trees of C++ that need not compile. They show where things are; only clang gives them meaning."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser, Tree

from laneproof.cxx.syntax.lexical import LITERAL, decode, encode, squeezed, words

CLASSES = ("struct_specifier", "class_specifier", "union_specifier")
LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")
ATTRIBUTE_MACRO = (
    r"\b(?:LLVM_(?:ABI|LIBRARY_VISIBILITY|EXTERNAL_VISIBILITY|ATTRIBUTE_[A-Z_]+|READONLY|READNONE|NODISCARD)"
    r"|__(?:host|device|forceinline)__|__(?:forceinline|cdecl|stdcall|fastcall)"
    r"|[A-Z0-9_]+_(?:API|EXPORT|INLINE|DEVICE)(?=\s+[\w:<>]+[\s*&,]+[\w:{]))\b(?!\()"
)
_POINTER_QUALIFIER = (  # `restrict`, or a macro for it: nothing else stands between a `*` and a name
    r"(?:(?<=\*)|(?<=\* )|(?<=const ))(?:_*restrict_*|\w*(?:RESTRICT|_restrict)\w*)(?=\s+\w+\s*[,)\[=;])"
    r"|(?:(?<=\*)|(?<=\* ))[A-Z_][A-Z0-9_]+(?=\s+(?!const\b)\w+\s*[,)])"
)
_KERNEL_ATTRIBUTE = (
    r"\b__(?:launch_bounds|maxnreg|cluster_dims|(?:builtin_)?align)__\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
    r"|\b__(?:global|constant|managed|grid_constant|noinline)__\b(?!\s*\))"
    r"|\b[A-Z]+_(?:PRAGMA_(?:NO_)?UNROLL|CONSTEXPR_IF_CXX\d+)\b"
    r"|\b[A-Z0-9_]+_DEVICE(?=\r?\n[ \t]+~?\w+\()"  # before a constructor
)
_ENDS_IN_ATTRIBUTE = re.compile(rf"(?:{ATTRIBUTE_MACRO}|{_KERNEL_ATTRIBUTE})(?=\s*a b\Z)")
_LAUNCH = re.compile(r"<<\s?<(?=[^<])([^;]*?)>>\s?>(?=\s*\()")
_HIDDEN = re.compile(
    rf"(?m)^[ \t]*#[ \t]*define(?:.*\\\n)+.*|(^[ \t]*#.*)|{ATTRIBUTE_MACRO}|{_POINTER_QUALIFIER}|{_KERNEL_ATTRIBUTE}"
)
_ALTERNATIVE_TOKENS = {"and": "&&", "or": "||", "not": "!", "xor": "^", "not_eq": "!=", "compl": "~"}
_ALTERNATIVE_TOKENS |= {"bitand": "&", "bitor": "|", "and_eq": "&=", "or_eq": "|=", "xor_eq": "^="}
_ONLY_IN_CPP = re.compile(r'(__cplusplus\b.*\n\s*)(extern "C" *\{|\};?)(?=.*\n\s*#\s*endif)')
_BARE_MACRO_CALL = re.compile(
    rb"(?m)^([A-Z_][A-Z0-9_]+)(\((?:[^();]|\((?:[^();]|\([^();]*\))*\))*\))(?=[ \t]*(?://.*)?\s*\n\s*[\w#/])"
)
# The grammar takes `if (unsigned(x) == 3)` for a declaration. A synonym of the same length parses as a cast.
_LEADING_CAST = re.compile(rb"(\b(?:if|while|switch)\s*\(\s*)unsigned(?=\s*\()")
_CONTAINERS = ("namespace_definition", "linkage_specification", "declaration_list", "field_declaration_list")
_DIGRAPHS = {"<:": "[ ", ":>": " ]", "<%": "{ ", "%>": " }"}
_DIGRAPH = re.compile(rf"{LITERAL}|::|<:(?!:)|:>|<%|%>", re.S)
_SHAPES = {"pointer_declarator": "*", "reference_declarator": "&"}
_NAMES = ("identifier", "field_identifier", "type_identifier", "destructor_name", "operator_name", "operator_cast")
_LOCALS = ("declaration", "parameter_declaration", "optional_parameter_declaration", "for_range_loop")
_SCOPES = {"compound_statement", "for_statement", "for_range_loop", "if_statement", "while_statement"}
_SCOPES |= {"switch_statement", "lambda_expression", "catch_clause", "preproc_if", "preproc_ifdef", "preproc_else"}


@cache
def parser() -> Parser:
    return Parser(Language(tree_sitter_cpp.language()))


def parse(text: str) -> Tree:
    """What derails the grammar is hidden from it by spaces. Offsets are those of `encode(text)`."""
    plain = _HIDDEN.sub(lambda found: found[1] or decode(re.sub(rb"[^\n]", b" ", encode(found[0]))), text)
    plain = _ONLY_IN_CPP.sub(lambda found: found[1] + " " * len(found[2]), plain)
    plain = re.sub(r"\b__shared__\b", "static    ", plain)
    plain = _LAUNCH.sub(_as_call, plain)
    if any(digraph in plain for digraph in _DIGRAPHS):
        plain = _DIGRAPH.sub(lambda found: _DIGRAPHS.get(found[0], found[0]), plain)
    data = encode(plain)
    tree = parser().parse(data)
    if not tree.root_node.has_error:
        return tree
    mended = _LEADING_CAST.sub(rb"\1uint32_t", _BARE_MACRO_CALL.sub(partial(_with_semicolon, tree), data))
    return tree if mended == data else parser().parse(mended)


def with_attributes(data: bytes, start: int) -> int:
    """Where a declaration starts, with the attributes before it that were hidden from the parser."""
    while (before := data[max(0, start - 300) : start]).rstrip()[-1:] not in b";{}":
        text = before.decode("latin-1")
        found = _ENDS_IN_ATTRIBUTE.search(text + "a b")  # some are known by the words that follow
        if not found or re.search(r"(#|//|\\\n)[^\n]*\Z", text[: found.start()]):
            break
        start -= len(text) - found.start()
    return start


def kernel_attributes(text: str) -> list[str]:
    """Such as `__launch_bounds__(4 * warp_size())`, which no tree has."""
    return re.findall(_KERNEL_ATTRIBUTE, text)


def _as_call(launch: re.Match[str]) -> str:
    """`kernel<<<grid, block>>>(x)` is read as `kernel(grid, block)(x)`."""
    before, after = launch.start(1) - launch.start(), launch.end() - launch.end(1)
    return "(".ljust(before) + launch[1] + ")".ljust(after)


def _with_semicolon(tree: Tree, call: re.Match[bytes]) -> bytes:
    """A macro call among declarations may need no semicolon. The parser then takes it for a part of the next one."""
    node, is_damaged = tree.root_node.descendant_for_byte_range(call.start(1), call.start(1) + 1), False
    while node and node.parent:
        if node.type in ("compound_statement", "enumerator_list", "initializer_list", "argument_list"):
            return call[0]
        is_damaged |= node.has_error and node.type not in _CONTAINERS and not node.type.startswith("preproc")
        node = node.parent
    return call[1] + re.sub(rb"[^\n]", b" ", call[2][:-1]) + b";" if is_damaged else call[0]


@lru_cache(maxsize=4096)
def parse_statement(text: str) -> Node | None:
    root = parse(f"void f() {{{text}\n;}}").root_node
    whole = root.named_child_count == 1 and not root.has_error
    return root.named_children[0].child_by_field_name("body") if whole else None


def parse_expression(text: str) -> Node | None:
    statements = parts_of(parse_statement(f"return {text}"))
    found = parts_of(statements[0]) if len(statements) == 1 else []
    return found[0] if found else None


def text_of(node: Node | None) -> str:
    return decode(node.text or b"") if node else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def last_line_of(node: Node) -> int:
    return node.end_point[0] + 1


def descendants(node: Node, stop_at: tuple[str, ...] = ()) -> Iterator[Node]:
    """`node` and all under it, in source order. Nodes of a type in `stop_at` are given but not entered."""
    stack = [node]
    while stack:
        yield (found := stack.pop())
        if found is node or found.type not in stop_at:
            stack += reversed(found.children)


def one_line(node: Node) -> str:
    return squeezed(text_of(node))


def parts_of(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def unwrapped(node: Node) -> Node:
    while node.type == "parenthesized_expression" and len(inner := parts_of(node)) == 1:
        node = inner[0]
    return node


def field_of(node: Node, name: str) -> Node:
    """A part that the grammar requires. Where the parser had to guess, the part may be an empty stand-in."""
    return node.child_by_field_name(name) or parse_expression("nullptr") or node


def target_of(assignment: Node) -> Node:
    return assignment.child_by_field_name("left") or field_of(assignment, "argument")


def operator_of(node: Node) -> str:
    text = text_of(node.child_by_field_name("operator"))
    return _ALTERNATIVE_TOKENS.get(text, text)


def _inner(declarator: Node) -> Node | None:
    wraps = declarator.type in ("reference_declarator", "parenthesized_declarator", "attributed_declarator")
    return declarator.named_children[0] if wraps else declarator.child_by_field_name("declarator")


def declarator_chain(declarator: Node | None) -> list[Node]:
    """From a declarator inwards, through its pointers, arrays and parameters, to the name if it has one."""
    chain = []
    while declarator:
        chain.append(declarator)
        declarator = None if declarator.type in _NAMES else _inner(declarator)
    return chain


def name_node(declarator: Node | None) -> Node | None:
    chain = declarator_chain(declarator)
    named = (*_NAMES, "qualified_identifier", "template_function", "template_method")
    return chain[-1] if chain and chain[-1].type in named else None


def name_parts(name: Node | None) -> tuple[str, ...]:
    """`a::B<T>::f` as ("a", "B", "f")."""
    if name is None:
        return ()
    if name.type in ("qualified_identifier", "template_type", "template_function", "template_method"):
        return name_parts(name.child_by_field_name("scope")) + name_parts(name.child_by_field_name("name"))
    if name.type == "nested_namespace_specifier":
        return tuple(part for child in name.named_children for part in name_parts(child))
    return (text_of(name),)


def declared_names(declaration: Node) -> list[Node]:
    """The name of each declarator, and each name of a structured binding."""
    names: list[Node] = []
    for declarator in declaration.children_by_field_name("declarator"):
        last = declarator_chain(declarator)[-1]
        names += (
            last.named_children if last.type == "structured_binding_declarator" else filter(None, [name_node(last)])
        )
    return names


def free_names(root: Node) -> tuple[set[str], set[str]]:
    """The names under `root` that no local declaration explains, and those that follow `.` or `->`."""
    free, selected = set[str](), set[str]()
    stack = [(root, set[str]())]
    while stack:
        node, bound = stack.pop()
        if node.type == "identifier":
            free |= {text_of(node)} - bound
        elif node.type == "field_identifier":
            selected.add(text_of(node))
        elif node.type == "qualified_identifier" or not node.child_count:
            free |= words(text_of(node)) if node.is_named else set()
        elif node is root or node.type != "field_declaration_list":
            is_local = node.type in _LOCALS and node is not root and "extern" not in specifiers_of(node)
            if node.type == "for_range_loop":
                free |= words(text_of(node.child_by_field_name("right"))) - bound
            bound = set(bound) if node.type in _SCOPES else bound
            bound |= set(map(text_of, declared_names(node))) if is_local else set()
            stack += [(child, bound) for child in reversed(node.children)]
        else:
            free |= words(text_of(node))
    return free, selected


def is_function(declarator: Node | None) -> bool:
    """Whether this declares a function, and not a pointer to one."""
    types = [node.type for node in declarator_chain(declarator)]
    return types[-2:-1] == ["function_declarator"] or types[-1:] == ["operator_cast"]


@dataclass(frozen=True)
class VarDecl:
    name: str
    type: str
    """As it would stand after `using T =`."""
    default: str = ""

    @property
    def is_indirect(self) -> bool:
        """Whether it refers to memory that something else might refer to as well."""
        return bool(re.search(r"[*&\[]|ArrayRef", self.type))


def variable_of(declaration: Node, declarator: Node | None) -> VarDecl:
    """One variable of a declaration, or a parameter."""
    if declarator and declarator.type == "init_declarator":
        declarator = declarator.child_by_field_name("declarator")
    kind = declaration.child_by_field_name("type")
    before = declarator.start_byte if declarator else declaration.end_byte
    specifiers = [
        text_of(child)
        for child in declaration.children
        if child == kind or (text_of(child) in ("const", "volatile") and child.start_byte < before)
    ]
    name, shape = name_node(declarator), declarator.text or b"" if declarator else b""
    if declarator and name:
        shape = shape[: name.start_byte - declarator.start_byte] + shape[name.end_byte - declarator.start_byte :]
    default = declaration.child_by_field_name("default_value")
    return VarDecl(text_of(name), " ".join([*specifiers, decode(shape)]).strip(), text_of(default))


def bit_width(declarator: Node) -> str:
    """As it is written, or nothing if this is no bit-field."""
    following = declarator.next_named_sibling
    return text_of(following).lstrip(": ") if following and following.type == "bitfield_clause" else ""


def specifiers_of(declaration: Node) -> set[str]:
    """Such as `static` and `const`."""
    return {text_of(child) for child in declaration.children if child.type.endswith(("qualifier", "specifier"))}


def is_constant(declaration: Node, declarator: Node) -> bool:
    """Whether the variable itself cannot change: `int *const p`, but not `const int *p`."""
    indirections = [node for node in declarator_chain(declarator) if node.type in _SHAPES]
    return "constexpr" in specifiers_of(declaration) or "const" in specifiers_of([declaration, *indirections][-1])


def signature_of(declarator: Node) -> Node:
    """The part of a function's or a lambda's declarator that holds its parameters and qualifiers."""
    chain = declarator_chain(declarator)
    return next((node for node in reversed(chain) if node.child_by_field_name("parameters")), chain[-1])


def is_const_method(declarator: Node) -> bool:
    return any(text_of(child) == "const" for child in signature_of(declarator).children)


def parameters_of(declarator: Node | None) -> list[VarDecl]:
    listed = parts_of(declarator and signature_of(declarator).child_by_field_name("parameters"))
    nodes = [node for node in listed if node.type.endswith("parameter_declaration") and text_of(node) != "void"]
    return [variable_of(node, node.child_by_field_name("declarator")) for node in nodes]


def return_type(function: Node, declarator: Node | None) -> str:
    if declarator:
        for child in signature_of(declarator).children:
            if child.type == "trailing_return_type":
                return text_of(child).removeprefix("->").strip()
    return variable_of(function, None).type + "".join(_SHAPES.get(n.type, "") for n in declarator_chain(declarator))
