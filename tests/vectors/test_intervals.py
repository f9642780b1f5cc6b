"""Resamples, the intervals that they give, and axes."""

import numpy as np
import pytest

from firth import Counts, FirthError, FirthWarning, Tokenizer, Vectors, read
from firth.counts.tokens.resampling import resampled
from firth.counts.tokens.stream import TokenStream
from samples import TOPICS, topic_lines

QUICK = {"method": "svd", "dim": 8}


def at(*degrees):
    return [[np.cos(np.radians(angle)), np.sin(np.radians(angle))] for angle in degrees]


@pytest.fixture
def vectors():
    resamples = [at(0, angle, 62, 180) for angle in (59, 60, 61, 63)]
    counts = [50, 3, 50, 50]
    words = ["hot", "warm", "mild", "cold"]
    return Vectors(words, at(0, 60, 62, 180), counts=counts, resamples=resamples)


def test_every_question_gives_a_pair_the_same_interval(vectors):
    [warm] = vectors.similar_intervals("hot", 1)
    assert warm.recurs == 0.75 and 0.35 < warm.low < warm.cosine < warm.high < 0.65
    low, high = vectors.cosine_intervals(["hot"], ["warm", "cold"])
    np.testing.assert_allclose([low[0], high[0]], [[warm.low, -1], [warm.high, -1]], atol=1e-6)
    [placed] = vectors.axis("cold", "hot", "warm")
    assert placed == pytest.approx(warm[:4])


def mixed_documents(seed):
    """Of 500 words, a document prefers those of its topic, and repeats a few by chance."""
    random = np.random.default_rng(seed)
    usual = 1 / np.arange(10, 510)
    for topic in random.integers(10, size=400):
        shares = usual * np.where(np.arange(500) % 10 == topic, 6, 1) * random.gamma(0.3, size=500)
        yield " ".join(f"w{word}" for word in random.choice(500, 40, p=shares / shares.sum()))


@pytest.mark.filterwarnings("ignore:Trust neither")
def test_the_nearest_words_intervals_cover_their_cosines_in_another_sample():
    options = {"method": "svd", "dim": 48}
    vectors = Vectors.train(list(mixed_documents(0)), bootstrap=10, **options)
    fresh = Vectors.train(list(mixed_documents(1)), **options)
    listed, low, high, again = np.transpose(
        [
            (each.cosine, each.low, each.high, fresh.cosines([word], [each.word]).item())
            for word in vectors.words[:300:10]
            for each in vectors.similar_intervals(word)
            if word in fresh and each.word in fresh
        ]
    )
    assert (listed - again).mean() > 0.1
    assert 0.9 < ((low <= again) & (again <= high)).mean() < 0.995


def test_a_resample_that_lacks_a_word_says_nothing_of_it():
    lacking = [[1, 0], [0, 0]]
    vectors = Vectors(["a", "b"], at(0, 60), resamples=[at(0, 60), lacking, at(0, 60)])
    with pytest.warns(FirthWarning, match="for a. They rest on so few documents"):
        assert vectors.similar_intervals("b")[0][2:] == pytest.approx((0.5, 0.5, 2 / 3), abs=1e-3)
    once = Vectors(["a", "b"], at(0, 60), resamples=[at(0, 60), lacking])
    with pytest.warns(FirthWarning):
        assert once.similar_intervals("a")[0][2:4] == (-1, 1)


def test_nothing_is_sure_of_a_word_that_only_pretrained_vectors_have():
    init = Vectors(["tea", "king", "queen"], at(0, 90, 91))
    vectors = Vectors.train(topic_lines(), init=init, bootstrap=2, epochs=1)
    with pytest.warns(FirthWarning, match="for queen"):
        assert vectors.similar_intervals("king", 1)[0][2:] == (-1, 1, 0)


def test_the_commands_show_counts_and_intervals(vectors, run, tmp_path):
    vectors.save(file := tmp_path / "vectors")
    [warm] = run("vectors", "similar", file, "hot", "-k", 1, "--json").json
    assert (warm["count"], warm["recurs"]) == (3, 0.75) and warm["low"] < 0.5 < warm["high"]
    common = run("vectors", "similar", file, "hot", "--min-count", 4, "--json").json
    assert [(each["word"], each["recurs"]) for each in common] == [("mild", 1), ("cold", 1)]
    cell = run("vectors", "cosines", file, "hot", "warm", "--json").json["hot"]["warm"]
    assert cell == pytest.approx({name: warm[name] for name in ("cosine", "low", "high")})
    shown = f"0.500 ({warm['low']:.2f} to {warm['high']:.2f})"
    assert shown in run("vectors", "cosines", file, "hot", "warm").out
    placed = run("vectors", "axis", file, "--from", "hot,warm", "--to", "cold", "--json").json
    assert [each["word"] for each in placed] == ["mild"] and placed[0]["high"] < 0


def test_what_an_axis_or_an_interval_lacks_is_named():
    plain = Vectors(["hot", "cold", "mild"], at(0, 180, 80))
    assert plain.axis("cold", "hot", ["mild", "cold"]) == [
        ("cold", -1, None, None),
        ("mild", pytest.approx(np.cos(np.radians(80))), None, None),
    ]
    for call, message in (
        (lambda: plain.axis(["hot", "mild"], ["mild", "hot"]), "are the same"),
        (lambda: plain.axis([], "hot"), "at least one word"),
        (lambda: plain.similar_intervals("hot"), "bootstrap=20"),
        (lambda: plain.similar("hot", min_count=2), "have none"),
        (lambda: Vectors(["a"], [[1]], resamples=[[[1, 2]]] * 2), "shape"),
        (lambda: Vectors.train(Counts.build(topic_lines()), bootstrap=2), "Give the text"),
        (lambda: Vectors.train(topic_lines(15), bootstrap=2), "too short"),
    ):
        with pytest.raises(FirthError, match=message):
            call()


def test_a_resample_draws_whole_documents_with_replacement():
    stream = TokenStream.read(read([f"a{n} b{n}" for n in range(300)]), Tokenizer())
    stream = stream.limited(words=[f"{letter}{n}" for n in range(300) for letter in "ab"])
    counts = resampled(stream, np.random.default_rng(0)).vocabulary.counts.reshape(300, 2)
    assert (counts[:, 0] == counts[:, 1]).all() and counts.sum() == 600
    assert (counts == 0).mean() == pytest.approx(1 / np.e, abs=0.06)


@pytest.mark.parametrize("method", ["svd", "blend", "glove"])
def test_bootstrap_leaves_the_vectors_as_they_are(method, tmp_path):
    lines, options = topic_lines(), {"method": method, "dim": 8}
    Vectors.train(lines, bootstrap=3, threads=1, **options).save(tmp_path / "one")
    Vectors.train(lines, bootstrap=3, threads=2, **options).save(tmp_path / "two")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()
    vectors = Vectors.load(tmp_path / "one")
    assert np.array_equal(vectors.matrix, Vectors.train(lines, **options).matrix)
    assert len({each.tobytes() for each in vectors.resamples}) == 3
    found = vectors.similar_intervals("tea", 7)
    assert all(each.low < each.high for each in found)
    assert np.mean([each.recurs for each in found if each.word in TOPICS["tea"]]) > 0.5


def test_one_long_document_is_resampled_by_passages():
    with pytest.warns(FirthWarning, match="passages of 500 words"):
        vectors = Vectors.train([" ".join(topic_lines(700))], bootstrap=2, **QUICK)
    assert vectors.resamples.any(axis=2).all()
