"""Units, read from names and carried through arithmetic: a count of bytes must not go where lanes are wanted."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from laneproof.commands.patch.reporter import Reporter
from laneproof.commands.patch.wording import literally, shortened
from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.slices import UseSite
from laneproof.cxx.syntax.trees import (
    descendants,
    field_of,
    line_of,
    name_parts,
    one_line,
    operator_of,
    parts_of,
    text_of,
    unwrapped,
)

_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]")
_SPELLINGS = {"bits": "bit", "bytes": "byte", "lanes": "lane elem element elt", "registers": "reg register grf"}
_UNITS = {word + end: unit for unit, words in _SPELLINGS.items() for word in words.split() for end in ("", "s")}
_POSITIONS = {"idx", "index", "offset", "off", "pos", "position", "start", "end", "id", "no"}
_COUNTS = {"num", "n", "count", "cnt", "total"}
_SIZES = {"size", "width", "len", "length", "sz"}
_ADDITIVE = ("+", "-", *x.COMPARISONS)


class Dimension(NamedTuple):
    of: str
    per: str = ""
    """Set for a factor that converts: the size of one of these."""


def unit_of_name(name: str) -> Dimension | None:
    """`ByteIdx`, `NumLanes`, `SizeInBits`, `LanesPerByte`; not `ByteMask`, nor `ElemSize`, which could be in bits."""
    words = [word.lower() for word in _WORD.findall(name)]
    units = [(n, _UNITS[word]) for n, word in enumerate(words) if word in _UNITS]
    if not units or "log" in words or ("sub" in words and units[-1][1] == "registers"):
        return None
    if "per" in words:
        at = words.index("per")
        of, per = (_UNITS.get(word) for word in (words[at - 1], "".join(words[at + 1 :])))
        return Dimension(of, per) if of and per and of != per else None
    at, unit = units[-1]
    rest, plural = set(words[at + 1 :]), words[at].endswith("s")
    if unit in ("bits", "bytes") and rest <= _POSITIONS | _COUNTS | _SIZES and (rest or plural):
        measured = len(units) > 1 and not _POSITIONS.intersection(words) and not units[0][0] < at - 3
        flags = plural and not rest and unit == "bits" and not (_COUNTS | _SIZES | _POSITIONS).intersection(words)
        return Dimension(unit, units[0][1]) if measured else None if flags else Dimension(unit)
    counted = (plural and _COUNTS.intersection(words[:at])) or (rest and rest <= _POSITIONS | _COUNTS)
    return Dimension(unit) if counted and len(units) == 1 and rest <= _POSITIONS | _COUNTS else None


class Units(Reporter):
    def run(self) -> None:
        for site in self.versions.new.sites:
            if site.understood and self.versions.is_edited(site) and self.versions.touches(site.lines):
                for node, got, wanted, where in self._mismatches(site):
                    self._report(node, got, wanted, where)

    def _mismatches(self, site: UseSite) -> Iterator[tuple[Node, str, str, str]]:
        for node in descendants(site.node, stop_at=("lambda_expression",)):
            if node.type == "binary_expression" and operator_of(node) in _ADDITIVE:
                left, right = field_of(node, "left"), field_of(node, "right")
                a, b = self.unit(left), self.unit(right)
                if a and b and a.of != b.of:
                    odd, got, wanted, other = (right, b, a, left) if a.per and not b.per else (left, a, b, right)
                    yield odd, got.of, wanted.of, shortened(one_line(other), 40)
        node = site.node
        if node.type == "assignment_expression":
            node = field_of(node, "right") if operator_of(node) in ("=", "+=", "-=") else node
        given, named = self.unit(node), unit_of_name(re.split(r"\W", site.receiver)[-1])
        if site.kind != "index" and given and named and given.of != named.of:
            yield node, given.of, named.of, site.receiver

    def unit(self, node: Node, depth: int = 0) -> Dimension | None:
        node = unwrapped(node)
        match node.type if depth < 12 else "":
            case "identifier":
                variable = self.versions.new.variables.get(node.id)
                inherited = variable and variable.origin and (variable.counter or not variable.assigned)
                named = unit_of_name(text_of(node))
                return named or (
                    self.unit(variable.origin, depth + 1) if variable and variable.origin and inherited else None
                )
            case "field_expression":
                return unit_of_name(text_of(field_of(node, "field")))
            case "sizeof_expression":
                return Dimension("bytes", "lanes")
            case "cast_expression":
                return self.unit(field_of(node, "value"), depth + 1)
            case "call_expression":
                function, parts = field_of(node, "function"), parts_of(node.child_by_field_name("arguments"))
                name = name_parts(function.child_by_field_name("field") or function)[-1]
                return self.unit(parts[0], depth + 1) if name.endswith("_cast") and parts else unit_of_name(name)
            case "binary_expression":
                return self._of_operation(node, depth + 1)
        return None

    def _of_operation(self, node: Node, depth: int) -> Dimension | None:
        op, left, right = operator_of(node), field_of(node, "left"), field_of(node, "right")
        a, b = self.unit(left, depth), self.unit(right, depth)
        numbers = [text_of(side).rstrip("uUlL") if side.type == "number_literal" else "" for side in (left, right)]
        if op in ("+", "-"):
            kept = a if (a and b and a.of == b.of) or numbers[1] else b if numbers[0] else None
            return kept and Dimension(kept.of)
        if op == "*" and (numbers[0] or (a and a.per and b and not b.per)):
            a, b, numbers = b, a, numbers[::-1]
        if a and (op, numbers[1], a.of) in (("*", "8", "bytes"), ("<<", "3", "bytes")):
            return Dimension("bits", a.per)
        if a and (op, numbers[1], a.of) in (("/", "8", "bits"), (">>", "3", "bits")):
            return Dimension("bytes", a.per)
        if a and b and op == "*" and b.per == a.of:
            return Dimension(b.of, a.per)
        if a and b and op == "/" and b.per and b.of == a.of:
            return Dimension(b.per, a.per)
        return None

    def _report(self, node: Node, got: str, wanted: str, where: str) -> None:
        value, guard = self.versions.new.values.get(node.id, (x.FALSE, ()))
        if value.type.bits < 8:
            return
        if conversion := self._conversion(value, got, wanted):
            text = literally(f"{shortened(one_line(node), 60)} counts {got}, but {where} counts {wanted}")
            differs = x.differ(value, conversion)
            telling = x.binary("&&", differs, x.cast(conversion, x.BOOL))
            message = f"{text}: it is {{}}, which in {wanted} is {{}}"
            why = "the units are read from names, so this may only be a misleading name"
            self.report("units", line_of(node), [telling, differs], guard, message, (value, conversion), why)

    def _conversion(self, value: Expr, got: str, wanted: str) -> Expr | None:
        """The value in the wanted unit, if the function shows how the two are related."""
        factors = {Dimension("bits", "bytes"): x.constant(8)}
        found = self.versions.new
        named = [(site.receiver, site.value) for site in found.sites if site.declared]
        for name, factor in named + [(name, found.values[node][0]) for node, name in found.spellings.items()]:
            if (unit := unit_of_name(name)) and unit.per and factor.type.bits >= 8:
                factors.setdefault(unit, factor)
        if Dimension(wanted, got) in factors:
            return x.binary("*", value, factors[Dimension(wanted, got)])
        return x.binary("/", value, factors[Dimension(got, wanted)]) if Dimension(got, wanted) in factors else None
