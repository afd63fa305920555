"""Some statements of a function as a subject: the variables that are declared before them become its inputs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tree_sitter import Node

from laneproof.cxx.extract.closure import with_macros
from laneproof.cxx.extract.extraction import Extraction, ExtractionRequest
from laneproof.cxx.harness.releases import releases
from laneproof.cxx.harness.subject import (
    Conditions,
    Subject,
    assumed,
    declare,
    ensured,
    require_whole,
    stored,
    template_parameters,
    whole_function,
)
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.lexical import line_marker, macros, split_arguments, words
from laneproof.cxx.syntax.selection import (
    as_conditional,
    contents,
    is_conditional,
    require_stable_macros,
    statements_on,
)
from laneproof.cxx.syntax.source import FunctionDef
from laneproof.cxx.syntax.trees import VarDecl, last_line_of, line_of, one_line, text_of
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Narrowing, NarrowingKind

_LOCAL = ("declaration", "type_definition", "alias_declaration", "using_declaration", "enum_specifier", *trees.CLASSES)
_PARAMETERS = ("parameter_declaration", "optional_parameter_declaration")
_NUMBERS = ("primitive_type", "sized_type_specifier")
_SEQUENCES = ("compound_statement", "case_statement", "else_clause", "expression_statement", "comma_expression")
_EXITS = {"return", "goto"}
_CAPTURE = "lambda_capture_initializer"
_COMPILED = "LANEPROOF_LINES_COMPILED"


def some_lines(function: FunctionDef, lines: range, conditions: Conditions) -> Subject:
    source = function.source
    if lines[0] <= line_of(function.node) and function.lines[-1] <= lines[-1]:
        return whole_function(function, conditions)
    statements = statements_on(function, lines)
    if statements[-1].end_byte >= function.body.end_byte:
        require_whole(function)
    guarded = partial(as_conditional, function, statements[0], statements[-1])
    text = guarded(source.slice(statements[0].start_byte, statements[-1].end_byte))
    require_stable_macros(function, text)
    uses = Extraction(ExtractionRequest(source, frozenset())).macros
    used = with_macros(
        words(" ".join([text, *conditions.expressions, *[size.name for size in conditions.sizes]])), uses
    )
    _require_no_hidden_declaration(function, statements[0], used)
    setup, inputs, bound, written = _setup(function, statements[0], used, conditions, uses)
    declared = {name for node in statements if node.type == "declaration" for name in _names(node)}
    on_return = "result" in words(" ".join(conditions.ensure)) - declared - bound
    if conditions.ensure and (leaving := [name for name in used & uses.keys() if uses[name] & _EXITS]):
        raise Unsupported(
            f"the macro {min(leaving)} may leave these lines unchecked; use --function", function.location
        )
    before, after = ensured(conditions.ensure, ["result"] if on_return else declared | {v.name for v in inputs})
    edits = [*_marks(function, statements), *_plain_returns(function, statements, after if on_return else "")]
    here = line_marker(source.path, line_of(statements[0]))
    body = guarded(here + source.spliced(statements[0].start_byte, statements[-1].end_byte, edits) + "\n;")
    body += (
        f"\n#ifndef {_COMPILED}{here}#error the preprocessor skips these lines: give the -D that selects them\n#endif\n"
    )
    # The loop is what `break` and `continue` leave.
    run = f"do {{{body}{'' if on_return else after}}} while (false);"
    code = setup + assumed(conditions) + before + run
    name = f"{function.name}:{lines[0]}-{lines[-1]}"
    first = replace(function.location, line=line_of(statements[0]))
    chosen_by = {"lines": [lines[0], lines[-1]]}
    seen = "\n".join([text, *[as_conditional(function, node, node, text_of(node)) for node in written]])
    exits = _exits(statements, on_return) if conditions.ensure else ""
    subject = Subject(function, name, first, inputs, code, seen, conditions, frozenset(bound), chosen_by)
    return replace(
        subject,
        assumptions=(f"--ensure is skipped by {exits}",) if exits else (),
        narrowings=(*_copied_captures(written), *_called_elsewhere(function, statements)),
        released=frozenset(
            name
            for release, names in releases(function, statements[0], uses)
            for name in names
            if not _is_renewed(name, release, statements[0], function)
        ),
    )


def _is_renewed(name: str, release: Node, first: Node, function: FunctionDef) -> bool:
    """Whether every way from a release to the statement sets the variable again."""
    if release.end_byte > first.start_byte:
        return False
    while release.parent and release.parent.type not in ("compound_statement", "case_statement"):
        release = release.parent
    rest = release.parent.named_children if release.parent else []
    later = [node for node in rest if release.end_byte <= node.start_byte and node.end_byte <= first.start_byte]
    return any(_assigns(name, node) for node in later) or _is_assigned(name, release, first, function)


def _marks(function: FunctionDef, statements: list[Node]) -> Iterator[tuple[int, int, str]]:
    """Edits by which the preprocessor tells whether it left any of the statements."""
    for node in statements:
        if not node.type.startswith("preproc"):
            yield (
                node.start_byte,
                node.start_byte,
                f"\n#define {_COMPILED}{line_marker(function.source.path, line_of(node))}",
            )


def _copied_captures(declarations: list[Node]) -> Iterator[Narrowing]:
    """An earlier lambda is made again from the inputs, though what it copied may have changed since."""
    for node in declarations:
        lists = [part for part in trees.descendants(node) if part.type == "lambda_capture_specifier"]
        captures = [capture for each in lists for capture in split_arguments(one_line(each)[1:-1])]
        if any(not re.fullmatch(r"(this|& ?\w*)?", capture) for capture in captures):
            names = ", ".join(sorted(_names(node)))
            yield Narrowing(NarrowingKind.STATE, f"{names} captured the values that its variables have now")


def _called_elsewhere(function: FunctionDef, statements: list[Node]) -> Iterator[Narrowing]:
    """A lambda or a local class's method runs only as the lines call it. One that they never call is not checked."""
    source, end = function.source, statements[-1].end_byte
    later = words(source.slice(end, function.body.end_byte))
    for node in (node for statement in statements for node in trees.descendants(statement)):
        if node.type not in ("lambda_expression", "function_definition") or _is_used_up(node):
            continue
        holder = node.parent if node.type == "lambda_expression" and node.parent else node
        name = text_of(trees.name_node(holder.child_by_field_name("declarator")))
        body = trees.field_of(node, "body")
        if holder.type == "init_declarator" and name not in words(source.slice(node.end_byte, end)):
            inner = trees.parts_of(body) or [body]
            advice = f"add its calls, or check its body with --lines {line_of(inner[0])}:{last_line_of(inner[-1])}"
            raise Unsupported(f"these lines define {name} and never call it; {advice}", function.location)
        if holder.type != "init_declarator" or name in later or not _is_only_called(name, statements):
            what = name or f"the lambda on line {line_of(node)}"
            yield Narrowing(NarrowingKind.EFFECT, f"{what} is called only by these lines")


