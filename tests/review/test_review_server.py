"""`firth review` as a process: its arguments, its guards, kills, and tabs that decide at once."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from firth import FirthError, Tagger, read
from firth.corpus.decisions import DecisionLog
from review.sheets import (
    TOPICS,
    decide,
    learned,
    next_card,
    post,
    sheet,
    shown_id,
    standing,
    write_sheet,
)
from web.pages import excuse_the_server
from web.served import wait_for


def test_a_kill_loses_nothing_and_the_page_says_what_is_not_saved(command, visit, tmp_path):
    write_sheet(tmp_path / "in.csv", rows := sheet())
    client = command("in.csv", "--decisions", "decisions")
    cards = [next_card(client, tab=tab) for tab in "ab"]
    for tab, card in zip("ab", cards, strict=True):
        decide(client, card["row"], [tab])
    page = visit(client.url)
    shown_id(page)
    children = psutil.Process(client.process.pid).children()
    client.process.kill()
    page.keyboard.press("n")
    expect(page.locator("#problem")).to_contain_text("may not be saved")
    excuse_the_server(page)
    assert standing(tmp_path / "decisions") == {cards[0]["name"]: ["a"], cards[1]["name"]: ["b"]}
    for child in children:
        wait_for(lambda child=child: not child.is_running() or child.status() == "zombie")
    write_sheet(tmp_path / "in.csv", rows[::-1])
    client = command("in.csv", "--decisions", "decisions")
    assert next_card(client)["name"] not in standing(tmp_path / "decisions")
    assert client.get("status").json()["states"]["read"] == 2


def test_four_tabs_on_two_servers_overwrite_nothing(review):
    clients = [review(sheet(40)), review()]
    clients[1].workspace.open_named("in")

    def tag_all(tab):
        client, saved = clients[tab % 2], {}
        while card := post(client, "next", tab=str(tab))["card"]:
            reply = decide(client, card["row"], [], seen=card["seen"], tab=str(tab))
            saved |= {card["name"]: reply["number"]} if "number" in reply else {}
        return saved.items()

    with ThreadPoolExecutor(4) as pool:
        saved = [pair for own in pool.map(tag_all, range(4)) for pair in own]
    log = DecisionLog("firth-work/in/decisions.sqlite").all()
    assert len(log) == 40 and sorted(saved) == sorted((d.id, n) for n, d in log.items())


def test_a_file_that_is_saved_again_is_read_again_and_an_old_tab_is_refused(review):
    client = review(rows := sheet(9))
    old = {"stamp": client.get("status").json()["stamp"], "tab": "a", "seen": 9}
    decide(client, 0, [])
    write_sheet("in.csv", rows[::-1][1:])
    assert client.post("decide", json=old | {"row": 1, "tags": []}).status_code == 409
    assert client.get("card", params={"row": 7}).json()["state"] == "read"
    assert standing() == {"t0": []}


def test_merging_and_renaming_can_be_taken_back(review):
    client = review(sheet(9, tagged=9))

    def used_after(old, new):
        post(client, "rename", old=old, new=new)
        return {each["tag"]: each["rows"] for each in client.get("used").json()["results"]}

    assert used_after("sky", "MUSIC") == {"music": 6, "baking": 3}
    assert used_after("music", "Music") == {"Music": 6, "baking": 3}
    assert used_after("sky", None) == {"Music": 3, "sky": 3, "baking": 3}
    assert used_after("Music", "music") == {"music": 3, "sky": 3, "baking": 3}


def test_a_given_tagger_learns_the_decisions_and_stays_as_it_is(review):
    Tagger.train(sheet(tagged=90)).save("model")
    before, client = Path("model").read_bytes(), review(sheet(120)[90:], model="model")
    assert learned(client)["learned"] == 90
    decide(client, 0, ["baking"])
    assert learned(client)["learned"] == 91 and Path("model").read_bytes() == before


def test_a_taggers_excluded_tag_is_never_proposed(review):
    Tagger.train(rows := sheet(tagged=90), exclude_tags="sky").save("model")
    rows[1]["tag"] = "baking"
    client = review(rows, model="model")
    assert client.get("tags", params={"typed": "sk"}).json()["results"] == []
    assert [each["tag"] for each in next_card(client, queue="doubts")["tags"]] == ["baking"]


def test_a_review_takes_one_of_a_taggers_columns(review):
    both = {"tag_field": ["tag", "shop"]}
    Tagger.train(read(rows := sheet(tagged=80), **both)).save("model")
    for flags in ({"model": "model"}, {"model": "model", "reading": both}, {"reading": both}):
        with pytest.raises(FirthError, match="about one column"):
            review(rows, **flags)
    client = review(rows, model="model", reading={"tag_field": "tag"})
    decide(client, 80, ["music"])
    assert learned(client)["learned"] == 81
    assert {each["tag"] for each in next_card(client)["tags"]} == set(TOPICS)
    assert "tag_suggested_tags" in client.get("download/tagged").text


def test_it_has_the_servers_guards(review):
    client = review(sheet(9), token="secret", max_body=1_000)
    paths = [
        client.url,
        client.url + "explore",
        "download/model",
        "work",
        client.url + "api/models",
    ]
    assert [client.get(path).status_code for path in paths] == [200, 200, 401, 401, 401]
    client.headers["Authorization"] = "Bearer secret"
    body = {"stamp": client.get("status").json()["stamp"], "tab": "a", "row": 0, "seen": 0}
    body["tags"] = ["x"]
    refused = [
        client.post("decide", json=body, headers={"Origin": "https://example.org"}),
        client.post("decide", json=body, headers={"Host": "example.org"}),
        client.post("decide", json=body | {"tags": [" "]}),
        client.post("decide", json=body | {"row": 9}),
        client.post("decide", json=body | {"queue": "check"}),
        client.post("open", json={"name": ".."}),
        client.post("upload?name=large.csv", content=b"a" * 1_001),
        client.get("download/model"),
    ]
    assert [reply.status_code for reply in refused] == [403, 400, 400, 409, 409, 409, 413, 409]
    assert standing() == {}
    for _ in range(2):
        client.post("upload", params={"name": "../../up.csv"}, content=b"text\nsome words here\n")
    [upload] = Path().rglob("*up.csv")
    assert upload.parts[::2] == ("firth-work", "input")


@pytest.mark.skipif(sys.platform != "linux", reason="it limits the files of a running process")
def test_a_disk_that_takes_no_more_is_named_as_the_cause(command, tmp_path):
    client = command(write_sheet(tmp_path / "in.csv", sheet(tagged=30)))
    body = {"stamp": learned(client)["stamp"], "tab": "a", "row": 40, "seen": 0, "tags": ["x"]}
    server = psutil.Process(client.process.pid)
    for process in (server, *server.children()):
        process.rlimit(psutil.RLIMIT_FSIZE, (0, 0))
    for reply in (
        client.get("download/tagged"),
        client.post("decide", json=body),
        client.post("upload?name=more.csv", content=b"text"),
    ):
        assert reply.status_code != 500 and re.search("disk|space", reply.json()["detail"])


def test_bad_arguments_are_refused_before_it_listens(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (source := tmp_path / "in.txt").write_text("a text")
    assert "no such file" in run("review", "other.txt", "--port", 0).err
    options = "--port", 0, "--decisions"
    assert "overlaps the input" in run("review", source, *options, source).err
    (other := tmp_path / "notes").write_text("not a database, and long enough to tell")
    assert "can't be used for decisions" in run("review", source, *options, other).err
    assert other.read_text().startswith("not a") and {*tmp_path.iterdir()} == {source, other}
