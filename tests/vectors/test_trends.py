"""Words over the years, or over other groups."""

import json
import random
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

import firth
from firth import FirthError, FirthWarning
from firth.vectors import trend
from firth.vectors.comparison.study import shuffles
from firth.vectors.comparison.study.products import widened
from samples import TOPICS, topic_lines, write_lines

YEARS = [str(year) for year in range(2031, 2037)]


def posts(change=lambda word, year, draw: word, count=1200):
    draw = random.Random(0)
    return [
        {
            "id": f"p{at}",
            "text": " ".join(change(word, 2031 + at % 6, draw) for word in line.split()),
            "year": 2031 + at % 6,
        }
        for at, line in enumerate(_shuffled(topic_lines(count)))
    ]


def _shuffled(lines):
    return random.Random(1).sample(lines, len(lines))


def planted(word, year, draw):
    if word == "oolong" and year >= 2035:
        return "matcha"
    if word == "loaf" and year == 2033 and draw.random() < 0.5:
        return "bagel"
    return {"kettle": "comet", "comet": "kettle"}.get(word, word) if year >= 2034 else word


@pytest.fixture(scope="module")
def rows():
    return posts(planted)


@pytest.fixture(scope="module")
def found(rows):
    return trend(rows, by="year", k=2, threads=1)


def test_what_was_planted_is_found_with_its_years(found, rows):
    early, late = ("2031 to 2033", "2034 to 2036"), ("2031 to 2034", "2035 to 2036")
    changes = {(each.word, each.kind): each for each in found.changes}
    # In so small a language, the words round those that changed shift too, but less.
    assert {key: each.sides for key, each in changes.items()} == {
        ("matcha", "rose"): late,
        ("oolong", "fell"): late,
        ("bagel", "commoner"): ("the rest", "2033"),
        ("kettle", "shifted"): early,
        ("comet", "shifted"): early,
    }
    new, kettle = changes["matcha", "rose"], changes["kettle", "shifted"]
    assert new.counts[0] == 0 and 0 < new.low < new.log_ratio < new.high and new.groups == YEARS[4:]
    assert changes["oolong", "fell"].high < 0 and kettle.distance > kettle.control
    assert set(kettle.neighbours[0][:4]) <= {*TOPICS["tea"], "comet"}
    assert set(kettle.neighbours[1][:4]) <= {*TOPICS["stars"]}
    assert found == trend(rows, by="year", k=2, threads=2)


def test_each_point_is_true_of_the_documents(found, rows):
    assert [(each.word, each.group) for each in found.points] == [
        (word, year) for word in found.words for year in YEARS
    ]
    for point in found.points:
        texts = {row["id"]: row["text"] for row in rows if str(row["year"]) == point.group}
        words = " ".join(texts.values()).split()
        assert point.count == words.count(point.word)
        assert point.per_million == pytest.approx(1e6 * point.count / len(words))
        assert point.low <= point.per_million < point.high
        assert all(each.word in words for each in point.neighbours)
        assert all(each.low <= each.cosine <= each.high for each in point.neighbours)
        assert bool(point.neighbours) == bool(point.sentence) == bool(point.count)
        if line := point.sentence:
            assert line.sentence.strip(".") in texts[line.id]
            assert line.sentence[line.start : line.end] == point.word


def test_chance_copies_and_boilerplate_are_no_finding():
    rows = posts()
    for row in rows[5::18]:
        row["text"] += ". Sent from a slate that is near no comet at all"
    rows = _shuffled([*rows, *rows[1::6] * 2, *[{"text": "zebra tea", "year": 2034}] * 90])
    found = trend(rows, by="year")
    assert found.changes == [] and found.verdicts[0].startswith("Nothing stands out")
    assert "489 documents copied" in found.notes[0]


def test_a_word_has_not_shifted_because_other_topics_grew():
    late_bread = [
        row for row in posts(count=3000) if (row["year"] > 2033) == ("dough" in row["text"])
    ]
    found = trend(late_bread + posts(count=3600)[3000:], ["comet", "orbit", "teapot"], by="year")
    assert [each.kind for each in found.changes] == ["fell"] * 3


