"""A flow-insensitive points-to analysis of Python code, on the live objects that the code names.

It finds what the interpreter cannot see, since it happens during the import or in another claim: a look at the order of
a set, a read of a file or a clock, a change to a shared object. It may miss some, so it only weakens verdicts.
"""

import ast
import builtins
import contextlib
import inspect
import operator
import os
import sys
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from types import FunctionType, MethodType, ModuleType

from laneproof.lang.claims import Mark
from laneproof.lang.lanes import Lanes
from laneproof.lang.words import Word
from laneproof.python.boundary import is_users, is_users_module
from laneproof.python.source import definition_of, local_names

_OUTSIDE_MODULES = {"os", "posix", "sys", "time", "datetime", "random", "secrets", "uuid", "platform", "subprocess"}
_OUTSIDE_METHODS = {"read_text", "read_bytes", "exists", "glob", "iterdir", "home", "cwd", "getuser"}
# The user sets the environment variables, as they do macros for C++, so those are part of the program.
_STABLE_ATTRIBUTES = {"environ", "getenv", "path", "modules", "maxsize", "Random", "setrecursionlimit"}
_IGNORE_ORDER = {"set", "frozenset", "sorted", "len", "min", "max", "sum", "any", "all", "bool", "isinstance", "print"}
_INSERTING = {"append", "add", "insert", "setdefault", "extend", "update"}
_MUTATING = _INSERTING | {"pop", "popitem", "remove", "discard", "clear", "sort", "reverse"}
_MUTATING_FUNCTIONS = ("setitem", "delitem", "iadd", "heappush", "heappop", "heapify", "insort_right", "shuffle")
REFLECTIVE = {"exec", "eval", "setattr", "delattr", "getattr", "globals", "vars"}
_IN_PLACE = [name for name in vars(operator) if name.startswith("__i") and f"__{name[3:]}" in vars(operator)]
_SETTERS = ("__setitem__", "__delitem__", "__setattr__", "__delattr__")
_NOT_OPERATORS = {"__new__", "__init__", "__post_init__", "__del__", "__hash__", "__call__", *_SETTERS, *_IN_PLACE}
_COLLECTIONS = (list, tuple, set, frozenset, dict, Lanes)
_SOME_SET = frozenset[object]()

Objects = list[object]
Slots = defaultdict[Hashable, dict[int, object]]


@dataclass(frozen=True, eq=False)
class _Fresh:
    """All the objects that one expression makes. Their items are in the slot that has this for its key."""

    kind: type


@dataclass(frozen=True)
class _Frame:
    namespace: dict[str, object]
    function: FunctionType | None = None
    local: frozenset[str] = frozenset()


