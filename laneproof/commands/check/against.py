"""`--against`: sets up two versions of a function so that they get the same calls, and compares them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

from laneproof.commands.check.equivalence import compare
from laneproof.commands.check.fallback import or_with_stand_ins
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.extract.extraction import Extraction, ExtractionRequest
from laneproof.cxx.extract.globals import Variation
from laneproof.cxx.harness.builder import ProbeBuilder, compile_alone
from laneproof.cxx.harness.probe import Probe
from laneproof.cxx.harness.subject import Conditions, Subject, whole_function
from laneproof.cxx.harness.translation import renamed_globals, translation
from laneproof.cxx.syntax import trees
from laneproof.cxx.syntax.lexical import squeezed, words
from laneproof.cxx.syntax.source import FunctionDef
from laneproof.cxx.syntax.trees import VarDecl
from laneproof.execute.source.statics import all_initialisers
from laneproof.smt.solver import Solver
from laneproof.support.errors import InputError
from laneproof.support.results import Narrowing, NarrowingKind, Result
from laneproof.verify.verdict import Outcome, combine, narrowed

_INITIALISER = "__cxx_global_var_init"
_NUMBERING = re.compile(rf"[!#]\d+|(?<=@{_INITIALISER})\.\d+|(?<=@\.str)\.\d+")


class VersionedCall(NamedTuple):
    """One that both versions accept."""

    new: Subject
    old: Subject
    omitted: list[str]
    """The parameters that it leaves to their defaults."""


def against(
    new: FunctionDef,
    old: FunctionDef,
    options: Options,
    solver: Solver,
    conditions: Conditions = Conditions(),  # noqa: B008
    spelling: str = "",
    titles: Sequence[str] = ("old", "new"),
    builder: ProbeBuilder | None = None,
) -> Result:
    """Where the old version is undefined or fails an assert, the new one may do anything."""
    calls = calls_of(new, old, options, conditions, spelling)
    builder = builder or ProbeBuilder(options, lambda: [each for call in calls for each in (call.new, call.old)])
    stated = words(" ".join([*conditions.assume, *[variable.name for variable in conditions.variables]]))
    results: list[Result] = []
    for call in calls:
        if results and stated.intersection(call.omitted):
            text = f"callers give {', '.join(sorted(call.omitted))}, and use no default"
            return narrowed(Outcome.of(results[0]), [Narrowing(NarrowingKind.EFFECT, text)]).record(results[0])
        result = or_with_stand_ins(partial(_compare, call, titles, solver), builder, solver)
        result.location = new.location
        if example := result.counterexample:
            example.location = example.location or new.location
            if call.omitted:
                example.notes.append(f"with the default for {', '.join(call.omitted)}")
            old_version = {"path": old.source.path, "text": old.source.text, "line": old.location.line}
            example.origin |= {**call.new.origin(options), "old": old_version, "arguments": len(call.new.inputs)}
            return result
        results.append(result)
    return combine(map(Outcome.of, results)).record(results[0])


def _compare(call: VersionedCall, titles: Sequence[str], solver: Solver, builder: ProbeBuilder) -> Result:
    return compare(call.new.name, probes_of(call, builder), titles, solver, is_refinement=True)


def calls_of(
    new: FunctionDef, old: FunctionDef, options: Options, conditions: Conditions, spelling: str
) -> list[VersionedCall]:
    return [call_with(count, new, old, conditions, spelling) for count in _argument_counts(new, old, options)]


def call_with(
    count: int | None, new: FunctionDef, old: FunctionDef, conditions: Conditions, spelling: str
) -> VersionedCall:
    """With this many arguments, or all. Parameters take the new version's names, and globals the old one's."""
    omitted = [] if count is None else max(new.parameters[count:], old.parameters[count:], key=len)
    new, old = replace(new, arguments=count), replace(old, arguments=count)
    names = [parameter.name for parameter in new.parameters]
    if len(old.parameters) != len(names):
        raise InputError(f"{new.name} has {len(names)} parameters, and {len(old.parameters)} at {old.location}")
    ours = whole_function(new, conditions, spelling, shows="all")
    theirs = whole_function(old, conditions, spelling, names, shows="all")
    ours = replace(ours, global_labels=renamed_globals(old.source, new.source))
    return VersionedCall(ours, theirs, [parameter.name for parameter in omitted])


def probes_of(call: VersionedCall, builder: ProbeBuilder) -> list[Probe]:
    """The old one comes first, so that the inputs have its types."""
    theirs, ours = _translated(call, builder)
    new, old, limits = call.new.function, call.old.function, []
    if _returns_reference(new, ours) and _returns_reference(old, theirs):
        limits.append(Narrowing(NarrowingKind.EFFECT, "only the value of the returned reference matters"))
    renamed = {new.name: old.name} if new.name != old.name else {}
    old_names = {now.rpartition("::")[2]: was.rpartition("::")[2] for now, was in call.new.global_labels.items()}
    for symbol in ours.globals.mentioned_from(ours.entry):
        name = ours.program.variable(symbol).string("name")
        if name in old_names:
            renamed[name] = old_names[name]
        counterparts = _counterparts(theirs, symbol, old_names.get(name, name))
        if any(_starts_otherwise(theirs, each, ours, symbol) for each in counterparts):
            text = f"`{name}` has one value in both versions, though it starts at another"
            limits.append(Narrowing(NarrowingKind.STATE, text))
    assumptions = (*ours.assumptions, *[f"`{now}` is the old `{was}`" for now, was in renamed.items()])
    ours = replace(ours, narrowings=(*ours.narrowings, *limits), assumptions=assumptions)
    return [replace(probe, records_output=True) for probe in (theirs, ours)]


def _translated(call: VersionedCall, builder: ProbeBuilder) -> tuple[Probe, Probe]:
    old, new = builder.probe(call.old), builder.probe(call.new)
    found = translation(old, new)
    if not (old.text_alone or new.text_alone):
        return old, found.applied(compile_alone(call.new, builder.options, found.code)) if found.code else new
    # A shared program has other functions' types too, which must not take part in a guess.
    if not found.is_guessed and (translated := builder.shared(call.new, found.code)):
        return old, found.applied(translated)
    return _translated(call, ProbeBuilder(builder.options))


def _counterparts(old: Probe, symbol: str, name: str) -> list[str]:
    """A global's symbol changes with its name, its linkage and, for a static, its function's signature."""
    symbols = list(old.globals.mentioned_from(old.entry))
    return [symbol] if symbol in symbols else [s for s in symbols if old.program.variable(s).string("name") == name]


def _starts_otherwise(old: Probe, old_symbol: str, new: Probe, new_symbol: str) -> bool:
    """A global that is an input has one value in both runs, so no run sees how it is initialised."""
    is_input = any(p.globals.variation(s) is not Variation.NONE for p, s in ((old, old_symbol), (new, new_symbol)))
    return _initialisation(old, old_symbol) != _initialisation(new, new_symbol) and is_input


def _initialisation(probe: Probe, symbol: str) -> list[str]:
    """Its constant value, and the IR of all that runs at the start and may touch it."""
    program, texts = probe.program, []
    for_variables = [each for name, each in program.module.functions.items() if name.startswith(_INITIALISER)]
    for function in dict.fromkeys([*all_initialisers(program), *for_variables]):  # the first lack thread-locals'
        if symbol in (mentioned := program.mentioned_from(function)):
            used = (
                program.module.functions.get(name) or program.module.globals.get(name) for name in mentioned - {symbol}
            )
            code = [_NUMBERING.sub("", each.text).replace(f"@{symbol}", "@") for each in (function, *used) if each]
            texts += [code[0], *sorted(code[1:])]
    return [str(program.module.globals[symbol].definition.initializer), *texts]


def _returns_reference(definition: FunctionDef, probe: Probe) -> bool:
    program, node = probe.program, probe.program.module.node
    for compiled in program.module.functions.values():
        if not compiled.is_defined or (definition.name.isidentifier() and definition.name not in compiled.name):
            continue
        described = program.describe(compiled)
        if described.string("name").startswith(definition.name) and program.line_of(described).line in definition.lines:
            returned = node(node(described.fields["type"]).fields.get("types", "")).items[:1]
            if any(program.bare_type(each).fields.get("tag", "").endswith("reference_type") for each in returned):
                return True
    return False


def _argument_counts(new: FunctionDef, old: FunctionDef, options: Options) -> list[int]:
    """The greatest first. A call that leaves out only equal literals is the same as one that gives them."""
    ours, theirs = _defaults(new, options.flags), _defaults(old, options.flags)
    most = min(len(ours), len(theirs))
    counts = [n for n in range(most, -1, -1) if all(ours[n:]) and all(theirs[n:])]
    if not counts:
        raise InputError(f"{new.name} has {len(ours)} parameters, and {len(theirs)} at {old.location}")
    is_plain = not words(" ".join(ours)) - {"true", "false"}
    same_types = _types(new.parameters) == _types(old.parameters)
    return [n for n in counts if n == most or not (is_plain and same_types and ours[n:] == theirs[n:])]


@lru_cache(maxsize=1024)
def _defaults(function: FunctionDef, flags: tuple[str, ...]) -> list[str]:
    """For each parameter, from the definition or from a declaration in the file or its headers."""
    cut = Extraction(ExtractionRequest(function.source, frozenset()), flags)
    declared = (
        trees.parameters_of(decl.node.child_by_field_name("declarator"))
        for decl in cut.decls
        if decl.is_function and not decl.body and function.name in decl.names
        if "::".join([*decl.scope, function.name]).endswith(function.qualified_name)
    )
    lists = [each for each in declared if len(each) == len(function.parameters)]
    if len(function.source.named(function.qualified_name)) > 1 or len(lists) > 1:  # overloads
        lists = [each for each in lists if _types(each) == _types(function.parameters)]
    return [squeezed(max(p.default for p in same)) for same in zip(function.parameters, *lists, strict=True)]


def _types(parameters: Sequence[VarDecl]) -> list[list[str]]:
    return [
        [word for word in p.type.replace("&", " & ").replace("*", " * ").split() if word != "const"] for p in parameters
    ]
