"""Cuts an IR file down to some of its globals and functions, so that each can be compiled apart from the others."""

import re
from collections.abc import Collection

from laneproof.ir.module import Function, Global, Module
from laneproof.ir.tokens import SYMBOL, names_in
from laneproof.ir.types import spell_name
from laneproof.support.errors import Unsupported

Item = Global | Function
_COMMENT = re.compile(r'("[^"]*")|[ \t]*;[^\n]*')
_NOT_ON_DECLARATIONS = re.compile(r"\b(?:private|internal|available_externally|(?:linkonce|weak)(?:_odr)?)\b")
_BRACKET = re.compile(r'"[^"]*"|;[^\n]*|[()]')


def items_of(module: Module) -> list[Item]:
    """What there is to audit, in the file's order."""
    defined = [function for function in module.functions.values() if function.is_defined]
    return sorted([*filter(_has_initializer, module.globals.values()), *defined], key=lambda item: item.span)


def item_named(module: Module, name: str) -> Item | None:
    return module.functions.get(name) or module.globals.get(name)


def _has_initializer(variable: Global) -> bool:
    try:
        definition = variable.definition
    except Unsupported:
        return True  # its result will say what is wrong
    is_variable = definition.kind in ("global", "constant") and not variable.name.startswith("llvm.")
    return is_variable and definition.initializer is not None


class Excerpts:
    def __init__(self, module: Module) -> None:
        self.module = module
        entities: list[Item] = [*module.globals.values(), *module.functions.values()]
        self._entities = sorted(entities, key=lambda item: item.span)
        ends = [0, *[end for entity in self._entities for end in entity.span], len(module.text)]
        self._gaps = [module.text[start:end] for start, end in zip(ends[::2], ends[1::2], strict=True)]
        self._in_metadata = {name for gap in self._gaps for name in names_in(gap)}

    def text(self, names: Collection[str], *, initializers: bool = True, declared: Collection[str] = ()) -> str:
        """These items, with what they mention and `declared` declared. Lines keep their numbers.

        With `initializers`, the globals that they mention stay defined.
        """
        whole, mentioned, waiting = set(names), {*self._in_metadata, *declared}, list(names)
        while waiting or (waiting := self._aliases(mentioned - whole)):
            whole.update(waiting)
            item = item_named(self.module, waiting.pop())
            new = set(names_in(item.text)) - whole if item else set()
            mentioned |= new
            is_alias = isinstance(item, Global) and not _has_initializer(item)
            waiting += sorted(name for name in new if is_alias or (initializers and name in self.module.globals))
        parts = [self._gaps[0]]
        for entity, gap in zip(self._entities, self._gaps[1:], strict=True):
            kept = entity.text if entity.name in whole else _declaration(entity) if entity.name in mentioned else ""
            parts += [kept, "\n" * (entity.text.count("\n") - kept.count("\n")), gap]
        return "".join(parts)

    def _aliases(self, names: set[str]) -> list[str]:
        variables = [self.module.globals[name] for name in sorted(names) if name in self.module.globals]
        return [variable.name for variable in variables if not _has_initializer(variable)]


def tidy(text: str) -> str:
    """Without comments or runs of blank lines."""
    return re.sub(r"\n\s*\n", "\n\n", _COMMENT.sub(lambda found: found[1] or "", text)).strip() + "\n"


def _declaration(item: Item) -> str:
    if isinstance(item, Global):
        try:
            definition = item.definition
        except Unsupported:
            return item.text
        align = f", align {definition.align}" if definition.align else ""
        space = f"addrspace({definition.address_space})"
        return f"@{spell_name(item.name)} = external {space} {definition.kind} {definition.type}{align}"
    if not item.is_defined:
        return item.text
    start, end = signature_span(item)
    return f"declare{_NOT_ON_DECLARATIONS.sub('', item.text[len('define') : start])}{item.text[start:end]}"


def signature_span(function: Function) -> tuple[int, int]:
    """Where its name starts and its parameters end, in its own text."""
    text, depth = function.text, 0
    name = next(found for found in SYMBOL.finditer(text) if found[1])
    for bracket in _BRACKET.finditer(text, name.end()):
        depth += (bracket[0] == "(") - (bracket[0] == ")")
        if depth == 0 and bracket[0] == ")":
            break
    return name.start(), bracket.end()
