"""Open, Themes, Rows and Results, in a browser."""

import shlex
from pathlib import Path

import polars as pl
from playwright.sync_api import expect

from firth import Tagger, read
from firth.corpus.decisions import DecisionLog
from review.sheets import (
    TOPICS,
    decide,
    learned,
    post,
    sheet,
    shown_id,
    standing,
    topic_of,
    write_sheet,
)
from web.served import wait_for


def test_columns_are_changed_by_clicking_and_earlier_work_is_reopened(review, visit):
    client = review(max_body=20_000)
    page = visit(client.url)
    Path("large.csv").write_text("text\n" + "word\n" * 5_000)
    page.set_input_files("#file", "large.csv")
    expect(page.locator("#problem")).to_contain_text("has 0.025 MB, and the limit is 0.02 MB")
    assert not Path("firth-work").exists()

    page.set_input_files("#file", write_sheet("in.csv", sheet(tagged=6)))
    expect(page.locator("#preview th.tags div")).to_have_text("tag")
    decide(client, 7, ["sky"])
    page.select_option("[aria-label='What the column shop is']", "tags")
    expect(page.locator("#tagged")).to_have_text("90 of 90 rows are done.")
    expect(page.locator("#kept")).to_contain_text("in-2")
    page.click("[aria-label='Open in']")
    expect(page.locator("#tagged")).to_have_text("7 of 90 rows are done.")

    page.set_input_files("#file", write_sheet("codes.csv", [{"a": n, "b": n} for n in range(9)]))
    expect(page.locator("#refusal")).to_contain_text("no field holds running text")
    page.select_option("[aria-label='What the column b is']", "text")
    expect(page.locator("#tagged")).to_have_text("0 of 9 rows are done.")


def test_themes_are_merged_split_and_dropped_and_last_through_a_restart(review, visit):
    client = review(sheet(150))
    page, names = visit(client.url + "#themes"), "#themes input:not([type])"
    expect(page.locator(".theme .figure")).to_have_text(["50 rows"] * 3)
    for at in (0, 1):
        page.locator("#themes [type=checkbox]").nth(at).check()
    page.click("#merge")
    expect(page.locator(".theme .figure")).to_have_text(["100 rows", "50 rows"])
    page.click(".theme >> text=Split")
    expect(page.locator(".theme .figure")).to_have_text(["50 rows"] * 3)
    for _ in range(2):
        page.click(".theme >> text=Drop")
        expect(page.locator("#make-tags")).not_to_have_text("Turn all 3 into tags")
    expect(page.locator(".theme")).to_have_count(1)
    client.restart()
    page.click("#undo-theme")
    expect(page.locator(".theme")).to_have_count(2)
    kept = [each.input_value() for each in page.locator(names).all()]
    page.click("#make-tags")
    shown_id(page)
    given = {(topic_of(id), tag) for id, [tag] in standing().items()}
    assert sorted(tag for _, tag in given) == sorted(kept) and len(standing()) == 6


def test_edited_themes_follow_their_rows_when_the_file_is_saved_again(review):
    client = review(rows := sheet(150))

    def themes():
        wait_for(lambda: not client.get("themes").json()["is_working"])
        return client.get("themes").json()["themes"]

    themes()
    post(client, "themes", action="find")
    names = {e["name"]: t for e in themes() for t in TOPICS if e["words"][0] in TOPICS[t]}
    post(client, "themes", action="rename", names=names)
    post(client, "themes", action="find")
    themes()
    post(client, "themes", action="undo")
    write_sheet("in.csv", rows[:0:-1])
    assert {e["name"]: e["size"] for e in themes()} == {"baking": 49, "sky": 50, "music": 50}
    post(client, "themes", action="tag", names=dict.fromkeys(TOPICS, ""), share=1)
    assert standing() == {row["id"]: [topic_of(row["id"])] for row in rows[1:]}


