"""Counts and vectors find a typed word in the same way."""

import numpy as np
import pytest

from firth import Counts, FirthError, Tokenizer, Vectors

WORDS = ["masse", "maße", "black", "hole", "black_hole", "c"]


@pytest.fixture(params=["counts", "vectors"])
def model(request):
    if request.param == "counts":
        return Counts.build(["masse maße black hole c"], vocab=WORDS)
    return Vectors(WORDS, np.eye(6), tokenizer=Tokenizer())


def test_a_word_is_found_as_the_tokeniser_writes_it(model):
    typed = ["MASSE", "Maße", " black ", "Black Hole", "black-hole"]
    expected = ["masse", "maße", "black", "black_hole", "black_hole"]
    assert [model.index.spelling(word) for word in typed] == expected


@pytest.mark.parametrize("typed", ["c++", "black + hole", "black - hole"])
def test_signs_are_never_dropped_to_find_a_word(model, typed):
    with pytest.raises(FirthError):
        model.index.row(typed)
