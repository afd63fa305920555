"""Checks a changed function against each specification that covers it."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from laneproof.cpp.extension import Spec
from laneproof.cut import specs
from laneproof.cut.affected import with_users
from laneproof.cut.lexical import words
from laneproof.cut.pairing import changed_lines
from laneproof.cut.source import Function, Source
from laneproof.cut.syntax import text_of
from laneproof.engine.jobs import Job
from laneproof.errors import InputError, Unsupported
from laneproof.patch.findings import Findings, Why
from laneproof.patch.session import Session
from laneproof.results import Location, Result, Verdict


@cache
def specs_of(files: tuple[Path, ...]) -> list[tuple[Spec, str]]:
    """Each with what `--spec` would call it."""
    own = [(spec, str(file)) for file in files for spec in specs.load(str(file))]
    return own + [(spec, spec.name) for spec in specs.built_in()]


def check_specs(
    session: Session, old: Source, new: Source, edited: Sequence[Function], suspects: Sequence[int]
) -> Findings:
    """`suspects` are the lines that already have a finding. A failure with no line of its own points at the first."""
    findings = Findings()
    for spec, found_by in specs_of(session.config.specs):
        covered = [f for name in spec.functions if name in new.text for f in new.named(name)]
        if reached := [function for function in edited if _is_reached(function, covered)]:
            changed = changed_lines(old.text, new.text)
            lines = [n for n in (*suspects, *sorted(changed)) if any(n in function.lines for function in reached)]
            place = Location(new.path, lines[0] if lines else reached[0].location.line, reached[0].name)
            try:
                _SpecCheck(session, spec, found_by, findings).run(old, new, place, changed)
            except (InputError, Unsupported) as error:
                findings.omit(Why.NO_SPEC, new.path, place.line, f"{spec.name}: {error}")
    return findings


def _is_reached(function: Function, covered: list[Function]) -> bool:
    calls = [([each.name], words(text_of(each.body))) for each in function.source.functions] if covered else []
    return not with_users([function.name], calls).isdisjoint(each.name for each in covered)


class _SpecCheck:
    def __init__(self, session: Session, spec: Spec, found_by: str, findings: Findings) -> None:
        self.session, self.spec, self.found_by, self.findings = session, spec, found_by, findings

    def _jobs(self, source: Source) -> list[Job]:
        return specs.jobs(source, self.spec, self.session.options, expect_known=True, found_by=self.found_by)

    def _run(self, job: Job) -> Result:
        self.session.progress(f"{self.spec.name}: {job.name}")
        try:
            return job.run(self.session.solver(job.name, 1))
        except Unsupported as refusal:
            return Result(job.name, Verdict.UNKNOWN, reason=str(refusal))

    def run(self, old: Source, new: Source, place: Location, changed: set[int]) -> None:
        @cache
        def earlier() -> dict[str, Job]:
            try:
                return {job.name: job for job in self._jobs(old)}
            except (InputError, Unsupported):
                return {}

        met = []
        for job in sorted(self._jobs(new), key=lambda job: job.expected is Verdict.REFUTED):
            name = f"{self.spec.name} {job.name}"
            known = job.expected is Verdict.REFUTED
            if known and job.name not in earlier():
                self.findings.omit(Why.INHERITED, place.file, place.line, name)
            elif self.session.seconds_left() <= 0:
                self.findings.omit(Why.OUT_OF_TIME, place.file, place.line, name)
            elif (result := self._run(job)).verdict.passed:
                met.append(f"{job.name} ({result.verdict})")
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
                result.name, result.kind, result.expected = f"{place.function}, {name}: spec", "hazard", Verdict.PROVED
                self.findings.results.append(result)
        self.findings.notes += [f"{place.file} meets the specification {self.spec.name}: {', '.join(met)}"] * bool(met)
