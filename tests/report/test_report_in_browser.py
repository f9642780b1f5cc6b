"""The report in Chromium. `visit` fails a test on any console error or outside request."""

import itertools
import re

import numpy as np
import pytest
from playwright.sync_api import expect

import firth
from browser import PHONE
from firth.report import write_report
from firth.vectors import Comparison, Shift, Snapshots
from reranking.samples import LABELS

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
A4_INSIDE_MARGINS = {"width": 703, "height": 1032}
BOXES = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def result(catalogue, catalogue_test):
    return catalogue.evaluate(catalogue_test)


@pytest.fixture(scope="module")
def whole(tmp_path_factory, catalogue, counts, vectors, result):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(path, [catalogue, counts, vectors], test=result, probe=["kettle", "yeast"])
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


def shown_labels(card):
    return card.locator(".textpoint").filter(visible=True)


def assert_apart(labels):
    for a, b in itertools.combinations(labels.evaluate_all(BOXES), 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert across <= 0 or min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) <= 2


def test_a_dark_page_is_read_worked_printed_and_searched(drawn, whole, catalogue, result, vectors):
    """The steps share one page, since opening it takes longer than any of them."""
    page = drawn(whole, color_scheme="dark")
    assert (page.locator(".plot").count(), blank_plots(page)) == (13, 0)
    check_a_plain_sentence_comes_first_and_terms_are_spelled_out(page, result)
    check_every_control_responds(page, vectors)
    check_it_prints_whole_figures_on_a_few_white_pages(page)
    check_one_search_gives_any_tags_figures_words_and_confusions(page, catalogue, result._at_best)


def check_a_plain_sentence_comes_first_and_terms_are_spelled_out(page, result):
    expect(page.locator("p").first).to_contain_text(
        f"first suggestion is right for {result['precision_at_1']:.0%} of 151 test documents"
    )
    text = page.locator("main").inner_text()
    assert "(pointwise mutual information)" in text.partition("PMI")[2][:40]
    for term in ("@3 means", "nDCG@5\nNormalised", "Micro F1\nOver all", "Macro F1\nThe mean"):
        assert term in text


def check_every_control_responds(page, vectors):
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


def check_one_search_gives_any_tags_figures_words_and_confusions(page, catalogue, best):
    lookup = card(page, "Look up a tag")
    find, details = lookup.get_by_role("searchbox"), lookup.locator(".details")
    names = lookup.locator(".listing tbody th")
    rare = set(list(catalogue.tags)[53:])
    tag, wrong, _ = next(row for row in best.confusions if row.true in rare)
    row = next(row for row in best.per_tag if row.tag == tag)

    for typed in (tag, LABELS[tag][1:].upper()):
        find.fill(typed)
        expect(details.get_by_role("heading")).to_have_text(LABELS[tag])
    counts = map(str, (catalogue.tags[tag], row.support, row.suggested))
    precision = f"{row.precision:.1%}" if row.suggested else "\N{EN DASH}"
    expect(details.locator("dd")).to_have_text(
        [*counts, precision, f"{row.recall:.1%}", f"{row.f1:.1%}"]
    )
    expect(details.locator("tbody th").first).to_have_text(
        catalogue.words(tag, rank="evidence")[0].word
    )
    details.get_by_role("button", name=LABELS[wrong]).first.click()
    expect(details.get_by_role("heading")).to_have_text(LABELS[wrong])

    find.fill("no such tag")
    expect(lookup.get_by_role("status")).to_contain_text("No tag matches “no such tag”")
    expect(details).to_be_empty()
    find.fill("")
    lookup.get_by_role("button", name="Next").click()
    expect(lookup.get_by_role("status")).to_have_text(f"13 to 24 of {len(catalogue.tags) + 1} tags")
    expect(names.first).to_have_text(LABELS[list(catalogue.tags)[12]])

    find.fill("never l")
    page.get_by_role("link", name="Counts").click()
    page.goto("about:blank")
    page.go_back()
    expect(names).to_have_text(["never learned"])
    expect(find).to_have_value("never l")
    precision = lookup.locator(".listing tbody td").nth(3)
    expect(precision).to_have_text("\N{EN DASH}")


