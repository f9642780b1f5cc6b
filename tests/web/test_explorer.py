"""The explorer in Chromium. `visit` fails a test on any console error or outside request."""

import re
import shutil
import subprocess
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from browser import PHONE
from firth import Counts, Tagger, Vectors, read
from samples import inflected_vectors
from web.pages import excuse_the_server, lit
from web.served import MARKUP, TOPICS, documents, serving, wait_for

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


def middle_of(page, word):
    """Where the last such word of the text is on the screen."""
    expect(page.locator("#text")).to_contain_text(word)
    script = """(box, word) => {
        const last = `(.//text()[contains(., "${word}")])[last()]`;
        const text = document.evaluate(last, box).iterateNext();
        const range = new Range(), start = text.data.lastIndexOf(word);
        range.setStart(text, start);
        range.setEnd(text, start + word.length);
        const { x, y, width, height } = range.getBoundingClientRect();
        return [x + width / 2, y + height / 2];
    }"""
    return page.locator("#text").evaluate(script, word)


def with_clock(visit, url):
    """A page with its tags shown, whose time `page.clock.fast_forward` moves on."""
    page = visit(url)
    page.clock.install()
    page.reload()
    expect(first(page, "#tags")).to_be_visible()
    return page


def test_tags_follow_the_typing_and_light_up_their_words(visit, client):
    page = visit(client.url)
    page.fill("#title", "𝔸𝔹 yeast")
    page.locator("#text").press_sequentially("👩‍👩‍👧 <b>Bread</b> 𠮷 comet")
    expect(first(page, "#tags")).to_have_text("baking")
    wait_for(lambda: lit(page, "for") == ["Bread", "yeast"])
    page.get_by_role("radio", name="baking").click()
    page.select_option("#tagger", "plain")
    wait_for(lambda: lit(page, "against") == ["comet"])

    page.get_by_role("radio", name="astronomy").click()
    wait_for(lambda: lit(page, "for") == ["comet"])
    expect(first(page, "#evidence")).to_have_text("comet")

    page.fill("#title", "")
    page.fill("#text", "zzzz")
    expect(page.locator("#tags-note")).to_contain_text("knows none of these words")
    assert lit(page, "") == []


def test_colours_are_on_the_very_text_that_is_edited(visit, client):
    page = visit(f"{client.url}#tagger=plain")
    page.click("#text")
    page.keyboard.type("zz\n\nbread\n")
    page.keyboard.insert_text("😀\n\nyeast  zz\n")
    page.keyboard.press("Control+Home")
    page.keyboard.type("\noven ")
    typed = "\noven zz\n\nbread\n😀\n\nyeast  zz\n"
    for _ in ("as typed", "as restored"):
        expect(page).to_have_url(f"{client.url}#{urlencode({'tagger': 'plain', 'text': typed})}")
        wait_for(lambda: lit(page, "for") == ["bread", "oven", "yeast"])
        assert page.locator("#text").evaluate(
            """(box) => [...CSS.highlights.values()].flatMap((ranges) => [...ranges])
                .every((range) => box.contains(range.startContainer))"""
        )
        page.reload()
    page.click("#text")
    page.keyboard.press("Control+End")
    page.keyboard.type("a")
    expect(page).to_have_url(re.compile("zz%0Aa$"))


def test_a_click_on_a_word_shows_its_tags_neighbours_and_map(visit, client):
    text = "😀 a long line that has to wrap " * 9 + "\n\nthe bread"
    page = visit(f"{client.url}#{urlencode({'text': text})}")
    page.mouse.click(*middle_of(page, "bread"))
    expect(page.locator("#word")).to_have_value("bread")
    expect(first(page, "#word-tags")).to_have_text("baking")
    expect(first(page, "#neighbours")).to_have_text("flour")
    expect(page.locator("#map button")).to_have_count(8)

    page.locator("#map button", has_text="king").click()
    expect(page.locator("#map button").first).to_have_text("king")
    expect(page.locator("#word-tags")).to_contain_text("The tagger doesn't know “king”.")
    page.go_back()
    expect(first(page, "#neighbours")).to_have_text("flour")


