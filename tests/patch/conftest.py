"""Repositories made for a test, and the patch check run on them."""

import argparse
import json
import os
import subprocess
from functools import cache
from hashlib import sha256
from textwrap import dedent

import pytest

from laneproof.cli import check, patch_options
from laneproof.commands.patch import session, summary
from laneproof.commands.patch.repository import Snapshot
from laneproof.reports import render

_operations = cache(session.Operations)


class Project:
    """Its history is a dictionary. Starting git would take most of the time of a test that is not about git."""

    def __init__(self, root):
        self.root, self._texts, self._head = root, {}, {}

    def commit(self, files):
        self.write(files)
        for name in files:
            text = (self.root / name).read_text()
            self._head[name] = sha256(text.encode()).hexdigest()
            self._texts[self._head[name]] = text

    def blobs(self, names, fetch):
        return {name: self._texts[name] for name in names}

    def snapshots(self, *_):
        kept = {name: blob for name, blob in self._head.items() if (self.root / name).read_text() == self._texts[blob]}
        return Snapshot(self, "HEAD", self._head), Snapshot(self, "the work tree", dict.fromkeys(self._head) | kept)

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())

    def check(self, *options):
        """In this process, so that the tests share one run of clang."""
        parser = argparse.ArgumentParser()
        check.configure(parser)
        since = [] if {"--since", "--staged"} & set(options) else ["--since", "HEAD"]
        report = patch_options.run(
            parser.parse_args([*since, "--no-replay", "--changes", "0", "--format", "json", *options])
        )
        return Answer(json.loads(render(report, "json")), report.exit_status)

    def patch(self, old, new, *options, beside=None):
        self.commit({"a.cpp": old, **(beside or {})})
        self.write({"a.cpp": new})
        return self.check(*options)

    def edit(self, text, before, after, *options, beside=None):
        assert before in text
        return self.patch(text, text.replace(before, after), *options, beside=beside)


class GitProject(Project):
    def git(self, *arguments):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "maintenance.auto=false"]
        done = subprocess.run(["git", *settings, *arguments], cwd=self.root, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-qm", "a commit", "--allow-empty")


class Answer:
    def __init__(self, report, status):
        self.report, self.status, self.results, self.omitted = report, status, report["results"], report["omitted"]
        self.proved = [result for result in self.results if result["verdict"] == "proved"]
        self.bounded = [result for result in self.results if result["verdict"] == "bounded"]
        self.changes = [result for result in self.results if result["kind"] == "change" and result["counterexample"]]
        self.lost = [result for result in self.results if result["kind"] == "unchecked"]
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
def root(tmp_path, monkeypatch, tool):
    tool("clang-22", "clang")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(session, "Operations", _operations)
    monkeypatch.setattr(summary, "in_workers", lambda task, count, settings: map(task, range(count)))
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def project(root, monkeypatch):
    made = Project(root)
    monkeypatch.setattr(session, "Repository", lambda folder: made)
    monkeypatch.setattr(session, "snapshots", made.snapshots)
    return made


@pytest.fixture
def repository(root, monkeypatch, tool):
    tool("git")
    for name in [name for name in os.environ if name.startswith(("GIT_", "PRE_COMMIT"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(root.parent.parent))
    made = GitProject(root)
    made.git("init", "-q", "-b", "main")
    return made
