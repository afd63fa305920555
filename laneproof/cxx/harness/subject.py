"""What is to be checked, as the statements of a harness: a whole function here, some lines in `fragment`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tree_sitter import Node

from laneproof.cxx.clang.driver import Options
from laneproof.cxx.extract.standins import CALL, PLACE
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.lexical import line_marker, quoted, split_arguments, without_literals, words
from laneproof.cxx.syntax.source import FunctionDef
from laneproof.cxx.syntax.trees import VarDecl, one_line, text_of
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Location, Narrowing, NarrowingKind

OURS = line_marker(PLACE + "harness", 1)
ASSUME, ENSURE, LAUNCH, SIZE = "--assume", "--ensure", "--launch", "--var (a size)"
"""The file names that those expressions are compiled under."""
LARGE_ENOUGH = "laneproof::large_enough"
_MAX_BRACKETS = 4000
_MAX_FIXED_LENGTH = 4096  # of a buffer whose elements are made one by one
_FLOATS = {"f16": "_Float16", "bf16": "__bf16", "f32": "float", "f64": "double"}
_WIDE_TYPE = re.compile(r"laneproof::Wide<(\w+), (\d+)>")
_MAX_WIDTH = 512
_WIDEST = {"u": "unsigned __int128", "i": "__int128"}


class BufferSize(NamedTuple):
    """What `--var 'p:u8[n + 1]'` says, besides that `p` is a pointer."""

    name: str
    element: str
    length: str

    @staticmethod
    def large_enough(name: str, pointer_type: str) -> "BufferSize":
        element = f"laneproof::ElementOf<{pointer_type}>"
        return BufferSize(name, element, f"{LARGE_ENOUGH}<{element}>")

    @property
    def is_given(self) -> bool:
        return not self.length.startswith(LARGE_ENOUGH)


@dataclass(frozen=True)
class Conditions:
    """What the user says about the code: `--assume`, `--ensure`, `--var` and `--launch`."""

    assume: tuple[str, ...] = ()
    ensure: tuple[str, ...] = ()
    variables: tuple[VarDecl, ...] = ()
    launch: str = ""
    """What stands between `<<<` and `>>>`."""
    sizes: tuple[BufferSize, ...] = ()

    @staticmethod
    def parse(
        assume: Sequence[str], ensure: Sequence[str], declared: Sequence[str], launch: str | None = None
    ) -> "Conditions":
        parsed = list(map(_parse_variable, declared))
        variables, sizes = tuple(each for each, _ in parsed), tuple(size for _, size in parsed if size)
        if repeated := [v.name for v in variables if any(v.name == w.name and v is not w for w in variables)]:
            raise InputError(f"--var gives {repeated[0]} twice")
        conditions = tuple(map(_require_condition, assume)), tuple(map(_require_condition, ensure))
        return Conditions(*conditions, variables, "" if launch is None else _require_launch(launch), sizes)

    @property
    def expressions(self) -> tuple[str, ...]:
        return self.assume + self.ensure + tuple(size.length for size in self.sizes)

    @property
    def stated(self) -> tuple[str, ...]:
        sizes = [f"{size.name} points to {size.length} elements of its own" for size in self.sizes if size.is_given]
        return (*self.assume, *sizes)

    @property
    def narrowings(self) -> tuple[Narrowing, ...]:
        names = ", ".join(f"`{size.name}`" for size in self.sizes if not size.is_given)
        text = f"the buffers of {names} are distinct and large enough (give their sizes with --var)"
        return (Narrowing(NarrowingKind.SIZE, text),) if names else ()

    @property
    def widths(self) -> dict[str, int]:
        """Those of the `APInt`s and `KnownBits`."""
        return {v.name: int(found[2]) for v in self.variables if (found := _WIDE_TYPE.fullmatch(v.type))}

    def for_parameters(self, parameters: Mapping[str, str]) -> "Conditions":
        """To give an `APInt` or a `KnownBits` an integer type is to give its width."""

        def adapted(variable: VarDecl) -> VarDecl:
            kind = min(words(parameters.get(variable.name, "")) & {"APInt", "KnownBits"}, default="")
            word = re.fullmatch(r"(?:u|unsigned )?(?:__)?int(\d+)(?:_t)?", variable.type)
            return VarDecl(variable.name, f"laneproof::Wide<{kind}, {word[1]}>") if kind and word else variable

        return replace(self, variables=tuple(map(adapted, self.variables)))

    def origin(self, options: Options) -> dict[str, Any]:
        variables = {variable.name: variable.type for variable in self.variables}
        stated: dict[str, Any] = {"assume": [*self.assume], "ensure": [*self.ensure], "variables": variables}
        if self.sizes:
            stated["sizes"] = [list(size) for size in self.sizes]
        return {**stated, **({"launch": self.launch} if self.launch else {}), **options.origin}

    def type_of(self, name: str) -> str | None:
        return next((variable.type for variable in self.variables if variable.name == name), None)


@dataclass(frozen=True)
class Subject:
    function: FunctionDef
    name: str
    location: Location
    inputs: list[VarDecl]
    code: str
    """Statements that declare the inputs, apply the conditions and run the code."""
    text: str
    """The user's own code."""
    conditions: Conditions
    bound: frozenset[str]
    """The names that `code` declares. Any other `--var` is a global or a member."""
    chosen_by: dict[str, Any]
    """The `--function` or `--lines` that finds it again."""
    shows_state: bool = False
    assumptions: tuple[str, ...] = ()
    narrowings: tuple[Narrowing, ...] = ()
    released: frozenset[str] = frozenset()
    """The pointers and references whose objects earlier lines may have freed."""
    global_labels: Mapping[str, str] = field(default_factory=dict)
    """The names under which some globals are inputs, such as `::count`, by their own."""
    owner_arguments: str = ""
    """For a member of a class template: `<4>`."""
    callee: str = ""
    """A whole function's name, in full."""
    aliases: str = ""
    """The declarations of its template's parameters."""

    def origin(self, options: Options) -> dict[str, Any]:
        """What a replay needs to cut it out again."""
        return self.function.source.origin | self.chosen_by | self.conditions.origin(options)


