"""However a saved counterexample is damaged, replay gives a result or one clear line."""

import copy
import json
from pathlib import Path

from laneproof.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"
ODD_VALUES = [None, True, -1, 1 << 80, 0.5, "", "undef", "a\0b", "\ud800", "../x", [], [[]], {}, {"length": 1}]


def places(node, path=()):
    yield path
    for key in range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ():
        yield from places(node[key], (*path, key))


def damaged(document):
    for *parents, last in filter(None, places(document)):
        for value in [..., *ODD_VALUES]:
            changed = node = copy.deepcopy(document)
            for key in parents:
                node = node[key]
            if value is ...:
                del node[last]
            else:
                node[last] = value
            yield json.dumps(changed)


def test_each_field_with_odd_values(laneproof, tmp_path, capsys):
    laneproof("prove", EXAMPLES / "tutorial.py", "-k", "first_try", "--save", tmp_path)
    file = tmp_path / "tutorial/first_try.json"
    statuses = set()
    for text in list(damaged(json.loads(file.read_text())))[::4]:
        file.write_text(text)
        statuses.add(status := main(["replay", str(file)]))
        error = capsys.readouterr().err
        assert error.count("\n") == (status == 2) and "internal error" not in error, text
    assert {0, 2} <= statuses
