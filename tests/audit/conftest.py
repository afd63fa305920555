"""Audits in this process, of outputs that the tests write themselves, so that they need no compiler."""

import pytest

from laneproof.commands.audit.compilers import CompilerOutput, Llc
from laneproof.commands.audit.verdicts import AuditedItem, judge
from laneproof.ir.excerpts import Excerpts, items_of
from laneproof.ir.module import Module
from laneproof.support.settings import Settings
from laneproof.verify.workers import Job, run_job

HEADER = ".version 7.0\n.target sm_80\n.address_size 64\n"


def audit(source, output, tool):
    module = Module(source, "test.ll")
    item = items_of(module)[-1]
    subject = AuditedItem(
        Excerpts(module), item, tool, CompilerOutput(source, "done", output, target=tool and tool.target)
    )
    return run_job(Job(item.name, lambda solver: judge(subject, solver)), Settings())


@pytest.fixture(scope="session")
def against_ptx():
    """The result for the last item of some IR, given its PTX."""
    return lambda source, ptx: audit(source, HEADER + ptx, Llc("llc"))


@pytest.fixture(scope="session")
def against_ir():
    return lambda source, after: audit(source, after, None)


@pytest.fixture
def script(tmp_path):
    """Writes a shell script that stands in for a compiler."""

    def write(name, body):
        path = tmp_path / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    return write
