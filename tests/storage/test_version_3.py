"""What came with format version 3 must open, and answer the same, in every later release.

Never make these files again.
"""

import json
import shutil
from pathlib import Path

import pytest

from firth import Tagger, Vectors, read
from samples import topic_documents, zipf_lines

FOLDER = Path(__file__).parents[1] / "fixtures" / "version-3"
NAMES = ["no-tag", "forgetting", "encoder", "pmi"]
TEXTS = ["Steep the <b>oolong</b> leaves, then knead the dough.", "the orbit of a comet"]
pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")


def answers():
    return {
        f"{name}, {text}: {each.tag}": each.score
        for name in NAMES
        for text in TEXTS
        for each in Tagger.load(FOLDER / f"{name}.firth").suggest(text)
    }


def test_stored_taggers_answer_as_they_did():
    assert answers() == pytest.approx(json.loads((FOLDER / "answers.json").read_text()), abs=1e-4)


def test_a_stored_tagger_accepts_that_no_tag_fits(tmp_path):
    texts = [each["text"] for each in topic_documents(300, 1)]
    result = Tagger.load(FOLDER / "no-tag.firth").apply(texts, output=tmp_path / "out.csv")
    assert result.promised and set(result.per_tag) == {"bread", "tea", "(no tag)"}
    assert min(result.per_tag.values()) > 80


@pytest.mark.parametrize("name", NAMES)
def test_stored_taggers_can_be_updated_and_know_their_decisions(name):
    tagger = Tagger.load(FOLDER / f"{name}.firth")
    assert tagger.update(topic_documents(30, 1)).documents == tagger.documents + 30
    again = tagger.update(read([], decisions=FOLDER / "decisions.sqlite"))
    assert again.documents == tagger.documents


def test_stored_decisions_replace_only_the_tags_that_they_saw():
    rows = [
        {"id": "1", "text": "steep the leaves", "tags": ["bread"]},
        {"id": "2", "text": "knead the dough", "tags": ["stars"]},
    ]
    found = [(each.text, each.tags) for each in read(rows, decisions=FOLDER / "decisions.sqlite")]
    assert found == [
        ("steep the leaves", ("tea",)),
        ("knead the dough", ("stars",)),
        ("a comet", ("(no tag)",)),
    ]


def test_a_stored_checkpoint_goes_on_as_it_would_have(tmp_path):
    checkpoint = shutil.copy(FOLDER / "checkpoint.firth", tmp_path)
    options = {"method": "glove", "dim": 8, "epochs": 6, "checkpoint": checkpoint}
    with pytest.warns(match="from epoch 2"):
        vectors = Vectors.train(zipf_lines(100, 100), **options)
    assert vectors.loss[2:] == pytest.approx([0.0329954, 0.0320431, 0.0312203, 0.030351], rel=1e-4)