def _is_used_up(callee: Node) -> bool:
    """Whether it is called on the spot, or given to a free function, such as an algorithm, and not to a container."""
    user = callee.parent
    while user and user.type == "parenthesized_expression":
        user = user.parent
    if user and user.type == "argument_list" and user.parent:
        called = user.parent.child_by_field_name("function")
        return called is not None and called.type != "field_expression"
    return user is not None and user.type == "call_expression"


def _is_only_called(name: str, statements: list[Node]) -> bool:
    nodes = (node for statement in statements for node in trees.descendants(statement))
    mentions = [node for node in nodes if node.type == "identifier" and text_of(node) == name]
    return all(map(_is_used_up, mentions[1:]))


def _exits(statements: list[Node], on_return: bool) -> str:
    """The ways out of these statements on which `--ensure` is not checked."""
    if on_return:
        return "a run that does not return from these lines"
    loops = ("lambda_expression", *trees.LOOPS)
    inner = {"return": loops[:1], "continue": loops, "break": (*loops, "switch_statement")}
    return " and ".join(
        f"`{word}`"
        for word, closed in inner.items()
        if any(
            node.type == f"{word}_statement"
            for statement in statements
            if statement.type not in closed
            for node in trees.descendants(statement, closed)
        )
    )


def _plain_returns(function: FunctionDef, statements: list[Node], on_return: str) -> list[tuple[int, int, str]]:
    """The harness returns nothing. `on_return` sees each value as `result`, in the function's own type."""
    edits, source = [], function.source
    kind = function.return_type if on_return and "auto" not in words(function.return_type) else ""
    for statement in statements:
        for node in trees.descendants(statement, stop_at=("lambda_expression", "field_declaration_list")):
            values = trees.parts_of(node)
            if node.type == "return_statement" and values:
                value, here = text_of(values[0]), line_marker(source.path, line_of(values[0]))
                if values[0].type == "initializer_list" and not kind:
                    value = value[1:-1].strip(", \n") or "0"
                keep = f"auto &&result = laneproof::call([&]() -> {kind or 'auto'} {{ return {here}{value}; }});"
                if not on_return:
                    keep = keep.removeprefix("auto &&result = ")
                resume = line_marker(source.path, last_line_of(node))
                edits.append((*node.byte_range, f"{{ {keep}{on_return} return; }}{resume}"))
    return edits


