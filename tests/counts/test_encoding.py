import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firth import Tokenizer
from firth.counts.tokens import chunks
from firth.counts.tokens.kernels import END
from text_strategies import texts, tokenizers


def encoded(encoder, tokenizer, documents):
    batch = pl.DataFrame({"title": "", "text": pl.Series(documents, dtype=pl.String)})
    found = []
    for ids in encoder.ids(encoder.look_up(chunks.joined_text(batch, tokenizer))):
        words = encoder.lexicon.words
        found += (None if id == END else words[id] for id in ids)
    return found


def plainly(tokenizer, documents):
    return [
        word for text in documents if (words := tokenizer.words(text)) for word in (*words, None)
    ]


@pytest.mark.parametrize("cramped", [False, True])
@given(tokenizer=tokenizers, batches=st.lists(st.lists(texts, min_size=1, max_size=4), max_size=2))
def test_the_encoder_agrees_with_the_tokeniser(cramped, tokenizer, batches):
    encoder = chunks.Chunker(tokenizer, *((4, 20) if cramped else (256, 1000)))
    for documents in batches:
        assert encoded(encoder, tokenizer, documents) == plainly(tokenizer, documents)


def test_chunks_that_share_their_first_or_last_bytes_stay_apart():
    tokenizer = Tokenizer(rules="whitespace")
    stems = ["\0" * size for size in range(12)] + ["abcdefghijklmnopq"[:size] for size in range(18)]
    text = " ".join(f"{stem}{end} {end}{stem}" for stem in stems for end in "\0ab")
    found = encoded(chunks.Chunker(tokenizer), tokenizer, [text, text])
    assert found == plainly(tokenizer, [text, text])
