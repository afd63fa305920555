"""What a patch does to each integer expression: nothing, or something that a small input shows."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from laneproof.patch import expressions as x
from laneproof.patch.expressions import Expr
from laneproof.patch.findings import Findings, Why
from laneproof.patch.fragments import shortened
from laneproof.patch.questions import Questions, Witness, relevant
from laneproof.patch.slices import Fact, Guard, Site
from laneproof.patch.state import selector
from laneproof.patch.versions import Versions
from laneproof.results import Result, Verdict

_TESTS = ("condition", "loop")


class Comparison:
    def __init__(self, versions: Versions, questions: Questions, findings: Findings) -> None:
        self.versions, self.ask, self.findings = versions, questions, findings
        self._same: dict[Expr, Expr] = {}
        """New values that equal old ones on every input. A call on either gives the same result."""
        self._explained: set[Expr] = set()
        """Values, of either version, whose difference is accounted for."""
        self._differing: list[Site] = []
        self._proved: dict[Site, Result] = {}

    def run(self) -> None:
        versions, pairs = self.versions, self.versions.pairs
        kept = set(pairs.values())
        added = [site for site in versions.new.sites if site not in pairs]
        removed = [site for site in versions.old.sites if site not in kept]
        for site in versions.new.sites:
            if site in pairs and versions.is_edited(site):
                self._compare(pairs[site], site, versions.line_of(site))
        steps = {loop.identity: loop for loop in versions.old.loops}
        for loop in versions.new.loops:
            if loop.identity in steps and steps[loop.identity].counter is not loop.counter:
                self._explained |= {loop.counter, steps[loop.identity].counter}
        for site in versions.new.sites:
            if not versions.is_edited(site):
                self._compare_unedited(pairs[site], site, added)
        self._reach(added, removed)
        self._withdraw_retyped()
        for site in filter(self._is_telling, added):
            self._omit(Why.NEW, site)
        for site in filter(self._is_telling, removed):
            self.findings.omit(Why.REMOVED, versions.path, 0, f"{versions.name}: {shortened(site.text)}")

    def _is_telling(self, site: Site) -> bool:
        return bool(site.value.inputs) and _is_numeric(self.ask.likely(site.value))

    def _omit(self, why: Why, site: Site) -> None:
        self.findings.omit(why, self.versions.path, self.versions.line_of(site), shortened(site.text))

    def _unified(self, value: Expr) -> Expr:
        return x.substitution(self._same)(value) if self._same else value

    def _is_explained(self, values: Iterable[Expr]) -> bool:
        return bool(self._explained) and not self._explained.isdisjoint(x.nodes(values, deep=True))

    def _compare_unedited(self, old: Site, new: Site, added: Sequence[Site]) -> None:
        """The same text can have another value: a type, a constant or an assignment above it may have changed."""
        likely = self.ask.likely
        if likely(old.value) is likely(new.value) or likely(old.value) is likely(self._unified(new.value)):
            return
        moved = set(old.reads) ^ set(new.reads)
        retyped = x.skeleton(likely(old.value)) is x.skeleton(likely(new.value))
        if self._is_explained([*moved] or [old.value, new.value]):
            self._differing.append(new)
            return self._omit(Why.FOLLOWS, new)
        parts = set(x.nodes(moved))
        causes = [
            site
            for site in added
            if site.kind == "assignment" and site.value in parts and site.lines[0] <= new.lines[0]
        ]
        line = self.versions.line_of(causes[-1]) if causes and not retyped else self.versions.line_of(new)
        self._compare(old, new, line)
        if new in self._differing and not retyped:
            self._explained |= moved

    def _compare(self, old: Site, new: Site, line: int) -> None:
        if not (old.value.type.bits and new.value.type.bits):
            return self._omit(Why.UNRELATED, new)
        if not (old.understood and new.understood):
            return self._differs(old, new, Why.UNPARSED)
        if self.ask.exhausted:
            return self._differs(old, new, Why.UNDECIDED)
        a, b = old.value, self._unified(new.value)
        if old.effects.keys() != new.effects.keys() or any(
            e[1] is not self._unified(new.effects[k][1]) for k, e in old.effects.items()
        ):
            return self._compare_effects(old, new, line)
        if self.ask.likely(a) is self.ask.likely(b) and (b is not new.value or not _is_numeric(a)):
            return self._omit(Why.RENAMED, new) if b is new.value else None
        if not (a is b or _is_worth_showing(self.ask.likely(a), self.ask.likely(b))):
            return self._differs(old, new, Why.UNRELATED)
        before, after = _total(old), self._unified(_total(new))
        unlike = x.binary("||", x.binary("!=", before, after), x.conjunction([before, x.differ(a, b)]))
        guard = tuple(Fact(self._unified(fact.holds), fact.text, fact.kind) for fact in new.guard)
        if not self.ask.reachable(unlike, old.guard + guard):
            return self._prove(old, new, unlike, guard)
        if self._follows_from_inner(old, new):
            return self._differs(old, new, Why.FOLLOWS)
        self._refute(old, new, line, (a, b), (before, after), old.guard + guard)

    def _follows_from_inner(self, old: Site, new: Site) -> bool:
        """Its only edit is in an argument or index that has been compared by itself."""
        inner = {
            site.value: self.versions.pairs[site].value
            for site in self._differing
            if new.node.start_byte <= site.node.start_byte and site.node.end_byte <= new.node.end_byte
        }
        return bool(inner) and self.ask.likely(x.substitution(inner)(new.value)) is self.ask.likely(old.value)

    def _differs(self, old: Site, new: Site, why: Why | None = None) -> None:
        self._differing.append(new)
        self._explained |= {old.value, new.value}
        if why:
            self._omit(why, new)

    def _prove(self, old: Site, new: Site, unlike: Expr, guard: Guard) -> None:
        """Only under the guards that both versions share, and with every doubt about calls taken against it."""
        cautious = self.ask.cautious
        earlier = {cautious(fact.holds) for fact in old.guard}
        shared = [Fact(cautious(f.holds), f.text, f.kind) for f in guard if cautious(f.holds) in earlier]
        facts: Guard = ()
        outcome = self.ask.never(cautious(unlike), x.TRUE)
        if outcome.verdict is Verdict.REFUTED and (facts := relevant(shared, [cautious(unlike)])):
            outcome = self.ask.never(cautious(unlike), x.conjunction(fact.holds for fact in facts))
        if outcome.verdict is not Verdict.PROVED:
            reasons = {Verdict.REFUTED: Why.UNPROVED, Verdict.VACUOUS: Why.UNREACHED}
            return self._differs(old, new, reasons.get(outcome.verdict, Why.UNDECIDED))
        if not facts and old.value.type.plain == new.value.type.plain and new.value.op not in ("input", "const"):
            self._same[new.value] = old.value
        elif facts:
            self._explained |= {old.value, new.value}
        if self.versions.is_edited(new):
            result = self._proved[new] = self._result(old, new, self.versions.line_of(new), Verdict.PROVED)
            result.domain = "every input: this expression has the same value, and is defined on the same inputs"
            result.assumptions = self.ask.assumptions(facts, old.value, new.value)

    def _refute(
        self, old: Site, new: Site, line: int, values: tuple[Expr, Expr], totals: tuple[Expr, Expr], guard: Guard
    ) -> None:
        before, after = totals
        changed = x.conjunction([before, after, x.differ(*values)])
        lost, gained = x.conjunction([before, x.negation(after)]), x.conjunction([after, x.negation(before)])
        telling = x.binary("&&", changed, _factors_count(map(self.ask.likely, values)))
        witness = self.ask.witness([telling, changed, lost, gained], guard, *values, *totals)
        if not witness:
            return self._differs(old, new, Why.UNDECIDED)
        self._differs(old, new)
        was, now = (self._text(witness, value, total) for value, total in zip(values, totals, strict=True))
        result = self._show(old, new, line, witness, f"was {was}, now {now}", *values)
        if was == "undefined" and self.ask.possible(x.binary("||", changed, lost), guard) is False:
            result.notes.append("a refinement: where both are reached, the patch only removes undefined behaviour")

    def _text(self, witness: Witness, value: Expr, total: Expr) -> str:
        return witness.text(self.ask.likely(value)) if witness[self.ask.likely(total)] else "undefined"

    def _compare_effects(self, old: Site, new: Site, line: int) -> None:
        """`j++ <= n` and `j <= n` have one value, but leave `j` with two."""
        for name, (start, _) in (old.effects | new.effects).items():
            a, b = (site.effects.get(name, (start, start))[1] for site in (old, new))
            if (
                a.type.bits
                and b.type.bits
                and (witness := self.ask.witness([x.differ(a, b)], old.guard + new.guard, a, b))
            ):
                was, now = (witness.text(self.ask.likely(value)) for value in (a, b))
                self._show(
                    old, new, line, witness, f"its side effect differs: {name} was left at {was}, now {now}", a, b
                )
                return self._differs(old, new)
        self._differs(old, new, Why.UNRELATED)

    def _reach(self, added: Sequence[Site], removed: Sequence[Site]) -> None:
        """Where an `if` came or went, says so for the first expression that both versions have under it."""
        likely = self.ask.likely
        for test in (site for site in (*added, *removed) if site.kind in _TESTS and self._is_telling(site)):
            arms = {likely(test.value), x.negation(likely(test.value))}
            for new, old in sorted(self.versions.pairs.items(), key=lambda pair: pair[0].lines.start):
                guards = [
                    [fact for fact in self.ask.likely_facts(s.guard) if fact.kind == "branch"] for s in (old, new)
                ]
                own, other = guards[::-1] if test in added else guards
                if arms.isdisjoint(fact.holds for fact in own) or self.ask.exhausted:
                    continue
                if self._is_explained(fact.holds for fact in set(own) ^ set(other)) or not arms.isdisjoint(
                    f.holds for f in other
                ):
                    break
                was, now = (selector(relevant(guard, arms)) for guard in guards)
                self._explained |= arms
                if witness := self.ask.witness(
                    [x.binary("!=", was, now)], tuple(f for f in new.guard if f in old.guard), was, now
                ):
                    message = "was reached, now is not" if witness[was] else "was not reached, now is"
                    line = self.versions.line_of(test if test in added else new)
                    result = self._show(old, new, line, witness, f"line {new.lines.start} {message}", was, now)
                    result.notes = [f"{'new' if test in added else 'removed'} condition   {shortened(test.text, 200)}"]
                break

    def _withdraw_retyped(self) -> None:
        """A variable's new type is harmless only if it is so wherever the variable is used."""
        unsettled = [*self._differing, *[site for site in self.versions.new.sites if site not in self.versions.pairs]]
        for site, result in self._proved.items():
            retyped = site.value.type.plain != self.versions.pairs[site].value.type.plain
            if retyped and (site.kind != "assignment" or any(site.value in x.nodes(use.reads) for use in unsettled)):
                self.findings.withdraw(result, Why.UNPROVED)

    def _result(self, old: Site, new: Site, line: int, verdict: Verdict) -> Result:
        result = Result(f"{self.versions.name}, line {line}: {shortened(new.text, 50)}", verdict, kind="change")
        result.location, result.advisory = self.versions.at(line), verdict is Verdict.REFUTED
        result.notes = [f"was   {shortened(old.text, 200)}", f"now   {shortened(new.text, 200)}"]
        if old.text == new.text:
            result.notes = [
                f"unedited, at line {new.lines.start}, but what feeds it changed:   {shortened(new.text, 200)}"
            ]
        self.findings.results.append(result)
        return result

    def _show(self, old: Site, new: Site, line: int, witness: Witness, message: str, *values: Expr) -> Result:
        result = self._result(old, new, line, Verdict.REFUTED)
        self.ask.explain(result, witness, message, *values)
        return result


