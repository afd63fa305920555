"""The rules on which pointers may access the same bytes.

Strict aliasing: an object may be read only as the type that it has. A variable has its declared type. Heap blocks,
unions and arrays of bytes have the type that was last written there. Characters, `may_alias` types and members of
unions have no tag, and may access anything.

`__restrict`: in such a pointer's scope, bytes that change are accessed only through it, or never through it.

`__attribute__((pure))`: the function changes nothing that outlives it. With `const` it reads nothing there either.

Unordered operands: where one writes bytes that another accesses, the result may depend on the compiler.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from laneproof.execute.memory.contents import Contents
from laneproof.execute.memory.declared import Tag
from laneproof.execute.memory.values import (
    Number,
    Object,
    Partial,
    Pointer,
    Storage,
    Value,
    choose,
    options,
    overlap,
    term,
)
from laneproof.execute.source import access
from laneproof.execute.source.access_logs import LoggedAccess, OperandLog, RestrictScope
from laneproof.execute.source.state import SourceState
from laneproof.ir.debug_info import readable
from laneproof.smt import terms as t
from laneproof.smt.terms import FALSE, Term
from laneproof.support.results import Narrowing, NarrowingKind

_HEAP = (Storage.NEW, Storage.NEW_ARRAY, Storage.MALLOC)
_CONSTRUCTOR = re.compile(r"^_Z.*C[12][EI]")
_ADVICE = "which strict aliasing forbids: use memcpy, or build with -fno-strict-aliasing"


def check(state: SourceState, address: Value, size: Number, tag: Tag, *, write: bool) -> None:
    """For an access that has been made, and is in bounds."""
    run = state.run
    if run.unordered and not (write and run.is_in_library()):  # such as a count of references
        _note_order(state, address, size, write=write)
    if run.restricted:
        _check_restrict(state, address, size, write=write)
    if run.pure_calls:
        _check_purity(state, address, write=write)
    if write and run.const_members:
        _check_const(state, address, size, tag)
    if tag or (write and run.write_logs):
        _check_type(state, address, size, tag, write=write)


def note_const(state: SourceState, address: Value, size: int, name: str) -> None:
    for when, pointer in options(address):
        if type(pointer) is not Pointer or pointer.object.storage not in _HEAP:
            continue
        contents, offset = state.contents(pointer.object), pointer.offset
        if contents is None or not size:
            continue
        if isinstance(offset, int) and not contents.elements and isinstance(contents.read(offset, 1), Partial):
            continue  # it is about to be initialised
        members = state.run.const_members.setdefault(pointer.object, {})
        members[t.and_(state.guard.term, when), offset] = size, name


def _check_const(state: SourceState, address: Value, size: Number, tag: Tag) -> None:
    """A constructor, or a container's copy of a whole element, makes a new object. So may any placement new."""
    run = state.run
    if _CONSTRUCTOR.search(run.frames[-1].function.name) or (run.is_in_library() and not tag):
        return
    for when, pointer in options(address):
        if type(pointer) is Pointer:
            for (known, offset), (length, name) in run.const_members.get(pointer.object, {}).items():
                shared = overlap(pointer, size, Pointer(pointer.object, offset), length)
                reason = f"the const member {name} is written, which only placement new may do"
                state.refuse(t.and_(when, known, shared), reason)


def _check_purity(state: SourceState, address: Value, *, write: bool) -> None:
    """A read does harm only if the bytes change between two calls that are then merged, so it is not refuted."""
    for when, pointer in options(address):
        if type(pointer) is Pointer and (target := pointer.object).storage is not Storage.CONSTANT:
            if not write and target.declared and target.declared.is_const:
                continue
            for call in state.run.pure_calls:
                if (write or not call.may_read) and (target.initial or target in call.outer_objects):
                    verb, word = "writes" if write else "reads", "pure" if call.may_read else "const"
                    message = f"{call.name} has the attribute {word}, but {verb} {target.name}"
                    state.fail(when, message, conclusive=write, detail=access.NO_SANITIZER)


def _tag_text(tag: Tag) -> str:
    name = readable(tag[0][0])
    return name if len(tag) == 1 else f"a member of {name}"


def _tag_fits(tag: Tag, declared: Tag) -> bool:
    """A struct that no other file can name has no identifier, so it might be the tag's."""
    return tag[-1] == declared[-1] and (tag[0] in declared or ("", tag[0][1]) in declared)


def _check_type(state: SourceState, address: Value, size: Number, tag: Tag, *, write: bool) -> None:
    logs = state.run.write_logs
    for when, pointer in options(address):
        if type(pointer) is not Pointer:
            continue
        target = pointer.object
        is_logged = target in logs
        if tag and target.declared and isinstance(size, int):
            is_logged = _check_declared(state, when, pointer, size, tag, write) or is_logged
        if write and (is_logged or (tag and target.storage in _HEAP)):
            logs[target].add(LoggedAccess(t.and_(state.guard.term, when), pointer, size, True, tag))
        elif tag and not write and target in logs:
            violated, written = logs[target].conflict(pointer, size, tag)
            if violated is not FALSE:
                message = f"{target.name} is written as {_tag_text(written)} and read as {_tag_text(tag)}, {_ADVICE}"
                state.fail(t.and_(when, violated), message, detail=access.NO_SANITIZER)


