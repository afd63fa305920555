import subprocess
import sys

CLAIMS = """
from laneproof import U8, assume, claim

@claim
def test_holds(n: U8):
    assert n // 2 <= n

@claim(name="W1-wraps")
def wraps(n: U8):
    assert n + 1 > n

@claim(expect="refuted")
def twin(n: U8):
    assert n < 9

@claim
def empty(n: U8):
    assume(False)
    assert False
"""


def pytest_in(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "pytest", *arguments], cwd=folder, capture_output=True, text=True
    ).stdout


def test_claims_are_collected_selected_and_fail_with_the_counterexample(tmp_path):
    (tmp_path / "test_claims.py").write_text(CLAIMS)
    output = pytest_in(tmp_path, "-n", "2")
    assert "2 failed, 2 passed" in output and "n = 255" in output and "vacuous" in output
    assert "1 failed, 3 deselected" in pytest_in(tmp_path, "-k", "W1")


def test_a_project_with_no_claims_loads_no_engine(tmp_path):
    text = "import sys\ndef test_light():\n    assert not {'z3', 'laneproof.smt.terms'} & sys.modules.keys()\n"
    (tmp_path / "test_plain.py").write_text(text)
    assert "1 passed" in pytest_in(tmp_path)


def test_the_plugin_loads_without_the_names_that_pytest_6_lacks():
    code = "import pytest; del pytest.Parser, pytest.Config; import laneproof.pytest_plugin"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_claim_that_would_not_be_collected_fails(tmp_path):
    hidden = (
        "@claim\ndef test_holds(n: U8): assert n >= 0\nclass TestKept:\n    @claim\n    def kept(n: U8): assert 1\n"
    )
    (tmp_path / "test_claims.py").write_text(CLAIMS.partition("@claim(")[0] + hidden)
    output = pytest_in(tmp_path)
    assert "1 failed, 2 passed" in output and "it was not run" in output
