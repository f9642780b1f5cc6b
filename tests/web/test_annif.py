import asyncio
from datetime import datetime
from importlib.metadata import version
from urllib.parse import parse_qsl

import pytest
import requests
from annif_client import AnnifClient
from hypothesis import given
from hypothesis import strategies as st

from firth import Tagger
from firth.web.api.annif import parse_form
from firth.web.models.suggester import Suggester, TextToTag, uri_of
from web.served import MARKUP, URI, problem_of

SUGGEST, BATCH = "/v1/projects/main/suggest", "/v1/projects/main/suggest-batch"
TEXT = "Bread with yeast, by the river"


@pytest.fixture
def annif(client, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    return AnnifClient(api_base=f"{client.url}v1/")


def pairs(results):
    return [(result["label"], result["score"]) for result in results]


def expected(tagger, text, **options):
    return [(each.tag, each.score) for each in tagger.suggest(text, **{"k": 10} | options)]


def test_annifs_client_lists_projects(annif, models):
    assert annif.api_info == {"title": "firth", "version": version("firth")}
    assert [project["project_id"] for project in annif.projects] == ["main", "plain"]
    project = annif.get_project("main")
    modified = datetime.fromisoformat(project.pop("modification_time"))
    assert modified.timestamp() == pytest.approx((models / "main.firth").stat().st_mtime, abs=1)
    assert project == {
        "project_id": "main",
        "name": "main",
        "language": "en",
        "backend": {"backend_id": "firth-linear"},
        "vocab": {"vocab_id": "main", "languages": ["en"], "size": 5, "loaded": True},
        "vocab_language": "en",
        "is_trained": True,
    }
    with pytest.raises(ValueError, match="main, plain"):
        annif.get_project("words")


@pytest.mark.parametrize("name", ["main", "plain"])
def test_annifs_client_gets_the_taggers_own_answers(annif, models, name):
    tagger = Tagger.load(models / f"{name}.firth")
    for text in (TEXT, "violin " * 5_000):
        assert pairs(annif.suggest(name, text)) == expected(tagger, text)
    documents = [{"text": "comet", "document_id": "é"}, {"text": ""}, {"text": TEXT}]
    replies = annif.suggest_batch(name, documents, limit=2)
    assert [reply["document_id"] for reply in replies] == ["é", None, None]
    assert [pairs(r["results"]) for r in replies] == [
        expected(tagger, document["text"], k=2) for document in documents
    ]


def test_learning_is_forbidden(annif):
    with pytest.raises(requests.HTTPError, match="403"):
        annif.learn("main", [{"text": "x", "subjects": [{"uri": URI}]}])
    with pytest.raises(ValueError, match="nothing"):
        annif.learn("nothing", [])


def test_limit_and_threshold(annif):
    results = annif.suggest("main", TEXT, limit=2**31 - 1)
    assert len(results) == 5
    assert annif.suggest("main", TEXT, limit=0) == annif.suggest("main", "zzzz") == []
    assert annif.suggest("main", TEXT, limit=3) == results[:3]
    assert annif.suggest("main", TEXT, threshold=results[1]["score"]) == results[:2]


def test_every_tag_has_a_uri(annif):
    results = {result.pop("label"): result for result in annif.suggest("main", TEXT)}
    assert results[URI]["uri"] == URI
    assert results["c#/.net"]["uri"] == "urn:firth:tag:c%23%2F.net"
    assert results[MARKUP].keys() == {"uri", "notation", "score"}
    assert uri_of("javascript://x").startswith("urn:firth:tag:")


def test_the_title_comes_as_metadata(client, tagger):
    wanted = expected(tagger, TEXT, title="comet")
    assert wanted != expected(tagger, TEXT)
    form = {"text": TEXT, "metadata_title": "comet", "metadata_year": "1999", "language": "en"}
    assert pairs(client.post(SUGGEST, data=form).json()["results"]) == wanted
    batch = {"documents": [{"text": TEXT, "metadata": {"title": "comet"}}]}
    assert pairs(client.post(BATCH, json=batch).json()[0]["results"]) == wanted


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("limit", value) for value in ("-1", "1.5", "many", str(2**31))),
        *(("threshold", value) for value in ("-0.1", "1.1", "nan", "inf")),
        ("language", "fi"),
    ],
)
def test_a_bad_option_is_named(client, name, value):
    assert name in problem_of(client.post(SUGGEST, data={"text": TEXT, name: value}), 400)
    assert name in problem_of(client.post(BATCH, params={name: value}, json={"documents": []}), 400)


