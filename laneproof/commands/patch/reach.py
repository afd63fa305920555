"""Where an `if` came or went, shows an input that now reaches other code."""

from laneproof.commands.patch.change_filter import mentions_numbers
from laneproof.commands.patch.changes import ChangeFinder
from laneproof.commands.patch.questions import relevant
from laneproof.commands.patch.wording import shortened
from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.slices import Guard, UseSite
from laneproof.cxx.slice.state import selector


def compare_reach(comparison: ChangeFinder) -> None:
    versions = comparison.versions
    tests = [site for site in (*versions.added, *versions.removed) if site.kind in ("condition", "loop")]
    tests = [site for site in tests if comparison.is_telling(site) and mentions_numbers(site.text)]
    common = sorted(versions.pairs, key=lambda site: site.lines.start) if tests else []
    branches = {new: [_branches(comparison, site) for site in (versions.pairs[new], new)] for new in common}
    for test in tests:
        value, added = comparison.ask.likely(test.value), test in versions.added
        arms = {value, x.negation(value)}
        under = (new for new in common if any(fact.holds in arms for fact in branches[new][added]))
        if first := next(under, None):
            _compare(comparison, test, first, *branches[first])


def _branches(comparison: ChangeFinder, site: UseSite) -> Guard:
    return tuple(fact for fact in comparison.ask.likely_facts(site.guard) if fact.kind == "branch")


def _compare(comparison: ChangeFinder, test: UseSite, new: UseSite, before: Guard, after: Guard) -> None:
    """`new` is the first expression that both versions have, and that one of them has under `test`."""
    versions, ask = comparison.versions, comparison.ask
    if comparison.is_explained(fact.holds for fact in set(before) ^ set(after)):
        return
    old, value, added = versions.pairs[new], ask.likely(test.value), test in versions.added
    was, now = (selector(relevant(guard, [value])) for guard in (before, after))
    shared = tuple(fact for fact in new.guard if fact in old.guard)
    if was is not now and (witness := ask.witness([x.binary("!=", was, now)], shared, was, now)):
        comparison.explained |= {value, x.negation(value)}
        message = f"line {new.lines.start} " + (
            "was reached, now is not" if witness[was] else "was not reached, now is"
        )
        result = comparison.show(old, new, versions.line_of(test if added else new), witness, message, was, now)
        result.notes = [f"{'new' if added else 'removed'} condition   {shortened(test.text, 200)}"]
