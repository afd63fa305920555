"""The models, run concretely against what IGC's own folder answered."""

from pathlib import Path

import pytest

from benchmarks.regions_recording import BINDING, compare, constant, load, region_of
from laneproof import Lanes
from laneproof.lang.claims import OutsideDomain
from models.regions import neighbours, released, spec
from models.regions.spec import Region
from proofs.regions.calls import check_read, check_write

ROWS = load(Path(__file__).parent / "recorded.jsonl")
CALLS = [row for row in ROWS if row["op"].endswith("region")]


def check(row):
    source, region = constant(row["src"]), region_of(row)
    if row["op"] == "rdregion":
        check_read(released.fold_read, source, region, scalar=row["scalar"])
    else:
        check_write(
            released.fold_write, source, constant(row["new"]), region, constant(row["mask"]), scalar=row["scalar"]
        )


def test_the_models_agree_with_each_recorded_row():
    assert len(ROWS) > 100
    assert [(row["id"], what) for row in ROWS for what, agrees in compare(row).items() if not agrees] == []


def test_a_changed_outcome_is_noticed():
    assert not compare(ROWS[0] | {"real": ROWS[0]["spec"]})["released folder"]


def test_a_call_without_a_meaning_is_outside_the_domain():
    rows = [row for row in CALLS if row["domain"] not in BINDING]
    assert {row["domain"] for row in rows} == {
        "oob",
        "oob_masked",
        "overlap",
        "misaligned",
        "illformed",
        "undef_offset",
    }
    for row in rows:
        with pytest.raises(OutsideDomain):
            check(row)


def test_only_the_known_defects_fail_and_no_oddity_does():
    for row in CALLS:
        if "defect" in row:
            with pytest.raises(AssertionError):
                check(row)
        elif row["domain"] in BINDING:
            check(row)


@pytest.mark.parametrize(
    ("region", "before_2023", "elements"),
    [
        (Region(4, 0, 2, 1, Lanes([0, 16]), 4), False, [0, 4, 8, 12]),
        (Region(6, 0, 1, 0, Lanes([0, 4, 16, 20, 24, 28]), 4), True, [0, 1, 4, 5, 8, 9]),
    ],
)
def test_offsets_are_rewritten_as_the_shipped_compiler_does(region, before_2023, elements):
    rewritten = neighbours.make_direct(region, before_2023=before_2023)
    assert [spec.element(rewritten, lane) for lane in range(region.lanes)] == elements
    assert neighbours.make_direct_repaired(region) is None
