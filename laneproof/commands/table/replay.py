"""Runs again an input on which a table failed, or a form on which the assembler and a table disagreed."""

from dataclasses import replace
from pathlib import Path

from laneproof.lang.claims import Claim, Table
from laneproof.python.loader import load
from laneproof.python.replay import replay
from laneproof.support.behaviours import members, no_such
from laneproof.support.errors import InputError, Unsupported
from laneproof.support.results import Counterexample
from laneproof.targets.registry import DEFAULT_BACKEND


def replay_saved(saved: Counterexample, folder: Path) -> Counterexample | None:
    return _run_table(saved, folder) if "table" in saved.origin else _assemble(saved)


def _run_table(saved: Counterexample, folder: Path) -> Counterexample | None:
    behaviour, file, name = (saved.origin.get(key) for key in ("behaviour", "file", "table"))
    if not isinstance(name, str) or not isinstance(behaviour or file, str):
        raise InputError("it does not say which table fails")
    home = load(behaviour or str(folder / str(file)))
    tables = {table.name: table for table in members(home.module, Table)}
    if name not in tables:
        raise no_such(f"table in {home.name}", name, tables)
    with home.active():
        return replay(Claim(tables[name].function, None, None, ()), saved.inputs)


def _assemble(saved: Counterexample) -> Counterexample | None:
    fields = [saved.origin.get(name) for name in ("target", "version", "body", "wanted")]
    if not all(isinstance(field, str) for field in fields):
        raise InputError("the saved form needs a target, a version, a body and the outcome wanted")
    target, version, body, wanted = map(str, fields)
    try:
        assembler = DEFAULT_BACKEND.assembler(None, target, version)
    except InputError as error:
        raise Unsupported(str(error)) from None
    assembler.require_target()
    status = assembler.assemble([body])[0].status
    message = f"the table says {wanted}, and {assembler.name}'s outcome is {status}"
    return None if status == wanted else replace(saved, message=message, replayed=True)
