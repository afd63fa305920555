"""Slices as terms. Each operation, at its operands' types, is a C++ function that the C++ front end runs once."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from laneproof.cxx.clang.driver import Options
from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract.standins import prelude
from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import CType, Expr
from laneproof.cxx.syntax.lexical import words
from laneproof.execute.source.executor import execute
from laneproof.smt import terms as t
from laneproof.smt.solver import Solver
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported

FILE = "<laneproof>/slices.cpp"
_PROMOTED = (x.INT, x.UNSIGNED, x.I64, x.U64)


class TypedOperation(NamedTuple):
    op: str
    result: CType
    operands: tuple[CType, ...]
    helper: str | None = None

    @staticmethod
    def of(node: Expr) -> "TypedOperation":
        return TypedOperation(node.op, node.type.plain, tuple(arg.type.plain for arg in node.args), node.data)

    def cpp(self, operands: Sequence[str]) -> str:
        match self.op:
            case "call":
                return f"{self.helper}({', '.join(operands)})"
            case "cast":
                return f"({self.result.cpp}){operands[0]}"
            case "?:":
                return "{} ? {} : {}".format(*operands)
            case "neg" | "~" | "!":
                return self.op.replace("neg", "-") + operands[0]
        return f" {self.op} ".join(operands)


def _built_in() -> Iterator[TypedOperation]:
    for a, b in product(x.NAMED_TYPES.values(), repeat=2):
        yield TypedOperation("cast", a, (b,))
    for kind in _PROMOTED:
        yield from (TypedOperation(op, kind, (kind,)) for op in ("neg", "~"))
        yield from (TypedOperation(op, kind, (kind, kind)) for op in "+-*/%&|^")
        yield from (TypedOperation(op, x.BOOL, (kind, kind)) for op in x.COMPARISONS)
        yield from (TypedOperation(op, kind, (kind, count)) for op in x.SHIFTS for count in _PROMOTED)


class Operations:
    """The operators share one run of clang. A library helper has its own, when it is first met."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._compiled: dict[TypedOperation, tuple[Program, str]] = {}
        self._run: dict[TypedOperation, tuple[list[Term], Term, Term]] = {}

    def _compile(self, operations: list[TypedOperation], header: str) -> None:
        lines = [header]
        for number, operation in enumerate(operations):
            names = "ab"[: len(operation.operands)]
            parameters = ", ".join(f"{kind.cpp} {name}" for kind, name in zip(operation.operands, names, strict=True))
            lines.append(
                f'extern "C" {operation.result.cpp} f{number}({parameters}) {{ return {operation.cpp([*names])}; }}'
            )
        program = Program("\n".join(lines), FILE, self._options)
        self._compiled |= {operation: (program, f"f{number}") for number, operation in enumerate(operations)}

    def apply(self, operation: TypedOperation, operands: Sequence[Term]) -> list[Term]:
        """The value, and whether it is defined."""
        if operation not in self._run:
            if not operation.helper and operation not in self._compiled:
                self._compile(list(_built_in()), "")
            elif operation not in self._compiled:
                self._compile([operation], prelude(words(operation.helper or "")).text)
            program, name = self._compiled[operation]
            formals = [t.var(f"operand {n}", sort_of(kind)) for n, kind in enumerate(operation.operands)]
            run = execute(
                program,
                program.function(name),
                formals,
                Solver(),
                hooks={"laneproof_fail": lambda call: call.fail(t.TRUE, "an assert fails")},
            )
            if run.value is None or not all(o.conclusive or o.violated is t.FALSE for o in run.obligations):
                raise Unsupported(f"{operation.helper or operation.op} is not modelled")
            self._run[operation] = formals, run.value, t.not_(t.or_(*[o.violated for o in run.obligations]))
        formals, *terms = self._run[operation]
        return t.substitute(terms, dict(zip(formals, operands, strict=True)))


def sort_of(kind: CType) -> int:
    return t.BOOL if kind.bits == 1 else kind.bits


class Meaning:
    """The terms of one question. An input that has two types is one number, which each type reads in its own way."""

    def __init__(self, operations: Operations, roots: Iterable[Expr], limit: int | None = None) -> None:
        self._operations = operations
        self._terms: dict[Expr, tuple[Term, Term]] = {}
        self.inputs: dict[Hashable, Expr] = {}
        """At its widest type, in order of appearance."""
        for node in x.nodes(roots):
            if node.op == "input" and node.type.bits >= self.inputs.get(node.key, node).type.bits:
                self.inputs[node.key] = node
        self.variables: dict[Hashable, Term] = {}
        for number, (key, node) in enumerate(self.inputs.items()):
            kind = node.type
            tops = [limit] if limit and limit >> (kind.bits - kind.signed) == 0 else []
            tops += [(1 << kind.used_bits) - 1] if kind.used_bits and not kind.guessed else []
            self.variables[key] = t.var(f"input {number}", sort_of(kind), None, min(tops, default=None))

    def value(self, root: Expr) -> Term:
        return self._both(root)[0]

    def holds(self, condition: Expr) -> Term:
        return t.and_(*self._both(condition))

    def _both(self, node: Expr) -> tuple[Term, Term]:
        if node not in self._terms:
            self._terms[node] = self._compute(node)
        return self._terms[node]

    def _compute(self, node: Expr) -> tuple[Term, Term]:
        if node.op == "const":
            return t.const(node.data, sort_of(node.type)), t.TRUE
        if node.op == "input":
            widest, variable = self.inputs[node.key].type.plain, self.variables[node.key]
            if widest == node.type.plain:
                return variable, t.TRUE
            return self._operations.apply(TypedOperation("cast", node.type.plain, (widest,)), [variable])[0], t.TRUE
        values, defined = zip(*map(self._both, node.args), strict=True)
        match node.op:
            case "defined":
                return defined[0], t.TRUE
            case ",":
                return values[1], t.and_(*defined)
            case "!":
                return t.not_(values[0]), defined[0]
            case "&&":
                return t.and_(*values), t.and_(defined[0], t.implies(values[0], defined[1]))
            case "||":
                return t.or_(*values), t.and_(defined[0], t.or_(values[0], defined[1]))
            case "?:":
                return t.ite(*values), t.and_(defined[0], t.ite(values[0], defined[1], defined[2]))
        value, own = self._operations.apply(TypedOperation.of(node), values)
        return value, t.and_(*defined, own)