def test_bad_bodies(client):
    assert "text" in problem_of(client.post(SUGGEST, data={"limit": 1}), 400)
    assert "form" in problem_of(client.post(SUGGEST, json={"text": TEXT}), 400)
    assert "fields" in problem_of(client.post(SUGGEST, data=dict.fromkeys(range(200), "")), 400)
    assert "documents.0.text" in problem_of(client.post(BATCH, json={"documents": [{}]}), 400)
    assert "application/json" in problem_of(client.post(BATCH, content=b'{"documents":[]}'), 400)
    for body in (b"{", b"\xff\xfe\xfd", b"[" * 100_000):
        headers = {"content-type": "application/json"}
        problem_of(client.post(BATCH, content=body, headers=headers), 400)
    wrong = {"documents": [{"text": "", "metadata": {"year": 1999, "page": 7}}]}
    assert problem_of(client.post(BATCH, json=wrong), 400).count("valid string") == 1
    problem_of(client.get(SUGGEST), 405)
    problem_of(client.post("/v1/projects/none/suggest", data={"text": TEXT}), 404)


def test_a_batch_holds_at_most_32(client):
    assert len(client.post(BATCH, json={"documents": [{"text": TEXT}] * 32}).json()) == 32
    assert "32" in problem_of(client.post(BATCH, json={"documents": [{"text": TEXT}] * 33}), 400)
    assert client.post(BATCH, json={"documents": []}).json() == []


def test_half_a_surrogate_pair_is_no_error(client):
    body = rb'{"documents": [{"text": "\ud83d bread", "document_id": "\udc00"}]}'
    (reply,) = client.post(BATCH, content=body, headers={"content-type": "application/json"}).json()
    assert (reply["document_id"], reply["results"][0]["label"]) == ("?", "baking")


def test_gathered_questions_keep_their_own_answers(models, tagger):
    texts = [TEXT, "", "comet moon", "violin", "zzzz", "river é 😀"] * 30
    asked = [TextToTag("", text, 1 + at % 5, at % 3 / 10) for at, text in enumerate(texts)]
    suggester = Suggester(models / "main.firth")

    async def all_at_once():
        return await asyncio.gather(*map(suggester.ask, asked))

    assert list(map(pairs, asyncio.run(all_at_once()))) == [
        expected(tagger, each.text, k=each.limit, threshold=each.threshold) for each in asked
    ]


def test_a_question_does_not_wait_for_clients_that_have_left(models, tagger):
    suggester, question = Suggester(models / "main.firth"), TextToTag("", TEXT, 10, 0)

    async def many_and_then_one():
        await asyncio.gather(*(suggester.ask(question) for _ in range(40)))
        return await asyncio.wait_for(suggester.ask(question), 60)

    assert pairs(asyncio.run(many_and_then_one())) == expected(tagger, TEXT)


@given(st.lists(st.sampled_from([*"%=&+ _#?\n\r\taF09é", "%C3", "%A9", "%0A", "%3d"]), max_size=25))
def test_forms_are_read_as_urllib_reads_them(pieces):
    form = "".join(pieces)
    assert parse_form(form.encode()) == dict(parse_qsl(form, keep_blank_values=True))


def test_a_careless_form_and_a_long_one(client, tagger):
    headers = {"content-type": "application/x-www-form-urlencoded"}
    for form in ("text=comet&text=%62read+100%+%C3&x", "text=" + "bread%20" * 20_000):
        found = client.post(SUGGEST, content=form, headers=headers).json()["results"]
        assert pairs(found) == expected(tagger, dict(parse_qsl(form))["text"])
