"""An equisatisfiable formula and its model converter."""

from collections.abc import Callable
from typing import NamedTuple

from laneproof.smt.terms import Model, Term
from laneproof.smt.terms.model import model_from


class Transform(NamedTuple):
    """`goal` can be true exactly if `original` can. Only "unsat" relies on that: models are checked on the way back."""

    original: Term
    goal: Term
    meaning: Callable[[Term], Term]
    """For a variable or application in `original`, the term that has its value."""

    def restore(self, model: Model) -> Model | None:
        if self.goal is self.original:
            return model
        return model_from(lambda leaf, _: model[self.meaning(leaf)], self.original)
