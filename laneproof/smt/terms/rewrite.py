"""Rebuilding terms with other operands."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from laneproof.smt.terms import arithmetic, bits, floats, logic
from laneproof.smt.terms.term import Term, walk

_BUILDERS: dict[str, Callable[..., Term]] = {
    "not": logic.not_,
    "and": logic.and_,
    "or": logic.or_,
    **{op: getattr(logic, op) for op in ("ite", "eq", "lt", "slt", "forall")},
    **{op: getattr(arithmetic, op) for op in ("add", "sub", "mul", "div", "mod", "sdiv", "srem", "to_int")},
    **{op: getattr(bits, op) for op in ("bvnot", "bvand", "bvor", "bvxor", "shl", "lshr", "ashr", "concat")},
}


def rebuild(term: Term, args: Sequence[Term]) -> Term:
    """The operator of `term` on other operands, folded again."""
    if tuple(args) == term.args:
        return term
    match term.op:
        case "apply":
            return logic.apply(term.data, *args)
        case "extract":
            return bits.extract(args[0], term.data, term.sort)
        case "float":
            return floats.operate(term.data, *args)
        case "sext":
            return bits.resize(args[0], term.sort, signed=True)
        case "from_int":
            return arithmetic.from_int(args[0], term.sort)
    return _BUILDERS[term.op](*args)


def substitute(terms: Iterable[Term], replacements: Mapping[Term, Term]) -> list[Term]:
    terms = list(terms)
    done = dict(replacements)
    for term in walk(terms, skip=replacements):
        done[term] = rebuild(term, [done[arg] for arg in term.args])
    return [done[term] for term in terms]


def dependents(quantifier: Term) -> list[Term]:
    """The terms in a `forall`'s body that mention its index, operands first."""
    found = {quantifier.args[0]: None}
    for term in walk([quantifier.args[3]]):
        if any(arg in found for arg in term.args):
            found[term] = None
    return list(found)


def instances(quantifier: Term, indices: Iterable[Term]) -> Iterator[Term]:
    """The body of a `forall` at each of `indices`."""
    bound, *changing = dependents(quantifier)
    for value in indices:
        done = {bound: value}
        for term in changing:
            args = [done.get(arg, arg) for arg in term.args]
            if term.op == "forall" and term.args[0] is bound:  # it hides the outer index from its own body
                args[0], args[3] = bound, term.args[3]
            done[term] = rebuild(term, args)
        yield done.get(quantifier.args[3], quantifier.args[3])
