"""Other solvers, for `--cross-check`: Bitwuzla for bit-vectors, and cvc5 for integers, which Bitwuzla lacks."""

import importlib.util

from laneproof.smt import terms as t
from laneproof.smt.solver.answer import Status
from laneproof.smt.solver.bit_encoding import as_bits
from laneproof.smt.solver.integer_encoding import as_integers
from laneproof.smt.solver.smtlib import standalone
from laneproof.smt.terms import INT, Term
from laneproof.support.errors import InputError


def require() -> None:
    for package in ("bitwuzla", "cvc5"):
        if importlib.util.find_spec(package) is None:
            raise InputError(f"--cross-check needs {package}: pip install bitwuzla cvc5")


def decide(goal: Term, seconds: float) -> Status:
    """UNKNOWN if no solver that reads the goal decides it in its share of `seconds`."""
    if seconds <= 0:
        return Status.UNKNOWN
    terms = list(t.walk([goal]))
    attempts = [(_bitwuzla, goal)]
    if any(term.sort == INT for term in terms):
        attempts = [(_cvc5, goal)]
        if bits := as_bits(goal):
            is_arithmetic = any(term.sort == INT and t.is_nonlinear(term) for term in terms)
            attempts.insert(int(is_arithmetic), (_bitwuzla, bits.goal))
        if any(term.sort > 0 for term in terms):  # cvc5 is slow to convert between words and integers
            attempts.append((_cvc5, as_integers(goal, everything=True).goal))
    for solver, query in attempts:
        answer = solver(standalone(query), max(1, int(1000 * seconds / len(attempts))))
        if answer in ("sat", "unsat"):
            return Status(answer)
    return Status.UNKNOWN


def _bitwuzla(script: str, milliseconds: int) -> str:
    import bitwuzla

    options = bitwuzla.Options()
    options.set(bitwuzla.Option.TIME_LIMIT_PER, milliseconds)
    parser = bitwuzla.Parser(bitwuzla.TermManager(), options)
    parser.parse(script, parse_only=True, parse_file=False)
    return str(parser.bitwuzla().check_sat())


def _cvc5(script: str, milliseconds: int) -> str:
    import cvc5

    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("tlimit-per", str(milliseconds))
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "query")
    reply = ""
    while not (command := parser.nextCommand()).isNull():
        reply = command.invoke(solver, parser.getSymbolManager())
    return reply.strip()
