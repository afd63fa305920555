import itertools
import textwrap

import pytest

from laneproof.behaviours import members
from laneproof.engine.jobs import Job, run_job
from laneproof.lang.claims import Claim
from laneproof.python.loader import load
from laneproof.python.prove import prove
from laneproof.settings import Settings

PRELUDE = "from laneproof import *; from typing import *; import dataclasses, enum, functools, itertools, math\n"


@pytest.fixture
def verify(tmp_path):
    """The result of the last claim in some source text, whose first line is line 2."""
    numbers = itertools.count()

    def run(text, **settings):
        file = tmp_path / f"claims{next(numbers)}.py"
        file.write_text(PRELUDE + textwrap.dedent(text).lstrip("\n"))
        claim = members(load(str(file)).module, Claim)[-1]
        return run_job(Job(claim.name, lambda solver: prove(claim, solver)), Settings(**settings))

    return run
