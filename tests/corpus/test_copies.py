"""Copies and near copies, and the other things that are said before a tagger is saved."""

import random

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import firth
from firth import Tagger
from firth.corpus.checks import minhash
from firth.corpus.checks.copies import CopyFinder
from firth.corpus.checks.minhash_kernel import sign

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")


def sentences(count, length=14):
    draw = random.Random(0)
    return [" ".join(f"w{draw.randrange(3000)}" for _ in range(length)) for _ in range(count)]


def copies_in(rows):
    finder = CopyFinder()
    for batch in firth.read(rows).batches():
        finder.add(batch)
    return finder.found()


@given(st.lists(st.text("aB 1é—茶😀,\0", max_size=12) | st.text(max_size=8), min_size=1))
def test_the_kernel_agrees_with_its_twin(texts):
    encoded = [text.encode() for text in texts]
    words, minima = (
        np.zeros(len(texts), np.uint64),
        np.zeros((len(texts), minhash.PLACES), np.uint8),
    )
    data, ends = np.frombuffer(b"".join(encoded), np.uint8), np.cumsum(list(map(len, encoded)))
    sign(data, ends, minhash.MULTIPLIERS, words, minima)
    for text, *found in zip(encoded, words, minima, strict=True):
        np.testing.assert_equal(found, list(minhash.plain_signature(text)))


def test_copies_share_a_group_and_others_do_not():
    texts = sentences(200)
    found = copies_in(
        texts + [f"{t.upper()}!" for t in texts] + [f"Re: {t}" for t in texts] + ["?"] * 2
    )
    assert found.groups.tolist() == [*range(200)] * 3 + [600, 601]
    assert (found.exact, found.near) == (200, 200)


def test_texts_from_one_template_are_not_all_one_group():
    form = sentences(1, 60)[0]
    assert np.bincount(copies_in([f"{form} n{n}" for n in range(500)]).groups).max() <= 16


def test_copies_join_the_groups_that_they_are_in():
    rows = [{"text": text, "parent_id": f"p{n // 2}"} for n, text in enumerate(sentences(60))]
    rows[2]["text"] = rows[0]["text"]
    assert copies_in(rows).groups[:6].tolist() == [0, 0, 0, 0, 4, 4]


@pytest.fixture(scope="module")
def twice():
    """Tags that no word tells, so only a copy can give them away."""
    draw = random.Random(1)
    rows = [{"text": text, "tags": [draw.choice("abcd")]} for text in sentences(300)]
    return rows + [row | {"text": f"{row['text']} thanks"} for row in rows]


def test_a_holdout_and_the_calibration_are_not_flattered(twice):
    tagger = Tagger.train(twice, holdout=0.3)
    assert tagger.holdout["precision_at_1"] < 0.4
    assert np.mean([tagger.suggest(text)[0].score for text in sentences(400)[300:]]) < 0.4


def test_a_split_keeps_copies_together_and_info_counts_them(run, twice, tmp_path):
    pl.DataFrame(twice).write_ndjson(path := tmp_path / "a.jsonl")
    run("corpus", "split", path, "-o", tmp_path / "parts")
    for part in (tmp_path / "parts").iterdir():
        texts = [each.text.removesuffix(" thanks") for each in firth.read(part)]
        assert len(texts) == 2 * len(set(texts))
    done = run("corpus", "info", path, "--json")
    assert (done.json["copies"], done.json["near_copies"]) == (0, 300)


DOUBTS = {
    "nearly every tagged document has 'all'": lambda n, text: (text, ["all", f"t{n % 3}"]),
    "scraps of a file's syntax": lambda n, text: (text, [f"['t{n % 3}'"]),
    "40 of 60 documents have no text": lambda n, text: (text * (n < 20), [f"t{n % 3}"]),
    "30 of 60 documents are copies": lambda n, text: (f"word{n // 2}", [f"t{n % 3}"]),
    "on one document only": lambda n, text: (text, [f"t{n}"]),
    "pass --tag-separator /": lambda n, text: (text, [["a", "b", "a/b"][n % 3]]),
}


@pytest.mark.parametrize("doubt", [*DOUBTS, None])
def test_what_looks_wrong_is_said_by_info_and_by_training(run, tmp_path, doubt):
    make = DOUBTS.get(doubt, lambda n, text: (text, [f"t{n % 3}"]))
    rows = [make(n, text) for n, text in enumerate(sentences(60))]
    pl.DataFrame(rows, ["text", "tags"], orient="row").write_ndjson(path := tmp_path / "a.jsonl")
    for command in (["corpus", "info"], ["tags", "train", "-o", tmp_path / "a.firth"]):
        notes = run(*command, path).err
        assert [each for each in DOUBTS if each in notes] == [doubt] * bool(doubt)
