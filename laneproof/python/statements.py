"""Runs statements."""

import ast
from collections.abc import Sequence
from functools import partial
from types import FunctionType

from laneproof.python import containers, objects, operators
from laneproof.python.boundary import adopt
from laneproof.python.expressions import BINARY, condition, evaluate, make_closure, place, store
from laneproof.python.induction import Loop
from laneproof.python.loops import Range, for_each, items_of, repeat
from laneproof.python.machine import Exit, Machine
from laneproof.python.module_state import narrowings_of_import
from laneproof.python.scopes import Closure, Scope, assign
from laneproof.python.source import Dispatch, own_nodes, quote, stored_names
from laneproof.python.values import Absent, Method, Ref, Value, merge, number, term_of, type_of
from laneproof.smt import terms as t
from laneproof.smt.terms import Term

_NEVER_A_TEST = (ast.Tuple, ast.GeneratorExp, ast.ListComp)  # true whatever their members are
_statements = Dispatch()


def run_block(block: Sequence[ast.stmt], m: Machine, scope: Scope) -> None:
    for statement in block:
        m.calls[-1].line = statement.lineno
        m.step()
        _statements.get(type(statement), _unsupported)(statement, m, scope)


def _unsupported(node: ast.stmt, m: Machine, scope: Scope) -> None:
    m.refuse(f"the statement `{ast.unparse(node).splitlines()[0]}` is not supported")


@_statements.register
def _nothing(node: ast.Pass | ast.Nonlocal, m: Machine, scope: Scope) -> None:
    pass


@_statements.register
def _expression(node: ast.Expr, m: Machine, scope: Scope) -> None:
    match node.value:
        case ast.Yield(item) if scope.consumer:
            scope.consumer(item and evaluate(item, m, scope))
        case ast.YieldFrom(items) if scope.consumer:
            for_each(m, evaluate(items, m, scope), scope.consumer)
        case value:
            evaluate(value, m, scope)


@_statements.register
def _import(node: ast.Import | ast.ImportFrom, m: Machine, scope: Scope) -> None:
    names: dict[str, Value] = {}
    try:
        exec(ast.unparse(node), scope.home.__globals__, names)
    except Exception as error:
        m.fail(f"`{ast.unparse(node)}` raises {type(error).__name__}")
    if isinstance(node, ast.ImportFrom):
        m.narrowings |= dict.fromkeys(narrowings_of_import(node, scope.home.__globals__))
    for name, thing in names.items():
        assign(m, scope, name, adopt(m, thing))


@_statements.register
def _assign(node: ast.Assign | ast.AnnAssign, m: Machine, scope: Scope) -> None:
    if node.value:
        value = evaluate(node.value, m, scope)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            store(target, value, m, scope)


@_statements.register
def _update(node: ast.AugAssign, m: Machine, scope: Scope) -> None:
    read, write = place(node.target, m, scope)
    op, old, operand = BINARY[type(node.op)], read(), evaluate(node.value, m, scope)

    def updated(value: Value) -> Value:
        if method := operators.special(value, f"__i{op}__"):
            answer = m.call(method, value, operand)
            return m.each(answer, lambda v: operators.binary(m, op, value, operand) if v is NotImplemented else v)
        if type_of(value) is list and op == "add":
            containers.extend(m, value, operand)
            return value
        if hasattr(type_of(value), f"__i{op}__"):
            m.refuse(f"`{ast.unparse(node)}` on a {type_of(value).__name__} is not supported")
        return operators.binary(m, op, value, operand)

    write(m.each(old, updated))


@_statements.register
def _define(node: ast.FunctionDef, m: Machine, scope: Scope) -> None:
    decorators = [evaluate(decorator, m, scope) for decorator in node.decorator_list]
    function = make_closure(node, m, scope)
    for decorator in reversed(decorators):
        function = m.call(decorator, function)
    assign(m, scope, node.name, function)


@_statements.register
def _assert(node: ast.Assert, m: Machine, scope: Scope) -> None:
    tested = evaluate(node.test, m, scope)
    if isinstance(node.test, _NEVER_A_TEST) or isinstance(tested, Closure | Method | FunctionType):
        m.refuse("an assert of a tuple, a comprehension or a function tests no condition: add `all` or a call")
    holds = operators.truth(m, tested)
    m.reached.append(m.state.path.guard)  # afterwards, since what the test calls may assume something impossible
    m.calls[-1].line = node.lineno
    if holds is not t.TRUE:
        m.require(holds, f"`assert {quote(node.test, scope.home.__code__.co_filename)}` fails")


@_statements.register
def _raise(node: ast.Raise, m: Machine, scope: Scope) -> None:
    m.fail(f"`{ast.unparse(node)}` is reached")


@_statements.register
def _return(node: ast.Return, m: Machine, scope: Scope) -> None:
    m.leave(scope.returns, evaluate(node.value, m, scope) if node.value else None)


@_statements.register
def _jump(node: ast.Break | ast.Continue, m: Machine, scope: Scope) -> None:
    breaks, continues = scope.loops[-1]
    m.leave(continues if isinstance(node, ast.Continue) else breaks)


@_statements.register
def _if(node: ast.If, m: Machine, scope: Scope) -> None:
    test = condition(node.test, m, scope)
    m.branch(test, lambda: run_block(node.body, m, scope), lambda: run_block(node.orelse, m, scope))


