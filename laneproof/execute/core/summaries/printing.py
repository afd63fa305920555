"""A summary as an invariant in the source's terms."""

from collections.abc import Mapping

from laneproof.execute.core.summaries.loop import LoopSummary
from laneproof.execute.core.summaries.outlines import mentions, without_widths
from laneproof.smt import terms as t
from laneproof.smt.terms import BOOL, FunctionSymbol, Term

_MAX_LENGTH = 200  # of a clause
_MAX_DEPTH = 14
_CHOICE, _OR, _AND, _COMPARISON, _BITS, _SUM, _PRODUCT, _ATOM = range(8)
_INFIX = {
    **{"eq": ("==", _COMPARISON), "lt": ("<", _COMPARISON), "slt": ("<", _COMPARISON)},
    **{"bvor": ("|", _BITS), "bvxor": ("^", _BITS), "bvand": ("&", _BITS)},
    **{"shl": ("<<", _BITS), "lshr": (">>", _BITS), "ashr": (">>", _BITS)},
    **{"add": ("+", _SUM), "sub": ("-", _SUM), "mul": ("*", _PRODUCT)},
    **{"div": ("/", _PRODUCT), "sdiv": ("/", _PRODUCT), "mod": ("%", _PRODUCT), "srem": ("%", _PRODUCT)},
}


def describe(summary: LoopSummary, names: Mapping[Term | FunctionSymbol, str], *, python: bool = False) -> list[str]:
    """One clause a line. `names` has the source's names for values that the loop does not change: any terms.

    It is for reading only: changes of width are left out, and so are temporaries.
    """
    loop, passes, values = summary.loop, summary.passes, summary.state.scalars
    known = dict(names)
    known.update((scalar.variable, scalar.name) for scalar in loop.scalars)
    pass_terms = [loop.continues, *[x.next for x in loop.scalars], *[array.next.body for array in loop.arrays]]
    read = set(t.walk(pass_terms))
    scalars = [scalar for scalar in loop.scalars if scalar.variable in read]
    counter = next((x for x in scalars if without_widths(values[x.variable]) is passes), None)
    known[passes] = counter.name if counter else "passes"
    printer = _Printer(known, python)
    clauses = [printer.text(fact) for fact in summary.invariants if fact is not t.TRUE]
    for scalar in scalars:
        value = values[scalar.variable]
        if value.op == "apply" and value.data in summary.symbols:
            known[value] = scalar.name
        elif scalar is not counter and value is not scalar.first:
            clauses.append(f"{scalar.name} == {printer.text(value, _BITS)}")
    for array in loop.arrays:
        position = t.var("j", array.first.domain)
        element, old = summary.state.arrays[array.symbol][position], array.first[position]
        if mentions(old, {position}):
            known[old] = f"old {array.name}[j]"
        if element.op == "ite" and element.args[2] is old:
            clauses.append(
                f"{array.name}[j] == {printer.text(element.args[1], _BITS)} where {printer.text(element.args[0])}"
            )
        elif element is not old:
            clauses.append(f"{array.name}[j] == {printer.text(element, _BITS)}")
    if any(fact.op == "forall" for fact in summary.facts):
        clauses.append("each earlier pass did as the loop's body says")
    return [clause if len(clause) <= _MAX_LENGTH else f"{clause[: _MAX_LENGTH - 3]}..." for clause in clauses]


class _Printer:
    def __init__(self, names: Mapping[Term | FunctionSymbol, str], python: bool) -> None:
        self._names, self._python, self._depth = names, python, 0

    def text(self, term: Term, context: int = _CHOICE) -> str:
        if term in self._names and not term.is_const:
            return self._names[term]
        if self._depth > _MAX_DEPTH and term.args:
            return "..."
        self._depth += 1
        text, level = self._spelt(term)
        self._depth -= 1
        return f"({text})" if level < context else text

    def _infix(self, a: Term, op: str, b: Term, level: int) -> tuple[str, int]:
        if level == _BITS:  # C and Python rank these differently, and few readers know either order
            return f"{self.text(a, _PRODUCT)} {op} {self.text(b, _PRODUCT)}", _COMPARISON
        symbol = "//" if op == "/" and self._python else op
        return f"{self.text(a, max(level, _BITS))} {symbol} {self.text(b, level + 1)}", level

    def _spelt(self, term: Term) -> tuple[str, int]:
        op, args = term.op, term.args
        if op == "const":
            if term.sort == BOOL:
                return ("False", "True")[term.data] if self._python else ("false", "true")[term.data], _ATOM
            return str(t.signed(term.data, term.sort) if term.sort >= 32 else term.data), _ATOM
        if op in ("var", "index"):
            return str(term.data), _ATOM
        if op in ("apply", "float"):
            name = self._names.get(term.data, term.data.name.partition(" @")[0])
            inside = ", ".join(map(self.text, args))
            return f"{name}[{inside}]" if op == "apply" else f"{name}({inside})", _ATOM
        if op in ("and", "or"):
            level, word = (_AND, "&&") if op == "and" else (_OR, "||")
            return f" {op if self._python else word} ".join(self.text(arg, level) for arg in args), level
        if op == "not" and args[0].op in ("lt", "slt"):
            return self._infix(args[0].args[1], "<=", args[0].args[0], _COMPARISON)
        if op == "not" and args[0].op == "eq":
            return self._infix(args[0].args[0], "!=", args[0].args[1], _COMPARISON)
        if op in ("not", "bvnot"):
            sign = "~" if op == "bvnot" else "not " if self._python else "!"
            return sign + self.text(args[0], _ATOM), _AND if sign == "not " else _ATOM
        if op == "ite":
            test, then, otherwise = (self.text(arg, _OR) for arg in args)
            return f"{then} if {test} else {otherwise}" if self._python else f"{test} ? {then} : {otherwise}", _CHOICE
        if (
            op == "add"
            and args[1].is_const
            and (n := args[1].data if term.sort < 0 else t.signed(args[1].data, term.sort)) < 0
        ):
            return self._infix(args[0], "-", t.integer(-n), _SUM)
        if op in _INFIX:
            return self._infix(args[0], _INFIX[op][0], args[1], _INFIX[op][1])
        return ("...", _ATOM) if op == "forall" else self._resized(term)

    def _resized(self, term: Term) -> tuple[str, int]:
        """The term layer writes shifts by constants and masks as changes of width."""
        top, bottom = term.args[0], term.args[-1]
        if term.op == "concat" and top.hi != 0:
            shifted = self._infix(_cut_from(top), "*", t.integer(1 << bottom.sort), _PRODUCT)
            return shifted if bottom.hi == 0 else (f"{shifted[0]} + {self.text(bottom, _PRODUCT)}", _SUM)
        if term.op == "extract" and term.data:
            text, level = self._infix(top, "/", t.integer(1 << term.data), _PRODUCT)
            return text if term.data + term.sort == top.sort else f"{text} % {1 << term.sort}", level
        if term.op == "extract" and term.sort < 32 and (top.hi or 0) >> term.sort:
            return self._infix(top, "%", t.integer(1 << term.sort), _PRODUCT)
        return (self._names[bottom], _ATOM) if bottom in self._names else self._spelt(bottom)


def _cut_from(term: Term) -> Term:
    return term.args[0] if term.op == "extract" and not term.data else term
