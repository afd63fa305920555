"""Whether each declaration stands where its CHECK lines need it: their order, -NEXT, -DAG, -COUNT and -NOT.

Only the declarations of globals are known of the assembly. Where a line's fate hangs on the rest, that is a doubt.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from laneproof.commands.review.patterns import Pattern, Variables
from laneproof.commands.review.runs import CheckDirective
from laneproof.ir.module import Global, Module, is_local
from laneproof.ir.tokens import names_in
from laneproof.support.errors import Unsupported
from laneproof.targets.backend import DeclarationSyntax


class Objection(NamedTuple):
    name: str
    line: int
    is_certain: bool
    problem: str
    """Why FileCheck fails, or may."""


class Match(NamedTuple):
    name: str
    line: int
    kind: str
    is_pinned: bool
    """Whether the pattern could match nothing but this declaration."""
    skipped: str = ""
    """What stands before the match on its line."""


class Order:
    """llc prints globals in the file's order, but each after those that its initializer names."""

    def __init__(self, module: Module, syntax: DeclarationSyntax) -> None:
        self.globals, self.syntax = module.globals, syntax
        code = [function.text for function in module.functions.values() if function.is_defined]
        self.has_code = bool(code)
        self.used = {name for text in code for name in names_in(text)}
        """The globals that the code may name."""
        self.roots: dict[str, str] = {}
        """For each global, the one whose turn it is when it is printed."""
        printed: list[str] = []
        for root in filter(self._is_variable, module.globals):
            stack = [] if root in self.roots else [root]
            self.roots.setdefault(root, root)
            while stack:
                named = names_in(module.globals[stack[-1]].text)
                new = [name for name in dict.fromkeys(named) if name in module.globals and name not in self.roots]
                self.roots.update(dict.fromkeys(new, root))
                stack += reversed(new)
                if not new:
                    printed.append(stack.pop())
        self.printed = [name for name in printed if self._is_variable(name) and syntax.is_printed(name)]
        self.ranks = {name: rank for rank, name in enumerate(self.printed)}

    def is_sure(self, first: str, second: str) -> bool:
        """The order of those that one initializer names is not."""
        root = self.roots[first]
        return root != self.roots[second] or root in (first, second)

    def siblings(self, name: str) -> list[str]:
        """Those that may be printed on either side of it."""
        if self.roots[name] == name:
            return []
        return [other for other in self.printed if not self.is_sure(name, other)]

    def is_always_printed(self, name: str) -> bool:
        """One that is private to the file may be dropped, or moved into a function."""
        return not _is_local(self.globals[name])

    def may_move(self, name: str) -> bool:
        with suppress(Unsupported):
            return _is_local(self.globals[name]) and self.syntax.may_move(self.globals[name])
        return True

    def _is_variable(self, name: str) -> bool:
        with suppress(Unsupported):
            return self.globals[name].definition.kind in ("global", "constant")
        return True


