"""Tries every input of a goal that has few. That is slow but sure, where a chain of divisions defeats each encoding."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, product
from math import prod

from laneproof.smt.terms import Model, Term
from laneproof.smt.terms.meaning import MEANING

_BATCH = 512


def count_inputs(terms: Sequence[Term]) -> int | None:
    """None if there is a function or an unbounded variable among `terms`."""
    leaves = [term for term in terms if term.op in ("var", "apply")]
    if any(leaf.op == "apply" or leaf.lo is None or leaf.hi is None for leaf in leaves):
        return None
    return prod((leaf.hi or 0) - (leaf.lo or 0) + 1 for leaf in leaves)


def batches(terms: Sequence[Term]) -> Iterator[tuple[Model | None, int]]:
    """For each batch of inputs, a model of the last of `terms` or None, and its size."""
    variables = [term for term in terms if term.op == "var"]
    inputs = product(*[range(variable.lo or 0, (variable.hi or 0) + 1) for variable in variables])
    while rows := list(islice(inputs, _BATCH)):
        columns: dict[Term, Sequence[int]] = dict(zip(variables, zip(*rows, strict=True), strict=True))
        for term in terms:
            if term.op != "var":
                columns[term] = _column(term, [columns[arg] for arg in term.args]) or [term.data] * len(rows)
        row = next((row for row, holds in zip(rows, columns[terms[-1]], strict=True) if holds), None)
        names = [variable.data for variable in variables]
        yield None if row is None else Model(dict(zip(names, row, strict=True))), len(rows)


def _column(term: Term, operands: list[Sequence[int]]) -> list[int]:
    """Empty for a constant."""
    if not operands:
        return []
    if term.op == "extract":
        values = [value >> term.data for value in operands[0]]
    elif term.op == "float":
        values = list(map(term.data, *operands))
    else:
        values = list(map(partial(MEANING[term.op], term.args[-1].sort), *operands))
    return list(map(((1 << term.sort) - 1).__and__, values)) if term.sort > 0 else values
