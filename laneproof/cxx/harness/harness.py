"""Wraps a subject in the C++ that reaches it: its scope, the fields of its types, and the state that it shares."""

import re

from laneproof.cxx.clang import driver
from laneproof.cxx.extract import standins
from laneproof.cxx.extract.extraction import Extraction, ExtractionRequest
from laneproof.cxx.extract.globals import variables
from laneproof.cxx.extract.printer import if_compiled, within
from laneproof.cxx.harness.parts import class_parts, parts_of_types, qualified
from laneproof.cxx.harness.subject import OURS, Subject
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.decls import Decl
from laneproof.cxx.syntax.lexical import line_marker, words
from laneproof.cxx.syntax.trees import VarDecl, text_of
from laneproof.support.errors import Unsupported

ENTRY = "laneproof_entry"


class Harness:
    def __init__(self, subject: Subject, specialisations: str = "", entry: str = ENTRY) -> None:
        """`specialisations` are of `probe.h`'s templates."""
        self.subject, self.entry, self._specialisations = subject, entry, specialisations
        function = subject.function
        self._scope = tuple(function.qualified_name.split("::")[:-1])
        further = [v for v in subject.conditions.variables if v.name not in subject.bound]
        self._fields = [v for v in further if re.search(rf"\bthis\s*->\s*{v.name}\b", text_of(function.node))]
        self._globals = [v for v in further if v not in self._fields]
        types = words(" ".join(variable.type for variable in subject.inputs))
        names = words(re.sub(r"laneproof::\w+|#line", "", " ".join([subject.code, *[v.type for v in further]])))
        if "function" in subject.chosen_by:
            names.add(function.name)
        self.request = ExtractionRequest(
            function.source,
            frozenset(names),
            (function,),
            frozenset(subject.bound | {variable.name for variable in further}) - types,
            scope=frozenset(self._scope),
            fields={owner: "".join(map(_definition, self._fields)) for owner in self._scope[-1:]},
        )

    def before(self, cut: Extraction) -> str:
        """Each `--var` that nothing in the file declares."""
        probe = f'#define LANEPROOF_CALLS_VIRTUALS {calls_virtuals(cut):d}\n#include "probe.h"'
        if driver.is_cuda(cut.flags):
            probe += '\n#include "cuda_types.h"'
        return probe + line_marker("--var", 1) + "".join(map(_definition, self._undeclared(cut)))

    def after(self, cut: Extraction) -> str:
        return self.declarations(cut) + self.entry_point(cut)

    def declarations(self, cut: Extraction) -> str:
        """What all the harnesses around one extraction would have in common."""
        externals = [if_compiled(cut, decl, _defined(decl)) for decl in variables(cut) if "extern" in decl.uses]
        parts = parts_of_types(cut, {v.name: v.type for v in self._globals if v.type.endswith("]")})
        listed = "".join(if_compiled(cut, decl, text) for decl, text in parts)
        inputs = standins.library_inputs(cut.needed, real_llvm=cut.real_llvm)
        return inputs + OURS + "".join(externals) + within(("laneproof",), listed + self._specialisations)

    def entry_point(self, cut: Extraction) -> str:
        """The subject becomes a member of a class that derives from its own, so that names mean what they did."""
        self._require_same_macros(cut)
        owner, name = self._owner(cut), f"{self.entry}_harness"
        namespaces = cut.namespace_path([each for each in self._scope if cut.is_namespace(each)])
        in_full = "::".join(["", *namespaces, name])
        text, this, base, made = OURS, "", "", f"{in_full}()"
        show = self._for_globals(cut, "show_if_varied")
        if owner:
            text += self._missing_owner(cut, owner)
            kind = f"const {owner}" if self.subject.function.is_const else owner
            this, made = f"(({kind} *)this)->", f'(({in_full} &)laneproof::any<{owner} &>("this"))'
            show += f'laneproof::show_written<{kind} &>("this", *({owner} *)this);'
            if not any(decl.is_union and decl.type_name[-1:] == self._scope[-1:] for decl in cut.kept):
                base = f" : {owner}"
        body = "laneproof_on_device();" if driver.ON_DEVICE in cut.flags else ""
        body += self._for_globals(cut, "vary") + self.subject.code + (show if self.subject.shows_state else "")
        text += f"\n#undef LANEPROOF_THIS\n#define LANEPROOF_THIS {this}\n"
        text += within(namespaces, f"\nstruct {name}{base} {{ void laneproof_run() {{{body}}} }};")
        return f'{text}\nextern "C" bool {self.entry}() {{ return {made}.laneproof_run(), false; }}\n'

    def _missing_owner(self, cut: Extraction, owner: str) -> str:
        """A class whose definition is not in view has only the fields that `--var` gives."""
        name, text = self._scope[-1], ""
        if not any(name in (*decl.type_name, decl.owner) for decl in cut.kept):
            text += within(self._scope[:-1], f"struct {name} {{{self.request.fields[name]}}};")
        if not any(decl.type_name[-1:] == (name,) for decl, _ in parts_of_types(cut, {})):
            visits = "".join(f"LANEPROOF_FIELD({field.name})" for field in self._fields)
            text += within(("laneproof",), class_parts("", owner, visits))
        return text

    def _for_globals(self, cut: Extraction, function: str) -> str:
        """A call of one of `probe.h`'s functions for each."""
        calls = [f'laneproof::{function}("{v.name}", ::{v.name}, true);' for v in self._undeclared(cut)]
        for decl in variables(cut):
            always = "true" if decl.option_type else "false"  # a command-line option may be set to anything
            for name in [qualified(decl, declared) for declared in decl.declared]:
                calls.append(if_compiled(cut, decl, f'laneproof::{function}("{self._label(name)}", {name}, {always});'))
        return "".join(calls)

    def _label(self, name: str) -> str:
        """A global's name as an input. It keeps its leading `::` only where a local or the result has that name."""
        name = self.subject.global_labels.get(name, name)
        return name if name[2:] in {"result", *self.subject.bound} else name[2:]

    def _require_same_macros(self, cut: Extraction) -> None:
        """Lines are compiled at the end of their file."""
        source, last = self.subject.function.source, self.subject.chosen_by.get("lines", [0])[-1]
        later = source.text.split("\n", last)[-1] if last else ""
        changed = set(re.findall(r"(?m)^[ \t]*#[ \t]*(?:define|undef)[ \t]+(\w+)", later))
        if clash := changed & cut.with_macros(words(self.subject.text)):
            reason = f"the macro {min(clash)} is changed after these lines; use --function"
            raise Unsupported(reason, self.subject.location)

    def _owner(self, cut: Extraction) -> str:
        """The class that the subject is a member of, if it makes use of that."""
        if not self._scope or self._scope[-1] not in cut.needed:
            return ""
        in_class = any(node.type in trees.CLASSES for node in self.subject.function.enclosing)
        if cut.is_namespace(self._scope[-1]) and not in_class:
            return ""
        defined = [decl for decl in cut.kept if decl.type_name[-1:] == (self._scope[-1],)]
        name = qualified(defined[0], defined[0].type_name) if len(defined) == 1 else "::".join(["", *self._scope])
        return name + self.subject.owner_arguments

    def _undeclared(self, cut: Extraction) -> list[VarDecl]:
        declared = {name for decl in cut.kept for name in decl.names}
        return [variable for variable in self._globals if variable.name not in declared]


def calls_virtuals(cut: Extraction) -> bool:
    return any(decl.is_virtual and not decl.is_constructor for decl in cut.closure.in_use)


def _definition(variable: VarDecl) -> str:
    return f"using laneproof_{variable.name} = {variable.type}; laneproof_{variable.name} {variable.name};"


def _defined(decl: Decl) -> str:
    return within(decl.scope, "".join(f"decltype({name[-1]}) {name[-1]};" for name in decl.declared))
