"""An update learns nothing twice and nothing that was taken back, and forgets on request."""

import numpy as np
import pytest

from firth import FirthError, Tagger, read, storage
from firth.corpus.decisions import Decision, DecisionLog
from firth.features.hashing import word_keys
from samples import topic_documents

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")


@pytest.fixture
def log(tmp_path):
    return DecisionLog(tmp_path / "decisions", create=True)


def decide(log, rows):
    return log.add(Decision("tag", None, text=r["text"], tags=tuple(r["tags"])) for r in rows)


def saved(tagger, tmp_path):
    tagger.save(tmp_path / "tagger")
    return (tmp_path / "tagger").read_bytes()


@pytest.mark.parametrize("forgets", [False, True])
def test_a_log_that_is_given_again_is_learned_once(method, forgets, log, tmp_path):
    tagger = Tagger.train(topic_documents(60), method=method, forget_documents=forgets)
    decide(log, topic_documents(30, 1))
    once = saved(tagger.update(read([], decisions=log.path)), tmp_path)
    with pytest.warns(match="Left out 30 documents that the tagger had learned"):
        tagger = Tagger.load(tmp_path / "tagger").update(read([], decisions=log.path))
    assert saved(tagger, tmp_path) == once
    for seed in (2, 3):
        decide(log, topic_documents(1, seed))
        tagger = tagger.update(read([], decisions=log.path))
    assert tagger.documents == 92


@pytest.mark.parametrize("forgets", [False, True])
def test_a_sheet_that_has_grown_is_learned_once(forgets, log):
    rows = topic_documents(90)
    decide(log, rows[59:49:-1])
    sheet = rows[:50] + [row | {"tags": []} for row in rows[50:60]]
    tagger = Tagger.train(read(sheet, decisions=log.path), forget_documents=forgets)
    assert tagger.update(read([], decisions=log.path)).documents == 60
    tagger = tagger.update(read(sheet + rows[60:], decisions=log.path))
    assert tagger.documents == 90
    assert tagger.update(rows[:50:2] + rows[1:50:2]).documents == 90
    assert tagger.apply([rows[0]["text"]], precision=0.8)["decision"][0] == "accept"


@pytest.mark.parametrize("forgets", [False, True])
@pytest.mark.parametrize("how", ["undone", "changed"])
def test_a_learned_decision_that_is_taken_back_is_refused(method, forgets, how, log):
    tagger = Tagger.train(topic_documents(60), method=method, forget_documents=forgets)
    rows = topic_documents(9, 1)
    numbers = decide(log, rows)
    updated = tagger.update(read([], decisions=log.path))
    if how == "undone":
        log.add([Decision("undo", undoes=numbers[4])])
    else:
        decide(log, [rows[4] | {"tags": ["other"]}])
    if (how, method, forgets) == ("changed", "linear", False):
        assert updated.update(read([], decisions=log.path)).tags["other"] == 1
    else:
        with pytest.raises(FirthError, match=r"1 decision that you have since undone.*Train again"):
            updated.update(read([], decisions=log.path))
    assert tagger.update(read([], decisions=log.path)).documents == 68 + (how == "changed")


def test_undoing_a_decision_that_only_repeated_the_sheet_is_no_obstacle(log):
    rows = topic_documents(60)
    [number] = decide(log, rows[:1])
    log.add([Decision("undo", undoes=number)])
    decide(log, topic_documents(1, 1))
    assert Tagger.train(rows).update(read([], decisions=log.path)).documents == 61


@pytest.mark.parametrize("size", [60, 1200])
def test_a_corrected_document_gets_its_new_tag(size):
    slip = {"id": "z", "text": "zebra quagga okapi", "tags": ["tea"]}
    tagger = Tagger.train([*topic_documents(size), slip])
    with pytest.warns(match="had learned 1 of these documents with other tags"):
        tagger = tagger.update([slip | {"tags": ["stars"]}])
    assert tagger.suggest(slip["text"])[0].tag == "stars"
    assert tagger.update([slip]).suggest(slip["text"])[0].tag == "tea"


def test_a_tag_map_that_replaces_a_learned_tag_is_refused(tmp_path):
    tagger, path = Tagger.train(topic_documents(60)), tmp_path / "map"
    path.write_text("tea,drink")
    with pytest.raises(FirthError, match="has learned 1 of the tags that `tag_map` replaces"):
        tagger.update(read(topic_documents(9, 1), tag_map=path))
    path.write_text("tea,bread\nbread,tea")
    assert tagger.update(read(topic_documents(9, 1), tag_map=path)).documents == 69


@pytest.mark.parametrize("when", ["train", "update"])
def test_forgetting_keeps_no_word_that_under_three_documents_hold(method, when, tmp_path):
    rows, holders = topic_documents(90), {"abernathy": 1, "zielinski": 2, "smith": 3}
    for word, count in holders.items():
        for row in rows[:count]:
            row["text"] += f" {word}"
    tagger = Tagger.train(rows, method=method, forget_documents=when == "train")
    if when == "update":
        tagger = tagger.update(topic_documents(9, 1), forget_documents=True)
    content = saved(tagger, tmp_path)
    tensors = storage.load(tmp_path / "tagger", "tagger").tensors
    for word, count in holders.items():
        assert (word.encode() in content) == (count >= 3)
        if method == "linear":
            assert np.isin(word_keys([word]), tensors["features.keys"])[0] == (count >= 3)
    if method == "linear":
        assert tensors["features.documents"].min() >= 3 and not len(tensors["held_out.words"])
