"""`firth review`, as a process, and in a browser."""

import csv
import re
import subprocess
import sys

import httpx2
import psutil
import pytest
from playwright.sync_api import expect

from browser import PHONE
from firth import Tagger, read
from firth.corpus.decisions import Decision, DecisionLog
from web.pages import excuse_the_server, lit
from web.served import MARKUP, documents, wait_for

expect.set_options(timeout=60_000)


@pytest.fixture
def review(tmp_path):
    """Start a review of `rows`, and return a client that has its `url` and `process`."""
    processes = []

    def review(rows, *options):
        with (tmp_path / "in.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        command = [sys.executable, "-m", "firth", "review", "in.csv", "--port", "0", *options]
        process = subprocess.Popen(
            [*command, "--decisions", "decisions"], cwd=tmp_path, stdout=subprocess.PIPE, text=True
        )
        processes.append(process)
        url = re.search(r"http\S+", process.stdout.readline())[0]
        client = httpx2.Client(base_url=url, trust_env=False, timeout=120)
        client.url, client.process = url, process
        return client

    yield review
    for process in processes:
        process.kill()
        process.communicate()


def sheet(tagged):
    """Its first rows have tags."""
    return [
        {"id": f"t{at}", "text": row["text"], "tag": row["tags"][0] * (at < tagged)}
        for at, row in enumerate(documents())
    ]


def standing(folder):
    found = DecisionLog(folder / "decisions").standing()
    return {each.id: list(each.tags) if each.action == "tag" else None for each in found.values()}


def next_card(client, tab="a"):
    cards = []
    ask = {"tab": tab}
    wait_for(lambda: cards.append(client.post("api/next", json=ask).json()["card"]) or cards[-1])
    return cards[-1]


def test_two_tabs_get_different_documents_and_a_kill_loses_nothing(review, tmp_path):
    client = review(rows := sheet(0))
    cards = [next_card(client, tab) for tab in "ab"]
    assert cards[0]["id"] != cards[1]["id"]
    for tab, card in zip("ab", cards, strict=True):
        client.post("api/decide", json={"tab": tab, "token": card["token"], "tags": [tab]})
    children = psutil.Process(client.process.pid).children()
    client.process.kill()
    assert standing(tmp_path) == {cards[0]["id"]: ["a"], cards[1]["id"]: ["b"]}
    for child in children:
        wait_for(lambda child=child: not child.is_running() or child.status() == "zombie")
    client = review(rows[::-1])
    assert next_card(client)["id"] not in standing(tmp_path)
    assert client.get("api/status").json()["tagged"] == 2


def test_it_has_the_servers_guards(review, tmp_path):
    client = review(sheet(0), "--token", "secret")
    assert [client.get(path).status_code for path in ("", "api/download/model")] == [200, 401]
    client.headers["Authorization"] = "Bearer secret"
    body = {"tab": "a", "token": next_card(client)["token"], "tags": ["x"]}
    refused = [
        client.post("api/decide", json=body, headers={"Origin": "https://example.org"}),
        client.post("api/decide", json=body, headers={"Host": "example.org"}),
        client.post("api/decide", json=body | {"tags": [" "]}),
        client.post("api/decide", json=body | {"token": "unknown"}),
        client.get("api/download/model"),
    ]
    assert [reply.status_code for reply in refused] == [403, 400, 400, 409, 409]
    assert standing(tmp_path) == {}


@pytest.mark.skipif(sys.platform != "linux", reason="it limits the files of a running process")
def test_a_disk_that_takes_no_more_is_named_as_the_cause(review):
    client = review(sheet(30))
    body = {"tab": "a", "token": next_card(client)["token"], "tags": ["x"]}
    server = psutil.Process(client.process.pid)
    for process in (server, *server.children()):
        process.rlimit(psutil.RLIMIT_FSIZE, (0, 0))
    for reply in (client.get("api/download/tagged"), client.post("api/decide", json=body)):
        assert reply.status_code != 500 and re.search("disk|space", reply.json()["detail"])


def test_bad_arguments_are_refused_before_it_listens(run, tmp_path):
    (source := tmp_path / "in.txt").write_text("a text")
    assert "--decisions" in run("review", source).err
    options = "--port", 0, "--decisions"
    assert "overlaps the input" in run("review", source, *options, source).err
    (other := tmp_path / "notes").write_text("not a database, and long enough to tell")
    assert "can't be used for decisions" in run("review", source, *options, other).err
    assert other.read_text().startswith("not a")


def shown_id(page):
    expect(page.locator("#document")).to_be_visible()
    return page.locator("#document-id").inner_text().removeprefix("Document ")


def press(page, key, saved):
    page.keyboard.press(key)
    expect(page.locator("#saved")).to_have_text(saved)


def test_from_no_labels_to_a_tagged_file_by_keyboard(review, visit, tmp_path):
    page = visit(review(sheet(0)).url, viewport=PHONE)
    first = shown_id(page)
    page.keyboard.type(f"/{MARKUP}\n")
    expect(page.locator("#tags .row:has(:checked) .name")).to_have_text(MARKUP)
    press(page, "Enter", f"Saved {first}: {MARKUP}.")
    press(page, "s", f"Skipped {(second := shown_id(page))}.")
    press(page, "n", f"Saved {(third := shown_id(page))}: no tag.")
    assert standing(tmp_path) == {first: [MARKUP], second: None, third: []}
    press(page, "u", f"Undid {third}.")
    assert shown_id(page) == third and third not in standing(tmp_path)
    page.keyboard.type("/ONERROR")
    expect(page.locator("#found li")).to_have_text([MARKUP, "Add the tag “ONERROR”"])
    expect(page.locator("#tagged")).to_have_text("1 of 150 rows are done.")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    for kind, name in (("tagged", "in-tagged.csv"), ("model", "in.firth")):
        with page.expect_download() as download:
            page.click(f"[data-download={kind}]")
        assert download.value.suggested_filename == name
        download.value.save_as(tmp_path / name)
    assert Tagger.load(tmp_path / "in.firth").tags == {MARKUP: 1}
    kept = read(tmp_path / "in-tagged.csv", where="decision=kept", tag_field="none")
    assert [document.id for document in kept] == [first]


def test_the_first_document_gets_its_suggestions_once_there_is_a_tagger(review, visit):
    page = visit(review(sheet(100)).url)
    id = shown_id(page)
    [true] = documents()[int(id[1:])]["tags"]
    expect(page.locator("#tags .row").first).to_have_attribute("title", true)
    assert shown_id(page) == id and lit(page, "for")


def test_a_model_suggests_with_reasons_and_the_doubts_can_be_mended(review, visit, tmp_path):
    rows = sheet(100)
    rows[0]["tag"] = "astronomy"
    Tagger.train(documents(), labels={"baking": "Backen"}).save(tmp_path / "model")
    client = review(rows, "--model", "model", "--tag-separator", "none")
    page = visit(client.url)
    id = shown_id(page)
    true = documents()[int(id[1:])]["tags"][0]
    expect(page.locator("#tags .row:has(:checked)")).to_have_attribute("title", true)
    assert set() < set(lit(page, "for")) <= set(rows[int(id[1:])]["text"].split())
    expect(page.locator("#automated")).to_contain_text("could be accepted unread at 95% right")
    other = page.locator("#tags .row").nth(1).get_attribute("title")
    page.keyboard.type("1\n")  # takes the only tick away
    expect(page.locator("#problem")).to_contain_text("No tag is ticked")
    page.keyboard.type("2\n")
    expect(page.locator("#saved")).to_contain_text(f"Saved {id}")
    expect(page.locator("#problem")).to_be_empty()
    assert standing(tmp_path) == {id: [other]}
    expect(page.locator("#learning")).to_have_text("It has learned from 151.")

    page.click("text=Doubts")
    expect(page.locator("#document-id")).to_have_text("Document t0")
    expect(page.locator("#tags .name")).to_have_text(["astronomy", "Backen"])
    page.keyboard.press("2")
    press(page, "Enter", "Saved t0: Backen.")
    expect(page.locator("#waiting")).to_have_text("No tag seems wrong.")

    client.process.kill()
    page.keyboard.press("u")
    expect(page.locator("#problem")).to_contain_text("doesn't answer")
    assert standing(tmp_path)["t0"] == ["baking"]
    expect(page.locator("#trouble")).to_contain_text("keeps trying")
    excuse_the_server(page)


def test_a_row_that_contradicts_its_decision_comes_first_and_can_be_settled(
    review, tmp_path, visit
):
    rows = sheet(60)
    earlier = Decision("tag", "t1", text=rows[1]["text"], tags=("baking",), seen=())
    DecisionLog(tmp_path / "decisions", create=True).add([earlier])
    page = visit(review(rows).url)
    expect(page.locator("#about")).to_contain_text("changed since it was decided as baking")
    page.keyboard.press("Enter")
    expect(page.locator("#saved")).to_have_text("Saved t1: astronomy.")
    expect(page.locator("#document-id")).not_to_have_text("Document t1")
    batch = next(read(tmp_path / "in.csv", decisions=tmp_path / "decisions").batches())
    assert batch["disputed"].is_null().all() and batch["tags"][1].to_list() == ["astronomy"]
