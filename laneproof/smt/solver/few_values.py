"""The terms that a condition confines to a few constants, as `n == 4 || n == 8` and `(n & (n - 1)) == 0` do."""

from laneproof.smt import terms as t
from laneproof.smt.terms import Term

_MAX_READ = 128  # conditions


def confined_by(condition: Term, truth: bool = True) -> dict[Term, set[int]]:
    """For some terms, a set that holds their value wherever `condition` has the value `truth`."""
    unread = _MAX_READ

    def read(term: Term, truth: bool) -> dict[Term, set[int]]:
        nonlocal unread
        unread -= 1
        if unread < 0:
            return {}
        if term.op == "not":
            return read(term.args[0], not truth)
        if term.op not in ("and", "or"):
            return _by_equation(*term.args) if term.op == "eq" and truth else {}
        found = read(term.args[0], truth)
        for arg in term.args[1:]:
            if (term.op == "and") == truth:
                found = read(arg, truth) | found
            elif found:
                found = {key: found[key] | values for key, values in read(arg, truth).items() if key in found}
        return found

    return read(condition, truth)


def _by_equation(a: Term, b: Term) -> dict[Term, set[int]]:
    if not b.is_const:
        return {}
    if a.op == "bvand" and b.data == 0:
        for word, below in (a.args, a.args[::-1]):
            if below.op == "add" and below.args == (word, t.const(-1, a.sort)):
                return {word: {0, *[1 << n for n in range(a.sort)]}}
    return {a: {b.data}}
