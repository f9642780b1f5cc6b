"""The query, evaluation and export commands, end to end."""

import subprocess
import sys

import pytest

from firth import Vectors


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "royal.txt"
    path.write_text("man 1 0 0\nwoman 0 1 0\nking 1 0 1\nqueen 0 1 1\n[b]x -1 -1 0\n")
    return path


def test_similar_and_analogy(run, path):
    nearest = run("vectors", "similar", path, "King", "-k", "1", "--json").json
    assert nearest == [{"word": "man", "cosine": pytest.approx(0.5**0.5)}]
    answers = run("vectors", "analogy", path, "man", "king", "woman", "--json").json
    assert [answer["word"] for answer in answers] == ["queen", "[b]x"]
    summed = run("vectors", "similar", path, "king", "-", "man", "+", "woman", "--json").json
    assert summed == [answer | {"cosine": pytest.approx(answer["cosine"])} for answer in answers]
    assert "[b]x" in run("vectors", "analogy", path, "man", "king", "woman", "--method=3CosMul").out


def test_cosines_and_embed(run, path):
    table = run("vectors", "cosines", path, "king", "queen", "--json").json
    assert table["king"] == pytest.approx({"king": 1, "queen": 0.5})
    assert "0.500" in run("vectors", "cosines", path, "king", "queen").out
    text = run("vectors", "embed", path, "A woman.", "--json").json
    assert (text["vector"], text["nearest"][0]["word"]) == ([0, 1, 0], "woman")


def test_evaluate(run, path, tmp_path):
    (tmp_path / "q").write_text(": royal\nman king woman queen\nman king boy prince\n")
    (tmp_path / "p").write_text("man\tking\t9\nking\tqueen\t5\nman\twoman\t1\nboy\tman\t5\n")
    command = "vectors", "evaluate", path, "--analogies", tmp_path / "q", "--pairs", tmp_path / "p"
    scores = run(*command, "--json").json
    (section,), (pairs,) = scores["analogies"]["sections"], scores["pairs"]
    assert (section["name"], section["accuracy"], section["coverage"]) == ("royal", 1, 0.5)
    assert (pairs["spearman"], pairs["coverage"]) == pytest.approx((1, 0.75))
    assert "0.750" in run(*command).out


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove", "projector"])
def test_export(run, path, tmp_path, format):
    assert run("vectors", "export", path, "-o", tmp_path / "out", "--format", format).code == 0
    assert Vectors.load(tmp_path / "out").matrix.tolist() == Vectors.load(path).matrix.tolist()


def test_mistakes_exit_2_with_their_cause(run, path, tmp_path):
    for arguments, cause in [
        (["similar", path, "quen"], "queen"),
        (["similar", tmp_path / "missing", "king"], "no such file"),
        (["similar", tmp_path / "missing", "king", "-k", "0"], "-k is 0"),
        (["similar", tmp_path, "king"], "is a folder"),
        (["embed", path, "zzqx"], "No word of the text"),
        (["evaluate", path], "--analogies"),
        (["export", path, "-o", path], "overlaps the input"),
    ]:
        result = run("vectors", *arguments)
        assert (result.code, result.out) == (2, "")
        assert cause in result.err


def test_querying_imports_no_heavy_library(path):
    script = (
        "import sys, firth; vectors = firth.Vectors.load(sys.argv[1]);"
        "vectors.similar('king'); vectors.embed('a king');"
        "print(sorted({'numba', 'scipy', 'sklearn', 'plotly'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).strip() == "[]"
