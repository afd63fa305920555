"""Checks the edit of one file: each function and constant that it touches."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from laneproof.commands.patch.changes import ChangeFinder
from laneproof.commands.patch.chunks import Chunks
from laneproof.commands.patch.edits import FileEdit, edited_declarations, is_edited
from laneproof.commands.patch.findings import Findings, Why, silences
from laneproof.commands.patch.hazards import Hazards
from laneproof.commands.patch.leftovers import in_attributes, in_file, in_function
from laneproof.commands.patch.questions import Questions
from laneproof.commands.patch.repository import Snapshot, UnreadableFile
from laneproof.commands.patch.session import OutOfTime, PatchSession
from laneproof.commands.patch.specified import EditedFile, check_specs
from laneproof.commands.patch.tautologies import Tautologies
from laneproof.commands.patch.versions import Headers, Surroundings, Versions
from laneproof.commands.patch.whole import compare_whole, has_its_headers, is_worth_running
from laneproof.cxx.slice.compiled_types import CompiledTypes, compiled_types
from laneproof.cxx.slice.index import Index
from laneproof.cxx.syntax.declarations import IndexEntry
from laneproof.cxx.syntax.lexical import words
from laneproof.cxx.syntax.pairing import paired_functions
from laneproof.cxx.syntax.source import FunctionDef, SourceFile
from laneproof.cxx.syntax.trees import text_of
from laneproof.cxx.syntax.uses import with_users
from laneproof.support.errors import Unsupported

_SURE_TURNS = 12  # of a file's further checks of one kind. More must not use up the time of the files that follow.


def check_file(session: PatchSession, edit: FileEdit) -> Findings:
    findings = Findings()
    if session.seconds_left() <= 0:
        findings.omit(Why.OUT_OF_TIME, edit.path)
        return findings
    session.progress(edit.path)
    os.chdir(session.repository.root)  # paths are relative to it, and this is a worker's own process
    old = session.old.read([edit.old])[edit.old] if edit.old else ""
    new = session.new.read([edit.path])[edit.path]
    if isinstance(old, str) and isinstance(new, str):
        if old != new:
            _FileCheck(session, SourceFile(edit.old or edit.path, old), SourceFile(edit.path, new), findings).run()
    else:
        findings.omit(Why.UNREADABLE, edit.path, 0, next(t.reason for t in (new, old) if isinstance(t, UnreadableFile)))
    return findings


class _FileCheck:
    def __init__(self, session: PatchSession, old: SourceFile, new: SourceFile, findings: Findings) -> None:
        self.session, self.old, self.new, self.findings, self.path = session, old, new, findings, new.path
        self.functions = list(paired_functions(old, new))
        self.parts: list[Findings] = []
        self.whole: list[tuple[str, int, Callable[[], None]]] = []
        """Comparisons of whole functions. They are slow, so they wait until every slice has had its turn."""
        self._compiles = True
        self.lines = new.text.split("\n")
        self.headers = Headers(session, lambda: self.surroundings)

    @cached_property
    def surroundings(self) -> Surroundings:
        moved = {function.name for a, b in self.functions if not (a and b) and (function := a or b)}
        new = self._index(self.session.new, self.new)
        old = self._index(self.session.old, self.old) if self.old.text else new
        return Surroundings(self.session.config, self.path, old, new, moved)

    def _index(self, snapshot: Snapshot, source: SourceFile) -> Index:
        return self.session.index(snapshot, source.path, self.session.builds[:1])

    def _declarations(self, snapshot: Snapshot, source: SourceFile) -> list[IndexEntry]:
        names = self.session.summaries.of_source(snapshot, source)["names"] if source.text else {}
        return sorted((IndexEntry(*row) for rows in names.values() for row in rows), key=lambda d: d.line)

    def run(self) -> None:
        session = self.session
        before, after = self._declarations(session.old, self.old), self._declarations(session.new, self.new)
        declarations = list(edited_declarations(before, after))
        edited = [(old, new) for old, new in self.functions if new and not (old and not is_edited(old, new))]
        edited = [(old, new) for old, new in edited if session.selects(new.qualified_name, new.lines)]
        users = [
            (old, new)
            for old, new in self._users(declarations, after)
            if session.selects(new.qualified_name, new.lines)
        ]
        for earlier, function in edited:
            self._attempt(function.name, function.location.line, partial(self._function, earlier, function))
        definitions = [(old, new) for old, new in declarations if new.kind in ("constant", "macro")]
        for old, new in definitions:
            if new.value and session.selects(new.name, range(new.line, new.line + 1)):
                self._attempt(new.name, new.line, partial(self._definition, old, new))
        self._in_turns([(new.name, new.location.line, partial(self._function, old, new)) for old, new in users])
        functions = [new for _, new in [*edited, *users]]
        edit = EditedFile(self.old, self.new, functions, [new for _, new in declarations], self.headers)
        self._attempt("specifications", 0, partial(self._specifications, edit))
        self._in_turns(self._launches(functions) if "__global__" in self.new.text else [])
        self._in_turns(self.whole)
        for part in self.parts:
            self.findings.extend(part)
        for function in (old for old, new in self.functions if old and not new):
            self.findings.omit(Why.DELETED, self.path, 0, function.qualified_name)
        for name in sorted({d.name for d in before if d.kind == "macro"} - {d.name for d in after}):
            self.findings.omit(Why.DELETED, self.path, 0, name)
        self._attempt("the text outside functions", 0, partial(self._outside, {new.line for _, new in definitions}))
        self._silence()

    def _launches(self, edited: list[FunctionDef]) -> list[tuple[str, int, Callable[[], Findings | None]]]:
        from laneproof.commands.patch import kernels  # slow to import

        olds = {new: old for old, new in self.functions}
        return [
            (new.name, new.location.line, kernels.LaunchCheck(self.session, self.headers, olds.get(new), new).run)
            for new in kernels.entries(self.new, edited, self.findings)
        ]

    def _specifications(self, edit: EditedFile) -> Findings:
        shown = [result for part in self.parts for result in part.results if result.counterexample]
        suspects = [
            result.location.line for result in sorted(shown, key=lambda r: r.kind != "hazard") if result.location
        ]
        return check_specs(self.session, edit, suspects)

    def _silence(self) -> None:
        for result in self.findings.results:
            rule = self.findings.rule_of(result)
            if result.location and result.counterexample and silences(self.lines, result.location.line, rule):
                self.findings.withdraw(result, Why.SILENCED)

    def _users(
        self, declarations: list[tuple[IndexEntry | None, IndexEntry]], everything: list[IndexEntry]
    ) -> Iterator[tuple[FunctionDef, FunctionDef]]:
        """The unchanged functions whose arithmetic a changed type or constant may have moved."""
        changed = {new.name: new for old, new in declarations if old and new.kind != "enumerator"}
        if self.path.lower().endswith((".h", ".hh", ".hpp", ".hxx", ".inc", ".cuh")):
            for name, declared in changed.items():
                self.findings.omit(Why.USERS, self.path, declared.line, name)
        others = (each for each in everything if changed and each.kind != "function")
        names = with_users(changed, [([each.name], words(f"{each.type} {each.value}")) for each in others])
        unchanged = [(old, new) for old, new in self.functions if changed and old and new and not is_edited(old, new)]
        return ((old, new) for old, new in unchanged if not words(text_of(new.node)).isdisjoint(names))

    def _in_turns(self, checks: Sequence[tuple[str, int, Callable[[], Findings | None]]]) -> None:
        for turn, (name, line, check) in enumerate(checks):
            if turn < _SURE_TURNS or self.session.has_time_to_spare():
                self._attempt(name, line, check)
            else:
                self.findings.omit(Why.OUT_OF_TIME, self.path, line, name)

    def _attempt(self, name: str, line: int, check: Callable[[], Findings | None]) -> None:
        started = time.monotonic()
        try:
            with self.session.within_time():
                self.session.progress(f"{self.path}: {name}")
                self.parts.append(found := check() or Findings())
        except OutOfTime:
            self.findings.omit(Why.OUT_OF_TIME, self.path, line, name)
        except (Unsupported, RecursionError) as error:
            reason = "it nests too deeply" if isinstance(error, RecursionError) else str(error)
            self.findings.omit(Why.FAILED, self.path, line, f"{name}: {reason}")
        else:
            for result in found.results:
                result.seconds = (time.monotonic() - started) / len(found.results)

    def _function(self, old: FunctionDef | None, new: FunctionDef) -> Findings:
        versions = self.surroundings.functions(old, new)
        if versions.has_guesses and (compiled := self._compiled_types(old, new)):
            versions = self.surroundings.functions(old, new, compiled)
        findings = self._examine(versions)
        findings.functions = 1
        if (
            old
            and is_worth_running(versions, findings, [old, new], self.surroundings)
            and has_its_headers(self.headers, self.surroundings, new, versions)
        ):
            compare = partial(compare_whole, self.session, old, new, versions, findings)
            self.whole.append((f"all of {new.name}", new.location.line, compare))
        told = {o.location.line for o in findings.omissions}
        told |= {result.location.line for result in findings.results if result.location and result.counterexample}
        for line, text in in_function(old, new, versions).items():
            if line not in told:
                findings.omit(Why.UNPARSED if new.node.has_error else Why.NO_INTEGER, self.path, line, text)
        return findings

    def _compiled_types(self, old: FunctionDef | None, new: FunctionDef) -> tuple[CompiledTypes, CompiledTypes] | None:
        """If the file has a build, and the headers that clang reads are those of both versions."""
        session, build = self.session, self.session.builds[0]
        has_build = build.entry and not build.is_borrowed and session.has_time_to_spare()
        if not (has_build and self._compiles and self.headers.are_unchanged and self.headers.are_on_disk):
            return None
        after = compiled_types(new, build.options)
        before = compiled_types(old, build.options) if old and after else after
        if not (before and after):
            self._compiles = bool(new.template or new.owner_template)
            self.findings.notes += [f"clang gives no types for {new.name} in {self.path}, so some are guessed."]
            return None
        return after | before, before | after

    def _definition(self, old: IndexEntry | None, new: IndexEntry) -> Findings:
        versions = self.surroundings.definitions(old, new)
        findings = self._examine(versions)
        if not any(site.kind == "definition" for site in versions.new.sites):
            findings.omit(Why.OUTSIDE, self.path, new.line, new.name)
        return findings

    def _examine(self, versions: Versions) -> Findings:
        findings, session = Findings(), self.session
        questions = Questions(
            session.operations, session.solver(versions.name), len(versions.changed), versions.new, versions.old
        )
        comparison = ChangeFinder(versions, questions, findings)
        comparison.compare_expressions()
        comparison.compare_reach()
        comparison.compare_results()
        questions.solver = session.solver(versions.name)  # hazards have a budget of their own
        for rules in (Chunks, Tautologies, Hazards):
            rules(versions, questions, findings).run()
        flagged = {result.location for result in findings.results if result.counterexample}
        for result in [result for result in findings.results if result.verdict.passed and result.location in flagged]:
            findings.withdraw(result, Why.UNPROVED)
        if questions.undecided:
            line = min(versions.changed, default=0)
            why = Why.OUT_OF_TIME if session.seconds_left() <= 0 or questions.solver.out_of_time() else Why.UNDECIDED
            findings.omit(why, self.path, line, f"{questions.undecided} in {versions.name}")
        return findings

    def _outside(self, checked: set[int]) -> None:
        for line, text in in_file(self.old, self.new, self.functions).items():
            if line not in checked:
                self.findings.omit(Why.OUTSIDE, self.path, line, text)
        for line, text in in_attributes(self.old, self.new, self.functions).items():
            self.findings.omit(Why.ATTRIBUTE, self.path, line, text)
