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

    assert users("z3") <= {"laneproof/smt/solver/z3_backend.py"}
    assert users("subprocess") == {"laneproof/support/tools.py"}


# From the bottom up, as in docs/architecture.md. A file imports only from its own layer and from those before it.
LAYERS = [
    *("support", "reports", "lang", "smt.terms", "smt.solver", "smt", "verify", "ir"),
    *("execute.target", "execute.core", "python", "execute.memory", "execute.source", "execute.threads"),
    *("execute.refine", "targets"),
    *("cxx.syntax", "cxx.cuda", "cxx.clang", "cxx.flags", "cxx.extract", "cxx.harness", "cxx.slice"),
    *("commands.check", "commands.table", "commands.mutate", "commands.patch", "commands.audit", "commands.review"),
    "commands.prove",
    *("cli", "extend", "pytest_plugin", "__main__"),
]


def engine_imports():
    """Pairs of modules, those under TYPE_CHECKING and inside functions included."""
    for file, module in imports_of("laneproof"):
        user = ".".join(file.with_suffix("").parts).removesuffix(".__init__")
        if module.partition(".")[0] == "laneproof" and module != user:
            yield user, module


def layer_of(module):
    name = module.partition(".")[2] or "lang"
    return next(n for n, layer in enumerate(LAYERS) if f"{name}.".startswith(f"{layer}."))


def test_no_layer_imports_a_higher_one():
    assert sorted({f"{user} -> {used}" for user, used in engine_imports() if layer_of(user) < layer_of(used)}) == []


def test_no_files_import_each_other_in_a_circle():
    needs = defaultdict(set)
    for user, used in engine_imports():
        needs[user].add(used)
    graphlib.TopologicalSorter(needs).prepare()


def test_only_the_command_line_knows_argparse():
    assert [
        str(file) for file, module in imports_of("laneproof") if module == "argparse" and file.parts[1] != "cli"
    ] == []


def test_no_two_public_classes_share_a_name():
    homes = defaultdict(list)
    for file in sorted((ROOT / "laneproof").rglob("*.py")):
        for node in ast.parse(file.read_text()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(file.relative_to(ROOT / "laneproof").as_posix())
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}


def test_only_targets_cuda_and_the_command_line_name_a_target():
    released = {"ptx", "ptx_target", "ptx_version"}  # fields of laneproof.extend's Publication and Symptom
    found = set()
    for file in sorted((ROOT / "laneproof").rglob("*.py")):
        place = file.relative_to(ROOT / "laneproof").as_posix()
        if place.startswith(("targets/nvptx/", "targets/registry.py", "cxx/cuda/", "cli/")):
            continue
        allowed = released if place.startswith(("commands/table/", "commands/audit/extension.py")) else set()
        for node in ast.walk(ast.parse(file.read_text())):
            names = [getattr(node, field, None) for field in ("id", "attr", "name", "asname", "arg", "module")]
            words = [name for name in names if isinstance(name, str) and name not in allowed]
            found.update(f"{place}: {word}" for word in words if "ptx" in word.lower() or "nvvm" in word.lower())
    assert sorted(found) == []
