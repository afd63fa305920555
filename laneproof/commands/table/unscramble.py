"""Rows that a reversible hash scatters are listed by their hashes, which lie together."""

from collections.abc import Callable, Iterator, Set
from functools import partial, reduce

from laneproof.smt import terms as t

Inverse = Callable[[int], int]


def unscrambled(variable: t.Term, condition: t.Term) -> tuple[t.Term, Inverse] | None:
    """If the condition sees only a hash of the variable: the same with the variable for that hash, and the way back."""
    if variable.sort <= 0 or variable.lo != 0 or variable.hi != (1 << variable.sort) - 1:
        return None
    terms, hashed, inverses, multiplied, found = set(t.walk([condition])), variable, list[Inverse](), False, None
    while len(steps := list(_steps(hashed, terms))) == 1:
        [(hashed, inverse)] = steps
        terms.remove(hashed)
        inverses.insert(0, inverse)
        multiplied = multiplied or hashed.op == "mul"
        if multiplied and variable not in t.walk([condition], skip={hashed}):
            found = hashed, partial(reduce, lambda value, undo: undo(value), tuple(inverses))
    return found and (t.substitute([condition], {found[0]: variable})[0], found[1])


def _steps(word: t.Term, terms: Set[t.Term]) -> Iterator[tuple[t.Term, Inverse]]:
    """The terms that are one-to-one functions of `word`, each with its inverse."""
    bits, size = word.sort, 1 << word.sort
    for term in terms:
        if term.op in ("mul", "add", "bvxor") and term.args[0] is word and term.args[1].is_const:
            number = term.args[1].data
            if term.op != "mul" or number % 2:
                yield term, partial(_undo, term.op, number, size)
    for count in range(1, bits) if any(term.op == "bvxor" for term in terms) else ():
        if (term := t.bvxor(word, t.lshr(word, t.const(count, bits)))) in terms:
            yield term, partial(_undo_shift, count)


def _undo(op: str, number: int, size: int, value: int) -> int:
    return (value * pow(number, -1, size) if op == "mul" else value - number if op == "add" else value ^ number) % size


def _undo_shift(count: int, value: int) -> int:
    return value and value ^ _undo_shift(count, value >> count)
