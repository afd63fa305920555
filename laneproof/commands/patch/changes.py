"""What a patch does to each integer expression: nothing, or something that a small input shows."""

from collections.abc import Iterable

from laneproof.commands.patch.change_filter import factors_count, is_numeric, is_worth_showing, mentions_numbers
from laneproof.commands.patch.findings import Findings, Why, shortened
from laneproof.commands.patch.proofs import Equivalence, prove
from laneproof.commands.patch.questions import Questions, Witness, relevant, stated
from laneproof.commands.patch.versions import Versions
from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.readings import may_have_changed, with_types
from laneproof.cxx.slice.slices import Fact, Guard, UseSite
from laneproof.cxx.slice.state import PURE, selector
from laneproof.cxx.syntax.lexical import tokens, words
from laneproof.support.results import Counterexample, Result, Verdict

_ALWAYS_DEFINED = ("input", "const", "cast", "maybe", "unless")


class ChangeFinder:
    def __init__(self, versions: Versions, questions: Questions, findings: Findings) -> None:
        self.versions, self.ask, self.findings = versions, questions, findings
        self._explained: set[Expr] = set()
        """Values, of either version, whose difference is accounted for."""
        self._same: dict[Expr, Expr] = {}
        """New values that equal old ones on every input. A call on either gives the same result."""
        self._unified = x.substitution({})
        self._differing: dict[UseSite, None] = {}
        self._shown: list[UseSite] = []
        self._proved: dict[UseSite, Result] = {}
        """Bounded ones too."""

    def compare_expressions(self) -> None:
        versions, pairs = self.versions, self.versions.pairs
        for site in versions.new.sites:
            if site in pairs and versions.is_edited(site):
                self._compare(pairs[site], site, versions.line_of(site))
        counters = {loop.identity: loop.counter for loop in versions.old.loops}
        for loop in versions.new.loops:
            if x.skeleton(before := counters.get(loop.identity, loop.counter)) is not x.skeleton(loop.counter):
                self._explained |= {before, loop.counter}
        for site in versions.new.sites:
            if not versions.is_edited(site):
                self._compare_unedited(pairs[site], site)
        for site in filter(self._is_telling, versions.added):
            self._omit(Why.NEW, site)
        for site in filter(self._is_telling, versions.removed):
            self.findings.omit(Why.REMOVED, versions.path, 0, f"{versions.name}: {shortened(site.text)}")
        self._withdraw_misleading()

    def compare_results(self) -> None:
        """All that a function returns, if it has no loop and no effect. Parts may differ when the whole does not."""
        versions, old, new = self.versions, self.versions.old.result, self.versions.new.result
        if not (old and new and (self._differing or versions.added or versions.removed)):
            return
        whole = ChangeFinder(versions, self.ask, found := Findings())
        whole._same, whole._unified = self._same, self._unified
        edited = [versions.line_of(site) for site in versions.new.sites if versions.is_edited(site)]
        whole._compare(old, new, min(edited or versions.changed, default=new.lines.start))
        for result in found.results:
            result.notes = []
            if result.verdict.passed:
                if not any(site.kind == "argument" for site in self._differing):
                    self.findings.results, self.findings.omissions = [result], []
            elif not self._shown and any(map(self._is_telling, (*versions.added, *versions.removed))):
                for proved in self._proved.values():
                    self.findings.withdraw(proved, Why.UNPROVED)
                self.findings.results.append(result)

    def compare_reach(self) -> None:
        """Where an `if` came or went, shows an input that now reaches other code."""
        versions = self.versions
        tests = [site for site in (*versions.added, *versions.removed) if site.kind in ("condition", "loop")]
        tests = [site for site in tests if self._is_telling(site) and mentions_numbers(site.text)]
        if not tests:
            return
        common = sorted(versions.pairs, key=lambda site: site.lines.start)
        branches = {new: [self._branches(site) for site in (versions.pairs[new], new)] for new in common}
        for test in tests:
            value, added = self.ask.likely(test.value), test in versions.added
            arms = {value, x.negation(value)}
            under = (new for new in common if any(fact.holds in arms for fact in branches[new][added]))
            if first := next(under, None):
                self._compare_reach(test, first, *branches[first])

    def _branches(self, site: UseSite) -> Guard:
        return tuple(fact for fact in self.ask.likely_facts(site.guard) if fact.kind == "branch")

    def _compare_reach(self, test: UseSite, new: UseSite, before: Guard, after: Guard) -> None:
        """`new` is the first expression that both versions have, and that one of them has under `test`."""
        versions, ask = self.versions, self.ask
        if self._is_explained(fact.holds for fact in set(before) ^ set(after)):
            return
        old, value, added = versions.pairs[new], ask.likely(test.value), test in versions.added
        was, now = (selector(relevant(guard, [value])) for guard in (before, after))
        shared = tuple(fact for fact in new.guard if fact in old.guard)
        if was is not now and (witness := ask.witness([x.binary("!=", was, now)], shared, was, now)):
            self._explained |= {value, x.negation(value)}
            outcome = "was reached, now is not" if witness[was] else "was not reached, now is"
            message = f"line {new.lines.start} {outcome}"
            result = self._show(old, new, versions.line_of(test if added else new), witness, message, was, now)
            result.notes = [f"{'new' if added else 'removed'} condition   {shortened(test.text, 200)}"]

    def _is_telling(self, site: UseSite) -> bool:
        return bool(site.value.inputs) and is_numeric(self.ask.likely(site.value))

    def _is_explained(self, values: Iterable[Expr]) -> bool:
        return bool(self._explained) and not self._explained.isdisjoint(x.nodes(values, deep=True))

    def _show(self, old: UseSite, new: UseSite, line: int, witness: Witness, message: str, *values: Expr) -> Result:
        result = self._result(old, new, line, Verdict.REFUTED)
        self._shown.append(new)
        self.ask.explain(result, witness, message, *values)
        return result

    def _result(self, old: UseSite, new: UseSite, line: int, verdict: Verdict) -> Result:
        result = Result(f"{self.versions.name}, line {line}: {shortened(new.text, 50)}", verdict, kind="change")
        result.location, result.advisory = self.versions.at(line), verdict is Verdict.REFUTED
        result.notes = [f"was   {shortened(old.text, 200)}", f"now   {shortened(new.text, 200)}"]
        if old.text == new.text:
            result.notes = [f"line {new.lines.start} is the same, but not what feeds it:   {shortened(new.text, 200)}"]
        self.findings.results.append(result)
        return result

    def _omit(self, why: Why, site: UseSite) -> None:
        self.findings.omit(why, self.versions.path, self.versions.line_of(site), shortened(site.text))

    def _differs(self, old: UseSite, new: UseSite, why: Why | None = None) -> None:
        self._differing[new] = None
        self._explained |= {old.value, new.value}
        if why:
            self._omit(why, new)

    def _compare_unedited(self, old: UseSite, new: UseSite) -> None:
        """The same text can have another value: a type or an assignment above it may have changed."""
        likely, versions = self.ask.likely, self.versions
        if (
            not new.value.type.bits
            or likely(old.value) is likely(new.value)
            or likely(old.value) is likely(self._unified(new.value))
        ):
            return
        moved = set(old.reads) ^ set(new.reads)
        retyped = x.skeleton(likely(old.value)) is x.skeleton(likely(new.value))
        assigned = [site for site in (*versions.added, *versions.removed) if site.kind == "assignment"]
        if self._is_explained([*moved] or [old.value, new.value]) or not (moved or retyped or assigned):
            self._differing[new] = None
            return self._omit(Why.FOLLOWS, new)
        parts = set() if retyped else set(x.nodes(moved))
        causes = [s for s in assigned if s.value in parts and s in versions.added and s.lines[0] <= new.lines[0]]
        self._compare(old, new, versions.line_of(causes[-1] if causes else new))
        if new in self._differing and not retyped:
            self._explained |= moved

    def _compare(self, old: UseSite, new: UseSite, line: int) -> None:
        if not (old.value.type.bits and new.value.type.bits):
            return None if new.kind == "call" else self._omit(Why.UNRELATED, new)
        if not (old.understood and new.understood):
            return self._differs(old, new, Why.UNPARSED)
        if self.ask.exhausted:
            return self._differs(old, new, Why.UNDECIDED)
        effects = {name: self._unified(after) for name, (_, after) in new.effects.items()}
        if effects != {name: after for name, (_, after) in old.effects.items()}:
            return self._compare_effects(old, new, line)
        a, b, likely, cautious = old.value, self._unified(new.value), self.ask.likely, self.ask.cautious()
        if not (likely(a).inputs or likely(b).inputs) and may_have_changed(a) and may_have_changed(b):
            a, b = cautious(a), cautious(b)  # they look constant only if a callee leaves a local alone
        if likely(a) is likely(b) and not (old.value is new.value and is_numeric(a)):
            if cautious(a) is cautious(b):
                return self._omit(Why.RENAMED, new) if likely(old.value) is likely(new.value) else None
            if not is_numeric(likely(a)) and with_types({})(cautious(a)) is not with_types({})(cautious(b)):
                return self._omit(Why.UNPROVED, new)
        elif not (a is b or self._is_worth_showing(old, new, likely(a), likely(b))):
            return self._differs(old, new, Why.UNRELATED)
        before, after = _total(old), self._unified(_total(new))
        unlike = x.binary("||", x.binary("!=", before, after), x.conjunction([before, x.differ(a, b)]))
        guard = tuple(Fact(self._unified(fact.holds), fact.text, fact.kind) for fact in new.guard)
        if not self.ask.reachable(unlike, old.guard + guard):
            return self._prove(old, new, line, unlike, guard)
        if self._follows_from_inner(old, new) or self._swaps_arms(old, new):
            return self._differs(old, new, Why.FOLLOWS)
        self._refute(old, new, line, (a, b), (before, after), old.guard + guard)

    def _is_worth_showing(self, old: UseSite, new: UseSite, a: Expr, b: Expr) -> bool:
        """Not if they read the same, and only what may have happened to memory tells their inputs apart."""
        if a.type.bits == 1 and new.kind != "result" and not mentions_numbers(old.text + new.text):
            return False
        by_name = x.substitution({item: x.unknown(self.ask.name(item), item.type) for item in a.inputs | b.inputs})
        return is_worth_showing(a, b) and (old.text != new.text or by_name(a) is not by_name(b))

    def _follows_from_inner(self, old: UseSite, new: UseSite) -> bool:
        """Its only edit is in an argument or index that has been shown by itself."""
        inner = {site.value: self.versions.pairs[site].value for site in self._shown if _encloses(new, site)}
        return bool(inner) and self.ask.likely(x.substitution(inner)(new.value)) is self.ask.likely(old.value)

    def _swaps_arms(self, old: UseSite, new: UseSite) -> bool:
        """A condition is negated, and what it guarded has moved to its other arm."""

        def arm(site: UseSite, test: UseSite) -> int:
            return sum((f.holds is test.value) - (f.holds is x.negation(test.value)) for f in site.guard)

        pairs = self.versions.pairs.items() if new.kind == "condition" else ()
        sides = {arm(after, new) * arm(before, old) for after, before in pairs} - {0}
        agree = x.binary("==", old.value, new.value)
        return sides == {-1} and self.ask.reachable(agree, old.guard + new.guard) is False

    def _prove(self, old: UseSite, new: UseSite, line: int, unlike: Expr, guard: Guard) -> None:
        """Only under the guards that both versions share, and with every doubt about calls taken against it."""
        if not (self.versions.old.provable and self.versions.new.provable):
            return self._differs(old, new, Why.UNPROVED)
        if new.declared and new.value.type.guessed and old.value.type.plain == new.value.type.plain:
            unlike = x.binary("||", unlike, x.retyped(old.value, new.value))  # `auto` hands the type on
        unlike = x.binary("||", unlike, x.presumed(PURE, x.FALSE, self._calls_differ(old, new)))
        sides = [old.value, *_computed(old)], [*map(self._unified, [new.value, *_computed(new)])]
        proof = prove(Equivalence(unlike, *sides, old.guard, guard), self.ask)
        if not proof.outcome.verdict.passed:
            reasons = {Verdict.REFUTED: Why.UNPROVED, Verdict.VACUOUS: Why.UNREACHED}
            return self._differs(old, new, reasons.get(proof.outcome.verdict, Why.UNDECIDED))
        if proof.facts or proof.outcome.narrowings:
            self._explained |= {old.value, new.value}
        elif old.value.type.plain == new.value.type.plain and self._is_interchangeable(old.value, new.value):
            self._same[new.value] = old.value
            self._unified = x.substitution(self._same)
        if self.versions.is_edited(new) or self.versions.added or self.versions.removed:
            result = self._proved[new] = proof.outcome.record(self._result(old, new, line, Verdict.PROVED))
            result.domain = "every input: it has the same value, and is defined on the same inputs"
            result.assumptions = stated(proof.facts)
            if proof.needs_guess:
                result.outside = self._with_another_type(old, new, line, unlike)

    def _calls_differ(self, old: UseSite, new: UseSite) -> Expr:
        """Whether a callee that is not followed runs more or less often: here, and not just at another place."""
        differ = x.FALSE
        if old.calls != [(name, self._unified(happens)) for name, happens in new.calls]:
            for callee in dict.fromkeys(name for name, _ in (*old.calls, *new.calls)):
                before, after = (found.times_called(callee) for found in (self.versions.old, self.versions.new))
                differ = x.binary("||", differ, x.differ(before, self._unified(after)))
        return differ

    def _with_another_type(self, old: UseSite, new: UseSite, line: int, unlike: Expr) -> Counterexample | None:
        """An input on which they differ if a guess is wrong."""
        values, totals, guard = (old.value, new.value), (_total(old), _total(new)), old.guard + new.guard
        changed = x.conjunction([*totals, x.differ(*values)])
        for ask in self.ask.with_other_types([unlike, *[f.holds for f in self.ask.likely_guard(guard, unlike)]]):
            if witness := ask.witness([changed, unlike], guard, *values, *totals):
                was, now = _outcomes(ask, witness, values, totals)
                if was == now:
                    was, now = [f"{was} as {ask.likely(value).type}" for value in values]
                message = f"with {'; '.join(ask.guesses(values, guard))}, was {was}, now {now}"
                return ask.counterexample(witness, message, self.versions.at(line), *values)
        return None

    def _is_interchangeable(self, old: Expr, new: Expr) -> bool:
        """Wherever they stand, so without regard to the locals beside them."""
        if old is (new := self._unified(new)) or new.op in ("input", "const") or old.type.guessed != new.type.guessed:
            return False
        unlike = x.binary(
            "||", x.binary("!=", x.defined(old), x.defined(new)), x.conjunction([x.defined(old), x.differ(old, new)])
        )
        claim = Equivalence(x.binary("||", unlike, x.retyped(old, new)), [old], [new])
        return prove(claim, self.ask).outcome.verdict is Verdict.PROVED

    def _refute(
        self, old: UseSite, new: UseSite, line: int, values: tuple[Expr, Expr], totals: tuple[Expr, Expr], guard: Guard
    ) -> None:
        (before, after), likely = totals, self.ask.likely
        changed = x.conjunction([before, after, x.differ(*values)])
        lost, gained = x.conjunction([before, x.negation(after)]), x.conjunction([after, x.negation(before)])
        telling = x.binary("&&", changed, factors_count(map(likely, values)))
        witness = self.ask.witness([telling, changed, lost, gained], guard, *values, *totals)
        if not witness:
            return self._differs(old, new, Why.UNDECIDED)
        self._differs(old, new)
        was, now = _outcomes(self.ask, witness, values, totals)
        result = self._show(old, new, line, witness, f"was {was}, now {now}", *values)
        if not witness[likely(before)] and self.ask.possible(x.binary("||", changed, lost), guard) is False:
            result.notes.append("a refinement: where both are reached, the patch only removes undefined behaviour")

    def _compare_effects(self, old: UseSite, new: UseSite, line: int) -> None:
        """`j++ <= n` and `j <= n` have one value, but leave `j` with two."""
        for name, (start, _) in (old.effects | new.effects).items():
            a, b = (self.ask.likely(site.effects.get(name, (start, start))[1]) for site in (old, new))
            guard = old.guard + new.guard
            if a.type.bits and b.type.bits and (witness := self.ask.witness([x.differ(a, b)], guard, a, b)):
                message = f"its side effect differs: {name} was left at {witness.text(a)}, now {witness.text(b)}"
                self._show(old, new, line, witness, message, a, b)
                return self._differs(old, new)
        a, b = self.ask.likely(old.value), self.ask.likely(new.value)
        if is_worth_showing(a, b) and a is not b and self.ask.reachable(x.differ(a, b), old.guard + new.guard):
            return self._refute(old, new, line, (a, b), (_total(old), _total(new)), old.guard + new.guard)
        self._differs(old, new, Why.UNRELATED)

    def _withdraw_misleading(self) -> None:
        """A true equivalence can mislead: it may be part of what differs, or of a type that matters later."""
        unsettled = [*self._differing, *self.versions.added]
        for site, result in self._proved.items():
            old = self.versions.pairs[site]
            retyped = site.value.type.plain != old.value.type.plain and site.kind != "index"
            used = retyped and (site.kind != "assignment" or any(site.target in words(use.text) for use in unsettled))
            elsewhere = not site.declared and tokens(site.target) != tokens(old.target)
            # A bounded argument is never unified with the old one, so its call differs for that reason alone.
            outer = [] if site.kind == "argument" and result.narrowings else self._differing
            part = site.node.type == "update_expression" or any(_encloses(other, site) for other in outer)
            rebound = site.declared and _is_reference(site) != _is_reference(old)
            if used or elsewhere or part or rebound:
                self.findings.withdraw(result, Why.UNPROVED)


def _outcomes(ask: Questions, witness: Witness, values: Iterable[Expr], totals: Iterable[Expr]) -> list[str]:
    return [
        witness.text(ask.likely(value)) if witness[ask.likely(total)] else "undefined"
        for value, total in zip(values, totals, strict=True)
    ]


def _is_reference(declaration: UseSite) -> bool:
    return "&" in declaration.text.partition("=")[0]


def _encloses(outer: UseSite, inner: UseSite) -> bool:
    return outer.node.start_byte <= inner.node.start_byte and inner.node.end_byte <= outer.node.end_byte


def _total(site: UseSite) -> Expr:
    """Whether it is defined, and so are the locals that it names: they were computed even if it does not use them."""
    return x.conjunction(map(x.defined, _computed(site)))


def _computed(site: UseSite) -> list[Expr]:
    values = [value for value in dict.fromkeys([site.value, *site.reads]) if value.type.bits]
    return [value for value in values if any(node.op not in _ALWAYS_DEFINED for node in x.nodes([value]))]
