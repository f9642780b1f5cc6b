"""Finding every row with a tag, and the test that ends the search."""

import json
import math
import random
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from scipy.stats import hypergeom
from sklearn.svm import LinearSVC

import firth
from firth import FirthError, Tagger
from firth.arrays.ragged import Sparse
from firth.corpus.decisions import Decision, DecisionLog
from firth.tagging.screening import ranker
from firth.tagging.screening.finder import Finder
from firth.tagging.screening.kernels import product
from firth.tagging.screening.stopping import RISK, gap_needed, reading_needed
from tagging.samples import TOPICS, make_documents, overlapping

PAPERS = [{"id": f"p{at}", **each} for at, each in enumerate(overlapping(400, seed=0))]
WANTED = np.array([each["tags"] == ["3"] for each in PAPERS])


def sheet(read, papers=PAPERS):
    return [each | {"tags": each["tags"] * (at in read)} for at, each in enumerate(papers)]


def screen(rows, **options):
    return Tagger.screen(rows, **{"find": "3", "threads": 1} | options)


def finder_of(rows):
    return Finder(pl.concat(firth.read(rows).batches()), threads=1)


@pytest.fixture(scope="module")
def rounds():
    """What had been read before each round of a whole search, and its result."""
    finder, is_read, seen = finder_of(PAPERS), np.arange(400) == WANTED.argmax(), []
    while not (seen and seen[-1][1].may_stop):
        seen.append((set(np.flatnonzero(is_read)), finder.next(WANTED & is_read, is_read, 20, 0.9)))
        is_read[seen[-1][1].places] = True
    return seen


def test_one_example_is_enough_to_find_more():
    found = screen(sheet({WANTED.argmax()}), n=20)
    assert WANTED[found.places].mean() > 2 * WANTED.mean()
    assert [each.id for each in found] == [PAPERS[at]["id"] for at in found.places]
    assert (found.rows, found.read, found.found) == (400, 1, 1)
    assert not found.may_stop and found.to_read is None


def test_a_search_stops_early_with_the_recall_reached(rounds):
    read, last = rounds[-1]
    assert WANTED[list(read)].sum() >= 0.9 * WANTED.sum() and len(read) < 320
    assert (last.read, last.found, last.to_read) == (len(read), WANTED[list(read)].sum(), 0)


def test_the_rows_to_read_count_down_while_nothing_is_found(rounds):
    results = [found for _, found in rounds]
    dry = [(a, b) for a, b in pairwise(results) if a.found == b.found]
    assert len(dry) > 3
    assert all(b.to_read == max(a.to_read - 20, 0) for a, b in dry)


def test_a_round_depends_only_on_the_sheets_contents(rounds):
    for read, kept in rounds[1], rounds[4], rounds[-1]:
        rows = sheet(read)
        random.Random(0).shuffle(rows)
        afresh = screen(rows, n=20, recall=0.9, threads=2)
        assert (afresh.to_read, list(afresh)) == (kept.to_read, list(kept))


def test_a_changed_mind_is_played_again():
    finder, is_read = finder_of(PAPERS), np.arange(400) < 300
    finder.next(WANTED & is_read, is_read, 20, 0.9)
    asked = WANTED & is_read & (np.arange(400) % 3 > 0), is_read, 20, 0.9
    assert finder.next(*asked).to_json() == finder_of(PAPERS).next(*asked).to_json()


@pytest.mark.parametrize("read", ["from the top", "all but some finds"])
def test_much_reading_in_another_order_is_no_reason_to_stop(read):
    rows = range(340) if read == "from the top" else {*range(400)} - {*np.flatnonzero(WANTED)[:9]}
    found = screen(sheet(rows), recall=0.95)
    assert not found.may_stop and found.to_read >= 9


def test_tags_given_in_bulk_are_learned_but_must_be_read():
    finder, is_read = finder_of(PAPERS), ~WANTED
    assert not finder.next(WANTED, is_read, 20)
    found = finder.next(WANTED, is_read, 20, 0.9)
    assert not found.may_stop and WANTED[found.places].all() and len(found) == 20


