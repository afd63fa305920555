"""What the slicer knows at one point of a walk: scopes, locals, memory, and what it must doubt. It walks nothing."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Protocol

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice import library
from laneproof.cxx.slice.expressions import CType, Expr
from laneproof.cxx.slice.index import Index
from laneproof.cxx.slice.readings import Likely
from laneproof.cxx.slice.slices import CountedLoop, LocalVariable, SafetyCheck, Slice, UseSite
from laneproof.cxx.slice.state import (
    AT_ENTRY,
    GETTERS,
    MEMORY,
    PURE,
    Exits,
    PathState,
    Presumed,
    Writes,
    changed_cells,
    selector,
)
from laneproof.cxx.slice.typenames import Types
from laneproof.cxx.syntax.trees import (
    field_of,
    last_line_of,
    line_of,
    one_line,
    parts_of,
    target_of,
    text_of,
    unwrapped,
)
from laneproof.support.results import Narrowing, NarrowingKind

THIS = x.unknown("this")
"""Stands for the globals too."""
Scopes = list[dict[str, LocalVariable]]
MAX_EXPANSION_DEPTH = 24
_NOT_KEPT = Narrowing(NarrowingKind.ALIASING, "no callee keeps a reference to a local that it is handed")
_LEFT_TO_RIGHT = Narrowing(NarrowingKind.ORDER, "operands and arguments are evaluated from left to right")

_OWN_TO_A_BODY = ("state", "returns", "result", "exits", "open_sites", "loops", "looped", "writes")


@dataclass
class Setting:
    """What the walks of one function and its callees share."""

    index: Index
    types: Types
    assumptions: tuple[str, ...] = ()
    hints: dict[str, CType] = field(default_factory=dict)
    """Better guesses than `u32`, by name."""
    loop_identities: dict[int, Hashable] = field(default_factory=dict)
    moved: Container[str] = ()
    """The functions that the patch adds or removes. Calls to them are followed whatever they read."""
    asked: Callable[[str, range], bool] = lambda name, lines: False
    """Whether the obligations inside a callee are wanted, at a call on these lines."""
    found: Slice = field(default_factory=Slice)
    occurrences: Counter[Hashable] = field(default_factory=Counter)
    stored: dict[Expr, Expr] = field(default_factory=dict)
    """The value that was stored in a place."""
    lambdas: dict[Expr, tuple[Node, Scopes]] = field(default_factory=dict)
    """Each closure's text, and the locals that it can see."""
    likely: Likely = field(default_factory=Likely)
    reads: list[Hashable] = field(default_factory=list)
    """Each local that has been read so far, and `MEMORY` for each read of anything else."""
    rehearsing: bool = False


