"""Values for variables and functions, and the value that they give any term. No solver is involved."""

from laneproof.terms.logic import integer
from laneproof.terms.meaning import compute, signed
from laneproof.terms.rewrite import substitute
from laneproof.terms.term import Term

MOST_INSTANCES = 1 << 16


class TooLargeToEvaluate(Exception):
    """A quantifier ranges over more than `MOST_INSTANCES` values."""


class Model:
    """`values` maps a variable's name, or a function's name and arguments, to a number.

    Whatever it leaves out is as near zero as its range allows.
    """

    def __init__(self, values: dict[str | tuple[str | int, ...], int] | None = None) -> None:
        self.values = values or {}
        self._known: dict[Term, int] = {}

    def __getitem__(self, root: Term) -> int:
        """A term's value: unsigned for a bit-vector, 0 or 1 for a Boolean."""
        known = self._known
        stack = [root]
        while stack:
            term = stack[-1]
            if term in known:
                stack.pop()
                continue
            operands = term.args[1:3] if term.op == "forall" else term.args
            if missing := [arg for arg in operands if arg not in known]:
                stack += missing
            else:
                known[term] = self._evaluate(term, [known[arg] for arg in operands])
        return known[root]

    def signed(self, term: Term) -> int:
        return signed(self[term], term.sort)

    def leaf(self, term: Term, arguments: list[int]) -> int:
        """The value of a variable, or of a function at these arguments."""
        value = self.values.get(term.data if term.op == "var" else (term.data.name, *arguments), 0)
        if term.lo is not None and value < term.lo:
            return term.lo
        return term.hi if term.hi is not None and value > term.hi else value

    def _evaluate(self, term: Term, operands: list[int]) -> int:
        match term.op:
            case "const":
                return int(term.data)
            case "var" | "apply":
                return self.leaf(term, operands)
            case "forall":
                start, stop = operands
                for value in range(start, min(stop, start + MOST_INSTANCES)):
                    if not self[substitute([term.args[3]], {term.args[0]: integer(value)})[0]]:
                        return 0
                if stop - start > MOST_INSTANCES:
                    raise TooLargeToEvaluate
                return 1
        return compute(term.op, term.sort, term.args, term.data, operands)
