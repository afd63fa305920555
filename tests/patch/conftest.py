"""Repositories made for a test, and the patch check run on them."""

import argparse
import json
import os
import subprocess
from functools import cache
from textwrap import dedent

import pytest

from laneproof.cli import check
from laneproof.patch import session, summary
from laneproof.reports import render

_operations = cache(session.Operations)


class Project:
    def __init__(self, root):
        self.root = root
        root.mkdir()
        self.git("init", "-q", "-b", "main", "--template=")

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "maintenance.auto=false"]
        done = subprocess.run(["git", *identity, *arguments], cwd=self.root, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-qm", "a commit", "--allow-empty")

    def check(self, *options):
        """In this process, so that the tests share one run of clang."""
        parser = argparse.ArgumentParser()
        check.configure(parser)
        since = [] if {"--since", "--staged"} & set(options) else ["--since", "HEAD"]
        report = summary.check_patch(parser.parse_args([*since, "--no-replay", "--format", "json", *options]))
        return Answer(json.loads(render(report, "json")), report.exit_status)

    def patch(self, old, new, *options, beside=None):
        self.commit({"a.cpp": old, **(beside or {})})
        self.write({"a.cpp": new})
        return self.check(*options)

    def edit(self, text, before, after, *options, beside=None):
        assert before in text
        return self.patch(text, text.replace(before, after), *options, beside=beside)


class Answer:
    def __init__(self, report, status):
        self.report, self.status, self.results, self.omitted = report, status, report["results"], report["omitted"]
        self.proved = [result for result in self.results if result["verdict"] == "proved"]
        self.changes = [result for result in self.results if result["kind"] == "change" and result["counterexample"]]
        self.hazards = [result for result in self.results if result["kind"] == "hazard"]

    @property
    def rules(self):
        return [(result["name"].rpartition(": ")[2], result["location"]["line"]) for result in self.hazards]

    @property
    def change(self):
        """The line, inputs and message of the only one."""
        [result] = self.changes
        return result["location"]["line"], result["counterexample"]["inputs"], result["counterexample"]["message"]


@pytest.fixture
def project(tmp_path, monkeypatch, tool):
    tool("git")
    tool("clang-22", "clang")
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(session, "Operations", _operations)
    monkeypatch.setattr(summary, "in_workers", lambda task, count, settings: map(task, range(count)))
    made = Project(tmp_path / "project")
    monkeypatch.chdir(made.root)
    return made
