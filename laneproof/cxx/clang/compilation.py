"""Compiles a text to IR, and again with edits for as long as they make clang leave out less."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from laneproof.cxx.clang import driver, folding, instrumentation
from laneproof.cxx.clang.pasting import pasted
from laneproof.cxx.clang.preamble import preamble
from laneproof.cxx.clang.rewriting import KEPT, rewritten
from laneproof.cxx.clang.source import COMPILED, AstNode, CompiledTexts, Spot, ast_declarations
from laneproof.cxx.syntax.headers import is_llvm_file
from laneproof.ir.debug_info import DebugInfo
from laneproof.ir.module import Module
from laneproof.support.results import Location

_NEEDS_LLVM = re.compile(r"\ndeclare [^@\n]*@_ZNK?4llvm|ABIBreakingChecksE = external")
_INCLUDES_LLVM = re.compile(r'#\s*include\s*["<](.*/)?llvm/')
_LLVM_ARITHMETIC = ("MathExtras.h", "bit.h")  # the only ones of its headers whose constant calls may be undefined
_MODELLED_FILES = ("APInt", "KnownBits")
_MAX_REWRITTEN_BYTES = 1 << 20  # a larger header is a generated table


def _llvm_bodies(*settings: str) -> str:
    """They are named as files of our include folder, so that they count as a library's."""
    text = "".join(f"#define LANEPROOF_{name}\n" for name in settings) + '#include "llvm_bodies.h"\n'
    return pasted(text, "bodies", set(), f"{driver.INCLUDE}/")


def _read_before(options: driver.Options) -> set[str]:
    return {header for unit in options.units for header in unit.headers}


class Compilation:
    """`text` is the user's, with any library bodies that it needs. `source` has the edited texts."""

    def __init__(self, text: str, file: str, options: driver.Options) -> None:
        self.text, self.file, self.options = text, file, options
        if not (_INCLUDES_LLVM.search(text) and self._compile_with_llvm(driver.included_headers(text, file, options))):
            own = rewritten(text, is_c=options.compiles_c)
            # CUDA's other side has mostly read the same headers.
            known = self._rewritten(driver.own_headers(_read_before(options), options)) if options.is_device else {}
            self._compile({COMPILED: own, **known})
            needs_llvm = _NEEDS_LLVM.search(self.info.module.text)
            has_llvm = needs_llvm and self._compile_with_llvm(driver.included_headers(text, file, options))
            if not has_llvm and (headers := self._rewritten(name for name in self.headers if name not in known)):
                self._compile({COMPILED: own, **known, **headers})
        unused = [each for each in self.warnings if each.flag in driver.UNUSED_FUNCTIONS]
        if dropped := [each for each in unused if each.quoted[0].startswith("check_")]:
            spots = {self.source.find(Location(each.file, each.line), each.column) for each in dropped}
            self._compile(self.source.with_word(KEPT, spots))
        if not options.is_device:
            self._unfold(self.source, set(), folding.declarations(self.info, self.source))

    def declarations(self, part: str) -> Iterator[AstNode]:
        """The declarations whose qualified name holds `part`, and the members of those."""
        return ast_declarations(driver.syntax_tree(self.text, self.file, self.options, part).output, self.file)

    def _compile_with_llvm(self, included: list[str]) -> bool:
        """False if the text does not read LLVM's headers. Those are slow, so the preprocessor has listed them."""
        if not any(header.endswith(("llvm/Config/abi-breaking.h", "llvm/Config/llvm-config.h")) for header in included):
            return False
        own, headers = rewritten(self.text), self._rewritten(driver.own_headers(included, self.options))
        if not (self.options.is_cached or {"-include", "-imacros"} & set(self.options.flags)):
            self.options = replace(self.options, preamble=preamble(self.text, included))
        others = self.options.others if self.options.has_real_layouts else None
        built = [f"BUILD_HAS_{name}" for name in _MODELLED_FILES if others and others.lists(f"/Support/{name}.cpp")]
        for bodies in (_llvm_bodies(*built), _llvm_bodies("ONLY_CONTAINERS"), ""):
            try:
                self._compile({COMPILED: own + bodies, **headers})
            except (
                driver.CompileError
            ) as failure:  # ours may not fit this version of LLVM, or the file may have its own
                if not (bodies and failure.errors and all(driver.is_library(error.file) for error in failure.errors)):
                    raise
            else:
                self.text += bodies
                break
        return True

    def _rewritten(self, headers: Iterable[str]) -> dict[str, str]:
        """Those that change."""
        wanted = (name for name in headers if not is_llvm_file(name) or name.endswith(_LLVM_ARITHMETIC))
        small = (name for name in wanted if os.path.isfile(name) and os.path.getsize(name) <= _MAX_REWRITTEN_BYTES)
        texts = {name: CompiledTexts({}, self.file).text(name) for name in small}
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
