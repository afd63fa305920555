"""`audit tables`, with the real ptxas and with stand-ins that misbehave."""

import pytest

from laneproof.commands.table.assembling import audit
from laneproof.extend import Publication
from laneproof.support.behaviours import collect
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Verdict
from laneproof.support.settings import Settings
from laneproof.targets.nvptx.assembler import Ptxas, find_ptxas


@pytest.fixture
def stand_in(tmp_path):
    """A script that gets the PTX file as $2."""

    def write(script):
        path = tmp_path / "ptxas"
        path.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo V11.0.1 && exit\n{script}\n')
        path.chmod(0o755)
        return path

    return write


def test_the_real_ptxas_agrees(laneproof):
    try:
        ptxas = find_ptxas(None)
        for publication in collect(Publication, "publications"):
            if publication.ptx:
                Ptxas(ptxas, publication.ptx_target, publication.ptx_version).require_target()
    except (InputError, Unsupported) as error:
        pytest.skip(f"needs a recent ptxas: {error}")
    results = laneproof("audit", "tables", "--format", "json").json["results"]
    assert len(results) == 4
    assert all(result["verdict"] == "proved" and result["notes"][0].endswith("crash 0") for result in results)


def test_a_ptxas_that_is_too_old_decides_nothing(stand_in, laneproof):
    old = stand_in("echo 'ptxas fatal : unknown gpu-name' >&2; exit 255")
    done = laneproof("audit", "tables", "--ptxas", old, "--format", "json")
    assert done.status == 3 and len(done.results) == 4
    assert all("ptxas 11.0.1 is too old" in result["reason"] for result in done.results.values())


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("exit 0", "ptxas accepts a form that breaks"),
        ("! grep -q 'b8.b2.sp::2:4.x1 ' $2", "ptxas rejects a legal row"),
        ("grep -q 'b8.b2.sp::2:4.x1 ' $2 && kill -SEGV $$; exit 0", "ptxas crashes on a legal row: signal 11"),
    ],
)
def test_accept_reject_and_crash_are_told_apart(script, message, stand_in):
    (result,) = audit(stand_in(script), Settings(), "spcompress").results
    assert result.verdict is Verdict.REFUTED and result.counterexample.replayed
    assert result.counterexample.message.startswith(message)
