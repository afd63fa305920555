"""Checks every file of a patch, and puts the findings in the order and the words of a report."""

import argparse
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

from laneproof.engine.jobs import Lost, in_workers
from laneproof.errors import InputError
from laneproof.patch.edits import FileEdit, edited_files
from laneproof.patch.files import check_file
from laneproof.patch.findings import Findings, Omission, Why
from laneproof.patch.replay import replay_all
from laneproof.patch.session import Session
from laneproof.patch.specified import specs_of
from laneproof.results import Report, Result, Verdict

_MOST_REPEATS = 2
_MOST_EQUIVALENCES = 3  # more than this are counted, in the formats that people read
_LAST_WORDS = 4.0  # seconds past the limit in which a worker may hand over what it has


def check_patch(args: argparse.Namespace) -> Report:
    session, findings = Session(args), Findings()
    edits = _selected(session, args.files, findings)
    if edits:
        specs_of(session.config.specs)  # a bad one stops the run, and a good one is imported once
    settings = replace(session.settings, timeout=max(session.seconds_left(), 0) + _LAST_WORDS)
    answers = in_workers(lambda n: check_file(session, edits[n]), len(edits), settings)
    for answer, edit in zip(answers, edits, strict=True):
        if isinstance(answer, Lost):
            late = session.seconds_left() <= 0
            findings.omit(Why.OUT_OF_TIME if late else Why.FAILED, edit.path, 0, "" if late else answer.reason)
        else:
            findings.extend(answer)
    _drop_repeats(findings)
    for result in findings.results:
        result.advisory &= not (args.strict and result.kind == "hazard")
    findings.results.sort(key=_rank)
    examples = [result.counterexample for result in findings.results if result.counterexample]
    replay_all(examples, replace(session.options, flags=()))
    return _report(session, findings, len(edits), args)


def _selected(session: Session, within: Sequence[str], findings: Findings) -> list[FileEdit]:
    root, selected = session.repository.root, []
    folders = [Path(path).resolve() for path in within]
    for path, folder in zip(within, folders, strict=True):
        known = (root / name for snapshot in (session.new, session.old) for name in snapshot.blobs)
        if not folder.exists() and not any(name.is_relative_to(folder) for name in known):
            raise InputError(f"{path} is in neither version")
    for edit in edited_files(session.old, session.new):
        if folders and not any((root / edit.path).is_relative_to(folder) for folder in folders):
            continue
        if not edit.is_cpp:
            findings.omit(Why.NOT_CPP, edit.path)
        elif session.config.excludes(edit.path):
            findings.omit(Why.EXCLUDED, edit.path)
        elif edit.new is None:
            findings.omit(Why.DELETED, edit.path)
        else:
            selected.append(edit)
    return selected


def _drop_repeats(findings: Findings) -> None:
    """The same edit, made in many places, is shown in the first few."""
    seen: dict[Hashable, list[Result]] = {}
    for result in findings.results:
        if (example := result.counterexample) and result.advisory:
            seen.setdefault((result.kind, *result.notes, example.message), []).append(result)
    for first, *others in seen.values():
        if repeats := others[_MOST_REPEATS - 1 :]:
            first.notes.append(f"likewise at {', '.join(str(result.location) for result in repeats[:8])}")
        for result in repeats:
            findings.withdraw(result, Why.REPEATED)


def _rank(result: Result) -> tuple[bool, bool, bool, str, int]:
    assert result.location
    return result.verdict.passed, result.kind != "hazard", result.advisory, result.location.file, result.location.line


def _report(session: Session, findings: Findings, files: int, args: argparse.Namespace) -> Report:
    results, sides = findings.results, f"{session.new.title} against {session.old.title}"
    counts = Counter((result.kind, result.verdict) for result in results)
    hazards, changes = counts["hazard", Verdict.REFUTED], counts["change", Verdict.REFUTED]
    equivalences = [result for result in results if (result.kind, result.verdict) == ("change", Verdict.PROVED)]
    title = (
        f"{sides}: {_counted(findings.functions, 'function')} in {_counted(files, 'file')}; "
        f"{_counted(hazards, 'hazard')}, {_counted(changes, 'change')} of behaviour, {len(equivalences)} equivalent"
    )
    if not results and not findings.functions:
        title = f"{sides}: nothing to check"
    notes = findings.notes + ["A witness may be unreachable in the real program."] * bool(hazards + changes)
    if args.format in ("text", "markdown") and len(equivalences) > _MOST_EQUIVALENCES and not args.unchecked:
        results = [result for result in results if not any(result is other for other in equivalences)]
        notes.append(f"{len(equivalences)} not shown: equivalent expressions")
    grouped = {why: [o for o in findings.omissions if o.why is why] for why in Why}
    for why, omissions in grouped.items():
        notes += [f"{len(omissions)} {why}"] * bool(omissions)
        if args.unchecked or (why in (Why.UNREADABLE, Why.FAILED) and len(omissions) < 10):
            notes += [f"    {_described(omission)}" for omission in omissions]
    if findings.omissions and not args.unchecked:
        notes.append("--unchecked lists these. What is not reported is not proved.")
    fields = {"omitted": {why.name.lower(): len(omissions) for why, omissions in grouped.items() if omissions}}
    listed = [
        {"why": o.why.name.lower(), "file": o.location.file, "line": o.location.line, "what": o.what}
        for o in findings.omissions
    ]
    return Report(
        results,
        title,
        notes=notes,
        fields={"summary": title, **fields, **({"unchecked": listed} if args.unchecked else {})},
    )


def _described(omission: Omission) -> str:
    place = omission.location if omission.location.line else omission.location.file
    return f"{place}: {omission.what}".removesuffix(": ")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