@_statements.register
def _loop(node: ast.For | ast.While, m: Machine, scope: Scope) -> None:
    def whole(breaks: Exit) -> None:
        def body(*item: Value) -> None:
            if item and isinstance(node, ast.For):
                store(node.target, item[0], m, scope)
            m.gather(lambda continues: _pass(node, m, scope, breaks, continues))
            m.calls[-1].line = node.lineno

        invariants = m.invariants.get(node)
        cut = partial(Loop, m, scope, invariants or (), body)
        if isinstance(node, ast.For) and invariants:
            m.each(evaluate(node.iter, m, scope), lambda over: _counted(node, over, cut()))
        elif isinstance(node, ast.For):
            for_each(m, evaluate(node.iter, m, scope), body)
        elif invariants:
            cut(test=partial(condition, node.test, m, scope)).run()
        else:
            repeat(m, partial(condition, node.test, m, scope), body)
        run_block(node.orelse, m, scope)

    m.gather(whole)


def _pass(node: ast.For | ast.While, m: Machine, scope: Scope, breaks: Exit, continues: Exit) -> None:
    scope.loops.append((breaks, continues))
    try:
        run_block(node.body, m, scope)
    finally:
        scope.loops.pop()


def _counted(node: ast.For, over: Value, loop: Loop) -> None:
    """A `for` loop with invariants. Afterwards its variable is the last value taken, as in Python."""
    m, scope = loop.m, loop.scope
    if not isinstance(over, range | Range) or not isinstance(node.target, ast.Name):
        m.refuse("an invariant attaches only to `for NAME in range(...)` or to `while`")
    name, over = node.target.id, Range(over.start, over.stop, over.step)
    before = m.load(scope.variables).get(name, Absent.UNBOUND)
    loop.counter = name, over
    loop.run()
    body = ast.Module(node.body, [])
    shared = name not in scope.names or any(isinstance(part, ast.Nonlocal) for part in ast.walk(m.calls[-1].definition))
    if not shared and name not in stored_names(own_nodes(body)):
        last = over.at(t.sub(over.count(), t.integer(1)))
        assign(m, scope, name, merge(t.lt(t.integer(0), over.count()), last, before))


@_statements.register
def _match(node: ast.Match, m: Machine, scope: Scope) -> None:
    subject = evaluate(node.subject, m, scope)

    def accepts(case: ast.match_case, captures: Ref) -> Value:
        for name, value in m.load(captures).items():  # only now, since a pattern that fails binds nothing
            assign(m, scope, name, value)
        return not case.guard or number(bool, condition(case.guard, m, scope))

    def from_case(cases: Sequence[ast.match_case]) -> None:
        if cases:
            case, captures = cases[0], m.new(Scope, {})
            matches = _matches(case.pattern, subject, m, scope, captures)
            taken = m.branch(matches, lambda: accepts(case, captures), lambda: False)
            m.branch(term_of(taken), lambda: run_block(case.body, m, scope), lambda: from_case(cases[1:]))

    from_case(node.cases)


def _matches(pattern: ast.pattern, subject: Value, m: Machine, scope: Scope, captures: Ref) -> Term:
    def in_turn(parts: Sequence[tuple[ast.pattern, Value]], stop_on: bool) -> Value:
        if not parts:
            return not stop_on
        holds = _matches(*parts[0], m, scope, captures)
        return m.branch(holds if stop_on else t.not_(holds), lambda: stop_on, lambda: in_turn(parts[1:], stop_on))

    def by_class(pattern: ast.MatchClass, value: Value) -> Value:
        kind = evaluate(pattern.cls, m, scope)
        if not m.call(isinstance, value, kind):
            return False
        positional = getattr(kind, "__match_args__", ())[: len(pattern.patterns)]
        if len(positional) < len(pattern.patterns):
            m.refuse(f"the pattern `{ast.unparse(pattern)}` is not supported")
        fields = [objects.get_attribute(m, value, name) for name in (*positional, *pattern.kwd_attrs)]
        return in_turn(list(zip([*pattern.patterns, *pattern.kwd_patterns], fields, strict=True)), False)

    def by_items(parts: Sequence[ast.pattern], value: Value) -> Value:
        if isinstance(value, Ref) and value.kind in (list, tuple):
            is_as_long = operators.equal(m, operators.length(m, value), len(parts))
            return m.branch(
                is_as_long, lambda: m.each(items_of(m, value), lambda items: by_items(parts, items)), lambda: False
            )
        if isinstance(value, range | Range):
            m.refuse("matching a range against a sequence is not supported")
        fits = isinstance(value, tuple) and len(value) == len(parts)
        return fits and in_turn(list(zip(parts, value, strict=True)), False)

    match pattern:
        case ast.MatchValue(value):
            return operators.equal(m, subject, evaluate(value, m, scope))
        case ast.MatchSingleton(constant):
            return operators.identical(m, subject, constant)
        case ast.MatchOr(options):
            return term_of(in_turn([(option, subject) for option in options], True))
        case ast.MatchAs(inner, name):
            holds = _matches(inner, subject, m, scope, captures) if inner else t.TRUE
            if name:
                m.store(captures, {**m.load(captures), name: subject})
            return holds
        case ast.MatchClass():
            return term_of(m.each(subject, lambda value: by_class(pattern, value)))
        case ast.MatchSequence(parts) if not any(isinstance(part, ast.MatchStar) for part in parts):
            return term_of(m.each(subject, lambda value: by_items(parts, value)))
    m.refuse(f"the pattern `{ast.unparse(pattern)}` is not supported")
