"""How NVPTX splits a parameter into pieces and registers (ComputePTXValueVTs), against S1 to S5.

A list of pieces cannot show that caller and callee agree (S6) or that accesses are aligned (S7): those need the
compiler audit, `laneproof audit params`.
"""

# ruff: noqa: F401, I001 (the order of these names is the order of the report)

from models.params import repaired
from proofs.params.proved import (
    review_revision,
    without_power_of_two_test,
    releases,
    repaired_split,
    pieces_alone,
    review_fields,
    repaired_fields,
    register_fields,
)
from proofs.params.defects import (
    even_counts,
    byte_pair,
    bit_lanes,
    bit_lanes_in_struct,
    promoted_vector,
    narrow_lanes,
    odd_lanes,
    odd_lanes_bounds,
)
from proofs.params.survey import params

MUTATE = [repaired]
