"""The report for a terminal or a log."""

import os
import sys
from itertools import groupby
from textwrap import indent, shorten

from laneproof.reports import wording
from laneproof.reports.wording import plain
from laneproof.support.results import Grid, Report, Result

_WIDTH = 100
_COLOURS = {0: 32, 1: 31, 3: 33}  # by exit status: green, red, yellow


def render(report: Report, *, verbose: bool = False, quiet: bool = False) -> str:
    """By default what needs attention is shown in full, and each other result in a line or two."""
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    if quiet:
        failures = [result_text(result, colour=colour) for result in report.results if result.exit_status]
        return "\n\n".join([*failures, wording.tally(report)]) + "\n" if report.exit_status else ""
    first_failure = next((result for result in report.results if result.counterexample), None)
    blocks = [plain(report.title)]
    for is_full, results in groupby(
        report.results,
        lambda result: verbose or len(report.results) == 1 or result is first_failure or _needs_attention(result),
    ):
        if is_full:
            blocks += [result_text(result, colour=colour) for result in results]
        else:
            blocks.append("\n".join(_brief(result, colour) for result in results))
    blocks += map(grid_text, report.tables)
    if verbose and len(report.results) > 1:
        blocks.append(grid_text(wording.summary(report)))
    blocks.append(plain("\n".join([*wording.builds(report), *report.notes, wording.tally(report)])))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _needs_attention(result: Result) -> bool:
    return bool(result.exit_status or wording.severity(result))


def _brief(result: Result, colour: bool) -> str:
    """What a pass leaves out is never hidden."""
    if example := result.counterexample:
        lines = [shorten(f"{wording.input_text(example)}: {example.message}", 2 * _WIDTH, placeholder=" ...")]
    else:
        lines = [*result.notes, *wording.limits(result)]
    return "\n".join([_heading(result, colour), *[indent(plain(line), "  ") for line in lines]])


def _heading(result: Result, colour: bool) -> str:
    name = plain(f"{result.group}: {result.name}" if result.group else result.name)
    verdict = wording.verdict_text(result)
    gap = " " * max(2, _WIDTH - len(name) - len(verdict))
    if colour:
        verdict = f"\x1b[1;{_COLOURS[result.exit_status]}m{verdict}\x1b[0m"
    return f"{name}{gap}{verdict}"


def result_text(result: Result, *, colour: bool = False) -> str:
    return f"{_heading(result, colour)}\n{indent(details_text(result), '  ')}".rstrip()


def details_text(result: Result) -> str:
    return "\n".join(grid_text(part) if isinstance(part, Grid) else plain(part) for part in wording.details(result))


def grid_text(grid: Grid) -> str:
    from tabulate import tabulate  # slow to import, and most single results have no table

    rows = [
        [plain(wording.cell_text(cell)) + " *" * ((r, c) in grid.wrong) for c, cell in enumerate(row)]
        for r, row in enumerate(grid.rows)
    ]
    table = tabulate(rows, list(map(plain, grid.columns)), disable_numparse=True)
    return f"{plain(grid.title)}\n{table}" if grid.title else table
