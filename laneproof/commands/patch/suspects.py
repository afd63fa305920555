"""The rules for new code. Each names a sign, beyond the mere failure of an obligation, that is rare in real history."""

import re
from enum import StrEnum
from functools import cached_property

from laneproof.commands.patch.obligations import UNDEFINED, ZERO, Risk
from laneproof.commands.patch.questions import SMALL, Questions
from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.library import CHECKED_CASTS
from laneproof.cxx.slice.slices import Fact, Guard, Slice

_WIDTH = re.compile(r"(?i)(?!.*log).*(bits|width|size|simd|lanes)")
_REGISTER_SIZE = re.compile(r"(?i).*(grf|reg(ister)?_?(siz|byte|width|nbyte)|per_?reg)")
_COUNT = re.compile(r"(?i:.*(num|count|len|size))|n[A-Z]")
_ROUNDED = re.compile("(?i)align|round")
_USUAL_SIZE = x.constant(1 << 15)


class Sign(StrEnum):
    """Why a failure is reported."""

    HELD = "this held before the patch"
    HELD_ON_SMALL = f"this held before the patch, on inputs up to {SMALL}"
    WAS_WIDER = "before the patch this was computed in 64 bits"
    AT_EDGE = "the guards admit the first bad value and none beyond it"
    CALLER = "a caller passes these constants"
    COUNTED = "the loop counts that far"
    ALWAYS = "it fails whenever it is reached"
    FROM_LENGTH = "the index is computed from the length, and nothing guards it"
    WIDENED_LATE = "the result is widened to 64 bits, but only after the shift"
    FULL_MASK = "a mask of the full width cannot be made this way"
    BY_SIZE = "it shifts by a size, and nothing keeps that below the width of the type"
    SMALL_INPUTS = f"it overflows on inputs up to {SMALL}"
    CHECKED_CAST = "a product or shift of small inputs does not fit a cast that asserts its range"
    NARROW_COUNTER = "the counter is narrower than its bound"
    ROUNDED_DOWN = "a count of registers is rounded down, and nothing shows that the size is a multiple"
    UNSIGNED_TEST = "an unsigned difference is tested for its sign"


class Suspect:
    def __init__(self, risk: Risk, found: Slice, questions: Questions) -> None:
        self.risk, self.value, self.found, self.ask = risk, risk.value, found, questions
        self.resting_on: Guard = ()
        """What the sign assumes beyond the guards."""

    @cached_property
    def guard(self) -> Guard:
        return self.ask.likely_guard(self.risk.check.guard, self.risk.fails)

    def sign(self) -> Sign | None:
        risk = self.risk
        if risk.rule in UNDEFINED and (why := self._unconditional()):
            return why
        if self._at_edge():
            return Sign.AT_EDGE
        callers = self.ask.preferred
        if callers and risk.fails.inputs and risk.fails.inputs <= callers.holds.inputs:
            self.resting_on = (callers,)
            fails = risk.rule in UNDEFINED and self.ask.reachable(risk.fails, (*self.guard, callers))
            return Sign.CALLER if fails else None
        rules = {
            "index": self._index,
            "shift": self._shift,
            "overflow": self._overflow,
            "narrowing": self._narrowing,
            "remainder": self._remainder,
            "wrap": self._wrap,
        }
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
        if own_assert or x.may_have_changed(self.risk.check.value):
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
        usual += [x.binary("<=", item, _USUAL_SIZE) for item in risk.shown[-1].inputs] if risk.rule == "index" else []
        guard = (*self.guard, *[Fact(holds, "") for holds in usual])
        if self.ask.possible(beyond, guard, SMALL) or not self.ask.reachable(
            x.binary("&&", risk.fails, risk.edge), guard
        ):
            return False
        own = guard[len(self.guard) :]
        by_guards = risk.rule != "narrowing" or self.ask.reachable(beyond, own)
        return bool(by_guards) and self.ask.possible(beyond, guard) is False

    def _index(self) -> Sign | None:
        length = self.risk.shown[1].inputs
        computed = bool(length) and self.value.inputs == length and not self.guard
        return Sign.FROM_LENGTH if computed else None

    def _shift(self) -> Sign | None:
        if self.value.op != "<<" or not self._fails_on_small():
            return None
        if self._is_widened():
            return Sign.WIDENED_LATE
        mask = any(node.op == "-" and x.uncast(node.args[1]).data == 1 for node in self._users(self.value))
        if (
            x.uncast(self.value.args[0]).data == 1
            and mask
            and self.ask.possible(self.risk.edge or x.TRUE, self.guard, SMALL)
        ):
            return Sign.FULL_MASK
        named = any(_WIDTH.match(self.ask.name(item)) for item in self.value.args[1].inputs)
        return Sign.BY_SIZE if named else None

    def _overflow(self) -> Sign | None:
        shifted = any(node.op in x.SHIFTS for node in x.nodes([self.value]))
        return Sign.SMALL_INPUTS if not shifted and self.value.inputs and self._fails_on_small() else None

    def _narrowing(self) -> Sign | None:
        scaled = x.uncast(self.value).op in ("*", "<<")
        if scaled and self.risk.check.text.startswith(CHECKED_CASTS) and self._fails_on_small():
            return Sign.CHECKED_CAST
        if self.risk.site.node.type == "update_expression" and self.value.type.bits < 32:
            return Sign.NARROW_COUNTER if any(f.kind == "counter" for f in self.guard) else None
        return None

    def _remainder(self) -> Sign | None:
        site, (total, size) = self.risk.site, map(x.uncast, self.value.args)
        counts = _COUNT.match(site.receiver) and x.uncast(self.ask.likely(site.value)) is self.value
        if not (counts and _REGISTER_SIZE.match(self.risk.check.text.rpartition("/")[2])):
            return None
        rounded = size in x.nodes([total]) or any(_ROUNDED.search(self.ask.name(item)) for item in total.inputs)
        return None if rounded else Sign.ROUNDED_DOWN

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
