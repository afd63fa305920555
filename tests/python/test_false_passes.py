"""Claims that must not be proved, each beside its right neighbours. A claim's name starts with its verdict."""

import json

import pytest

from laneproof.cli.main import main

PRELUDE = "from laneproof import *; from typing import *; import collections, dataclasses, enum, functools\n"

SETS = """
HALVES, WIDTHS = {"lo", "hi"}, frozenset({1, 2, 4, 8, 16, 32, 64, 128})
AT_IMPORT = list(HALVES)
PLACES = {name: n for n, name in enumerate(AT_IMPORT)}
IN_ORDER = sorted(name for name in HALVES)
SEED = hash("lo") % 2
def build():
    names = {"a", "b"}
    return [name for name in names]
BUILT = build()
import neighbour
from neighbour import NAMES as THEIRS
class Layout:
    first = next(iter(HALVES))

@claim
def bounded_list(n: U8): assert list({1, 2})[0] == 1
@claim
def bounded_next(n: U8): assert next(iter({1, 2})) == 1 or n != 7
@claim
def bounded_pop(n: U8): assert {1, 2}.pop() == 1
@claim
def bounded_dict(n: U8): assert list({x: 0 for x in {1, 2}}) == [1, 2]
@claim
def bounded_unpacked(n: U8):
    a, b = {1, 2}
    assert a < b
@claim
def bounded_tie(n: U8): assert sorted({1, 3}, key=lambda x: x % 2)[0] == max({1, 3}, key=lambda x: 0)
@claim
def bounded_early_exit(n: U8): assert any(8 // (2 - x) for x in {1, 2})
@claim
def bounded_overflow(n: U8): assert sum({I8(-128), I8(-127), I8(127)} - {I8(-127)} | {I8(1)}, I8(0)) == 0
@claim
def bounded_joined(n: U8): assert len("".join(HALVES)) == 4
@claim
def bounded_bytes(n: U8): assert bytes({1, 2})[0] == 1
@claim
def bounded_assumed_away(flag: bool):
    assume(flag or list({1, 2})[0] == 2)
    assert flag
@claim
def bounded_at_import(n: U8): assert PLACES["lo"] < 2
@claim
def bounded_in_a_class(n: U8): assert Layout.first
@claim
def bounded_hash_at_import(n: U8): assert SEED < 2
@claim
def bounded_built(n: U8): assert BUILT
@claim
def bounded_imported(n: U8): assert THEIRS
@claim
def bounded_attribute(n: U8): assert neighbour.NAMES
@claim
def bounded_generated_tie(n: U8): assert type(max(x == 1 or 1 for x in {1, 2})) is bool
@claim
def proved_generated(n: int): assert sum(x * n for x in set(range(30)) if x) == 435 * n and min((x, 1) for x in WIDTHS)
@claim
def unknown_hash(n: U8): assert hash("lo") != 0
@claim
def unknown_hash_method(n: U8): assert "lo".__hash__() != 0
@claim
def unknown_id(n: U8): assert id(n) != 0
@claim
def unknown_grown(n: U8):
    seen = {1}
    for x in seen: seen.add(x + 1)
    assert seen
@claim
def proved_each(n: U8): assert all(n % width < 128 for width in WIDTHS)
@claim
def proved_loop(n: int):
    for width in WIDTHS: assert n // width * width <= n and len(range(width)) == width
@claim
def proved_sum(n: U8): assert sum(WIDTHS) == 255 and sum(2 * x for x in {1, 2, 3, 4}) == 20 and max(WIDTHS) == 128
@claim
def proved_sorted(n: U8): assert sorted(HALVES) == IN_ORDER == sorted(x for x in HALVES)
@claim
def proved_copied(n: U8): assert (n in WIDTHS) == (n in set(WIDTHS))
@claim
def proved_twice(n: U8): assert list(HALVES) == list(HALVES)
@claim
def proved_popped(n: U8):
    left = {1, 2}
    assert left.pop() < 3 and len(left) == 1
@claim
def refuted_in_every_order(n: U8): assert all(n < width for width in {8, 16})
"""