def require_expression(text: str) -> str:
    """Brackets that do not match would reach into the harness around the text."""
    plain = without_literals(text)
    brackets = re.sub(r"[^][(){}]", "", plain)
    if len(brackets) > _MAX_BRACKETS:
        raise InputError(f"an expression may have at most {_MAX_BRACKETS} brackets")
    while (fewer := re.sub(r"\(\)|\[\]|\{\}", "", brackets)) != brackets:
        brackets = fewer
    if brackets or not plain.strip() or re.search(r"#|/\*", plain):
        raise InputError(f"{text[:200]!r} is not a C++ expression")
    return text


def _require_condition(text: str) -> str:
    """One that assigns would change what is checked, and so would `=` in place of `==`."""
    tree = trees.parse_expression(require_expression(text))
    if tree and any(map(_assigns, trees.descendants(tree, stop_at=("lambda_expression",)))):
        raise InputError(f"the condition {text[:200]!r} changes a variable; to compare, write ==")
    return text


def _require_launch(text: str) -> str:
    text = text.strip().removeprefix("<<<").removesuffix(">>>")
    tree = trees.parse_expression(f"launch({require_expression(text)})")
    if tree and not 2 <= len(trees.parts_of(tree.child_by_field_name("arguments"))) <= 4:
        raise InputError(
            f"--launch takes 'GRID, BLOCK' or 'GRID, BLOCK, SHARED', as between <<< and >>>, not {text[:200]!r}"
        )
    return _require_condition(text)


def _assigns(node: Node) -> bool:
    """The parser may read `a < b || c >= d` as an assignment to `a<b || c>`."""
    if node.type != "assignment_expression":
        return node.type == "update_expression"
    left, operator = node.child_by_field_name("left"), node.child_by_field_name("operator")
    return not (left and operator and text_of(left).endswith(">") and left.end_byte == operator.start_byte)