def test_a_neighbour_and_its_forms_share_a_line(visit, tmp_path):
    words, matrix = inflected_vectors()
    Vectors(words, matrix).save(tmp_path / "forms")
    with serving(tmp_path / "forms") as client:
        page = visit(f"{client.url}#word=zu{words[0]}")
        row = page.locator("#neighbours .row").first
        expect(row.locator(".forms")).to_contain_text(words[0])
        assert set(row.locator(".words > *").all_inner_texts()) == {words[0], f"{words[0]}ka"}
        assert (
            row.locator(".forms").inner_text()
            not in page.locator("#neighbours .name").all_inner_texts()
        )
        page.close()


def test_a_ratio_with_no_telling_word_says_so(visit, tmp_path):
    Counts.build(["tea cup"], min_count=1).save(tmp_path / "two")
    with serving(tmp_path / "two") as client:
        page = visit(f"{client.url}#left=tea&right=cup")
        expect(page.locator("#ratio")).to_contain_text("too few to tell these two apart")
        page.close()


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
        expect(first(each, "#analogy .bars")).to_have_text("queen")
        expect(each.locator("#ratio .name")).to_have_text(["oven", "moon"])
        expect(each.get_by_role("radio")).to_have_count(2)
        expect(each.get_by_role("radio", name="astronomy")).to_be_checked()
        assert each.inner_text("#text") == typed["text"]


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
    expect(page.locator("#precision")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("#word")).to_have_value("comet")
    expect(page.locator("#word")).to_be_focused()

    expect(page.locator("#how-to-look-up")).to_contain_text("Ctrl+Enter")
    page.fill("#word", "king")
    page.locator("#map button", has_text="queen").press("Enter")
    expect(page.locator("#word")).to_have_value("queen")


def test_markup_stays_text(visit, client):
    state = dict.fromkeys(["title", "word", "left", "right", "tagger"], MARKUP)
    page = visit(f"{client.url}#{urlencode(state | {'text': f'</textarea>{MARKUP} violin'})}")
    for shown in ("#tags .name", "#legend-tag", "#map button"):
        expect(page.locator(shown).first).to_have_text(MARKUP)
    expect(page.locator("#ratio [role=status]")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)


def test_a_phone_in_dark_mode(visit, client):
    page = visit(f"{client.url}#{EVERYTHING}", viewport=PHONE, color_scheme="dark", has_touch=True)
    for part in ("#tags", "#neighbours", "#analogy", "#ratio"):
        expect(first(page, part)).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 24)")

    page.touchscreen.tap(*middle_of(page, "yeast"))
    expect(page.locator("#peek")).to_contain_text("Its tags: baking")
    expect(page.locator("#peek")).to_be_in_viewport(ratio=1)
    page.tap("#peek")
    expect(first(page, "#word-tags")).to_be_in_viewport()

    first(page, "#analogy .bars").tap()
    expect(page.locator("#word")).to_have_value("queen")
    expect(page.locator("#word")).to_be_in_viewport()


@pytest.mark.parametrize("name", CARDS)
def test_any_one_model_makes_a_page(visit, models, name):
    with serving(models / name) as alone:
        page = visit(f"{alone.url}#{EVERYTHING}")
        for card in CARDS[name]:
            expect(page.locator(f"#{card} .row").first).to_be_visible()
        expect(page.locator("section:visible")).to_have_count(len(CARDS[name]))
        page.close()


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
        page.goto(f"{guarded.url}docs")
        expect(page.locator("pre").first).to_contain_text("Bearer $FIRTH_TOKEN")
        expect(page.locator("pre").first).to_contain_text("/TAGGER/")