STATE = """
CALLS, STACK, TABLE, MODE, COUNTS = [], [], [1, 2], 0, collections.defaultdict(int)
UNCHANGED = [1, 2]
def set_mode(mode):
    global MODE
    MODE = mode
def remember(n, seen=[]):
    seen.append(n)
    return len(seen)
class Counter:
    made = [0]

@claim
def bounded_appended(n: U8):
    CALLS.append(n)
    assert len(CALLS) == 1
@claim
def bounded_default(n: U8): assert remember(n) == 1
@claim
def bounded_class(n: U8):
    Counter.made[0] += 1
    assert Counter.made[0] == 1
@claim
def bounded_rebound(n: U8): assert MODE == 0
@claim
def unknown_defaultdict(n: U8): assert COUNTS[1] == 0
@claim
def refuted_and_clears_the_table(n: U8):
    TABLE.pop()
    assert n < 3
@claim
def refuted_whatever_ran_before(n: U8): assert len(TABLE) == 1
@claim
def proved_restored(n: U8):
    STACK.append(n)
    assert STACK.pop() == n
@claim
def proved_own_objects(v: Lanes[U8]):
    words = "a b".split()
    words.append("c")
    v.append(U8(1))
    assert len(words) == 3 and UNCHANGED[1] == 2
@claim
def bounded_case(flag: bool):
    if not flag: bound(False)
    assert flag
@claim
def bounded_range(wide: bool, n: U8):
    assume(n > 9)
    if wide: bound(n < 5)
    assert not wide
"""

IMPORTED = """
import os, sys, time, random, neighbour
from os import environ, getenv
from sys import byteorder
HALVES, GROUPS = {"lo", "hi"}, {"wide": {"a", "b"}}
def first(items): return next(iter(items))
def doubled(items): return [2 * item for item in items if item not in HALVES]
class Layout:
    def __init__(self): self.names = {"lo", "hi"}
    def order(self): return list(self.names)
    def count(self): return len(self.names)
    @property
    def head(self): return [*self.names][0]
    @classmethod
    def default(cls): return tuple(HALVES)
@dataclasses.dataclass
class Config:
    names: set
    def order(self): return [name for name in self.names]
FILLED, NESTED, REGISTRY = [], {"order": []}, {}
def fill(into):
    for name in HALVES: into.append(name)
def register(name): REGISTRY[name] = len(REGISTRY)
def width():
    import os
    return int(os.environ.get("WIDTH", 8))
def with_default(order=list(HALVES)): return order[0]
def helper(): return METHOD[0]
def constant_helper(k): return list({k, 2})[0]
fill(FILLED)
fill(NESTED["order"])
register("a")
METHOD = Layout().order()
PROPERTY = Layout().head
CLASS_METHOD = Layout.default()
FIELD = Config({"a", "b"}).order()
THEIRS = neighbour.names()
ARGUMENT = first(HALVES)
MAPPED = list(map(first, [HALVES]))
LAMBDA = list(map(lambda group: list(group), GROUPS.values()))
def groups(): yield HALVES
def head(*sets): return list(sets[0])
YIELDED = [name for group in groups() for name in group]
STARRED = head(HALVES)
VIEWS = list({"a": 1, "b": 2}.keys() & {"a": 1, "b": 2}.keys())
neighbour.FILLED.extend(HALVES)
INNER = [name for group in GROUPS.values() for name in group]
TEXT = f"{HALVES}"
RENAMED = {"a", "b"}
RENAMED = list(RENAMED)
ENVIRON = int(os.environ.get("WIDTH", 8))
FROM_ENVIRON = environ.get("WIDTH", "8")
GETENV = getenv("WIDTH", "8")
CALLED = width()
DERIVED = os.getpid() * 2
CLOCK = time.time() > 0
DICE = random.randrange(1, 4)
FILE = len(open(__file__).read())
if sys.platform == "win32": BRANCH = 1
else: BRANCH = 2
COUNT = Layout().count()
DOUBLED = doubled([1, 2])
SORTED = sorted(Layout().names)
SEEDED = random.Random(0).randrange(1, 4)
HERE = os.path.basename(__file__)
""" + "".join(
    f"@claim(name={verdict + ' ' + value!r})\ndef claim_{verdict}_{n}(): assert {value}\n"
    for verdict, values in {
        "bounded": "METHOD PROPERTY CLASS_METHOD FIELD THEIRS ARGUMENT MAPPED INNER TEXT RENAMED FILLED NESTED "
        "DERIVED CLOCK DICE FILE BRANCH byteorder sys.argv os.name with_default() helper() "
        "LAMBDA YIELDED STARRED VIEWS neighbour.FILLED constant_helper(1)==1",
        "proved": "ENVIRON FROM_ENVIRON GETENV CALLED COUNT DOUBLED SORTED SEEDED HERE REGISTRY sys.maxsize",
        "unknown": "os.environ.get('A','b')",
    }.items()
    for n, value in enumerate(values.split())
)

