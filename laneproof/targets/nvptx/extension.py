"""How a behaviour tells `review` and `audit` what a global initializer means."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, SupportsIndex, TypeVar

from laneproof.lang.claims import Claim

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Reviewer(Generic[T]):
    """Bind one in a behaviour's `reviewers` submodule.

    A constant is a type `T`, built with the first four fields, and a value: an `int` or `Undefined` for a scalar,
    `Lanes` of those for a vector, and a list of values for an array or a struct. Floats come as their bits.
    """

    scalar: Callable[[int, int], T]
    """From its bits, and its alignment in bytes."""
    vector: Callable[[int, int], T]
    """From its length, and the bits of a lane."""
    array: Callable[[int, T], T]
    struct: Callable[[tuple[T, ...], bool], T]
    """From its fields, and whether it is packed."""
    wanted: Callable[[T, Any], Iterable[tuple[SupportsIndex, SupportsIndex]]]
    """The specification: each byte's value, and a mask of the bits that matter."""
    packer: Callable[[T, Any], Iterable[SupportsIndex]]
    """A right implementation. Faults are made by mutating the functions of its module."""
    claims: Mapping[Claim[Any], Callable[..., tuple[T, Any]]]
    """Claims that hold the packer to the specification, each with the function from its arguments to its constant.

    They tell faults from harmless mutants, and suggested tests are among their inputs. Small ones keep `review` quick.
    """
    spell: Callable[[T, Any], str]
    """A constant as IR, with its type."""
    known_defect: Callable[[T, Any], str | None]
    """The defect that the latest LLVM would show on a constant."""
    may_crash: Callable[[T, Any], bool]
    """Whether that defect can stop the compiler, and so spoil the other tests of a file."""
