"""The sources that only a large catalogue takes."""

import random
from string import ascii_lowercase

import numpy as np
import pytest

from firth import Tagger, storage
from firth.arrays.ragged import Ragged, Sparse
from firth.features.bags import Features
from firth.features.passages import Texts
from firth.tagging.linear.model import shortlist
from firth.tagging.reranking import fitting
from firth.tagging.reranking.catalogue import kernels, products, profiles, related
from reranking.samples import LABELS, records

ALL = ["name", "neighbours", "tags", "profile", "related"]
_draw = random.Random(0)
NATIVE, FOREIGN = (
    ["".join(_draw.choices(ascii_lowercase, k=7)) for _ in range(40)] for _ in range(2)
)
NAMES = {f"urn:{a}-{b}": NATIVE[a] + NATIVE[b] for a in range(20) for b in range(20, 40)}


def foreign(count, seed):
    """A subject's name is a compound of two words, and a title has them in another language."""
    draw = random.Random(seed)
    pairs = [(draw.randrange(20), draw.randrange(20, 40)) for _ in range(count)]
    return [
        {
            "title": f"{FOREIGN[a]} on {FOREIGN[b]}",
            "text": f"n{seed}x{at}",
            "tags": [f"urn:{a}-{b}"],
        }
        for at, (a, b) in enumerate(pairs)
    ]


