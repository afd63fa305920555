"""Which expression of the old version each one of the new version stands for."""

from collections.abc import Hashable, Sequence

from laneproof.cxx.slice.slices import UseSite
from laneproof.cxx.syntax.lexical import tokens
from laneproof.cxx.syntax.pairing import align, similarity


def site_key(site: UseSite) -> Hashable:
    return site.kind, tokens(site.target), tokens(site.text)


def pair_sites(old: Sequence[UseSite], new: Sequence[UseSite]) -> dict[UseSite, UseSite]:
    return {new[b]: old[a] for b, a in align(old, new, site_key, _near, _far).items()}


def _likeness(old: UseSite, new: UseSite) -> float:
    before, after = ({item.key for item in site.value.inputs} for site in (old, new))
    shared = len(before & after) / len(before | after) if before or after else 0
    return max(similarity(old.text, new.text), 0.9 * shared, old.value is new.value and bool(before))


def _near(old: UseSite, new: UseSite) -> float:
    conditions = {old.kind, new.kind} <= {"condition", "loop"}
    if old.kind != new.kind and not conditions:
        return 0
    likeness = _likeness(old, new)
    if old.target == new.target and (old.target or old.kind == "return"):
        return 1 + likeness
    return likeness if likeness >= (0.4 if old.target == new.target else 0.6) else 0


def _far(old: UseSite, new: UseSite) -> float:
    if (old.kind, old.target) != (new.kind, new.target):
        return 0
    likeness = _likeness(old, new)
    return likeness if likeness >= (0.5 if old.target else 0.7) else 0
