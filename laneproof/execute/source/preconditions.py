"""What the standard library demands and does not assert, where a breach stays inside an object."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import product

from laneproof.execute.memory.values import Pointer, Value, merge, options, term, uninitialised
from laneproof.execute.source import access, arithmetic
from laneproof.execute.source.state import SourceState
from laneproof.ir.module import Function
from laneproof.ir.types import I1
from laneproof.ir.values import Instruction
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.results import Narrowing, NarrowingKind
from laneproof.verify.problem import FailureKind

Precondition = Callable[[SourceState, Sequence[Value]], None]


def _number(state: SourceState, value: Value) -> Term:
    return term(state.number(value, 64), 64)


def _field(state: SourceState, this: Value, offset: int, size: int = 8) -> Value:
    return access.load(state, access.moved(state, this, offset), size)


def _bits_held(state: SourceState, vector: Value) -> Term:
    """It starts at bit 0 of one word, and ends at some bit of another."""
    words = arithmetic.on_addresses(state, "sub", _field(state, vector, 16), _field(state, vector, 0), difference=True)
    rest = term(state.number(_field(state, vector, 24, 4), 32), 32)
    return t.add(t.mul(_number(state, words), t.const(8, 64)), t.resize(rest, 64))


def _bitset_index(name: re.Match[str], state: SourceState, values: Sequence[Value]) -> Term:
    return t.lt(_number(state, values[-1]), t.const(int(name[1]), 64))


def _bit_index(_: re.Match[str], state: SourceState, values: Sequence[Value]) -> Term:
    return t.lt(_number(state, values[1] if values[1:] else 0), _bits_held(state, values[0]))


def _suffix(_: re.Match[str], state: SourceState, values: Sequence[Value]) -> Term:
    return t.le(_number(state, values[1]), _number(state, _field(state, values[0], 0)))


def _tree_node(_: re.Match[str], state: SourceState, values: Sequence[Value]) -> Term:
    """In runtime.cpp's trees, only the node that stands for the end has the colour 0."""
    return t.ne(term(state.number(_field(state, _field(state, values[0], 0), 0, 4), 32), 32), t.const(0, 32))


def _hook(_: re.Match[str], state: SourceState, values: Sequence[Value]) -> Term:
    """Nothing in a list's node says that it holds an element, so those that do are noted as they are linked in."""
    for _when, node in access.pointers(state, values[0], "linking"):
        state.run.list_nodes.setdefault(node.object, []).append(term(node.offset, 64))
    return t.TRUE


def _list_node(_: re.Match[str], state: SourceState, values: Sequence[Value]) -> Term:
    nodes, known = access.pointers(state, _field(state, values[0], 0), "read through"), state.run.list_nodes
    return t.or_(*[t.and_(when, t.eq(term(p.offset, 64), at)) for when, p in nodes for at in known.get(p.object, ())])


def _copy_ranges(name: re.Match[str], state: SourceState, values: Sequence[Value]) -> Term:
    """The output must not start inside the input. A copy onto itself is let pass."""
    clashes = []
    for cases in product(*map(options, values)) if len(values) == 3 else ():
        conditions, ends = zip(*cases, strict=True)
        if all(type(end) is Pointer and end.object is ends[0].object for end in ends):
            first, last, output = (term(end.offset, 64) for end in ends)
            clashes.append(t.and_(*conditions, t.lt(first, output), t.lt(output, last)))
    return t.not_(t.or_(*clashes))


def _shorten_string(_: re.Match[str], state: SourceState, values: Sequence[Value]) -> Term:
    """The characters that a string loses hold no value. Its length is unset while it is constructed."""
    old, data = _field(state, values[0], 8), _field(state, values[0], 0)
    if isinstance(old, int | Term) and old != 0 and old is not values[1]:
        old, new = term(old, 64), _number(state, values[1])
        for when, start in access.pointers(state, data, "write through"):
            if not isinstance(start.object.size, int):
                state.refuse(t.and_(when, t.lt(new, old)), "shortening a string of unlimited length is not modelled")
            elif isinstance(start.offset, int) and state.contents(start.object):
                contents, room = state.writable(start.object), start.object.size - start.offset
                for index in range((new.lo or 0) + 1, min(room, (old.hi or 0) + 1)):
                    is_lost = t.and_(when, t.lt(new, t.const(index, 64)), t.le(t.const(index, 64), old))
                    at = start.offset + index
                    contents.write(at, 1, merge(is_lost, uninitialised(8), contents.read(at, 1), 8))
    return t.TRUE


def _unchecked_order(name: re.Match[str], state: SourceState, _: Sequence[Value]) -> Term:
    text = f"std::{name[1]} is given a strict weak order, and any range that must be sorted is"
    state.run.narrow(Narrowing(NarrowingKind.STAND_IN, text), state.guard.term)
    return t.TRUE


# Of libc++'s algorithms, to which debug/debug.h adds no checks. The first kind needs none on a range of numbers.
_ORDERING = "sort|stable_sort|partial_sort|nth_element|m(?:in|ax|inmax)_element|[a-z]+_heap"
_SEARCHING = "lower_bound|upper_bound|equal_range|binary_search|merge|inplace_merge|includes|set_[a-z_]+"
_OF_NUMBERS = r"(PK?[a-y]|NS_11__wrap_iterIPK?[a-y]EE)(NS_(6__less|4less|7greater)I[a-y]+EE)?(Li0E)?EE"
_INSERTION = re.compile(r"_ZNSt8_Rb_treeI.*\d_M_get_insert_(hint_)?(unique|equal)_posE.*")
_NOT_THE_END = "the iterator is not the end"
_RULES = {
    r"_ZSt\d+(copy|move)(_backward)?I(P|N9__gnu_cxx17__normal_iterator).*": (
        _copy_ranges,
        "the output of a copy does not start inside its input",
    ),
    r"_ZNSt7__cxx1112basic_stringIc.*13_M_set_lengthEm": (_shorten_string, ""),
    rf"_ZNSt3__1\d+({_ORDERING})B\d[a-z]+\d+I(?!{_OF_NUMBERS}).*": (_unchecked_order, ""),
    rf"_ZNSt3__1\d+({_SEARCHING})B.*": (_unchecked_order, ""),
    r"_ZNKSt\d+_Rb_tree_(const_)?iteratorI.*E(de|pt)Ev": (_tree_node, _NOT_THE_END),
    r"_ZNKSt\d+_List_(const_)?iteratorI.*E(de|pt)Ev": (_list_node, _NOT_THE_END),
    r"_ZNSt8__detail15_List_node_base7_M_hookEPS0_": (_hook, ""),
    r"_ZNK?St6bitsetILm(\d+)EEixEm": (_bitset_index, "the position is within the bitset"),
    r"_ZNK?St6vectorIbSaIbEE(ixEm|5frontEv|4backEv|8pop_backEv)": (_bit_index, "the vector<bool> has that element"),
    r"_ZNSt17basic_string_view.*13remove_suffixEm": (_suffix, "the suffix is no longer than the string_view"),
}


def demand(state: SourceState, holds: Term, text: str) -> None:
    message = f"a precondition of the standard library fails: {text}"
    state.fail(t.not_(holds), message, detail=access.NO_SANITIZER, kind=FailureKind.ASSERTION)


def _demand(
    holds: Callable[[SourceState, Sequence[Value]], Term], text: str, state: SourceState, values: Sequence[Value]
) -> None:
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