def test_a_word_that_only_grows_commoner_has_not_shifted():
    draw = random.Random(0)
    rows = posts(count=4000)
    for row in rows:
        words = row["text"].split()
        if draw.random() < (0.03 if row["year"] < 2036 else 1):
            words.insert(draw.randrange(len(words)), "zebra")
        row["text"] = " ".join(words)
    found = trend(rows, "zebra", by="year")
    assert [each.kind for each in found.changes] == ["rose"] and found.compared == 1


def test_a_rise_that_is_followed_by_a_fall_is_a_spell():
    rows = posts(lambda word, year, draw: "fad" if word == "loaf" and 2032 < year < 2036 else word)
    found = trend(rows, ["fad", "loaf"], by="year")
    assert [(each.word, each.kind, each.sides) for each in found.changes] == [
        ("fad", "commoner", ("the rest", "2033 to 2035")),
        ("loaf", "rarer", ("the rest", "2033 to 2035")),
    ]
    assert found.changes[0].counts[0] == 0 and found.changes[0].groups == YEARS[2:5]
    assert "'fad' is commoner in 2033 to 2035" in found.verdicts[0]


def test_the_intervals_cover_what_another_sample_gives():
    words = [word for own in TOPICS.values() for word in own]
    points = trend(posts(), words, by="year").points
    rates, cosines = [], []
    for at in range(0, len(points), 6):
        own = points[at : at + 6]
        whole = np.mean([each.per_million for each in own])
        rates += [each.low <= whole <= each.high for each in own]
        for one, other in pairwise(own):
            there = {each.word: each.cosine for each in other.neighbours}
            cosines += [n.low <= there[n.word] <= n.high for n in one.neighbours if n.word in there]
    assert 0.92 <= np.mean(rates) < 1 and 0.88 <= np.mean(cosines) < 0.995


def test_categories_have_no_rise_and_a_document_may_be_in_several(rows):
    shops = dict(zip(YEARS, ["a", "b", "North", ["a", "b"], "", "South"], strict=True))
    rows = [{"text": row["text"], "shop": shops[str(row["year"])]} for row in rows]
    found = trend(rows, ["Bagel", "matcha"], by="shop")
    assert [(each.word, each.kind, each.sides[1]) for each in found.changes] == [
        ("matcha", "commoner", "South"),
        ("bagel", "commoner", "North"),
    ]
    assert "no group for 200" in found.notes[0] and "several groups for 200" in found.notes[1]
    pair = trend(
        [row for row in rows if row["shop"] in ("North", "South")], ["bagel", "matcha"], by="shop"
    )
    assert {each.word: (each.kind, *each.sides) for each in pair.changes} == {
        "bagel": ("commoner", "South", "North"),
        "matcha": ("commoner", "North", "South"),
    }


def test_a_phrase_is_followed_as_one_word(rows):
    phrased = [row | {"text": row["text"].replace("matcha", "<b>Iced</b> X-ray")} for row in rows]
    points = trend([{"text": "?", "year": 2031}, *phrased], "iced x-ray", by="year").points
    assert sum(each.count for each in points) == sum(row["text"].count("matcha") for row in rows)
    line = points[-1].sentence
    assert line.sentence[line.start : line.end] == "Iced X-ray"


def test_a_few_long_documents_are_cut_into_passages():
    rows = posts(planted, 4000)
    books = [{"text": " ".join(row["text"] for row in rows[at::6]), "n": at} for at in range(6)]
    with pytest.warns(FirthWarning, match="passages of 500 words"):
        changes = trend(books, "kettle", by="n").changes
    assert [(each.kind, each.sides) for each in changes] == [("shifted", ("0 to 2", "3 to 5"))]


