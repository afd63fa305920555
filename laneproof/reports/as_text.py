"""The report for a terminal or a log."""

import os
import re
import sys
from collections.abc import Iterator
from textwrap import indent

from tabulate import tabulate

from laneproof.reports import wording
from laneproof.results import Counterexample, Grid, Report, Result

_WIDTH = 100
_COLOURS = {0: 32, 1: 31, 3: 33}  # by exit status: green, red, yellow
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def render(report: Report) -> str:
    blocks = [_plain(report.title), *map(result_text, report.results), *map(grid_text, report.tables)]
    if len(report.results) > 1:
        rows = [[r.name, r.verdict, r.expected, f"{r.seconds:.2f}"] for r in report.results]
        blocks.append(grid_text(Grid(["result", "verdict", "expected", "seconds"], rows)))
    blocks.append(_plain("\n".join([*report.notes, wording.tally(report)])))
    return "\n\n".join(filter(None, blocks)) + "\n"


def result_text(result: Result) -> str:
    name = _plain(f"{result.group}: {result.name}" if result.group else result.name)
    verdict = wording.verdict_text(result)
    gap = " " * max(2, _WIDTH - len(name) - len(verdict))
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        verdict = f"\x1b[1;{_COLOURS[result.exit_status]}m{verdict}\x1b[0m"
    return "\n".join([name + gap + verdict, *[indent(_plain(line), "  ") for line in _details(result)]])


def grid_text(grid: Grid) -> str:
    rows = [
        [wording.cell_text(cell) + " *" * ((r, c) in grid.wrong) for c, cell in enumerate(row)]
        for r, row in enumerate(grid.rows)
    ]
    table = tabulate([[_plain(cell) for cell in row] for row in rows], grid.columns, disable_numparse=True)
    return _plain(f"{grid.title}\n{table}" if grid.title else table)


def _details(result: Result) -> Iterator[str]:
    if result.kind and result.location:
        yield f"{result.kind} at {result.location}"
    yield from result.notes
    if result.counterexample:
        yield from _counterexample(result.counterexample)
    elif result.domain:
        yield f"domain     {result.domain}"
    yield from (f"assuming   {assumption}" for assumption in result.assumptions)
    if result.reason:
        yield f"why        {result.reason}"


def _counterexample(example: Counterexample) -> Iterator[str]:
    yield f"{wording.input_label(example)}   {wording.input_text(example)}"
    yield from map(grid_text, example.diagrams)
    yield f"{example.location}: {example.message}" if example.location else example.message
    yield from (f"  called from {call}{f' in {call.function}' if call.function else ''}" for call in example.stack)
    yield from example.notes
    yield wording.replay_text(example)


def _plain(text: str) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)