@pytest.mark.parametrize(("total", "recall"), [(1, 1), (19, 0.95), (39, 0.95), (100, 0.8)])
def test_asking_after_every_row_is_safe_even_if_the_ranking_is_useless(total, recall):
    """The chance of each wrong stop is exact: it is that of a long enough gap at that find."""
    size, going = 300, np.eye(301)[0]  # the chances of where the latest find stands
    for found in range(math.ceil(total * recall)):
        after, left = np.zeros(size + 1), total - found
        for place in np.flatnonzero(going > 1e-12):
            gaps = np.arange(gap_needed(found, size - place, recall) + 1)
            none_yet = np.cumprod([1, *(1 - left / (size - place - gaps[:-1])).clip(0)])
            after[place + gaps[1:]] -= going[place] * np.diff(none_yet)
        going = after
    assert 1 - RISK <= going.sum() <= 1 + 1e-9


def test_the_gap_is_a_little_longer_than_one_look_would_need():
    chance = hypergeom.pmf(0, 1500, 3, gap_needed(45, 1500, 0.95))
    assert RISK / 2 < chance < RISK
    assert gap_needed(200, 10, 0.95) == 0  # ten rows can't hide eleven
    assert gap_needed(3, 0, 1.0) == 0


def test_known_finds_that_rank_last_forbid_a_stop_before_them():
    has_tag = np.arange(1000) < 100
    early = reading_needed(has_tag, 0.9)
    has_tag[-5:] = True
    assert reading_needed(has_tag, 0.9) == early < 500
    has_tag[-20:] = True
    assert reading_needed(has_tag, 0.9) > 980


def test_copies_are_no_evidence_and_those_of_a_find_come_first(rounds):
    read, plain = rounds[3]
    rows = sheet(read)
    find = next(each for each in rows if each["tags"] == ["3"])
    others = [each for each in rows if each["tags"] != ["3"]]
    copies = [each | {"id": f"{each['id']}-again"} for each in others]
    again = {"id": "again", "text": find["text"].upper() + "!", "tags": []}
    found = screen([*rows, *copies, again], n=21, recall=0.9)
    assert (found.to_read, found.copies) == (plain.to_read, 1)
    assert [each.id for each in found] == ["again", *(each.id for each in plain)]


def test_rows_with_no_words_are_counted_and_left_out():
    rows = [{"title": "Oolong", "text": "", "tags": ["3"]}, {"title": "Oolong tea"}, {"text": "…"}]
    found = screen(rows, recall=1)
    assert (found.places, found.blank, found.to_read) == ([1], 1, 1)


def test_the_tag_may_be_typed_with_any_capitals():
    rows = [{"text": f"w{at}", "tags": [tag]} for at, tag in enumerate(["Yes", "yes", "no"])]
    assert screen(rows, find="YES").found == 2


@pytest.mark.filterwarnings("ignore:.*left out")
def test_a_tag_in_another_column_does_not_make_a_row_read():
    rows = [
        {"text": each["text"], "area": each["tags"][0] * (at < 60), "urgency": "ab"[at % 2]}
        for at, each in enumerate(PAPERS[:120])
    ]
    both = firth.read(rows, tag_field=["area", "urgency"])
    with pytest.raises(FirthError, match="one column"):
        screen(both)
    found = Tagger.train(both).next(both, find="3", recall=0.9)
    assert found.read == 60 and not found.may_stop


def test_decisions_count_if_they_are_about_its_rows_and_were_read(tmp_path):
    origins = ["picked"] * 20 + ["bulk"] * 20
    DecisionLog(tmp_path / "log", create=True).add(
        Decision("tag", each["id"], text=each["text"], tags=("3",), origin=origin)
        for each, origin in zip(PAPERS, origins, strict=False)
    )
    found = screen(firth.read(sheet(())[5:], decisions=tmp_path / "log"), recall=0.9)
    assert (found.rows, found.read, found.found) == (395, 15, 15)


