"""`Tagger.shares` and `firth tags shares`."""

import json
import random
from collections import Counter

import pandas as pd
import polars as pl
import pytest

import firth
from firth import FirthError, FirthWarning, Tagger
from firth.corpus.decisions import Decision, DecisionLog
from tagging.samples import make_documents, overlapping, write_jsonl

pytestmark = pytest.mark.filterwarnings("ignore:.*(the tagger lacks the tag|lie bunched)")


@pytest.fixture(scope="module")
def tagger():
    """It has never met the tag 7, and takes those rows for others."""
    return Tagger.train([each for each in overlapping(600, 0) if each["tags"] != ["7"]])


@pytest.fixture(scope="module")
def truth():
    """Three in four of tag 0's rows are moved to the second half of the year."""
    draw, rows = random.Random(0), overlapping(3_000, 1)
    for number, row in enumerate(rows):
        month = draw.randint(7 if row["tags"] == ["0"] and draw.random() < 0.75 else 1, 12)
        row |= {"id": f"r{number}", "sent": f"{draw.randint(1, 28)}/{month}/2031"}
        row["shop"] = draw.choice(["North", "north ", "<b>South</b>", ("", "(none)")[number % 2]])
    return rows


def untagged(rows):
    return [row | {"tags": []} for row in rows]


def counts_of(rows):
    return Counter(tag for row in rows for tag in row["tags"])


def holds(shares, rows):
    counts = counts_of(rows)
    return [each.count_low <= counts[each.tag] <= each.count_high for each in shares]


@pytest.fixture(scope="module")
def by_month(tagger, truth):
    return tagger.shares(untagged(truth), checked=truth[:600], by="sent")


def test_the_sample_corrects_the_model(tagger, truth):
    alone, checked = (tagger.shares(untagged(truth), checked=own) for own in (None, truth[:600]))
    assert "7" not in [each.tag for each in alone] and not alone.has_intervals
    assert {(each.low, each.high, each.more_rows) for each in alone} == {(None, None, None)}
    assert len(checked) == 8 and sum(holds(checked, truth)) >= 7
    assert max(abs(each.share - counts_of(truth)[each.tag] / 3_000) for each in checked) < 0.03
    assert sum(each.share for each in checked) == pytest.approx(1)
    assert (checked.rows, checked.checked, checked.tagged) == (3_000, 600, 600)
    assert [each.share for each in checked] == sorted((e.share for e in checked), reverse=True)


@pytest.mark.filterwarnings("ignore:.*split off")
def test_a_sample_that_was_split_off_gives_the_shares_of_the_rest(tagger, truth, by_month):
    rest, sample = untagged(truth[600:]), truth[:600]
    found = tagger.shares(rest, checked=sample, by="sent")
    assert (found.rows, found.checked, found.tagged, found.is_apart) == (2_400, 600, 0, True)
    assert sum(each.count for each in found.overall) == pytest.approx(2_400, abs=4)
    assert "more" not in found.basis and sum(found.groups.values()) == 2_400
    whole, own = {each.tag: each for each in by_month.overall}, counts_of(sample)
    for each in found.overall:
        limits = whole[each.tag].count_low, whole[each.tag].count_high
        assert (each.count_low + own[each.tag], each.count_high + own[each.tag]) == limits
    assert (found.changes[0].tag, found.changes[0].kind) == ("0", "rose")

    south = tagger.shares(firth.read(rest, where="shop=<b>South</b>"), checked=sample)
    assert south.checked == sum("South" in row["shop"] for row in sample)
    fewer = tagger.shares([r for r in rest if "South" not in r["shop"]], checked=sample, by="shop")
    assert len(fewer.groups) == 2 and fewer.checked == 600 - south.checked
    with pytest.raises(FirthError, match="no field 'sent'"):
        tagger.shares(
            rest, checked=[{k: r[k] for k in ("text", "tags")} for r in sample], by="sent"
        )
    with pytest.raises(FirthError, match="that the input lacks"):
        tagger.shares(rest, checked=[row | {"sent": "30/12/2030"} for row in sample], by="sent")


