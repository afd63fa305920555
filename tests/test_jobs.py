"""A job that is lost costs only its own result, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from laneproof.support.results import Result, Verdict
from laneproof.support.settings import Settings
from laneproof.verify.workers import Job, run_jobs


def test_jobs_that_hang_are_killed_or_run_out_of_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    reader, writer = os.pipe()

    def hangs(solver):
        Path(tempfile.mkdtemp(), "litter").touch()
        subprocess.Popen(["sleep", "600"], pass_fds=[writer])
        time.sleep(600)

    jobs = [
        Job("hangs", hangs),
        Job("killed", lambda solver: os.kill(os.getpid(), signal.SIGKILL)),
        Job("hungry", lambda solver: bytearray(1 << 60)),
        Job("fine", lambda solver: Result("fine", Verdict.PROVED)),
    ]
    results = run_jobs(jobs, Settings(timeout=0.5, jobs=2))
    assert [result.verdict for result in results] == ["unknown", "unknown", "unknown", "proved"]
    assert [result.reason.split()[-1] for result in results[:3]] == ["--timeout", "memory", "memory"]
    assert not list(tmp_path.iterdir())
    os.close(writer)
    assert os.read(reader, 1) == b""  # the end of the pipe comes only when the child process is gone too


def fake_clang(folder, body):
    (folder / "check.cpp").write_text("void check_nothing() {}\n")
    (folder / "clang").write_text(f"#!/bin/sh\n{body}\n")
    (folder / "clang").chmod(0o755)
    return ["check", folder / "check.cpp", "--clang", folder / "clang"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [("kill -KILL $$", "clang was killed"), ("echo LLVM ERROR: out of memory >&2; exit 1", "clang ran out of memory")],
)
def test_a_compiler_that_is_lost_leaves_the_result_unknown(laneproof, tmp_path, body, reason):
    done = laneproof(*fake_clang(tmp_path, body), "--format", "json")
    assert done.status == 3 and [result["reason"] for result in done.results.values()] == [reason]


def heed_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("in_worker", [False, True])
def test_a_run_that_is_stopped_leaves_no_process_or_file(tmp_path, number, in_worker):
    if sys.platform != "linux":
        pytest.skip("needs Linux, whose kernel ends the children of a run that is killed")
    os.mkfifo(alive := tmp_path / "alive")
    (scratch := tmp_path / "scratch").mkdir()
    arguments = fake_clang(tmp_path, f"mktemp; sleep 600 >'{alive}'")
    if in_worker:
        arguments = ["equiv", "x", "x", "--var", "x:u8", *arguments[2:]]
    command = [sys.executable, "-m", "laneproof", *arguments]
    # A shell makes its background jobs ignore SIGINT, and laneproof respects that.
    options = {"env": os.environ | {"TMPDIR": str(scratch)}, "preexec_fn": heed_interrupts}
    with subprocess.Popen(command, **options) as run, alive.open() as sleeper:
        assert list(scratch.iterdir())
        run.send_signal(number)
        assert sleeper.read() == ""  # which ends when the compiler's own child is gone
    assert run.returncode == (-number if number == signal.SIGKILL else 130)
    for _ in range(600):  # after SIGKILL another process removes the folder
        time.sleep(0.1 * any(scratch.iterdir()))
    assert not list(scratch.iterdir())
