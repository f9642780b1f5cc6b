"""Two corpora side by side."""

import json
import random
import re

import numpy as np
import pytest

import firth
from firth import FirthError, Vectors
from firth.arrays.ragged import Sparse
from firth.vectors import compare
from firth.vectors.comparison.saved import distances_of
from firth.vectors.comparison.study.products import product, widened
from samples import TOPICS, topic_documents, topic_lines, write_lines

LICENCE = "This text is under a licence that lets you steep it in any kettle"
SWAPS = {"kettle": "comet", "comet": "kettle"}


def swapped(lines):
    return [" ".join(SWAPS.get(word, word) for word in line.split()) for line in lines]


@pytest.fixture(scope="module")
def sides():
    return topic_lines(400, seed=1), topic_lines(400, seed=2)


def test_swapped_words_stand_out_with_their_neighbours_on_each_side(sides):
    found = compare(sides[0], swapped(sides[1]), threads=1)
    assert {each.word for each in found.shifts[:2]} == set(SWAPS)
    kettle = next(each for each in found.shifts if each.word == "kettle")
    assert set(kettle.neighbours[0][:5]) <= set(TOPICS["tea"])
    assert set(kettle.neighbours[1][:5]) <= set(TOPICS["stars"])
    assert kettle.shift == pytest.approx(kettle.distance - kettle.control)
    assert kettle.counts[0] == " ".join(sides[0]).split().count("kettle")
    assert found == compare(sides[0], swapped(sides[1]), threads=2)


def test_two_samples_of_one_corpus_differ_in_nothing(sides, run, tmp_path):
    files = [write_lines(tmp_path / name, side) for name, side in zip("ab", sides, strict=True)]
    listed = run("vectors", "compare", *files, "--json")
    assert listed.json == [] and "Nothing stands out" in listed.err
    shown = run("vectors", "compare", *files).out
    assert "Nothing stands out" in shown and "No word is commoner" in shown
    [asked] = run("vectors", "compare", *files, "--word", "Tea", "--json").json
    assert asked["word"] == "tea" and asked["shift"] < 0


def test_a_run_of_odd_documents_is_no_difference_and_a_habit_is(sides):
    odd = ["zebra kettle comet orbit moon " * 20] * 3
    found = compare(sides[0], sides[1][:200] + odd + sides[1][200:])
    assert found.shifts == [] and found.commoner == ([], [])
    habit = [f"{line} indeed" if n % 2 else line for n, line in enumerate(sides[1])]
    first, [second] = compare(sides[0], habit).commoner
    assert first == [] and (second.word, second.counts) == ("indeed", (0, 200)) and second.high < 0


def test_a_new_word_comes_first_however_common_it_is(sides):
    habit = [f"{line} indeed" + " indeed" * 5 * bool(n % 4) for n, line in enumerate(sides[1])]
    newer = [f"{line} zebra" if n % 7 == 0 else line for n, line in enumerate(habit)]
    found = compare([f"{line} indeed" for line in sides[0]], newer).commoner[1]
    assert [(each.word, each.counts[0]) for each in found] == [("zebra", 0), ("indeed", 400)]
    assert found[0].low < found[0].log_ratio < found[0].high < 0


def test_copies_and_boilerplate_count_once(sides, run, tmp_path):
    signed = [f"{line}. {LICENCE}" if n % 10 < 3 else line for n, line in enumerate(sides[1])]
    repeated = [*signed * 3, *["zebra kettle comet"] * 200]
    random.Random(0).shuffle(repeated)
    found = compare(sides[0], repeated, word="kettle")
    assert found.standing_out == 0 and found.commoner == ([], [])
    assert found.shifts[0].counts[1] == " ".join(sides[1]).split().count("kettle") + 1
    assert re.search("999 documents copied.* boilerplate of 120 documents", found.notes[0])
    files = [
        write_lines(tmp_path / name, side) for name, side in [("a", sides[0]), ("b", repeated)]
    ]
    listed = run("vectors", "compare", *files, "--keep-repeats", "--commoner", "--json").json
    assert {"zebra", "licence"} <= {each["word"] for each in listed}


def test_dates_are_sides_as_they_stand_or_by_period(sides):
    days = ["2031-03-01", "2031-04-02"]
    rows = [
        {"text": line, "on": day} for day, side in zip(days, sides, strict=True) for line in side
    ]
    assert compare(rows, by="on").names == tuple(days)
    assert compare(rows, by="on", per="quarter").names == ("2031-Q1", "2031-Q2")