def _require_no_hidden_declaration(function: FunctionDef, first: Node, used: set[str]) -> None:
    """A local that a macro declares would be mistaken for a global of its name."""
    declaring = {}
    for macro in macros(function.source.text):
        parts = trees.parts_of(trees.parse_statement(macro.replacement)) if " " in macro.replacement else []
        if names := {name for part in parts if part.type == "declaration" for name in _names(part)}:
            declaring[macro.name] = names
    for node in _before(first, function):
        named = words(text_of(node)) if node.type == "expression_statement" else set()
        for name in sorted(named & declaring.keys()):
            if used & (declaring[name] | named - {name}):
                raise Unsupported(
                    f"the macro {name} may declare what these lines use; use --function", function.location
                )


def _in_scope(statement: Node, function: FunctionDef) -> Iterator[Node]:
    """The declarations that a statement can see, nearest first."""
    for node in _before(statement, function):
        while node.type == "labeled_statement":
            node = node.named_children[-1]
        is_around = node.type == "for_range_loop" and node.end_byte >= statement.end_byte
        if is_around or (node.type in _LOCAL and node.parent != function.node):
            yield node
        elif node.type in ("condition_clause", "lambda_capture_specifier") or node.type.endswith("declarator"):
            parts = trees.descendants(node, _PARAMETERS)
            yield from [part for part in parts if part.type in ("declaration", _CAPTURE, *_PARAMETERS)][::-1]


def _before(statement: Node, function: FunctionDef) -> Iterator[Node]:
    """What precedes a statement in each scope around it, and the range-for loops that it is in. Nearest first."""
    node = statement
    while node != function.node and node.parent:
        node = node.parent
        if node.type.startswith("preproc") or node.type == "case_statement":
            continue  # the block around it lists its parts
        parts = contents(node) if node.type == "compound_statement" else node.named_children
        if node.type == "for_range_loop":
            yield node
        yield from reversed([child for child in parts if child.end_byte <= statement.start_byte])


