"""Checks every file of a patch, and puts the findings in the order and the words of a report.

Both versions of each edited function are sliced over shared inputs, and their expressions are paired. A pair is proved
equivalent or shown to differ (`changes`), and the new version's safety checks are searched for hazards (`hazards`).
Each edit ends as a result or as an `Omission`, and none in silence. None of the diff runs without `--trust`.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from laneproof.commands.patch.builds import in_each_build
from laneproof.commands.patch.config import PatchRequest
from laneproof.commands.patch.edits import FileEdit
from laneproof.commands.patch.files import check_file
from laneproof.commands.patch.findings import Findings, Omission, Why
from laneproof.commands.patch.replay import replay_all
from laneproof.commands.patch.selection import require_match, selected_edits
from laneproof.commands.patch.session import PatchSession
from laneproof.commands.patch.specified import load_specs
from laneproof.commands.patch.trusted import importing_from
from laneproof.support.project import FILE_NAME
from laneproof.support.results import Report, Result, Verdict
from laneproof.verify.workers import Lost, in_workers

_MAX_REPEATS = 2
_MAX_EQUIVALENCES = 3  # more than this are counted, in the formats that people read
_MAX_NAMED = 5
_ALWAYS_NAMED: tuple[Why, ...] = (Why.UNDECIDED, Why.ATTRIBUTE, Why.STOOD_IN, Why.UNTRUSTED, Why.SILENCED)
_ALWAYS_NAMED += (Why.TABLE, Why.NO_LAUNCH, Why.KERNEL_UNDECIDED, Why.KERNEL_INHERITED)
_LAST_WORDS = 4.0  # seconds past the limit in which a worker may hand over what it has


def check_patch(request: PatchRequest) -> Report:
    session, findings = PatchSession(request), Findings()
    with importing_from(session.old) if not session.is_trusted else nullcontext() as base:
        edits = selected_edits(session, request.paths, findings)
        require_match(session, edits, findings)
        if edits:
            load_specs(session, base, findings)  # a bad one stops the run, and a good one is imported once
            _check_files(session, edits, findings)
        _drop_repeats(findings)
        for result in findings.results:
            result.advisory &= not (request.strict and result.kind == "hazard")
        findings.results.sort(key=_rank)
        _keep_most_telling(findings, request.changes)
        # A slice is C++ of our own writing, so running it takes no trust.
        replay_all(findings.results, replace(session.options, flags=(), replay=request.flags.replay))
        return _report(session, findings, len(edits), request)


def _check_files(session: PatchSession, edits: Sequence[FileEdit], findings: Findings) -> None:
    settings = replace(session.settings, timeout=max(session.seconds_left(), 0) + _LAST_WORDS)

    def check(number: int) -> Findings:
        return in_each_build(session, edits[number].path, partial(check_file, edit=edits[number]))

    answers = in_workers(check, len(edits), settings)
    for answer, edit in zip(answers, edits, strict=True):
        if not isinstance(answer, Lost):
            findings.extend(answer)
        elif session.seconds_left() <= 0:
            findings.omit(Why.OUT_OF_TIME, edit.path)
        else:
            findings.omit(Why.FAILED, edit.path, 0, answer.reason)


def _drop_repeats(findings: Findings) -> None:
    """The same edit, made in many places, is shown in the first few."""
    seen: dict[Hashable, list[Result]] = {}
    for result in findings.results:
        if (example := result.counterexample) and result.advisory:
            seen.setdefault((result.kind, *result.notes, example.message), []).append(result)
    for first, *others in seen.values():
        if repeats := others[_MAX_REPEATS - 1 :]:
            first.notes.append(f"likewise at {', '.join(str(result.location) for result in repeats[:8])}")
        for result in repeats:
            findings.withdraw(result, Why.REPEATED)


def _keep_most_telling(findings: Findings, most: int) -> None:
    """One of each function before a second of any; then those with the fewest inputs and guesses. 0 keeps all."""
    changes = [result for result in findings.results if result.kind == "change" and result.counterexample]
    if not most or len(changes) <= most:
        return
    changes.sort(key=_doubt)
    places = [(result.location.file, result.location.function) for result in changes if result.location]
    turns = [places[:number].count(place) for number, place in enumerate(places)]
    ranked = [result for _, result in sorted(zip(turns, changes, strict=True), key=lambda pair: pair[0])]
    for result in ranked[most:]:
        findings.withdraw(result, Why.FURTHER)
    kept = iter(ranked)
    findings.results = [next(kept) if any(r is each for each in changes) else r for r in findings.results]


def _doubt(change: Result) -> int:
    """How much a reader must take on trust: each input, and each list of guards, guesses or pure calls."""
    assert change.counterexample
    return len(change.counterexample.inputs) + 2 * len(change.assumptions)


def _rank(result: Result) -> tuple[bool, bool, bool, str, int]:
    assert result.location
    return result.verdict.passed, result.kind != "hazard", result.advisory, result.location.file, result.location.line


def _report(session: PatchSession, findings: Findings, files: int, request: PatchRequest) -> Report:
    grouped = {why: some for why in Why if (some := [o for o in findings.omissions if o.why is why])}
    lost = [_lost(why, omissions) for why, omissions in grouped.items() if why.is_lost]
    results, notes = findings.results, [*_notes_on_settings(session), *findings.notes]
    summary = _summary(findings, files) if results or lost or findings.functions else "nothing to check"
    title = f"{session.new.title} against {session.old.title}: {summary}"
    if any(result.counterexample for result in results):
        notes.append("A witness may be unreachable in the real program.")
    equivalences = [result for result in results if (result.kind, result.verdict) == ("change", Verdict.PROVED)]
    if request.is_for_people and len(equivalences) > _MAX_EQUIVALENCES and not request.lists_unchecked:
        results = [result for result in results if not any(result is other for other in equivalences)]
        notes.append(f"{len(equivalences)} not shown: equivalent expressions")
    for why, omissions in grouped.items():
        if not why.is_lost:
            notes.append(f"{len(omissions)} {why}")
            is_a_few = why in (Why.NOT_CPP, Why.EXCLUDED, Why.FURTHER) and len(omissions) <= _MAX_NAMED
            if request.lists_unchecked or why in _ALWAYS_NAMED or is_a_few:
                notes += [f"    {_described(omission)}" for omission in omissions]
    if findings.omissions and not request.lists_unchecked:
        notes.append("--unchecked lists these. What is not reported is not proved.")
    fields: dict[str, Any] = {"summary": title, "omitted": {why.name.lower(): len(o) for why, o in grouped.items()}}
    if request.lists_unchecked:
        fields["unchecked"] = [
            {"why": o.why.name.lower(), "file": o.location.file, "line": o.location.line, "what": o.what}
            for o in findings.omissions
        ]
    return Report([*results, *lost], title, notes=notes, fields=fields)


def _summary(findings: Findings, files: int) -> str:
    counts = Counter((result.kind, result.verdict) for result in findings.results)
    counts["change", Verdict.REFUTED] += sum(omission.why is Why.FURTHER for omission in findings.omissions)
    parts = [
        _counted(counts["hazard", Verdict.REFUTED], "hazard"),
        f"{_counted(counts['change', Verdict.REFUTED], 'change')} of behaviour",
        f"{counts['change', Verdict.PROVED]} equivalent",
    ]
    if bounded := counts["change", Verdict.BOUNDED]:
        parts.append(f"{bounded} equivalent within limits")
    if lost := sum(omission.why.is_lost for omission in findings.omissions):
        parts.append(f"{lost} left unchecked")
    return f"{_counted(findings.functions, 'function')} in {_counted(files, 'file')}; {', '.join(parts)}"


def _lost(why: Why, omissions: Sequence[Omission]) -> Result:
    """Lost work is a result, so that every format shows it and it sets the exit status."""
    first = omissions[0].location
    return Result(
        f"lost work: {why.name.lower().replace('_', ' ')}",
        Verdict.UNKNOWN,
        reason=f"{len(omissions)} {why}: {'; '.join(map(_described, omissions))}",
        location=replace(first, line=max(first.line, 1)),
        kind="unchecked",
    )


def _notes_on_settings(session: PatchSession) -> list[str]:
    """A reviewer should know when the patch may have changed how it is checked."""
    if session.is_trusted or session.old.blobs.get(FILE_NAME, "") == session.new.blobs.get(FILE_NAME, ""):
        return []
    if session.new.tree:
        return [f"The patch changes {FILE_NAME}; that of {session.old.title} was used (--trust uses the new one)."]
    return [f"The patch changes {FILE_NAME}, and the new one was used, but for its `specs`."]


def _described(omission: Omission) -> str:
    place = omission.location if omission.location.line else omission.location.file
    return f"{place}: {omission.what}".removesuffix(": ")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
