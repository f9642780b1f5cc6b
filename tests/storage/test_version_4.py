"""What came with format version 4 must open, and answer the same, in every later release.

Never make these files again.
"""

import json
from pathlib import Path

import pytest

from firth import Tagger, read
from reranking.samples import records
from samples import topic_documents

FOLDER = Path(__file__).parents[1] / "fixtures" / "version-4"
NAMES = ["second-stage", "encoder", "pmi"]
TEXT = "Steep the <b>oolong</b> leaves, then knead the dough. " + records(1, 5)[0]["text"]
pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")


def answers():
    taggers = {name: Tagger.load(FOLDER / f"{name}.firth") for name in NAMES}
    return {
        f"{name}: {each.tag}": each.score for name in NAMES for each in taggers[name].suggest(TEXT)
    }


def test_stored_taggers_answer_as_they_did():
    assert answers() == pytest.approx(json.loads((FOLDER / "answers.json").read_text()), abs=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_stored_taggers_can_be_updated(name):
    tagger = Tagger.load(FOLDER / f"{name}.firth")
    assert tagger.update(topic_documents(30, 1)).documents == tagger.documents + 30


def test_a_stored_tagger_of_several_columns():
    tagger = Tagger.load(FOLDER / "columns.firth")
    found = {f"{each.column}: {each.tag}": each.score for each in tagger.suggest(TEXT)}
    expected = json.loads((FOLDER / "columns.json").read_text())
    assert found == pytest.approx(expected, abs=1e-4)
    updated = tagger.update([{"text": "hops and malt", "area": "beer", "priority": "low"}])
    assert [own.documents for own in updated.columns.values()] == [31, 31]


def test_a_stored_tagger_splits_each_script_as_it_did():
    """A new ICU with other dictionaries would take a new version of the rules."""
    tagger = Tagger.load(FOLDER / "scripts.firth")
    for text, (words, scores) in json.loads((FOLDER / "scripts.json").read_text("utf-8")).items():
        assert tagger.tokenizer.words(text) == words.split()
        found = {each.tag: each.score for each in tagger.suggest(text)}
        assert found == pytest.approx(scores, abs=1e-4)
    assert tagger.update([{"text": "狗在花园", "tags": ["pets"]}]).tokenizer == tagger.tokenizer


def test_a_stored_sample_is_found_again_among_its_rows():
    tagger = Tagger.load(FOLDER / "pmi.firth")
    texts = [{"id": each["id"], "text": each["text"]} for each in topic_documents(40, 1)]
    found = tagger._checks(read(texts, decisions=FOLDER / "decisions.sqlite"), None)[""].sample()
    assert (found.checked, found.unanswered, found.known.count()) == (10, 0, 10)