def test_any_row_is_found_and_changed_and_any_decision_undone_after_a_restart(review, visit):
    client = review(sheet())
    for row in range(11):
        decide(client, row, ["sky"])
    client.restart()
    page = visit(client.url + "#rows")
    page.fill("[name=search]", "T0 north")
    expect(page.locator("#sheet tbody th")).to_have_text(["t0"])
    page.click("#sheet a")
    shown_id(page)
    page.keyboard.type("/baking\n")
    expect(page.locator("#tags .row:has(:checked) .name")).to_have_text("baking")
    page.keyboard.press("Enter")
    expect(page.locator("#sheet .own")).to_have_text("baking")
    page.click("text=Your decisions")
    page.click("[aria-label='Undo t2']")
    expect(page.locator("#history .undone b")).to_have_text("t2")
    assert standing() == {f"t{row}": ["sky"] for row in (1, *range(3, 11))} | {"t0": ["baking"]}


def test_many_rows_are_tagged_at_once_but_not_one_that_changed_unseen(review, visit):
    learned(client := review(sheet(210, tagged=30)))
    page = visit(client.url + "#rows")
    page.select_option("[name=state]", "untagged")
    page.select_option("[name=sort]", "surest")
    page.fill("#filter-tag", "sky")
    page.keyboard.press("Enter")
    expect(page.locator("#row-pages")).to_contain_text("1 to 50 of 60")
    scores = [int(each.strip("<>%")) for each in page.locator("td.figure").all_inner_texts()]
    assert scores == sorted(scores, reverse=True)
    page.check("#sheet thead input")
    page.click("#select-all")
    expect(page.locator("#selected")).to_have_text("60 rows selected")
    decide(client, 31, ["music"])
    page.fill("#bulk-name", "space")
    page.click("text=Add the tag “space”")
    page.click("#bulk-apply")
    expect(page.locator("#selected")).to_have_text("Saved 59 rows. Left 1 that changed meanwhile.")
    log = DecisionLog("firth-work/in/decisions.sqlite").all().values()
    assert [each.origin for each in log] == ["picked"] + ["bulk"] * 59
    assert client.get("status").json()["checked"] == 0
    page.click("#bulk-undo")
    expect(page.locator("#selected")).to_have_text("Undone.")
    assert standing() == {"t31": ["music"]}
    page.select_option("[name=column]", "shop")
    expect(page.locator("[name=value] option")).to_have_text(["North (105)", "South (105)"])


def test_the_download_fills_the_users_column_as_the_shown_command_does(review, visit, run):
    rows = sheet(180, tagged=150)
    rows[0]["tag"] = "sky"
    client = review(rows)
    decide(client, 0, ["baking"])
    page = visit(client.url + "#names")
    page.click("[aria-label='Rename or merge music']")
    page.keyboard.type("tunes\n")
    expect(page.locator("#renames")).to_contain_text("“music” is now “tunes”.")
    page.click("#steps >> text=Results")
    expect(page.locator("#shares-about")).to_contain_text("No sample has been checked")
    with page.expect_download() as download:
        page.click("text=Download the file")
    download.value.save_as("got.csv")
    right = [topic_of(row["id"]).replace("music", "tunes") for row in rows]
    got = (
        pl.read_csv("got.csv")
        .with_columns(right=pl.Series(right))
        .filter(pl.col("decision") != "review")
    )
    assert (got["tag"] == got["right"]).all(ignore_nulls=False) and got.height > 150
    assert sum(bool(each.tags) for each in read("got.csv")) == 150  # the others are firth's

    learned(client)
    for view in ("open", "tag", "check", "results"):
        for line in client.get("commands", params={"view": view}).json()["results"]:
            assert run(*shlex.split(line)[1:]).code == 0, line
    assert Path("in-tagged.csv").read_bytes() == Path("got.csv").read_bytes()
    assert set(Tagger.load("firth-work/in/tagger.firth").tags) == {*TOPICS, "tunes"} - {"music"}

    page.click("text=Try the model on any text")
    page.fill("#text", "violin sonata")
    expect(page.locator("#tags .name").first).to_have_text("tunes")
