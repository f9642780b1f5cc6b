"""svd and blend, from text to vectors."""

import random
from dataclasses import replace

import numpy as np
import pytest

from firth import Counts, FirthError, FirthWarning, Vectors
from firth.counts.counts import table_of
from firth.vectors.training.blend import smallness
from firth.vectors.training.tiles import Layout
from samples import TOPICS, topic_lines, write_lines, zipf_lines

METHODS = pytest.mark.parametrize("method", ["svd", "blend"])


def assert_topics_found(vectors):
    for words in TOPICS.values():
        for word in words:
            assert {found for found, _ in vectors.similar(word, 3)} <= set(words)


@METHODS
@pytest.mark.parametrize("dim", [8, 100])
def test_planted_topics_are_found(method, dim):
    vectors = Vectors.train(topic_lines(), method=method, dim=dim)
    assert vectors.matrix.shape == (29, dim)
    assert_topics_found(vectors)


@METHODS
@pytest.mark.usefixtures("tiny_allowances")
def test_threads_and_memory_never_change_the_bytes(method, tmp_path):
    lines = zipf_lines(6100, 4200)
    few_epochs = {"epochs": 2} if method == "blend" else {}

    def saved(**options):
        vectors = Vectors.train(lines, method=method, dim=8, min_count=1, **few_epochs, **options)
        assert Layout.wide(len(vectors), vectors.settings["tokens"]).blocks == 4
        vectors.save(tmp_path / "vectors")
        return (tmp_path / "vectors").read_bytes()

    assert saved(threads=1) == saved(threads=3) == saved(threads=2, memory="3MB") != saved(seed=1)


@METHODS
@pytest.mark.parametrize("options", [{}, {"window": 5, "subsample": 0.03}])
def test_counts_give_the_vectors_of_their_text(method, options):
    lines = topic_lines()
    from_counts = Vectors.train(Counts.build(lines, **options), method=method, dim=8)
    from_text = Vectors.train(lines, method=method, dim=8, **options)
    assert np.array_equal(from_counts.matrix, from_text.matrix)
    assert_topics_found(from_counts)


@METHODS
def test_another_seed_keeps_most_neighbours(method):
    draw = random.Random(0)
    # The words stand on a circle, and a line keeps to a part of it.
    centres = (draw.randrange(300) for _ in range(1000))
    lines = [" ".join(f"w{round(draw.gauss(at, 15)) % 300}" for _ in range(20)) for at in centres]
    one, other = (Vectors.train(lines, method=method, dim=16, seed=seed) for seed in (0, 1))
    lists = zip(one.similar_many(one.words), other.similar_many(one.words), strict=True)
    assert np.mean([len(dict(a).keys() & dict(b).keys()) for a, b in lists]) > 8


@METHODS
@pytest.mark.parametrize("lines", [["a b c a b c"] * 50, ["a b", "c"] * 5, ["the <unk> sat"] * 10])
@pytest.mark.parametrize("dim", [1, 8])
def test_the_smallest_corpora_give_finite_vectors(method, lines, dim):
    vectors = Vectors.train(lines, method=method, dim=dim)
    assert vectors.matrix.shape == (3, dim)
    assert vectors.matrix.any()


def test_svd_says_what_it_cannot_use():
    with pytest.raises(FirthError, match="nothing to factorise"):
        Vectors.train(["a a"] * 9, method="svd", dim=8)
    for name, value in {"epochs": 3, "alpha": 0.5, "schedule": "cyclic", "patience": 1}.items():
        with pytest.warns(FirthWarning, match=f"`{name}` .* no effect on svd"):
            Vectors.train(topic_lines(), method="svd", dim=8, **{name: value})


def test_patience_alone_has_no_effect():
    with pytest.warns(FirthWarning, match="`patience` has no effect without `early_stop`"):
        Vectors.train(topic_lines(), method="glove", dim=8, patience=1)


def test_a_resumed_blend_has_the_same_bytes(tmp_path):
    lines, checkpoint = topic_lines(), tmp_path / "checkpoint"
    Vectors.train(lines, dim=8, epochs=2, checkpoint=checkpoint)
    with pytest.warns(FirthWarning, match="epoch 2"):
        resumed = Vectors.train(lines, dim=8, epochs=4, checkpoint=checkpoint)
    assert np.array_equal(resumed.matrix, Vectors.train(lines, dim=8, epochs=4).matrix)


def test_blend_is_the_default_and_flags_win(run, tmp_path):
    text, out = write_lines(tmp_path / "text.txt", topic_lines()), tmp_path / "vectors"
    flags = "--dim 8 --epochs 3 --x-max 7 --window 2 --subsample 0 --json".split()
    printed = run("vectors", "train", text, "-o", out, *flags).json
    expected = {"method": "blend", "epochs": 3, "x_max": 7, "window": 2, "subsample": 0}
    assert expected.items() <= printed["settings"].items()
    assert Vectors.load(out).settings == printed["settings"]
    assert len(printed["loss"]) == 3


def test_defaults_follow_the_size_of_the_corpus():
    def settings(documents, **options):
        return Vectors.train(documents, dim=2, **options).settings

    small, large = settings(topic_lines()), settings(zipf_lines(5000, 200))
    assert small["epochs"] > large["epochs"] and small["subsample"] > large["subsample"]
    assert small["refit_pairs"] / small["tokens"] > large["refit_pairs"] / large["tokens"]
    huge = Counts(replace(table_of(Counts.build(topic_lines())), tokens=270_000_000))
    assert (small["x_max"], settings(huge, method="glove")["x_max"]) == (10, 30)
    assert Layout.wide(20_000_000, 1).block_rows <= 2**16


def test_the_blend_keeps_the_svd_only_on_a_small_corpus():
    assert [smallness(tokens) for tokens in (500_000, 8_000_000, 270_000_000)] == [1, 0.5, 0]


@pytest.mark.parametrize("option", [{"watch": "tea"}, {"callback": print}, {"init": "missing"}])
def test_svd_refuses_glove_options_before_reading(option):
    with pytest.raises(FirthError, match=r"svd (has none|would turn)"):
        Vectors.train("missing", method="svd", **option)
