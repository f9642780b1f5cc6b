"""Counts and vectors find a typed word in the same way."""

import numpy as np
import pytest

from firth import Counts, FirthError, Tokenizer, Vectors
from firth.counts.counts import table_of
from firth.text.vocabulary import nearest_spellings

WORDS = ["masse", "maße", "black", "hole", "black_hole", "c"]


@pytest.fixture(params=["counts", "vectors"])
def index(request):
    if request.param == "counts":
        return table_of(Counts.build(["masse maße black hole c"], vocab=WORDS)).index
    return Vectors(WORDS, np.eye(6), tokenizer=Tokenizer()).index


def test_a_word_is_found_as_the_tokeniser_writes_it(index):
    typed = ["MASSE", "Maße", " black ", "Black Hole", "black-hole"]
    expected = ["masse", "maße", "black", "black_hole", "black_hole"]
    assert [index.spelling(word) for word in typed] == expected


@pytest.mark.parametrize("typed", ["c++", "black + hole", "black - hole"])
def test_signs_are_never_dropped_to_find_a_word(index, typed):
    with pytest.raises(FirthError):
        index.row(typed)


def test_a_word_that_the_tokeniser_splits_is_refused_with_its_parts(index):
    assert index.parts("Hole-Black") == ["hole", "black"]
    assert index.parts("hole - black") == []
    with pytest.raises(FirthError, match=r"splits it into 'x', 'ray'.*keep_hyphens=True"):
        index.row("x-ray")
    with pytest.raises(FirthError, match=r"splits it into 'o', 'clock'.*keep_apostrophes=True"):
        index.row("o’clock")


def test_a_typed_word_keeps_what_the_tokeniser_keeps():
    tokenizer = Tokenizer(keep_case=True, keep_apostrophes=True, stop_words=["the"])
    index = Vectors(["apple", "Apple", "Al's"], np.eye(3), tokenizer=tokenizer).index
    assert list(map(index.spelling, ["Apple", "APPLE", "al’s"])) == ["Apple", "apple", "Al's"]
    with pytest.raises(FirthError, match="leaves it out"):
        index.row("The")


def test_a_uri_is_no_misspelling_of_another():
    known = ["https://example.org/12", "history"]
    assert nearest_spellings("histroy", known) == ["history"]
    assert nearest_spellings("https://example.org/13", known) == []