def check_it_prints_whole_figures_on_a_few_white_pages(page):
    maps = card(page, "finding their places")  # the step before left it in 3D
    expect(maps.locator(".paper")).to_have_attribute("src", re.compile("image%2Fpng"))
    expect(page.locator(".paper:not([src])")).to_have_count(0)
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 7

    page.emulate_media(media="print")
    page.set_viewport_size(A4_INSIDE_MARGINS)
    expect(page.locator("body")).to_have_css("color", "rgb(27, 32, 39)")
    expect(page.locator(".plot:visible")).to_have_count(0)
    pictures = page.locator(".paper:visible")
    assert pictures.count() == 13
    for box in page.locator(".paper, table, .card").evaluate_all(BOXES):
        assert box["left"] >= 0 and box["right"] <= A4_INSIDE_MARGINS["width"]
        assert box["height"] < A4_INSIDE_MARGINS["height"]

    # Each picture's shares of white, and of grey or colour in its left and right halves.
    shares = pictures.evaluate_all("""pictures => Promise.all(pictures.map(async picture => {
        await picture.decode();
        const paper = new OffscreenCanvas(400, 300).getContext("2d");
        paper.drawImage(picture, 0, 0, 400, 300);
        const share = (x, y, width, height, test) => {
            const { data } = paper.getImageData(x, y, width, height);
            return data.filter((red, at) => at % 4 === 0 && test(red)).length / (width * height);
        };
        const inked = x => share(x, 40, 200, 260, red => red < 240);
        return [share(0, 0, 400, 300, red => red === 255), inked(0), inked(200)];
    }))""")
    assert all(white > 0.2 and min(halves) > 0.002 for white, *halves in shares)
    # The 3D map's few dots alone would ink far less than its grid does.
    assert min(shares[-2][1:]) > 0.015
    page.emulate_media(media="screen")


def test_a_light_page_is_printed_at_once_zoomed_and_scrolled(visit, whole):
    page = visit(whole.as_uri())
    check_a_print_at_once_is_like_a_later_one(page)
    check_a_map_zooms_in_on_its_dots_and_prints_so(page)
    check_the_wheel_over_a_3d_map_scrolls_the_page(page)
    check_a_table_shows_at_which_edge_it_is_cut(page)


def check_a_print_at_once_is_like_a_later_one(page):
    at_once = page.pdf()
    page.wait_for_selector("main[aria-busy=false]")
    expect(page.locator(".paper:not([src])")).to_have_count(0)
    assert len(at_once) == pytest.approx(len(page.pdf()), rel=0.01)


def check_a_map_zooms_in_on_its_dots_and_prints_so(page):
    """Three clusters stand round an empty middle."""
    maps = card(page, "nearest neighbours")
    plot, unzoomed = maps.locator(".plot"), maps.locator(".paper").get_attribute("src")
    for _ in range(5):
        maps.get_by_role("button", name="Zoom in").click()
    expect(maps.locator(".paper")).not_to_have_attribute("src", unzoomed)
    assert plot.evaluate("""({ data, layout: { xaxis, yaxis } }) => {
        const inside = (at, { range: [low, high] }) => low < at && at < high;
        return data.some(({ x, y }) =>
            x.some((_, at) => inside(x[at], xaxis) && inside(y[at], yaxis)));
    }""")


def check_the_wheel_over_a_3d_map_scrolls_the_page(page):
    maps = card(page, "nearest neighbours")
    maps.get_by_role("button", name="PCA 3D").click()
    maps.locator(".gl-container canvas").hover(force=True)
    before = page.evaluate("scrollY")
    page.mouse.wheel(0, 200)
    page.wait_for_function("before => scrollY > before", arg=before)
    maps.get_by_role("button", name="PCA 2D").click()


def check_a_table_shows_at_which_edge_it_is_cut(page):
    scroller = card(page, "Look up a tag").locator(".scroll")
    hint = "box => getComputedStyle(box, '::before').content"
    assert scroller.evaluate(hint) == "none"
    page.set_viewport_size(PHONE)
    expect(scroller).not_to_have_css("mask-image", "none")
    assert "Scroll sideways" in scroller.evaluate(hint)
    scroller.evaluate("box => box.scrollLeft = 999")
    expect(scroller).to_have_css("mask-image", "none")
    expect(scroller).to_have_class("scroll more-left")


