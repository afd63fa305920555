"""Loops in a slice. A body is walked once, for any one pass: what it changes starts as an input."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.frame import SliceFrame, Walker, as_object
from laneproof.cxx.slice.library_calls import LibraryCalls
from laneproof.cxx.slice.operators import Operators
from laneproof.cxx.slice.slices import CountedLoop, Fact, LocalVariable
from laneproof.cxx.slice.state import Exits, PathState, Presumed, Writes, join
from laneproof.cxx.syntax.lexical import words
from laneproof.cxx.syntax.trees import (
    declared_names,
    field_of,
    name_parts,
    one_line,
    operator_of,
    parts_of,
    target_of,
    text_of,
    unwrapped,
)

_MAY_LEAVE = re.compile(r"\b(return|goto|throw)\b")
_USUAL_PASSES = 0xFFFF  # witnesses keep below this where the counter is a product that could wrap


@dataclass
class LoopSlicer:
    walker: Walker
    frame: SliceFrame
    operators: Operators
    helpers: LibraryCalls

    def test(self, node: Node, kind: str = "condition") -> Expr:
        """A condition, with any declarations in it."""
        if node.type == "condition_clause":
            for part in parts_of(node.child_by_field_name("initializer")):
                self.walker.execute(part)
            node = field_of(node, "value")
        evaluate = self.walker.value if kind == "switch" else self.operators.truth
        if node.type != "declaration":
            return self.walker.site(kind, "", unwrapped(node), partial(evaluate, unwrapped(node)))
        self.walker.execute(node)
        return evaluate(declared_names(node)[0]) if declared_names(node) else self.frame.fresh("condition", x.BOOL)

    def fact(self, holds: Expr, node: Node, *, negated: bool = False) -> Fact:
        text = self.frame.text(_unclaused(node))
        return Fact(x.negation(holds), f"!({text})") if negated else Fact(holds, text)

    def leave(self, *, again: bool) -> None:
        """`continue`, or `break`."""
        for exits in reversed(self.frame.exits):
            if (states := exits.continues if again else exits.breaks) is not None:
                states.append(self.frame.state.copy())
                break
        self.frame.state.live = False

    def loop(self, node: Node) -> None:
        self.frame.looped = True
        identity = self.frame.setting.loop_identities.get(node.id) or self.frame.fresh("loop").data
        with self.frame.block():
            if start := node.child_by_field_name("initializer"):
                self.walker.execute(start)
            entry, enter = self.frame.state.copy(), self._ranged(node, identity)
            if not self.frame.recording and not self.frame.caller:
                self._pass(node, enter)
                return self._resume(entry, (), identity, node)
            for variable in filter(None, [self.frame.local(target_of(part)) for part in _steps(node, continues=False)]):
                variable.counter = True
            with self.frame.rehearsal() as writes:
                continues = self._pass(node, enter)
            self.frame.scramble(writes, (identity, "during"), node)
            self._pass(node, enter, lambda: self._counted(node, identity, entry, writes, continues))
            self._resume(entry, writes, identity, node)

    def _resume(self, entry: PathState, writes: Writes, identity: Hashable, node: Node) -> None:
        self.frame.state = entry
        self.frame.scramble(writes, (identity, "after"), node)

    def _pass(self, node: Node, enter: Callable[[], None], count: Callable[[], None] = lambda: None) -> bool:
        """Walks one pass, and tells whether it has a `continue`."""
        frame = self.frame
        outer, exits, depth = frame.exits, Exits([], []), len(frame.loops)
        ways_out = len(frame.returns), frame.hidden_exits
        frame.exits = (*outer, exits)
        condition, after = node.child_by_field_name("condition"), node.type == "do_statement"
        with frame.block():
            enter()
            count()
            if condition and not after:
                holds = self.test(condition, "loop")
                frame.state.guard += (self.fact(holds, condition),)
                for loop in frame.loops[depth:]:
                    loop.condition, loop.guard = holds, frame.state.guard
            self.walker.execute(field_of(node, "body"))
            for loop in frame.loops[depth:]:
                returns = ways_out != (len(frame.returns), frame.hidden_exits)
                loop.left_early = bool(exits.breaks or returns or _MAY_LEAVE.search(text_of(node)))
            frame.state = join([frame.state, *(exits.continues or [])], frame.line(node))
            if condition and after:
                self.test(condition, "loop")
            for part in _updates(node):
                self.walker.execute(part)
        frame.exits = outer
        del frame.loops[depth:]
        return bool(exits.continues)

    def _counted(self, node: Node, identity: Hashable, entry: PathState, writes: Writes, continues: bool) -> None:
        """Gives each variable that every pass moves by one fixed step its value in terms of the passes so far."""
        varying = {cell.name for cell, surely in writes if surely and isinstance(cell, LocalVariable)}
        inner = {text_of(name) for part in parts_of(field_of(node, "body")) for name in declared_names(part)}
        condition, counted = node.child_by_field_name("condition"), []
        steps = _steps(node, continues=continues)
        for variable, step, down in filter(None, [self._stepping(part, varying | inner) for part in steps]):
            certainty = [surely for cell, surely in writes if cell is variable]
            if sum(certainty) != 1 or variable.name in inner or not self._is_steady(step, identity):
                continue
            start, arbitrary = entry.cells[variable], self.frame.state.cells[variable]
            loop = self._count(variable, identity, start, step, down, node)
            if not all(certainty) or _is_doubted(step):
                self.frame.state.cells[variable] = x.maybe(loop.counter, arbitrary)
            for cell in dict.fromkeys(cell for cell, _ in writes):
                if isinstance(cell, Presumed) and cell.variable is variable:
                    cells = self.frame.state.cells
                    cells[variable] = x.presumed(cell.narrowing, cells[variable], arbitrary)
            plain = x.uncast(step).data == 1 and not down and self._counts_below(node, variable)
            within = x.binary("<=" if down else ">=", loop.counter, start)
            signed = variable.type.signed and x.common(variable.type, step.type) == variable.type.plain
            if not (plain or (signed and step.op == "const")):  # it may wrap, or the step may be negative
                within = x.maybe(within, x.TRUE)
            if x.uncast(step).data != 1:
                usual = x.binary("<=", loop.passes, x.constant(_USUAL_PASSES))
                within = x.binary("&&", within, x.maybe(usual, x.TRUE))
            self.frame.state.guard += (Fact(within, f"{variable.name} moves one way from its start", "counter"),)
            counted.append(loop.passes)
        if counted and condition and _unclaused(condition).type != "declaration":
            self._has_not_ended(_unclaused(condition), identity, counted)

    def _has_not_ended(self, condition: Node, identity: Hashable, counted: Sequence[Expr]) -> None:
        with self.frame.rehearsal() as changes:
            holds = self.operators.truth(condition)
        if self._is_steady(holds, identity) and not any(surely for _, surely in changes):
            earlier = x.substitution({passes: x.binary("-", passes, x.constant(1)) for passes in counted})
            passed = x.binary("||", x.binary("==", counted[-1], x.constant(0)), earlier(holds))
            if _is_doubted(holds) or len(set(counted)) > 1:
                passed = x.maybe(self.frame.setting.likely(passed), x.TRUE)
            self.frame.state.guard += (Fact(passed, "the loop has not ended before", "earlier"),)

    def _is_steady(self, value: Expr, identity: Hashable) -> bool:
        """It reads nothing that the loop is known to change, but for counters."""
        return not any(
            (identity, "during") in _labels(part) for part in x.nodes([self.frame.setting.likely(value)], deep=True)
        )

    def _counts_below(self, node: Node, variable: LocalVariable) -> bool:
        """`i < bound`, with no wider bound: a step of one then never wraps."""
        condition = (clause := node.child_by_field_name("condition")) and _unclaused(clause)
        if (
            not condition
            or operator_of(condition) != "<"
            or self.frame.local(field_of(condition, "left")) is not variable
        ):
            return False
        with self.frame.rehearsal():
            compared = self.walker.value(condition)
        known = not any(arg.type.guessed for arg in compared.args)
        return compared.op == "<" and known and compared.args[0].type.plain == variable.type.plain

    def _stepping(self, update: Node, varying: set[str]) -> tuple[LocalVariable, Expr, bool] | None:
        """The variable that an update moves by a fixed step, the step, and whether downwards."""
        variable, op, by = self.frame.local(target_of(update)), operator_of(update), update.child_by_field_name("right")
        if op == "=" and by and by.type == "binary_expression" and self.frame.local(field_of(by, "left")) is variable:
            op, by = operator_of(by) + "=", field_of(by, "right")
        if not variable or variable.type.bits < 8 or variable.type.guessed or op not in ("++", "--", "+=", "-="):
            return None
        if by and varying.intersection(words(text_of(by))):
            return None
        with self.frame.rehearsal() as changes:
            step = self.walker.value(by) if by else x.constant(1)
        return (variable, step, op[0] == "-") if step.type.bits and not any(s for _, s in changes) else None

    def _count(
        self, variable: LocalVariable, identity: Hashable, start: Expr, step: Expr, down: bool, node: Node
    ) -> CountedLoop:
        wide = x.U64 if variable.type.bits == 64 else x.UNSIGNED
        passes = x.unknown((identity, "passes"), wide)
        moved = passes if x.uncast(step).data == 1 else x.binary("*", passes, x.cast(step, wide))
        if down or x.uncast(start) is not x.constant(0):
            moved = x.binary("-" if down else "+", x.cast(start, wide), moved)
        counter = self.frame.state.cells[variable] = x.cast(moved, variable.type)
        self.frame.name(passes, node, variable.name)
        loop = CountedLoop(
            identity, passes, counter, start, step, x.TRUE, self.frame.state.guard, self.frame.line(node), variable.name
        )
        loop.outer = next((outer for outer in reversed(self.frame.loops) if outer.identity != identity), None)
        variable.counter = True
        self.frame.loops.append(loop)
        if self.frame.recording and not self.frame.caller:
            self.frame.found.loops.append(loop)
        return loop

    def _ranged(self, node: Node, identity: Hashable) -> Callable[[], None]:
        """What starts each pass of a range-based loop: `seq` counts, and anything else gives unknown items."""
        if node.type != "for_range_loop":
            return lambda: None
        source, names = field_of(node, "right"), [text_of(name) for name in declared_names(node)]
        spelling = text_of(field_of(node, "type"))
        called = name_parts(source.child_by_field_name("function")) if source.type == "call_expression" else ()
        limits = parts_of(source.child_by_field_name("arguments"))
        if called[-1:] in (("seq",), ("seq_inclusive",)) and len(limits) in (1, 2) and len(names) == 1:
            values = [
                self.walker.site("argument", f"{n} of seq", part, partial(self.walker.value, part))
                for n, part in enumerate(limits, 1)
            ]
            if all(value.type.bits >= 8 for value in values):
                kind = values[-1].type if "auto" in spelling else self.frame.type_named(spelling)
                known = self.helpers.is_the_librarys(called) and not any(
                    k.guessed for k in (kind, *[v.type for v in values])
                )
                op = "<" if called[-1] == "seq" else "<="
                if kind.bits >= 8:
                    return lambda: self._sequence(LocalVariable(names[0], kind), values, op, node, identity, known)
        container = as_object(self.walker.value(source))
        items = container.type.element
        kind = self.frame.type_named(spelling) if "auto" not in spelling else items or x.GUESS
        declarator = text_of(field_of(node, "declarator"))
        if "*" in declarator:
            kind = x.CType(name=kind.name, pointer=True)

        def enter() -> None:
            self.frame.overloaded("++", container)
            for place, name in enumerate(names):
                each = self.frame.typed(kind if len(names) == 1 else x.GUESS, name, node)
                item = self.frame.name(x.unknown((identity, place), each), node, name)
                variable = self.frame.declare(LocalVariable(name, each, copy="&" not in declarator), item)
                if narrowing := self.frame.unless_reference(spelling):
                    self.frame.aliased[variable] = narrowing

        return enter

    def _sequence(
        self, variable: LocalVariable, limits: list[Expr], op: str, node: Node, identity: Hashable, known: bool
    ) -> None:
        """Unless the function and its types are `known`, a proof takes the variable for any value."""
        declared, variable.type = variable.type, variable.type.plain
        start = x.cast(limits[0] if limits[1:] else x.constant(0), variable.type)
        self.frame.declare(variable, start)
        loop = self._count(variable, identity, start, x.constant(1), False, node)
        within, loop.condition = x.binary(">=", loop.counter, start), x.binary(op, loop.counter, limits[-1])
        holds = loop.condition
        if not known:
            variable.type = declared
            self.frame.state.cells[variable] = x.maybe(loop.counter, x.unknown((identity, 0), declared))
            within, holds = x.maybe(within, x.TRUE), x.maybe(holds, x.unknown((identity, "goes on"), x.BOOL))
        self.frame.state.guard += (
            Fact(within, f"{variable.name} moves one way from its start", "counter"),
            Fact(holds, f"{variable.name} is in {one_line(field_of(node, 'right'))}"),
        )
        loop.guard = self.frame.state.guard


def _is_doubted(value: Expr) -> bool:
    return any(node.op == "maybe" for node in x.nodes([value], deep=True))


def _updates(loop: Node) -> list[Node]:
    update, parts = loop.child_by_field_name("update"), []
    while update and update.type == "comma_expression":
        parts.append(field_of(update, "left"))
        update = update.child_by_field_name("right")
    return [*parts, update] if update else parts


def _steps(loop: Node, *, continues: bool) -> list[Node]:
    """The assignments that run exactly once in every pass that is followed by another."""
    body, found = field_of(loop, "body"), _updates(loop)
    if loop.type in ("for_statement", "while_statement") and not continues:
        statements = parts_of(body) if body.type == "compound_statement" else [body]
        found += [
            part for statement in statements if statement.type == "expression_statement" for part in parts_of(statement)
        ]
    return [part for part in found if part.type in ("assignment_expression", "update_expression")]


def _unclaused(condition: Node) -> Node:
    return unwrapped(field_of(condition, "value") if condition.type == "condition_clause" else condition)


def _labels(value: Expr) -> tuple[Hashable, ...]:
    return (value.data, *value.data) if isinstance(value.data, tuple) else ()
