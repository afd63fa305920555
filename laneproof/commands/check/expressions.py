"""`laneproof equiv`: two C++ expressions over the same variables."""

import re
from collections.abc import Sequence
from dataclasses import replace

from laneproof.commands.check.equivalence import compare
from laneproof.cxx.clang.driver import CompileError, Options
from laneproof.cxx.clang.program import Program
from laneproof.cxx.extract import standins
from laneproof.cxx.harness.probe import Probe
from laneproof.cxx.harness.subject import OURS, Conditions, assumed, declare
from laneproof.cxx.syntax.lexical import line_marker, words
from laneproof.smt.solver import Solver
from laneproof.support.errors import InputError
from laneproof.support.results import Location, Result

NAME = "equiv"
_SIDES = ("left", "right")


def cuda_headers(expressions: Sequence[str], conditions: Conditions) -> list[str]:
    """Those that declare the CUDA types and intrinsics that are named. With any, the expressions are device code."""
    named = words(
        " ".join([*expressions, *conditions.expressions, *[variable.type for variable in conditions.variables]])
    )
    named -= {variable.name for variable in conditions.variables}
    return standins.cuda_headers(named)


def equivalent(expressions: Sequence[str], conditions: Conditions, options: Options, solver: Solver) -> Result:
    """They are equal if both have the same effects and value, whatever their types, or both are undefined."""
    probes, titles = compiled(expressions, conditions, options), [f"`{expression}`" for expression in expressions]
    result = compare(NAME, probes, titles, solver, is_refinement=False)
    if example := result.counterexample:
        example.location, example.stack = None, []
        example.origin |= {"expressions": list(expressions), **conditions.origin(options)}
    return result


def compiled(expressions: Sequence[str], conditions: Conditions, options: Options) -> list[Probe]:
    names = [variable.name for variable in conditions.variables]
    theirs = " ".join([*expressions, *conditions.assume, *[variable.type for variable in conditions.variables]])
    probe = '#define LANEPROOF_CALLS_VIRTUALS 1\n#include "probe.h"'
    prelude = standins.prelude(
        words(theirs) - set(names), probe + ('\n#include "cuda_types.h"' if options.is_device else "")
    )
    needs_math = (words(theirs) - set(names)) & {*standins.CMATH, "INFINITY", "NAN"}
    has_floats = any(re.search(r"\b(float|double)\b", variable.type) for variable in conditions.variables)
    text = "#include <math.h>\n" if needs_math or (has_floats and "abs" in words(theirs)) else ""
    text += "#include <cfloat>\n" if re.search(r"\b(FLT|DBL)_", theirs) else ""
    headers = "".join(f"#include <{header}>\n" for header in cuda_headers(expressions, conditions))
    headers, text = headers + text + standins.standard_includes(theirs), prelude.text
    text += standins.library_inputs(prelude.names) + line_marker("--var", 1)
    text += "".join(f"using laneproof_{variable.name} = {variable.type};" for variable in conditions.variables)
    start = "laneproof_on_device();" if options.is_device else ""
    result = "returned" if "result" in names else "result"
    effects = "".join(f'laneproof::show("{name}", {name});' for name in names)
    effects += "".join(f'laneproof_buffer_{size.name}.show("{size.name}");' for size in conditions.sizes)
    for side, expression in zip(_SIDES, expressions, strict=True):
        text += f'{OURS}extern "C" bool laneproof_entry_{side}() {{ return [] {{{start}{"".join(map(declare, names))}'
        text += f'{assumed(conditions)}laneproof::show("{result}", ({line_marker(side, 1)}{expression}\n));'
        text += OURS + effects + "}(), false; }"
    options = options.with_flags("-fno-access-control") if options.is_device else options
    try:
        program = Program(headers + (standins.on_both_sides(text) if options.is_device else text), NAME, options)
    except CompileError as error:
        missing = re.search(r"undeclared identifier '(\w+)'", str(error))
        hint = f"; if it is a variable, add --var {missing[1]}:u32" if missing else ""
        raise InputError(re.sub(r"^(left|right):\d+", r"the \1 expression", str(error)) + hint) from None
    stated, narrowings = (*conditions.stated, *prelude.assumptions), tuple(standins.untested(prelude.names))
    shared = Probe(program, "", Location("", 1), stated, narrowings, buffers=frozenset(names), records_output=True)
    shared = replace(shared, sized=frozenset(size.name for size in conditions.sizes), widths=conditions.widths)
    return [replace(shared, entry=f"laneproof_entry_{side}", location=Location(side, 1)) for side in _SIDES]
