"""Checks a changed function against each specification that covers it."""

import os
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from laneproof.commands.check import specs
from laneproof.commands.check.extension import Spec
from laneproof.commands.patch.config import settings_text, specs_in
from laneproof.commands.patch.findings import Findings, Why
from laneproof.commands.patch.session import PatchSession
from laneproof.commands.patch.trusted import Export
from laneproof.commands.patch.versions import Headers
from laneproof.cxx.flags.configurations import jobs_in_each
from laneproof.cxx.syntax.declarations import IndexEntry
from laneproof.cxx.syntax.lexical import words
from laneproof.cxx.syntax.pairing import changed_lines
from laneproof.cxx.syntax.source import FunctionDef, SourceFile
from laneproof.cxx.syntax.trees import text_of
from laneproof.cxx.syntax.uses import with_users
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Location, NarrowingKind, Result, Verdict
from laneproof.verify.verdict import Outcome, combine
from laneproof.verify.workers import Job


def load_specs(session: PatchSession, base: Export | None, findings: Findings) -> None:
    """Without `--trust`, the base revision says both which files are specifications and what is in them."""
    root = session.repository.root
    listed = specs_in(settings_text(root, session.old)) if base else session.config.specs
    for path in dict.fromkeys([*listed, *session.config.specs]):
        file = Path(os.path.normpath(root / path))
        inside = file.relative_to(root).as_posix() if file.is_relative_to(root) else None
        if not base and session.new.tree and inside in session.new.blobs and not session.is_on_disk([inside]):
            raise InputError(f"--trust imports {path} from the work tree, so check out {session.new.title}")
        if base and path in listed and inside in session.old.blobs:
            session.specs += [(spec, str(file)) for spec in base.load(inside)]
            if session.old.blobs[inside] != session.new.blobs.get(inside):
                findings.notes.append(f"The patch changes {path}; that of {session.old.title} ran (see --trust).")
        elif base and (path not in listed or inside) and (file.exists() or inside in session.new.blobs):
            findings.omit(Why.UNTRUSTED, path)
        else:
            session.specs += [(spec, str(file)) for spec in specs.load(str(file))]
    session.specs += [(spec, spec.name) for spec in specs.built_in()]


@dataclass(frozen=True)
class EditedFile:
    """What a specification needs to know of one file's patch."""

    old: SourceFile
    new: SourceFile
    functions: Sequence[FunctionDef]
    """Those that are edited, or that use an edited declaration."""
    declarations: Sequence[IndexEntry]
    headers: Headers


def check_specs(session: PatchSession, edit: EditedFile, suspects: Sequence[int]) -> Findings:
    """`suspects` are the lines that already have a finding. A failure with no line of its own points at the first."""
    findings, new = Findings(), edit.new
    for spec, found_by in session.specs:
        covered = {f.name for name in spec.functions if name in new.text for f in new.named(name)}
        if reached := [function for function in edit.functions if covered and _callers(function) & covered]:
            try:
                _SpecCheck(session, spec, found_by, findings).run(edit, reached, covered, suspects)
            except (InputError, Unsupported) as error:
                findings.omit(Why.NO_SPEC, new.path, reached[0].location.line, f"{spec.name}: {error}")
    return findings


def _callers(function: FunctionDef, replaced: Container[str] = ()) -> set[str]:
    """The function, and those of its file that lead to it by calls that pass through none of `replaced`."""
    if function.name in replaced:
        return set()
    others = (each for each in function.source.functions if each.name not in replaced)
    return with_users([function.name], [([each.name], words(text_of(each.body))) for each in others])


