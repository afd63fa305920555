"""Floating-point results that the language leaves open: a NaN's bits, a zero's sign, whether a product is fused.

Each is a free variable with a usual value, which is our guess at the machine's. A failure is looked for at the usual
values, and a pass is then tried on all the others.
"""

from collections.abc import Hashable, Iterable, Sequence
from itertools import count

from laneproof.smt import terms as t
from laneproof.smt.terms import Term, floats
from laneproof.support.errors import Unsupported
from laneproof.support.results import Narrowing, NarrowingKind
from laneproof.support.softfloat import Format
from laneproof.verify.problem import Obligation

_SERIAL = count()


class OpenResult(Unsupported):
    """Only a native run can tell whether the input fails."""


def factors_of(name: str, format: Format, operands: Sequence[Term]) -> tuple[Term, Term] | None:
    """If the operation is a product. Compilers take `x + x` for one."""
    if name == "add" and operands[0] is operands[1]:
        return operands[0], floats.number(format, 2)
    return (operands[0], operands[1]) if name == "mul" else None


class FloatChoices:
    """Two runs may share these. The second is then compared with a first that made the same choices where it could."""

    def __init__(self) -> None:
        self._variables: dict[Hashable, Term] = {}
        self._usual: dict[Term, Term] = {}
        self._topics: dict[Term, str] = {}
        self._unpredictable: list[Term] = []
        self.functions: dict[t.FunctionSymbol, str] = {}
        """The names of those that are not modelled, such as `expf`."""
        self._inexact: dict[Term, str] = {}

    def variable(self, key: Hashable, topic: str, usual: Term, *, is_predictable: bool = True) -> Term:
        """One run must never give the same key twice. A native run says nothing of a choice that is not predictable."""
        if key not in self._variables:
            variable = self._variables[key] = t.var(f"{topic} #{next(_SERIAL)}", usual.sort)
            self._usual[variable], self._topics[variable] = usual, topic
            if not is_predictable:
                self._unpredictable.append(variable)
        return self._variables[key]

    def inexact(self, width: int, reason: str) -> Term:
        """A result that fast math or the like lets be anything. A proof may pass through it, and no failure may."""
        symbol = t.FunctionSymbol(f"inexact result of {width} bits", (width,), width)
        self.functions[symbol] = "inexact floating point"
        result = t.apply(symbol, t.var(f"inexact #{next(_SERIAL)}", width))
        self._inexact[result.args[0]] = reason
        return result

    def why_inexact(self, condition: Term) -> str:
        """Empty unless it depends on such a result."""
        leaves = t.walk([condition]) if self._inexact else ()
        return next((self._inexact[leaf] for leaf in leaves if leaf in self._inexact), "")

    def narrowings(self, obligations: Sequence[Obligation]) -> dict[Narrowing, Term]:
        """Within them, a failure has the usual choices, and would also be one if each unpredictable choice changed."""
        conditions = [obligation.violated for obligation in obligations]
        if not (involved := self._among(conditions)):
            return {}
        within = list(map(t.eq, involved, self.as_usual(involved)))
        if changed := {each: t.bvnot(self._usual[each]) for each in self._unpredictable if each in involved}:
            fails = t.or_(*[obligation.violated for obligation in obligations if obligation.conclusive])
            within.append(t.implies(fails, *t.substitute([fails], changed)))
        text = f"the result does not depend on {' or on '.join(self.topics(conditions))}"
        return {Narrowing(NarrowingKind.FLOAT, text): t.and_(*within)}

    def as_usual(self, terms: Iterable[Term]) -> list[Term]:
        terms = list(terms)
        while involved := self._among(terms):  # a usual NaN is an earlier one, passed on
            terms = t.substitute(terms, {each: self._usual[each] for each in involved})
        return terms

    def settled(self, condition: Term) -> Term:
        """For a run on one input: its value if the usual choices and their opposites agree. Else `OpenResult`."""
        if not (topics := [*self.topics([condition]), *self.functions_in([condition])]):
            return condition
        opposites = {each: t.bvnot(self._usual[each]) for each in self._among([condition])}
        usual, opposite = self.as_usual([condition, *t.substitute([condition], opposites)])
        if usual is not opposite or self.functions_in([usual]):
            raise OpenResult(f"it depends on {topics[-1]}")
        return usual

    def topics(self, terms: Iterable[Term]) -> list[str]:
        return sorted({self._topics[each] for each in self._among(terms)})

    def functions_in(self, terms: Iterable[Term]) -> list[str]:
        applied = {term.data for term in t.walk(terms) if term.op == "apply"} if self.functions else set()
        return [f"the value of {name}" for symbol, name in self.functions.items() if symbol in applied]

    def _among(self, terms: Iterable[Term]) -> list[Term]:
        return [term for term in t.walk(terms) if term in self._usual] if self._usual else []