def test_the_reference_lists_every_route(visit, client):
    page = visit(f"{client.url}docs")
    expect(page.locator("summary > code")).to_have_text(
        [*client.get("/openapi.json").json()["paths"]]
    )
    page.locator("summary", has_text="suggest-batch").click()
    expect(page.locator("details[open]")).to_contain_text("at most 32")
    expect(page.locator("details[open] li:has(> .required:visible) > code")).to_have_text(
        ["project_id", "documents", "text"]
    )
    if not shutil.which("curl"):
        pytest.skip("the sample calls need curl")
    for sample in page.locator("pre").all_text_contents():
        command = f"{sample} --silent --noproxy '*' --write-out '%{{http_code}}'"
        reply = subprocess.run(command, shell=True, capture_output=True, text=True).stdout
        assert reply.endswith("403" if "/learn" in sample else "200"), sample
        assert '"results":[]' not in reply, sample


def test_it_recovers_when_the_server_starts_again(visit, models):
    with serving(models / "main.firth") as client:
        page = with_clock(visit, f"{client.url}#text=bread")
    page.fill("#text", "comet")
    page.clock.fast_forward(2_000)
    expect(page.locator("#trouble")).to_contain_text("doesn't answer")
    expect(page.locator("#tags-note")).to_contain_text("Trying again")
    with serving(models / "main.firth", models / "words.firth", port=client.port):
        page.clock.fast_forward(2_000)
        expect(first(page, "#tags")).to_have_text("astronomy")
        expect(page.locator("#trouble")).to_be_empty()
        expect(page.locator("#analogy")).to_be_visible()
        excuse_the_server(page)


def test_a_server_that_comes_back_with_a_new_token_gets_one_message(visit, models):
    with serving(models / "main.firth", token="old") as client:
        page = visit(f"{client.url}#text=bread")
        page.locator("#token").fill("old")
        page.keyboard.press("Enter")
        expect(first(page, "#tags")).to_have_text("baking")
    page.fill("#text", "comet")
    expect(page.locator("#trouble")).to_contain_text("doesn't answer")
    with serving(models / "main.firth", token="new", port=client.port):
        expect(page.locator("#token-note")).to_contain_text("may have a new one")
        expect(page.locator("#trouble")).to_be_empty()
        expect(page.locator("#tags-note")).to_be_hidden()
        page.fill("#token", "new")
        page.keyboard.press("Enter")
        expect(first(page, "#tags")).to_have_text("astronomy")
        excuse_the_server(page)
    page.problems[:] = [each for each in page.problems if "401" not in each]


def test_a_second_word_never_stands_over_the_first_words_answers(visit, client):
    page = visit(f"{client.url}#text=bread+comet", viewport=PHONE, has_touch=True)
    expect(first(page, "#tags")).to_be_visible()
    page.touchscreen.tap(*middle_of(page, "bread"))
    expect(page.locator("#peek")).to_contain_text("Its tags: baking", use_inner_text=True)
    held = []
    page.route("**/*word=comet*", lambda route: held.append(route))
    page.keyboard.press("Escape")
    page.touchscreen.tap(*middle_of(page, "comet"))
    assert page.inner_text("#peek").split("\n") == ["More on “comet”", "Waiting for the server…"]
    expect(page.locator("#lookup .name:visible, #map button:visible")).to_have_count(0)
    page.unroute("**/*word=comet*")
    expect(page.locator("#peek")).to_contain_text("Its tags: astronomy", use_inner_text=True)


def test_back_undoes_one_choice(visit, client):
    page = visit(f"{client.url}#text=bread+yeast+comet")
    page.get_by_role("radio", name="baking").click()  # it is picked already
    page.get_by_role("radio", name="astronomy").click()
    page.select_option("#precision", "80%")
    page.go_back()
    expect(page.locator("#precision")).to_have_value("0.95")
    expect(page.locator("#legend-tag")).to_have_text("astronomy")
    page.go_back()
    expect(page.locator("#legend-tag")).to_have_text("baking")


