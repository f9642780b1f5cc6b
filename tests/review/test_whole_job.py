"""From a workbook with no tags to the checked one, on the page of a real `firth review`."""

import re

import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe

import firth
from firefox import firefox
from firth.corpus.decisions import DecisionLog
from review.sheets import TOPICS, sheet, topic_of
from web.served import wait_for

ROWS, CHECKED = 240, 16
_TEXT = """(selector) => [...document.querySelectorAll(selector)]
    .filter((each) => each.checkVisibility()).map((each) => each.innerText).join("\\n")"""


@pytest.fixture(params=["chromium", "firefox"])
def opened(request, tmp_path):
    """Opens a page whose downloads go to `tmp_path`. Its `audit()` lists what hinders access."""
    if request.param == "firefox":
        with firefox(tmp_path / "profile", tmp_path) as page:
            page.audit = list
            yield lambda url: page.goto(url) or page
        return

    def opened(url):
        page = visit(url)
        page.on("download", lambda file: file.save_as(tmp_path / file.suggested_filename))
        page.audit = lambda: [
            (each["id"], each["nodes"][0]["html"])
            for each in Axe().run(page).response["violations"]
        ]
        return page

    visit = request.getfixturevalue("visit")
    yield opened


def test_the_whole_job(command, opened, tmp_path):
    pl.DataFrame(sheet(ROWS)).drop("tag").write_excel(source := tmp_path / "desk.xlsx")
    before, page = source.read_bytes(), opened(command().url)

    def shows(selector, pattern):
        found = []
        wait_for(
            lambda: found.append(re.search(pattern, page.evaluate(_TEXT, selector))) or found[-1]
        )
        return found[-1]

    def answer():
        id = shows("#document-id", r"t\d+")[0]
        page.keyboard.type(f"/{topic_of(id)}\n")
        shows("#choice:not(:focus-within) .row:has(:checked)", topic_of(id))
        page.keyboard.type("\n")
        shows("#saved, #verdict", rf"Saved {id}: {topic_of(id)}\.|Comparing|right")

    shows("#limit", "Up to 200 MB.*firth-work")
    page.set_input_files("#file", source)
    shows("#kept", "kept in .*desk")
    shows("#preview th.text", "text")
    assert page.audit() == []

    shows("#advised", "Turn themes into tags")
    page.click("#go-on")
    shows("#themes-about", "3 themes in 240")
    for at in (1, 2, 3):
        words = shows(f".theme:nth-child({at}) .chips", r"\w+")[0]
        [topic] = (name for name, own in TOPICS.items() if words in own)
        page.fill(f".theme:nth-child({at}) input:not([type])", topic)
        page.keyboard.type("\n")
        shows(f'.theme:has([aria-label="Select {topic}"])', "Split")
    assert page.audit() == []
    page.select_option("#seeds", "0.25")
    page.click("#make-tags")

    shows("#tags .figure", "%")
    assert page.audit() == []
    for _ in range(3):
        answer()

    page.click('#steps [href="#rows"]')
    page.select_option("#filters [name=state]", "read")
    shows("#row-pages", "1 to 3 of 3")
    assert page.audit() == []

    page.click('#steps [href="#check"]')
    page.fill("#precision", "70")
    page.fill("#sample-size", str(CHECKED))
    page.click("#draw button")
    for done in range(CHECKED):
        shows("#sample-about", f"^{done} of {CHECKED} checked")
        assert not page.evaluate(_TEXT, "#tags .figure, #tags .row:has(:checked), #reasons")
        answer()
    bound = float(shows("#verdict", r"at least ([\d.]+)% of them are right")[1])
    assert 70 <= bound < 100 and page.audit() == []

    page.click("#to-results")
    shows("#shares-about", f"95% intervals from {CHECKED} checked")
    assert len(page.evaluate(_TEXT, "#shares .row .name").split()) == len(TOPICS)
    page.select_option("#by", "day")
    shows("#shares h3", "baking")
    assert page.audit() == []
    names = {"tagged": "-tagged.xlsx", "table": "-shares.csv", "report": "-report.html"}
    for kind, end in (names | {"model": ".firth"}).items():
        page.click(f"[data-download={kind}]")
        file = tmp_path / f"desk{end}"
        wait_for(
            lambda file=file: page.evaluate("() => 1") and file.exists() and file.stat().st_size
        )

    rows = pl.read_excel(tmp_path / "desk-tagged.xlsx")
    assert rows["tags"].to_list() == list(map(topic_of, rows["id"])) and rows.height == ROWS
    table = pl.read_csv(tmp_path / "desk-shares.csv")
    assert table.height == 12 and table["share"].is_between(table["low"], table["high"]).all()
    assert set(firth.Tagger.load(tmp_path / "desk.firth").tags) == set(TOPICS)
    origins = [
        each.origin
        for each in DecisionLog(tmp_path / "firth-work/desk/decisions.sqlite").all().values()
    ]
    assert (origins.count("picked"), origins.count("random")) == (3, CHECKED) and "bulk" in origins
    assert source.read_bytes() == before
