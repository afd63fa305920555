"""The rules for new code. Each names a sign, beyond the mere failure of an obligation, that is rare in real history."""

from enum import StrEnum
from functools import cached_property

from laneproof.commands.patch.obligations import UNDEFINED, ZERO, Risk
from laneproof.commands.patch.questions import SMALL, Questions
from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.readings import may_have_changed
from laneproof.cxx.slice.slices import Fact, Guard, Slice

_USUAL_SIZE = x.constant(1 << 15)


class Sign(StrEnum):
    """Why a failure is reported."""

    HELD = "this held before the patch"
    HELD_ON_SMALL = f"this held before the patch, on inputs up to {SMALL}"
    WAS_WIDER = "before the patch this was computed in 64 bits"
    AT_EDGE = "the guards admit the first bad value and none beyond it"
    COUNTED = "the loop counts that far"
    ALWAYS = "it fails whenever it is reached"
    WIDENED_LATE = "the result is widened to 64 bits, but only after the shift"
    FULL_MASK = "a mask of the full width cannot be made this way"
    NARROW_COUNTER = "the counter is narrower than its bound"
    UNSIGNED_TEST = "an unsigned difference is tested for its sign"


class Suspect:
    def __init__(self, risk: Risk, found: Slice, questions: Questions) -> None:
        self.risk, self.value, self.found, self.ask = risk, risk.value, found, questions

    @cached_property
    def guard(self) -> Guard:
        return self.ask.likely_guard(self.risk.check.guard, self.risk.fails)

    def sign(self) -> Sign | None:
        risk = self.risk
        if risk.rule in UNDEFINED and (why := self._unconditional()):
            return why
        if self._at_edge():
            return Sign.AT_EDGE
        rules = {"shift": self._shift, "narrowing": self._narrowing, "wrap": self._wrap}
        why = rules[risk.rule]() if risk.rule in rules and not risk.check.inside else None
        return why if why and self.ask.reachable(risk.fails, self.guard) else None

    def is_worth_a_note(self) -> bool:
        weak = self.risk.rule == "shift" or (self.risk.rule == "wrap" and self._is_widened())
        return weak and not self.risk.check.inside and bool(self.ask.reachable(self.risk.fails, self.guard))

    def _fails_on_small(self) -> bool:
        return bool(self.ask.possible(self.risk.fails, self.guard, SMALL))

    def _unconditional(self) -> Sign | None:
        fails, ask = self.risk.fails, self.ask
        counted = all(value.inputs <= self.found.full_counts for value in (fails, *[f.holds for f in self.guard]))
        if counted and fails.inputs:
            return Sign.COUNTED if ask.reachable(fails, self.guard) else None
        own_assert = self.risk.rule == "assert" and not self.risk.check.inside  # often a way to report an error
        if own_assert or may_have_changed(self.risk.check.value):
            return None
        if ask.reachable(x.negation(fails), self.guard) is not False or not ask.reachable(fails, self.guard):
            return None
        reached = x.conjunction(fact.holds for fact in ask.likely_facts(self.risk.check.guard))
        return Sign.ALWAYS if ask.reachable(reached, ()) else None

    def _at_edge(self) -> bool:
        risk = self.risk
        if not (risk.edge and self.guard):
            return False
        beyond = x.binary("&&", risk.fails, x.negation(risk.edge))
        usual = [x.binary(">=", value, ZERO) for value in risk.shown[:1] if value.type.signed]
        if risk.rule == "index":
            usual += [x.binary("<=", item, _USUAL_SIZE) for item in risk.shown[-1].inputs]
        guard = (*self.guard, *[Fact(holds, "") for holds in usual])
        at_edge = x.binary("&&", risk.fails, risk.edge)
        if self.ask.possible(beyond, guard, SMALL) or not self.ask.reachable(at_edge, guard):
            return False
        own = guard[len(self.guard) :]
        by_guards = risk.rule != "narrowing" or self.ask.reachable(beyond, own)
        return bool(by_guards) and self.ask.possible(beyond, guard) is False

    def _shift(self) -> Sign | None:
        if self.value.op != "<<" or not self._fails_on_small():
            return None
        if self._is_widened():
            return Sign.WIDENED_LATE
        mask = any(node.op == "-" and x.uncast(node.args[1]).data == 1 for node in self._users(self.value))
        is_mask = mask and x.uncast(self.value.args[0]).data == 1
        return Sign.FULL_MASK if is_mask and self.ask.possible(self.risk.edge or x.TRUE, self.guard, SMALL) else None

    def _narrowing(self) -> Sign | None:
        if self.risk.site.node.type == "update_expression" and self.value.type.bits < 32:
            return Sign.NARROW_COUNTER if any(f.kind == "counter" for f in self.guard) else None
        return None

    def _wrap(self) -> Sign | None:
        known = self.value.op == "-" and not any(item.type.guessed for item in self.value.inputs)
        users = self._users(self.value) if known else []
        signed = any(user.op in x.ORDERINGS and ZERO in map(x.uncast, user.args) for user in users)
        return Sign.UNSIGNED_TEST if signed else None

    def _users(self, *values: Expr) -> list[Expr]:
        return [node for node in x.nodes([self.ask.likely(self.risk.site.value)]) if set(values) & set(node.args)]

    def _is_widened(self) -> bool:
        value = self.value
        if value.op not in ("*", "<<") or value.type.bits != 32:
            return False
        masks = [node for node in self._users(value) if node.op in ("-", "~")]
        return any(node.op == "cast" and node.type.bits == 64 for node in self._users(value, *masks))