def test_a_long_text_shows_its_coloured_words_and_one_too_long_says_so(visit, client):
    def is_in_view(word):
        box = page.locator(".editor").bounding_box()
        return box["y"] < middle_of(page, word)[1] < box["y"] + box["height"]

    page, gap = visit(client.url, permissions=["clipboard-write"]), "zz\n" * 60
    text = f"{gap}comet\n{gap}bread yeast flour\n{gap}"
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.click("#text")  # A click waits for the page to start, and a key doesn't.
    page.keyboard.press("Control+V")
    expect(page.locator("#legend-tag")).to_have_text("baking")
    assert is_in_view("yeast") and not is_in_view("comet")
    page.get_by_role("radio", name="astronomy").click()
    assert is_in_view("comet")
    page.locator("#text").press("Control+End")
    page.keyboard.type("moon")
    wait_for(lambda: "moon" in lit(page, "for"))
    assert is_in_view("moon")

    page.fill("#text", "bread " * 10_000)
    expect(page.locator("#tags-note")).to_contain_text(
        "it has 60,000 characters, and the most is 50,000"
    )
    expect(page.locator("#tags-note")).to_be_in_viewport(ratio=1)
    assert "400" in page.problems.pop()


def test_a_silent_server_gets_a_sign_of_waiting_and_then_a_time_out(visit, client):
    page = with_clock(visit, f"{client.url}#text=bread")
    page.route("**/explain", lambda route: None)
    with page.expect_request("**/explain"):
        page.select_option("#tagger", "plain")
    page.fill("#text", "comet")
    page.clock.fast_forward(500)
    expect(page.locator("#suggested")).to_have_attribute("aria-busy", "true")
    sign = "(card) => getComputedStyle(card, '::after').content"
    assert "Waiting for the server" in page.locator("#tagging").evaluate(sign)
    page.clock.fast_forward(10_000)
    expect(page.locator("#tags-note")).to_contain_text("No answer yet")
    expect(page.locator("#suggested")).to_be_hidden()
    page.unroute("**/explain")
    page.clock.fast_forward(1_000)
    expect(first(page, "#tags")).to_have_text("astronomy")
    expect(page.locator("[aria-busy]")).to_have_count(0)


def test_typed_text_is_never_lost(visit, client):
    page = visit(f"{client.url}#text=bread+yeast")
    text = page.locator("#text")
    for word in ("bread", "yeast"):
        page.mouse.click(*middle_of(page, word))
        expect(page.locator("#word")).to_have_value(word)
    page.fill("#a", "man")
    text.fill("bread yeast, and more")
    page.go_back()
    expect(page.locator("#word")).to_have_value("bread")
    expect(text).to_have_text("bread yeast, and more")
    expect(page.locator("#a")).to_have_value("man")

    page.evaluate("history.replaceState = () => {}")  # the address has no time to follow
    text.fill("the last edit")
    page.reload()
    expect(text).to_have_text("the last edit")

    page.get_by_role("link", name="API").click()
    page.get_by_role("link", name="Explorer").click()
    expect(text).to_have_text("the last edit")

    page.goto(f"{client.url}#text=another+link")
    expect(text).to_have_text("another link")
    page.go_back()
    expect(text).to_have_text("the last edit")


def test_a_missing_damaged_or_replaced_model_is_said(visit, models, tmp_path):
    path = shutil.copy(models / "main.firth", tmp_path / "own.firth")
    with serving(path) as client:
        page = with_clock(visit, f"{client.url}#tagger=gone&counts=lost&text=bread")
        notices, [served] = page.locator("#notices"), client.catalogue

        def load_again():
            served.refresh()
            served.refresh()  # it waits for the file to stay the same
            page.clock.fast_forward(2_000)

        expect(notices).to_contain_text("no tagger named “gone”. “own” answers instead.")
        expect(notices).to_contain_text("no counts named “lost”.")
        path.write_bytes(b"damaged")
        load_again()
        expect(notices).to_contain_text("can't be loaded")
        shutil.copy(models / "plain.firth", path)
        load_again()
        expect(notices).to_contain_text("“own” was replaced")
        expect(page.locator("#models")).to_contain_text("2 tags")
        expect(page.get_by_role("radio")).to_have_count(2)
        page.close()


