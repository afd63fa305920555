"""Compiles a text to IR, and again with edits for as long as they make clang leave out less."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from laneproof.cxx.clang import driver, folding, instrumentation
from laneproof.cxx.clang.rewriting import KEPT, rewritten
from laneproof.cxx.clang.source import COMPILED, AstNode, CompiledTexts, Spot
from laneproof.cxx.syntax.lexical import quoted_file
from laneproof.ir.debug_info import DebugInfo
from laneproof.ir.module import Module
from laneproof.support.errors import Unsupported
from laneproof.support.files import read_text
from laneproof.support.results import Location

_NEEDS_LLVM = re.compile(
    r"\ndeclare [^@\n]*@_ZNK?4llvm15(SmallVectorBase|allocate_buffer)|ABIBreakingChecksE = external"
)
_SCOPES = ("NamespaceDecl", "LinkageSpecDecl", "CXXRecordDecl", "ClassTemplateDecl")
_INCLUDES_LLVM = re.compile(r'#\s*include\s*["<]llvm/')
_LLVM_BODIES = driver.INCLUDE / "llvm_bodies.h"


def _llvm_bodies() -> str:
    return f"\n#line 1 {quoted_file(str(_LLVM_BODIES))}\n{read_text(_LLVM_BODIES)}"


class Compilation:
    """`text` is the user's, with any library bodies that it needs. `source` has the edited texts."""

    def __init__(self, text: str, file: str, options: driver.Options) -> None:
        self.text, self.file, self.options = text, file, options
        if not self._compile_with_llvm():
            self._compile({COMPILED: rewritten(text, is_c=options.compiles_c)})
            if _NEEDS_LLVM.search(self.info.module.text):
                self.text += _llvm_bodies()
            if (headers := self._rewritten(self.headers)) or self.text != text:
                self._compile({COMPILED: rewritten(self.text, is_c=options.compiles_c), **headers})
        unused = [each for each in self.warnings if each.flag in driver.UNUSED_FUNCTIONS]
        if dropped := [each for each in unused if each.quoted[0].startswith("check_")]:
            spots = {self.source.find(Location(each.file, each.line), each.column) for each in dropped}
            self._compile(self.source.with_word(KEPT, spots))
        if not options.is_device:
            self._unfold(self.source, set(), folding.declarations(self.info, self.source))

    def declarations(self, part: str) -> Iterator[AstNode]:
        """The declarations whose qualified name holds `part`, and the members of those."""
        output, position = driver.syntax_tree(self.text, self.file, self.options, part), 0
        while (position := output.find("{", position)) >= 0:
            try:
                declaration, position = json.JSONDecoder().raw_decode(output, position)
            except ValueError:
                raise Unsupported(f"clang's syntax tree of {self.file} cannot be read") from None
            waiting = [declaration]
            while waiting:
                yield (node := waiting.pop())
                if node.get("kind") in _SCOPES:
                    waiting += reversed(node.get("inner", []))

    def _compile_with_llvm(self) -> bool:
        """LLVM's headers are slow to compile and always need edits, so the preprocessor lists them first."""
        if not _INCLUDES_LLVM.search(self.text):
            return False
        included = driver.included_headers(self.text, self.file, self.options)
        if not any(header.endswith("llvm/Config/abi-breaking.h") for header in included):
            return False
        text = self.text + _llvm_bodies()
        headers = self._rewritten(driver.own_headers(included, self.options))
        try:
            self._compile({COMPILED: rewritten(text), **headers})
        except driver.CompileError:  # the plain way says whose fault it is
            return False
        self.text = text
        return True

    def _rewritten(self, headers: Iterable[str]) -> dict[str, str]:
        """Those that change."""
        texts = {name: CompiledTexts({}, self.file).text(name) for name in headers}
        edited = {name: rewritten(text, is_c=self.options.compiles_c) for name, text in texts.items()}
        return {name: text for name, text in edited.items() if text != texts[name]}

    def _unfold(self, source: CompiledTexts, done: set[Spot], spots: list[set[Spot]]) -> set[Spot]:
        """Makes as many globals thread-local as clang allows: none that is constructed, or needed as a constant."""
        if not any(spots):
            return done
        texts = source.with_word("__thread", done.union(*spots))
        with suppress(driver.CompileError):
            compiled = self._run_clang(texts)
            if not folding.has_late_initialisers(compiled.ir):
                self._adopt(texts, compiled)
                return done.union(*spots)
        if half := len(spots) // 2:
            return self._unfold(source, self._unfold(source, done, spots[:half]), spots[half:])
        return done

    def _run_clang(self, texts: dict[str, str]) -> driver.Compiled:
        headers = {name: text for name, text in texts.items() if name != COMPILED}
        return instrumentation.compile_to_ir(texts[COMPILED], self.file, self.options, headers)

    def _compile(self, texts: dict[str, str]) -> None:
        self._adopt(texts, self._run_clang(texts))

    def _adopt(self, texts: dict[str, str], compiled: driver.Compiled) -> None:
        ir, self.warnings, self.headers = compiled
        self.info, self.source = DebugInfo(Module(ir, self.file), self.file), CompiledTexts(texts, self.file)
