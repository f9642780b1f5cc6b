"""Annif's `learn`, and feature fields through the API."""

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