def _setup(
    function: FunctionDef, first: Node, used: set[str], conditions: Conditions, uses: dict[str, set[str]]
) -> tuple[str, list[VarDecl], set[str], list[Node]]:
    """Declarations for all that the statements use: constants, types and lambdas as written, and the rest as inputs."""
    code, inputs, written = "", [], []
    bound: set[str] = set()
    hidden: set[str] = set()
    for_types: set[str] = set()
    visible = list(_in_scope(first, function))
    varying: set[str] = set()
    for node in reversed(visible):
        if _is_alias(node) or not _stands_as_written(node, varying):
            varying |= set(map(text_of, trees.declared_names(node)))
    for node in visible:
        here, guarded = line_marker(function.source.path, line_of(node)), partial(as_conditional, function, node, node)
        # What an `#if` may leave out hides nothing for certain.
        hides = set() if is_conditional(function, node) and not _shares_arm(node, first) else hidden
        if _stands_as_written(node, varying) and not any(map(conditions.type_of, _names(node))):
            if (_names(node) - hidden) & (used | for_types) or one_line(node).startswith("using namespace"):
                if shadowed := trees.free_names(node)[0] & hidden - _names(node):
                    reason = f"line {line_of(node)} means another {min(shadowed)} than these lines do; use --function"
                    raise Unsupported(reason, function.location)
                code = guarded(f"{here}{_as_written(node, conditions)};") + code
                written.append(node)
                bound |= _names(node)
                hides |= _names(node)
                used |= words(text_of(node))
            continue
        for variable in _variables(node, conditions)[::-1]:
            name = variable.name
            if name in hidden or name not in used | for_types:
                continue
            if "auto" in words(variable.type):
                raise InputError(
                    f"{function.source.path}:{line_of(node)}: give the type of {name}, as in --var {name}:u32"
                )
            made = declare(name) if name in used else f"auto &{name} = laneproof::unused<laneproof_{name}>();"
            is_stated = conditions.type_of(name) or name in words(" ".join(conditions.assume))
            if is_unset := not is_stated and _is_unset(name, node, first, function, uses):
                made = f"laneproof_{name} {name};"
            elif not is_stated and _has_no_initialiser(name, node) and not _is_assigned(name, node, first, function):
                made += f"if constexpr (__is_trivially_constructible(laneproof_{name})) laneproof_unset(&{name});"
            code = guarded(f"{here}using laneproof_{name} = {stored(variable.type)};{made}") + code
            if name in used and not is_unset:
                inputs.append(variable)
            bound.add(name)
            hides.add(name)
            for_types |= words(variable.type)
    for name, kind in template_parameters(function.owner_template) + template_parameters(function.template):
        chosen = conditions.type_of(name)
        if name in used | for_types and (kind or chosen):
            code = (f"using laneproof_{name} = {kind};{declare(name)}" if kind else f"using {name} = {chosen};") + code
            bound.add(name)
    return code, inputs[::-1], bound, written


def _has_no_initialiser(name: str, declaration: Node) -> bool:
    is_static = trees.specifiers_of(declaration) & {"static", "extern", "thread_local"}
    if declaration.type != "declaration" or is_static or declaration.child_by_field_name("value"):
        return False
    bare = [each for each in declaration.children_by_field_name("declarator") if each.type != "init_declarator"]
    return any(text_of(trees.name_node(each)) == name for each in bare)


def _is_assigned(name: str, declaration: Node, node: Node, function: FunctionDef) -> bool:
    """Definite assignment: every way from the declaration to the statement sets the whole variable."""
    earlier: list[Node | None] = []
    while node.start_byte >= declaration.end_byte and node.parent:
        around = node.parent
        parts = around.named_children if around.type in _SEQUENCES else around.children_by_field_name("initializer")
        earlier += [part for part in parts if declaration.end_byte <= part.start_byte < node.start_byte]
        node = around
    return any(_assigns(name, part) for part in earlier) and "goto" not in words(text_of(function.body))


def _assigns(name: str, node: Node | None) -> bool:
    """Or does not go on to the next statement."""
    if node is None:
        return False
    field = node.child_by_field_name
    if node.type == "assignment_expression":
        return (text_of(field("left")), trees.operator_of(node)) == (name, "=") or _assigns(name, field("right"))
    if node.type == "if_statement":
        return _assigns(name, field("consequence")) and _assigns(name, field("alternative"))
    if node.type == "switch_statement":
        cases = trees.parts_of(trees.field_of(node, "body"))
        entered = [case for case in cases if case == cases[-1] or not text_of(case).endswith(":")]
        return any(case.children[0].type == "default" for case in cases) and all(_assigns(name, c) for c in entered)
    for part in trees.parts_of(node) if node.type in _SEQUENCES else ():
        if _assigns(name, part):
            return True
        if "break" in words(text_of(part)) or name in _names(part):
            return False
    return node.type in ("return_statement", "throw_statement", "continue_statement")


def _is_unset(name: str, declaration: Node, first: Node, function: FunctionDef, uses: dict[str, set[str]]) -> bool:
    """Whether a number or an array of them has no initialiser, and nothing can name it before the lines run."""
    if not _has_no_initialiser(name, declaration) or trees.field_of(declaration, "type").type not in _NUMBERS:
        return False
    end, around = first.start_byte, first.parent
    while around and around.start_byte >= declaration.end_byte:
        if around.type in (*trees.LOOPS, "lambda_expression"):
            end = around.end_byte
        around = around.parent
    earlier = with_macros(words(function.source.slice(declaration.end_byte, end)), uses)
    return name not in earlier and "goto" not in words(text_of(function.body))