CHANGED = """
DIRECT, ALIASED, PASSED, NESTED, CLEARED, COPIED = [1], [1], [1], {"a": [1]}, {1: 1}, [1]
class Config: width = 8
def grow(items): items.append(2)
@claim
def unknown_changes_much(n: U8):
    DIRECT[0] = 2
    alias = ALIASED
    alias += [2]
    grow(PASSED)
    for row in NESTED.values(): row.pop()
    copy = list(COPIED)
    copy.append(COPIED[0])
    CLEARED.clear()
    Config.width = 4
@claim
def bounded_direct(): assert DIRECT[0] == 1
@claim
def bounded_aliased(): assert len(ALIASED) == 1
@claim
def bounded_passed(): assert len(PASSED) == 1
@claim
def bounded_nested(): assert NESTED == {"a": [1]}
@claim
def bounded_cleared(): assert 1 in CLEARED
@claim
def bounded_class_attribute(): assert Config.width == 8
@claim
def proved_copied(): assert COPIED == [1]
"""

REFLECTED = """
PIPED, ITEMS, GOT, KEPT = [1], [1], [1], [1]
class Config: width = 8
class Other: width = 8
class Sink:
    def __lshift__(self, items): items.append(2)
class View:
    def __getitem__(self, index): return ITEMS
class Holder: items = GOT
BOUND, UNBOUND, NAMED = [1], [1], [1]
push = BOUND.append
class Base:
    def grow(self, **named): named["items"].append(2)
class Derived(Base):
    def grow(self, items): super().grow(items=items)
class Pair:
    def __init__(self, a): self.a = a
    def __add__(self, other): return Pair(self.a + other.a)
    def __hash__(self): return hash(self.a)
class Names:
    def __neg__(self): return list({"a", "b"})
FIRST = (-Names())[0]
SUM = (Pair(1) + Pair(2)).a
@claim
def unknown_changes_much(n: U8):
    setattr(Config, "width", 4)
    Sink() << PIPED
    push(2)
    list.append(UNBOUND, 2)
    Derived().grow(items=NAMED)
    View()[0].append(2)
    getattr(Holder, "items").clear()
@claim
def bounded_setattr(): assert Config.width == 8
@claim
def bounded_operator(): assert len(PIPED) == 1
@claim
def bounded_bound_method(): assert len(BOUND) == 1
@claim
def bounded_unbound_method(): assert len(UNBOUND) == 1
@claim
def bounded_super(): assert len(NAMED) == 1
@claim
def bounded_item(): assert len(ITEMS) == 1
@claim
def bounded_getattr(): assert len(GOT) == 1
@claim
def bounded_order_in_an_operator(): assert FIRST in "ab"
@claim
def proved_untouched(): assert KEPT == [1] and Other.width == 8 and SUM == 3
"""

EXECUTED = """
WIDTH = 8
@claim
def unknown_executes(n: U8): exec("WIDTH = 4", globals())
@claim
def bounded_rebound(): assert WIDTH > 0
"""

