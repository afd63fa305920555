import textwrap

import pytest

from laneproof.commands.mutate.kill import cover
from laneproof.commands.mutate.mutants import mutants_of
from laneproof.commands.mutate.reach import defined_in, model_among, reach_of
from laneproof.python.loader import load


@pytest.fixture
def module_of(tmp_path):
    def make(text):
        (path := tmp_path / f"{tmp_path.name}.py").write_text(textwrap.dedent(text), "utf-8")
        return load(str(path)).module

    return make


@pytest.mark.parametrize(
    ("body", "name", "result"),
    [
        ("return [i * n for i in range(3)]", "index unscaled in f: `i * n` -> `i`", [0, 1, 2]),
        ("return [i for i in range(n)]", "bound off by one in f: `range(n)` -> `range(n - 1)`", [0, 1, 2]),
        ("return n < 4", "bound off by one in f: `n < 4` -> `n <= 4`", True),
        ("return 2 * (n // 3)", "rounded up in f: `n // 3` -> `(n + 3 - 1) // 3`", 4),
        ("return 3 * (n + 2)", "wrong operator in f: `n + 2` -> `n - 2`", 6),
        ("return ('é', n +\n    1)[1]", "offset lost in f: `n + 1` -> `n`", 4),
        ("x = []\nx.append(\n  1)\nx.append(2)\nreturn x", "step dropped in f: no `x.append(1)`", [2]),
        ("x = []\nx.append(1)\nx.append(2)\nreturn x",
         "step misplaced in f: `x.append(2)` before `x.append(1)`", [2, 1]),
        ("if n > 9:\n  return 0\nelif n:\n  return 1\nreturn 2", "branch never taken in f: `n`", 2),
        ("x = 0\nfor i in range(n):\n  x |= i << 2 * i\nreturn x",
         "lanes reversed in f: `i` -> `n - 1 - i` in `2 * i`", 0b00011011),
    ],
)  # fmt: skip
def test_a_mutant_does_what_its_name_says(module_of, body, name, result):
    f = module_of(f"def f(n):\n{textwrap.indent(body, '    ')}\n").f
    mutants, right = {mutant.name: mutant for mutant in mutants_of([f])}, f(4)
    assert all(mutant.code is not f.__code__ for mutant in mutants.values())
    with mutants[name].applied():
        assert f(4) == result != right
    assert f(4) == right


def test_checks_messages_and_annotations_are_not_mutated(module_of):
    module = module_of("""
        from laneproof import U8, Lanes, assume
        def f(n: int = 3) -> Lanes[U8]:
            "A docstring."
            assume(n < 8)
            assert n + 1 > 0
            out: Lanes[U8] = Lanes[U8]()
            raise ValueError(f"{n + 1}")
    """)
    assert mutants_of([module.f]) == []


def test_methods_and_closures_are_mutated(module_of):
    module = module_of("""
        import dataclasses
        @dataclasses.dataclass
        class Shape:
            @property
            def size(self):
                return 7
        def scaler(k):
            def scale(n):
                return n * k
            return scale
        double = scaler(2)
    """)
    seen = set()
    for mutant in mutants_of([f for f in defined_in(module) if f is not module.scaler]):
        with mutant.applied():
            seen.add((module.Shape().size, module.double(5)))
    assert seen == {(8, 10), (6, 10), (7, 2), (7, 7)}


def test_the_model_is_what_checks_call_but_not_the_checks(module_of):
    module = module_of("""
        import functools
        def helper(n): return n
        def unused(n): return n
        STEPS = {"only": functools.partial(helper)}
        def model(n):
            assert n >= 0
            return STEPS["only"](n)
        def check(n):
            assert model(n) == n
        def wrapper(n):
            check(n + 1)
    """)
    assert model_among(reach_of([module.wrapper]).functions) == [module.helper, module.model]


def test_a_cover_has_no_idle_member():
    assert cover({"middle": {2, 3, 4, 5}, "low": {1, 2, 3}, "high": {4, 5, 6}, "none": set()}) == ["low", "high"]
