"""Calls of the casts and arithmetic helpers of the standard library and LLVM."""

from collections.abc import Sequence
from dataclasses import dataclass

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice import library
from laneproof.cxx.slice.expressions import CType, Expr
from laneproof.cxx.slice.frame import SliceFrame, Walker, as_object
from laneproof.cxx.slice.operators import Operators
from laneproof.cxx.syntax.trees import descendants, parts_of, text_of
from laneproof.support.results import Narrowing, NarrowingKind


@dataclass
class LibraryCalls:
    walker: Walker
    frame: SliceFrame
    operators: Operators

    def call(self, path: Sequence[str], function: Node, parts: list[Node], node: Node) -> Expr | None:
        """None if it is none of them. One that only has the name of a library function is presumed to be it."""
        value = self._modelled(path, function, parts, node)
        if value is None or not value.type.bits or self.is_the_librarys(path):
            return value
        narrowing = Narrowing(NarrowingKind.STAND_IN, f"`{'::'.join(path)}` does what its name says")
        return x.presumed(narrowing, value, x.unknown(("named", *path), x.guessed(value.type.plain), value))

    def is_the_librarys(self, path: Sequence[str]) -> bool:
        name, declared = path[-1], self.frame.index.named(path[-1])
        if name in library.KEYWORD_CASTS or name.startswith(("__builtin_", "LLVM_")):
            return True
        if len(path) > 1 and path[0] != "numeric_limits":
            return path[0] in ("std", "llvm")
        if any(d.kind == "macro" for d in declared):
            return False
        if name in ("min", "max", "abs") and self.frame.index.is_cuda:
            return True
        if name not in ("min", "max", *library.LLVM_FUNCTIONS):
            return False
        home = "std" if name in ("min", "max") else "llvm"
        return self.frame.index.uses(home, path[0]) or self.frame.scope.partition("::")[0] == home

    def _modelled(self, path: Sequence[str], function: Node, parts: list[Node], node: Node) -> Expr | None:
        name, lists = path[-1], (n for n in descendants(function) if n.type == "template_argument_list")
        spelling = next((text_of(argument) for found in lists for argument in parts_of(found)), "")
        explicit = self.frame.type_named(spelling) if spelling else None
        exact = explicit.plain if explicit and explicit.is_integer else None
        if explicit and len(parts) == 1:
            if name in library.POINTER_CASTS:
                self.frame.found.outside = True
                target = CType(name=explicit.name, pointer=True)
                return x.unknown((name, explicit.name), target, as_object(self.walker.value(parts[0])))
            if name in library.CASTS or (exact and name in library.CHECKED_CASTS):
                return self.operators.convert(self.operators.operand(parts[0]), explicit, node)
        if name in library.BRANCH_HINTS and parts:
            return (
                self.operators.value_as(parts[0], x.I64)
                if name == "__builtin_expect"
                else self.operators.truth(parts[0])
            )
        if exact and "numeric_limits" in path and name in ("min", "lowest", "max"):
            top = 1 << (exact.bits - exact.signed)
            lowest = -top if exact.signed else 0
            return x.constant(top - 1 if name == "max" else lowest, exact)
        value = self._arithmetic(name, exact, parts, node)
        if value is not None and explicit and not exact:
            return x.maybe(value, x.unknown(("instance", explicit), x.guessed(value.type.plain), value))
        return value

    def _arithmetic(self, name: str, exact: CType | None, parts: list[Node], node: Node) -> Expr | None:
        helper = library.HELPERS.get(name)
        if name in library.MASKS and exact and not exact.signed:
            helper = library.Helper(f"llvm::{name}<{exact.cpp}>", 1, x.UNSIGNED, exact)
        extreme = name.lower() in ("min", "max")
        if not (helper or extreme or name == "abs"):
            return None
        arity = 2 if extreme else 1
        if len(parts) != (helper.arity if helper else arity):
            return None
        values = [self.operators.operand(part) for part in parts]
        if not all(value.type.bits for value in values):
            return self.frame.name(x.unknown(name, values[0].type if extreme else x.GUESS, *values), node)
        kind = x.shared_type(values[0].type, values[-1].type)
        if helper:
            operand = helper.operand or exact or CType(max(kind.bits, 8))
            called = x.make("call", helper.result or operand, tuple(x.cast(v, operand) for v in values), helper.cpp)
            self.frame.require("operation", called, node)
            if kind.guessed and not (helper.operand or exact):  # which instance it is depends on the type
                return x.maybe(called, x.unknown(name, x.guessed(called.type), *values))
            return called
        a, b = (x.cast(value, exact or kind) for value in (values[0], values[-1]))
        if extreme:
            return x.choice(x.binary("<", *((b, a) if name.lower() == "min" else (a, b))), b, a)
        a = x.cast(a, x.promoted(a.type))
        return x.choice(x.binary("<", a, x.constant(0)), x.operation("neg", a), a)
