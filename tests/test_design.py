"""Imports run one way."""

import ast
import functools
import graphlib
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@functools.cache
def imports_of(package):
    """Each file of a package, with each module that it imports."""
    return list(_imports(package))


def _imports(package):
    for file in sorted((ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from ((file.relative_to(ROOT), alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file} has a relative import"
                for alias in node.names:
                    submodule = ROOT / node.module.replace(".", "/") / alias.name
                    is_module = submodule.is_dir() or submodule.with_suffix(".py").exists()
                    yield file.relative_to(ROOT), f"{node.module}.{alias.name}" if is_module else node.module


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("laneproof", ("models", "proofs", "benchmarks")),
        ("models", ("proofs", "laneproof.", "z3", "os", "pathlib", "subprocess")),
        ("proofs", ("laneproof.", "z3")),
        ("examples", ("models", "proofs", "laneproof.")),
    ],
)
def test_layers(package, forbidden):
    allowed = {"laneproof.extend"} if package != "models" else set()
    prefixes = tuple(name if name.endswith(".") else f"{name}." for name in forbidden)
    used = [(str(file), module) for file, module in imports_of(package) if module not in {"laneproof", *allowed}]
    assert [(file, module) for file, module in used if f"{module}.".startswith(prefixes)] == []


def test_one_module_talks_to_z3_and_one_starts_programs():
    def users(library):
        return {file.as_posix() for file, module in imports_of("laneproof") if module.partition(".")[0] == library}

    assert users("z3") <= {"laneproof/solver/z3_backend.py"}
    assert users("subprocess") == {"laneproof/tools.py"}


def test_the_parts_of_the_engine_have_no_cycle():
    needs = defaultdict(set)
    for file, module in imports_of("laneproof"):
        user, used = Path(file.parts[1]).stem, module.split(".")[:2]
        if len(used) == 2 and used[0] == "laneproof" and used[1] != user:
            needs[user].add(used[1])
    order = list(graphlib.TopologicalSorter(needs).static_order())
    assert order.index("terms") < order.index("solver") < order.index("engine") < order.index("cli")
    assert needs["reports"] <= {"results", "errors", "files"}
