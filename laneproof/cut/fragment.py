"""Some statements of a function as a subject: the variables that are declared before them become its inputs."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from laneproof.cut import syntax
from laneproof.cut.lexical import line_marker, words
from laneproof.cut.source import Function, Source
from laneproof.cut.subject import (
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
from laneproof.cut.syntax import Variable, last_line_of, line_of, one_line, text_of
from laneproof.errors import InputError

_LOCAL = ("declaration", "type_definition", "alias_declaration", "using_declaration", "enum_specifier", *syntax.CLASSES)
_PARAMETERS = ("parameter_declaration", "optional_parameter_declaration")


def some_lines(source: Source, lines: range, conditions: Conditions) -> Subject:
    """Of the first function on these lines."""
    place = f"{source.path}:{lines[0]}"
    function = source.touched_by(lines)[0]
    if lines[0] <= line_of(function.node) and function.lines[-1] <= lines[-1]:
        return whole_function(function, conditions)
    statements = _statements(function.body, lines, place)
    if statements[-1].end_byte >= function.body.end_byte:
        require_whole(function)
    text = source.slice(statements[0].start_byte, statements[-1].end_byte)
    used = words(" ".join([text, *conditions.expressions]))
    setup, inputs, bound, written = _setup(function, statements[0], used, conditions)
    declared = {name for node in statements if node.type == "declaration" for name in _names(node)}
    on_return = "result" in words(" ".join(conditions.ensure)) - declared - bound
    before, after = ensured(conditions.ensure, ["result"] if on_return else declared | {v.name for v in inputs})
    text = _with_plain_returns(function, statements, after * on_return)
    after = "" if on_return else after
    # The loop is what `break` and `continue` leave.
    run = f"do {{{line_marker(source.path, line_of(statements[0]))}{text}\n{after}}} while (false);"
    code = setup + assumed(conditions.assume) + before + run
    name = f"{function.name}:{lines[0]}-{lines[-1]}"
    first = replace(function.location, line=line_of(statements[0]))
    chosen_by, seen = {"lines": [lines[0], lines[-1]]}, "\n".join([text, *written])
    notes = [f"{name} captured the values that its variables have now" for name in _copying_lambdas(written)]
    if conditions.ensure and (exits := _exits(statements, on_return)):
        notes.append(f"--ensure is skipped by {exits}")
    subject = Subject(function, name, first, inputs, code, seen, conditions, frozenset(bound), chosen_by)
    return replace(subject, assumptions=tuple(notes))


def _copying_lambdas(declarations: list[str]) -> list[str]:
    lambdas = (re.match(r"[\w ]+?(\w+)\s*=\s*\[([^]]*)\]", text) for text in declarations)
    return [found[1] for found in lambdas if found and re.search(r"(^|,)\s*(?!this\b)[^&\s]", found[2])]


def _exits(statements: list[Node], on_return: bool) -> str:
    """The ways out of these statements on which `--ensure` is not checked."""
    if on_return:
        return "a run that does not return from these lines"
    loops = ("lambda_expression", *syntax.LOOPS)
    inner = {"return": loops[:1], "continue": loops, "break": (*loops, "switch_statement")}
    return " and ".join(
        f"`{word}`"
        for word, closed in inner.items()
        if any(
            node.type == f"{word}_statement"
            for statement in statements
            if statement.type not in closed
            for node in syntax.descendants(statement, closed)
        )
    )


def _statements(block: Node, lines: range, place: str) -> list[Node]:
    """The run of whole statements on these lines, at the outermost level at which there is one."""
    touched = [
        node
        for node in block.named_children
        if node.type != "comment" and line_of(node) <= lines[-1] and lines[0] <= last_line_of(node)
    ]
    partial = [node for node in touched if line_of(node) < lines[0] or lines[-1] < last_line_of(node)]
    whole = [node for node in touched if node not in partial and node.type.endswith(("statement", "loop", *_LOCAL))]
    if whole and not any(node.type.endswith(("statement", "loop", *_LOCAL)) for node in partial):
        return [inner for node in whole for inner in _without_label(node)]
    inner = list(syntax.descendants(partial[0]))[1:] if len(partial) == 1 and not whole else []
    if any(node.type.endswith(("statement", "declaration")) and line_of(node) in lines for node in inner):
        return _statements(partial[0], lines, place)
    if not partial:
        raise InputError(f"{place}: there is no statement on these lines")
    first, last = min(map(line_of, touched)), max(map(last_line_of, touched))
    raise InputError(f"{place}: these lines cut through a statement; try --lines {first}:{last}")


def _without_label(node: Node) -> list[Node]:
    label = node.child_by_field_name("value")
    return [child for child in node.named_children if child != label] if node.type == "case_statement" else [node]


def _with_plain_returns(function: Function, statements: list[Node], on_return: str) -> str:
    """The harness returns nothing. `on_return` sees each value as `result`, in the function's own type."""
    edits, source = [], function.source
    kind = function.return_type if on_return and "auto" not in words(function.return_type) else ""
    for statement in statements:
        for node in syntax.descendants(statement, stop_at=("lambda_expression", "field_declaration_list")):
            values = syntax.parts_of(node)
            if node.type == "return_statement" and values:
                value, here = text_of(values[0]), line_marker(source.path, line_of(values[0]))
                if values[0].type == "initializer_list" and not kind:
                    value = value[1:-1].strip(", \n") or "0"
                keep = f"auto &&result = laneproof::call([&]() -> {kind or 'auto'} {{ return {here}{value}; }});"
                if not on_return:
                    keep = keep.removeprefix("auto &&result = ")
                resume = line_marker(source.path, last_line_of(node))
                edits.append((*node.byte_range, f"{{ {keep}{on_return} return; }}{resume}"))
    return source.spliced(statements[0].start_byte, statements[-1].end_byte, edits)


