"""The report for a terminal or a log."""

import os
import sys
from textwrap import indent

from laneproof.reports import wording
from laneproof.reports.wording import plain
from laneproof.support.results import Grid, Report, Result

_WIDTH = 100
_COLOURS = {0: 32, 1: 31, 3: 33}  # by exit status: green, red, yellow


def render(report: Report) -> str:
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    blocks = [plain(report.title), *[result_text(result, colour=colour) for result in report.results]]
    blocks += map(grid_text, [*report.tables, *[wording.summary(report)] * (len(report.results) > 1)])
    blocks.append(plain("\n".join([*wording.builds(report), *report.notes, wording.tally(report)])))
    return "\n\n".join(filter(None, blocks)) + "\n"


def result_text(result: Result, *, colour: bool = False) -> str:
    name = plain(f"{result.group}: {result.name}" if result.group else result.name)
    verdict = wording.verdict_text(result)
    gap = " " * max(2, _WIDTH - len(name) - len(verdict))
    if colour:
        verdict = f"\x1b[1;{_COLOURS[result.exit_status]}m{verdict}\x1b[0m"
    return f"{name}{gap}{verdict}\n{indent(details_text(result), '  ')}".rstrip()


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
