"""Obligations that a patch breaks, and those of new code that are suspect.

With free inputs almost any obligation can fail, so a failure alone is never reported.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property

from laneproof.commands.patch.findings import Findings, Why, literally, shortened
from laneproof.commands.patch.obligations import UNDEFINED, Risk, risks_of
from laneproof.commands.patch.questions import SMALL, Questions
from laneproof.commands.patch.suspects import Sign, Suspect
from laneproof.commands.patch.versions import Versions
from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.readings import may_have_changed
from laneproof.cxx.slice.slices import Guard, UseSite
from laneproof.support.results import Result, Verdict


class Reporter(ABC):
    def __init__(self, versions: Versions, questions: Questions, findings: Findings) -> None:
        self.versions, self.ask, self.findings = versions, questions, findings
        self.sites = [site for site in versions.new.sites if site.understood]

    @abstractmethod
    def run(self) -> None: ...

    def has(self, line: int) -> bool:
        """One hazard on a line is enough."""
        return any(r.kind == "hazard" and r.location == self.versions.at(line) for r in self.findings.results)

    def report(
        self,
        rule: str,
        line: int,
        conditions: Sequence[Expr],
        guard: Guard,
        message: str,
        shown: Sequence[Expr],
        why: str,
        certain: bool = False,
    ) -> None:
        """Adds a hazard if some input meets a condition, the first for choice. `message` has a `{}` for each shown."""
        witness = None if self.has(line) else self.ask.witness(conditions, guard, *shown)
        if witness:
            result = Result(rule, Verdict.REFUTED, notes=[why])
            result.location, result.advisory = self.versions.at(line), not certain
            values = [witness.text(self.ask.likely(value)) for value in shown]
            self.ask.explain(result, witness, message.format(*values), *shown)
            self.findings.add_hazard(result, f"{self.versions.name}, line {line}", rule)


class Hazards(Reporter):
    def run(self) -> None:
        for site in self.sites:
            for risk in risks_of(site, self.ask.likely):
                if not self.has(risk.check.line) and self._key(risk) not in self._unchanged:
                    self._examine(risk)

    @cached_property
    def _old(self) -> dict[UseSite, list[Risk]]:
        return {site: list(risks_of(site, self.ask.likely)) for site in self.versions.old.sites}

    @cached_property
    def _unchanged(self) -> set[Hashable]:
        return {self._key(risk) for risks in self._old.values() for risk in risks}

    @cached_property
    def _by_shape(self) -> dict[Hashable, list[Risk]]:
        found = defaultdict(list)
        for risk in (risk for risks in self._old.values() for risk in risks):
            found[risk.shape].append(risk)
        return found

    def _guard(self, risk: Risk) -> Guard:
        return self.ask.likely_guard(risk.check.guard, risk.fails)

    def _key(self, risk: Risk) -> Hashable:
        return (risk.fails, frozenset(self._guard(risk))) if self.versions.old.sites else None

    def _examine(self, risk: Risk) -> None:
        sign = self._sign(risk)
        if not sign:
            if self.versions.touches(risk.site.lines) and Suspect(risk, self.versions.new, self.ask).is_worth_a_note():
                self.findings.omit(Why.WEAK, self.versions.path, risk.check.line, shortened(risk.check.text))
        elif self._needs_a_guess(risk, sign):
            self.findings.omit(Why.GUESSED, self.versions.path, risk.check.line, shortened(risk.check.text))
        else:
            where = f" in {risk.check.inside}" if risk.check.inside else ""
            message = literally(f"{shortened(risk.check.text)}{where}: ") + risk.message
            conditions = [x.binary("&&", risk.fails, risk.edge or x.TRUE), risk.fails]
            line, guard = risk.check.line, risk.check.guard
            self.report(risk.rule, line, conditions, guard, message, risk.shown, sign, self._is_certain(risk))

    def _sign(self, risk: Risk) -> Sign | None:
        """Why the patch is to blame for a failure, if it is."""
        olds = self._counterparts(risk)
        sign = self._broken(risk, olds) or self._narrowed(risk)
        if sign or not self.versions.touches(risk.site.lines):
            return sign
        sign = Suspect(risk, self.versions.new, self.ask).sign()
        was_there = sign and any(Suspect(old, self.versions.old, self.ask).sign() is sign for old in olds)
        return None if was_there else sign

    def _needs_a_guess(self, risk: Risk, sign: Sign) -> bool:
        """Whether other types for the unknowns leave the same operation with nothing to report."""
        values = [risk.value, risk.fails, *[fact.holds for fact in self._guard(risk)]]
        narrow = [x.CType(8)] if sign in (Sign.HELD, Sign.HELD_ON_SMALL) else []  # it may make a guard needless
        for ask in self.ask.with_other_types(values, *narrow):
            retyped = Hazards(self.versions, ask, self.findings)
            twins = [twin for twin in risks_of(risk.site, ask.likely) if twin.check is risk.check]
            if not any(twin.rule == risk.rule and retyped._sign(twin) for twin in twins):
                return True
        return False

    def _is_certain(self, risk: Risk) -> bool:
        """Nothing stands between the function's entry and the failure but loops that count to it."""
        values = [risk.fails, *[fact.holds for fact in self.ask.likely_facts(risk.check.guard)]]
        sure = not (may_have_changed(risk.check.value) or any(n.type.guessed for n in x.nodes([risk.check.value])))
        return (
            risk.rule in UNDEFINED and sure and all(value.inputs <= self.versions.new.full_counts for value in values)
        )

    def _counterparts(self, risk: Risk) -> list[Risk]:
        paired = self.versions.pairs.get(risk.site)
        nearby = [old for old in self._old[paired] if old.family == risk.family] if paired else []
        same = [old for old in nearby if old.shape == risk.shape or old.check.text == risk.check.text]
        alike = [
            old for old in nearby if risk.rule == "index" or (old.value.op == risk.value.op and risk.rule != "assert")
        ]
        return same or alike or self._by_shape.get(risk.shape, [])

    def _broken(self, risk: Risk, olds: list[Risk]) -> Sign | None:
        guards = [self._guard(old) for old in olds]
        read = [*[old.fails for old in olds], *[fact.holds for guard in guards for fact in guard]]
        if not olds or not {i.key for i in risk.fails.inputs} <= {i.key for value in read for i in value.inputs}:
            return None  # a new input is free, so it would break anything
        if risk.site.node.type == "update_expression" or (risk.rule == "remainder" and not all(guards)):
            return None  # any counter can be made to wrap, and most divisions are meant to round

        def held(limit: int | None) -> bool:
            return all(
                self.ask.possible(old.fails, guard, limit) is False for old, guard in zip(olds, guards, strict=True)
            )

        if not self.ask.possible(risk.fails, self._guard(risk), SMALL):
            meant = risk.rule == "wrap" and risk.value.op != "-" and risk.fails is not olds[0].fails
            broken = not meant and self.ask.possible(risk.fails, self._guard(risk)) and held(None)
            return Sign.HELD if broken else None
        if not held(SMALL):
            return None
        return Sign.HELD if held(None) else Sign.HELD_ON_SMALL

    def _narrowed(self, risk: Risk) -> Sign | None:
        paired, value = self.versions.pairs.get(risk.site), risk.value
        if not paired or risk.rule not in ("wrap", "overflow", "shift") or value.op == "-":
            return None
        for old in (self.ask.likely(check.value) for check in paired.checks if check.kind == "operation"):
            wider = old.op == value.op and old.type.bits > value.type.bits and x.skeleton(old) is x.skeleton(value)
            if wider and self.ask.reachable(x.binary("&&", risk.fails, x.defined(old)), self._guard(risk)):
                return Sign.WAS_WIDER
        return None
