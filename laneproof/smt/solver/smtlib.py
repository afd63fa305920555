"""Terms as standard SMT-LIB text, which is both what the solver reads and what `--smtlib` saves."""

import re
from collections.abc import Iterable

from laneproof.smt.terms import BOOL, INT, Term, walk
from laneproof.smt.terms.ranges import full_range

_RENAMED = {"eq": "=", "slt": "bvslt", "to_int": "ubv_to_int"}
_ON_INTEGERS = {"add": "+", "sub": "-", "mul": "*", "lt": "<"}
_ON_BITS = {"lt": "bvult", "div": "bvudiv", "mod": "bvurem"} | {
    op: f"bv{op}" for op in ("add", "sub", "mul", "sdiv", "srem", "shl", "lshr", "ashr")
}
_VALUE = re.compile(r"(?:\(- (\d+)\)|(\d+)|#([xb][0-9a-f]+)|(true|false))\)\)\s*$")


def sort_text(sort: int) -> str:
    return "Bool" if sort == BOOL else "Int" if sort == INT else f"(_ BitVec {sort})"


def literal(value: int, sort: int) -> str:
    if sort == BOOL:
        return "true" if value else "false"
    if sort == INT:
        return str(value) if value >= 0 else f"(- {-value})"
    return f"(_ bv{value} {sort})"


def read_value(reply: str) -> int:
    """The number in a solver's reply to `get-value` of one term."""
    found = _VALUE.search(reply)
    if found is None:
        raise ValueError(f"not a value: {reply}")
    negative, natural, bits, truth = found.groups()
    if truth:
        return int(truth == "true")
    if bits:
        return int(f"0{bits}", 0)
    return -int(negative) if negative else int(natural)


class Script:
    """Writes assertions, declaring each variable and function once. Symbols are numbered, so any name is safe."""

    def __init__(self) -> None:
        self.symbols: dict[str, str] = {}
        self._owners: dict[str, object] = {}

    def branch(self) -> "Script":
        """A script for a scope within this one's."""
        inner = Script()
        inner.symbols, inner._owners = dict(self.symbols), dict(self._owners)
        return inner

    def write(self, facts: Iterable[Term]) -> tuple[str, str]:
        """The declarations that `facts` newly need, and the assertion of all of them."""
        facts = list(facts)
        limits: list[str] = []
        declarations: list[str] = []
        bindings: list[str] = []
        text: dict[Term, str] = {}
        for term in walk(facts):
            if term.op == "const":
                text[term] = literal(term.data, term.sort)
            elif term.op == "var":
                text[term] = self._declare(term, declarations)
            else:
                operands = [text[arg] for arg in term.args]
                head = self._declare(term, declarations) if term.op == "apply" else _operator(term)
                text[term] = f"t{len(bindings)}"
                bindings.append(f"(let (({text[term]} {_application(term, head, operands)}))\n")
                if term.op == "apply" or (head == "*" and not term.args[1].is_const):
                    limits += _limits(term, text[term])
        parts = [*limits, *[text[fact] for fact in facts]]
        goal = f"(and {' '.join(parts)})" if len(parts) > 1 else parts[0] if parts else "true"
        return "".join(declarations), f"(assert {''.join(bindings)}{goal}{')' * len(bindings)})\n"

    def _declare(self, term: Term, declarations: list[str]) -> str:
        name, owner, domain = (
            (term.data, term, ()) if term.op == "var" else (term.data.name, term.data, term.data.domain)
        )
        if self._owners.setdefault(name, owner) != owner:
            raise TypeError(f"two different symbols are named {name}")
        if name not in self.symbols:
            symbol = self.symbols[name] = f"v{len(self.symbols)}_{re.sub(r'[^A-Za-z0-9]+', '_', name)[:40]}"
            declarations.append(f"(declare-fun {symbol} ({' '.join(map(sort_text, domain))}) {sort_text(term.sort)})\n")
            if term.op == "var":
                declarations += [f"(assert {limit})\n" for limit in _limits(term, symbol)]
        return self.symbols[name]


def standalone(goal: Term, status: str = "unknown") -> str:
    """A whole script that asks whether `goal` can be true."""
    head = f"(set-info :smt-lib-version 2.6)\n(set-logic {_logic(goal)})\n(set-info :status {status})\n"
    return f"{head}{''.join(Script().write([goal]))}(check-sat)\n"


def _logic(goal: Term) -> str:
    terms = list(walk([goal]))
    if any(term.sort == INT for term in terms):
        return "ALL"
    return "QF_UFBV" if any(term.op == "apply" for term in terms) else "QF_BV"


def _limits(leaf: Term, text: str) -> list[str]:
    least, most = full_range(leaf.sort)
    at_most = "<=" if leaf.sort == INT else "=>" if leaf.sort == BOOL else "bvule"
    limits = []
    if leaf.lo is not None and leaf.lo != least:
        limits.append(f"({at_most} {literal(leaf.lo, leaf.sort)} {text})")
    if leaf.hi is not None and leaf.hi != most:
        limits.append(f"({at_most} {text} {literal(leaf.hi, leaf.sort)})")
    return limits


def _operator(term: Term) -> str:
    match term.op:
        case "extract":
            return f"(_ extract {term.data + term.sort - 1} {term.data})"
        case "sext":
            return f"(_ sign_extend {term.sort - term.args[0].sort})"
        case "from_int":
            return f"(_ int_to_bv {term.sort})"
    return _RENAMED.get(term.op) or (_ON_INTEGERS if term.args[-1].sort == INT else _ON_BITS).get(term.op, term.op)


def _may_be_zero(term: Term) -> bool:
    return (term.lo is None or term.lo <= 0) and (term.hi is None or term.hi >= 0)


def _application(term: Term, head: str, operands: list[str]) -> str:
    plain = f"({head} {' '.join(operands)})"
    if head in ("div", "mod") and _may_be_zero(term.args[1]):
        # SMT-LIB leaves division by zero open; the term layer does not.
        return f"(ite (= {operands[1]} 0) {'0' if head == 'div' else operands[0]} {plain})"
    return plain
