"""The constants with which a function is called in its own file, as a range for its parameters."""

import re
from collections import defaultdict
from functools import cached_property

from tree_sitter import Node

from laneproof.cxx.slice import expressions as x
from laneproof.cxx.slice.expressions import Expr
from laneproof.cxx.slice.frame import Setting, SliceFrame
from laneproof.cxx.slice.index import Index
from laneproof.cxx.slice.slicer import FunctionSlicer
from laneproof.cxx.slice.slices import Fact
from laneproof.cxx.slice.typenames import Types
from laneproof.cxx.syntax.source import FunctionDef, SourceFile
from laneproof.cxx.syntax.trees import line_of, parts_of

_MAX_CALLS = 32


class Callers:
    def __init__(self, source: SourceFile, index: Index) -> None:
        self._source, self._index = source, index

    @cached_property
    def _mentions(self) -> dict[bytes, list[int]]:
        found = defaultdict(list)
        for call in re.finditer(rb"\b(\w+)\s*\(", self._source.data):
            found[call[1]].append(call.end() - 1)
        return found

    def _argument_lists(self, function: FunctionDef) -> list[Node]:
        places = self._mentions[function.name.encode(errors="replace")][:_MAX_CALLS]
        brackets = [self._source.root.descendant_for_byte_range(place, place + 1) for place in places]
        return [node.parent for node in brackets if node and node.parent and node.parent.type == "argument_list"]

    def constants(self, function: FunctionDef, parameters: list[Expr]) -> Fact | None:
        """About the parameters that are constant in every call."""
        lists = [found for found in self._argument_lists(function) if len(parts_of(found)) == len(parameters)]
        if not lists or len(self._source.named(function.name)) > 1:
            return None
        slicer = FunctionSlicer(
            SliceFrame(Setting(self._index, Types(self._index, {})), function.qualified_name.rpartition("::")[0])
        )
        slicer.frame.recording = False
        rows = [[slicer.value(part) for part in parts_of(found)] for found in lists]
        columns = [
            n
            for n, parameter in enumerate(parameters)
            if parameter.type.bits and all(row[n].type.bits and not row[n].inputs for row in rows)
        ]
        some = x.FALSE
        for row in rows:
            pinned = [x.binary("==", parameters[n], x.cast(row[n], parameters[n].type)) for n in columns]
            some = x.binary("||", some, x.conjunction(pinned))
        lines = ", ".join(str(line_of(found)) for found in lists)
        return Fact(some, f"the arguments are those of a call at line {lines}", "callers") if columns else None
