"""`--where`: a Python expression over a table's columns."""

import ast
import linecache
from collections.abc import Callable, Sequence
from typing import cast

from laneproof.commands.table.definition import Cell, FixedCell, FloatValue, Row, SymbolicCell, TableCase
from laneproof.python.execute import execute
from laneproof.python.values import Value, merge, number, term_of
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import floats
from laneproof.support import softfloat
from laneproof.support.behaviours import no_such
from laneproof.support.errors import InputError

_PROVIDED = {"true": True, "false": False} | {
    each.__name__: each for each in (abs, all, any, int, len, max, min, range, str)
}


class Where:
    def __init__(self, text: str) -> None:
        self.text = text.strip()
        try:
            self._tree = ast.parse(self.text, mode="eval")
            self._code = compile(self._tree, "--where", "eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise InputError(f"--where takes a Python expression, such as 'a == 8 and b > 2', not {text!r}") from None
        names = [node for node in ast.walk(self._tree) if isinstance(node, ast.Name)]
        self._free = {name.id for name in names} - {name.id for name in names if isinstance(name.ctx, ast.Store)}

    def select(self, rows: Sequence[Row], columns: Sequence[str]) -> list[Row]:
        if unknown := self._free - {*columns, *_PROVIDED}:
            raise no_such("column", min(unknown), columns)
        blank = {"__builtins__": _PROVIDED} | dict.fromkeys(columns)
        try:
            return [row for row in rows if eval(self._code, blank | {name: _plain(row[name]) for name in row})]
        except Exception as error:
            raise InputError(f"--where {self.text!r} fails on a row: {error}") from None

    def term(self, case: TableCase, solver: Solver) -> t.Term:
        """The same test for the solver, which a table needs when it is too large to list whole."""
        cells = case.parameters | case.columns
        is_spelt = any(isinstance(cell := cells.get(name), SymbolicCell) and cell.notation for name in self._free)
        if is_spelt or self._free - {*cells, *_PROVIDED}:
            return t.TRUE
        arguments = {name: _argument(cell) for name, cell in cells.items() if name in self._free}
        source = f"def where({', '.join(arguments)}):\n    return bool({ast.unparse(self._tree)})\n"
        file, module = f"<--where {source!r}>", {"__name__": "where", **_PROVIDED}
        linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
        exec(compile(source, file, "exec"), module)
        run = execute(cast(Callable[..., bool], module["where"]), arguments, solver)
        trouble = t.or_(*[obligation.violated for obligation in run.obligations])
        return term_of(run.value) if solver.check([case.legal, trouble]).unsat else t.TRUE


def _plain(value: Value) -> Value:
    """Floats of every format are Python's here, as words are ints."""
    return float(value) if isinstance(value, FloatValue) else value


def _argument(cell: Cell) -> Value:
    if isinstance(cell, FixedCell):
        return _plain(cell.value)
    if cell.term.sort == t.BOOL:
        return number(bool, cell.term)
    exact = cell.term if cell.term.sort == t.INT else t.to_int(cell.term, signed=cell.signed)
    value = number(int, exact)
    if cell.format:
        value = number(float, floats.convert(cell.format, softfloat.F64, t.resize(cell.term, cell.format.bits)))
    for labelled, label in cell.labels.items():
        value = merge(t.eq(exact, t.integer(labelled)), _plain(label), value)
    return value