def test_the_command_prints_tables_and_writes_a_page(rows, run, tmp_path):
    dated = [row | {"year": f"{row['year']}-03-24", "id": f"<i>{row['id']}"} for row in rows]
    file, page = write_lines(tmp_path / "posts.jsonl", map(json.dumps, dated)), tmp_path / "p.html"
    command = "vectors", "trend", file, "--by", "year", "--per", "year"
    shown = run(*command, "matcha", "kettle", "-o", page).out
    assert "'matcha' rose from 0 per million words (2031 to 2034)" in shown
    assert "Its use in 2034 to 2036 differs" in shown and "\n2031 to 2034 " in shown
    html = page.read_text()
    assert "<strong>matcha</strong>" in html and "<i>p" not in html and tmp_path.name not in html
    listed = run(*command, "-k", 1, "-o", page).out
    for heading in ("Words that rose", "Words whose use shifted"):
        assert heading in listed and heading in page.read_text()
    assert [each["group"] for each in run(*command, "tea", "--json").json["points"]] == YEARS


def test_the_figure_holds_the_points(found):
    points = [each for each in found.points if each.word == "kettle"]
    line, band, bars, marks, shift = firth.report.word_trend(found, "kettle").data
    assert line.y == pytest.approx([each.per_million for each in points])
    assert band.y[:6] == pytest.approx([each.high for each in points])
    assert list(zip(bars.y, marks.y, strict=True)) == [(p.distance, p.control) for p in points]
    assert shift.x == (2.5, 2.5)
    with pytest.raises(FirthError, match="doesn't follow 'tea'"):
        firth.report.word_trend(found, "tea")


@pytest.mark.parametrize(
    ("count", "arguments", "message"),
    [
        (300, {}, "needs groups"),
        (300, {"by": "year", "words": "teapo"}, "Nearest spellings: teapot"),
        (300, {"by": "year", "per": "month"}, "gives no month"),
        (1200, {"by": "id"}, "up to 1,000 groups"),
        (1, {"by": "year"}, "needs two"),
        (30, {"by": "year"}, "too short"),
    ],
)
def test_what_cannot_be_followed_is_named(rows, count, arguments, message):
    with pytest.raises(FirthError, match=message):
        trend(rows[:count], **arguments)


def test_the_kernel_and_the_statistic_agree_with_the_plain_ones():
    rows = widened(np.random.default_rng(0).normal(size=(11, 20)).astype(np.float32))
    rows[:4] *= 3
    firsts, stops, orders = np.array([0, 4, 7]), np.array([4, 9, 11]), shuffles.orders_of(11, 0)
    given = rows, np.square(rows).sum(axis=1), firsts, stops, orders[4]
    np.testing.assert_allclose(shuffles.run_sums(*given), shuffles.plain_run_sums(*given), 1e-4)
    tests, _ = shuffles.tests_of(rows, 0 * rows, firsts, stops, orders)
    assert tests.distances[0] == pytest.approx(np.linalg.norm(rows[:4].mean(0) - rows[4:].mean(0)))
    own, whole = (each.var(axis=0, ddof=1).sum() for each in (rows[:4], rows))
    assert tests.noises[0] == pytest.approx(own / 4 + whole / 7, rel=1e-4)


def test_a_data_frame_has_the_changes_or_the_points(found):
    assert found.to_polars()["kind"].to_list() == [each.kind for each in found.changes]
    assert found.points.to_pandas()["high"].tolist() == [each.high for each in found.points]
    assert pl.DataFrame(found).equals(found.to_polars())
    assert "matcha" in found._repr_html_()


def test_what_is_left_of_a_form_letter_is_no_finding():
    letter = "Thank you for your letter, which we will answer as soon as we can"
    replies = [
        {"title": f"Zebra office a{n}", "text": f"{letter} b{n}", "year": 2033} for n in range(40)
    ]
    rows = _shuffled([*(row | {"title": ""} for row in posts(count=4000)), *replies])
    assert trend(rows, by="year").changes == []


def test_of_many_categories_the_figure_has_those_that_stand_out():
    rows = [{"text": row["text"], "shop": f"s{at % 50}"} for at, row in enumerate(posts())]
    rows = [row | {"text": row["text"] + " zebra" * (row["shop"] == "s49")} for row in rows]
    ticks = firth.report.word_trend(trend(rows, "zebra", by="shop")).layout.xaxis.ticktext
    assert ticks[0] == "s49" and len(ticks) == 40
