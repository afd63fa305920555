"""Prove packing order, index arithmetic and register budgets, or get the smallest counterexample.

These names and `laneproof.extend` are the public API. Everything else is internal.
"""

from laneproof.lang.claims import Bits, OneOf, assume, bound, claim, invariant, rule, table
from laneproof.lang.floats import BF16, E2M1, E2M3, E3M2, E4M3, E5M2, E8M0, F16, F32, F64
from laneproof.lang.lanes import POISON, UNDEF, Lanes, Undefined, refines
from laneproof.lang.words import I8, I16, I32, I64, U8, U16, U32, U64

__all__ = [
    "BF16",
    "E2M1",
    "E2M3",
    "E3M2",
    "E4M3",
    "E5M2",
    "E8M0",
    "F16",
    "F32",
    "F64",
    "I8",
    "I16",
    "I32",
    "I64",
    "POISON",
    "U8",
    "U16",
    "U32",
    "U64",
    "UNDEF",
    "Bits",
    "Lanes",
    "OneOf",
    "Undefined",
    "assume",
    "bound",
    "claim",
    "invariant",
    "refines",
    "rule",
    "table",
]
