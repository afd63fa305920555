"""What users stored with a release still opens. Commit ccac794 wrote the JSON files in `released/`."""

import json
import shutil
import subprocess
from pathlib import Path

RELEASED = Path(__file__).parent / "released"


def test_each_front_ends_counterexamples_replay(laneproof, tool):
    tool("clang-22")
    files = sorted((RELEASED / "saved").rglob("*.json"))
    front_ends = {json.loads(file.read_text())["origin"]["front_end"] for file in files}
    assert front_ends == {"audit", "cpp", "cut", "patch", "python", "tables"}
    results = laneproof("replay", *files, "--format", "json").json["results"]
    assert [(r["verdict"], r["counterexample"]["replayed"]) for r in results] == [("refuted", True)] * len(files)


def test_a_baseline_excuses_what_it_holds(laneproof):
    command = ("audit", "lanes.ll", "--after", "after.ll", "--format", "json")
    assert laneproof(*command, cwd=RELEASED).status == 1
    assert laneproof(*command, "--baseline", "baseline.json", cwd=RELEASED).status == 0


def test_a_configuration_is_honoured(laneproof, tool, tmp_path):
    def git(*arguments):
        subprocess.run([tool("git"), "-c", "user.name=a", "-c", "user.email=a@b", *arguments], cwd=tmp_path, check=True)

    shutil.copy(RELEASED / "laneproof.toml", tmp_path)
    source = tmp_path / "emit.cpp"
    source.write_text("void Emitter::rows(unsigned ExecSize) { emit(ExecSize * GRF_BYTES / 32); }\n")
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "base"]):
        git(*command)
    source.write_text("void Emitter::rows(unsigned ExecSize) { emit(ExecSize % 64); }\n")
    done = laneproof("check", "--since", "HEAD", "--format", "json", cwd=tmp_path)
    assert set(done.verdicts.values()) == {"proved"}
