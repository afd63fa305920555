"""Collects the claims in a test file. Pytest loads this in every project, so the engine is imported only for one."""

from __future__ import annotations  # pytest 6 lacks some of the types

import inspect
import sys
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--laneproof-timeout", type=float, metavar="SECONDS", help="wall time for each laneproof claim")


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(
    collector: pytest.Collector, name: str, obj: object
) -> pytest.Item | list[pytest.Item] | None:
    claims = sys.modules.get("laneproof.lang.claims")
    if claims and name == claims.MARKS:
        return [UnboundItem.from_parent(collector, name=claim.name, claim=claim) for claim in _missed(collector)]
    if claims is None or type(obj) is not claims.Claim:
        return None
    return ClaimItem.from_parent(collector, name=name, claim=obj)


def _missed(module: Any) -> list[Any]:
    """The claims that were written with `def` and will not be collected. Any other may be the data of a test."""
    from laneproof.lang.claims import Claim
    from laneproof.python.loader import unbound

    namespace = vars(module.obj)
    classes = [value for name, value in namespace.items() if inspect.isclass(value) and module.istestclass(value, name)]
    collected = {id(member) for kind in classes for base in kind.__mro__ for member in vars(base).values()}
    claims = [mark for mark in unbound(namespace) if isinstance(mark, Claim) and id(mark) not in collected]
    return [claim for claim in claims if "<" not in getattr(claim.function, "__qualname__", "<")]


class ClaimItem(pytest.Item):
    """Passes when the verdict is the expected one. `unknown` and `vacuous` fail."""

    def __init__(self, *, claim: Any, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.claim = claim
        self.extra_keyword_matches.add(claim.name)
        self.own_markers += getattr(claim, "pytestmark", [])

    def runtest(self) -> None:
        from laneproof.python.prove import prove
        from laneproof.reports.as_text import result_text
        from laneproof.support.settings import Settings
        from laneproof.verify.workers import Job, run_job

        job = Job(self.claim.name, lambda solver: prove(self.claim, solver))
        result = run_job(job, Settings(timeout=self.config.getoption("--laneproof-timeout")))
        self.user_properties.append(("verdict", str(result.verdict)))
        if result.exit_status:
            pytest.fail(result_text(result), pytrace=False)

    def reportinfo(self) -> tuple[Any, int, str]:
        code = inspect.unwrap(self.claim.function).__code__
        return code.co_filename, code.co_firstlineno - 1, self.name


class UnboundItem(ClaimItem):
    def runtest(self) -> None:
        from laneproof.python.loader import not_run

        pytest.fail(not_run(self.claim).reason, pytrace=False)