class EffectAnalysis:
    """What running some code, and all that it calls, may depend on or change."""

    def __init__(self, names: Slots | None = None) -> None:
        self.sees_order = False
        """Of a set, or a hash or an address."""
        self.sees_outside = False
        """Files, clocks and the like."""
        self.globals: dict[tuple[int, str], dict[str, object]] = {}
        """The namespace of each global that is read, by the namespace's id and the name."""
        self.seen: dict[int, object] = {}
        self.changed: dict[int, str] = {}
        """The objects that were there before and may be changed, by id, each as the code spells it."""
        self._names: Slots = defaultdict(dict) if names is None else names  # of a module's top level
        self._slots: Slots = defaultdict(dict)
        self._fresh: dict[ast.AST | type, _Fresh] = {}
        self._items: dict[int, Objects] = {}
        self._bodies: list[tuple[ast.AST, _Frame]] = []
        self._called: set[FunctionType] = set()
        self._grew = False

    def of_statement(self, statement: ast.AST, namespace: dict[str, object]) -> "EffectAnalysis":
        self._bodies.append((statement, _Frame(namespace)))
        return self._solve()

    def of_calls(self, functions: Iterable[object]) -> "EffectAnalysis":
        for function in functions:
            self._invoke(function, [], {})
        return self._solve()

    def held(self, roots: Iterable[object]) -> set[int]:
        """The ids of these objects, and of all the items and fields within them."""
        waiting, found = list(roots), set()
        for thing in waiting:
            if id(thing) not in found:
                found.add(id(thing))
                waiting += self._items_of([thing])
                if is_users(thing if isinstance(thing, type) else type(thing)):
                    waiting += getattr(thing, "__dict__", {}).values()
        return found

    def _solve(self) -> "EffectAnalysis":
        self._grew = True
        while self._grew:
            self._grew = False
            for body, frame in self._bodies:  # the list grows as callees are found
                if isinstance(body, ast.Lambda):
                    self._put((frame.function, "return"), self._visit(body.body, frame))
                else:
                    self._visit(body, frame)
        return self

    def _slot(self, key: Hashable) -> dict[int, object]:
        return self._names[key] if isinstance(key, tuple) and key[0] is None else self._slots[key]

    def _get(self, key: Hashable) -> Objects:
        return list(self._slot(key).values())

    def _put(self, key: Hashable, objects: Objects) -> None:
        slot = self._slot(key)
        size = len(slot)
        slot.update((id(thing), thing) for thing in objects)
        self._grew |= len(slot) > size

    def _made(self, origin: ast.AST | type, kind: type, items: Objects) -> Objects:
        made = self._fresh.setdefault(origin, _Fresh(kind))
        self._put(made, items)
        return [made]

    def _found(self, things: Iterable[object]) -> Objects:
        found = [thing for thing in things if not isinstance(thing, int | float | str | bytes | Word | None)]
        self.seen.update((id(thing), thing) for thing in found)
        self.sees_outside |= any(thing is sys.argv for thing in found)
        return found

    def _items_of(self, containers: Objects, *, in_order: bool = False) -> Objects:
        self.sees_order |= in_order and _has_set(containers)
        iterators = self._operate(containers, [], ["__iter__"]) if in_order else []
        items = self._operate(containers + iterators, [], ["__next__"]) if in_order else []
        self.sees_order |= _has_set(iterators)
        containers = containers + iterators
        for container in containers:
            if isinstance(container, _COLLECTIONS) and id(container) not in self._items:
                values = container.values() if isinstance(container, dict) else ()
                self._items[id(container)] = self._found([*container, *values])
            items += self._get(container) if isinstance(container, _Fresh) else self._items.get(id(container), [])
        return items

    def _change(self, objects: Objects, spelling: ast.expr) -> None:
        for thing in objects:
            if not isinstance(thing, _Fresh) and thing is not _SOME_SET:
                self.changed.setdefault(
                    id(vars(thing) if isinstance(thing, ModuleType) else thing), ast.unparse(spelling)
                )

    def _visit(self, node: ast.AST, frame: _Frame) -> Objects:
        """The objects that an expression may be, other than numbers and strings."""
        match node:
            case ast.Constant():
                pass
            case ast.Name(name):
                return self._get((frame.function, name)) + self._outer(name, frame)
            case ast.Attribute(owner, name):
                return self._attribute(self._visit(owner, frame), name)
            case ast.Subscript(owner, index):
                owners = self._visit(owner, frame)
                items = self._items_of(owners) + self._operate(owners, self._visit(index, frame), ["__getitem__"])
                return self._made(node, list, items) if isinstance(index, ast.Slice) else items
            case ast.Call():
                return self._call(node, frame)
            case ast.Starred(value):
                return self._items_of(self._visit(value, frame), in_order=True)
            case ast.Yield(ast.expr() as value) | ast.YieldFrom(value):
                items = self._visit(value if isinstance(node, ast.Yield) else ast.Starred(value), frame)
                self._put((frame.function, "return"), self._made(node, list, items))
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self._comprehension(node, frame, in_order=not isinstance(node, ast.SetComp))
            case ast.For(target, source, body, orelse):
                self._assign(target, self._items_of(self._visit(source, frame), in_order=True), frame)
                self._visit_all([*body, *orelse], frame)
            case ast.Assign(targets, value):
                for target in targets:
                    self._assign(target, self._visit(value, frame), frame)
            case ast.AnnAssign(target, value=ast.expr() as value) | ast.NamedExpr(target, value):
                self._assign(target, objects := self._visit(value, frame), frame)
                return objects
            case ast.AugAssign(target, _, value):
                olds, given = self._visit(target, frame), self._visit(value, frame)
                self._change([old for old in olds if isinstance(old, list | set | dict)], target)
                results = self._operate(olds, given, _IN_PLACE) + self._operate(olds + given, olds + given)
                self._assign(target, given + results, frame)
            case ast.withitem(value, target):
                entered = self._operate(self._visit(value, frame), [], ["__enter__", "__exit__"])
                if target:
                    self._assign(target, entered, frame)
            case ast.Delete(targets):
                for target in targets:
                    self._assign(target, [], frame)
            case ast.Return(ast.expr() as value):
                self._put((frame.function, "return"), self._visit(value, frame))
            case ast.Import() | ast.ImportFrom():
                self._import(node, frame)
            case ast.FunctionDef(args=arguments, body=body):
                return self._visit_all([*arguments.defaults, *(body if frame.function else [])], frame)
            case ast.Lambda() if not frame.function:
                pass  # it is followed if it is called
            case ast.BinOp(left, _, right):
                sides = self._visit_all([left, right], frame)
                is_set = _has_set(sides) or _is_dict_view(left) or _is_dict_view(right)
                results = self._operate(sides, sides)
                return results + ([_SOME_SET] if is_set else self._made(node, list, self._items_of(sides)))
            case ast.List() | ast.Tuple() | ast.Dict() | ast.Set():
                items = self._visit_all(ast.iter_child_nodes(node), frame)
                return [_SOME_SET] if isinstance(node, ast.Set) else self._made(node, list, items)
            case _:
                parts = self._visit_all(ast.iter_child_nodes(node), frame)
                self.sees_order |= isinstance(node, ast.FormattedValue) and _has_set(parts)
                results = [] if isinstance(node, ast.Expr) else self._operate(parts, parts)
                if isinstance(node, ast.IfExp | ast.BoolOp):
                    return parts
                return results if isinstance(node, ast.expr) else []
        return []

    def _operate(self, operands: Objects, others: Objects, names: Sequence[str] = ()) -> Objects:
        """Calls these special methods of the user's classes; by default, all that a plain use of a value may run."""
        results = []
        for operand in {id(each): each for each in operands}.values():
            kind = operand.kind if isinstance(operand, _Fresh) else type(operand)
            for name, method in _special_methods(kind):
                if name in names if names else name not in _NOT_OPERATORS:
                    results += self._invoke(method, [[operand], others, others], {})
        return results

    def _reflect(self, name: str, node: ast.Call, args: list[Objects], frame: _Frame) -> Objects:
        """A built-in function that reaches names by their text."""
        owners = args[0] if args else []
        if name in ("exec", "eval"):
            self.sees_outside = True
            reached = self._found(each for each in frame.namespace.values() if not isinstance(each, ModuleType))
            reached = [each for each in reached if not isinstance(each, FunctionType | Mark)]
            self._change([*reached, frame.namespace] if name == "exec" else reached, node)
        elif name in ("setattr", "delattr") and args:
            self._change(owners, node.args[0])
        elif name == "getattr" and args[1:]:
            given = node.args[1]
            known = [each for owner in owners for each in getattr(owner, "__dict__", ())]
            fields = [str(given.value)] if isinstance(given, ast.Constant) else known
            return [thing for each in fields for thing in self._attribute(owners, each)]
        elif name in ("globals", "vars"):
            return owners or [frame.namespace]
        return []

    def _visit_all(self, nodes: Iterable[ast.AST], frame: _Frame) -> Objects:
        return [thing for node in nodes for thing in self._visit(node, frame)]

    def _outer(self, name: str, frame: _Frame) -> Objects:
        if name in frame.local:
            return []
        if (function := frame.function) and name in function.__code__.co_freevars and function.__closure__:
            with contextlib.suppress(ValueError):  # an empty cell
                held = function.__closure__[function.__code__.co_freevars.index(name)].cell_contents
                # A library's wrapper, as of a dataclass's repr, passes for the user's. Its own state is not theirs.
                is_relevant = callable(held) or is_users_module(str(frame.namespace.get("__name__")))
                return self._found([held] if is_relevant else [])
        self.globals[id(frame.namespace), name] = frame.namespace
        return self._found([frame.namespace.get(name, vars(builtins).get(name))])

    def _import(self, node: ast.Import | ast.ImportFrom, frame: _Frame) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                module = sys.modules.get(alias.name if alias.asname else alias.name.partition(".")[0])
                self._put((frame.function, alias.asname or alias.name.partition(".")[0]), [module])
            elif frame.function:
                module = sys.modules.get(node.module or "")
                self._put((frame.function, alias.asname or alias.name), self._attribute([module], alias.name))

    def _attribute(self, owners: Objects, name: str) -> Objects:
        found = self._get(name)  # a field that this code stores, in whatever object
        for owner in owners:
            if isinstance(owner, ModuleType):
                self.globals[id(vars(owner)), name] = vars(owner)
                self.sees_outside |= is_outside(owner.__name__, name)
            member = inspect.getattr_static(owner.kind if isinstance(owner, _Fresh) else owner, name, None)
            if name == "__dict__":
                found.append(owner)
            elif isinstance(member, property):
                found += self._invoke(member.fget, [[owner]], {})
            elif inspect.isdatadescriptor(member) and not isinstance(owner, _Fresh):
                found += self._found([getattr(owner, name, None)])
            else:
                found += self._found([member])
        return found

    def _assign(self, target: ast.expr, objects: Objects, frame: _Frame) -> None:
        match target:
            case ast.Name(name):
                self._put((frame.function, name), objects)
            case ast.Tuple(parts) | ast.List(parts):
                for part in parts:
                    self._assign(part, self._items_of(objects, in_order=True), frame)
            case ast.Attribute(owner, name):
                self._change(owners := self._visit(owner, frame), owner)
                self._operate(owners, objects, ["__setattr__", "__delattr__"])
                self._put(name, objects)
            case ast.Subscript(owner, index):
                self._insert(self._visit(owner, frame), owner, objects + self._visit(index, frame))

    def _insert(self, containers: Objects, spelling: ast.expr, items: Objects) -> None:
        self._change(containers, spelling)
        self._operate(containers, items, ["__setitem__", "__delitem__"])
        for container in containers:
            if isinstance(container, _Fresh):
                self._put(container, items)

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp, frame: _Frame, *, in_order: bool
    ) -> Objects:
        for clause in node.generators:
            self._assign(clause.target, self._items_of(self._visit(clause.iter, frame), in_order=in_order), frame)
            self._visit_all(clause.ifs, frame)
        items = self._visit_all([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt], frame)
        return [_SOME_SET] if isinstance(node, ast.SetComp) else self._made(node, list, items)

    def _call(self, node: ast.Call, frame: _Frame) -> Objects:
        match node.func:
            case ast.Attribute(ast.Call(ast.Name("super")), name) if frame.function:
                receivers = self._get((frame.function, next(iter(frame.function.__code__.co_varnames), "")))
                bases = [base for kind in self._outer("__class__", frame) for base in getattr(kind, "__mro__", ())[1:]]
                callees = self._attribute(bases, name)
            case ast.Attribute(owner, name):
                receivers = self._visit(owner, frame)
                callees = self._attribute(receivers, name)
            case _:
                receivers, callees, name = [], self._visit(node.func, frame), getattr(node.func, "id", "")
        ignores_order = name in _IGNORE_ORDER and all(keyword.arg != "key" for keyword in node.keywords)
        args = [
            self._comprehension(arg, frame, in_order=False)
            if ignores_order and isinstance(arg, ast.GeneratorExp | ast.ListComp)
            else self._visit(arg, frame)
            for arg in node.args
        ]
        keywords = {keyword.arg or "": self._visit(keyword.value, frame) for keyword in node.keywords}
        results = []
        instances = [thing for thing in receivers if not isinstance(thing, ModuleType | type)]
        for callee in callees:
            is_method = isinstance(callee, classmethod) or (isinstance(callee, FunctionType) and bool(instances))
            results += self._invoke(callee, [receivers, *args] if is_method else args, keywords)
        if any(map(_is_followed, callees)):
            return results

        if reflective := [each for each in REFLECTIVE if any(callee is vars(builtins)[each] for callee in callees)]:
            return self._reflect(reflective[0], node, args, frame)

        given = [thing for arg in args for thing in arg]
        if called := self._operate(callees, given, ["__call__"]):
            return called
        self._operate(given, given)
        if isinstance(node.func, ast.Attribute) and name in (*_MUTATING, *_SETTERS):
            self._insert(instances, node.func.value, given)
        for callee in callees:
            if getattr(callee, "__name__", None) in (*_MUTATING, *_SETTERS, *_IN_PLACE, *_MUTATING_FUNCTIONS):
                bound = getattr(callee, "__self__", None)
                if isinstance(bound, list | dict | set):
                    self._insert(self._found([bound]), node.func, given)
                elif args and not instances:
                    self._insert(args[0], node.args[0], given)
        self.sees_outside |= name in _OUTSIDE_METHODS or (name == "Random" and not args)
        self.sees_order |= name in ("hash", "id", "__hash__") or (name == "pop" and _has_set(receivers))
        if name in ("set", "frozenset") or _has_set(receivers):
            return [_SOME_SET]
        if name in ("get", "pop", "setdefault"):
            return self._items_of(receivers)
        items = self._items_of(receivers) + self._items_of(
            given, in_order=not ignores_order and name not in ("append", "add")
        )
        for function in (node.func, *node.args, *(keyword.value for keyword in node.keywords)):
            if isinstance(function, ast.Lambda):
                for parameter in function.args.args:
                    self._put((frame.function, parameter.arg), given + items)
                items += self._visit(function.body, frame)
        for callback in given + keywords.get("key", []):
            if isinstance(callback, FunctionType):
                items += self._invoke(callback, [items], {})
        if name in ("next", "min", "max"):
            return items
        if name in ("items", "enumerate", "zip"):
            items = self._made(node.func, tuple, items)
        return self._made(node, list, items)

    def _invoke(self, callee: object, args: Sequence[Objects], keywords: dict[str, Objects]) -> Objects:
        if isinstance(callee, MethodType) and _is_followed(callee):
            return self._invoke(callee.__func__, [[callee.__self__], *args], keywords)
        if isinstance(callee, partial):
            return self._invoke(callee.func, [*([arg] for arg in callee.args), *args], keywords)
        if isinstance(callee, type) and _is_followed(callee):
            return self._instantiate(callee, args, keywords)
        if not isinstance(callee, FunctionType) or not _is_followed(callee):
            home = getattr(callee, "__module__", None) or getattr(getattr(callee, "__self__", None), "__module__", "")
            is_stable = isinstance(callee, type) or callee is os.getenv
            self.sees_outside |= callee is open or (home in _OUTSIDE_MODULES and not is_stable)
            return self._invoke(inner, args, keywords) if (inner := _wrapped(callee)) else []
        if not (definition := definition_of(callee)):
            return []
        positional = [arg.arg for arg in (*definition.args.posonlyargs, *definition.args.args)]
        if callee not in self._called:
            self._called.add(callee)
            self._bodies.append((definition, _Frame(callee.__globals__, callee, local_names(definition))))
            defaults = dict(zip(reversed(positional), reversed(callee.__defaults__ or ()), strict=False))
            for name, default in (defaults | (callee.__kwdefaults__ or {})).items():
                self._put((callee, name), self._found([default]))
        for name, objects in [*zip(positional, args, strict=False), *keywords.items()]:
            self._put((callee, name), objects)
        if rest := definition.args.vararg:
            extra = [thing for arg in args[len(positional) :] for thing in arg]
            self._put((callee, rest.arg), self._made(rest, tuple, extra))
        if named := definition.args.kwarg:
            self._put((callee, named.arg), self._made(named, dict, [x for arg in keywords.values() for x in arg]))
        return self._get((callee, "return"))

    def _instantiate(self, kind: type, args: Sequence[Objects], keywords: dict[str, Objects]) -> Objects:
        instance = self._made(kind, kind, [])
        for name, objects in [*zip(getattr(kind, "__match_args__", ()), args, strict=False), *keywords.items()]:
            self._put(name, objects)
        for name in ("__init__", "__post_init__", "__iter__", "__getitem__", "__call__"):
            self._invoke(getattr(kind, name, None), [instance, *args], keywords)
        return instance


