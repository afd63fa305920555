"""Fixtures that every test may use."""

import functools
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from laneproof.python import module_state

ROOT = Path(__file__).parent.parent


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one worker: those of a file, and all the files that use `proved`."""
    proving = {item.path for item in items if "proved" in getattr(item, "fixturenames", ())}
    for item in items:
        item.add_marker(pytest.mark.xdist_group("proved" if item.path in proving else item.path.stem))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))


def _forbid_skip(report):
    """CI installs every tool, so there a skip is a failure."""
    if report.skipped and os.environ.get("LANEPROOF_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"may not skip: {report.longrepr}"
    return report


@pytest.fixture(scope="module", autouse=True)
def fresh_module_state():
    """What one file's claims do to a shared module must not narrow another file's verdicts."""
    module_state._scanned.clear()


@dataclass
class Finished:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def results(self):
        return {result["name"]: result for result in self.json["results"]}

    @property
    def verdicts(self):
        return {name: result["verdict"] for name, result in self.results.items()}


@pytest.fixture(scope="session")
def laneproof():
    """Runs the command line as a user would."""

    def run(*args, cwd=ROOT, env=None):
        command = [sys.executable, "-m", "laneproof", *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env={**os.environ, **(env or {})})
        assert "Traceback" not in done.stderr and "internal error" not in done.stdout + done.stderr, done
        return Finished(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Where `proved` saves its counterexamples."""
    return tmp_path_factory.mktemp("counterexamples")


@pytest.fixture(scope="session")
def proved(laneproof, saved):
    """The run of `laneproof prove NAME --format json` for a built-in behaviour, made once for all tests."""
    return functools.cache(lambda name: laneproof("prove", name, "--format", "json", "--save", saved))


@pytest.fixture(scope="session")
def tool():
    """The path of the first of these programs that is installed. Without one the test skips."""

    def find(*names):
        for name in names:
            if path := shutil.which(name):
                return path
        pytest.skip(f"needs {' or '.join(names)}")

    return find
