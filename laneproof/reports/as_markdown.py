"""A summary to paste into a review."""

import re

from laneproof.reports import wording
from laneproof.reports.as_text import details_text
from laneproof.support.results import Grid, Report, Result

_MARKUP = re.compile(r"[\\`*\[\]<>|~&#@$!:]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)]")


def render(report: Report) -> str:
    blocks = [f"**laneproof: {wording.tally(report)}**", escape(report.title)]
    blocks += map(_result, report.results)
    blocks += map(grid_markdown, report.tables)
    blocks += map(escape, report.notes)
    return "\n\n".join(filter(None, blocks)) + "\n"


def escape(text: str) -> str:
    """One line of text that Markdown shows as it is."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(wording.plain(text).split()))


def grid_markdown(grid: Grid) -> str:
    def cell(value: object, wrong: bool) -> str:
        text = str(value) if type(value) is int else escape(wording.cell_text(value))
        return f"**{text}**" if wrong and text else text

    rows = [[cell(value, (r, c) in grid.wrong) for c, value in enumerate(row)] for r, row in enumerate(grid.rows)]
    lines = [f"| {' | '.join(row)} |" for row in [list(map(escape, grid.columns)), ["---"] * len(grid.columns), *rows]]
    heading = f"{escape(grid.title)}\n\n" if grid.title else ""
    return heading + "\n".join(lines)


def _result(result: Result) -> str:
    body = details_text(result)
    fence = "`" * max([3, *[len(run) + 1 for run in re.findall("`+", body)]])
    heading = f"{escape(result.name)}: **{wording.verdict_text(result)}**"
    return f"{heading}\n{fence}text\n{body}\n{fence}" if body else heading
