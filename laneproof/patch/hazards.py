"""Obligations that a patch breaks, and those that fail in new code under a rule that is quiet on real history.

With free inputs almost any obligation can fail, so a failure alone is never reported.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from laneproof.patch import expressions as x
from laneproof.patch.expressions import Expr
from laneproof.patch.findings import Why
from laneproof.patch.fragments import literally, shortened
from laneproof.patch.obligations import UNDEFINED, ZERO, Risk, risks_of
from laneproof.patch.questions import SMALL
from laneproof.patch.reporter import Reporter
from laneproof.patch.slices import Fact, Guard, Site

_CHECKED_CAST = re.compile(r"\b(int|checked|safe|narrow|numeric)_cast\s*<")


class Hazards(Reporter):
    def run(self, callers: Fact | None) -> None:
        """`callers` holds the constants that the function is seen to be called with."""
        self._callers = callers
        for site in self.versions.new.sites:
            for risk in risks_of(site, self.ask.likely) if site.understood else ():
                if not self.has(risk.duty.line) and self._key(risk) not in self._unchanged:
                    self._examine(risk)
            if site.understood and self.versions.is_edited(site) and site.kind != "assert":
                self._never_varies(site)

    @cached_property
    def _old(self) -> dict[Site, list[Risk]]:
        return {site: list(risks_of(site, self.ask.likely)) for site in self.versions.old.sites}

    @cached_property
    def _unchanged(self) -> set[Hashable]:
        return {self._key(risk) for risks in self._old.values() for risk in risks}

    @cached_property
    def _by_shape(self) -> dict[Hashable, list[Risk]]:
        found = defaultdict(list)
        for risks in self._old.values():
            for risk in risks:
                found[_shape(risk, self.ask.likely)].append(risk)
        return found

    def _guard(self, risk: Risk) -> Guard:
        return self.ask.likely_guard(risk.duty.guard, risk.fails)

    def _key(self, risk: Risk) -> Hashable:
        return risk.fails, frozenset(self._guard(risk))

    def _examine(self, risk: Risk) -> None:
        if why := self._broken(risk):
            guard, conditions = risk.duty.guard, [risk.fails]
        elif self.versions.touches(risk.site.lines) and (found := self._suspect(risk)):
            why, guard, conditions = found
        else:
            return
        where = f" in {risk.duty.inside}" if risk.duty.inside else ""
        message = literally(f"{shortened(risk.duty.text)}{where}: ") + risk.message
        preferred = [x.binary("&&", risk.fails, risk.edge)] if risk.edge else []
        certain = risk.rule in UNDEFINED and self._is_certain(risk)
        self.report(
            risk.rule, risk.duty.line, [*preferred, *conditions], guard, message, risk.shown, why, certain=certain
        )

    def _is_certain(self, risk: Risk) -> bool:
        """Nothing stands between the function's entry and the failure but loops that count to it."""
        counters = {loop.passes for loop in self.versions.new.loops if not loop.left_early}
        facts = self.ask.likely_facts(risk.duty.guard)
        guessed = any(node.type.guessed for node in x.nodes([risk.fails]))
        return not guessed and all(value.inputs <= counters for value in (risk.fails, *[fact.holds for fact in facts]))

    # Obligations that held before

    def _counterparts(self, risk: Risk) -> list[Risk]:
        shape, paired = _shape(risk, self.ask.likely), self.versions.pairs.get(risk.site)
        nearby = self._old[paired] if paired else []
        same = [old for old in nearby if _shape(old, self.ask.likely) == shape]
        alike = [old for old in nearby if (_family(old), old.duty.value.op) == (_family(risk), risk.duty.value.op)]
        if risk.rule == "assert":
            alike = [old for old in nearby if old.duty.text == risk.duty.text]
        return same or alike or self._by_shape.get(shape, [])

    def _broken(self, risk: Risk) -> str:
        olds, guard = self._counterparts(risk), self._guard(risk)
        if len(olds) == 0 or self.ask.exhausted:
            return self._narrowed(risk)
        known = {i.key for old in olds for v in (old.fails, *[f.holds for f in self._guard(old)]) for i in v.inputs}
        if any(item.key not in known for item in risk.fails.inputs):
            return ""  # a new input is free, so it would break anything
        if risk.site.node.type == "update_expression" and risk.rule in ("wrap", "overflow", "narrowing"):
            return self._narrowed(risk)  # any counter can be made to wrap
        if risk.rule == "remainder" and not all(self._guard(old) for old in olds):
            return ""
        for limit in (SMALL, None):
            if self.ask.possible(risk.fails, guard, limit):
                held = all(self.ask.possible(old.fails, self._guard(old), limit) is False for old in olds)
                if held and (limit or risk.rule != "wrap" or risk.duty.value.op == "-" or risk.fails is olds[0].fails):
                    return "this held before the patch" + f", on inputs up to {SMALL}" * bool(
                        limit and self._can_fail(olds)
                    )
                return self._narrowed(risk)
        return ""

    def _can_fail(self, olds: Sequence[Risk]) -> bool:
        return any(self.ask.possible(old.fails, self._guard(old)) is not False for old in olds)

    def _narrowed(self, risk: Risk) -> str:
        """The same operation was done in 64 bits."""
        paired, value = self.versions.pairs.get(risk.site), self.ask.likely(risk.duty.value)
        if not paired or risk.rule not in ("wrap", "overflow", "shift") or value.op == "-":
            return ""
        for old in (self.ask.likely(duty.value) for duty in paired.duties if duty.kind == "operation"):
            if old.op == value.op and old.type.bits > value.type.bits and x.skeleton(old) is x.skeleton(value):
                if self.ask.reachable(x.binary("&&", risk.fails, x.defined(old)), self._guard(risk)):
                    return f"before the patch this was computed in {old.type.bits} bits"
        return ""

    # New code

    def _suspect(self, risk: Risk) -> tuple[str, Guard, list[Expr]] | None:
        guard, ask = self._guard(risk), self.ask
        if risk.rule in ("wrap", "remainder") and not self._is_widened(risk):
            return None
        if risk.rule == "narrowing" and not (_CHECKED_CAST.match(risk.duty.text) and _is_scaled(risk.shown[0])):
            return None
        if risk.rule == "overflow" and not ask.possible(risk.fails, guard, SMALL):
            return None
        if any(self._key(old)[0] is risk.fails for old in self._counterparts(risk)) and not self._edge_is_new(risk):
            return None
        if not ask.reachable(risk.fails, guard):
            return None
        for why in self._reasons(risk, guard):
            return why, risk.duty.guard, [risk.fails]
        called = self._callers
        if called and risk.rule in UNDEFINED and risk.fails.inputs <= called.holds.inputs:
            if ask.reachable(risk.fails, (*guard, called)):
                return "a caller passes these constants", (*risk.duty.guard, called), [risk.fails]
        elif risk.rule in ("shift", "wrap"):
            self.findings.omit(Why.WEAK, self.versions.path, risk.duty.line, shortened(risk.duty.text))
        return None

    def _edge_is_new(self, risk: Risk) -> bool:
        return risk.edge is not None and not any(
            self._at_edge(old, self._guard(old)) for old in self._counterparts(risk)
        )

    def _reasons(self, risk: Risk, guard: Guard) -> Iterator[str]:
        value = self.ask.likely(risk.duty.value)
        if risk.rule in UNDEFINED and self.ask.reachable(x.negation(risk.fails), guard) is False:
            if self.ask.reachable(x.conjunction(f.holds for f in self.ask.likely_facts(risk.duty.guard)), ()):
                yield "it fails whenever it is reached"
        if self._at_edge(risk, guard):
            yield "the guards admit the first bad value and none beyond it"
        if risk.rule in UNDEFINED and risk.fails.inputs and self._counts_to_it(risk, guard):
            yield "the loop counts that far"
        if risk.rule == "index" and risk.shown[1].inputs and value.inputs == risk.shown[1].inputs and not guard:
            yield "the index is computed from the length, and nothing guards it"
        if risk.rule == "narrowing" and self.ask.possible(risk.fails, guard, SMALL):
            yield "a product or shift of small inputs does not fit a cast that asserts its range"
        if risk.duty.inside or (self._callers and risk.fails.inputs <= self._callers.holds.inputs):
            return
        if risk.rule == "overflow" and value.op != "<<" and all(n.op not in x.SHIFTS for n in x.nodes([value])):
            yield f"it overflows on inputs up to {SMALL}"
        if risk.rule == "shift" and value.op == "<<" and self.ask.possible(risk.fails, guard, SMALL):
            if self._is_widened(risk):
                yield "the result is widened to 64 bits, but only after the shift"
            elif self._is_mask(risk) and risk.edge and self.ask.possible(risk.edge, guard, SMALL):
                yield "a mask of the full width cannot be made this way"

    def _at_edge(self, risk: Risk, guard: Guard) -> bool:
        if not (risk.edge and guard):
            return False
        beyond = x.binary("&&", risk.fails, x.negation(risk.edge))
        if self.ask.possible(beyond, guard, SMALL) or not self.ask.reachable(
            x.binary("&&", risk.fails, risk.edge), guard
        ):
            return False
        sizes = (
            [Fact(x.binary("<=", item, x.constant(1 << 15)), "") for item in risk.shown[-1].inputs]
            if risk.rule == "index"
            else []
        )
        return self.ask.possible(beyond, (*guard, *sizes, *_not_negative(risk.shown[:1]))) is False

    def _counts_to_it(self, risk: Risk, guard: Guard) -> bool:
        counters = {loop.passes for loop in self.versions.new.loops if not loop.left_early}
        return all(value.inputs <= counters for value in (risk.fails, *[fact.holds for fact in guard]))

    def _parents(self, risk: Risk) -> list[Expr]:
        value = self.ask.likely(risk.duty.value)
        return [node for node in x.nodes([self.ask.likely(risk.site.value)]) if value in node.args]

    def _is_mask(self, risk: Risk) -> bool:
        one = x.uncast(self.ask.likely(risk.duty.value).args[0]).data == 1
        return one and any(node.op == "-" and x.uncast(node.args[1]).data == 1 for node in self._parents(risk))

    def _is_widened(self, risk: Risk) -> bool:
        value = self.ask.likely(risk.duty.value)
        if value.op not in ("*", "<<") or value.type.bits != 32 or any(i.type.guessed for i in value.inputs):
            return False
        parents = self._parents(risk)
        masks = [node for node in parents if node.op in ("-", "~")]
        everything = x.nodes([self.ask.likely(risk.site.value)])
        return any(
            node.op == "cast" and node.type.bits == 64 and node.args[0] in (value, *masks) for node in everything
        )

    def _never_varies(self, site: Site) -> None:
        """A comparison that its operand's type decides, or a shift or mask that leaves nothing."""
        for duty in site.duties:
            value = self.ask.likely(duty.value)
            known = value.inputs and not any(item.type.guessed for item in value.inputs)
            if not known or duty.inside or duty.expanded or self.has(duty.line) or duty.kind != "operation":
                continue
            constants = [arg for arg in value.args if not arg.inputs]
            if value.op in x.COMPARISONS and constants and _is_bounded_by_type(value):
                outcomes = [self.ask.reachable(test, ()) for test in (value, x.negation(value))]
                rule, message = "constant-condition", f"is always {str(outcomes[0]).lower()}"
            elif (
                value.op in (">>", "&")
                and constants
                and _is_bounded_by_type(value)
                and ZERO not in map(x.uncast, constants)
            ):
                outcomes = [self.ask.reachable(x.cast(value, x.BOOL), ()), True]
                rule, message = "constant-value", "is always 0"
            else:
                continue
            before = [self.ask.likely(old.value) for other in self.versions.old.sites for old in other.duties]
            if False in outcomes and None not in outcomes and value not in before:
                text = literally(shortened(duty.text))
                operand = next(x.uncast(arg) for arg in value.args if arg.inputs)
                why = "the type of its operand, or a mask, leaves no other outcome"
                self.report(
                    rule,
                    duty.line,
                    [x.defined(value)],
                    (),
                    f"{text} {message}: here its operand is {{}}",
                    (operand,),
                    why,
                )


def _is_bounded_by_type(value: Expr) -> bool:
    """Its varying operand is unsigned beside a zero, or was narrower, or is masked."""
    operand = next(arg for arg in value.args if arg.inputs)
    beside_zero = value.op in x.ORDERINGS and not operand.type.signed and any(x.uncast(a).data == 0 for a in value.args)
    inner = x.uncast(operand)
    return beside_zero or inner.op in ("&", "%") or (1 < inner.type.bits < operand.type.bits and not inner.type.name)


def _not_negative(values: Sequence[Expr]) -> list[Fact]:
    return [Fact(x.binary(">=", value, ZERO), "") for value in values if value.type.signed]


def _is_scaled(value: Expr) -> bool:
    return x.uncast(value).op in ("*", "<<")


def _family(risk: Risk) -> str:
    return "overflow" if risk.rule == "wrap" else risk.rule


def _shape(risk: Risk, likely: x.Rewriter) -> Hashable:
    return _family(risk), x.skeleton(likely(risk.duty.value)), risk.duty.bound and x.skeleton(likely(risk.duty.bound))