# Helpers on constants, of which CPython may run only the pure ones.
HELPERS = """
PAIR, SEEN, MODE = (1, 2), [], 0
class Kind(enum.Enum):
    a = 1
    def order(self): return list({1, 2})
class Shape(NamedTuple):
    size: int
    def __add__(self, other): return list({1, 2})[0]
def is_another(pair): return pair is not PAIR
def limited(k): bound(k < 3)
def checked(k): assert k < 3
def remembered(k): SEEN.append(k)
def by_method(kind): return kind.order()[0]
def by_operator(shape): return shape + 1
def common(k): return list({k: 0, 2: 0}.keys() & {k: 0, 2: 0})[0]
def shadowed(k): return [PAIR for PAIR in SEEN]
def quotient(k): return 1 // k
def fresh(k): return [k]
def set_mode():
    global MODE
def mode(): return MODE

@claim
def unknown_identity(): assert is_another(PAIR)
@claim
def bounded_bound(): assert not limited(1)
@claim
def proved_by_its_helper(): checked(1)
@claim
def bounded_change(): assert not remembered(1)
@claim
def bounded_method(): assert by_method(Kind.a) == 1
@claim
def bounded_operator(): assert by_operator(Shape(1)) == 1
@claim
def unknown_view(): assert common(1) == 1
@claim
def bounded_shadowed(): assert not shadowed(1)
@claim
def refuted_division(): assert quotient(0)
@claim
def bounded_mode(): assert mode() == 0
@claim
def proved_fresh(n: U8):
    items = fresh(1)
    items.append(n)
    assert fresh(1) == [1]
"""

SKIPPED = """
class Tile:
    def is_legal(self): return False
@claim
def unknown_tuple(n: U8): assert (n < 3, "too large")
@claim
def unknown_generator(n: U8): assert (x < n for x in range(3))
@claim
def unknown_uncalled(n: U8): assert Tile().is_legal
def quietly(function):
    return functools.wraps(function)(lambda *args: function(*args))
@claim
def unknown_returns_false(n: U8):
    assert n >= 0
    return n < 3
@claim
def unknown_returns_a_mask(n: U8):
    assert n >= 0
    return n & 8
@claim
def unknown_lemma_returns_false(n: U8):
    unknown_returns_false(n)
    assert True
@claim
def proved_returns_true(n: U8):
    if n > 3: return True
    assert n < 4
@claim
def unknown_generator(n: U8):
    assert n < 3
    yield
@claim
async def unknown_coroutine(n: U8): assert n < 3
@quietly
@claim
def unknown_wrapped(n: U8): assert n < 3
@claim
@quietly
def refuted_wrapping(n: U8): assert n < 3
class Claims:
    @claim
    def unknown_method(self, n: U8): assert n < 3
    @staticmethod
    @claim
    def unknown_static(n: U8): assert n < 3
LISTED = [claim(name="unknown_listed")(lambda: None)]
unknown_partial = claim(name="unknown_partial")(functools.partial(quietly, 1))
for limit in (3, 256):
    @claim(name=f"{'unknown' if limit == 3 else 'proved'}_in_a_loop")
    def below(n: U8): assert n < limit
"""

OBJECTS = """
class Truthy:
    def __bool__(self): return 1
class Halving:
    def __floordiv__(self, other): return 0
    def __mod__(self, other): return 0
    def __iadd__(self, other): return NotImplemented
@dataclasses.dataclass(frozen=True)
class Loose:
    n: int
    def __eq__(self, other): return True
class Anything(type):
    def __instancecheck__(cls, value): return True
class Number(metaclass=Anything): pass
class Broken:
    def __int__(self): return "3"
    def __index__(self): return U8(0)
    def __iter__(self): return [1]
    def __len__(self): return True
    def __repr__(self): raise ValueError
@functools.cache
def is_bool(x, y): return type(x) is bool
@functools.cache
def field(box): return box.n
class Box:
    def __repr__(self): return f"Box({self.n})"

@claim
def refuted_int(n: U8): assert int(Broken())
@claim
def refuted_index(n: U8): assert [1][Broken()]
@claim
def unknown_iter(n: U8): assert list(Broken())
@claim
def refuted_len(n: U8): assert len(Broken()) is True
@claim
def refuted_print(n: U8): assert print(Broken()) is None
@claim
def refuted_text(n: U8): assert [f"{Broken()}"]
@claim
def refuted_default(n: U8): assert min(1, 2, default=0)
@claim
def unknown_cached_type(n: U8): assert is_bool(1, 0) != is_bool(True, 0)
@claim
def unknown_cached_object(n: U8):
    box = Box()
    box.n = 1
    first = field(box)
    box.n = 2
    assert field(box) != first
@claim
def proved_printed(n: U8):
    box = Box()
    box.n = n
    print(box, f"{box!r}", n)
    assert field(box) == field(box)

@claim
def refuted_bool(n: U8): assert Truthy()
@claim
def refuted_divmod(n: U8): assert divmod(Halving(), 2) == (0, 0)
@claim
def refuted_in_place(n: U8):
    x = Halving()
    x += 1
    assert x is not None
@claim
def refuted_sum_of_strings(n: U8): assert sum(["a"], "") == "a"
@claim
def unknown_key(n: U8): assert Loose(1) in {Loose(2)}
@claim
def unknown_instance(n: U8): assert not isinstance(3, Number)
@claim
def refuted_partial_order(n: U8):
    a, b, c = frozenset({1, 2}), frozenset({3}), frozenset({1})
    assert sorted([a, b, c])[0] == c
"""