def _parse_variable(text: str) -> tuple[VarDecl, BufferSize | None]:
    """`n:u32`, `bytes:u8[16]`, `bytes:u8[n / 2]`, or a name and any C++ type."""
    found = re.fullmatch(r"\s*([A-Za-z_]\w*)\s*:\s*([^\[\n;]*[^\[\s;])\s*(?:\[([^\n;]+?)\]((?:\[\d+\])*))?\s*", text)
    if not found:
        raise InputError(f"--var takes NAME:TYPE, such as n:u32, not {text!r}")
    name, kind, length, rows = found.groups("")
    kind = _FLOATS.get(kind, kind)
    if wide := re.fullmatch(r"(?:llvm::)?(APInt|KnownBits)\s*\((.*)\)", kind):
        if not (wide[2].strip().isdecimal() and 1 <= int(wide[2]) <= _MAX_WIDTH):
            raise InputError(f"--var {text}: give one width from 1 to {_MAX_WIDTH}, as in '{name}:{wide[1]}(32)'")
        kind = f"laneproof::Wide<{wide[1]}, {int(wide[2])}>"
    if word := re.fullmatch(r"([ui])(\d+)", kind):
        if word[2] not in ("8", "16", "32", "64", "128"):
            raise InputError(f"--var {text}: the width must be 8, 16, 32, 64 or 128")
        kind = _WIDEST[word[1]] if word[2] == "128" else f"{word[1].removesuffix('i')}int{word[2]}_t"
    if not length or (length.isdecimal() and int(length) <= _MAX_FIXED_LENGTH):
        return VarDecl(name, f"{kind}[{length}]{rows}" if length else kind), None
    pointer = f"laneproof::PointerTo<{kind}{rows}>" if rows else f"{kind} *"
    return VarDecl(name, pointer), BufferSize(name, kind + rows, _require_condition(length))


def whole_function(
    function: FunctionDef,
    conditions: Conditions,
    spelling: str = "",
    labels: Sequence[str] | None = None,
    shows: str = "",
) -> Subject:
    """`spelling` may hold template arguments. `labels` renames the parameters. `shows` may be "result" or "all"."""
    require_whole(function)
    if function.node.child_by_field_name("type") is None or "..." in one_line(function.declarator):
        raise Unsupported("a constructor, conversion or variadic function needs a check_ function", function.location)
    declared = function.parameters
    names = labels or [parameter.name for parameter in declared]
    conditions = conditions.for_parameters({name: p.type for name, p in zip(names, declared, strict=True)})
    inputs = [VarDecl(name, _given_type(p, conditions.type_of(name))) for name, p in zip(names, declared, strict=True)]
    scope, colons, _ = function.qualified_name.rpartition("::")
    of_owner, _, of_function = spelling.rpartition(f"::{function.name}")
    texts = conditions.launch, *conditions.expressions, *[v.type for v in (*declared, *conditions.variables)]
    used = words(" ".join(texts))
    aliases, arguments = _template_arguments(function.template, f"f{of_function}", f"{function.name}@", used)
    more, owner_arguments = _template_arguments(function.owner_template, of_owner, f"{scope}@::{function.name}", used)
    in_full = f"{scope}{owner_arguments}{colons}{function.name}{arguments}"
    at_function = line_marker(function.source.path, function.location.line)
    code = at_function + more + aliases + "".join(f"using laneproof_{v.name} = {stored(v.type)};" for v in inputs)
    code += "".join(declare(variable.name) for variable in inputs)
    retyped = [(given, p) for given, p in zip(inputs, declared, strict=True) if given.type != p.type]
    code += "".join(_require_convertible(given, parameter) for given, parameter in retyped) + at_function
    # Qualified, so that neither an override nor a parameter's name can get in the way.
    callee = f"{line_marker(CALL, 1)}LANEPROOF_THIS ::{in_full}"
    launch = f"<<<{line_marker(LAUNCH, 1)}{conditions.launch}\n>>>" if conditions.launch else ""
    is_helper = bool(launch) and not function.is_kernel and "__device__" in function.specifiers
    call = f"{callee}{'' if is_helper else launch}({', '.join(map(_passed, inputs, declared))}){OURS}"
    if is_helper:  # each thread has its own copy of the inputs, but for the buffers
        arrays = "".join(f", &{each.name}" for each in inputs if each.type.endswith("]"))
        call = f"laneproof::in_threads{launch}([={arrays}] __device__() mutable {{ {call}; }})"
    result = "returned" if "result" in names else "result"
    before, after = ensured(conditions.ensure, [result, *[v.name for v in inputs if v.is_indirect]])
    code += assumed(conditions) + before + OURS
    code += f"auto &&{result} = laneproof::call([&]() -> decltype(auto) {{ return {call}; }});"
    if not shows:
        code += f"laneproof_outlives((const volatile void *)__builtin_addressof({result}));"
    elif shows == "result":
        code += f'laneproof::show("result", {result});'
    elif shows == "all":
        code += f'laneproof_returned();laneproof::show("{result}", {result});'
        code += "".join(f'laneproof::show_written<laneproof_{name}>("{name}", {name});' for name in names)
        code += "".join(f'laneproof_buffer_{size.name}.show("{size.name}");' for size in conditions.sizes)
    name = function.name + arguments
    is_overloaded = len(function.source.named(function.qualified_name)) > 1
    chosen_by = {"function": f"{in_full}@{function.location.line}" if is_overloaded else in_full}
    bound, location, text = frozenset(names), function.location, text_of(function.body)
    subject = Subject(function, name, location, inputs, code + after, text, conditions, bound, chosen_by)
    subject = replace(subject, shows_state=shows == "all", owner_arguments=owner_arguments)
    return replace(subject, callee=f"::{in_full}", aliases=more + aliases)


