import json
from pathlib import Path

import pytest

from laneproof.cli.main import main
from laneproof.support.tools import find_tool

EXAMPLES = Path(__file__).parents[2] / "examples"


class Answer:
    def __init__(self, status, printed):
        self.status, self.stdout, self.stderr = status, printed.out, printed.err

    @property
    def results(self):
        assert self.status != 2, self.stderr
        return {result["name"]: result for result in json.loads(self.stdout)["results"]}

    @property
    def result(self):
        (only,) = self.results.values()
        return only

    @property
    def verdict(self):
        return self.result["verdict"]

    @property
    def example(self):
        assert self.verdict == "refuted", self.result
        return self.result["counterexample"]

    @property
    def error(self):
        assert self.status == 2 and self.stderr.count("\n") == 1, self.stdout + self.stderr
        return self.stderr


@pytest.fixture
def run(tool, tmp_path, monkeypatch, capsys):
    """The command line, in this process and in an empty folder. Nothing runs natively unless a test asks."""
    tool(find_tool("clang") or "clang")
    monkeypatch.chdir(tmp_path)

    def call(*args, replay=False, form="json"):
        status = main([*map(str, args), "--format", form, *["--no-replay"] * (not replay)])
        printed = capsys.readouterr()
        assert "internal error" not in printed.out + printed.err
        return Answer(status, printed)

    return call


@pytest.fixture
def check(run):
    """Checks some text as `code.cpp`."""

    def call(text, *args, **options):
        Path("code.cpp").write_text(text)
        return run("check", "code.cpp", *args, **options)

    return call


@pytest.fixture
def example():
    return lambda name: (EXAMPLES / name).read_text()
