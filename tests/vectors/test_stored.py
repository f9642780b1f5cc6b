"""Building `Vectors`, and firth's own file."""

import numpy as np
import pytest

from firth import FirthError, Tokenizer, Vectors, storage
from firth.vectors import Snapshots


def test_everything_survives_saving(tmp_path):
    frames = np.arange(6, dtype=np.float32).reshape(3, 1, 2)
    Vectors(
        ["ice cream", "и\n"],
        [[1, 2], [3, 4]],
        counts=[7, 5],
        tokenizer=Tokenizer(rules="whitespace"),
        settings={"method": "glove"},
        loss=[0.5, 0.25],
        snapshots=Snapshots(("ice cream",), frames),
    ).save(tmp_path / "a.txt")
    loaded = Vectors.load(tmp_path / "a.txt")
    assert loaded.words == ["ice cream", "и\n"]
    assert loaded.matrix.tolist() == [[1, 2], [3, 4]]
    assert loaded.counts.tolist() == [7, 5]
    assert loaded.tokenizer == Tokenizer(rules="whitespace")
    assert (loaded.settings, loaded.loss) == ({"method": "glove"}, [0.5, 0.25])
    assert loaded.snapshots.words == ("ice cream",)
    assert np.array_equal(loaded.snapshots.matrices, frames)
    loaded.save(tmp_path / "b")
    assert (tmp_path / "b").read_bytes() == (tmp_path / "a.txt").read_bytes()


@pytest.mark.parametrize(
    ("words", "matrix", "message"),
    [
        ([], np.zeros((0, 2)), "at least one word"),
        (["a"], [[1], [2]], "shape"),
        (["a", "b"], [[1], [2, 3]], "table of numbers"),
        (["a", "a"], [[1], [2]], "'a' has two vectors"),
        (["a", "b"], [[1], [np.nan]], "'b' is not finite"),
    ],
)
def test_words_and_matrix_must_fit(words, matrix, message):
    with pytest.raises(FirthError, match=message):
        Vectors(words, matrix)


def test_damaged_and_other_files_are_refused_by_name(tmp_path):
    path = tmp_path / "v.firth"
    Vectors(["a"], [[1, 2]]).save(path)
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(FirthError, match=r"v\.firth is damaged"):
        Vectors.load(path)
    tensors = {"words": storage.pack_strings("ab"), "matrix": np.ones((1, 2), np.float32)}
    storage.save(path, "vectors", {"tokenizer": None}, tensors)
    with pytest.raises(FirthError, match=r"v\.firth is damaged"):
        Vectors.load(path)
    storage.save(path, "tagger", {}, tensors)
    with pytest.raises(FirthError, match="holds a tagger"):
        Vectors.load(path)
