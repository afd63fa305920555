import json
import textwrap
from types import SimpleNamespace

import pytest

from laneproof.cli.main import main


@pytest.fixture
def table(capfd):
    """`laneproof table`, without the cost of starting Python."""

    def run(*args):
        status = main(["table", *map(str, args)])
        stdout, stderr = capfd.readouterr()
        assert "internal error" not in stdout + stderr
        document = json.loads(stdout) if "json" in args and stdout else {}
        result = document.get("results", [None])[0]
        return SimpleNamespace(status=status, stdout=stdout, stderr=stderr, json=document, result=result)

    return run


@pytest.fixture
def written(tmp_path):
    """A user's file with this source, after the usual imports."""

    def write(source, name="mine.py"):
        imports = "import math\nfrom enum import Enum\nfrom typing import Annotated, Literal\nfrom laneproof import *\n"
        (tmp_path / name).write_text(imports + textwrap.dedent(source))
        return tmp_path / name

    return write