class SliceFrame:
    """One activation: of the function that is sliced, or of a callee or an initialiser that is walked in place."""

    def __init__(self, setting: Setting, scope: str, this: Expr = THIS, caller: SliceFrame | None = None) -> None:
        self.setting, self.index, self.found = setting, setting.index, setting.found
        self.scope, self.this, self.caller = scope, this, caller
        self.depth: int = caller.depth + 1 if caller else 0
        self.state: PathState = caller.state.copy() if caller else PathState()
        self.outer_facts: int = caller.checked_facts if caller else 0
        self.scopes: Scopes = [{}]
        self.types = setting.types
        """With the aliases of the open blocks."""
        self.open_sites: list[UseSite] = caller.open_sites if caller else []
        self.exits: tuple[Exits, ...] = ()
        """Of the loops and switches around this point."""
        self.loops: list[CountedLoop] = []
        self.returns: list[tuple[PathState, Expr]] = []
        self.result: CType | None = None
        self.writes: list[tuple[Hashable, bool]] = []
        """Each cell written so far, and whether surely."""
        self.escaped: dict[LocalVariable, bool] = {}
        """Locals that others can reach, and whether they are known to be written from elsewhere."""
        self.lent: dict[LocalVariable, None] = {}
        """Locals that a callee may have taken by reference."""
        self.aliased: dict[LocalVariable, Narrowing] = {}
        """Locals that are references, or are bound to one, if a type that is not in view is a reference."""
        self.recording: bool = caller.recording if caller else True
        self.understood = True
        self.looped = False
        self.stops = False
        """It may throw, abort or be undefined in a way that its result does not show."""
        self.hidden_exits = 0
        """How many macros that may return have not been expanded."""
        self.anchor: Node | None = None
        """The use of the macro or callee whose text is being walked."""
        self.expanding: list[str] = caller.expanding if caller else []
        self.inside: str = caller.inside if caller else ""
        self.spelled: dict[str, str] = {}
        """In a callee: the caller's text for each parameter."""

    @property
    def checked_facts(self) -> int:
        """How many facts of the guard belong to the function that is being checked, and not to a callee."""
        return self.outer_facts if self.caller else len(self.state.guard)

    def type_named(self, spelling: str) -> CType:
        return self.types.named(spelling, self.scope)

    def integer_named(self, spelling: str) -> CType | None:
        return kind if (kind := self.type_named(spelling)).is_integer else None

    def is_class(self, kind: CType) -> bool:
        """Other than the library's, whose operators, constructors and destructors touch only the object."""
        if kind.bits or kind.pointer or kind.name in ("", "lambda", "volatile") or self.types.is_sequence(kind.name):
            return False
        return self.index.is_class(kind.name) or not library.NOT_NUMBERS.fullmatch(kind.name)

    def may_expand(self, name: str) -> bool:
        return name not in self.expanding and len(self.expanding) < MAX_EXPANSION_DEPTH

    def line(self, node: Node) -> int:
        return line_of(self.anchor or node)

    def lines(self, node: Node) -> range:
        return range(self.line(node), last_line_of(self.anchor or node) + 1)

    def text(self, node: Node) -> str:
        text = one_line(node)
        if self.spelled:
            return re.sub(r"(?<![\w.>:])\w+", lambda word: self.spelled.get(word[0], word[0]), text)
        return text

    # Inputs

    def name(self, value: Expr, node: Node, text: str = "") -> Expr:
        if value.op == "input" and value.key not in self.found.names:
            named = self.found.names[value.key] = text or self.text(node), self.line(node)
            self.found.names.setdefault(self.setting.likely(value).key, named)
        return value

    def typed(self, kind: CType, name: str, node: Node) -> CType:
        """`kind`, unless the user gave another for this text or name. A guess yields to clang, or to its use."""
        given = self.setting.types.given
        if given and (chosen := given.get(self.text(node).replace(" ", "")) or given.get(name)):
            return chosen
        if kind.guessed and (compiled := self._compiled(node)):
            return compiled
        return self.setting.hints.get(name, kind) if kind.guessed else kind

    def _compiled(self, node: Node) -> CType | None:
        """In a callee from another class, a plain name may not mean what it does in the function that clang typed."""
        text, outermost = self.text(node).replace(" ", ""), self
        while outermost.caller:
            outermost = outermost.caller
        return self.setting.types.of_expression(text) if self.scope == outermost.scope or "." in text else None

    def fresh(self, label: Hashable, kind: CType = x.OBJECT) -> Expr:
        """An input that nothing earlier shares. The other version shares it if it has the same occurrence."""
        self.setting.occurrences[label] += 1
        return x.unknown(("fresh", label, self.setting.occurrences[label]), kind)

    # Locals

    def variable(self, name: str) -> LocalVariable | None:
        return next((scope[name] for scope in reversed(self.scopes) if name in scope), None)

    def local(self, node: Node) -> LocalVariable | None:
        node = unwrapped(node)
        variable = self.variable(text_of(node)) if node.type == "identifier" else None
        return variable if variable in self.state.cells else None

    def visible(self) -> list[LocalVariable]:
        return [variable for scope in self.scopes for variable in scope.values() if variable in self.state.cells]

    def designated(self, node: Node, *, is_assigned: bool = False) -> list[LocalVariable]:
        """The locals that a reference to this expression may be bound to. A cast that is assigned is to a reference."""
        node, parts = unwrapped(node), []
        match node.type:
            case "identifier":
                return [*filter(None, [self.local(node)])]
            case "conditional_expression" | "comma_expression":
                parts = parts_of(node)[1:]
            case "assignment_expression" | "update_expression" if node.children[-1].type not in ("++", "--"):
                parts = [target_of(node)]
            case "cast_expression" if is_assigned or "&" in text_of(field_of(node, "type")):
                parts = [field_of(node, "value")]
            case "call_expression" if cast := re.fullmatch(r"\w+_cast\s*<(.*)>", text_of(field_of(node, "function"))):
                if is_assigned or cast[1].rstrip().endswith("&"):
                    parts = parts_of(node.child_by_field_name("arguments"))
        return [variable for part in parts for variable in self.designated(part, is_assigned=is_assigned)]

    def declare(self, variable: LocalVariable, value: Expr) -> LocalVariable:
        if variable.type.guessed and not variable.type.origin:
            variable.type = replace(variable.type, origin=value)
        twin = self.scopes[-1].get(variable.name)  # declared in both arms of an #if
        variable = self.scopes[-1][variable.name] = twin if twin and twin.type == variable.type else variable
        self.found.provable &= twin in (None, variable) or not variable.name
        self.state.cells[variable] = value
        if not variable.copy:
            self.escape(variable)
        return variable

    def escape(self, *variables: LocalVariable) -> None:
        """From here on, any store or call may change them. An object needs no such mark: its members are memory."""
        for variable in variables:
            if variable.type.bits or variable.type.pointer:
                self.escaped.setdefault(variable, False)

    @contextmanager
    def block(self) -> Iterator[None]:
        types = self.types
        self.scopes.append({})
        yield
        self.types = types
        for name, variable in self.scopes.pop().items():
            if name == variable.name:  # and not a reference to a local that lives on
                self.state.cells.pop(variable, None)
                if variable.destructs:
                    self.presume_pure(f"~{variable.type.name}")

    def write(self, cell: Hashable, value: Expr, *, surely: bool = True) -> None:
        self.writes.append((cell, surely))
        self.state.cells[cell] = value if surely else x.maybe(self.state.cells.get(cell, AT_ENTRY), value)

    def forget(self, variable: LocalVariable, cause: Hashable, node: Node, *, surely: bool) -> None:
        if variable in self.state.cells and not variable.fixed:
            value = self.fresh((variable.name, cause), variable.type)
            self.write(variable, self.name(value, node, variable.name), surely=surely)

    def forget_escaped(self, node: Node) -> None:
        for variable, surely in self.escaped.items():
            self.forget(variable, "escaped", node, surely=surely)
        self._doubt_lent()

    def _doubt_lent(self) -> None:
        for variable in self.lent:
            if not variable.fixed and variable not in self.escaped:
                self.presume_local(_NOT_KEPT, variable, "lent")
        self._doubt_aliased()

    def _doubt_aliased(self, but: LocalVariable | None = None) -> None:
        for variable, narrowing in self.aliased.items():
            if variable is not but:
                self.presume_local(narrowing, variable, "aliased")

    def unless_reference(self, spelling: str) -> Narrowing | None:
        """What it takes for a variable of this type to be a copy, if the type is not in view."""
        name = self.types.unseen_name(spelling, self.scope)
        return Narrowing(NarrowingKind.GUESSED_TYPE, f"`{name}` is no reference type") if name else None

    def store_through(self, variable: LocalVariable) -> None:
        """After a store to a local that may be another name for something."""
        if narrowing := self.aliased.get(variable):
            self._doubt_aliased(but=variable)
            for other in self.lent:  # a callee may have returned a reference to it
                if other is not variable:
                    self.presume_local(narrowing, other, "aliased")
            self.presume_memory(narrowing, "aliased", but=variable)

    def is_placeholder(self, variable: LocalVariable) -> bool:
        """It holds a constant such as is given to a variable that something else will fill."""
        value = x.uncast(self.setting.likely(self.state.cells.get(variable, AT_ENTRY)))
        blank = (value.op == "const" and value.data == 0) or (value.op in ("neg", "~") and not value.inputs)
        return blank and not variable.counter

    # Memory

    def doubt_memory(self, cell: Hashable, node: Node, but: LocalVariable | None = None) -> None:
        """A proof must allow that any place and any escaped local has changed. A witness need not."""
        self.write(cell, self.fresh(cell), surely=False)
        for variable in self.escaped:
            if variable is not but:
                self.forget(variable, cell, node, surely=False)
        self._doubt_lent()

    def presume_pure(self, cause: str) -> None:
        """Code ran that is not followed. As `doubt_memory`, but a proof within `PURE` may ignore it."""
        self.presume_memory(PURE, cause)
        self._doubt_aliased()

    def presume_memory(self, narrowing: Narrowing, cause: str, but: LocalVariable | None = None) -> None:
        """Memory and the escaped locals stay as they are, but only within `narrowing`."""
        self._presume(narrowing, GETTERS, self.fresh(("after", cause)))
        for variable in self.escaped:
            if not variable.fixed and variable is not but:
                self.presume_local(narrowing, variable, cause)

    def presume_local(self, narrowing: Narrowing, variable: LocalVariable, cause: str) -> None:
        if variable in self.state.cells:
            self._presume(narrowing, variable, self.fresh((variable.name, cause), variable.type))

    def _presume(self, narrowing: Narrowing, cell: Hashable, other: Expr) -> None:
        self.writes.append((Presumed(cell, narrowing) if isinstance(cell, LocalVariable) else cell, False))
        self.state.cells[cell] = x.presumed(narrowing, self.state.cells.get(cell, AT_ENTRY), other)

    def overloaded(self, op: str, *operands: Expr) -> None:
        """An operator on an object of a class, or on what may be one, is a call."""
        if any(self.is_class(operand.type) or operand.type == x.OBJECT for operand in operands):
            self.presume_pure(f"operator{op}")

    def doubt_writes(self, since: int, cause: str, node: Node) -> None:
        for cell in dict.fromkeys(cell for cell, surely in self.writes[since:] if surely):
            if isinstance(cell, LocalVariable):
                self.forget(cell, cause, node, surely=False)
            else:
                self.write(cell, self.fresh(cause), surely=False)

    def scramble(self, writes: Writes, when: Hashable, node: Node) -> None:
        certain = {cell for cell, surely in writes if surely}
        for cell in dict.fromkeys(cell for cell, _ in writes):
            if cell == GETTERS and cell not in certain:
                self._presume(PURE, cell, x.unknown(when))
            elif isinstance(cell, Presumed):
                if (variable := cell.variable) in self.state.cells and variable not in certain:
                    self._presume(cell.narrowing, variable, x.unknown((variable.name, when), variable.type))
            elif not isinstance(cell, LocalVariable):
                self.write(cell, x.unknown(when), surely=cell in certain)
            elif cell in self.state.cells:
                value = self.name(x.unknown((cell.name, when), cell.type), node, cell.name)
                self.write(cell, value, surely=cell in certain)

    def unsequenced(self, evaluations: Sequence[Callable[[], Expr]]) -> tuple[list[Expr], list[bool]]:
        """Evaluates operands from left to right. Also gives, for each, whether another order might change it."""
        values, reads, writes = [], [], []
        for evaluate in evaluations:
            read, written = len(self.setting.reads), len(self.writes)
            values.append(evaluate())
            reads.append(set(self.setting.reads[read:]))
            cells = changed_cells(self.writes[written:])
            writes.append({cell if isinstance(cell, LocalVariable) else MEMORY for cell in cells})
        others = [set().union(*writes[:n], *writes[n + 1 :]) for n in range(len(writes))]
        return values, [not own.isdisjoint(changed) for own, changed in zip(reads, others, strict=True)]

    def in_order(self, value: Expr, node: Node) -> Expr:
        """A value that another order of evaluation might change."""
        return x.presumed(_LEFT_TO_RIGHT, value, x.unknown(("order", one_line(node)), value.type, value))

    # The record

    def ran_unfollowed(self, callee: str) -> None:
        if not self.setting.rehearsing:
            self.found.unfollowed.append((callee, selector(self.state.guard)))
            for site in self.open_sites:
                site.calls.append((callee, selector(tuple(f for f in self.state.guard if f not in site.guard))))

    def require(self, kind: str, value: Expr, node: Node, bound: Expr | None = None) -> Expr:
        if self.recording and self.open_sites and self.understood:
            site = self.open_sites[-1]
            outer = self.checked_facts
            inner = x.conjunction(fact.holds for fact in self.state.guard[outer:])
            guard = self.state.guard[:outer] + tuple(fact for fact in site.guard if fact.kind == "given")
            site.checks.append(
                SafetyCheck(
                    kind, value, guard, self.line(node), one_line(node), bound, self.inside, bool(self.anchor), inner
                )
            )
        return value

    def effect(self, what: str, before: Expr, after: Expr) -> None:
        if self.recording and not self.caller:
            for site in self.open_sites:
                start, so_far = site.effects.get(what, (before, before))
                happens = selector(tuple(fact for fact in self.state.guard if fact not in site.guard))
                site.effects[what] = start, after if happens is x.TRUE else x.choice(happens, after, so_far)

    @contextmanager
    def anchored(self, node: Node) -> Iterator[None]:
        outer, self.anchor = self.anchor, self.anchor or node
        yield
        self.anchor = outer

    @contextmanager
    def in_lambda(self) -> Iterator[None]:
        """Its body starts from this state, and has its own result, exits and loops. None of that outlasts it."""
        saved = {name: getattr(self, name) for name in _OWN_TO_A_BODY}
        self.state, self.returns, self.exits, self.open_sites, self.loops = self.state.copy(), [], (), [], []
        yield
        vars(self).update(saved)

    @contextmanager
    def rehearsal(self) -> Iterator[list[tuple[Hashable, bool]]]:
        """Walks without a trace, and gives the cells that were written."""
        saved = self.state, self.recording, self.writes, self.returns, self.setting.occurrences
        self.state, self.recording, self.writes, self.returns = self.state.copy(), False, [], []
        self.setting.occurrences = Counter(self.setting.occurrences)
        outer, self.setting.rehearsing = self.setting.rehearsing, True
        yield self.writes
        self.setting.rehearsing = outer
        self.state, self.recording, self.writes, self.returns, self.setting.occurrences = saved


class Walker(Protocol):
    """How a part of the slicer hands back a construct that lies inside its own."""

    frame: SliceFrame

    def value(self, node: Node) -> Expr: ...

    def execute(self, node: Node) -> None: ...

    def convert(self, value: Expr, kind: CType, node: Node) -> Expr: ...

    def expand(self, name: str, expansion: Node, use: Node) -> Expr: ...

    def site(self, kind: str, target: str, node: Node, compute: Callable[[], Expr]) -> Expr: ...

    def child(self, scope: str, this: Expr, anchor: Node) -> Walker: ...


def as_object(value: Expr) -> Expr:
    """Something whose type was guessed, and that turns out to have members."""
    if value.op == "maybe":
        return x.maybe(as_object(value.args[0]), as_object(value.args[1]))
    if value.op == "input" and value.type.guessed:
        return x.make("input", CType(name=value.type.name), value.args, value.data)
    return value


def may_be_lvalue(node: Node) -> bool:
    return not unwrapped(node).type.endswith(("binary_expression", "unary_expression", "_literal"))


def property_of(name: str) -> str:
    """What `m_width`, `getWidth` and `setWidth` have in common."""
    return re.sub(r"^(?:m_|[gs]et)", "", name.lower()).strip("_")
