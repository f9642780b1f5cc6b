"""The explorer in Chromium. `visit` fails a test on any console error or outside request."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from browser import PHONE
from firth import Counts
from web.served import MARKUP, serving

expect.set_options(timeout=30_000)
EVERYTHING = urlencode(
    {"text": "bread yeast comet", "word": "bread", "a": "man", "b": "king", "c": "woman"}
    | {"left": "bread", "right": "comet"}
)
CARDS = {
    "main.firth": ["tagging", "lookup"],
    "words.firth": ["lookup", "analogy"],
    "pairs": ["ratio"],
}


def first(page, part):
    return page.locator(f"{part} .name").first


def test_tags_follow_the_typing_and_light_up_their_words(visit, client):
    page = visit(client.url)
    page.fill("#title", "𝔸𝔹 yeast")
    page.locator("#text").press_sequentially("👩‍👩‍👧 <b>Bread</b> 𠮷 comet")
    expect(first(page, "#tags")).to_have_text("baking")
    expect(page.locator(".lights mark.for")).to_have_text(["yeast", "Bread"])
    page.get_by_role("radio", name="baking").click()
    page.select_option("#tagger", "plain")
    expect(page.locator(".lights mark.against")).to_have_text(["comet"])

    page.get_by_role("radio", name="astronomy").click()
    expect(page.locator(".lights mark.for")).to_have_text(["comet"])
    expect(first(page, "#evidence")).to_have_text("comet")

    page.fill("#title", "")
    page.fill("#text", "zzzz")
    expect(page.locator("#tags-note")).to_contain_text("knows none of these words")
    expect(page.locator(".lights mark")).to_have_count(0)


def test_a_click_on_a_word_shows_its_tags_neighbours_and_map(visit, client):
    text = "😀 a long line that has to wrap " * 9 + "\n\nthe bread"
    page = visit(f"{client.url}#{urlencode({'text': text})}")
    lit = page.locator(".lights mark", has_text="bread").bounding_box()
    page.mouse.click(lit["x"] + lit["width"] / 2, lit["y"] + lit["height"] / 2)
    expect(page.locator("#word")).to_have_value("bread")
    expect(first(page, "#word-tags")).to_have_text("baking")
    expect(first(page, "#neighbours")).to_have_text("flour")
    expect(page.locator("#map span")).to_have_count(8)

    page.locator("#map span", has_text="king").click()
    expect(page.locator("#map span").first).to_have_text("king")
    expect(page.locator("#word-tags")).to_contain_text("no word 'king'")
    page.go_back()
    expect(first(page, "#neighbours")).to_have_text("flour")


def test_a_ratio_with_no_telling_word_says_so(visit, tmp_path):
    Counts.build(["tea cup"], min_count=1).save(tmp_path / "two")
    with serving(tmp_path / "two") as client:
        page = visit(f"{client.url}#left=tea&right=cup")
        expect(page.locator("#ratio > p")).to_have_text("No third word tells these two apart.")


def test_analogy_and_ratio_and_the_address_keeps_them(visit, client):
    page = visit(client.url)
    page.select_option("#tagger", "plain")
    typed = {"text": "violin & 100% #1 + 😀\nmoon", "a": "man", "b": "king", "c": "woman"}
    typed |= {"left": "bread", "right": "comet", "probes": "oven, moon"}
    for name, value in typed.items():
        page.fill(f"#{name}", value)
    page.get_by_role("radio", name="astronomy").click()
    expect(page).to_have_url(re.compile("tag=astronomy.*probes=oven"))

    for each in (page, visit(page.url)):
        expect(first(each, "#analogy")).to_have_text("queen")
        expect(each.locator("#ratio .name")).to_have_text(["oven", "moon"])
        expect(each.get_by_role("radio")).to_have_count(2)
        expect(each.get_by_role("radio", name="astronomy")).to_be_checked()
        expect(each.locator("#text")).to_have_value(typed["text"])


def test_the_keyboard_reaches_everything(visit, client):
    page = visit(client.url)
    expect(page.locator("#title")).to_be_visible()
    page.locator("#title").press("Enter")
    page.keyboard.insert_text("comet bread yeast")
    expect(first(page, "#tags")).to_have_text("baking")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#word")).to_have_value("yeast")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#legend-tag")).to_have_text("astronomy")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("#word")).to_have_value("comet")
    expect(page.locator("#word")).to_be_focused()


def test_markup_stays_text(visit, client):
    state = dict.fromkeys(["title", "word", "left", "right", "tagger"], MARKUP)
    page = visit(f"{client.url}#{urlencode(state | {'text': f'</textarea>{MARKUP} violin'})}")
    for shown in ("#tags .name", "#legend-tag", "#map span"):
        expect(page.locator(shown).first).to_have_text(MARKUP)
    expect(page.locator("#ratio p")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)


def test_a_phone_in_dark_mode(visit, client):
    page = visit(f"{client.url}#{EVERYTHING}", viewport=PHONE, color_scheme="dark", has_touch=True)
    for part in ("#tags", "#neighbours", "#analogy", "#ratio"):
        expect(first(page, part)).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 24)")
    page.locator("#analogy button").first.tap()
    expect(page.locator("#word")).to_have_value("queen")
    expect(page.locator("#word")).to_be_in_viewport()


@pytest.mark.parametrize("name", CARDS)
def test_any_one_model_makes_a_page(visit, models, name):
    with serving(models / name) as alone:
        page = visit(f"{alone.url}#{EVERYTHING}")
        for card in CARDS[name]:
            expect(page.locator(f"#{card} .row").first).to_be_visible()
        expect(page.locator("section:visible")).to_have_count(len(CARDS[name]))


def test_the_page_asks_for_the_token(visit, models):
    with serving(models, token="s3cret") as guarded:
        page = visit(f"{guarded.url}#text=bread")
        page.fill("#token", "wrong")
        assert page.problems == []
        page.keyboard.press("Enter")
        expect(page.locator("#token-note")).to_contain_text("refused")
        assert "401" in page.problems.pop()
        page.fill("#token", "s3cret")
        page.keyboard.press("Enter")
        expect(first(page, "#tags")).to_have_text("baking")
        page.reload()
        expect(first(page, "#tags")).to_have_text("baking")
        assert "s3cret" not in page.url


def test_the_reference_lists_every_route(visit, client):
    page = visit(f"{client.url}docs")
    expect(page.locator("summary > code")).to_have_text(
        [*client.get("/openapi.json").json()["paths"]]
    )
    page.get_by_text("suggest-batch").click()
    expect(page.locator("details[open]")).to_contain_text("at most 32")
