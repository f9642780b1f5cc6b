"""A real model, from Hugging Face."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from firth.encoder import Encoder

NAME = "Xenova/all-MiniLM-L6-v2"
TEXTS = [
    "My card has not arrived yet.",
    "When will the new card be delivered?",
    "How long should I boil an egg?",
    "Crème brûlée 🍮 für 4 Personen, 東京",
    "Knead the dough until it is smooth. " * 80,
]


@pytest.fixture(scope="module")
def minilm():
    return Encoder.open(NAME)


def test_it_takes_the_8_bit_graph_and_the_base_models_settings(minilm):
    settings, tensors = minilm.contents()
    assert (minilm.name, minilm.width) == (NAME, 384)
    assert (settings["encoder"]["length"], settings["encoder"]["pooling"]) == (256, "mean")
    assert 22e6 < len(tensors["encoder.graph"]) < 24e6
    assert len(minilm.tokens("egg").starts) == 3
    assert len(minilm.tokens("egg " * 254).starts) == 256


def test_texts_that_mean_the_same_are_near(minilm):
    card, delivery, egg = minilm.vectors(TEXTS[:3])
    assert card @ delivery > 0.5 > 0.2 > card @ egg


def test_a_vector_depends_on_neither_the_other_texts_nor_the_threads(minilm):
    with ThreadPoolExecutor(3) as pool:
        alone = np.concatenate(list(pool.map(lambda text: minilm.vectors([text]), TEXTS)))
    assert np.array_equal(alone, minilm.vectors(TEXTS))


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_tokens_cover_the_text_and_add_up_to_its_vector(minilm, text):
    starts, ends, rows = minilm.tokens(text)
    pieces = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    assert "".join(pieces) == text.replace(" ", "")
    assert np.allclose(rows.sum(axis=0), minilm.vectors([text])[0], atol=1e-5)
