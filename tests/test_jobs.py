"""A job that is lost costs only its own result, and leaves nothing behind."""

import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from laneproof.engine.jobs import Job, run_jobs
from laneproof.results import Result, Verdict
from laneproof.settings import Settings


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
    results = run_jobs(jobs, Settings(timeout=2, jobs=2))
    assert [result.verdict for result in results] == ["unknown", "unknown", "unknown", "proved"]
    assert [result.reason.split()[-1] for result in results[:3]] == ["--timeout", "died", "memory"]
    assert not list(tmp_path.iterdir())
    os.close(writer)
    assert os.read(reader, 1) == b""  # the end of the pipe comes only when the child process is gone too
