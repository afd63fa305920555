"""docs/findings.md says what the commands say. `python -m proofs.findings` writes it again."""

import re

import pytest

from proofs import findings

DECLARED = findings.declared()


@pytest.fixture(scope="module")
def sections():
    """The page's sections, by title."""
    texts = re.findall(r"^### .*?(?=\n\n##+ |\n\Z)", findings.PAGE.read_text("utf-8"), re.S | re.M)
    return {text.partition("\n")[0].removeprefix("### "): text for text in texts}


def test_the_page_holds_each_finding_and_nothing_else(sections):
    assert list(sections) == [finding.title for finding in DECLARED]
    assert findings.page([(f, sections[f.title]) for f in DECLARED]) == findings.PAGE.read_text("utf-8")


@pytest.mark.parametrize("finding", DECLARED, ids=lambda finding: finding.result)
def test_a_section_is_what_its_command_gives(finding, sections, proved, saved, tool, tmp_path):
    for program in finding.needs:
        tool(program)
    match finding.arguments:
        case ["prove", behaviour, "-k", pattern]:
            assert pattern in finding.result
            example = proved(behaviour).results[finding.result]["counterexample"]
        case _:
            example = findings.counterexample(finding, tmp_path)
    assert sections[finding.title] == findings.section(finding, example, saved)