def test_one_corpus_is_split_by_a_field(sides, run, tmp_path):
    rows = [{"text": line, "Era": "Old"} for line in sides[0]]
    rows += [{"text": line, "Era": "new"} for line in swapped(sides[1])]
    rows += [{"text": "kettle " * 50, "Era": ""}] * 30
    random.Random(0).shuffle(rows)
    file = write_lines(tmp_path / "posts.jsonl", map(json.dumps, rows))
    report = tmp_path / "report.html"
    listed = run("vectors", "compare", file, "--by", "era", "-k", 2, "--json", "-o", report).json
    assert {each["word"] for each in listed} == set(SWAPS)
    assert "Comparing Old with new" in report.read_text()
    found = compare(rows, by="era", side="NEW", word="kettle")
    assert found.names == ("new", "the rest")
    assert found.shifts[0].counts[1] == " ".join(sides[0]).split().count("kettle")


def test_saved_vectors_are_compared_in_any_basis_and_format(sides, run, tmp_path):
    first = Vectors.train(sides[0], method="svd", dim=8)
    Vectors.train(swapped(sides[1]), method="svd", dim=6).export(other := tmp_path / "other.txt")
    first.save(tmp_path / "first")
    listed = run("vectors", "compare", tmp_path / "first", other, "-k", 2, "--json")
    assert {each["word"] for each in listed.json} == set(SWAPS) and "no control" in listed.err
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]
    assert compare(first, Vectors(first.words, first.matrix @ turn)).shifts[0].shift < 1e-5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give two things"),
        ({"by": "tags"}, r"3 value\(s\): 'bread' \(50\).*side='bread'"),
        ({"by": "tags", "side": "milk"}, "No document has the value 'milk'"),
        ({"by": "tags", "side": ["tea", "Tea"]}, "Both sides"),
        ({"by": "year"}, "field"),
        ({"second": ["a few words"]}, "too short"),
        ({"second": topic_lines(), "min_count": 999}, "No word occurs 999 times"),
        ({"second": topic_lines(), "word": "tee"}, "Nearest spellings|too rare"),
        ({"second": Vectors(["a"], [[1]])}, "only with other vectors"),
    ],
)
def test_what_cannot_be_compared_is_named(arguments, message):
    with pytest.raises(FirthError, match=message):
        compare(topic_documents(), **arguments)


def test_a_shorter_vocabulary_makes_no_word_commoner():
    words, counts = list("abcde"), [9000, 5000, 4000, 3000, 3000]
    whole, short = (Vectors(words[:n], np.eye(5)[:n], counts=counts[:n]) for n in (5, 3))
    assert compare(whole, short).commoner == ([], [])


def test_the_figures_hold_the_comparison(sides):
    found = compare(sides[0], [f"{line} indeed" for line in swapped(sides[1])])
    bars, marks = firth.report.word_shifts(found).data
    shifts = sorted(found.shifts, key=lambda each: -each.distance)
    assert bars.x == pytest.approx([each.distance for each in shifts], abs=1e-4)
    assert marks.x == tuple(each.control for each in shifts)
    assert firth.report.commoner_words(found).layout.yaxis.ticktext == ("indeed",)


def test_the_quick_formulas_agree_with_the_plain_ones():
    random = np.random.default_rng(0)
    rows = random.normal(size=(9, 4)).astype(np.float32)
    other = random.normal(size=(9, 6)).astype(np.float32)
    plain = [1 - np.corrcoef(rows @ a, other @ b)[0, 1] for a, b in zip(rows, other, strict=True)]
    np.testing.assert_allclose(distances_of((rows, other), (rows, other)), plain, atol=1e-5)

    columns = random.integers(9, size=7, dtype=np.int32)
    sparse = Sparse(np.array([0, 3, 3, 7]), columns, random.random(7, np.float32))
    expected = sparse.to_scipy(9) @ other
    np.testing.assert_allclose(product(sparse, widened(other))[:, :6], expected, atol=1e-6)


def test_a_page_names_its_inputs_without_their_folders(sides, run, tmp_path):
    corpora = [write_lines(tmp_path / n, side) for n, side in zip("ab", sides, strict=True)]
    for file in corpora:
        Vectors.train(file, dim=8, epochs=1).save(f"{file}.firth")
    for first, second in (corpora, [f"{file}.firth" for file in corpora]):
        assert run("vectors", "compare", first, second, "-o", tmp_path / "page.html").code == 0
        page = (tmp_path / "page.html").read_text()
        assert tmp_path.name not in page and re.search(r"a(\.firth)? with b", page)
