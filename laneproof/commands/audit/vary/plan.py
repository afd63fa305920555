"""Which variants are tried: each single edit, and then seeded pairs and triples. No compiler has a say in it."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from laneproof.commands.audit.vary.drafts import Draft, GlobalDraft, Inapplicable, IrEdit
from laneproof.commands.audit.vary.edits import edits_of
from laneproof.commands.audit.vary.initializers import global_edits
from laneproof.ir.values import Opaque
from laneproof.support.errors import Unsupported

_TARGET = "target"
# A combine matches a shape, and then asks about its constants and flags. So the first edit is mostly of the shape, and
# those after it are mostly of the details. A kind that is not listed is only tried alone.
_SHAPES = {"swap": 4, "addition": 4, "width": 3, "lanes": 3, "field": 3, "opcode": 2, "element type": 2, "removal": 1}
_SHAPES |= {"second use": 1, "constant operand": 2}
_DETAILS = {"constant": 6, "flag": 4, "signedness": 2, "predicate": 2, "alignment": 2, "operand order": 1, _TARGET: 2}
_WEIGHTS = [
    {kind: 4 * weight for kind, weight in _SHAPES.items()} | _DETAILS,
    _SHAPES | {kind: 2 * weight for kind, weight in _DETAILS.items()},
    _SHAPES | {kind: 6 * weight for kind, weight in _DETAILS.items()},
]
_ATTEMPTS = 4  # for each variant that is wanted, since some repeat an earlier one


class Retarget(NamedTuple):
    """An edit of the RUN line. An empty field stays as it is."""

    level: str = ""
    cpu: str = ""


class Neighbour(NamedTuple):
    labels: tuple[str, ...]
    draft: Draft
    retarget: Retarget = Retarget()

    def name(self, original: str) -> str:
        return f"{original} with {', '.join(self.labels)}"


class Neighbourhood:
    """Gives no variant twice."""

    def __init__(self, draft: Draft, retargets: Sequence[Retarget], address_spaces: Sequence[int]) -> None:
        self._origin, self._address_spaces = Neighbour((), draft), address_spaces
        self._retargets = [] if isinstance(draft, GlobalDraft) else retargets
        if not isinstance(draft, GlobalDraft) and any(isinstance(step.callee, Opaque) for step in draft.steps):
            self._retargets = [each for each in retargets if not each.cpu]  # inline assembly is written for its cpu
        self._texts, self._labels = {(draft.text(""), Retarget())}, set[tuple[str, ...]]()
        self._edits: dict[tuple[str, ...], dict[str, list[IrEdit]]] = {}

    def singles(self, limit: int) -> tuple[list[Neighbour], int]:
        """Up to `limit` of them, spread over the kinds, and how many are left out."""
        edits = self._edits_of(self._origin)
        if sum(map(len, edits.values())) > limit:
            for own in edits.values():
                random.Random(0).shuffle(own)
        ranked = sorted((pair for own in edits.values() for pair in enumerate(own)), key=lambda pair: pair[0])
        variants = [_applied(self._origin, edit) for _, edit in ranked[:limit]]
        return [each for each in variants if each and self._is_new(each)], max(len(ranked) - limit, 0)

    def combinations(self, seed: str, count: int) -> Iterator[Neighbour]:
        """Pairs and triples. A smaller `count` gives the first of those that a larger one gives."""
        rng, found = random.Random(seed), 0
        for attempt in range(_ATTEMPTS * count):
            variant: Neighbour | None = self._origin
            for weights in _WEIGHTS[: 3 if attempt % 3 else 2]:
                edits = self._edits_of(variant) if variant else {}
                kinds = [kind for kind in edits if kind in weights]
                if variant and kinds:
                    [kind] = rng.choices(kinds, [weights[kind] for kind in kinds])
                    variant = _applied(variant, rng.choice(edits[kind]))
            if variant and len(variant.labels) > 1 and self._is_new(variant):
                yield variant
                if (found := found + 1) == count:
                    return

    def _is_new(self, variant: Neighbour) -> bool:
        key = variant.draft.text(""), variant.retarget
        if key in self._texts or variant.labels in self._labels:
            return False
        self._texts.add(key)
        self._labels.add(variant.labels)
        return True

    def _edits_of(self, variant: Neighbour) -> dict[str, list[IrEdit]]:
        if variant.labels in self._edits:
            return self._edits[variant.labels]
        draft, edits = variant.draft, defaultdict(list)
        for edit in global_edits(draft) if isinstance(draft, GlobalDraft) else edits_of(draft, self._address_spaces):
            edits[edit.kind].append(edit)
        for retarget in self._retargets if variant.retarget == Retarget() else ():
            label = f"-O{retarget.level}" if retarget.level else retarget.cpu
            edits[_TARGET].append(IrEdit(_TARGET, label, lambda retarget=retarget: retarget))  # type: ignore[misc]
        if not variant.labels:
            self._edits[variant.labels] = edits
        return edits


def _applied(variant: Neighbour, edit: IrEdit) -> Neighbour | None:
    try:
        made = edit.apply()
    except (Inapplicable, Unsupported):
        return None
    labels = (*variant.labels, edit.label)
    return (
        Neighbour(labels, variant.draft, made)
        if isinstance(made, Retarget)
        else Neighbour(labels, made, variant.retarget)
    )