def test_groups_have_their_own_shares_and_a_step_is_found(tagger, truth, by_month):
    assert list(by_month.groups) == [f"2031-{month:02}" for month in range(1, 13)]
    assert by_month.overall == list(tagger.shares(untagged(truth), checked=truth[:600]))
    for month, (group, size) in enumerate(by_month.groups.items(), 1):
        rows = [row for row in truth if row["sent"].endswith(f"/{month}/2031")]
        own = [each for each in by_month if each.group == group]
        assert size == len(rows) and sum(holds(own, rows)) >= 7
        assert all(each.low <= each.share <= each.high for each in own)
    assert [(c.tag, c.kind, c.group) for c in by_month.changes] == [("0", "rose", "2031-07")]
    assert [(e.tag, e.group) for e in by_month if e.change] == [("0", "2031-07")]
    assert str(by_month.changes[0]).startswith("0 rose: ")


def test_a_category_has_a_group_for_the_rows_with_none(tagger, truth):
    found = tagger.shares(untagged(truth), checked=truth[:200], by="Shop", tag=["3"])
    assert [name.lower() for name in found.groups] == ["<b>south</b>", "north", "(none)"]
    assert sum(found.groups.values()) == 3_000 and sum(each.checked for each in found) == 200
    assert {each.tag for each in found} == {"3"} and not found.changes


def test_rows_with_tags_count_as_they_are(tagger, truth):
    exact = tagger.shares(truth)
    assert {e.tag: (e.count_low, e.count, e.count_high) for e in exact} == {
        tag: (count,) * 3 for tag, count in counts_of(truth).items()
    }
    # The rows that people have tagged are unlike the rest: they are all of tag 0's.
    rows = [row if row["tags"] == ["0"] else row | {"tags": []} for row in truth]
    sample = [row for row in truth if row["tags"] != ["0"]][:300]
    found = tagger.shares([*rows, {"id": "blank", "text": " "}], checked=sample)
    assert sum(holds(found, truth)) >= 7 and (found.rows, found.blank) == (3_000, 1)
    assert next(each for each in found if each.tag == "0").count_low == counts_of(truth)["0"]


def test_rows_picked_after_the_draw_do_not_bend_the_sample(tagger, truth, tmp_path):
    """They are all of tag 7's other rows, which the sample already stands for."""
    rows, log = untagged(truth), DecisionLog(tmp_path / "log.sqlite", create=True)
    drawn = {each.row: each.ticket for each in tagger.next(rows, random=True, n=400)}
    log.add(
        Decision(
            "tag", row["id"], text=row["text"], tags=tuple(row["tags"]),
            origin="random" if at in drawn else "picked", ticket=drawn.get(at, ""),
        )
        for at, row in enumerate(truth)
        if at in drawn or row["tags"] == ["7"]
    )  # fmt: skip
    found = tagger.shares(rows, checked=log.path)
    assert found.checked == 400 and sum(holds(found, truth)) >= 7
    new = next(each for each in found if each.tag == "7")
    assert new.count_low == counts_of(truth)["7"] and new.count < 1.25 * new.count_low
    assert list(tagger.shares(firth.read(rows, decisions=log.path))) == list(found)


def test_a_row_with_no_answer_counts_as_the_worst(tagger, truth):
    skipped = [row | {"tags": []} if at % 30 == 3 else row for at, row in enumerate(truth[:300])]
    with pytest.warns(FirthWarning, match="no answer"):
        found = {each.tag: each for each in tagger.shares(untagged(truth), checked=skipped)}
    for each in tagger.shares(untagged(truth), checked=truth[:300]):
        assert found[each.tag].low <= each.low and each.high < found[each.tag].high


