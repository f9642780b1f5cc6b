"""Finding themes, in invented texts whose topics are known."""

from string import ascii_lowercase

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from encoders import bag_of_embeddings
from firth import Tokenizer
from firth.corpus.checks.repeats import originals_of, without_boilerplate
from firth.encoder import Encoder
from firth.features.document_vectors import DocumentSpace
from firth.features.passages import Texts
from firth.features.sentence_vectors import DocumentEncoder
from firth.runtime import twins
from firth.runtime.parallel import Pool
from firth.runtime.workspace import Workspace
from firth.tagging.method import Setup
from firth.tagging.themes import clustering, finding
from firth.tagging.themes.consensus import consensus, steadiness
from firth.tagging.themes.finding import NO_THEME, find_themes
from firth.tagging.themes.self_training import Profiles

LETTERS = np.random.default_rng(0).choice(list(ascii_lowercase), (40, 12, 6))
WORDS = np.array([["".join(word) for word in row] for row in LETTERS])
"""A row for each topic. The last two are for any."""
NOTICE = "This message is meant only for the person to whom it was sent and for nobody else"


@pytest.fixture(autouse=True)
def few_runs(monkeypatch):
    monkeypatch.setattr(clustering, "_MOST_RUNS", 8)


def on_topics(sizes):
    random = np.random.default_rng(1)
    topics = random.permutation(np.arange(len(sizes)).repeat(sizes))
    rows = ([*random.choice(WORDS[at], 5), *random.choice(WORDS[-2:].ravel(), 4)] for at in topics)
    return [" ".join(random.permutation(row)) for row in rows], topics


def untitled(texts):
    return Texts([""] * len(texts), texts)


def find(texts, count=None, **setup):
    return find_themes(untitled(texts), count, Setup(Tokenizer(), **setup))


def cleaned(texts):
    with Pool(1) as pool:
        return without_boilerplate([pl.Series(texts)], pool)[0].to_list()


@pytest.mark.parametrize("sizes", [[40, 40], [30] * 12, [300, 100, 40, 20]])
@pytest.mark.parametrize("told", [True, False])
def test_topics_are_found_whatever_their_number_and_sizes(sizes, told):
    texts, topics = on_topics(sizes)
    found = find(texts, len(sizes) if told else None)
    assert adjusted_rand_score(topics, found.themes) == 1
    assert np.bincount(found.themes).tolist() == sizes
    assert found.steadiness.min() > 0.8


def test_a_topic_that_had_to_be_split_is_unsteady():
    found = find(on_topics([200, 40, 40])[0], 4)
    assert found.steadiness[:2].max() < 0.8 < found.steadiness[2:].min()


@pytest.mark.usefixtures("tiny_allowances")
def test_threads_and_memory_change_nothing():
    texts, _ = on_topics([60] * 5)
    first, second = find(texts, 7), find(texts, 7, threads=3, workspace=Workspace.of("1MB"))
    assert [part.tobytes() for part in first[:5]] == [part.tobytes() for part in second[:5]]


def test_documents_beyond_the_sample_are_placed(monkeypatch):
    monkeypatch.setattr(finding, "SAMPLE", 120)
    monkeypatch.setattr(finding, "_PLACED_AT_ONCE", 50)
    texts, topics = on_topics([80] * 3)
    found = find(texts, 3)
    assert adjusted_rand_score(topics, found.themes) == 1
    np.testing.assert_allclose(np.linalg.norm(found.vectors, axis=1), 1, rtol=1e-5)


