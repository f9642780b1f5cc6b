"""What came with format version 2 must open, and answer the same, in every later release.

Never make these files again.
"""

import json
import shutil
from pathlib import Path

import pytest

from firth import Tagger, Vectors, read
from reranking.samples import records
from samples import topic_documents, topic_lines
from web.served import serving

FOLDER = Path(__file__).parents[1] / "fixtures" / "version-2"
NAMES = ["second-stage", "encoder", "names-only", "pmi"]
TEXT = "Steep the <b>oolong</b> leaves, then knead the dough. "
pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")


def answers():
    found = {}
    for name in NAMES:
        tagger = Tagger.load(FOLDER / f"{name}.firth")
        text = records(1, 5)[0]["text"] + " " if name == "second-stage" else TEXT
        fields = {"desk": "a"} if name == "encoder" else None
        for repeats in (1, 40):
            for each in tagger.suggest(text * repeats, title="A comet", fields=fields, k=3):
                found[f"{name}, {repeats} times: {each.label}"] = each.score
    return found


def test_stored_taggers_answer_as_they_did():
    stored = json.loads((FOLDER / "answers.json").read_text())
    scores = {name: value for name, value in stored.items() if not name.endswith("accepted")}
    assert answers() == pytest.approx(scores, abs=1e-4)


def test_a_stored_tagger_accepts_less_of_a_file_with_new_topics():
    tagger, known = Tagger.load(FOLDER / "second-stage.firth"), records(400, 1)
    others = [{"text": each["text"], "tags": ["other"]} for each in topic_documents(150)]
    plain, mixed = (tagger.evaluate(each, precision=0.8) for each in (known, known + others))
    assert plain.unfamiliar_share < 0.1 and 0.2 < mixed.unfamiliar_share < 0.4
    for result in (plain, mixed):
        [row] = (row for row in result.acceptance if row.asked == 0.8)
        assert row.precision > 0.78 and row.accepted > 0.2


def test_a_stored_taggers_quotations_are_neither_served_nor_carried_into_an_update(tmp_path):
    tagger = Tagger.load(FOLDER / "encoder.firth")
    assert "(id " in str(tagger.suggest(TEXT, explain=True)[0].evidence)
    with serving(FOLDER / "encoder.firth") as client:
        reply = client.post("/api/taggers/encoder/explain", json={"text": TEXT}).text
    assert "of its examples" in reply and "(id " not in reply
    tagger.update(topic_documents(3, 1)).save(tmp_path / "updated")
    assert b"(id " not in (tmp_path / "updated").read_bytes()


@pytest.mark.parametrize("name", NAMES)
def test_stored_taggers_can_be_updated(name):
    tagger = Tagger.load(FOLDER / f"{name}.firth")
    assert tagger.update(topic_documents(30, 1)).documents == tagger.documents + 30


def test_stored_decisions_are_read():
    corpus = read([], decisions=FOLDER / "decisions.sqlite")
    found = [(each.title, each.text, each.tags) for each in corpus]
    assert found == [("A title", "steep", ("tea",)), ("", "knead", ("bread", "oven"))]


def test_stored_resamples_list_the_words_that_they_listed():
    found = Vectors.load(FOLDER / "resampled-vectors.firth").similar_intervals("tea", 3)
    expected = json.loads((FOLDER / "intervals.json").read_text())
    for each, (word, cosine, _, _, recurs) in zip(found, expected, strict=True):
        assert (each.word, each.cosine, each.recurs) == pytest.approx(
            (word, cosine, recurs), abs=1e-4
        )
        assert -1 <= each.low < each.high <= 1


def test_a_stored_checkpoint_goes_on_as_it_would_have(tmp_path):
    checkpoint = shutil.copy(FOLDER / "checkpoint.firth", tmp_path)
    with pytest.warns(match="from epoch 2"):
        vectors = Vectors.train(topic_lines(), dim=8, epochs=3, checkpoint=checkpoint)
    assert vectors.loss == pytest.approx([0.765534, 0.050023, 0.032766], rel=1e-4)
