"""What a check of part of a patch comes to: results, and a record of all that has none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from laneproof.support.results import Location, Result

_SILENCER = re.compile(r"(?://|/\*).*\blaneproof: *ignore\b(?:\(([\w, -]+)\))?")


class Why(StrEnum):
    """Each completes "3 ..."."""

    NOT_CPP = "not checked: files that are not C or C++"
    TABLE = "not checked: the code that is generated from, or that includes, these .td, .def and .inc files"
    EXCLUDED = "not checked: files that laneproof.toml excludes"
    UNREADABLE = "not checked: files that cannot be read"
    DELETED = "not checked: deleted files, functions and macros"
    SUBMODULE = "not checked: changed submodules (run laneproof inside each, and exclude it here)"
    LINK = "not checked: changed symbolic links to C or C++"
    OUT_OF_TIME = "not checked: files and functions left when the time ran out (raise --time-limit)"
    FAILED = "not checked: files and functions that could not be analysed"
    UNPARSED = "not checked: expressions in or after text that does not parse"
    OUTSIDE = "not checked: changed lines outside functions and integer constants"
    ATTRIBUTE = "not checked: changed attributes, such as __launch_bounds__"
    NO_INTEGER = "not checked: lines with a change outside any integer expression"
    USERS = "not checked: changed declarations, in the unchanged functions of other files"
    UNDECIDED = "not checked: questions that the solver left open (raise --budget)"
    NO_SPEC = "not checked: functions that their specification could not be run on"
    STOOD_IN = "not checked: edits that a specification cannot see, since it runs a stand-in in their place"
    UNTRUSTED = "not checked: specifications that the base revision lacks (--trust imports them)"
    NOT_WHOLE = "not compared: whole functions that could not be run, so that only their expressions were"
    NO_LAUNCH = "not checked in threads: kernels that no plain function of their file launches (see --launch)"
    KERNEL_UNDECIDED = "not checked in threads: launches that could not be decided"
    KERNEL_INHERITED = "not shown: failures of a launch that the old version has too, and that may hide others"
    NEW = "not compared: new expressions, which were checked only for hazards"
    REMOVED = "not compared: removed expressions"
    UNREACHED = "not compared: expressions that no input reaches"
    RENAMED = "not shown: the same value under another name"
    UNRELATED = "not shown: changes of logic or of operands, not of arithmetic"
    FOLLOWS = "not shown: expressions that differ only through another change"
    UNPROVED = "not shown: expressions not proved equivalent; no counterexample found"
    FURTHER = "not shown: further changes of behaviour (--changes 0 shows all)"
    REPEATED = "not shown: repeats of a finding"
    WEAK = "not shown: shifts and widened products that fail only on inputs that nothing suggests"
    GUESSED = "not shown: failures that only a guessed type causes (set it with --var)"
    INHERITED = "not shown: claims of a specification that failed before the patch, or are known to fail upstream"
    SILENCED = "not shown: findings that a comment silences"

    @property
    def is_lost(self) -> bool:
        """Whether work that was due is missing, so that the run cannot pass."""
        return self in (Why.UNREADABLE, Why.SUBMODULE, Why.LINK, Why.OUT_OF_TIME, Why.FAILED, Why.NO_SPEC)


@dataclass(frozen=True)
class Omission:
    why: Why
    location: Location
    """Line 0 stands for the whole file."""
    what: str = ""


@dataclass
class Findings:
    results: list[Result] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    functions: int = 0
    """How many were examined."""
    rules: list[tuple[Result, str]] = field(default_factory=list)
    """Each hazard, with the rule that found it."""

    def add_hazard(self, result: Result, title: str, rule: str) -> None:
        result.name, result.kind = f"{title}: {rule}", "hazard"
        self.results.append(result)
        self.rules.append((result, rule))

    def rule_of(self, result: Result) -> str:
        """What `ignore(...)` calls it."""
        return next((rule for hazard, rule in self.rules if hazard is result), result.kind)

    def omit(self, why: Why, path: str, line: int = 0, what: str = "") -> None:
        self.omissions.append(Omission(why, Location(path, line), what))

    def withdraw(self, result: Result, why: Why) -> None:
        assert result.location
        if any(other is result for other in self.results):
            self.results = [other for other in self.results if other is not result]
            self.omissions.append(Omission(why, result.location, result.name))

    def extend(self, other: "Findings") -> None:
        self.results += other.results
        self.omissions += other.omissions
        self.notes += other.notes
        self.rules += other.rules
        self.functions += other.functions


def silences(lines: Sequence[str], line: int, rule: str) -> bool:
    """Whether `// laneproof: ignore` stands on this line, or alone on the one above. It may name any rules."""
    above = [text for text in lines[max(line - 2, 0) : line - 1] if text.lstrip().startswith("/")]
    found = filter(None, map(_SILENCER.search, [*above, *lines[line - 1 : line]]))
    return any(not match[1] or rule in re.split("[, ]+", match[1]) for match in found)


def shortened(text: str, width: int = 90) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def literally(text: str) -> str:
    """Source text as part of a format string."""
    return text.replace("{", "{{").replace("}", "}}")
