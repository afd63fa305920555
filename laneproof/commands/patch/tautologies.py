"""Constant comparisons and truncating masks in new code, like -Wtautological-compare."""

from laneproof.commands.patch.findings import literally, shortened
from laneproof.commands.patch.hazards import Reporter
from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.slices import SafetyCheck


class Tautologies(Reporter):
    def run(self) -> None:
        likely, versions = self.ask.likely, self.versions
        earlier = {likely(check.value) for site in versions.old.sites for check in site.checks}
        for site in self.sites:
            if site.kind == "assert":
                continue
            for check in site.checks:
                value = likely(check.value)
                known = value.inputs and not any(part.type.guessed for part in (check.value, *check.value.args))
                if known and check.kind == "operation" and not check.expanded and value not in earlier:
                    self._examine(check, value)

    def _examine(self, check: SafetyCheck, value: Expr) -> None:
        text, varying = literally(shortened(check.text)), [arg for arg in value.args if arg.inputs]
        guesses = any(item.type.guessed for item in value.inputs)
        if value.op == "&" and value.type.bits == 64 and (mask := next(filter(_is_short_mask, value.args), None)):
            other = value.args[value.args[0] is mask]
            loses = x.cast(x.binary(">>", x.cast(other, x.U64), x.constant(32)), x.BOOL)
            why = "the mask is inverted in 32 bits, so it clears the upper half too"
            self.report(
                "short-mask", check.line, [loses], check.guard, f"{text}: {{}} becomes {{}}", (other, value), why
            )
        elif not guesses and len(varying) == 1 and len(value.args) == 2 and _is_limited(value, varying[0]):
            possible = [self.ask.reachable(test, ()) for test in (x.cast(value, x.BOOL), x.negation(value))]
            if possible == [False, True] or (possible == [True, False] and value.type.bits == 1):
                outcome = str(possible[0]).lower() if value.type.bits == 1 else "0"
                message = f"{text} is always {outcome}; here its operand is {{}}"
                why = "a type or a mask leaves no other outcome"
                self.report("constant", check.line, [x.defined(value)], (), message, (x.uncast(varying[0]),), why)


def _is_short_mask(value: Expr) -> bool:
    return value.op == "cast" and value.args[0].op == "~" and value.args[0].type.plain == x.UNSIGNED


def _is_limited(value: Expr, operand: Expr) -> bool:
    """Other operations that never vary do so because of a named constant, which another build may set otherwise."""
    inner, other = x.uncast(operand), x.uncast(value.args[value.args[0] is operand])
    if value.op in x.ORDERINGS and not operand.type.signed and other.data == 0:
        return True
    if value.op == "&" and other.op in x.COMPARISONS:  # `a & 3 == 0`
        return True
    narrow = inner.op in ("&", "%") or (1 < inner.type.bits < operand.type.bits and not inner.type.name)
    return narrow and (value.op in x.COMPARISONS or (value.op in (">>", "&") and other.data != 0))
