"""What the rules for hazards share: the versions that they look at, and the way that they report."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from laneproof.commands.patch.findings import Findings
from laneproof.commands.patch.questions import Questions
from laneproof.commands.patch.versions import Versions
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.slices import Guard
from laneproof.support.results import Result, Verdict


class Reporter(ABC):
    def __init__(self, versions: Versions, questions: Questions, findings: Findings) -> None:
        self.versions, self.ask, self.findings = versions, questions, findings

    @abstractmethod
    def run(self) -> None: ...

    def has(self, line: int) -> bool:
        """One hazard on a line is enough."""
        return any(r.kind == "hazard" and r.location == self.versions.at(line) for r in self.findings.results)

    def report(
        self,
        rule: str,
        line: int,
        conditions: Sequence[Expr],
        guard: Guard,
        message: str,
        shown: Sequence[Expr],
        why: str,
        certain: bool = False,
    ) -> None:
        """Adds a hazard if some input meets a condition, the first for choice. `message` has a `{}` for each shown."""
        witness = None if self.has(line) else self.ask.witness(conditions, guard, *shown)
        if witness:
            result = Result(rule, Verdict.REFUTED, notes=[why])
            result.location, result.advisory = self.versions.at(line), not certain
            values = [witness.text(self.ask.likely(value)) for value in shown]
            self.ask.explain(result, witness, message.format(*values), *shown)
            self.findings.add_hazard(result, f"{self.versions.name}, line {line}", rule)
