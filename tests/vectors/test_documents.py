"""Vectors of whole documents, and the search among them."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from firth import FirthError, FirthWarning, Search, Vectors
from samples import topic_documents, write_lines

POSTS = [
    {"id": "a", "title": "Tea", "text": "Stone."},
    {"id": "b", "title": "", "text": ""},
    {"id": "c", "title": "", "text": "tea"},
]
EXPECTED = [[0.5**0.5] * 2, [0, 0], [1, 0]]


@pytest.fixture
def vectors():
    return Vectors(["tea", "stone"], [[1, 0], [0, 1]], counts=[9, 9])


@pytest.mark.parametrize("frame", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, list])
def test_a_frame_has_a_vector_for_each_row(vectors, frame):
    np.testing.assert_allclose(vectors.embed(frame(POSTS)), EXPECTED, atol=1e-6)


def test_a_file_is_embedded_in_its_order(vectors, run, tmp_path):
    vectors.export(saved := tmp_path / "vectors.txt", format="glove")
    vectors.save(own := tmp_path / "vectors")
    posts = write_lines(tmp_path / "posts.txt", map(json.dumps, POSTS))
    table, array = tmp_path / "out.parquet", tmp_path / "out.NPY"
    written = run("vectors", "embed", own, "--input", posts, "-o", table, "--format", "jsonl")
    assert "3 documents" in written.out and "such as 'b'" in written.err
    assert pl.read_parquet(table)["id"].to_list() == ["a", "b", "c"]
    np.testing.assert_allclose(pl.read_parquet(table)["vector"].to_numpy(), EXPECTED, atol=1e-6)
    assert (
        run("vectors", "embed", saved, "--input", posts, "-o", array, "--format", "glove").code == 0
    )
    np.testing.assert_allclose(np.load(array)[1:], EXPECTED[1:])
    assert "--input" in run("vectors", "embed", own, posts).err
    for wrong in (["--input", posts], ["tea", "-o", array], ["--input", posts, "-o", "out.csv"]):
        assert run("vectors", "embed", own, *wrong).code == 2


def test_words_find_the_document_and_vectors_its_topic():
    documents = [*topic_documents(), {"id": "odd", "text": "a samovar of tea", "tags": ["tea"]}]
    documents += [{"id": "other", "text": "oolong sencha teapot", "tags": ["tea"]}]
    search = Search(documents)
    [best] = search.find("Samovar, for tea?", 1)
    assert (best.document.id, best.words) == ("odd", ["samovar", "tea"])
    assert best.score == pytest.approx(0.9 * best.by_words + 0.1 * best.by_vectors)
    [unshared] = (hit for hit in search.find("kettle", 60) if hit.document.id == "other")
    assert unshared.by_words == 0 and unshared.words == []
    alike = search.like("other")
    assert len(alike) == 10 and {hit.document.tags for hit in alike} == {("tea",)}
    assert "other" not in [hit.document.id for hit in alike]
    assert search.find("zzz") == search.find("") == []


def test_the_search_command(vectors, run, tmp_path):
    vectors.save(saved := tmp_path / "vectors")
    rows = [*POSTS, {"id": "d", "title": "\x1b[31mRed", "text": "stone"}]
    posts = write_lines(tmp_path / "posts.jsonl", map(json.dumps, rows))
    found = run("search", posts, "green", "tea", "--vectors", saved, "--json").json
    assert [hit["id"] for hit in found] == ["c", "a"] and found[0]["by_words"] == pytest.approx(
        1, 1e-3
    )
    shown = run("search", posts, "--like", "a", "--vector-weight", 0).out
    assert "Red" in shown and "\x1b" not in shown
    assert "words alone" in run("search", posts, "tea").err
    for wrong in ([], ["tea", "--like", "a"], ["--like", "z"], ["tea", "--vector-weight", 2]):
        assert run("search", posts, *wrong).code == 2


def test_documents_without_words():
    with pytest.warns(FirthWarning, match="words alone"):
        assert Search(["...", "?"]).find("tea") == []
    with pytest.raises(FirthError, match="no documents"):
        Search([])
