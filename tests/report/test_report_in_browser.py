"""The report in Chromium. `visit` fails a test on any console error or outside request."""

import itertools

import numpy as np
import pytest
from playwright.sync_api import expect

import firth
from browser import PHONE
from firth.report import write_report
from firth.vectors import Snapshots

AWKWARD = [
    "</script><b>x</b>",
    "<!--<script>",
    "<img/src=x/onerror=alert(1)>",
    '<a"href="other.html">a</a>',
    "$x^2$",
    "%{x}",
    "&amp;",
    "007",
    "1e3",
    "2020-01-31",
    "__proto__",
    "数学",
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def whole(tmp_path_factory, tagger, counts, vectors, evaluation):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(path, [tagger, counts, vectors], test=evaluation)
    return path


@pytest.fixture
def drawn(visit):
    def drawn(path, **options):
        page = visit(path.as_uri(), **options)
        page.wait_for_selector("main[aria-busy=false]")
        return page

    return drawn


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title))


def row_labels(card):
    return card.locator(".ytick text")


def blank_plots(page):
    marks = page.locator(".point, .js-line, .hm image")
    return page.locator(".plot").filter(has_not=marks).count()


def test_every_figure_draws_and_every_control_responds(drawn, whole, tagger, vectors):
    page = drawn(whole)
    assert (page.locator(".plot").count(), blank_plots(page)) == (13, 0)

    words = card(page, "for and against")
    words.get_by_role("button", name="stars").click()
    expect(row_labels(words).first).to_have_text(tagger.words("stars")[0].word)

    maps = card(page, "finding their places")
    dot = maps.locator(".scatterlayer .point").first.element_handle()
    last = dot.evaluate("dot => dot.getCTM().e")
    at_last = "([dot, x, expected]) => Math.abs(dot.getCTM().e - x) < 0.1 === expected"
    maps.get_by_role("slider").press("Home")
    expect(maps.locator("output")).to_have_text("Epoch 1")
    page.wait_for_function(at_last, arg=[dot, last, False])
    maps.get_by_role("button", name="Play").click()
    expect(maps.locator("output")).to_have_text("Epoch 6")
    page.wait_for_function(at_last, arg=[dot, last, True])

    maps.get_by_role("button", name="PCA 3D").click()
    expect(maps.locator(".gl-container canvas")).to_be_visible()
    maps.get_by_role("slider").press("Home")
    plot = maps.locator(".plot").element_handle()
    first = firth.report.map_timeline(vectors, dimensions=3).frames[0].data[-1].z
    page.wait_for_function("([plot, z]) => `${plot.data.at(-1).z}` == z", arg=[plot, list(first)])

    cosines = card(page, "taking shape")
    image = cosines.locator(".hm image")
    last = image.get_attribute("href")
    cosines.get_by_role("slider").press("ArrowLeft")
    expect(image).not_to_have_attribute("href", last)


def test_a_dark_phone_fits_the_page_and_no_labels_overlap(drawn, whole):
    page = drawn(whole, viewport=PHONE, color_scheme="dark", has_touch=True, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert blank_plots(page) == 0
    labels = card(page, "nearest neighbours").locator(".textpoint:not(.crowded)")
    boxes = labels.evaluate_all("nodes => nodes.map(node => node.getBoundingClientRect().toJSON())")
    assert len(boxes) > 6
    for a, b in itertools.combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert across <= 0 or min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) <= 2

    tick = row_labels(page).first
    expect(tick).to_have_css("fill", "rgb(223, 227, 233)")
    page.get_by_role("button", name="Dark").click()
    expect(tick).to_have_css("fill", "rgb(35, 40, 48)")


def test_tags_and_words_stay_text(drawn, tmp_path):
    as_written = firth.Tokenizer(rules="whitespace")
    documents = [{"text": word, "tags": [word]} for word in AWKWARD] * 2
    tagger = firth.Tagger.train(documents, method="pmi", tokenizer=as_written)
    counts = firth.Counts.build([" ".join(AWKWARD)], min_count=1, tokenizer=as_written)
    matrix = np.random.default_rng(0).normal(size=(len(AWKWARD), 4)).astype(np.float32)
    vectors = firth.Vectors(AWKWARD, matrix, snapshots=Snapshots(tuple(AWKWARD), matrix[None]))
    test = [*documents, {"text": AWKWARD[0], "tags": ["<i>new</i>"]}]
    models = {AWKWARD[0]: tagger, AWKWARD[1]: counts, AWKWARD[2]: vectors}
    path = tmp_path / "report.html"
    write_report(path, models, words=AWKWARD, tags=AWKWARD, test=test, title="</title><b>")
    page = drawn(path)

    assert page.title() == "</title><b>"
    assert page.locator("b, i, img, main a:not(.modebar-btn)").count() == 0
    assert page.locator("h2 small").first.text_content() == AWKWARD[0]
    for title in ("Words × tags", "Tag by tag", "Cosines between", "taking shape"):
        assert row_labels(card(page, title)).all_text_contents() == AWKWARD
    for kind in (".legendtext", ".textpoint text"):
        assert card(page, "nearest neighbours").locator(kind).all_text_contents() == AWKWARD
    assert row_labels(card(page, "confusions")).all_text_contents() == [f"<i>new</i>→ {AWKWARD[0]}"]
    assert AWKWARD[1] in card(page, "Which of two").locator(".legend").text_content()

    heatmap = card(page, "Words × tags")
    heatmap.locator(".plot").evaluate("plot => Plotly.Fx.hover(plot, {xval: 0, yval: 5})")
    expect(heatmap.locator(".hovertext .line")).to_have_text(["%{x}", AWKWARD[0], "PMI 0.00"])

    words = card(page, "for and against")
    assert words.locator("option").all_text_contents() == AWKWARD
    words.locator("select").select_option(label="007")
    expect(row_labels(words)).to_have_text(["007"])

    table = card(page, "confused with")
    table.get_by_role("button", name="Recall").click()
    table.get_by_role("button", name="Recall").click()
    expect(table.locator("td").first).to_have_text("<i>new</i>")
    table.get_by_role("searchbox").fill("$X")
    expect(table.locator("tr:visible td:first-child")).to_have_text(["$x^2$"])


def test_the_smallest_models_draw(drawn, tmp_path):
    documents = [{"text": "tea cup", "tags": ["a"]}, {"text": "rye oat bun", "tags": ["b"]}]
    models = [
        firth.Tagger.train(documents, method="pmi"),
        firth.Counts.build(documents, min_count=1),
        firth.Counts.build(["echo echo"], min_count=1),
        firth.Vectors(["tea"], [[1]]),
    ]
    write_report(tmp_path / "report.html", models, test=documents)
    page = drawn(tmp_path / "report.html")
    assert (page.locator(".plot").count(), blank_plots(page)) == (9, 0)
    expect(page.locator(".note:visible")).to_have_text(["There are no two words to compare."])
