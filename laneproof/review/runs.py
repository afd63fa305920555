"""What a lit test's RUN lines ask FileCheck to do with the output of the NVPTX back end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from laneproof.errors import InputError

_SCRIPT = re.compile(r"\b(RUN|DEFINE|REDEFINE):(.*)")
_DEFINITION = re.compile(r"\s*(%\{[\w:-]+\})\s*=(.*)")
_WORD = re.compile(r"""(?:[^\s|&;"']|"[^"]*"|'[^']*')+|[|&;]+""")
_QUOTED = re.compile(r"""(["'])(.*?)\1""")
_LONGEST_COMMAND = 1 << 16
_MOST_RUNS = 256


@dataclass(frozen=True)
class Run:
    prefixes: tuple[str, ...] = ("CHECK",)
    comment_prefixes: tuple[str, ...] = ("COM", "RUN")
    defines: tuple[str, ...] = ()
    """As after -D: `NAME=text` or `#NAME=number`."""
    ignore_case: bool = False
    full_lines: bool = False
    pointer_bits: int = 64
    short_pointers: bool = False


def read_runs(text: str, triple: str) -> list[Run]:
    """One for each different call of FileCheck on PTX. A file with no RUN line is read as with a plain one."""
    commands = list(_commands(text))
    runs = []
    compiler: list[str] | None = []  # its words; None after a tool whose output is not PTX
    for words in commands or [["FileCheck"]]:
        programs = {re.sub(r"^.*/|^%|-\d+$", "", word) for word in words if not word.startswith("-")}
        if "FileCheck" in programs:
            target = [
                triple or "nvptx64",
                *_values(compiler or [], "mtriple", "target"),
                *_values(compiler or [], "march"),
            ]
            target = [name for name in target if not name.startswith("sm_")]
            if compiler is not None and "not" not in programs and target[-1].startswith("nvptx"):
                runs.append(_run(words, compiler, 64 if target[-1].startswith("nvptx64") else 32))
        elif programs & {"llc", "clang", "opt", "llvm-dis"}:
            compiler = words if programs & {"llc", "clang"} and "not" not in programs else None
    if len(runs := list(dict.fromkeys(runs))) > _MOST_RUNS:
        raise InputError(f"the RUN lines call FileCheck in more than the limit of {_MOST_RUNS} ways")
    return runs


def _run(words: list[str], compiler: list[str], pointer_bits: int) -> Run:
    spaced = [after for before, after in pairwise(words) if before == "-D"]
    return Run(
        tuple(",".join(_values(words, "check-prefix", "check-prefixes") or Run.prefixes).split(",")),
        tuple(",".join(_values(words, "comment-prefixes") or Run.comment_prefixes).split(",")),
        (*(word[2:] for word in words if word.startswith("-D") and word != "-D"), *spaced),
        _is_set(words, "ignore-case"),
        _is_set(words, "match-full-lines"),
        pointer_bits,
        _is_set(compiler, "nvptx-short-ptr"),
    )


def _is_set(words: list[str], option: str) -> bool:
    return any(word.lstrip("-") in (option, f"{option}=1", f"{option}=true") for word in words)


def _values(words: list[str], *options: str) -> list[str]:
    """What follows `-option=` or `-option`, with one dash or two."""
    found = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        name, equals, value = word.partition("=")
        if word.startswith("-") and name.lstrip("-") in options:
            found.append(value if equals else following)
    return found


def _commands(text: str) -> Iterator[list[str]]:
    """The words of each program call, with lit's continued lines joined and its DEFINEs put in."""
    substitutions: dict[str, str] = {}
    pending = ""
    for keyword, part in _SCRIPT.findall(text):
        if part.rstrip().endswith("\\"):
            pending += part.rstrip()[:-1]
            continue
        line, pending = pending + part, ""
        if keyword != "RUN":
            if defined := _DEFINITION.match(line):
                substitutions[defined[1]] = defined[2]
            continue
        for name, value in reversed(substitutions.items()):  # a definition may use the ones before it
            if len(line) + line.count(name) * len(value) > _LONGEST_COMMAND:
                raise InputError(f"a RUN line grows past the limit of {_LONGEST_COMMAND:,} characters")
            line = line.replace(name, value)
        words: list[str] = []
        for word in [*_WORD.findall(line.replace("2>&1", " ").replace("%}", " ; ")), ";"]:
            if word[0] in "|&;":
                yield words
                words = []
            else:
                words.append(_QUOTED.sub(r"\2", word))
