"""The one module that talks to z3.

It calls a few functions of the library in z3's wheel and speaks SMT-LIB to it. That starts ten times sooner than
importing the Python bindings, which would also load any `libz3` that lies in the current directory.
"""

import contextlib
import ctypes
import importlib.util
import math
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from laneproof.smt.solver.answer import UNDECIDED, UNSAT, Answer, Status
from laneproof.smt.solver.smtlib import Script, literal, read_value
from laneproof.smt.terms import Term, and_
from laneproof.smt.terms.model import model_from
from laneproof.support.errors import InputError

_WORK_PER_SECOND = 250_000  # several times less than z3 does wherever it counts its work properly
_LEAST_SECONDS = 0.5
_MAX_REWRITES = 2_000_000


@cache
def _library() -> ctypes.CDLL:
    package = importlib.util.find_spec("z3")
    if package is None or package.origin is None:
        raise InputError("z3 is missing: pip install z3-solver")
    suffix = {"win32": "dll", "darwin": "dylib"}.get(sys.platform, "so")
    try:
        library = ctypes.CDLL(str(Path(package.origin).parent / "lib" / f"libz3.{suffix}"))
    except OSError as error:
        raise MemoryError if "failed to map" in str(error) else InputError(f"cannot load z3: {error}") from None
    library.Z3_mk_context_rc.restype = ctypes.c_void_p
    library.Z3_eval_smtlib2_string.restype = ctypes.c_char_p
    return library


class Z3:
    """One z3 context. Facts may be kept in it from query to query."""

    def __init__(self) -> None:
        self._delete: Callable[[], object] = lambda: None
        self._start()

    def _start(self) -> None:
        self._delete()
        self._context = ctypes.c_void_p(_library().Z3_mk_context_rc(None))
        _library().Z3_set_error_handler(self._context, None)
        self._delete = finalizer = weakref.finalize(self, _library().Z3_del_context, self._context)
        finalizer.atexit = False
        self._kept = Script()
        self.facts: list[Term] = []
        self._work = 0
        # Cuts by Hermite normal form take seconds on 64-bit coefficients, and z3 does not count them as work.
        self._command("(set-option :smt.arith.enable_hnf false)")
        # z3 rewrites a term as it is asserted, deaf to interrupts, and on nested products that may never end.
        self._command(f"(set-option :rewriter.max_steps {_MAX_REWRITES})(push)")

    def keep(self, facts: list[Term]) -> None:
        """Makes `facts` part of each later query, in place of those kept so far."""
        if facts[: len(self.facts)] != self.facts:
            self._kept, self.facts = Script(), []
            self._command("(pop)(push)")
        if new := facts[len(self.facts) :]:
            self._command("".join(self._kept.write(new)))
            self.facts += new

    def check(
        self, goal: Term, tactic: str | None, work: int, seconds: float | None, last_cpu: float = math.inf
    ) -> tuple[Answer, int]:
        """The answer for `goal` with the kept facts, and the work that it took. No `tactic` is the incremental core."""
        script = self._kept.branch()
        assertion = "(push)" + "".join(script.write([goal]))
        with self._watched(work, seconds, last_cpu) as stopped:
            status = complaint = self._send(assertion).strip()
            if not (complaint or stopped.is_set()):
                question = f"(check-sat-using {tactic})" if tactic else "(check-sat)"
                status = self._send(f"(set-option :rlimit {max(1, min(work, 0xFFFFFFFF))}){question}").strip()
        self._send("(set-option :rlimit 0)")  # the option is global, so even a new context would inherit the limit
        if "memory" in status:
            raise MemoryError
        if stopped.is_set() or "steps" in complaint:  # an interrupt that came late would cancel some later command
            self._start()
            return UNDECIDED, work
        if complaint:
            raise RuntimeError(f"z3 answered {complaint[:200]}")
        before = self._work
        self._work = int(self._send("(get-info :rlimit)").strip("()\n").split()[-1])
        answer = UNSAT if status == "unsat" else UNDECIDED
        if status == "sat" and (model := model_from(partial(self._value, script), and_(*self.facts, goal))):
            answer = Answer(Status.SAT, model)
        self._command("(pop)")
        return answer, self._work - before

    def _value(self, script: Script, leaf: Term, arguments: list[int]) -> int:
        if leaf.op == "var":
            text = script.symbols[leaf.data]
        else:
            text = f"({script.symbols[leaf.data.name]} {' '.join(map(literal, arguments, leaf.data.domain))})"
        return read_value(self._send(f"(get-value ({text}))"))

    def _send(self, commands: str) -> str:
        return str(_library().Z3_eval_smtlib2_string(self._context, commands.encode()).decode())

    def _command(self, commands: str) -> None:
        """Sends commands that have no reply unless they fail."""
        if reply := self._send(commands).strip():
            raise MemoryError if "memory" in reply else RuntimeError(f"z3 answered {reply[:200]}")

    @contextlib.contextmanager
    def _watched(self, work: int, seconds: float | None, last_cpu: float) -> Iterator[threading.Event]:
        """Stops z3 at the deadline, or when it spends CPU time on steps that it hardly counts, as with products."""
        finished, stopped = threading.Event(), threading.Event()
        last_cpu = min(last_cpu, time.process_time() + _LEAST_SECONDS + work / _WORK_PER_SECOND)
        last_wall = math.inf if seconds is None else time.monotonic() + seconds

        def watch() -> None:
            while not finished.wait(0.05):
                if time.process_time() > last_cpu or time.monotonic() > last_wall:
                    stopped.set()
                    _library().Z3_interrupt(self._context)

        watcher = threading.Thread(target=watch, daemon=True)
        try:
            watcher.start()
        except RuntimeError:  # there is no room for its stack
            raise MemoryError from None
        try:
            yield stopped
        finally:
            finished.set()
            watcher.join()
