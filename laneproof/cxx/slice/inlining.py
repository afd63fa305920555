"""Inlines a short callee whose body is in view."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import CType, Expr
from laneproof.cxx.slice.frame import THIS, Scopes, SliceFrame, Walker, may_be_lvalue
from laneproof.cxx.slice.index import signature
from laneproof.cxx.slice.slices import LocalVariable
from laneproof.cxx.slice.state import CALLS, GETTERS, Presumed, returned
from laneproof.cxx.syntax.declarations import IndexEntry
from laneproof.cxx.syntax.lexical import is_writable, squeezed
from laneproof.cxx.syntax.trees import field_of, one_line, parse_expression, parse_statement, text_of

_LONGEST_FOLLOWED = (2500, 800, 400)  # characters of a body, by the depth of the call


@dataclass
class Callee:
    name: str
    receiver: Expr = THIS
    receiver_text: str = ""
    declared: list[IndexEntry] = field(default_factory=list)
    certain: bool = True
    """False if the declarations only share its name."""
    closure: Node | None = None
    scopes: Scopes = field(default_factory=list)
    """The locals that a closure can see."""

    @property
    def parameters(self) -> list[list[str]]:
        """If every candidate has the same."""
        agreed = self.certain and len({signature(d) for d in self.declared}) == 1
        return self.declared[0].parameters or [] if agreed else []

    @property
    def shares_locals(self) -> bool:
        """False for a closure that has copies of them."""
        captures = squeezed(text_of(field_of(self.closure, "captures"))) if self.closure else "[]"
        return captures in ("[&]", "[]", "[this]", "[&, this]")

    def writes(self, position: int) -> list[bool] | None:
        """For each candidate, whether it takes this argument by a writable reference. None if that is not known."""
        kinds = [d.parameters[position][0] for d in self.declared if d.parameters and position < len(d.parameters)]
        if not (kinds and self.certain) or not all(map(_is_plain, kinds)):
            return None
        return [*map(is_writable, kinds)]


@dataclass
class Inliner:
    walker: Walker
    frame: SliceFrame

    def forget_passed(self, callee: Callee, parts: Sequence[Node]) -> list[LocalVariable]:
        """A callee may fill a local that it is handed. These are the ones."""
        frame = self.frame
        passed = []
        for position, part in enumerate(parts):
            writes = callee.writes(position)
            if writes is None or any(writes):
                for variable in frame.designated(part):
                    if variable.type.bits or variable.type.pointer:
                        surely = frame.is_placeholder(variable) if writes is None else all(writes)
                        frame.forget(variable, callee.name, part, surely=surely and variable is frame.local(part))
                        passed.append(variable)
        return passed

    def allow_for_references(self, callee: Callee, parts: Sequence[Node]) -> None:
        """A parameter whose type is not in view may be a reference, through which the callee assigns."""
        for function in callee.declared:
            for (spelling, _, _), part in zip(function.parameters or [], parts, strict=False):
                if may_be_lvalue(part) and (narrowing := self.frame.unless_reference(spelling)):
                    for variable in self.frame.designated(part):
                        if not variable.fixed:
                            self.frame.presume_local(narrowing, variable, callee.name)
                    if not self.frame.local(part):
                        self.frame.presume_memory(narrowing, callee.name)

    def follow(
        self, callee: Callee, arguments: list[Expr], parts: list[Node], kind: CType, node: Node
    ) -> tuple[Expr | None, bool]:
        """The value that the callee's body gives, if it is of use; and whether that body changes anything."""
        frame = self.frame
        changed = frame.recording and frame.setting.asked(callee.name, frame.lines(node))
        asked = changed and any(argument.type.bits for argument in arguments)
        one = callee.certain and len({(signature(d), d.scope) for d in callee.declared}) == 1
        if not (one and (kind.bits or asked) and frame.depth < len(_LONGEST_FOLLOWED)):
            return None, False
        bodies = {d.value for d in callee.declared if d.value}
        function = frame.index.definition(callee.declared[0])
        text = function.value
        body = parse_statement(text) if 0 < len(text) <= _LONGEST_FOLLOWED[frame.depth] else None
        # An override need not say that it is virtual.
        is_virtual = frame.index.is_class(function.owner) and any(
            "virtual" in d.traits for d in frame.index.named(callee.name)
        )
        if not body or len(bodies) > 1 or is_virtual or not frame.may_expand(function.name):
            return None, False
        child = self.walker.child(function.scope, frame.this if callee.closure else callee.receiver, node)
        child.frame.result, child.frame.recording = kind if not kind.guessed else None, asked
        self._bind(child, callee, function, arguments, parts, node)
        local, named = {v for v in child.frame.scopes[-1].values() if v.copy}, len(frame.found.names)
        frame.expanding.append(function.name)
        child.execute(body)
        frame.expanding.pop()
        outer = {v for scope in child.frame.scopes for v in scope.values()} - local
        writes = any(
            surely and (cell in outer or not isinstance(cell, LocalVariable)) for cell, surely in child.frame.writes
        )
        whole = (
            callee.shares_locals
            and child.frame.understood
            and not child.frame.looped
            and "partial" not in function.traits
        )
        whole &= not child.frame.hidden_exits
        if writes or not (whole and kind.bits and child.frame.returns):
            return None, writes
        result = self._returned(child, callee, arguments, list(frame.found.names)[named:], node)
        cells = {cell.variable if isinstance(cell, Presumed) else cell for cell, _ in child.frame.writes}
        unseen = any(cell in outer or not isinstance(cell, LocalVariable) for cell in cells - {GETTERS})
        if result and GETTERS in cells:
            frame.presume_pure(callee.name)
        if result and unseen:
            self.forget_passed(callee, parts)
            frame.doubt_memory(CALLS, node)
        spelling = one_line(field_of(node, "function"))  # template arguments are not bound
        if result and kind.guessed and "auto" not in function.type.split():
            result = x.maybe(result, x.unknown(("returned", spelling), kind, result))
        if result and (unseen or child.frame.stops or "<" in spelling):
            frame.stops |= child.frame.stops
            return x.doubted(result, spelling, *arguments), False
        return result, False

    def _bind(
        self, child: Walker, callee: Callee, function: IndexEntry, arguments: list[Expr], parts: list[Node], node: Node
    ) -> None:
        child.frame.inside = f"{function.name} ({function.path or self.frame.index.path}:{function.line})"
        child.frame.spelled = {"this": callee.receiver_text} if callee.receiver_text else {}
        if callee.closure:
            child.frame.scopes, child.frame.types = (
                [*callee.scopes, {}] if callee.shares_locals else [{}],
                self.frame.types,
            )
        for position, (spelling, name, default) in enumerate(function.parameters or []):
            given = position < len(arguments)
            value = arguments[position] if given else _default(child, default)
            wanted = child.frame.type_named(spelling)
            value = child.convert(value, wanted, node) if wanted.is_integer else value
            if wanted.guessed and wanted.origin and wanted.origin != value.type.origin:
                value = x.maybe(value, x.unknown(("passed as", wanted.origin), x.guessed(value.type.plain), value))
            child.frame.declare(
                LocalVariable(name, value.type if wanted.guessed else wanted, copy="&" not in spelling), value
            )
            child.frame.spelled[name] = _bracketed(self.frame.text(parts[position])) if given else default

    def _returned(
        self, child: Walker, callee: Callee, arguments: list[Expr], new: list[object], node: Node
    ) -> Expr | None:
        value = returned(child.frame.returns, len(self.frame.state.guard))
        likely = self.frame.setting.likely(value)
        own = likely.inputs.difference(*[self.frame.setting.likely(argument).inputs for argument in arguments])
        if not value.type.bits or (child.frame.result is None and any(item.type.guessed for item in own)):
            return None
        if own == {x.uncast(likely)}:  # a getter: the member goes by the name of the call
            for key in {x.uncast(likely).key, x.uncast(value).key}.intersection(new):
                self.frame.found.names[key] = self.frame.text(node), self.frame.line(node)
            return value
        return value if not own or callee.closure or callee.name in self.frame.setting.moved else None


def _default(callee: Walker, text: str) -> Expr:
    node = parse_expression(text)
    return callee.value(node) if node else callee.frame.fresh("argument")


def _is_plain(parameter: str) -> bool:
    """Not a forwarding reference, a pack, or a reference whose `const` or brackets may belong to something else."""
    if "..." in parameter or parameter.endswith("&&"):
        return False
    return "&" not in parameter or is_writable(parameter) or not set("*(") & set(parameter)


def _bracketed(text: str) -> str:
    return f"({text})" if " " in text else text
