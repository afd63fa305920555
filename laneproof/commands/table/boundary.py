"""The configurations one step outside a table, found by running its code."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from laneproof.commands.table.definition import FixedCell, FloatValue, Row, SymbolicCell, Value
from laneproof.commands.table.listing import TableListing
from laneproof.smt import terms as t


def neighbours(listing: TableListing, max_rows: int | None = None) -> Iterator[Row]:
    """Inputs that are not rows, and differ from one in a single parameter. `max_rows` takes an even sample."""
    names = listing.parameters
    seen = {tuple(row[name] for name in names) for row in listing.rows}
    steps = {name: _Steps(listing, name) for name in names}
    for row in listing.rows[:: 1 + len(listing.rows) // max_rows if max_rows else 1]:
        inputs = {name: row[name] for name in names}
        for name in names:
            for value in steps[name].around(row[name]):
                neighbour = inputs | {name: value}
                if (key := tuple(neighbour.values())) not in seen:
                    seen.add(key)
                    yield neighbour


def refused_by_rule(listing: TableListing) -> dict[str, list[Row]]:
    """For each rule, the neighbours that it alone refuses; failing that, those that it is the first to refuse.

    Their derived columns are what the code computes when it goes on regardless.
    """
    assert listing.definition.trial
    alone, first = defaultdict[str, list[Row]](list), defaultdict[str, list[Row]](list)
    for inputs in neighbours(listing):
        trial = listing.definition.trial(inputs)
        if trial.breaches and trial.columns is not None:
            broken = list(dict.fromkeys(breach.rule for breach in trial.breaches))
            (alone if len(broken) == 1 else first)[broken[0]].append(inputs | trial.columns)
    return {rule.name: rows for rule in listing.rules if (rows := alone[rule.name] or first[rule.name])}


class _Steps:
    """The values next to a parameter's: any other case, or a number one step, one stride or one doubling away."""

    def __init__(self, listing: TableListing, name: str) -> None:
        cells = [case.parameters[name] for case in listing.cases]
        self._listed = list(dict.fromkeys(cell.value for cell in cells if isinstance(cell, FixedCell)))
        self._cell = next((cell for cell in cells if isinstance(cell, SymbolicCell)), None)
        used = sorted({value for row in listing.rows if isinstance(value := row[name], int)})
        self._gaps = {value: set[int]() for value in used}
        for below, above in pairwise(used):
            self._gaps[below].add(above - below)
            self._gaps[above].add(above - below)

    def around(self, value: Value) -> list[Value]:
        if self._cell and self._cell.format and isinstance(value, FloatValue):
            codes = (value["bits"] - 1, value["bits"] + 1, value["bits"] ^ self._cell.format.sign_mask)
            return [*self._listed, *[self._cell.value(code) for code in codes if self._cell.admits(code)]]
        if self._cell is None or not isinstance(value, int):
            return self._listed
        if self._cell.term.sort == t.BOOL:
            return [not value]
        gaps = {1, *self._gaps[value], *[gap // 2 for gap in self._gaps[value]]}
        numbers = {value * 2, value // 2, *[value + gap for gap in gaps], *[value - gap for gap in gaps]}
        return [*self._listed, *[number for number in sorted(numbers) if self._cell.admits(number)]]