def is_outside(module: str, name: str) -> bool:
    """Whether an attribute of a module belongs to the process or the machine, as `sys.argv` does."""
    return module in _OUTSIDE_MODULES and name not in _STABLE_ATTRIBUTES and not is_users_module(module)


def _has_set(objects: Objects) -> bool:
    return any(isinstance(thing, set | frozenset) for thing in objects)


@cache
def _special_methods(kind: type) -> list[tuple[str, object]]:
    members = (member for base in kind.__mro__ if _is_followed(base) for member in vars(base).items())
    return [(name, method) for name, method in members if name.startswith("__") and isinstance(method, FunctionType)]


def _is_dict_view(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("keys", "items")


def _wrapped(callee: object) -> object:
    """The function within a claim, a table, a cache or a static method."""
    return callee.function if isinstance(callee, Mark) else getattr(callee, "__wrapped__", None)


def _is_followed(callee: object) -> bool:
    """The user's own code. An installed library, such as NumPy, would take too long to read."""
    if isinstance(callee, MethodType | partial):
        return _is_followed(callee.func if isinstance(callee, partial) else callee.__func__)
    if not isinstance(callee, FunctionType | type):
        return callable(inner := _wrapped(callee)) and _is_followed(inner)
    return is_users(callee) and "site-packages" not in str(getattr(sys.modules.get(callee.__module__), "__file__", ""))
