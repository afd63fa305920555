"""Runs `laneproof check` in this process, for the differential tests."""

import contextlib
import io
import json
from pathlib import Path
from typing import Any

from laneproof.cli.main import main


def check(*arguments: str | Path) -> dict[str, dict[str, Any]]:
    """The results by name, or none if the input is refused. With no replay, a false alarm cannot hide as `unknown`."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        status = main(["check", *map(str, arguments), "--format", "json", "--no-replay", "--jobs", "1"])
    return {} if status == 2 else {result["name"]: result for result in json.loads(printed.getvalue())["results"]}