def test_a_word_that_the_tagger_did_not_count_still_leads_to_tags(
    visit, client, tagger, monkeypatch
):
    # As a tagger from before stop words were counted.
    monkeypatch.setattr("firth.tagging.naming.PmiWords.tags_of", lambda own, word: own.row(word))
    assert "the" not in tagger.vocabulary
    page = visit(f"{client.url}#text=the+bread")
    page.locator("#evidence").get_by_role("button", name="the").click()
    expect(page.locator("#word-tags")).to_contain_text("What the tagger suggests for “the” alone.")
    expect(page.locator("#word-tags .tag")).to_have_text([s.tag for s in tagger.suggest("the")])


def test_near_spellings_can_be_clicked(visit, client):
    state = {"word": "breadd", "a": "man", "b": "kingg", "c": "woman"}
    state |= {"left": "bread", "right": "comet", "probes": "moon ovenn"}
    page = visit(f"{client.url}#{urlencode(state)}")
    expect(page.locator("#neighbours .chips")).to_have_text("bread")
    for part, spelling, answer in (
        ("#word-tags", "bread", "baking"),
        ("#analogy", "king", "queen"),
        ("#ratio", "oven", "oven"),
    ):
        page.locator(f"{part} .chips").get_by_text(spelling, exact=True).click()
        expect(first(page, f"{part} .bars")).to_have_text(answer)
    expect(page.locator("#probes")).to_have_value("moon oven")
    page.fill("#probes", "moon oven the")
    expect(page.locator("#ratio .pair > div").last).to_have_text("Not clearly nearer eitherthe")


def test_the_examples_come_from_the_models(visit, client):
    page = visit(client.url)
    for card, box in (("#analogy", "#a"), ("#ratio", "#left")):
        page.locator(card).get_by_text("Try the example").click()
        expect(page.locator(box)).to_have_value(page.get_attribute(box, "placeholder"))
        expect(page.locator(f"{card} .row").first).to_be_visible()


def test_it_says_what_could_be_accepted_unread(visit, client):
    page = visit(f"{client.url}#text=bread+flour+yeast+dough&precision=0.8")
    expect(page.locator("#tags .accepted .name")).to_have_text(["baking"])
    with page.expect_request("**/explain") as asked:
        page.select_option("#precision", "99%")
    assert asked.value.post_data_json["precision"] == 0.99
    page.fill("#text", "the question")
    expect(page.locator("#verdict")).to_contain_text("not sure enough")
    expect(page.locator("#tags .accepted")).to_have_count(0)
    page.select_option("#tagger", "plain")
    expect(page.locator("#verdict")).to_contain_text("no held-out documents")


def test_a_feature_field_has_a_box(visit, tmp_path):
    rows = [row | {"shop": f"s{list(TOPICS).index(row['tags'][0])}"} for row in documents()]
    Tagger.train(read(rows, feature_field="shop")).save(tmp_path / "shops")
    with serving(tmp_path / "shops") as client:
        page = visit(f"{client.url}#text=the+question")
        page.get_by_label("shop", exact=True).fill("s1")
        expect(first(page, "#tags")).to_have_text("astronomy")
        expect(page.locator("#evidence")).to_contain_text("Field shop=s1")
        page.close()


def test_how_a_word_was_read_is_told_on_the_page_and_not_on_the_console(visit, client, recwarn):
    page = visit(f"{client.url}#word=bread-flour")
    expect(page.locator("#neighbours")).to_contain_text("is read as bread + flour")
    assert not [note for note in recwarn if "is read as" in str(note.message)]


def test_a_very_long_text_gets_no_percentages(visit, client):
    page = visit(client.url)
    page.fill("#text", "bread yeast " * 300)
    expect(page.locator("#tags-note")).to_contain_text("only order the tags")
    assert "%" not in page.locator("#tags").inner_text()
