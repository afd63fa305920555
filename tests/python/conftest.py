import itertools
import textwrap

import pytest

from laneproof.lang.claims import Claim
from laneproof.python.loader import load
from laneproof.python.prove import prove
from laneproof.support.behaviours import members
from laneproof.support.settings import Settings
from laneproof.verify.workers import Job, run_job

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