def _total(site: Site) -> Expr:
    """Whether it is defined, and so are the locals that it names: they were computed even if it does not use them."""
    return x.conjunction(x.defined(value) for value in dict.fromkeys([site.value, *site.reads]) if value.type.bits)


def _factors_count(values: Iterable[Expr]) -> Expr:
    """No input that multiplies or divides is zero: a witness with an element size of 0 tells little."""
    factors = [x.uncast(arg) for node in x.nodes(values) if node.op in ("*", "/", "%") for arg in node.args]
    return x.conjunction(x.cast(factor, x.BOOL) for factor in dict.fromkeys(factors) if factor.op == "input")


def _is_number(node: Expr) -> bool:
    return node.op == "const" and node.type.bits > 1


def _features(value: Expr) -> Counter[Hashable]:
    """Its arithmetic, orderings, widths and plain numbers. Logic, tests of pointers and enumerators have none."""
    features: Counter[Hashable] = Counter()
    for node in x.nodes([value]):
        if node.op in (*x.ARITHMETIC, *x.ORDERINGS):
            features[node] += 1
        elif node.op in ("==", "!=", "?:") and any(_is_number(arg) for arg in map(x.unconverted, node.args)):
            features[node.op, *node.args[-2:]] += 1
        elif node.op == "cast" and 1 < node.type.bits and node.inputs and node.args[0].type.bits > 1:
            features[node.type, node.args[0]] += 0
    return features


def _is_numeric(value: Expr) -> bool:
    return bool(+_features(value))


def _is_worth_showing(a: Expr, b: Expr) -> bool:
    before, after = ({item.key for item in value.inputs} for value in (a, b))
    if before == after:
        return bool(before) or all(_is_number(x.unconverted(v)) or _is_numeric(v) for v in (a, b))
    if before and after and before.isdisjoint(after):
        return False
    numbers = [_is_number(x.unconverted(value)) for value in (a, b)]
    return +_features(a) != +_features(b) or any(numbers)
