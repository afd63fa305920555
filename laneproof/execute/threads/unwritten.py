"""Which bits of a term depend on a value that nothing wrote: shadow propagation, as in MemorySanitizer.

Device code may copy such a value and compute with it. So it is an ordinary unknown, and only its uses are checked.
"""

from collections.abc import Callable

from laneproof.smt import terms as t
from laneproof.smt.terms import BOOL, FALSE, Term

IN_BRANCH = "a value that nothing wrote is used in a branch"
IN_INDEX = "a value that nothing wrote is used in an index"
IN_ASSERTION = "a value that nothing wrote is used in an assertion"


def _zero(sort: int) -> Term:
    return t.const(0, sort)


def _spread(condition: Term, sort: int) -> Term:
    return condition if sort == BOOL else t.ite(condition, t.const(-1, sort), _zero(sort))


def _is_set(shadow: Term) -> Term:
    return shadow if shadow.sort == BOOL else t.ne(shadow, _zero(shadow.sort))


def _both(a: Term, b: Term) -> Term:
    return _zero(a.sort) if a.hi == 0 or b.hi == 0 else t.bvand(a, b)


def mixed(bits: Term, mask: Term, garbage: Term) -> Term:
    """The bits, with garbage where the mask is set. One that varies spoils whole elements, to keep indices plain."""
    if mask.op == "concat":
        high, low = mask.args
        parts = (high, low.sort), (low, 0)
        return t.concat(*[mixed(t.extract(bits, at, m.sort), m, t.extract(garbage, at, m.sort)) for m, at in parts])
    if mask.is_const:
        return t.bvor(_both(bits, t.bvnot(mask)), _both(garbage, mask))
    return t.ite(_is_set(mask), garbage, bits)


class Shadows:
    def __init__(self, is_unwritten: Callable[[Term], Term]) -> None:
        """`is_unwritten` says when a variable or an application stands for such a value."""
        self._is_unwritten = is_unwritten
        self._masks: dict[Term, Term] = {}

    def mask(self, value: Term) -> Term:
        """The unwritten bits. For a Boolean it is a Boolean."""
        for term in t.walk([value], skip=self._masks):
            self._masks[term] = self._mask(term)
        return self._masks[value]

    def taints(self, value: Term) -> Term:
        return _is_set(self.mask(value))

    def _mask(self, term: Term) -> Term:
        args, sort = term.args, term.sort if term.sort > 0 else BOOL
        masks = [self._masks[arg] for arg in args]
        some = t.or_(*map(_is_set, masks))
        if term.op in ("var", "apply"):
            return _spread(t.or_(some, self._is_unwritten(term)), sort)
        if some is FALSE:
            return _zero(sort)
        match term.op:
            case "ite":
                return t.ite(masks[0], _spread(t.TRUE, sort), t.ite(args[0], masks[1], masks[2]))
            case "and" | "or":
                deciding = [arg if term.op == "or" else t.not_(arg) for arg in args]
                return t.and_(some, *[t.or_(mask, t.not_(arg)) for arg, mask in zip(deciding, masks, strict=True)])
            case "bvand" | "bvor":
                a, b = args if term.op == "bvand" else map(t.bvnot, args)
                return t.bvor(_both(masks[0], t.bvor(b, masks[1])), _both(masks[1], a))
            case "bvxor":
                return t.bvor(*masks)
            case "bvnot":
                return masks[0]
            case "extract" | "concat" | "sext":
                return t.rebuild(term, masks)
            case "shl" | "lshr" | "ashr":
                return t.bvor(t.rebuild(term, [masks[0], args[1]]), _spread(_is_set(masks[1]), sort))
            case "forall":
                return t.TRUE  # its body's shadow mentions the bound index
        return _spread(some, sort)
