"""The phrases that every format shares."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from laneproof.support.results import Build, Counterexample, Grid, Location, Report, Result, Verdict

_LANES_SHOWN = 32
_TESTS = {".ll": "lit test", ".cpp": "reproducer", ".old.cpp": "reproducer of the old version"}
_TESTS |= {".cu": "program for compute-sanitizer", ".old.cu": "program for the old version"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\udc80-\udcff]")


def is_float(value: Any) -> bool:
    """Whether it is what `Format.to_json` makes."""
    return isinstance(value, dict) and value.keys() == {"type", "bits", "value"} and isinstance(value["type"], str)


def cell_text(value: Any) -> str:
    if is_float(value):
        return f"{value['value']} ({value['bits']:#x})"
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)


def value_text(value: Any) -> str:
    if isinstance(value, list):
        if len(value) > _LANES_SHOWN:
            others = [f"[{i}] = {value_text(item)}" for i, item in enumerate(value) if not _is_zero(item)]
            if len(others) <= _LANES_SHOWN:
                return f"[{', '.join([*others, 'zero elsewhere' if others else 'all zero'])}]"
            value = [*value[:_LANES_SHOWN], "..."]
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, dict) and value.keys() == {"length", "bits", "lanes"}:
        integer = f"i{value['bits']}" if value["bits"] else "int"
        element = next((lane["type"] for lane in value["lanes"] or () if is_float(lane)), integer)
        shape = f"<{value['length']} x {element}>"
        return shape if value["lanes"] is None else f"{shape} <{value_text(value['lanes'])[1:-1]}>"
    if isinstance(value, dict) and value.keys() == {"length", "bits", "lanes", "fill", "others"}:
        others = [f"[{position}] = {value_text(lane)}" for position, lane in value["others"].items()]
        fill = "zero" if _is_zero(value["fill"]) else value_text(value["fill"])
        shape = value_text({"length": value["length"], "bits": value["bits"], "lanes": None})
        return f"{shape} <{', '.join([*others, f'{fill} elsewhere' if others else f'all {fill}'])}>"
    if isinstance(value, dict) and not is_float(value):
        return f"{{{', '.join(f'{name} = {value_text(item)}' for name, item in value.items())}}}"
    return "None" if value is None else cell_text(value)


def _is_zero(value: Any) -> bool:
    return bool(value["value"] == "0.0" if is_float(value) else value == 0)


def input_text(example: Counterexample) -> str:
    spelled = ", ".join(f"{name} = {value_text(value)}" for name, value in example.inputs.items())
    return example.shown or spelled or "(no inputs)"


def input_label(example: Counterexample) -> str:
    return "smallest failing input" if example.minimal else "a failing input"


def replay_text(example: Counterexample) -> str:
    failed = f"not replayed: {example.not_replayed_because}".removesuffix(": ")
    tests = [f"{_TESTS.get(suffix, 'test')}: {example.saved_as}{suffix}" for suffix in example.files]
    if example.files and not example.saved_as:
        tests = ["--save DIR writes a " + " and a ".join(_TESTS.get(suffix, "test") for suffix in example.files)]
    return "; ".join(["replayed without the solver" if example.replayed else failed, *tests])


def headline(result: Result) -> str:
    """One sentence on a result, for an annotation."""
    example = result.counterexample
    if example:
        return f"{example.message}; {input_label(example)}: {input_text(example)}"
    if result.exit_status == 1:
        return f"expected to be refuted, but it holds on {result.domain or 'its domain'}"
    return result.reason or result.domain


def place(result: Result) -> Location | None:
    """The line to point at."""
    example = result.counterexample
    return example.location if example and example.location and not result.kind else result.location


def severity(result: Result) -> str | None:
    """How loudly to annotate a result, in SARIF's words; None if it needs no attention."""
    if result.advisory:
        return None if result.verdict.passed else "warning" if result.kind == "hazard" else "note"
    return {1: "error", 3: "warning"}.get(result.exit_status)


def details(result: Result) -> Iterator[str | Grid]:
    """What there is to say about a result, in order."""
    example = result.counterexample
    if result.kind and result.location:
        yield f"{result.kind} at {result.location.for_editors}"
    yield from result.notes
    if example:
        yield f"{input_label(example)}   {input_text(example)}"
        yield from example.diagrams
        yield f"{example.location.for_editors}: {example.message}" if example.location else example.message
        for call in example.stack:
            yield f"  called from {call.for_editors}{f' in {call.function}' if call.function else ''}"
        yield from example.notes
        yield replay_text(example)
    elif result.domain:
        yield f"domain     {result.domain}"
    if not (example and example.replayed and result.expected is Verdict.REFUTED):
        yield from (f"assuming   {assumption}" for assumption in result.assumptions)
    yield from limits(result)
    if not result.verdict.passed:
        yield from (f"built as   {_origin(build)}" for build in result.builds if build.entry or build.variant)
    if result.reason:
        yield f"why        {result.reason}"


def limits(result: Result) -> Iterator[str]:
    """What a `bounded` pass rests on."""
    yield from (f"only if    {narrowing.text}" for narrowing in result.narrowings)
    if outside := result.outside:
        place = f"{outside.location.for_editors}: " if outside.location else ""
        yield f"otherwise  {input_text(outside)}: {place}{outside.message}"


def builds(report: Report) -> list[str]:
    """A line for each clang, target and entry that a result rests on."""
    used = dict.fromkeys(build for result in report.results for build in result.builds if build.clang)
    return [f"clang {build.clang} for {build.target}, {_origin(build)}" for build in used]


def _origin(build: Build) -> str:
    return ", ".join(filter(None, [build.entry or "no compilation database", build.variant]))


def summary(report: Report) -> Grid:
    rows = [[r.name, str(r.verdict), str(r.expected), f"{r.seconds:.2f}"] for r in report.results]
    surprises = {(n, 1) for n, result in enumerate(report.results) if result.exit_status}
    return Grid(["result", "verdict", "expected", "seconds"], rows, wrong=surprises)


def plain(text: str) -> str:
    """Users' text with control characters spelled out, so that it cannot steer a terminal."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", text)


def verdict_text(result: Result) -> str:
    word = _word(result)
    if result.advisory:
        return f"{word} (advisory)"
    if result.expected is Verdict.REFUTED:
        return f"{word} ({'known' if result.exit_status == 0 else 'expected refuted'})"
    return word


def _word(result: Result) -> str:
    """A change of behaviour need not be a fault."""
    return "differs" if result.kind == "change" and result.verdict is Verdict.REFUTED else str(result.verdict)


def tally(report: Report) -> str:
    results = sorted(report.all_results, key=lambda result: list(Verdict).index(result.verdict))
    if not results:
        return "no results"
    text = ", ".join(f"{count} {word}" for word, count in Counter(map(_word, results)).items())
    if known := sum(result.verdict is result.expected is Verdict.REFUTED for result in results):
        text += f"; {known} known to fail"
    if surprises := sum(result.exit_status != 0 for result in results):
        text += f"; {surprises} {'needs' if surprises == 1 else 'need'} attention"
    return text
