"""Takes a 32-bit address to the 64-bit ones in which memory is modelled."""

from collections import Counter
from functools import reduce
from itertools import count
from typing import Any, Protocol

from laneproof.execute.memory.addresses import BITS
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported

_MAX_STEPS = 500
_UNUSUAL = "a 32-bit address is computed in an unusual way"


class Bases(Protocol):
    """What addresses are counted from, as the `Environment` has it."""

    blocks: dict[Term, Any]
    objects: dict[Term, Any]
    windows: dict[Term, int]
    alignments: dict[Term, int]
    has_narrow_windows: bool


def widened(pointer: Term, env: Bases) -> Term:
    """The same place in the same address space, all of which 32 bits can reach.

    The addresses of objects and of address spaces are 64-bit variables, of which the pointer has the low halves. They
    are taken out of the sum and added back whole, so that it stays plain which object is meant.
    """
    objects = {*env.blocks, *env.objects}
    holders = {*objects, *env.windows}
    for term in t.walk([pointer]):
        operands = term.args[1:] if term.op == "ite" else term.args
        if any(operand in holders for operand in operands):
            holders.add(term)
    steps = count()

    def split(term: Term, bases: Counter[Term], sign: int) -> Term:
        if term not in holders:
            return term
        if next(steps) > _MAX_STEPS:
            raise Unsupported(_UNUSUAL)
        if term.op == "var":
            bases[term] += sign
            return t.const(0, term.sort)
        if term.op in ("add", "sub"):
            first, is_sum = split(term.args[0], bases, sign), term.op == "add"
            return (t.add if is_sum else t.sub)(first, split(term.args[1], bases, sign if is_sum else -sign))
        if term.op == "extract" and term.data == 0 and term.sort >= pointer.sort:
            return t.extract(split(term.args[0], bases, sign), 0, term.sort)
        own: Counter[Term] = Counter()
        if term.op == "ite":
            other: Counter[Term] = Counter()
            rest = t.ite(term.args[0], split(term.args[1], own, sign), split(term.args[2], other, sign))
            is_exact = own == other
            is_between_blocks = own and other and {*own, *other} <= env.blocks.keys()  # such as two parameters
            if is_between_blocks and not is_exact:
                arms = [widened(t.extract(arm, 0, pointer.sort), env) for arm in term.args[1:]]
                objects.add(choice := t.ite(term.args[0], *arms))
                rest, own, is_exact = t.const(0, term.sort), Counter({choice: sign}), True
        elif term.op == "bvor":  # of an offset into the low zero bits of an aligned object's address
            base, low = sorted(term.args, key=lambda operand: operand not in holders)
            rest = t.bvor(split(base, own, sign), low)
            is_exact = low not in holders and all(env.alignments.get(b, 1) > (low.hi or 1 << BITS) for b in own)
        else:
            is_exact = False
        if not is_exact:
            raise Unsupported(_UNUSUAL)
        bases.update(own)
        return rest

    found: Counter[Term] = Counter()
    offset = split(pointer, found, 1)
    bases = {base: factor for base, factor in found.items() if factor}
    if not env.has_narrow_windows and objects.isdisjoint(bases):  # a generic pointer has lost its high half
        return t.resize(pointer, BITS)
    total = t.resize(offset, BITS, signed=not objects.isdisjoint(bases))
    return reduce(_add_multiple, bases.items(), total)


def _add_multiple(total: Term, part: tuple[Term, int]) -> Term:
    base, factor = part
    return (t.add if factor > 0 else t.sub)(total, t.mul(base, t.const(abs(factor), BITS)))
