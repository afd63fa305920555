"""Which functions of two files `--against` compares, and what it has to say of the rest."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from laneproof.commands.check.member_defaults import ChangedDefaults, changed_defaults
from laneproof.cxx.extract.affected import Changes, changes
from laneproof.cxx.syntax.lexical import squeezed
from laneproof.cxx.syntax.pairing import align, paired_functions, similarity
from laneproof.cxx.syntax.source import FunctionDef, SourceFile
from laneproof.cxx.syntax.trees import text_of
from laneproof.cxx.syntax.uses import EVERYTHING
from laneproof.support.errors import InputError


class Pair(NamedTuple):
    new: FunctionDef
    old: FunctionDef


class Plan(NamedTuple):
    pairs: list[Pair]
    notes: list[str]
    """What differs and is not compared."""
    unparsed: list[str]
    """The functions that may differ, and that the parser lost in either version."""
    classes: list[ChangedDefaults]


def plan(source: SourceFile, name: str | None, target: str) -> Plan:
    """The named function and its old version; with no name, each function that the differences may bear on."""
    file, old_name = _split(target)
    old = SourceFile.read(file) if file else source
    pairs, added, removed = _pair_up(old, source)
    found = changes(old, source)
    classes = list(changed_defaults(old, source, found)) if found.edited else []
    if name or old_name:
        only = source.functions[0] if not name and len(source.functions) == 1 else None
        new = only or source.find(name or old_name)
        pair = Pair(new, old.find(old_name) if old_name else dict(pairs).get(new) or old.find(new.name))
        return Plan([pair], [], [], classes)
    if not pairs:
        raise InputError(f"{source.path} and {file} have no function in common; use --function F --against OLD:G")
    reached = [pair for pair in pairs if found.affected & {EVERYTHING, pair.new.name, pair.old.name}] or pairs
    unparsed = list(dict.fromkeys([*source.unparsed, *old.unparsed])) if found.edited else []
    added, removed = ([function for function in each if function.name not in unparsed] for each in (added, removed))
    return Plan(reached, list(_left_out(reached, added, removed, found)), unparsed, classes)


def _split(target: str) -> tuple[str, str]:
    """`OLD:G`, where both parts may hold colons."""
    if Path(target).exists():
        return target, ""
    ends = [at for at, letter in enumerate(target) if letter == ":"]
    end = next((at for at in ends if Path(target[:at]).is_file()), ends[0] if ends else len(target))
    return target[:end], target[end + 1 :]


def _pair_up(old: SourceFile, new: SourceFile) -> tuple[list[Pair], list[FunctionDef], list[FunctionDef]]:
    """The pairs, and the functions that only the new and only the old version has."""
    matched = list(paired_functions(old, new))
    added = [after for before, after in matched if after and not before]
    removed = [before for before, after in matched if before and not after]
    renamed = {added[b]: removed[a] for b, a in align(removed, added, id, _renaming, _renaming).items()}
    pairs = [Pair(after, earlier) for before, after in matched if after and (earlier := before or renamed.get(after))]
    return pairs, [f for f in added if f not in renamed], [f for f in removed if f not in renamed.values()]


def _renaming(old: FunctionDef, new: FunctionDef) -> float:
    """Above 0 if a function may have been renamed and edited: the types stay, and one name holds the other."""
    types = [[squeezed(each) for each in (f.return_type, *[p.type for p in f.parameters])] for f in (old, new)]
    before, after = (
        {part.lower() for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", f.name)} for f in (old, new)
    )
    if types[0] != types[1] or not (before <= after or after <= before):
        return 0
    return 1 + similarity(text_of(old.body), text_of(new.body))


def _left_out(pairs: list[Pair], added: list[FunctionDef], removed: list[FunctionDef], found: Changes) -> Iterator[str]:
    compared = {part for pair in pairs for function in pair for part in function.qualified_name.split("::")}
    for version, functions in (("new", added), ("old", removed)):
        if functions:
            names = ", ".join(f"{function.qualified_name} ({function.location})" for function in functions)
            yield f"not compared, since only the {version} version has it: {names}"
    if added and removed:
        yield f"if one was renamed, compare it with --function {added[0].name} --against OLD:{removed[0].name}"
    rest = found.edited - {EVERYTHING, *[function.name for function in (*added, *removed)]}
    if unused := sorted(name for name in rest if found.reached_from([name]).isdisjoint(compared)):
        yield f"changed, but named by no function that is compared: {', '.join(unused)}"