def _shares_arm(declaration: Node, statement: Node) -> bool:
    """Whether the declaration is compiled whenever the statement is."""
    arm, node = declaration.parent, statement
    while node.parent and node.parent != arm:
        node = node.parent
    return arm is not None and node.parent == arm and node != arm.child_by_field_name("alternative")


def _names(node: Node) -> set[str]:
    if node.type in ("declaration", "type_definition"):
        return set(map(text_of, trees.declared_names(node)))
    return (
        words(text_of(node))
        if node.type in ("using_declaration", "enum_specifier")
        else {text_of(node.child_by_field_name("name"))}
    )


def _stands_as_written(node: Node, varying: set[str]) -> bool:
    if node.type != "declaration":
        return node.type in _LOCAL
    values = [declarator.child_by_field_name("value") for declarator in node.children_by_field_name("declarator")]
    if all(value and value.type == "lambda_expression" for value in values) or _is_alias(node):
        return True
    constant = all(trees.is_constant(node, declarator) for declarator in node.children_by_field_name("declarator"))
    parts = [part for value in values if value for part in trees.descendants(value)]
    known = not any(part.type == "call_expression" or text_of(part) in varying for part in parts)
    return "constexpr" in trees.specifiers_of(node) or (constant and all(values) and known)


def _is_alias(node: Node) -> bool:
    """`int &r = s.a;` must share its memory with `s`."""
    return node.type == "declaration" and bool(
        re.fullmatch(r"(?!const )[\w: ]+& ?\w+ ?= ?([\w.]|\[\d+\])+;", one_line(node))
    )


def _as_written(node: Node, conditions: Conditions) -> str:
    """A `const` that reads a member or a global holds some earlier value of it. Only clang knows if it does."""
    values = [declarator.child_by_field_name("value") for declarator in node.children_by_field_name("declarator")]
    plain = all(value and not value.type.endswith(("_list", "lambda_expression", "_literal")) for value in values)
    if node.type != "declaration" or _is_alias(node) or "constexpr" in trees.specifiers_of(node):
        return text_of(node)
    if not plain:
        lists = [value for value in values if value and value.type.endswith("_list")]
        parts = [part for each in lists for part in trees.descendants(each, stop_at=("qualified_identifier",))]
        read = {text_of(part) for part in parts if part.type in ("identifier", "qualified_identifier")}
        return text_of(node) + "".join(f"LANEPROOF_CONSTANT({name})" for name in sorted(read))
    return "".join(
        f"using laneproof_{v.name} = {stored(v.type)};"
        f"constexpr bool laneproof_knows_{v.name} = __builtin_constant_p(({value}));"
        f"const laneproof::Bare<laneproof_{v.name}> {v.name} = laneproof_knows_{v.name} ? "
        f'(laneproof::Bare<laneproof_{v.name}>)({value}) : laneproof::any<laneproof_{v.name}>("{v.name}");'
        for v, value in zip(_variables(node, conditions), map(text_of, values), strict=True)
    )


def _variables(node: Node, conditions: Conditions) -> list[VarDecl]:
    found = []
    if node.type == _CAPTURE:
        found.append(
            VarDecl(
                text_of(node.child_by_field_name("left")), f"decltype({text_of(node.child_by_field_name('right'))})"
            )
        )
    for declarator in node.children_by_field_name("declarator"):
        variable = trees.variable_of(node, declarator)
        value = text_of(declarator.child_by_field_name("value") or node.child_by_field_name("value"))
        if node.type == "for_range_loop":
            value = f"*laneproof::begin_of({text_of(node.child_by_field_name('right'))})"
        if "auto" in words(variable.type) and value:
            variable = VarDecl(variable.name, f"decltype({value}){' &' if '&' in variable.type else ''}")
        found.append(variable)
    if not all(variable.name for variable in found):  # a structured binding
        found = [VarDecl(text_of(name), "auto") for name in trees.declared_names(node)]
    return [VarDecl(variable.name, conditions.type_of(variable.name) or variable.type) for variable in found]
