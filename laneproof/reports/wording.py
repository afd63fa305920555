"""The phrases that every format shares."""

from collections import Counter
from typing import Any

from laneproof.results import Counterexample, Report, Result, Verdict

_LANES_SHOWN = 32


def cell_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)


def value_text(value: Any) -> str:
    if isinstance(value, list):
        if len(value) > _LANES_SHOWN:
            others = [f"[{i}] = {value_text(item)}" for i, item in enumerate(value) if item != 0]
            if len(others) <= _LANES_SHOWN:
                return f"[{', '.join([*others, 'zero elsewhere' if others else 'all zero'])}]"
            value = [*value[:_LANES_SHOWN], "..."]
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, dict) and value.keys() == {"length", "bits", "lanes"}:
        shape = f"<{value['length']} x {'i' + str(value['bits']) if value['bits'] else 'int'}>"
        return shape if value["lanes"] is None else f"{shape} <{value_text(value['lanes'])[1:-1]}>"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{name} = {value_text(item)}' for name, item in value.items())}}}"
    return "None" if value is None else cell_text(value)


def input_text(example: Counterexample) -> str:
    spelled = ", ".join(f"{name} = {value_text(value)}" for name, value in example.inputs.items())
    return example.shown or spelled or "(no inputs)"


def input_label(example: Counterexample) -> str:
    return "smallest failing input" if example.minimal else "a failing input"


def replay_text(example: Counterexample) -> str:
    if example.replayed:
        return "replayed without the solver"
    return f"not replayed: {example.not_replayed_because}" if example.not_replayed_because else "not replayed"


def verdict_text(result: Result) -> str:
    if result.advisory:
        return f"{result.verdict} (advisory)"
    if result.expected is Verdict.REFUTED:
        return f"{result.verdict} ({'as expected' if result.exit_status == 0 else 'expected refuted'})"
    return str(result.verdict)


def tally(report: Report) -> str:
    counts = Counter(result.verdict for result in report.results)
    if not counts:
        return "no results"
    surprises = sum(result.exit_status != 0 for result in report.results)
    verdicts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    return f"{verdicts}: {f'{surprises} not as expected' if surprises else 'all as expected'}"