def _require_convertible(given: VarDecl, parameter: VarDecl) -> str:
    """So that clang's error speaks of `--var`, and not of the harness."""
    wanted = stored(parameter.type)
    if wanted.endswith(("]", "*")) or "(" in wanted:
        return ""
    return f"{line_marker('--var', 1)}(void)sizeof((void)static_cast<{wanted}>({given.name}), 0);"


def starting_harness(function: FunctionDef, has_this: bool) -> list[str]:
    """For a function with an input that only the user can build."""
    scope, _, name = function.qualified_name.rpartition("::")
    is_number = re.compile(
        r"(const )?((std::)?(u?int\d+_t|size_t)|(unsigned|signed|int|short|long|char|bool| )+)"
    ).fullmatch
    numbers = [f"{each.type} {each.name}" for each in function.parameters if is_number(each.type)]
    lines = [f"to build it yourself, add this at the end of the file and give --function check_{name}:"]
    lines += [f"  void check_{name}({', '.join(numbers)}) {{"]
    arguments = []
    for each in function.parameters:
        is_pointer = each.type.endswith("*")
        arguments.append(f"&{each.name}" if is_pointer else each.name)
        if not is_number(each.type):
            kind = stored(each.type[:-1] if is_pointer else each.type.rstrip("&")).removeprefix("const ")
            lines.append(f"    {kind} {each.name}{{}}; // make it from further parameters")
    is_method = has_this or function.is_const or any(node.type in trees.CLASSES for node in function.enclosing)
    receiver = f"{scope}{{}}." if is_method else f"{scope}::" if scope else ""
    return [*lines, f"    {receiver}{name}({', '.join(arguments)});", "  }"]


def _given_type(parameter: VarDecl, given: str | None) -> str:
    """A reference stays one, so that it may overlap the others and what is written to it is compared."""
    if (wide := _WIDE_TYPE.fullmatch(given or "")) and wide[1] in words(parameter.type):
        return parameter.type
    if given and parameter.type.endswith("&") and not given.endswith(("&", "]")):
        return f"{given} &"
    return given or parameter.type


