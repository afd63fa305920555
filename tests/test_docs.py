"""The manual's examples run as a reader would type them.

A code block whose first line is a comment that names a file (`# halves.py`, `// mask.cpp`, `; lanes.ll`) is saved under
that name; with `, continued` after the name it is appended. Each `$` line of a `console` block then runs and must print
what follows it, where `...` stands for anything. `<!-- needs: TOOL ... -->` names the programs that a page needs.
"""

import doctest
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
NAMED = re.compile(r"(?:#|//|;) ([\w./-]+\.\w+)(, continued)?\n")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def html_of(page):
    return MarkdownIt().enable("table").render(page.read_text())


def anchors_of(page):
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"<h\d>(.*?)</h\d>", html_of(page))
    return {re.sub(r"<.*?>|&\w+;|[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if "```console" in page.read_text()], ids=name_of)
def test_examples_print_what_the_page_says(page, tool, tmp_path):
    text = page.read_text()
    for name in " ".join(re.findall(r"<!-- needs: (.*?) -->", text)).split():
        tool(name)
    for folder in ("examples", "counterexamples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for folder in ("docs", "run", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    for block in MarkdownIt().parse(text):
        if block.type == "fence" and (named := NAMED.match(block.content)):
            with open(tmp_path / named[1], "a" if named[2] else "w") as file:
                file.write("\n\n" * bool(named[2]) + block.content)
        elif block.info == "console":
            for command, wanted in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block.content, re.MULTILINE):
                done = subprocess.run(
                    command, shell=True, cwd=tmp_path, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
                )
                flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
                assert doctest.OutputChecker().check_output(wanted, done.stdout, flags), f"$ {command}\n{done.stdout}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    broken = []
    for target, anchor in re.findall(r'(?:href|src)="([^"#:]*)(?:#([^"]+))?"', html_of(page)):
        file = page.parent / unquote(target) if target else page
        if not file.exists() or (anchor and anchor not in anchors_of(file)):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def test_the_tutorial_quotes_its_example():
    blocks = MarkdownIt().parse((ROOT / "docs/tutorial.md").read_text())
    quoted = [block.content for block in blocks if block.info == "python"]
    assert quoted and all(code in (ROOT / "examples/tutorial.py").read_text() for code in quoted)
