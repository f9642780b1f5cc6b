"""Annif's `learn`, and feature fields through the API."""

import sqlite3
from contextlib import closing

from firth import Tagger, read
from web.served import URI, documents, problem_of, serving

LEARN = "/v1/projects/main/learn"


def test_learn_stores_what_it_is_sent(models, tmp_path):
    def sent(text, uri, **more):
        return {"text": text, "subjects": [{"uri": uri}], **more}

    path = tmp_path / "feedback"
    with serving(models, feedback=path) as client:
        first = [sent("rye", "old", document_id="7"), sent("creek", URI), {"text": "no subjects"}]
        later = [sent("rye", "urn:firth:tag:c%23%2F.net", document_id="7", metadata={"title": "T"})]
        assert [client.post(LEARN, json=body).status_code for body in (first, later)] == [204, 204]
        assert "uri" in problem_of(client.post(LEARN, json=[sent("x", "a"), sent("y", "")]), 400)
        problem_of(client.post("/v1/projects/other/learn", json=first), 404)
    found = [(each.title, each.text, each.tags) for each in read([], decisions=path)]
    assert found == [("", "creek", (URI,)), ("T", "rye", ("c#/.net",))]


def test_metadata_fills_the_feature_fields(tmp_path):
    rows = [row | {"desk": desk, "tags": [desk]} for row in documents() for desk in "ab"]
    Tagger.train(read(rows, feature_field="desk")).save(tmp_path / "main.firth")
    with serving(tmp_path / "main.firth") as client:
        for desk in "ab":
            form = {"text": "bread", "metadata_desk": desk, "metadata_other": "x"}
            one = client.post("/v1/projects/main/suggest", data=form).json()["results"]
            batch = {"documents": [{"text": "bread", "metadata": {"desk": desk}}]}
            [many] = client.post("/v1/projects/main/suggest-batch", json=batch).json()
            asked = {"text": "bread", "fields": {"desk": desk}}
            best = client.post("/api/taggers/main/explain", json=asked).json()["suggestions"][0]
            assert one == many["results"] and one[0]["label"] == best["tag"] == desk
            assert best["evidence"][0]["word"] == f"desk={desk}"


def test_a_locked_file_is_named_as_the_cause(models, tmp_path, monkeypatch):
    monkeypatch.setattr("firth.corpus.decisions.log._WAIT_SECONDS", 0.01)
    path, body = tmp_path / "feedback", [{"text": "rye", "subjects": [{"uri": URI}]}]
    with serving(models, feedback=path) as client, closing(sqlite3.connect(path)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        cause = problem_of(client.post(LEARN, json=body), 503)
    assert "another program has locked it" in cause and str(tmp_path) not in cause


def test_that_no_tag_fits_is_a_verdict_and_never_a_suggestion(tmp_path):
    rows = [row | {"tags": []} if row["tags"] == [URI] else row for row in documents() * 3]
    Tagger.train(rows, count_untagged=True).save(tmp_path / "main.firth")
    with serving(tmp_path / "main.firth") as client:
        text = rows[3]["title"] + "\n" + rows[3]["text"]
        found = client.post("/v1/projects/main/suggest", data={"text": text}).json()["results"]
        reply = client.post("/api/taggers/main/explain", json={"text": text, "precision": 0.8})
        assert reply.json()["acceptance"] == {"tags": [], "reason": "none", "promised": True}
        assert len(found) == 4 and "no tag" not in reply.text + str(found)
        assert client.get("/api/taggers/main/tags?word=river").json()["results"] == []