def _passed(given: VarDecl, parameter: VarDecl) -> str:
    """In the parameter's own type, so that `--var` cannot choose another overload."""
    exact = parameter.type.endswith("&") or (given.type != parameter.type and not parameter.is_indirect)
    return f"static_cast<{parameter.type}>({given.name})" if exact else given.name


def require_whole(function: FunctionDef) -> None:
    if function.truncated:
        raise InputError(f"{function.location}: the file ends inside {function.name}; give the whole function")


def stored(kind: str) -> str:
    """The type of an object that a parameter of this type can refer to."""
    return " ".join(re.sub(r"//.*", "", kind).split()).replace("SmallVectorImpl<", "SmallVector<").replace("[]", "*")


def declare(name: str) -> str:
    return f'auto &{name} = laneproof::any<laneproof_{name}>("{name}");'


def assumed(conditions: Conditions) -> str:
    """The buffers come first, since an assumption may read them."""
    code = ""
    for number, (name, element, length) in enumerate(conditions.sizes, 1):
        code += f"{line_marker(SIZE, number)}laneproof::Buffer<{element}> laneproof_buffer_{name};"
        code += f"const auto laneproof_length_{name} = ({length}\n);{OURS}"
        code += f'if (!laneproof_buffer_{name}.give("{name}", {name}, laneproof_length_{name})) return;'
    tests = [f"if (!({line_marker(ASSUME, n)}{text}\n)) return;" for n, text in enumerate(conditions.assume, 1)]
    return code + "".join(tests) + OURS + "laneproof_begin();"


def ensured(expressions: Sequence[str], variables: Iterable[str]) -> tuple[str, str]:
    """What goes before the code, to keep each `old(...)`, and what goes after it. It shows the variables it names."""
    named = sorted(words(" ".join(expressions)).intersection(variables))
    before, after = "", line_marker(ENSURE, 1) + "".join(f'laneproof::show_if_number("{n}", {n});' for n in named)
    for number, expression in enumerate(expressions, 1):
        here, test = line_marker(ENSURE, number), expression
        while found := re.search(r"(?<![\w.>])old\s*\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)", test):
            name = f"laneproof_old{before.count(';')}"
            before += f"{here}const auto {name} = laneproof::kept({found[1]});"
            test = test[: found.start()] + name + test[found.end() :]
        message = quoted(f"{ENSURE} fails: {expression}")
        after += f"if (!({here}{test}\n)){here}laneproof_postcondition_fails({message});"
    return before, f"{after}{OURS}laneproof_end();"


def template_parameters(template: Node | None) -> list[tuple[str, str]]:
    """Each one's name, with its type if it is a value."""
    listed = template and template.child_by_field_name("parameters")
    if not listed:
        return []
    found = []
    for node in listed.named_children:
        if node.type.endswith("type_parameter_declaration"):
            found.append((text_of(node.named_children[0]) if node.named_children else "", ""))
        elif node.type != "comment":
            variable = trees.variable_of(node, node.child_by_field_name("declarator"))
            found.append((variable.name, variable.type))
    return found


def _template_arguments(template: Node | None, spelling: str, example: str, used: set[str]) -> tuple[str, str]:
    """Declarations of a template's parameters, and `<4>` out of `f<4>`. `example` has a place for the latter.

    A value is declared only if it is `used`: it may be a device function, which the host cannot name on its own.
    """
    parameters = template_parameters(template)
    given = re.search(r"\w\s*<(.*)>", spelling)
    if parameters and not given:
        chosen = ", ".join("8" if kind else "unsigned" for _, kind in parameters)
        raise InputError(f"this is a template: choose its arguments, as in '{example.replace('@', f'<{chosen}>')}'")
    if not given:
        return "", ""
    values, used = split_arguments(given[1]), used.union(words(given[1]), *[words(kind) for _, kind in parameters])
    aliases = [
        f"constexpr {kind} {name} = {value};" if kind else f"using {name} = {value};"
        for (name, kind), value in zip(parameters, values, strict=False)
        if name in used or not kind
    ]
    return "".join(aliases), f"<{given[1]}>"
