"""GenX regions: does IGC's constant folder give `rdregion`, `wrregion`, `all` and `any` their meaning?

A call that is ill-formed, misaligned or out of range has no meaning, so no claim asks for its value.
"""

# ruff: noqa: F401, I001 (the order of these names is the order of the report)

from models.regions import neighbours, repaired
from proofs.regions.defects import (
    row_offsets,
    wide_rows,
    scalar_read,
    masked_scalar,
    unmasked_scalar,
    unresolved_mask,
    unresolved_any,
    unresolved_all,
    evaluated_rows,
    rewritten_rows,
    rewritten_lanes,
)
from proofs.regions.small import (
    released_read,
    released_write,
    repaired_write,
    repaired_scalar,
    same_shortcuts,
    repaired_read,
    out_of_range,
    repaired_reductions,
    repaired_evaluation,
    repaired_rewrite,
)
from proofs.regions.shapes import normalising, careless_joining, contiguity, careless_contiguity
from proofs.regions.reads import read_loop, wrong_unit, read_rows, lost_rows
from proofs.regions.writes import read_back, lost_offset, the_rest, lost_mask

MUTATE = [repaired, neighbours.evaluate_read, neighbours.make_direct_repaired]