def test_an_encoder_joins_topics_that_share_no_word(tmp_path):
    meanings = {word: np.eye(3)[at // 2] for at in range(6) for word in WORDS[at]}
    encoder = DocumentEncoder(Encoder.open(bag_of_embeddings(tmp_path, meanings)))
    texts, topics = on_topics([30] * 6)
    assert adjusted_rand_score(topics // 2, find(texts, 3, encoder=encoder).themes) == 1


def test_a_document_on_another_topic_fits_no_theme():
    texts, _ = on_topics([40] * 3)
    found = find([*texts, "", "42", " ".join(WORDS[20]), " ".join(WORDS[-1])], 3)
    assert np.flatnonzero(found.themes == NO_THEME).tolist() == [120, 121, 122, 123]
    assert found.typicality[:120].min() > 0.2 and not found.typicality[120:].any()


@pytest.mark.parametrize("count", [None, 5])
@pytest.mark.parametrize(("documents", "length", "words"), [(400, 3, 480), (60, 40, 50), (5, 5, 9)])
def test_noise_has_no_themes(documents, length, words, count):
    chances = 1 / np.arange(1, words + 1)
    shape, random = (documents, length), np.random.default_rng(2)
    rows = random.choice(WORDS.ravel()[:words], shape, p=chances / chances.sum())
    texts = [" ".join(row) + f". {NOTICE}" * (at % 2) for at, row in enumerate(rows)]
    found = find(texts, count)
    assert (found.themes == NO_THEME).all() and not len(found.steadiness)


def test_more_themes_than_documents_can_fill_are_cut_down():
    found = find(on_topics([10] * 4)[0], 50)
    assert np.bincount(found.themes[found.themes >= 0], minlength=1).min() >= 3


def test_copies_and_boilerplate_make_no_theme():
    texts, topics = on_topics([50] * 3)
    endings = ["", f" {NOTICE}", "\nSent from my slate"]
    signed = [text + endings[at % 3] for at, text in enumerate(texts)]
    found = find([*signed, *(f"Out of office until {day} May!" for day in range(60))])
    assert adjusted_rand_score(topics, found.themes[:150]) == 1
    assert (found.themes[150:] == NO_THEME).all() and (found.originals[150:] == 150).all()
    assert [text.strip() for text in found.texts.bodies[:150]] == texts


def test_a_signature_takes_no_words_from_the_sentence_before_it():
    texts = [f"{text} on my card?" for text in on_topics([10])[0]]
    signed = [f"{text}\nKind regards,\nBo\nSent from my slate" for text in texts]
    assert [text.strip() for text in cleaned(signed)] == texts


def test_an_answer_that_says_nothing_fits_no_theme():
    texts, topics = on_topics([40] * 3)
    texts = [text + " no, nothing" * int(at == 0) for text, at in zip(texts, topics, strict=True)]
    found = find([*texts, "No", "Nothing.", WORDS[0, 0]], 3)
    assert found.themes[120:].tolist() == [NO_THEME, NO_THEME, found.themes[topics.argmin()]]


def test_the_vectors_are_the_same_before_the_kernels_are_loaded(monkeypatch):
    texts, vectors = untitled([" ".join(on_topics([9] * 9)[0][at::20]) for at in range(20)]), []
    for loaded in (False, True):
        monkeypatch.setattr(twins, "worth_a_kernel", lambda _, loaded=loaded: loaded)
        with Pool(1) as pool:
            _, documents = DocumentSpace.fit(Tokenizer(), texts, np.zeros((20, 0)), pool)
        vectors.append(documents.vectors.tobytes())
    assert vectors[0] == vectors[1]


def test_a_common_answer_is_no_boilerplate():
    texts = [f"Far too dear. {text}" for text in on_topics([10])[0]]
    assert cleaned(texts) == on_topics([10])[0]
    assert cleaned([*texts, *["Far too dear"] * 5])[:10] == texts


def test_boilerplate_of_one_part_goes_from_all():
    few, many = on_topics([10])[0], on_topics([0, 1000])[0]
    parts = [[f"{text}. {NOTICE}" for text in few], [f"{many[0]}. {NOTICE}", *many[1:], "", "?"]]
    with Pool(1) as pool:
        first, second = without_boilerplate(list(map(pl.Series, parts)), pool)
    assert [*first, second[0]] == [f"{text}. " for text in [*few, many[0]]]
    assert second[1:].to_list() == parts[1][1:]


def test_only_long_texts_are_near_copies():
    long, short = " ".join(WORDS[:3].ravel()), "How do I change the pin of my "
    texts = [long, f"{short}card", f"{long} indeed", f"{short}phone", f"{short.upper()}card?"]
    assert originals_of(pl.DataFrame({"title": "", "text": texts})).tolist() == [0, 1, 0, 3, 1]


def test_a_document_is_scored_as_if_it_had_not_been_counted():
    texts, topics = on_topics([20] * 3)
    with Pool(1) as pool:
        _, documents = DocumentSpace.fit(Tokenizer(), untitled(texts), np.zeros((60, 0)), pool)
    profiles = Profiles.of(documents, topics, 3, 1)
    without = Profiles.of(documents, np.append(-1, topics[1:]), 3, 1)
    row, own = documents.tf_idf.toarray()[0], topics[0]
    observed, expected = without.counts[:, own], profiles.shares * without.sizes[own]
    ratios = np.log((observed + profiles.pseudo_count) / (expected + profiles.pseudo_count))
    cosine = documents.vectors[0] @ without.sums[own] / np.linalg.norm(without.sums[own])
    score = profiles.scores(documents, topics)[0, own]
    assert score == pytest.approx(row @ ratios / row.sum() + cosine, rel=1e-4)


def test_the_consensus_follows_most_runs_whatever_their_numbering():
    runs = np.array([[0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 1, 1]])
    groups = consensus(list(runs), 2)
    assert adjusted_rand_score(runs[0], groups) == 1
    means = [(1 + 1 + 2 / 3) / 3, (1 + 1 + 3 / 4) / 3]
    np.testing.assert_allclose(steadiness(runs[0], list(runs), 2), means, rtol=1e-6)
