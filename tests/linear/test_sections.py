"""Texts far longer than the training documents."""

import tracemalloc
import warnings

import numpy as np
import pytest

from firth import Tagger
from firth.arrays.ragged import Ragged
from firth.features.passages import Texts
from firth.runtime import twins

TOPICS = [f"topic{number}" for number in range(24)]


def words_of(topic, count, random):
    """Half are the topic's own, from six, and half are general."""
    own = [f"{topic.removeprefix('topic')}x{at}" for at in random.integers(0, 6, count)]
    general = [f"g{at}" for at in random.integers(0, 50, count)]
    return " ".join(np.where(random.random(count) < 0.5, own, general))


@pytest.fixture(scope="module", params=[8, 60], ids=["titles", "abstracts"])
def tagger(request):
    random, field = np.random.default_rng(0), "title" if request.param < 10 else "text"
    return Tagger.train(
        {"text": "", field: words_of(topic, request.param, random), "tags": [topic]}
        for topic in TOPICS * 12
    )


@pytest.fixture(scope="module")
def paper():
    """Mostly on one topic, with a few lines on each of the others."""
    random = np.random.default_rng(1)
    topics = [topic for other in TOPICS[1:] for topic in ("topic0", other)]
    return "".join(f"<p>{words_of(topic, 60, random)}</p>\n" for topic in topics)


def test_the_main_topic_stands_far_above_those_in_passing(tagger, paper):
    best, second = tagger.suggest(paper, k=2)
    assert best.tag == "topic0" and best.score > 0.5 > second.score


@pytest.mark.parametrize("title", [None, "On 0x1 and 0x2"])
def test_explanations_add_up_and_point_into_the_whole_text(tagger, paper, title):
    found = tagger.suggest(paper, title=title, k=len(TOPICS), explain=True)
    for each in (*found[:2], found[-1]):
        assert each.bias + sum(part.weight for part in each.evidence) == pytest.approx(each.logit)
        assert [part.kind for part in each.evidence].count("sections") == 1
        for part in each.evidence:
            for field, start, end in part.places:
                quoted = (title if field == "title" else paper)[start:end]
                assert tagger.tokenizer.words(quoted) == part.word.split()
    words = [part for part in found[0].evidence if part.kind == "word"]
    assert words[0].word.startswith("0x") and len(words[0].places) > 2


def test_a_long_text_scores_the_same_however_it_is_asked_about(tagger, paper):
    every = tagger.suggest(paper, k=100)
    assert len(every) == len(TOPICS) and tagger.suggest(paper, k=3) == every[:3]
    batch = [{"text": "3x1 3x2"}, {"text": paper}, {"text": "4x1"}]
    found = [each.suggestions for each in tagger.suggest_many(batch)]
    assert found == [tagger.suggest(document["text"]) for document in batch]

    columns = tagger._model.tags.columns_of([every[-1].tag, every[0].tag])
    asked = Ragged.of_rows(np.array([columns, columns]))
    scores = tagger._model.rank(Texts(["", ""], ["3x1", paper]), 1, asked).asked
    assert scores[2:] == pytest.approx([every[-1].score, every[0].score])


def test_a_long_text_of_unknown_words_gets_nothing(tagger):
    assert tagger.suggest("zzz qqq " * 1000) == []


def test_known_words_at_the_very_end_count(tagger):
    assert tagger.suggest("zzz qqq " * 1000 + "5x1 5x2 5x3 5x4")[0].tag == "topic5"


def peak_of(call, *arguments):
    tracemalloc.start()
    try:
        call(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("call", ["apply", "explain"])
def test_each_further_byte_of_a_long_text_costs_only_a_few(tagger, paper, call, monkeypatch):
    """Small pieces and runs let a short text stand for one of many megabytes."""
    monkeypatch.setattr("firth.text.tokenizer._PIECE", 2_000)
    monkeypatch.setattr("firth.tagging.linear.sections._WORDS_AT_ONCE", 2_000)

    def ask(text):
        if call == "explain":
            return tagger.suggest(text, k=1, explain=True)
        with warnings.catch_warnings(action="ignore"):
            return tagger.apply([{"text": text}])

    twins.load_kernels()
    ask(paper)
    short, long = paper * 3, paper * 12
    assert peak_of(ask, long) - peak_of(ask, short) < 8 * (len(long) - len(short))


def test_pieces_and_runs_change_no_score_or_reason(tagger, paper, monkeypatch):
    whole = tagger.suggest(paper, title="On 3x1", explain=True)
    monkeypatch.setattr("firth.text.tokenizer._PIECE", 300)
    monkeypatch.setattr("firth.tagging.linear.sections._WORDS_AT_ONCE", 200)
    assert tagger.suggest(paper, title="On 3x1", explain=True) == whole