def _check_declared(state: SourceState, when: Term, pointer: Pointer, size: int, tag: Tag, write: bool) -> bool:
    """Whether the access may fall where no type is fixed."""
    target, is_open, wrong = pointer.object, False, []
    assert target.declared
    offsets, period = access.candidate_offsets(pointer, size), target.declared.period
    repeats = len(offsets) > period  # an array's elements all have one type
    for offset in offsets[:period]:
        declared = target.declared.tag_at(offset)
        if not declared:
            is_open = True
        elif not _tag_fits(tag, declared) and repeats:
            wrong.append(t.eq(t.mod(term(pointer.offset, 64), t.const(period, 64)), t.const(offset % period, 64)))
        elif not _tag_fits(tag, declared):
            wrong.append(overlap(pointer, 1, Pointer(target, offset), 1))
    if wrong and write:  # placement new leaves no trace in the IR
        reason = f"unless placement new changed its type, {target.name} is written as {_tag_text(tag)}, {_ADVICE}"
        state.refuse(t.and_(when, t.or_(*wrong)), reason)
    elif wrong:
        message = f"{target.name} is read as {_tag_text(tag)}, {_ADVICE}"
        state.fail(t.and_(when, t.or_(*wrong)), message, detail=access.NO_SANITIZER)
    return is_open


def restrict_scope(state: SourceState, name: str) -> RestrictScope:
    """The scope ends with the running call at the latest."""
    scope = RestrictScope(name)
    state.memory[scope] = Contents(state.token)
    state.run.dynamic_stack.append(scope)
    state.run.restricted.append(scope)
    return scope


def load_restricted(state: SourceState, address: Value, value: Value, name: str) -> Value:
    """A `__restrict` member is taken as a parameter of the call that first reads it. It keeps that scope if copied."""
    if type(address) is not Pointer or type(address.offset) is not int:
        state.end(f"the __restrict member {name} of one of several objects is not modelled", conclusive=False)
    place = address.object, address.offset
    scope = next((s for s in state.run.restricted if s.member == place and state.contents(s)), None)
    if scope is None:
        scope = restrict_scope(state, name)
        scope.member = place
    value = based_on(scope, value)
    if address.object.storage is not Storage.CONSTANT:
        state.writable(address.object).write(address.offset, 8, value)
    return value


def end_member_scopes(state: SourceState, variable: Object, when: Term) -> None:
    """A struct that a loop's body declares has new `__restrict` members in each pass."""
    for scope in state.run.restricted:
        if scope.member and scope.member[0] is variable:
            state.kill(scope, when)


def based_on(scope: RestrictScope, value: Value) -> Value:
    cases = []
    for when, option in options(value):
        if type(option) is Pointer:
            scope.accesses.setdefault(option.object, ([], []))
            based = option.based_on | {scope}
            option = Pointer(
                option.object, option.offset, option.bounds, option.step, option.phase, based, option.stamp
            )
        cases.append((when, option))
    return choose(cases, 64)


def _check_restrict(state: SourceState, address: Value, size: Number, *, write: bool) -> None:
    for when, pointer in options(address):
        if type(pointer) is Pointer:
            for scope in state.run.restricted[thread.restricted if (thread := state.run.thread) else 0 :]:
                if pointer.object in scope.accesses and (contents := state.contents(scope)):
                    _record_restricted(state, scope, LoggedAccess(t.and_(when, contents.alive), pointer, size, write))


def _record_restricted(state: SourceState, scope: RestrictScope, new: LoggedAccess) -> None:
    lists, is_based = scope.accesses[new.pointer.object], scope in new.pointer.based_on
    clashes = [
        t.and_(old.when, shared)
        for old in lists[not is_based]
        if (old.is_write or new.is_write) and (shared := old.overlap(new)) is not FALSE
    ]
    state.run.work += len(lists[not is_based]) // 8
    message = (
        f"{new.pointer.object.name} changes, and is accessed both through the __restrict pointer {scope.name} "
        "and in another way"
    )
    state.fail(t.and_(new.when, t.or_(*clashes)), message, detail=access.NO_SANITIZER)
    lists[is_based].append(new._replace(when=t.and_(state.guard.term, new.when)))


def _note_order(state: SourceState, address: Value, size: Number, *, write: bool) -> None:
    """Puts an access down to the unordered operands that are being computed."""
    run = state.run
    for when, pointer in options(address):
        if type(pointer) is Pointer and pointer.object.storage is not Storage.CONSTANT:
            new = LoggedAccess(t.and_(state.guard.term, when), pointer, size, write)
            for logs, position in run.unordered:
                for old in _rivals(logs, position, pointer.object, write):
                    run.work += 1
                    if (shared := old.overlap(new)) is not FALSE:
                        text = f"operands that change and use {pointer.object.name} are evaluated in clang's order"
                        run.narrow(Narrowing(NarrowingKind.ORDER, text), t.and_(old.when, new.when, shared))
                own = logs[position].writes if write else logs[position].reads
                own[pointer.object].setdefault((new.when, pointer.offset, size), new)


def _rivals(logs: dict[int, OperandLog], position: int, target: Object, write: bool) -> Iterator[LoggedAccess]:
    for other, log in logs.items():
        if other != position:
            yield from log.writes.get(target, {}).values()
            if write:
                yield from log.reads.get(target, {}).values()
