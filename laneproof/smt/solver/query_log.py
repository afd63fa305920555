"""What `--smtlib` and `--cross-check` do with each query."""

import re
from pathlib import Path
from zlib import crc32

from laneproof.smt import terms as t
from laneproof.smt.solver import cross_check
from laneproof.smt.solver.answer import Answer, Status
from laneproof.smt.solver.bit_encoding import as_bits
from laneproof.smt.solver.float_circuits import lowered
from laneproof.smt.solver.meter import Meter
from laneproof.smt.solver.smtlib import standalone
from laneproof.smt.terms import Term
from laneproof.support.errors import InputError
from laneproof.support.files import write_text
from laneproof.support.settings import Settings

_WORK_PER_SECOND = 2_000_000
_DISPUTED = Path("laneproof-disputed")
_SHARE_FOR_WHOLE = 0.05
_SHARE_WITH_PRODUCTS = 0.01  # which another solver decides at once or never


class QueryLog:
    def __init__(self, settings: Settings, name: str) -> None:
        if settings.cross_check:
            cross_check.require()
        self._settings = settings
        self._stem = re.sub(r"[^A-Za-z0-9_]+", "-", name)[:80].strip("-") or "query"
        self._saved = self._confirmed = self._unconfirmed = 0
        self._dispute = self._not_saved = ""

    def review(self, goal: Term, answer: Answer, meter: Meter) -> Answer:
        """`answer`, unless a second solver contradicts it."""
        if goal.has_floats and (self._settings.smtlib or self._settings.cross_check):
            [goal] = lowered([goal])
        if self._settings.smtlib is not None:
            for query in meter.refuted if answer.unsat and meter.refuted and _is_nonlinear(goal) else [goal]:
                self._save(self._settings.smtlib, query, answer.status)
        if not (answer.unsat and self._settings.cross_check):
            return answer
        if self._dispute:  # one of the solvers is wrong, so the same goal must not pass in another form
            return Answer(Status.UNKNOWN, reason=self._dispute)
        status, query = self._second_opinion(goal, meter)
        if status is Status.SAT:
            path = self._save(self._settings.smtlib or _DISPUTED, query, Status.UNKNOWN)
            self._dispute = f"the solvers disagree on the query saved as {path}"
            return Answer(Status.UNKNOWN, reason=self._dispute)
        self._confirmed += status is Status.UNSAT
        self._unconfirmed += status is Status.UNKNOWN
        return answer

    def remarks(self) -> list[str]:
        tally = ""
        if total := self._confirmed + self._unconfirmed + bool(self._dispute):
            tally = f"cross-check: a second solver confirmed {self._confirmed} of {total} unsat answers"
            tally += f" and could not decide {self._unconfirmed}" if self._unconfirmed else ""
        return [remark for remark in (tally, self._dispute, self._not_saved) if remark]

    def _second_opinion(self, goal: Term, meter: Meter) -> tuple[Status, Term]:
        """Asks about the goal as given, which checks our rewriting too; failing that, about what z3 was asked."""
        pieces = [piece for piece in meter.refuted if piece is not goal]

        def ask(query: Term, share: float) -> Status:
            seconds, left = share * self._settings.budget / _WORK_PER_SECOND, meter.seconds_left()
            return cross_check.decide(query, seconds if left is None else min(seconds, left))

        status = ask(goal, 1 if not pieces else _SHARE_WITH_PRODUCTS if _is_nonlinear(goal) else _SHARE_FOR_WHOLE)
        if status is not Status.UNKNOWN or not pieces:
            return status, goal
        for piece in meter.refuted:
            if (status := ask(piece, 1)) is not Status.UNSAT:
                return status, piece
        return Status.UNSAT, goal

    def _save(self, folder: Path, goal: Term, status: Status) -> Path:
        """Results may share a name, so a digest of the text keeps their files apart."""
        bits = None if _is_nonlinear(goal) else as_bits(goal)
        text = standalone(bits.goal if bits else goal, status.value)
        self._saved += 1
        path = folder / f"{self._stem}-{self._saved:04}-{crc32(text.encode()):08x}.smt2"
        try:
            write_text(path, text)
        except InputError as error:  # the verdict is worth more than the record
            self._not_saved = self._not_saved or str(error)
        return path


def _is_nonlinear(goal: Term) -> bool:
    return any(map(t.is_nonlinear, t.walk([goal])))
