"""`--against`: the rows gained, lost and changed between two revisions."""

from dataclasses import dataclass

from laneproof.commands.table.definition import Row, Value
from laneproof.commands.table.listing import Listing
from laneproof.support.errors import InputError


@dataclass(frozen=True)
class Difference:
    gained: list[Row]
    lost: list[Row]
    changed: list[tuple[Row, Row]]
    """Old and new, where a derived column that both have differs."""


def compare(old: Listing, new: Listing) -> Difference:
    """Parameters are paired by name or, if they were renamed, by position. Rows use the new names."""
    if len(old.parameters) != len(new.parameters):
        raise InputError(
            f"the two tables have different parameters: ({', '.join(old.parameters)}) and ({', '.join(new.parameters)})"
        )
    was = [name for name in old.parameters if name not in new.parameters]
    renamed = dict(zip(was, [name for name in new.parameters if name not in old.parameters], strict=True))
    old_rows = [{renamed.get(name, name): value for name, value in row.items()} for row in old.rows]
    before, after = _by_inputs(old_rows, new.parameters), _by_inputs(new.rows, new.parameters)
    both = [(before[key], row) for key, row in after.items() if key in before]
    return Difference(
        gained=[row for key, row in after.items() if key not in before],
        lost=[row for key, row in before.items() if key not in after],
        changed=[(a, b) for a, b in both if any(a[name] != b[name] for name in a.keys() & b.keys())],
    )


def _by_inputs(rows: list[Row], parameters: list[str]) -> dict[tuple[Value, ...], Row]:
    return {tuple(row[name] for name in parameters): row for row in rows}