def _in_scope(statement: Node, function: Function) -> Iterator[Node]:
    """The declarations that a statement can see, nearest first."""
    node = statement
    while node != function.node and node.parent:
        earlier = [child for child in node.parent.named_children if child.end_byte <= node.start_byte]
        if node.parent.type == "for_range_loop":
            yield node.parent
        for sibling in reversed(earlier):
            if sibling.type in _LOCAL and node.parent != function.node:
                yield sibling
            elif sibling.type == "condition_clause" or sibling.type.endswith("declarator"):
                yield from [
                    n for n in syntax.descendants(sibling, _PARAMETERS) if n.type in ("declaration", *_PARAMETERS)
                ][::-1]
        node = node.parent


def _setup(
    function: Function, first: Node, used: set[str], conditions: Conditions
) -> tuple[str, list[Variable], set[str], list[str]]:
    """Declarations for all that the statements use: constants, types and lambdas as written, and the rest as inputs."""
    code, inputs, written = "", [], []
    bound: set[str] = set()
    for_types: set[str] = set()
    visible = list(_in_scope(first, function))
    varying: set[str] = set()
    for node in reversed(visible):
        if _is_alias(node) or not _stands_as_written(node, varying):
            varying |= set(map(text_of, syntax.declared_names(node)))
    for node in visible:
        here = line_marker(function.source.path, line_of(node))
        if _stands_as_written(node, varying) and not any(map(conditions.type_of, _names(node))):
            if (_names(node) - bound) & (used | for_types) or text_of(node).startswith("using namespace"):
                code = f"{here}{_as_written(node, conditions)};{code}"
                written.append(text_of(node))
                bound |= _names(node)
                used |= words(text_of(node))
            continue
        for variable in _variables(node, conditions)[::-1]:
            name = variable.name
            if name in bound or name not in used | for_types:
                continue
            if "auto" in words(variable.type):
                raise InputError(
                    f"{function.source.path}:{line_of(node)}: give the type of {name}, as in --var {name}:u32"
                )
            made = declare(name) if name in used else f"auto &{name} = laneproof::unused<laneproof_{name}>();"
            code = f"{here}using laneproof_{name} = {stored(variable.type)};{made}{code}"
            inputs += [variable] * (name in used)
            bound.add(name)
            for_types |= words(variable.type)
    for name, kind in template_parameters(function.owner_template) + template_parameters(function.template):
        chosen = conditions.type_of(name)
        if name in used | for_types and (kind or chosen):
            code = (f"using laneproof_{name} = {kind};{declare(name)}" if kind else f"using {name} = {chosen};") + code
            bound.add(name)
    return code, inputs[::-1], bound, written


def _names(node: Node) -> set[str]:
    if node.type in ("declaration", "type_definition"):
        return set(map(text_of, syntax.declared_names(node)))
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
    constant = all(syntax.is_constant(node, declarator) for declarator in node.children_by_field_name("declarator"))
    parts = [part for value in values if value for part in syntax.descendants(value)]
    known = not any(part.type == "call_expression" or text_of(part) in varying for part in parts)
    return "constexpr" in syntax.specifiers_of(node) or (constant and all(values) and known)


def _is_alias(node: Node) -> bool:
    """`int &r = s.a;` must share its memory with `s`."""
    return node.type == "declaration" and bool(
        re.fullmatch(r"(?!const )[\w: ]+& ?\w+ ?= ?([\w.]|\[\d+\])+;", one_line(node))
    )


def _as_written(node: Node, conditions: Conditions) -> str:
    """A `const` that reads a member or a global holds some earlier value of it. Only clang knows if it does."""
    values = [declarator.child_by_field_name("value") for declarator in node.children_by_field_name("declarator")]
    plain = all(value and not value.type.endswith(("_list", "lambda_expression", "_literal")) for value in values)
    if node.type != "declaration" or _is_alias(node) or "constexpr" in syntax.specifiers_of(node):
        return text_of(node)
    if not plain:
        lists = [value for value in values if value and value.type.endswith("_list")]
        parts = [part for each in lists for part in syntax.descendants(each, stop_at=("qualified_identifier",))]
        read = {text_of(part) for part in parts if part.type in ("identifier", "qualified_identifier")}
        return text_of(node) + "".join(f"LANEPROOF_CONSTANT({name})" for name in sorted(read))
    return "".join(
        f"using laneproof_{v.name} = {stored(v.type)};"
        f"constexpr bool laneproof_knows_{v.name} = __builtin_constant_p(({value}));"
        f"const laneproof::Bare<laneproof_{v.name}> {v.name} = laneproof_knows_{v.name} ? "
        f'(laneproof::Bare<laneproof_{v.name}>)({value}) : laneproof::any<laneproof_{v.name}>("{v.name}");'
        for v, value in zip(_variables(node, conditions), map(text_of, values), strict=True)
    )


def _variables(node: Node, conditions: Conditions) -> list[Variable]:
    found = []
    for declarator in node.children_by_field_name("declarator"):
        variable = syntax.variable_of(node, declarator)
        value = text_of(declarator.child_by_field_name("value") or node.child_by_field_name("value"))
        if node.type == "for_range_loop":
            value = f"*laneproof::begin_of({text_of(node.child_by_field_name('right'))})"
        if "auto" in words(variable.type) and value:
            variable = Variable(variable.name, f"decltype({value})")
        found.append(variable)
    if not all(variable.name for variable in found):  # a structured binding
        found = [Variable(text_of(name), "auto") for name in syntax.declared_names(node)]
    return [Variable(variable.name, conditions.type_of(variable.name) or variable.type) for variable in found]
