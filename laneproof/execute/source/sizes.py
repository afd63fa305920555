"""How an attempt at a result treats lengths and sizes, and what it finds out about them."""

from dataclasses import dataclass
from enum import Enum, auto

from laneproof.execute.memory.elements import MAX_SIZE

_SHORT_LENGTH = 2


class Lengths(Enum):
    SHORT = auto()  # a search for small bugs: input sequences are short, and a pass means nothing
    ANY = auto()  # input sequences are arrays of any length, and vectors grow in place
    BY_CASES = auto()  # each size is taken case by case, which objects that hold pointers need


@dataclass(eq=False)
class Sizes:
    """The runs of one attempt share it."""

    lengths: Lengths = Lengths.BY_CASES
    has_sequences: bool = False
    """Whether an input's length varies."""
    were_symbolic: bool = False
    """Whether the runs did anything that they would not do `BY_CASES`."""
    has_launched: bool = False
    """Whether they launched a kernel. Its sizes are too many to take case by case."""

    @property
    def is_search(self) -> bool:
        """Whether only a failure counts."""
        return self.has_sequences and self.lengths is Lengths.SHORT

    def max_length(self, unit: int) -> int:
        """Of an input that is an array of elements with this size."""
        self.has_sequences = True
        return _SHORT_LENGTH if self.lengths is Lengths.SHORT else MAX_SIZE // max(1, unit)


class NeedsAnyLength(Exception):
    """Ends an attempt with `Lengths.SHORT` that has nothing more to find."""
