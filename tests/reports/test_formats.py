"""Every format shows a hostile name as text."""

import json
from pathlib import Path

import jsonschema
import pytest

from laneproof.reports import as_text, render
from laneproof.support.results import Counterexample, Grid, Location, Report, Result, Verdict

NASTY = "<img src=x onerror=document.title=1>|``` [a](b) {0} \x1b[2J\n::error::100%"
SCHEMA = Path(__file__).parents[2] / ".tools/sarif/package/lib/schemas/sarif-2.1.0-rtm.5.json"


@pytest.fixture
def report():
    where = Location("my dir/a,b.cpp", 7, "pack")
    diagram = Grid(["", NASTY], [["wanted", 16], ["got", NASTY]], wrong={(1, 1)})
    example = Counterexample({"n": 4}, NASTY, where, True, stack=[Location("/src/lib/../b.cpp", 0)], diagrams=[diagram])
    example.excerpt = {6: "</pre>" + NASTY, 7: "out[i] = v[i];"}
    results = [
        Result(NASTY, Verdict.REFUTED, counterexample=example),
        Result("fine", Verdict.PROVED, domain="n: every U32"),
        Result("hard", Verdict.UNKNOWN, reason="the budget ran out"),
        Result("changed", Verdict.REFUTED, counterexample=example, kind="change", advisory=True, location=where),
    ]
    return Report(results, tables=[Grid(["lanes", "type"], [[10, "b16"], [9, "b8"], [-20, "b8"], [-3, NASTY]])])


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [([], 0), (["proved", "bounded"], 0), (["proved", "vacuous"], 3), (["unknown", "refuted"], 1)],
)
def test_exit_status(verdicts, status):
    assert Report([Result("r", Verdict(verdict)) for verdict in verdicts]).exit_status == status


def test_text_has_no_escape_codes(report):
    text = as_text.render(report, verbose=True)
    assert "\x1b" not in text and "smallest failing input   n = 4" in text and "n: every U32" in text


def test_json_follows_the_contract(report):
    document = json.loads(render(report, "json"))
    refuted, proved = document["results"][:2]
    assert document["schema"] == 1 and refuted["name"] == NASTY and proved["counterexample"] is None
    assert {"name", "verdict", "expected", "domain", "seconds", "counterexample"} <= proved.keys()
    assert {"inputs", "message", "location", "replayed"} <= refuted["counterexample"].keys()


def test_github_gives_one_command_per_finding(report):
    lines = render(report, "github").splitlines()
    assert [line.split()[0] for line in lines] == ["::error", "::warning", "::notice", "::notice"]
    assert lines[0].startswith("::error file=my dir/a%2Cb.cpp,line=7,title=") and "100%25" in lines[0]


def test_markdown_renders_names_as_text(report):
    from markdown_it import MarkdownIt

    page = MarkdownIt("commonmark").enable("table").render(render(report, "markdown"))
    assert "<img" not in page and "<a " not in page and page.count("<td>") == 8 and page.count("<pre>") == 4


@pytest.mark.skipif(not SCHEMA.exists(), reason="needs the SARIF schema")
def test_sarif_is_valid(report):
    document = json.loads(render(report, "sarif"))
    jsonschema.validate(document, json.loads(SCHEMA.read_text()))
    results = document["runs"][0]["results"]
    assert [(r["ruleId"], r["level"]) for r in results] == [
        ("refuted", "error"),
        ("unknown", "warning"),
        ("change", "note"),
    ]
    assert [frame["location"]["physicalLocation"] for frame in results[0]["stacks"][0]["frames"]] == [
        {"artifactLocation": {"uri": "my%20dir/a%2Cb.cpp", "uriBaseId": "%SRCROOT%"}, "region": {"startLine": 7}},
        {"artifactLocation": {"uri": "file:///src/b.cpp"}},
    ]
    assert "[a] (b) {{0}}" in results[0]["message"]["text"]


def test_every_sarif_result_has_a_location():
    results = [Result("f", Verdict.UNKNOWN, group="a.cpp"), Result("g", Verdict.UNKNOWN, location=Location("b.ll", 0))]
    found = json.loads(render(Report(results), "sarif"))["runs"][0]["results"]
    places = [result["locations"][0]["physicalLocation"] for result in found]
    assert [(p["artifactLocation"]["uri"], p["region"]["startLine"]) for p in places] == [("a.cpp", 1), ("b.ll", 1)]


def test_the_page_in_a_browser(report, tool, tmp_path):
    chromium = tool("chromium")
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    file = tmp_path / "report.html"
    file.write_text(render(report, "html"))
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page(color_scheme="dark")
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(file.as_uri())
        assert page.locator("img").count() == 0 and "<img src=x" in page.locator(".name").first.inner_text()
        assert "out[i] = v[i];" in page.locator(".source .wrong").first.inner_text()

        table = page.locator("figure.live").first
        lanes = table.locator("tbody tr:visible td:first-child")
        table.get_by_role("button", name="lanes").click()
        assert lanes.all_inner_texts() == ["-20", "-3", "9", "10"]
        table.get_by_role("searchbox").fill("b8")
        table.get_by_role("button", name="lanes").click()
        assert lanes.all_inner_texts() == ["9", "-20"]

        background = "getComputedStyle(document.body).backgroundColor"
        assert page.evaluate(background) == "rgb(20, 23, 28)"
        page.click("#theme")
        assert page.evaluate(background) == "rgb(255, 255, 255)"
        assert (requests, errors) == ([file.as_uri()], [])