def test_a_tag_may_go_by_its_name(tmp_path):
    (tmp_path / "names.tsv").write_text("<urn:1>\tTea\n<urn:2>\tBread\n")
    rows = [{"text": "steep", "tags": ["urn:1"]}, {"text": "knead", "tags": ["urn:2"]}]
    tagger = Tagger.train(rows, labels=tmp_path / "names.tsv", method="pmi")
    rows.append({"text": "kettle", "tags": ["tea"]})
    assert [tagger.next(rows, find=typed).found for typed in ("Tea", "urn:1")] == [2, 2]


def test_the_solver_finds_the_svm(monkeypatch):
    monkeypatch.setattr(ranker, "_PASSES", 50)
    draw = np.random.default_rng(0)
    rows, marks = draw.random((60, 9), np.float32) / 3, draw.integers(0, 2, 60)
    costs = np.where(marks, 2, 0.5)
    own = ranker._svm(Sparse.of_rows(np.tile(np.arange(9), (60, 1)), rows), 9, marks, costs)
    assert own == pytest.approx(LinearSVC().fit(rows, marks, costs).coef_[0], abs=0.1)


def test_a_tagger_finds_with_no_example_in_the_sheet(tagger):
    posts = make_documents(100, seed=3)
    found = tagger.next(sheet((), posts), find="fish", n=5, recall=0.95)
    assert all("fish" in posts[at]["tags"] for at in found.places) and len(found) == 5
    assert found.to_read >= 95


def test_a_tagger_that_learned_the_sheet_changes_nothing(rounds):
    read, plain = rounds[2]
    found = Tagger.train([PAPERS[at] for at in read]).next(sheet(read), find="3", n=20, recall=0.9)
    assert found.to_json() == plain.to_json()


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (make_documents(9), {"find": "braed"}, "no row has the tag 'braed'.*'bread'"),
        (PAPERS, {"find": None, "recall": 0.9}, "about one tag"),
        (PAPERS, {"find": None}, "Name the tag"),
        (PAPERS, {"recall": 95}, "recall is 95"),
        ([{"text": "…", "tags": ["3"]}], {}, "No row has words"),
    ],
)
def test_bad_input_is_refused(rows, options, message):
    with pytest.raises(FirthError, match=message):
        screen(rows, **options)


def test_the_command_needs_no_model(run, model, tmp_path):
    path = tmp_path / "sheet.csv"
    lines = [
        f"{a} and {b},{tag}" for tag, words in TOPICS.items() for a in words for b in words[:1]
    ]
    path.write_text("\n".join(["text,tags", *lines, "kettle for oolong,", "a keg,", ""]))
    listed = run("tags", "next", path, "--find", "tea", "--json").out.splitlines()
    assert [json.loads(line)["text"] for line in listed] == ["kettle for oolong", "a keg"]
    asked = "--find", "tea", "--recall", 0.95
    result = run("tags", "next", model, path, *asked, "--json").json
    assert (result["may_stop"], result["next"][0]["text"]) == (False, "kettle for oolong")
    assert "Read 24 of 26 rows, and found 6.\nDon't stop" in run("tags", "next", path, *asked).out
    path.write_text("\n".join(["text,tags", *lines, ""]))
    assert "You may stop" in run("tags", "next", path, *asked).out
    assert "MODEL and an INPUT" in run("tags", "next", path).err


def test_the_rows_scores_are_scipys_product():
    random = np.random.default_rng(0)
    columns, values = random.integers(50, size=90, dtype=np.int32), random.random(90, np.float32)
    rows, weights = (
        Sparse(np.array([0, 40, 40, 90]), columns, values),
        random.random(50, np.float32),
    )
    assert product(rows, weights) == pytest.approx(rows.to_scipy(50) @ weights, rel=1e-6)
