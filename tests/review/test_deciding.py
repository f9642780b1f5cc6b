"""The card and its queues, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from browser import PHONE
from firth import Tagger, read
from firth.corpus.decisions import Decision, DecisionLog
from firth.web.review.annotations import State
from review.sheets import (
    TOPICS,
    decide,
    learned,
    next_card,
    post,
    sheet,
    shown_id,
    standing,
    topic_of,
)
from web.pages import lit
from web.served import MARKUP

TICKED = "#tags .row:has(:checked) .name"


def press(page, key, saved):
    page.keyboard.press(key)
    expect(page.locator("#saved")).to_have_text(saved)


def pick(page, name):
    page.keyboard.type(f"/{name}\n")
    expect(page.locator(TICKED).filter(has_text=name)).to_be_visible()


@pytest.fixture
def card(review, visit):
    """Open the first card of a review that has learned. The page has the `client`."""

    def card(rows, view="tag", viewport=None, **flags):
        learned(client := review(rows, **flags))
        page = visit(f"{client.url}#{view}", **{"viewport": viewport} if viewport else {})
        page.client = client
        return page

    return card


def test_from_no_tags_by_keyboard(card):
    page = card(sheet())
    first = shown_id(page)
    pick(page, MARKUP)
    press(page, "Enter", f"Saved {first}: {MARKUP}.")
    press(page, "s", f"Skipped {(second := shown_id(page))}.")
    press(page, "n", f"Saved {(third := shown_id(page))}: no tag.")
    assert standing() == {first: [MARKUP], second: None, third: []}
    press(page, "u", f"Undid {third}.")
    assert shown_id(page) == third and third not in standing()
    page.keyboard.type("/ONERROR")
    expect(page.locator("#search-found li")).to_have_text([MARKUP, "Add the tag “ONERROR”"])
    expect(page.locator("#tagged")).to_have_text("1 of 90 rows are done, 1 skipped.")


def test_the_second_of_two_tabs_is_told_and_chooses(card, visit):
    one = card(sheet(30, tagged=29))
    other = visit(one.url)
    assert shown_id(one) == shown_id(other) == "t29"
    one.client.restart()
    pick(one, "sky")
    press(one, "Enter", "Saved t29: sky.")
    pick(other, "baking")
    other.keyboard.press("Enter")
    expect(other.locator("#conflict")).to_contain_text("has tagged it sky. You chose: baking.")
    assert standing() == {"t29": ["sky"]}
    other.click("text=Replace it with mine")
    expect(other.locator("#saved")).to_have_text("Saved t29: baking.")
    assert standing() == {"t29": ["baking"]}

    one.goto(one.client.url + "#row/29")
    shown_id(one)
    decide(one.client, 29, ["music"])
    one.keyboard.press("n")
    one.click("text=Keep that")
    expect(one.locator("#sheet")).to_be_visible()
    assert standing() == {"t29": ["music"]}


def test_the_mode_is_shown_and_changes_only_when_asked(card):
    page = card(sheet(tagged=30))
    decide(page.client, 31, ["sky", "music"])
    learned(page.client)
    page.reload()
    shown_id(page)
    expect(page.locator("#mode")).to_have_value("one")
    page.keyboard.type("23")
    expect(page.locator(TICKED)).to_have_count(1)
    with page.expect_response("**/settings"):
        page.select_option("#mode", "several")
    page.keyboard.type("1")
    expect(page.locator(TICKED)).to_have_count(2)
    page.client.restart()
    assert page.client.get("status").json()["several"]


def test_a_double_click_makes_one_decision(card):
    page = card(sheet(tagged=30))
    first = shown_id(page)
    expect(page.locator(TICKED)).to_have_text(topic_of(first))
    page.locator("#accept").hover()
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect(page.locator("#saved")).to_contain_text(f"Saved {first}")
    press(page, "s", f"Skipped {(second := shown_id(page))}.")
    assert standing() == {first: [topic_of(first)], second: None}


def test_doubts_include_decisions_and_argue_from_a_fit_that_has_not_seen_the_row(card):
    rows = sheet(tagged=89)
    page = card(rows, "open")
    decide(page.client, 89, ["sky"])
    page.goto(page.client.url + "#tag/doubts")
    assert shown_id(page) == "t89"
    expect(page.locator("#tags .name")).to_have_text(["music", "sky in doubt"])
    assert set() < set(lit(page, "for")) & set(TOPICS["music"].split())
    page.keyboard.press("Enter")
    expect(page.locator("#problem")).to_contain_text("Tick the right tags first")
    page.keyboard.press("ArrowDown")
    assert not set(lit(page, "for")) & set(TOPICS["music"].split())
    press(page, "k", "Saved t89: sky.")
    expect(page.locator("#waiting")).to_contain_text("No tag seems wrong")


def test_the_estimate_is_steady_and_says_how_many_rows_it_needs(card):
    page = card(sheet(240, tagged=97))
    expect(page.locator("#automated")).to_contain_text("needs about 3 more tagged rows")
    shares = []
    for row in range(97, 104):
        decide(page.client, row, [topic_of(f"t{row}")])
        shares.append(learned(page.client)["estimate"])
    assert shares[:2] == [None, None] and len(set(shares[2:])) == 1
    expect(page.locator("#automated")).to_have_text(
        re.compile(r"About .*% of the rest .* at 95% right. It measures again after 6 more rows.")
    )


def test_only_likely_tags_are_ticked_and_a_name_is_found_in_any_spelling(card):
    labels = {"s": "Straße", **{name: name for name in TOPICS}}
    labels |= {"w": {"label": "Wege"}, "s": {"label": "Straße", "broader": "w"}}
    pairs = [
        row | {"tag": [row["tag"], "w"][: 1 + at % 2]} for at, row in enumerate(sheet(tagged=90))
    ]
    Tagger.train(pairs, labels=labels).save("model")
    page = card([{"id": "t0", "text": "the question"}], model="model")
    expect(page.locator("#mode")).to_have_value("several")
    expect(page.locator("#tags .figure").first).to_be_visible()
    likely = [each.tag for each in Tagger.load("model").suggest("the question", threshold=0.5)]
    assert set(likely) <= {"w"}
    page.keyboard.type("/Strasse")
    expect(page.locator("#search-found li")).to_have_text(["Straße"])
    page.keyboard.press("Escape")
    page.click("#tree > summary")
    page.click("[aria-label='Under Wege']")
    page.click("#tree >> text=Straße")
    page.click("#accept")
    expect(page.locator("#saved")).to_contain_text("Straße")
    assert standing() == {"t0": [*likely, "s"]}


def test_skipped_rows_are_offered_at_the_end(card):
    page = card(sheet(7, tagged=6))
    press(page, "s", f"Skipped {shown_id(page)}.")
    expect(page.locator("#waiting")).to_contain_text("1 row that you skipped is left.")
    expect(page.locator("#advised")).to_have_text("Look at the 1 skipped row")
    page.click("text=Show the skipped rows")
    assert shown_id(page) == "t6"
    press(page, "n", "Saved t6: no tag.")
    expect(page.locator("#tagged")).to_have_text("7 of 7 rows are done.")


def test_a_card_has_the_users_id_row_and_columns_and_fits_a_phone(card):
    rows = sheet(31, tagged=30)
    rows[30]["text"] *= 60
    page = card(rows, viewport=PHONE)
    expect(page.locator("#document-id")).to_have_text("id t30 · line 32")
    expect(page.locator("#cells > div")).to_have_text(["shopNorth", "day2024-03-15"])
    for part in ("#tags .row >> nth=0", "#accept", "#search", "#skip"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    for view in ("open", "themes", "rows", "decisions", "names", "check", "results"):
        page.goto(f"{page.client.url}#{view}")
        page.wait_for_selector(f"body[data-view={view}]")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], view


def test_the_likeliest_rows_for_a_tag_come_with_the_stopping_rule(card):
    page = card(sheet(tagged=6), "tag/likeliest")
    page.fill("#sought-tag", "sky")
    page.keyboard.press("Enter")
    expect(page.locator("#stopping")).to_contain_text("2 found, with 6 of 90 rows read. Go on.")
    id = shown_id(page)
    assert topic_of(id) == "sky"
    page.keyboard.press("1")
    press(page, "Enter", f"Saved {id}: sky.")
    expect(page.locator("#stopping")).to_contain_text("3 found, with 7 of 90")
    expect(page.locator("#advised")).to_have_text("Go on looking for “sky”")


def test_a_row_that_was_skipped_comes_back_before_one_may_stop(review):
    client, asked = review(sheet(12, tagged=10)), {"queue": "likeliest", "tag": "sky"}
    assert next_card(client, **asked)["row"] == 10
    decide(client, 10, None)
    assert post(client, "decide", row=11, seen=0, tags=["music"], **asked)["card"]["row"] == 10


def test_the_advice_follows_a_search_and_counts_down_to_a_sample(review):
    learned(client := review(sheet(330, tagged=6)))
    session = client.workspace.session
    assert client.get("status").json()["rows_needed"] == 94
    session.estimate.rows, session.annotations.states[6:120] = 120, State.READ
    session.estimate.add(0)
    status = client.get("status").json()
    assert status["are_hard"] and status["advice"]["what"] == "Tag about 80 more rows"
    session.queues.searching, session.queues.searches["sky"] = "sky", {"may_stop": True}
    assert client.get("status").json()["advice"]["what"] == "Download your file"


def test_a_row_that_contradicts_its_decision_comes_first_and_can_be_settled(card):
    rows = sheet(tagged=30)
    earlier = Decision("tag", "t1", text=rows[1]["text"], tags=("baking",), seen=())
    DecisionLog("decisions", create=True).add([earlier])
    page = card(rows, reading={"decisions": "decisions"})
    expect(page.locator("#about")).to_contain_text("changed since it was decided as baking")
    press(page, "Enter", "Saved t1: sky.")
    assert shown_id(page) != "t1"
    batch = next(read("in.csv", decisions="decisions").batches())
    assert batch["disputed"].is_null().all() and batch["tags"][1].to_list() == ["sky"]
