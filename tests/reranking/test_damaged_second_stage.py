"""Kernels check no index, so a file with a right checksum and wrong contents must not load."""

import numpy as np
import pytest

from firth import FirthError, Tagger, storage
from reranking.samples import LABELS, records

PREFIXES = ("second_stage.", "spare_tables.", "names.", "neighbours.", "other_tags.")


@pytest.fixture(scope="module")
def stored(path):
    return storage.load(path, "tagger")


@pytest.fixture
def load(stored, tmp_path):
    """With these tensors and settings of the second stage changed. None removes a tensor."""

    def load(tensors, **changes):
        settings = stored.settings | {"second_stage": stored.settings["second_stage"] | changes}
        kept = {name: a for name, a in (stored.tensors | tensors).items() if a is not None}
        storage.save(tmp_path / "damaged", "tagger", settings, kept)
        return Tagger.load(tmp_path / "damaged")

    return load


def with_first(array, value):
    changed = array.copy()
    changed.flat[0] = value
    return changed


def overflowing(lengths):
    """Their sum is the same in 64 bits."""
    return lengths.astype(np.uint64) + np.uint64(2**63) * (np.arange(len(lengths)) < 2)


def test_a_tensor_that_is_missing_or_of_another_shape_or_type_is_refused(stored, load):
    names = [name for name in stored.tensors if name.startswith(PREFIXES)]
    assert {name.partition(".")[0] + "." for name in names} == set(PREFIXES)
    for name in names:
        array = stored.tensors[name]
        for damaged in (None, array[:-1], array[None], array.astype(np.float32)):
            with pytest.raises(FirthError, match="is damaged"):
                load({name: damaged})


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("second_stage.tables", lambda array: with_first(array, np.nan)),
        ("second_stage.tables", lambda array: np.full_like(array, 1e308)),
        ("second_stage.scales", lambda array: array[:, ::-1]),
        ("second_stage.scales", lambda array: array * 1e300),
        ("names.firsts", lambda array: array[::-1]),
        ("names.firsts", lambda array: array + 1),
        ("names.gram_starts", lambda array: with_first(array, -1)),
        ("names.grams", lambda array: with_first(array, -1)),
        ("names.grams", lambda array: with_first(array, 2**18)),
        ("names.keys", lambda array: array[::-1]),
        ("names.record", lambda array: with_first(array, -2)),
        ("neighbours.tag_starts", lambda array: array[::-1]),
        ("neighbours.tags", lambda array: with_first(array, -1)),
        ("neighbours.tags", lambda array: with_first(array, 10**6)),
        *(
            (f"{table}.{part}", damage)
            for table in ("names", "neighbours", "other_tags")
            for part, damage in [
                ("lengths", lambda array: array + 1),
                ("lengths", overflowing),
                ("columns", lambda array: with_first(array, 2**16 - 1)),
                ("steps", lambda array: -array.astype(np.int16)),
                ("steps", lambda array: array.astype(np.uint16) + 2**15),
            ]
        ),
        ("weights.lengths", overflowing),
    ],
)
def test_a_value_out_of_range_is_refused(stored, load, name, damage):
    with pytest.raises(FirthError, match="is damaged"):
        load({name: damage(stored.tensors[name])})


@pytest.mark.parametrize("source", ["names", "neighbours"])
def test_an_empty_source_is_refused(stored, load, source):
    emptied = {
        name: np.zeros_like(array if name.endswith(("lengths", "firsts")) else array[..., :0])
        for name, array in stored.tensors.items()
        if name.startswith(f"{source}.") and name != "names.keys"
    }
    starts = {name: np.zeros(1, np.int64) for name in emptied if name.endswith("_starts")}
    with pytest.raises(FirthError, match="is damaged"):
        load(emptied | starts)


@pytest.mark.parametrize(
    "changes",
    [
        {"depth": 0},
        {"depth": 2.5},
        {"depth": None},
        {"total_count": -1},
        {"total_count": "many"},
        {"sources": None},
        {"sources": ["name"]},
        {"sources": ["name", "neighbours", "tags", "tags"]},
        {"terms": []},
        {"terms": ["logit"] * 23},
        {"terms": ["logit × cosine"] * 23},
    ],
    ids=str,
)
def test_wrong_settings_are_refused(load, changes):
    with pytest.raises(FirthError, match="is damaged"):
        load({}, **changes)


def test_a_source_of_a_later_release_asks_for_an_upgrade(load):
    with pytest.raises(FirthError, match=r"'pictures'.*Upgrade firth"):
        load({}, sources=["name", "pictures"])


def test_a_depth_beyond_the_tags_does_no_harm(load):
    found = load({}, depth=10**30).suggest(f"{records(1)[0]['text']} {LABELS['s0']}", explain=True)
    assert len(found) == 5 and all(0 < each.score < 1 for each in found)