def test_a_dark_phone_fits_the_page_keeps_row_names_and_zooms(drawn, whole):
    page = drawn(whole, viewport=PHONE, color_scheme="dark", has_touch=True, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert blank_plots(page) == 0
    maps = card(page, "nearest neighbours")
    assert shown_labels(maps).count() > 6
    assert_apart(shown_labels(maps))

    plot = maps.locator(".plot").element_handle()
    low, high = plot.evaluate("plot => plot.layout.xaxis.range")
    spans = """([{ layout }, span, drag]) => layout.dragmode === drag
        && Math.abs(layout.xaxis.range[1] - layout.xaxis.range[0] - span) < 1e-6"""
    maps.get_by_role("button", name="Zoom in").tap()
    page.wait_for_function(spans, arg=[plot, 0.6 * (high - low), "pan"])
    maps.get_by_role("button", name="Reset").tap()
    page.wait_for_function(spans, arg=[plot, high - low, False])

    page.set_viewport_size(PHONE | {"width": 280})  # so that the heatmap scrolls too
    assert page.evaluate("document.body.scrollWidth") == 280
    for title, name in (
        ("Look up a tag", "tbody th"),
        ("Common and rare", "tbody th"),
        ("Cosines between", ".ytick text"),
    ):
        scroller = card(page, title).locator(".scroll")
        scroller.scroll_into_view_if_needed()
        assert scroller.evaluate("box => (box.scrollLeft = 999, box.scrollLeft)") > 30
        page.wait_for_function(
            "([name, left]) => name.getBoundingClientRect().left >= left",
            arg=[scroller.locator(name).nth(2).element_handle(), scroller.bounding_box()["x"]],
        )

    tick = row_labels(page).first
    expect(tick).to_have_css("fill", "rgb(231, 234, 238)")
    page.get_by_role("button", name="Dark").click()
    expect(tick).to_have_css("fill", "rgb(27, 32, 39)")


def test_a_search_is_forgiving_and_outlives_its_report(drawn, tmp_path):
    def tagger(tags):
        return firth.Tagger.train([{"text": tag, "tags": [tag]} for tag in tags], method="pmi")

    path, few = tmp_path / "report.html", ["cell-biology", "Straße", "tea_cup"]
    many = [*few, *(f"{letter}x" for letter in "abcdefghijklmn")]
    test = [{"text": "ax", "tags": [tag]} for tag in ("ax", "ax", "new", "")]
    with pytest.warns(firth.FirthWarning):
        write_report(path, tagger(many), test=test, known_tags=True)
    page = drawn(path)
    expect(page.locator("header .caveat")).to_contain_text(
        [
            "too good: the tagger has learned from about 100%",
            "leave out 1 of the 4 documents, as the tagger has none of their tags",
            "leave out 1 of the 4 documents, as they have no tags",
        ]
    )

    lookup = card(page, "Look up a tag")
    find, names = lookup.get_by_role("searchbox"), lookup.locator(".listing tbody th")
    for typed in ("cell biology", "Biology, cell", "cellbiology", "strasse", "tea-cup"):
        find.fill(typed)
        expect(names).to_have_count(1)
    find.fill("x")
    for tag in ("bx", "cx"):
        lookup.get_by_role("button", name=tag).first.click()
    page.go_back()
    expect(lookup.locator("h4")).to_have_text("bx")

    find.fill("")
    lookup.get_by_role("button", name="Recall").click()
    lookup.get_by_role("button", name="Next").click()
    lookup.get_by_role("button", name="mx").click()
    write_report(path, tagger(few))
    page.reload()
    expect(names).to_have_count(3)
    expect(lookup.locator("h4")).to_have_text(names.first.inner_text())


def test_tags_and_words_stay_text(drawn, tmp_path):
    as_written = firth.Tokenizer(rules="whitespace")
    documents = [{"text": word, "tags": [word]} for word in AWKWARD] * 2
    tagger = firth.Tagger.train(documents, method="pmi", tokenizer=as_written)
    counts = firth.Counts.build([" ".join(AWKWARD)], min_count=1, tokenizer=as_written)
    matrix = np.random.default_rng(0).normal(size=(len(AWKWARD), 4)).astype(np.float32)
    vectors = firth.Vectors(AWKWARD, matrix, snapshots=Snapshots(tuple(AWKWARD), matrix[None]))
    test = [*documents, {"text": AWKWARD[0], "tags": ["<i>new</i>", AWKWARD[2]]}]
    models = {AWKWARD[0]: tagger, AWKWARD[1]: counts, AWKWARD[2]: vectors}
    path = tmp_path / "report.html"
    write_report(path, models, words=AWKWARD, tags=AWKWARD, test=test, title="</title><b>")
    page = drawn(path)

    assert page.title() == "</title><b>"
    assert page.locator("b, i, img:not(.paper), main a:not(.modebar-btn)").count() == 0
    assert page.locator("h2 small").first.text_content() == AWKWARD[0]
    for title in ("Words × tags", "Tag by tag", "Cosines between", "taking shape"):
        assert row_labels(card(page, title)).all_text_contents() == AWKWARD
    for kind in (".legendtext", ".textpoint text"):
        assert card(page, "nearest neighbours").locator(kind).all_text_contents() == AWKWARD
    expect(row_labels(card(page, "confusions"))).to_have_text([f"{AWKWARD[2]}→ {AWKWARD[0]}"])
    assert AWKWARD[1] in card(page, "Which of two").locator(".legend").text_content()

    heatmap = card(page, "Words × tags")
    heatmap.locator(".plot").evaluate("plot => Plotly.Fx.hover(plot, {xval: 0, yval: 5})")
    expect(heatmap.locator(".hovertext .line")).to_have_text(["%{x}", AWKWARD[0], "PMI 0.00"])

    table = card(page, "Look up a tag")
    expect(table.locator(".listing tbody th")).to_have_text(AWKWARD)
    table.get_by_role("button", name="Recall").click()
    table.get_by_role("button", name="Recall").click()
    expect(table.locator("tbody th").first).to_have_text("<i>new</i>")
    table.get_by_role("searchbox").fill("$X")
    expect(table.locator("tbody th, h4")).to_have_text(["$x^2$"] * 3)
    expect(page.locator(".paper:not([src])")).to_have_count(0)
    page.locator(".paper").evaluate_all("all => Promise.all(all.map(each => each.decode()))")


def test_the_smallest_models_draw_and_crowded_watched_words_keep_labels(drawn, tmp_path):
    watched = [f"watched{letter}" for letter in "abcdefgh"]
    words, apart = (*watched, "far"), np.random.default_rng(0).normal(size=(9, 3))
    crowded = np.vstack([1 + apart[:-1] / 100, [-1, 0, 0]])
    snapshots = Snapshots(words, np.array([crowded, apart], np.float32))
    documents = [{"text": "tea cup", "tags": ["a"]}, {"text": "rye oat bun", "tags": ["b"]}]
    models = [
        firth.Tagger.train(documents, method="pmi"),
        firth.Counts.build(documents, min_count=1),
        firth.Counts.build(["echo echo"], min_count=1),
        firth.Vectors(["tea"], [[1]]),
        firth.Vectors(words, apart, settings={"watch": watched}, snapshots=snapshots),
    ]
    shifts = [
        Shift(word, distance - control, distance, control, (50, 50), (["cup"], ["bun"]))
        for word, distance, control in (("tea", 0.5, 0.1), ("rye", 0.9, 0.8))
    ]
    compared = Comparison(("old.txt", "new.txt"), shifts, ([], []), 900, 177)
    write_report(tmp_path / "report.html", [*models, compared], test=documents)
    page = drawn(tmp_path / "report.html", viewport=PHONE)
    assert (page.locator(".plot").count(), blank_plots(page)) == (13, 0)
    expect(page.locator(".verdict").last).to_contain_text("Comparing old.txt with new.txt. 177 of")
    shifted = card(page, "Used differently")
    expect(shifted).to_contain_text("Of the 177 words that go farther, this shows 2.")
    expect(row_labels(shifted)).to_have_text(["rye", "tea"])
    expect(page.locator("main .note:visible").last).to_have_text(
        "There are no two words to compare."
    )

    maps = card(page, "finding their places")
    maps.get_by_role("slider").press("Home")
    maps.get_by_role("button", name="PCA 2D").click()
    expect(maps.locator(".xtitle")).to_have_text("PCA 1")
    expect(maps.locator(".leader").nth(2)).to_be_attached()
    expect(shown_labels(maps).filter(has_text="watched")).to_have_text(watched)
    assert_apart(shown_labels(maps))

    page.evaluate("webGL = false")
    maps.get_by_role("button", name="PCA 3D").click()
    expect(maps.get_by_role("button", name="PCA 3D needs WebGL")).to_be_disabled()
