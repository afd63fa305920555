"""Checks a file's edit once for each of its builds that differs in what slices can see."""

import copy
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import permutations

from laneproof.commands.patch.findings import Findings, Why
from laneproof.commands.patch.session import PatchSession
from laneproof.cxx.clang import allowed_flags, driver
from laneproof.cxx.flags import database
from laneproof.cxx.flags.configurations import Configuration, Mode, configurations, described, narrow, usable
from laneproof.cxx.slice.expressions import INT, UNSIGNED, CType
from laneproof.cxx.slice.meaning import Operations
from laneproof.cxx.syntax.lexical import words
from laneproof.support.errors import Unsupported
from laneproof.support.results import Result, Verdict

MAX_BUILDS = 4
_WORST_FIRST = (Verdict.REFUTED, Verdict.UNKNOWN, Verdict.VACUOUS, Verdict.BOUNDED, Verdict.PROVED)
_LONG_LITERAL = re.compile(r"(?i)\b(0x[\da-f']+|\d[\d']*)(u?l|lu)\b")
_operations = cache(Operations)


def in_each_build(session: PatchSession, path: str, check: Callable[[PatchSession], Findings]) -> Findings:
    if _has_patched_database(session, path):
        return _lost(path, f"the patch changes {database.NAME}; name one with -p, or give --trust")
    entries: dict[str, list[Configuration]] = {}
    for build in configurations(session.build_arguments, session.repository.root / path, Mode.COMPARISON, as_cpp=True):
        alone = replace(build.options, others=None)  # the files on disk need not be those of either version
        entries.setdefault(build.entry, []).append(replace(build, options=alone))
    text = _text_in_view(session, path, [builds[0] for builds in entries.values()]) if any(entries) else ""
    distinct: dict[tuple[str, ...], list[Configuration]] = {}
    for builds in entries.values():
        distinct.setdefault(_key(builds, words(text)), builds)
    parts = [_check(session, path, builds, text, check) for builds in list(distinct.values())[:MAX_BUILDS]]
    findings = _merged(parts) if len(parts) > 1 else parts[0]
    for builds in list(distinct.values())[MAX_BUILDS : MAX_BUILDS + 1]:
        for result in findings.results:
            narrow(result, [f"the build is one of the first {MAX_BUILDS} that differ, and not {builds[0].title}"])
    return findings


def _has_patched_database(session: PatchSession, path: str) -> bool:
    """A patch may not choose how it is checked. An untracked database is the user's own."""
    if session.is_trusted or session.build_arguments.compile_commands:
        return False
    root, old, new = session.repository.root, session.old, session.new
    found = database.find(root / path, None)
    places = [found, found.parent, found.resolve()] if found else []
    for name in (place.relative_to(root).as_posix() for place in places if place.is_relative_to(root)):
        for before, after in ((old.blobs, new.blobs), (old.links, new.links)):
            if before.get(name) != after.get(name):
                return True
    return False


def _lost(path: str, reason: str) -> Findings:
    findings = Findings()
    findings.omit(Why.FAILED, path, 0, reason)
    return findings


def _text_in_view(session: PatchSession, path: str, builds: Sequence[Configuration]) -> str:
    """Both versions of the file and of its headers."""
    sides = [snapshot for snapshot in (session.old, session.new) if path in snapshot.blobs]
    return "\n".join(session.index(snapshot, path, builds).text for snapshot in sides)


def _key(builds: Sequence[Configuration], named: set[str]) -> tuple[str, ...]:
    """A macro matters if the code names it, or if the definition of another does."""
    flags = builds[0].options.flags
    defined = allowed_flags.macros(flags)
    named = named.union(*[words(definition[len(name) :]) for name, definition in defined.items()])
    macros = [definition for name, definition in defined.items() if name in named]
    others = [flag for flag in flags if not flag.startswith(("-D", "-U"))]
    return (*sorted(macros), *others, builds[0].refusal, *[build.variant for build in builds])


def _check(
    session: PatchSession, path: str, builds: list[Configuration], text: str, check: Callable[[PatchSession], Findings]
) -> Findings:
    try:
        target = usable(builds[0], driver.toolchain_of)
    except Unsupported as refusal:
        return _lost(path, str(refusal))
    options, built = builds[0].options, copy.copy(session)
    built.builds, built.options = builds, options
    undefined = set(re.findall(r"#\s*undef\s+(\w+)", text))
    macros = [definition for name, definition in builds[0].macros.items() if name not in undefined]
    types = dict(_built_in_types(options, target.macros))
    built.config = replace(session.config, define=(*macros, *session.config.define), types=types | session.config.types)
    arithmetic = tuple(flag for flag in options.flags if re.fullmatch(r"-f(no-)?wrapv|-std=\w+\+\+\w+", flag))
    if arithmetic:
        built.operations = _operations(replace(options, flags=arithmetic, units=[]))
    limits = list(builds[0].narrowings)
    if "long" in types and _LONG_LITERAL.search(text):
        limits.append("a literal that ends in L has 64 bits")
    if options.last_of("-fshort-enums", "-fno-short-enums") == "-fshort-enums" and "enum" in words(text):
        limits.append("an enum is as wide as an int, although the build has -fshort-enums")
    findings = check(built)
    for result in findings.results:
        if not result.builds:  # else clang compiled it, and not the slicer
            result.builds = [described(builds[0])]
            narrow(result, limits)
    return findings


def _built_in_types(options: driver.Options, macros: dict[str, str]) -> Iterator[tuple[str, CType]]:
    """Those that differ from 64-bit x86 Linux, which the slicer assumes."""
    switch = options.last_of("-funsigned-char", "-fno-signed-char", "-fsigned-char", "-fno-unsigned-char")
    if switch in ("-funsigned-char", "-fno-signed-char") or (not switch and "__CHAR_UNSIGNED__" in macros):
        yield "char", CType(8)
    if macros["__SIZEOF_LONG__"] == "4":
        for spelling in ("long", "long int", "signed long", "signed long int", "unsigned long", "unsigned long int"):
            kind = UNSIGNED if spelling.startswith("unsigned") else INT
            yield from ((" ".join(order), kind) for order in permutations(spelling.split()))


def _merged(parts: Sequence[Findings]) -> Findings:
    """The worst result of each name. A pass holds only for the builds that have it."""
    named: dict[tuple[str, str, int], list[Result]] = {}
    for part in parts:
        for position, result in enumerate(part.results):
            earlier = sum(other.name == result.name for other in part.results[:position])
            named.setdefault((result.name, result.kind, earlier), []).append(result)
    findings = Findings(functions=max(part.functions for part in parts))
    findings.omissions = list(dict.fromkeys(omission for part in parts for omission in part.omissions))
    findings.notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    for results in named.values():
        findings.results.append(worst := min(results, key=lambda result: _WORST_FIRST.index(result.verdict)))
        if worst.verdict.passed:
            worst.builds = [build for result in results for build in result.builds]
        if len(results) < len(parts):
            narrow(worst, [f"the build is {' or '.join(dict.fromkeys(build.entry for build in worst.builds))}"])
    return findings