def test_checking_the_further_rows_reaches_the_margin(tagger, truth):
    first = tagger.shares(untagged(truth), checked=truth[:200], margin=0.02)
    assert f"about {first.more_rows:,} more rows" in first.advice
    later = tagger.shares(untagged(truth), checked=truth[: 200 + first.more_rows])
    assert max(each.high - each.low for each in later) == pytest.approx(0.04, rel=0.25)
    assert tagger.shares(untagged(truth), checked=truth[:200], margin=0.2).more_rows == 0


def test_a_tag_map_joins_tags(tagger, truth, tmp_path):
    (tmp_path / "map.csv").write_text("from,to\n0,low\n1,low\n")
    rows = firth.read(untagged(truth), tag_map=tmp_path / "map.csv")
    (low,) = tagger.shares(rows, checked=truth[:400], tag="low")
    assert low.count_low <= counts_of(truth)["0"] + counts_of(truth)["1"] <= low.count_high


def test_several_tags_a_row_and_several_columns(method):
    rows = make_documents(600, seed=1)
    tagger = Tagger.train(make_documents(200), method=method)
    found = tagger.shares(untagged(rows), checked=rows[:100])
    assert all(holds(found, rows)) and sum(each.share for each in found) > 1.1

    def desk(seed):
        return [
            {"text": each["text"], "area": each["tags"][0], "hot": str("hot" in each["text"]) + "!"}
            for each in make_documents(200, seed)
        ]

    tagger = Tagger.train(firth.read(desk(0), tag_field=["area", "hot"]), method=method)
    both = tagger.shares([row | {"area": "", "hot": ""} for row in desk(1)], checked=desk(1)[:50])
    assert Counter(each.column for each in both) == {"area": 4, "hot": 2}
    assert sum(each.share for each in both.columns["hot"]) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "id"}, "3,000 groups"),
        ({"by": "day"}, "no field 'day'. Its fields are 'text', 'tags', 'id', 'sent', 'shop'"),
        ({"tag": "33"}, "have the tag '33'"),
        ({"per": "year"}, "by"),
        ({"margin": 2}, "margin"),
    ],
)
def test_what_cannot_be_done_is_named(tagger, truth, options, message):
    with pytest.raises(FirthError, match=message):
        tagger.shares(untagged(truth), **options)


def test_the_result_is_a_table(by_month, tmp_path):
    frame = pd.DataFrame(by_month)
    assert frame.shape[0] == 96 and {"tag", "group", "share", "low", "high"} <= set(frame)
    by_month.save(tmp_path / "shares.parquet")
    assert pl.read_parquet(tmp_path / "shares.parquet")["low"].to_list() == list(frame["low"])


def test_the_command(tagger, truth, by_month, tmp_path, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tagger.save("model")
    write_jsonl(tmp_path / "my rows.jsonl", untagged(truth))
    write_jsonl(tmp_path / "checked.jsonl", truth[:600])
    plain = "tags", "shares", "model", "my rows.jsonl"
    checked = *plain, "--checked", "checked.jsonl"
    assert json.loads(run(*checked, "--by", "sent", "--json").out) == by_month.to_json()
    said = run(*checked, "--by", "sent", "--per", "quarter").out
    assert "0 rose" in said and "2031-Q3" in said and "more rows" in said

    run(*checked, "--by", "shop", "-o", "shares.html")
    page = (tmp_path / "shares.html").read_text("utf-8")
    assert "&#60;b&#62;South" in page and "<b>South" not in page and str(tmp_path) not in page
    assert ".html, .csv" in run(*checked, "-o", "shares.pdf").err
    assert run(*checked, "-o", "checked.jsonl").code == 2

    alone = run(*plain, "-o", "alone.csv")
    assert "interval  " not in alone.out and "next model 'my rows.jsonl' --random" in alone.err
    assert pl.read_csv("alone.csv")["low"].null_count() == 7
    applied = run("tags", "apply", "model", "my rows.jsonl", "--precision", "0.3", "-o", "out.csv")
    assert "firth tags shares" in applied.out