class Placement:
    """Follows FileCheck's position through the declarations. `text_of` gives a global's whole line, if it is known."""

    def __init__(self, order: Order, text_of: Callable[[str], str | None], variables: Variables) -> None:
        self.order, self.text_of, self.variables = order, text_of, variables
        self.objections: list[Objection] = []
        self.unjudged: list[int] = []
        """The lines whose fate hangs on more than the declarations; 0 for --implicit-check-not."""
        self._last: Match | None = None
        """The furthest match before the open group."""
        self._group: list[Match] = []
        """Consecutive -DAG matches, which may come in any order."""
        self._is_group_whole = True
        self._bans: list[Pattern] = []
        self._previous: Match | None = None
        """That of the directive just before, if it was about a global."""
        self._lost_at = self._lost_in_group = 0
        """A line that may have matched past the declarations."""

    def is_behind(self, name: str) -> bool:
        return self._last is not None and self.order.ranks[name] <= self.order.ranks[self._last.name]

    @property
    def is_lost(self) -> bool:
        """Whether FileCheck may be past the declarations."""
        return bool(self._lost_at)

    def pass_over(self, directive: CheckDirective, about: str | None = None) -> None:
        """A directive that is not known to match a declaration, though it may be `about` a global."""
        line, previous = directive.pattern.line, self._previous
        if directive.kind != "DAG":
            self._close()
        if directive.kind == "NOT":
            self._bans.append(directive.pattern)
            return
        self.unjudged.append(line)
        self._previous = None
        if previous and directive.kind in ("NEXT", "SAME", "EMPTY"):
            self._object(previous.name, line, False, f"line {line} may not match right after it")
        if directive.kind == "DAG":
            self._is_group_whole = False
        else:
            self._check_bans(None, is_certain=False)
        if about and about not in self.order.used:
            self._object(about, line, False, f"line {line} may match nothing, since no function uses {about}")
        is_header = self.order.syntax.header.match(directive.pattern.outline)
        if self._last and is_header:
            self._object(self._last.name, line, False, f"line {line} may match only before it")
        if self._last or not is_header:
            if not self.order.has_code and (latest := self._group[-1] if self._group else self._last):
                self._object(latest.name, line, False, f"line {line} may match nothing in a file with no function")
            self._lost_in_group = self._lost_in_group or line
        if directive.kind != "DAG":
            self._close()

    def place(self, match: Match) -> None:
        if match.kind != "DAG":
            self._close()
        for problem, is_certain in self._problems(match):
            self._object(match.name, match.line, is_certain and match.is_pinned, problem)
        self._group.append(match)
        self._previous = match
        if self.order.may_move(match.name):
            self._lost_in_group = match.line
        if match.kind != "DAG":
            self._close()

    def finish(self) -> list[Objection]:
        self._close()
        self._check_bans(None, is_certain=True)
        return self.objections

    def _problems(self, match: Match) -> Iterator[tuple[str, bool]]:
        name, line, last, order = match.name, match.line, self._last, self.order
        twin = next((each for each in [*self._group, last] if each and each.name == name), None)
        if twin:
            yield f"line {line} looks for a second declaration of {name}", twin.is_pinned
        elif self._lost_at and not order.may_move(name):
            yield f"line {self._lost_at}, which is not judged, may match only after it", False
        elif order.may_move(name):
            yield "llc may print it inside a function", False
        elif last and not order.is_sure(name, last.name):
            yield f"llc may print it before {last.name}", False
        elif last and self.is_behind(name):
            yield f"line {line} looks for {name} after {last.name}, but llc prints it before", last.is_pinned
        elif match.kind in ("NEXT", "SAME") and not (last and self._previous is last and last.kind != "DAG"):
            yield f"line {line} may not match right after the line before it", False
        elif last and match.kind == "NEXT" and (between := self._between(last, match)):
            is_certain = last.is_pinned and order.is_always_printed(between[0])
            is_certain = is_certain and order.is_sure(between[0], last.name) and order.is_sure(between[0], name)
            yield f"line {line} looks for {name} right after {last.name}, but llc prints {between[0]} there", is_certain

    def _close(self) -> None:
        if self._group:
            ranks = self.order.ranks
            first = min(self._group, key=lambda match: ranks[match.name])
            is_first = all(each is first or self.order.is_sure(first.name, each.name) for each in self._group)
            self._check_bans(first, is_certain=is_first and self._is_group_whole)
            self._last = max([*self._group, *filter(None, [self._last])], key=lambda match: ranks[match.name])
        elif not self._is_group_whole:
            self._check_bans(None, is_certain=False)
        self._group, self._is_group_whole, self._lost_at = [], True, self._lost_at or self._lost_in_group

    def _between(self, first: Match | None, second: Match | None) -> list[str]:
        """The globals that are printed between two matches, and then those that may be."""
        order, ends = self.order, [match.name for match in (first, second) if match]
        start, stop = order.ranks[first.name] + 1 if first else 0, order.ranks[second.name] if second else None
        unsure = [name for end in ends for name in order.siblings(end) if name not in ends]
        return list(dict.fromkeys([*order.printed[start:stop], *unsure]))

    def _check_bans(self, following: Match | None, *, is_certain: bool) -> None:
        """What the -NOT lines since the last match find, up to the next."""
        bans, self._bans = self._bans, []
        if not bans or self._lost_at:
            self.unjudged += [ban.line for ban in bans]
            return
        ends = [each for each in (self._last, following) if each]
        is_certain = is_certain and not self._lost_in_group and all(each.is_pinned for each in ends)
        texts = [(name, self.text_of(name)) for name in self._between(self._last, following)]
        if following and not self._last:
            self._check_header(bans, following)
        if self._last and not following and self.order.has_code:
            self._check_code(bans, self._last)
        if not (self._last and following) or any(text is None for _, text in texts):
            self.unjudged += [ban.line for ban in bans]
        for name, text in [*texts, *([(following.name, following.skipped)] if following else [])]:
            if not text:
                continue
            is_there = self.order.is_always_printed(name) or (following is not None and name == following.name)
            is_there = is_there and all(each.name == name or self.order.is_sure(name, each.name) for each in ends)
            for ban in bans:
                where = f"line {ban.line}" if ban.line else "--implicit-check-not"
                is_known = all(self.variables.get(word, "") is not None for word in ban.uses)
                try:
                    is_found = ban.find(f"{text}\n", 0, dict(self.variables)) is not None
                except Unsupported:
                    is_found, is_known = True, False
                if is_found:
                    problem = f"{where} forbids {ban.text}, which {'is' if is_known else 'may be'} in its declaration"
                    self._object(name, ban.line or 1, is_certain and is_there and is_known, problem)

    def _check_header(self, bans: list[Pattern], first: Match) -> None:
        """The comments, directives and prototypes before the first declaration are known only roughly."""
        for ban in bans:
            with suppress(Unsupported):
                if (
                    not self.order.syntax.header.match(ban.outline)
                    and ban.find(self.order.syntax.typical_header, 0, dict(self.variables)) is None
                ):
                    continue
            self._object(first.name, ban.line, False, f"{ban.text}, which is forbidden, may stand before it")

    def _check_code(self, bans: list[Pattern], last: Match) -> None:
        """A ban after a global's line reaches into the functions. It is about globals if it fits some declaration."""
        for ban in bans:
            words = set(re.findall(r"[\w$.]+", ban.text)) if "=" not in ban.outline else set()
            if words & self.order.used & self.order.ranks.keys() or self._fits_a_declaration(ban):
                self._object(last.name, ban.line, False, f"{ban.text}, which is forbidden, may stand after it")

    def _fits_a_declaration(self, ban: Pattern) -> bool:
        with suppress(Unsupported):
            texts = filter(None, map(self.text_of, self.order.printed))
            return any(ban.find(f"{text}\n", 0, dict(self.variables)) is not None for text in texts)
        return True

    def _object(self, name: str, line: int, is_certain: bool, problem: str) -> None:
        self.objections.append(Objection(name, line, is_certain, problem))


def _is_local(variable: Global) -> bool:
    with suppress(Unsupported):
        return is_local(variable.definition.attributes)
    return True
