"""Compares a function that can run whole as `--against` does. That settles what slices only suggest."""

from collections.abc import Sequence

from laneproof.commands.patch.findings import Findings, Why
from laneproof.commands.patch.session import PatchSession
from laneproof.commands.patch.versions import Headers, Surroundings, Versions
from laneproof.cxx.clang.driver import Options
from laneproof.cxx.extract import standins
from laneproof.cxx.flags import c_in_harness, execution_space
from laneproof.cxx.flags.configurations import in_each
from laneproof.cxx.harness.subject import Conditions
from laneproof.cxx.syntax.lexical import words
from laneproof.cxx.syntax.source import FunctionDef
from laneproof.cxx.syntax.trees import free_names, text_of
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Result, Verdict
from laneproof.verify.verdict import Outcome, combine, narrowed

_MAX_HEADERS = 20  # a project with more is not expected to compile without its build
_SHARE_OF_BUDGET = 4


def is_worth_running(
    versions: Versions, findings: Findings, functions: Sequence[FunctionDef], surroundings: Surroundings
) -> bool:
    """Not if it names what neither a file nor a stand-in defines, nor if slices have compared all that it returns."""
    if versions.old.outside or versions.new.outside:
        return all(_needs_only_llvm_values(function, surroundings) for function in functions)
    edited = [site for site in versions.new.sites if versions.is_edited(site)]
    compared = {result.location.line for result in findings.results if result.location and result.kind == "change"}
    settled = all(site.kind == "return" and versions.line_of(site) in compared for site in edited)
    same_shape = len(versions.old.sites) == len(versions.new.sites) and versions.changed == compared
    return not (edited and settled and same_shape and not versions.new.loops)


def _needs_only_llvm_values(function: FunctionDef, surroundings: Surroundings) -> bool:
    """Whether it takes one of LLVM's value types, which slices cannot see, and all else is in view or a stand-in."""
    if not standins.has_values(words(" ".join(parameter.type for parameter in function.parameters))):
        return False
    unseen = (name for name in free_names(function.node)[0] if not surroundings.new.named(name))
    return all(name in standins.vocabulary() for name in unseen)


def has_its_headers(headers: Headers, surroundings: Surroundings, function: FunctionDef, versions: Versions) -> bool:
    if len(headers.paths) > _MAX_HEADERS:
        named = words(text_of(function.node)) - versions.new.locals
        homes = ({declared.path for declared in surroundings.new.named(word)} for word in named)
        if any(paths and function.source.path not in paths for paths in homes):
            return False
    return headers.are_unchanged and headers.are_on_disk


def compare_whole(
    session: PatchSession, old: FunctionDef, new: FunctionDef, versions: Versions, findings: Findings
) -> None:
    """Revises the findings that slices gave for this function."""
    result = _against(session, new, old)
    if result.verdict.passed and len(result.notes) > 1:  # the old one fails somewhere: does the new one?
        result = _refinement(result, _against(session, old, new, titles=("new", "old")))
    if result.verdict in (Verdict.UNKNOWN, Verdict.VACUOUS):
        why = Why.OUT_OF_TIME if session.seconds_left() <= 0 else Why.NOT_WHOLE
        findings.omit(why, versions.path, new.location.line, f"{new.name}: {result.reason}")
        return
    narrowed(Outcome.of(result), [*(versions.old.defaults | versions.new.defaults)]).record(result)
    changes = [other for other in findings.results if other.kind == "change" and other.counterexample]
    first = min((site for site in versions.new.sites if versions.is_edited(site)), key=versions.line_of, default=None)
    line = versions.line_of(first) if first else min(versions.changed, default=new.location.line)
    result.kind, result.location, result.advisory = "change", versions.at(line), not result.verdict.passed
    result.name = f"{new.name}, line {line}: the whole function"
    if result.verdict is Verdict.PROVED:
        findings.results = [result]
        if [p.default for p in old.parameters] == [p.default for p in new.parameters]:  # a run passes every argument
            findings.omissions = []
    elif result.counterexample and changes:
        shown = min(changes, key=lambda change: change.location.line if change.location else 0)
        result.name, result.location, result.notes = (
            shown.name,
            shown.location,
            [*shown.notes, "the whole function was run"],
        )
        findings.results = [result if other is shown else other for other in findings.results]
    elif not changes:
        differs = result.counterexample or result.outside
        for other in [other for other in findings.results if other.verdict.passed and differs]:
            findings.withdraw(other, Why.UNPROVED)
        findings.results.append(result)
    if result.counterexample:
        result.counterexample.location = result.location


def _against(
    session: PatchSession, new: FunctionDef, old: FunctionDef, titles: tuple[str, str] = ("old", "new")
) -> Result:
    from laneproof.commands.check.against import against  # slow to import, and most patches have no such function

    names = {parameter.name for parameter in new.parameters}
    assumed = tuple(text for text in session.config.assume if words(text) & names)
    definitions = [c_in_harness.FunctionText(each.source.text, each.source.path, each.name) for each in (new, old)]

    def compare(options: Options) -> list[Result]:
        execution_space.require_built(definitions, options)
        solver = session.solver(new.name, _SHARE_OF_BUDGET)
        result = against(new, old, options, solver, Conditions(assumed), titles=titles)
        return [c_in_harness.judged(result, definitions, options)]

    try:
        return in_each(session.builds, compare)[0]
    except (InputError, Unsupported) as error:
        return Result(new.name, Verdict.UNKNOWN, reason=str(error))


def _refinement(forward: Result, backward: Result) -> Result:
    if backward.verdict.passed:
        return combine([Outcome.of(forward), Outcome.of(backward)]).record(forward)
    if backward.counterexample:
        backward.notes = ["a refinement: the patch only removes undefined behaviour"]
    return backward