class _SpecCheck:
    def __init__(self, session: PatchSession, spec: Spec, found_by: str, findings: Findings) -> None:
        self.session, self.spec, self.found_by, self.findings = session, spec, found_by, findings

    def _jobs(self, source: SourceFile) -> list[Job]:
        make = partial(specs.jobs, source, self.spec, expect_known=True, found_by=self.found_by)
        return jobs_in_each(self.session.builds, make)

    def _run(self, job: Job) -> Result:
        self.session.progress(f"{self.spec.name}: {job.name}")
        try:
            return job.run(self.session.solver(job.name, 1))
        except Unsupported as refusal:
            return Result(job.name, Verdict.UNKNOWN, reason=str(refusal))

    def run(self, edit: EditedFile, reached: Sequence[FunctionDef], covered: set[str], suspects: Sequence[int]) -> None:
        new, stood_in = edit.new, specs.stood_in_for(edit.new, self.spec, self.session.options)
        seen = [function for function in reached if _callers(function, stood_in) & covered]
        hidden = [(function.name, function.location.line) for function in reached if function not in seen]
        hidden += [(declared.name, declared.line) for declared in edit.declarations if declared.name in stood_in]
        for name, line in hidden:
            self.findings.omit(Why.STOOD_IN, new.path, line, f"{name}, in {self.spec.name}")
        if not seen:
            return
        if not edit.headers.are_on_disk:
            raise Unsupported(f"the headers on disk are not those of {self.session.new.title}")
        changed = changed_lines(edit.old.text, new.text)
        lines = [n for n in (*suspects, *sorted(changed)) if any(n in function.lines for function in seen)]
        place = Location(new.path, lines[0] if lines else seen[0].location.line, seen[0].name)
        # The old version cannot be built without its own headers, so no failure is then excused as inherited.
        met = self._claims(edit.old if edit.headers.are_unchanged else None, new, place, changed)
        if met and not hidden:
            self.findings.notes += self._notes_on(new.path, met)

    def _notes_on(self, path: str, met: dict[str, Result]) -> list[str]:
        outcomes = {name: Outcome.of(result) for name, result in met.items()}
        claims = ", ".join(f"{name} ({outcome.verdict})" for name, outcome in outcomes.items())
        limits = [each for each in combine(outcomes.values()).narrowings if each.kind is not NarrowingKind.SIZE]
        return [
            f"{path} meets the specification {self.spec.name}: {claims}",
            *[f"    only if {n.text}" for n in limits],
        ]

    def _claims(self, old: SourceFile | None, new: SourceFile, place: Location, changed: set[int]) -> dict[str, Result]:
        """Reports what fails, and gives the claims that are met."""

        @cache
        def earlier() -> dict[str, Job]:
            try:
                return {job.name: job for job in self._jobs(old)} if old else {}
            except (InputError, Unsupported):
                return {}

        met = {}
        for job in sorted(self._jobs(new), key=lambda job: job.expected is Verdict.REFUTED):
            name = f"{self.spec.name} {job.name}"
            known = job.expected is Verdict.REFUTED
            if known and job.name not in earlier():
                self.findings.omit(Why.INHERITED, place.file, place.line, name)
            elif self.session.seconds_left() <= 0:
                self.findings.omit(Why.OUT_OF_TIME, place.file, place.line, name)
            elif (result := self._run(job)).verdict.passed:
                met[job.name] = result
            elif not (example := result.counterexample):
                self.findings.omit(Why.NO_SPEC, place.file, place.line, f"{name}: {result.reason}")
            else:
                before = self._run(earlier()[job.name]) if job.name in earlier() else None
                same = before and before.counterexample and (known or before.counterexample.inputs == example.inputs)
                if same or (known and not (before and before.verdict.passed)):
                    self.findings.omit(Why.INHERITED, place.file, place.line, name)
                    continue
                if any(
                    other.counterexample and other.counterexample.inputs == example.inputs
                    for other in self.findings.results
                ):
                    self.findings.omit(Why.REPEATED, place.file, place.line, name)
                    continue
                own = example.location and example.location.file == place.file and example.location.line in changed
                result.location = example.location if own and example.location != result.location else place
                result.expected = Verdict.PROVED
                self.findings.add_hazard(result, f"{place.function}, {name}", "spec")
        return met
