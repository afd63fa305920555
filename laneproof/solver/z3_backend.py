"""The one module that talks to z3."""

from collections.abc import Iterable

import z3

from laneproof.solver.smtlib import Script, literal, read_value
from laneproof.terms import Model, Term


class Z3:
    """One z3 context, driven by SMT-LIB text."""

    def __init__(self) -> None:
        self._context = z3.Context()

    def send(self, commands: str) -> str:
        return str(z3.Z3_eval_smtlib2_string(self._context.ref(), commands))

    def check(self, work: int, seconds: float | None) -> tuple[str, int]:
        """ "sat", "unsat" or "unknown" for what has been asserted, and the work that it took."""
        before = self._work_so_far()
        milliseconds = 0xFFFFFFFF if seconds is None else max(1, int(seconds * 1000))
        try:
            status = self.send(f"(set-option :rlimit {work})(set-option :timeout {milliseconds})(check-sat)").strip()
        except z3.Z3Exception:
            status = "unknown"
        self.send("(set-option :rlimit 0)")
        return status, self._work_so_far() - before

    def model(self, script: Script, facts: Iterable[Term]) -> Model | None:
        """After "sat", z3's values for all that `facts` mention; None if they do not make `facts` true."""
        reader = _Reader(self, script)
        return Model(reader.values) if all(reader[fact] for fact in facts) else None

    def _work_so_far(self) -> int:
        return int(self.send("(get-info :rlimit)").strip("()\n").split()[1])


class _Reader(Model):
    """Asks z3 for each value when evaluation first needs it."""

    def __init__(self, backend: Z3, script: Script) -> None:
        super().__init__()
        self._backend, self._script = backend, script

    def leaf(self, term: Term, arguments: list[int]) -> int:
        if term.op == "var":
            key, text = term.data, self._script.symbols[term.data]
        else:
            key = (term.data.name, *arguments)
            text = f"({self._script.symbols[term.data.name]} {' '.join(map(literal, arguments, term.data.domain))})"
        if key not in self.values:
            self.values[key] = read_value(self._backend.send(f"(get-value ({text}))"))
        return self.values[key]
