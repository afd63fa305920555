"""Bounds that libstdc++ does not assert in every version, and whose breach stays inside an object."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache, partial

from laneproof.execute.memory.values import Value, term
from laneproof.execute.source import access, arithmetic
from laneproof.execute.source.state import State
from laneproof.ir.module import Function
from laneproof.ir.types import I1
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.verify.problem import FailureKind

Precondition = Callable[[State, Sequence[Value]], None]


def _number(state: State, value: Value) -> Term:
    return term(state.number(value, 64), 64)


def _field(state: State, this: Value, offset: int, size: int = 8) -> Value:
    return access.load(state, access.moved(state, this, offset), size)


def _bits_held(state: State, vector: Value) -> Term:
    """It starts at bit 0 of one word, and ends at some bit of another."""
    words = arithmetic.on_addresses(state, "sub", _field(state, vector, 16), _field(state, vector, 0), difference=True)
    rest = term(state.number(_field(state, vector, 24, 4), 32), 32)
    return t.add(t.mul(_number(state, words), t.const(8, 64)), t.resize(rest, 64))


def _bitset_index(name: re.Match[str], state: State, values: Sequence[Value]) -> Term:
    return t.lt(_number(state, values[-1]), t.const(int(name[1]), 64))


def _bit_index(_: re.Match[str], state: State, values: Sequence[Value]) -> Term:
    return t.lt(_number(state, values[1] if values[1:] else 0), _bits_held(state, values[0]))


def _suffix(_: re.Match[str], state: State, values: Sequence[Value]) -> Term:
    return t.le(_number(state, values[1]), _number(state, _field(state, values[0], 0)))


def _tree_node(_: re.Match[str], state: State, values: Sequence[Value]) -> Term:
    """In runtime.cpp's trees, only the node that stands for the end has the colour 0."""
    return t.ne(term(state.number(_field(state, _field(state, values[0], 0), 0, 4), 32), 32), t.const(0, 32))


def _hook(_: re.Match[str], state: State, values: Sequence[Value]) -> Term:
    """Nothing in a list's node says that it holds an element, so those that do are noted as they are linked in."""
    for _when, node in access.pointers(state, values[0], "linking"):
        state.run.list_nodes.setdefault(node.object, []).append(term(node.offset, 64))
    return t.TRUE


def _list_node(_: re.Match[str], state: State, values: Sequence[Value]) -> Term:
    nodes, known = access.pointers(state, _field(state, values[0], 0), "read through"), state.run.list_nodes
    return t.or_(*[t.and_(when, t.eq(term(p.offset, 64), at)) for when, p in nodes for at in known.get(p.object, ())])


_INSERTION = re.compile(r"_ZNSt8_Rb_treeI.*\d_M_get_insert_(hint_)?(unique|equal)_posE.*")
_NOT_THE_END = "the iterator is not the end"
_RULES = {
    r"_ZNKSt\d+_Rb_tree_(const_)?iteratorI.*E(de|pt)Ev": (_tree_node, _NOT_THE_END),
    r"_ZNKSt\d+_List_(const_)?iteratorI.*E(de|pt)Ev": (_list_node, _NOT_THE_END),
    r"_ZNSt8__detail15_List_node_base7_M_hookEPS0_": (_hook, ""),
    r"_ZNK?St6bitsetILm(\d+)EEixEm": (_bitset_index, "the position is within the bitset"),
    r"_ZNK?St6vectorIbSaIbEE(ixEm|5frontEv|4backEv|8pop_backEv)": (_bit_index, "the vector<bool> has that element"),
    r"_ZNSt17basic_string_view.*13remove_suffixEm": (_suffix, "the suffix is no longer than the string_view"),
}


def demand(state: State, holds: Term, text: str) -> None:
    message = f"a precondition of the standard library fails: {text}"
    state.fail(t.not_(holds), message, detail=access.NO_SANITIZER, kind=FailureKind.ASSERTION)


def _demand(holds: Callable[[State, Sequence[Value]], Term], text: str, state: State, values: Sequence[Value]) -> None:
    demand(state, holds(state, values), text)


def compares_keys(caller: Function, call: Instruction, callee_name: str) -> bool:
    """Whether a map or a set calls its comparator on two of its own keys."""
    is_comparison = callee_name.startswith("operator()") and len(call.operands) == 3 and call.type == I1
    return is_comparison and bool(_INSERTION.fullmatch(caller.name))


@cache
def find(symbol: str) -> Precondition | None:
    for pattern, (holds, text) in _RULES.items():
        if name := re.fullmatch(pattern, symbol):
            return partial(_demand, partial(holds, name), text)
    return None