def trained(documents, labels, threads=1):
    """These few tags count as many, and every source stays."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (profiles, related):
            patch.setattr(module, "MANY_TAGS", 100)
        patch.setattr(fitting, "_beats", lambda *_: True)
        return Tagger.train(documents, labels=labels, threads=threads)


@pytest.fixture(scope="module")
def large():
    return trained(records(900) + foreign(500, 0), LABELS | NAMES)


def kinds(tagger):
    return [source.KIND for source in tagger._model.second_stage.sources]


def scores(tagger, documents):
    return [[each.score for each in found] for _, found in tagger.suggest_many(documents)]


def test_a_small_set_of_tags_takes_neither(tagger):
    assert kinds(tagger) == ALL[:3]


def test_foreign_words_reach_a_name_that_no_document_has(large):
    model = large._model
    unused = [tag for tag in NAMES if not model.tags.counts[model.tags.index[tag]]][:20]
    titles = [" ".join(FOREIGN[int(at)] for at in tag[4:].split("-")) for tag in unused]
    features, _ = model._scaled(Features.read(model.tokenizer, Texts(titles, [""] * 20)))
    stage = model.second_stage
    found = shortlist(model.first_stage, stage, features, model.tags.counts).candidates
    asked = Ragged.of_rows(np.tile(model.tags.columns_of(unused), (20, 1)))
    zeros = np.zeros(400)
    found = found._replace(
        tags=asked, rows=asked.rows, logits=zeros, inputs={"letters_in_lead": zeros}
    )
    bridged = stage.source(related.Related).inputs(None, found)["bridged_lead"].reshape(20, 20)
    assert bridged.argmax(axis=1).tolist() == list(range(20))


def test_it_is_stored_and_explained(large, tmp_path):
    large.save(tmp_path / "tagger")
    stored, documents = Tagger.load(tmp_path / "tagger"), records(3, 1) + foreign(3, 1)
    assert kinds(stored) == ALL and scores(stored, documents) == scores(large, documents)
    found = [each for _, own in stored.suggest_many(documents, explain=True) for each in own]
    assert {*ALL} <= {part.kind for each in found for part in each.evidence}
    for each in found:
        assert each.bias + sum(part.weight for part in each.evidence) == pytest.approx(each.logit)


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
def test_an_update_keeps_them_and_forgetting_drops_them(large, tmp_path):
    new = [{"title": "a fresh topic", "text": f"row{at}", "tags": ["fresh"]} for at in range(9)]
    updated = large.update(new + foreign(40, 2))
    assert kinds(updated) == ALL and updated.suggest("a fresh topic")[0].tag == "fresh"
    forgetful = large.update(new, forget_documents=True)
    forgetful.save(tmp_path / "tagger")
    parts = {name.partition(".")[0] for name in storage.load(tmp_path / "tagger", "tagger").tensors}
    assert kinds(forgetful) == ["name", "tags"]
    assert not parts & {"neighbours", "profiles", "related", "spare_tables"}


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
@pytest.mark.parametrize(("count", "expected"), [(100, ALL[:3]), (1300, ALL)])
def test_only_a_large_update_takes_them_up(tagger, monkeypatch, count, expected):
    for module in (profiles, related):
        monkeypatch.setattr(module, "MANY_TAGS", len(tagger.tags))
    monkeypatch.setattr(fitting, "_beats", lambda *_: True)
    updated = tagger.update(foreign(count, 0), labels=LABELS | NAMES)
    assert len(updated.tags) > len(tagger.tags) and kinds(updated) == expected


def test_threads_change_no_byte(large, tmp_path):
    large.save(tmp_path / "one")
    trained(records(900) + foreign(500, 0), LABELS | NAMES, 3).save(tmp_path / "three")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "three").read_bytes()


def in_script(first):
    """The names, with their letters taken from another script."""
    letters = {ord(letter): first + at for at, letter in enumerate(ascii_lowercase)}
    return {tag: name.translate(letters) for tag, name in NAMES.items()}


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (None, ALL[1:4]),
        (dict(list(NAMES.items())[::2]), ALL),
        (in_script(ord("\N{CYRILLIC SMALL LETTER A}")), ALL),
        (in_script(ord("山")), ALL),
    ],
    ids=["none", "some", "cyrillic", "han"],
)
def test_names_may_be_missing_or_in_any_script(labels, expected):
    documents = foreign(700, 0)
    tagger = trained(documents, labels)
    found = tagger.evaluate([each | {"text": "new"} for each in documents[:50]])
    assert kinds(tagger) == expected and found["precision_at_1"] > 0.8


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
def test_a_catalogue_may_have_only_two_documents():
    documents = foreign(2, 0)
    best = trained(documents, NAMES).suggest(documents[0]["title"])[0]
    assert [best.tag] == documents[0]["tags"]


def matrix(random, height, width, dtype):
    dense = random.integers(1, 256, (height, width)) * (random.random((height, width)) < 0.3)
    dense[0] = 0
    rows = Sparse.of_rows(np.tile(np.arange(width, dtype=dtype[0]), (height, 1)), dense)
    return dense, rows._replace(values=rows.values.astype(dtype[1])).where(dense.ravel() > 0)


QUERY, TABLE = (np.int32, np.int32), (np.uint16, np.int16)


@pytest.mark.parametrize("find", [kernels.profile_sums, products.plain_profile_sums])
def test_profile_sums_are_products(find):
    random = np.random.default_rng(0)
    (q, queries), (p, postings) = matrix(random, 6, 30, QUERY), matrix(random, 30, 20, TABLE)
    (y, tagged), (a, asked) = matrix(random, 20, 9, QUERY), matrix(random, 6, 9, QUERY)
    shares = q * products.SHARE_STEPS // (p @ y.any(axis=1) + products.PRIOR_STRENGTH)
    expected = [(each @ p @ (y > 0))[a > 0] for each in (q, shares)]
    assert np.array_equal(find(queries, postings, tagged.pattern, asked.pattern, 9), expected)


@pytest.mark.parametrize("find", [kernels.linked_sums, products.plain_linked_sums])
@pytest.mark.parametrize("strongest", [False, True])
def test_linked_sums_are_products(find, strongest):
    random = np.random.default_rng(0)
    (q, queries), (k, links) = matrix(random, 6, 30, QUERY), matrix(random, 30, 20, TABLE)
    (t, tags), (a, asked) = matrix(random, 9, 20, TABLE), matrix(random, 6, 9, QUERY)
    reached = (q[:, :, None] * k).max(axis=1) if strongest else q @ k
    found = find(queries, links, tags, asked.pattern, 20, strongest)
    assert np.array_equal(found, (reached @ t.T)[a > 0])
