"""The one reader of a lit test's RUN lines. They are taken apart as lit and a shell would, and never run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from laneproof.support.errors import InputError

MAX_COMMAND_LENGTH = 1 << 16
MAX_BRANCHES = 64  # ways through the %ifs of one line
TEST_FILE = "%s"
_KEYWORD = re.compile(r"(RUN:|(?:RE)?DEFINE:|END\.(?=\s*$))(.*)")
_DEFINITION = re.compile(r"\s*(%\{[\w:-]+\})\s*=(.*)")
_BRANCH = r"%\{((?:(?!%if\b|%\}).)*+)%\}"
_INNERMOST_IF = re.compile(rf"%if\s(?:(?!%\{{|%if\b).)*+{_BRANCH}(?:\s*%else\s*{_BRANCH}|(?!\s*%else))")
_TOKEN = re.compile(
    r"""\s*+(?:(?P<redirect>\d?>&\d|[\d&]?>[>&]?|<)|(?P<operator>\|\||&&|[|&;])
    |(?P<word>(?:[^\s|&;<>"'\\]|\\.|"(?:[^"\\]|\\.)*+"|'[^']*+')++))""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""\\(.)|"((?:[^"\\]|\\.)*)"|'([^']*)'""")
_NESTED_COMMAND = re.compile(r"[$<>]\(|`|(?:^|[|&;]\s|&&)\s*\(|\\$")
_COPYING = frozenset({"cat", "cp", "tee", "llvm-as", "llvm-dis"})
_TAKES_VALUE = frozenset({"o", "mattr", "D", "input-file", "implicit-check-not"})
_ASSIGNMENT = re.compile(r"\w+=")


class Option(NamedTuple):
    """One of an LLVM tool's, which may be written with one dash or two."""

    name: str
    value: str | None = None

    @classmethod
    def read(cls, word: str) -> Option:
        name, equals, value = word.lstrip("-").partition("=")
        if level := re.fullmatch(r"O(\d)", name):
            return cls("O", level[1])
        return cls(name, value if equals else None)

    @property
    def is_on(self) -> bool:
        return self.value in (None, "", "1", "true", "True", "TRUE")

    def __str__(self) -> str:
        if self.name == "O":
            return f"-O{self.value}"
        return f"-{self.name}" if self.value is None else f"-{self.name}={self.value}"


@dataclass(eq=False)
class Command:
    line: int
    program: str
    """Without its folder or version: `llc` for /usr/bin/llc-19. Empty if the line cannot be read."""
    words: list[str] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """The words that are neither an option nor its value."""
    must_fail: bool = False
    source: Command | str | None = None
    """What it reads: another command's output, by a pipe or through a file, or else a file's name."""

    def values(self, *names: str) -> list[str]:
        return [option.value or "" for option in self.options if option.name in names]

    def is_set(self, name: str) -> bool:
        return any(option.name == name and option.is_on for option in self.options)

    @property
    def origin(self) -> Command | str | None:
        """`source`, past the programs that only copy or re-encode."""
        source = self.source
        while isinstance(source, Command) and source.only_copies:
            source = source.source
        return source

    @property
    def only_copies(self) -> bool:
        is_plain = all(option.name in ("o", "f") for option in self.options) and len(self.files) <= 1
        return self.program in _COPYING and is_plain and not self.must_fail


def read_script(text: str) -> list[Command]:
    """Every command, in order. Both branches of a `%if` are taken, since either may be on some machine."""
    commands: list[Command] = []
    written: dict[str, Command] = {}
    for number, line in _run_lines(text):
        for branch in _branches(line):
            commands += _commands(number, branch, written)
    return commands


def read_options(words: Sequence[str]) -> tuple[list[Option], list[str]]:
    """The options, and the files. A word that does not look like a file is the value of the option before it."""
    options: list[Option] = []
    files: list[str] = []
    is_open = False
    for word in words:
        is_option = word.startswith("-") and word != "-"
        if is_open and options[-1].name in _TAKES_VALUE:
            options[-1] = options[-1]._replace(value=word)
        elif is_option:
            options.append(Option.read(word))
            is_open = options[-1].value is None
            continue
        elif is_open and not re.search(r"^[-@]|[%/]|\.(?:ll|bc|mir)$", word):
            options[-1] = options[-1]._replace(value=word)
        else:
            files.append(word)
        is_open = False
    return options, files


def _run_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each with the number of its first line, its continuations joined and the DEFINEs put in."""
    substitutions: dict[str, str] = {}
    pending, first = "", 0
    for number, written in enumerate(text.split("\n"), 1):
        if (found := _KEYWORD.search(written)) is None:
            continue
        keyword, part = found[1], found[2].strip()
        if keyword == "END.":
            break
        first = first if pending else number
        if part.endswith("\\"):
            pending += part[:-1] + " "
            continue
        line, pending = pending + part, ""
        if keyword == "RUN:":
            yield first, _substituted(line, substitutions)
        elif defined := _DEFINITION.match(line):
            substitutions[defined[1]] = defined[2].strip()
    if pending:
        yield first, pending + "\\"  # which cannot be read, as lit finds too


def _substituted(line: str, substitutions: dict[str, str]) -> str:
    for name, value in reversed(substitutions.items()):  # a definition may use the ones before it
        if len(line) + line.count(name) * len(value) > MAX_COMMAND_LENGTH:
            raise InputError(f"a RUN line grows past the limit of {MAX_COMMAND_LENGTH:,} characters")
        line = line.replace(name, value)
    return line


def _branches(line: str) -> list[str]:
    """Past the limit a line keeps its `%if`, and so cannot be read."""
    done: dict[str, None] = {}
    waiting = [line]
    for _ in range(2 * MAX_BRANCHES):
        if not waiting:
            return list(done)
        text = waiting.pop()
        if found := _INNERMOST_IF.search(text[:MAX_COMMAND_LENGTH]):
            waiting += [text[: found.start()] + (arm or "") + text[found.end() :] for arm in (found[2], found[1])]
        else:
            done[text] = None
    return [line]


def _commands(number: int, line: str, written: dict[str, Command]) -> list[Command]:
    """`written` has the command that last wrote each file."""
    if _NESTED_COMMAND.search(re.sub(r"'[^']*'", "", line)):
        return [Command(number, "")]
    commands: list[Command] = []
    words: list[str] = []
    redirections: dict[str, str] = {}
    piped: Command | None = None
    redirect, position, line = "", 0, f"{line} ;"
    while position < len(line):
        token = _TOKEN.match(line, position)
        if token is None or token["word"] in ("%if", "%else", "%{", "%}"):
            return [Command(number, "")]
        position = token.end()
        if token["word"] and redirect:
            redirections[redirect], redirect = _unquoted(token["word"]), ""
        elif token["word"]:
            words.append(_unquoted(token["word"]))
        elif token["redirect"]:
            redirect = "" if token["redirect"][-1].isdecimal() else token["redirect"]
        elif words:
            commands.append(_command(number, words, redirections, piped, written))
            words, redirections, piped = [], {}, commands[-1] if token["operator"] == "|" else None
    return commands


def _command(
    number: int, words: list[str], redirections: dict[str, str], piped: Command | None, written: dict[str, Command]
) -> Command:
    must_fail = False
    while len(words) > 1 and (words[0] in ("not", "!", "--crash", "env") or _ASSIGNMENT.match(words[0])):
        must_fail ^= words[0] in ("not", "!")
        words = words[1:]
    program = re.sub(r"^.*/|^%(?=(?:llc|opt|FileCheck)$)|(?:-\d+)?(?:\.exe)?$", "", words[0])
    command = Command(number, program, words[1:], *read_options(words[1:]), must_fail)
    copies = [command.files.pop()] if program == "cp" and len(command.files) == 2 else []
    named = [file for file in command.files if file != "-"]
    inputs = {"FileCheck": command.values("input-file"), "tee": []}.get(program, named)
    file = inputs[-1] if inputs else redirections.get("<")
    command.source = piped if file is None else written.get(file, file)
    outputs = [name for how, name in redirections.items() if how not in ("<", "2>", "2>>")] + command.values("o")
    if program == "tee" or (program == "sed" and any(option.name.startswith("i") for option in command.options)):
        outputs += named
    written.update(dict.fromkeys([*outputs, *copies], command))
    return command


def _unquoted(word: str) -> str:
    return _QUOTED.sub(lambda found: found[1] or found[3] or re.sub(r'\\(["\\])', r"\1", found[2] or ""), word)