@pytest.fixture
def run(tmp_path, capsys):
    (tmp_path / "neighbour.py").write_text(
        "NAMES = list({'lo', 'hi'})\nFILLED = []\ndef names(): return list({'lo', 'hi'})"
    )

    def command(text, name="prove", *options):
        (file := tmp_path / "subject.py").write_text(PRELUDE + text)
        status = main([name, str(file), "--format", "json", "--jobs", "1", *options])
        output = capsys.readouterr()
        return status, json.loads(output.out)["results"] if output.out else output.err

    return command


@pytest.mark.parametrize(
    "text",
    [SETS, STATE, IMPORTED, CHANGED, REFLECTED, EXECUTED, HELPERS, SKIPPED, OBJECTS],
    ids=["sets", "state", "imported", "changed", "reflected", "executed", "helpers", "skipped", "objects"],
)
def test_each_claim_has_the_verdict_that_it_is_named_for(run, text):
    _, results = run(text)
    assert len(results) >= text.count("@claim")
    assert [(r["name"], r["verdict"], r.get("reason")) for r in results if not r["name"].startswith(r["verdict"])] == []
    assert not any("internal error" in result.get("reason", "") for result in results)


def test_a_failure_in_another_order_is_shown(run):
    [result] = run(SETS, "prove", "-k", "bounded_next")[1]
    assert [n["kind"] for n in result["narrowings"]] == ["order"] and result["outside"]["inputs"] == {"n": 7}


@pytest.mark.parametrize("first", ["@claim\ndef fits(n: U8): assert n < 3\n", "from earlier import *\n"])
def test_a_claim_that_another_of_its_name_replaces_is_named(run, tmp_path, first):
    (tmp_path / "earlier.py").write_text(PRELUDE + "@claim\ndef fits(n: U8): assert n < 3\n")
    status, results = run(first + "@claim\ndef fits(n: U8): assert n >= 0\n")
    assert status == 3 and [(r["name"], r["verdict"]) for r in results] == [
        ("fits", "proved"),
        ("fits, line 2", "unknown"),
    ]


@pytest.mark.parametrize(
    "body, verdict",
    [
        ("rule('legal', any(n == w for w in {1, 2, 4})); return {'twice': 2 * n}", "proved"),
        ("rule('legal', n < 2); return {'text': '-'.join(str(n + k) for k in range(2))}", "proved"),
        ("rule('legal', n == list({1, 2})[0])", "bounded"),
        ("rule('legal', n < 2); return {'name': list({'a', 'b'})[0]}", "bounded"),
        ("rule('legal', n < 2); SEEN.append(n)", "bounded"),
        ("rule('legal', n < 2); return {'hash': hash('a') % 2}", "bounded"),
    ],
)
def test_a_table_rests_on_the_same_narrowings(run, body, verdict):
    assert run(f"SEEN = []\n@table\ndef legal(n: U8): {body}\n", "table")[1][0]["verdict"] == verdict


def test_a_table_that_another_of_its_name_replaces_is_an_error(run):
    status, message = run("@table\ndef legal(n: bool): pass\n" * 2, "table")
    assert status == 2 and "legal, line 2" in message
